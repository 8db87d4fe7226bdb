//! Values as Rust types.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use sinter_core::nested::{Array, Map, Struct};
use sinter_core::{DataType, Datum, Error, Result, Schema, error};

use super::{Row, RowIndex, Value};

/// A Rust type that holds the values of some SQL types without loss. Only an `Option` holds NULL.
pub trait FromValue: Sized {
    /// Fails unless values of this type can be read, NULL aside.
    fn check(data_type: &DataType) -> Result<()>;

    fn from_value(value: Value<'_>) -> Result<Self>;
}

/// The number `unscaled` / 10^`scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    pub unscaled: i128,
    pub scale: u8,
}

#[cold]
fn unexpected_null<T>() -> Error {
    error!("NOT_NULL_ASSERT_VIOLATION", "NULL cannot be read as {}. Use an Option.", std::any::type_name::<T>())
}

#[cold]
fn wrong_type<T>(data_type: &DataType) -> Error {
    error!("CANNOT_UP_CAST_DATATYPE", "{data_type} cannot be read as {}.", std::any::type_name::<T>())
}

impl<'a> Value<'a> {
    /// Passes on no more than it must, so that the value stays in registers.
    #[inline(always)]
    fn unreadable<T>(self) -> Error {
        if self.is_null() { unexpected_null::<T>() } else { wrong_type::<T>(self.data_type) }
    }

    #[inline(always)]
    fn part<T: FromValue>(self, datum: Datum<'a>, data_type: &'a DataType) -> Result<T> {
        Value::new(datum, data_type, self.zone).get()
    }

    fn entries<K: FromValue, V: FromValue, M: FromIterator<(K, V)>>(self) -> Result<M> {
        let (DataType::Map(keys, values, _), Datum::Bytes(bytes)) = (self.data_type, self.datum) else {
            return Err(self.unreadable::<M>());
        };
        Map::new(bytes, keys, values)
            .iter()
            .map(|(key, value)| Ok((self.part(key, keys)?, self.part(value, values)?)))
            .collect()
    }

    #[inline(always)]
    fn member<T: FromValue>(self, position: impl FnOnce(&Schema) -> Result<usize>) -> Result<T> {
        let (DataType::Struct(fields), Datum::Bytes(bytes)) = (self.data_type, self.datum) else {
            return Err(self.unreadable::<Row>());
        };
        let position = position(fields)?;
        let field = &fields[position];
        let read = match self.columns {
            Some(columns) => self.part(columns[position], &field.data_type),
            None => self.part(Struct::new(bytes, fields).get(position), &field.data_type),
        };
        read.map_err(|error| within(&field.name, &error))
    }
}

#[cold]
fn within(field: &str, error: &Error) -> Error {
    error!(error.condition(), "In `{field}`: {}", error.message())
}

/// A struct's field, which is likely to be at `guess`, and is there if the struct is a dataset's row.
#[inline(always)]
pub fn field<T: FromValue>(value: Value<'_>, guess: usize, name: &str) -> Result<T> {
    value.member(|fields| {
        if value.columns.is_some() || fields.get(guess).is_some_and(|field| *field.name == *name) {
            Ok(guess)
        } else {
            name.position(fields)
        }
    })
}

pub fn check_field<T: FromValue>(data_type: &DataType, index: impl RowIndex) -> Result<()> {
    let DataType::Struct(fields) = data_type else { return Err(wrong_type::<Row>(data_type)) };
    let field = &fields[index.position(fields)?];
    T::check(&field.data_type).map_err(|error| within(&field.name, &error))
}

/// Each invalid sequence becomes the replacement character.
#[inline(always)]
fn to_text(bytes: &[u8]) -> String {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return unsafe { String::from_utf8_unchecked(bytes.into()) };
    }
    String::from_utf8_lossy(bytes).into()
}

macro_rules! flat {
    ($($rust:ty: $($sql:pat, $datum:pat => $read:expr),+;)*) => {$(
        impl FromValue for $rust {
            #[allow(unused_variables)]
            fn check(data_type: &DataType) -> Result<()> {
                match data_type {
                    $($sql => Ok(()),)+
                    DataType::Null => Ok(()),
                    _ => Err(wrong_type::<Self>(data_type)),
                }
            }

            #[inline(always)]
            fn from_value(value: Value<'_>) -> Result<Self> {
                let read = match (value.data_type, value.datum) {
                    $(($sql, $datum) => $read,)+
                    _ => None,
                };
                read.ok_or_else(|| value.unreadable::<Self>())
            }
        }
    )*};
}

flat! {
    bool: DataType::Boolean, Datum::Int(value) => Some(value != 0);
    i8: DataType::Byte, Datum::Int(value) => Some(value as i8);
    i16: DataType::Byte | DataType::Short, Datum::Int(value) => Some(value as i16);
    i32: DataType::Byte | DataType::Short | DataType::Int, Datum::Int(value) => Some(value as i32);
    i64: DataType::Byte | DataType::Short | DataType::Int | DataType::Long, Datum::Int(value) => Some(value);
    f32: DataType::Float, Datum::Float(value) => Some(value as f32);
    f64: DataType::Float | DataType::Double, Datum::Float(value) => Some(value),
        DataType::Byte | DataType::Short | DataType::Int, Datum::Int(value) => Some(value as f64);
    Decimal: DataType::Decimal(_, scale), Datum::Decimal(unscaled) => Some(Decimal { unscaled, scale: *scale });
    String: DataType::String, Datum::Bytes(bytes) => Some(to_text(bytes));
    Box<[u8]>: DataType::Binary | DataType::String, Datum::Bytes(bytes) => Some(bytes.into());
    Date: DataType::Date, Datum::Int(days) =>
        Date::constant(1970, 1, 1).checked_add(SignedDuration::from_hours(days * 24)).ok();
    Timestamp: DataType::Timestamp, Datum::Int(micros) => Timestamp::from_microsecond(micros).ok();
    DateTime: DataType::TimestampNtz, Datum::Int(micros) =>
        Timestamp::from_microsecond(micros).ok().map(|instant| Offset::UTC.to_datetime(instant));
    SignedDuration: DataType::DayTimeInterval(..), Datum::Int(micros) => Some(SignedDuration::from_micros(micros));
}

impl<T: FromValue> FromValue for Option<T> {
    fn check(data_type: &DataType) -> Result<()> {
        if *data_type == DataType::Null { Ok(()) } else { T::check(data_type) }
    }

    #[inline]
    fn from_value(value: Value<'_>) -> Result<Self> {
        (!value.is_null()).then(|| value.get()).transpose()
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn check(data_type: &DataType) -> Result<()> {
        let DataType::Array(element, _) = data_type else { return Err(wrong_type::<Self>(data_type)) };
        T::check(element)
    }

    fn from_value(value: Value<'_>) -> Result<Self> {
        let (DataType::Array(element, _), Datum::Bytes(bytes)) = (value.data_type, value.datum) else {
            return Err(value.unreadable::<Self>());
        };
        Array::new(bytes, element).iter().map(|datum| value.part(datum, element)).collect()
    }
}

fn check_map<K: FromValue, V: FromValue>(data_type: &DataType) -> Result<()> {
    let DataType::Map(key, value, _) = data_type else { return Err(wrong_type::<HashMap<K, V>>(data_type)) };
    K::check(key).and_then(|()| V::check(value))
}

impl<K: FromValue + Ord, V: FromValue> FromValue for BTreeMap<K, V> {
    fn check(data_type: &DataType) -> Result<()> {
        check_map::<K, V>(data_type)
    }

    fn from_value(value: Value<'_>) -> Result<Self> {
        value.entries()
    }
}

impl<K: FromValue + Hash + Eq, V: FromValue, S: BuildHasher + Default> FromValue for HashMap<K, V, S> {
    fn check(data_type: &DataType) -> Result<()> {
        check_map::<K, V>(data_type)
    }

    fn from_value(value: Value<'_>) -> Result<Self> {
        value.entries()
    }
}

/// Any struct.
impl FromValue for Row {
    fn check(data_type: &DataType) -> Result<()> {
        if let DataType::Struct(_) = data_type { Ok(()) } else { Err(wrong_type::<Self>(data_type)) }
    }

    fn from_value(value: Value<'_>) -> Result<Self> {
        let (DataType::Struct(fields), Datum::Bytes(bytes)) = (value.data_type, value.datum) else {
            return Err(value.unreadable::<Self>());
        };
        let values = Struct::new(bytes, fields).iter().map(Datum::to_scalar).collect();
        Ok(Self::new(fields.clone(), values, value.zone.clone()))
    }
}

/// A struct of as many fields, by their positions.
macro_rules! tuple {
    ($($part:ident $position:tt)+) => {
        impl<$($part: FromValue),+> FromValue for ($($part,)+) {
            fn check(data_type: &DataType) -> Result<()> {
                if !matches!(data_type, DataType::Struct(fields) if fields.len() == [$($position),+].len()) {
                    return Err(wrong_type::<Self>(data_type));
                }
                $(check_field::<$part>(data_type, $position)?;)+
                Ok(())
            }

            #[inline]
            fn from_value(value: Value<'_>) -> Result<Self> {
                Ok(($(value.member::<$part>(|fields| RowIndex::position($position, fields))?,)+))
            }
        }
    };
}

crate::typed::for_each_tuple!(tuple);
