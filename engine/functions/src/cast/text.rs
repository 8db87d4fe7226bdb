//! Values as casts write them.

use std::cell::Cell;

use bumpalo::Bump;
use jiff::tz::TimeZone;
use sinter_core::nested::{Array, CalendarInterval, Map, Struct};
use sinter_core::{DataType, DataType as T, Datum, with_stack};

pub(crate) use super::digits::write_padded;
use super::digits::{END, decimal_text, integer_text};
use super::parse::Digits;
use crate::datetime::text::{local_time_text, write_date};
use crate::datetime::{interval_text, zone};

/// What `write` appends to an empty buffer, moved to the arena.
#[inline]
pub(crate) fn written_in(arena: &Bump, write: impl FnOnce(&mut Vec<u8>)) -> &[u8] {
    const MOST_KEPT: usize = 1 << 16;
    thread_local!(static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    let mut buffer = SPARE.take();
    write(&mut buffer);
    let written = arena.alloc_slice_copy(&buffer);
    buffer.clear();
    buffer.shrink_to(MOST_KEPT);
    SPARE.set(buffer);
    written
}

/// Appends the string that a value casts to. NULL is written as inside an array: `null`.
pub fn write_text(out: &mut Vec<u8>, value: Datum<'_>, data_type: &DataType, zone: &TimeZone) {
    write_value(out, value, data_type, zone, false);
}

/// A value as `show` prints it: as a cast would, but with `NULL` in capitals and binary in hexadecimal.
pub fn pretty_text(value: Datum<'_>, data_type: &DataType, zone: &TimeZone) -> String {
    let mut out = Vec::new();
    write_value(&mut out, value, data_type, zone, true);
    String::from_utf8_lossy(&out).into_owned()
}

fn write_value(out: &mut Vec<u8>, value: Datum<'_>, data_type: &DataType, zone: &TimeZone, pretty: bool) {
    let write_part = |out: &mut Vec<u8>, part: Datum<'_>, part_type: &DataType| {
        let mut write = || write_value(out, part, part_type, zone, pretty);
        if part_type.is_nested() { with_stack(write) } else { write() }
    };
    match (value, data_type) {
        (Datum::Null, _) => out.extend_from_slice(if pretty { b"NULL" } else { b"null" }),
        (Datum::Bytes(bytes), T::Binary) if pretty => {
            let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            out.extend_from_slice(format!("[{}]", pairs.join(" ")).as_bytes());
        }
        (_, T::Boolean) => out.extend_from_slice(if value.bool() { b"true" } else { b"false" }),
        (_, T::Float) => write_float(out, value.float() as f32),
        (_, T::Double) => write_double(out, value.float()),
        (_, T::Decimal(_, scale)) => write_decimal(out, value.exact(), *scale),
        (_, T::Date) => write_date(out, value.int()),
        (_, T::Timestamp) => out.extend_from_slice(local_time_text(&mut [0; END], zone::to_local(zone, value.int()))),
        (_, T::TimestampNtz) => out.extend_from_slice(local_time_text(&mut [0; END], value.int())),
        (_, T::YearMonthInterval(..) | T::DayTimeInterval(..)) => {
            interval_text::write_ansi(out, value.int(), data_type)
        }
        (_, T::CalendarInterval) => interval_text::write_calendar(out, CalendarInterval::from_bytes(value.bytes())),
        (_, T::Array(element, _)) => {
            let elements = Array::new(value.bytes(), element).iter();
            write_list(out, *b"[]", elements, |out, item| write_part(out, item, element));
        }
        (_, T::Map(key_type, value_type, _)) => {
            write_list(out, *b"{}", Map::new(value.bytes(), key_type, value_type).iter(), |out, (key, value)| {
                write_part(out, key, key_type);
                out.extend_from_slice(b" -> ");
                write_part(out, value, value_type);
            });
        }
        (_, T::Struct(fields)) => {
            let items = Struct::new(value.bytes(), fields).iter().zip(fields.iter());
            write_list(out, *b"{}", items, |out, (item, field)| write_part(out, item, &field.data_type));
        }
        (Datum::Bytes(bytes), _) => out.extend_from_slice(bytes),
        _ => out.extend_from_slice(integer_text(&mut [0; END], value.int())),
    }
}

fn write_list<I: Iterator>(out: &mut Vec<u8>, [open, close]: [u8; 2], items: I, write: impl Fn(&mut Vec<u8>, I::Item)) {
    out.push(open);
    for (index, item) in items.enumerate() {
        out.extend_from_slice(if index > 0 { b", " } else { b"" });
        write(out, item);
    }
    out.push(close);
}

pub fn write_decimal(out: &mut Vec<u8>, unscaled: i128, scale: u8) {
    out.extend_from_slice(decimal_text(&mut [0; END], unscaled, scale));
}

/// As Java's `BigDecimal.toString`, which gives an exponent to what is less than a millionth.
pub fn write_decimal_with_exponent(out: &mut Vec<u8>, unscaled: i128, scale: u8) {
    let after_first = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8;
    if scale <= after_first + 6 {
        return write_decimal(out, unscaled, scale);
    }
    write_decimal(out, unscaled, after_first);
    out.extend_from_slice(b"E-");
    write_padded(out, (scale - after_first).into(), 1);
}

/// The digits that Java 17 prints for a value with `precision` significant bits, if they are not the fewest that
/// identify it: of a large whole number it drops only those that the spacing of such values makes meaningless.
fn whole_digits(value: f64, precision: u32) -> Option<i64> {
    let whole = value as i64;
    let spacing =
        whole.unsigned_abs().checked_ilog2()?.checked_sub(precision).filter(|_| value.abs() < i64::MAX as f64)?;
    let unit = 10i64.pow((1u64 << spacing.saturating_sub(1)).ilog10());
    Some((whole + whole.signum() * (unit / 2)) / unit * unit)
}

/// Calls `read` on the digits of Java's `Double.toString`, in any notation.
#[inline]
pub(crate) fn with_double_digits<T>(value: f64, read: impl FnOnce(&str) -> T) -> T {
    match whole_digits(value, f64::MANTISSA_DIGITS) {
        Some(whole) => read(&whole.to_string()),
        // Java prints at least two digits, and picks the nearest of them.
        None if value != 0.0 && value.abs() < 1e-321 => read(&format!("{value:.1e}")),
        None => read(zmij::Buffer::new().format(value)),
    }
}

/// As Java's `Double.toString`.
pub fn write_double(out: &mut Vec<u8>, value: f64) {
    with_double_digits(value, |digits| write_floating(out, value, digits));
}

/// As Java's `Float.toString`.
pub fn write_float(out: &mut Vec<u8>, value: f32) {
    match whole_digits(value.into(), f32::MANTISSA_DIGITS) {
        Some(whole) => write_floating(out, value.into(), &whole.to_string()),
        None if value != 0.0 && value.abs() < 1e-43 => write_floating(out, value.into(), &format!("{value:.1e}")),
        None => write_floating(out, value.into(), zmij::Buffer::new().format(value)),
    }
}

fn write_floating(out: &mut Vec<u8>, value: f64, shortest: &str) {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return crate::output::append(out, shortest.as_bytes());
    }
    let Some(number) = Digits::parse(shortest.as_bytes()) else {
        let name = if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        };
        return out.extend_from_slice(name.as_bytes());
    };
    let (mut digits, point) = number.significant();
    out.extend(number.negative.then_some(b'-').into_iter().chain(digits.next()).chain([b'.']).chain(digits));
    while out.pop_if(|digit| *digit == b'0').is_some() {}
    out.extend_from_slice(if out.ends_with(b".") { b"0E" } else { b"E" });
    out.extend_from_slice(integer_text(&mut [0; END], point - 1));
}
