//! Single values, on their way in and out.

use std::ffi::c_char;
use std::{ptr, slice};

use engine::{Column, DataType, Datum, Decimal, Error, Result, Value};

use crate::argument::{invalid, required};

pub const SINTER_NULL: i32 = 0;
/// `integer` is 0 or 1.
pub const SINTER_BOOLEAN: i32 = 1;
/// `integer` is a TINYINT, SMALLINT, INT or BIGINT. As a literal it is an INT if it fits one, as in SQL.
pub const SINTER_INTEGER: i32 = 2;
/// `real` is a FLOAT or DOUBLE.
pub const SINTER_REAL: i32 = 3;
/// The number (`high` * 2^64 + (uint64_t)`integer`) / 10^`scale`.
pub const SINTER_DECIMAL: i32 = 4;
/// `size` bytes at `data`, with no NUL after them. As in Spark, a query can make a string that is not UTF-8.
pub const SINTER_STRING: i32 = 5;
/// `size` bytes at `data`.
pub const SINTER_BINARY: i32 = 6;
/// `integer` counts days from 1970-01-01.
pub const SINTER_DATE: i32 = 7;
/// `integer` counts microseconds from 1970-01-01 in UTC.
pub const SINTER_TIMESTAMP: i32 = 8;
/// `integer` counts microseconds from 1970-01-01 in no time zone.
pub const SINTER_TIMESTAMP_NTZ: i32 = 9;
/// `integer` counts months.
pub const SINTER_YEAR_MONTH_INTERVAL: i32 = 10;
/// `integer` counts microseconds.
pub const SINTER_DAY_TIME_INTERVAL: i32 = 11;
/// An array, map, struct or calendar interval as `size` bytes at `data`, laid out as in Spark's UnsafeRow. Sinter gives
/// these, and takes none.
pub const SINTER_NESTED: i32 = 12;

/// A value. Its `kind` says which of the other fields count.
#[repr(C)]
pub struct SinterValue {
    kind: i32,
    scale: i32,
    integer: i64,
    high: i64,
    real: f64,
    data: *const c_char,
    size: usize,
}

/// NULL for none, or as many values as the next argument says.
#[repr(transparent)]
pub struct Values(*const SinterValue);

impl Values {
    /// # Safety
    /// There must be `count` values.
    pub unsafe fn get(&self, count: usize) -> Result<&[SinterValue]> {
        // SAFETY: by the caller's word.
        unsafe { items(self.0, count, "values") }
    }
}

/// # Safety
/// `start` must be NULL, or hold `count` items for `'a`.
unsafe fn items<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: by the caller's word.
    required((!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, count) }), name)
}

#[inline]
fn kind_of(data_type: &DataType) -> i32 {
    match data_type {
        DataType::Null => SINTER_NULL,
        DataType::Boolean => SINTER_BOOLEAN,
        DataType::Byte | DataType::Short | DataType::Int | DataType::Long => SINTER_INTEGER,
        DataType::Float | DataType::Double => SINTER_REAL,
        DataType::Decimal(..) => SINTER_DECIMAL,
        DataType::String | DataType::Char(_) | DataType::Varchar(_) => SINTER_STRING,
        DataType::Binary => SINTER_BINARY,
        DataType::Date => SINTER_DATE,
        DataType::Timestamp => SINTER_TIMESTAMP,
        DataType::TimestampNtz => SINTER_TIMESTAMP_NTZ,
        DataType::YearMonthInterval(..) => SINTER_YEAR_MONTH_INTERVAL,
        DataType::DayTimeInterval(..) => SINTER_DAY_TIME_INTERVAL,
        DataType::CalendarInterval | DataType::Array(..) | DataType::Map(..) | DataType::Struct(_) => SINTER_NESTED,
    }
}

impl SinterValue {
    pub const NULL: Self =
        Self { kind: SINTER_NULL, scale: 0, integer: 0, high: 0, real: 0.0, data: ptr::null(), size: 0 };

    /// Points into `bytes`, so it is only for C to read.
    #[inline]
    pub fn viewing(kind: i32, bytes: &[u8]) -> Self {
        Self { kind, data: bytes.as_ptr().cast(), size: bytes.len(), ..Self::NULL }
    }

    /// Points into `value`, so it is only for C to read.
    #[inline]
    pub fn of(value: Value<'_>) -> Self {
        Self::of_type(value.data_type())(value.datum())
    }

    /// As [`Self::of`], for many values of one type.
    #[inline]
    pub fn of_type(data_type: &DataType) -> impl Fn(Datum<'_>) -> Self {
        let kind = kind_of(data_type);
        let scale = if let DataType::Decimal(_, scale) = data_type { (*scale).into() } else { 0 };
        move |datum| match datum {
            Datum::Null => Self::NULL,
            Datum::Int(integer) => Self { kind, integer, ..Self::NULL },
            Datum::Float(real) => Self { kind, real, ..Self::NULL },
            Datum::Bytes(bytes) => Self::viewing(kind, bytes),
            Datum::Decimal(digits) => {
                Self { kind, scale, integer: digits as i64, high: (digits >> 64) as i64, ..Self::NULL }
            }
        }
    }

    fn unscaled(&self) -> i128 {
        i128::from(self.high) << 64 | i128::from(self.integer as u64)
    }

    /// The value that a caller passed, which must be of the kind of `data_type`.
    #[inline]
    pub fn to_datum(&self, data_type: &DataType) -> Result<Datum<'_>> {
        Ok(match (self.kind, data_type) {
            (SINTER_NULL, _) => Datum::Null,
            (kind, _) if kind != kind_of(data_type) || kind == SINTER_NESTED => {
                return Err(invalid(format!("A value of kind {kind} is no {data_type}.")));
            }
            (_, DataType::Decimal(_, scale)) if self.scale != i32::from(*scale) => {
                return Err(invalid(format!("A decimal of scale {} is no {data_type}.", self.scale)));
            }
            (SINTER_DECIMAL, _) => Datum::Decimal(self.unscaled()),
            (_, DataType::Float) => Datum::Float((self.real as f32).into()),
            (SINTER_REAL, _) => Datum::Float(self.real),
            (SINTER_STRING | SINTER_BINARY, _) => {
                // SAFETY: the header says that a value of these kinds has `size` bytes.
                let bytes = unsafe { items(self.data.cast(), self.size, "data") }?;
                if self.kind == SINTER_STRING && str::from_utf8(bytes).is_err() {
                    return Err(Error::new("INVALID_UTF8_STRING", "A value of kind SINTER_STRING is not UTF-8."));
                }
                Datum::Bytes(bytes)
            }
            _ => Datum::Int(self.integer),
        })
    }

    pub fn to_column(&self) -> Result<Column> {
        let data_type = match self.kind {
            SINTER_NULL => DataType::Null,
            SINTER_BOOLEAN => DataType::Boolean,
            SINTER_INTEGER if i32::try_from(self.integer).is_ok() => DataType::Int,
            SINTER_INTEGER => DataType::Long,
            SINTER_REAL => DataType::Double,
            SINTER_DECIMAL => {
                let scale = self.scale.try_into().map_err(|_| invalid(format!("{} is no scale.", self.scale)))?;
                return Ok(Decimal { unscaled: self.unscaled(), scale }.into());
            }
            SINTER_STRING => DataType::String,
            SINTER_BINARY => DataType::Binary,
            SINTER_DATE => DataType::Date,
            SINTER_TIMESTAMP => DataType::Timestamp,
            SINTER_TIMESTAMP_NTZ => DataType::TimestampNtz,
            SINTER_YEAR_MONTH_INTERVAL => DataType::YEAR_TO_MONTH,
            SINTER_DAY_TIME_INTERVAL => DataType::DAY_TO_SECOND,
            kind => return Err(invalid(format!("A literal cannot be of kind {kind}."))),
        };
        Ok(Column::literal(self.to_datum(&data_type)?, data_type))
    }
}
