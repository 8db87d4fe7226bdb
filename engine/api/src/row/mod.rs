//! Rows of a result, and their values.

mod decode;

use std::fmt;

pub use decode::{Decimal, FromValue, check_field, field};
use jiff::tz::TimeZone;
use sinter_core::{DataType, Datum, Result, Scalar, Schema, bail, error};

/// One row of a result. It owns its values, and outlives its query.
#[derive(Clone)]
pub struct Row {
    schema: Schema,
    values: Vec<Scalar>,
    zone: TimeZone,
}

/// A value within a [`Row`], or an argument of a function.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    datum: Datum<'a>,
    /// Stands in for the bytes of a struct that is a whole row.
    columns: Option<&'a [Datum<'a>]>,
    data_type: &'a DataType,
    zone: &'a TimeZone,
}

/// A column's position, counted from zero, or its name.
pub trait RowIndex {
    fn position(self, schema: &Schema) -> Result<usize>;
}

impl Row {
    pub(crate) fn new(schema: Schema, values: Vec<Scalar>, zone: TimeZone) -> Self {
        Self { schema, values, zone }
    }

    pub(crate) fn of(values: &[Datum<'_>], schema: &Schema, zone: &TimeZone) -> Self {
        Self::new(schema.clone(), values.iter().map(|value| value.to_scalar()).collect(), zone.clone())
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
        Value::new(self.values[position].datum(), &self.schema[position].data_type, &self.zone)
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.texts().join(","))
    }
}

impl<'a> Value<'a> {
    #[inline]
    pub(crate) fn new(datum: Datum<'a>, data_type: &'a DataType, zone: &'a TimeZone) -> Self {
        Self { datum, columns: None, data_type, zone }
    }

    /// A row as a struct, to be read only by an encoder's fields.
    #[inline]
    pub(crate) fn of_columns(columns: &'a [Datum<'a>], row_type: &'a DataType, zone: &'a TimeZone) -> Self {
        Self { datum: Datum::Bytes(&[]), columns: Some(columns), data_type: row_type, zone }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.datum.is_null()
    }

    #[inline]
    pub fn data_type(self) -> &'a DataType {
        self.data_type
    }

    /// As the engine holds it. Arrays, maps and structs are in the layouts of Spark's UnsafeRow.
    #[inline]
    pub fn datum(self) -> Datum<'a> {
        self.datum
    }

    #[inline(always)]
    pub fn get<T: FromValue>(self) -> Result<T> {
        T::from_value(self)
    }

    /// As `show` prints it, in the session's time zone.
    pub fn text(self) -> String {
        sinter_functions::cast::pretty_text(self.datum, self.data_type, self.zone)
    }
}

impl RowIndex for usize {
    #[inline]
    fn position(self, schema: &Schema) -> Result<usize> {
        if self >= schema.len() {
            bail!("INVALID_ARRAY_INDEX", "A row of {} columns has none at position {self}.", schema.len());
        }
        Ok(self)
    }
}

/// Case counts only where it tells two columns apart.
impl RowIndex for &str {
    fn position(self, schema: &Schema) -> Result<usize> {
        let exact = schema.iter().position(|field| *field.name == *self);
        exact.or_else(|| schema.iter().position(|field| field.name.eq_ignore_ascii_case(self))).ok_or_else(|| {
            let names: Vec<_> = schema.iter().map(|field| format!("`{}`", field.name)).collect();
            error!("FIELD_NOT_FOUND", "There is no field `{self}`, only {}.", names.join(", "))
        })
    }
}
