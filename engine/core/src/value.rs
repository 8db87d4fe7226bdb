//! Single values. They carry no type: [`DataType::repr`](crate::DataType::repr) says which variant a type uses.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A borrowed value. Generated code reads and writes this layout: a tag word, then the payload at byte 16.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, u64)]
pub enum Datum<'a> {
    Null,
    /// Booleans (0 or 1), integers, dates, timestamps and ANSI intervals.
    Int(i64),
    /// The unscaled value of a decimal of any precision.
    Decimal(i128),
    /// Doubles, and floats widened exactly.
    Float(f64),
    /// Strings, binary, and nested values in their binary form.
    Bytes(&'a [u8]),
}

/// An owned [`Datum`]. Equality is of bits, as befits a literal; [`Datum::compare`] is SQL's.
#[derive(Clone, Debug)]
pub enum Scalar {
    Null,
    Int(i64),
    Decimal(i128),
    Float(f64),
    Bytes(Arc<[u8]>),
}

/// The accessors panic on another variant, which analysis rules out.
impl<'a> Datum<'a> {
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub fn bool(self) -> bool {
        self.int() != 0
    }

    #[inline]
    pub fn int(self) -> i64 {
        let Self::Int(value) = self else { mistyped("an integer") };
        value
    }

    /// An integer or an unscaled decimal.
    #[inline]
    pub fn exact(self) -> i128 {
        match self {
            Self::Int(value) => value.into(),
            Self::Decimal(value) => value,
            _ => mistyped("an exact number"),
        }
    }

    #[inline]
    pub fn float(self) -> f64 {
        let Self::Float(value) = self else { mistyped("a float") };
        value
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        let Self::Bytes(value) = self else { mistyped("bytes") };
        value
    }

    /// Spark's order of two values of one flat type: NULL first, NaN last, and the two zeros equal.
    #[inline]
    pub fn compare(self, other: Datum<'_>) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Datum::Null) => other.is_null().cmp(&self.is_null()),
            (Self::Float(a), Datum::Float(b)) => a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
            (Self::Bytes(a), Datum::Bytes(b)) => a.cmp(b),
            _ => self.exact().cmp(&other.exact()),
        }
    }

    pub fn to_scalar(self) -> Scalar {
        match self {
            Self::Null => Scalar::Null,
            Self::Int(value) => Scalar::Int(value),
            Self::Decimal(value) => Scalar::Decimal(value),
            Self::Float(value) => Scalar::Float(value),
            Self::Bytes(value) => Scalar::Bytes(value.into()),
        }
    }
}

/// Is not given the value: that would make each accessor copy it, and wait for the stores that built it.
#[cold]
#[track_caller]
fn mistyped(wanted: &str) -> ! {
    panic!("a value is not {wanted}")
}

impl From<bool> for Datum<'_> {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl Scalar {
    #[inline]
    pub fn datum(&self) -> Datum<'_> {
        match self {
            Self::Null => Datum::Null,
            Self::Int(value) => Datum::Int(*value),
            Self::Decimal(value) => Datum::Decimal(*value),
            Self::Float(value) => Datum::Float(*value),
            Self::Bytes(value) => Datum::Bytes(value),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    fn bits(&self) -> (u8, i128, &[u8]) {
        match self {
            Self::Null => (0, 0, &[]),
            Self::Int(value) => (1, (*value).into(), &[]),
            Self::Decimal(value) => (2, *value, &[]),
            Self::Float(value) => (3, value.to_bits().into(), &[]),
            Self::Bytes(value) => (4, 0, value),
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}
