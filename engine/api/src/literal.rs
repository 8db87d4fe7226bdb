//! Rust values as constants in expressions.

use bumpalo::Bump;
use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp};
use sinter_catalyst::ast::{Expr, ExprKind};
use sinter_core::{DataType, Datum, Error, MAX_PRECISION, Repr, Result, Scalar, bail, error};

use crate::typed::derived::Slot;
use crate::{Column, Decimal, Encoder, Value};

/// What means the same as an operand and in place of a name: anything but text.
pub trait Operand {}

impl Operand for Column {}

fn literal(value: Scalar, data_type: DataType) -> Column {
    Column::new(Ok(ExprKind::Literal(value, data_type).into()))
}

macro_rules! literals {
    ($($rust:ty => $variant:ident, $sql:ident;)*) => {$(
        impl From<$rust> for Column {
            fn from(value: $rust) -> Self {
                literal(Scalar::$variant(value.into()), DataType::$sql)
            }
        }

        impl Operand for $rust {}
    )*};
}

literals! {
    bool => Int, Boolean;
    i8 => Int, Byte;
    i16 => Int, Short;
    i32 => Int, Int;
    i64 => Int, Long;
    f32 => Float, Float;
    f64 => Float, Double;
    &[u8] => Bytes, Binary;
}

impl From<&str> for Column {
    fn from(text: &str) -> Self {
        Self::new(Ok(Expr::string(text)))
    }
}

impl From<String> for Column {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Column>> From<Option<T>> for Column {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| literal(Scalar::Null, DataType::Null), Into::into)
    }
}

impl From<Value<'_>> for Column {
    fn from(value: Value<'_>) -> Self {
        literal(value.datum().to_scalar(), value.data_type().clone())
    }
}

/// With the fewest digits that hold it, as in SQL.
impl From<Decimal> for Column {
    fn from(Decimal { unscaled, scale }: Decimal) -> Self {
        let digits = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
        match digits.max(scale) {
            precision @ ..=MAX_PRECISION => literal(Scalar::Decimal(unscaled), DataType::Decimal(precision, scale)),
            _ => Self::new(Err(error!(
                "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                "{unscaled}E-{scale} has too many digits."
            ))),
        }
    }
}

impl Operand for Decimal {}

macro_rules! temporal_literals {
    ($($rust:ty),*) => {$(
        impl From<$rust> for Column {
            fn from(value: $rust) -> Self {
                let (arena, data_type) = (Bump::new(), <$rust>::data_type());
                let encoded = value.encode(Slot { arena: &arena, data_type: &data_type });
                encoded.map_or_else(|error| Self::new(Err(error)), |value| literal(value.to_scalar(), data_type))
            }
        }

        impl Operand for $rust {}
    )*};
}

temporal_literals!(Date, DateTime, Timestamp, SignedDuration);

impl Column {
    /// A constant whose type is known only at run time, and is not nested.
    pub fn literal(value: Datum<'_>, data_type: DataType) -> Self {
        check_flat(value, &data_type)
            .map_or_else(|error| Self::new(Err(error)), |value| literal(value.to_scalar(), data_type))
    }
}

/// Passes a value from outside on only if it is of its type, which kernels rely on.
#[inline]
pub(crate) fn check_flat<'a>(value: Datum<'a>, data_type: &DataType) -> Result<Datum<'a>> {
    match (value, data_type.repr()) {
        (_, Repr::Bytes) if !matches!(data_type, DataType::String | DataType::Binary) => {
            Err(Error::unsupported(format_args!("untyped values of {data_type}")))
        }
        (Datum::Null, _) | (Datum::Bytes(_), Repr::Bytes) => Ok(value),
        (Datum::Float(wide), Repr::Float) if *data_type == DataType::Float => Ok(Datum::Float((wide as f32).into())),
        (Datum::Float(_), Repr::Float) => Ok(value),
        (Datum::Int(_), Repr::Int) | (Datum::Decimal(_), Repr::Decimal) if *data_type != DataType::Null => {
            if !data_type.range().is_some_and(|range| range.contains(value.exact())) {
                bail!("NUMERIC_VALUE_OUT_OF_RANGE", "{} is outside the range of {data_type}.", value.exact());
            }
            Ok(value)
        }
        _ => bail!("INVALID_PARAMETER_VALUE", "{value:?} is no {data_type}."),
    }
}
