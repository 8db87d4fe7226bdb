//! `hash` and `xxhash64`, bit for bit as Spark computes them, and the cryptographic functions.

pub(crate) mod cipher;
pub(crate) mod digest;
mod inline;

use sinter_core::nested::{Array, CalendarInterval, Struct, decimal_size};
use sinter_core::{DataType as T, Datum, Result, bail, with_stack};

use crate::registry::{ANY, Call, Definition};
use crate::{Expr, Function};

const SEED: i64 = 42;

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["hash"], 1..=ANY, "expr, …", "A 32-bit Murmur3 hash.", |call| hash::<Murmur3>(call, T::Int)),
    Definition::scalar(&["xxhash64"], 1..=ANY, "expr, …", "A 64-bit xxHash.", |call| hash::<XxHash>(call, T::Long)),
];

/// The hash of each value is the seed of the next.
trait Algorithm: 'static {
    fn bytes(bytes: &[u8], seed: i64) -> i64;

    #[inline(always)]
    fn value(value: Datum<'_>, data_type: &T, seed: i64) -> i64 {
        let int = |value: i32, seed| Self::bytes(&value.to_le_bytes(), seed);
        let long = |value: i64, seed| Self::bytes(&value.to_le_bytes(), seed);
        let canonical = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
        match (value, data_type) {
            (Datum::Null, _) => seed,
            (Datum::Int(value), T::Long | T::Timestamp | T::TimestampNtz | T::DayTimeInterval(..)) => long(value, seed),
            (Datum::Int(value), _) => int(value as i32, seed),
            (Datum::Float(value), T::Float) => int((canonical(value) as f32).to_bits() as i32, seed),
            (Datum::Float(value), _) => long(canonical(value).to_bits() as i64, seed),
            (Datum::Decimal(value), T::Decimal(..=18, _)) => long(value as i64, seed),
            (Datum::Decimal(value), _) => Self::bytes(&value.to_be_bytes()[16 - decimal_size(value)..], seed),
            (Datum::Bytes(bytes), T::CalendarInterval) => {
                let CalendarInterval { months, days, micros } = CalendarInterval::from_bytes(bytes);
                int(months, int(days, long(micros, seed)))
            }
            (Datum::Bytes(bytes), T::Array(..) | T::Struct(_)) => Self::nested(bytes, data_type, seed),
            (Datum::Bytes(bytes), _) => Self::bytes(bytes, seed),
        }
    }

    #[inline(never)]
    fn nested(bytes: &[u8], data_type: &T, seed: i64) -> i64 {
        with_stack(|| match data_type {
            T::Array(element, _) => {
                Array::new(bytes, element).iter().fold(seed, |seed, item| Self::value(item, element, seed))
            }
            T::Struct(fields) => {
                let values = Struct::new(bytes, fields).iter().zip(fields.iter());
                values.fold(seed, |seed, (value, field)| Self::value(value, &field.data_type, seed))
            }
            _ => unreachable!("{data_type} has no hash"),
        })
    }
}

struct Murmur3;

impl Algorithm for Murmur3 {
    #[inline(always)]
    fn bytes(bytes: &[u8], seed: i64) -> i64 {
        (murmur3(bytes, seed as u32) as i32).into()
    }
}

/// Unlike the standard algorithm, Spark's takes each byte after the last whole word as a signed word of its own.
#[inline(always)]
pub fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let mix = |hash: u32, word: u32| {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    };
    let (words, tail) = bytes.as_chunks();
    let hash = words.iter().map(|word| u32::from_le_bytes(*word)).fold(seed, mix);
    let hash = tail.iter().map(|byte| *byte as i8 as u32).fold(hash, mix) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

struct XxHash;

impl Algorithm for XxHash {
    #[inline(always)]
    fn bytes(bytes: &[u8], seed: i64) -> i64 {
        twox_hash::XxHash64::oneshot(seed as u64, bytes) as i64
    }
}

fn hash<A: Algorithm>(call: Call<'_>, result: T) -> Result<Expr> {
    let types: Vec<_> = call.args.iter().map(|arg| arg.data_type().clone()).collect();
    if types.iter().any(|data_type| data_type.any(&|part| matches!(part, T::Map(..)))) {
        bail!(
            "DATATYPE_MISMATCH.HASH_MAP_TYPE",
            "`{}` cannot take a map, since equal maps may differ in order.",
            call.name
        );
    }
    if let Some(function) = inline::murmur3(&types).filter(|_| result == T::Int) {
        return Ok(function.total().sees_nulls().apply(call.args, result));
    }
    let function = Function::native(call.name, move |_, args| {
        Ok(Datum::Int(args.iter().zip(&types).fold(SEED, |seed, (value, data_type)| A::value(*value, data_type, seed))))
    });
    Ok(function.total().sees_nulls().apply(call.args, result))
}
