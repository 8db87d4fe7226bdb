//! Spark's order of nested values: element by element, NULL first, and a prefix before what extends it.
//!
//! Maps have no order in Spark, but can be grouped by. Here they are ordered as their entries sorted by key.

use std::cmp::Ordering;

use super::{Array, Map, Slot, Struct};
use crate::{DataType, Datum, with_stack};

/// [`Datum::compare`] for values of any type.
#[inline]
pub fn compare(a: Datum<'_>, b: Datum<'_>, data_type: &DataType) -> Ordering {
    match (a, b) {
        (Datum::Bytes(a), Datum::Bytes(b)) if data_type.is_nested() => with_stack(|| compare_nested(a, b, data_type)),
        _ => a.compare(b),
    }
}

fn compare_nested(a: &[u8], b: &[u8], data_type: &DataType) -> Ordering {
    match data_type {
        DataType::Array(element, _) => {
            let (a, b) = (Array::new(a, element), Array::new(b, element));
            let mut orders = a.iter().zip(b).map(|(a, b)| compare(a, b, element));
            orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        }
        DataType::Struct(fields) => {
            let (a, b) = (Struct::new(a, fields), Struct::new(b, fields));
            let mut orders = (0..fields.len()).map(|at| compare(a.get(at), b.get(at), &fields[at].data_type));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        }
        _ => {
            let (mut a_key, mut b_key) = (Vec::new(), Vec::new());
            write_nested(&mut a_key, a, data_type);
            write_nested(&mut b_key, b, data_type);
            a_key.cmp(&b_key)
        }
    }
}

const END: u8 = 0;
const NULL: u8 = 1;
const PRESENT: u8 = 2;

/// Appends bytes that order as [`compare`] does. No key is a prefix of another of the same type.
///
/// Keys are also comparable between types that differ in the widths of integers or the precisions of decimals.
pub fn write_sort_key(out: &mut Vec<u8>, value: Datum<'_>, data_type: &DataType) {
    out.push(if value.is_null() { NULL } else { PRESENT });
    match value {
        Datum::Null => {}
        Datum::Int(value) => write_integer(out, value.into()),
        Datum::Decimal(value) => write_integer(out, value),
        Datum::Float(value) => {
            let bits = if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits() as i64;
            out.extend_from_slice(&(bits ^ (bits >> 63 | i64::MIN)).to_be_bytes());
        }
        Datum::Bytes(bytes) if data_type.is_nested() => with_stack(|| write_nested(out, bytes, data_type)),
        Datum::Bytes(bytes) if Slot::of(data_type) == Slot::Interval => out.extend_from_slice(bytes),
        Datum::Bytes(bytes) if !bytes.contains(&0) => {
            out.extend_from_slice(bytes);
            out.extend_from_slice(&[0, 0]);
        }
        Datum::Bytes(bytes) => {
            for run in bytes.split_inclusive(|byte| *byte == 0) {
                out.extend_from_slice(run);
                out.extend(run.ends_with(&[0]).then_some(u8::MAX));
            }
            out.extend_from_slice(&[0, 0]);
        }
    }
}

/// A byte that orders by sign and length, then the significant bytes.
#[inline(always)]
fn write_integer(out: &mut Vec<u8>, value: i128) {
    let size = (128 - (value ^ value >> 127).leading_zeros()).div_ceil(8) as u8;
    out.push(if value < 0 { 127 - size } else { 128 + size });
    // A copy of a fixed length needs no call.
    out.extend_from_slice(&value.unbounded_shl(128 - 8 * u32::from(size)).to_be_bytes());
    out.truncate(out.len() - 16 + usize::from(size));
}

fn write_nested(out: &mut Vec<u8>, bytes: &[u8], data_type: &DataType) {
    match data_type {
        DataType::Array(element, _) => {
            Array::new(bytes, element).iter().for_each(|value| write_sort_key(out, value, element));
        }
        DataType::Struct(fields) => {
            for (value, field) in Struct::new(bytes, fields).iter().zip(fields.iter()) {
                write_sort_key(out, value, &field.data_type);
            }
        }
        DataType::Map(key_type, value_type, _) => {
            let mut entries: Vec<_> = Map::new(bytes, key_type, value_type).iter().collect();
            entries.sort_by(|a, b| compare(a.0, b.0, key_type));
            for (key, value) in entries {
                write_sort_key(out, key, key_type);
                write_sort_key(out, value, value_type);
            }
        }
        _ => unreachable!("{data_type} is not nested"),
    }
    out.push(END);
}
