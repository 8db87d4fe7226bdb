//! The commonest spellings of numbers and dates, read without a branch for each digit.

use sinter_core::{DataType, Format, Range, View};
use sinter_functions::datetime::calendar::Date;

use crate::cells::{Lane, view_cell, with_lane};

const ONES: u64 = u64::MAX / 255;
const POWERS: [i64; 19] = {
    let (mut powers, mut index) = ([1; 19], 1);
    while index < 19 {
        powers[index] = 10 * powers[index - 1];
        index += 1;
    }
    powers
};

/// Digits, perhaps with a minus before them and a point among them.
#[derive(Clone, Copy)]
pub(super) struct Number {
    digits: i64,
    is_negative: bool,
    /// How many digits follow the point, if there is one.
    scale: Option<usize>,
}

impl Number {
    /// It is quicker if `text` lies within `block`, where whole words can be read.
    #[inline(always)]
    pub fn parse(text: &[u8], block: &[u8]) -> Option<Self> {
        let is_negative = text.first() == Some(&b'-');
        let text = &text[usize::from(is_negative)..];
        let words =
            block.get(text.as_ptr().addr().wrapping_sub(block.as_ptr().addr())..).and_then(<[u8]>::first_chunk::<16>);
        let word = |words: &[u8; 16], at: usize| bytemuck::pod_read_unaligned(&words[at..at + 8]);
        let (digits, scale) = match (text.len(), words) {
            (len @ 1..=8, Some(words)) => {
                word_digits(word(words, 0), len).filter(|(_, scale)| len > 1 || scale.is_none())?
            }
            (len @ 9..=16, Some(words)) => {
                match (word_digits(word(words, 0), len - 8)?, word_digits(word(words, len - 8), 8)?) {
                    ((head, scale), (tail, None)) => (head * POWERS[8] + tail, scale.map(|scale| scale + 8)),
                    ((head, None), (tail, scale)) => (head * POWERS[7] + tail, scale),
                    _ => return None,
                }
            }
            (2..=18, _) => text.iter().try_fold((0, None), |(digits, scale), byte| match byte {
                b'0'..=b'9' => Some((digits * 10 + i64::from(byte - b'0'), scale.map(|scale| scale + 1))),
                b'.' if scale.is_none() => Some((digits, Some(0))),
                _ => None,
            })?,
            _ => return None,
        };
        Some(Self { digits, is_negative, scale })
    }

    #[inline(always)]
    pub fn integer(self, range: Range) -> Option<i64> {
        let value = if self.is_negative { -self.digits } else { self.digits };
        (self.scale.is_none() && range.contains(value.into())).then_some(value)
    }

    #[inline(always)]
    pub fn decimal(self, range: Range, scale: u8) -> Option<i128> {
        let value = i128::from(self.digits)
            * i128::from(*POWERS.get(usize::from(scale).checked_sub(self.scale.unwrap_or(0))?)?);
        range.contains(value).then_some(if self.is_negative { -value } else { value })
    }

    /// Where both parts of the quotient are exact, it is rounded correctly.
    #[inline(always)]
    pub fn double(self) -> Option<f64> {
        let value = self.digits as f64 / POWERS[self.scale.unwrap_or(0)] as f64;
        (self.digits < 1 << 53).then_some(if self.is_negative { -value } else { value })
    }
}

/// The digits among the lowest `len` bytes of `word`, and how many follow a point.
#[inline(always)]
fn word_digits(word: u64, len: usize) -> Option<(i64, Option<usize>)> {
    // The last byte becomes the highest, after leading zeros.
    let word = (u64::from_le(word) ^ (ONES * u64::from(b'0'))) << (64 - 8 * len);
    let others = (word | word.wrapping_add(ONES * 0x76)) & (ONES * 0x80);
    if others == 0 {
        return Some((eight_digits(word), None));
    }
    let point = others.trailing_zeros() - 7;
    (others & (others - 1) == 0 && (word >> point) as u8 == b'.' ^ b'0').then_some(())?;
    let whole = word & ((1 << point) - 1);
    Some((eight_digits(whole << 8 | (word >> point >> 8) << 8 << point), Some(7 - point as usize / 8)))
}

/// The first digit is in the lowest byte.
#[inline(always)]
fn eight_digits(word: u64) -> i64 {
    let pairs = (word.wrapping_mul(10) + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours & 0xffff) * 10_000 + (fours >> 32)) as i64
}

#[inline(always)]
pub(super) fn date(text: &[u8]) -> Option<i64> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text else { return None };
    let digits = u64::from_le_bytes([y0, y1, y2, y3, m0, m1, d0, d1]) ^ (ONES * u64::from(b'0'));
    ((digits | digits.wrapping_add(ONES * 0x76)) & (ONES * 0x80) == 0).then_some(())?;
    let pairs = digits.wrapping_mul(10) + (digits >> 8);
    let pair = |index: u32| i64::from((pairs >> (16 * index)) as u8);
    Some(Date::new(100 * pair(0) + pair(1), pair(2), pair(3))?.days())
}

/// A use of a parser, which is compiled once for each type's own.
pub(super) trait WithParser {
    type Output;

    /// `parse` gives a field's cell, in its type's own nullable format, if its spelling is a common one.
    fn run<T: Lane>(self, parse: impl Fn(&[u8]) -> Option<T>) -> Self::Output;

    /// For a type that has no quick parser.
    fn give_up(self) -> Self::Output;
}

/// `has_date_pattern` rules out the usual spelling of dates.
pub(super) fn with_parser<U: WithParser>(
    data_type: &DataType,
    block: &[u8],
    has_date_pattern: bool,
    user: U,
) -> U::Output {
    let (range, width) = (data_type.range().unwrap_or(Range::ALL), Format::of_type(data_type, true).cell().width);
    match *data_type {
        _ if data_type.is_integral() => with_lane!(width, T => {
            user.run(#[inline(always)] |text| Some(T::wrap(Number::parse(text, block)?.integer(range)?.into())))
        }),
        DataType::Decimal(_, scale) => with_lane!(width, T => {
            user.run(#[inline(always)] |text| Some(T::wrap(Number::parse(text, block)?.decimal(range, scale)?)))
        }),
        DataType::Double => user.run(
            #[inline(always)]
            |text| Some(Number::parse(text, block)?.double()?.to_bits() as i64),
        ),
        DataType::Date if !has_date_pattern => with_lane!(width, T => {
            user.run(#[inline(always)] |text| Some(T::wrap(date(text)?.into())))
        }),
        DataType::String => user.run(
            #[inline(always)]
            |text| Some(view_cell(View::of(text))),
        ),
        _ => user.give_up(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use sinter_functions::cast::parse;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..ProptestConfig::default() })]

        #[test]
        fn a_quick_number_is_what_a_cast_gives(
            bytes in prop::collection::vec(prop::sample::select(&b"00011234567899990123456789...-/:e\xb0\xff"[..]), 0..20),
        ) {
            let block = [&bytes[..], b"1234567812345678"].concat();
            let text = &block[..bytes.len()];
            if let Some(number) = Number::parse(text, &block) {
                prop_assert_eq!(number.integer(Range::I64), parse::integer(text));
                prop_assert!(number.double().is_none_or(|value| Some(value.to_bits()) == parse::double(text).map(f64::to_bits)));
                prop_assert!(number.decimal(Range::digits(12), 4).is_none_or(|value| Some(value) == parse::decimal(text, 12, 4)));
            }
        }
    }
}
