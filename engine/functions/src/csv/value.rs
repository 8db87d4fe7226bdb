//! Fields as values, and the types that they suggest.

use sinter_core::{DataType as T, Datum};

use super::CsvOptions;
use crate::cast::parse;
use crate::record::{decimal_type, merge_flat_types, parse_decimal};

/// Java allows no blanks around an integer.
#[inline]
fn integer(text: &[u8], data_type: &T) -> Option<i64> {
    let is_bare = *text.first()? > b' ' && text.last()?.is_ascii_digit();
    parse::integer(text)
        .filter(|value| is_bare && data_type.range().is_some_and(|range| range.contains((*value).into())))
}

impl CsvOptions {
    /// `None` if the field is no value of the type.
    #[inline]
    pub fn parse_field<'a>(&self, field: Datum<'a>, data_type: &T) -> Option<Datum<'a>> {
        let text = match field {
            Datum::Bytes(text) if *text != *self.null_value => text,
            _ => return Some(Datum::Null),
        };
        Some(match data_type {
            T::String | T::Char(_) | T::Varchar(_) | T::Binary => field,
            T::Byte | T::Short | T::Int | T::Long => Datum::Int(integer(text, data_type)?),
            T::Float | T::Double => Datum::Float(self.float(text, data_type)?),
            T::Decimal(precision, scale) => Datum::Decimal(parse_decimal(text, *precision, *scale)?),
            T::Boolean => {
                Datum::Int([&b"false"[..], b"true"].iter().position(|word| word.eq_ignore_ascii_case(text))? as i64)
            }
            T::Null => Datum::Null,
            _ => Datum::Int(self.common.parse_temporal(text, data_type)?),
        })
    }

    #[inline]
    fn float(&self, text: &[u8], data_type: &T) -> Option<f64> {
        if let Some((_, value)) = self.non_numbers.iter().find(|(name, _)| **name == *text) {
            return Some(*value);
        }
        let value = if *data_type == T::Float { parse::float(text)?.into() } else { parse::double(text)? };
        // Of the names that a cast takes, Java takes only its own.
        let is_named = || !text.iter().any(u8::is_ascii_digit);
        let is_java = || [&b"NaN"[..], b"Infinity"].iter().any(|name| parse::trim(text).ends_with(name));
        (value.is_finite() || !is_named() || is_java()).then_some(value)
    }

    /// The type of a column that has `field` and values of the type `so_far`, which starts as `Null`.
    pub fn infer(&self, so_far: &T, field: Datum<'_>) -> T {
        let text = match field {
            Datum::Bytes(text) if !text.is_empty() && *text != *self.null_value => text,
            _ => return so_far.clone(),
        };
        let fits = |data_type: &T| match data_type {
            T::Date if !self.common.has_date_pattern() && !matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _]) => {
                false
            }
            T::Date if !self.prefers_dates => false,
            T::Decimal(..) => !text.contains(&b',') && matches!(decimal_type(text), Some(T::Decimal(_, 0))),
            _ => self.parse_field(field, data_type).is_some(),
        };
        static CANDIDATES: [T; 7] = [T::Int, T::Long, T::Decimal(38, 0), T::Double, T::Date, T::Timestamp, T::Boolean];
        let is_same_kind = |candidate: &T| std::mem::discriminant(candidate) == std::mem::discriminant(so_far);
        let first = if *so_far == T::Null { Some(0) } else { CANDIDATES.iter().position(is_same_kind) };
        match first.and_then(|first| CANDIDATES[first..].iter().find(|candidate| fits(candidate))) {
            Some(T::Decimal(..)) => self.merge_types(so_far, &decimal_type(text).unwrap_or(T::Double)),
            Some(found) => self.merge_types(so_far, found),
            None => T::String,
        }
    }

    /// Joins what was inferred from two parts of a column.
    pub fn merge_types(&self, a: &T, b: &T) -> T {
        match (a, b) {
            (T::Date, T::Timestamp) | (T::Timestamp, T::Date) if self.common.has_date_pattern() => T::String,
            _ => merge_flat_types(a, b),
        }
    }
}
