//! The places that values take in the hash tables of Spark's `collect_set` and `mode`. SQL leaves the order of the
//! one and the ties of the other open, but Spark's do not change from run to run, so programs come to rely on them.

use sinter_core::{DataType, DataType as T, Datum};

use crate::exact::power_of_ten;
use crate::hash::murmur3;

fn folded(word: i64) -> u32 {
    (word ^ word >> 32) as u32
}

/// Scala gives equal numbers equal hashes, whatever their types.
fn scala_hash(word: i64) -> u32 {
    i32::try_from(word).map_or(folded(word), i32::cast_unsigned)
}

/// `of_long` is the hash of what the JVM holds in 64 bits.
fn hash_code(value: Datum<'_>, data_type: &DataType, of_long: fn(i64) -> u32) -> u32 {
    match (value, data_type) {
        (Datum::Null, _) => 0,
        (Datum::Int(flag), T::Boolean) => [1237, 1231][usize::from(flag != 0)],
        (Datum::Int(word), T::Long | T::Timestamp | T::TimestampNtz | T::DayTimeInterval(..)) => of_long(word),
        (Datum::Int(word), _) => word as u32,
        (Datum::Float(number), T::Float) => (number as f32 + 0.0).to_bits(),
        (Datum::Float(number), _) => of_long((number + 0.0).to_bits() as i64),
        (Datum::Decimal(unscaled), _) => {
            let unit = if let T::Decimal(_, scale) = data_type { power_of_ten(*scale) } else { 1 };
            match unscaled as f64 / unit as f64 {
                _ if unscaled % unit == 0 => scala_hash((unscaled / unit) as i64),
                number if f64::from(number as f32) == number => (number as f32).to_bits(),
                number => folded(number.to_bits() as i64),
            }
        }
        (Datum::Bytes(bytes), _) => murmur3(bytes, 42),
    }
}

/// Orders the elements of a Scala `HashSet` that has `size` of them.
pub(super) fn place_in_set(value: Datum<'_>, data_type: &DataType, size: usize) -> (usize, i32) {
    let (hash, buckets) = (hash_code(value, data_type, scala_hash), ((size + 1) * 4 / 3).next_power_of_two().max(16));
    let spread = hash ^ hash >> 16;
    (spread as usize & (buckets - 1), spread.cast_signed())
}

/// The first choice of slot in one of Spark's `OpenHashMap`s that has `size` keys.
pub(super) fn place_in_map(value: Datum<'_>, data_type: &DataType, size: usize) -> usize {
    let slots = (size * 10).div_ceil(7).next_power_of_two().max(64);
    murmur3(&hash_code(value, data_type, folded).to_le_bytes(), 0) as usize & (slots - 1)
}
