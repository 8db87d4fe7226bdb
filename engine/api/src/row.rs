//! Rows of a result, and their values as Rust types.

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use sinter_core::nested::{Array, Map, Struct};
use sinter_core::{DataType, Datum, Error, Result, Scalar, Schema, bail, error};

/// One row of a result. It owns its values, and outlives its query.
#[derive(Clone)]
pub struct Row {
    schema: Schema,
    values: Vec<Scalar>,
    zone: TimeZone,
}

/// A value within a [`Row`].
#[derive(Clone, Copy)]
pub struct Value<'a> {
    datum: Datum<'a>,
    data_type: &'a DataType,
    zone: &'a TimeZone,
}

/// A column's position, counted from zero, or its name.
pub trait RowIndex {
    fn position(self, schema: &Schema) -> Result<usize>;
}

/// A Rust type that holds every value of some SQL types. Only an `Option` holds NULL.
pub trait FromValue: Sized {
    fn from_value(value: Value<'_>) -> Result<Self>;
}

impl Row {
    pub(crate) fn new(schema: Schema, values: Vec<Scalar>, zone: TimeZone) -> Self {
        Self { schema, values, zone }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn get<T: FromValue>(&self, column: impl RowIndex) -> Result<T> {
        self.value(column)?.get()
    }

    pub fn value(&self, column: impl RowIndex) -> Result<Value<'_>> {
        column.position(&self.schema).map(|position| self.at(position))
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        (0..self.values.len()).map(|position| self.at(position))
    }

    /// Each value as [`Value::text`].
    pub fn texts(&self) -> Vec<String> {
        self.values().map(Value::text).collect()
    }

    fn at(&self, position: usize) -> Value<'_> {
        Value { datum: self.values[position].datum(), data_type: &self.schema[position].data_type, zone: &self.zone }
    }
}

impl std::fmt::Debug for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{}]", self.texts().join(","))
    }
}

impl<'a> Value<'a> {
    pub fn is_null(self) -> bool {
        self.datum.is_null()
    }

    pub fn data_type(self) -> &'a DataType {
        self.data_type
    }

    pub fn get<T: FromValue>(self) -> Result<T> {
        T::from_value(self)
    }

    /// As `show` prints it, in the session's time zone.
    pub fn text(self) -> String {
        sinter_functions::cast::pretty_text(self.datum, self.data_type, self.zone)
    }

    fn part(self, datum: Datum<'a>, data_type: &'a DataType) -> Self {
        Self { datum, data_type, ..self }
    }

    fn mismatch<T>(self) -> Error {
        let rust = std::any::type_name::<T>();
        match self.datum {
            Datum::Null => error!("ROW_VALUE_IS_NULL", "NULL cannot be read as {rust}. Read it as an Option."),
            _ => error!("CANNOT_UP_CAST_DATATYPE", "This {} cannot be read as {rust}.", self.data_type),
        }
    }
}

impl RowIndex for usize {
    fn position(self, schema: &Schema) -> Result<usize> {
        if self >= schema.len() {
            bail!("INVALID_ARRAY_INDEX", "A row of {} columns has none at position {self}.", schema.len());
        }
        Ok(self)
    }
}

impl RowIndex for &str {
    fn position(self, schema: &Schema) -> Result<usize> {
        schema.iter().position(|field| *field.name == *self).ok_or_else(|| {
            let names: Vec<_> = schema.iter().map(|field| format!("`{}`", field.name)).collect();
            error!("FIELD_NOT_FOUND", "The row has no column `{self}`, only {}.", names.join(", "))
        })
    }
}

macro_rules! from_value {
    ($($rust:ty: $($sql:pat, $datum:pat => $read:expr),+;)*) => {$(
        impl FromValue for $rust {
            fn from_value(value: Value<'_>) -> Result<Self> {
                let read = match (value.data_type, value.datum) {
                    $(($sql, $datum) => $read,)+
                    _ => None,
                };
                read.ok_or_else(|| value.mismatch::<Self>())
            }
        }
    )*};
}

from_value! {
    bool: DataType::Boolean, Datum::Int(value) => Some(value != 0);
    i8: DataType::Byte, Datum::Int(value) => Some(value as i8);
    i16: DataType::Byte | DataType::Short, Datum::Int(value) => Some(value as i16);
    i32: DataType::Byte | DataType::Short | DataType::Int, Datum::Int(value) => Some(value as i32);
    i64: DataType::Byte | DataType::Short | DataType::Int | DataType::Long, Datum::Int(value) => Some(value);
    f32: DataType::Float, Datum::Float(value) => Some(value as f32);
    f64: DataType::Float | DataType::Double, Datum::Float(value) => Some(value);
    Decimal: DataType::Decimal(_, scale), Datum::Decimal(unscaled) => Some(Decimal { unscaled, scale: *scale });
    String: DataType::String, Datum::Bytes(bytes) => Some(String::from_utf8_lossy(bytes).into_owned());
    Box<[u8]>: DataType::Binary | DataType::String, Datum::Bytes(bytes) => Some(bytes.into());
    Date: DataType::Date, Datum::Int(days) =>
        Date::constant(1970, 1, 1).checked_add(SignedDuration::from_hours(days * 24)).ok();
    Timestamp: DataType::Timestamp, Datum::Int(micros) => Timestamp::from_microsecond(micros).ok();
    DateTime: DataType::TimestampNtz, Datum::Int(micros) =>
        Timestamp::from_microsecond(micros).ok().map(|instant| Offset::UTC.to_datetime(instant));
    SignedDuration: DataType::DayTimeInterval(..), Datum::Int(micros) => Some(SignedDuration::from_micros(micros));
}

/// The number `unscaled` / 10^`scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    pub unscaled: i128,
    pub scale: u8,
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'_>) -> Result<Self> {
        (!value.is_null()).then(|| value.get()).transpose()
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value<'_>) -> Result<Self> {
        let (DataType::Array(element, _), Datum::Bytes(bytes)) = (value.data_type, value.datum) else {
            return Err(value.mismatch::<Self>());
        };
        Array::new(bytes, element).iter().map(|datum| value.part(datum, element).get()).collect()
    }
}

impl<K: FromValue + Ord, V: FromValue> FromValue for std::collections::BTreeMap<K, V> {
    fn from_value(map: Value<'_>) -> Result<Self> {
        let (DataType::Map(keys, values, _), Datum::Bytes(bytes)) = (map.data_type, map.datum) else {
            return Err(map.mismatch::<Self>());
        };
        let entry = |(key, value)| Ok((map.part(key, keys).get()?, map.part(value, values).get()?));
        Map::new(bytes, keys, values).iter().map(entry).collect()
    }
}

/// A struct.
impl FromValue for Row {
    fn from_value(value: Value<'_>) -> Result<Self> {
        let (DataType::Struct(fields), Datum::Bytes(bytes)) = (value.data_type, value.datum) else {
            return Err(value.mismatch::<Self>());
        };
        let values = Struct::new(bytes, fields).iter().map(Datum::to_scalar).collect();
        Ok(Self::new(fields.clone(), values, value.zone.clone()))
    }
}
