//! Patterns of punctuation and numbers of fixed width, such as `yyyy-MM-dd HH:mm`, in which every digit has its place.

use std::ops::Range;

use super::{Element, Field, Number};
use crate::cast::digits::{eight_digits, two_digits};
use crate::datetime::calendar::{DAY, Date, SECOND};

pub(super) const ROOM: usize = 32;
const WORD: usize = 8;

/// Serves only the years 0 to 9999, and leaves whatever it cannot read to the pattern itself.
#[derive(Clone, Debug)]
pub(super) struct Template {
    /// With zeros for the digits.
    text: [u8; ROOM],
    /// What takes a byte's difference from `text` past 127 if it is more than may be.
    slack: [u8; ROOM],
    len: usize,
    /// Where the two digits of the century, year, month, day, hour, minute and second stand.
    pairs: [Option<usize>; 7],
    fraction: Range<usize>,
}

impl Template {
    pub fn of(elements: &[Element]) -> Option<Self> {
        const TWO_DIGITS: [Field; 5] = [Field::Month, Field::Day, Field::Hour, Field::Minute, Field::Second];
        let (mut text, mut slack, mut pairs, mut fraction) = (Vec::new(), Vec::new(), [None; 7], 0..0);
        for element in elements {
            let start = text.len();
            let mut place = |pair: usize, at: usize| pairs[pair].replace(at).is_none().then_some(());
            let digits = match *element {
                Element::Literal(ref literal) if !literal.iter().any(u8::is_ascii_digit) => {
                    text.extend_from_slice(literal);
                    slack.resize(text.len(), 127);
                    0
                }
                Element::Number(Number { field: Field::Year, least: 4, .. }) => {
                    place(0, start).and(place(1, start + 2)).map(|()| 4)?
                }
                Element::Number(Number { field, least: 2, most: 2, .. }) => {
                    place(2 + TWO_DIGITS.iter().position(|own| *own == field)?, start).map(|()| 2)?
                }
                // Directly after a number, a fraction leaves it in doubt where that number ends.
                Element::Fraction(digits @ ..=6) if fraction.is_empty() && slack.last() == Some(&127) => {
                    fraction = start..start + digits;
                    digits
                }
                _ => return None,
            };
            text.resize(text.len() + digits, b'0');
            slack.resize(text.len(), 127 - 9);
        }
        let len = Some(text.len()).filter(|len| (WORD..=ROOM).contains(len))?;
        let [text, slack] = [text, slack].map(|bytes| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        Some(Self { text, slack, len, pairs, fraction })
    }

    /// What clocks show at `local`.
    #[inline]
    pub fn write<'a>(&self, out: &'a mut [u8; ROOM], local: i64) -> Option<&'a [u8]> {
        let (Date { year, month, day }, time) = (Date::from_days(local.div_euclid(DAY)), local.rem_euclid(DAY) as u64);
        let (year, seconds) = (u32::try_from(year).ok().filter(|year| *year < 10_000)?, (time / SECOND as u64) as u32);
        let values =
            [year / 100, year % 100, month as u32, day as u32, seconds / 3600, seconds / 60 % 60, seconds % 60];
        *out = self.text;
        for (place, value) in self.pairs.iter().zip(values) {
            if let Some(at) = *place {
                out[at..at + 2].copy_from_slice(&two_digits(value));
            }
        }
        if !self.fraction.is_empty() {
            let digits = eight_digits((time % SECOND as u64) as u32 * 100);
            out[self.fraction.clone()].copy_from_slice(&digits[..self.fraction.len()]);
        }
        Some(&out[..self.len])
    }

    /// The date, and the microseconds since its midnight.
    #[inline]
    pub fn read(&self, text: &[u8]) -> Option<(Date, i64)> {
        let word = |bytes: &[u8], at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().expect("a whole word"));
        let excess = |at: usize| {
            let difference = word(text, at) ^ word(&self.text, at);
            difference | difference.wrapping_add(word(&self.slack, at))
        };
        let last = (text.len() == self.len).then(|| self.len - WORD)?;
        let excess = [0, WORD, 2 * WORD, last].into_iter().fold(0, |any, at| any | excess(at.min(last)));
        (excess & u64::from_le_bytes([128; WORD]) == 0).then_some(())?;
        let digit = |at: usize| i64::from(text[at] - b'0');
        let pair = |index: usize, default: i64| self.pairs[index].map_or(default, |at| 10 * digit(at) + digit(at + 1));
        let (hour, minute, second) = (pair(4, 0), pair(5, 0), pair(6, 0));
        (hour < 24 && minute < 60 && second < 60).then_some(())?;
        let micros = if self.fraction.is_empty() {
            0
        } else {
            crate::datetime::text::micros_of_fraction(&text[self.fraction.clone()])
        };
        let date = Date::new(100 * pair(0, 19) + pair(1, 70), pair(2, 1), pair(3, 1))?;
        Some((date, ((hour * 60 + minute) * 60 + second) * SECOND + micros))
    }
}
