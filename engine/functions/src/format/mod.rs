//! Numbers and other values as text in a given format.

pub(crate) mod grouped;
pub(crate) mod picture;
pub(crate) mod printf;

use std::fmt::LowerExp;
use std::io::Write;
use std::iter::repeat;

use sinter_core::nested::{Array, Map, Struct};
use sinter_core::{DataType, Datum, with_stack};
use smallvec::SmallVec;

use crate::cast::text::{write_decimal_with_exponent, write_text};

/// Spark hands Java a value as it holds it, so a date is its number of days.
fn held_as(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Date | DataType::YearMonthInterval(..) => &DataType::Int,
        DataType::Timestamp | DataType::TimestampNtz | DataType::DayTimeInterval(..) => &DataType::Long,
        other => other,
    }
}

/// What Java's `toString` gives for a value as Spark holds it.
pub(crate) fn write_as_held(out: &mut Vec<u8>, value: Datum<'_>, data_type: &DataType) {
    fn list<'a, 't>(out: &mut Vec<u8>, parts: impl Iterator<Item = (Datum<'a>, &'t DataType)>) {
        out.push(b'[');
        for (index, (part, data_type)) in parts.enumerate() {
            out.extend((index > 0).then_some(b','));
            with_stack(|| write_as_held(out, part, data_type));
        }
        out.push(b']');
    }
    match (value, held_as(data_type)) {
        (Datum::Bytes(row), DataType::Struct(fields)) => {
            list(out, Struct::new(row, fields).iter().zip(fields.iter().map(|field| &field.data_type)));
        }
        (Datum::Bytes(array), DataType::Array(element, _)) => {
            list(out, Array::new(array, element).iter().zip(repeat(&**element)))
        }
        (Datum::Bytes(map), DataType::Map(key, value, _)) => {
            let Map { keys, values } = Map::new(map, key, value);
            for (label, parts, data_type) in [("keys: ", keys, key), (", values: ", values, value)] {
                out.extend_from_slice(label.as_bytes());
                list(out, parts.iter().zip(repeat(&**data_type)));
            }
        }
        (Datum::Decimal(unscaled), DataType::Decimal(_, scale)) => write_decimal_with_exponent(out, unscaled, *scale),
        (_, held) => write_text(out, value, held, &jiff::tz::TimeZone::UTC),
    }
}

/// A finite number in decimal notation.
#[derive(Clone, Default)]
struct Numeral {
    is_negative: bool,
    /// In ASCII, with no zero at either end.
    digits: SmallVec<[u8; 32]>,
    /// How many digits stand before the point.
    point: i64,
    /// The magnitude of a double, whose digits are the fewest that identify it.
    source: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ties {
    Away,
    /// By the exact value of a double, which may be no tie after all.
    Even,
}

impl Numeral {
    fn new(value: Datum<'_>, data_type: &DataType) -> Self {
        let mut numeral = match (value, data_type) {
            (Datum::Float(value), _) => Self {
                is_negative: value.is_sign_negative(),
                source: Some(value.abs()),
                ..Self::of_exponent_form(value.abs(), None)
            },
            _ => {
                let scale = if let DataType::Decimal(_, scale) = data_type { i64::from(*scale) } else { 0 };
                let digits = SmallVec::from_slice(itoa::Buffer::new().format(value.exact().unsigned_abs()).as_bytes());
                Self { is_negative: value.exact() < 0, point: digits.len() as i64 - scale, digits, source: None }
            }
        };
        numeral.trim();
        numeral
    }

    fn of_exponent_form(value: impl LowerExp, precision: Option<usize>) -> Self {
        let mut buffer = [0; 400];
        let mut room = &mut buffer[..];
        let _ = if let Some(precision) = precision {
            write!(room, "{value:.precision$e}")
        } else {
            write!(room, "{value:e}")
        };
        let unused = room.len();
        let mut parts = buffer[..buffer.len() - unused].split(|byte| *byte == b'e');
        let digits = parts.next().unwrap_or_default().iter().copied().filter(u8::is_ascii_digit).collect();
        Self { digits, point: parts.next().and_then(crate::cast::parse::integer).unwrap_or(0) + 1, ..Self::default() }
    }

    fn trim(&mut self) {
        while self.digits.last() == Some(&b'0') {
            self.digits.pop();
        }
        if self.digits.is_empty() {
            self.point = 0;
        }
    }

    /// Counted from the first that is not zero.
    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).map_or(b'0', |digit| *digit)
    }

    fn whole_length(&self) -> usize {
        self.point.max(0) as usize
    }

    fn fraction_length(&self) -> usize {
        (self.digits.len() as i64 - self.point).max(0) as usize
    }

    /// Keeps `places` digits after the point.
    fn round(&mut self, places: i64, ties: Ties) {
        let kept = self.point + places;
        if kept >= self.digits.len() as i64 {
            return;
        }
        let is_tie = self.digit(kept) == b'5' && kept + 1 == self.digits.len() as i64;
        let goes_up = if is_tie && ties == Ties::Even {
            let exact = self.source.map_or_else(|| self.clone(), |source| Self::of_exponent_form(source, Some(80)));
            let is_above = exact.digits.iter().skip(kept as usize + 1).any(|digit| *digit != b'0');
            exact.digit(kept) >= b'5' && (is_above || self.digit(kept - 1) % 2 == 1)
        } else {
            self.digit(kept) >= b'5'
        };
        self.digits.truncate(kept.max(0) as usize);
        if goes_up {
            while self.digits.last() == Some(&b'9') {
                self.digits.pop();
            }
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (SmallVec::from_slice(b"1"), self.point + 1),
            }
        }
        self.trim();
    }

    /// At least `least` digits, with a comma before each `group` of them unless that is zero.
    fn write_whole(&self, out: &mut Vec<u8>, least: usize, group: usize) {
        for left in (0..self.whole_length().max(least)).rev() {
            out.push(self.digit(self.point - 1 - left as i64));
            out.extend((left > 0 && left.is_multiple_of(group)).then_some(b','));
        }
    }

    fn write_fraction(&self, out: &mut Vec<u8>, places: usize) {
        out.extend((0..places as i64).map(|place| self.digit(self.point + place)));
    }
}
