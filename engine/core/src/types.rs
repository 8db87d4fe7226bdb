//! Spark's data types.

use std::fmt;
use std::sync::Arc;

use crate::{Range, with_stack};

pub const MAX_PRECISION: u8 = 38;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    Null,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// Precision and scale. A value is its unscaled integer.
    Decimal(u8, u8),
    String,
    /// Only in declared schemas and cast targets; expressions have type `String`.
    Char(u32),
    /// Only in declared schemas and cast targets; expressions have type `String`.
    Varchar(u32),
    Binary,
    /// Days since 1970-01-01.
    Date,
    /// Microseconds since the epoch.
    Timestamp,
    TimestampNtz,
    /// Months.
    YearMonthInterval(YearMonthField, YearMonthField),
    /// Microseconds.
    DayTimeInterval(DayTimeField, DayTimeField),
    /// Sixteen bytes: months (i32), days (i32) and microseconds (i64).
    CalendarInterval,
    /// The element type, and whether elements may be NULL.
    Array(Arc<DataType>, bool),
    /// The key and value types, and whether values may be NULL.
    Map(Arc<DataType>, Arc<DataType>, bool),
    Struct(Schema),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum YearMonthField {
    Year,
    Month,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DayTimeField {
    Day,
    Hour,
    Minute,
    Second,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Arc<str>,
    pub data_type: DataType,
    pub nullable: bool,
}

pub type Schema = Arc<[Field]>;

/// Which variant of [`Datum`](crate::Datum) and [`Scalar`](crate::Scalar) holds a type's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    Int,
    Decimal,
    Float,
    Bytes,
}

impl Field {
    pub fn new(name: impl Into<Arc<str>>, data_type: DataType, nullable: bool) -> Self {
        Self { name: name.into(), data_type, nullable }
    }
}

impl DataType {
    pub const YEAR_TO_MONTH: Self = Self::YearMonthInterval(YearMonthField::Year, YearMonthField::Month);
    pub const DAY_TO_SECOND: Self = Self::DayTimeInterval(DayTimeField::Day, DayTimeField::Second);

    pub fn array(element: DataType, contains_null: bool) -> Self {
        Self::Array(Arc::new(element), contains_null)
    }

    pub fn map(key: DataType, value: DataType, value_contains_null: bool) -> Self {
        Self::Map(Arc::new(key), Arc::new(value), value_contains_null)
    }

    pub fn repr(&self) -> Repr {
        match self {
            Self::Decimal(..) => Repr::Decimal,
            Self::Float | Self::Double => Repr::Float,
            _ if self.range().is_some() => Repr::Int,
            _ => Repr::Bytes,
        }
    }

    /// Every value of a type that is held as an integer.
    pub fn range(&self) -> Option<Range> {
        Some(match self {
            Self::Null => Range::point(0),
            Self::Boolean => Range::new(0, 1),
            Self::Byte => Range::signed(8),
            Self::Short => Range::signed(16),
            Self::Int | Self::Date | Self::YearMonthInterval(..) => Range::signed(32),
            Self::Long | Self::Timestamp | Self::TimestampNtz | Self::DayTimeInterval(..) => Range::I64,
            Self::Decimal(precision, _) => Range::digits(*precision),
            _ => return None,
        })
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || matches!(self, Self::Decimal(..))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Map(..) | Self::Struct(_))
    }

    /// Whether this type, or one nested in it, passes `test`.
    pub fn any(&self, test: &impl Fn(&DataType) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element, _) => element.any(test),
                Self::Map(key, value, _) => key.any(test) || value.any(test),
                Self::Struct(fields) => fields.iter().any(|field| field.data_type.any(test)),
                _ => false,
            }
    }

    /// Whether this is `CHAR` or `VARCHAR`.
    pub fn has_length(&self) -> bool {
        matches!(self, Self::Char(_) | Self::Varchar(_))
    }

    /// With strings in place of `CHAR` and `VARCHAR`.
    pub fn without_lengths(&self) -> Self {
        match self {
            _ if !self.any(&Self::has_length) => self.clone(),
            Self::Array(element, nullable) => Self::array(element.without_lengths(), *nullable),
            Self::Map(key, value, nullable) => Self::map(key.without_lengths(), value.without_lengths(), *nullable),
            Self::Struct(fields) => Self::Struct(
                fields.iter().map(|own| Field { data_type: own.data_type.without_lengths(), ..own.clone() }).collect(),
            ),
            _ => Self::String,
        }
    }

    /// Such as `STRUCT<a: ARRAY<INT>>`, with each field's name as `quote` gives it.
    pub fn to_sql(&self, quote: fn(&str) -> String) -> String {
        with_stack(|| match self {
            Self::Array(element, _) => format!("ARRAY<{}>", element.to_sql(quote)),
            Self::Map(key, value, _) => format!("MAP<{}, {}>", key.to_sql(quote), value.to_sql(quote)),
            Self::Struct(fields) => {
                let field = |field: &Field| format!("{}: {}", quote(&field.name), field.data_type.to_sql(quote));
                format!("STRUCT<{}>", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
            flat => flat.to_string().to_uppercase(),
        })
    }

    pub fn is_orderable(&self) -> bool {
        !self.any(&|part| matches!(part, Self::Map(..) | Self::CalendarInterval))
    }
}

/// Spark's `simpleString`, such as `array<decimal(10,2)>`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("void"),
            Self::Boolean => f.write_str("boolean"),
            Self::Byte => f.write_str("tinyint"),
            Self::Short => f.write_str("smallint"),
            Self::Int => f.write_str("int"),
            Self::Long => f.write_str("bigint"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::String => f.write_str("string"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Binary => f.write_str("binary"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::TimestampNtz => f.write_str("timestamp_ntz"),
            Self::YearMonthInterval(start, end) => write_interval(f, start, end),
            Self::DayTimeInterval(start, end) => write_interval(f, start, end),
            Self::CalendarInterval => f.write_str("interval"),
            Self::Array(element, _) => write!(f, "array<{element}>"),
            Self::Map(key, value, _) => write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{}:{}", field.name, field.data_type)).collect();
                write!(f, "struct<{}>", fields.join(","))
            }
        }
    }
}

fn write_interval<F: fmt::Debug + PartialEq>(f: &mut fmt::Formatter<'_>, start: &F, end: &F) -> fmt::Result {
    let fields = if start == end { format!("{start:?}") } else { format!("{start:?} to {end:?}") };
    write!(f, "interval {}", fields.to_lowercase())
}
