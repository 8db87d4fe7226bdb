//! Rust values as SQL values.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use bumpalo::Bump;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use sinter_core::nested::{array_in, map_in, struct_in};
use sinter_core::{DataType, Datum, Field, Result, Schema, bail, error};

use crate::{Decimal, FromValue};

/// Spark's type for a decimal of no declared precision.
const DECIMAL: (u8, u8) = (38, 18);

/// A Rust type that has a SQL type. For a struct, use `#[derive(Encoder)]`.
///
/// # Safety
/// Generated code reads what `encode` returns as a value of `data_type`, without checking its layout.
pub unsafe trait Encoder: FromValue + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: Shape = Shape::Single;

    fn data_type() -> DataType;

    #[doc(hidden)]
    fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a>;

    /// As a field of a struct, which copies its bytes.
    #[doc(hidden)]
    #[inline(always)]
    fn encode_field<'v, 'a: 'v>(&'v self, slot: Slot<'a, '_>) -> Encoded<'v> {
        self.encode(slot)
    }
}

/// How a type lies in a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Single,
    /// One column, which may be NULL.
    Optional,
    /// A column for each field, found by its name.
    Named,
    /// A column for each field, in order.
    Tuple,
}

pub type Encoded<'a> = Result<Datum<'a>>;

/// Where a value goes: the memory for its bytes, and its encoder's type.
#[derive(Clone, Copy)]
pub struct Slot<'a, 't> {
    pub(crate) arena: &'a Bump,
    pub(crate) data_type: &'t DataType,
}

impl Shape {
    #[inline]
    pub(super) fn is_record(self) -> bool {
        matches!(self, Self::Named | Self::Tuple)
    }
}

impl<'a, 't> Slot<'a, 't> {
    #[inline]
    fn fields(self) -> &'t [Field] {
        let DataType::Struct(fields) = self.data_type else { unreachable!("a record's type is a struct") };
        fields
    }

    #[inline]
    pub fn field(self, position: usize) -> Self {
        Self { data_type: &self.fields()[position].data_type, ..self }
    }

    #[inline(always)]
    pub fn record(self, values: &[Datum<'_>]) -> Encoded<'a> {
        Ok(Datum::Bytes(struct_in(self.arena, self.fields(), values)))
    }

    fn map<'v, K: Encoder, V: Encoder>(self, entries: impl Iterator<Item = (&'v K, &'v V)>) -> Encoded<'a> {
        let DataType::Map(key_type, value_type, _) = self.data_type else { unreachable!("a map's type") };
        let (key_slot, value_slot) = (Self { data_type: key_type, ..self }, Self { data_type: value_type, ..self });
        let entries = entries.map(|(key, value)| Ok((key.encode(key_slot)?, value.encode(value_slot)?)));
        let (keys, values): (Vec<_>, Vec<_>) = entries.collect::<Result<_>>()?;
        if keys.contains(&Datum::Null) {
            bail!("NULL_MAP_KEY", "A map's key cannot be None.");
        }
        Ok(Datum::Bytes(map_in(self.arena, key_type, keys, value_type, values)))
    }
}

pub fn declare<T: Encoder>(name: &str) -> Field {
    Field::new(name, T::data_type(), T::SHAPE == Shape::Optional)
}

/// The columns of a dataset of `T`.
pub(super) fn schema_of<T: Encoder>() -> Schema {
    match T::data_type() {
        DataType::Struct(fields) if T::SHAPE.is_record() => fields,
        _ => [declare::<T>("value")].into(),
    }
}

macro_rules! flat {
    ($($rust:ty: $sql:expr, |$value:ident| $encode:expr;)*) => {$(
        // SAFETY: the value is flat, and of its type's kind and range.
        unsafe impl Encoder for $rust {
            fn data_type() -> DataType {
                $sql
            }

            #[inline]
            fn encode<'a>(&self, _: Slot<'a, '_>) -> Encoded<'a> {
                let $value = self;
                Ok($encode)
            }
        }
    )*};
}

flat! {
    bool: DataType::Boolean, |value| Datum::from(*value);
    i8: DataType::Byte, |value| Datum::Int((*value).into());
    i16: DataType::Short, |value| Datum::Int((*value).into());
    i32: DataType::Int, |value| Datum::Int((*value).into());
    i64: DataType::Long, |value| Datum::Int(*value);
    f32: DataType::Float, |value| Datum::Float((*value).into());
    f64: DataType::Double, |value| Datum::Float(*value);
    Decimal: DataType::Decimal(DECIMAL.0, DECIMAL.1), |value| Datum::Decimal(rescaled(*value)?);
    Date: DataType::Date, |value| Datum::Int(value.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24);
    Timestamp: DataType::Timestamp, |value| micros(value.as_duration())?;
    DateTime: DataType::TimestampNtz, |value| micros(value.duration_since(Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH)))?;
    SignedDuration: DataType::DAY_TO_SECOND, |value| micros(*value)?;
}

macro_rules! bytes {
    ($($rust:ty: $sql:expr;)*) => {$(
        // SAFETY: any bytes are a value of the type.
        unsafe impl Encoder for $rust {
            fn data_type() -> DataType {
                $sql
            }

            #[inline]
            fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a> {
                Ok(Datum::Bytes(slot.arena.alloc_slice_copy(self.as_ref())))
            }

            #[inline(always)]
            fn encode_field<'v, 'a: 'v>(&'v self, _: Slot<'a, '_>) -> Encoded<'v> {
                Ok(Datum::Bytes(self.as_ref()))
            }
        }
    )*};
}

bytes! {
    String: DataType::String;
    Box<[u8]>: DataType::Binary;
}

/// Rounds down, as Spark does.
fn micros(duration: SignedDuration) -> Encoded<'static> {
    let micros = duration.as_nanos().div_euclid(1000).try_into();
    micros.map(Datum::Int).map_err(|_| error!("DATETIME_OVERFLOW", "{duration:#} is too long for an interval."))
}

fn rescaled(Decimal { unscaled, scale }: Decimal) -> Result<i128> {
    let factor = 10i128.checked_pow(scale.abs_diff(DECIMAL.1).into());
    let exact = factor.and_then(|factor| match scale > DECIMAL.1 {
        true => (unscaled % factor == 0).then(|| unscaled / factor),
        false => unscaled.checked_mul(factor),
    });
    exact.filter(|exact| exact.unsigned_abs() < 10u128.pow(DECIMAL.0.into())).ok_or_else(|| {
        error!("NUMERIC_VALUE_OUT_OF_RANGE", "{unscaled}E-{scale} cannot be held exactly as {}.", Decimal::data_type())
    })
}

// SAFETY: the value is NULL, or what `T` encodes.
unsafe impl<T: Encoder> Encoder for Option<T> {
    const SHAPE: Shape = Shape::Optional;

    fn data_type() -> DataType {
        T::data_type()
    }

    #[inline]
    fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a> {
        self.as_ref().map_or(Ok(Datum::Null), |value| value.encode(slot))
    }
}

// SAFETY: the array is built for the type that its elements are encoded as.
unsafe impl<T: Encoder> Encoder for Vec<T> {
    fn data_type() -> DataType {
        DataType::array(T::data_type(), T::SHAPE == Shape::Optional)
    }

    fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a> {
        let DataType::Array(data_type, _) = slot.data_type else { unreachable!("an array's type") };
        let elements =
            self.iter().map(|element| element.encode(Slot { data_type, ..slot })).collect::<Result<Vec<_>>>()?;
        Ok(Datum::Bytes(array_in(slot.arena, data_type, elements)))
    }
}

// SAFETY: the map is built for the types that its keys and values are encoded as.
unsafe impl<K: Encoder + Ord, V: Encoder> Encoder for BTreeMap<K, V> {
    fn data_type() -> DataType {
        DataType::map(K::data_type(), V::data_type(), V::SHAPE == Shape::Optional)
    }

    fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a> {
        slot.map(self.iter())
    }
}

// SAFETY: as for `BTreeMap`.
unsafe impl<K: Encoder + Hash + Eq, V: Encoder, S: BuildHasher + Default + Send + Sync + 'static> Encoder
    for HashMap<K, V, S>
{
    fn data_type() -> DataType {
        DataType::map(K::data_type(), V::data_type(), V::SHAPE == Shape::Optional)
    }

    fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a> {
        slot.map(self.iter())
    }
}

macro_rules! tuple {
    ($($part:ident $position:tt)+) => {
        // SAFETY: the parts are declared and encoded in one order, each by its own encoder.
        unsafe impl<$($part: Encoder),+> Encoder for ($($part,)+) {
            const SHAPE: Shape = Shape::Tuple;

            fn data_type() -> DataType {
                DataType::Struct([$(declare::<$part>(&format!("_{}", $position + 1))),+].into())
            }

            #[inline]
            fn encode<'a>(&self, slot: Slot<'a, '_>) -> Encoded<'a> {
                slot.record(&[$(self.$position.encode_field(slot.field($position))?),+])
            }
        }
    };
}

super::for_each_tuple!(tuple);
