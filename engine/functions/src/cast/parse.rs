//! Booleans and numbers as casts read them.

use std::ops::RangeInclusive;
use std::str::FromStr;

use sinter_core::MAX_PRECISION;

use crate::exact::power_of_ten;

/// What is left of a text.
pub(crate) struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.0.first() == Some(&byte);
        self.0 = &self.0[usize::from(found)..];
        found
    }

    #[inline]
    pub fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().position(|byte| !test(byte)).unwrap_or(self.0.len()));
        taken
    }

    /// 1 or -1.
    #[inline]
    pub fn sign(&mut self) -> i64 {
        if !self.eat(b'+') && self.eat(b'-') { -1 } else { 1 }
    }

    #[inline]
    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    pub fn word(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_alphabetic)
    }

    /// Whether there were any.
    pub fn spaces(&mut self) -> bool {
        !self.take_while(is_blank).is_empty()
    }

    /// A number whose count of digits lies in `length`, which must end below 19.
    #[inline]
    pub fn number(&mut self, length: RangeInclusive<usize>) -> Option<i64> {
        let digits = self.digits();
        length.contains(&digits.len()).then(|| append_digits(0, digits))
    }
}

#[inline]
fn append_digits(value: i64, digits: &[u8]) -> i64 {
    digits.iter().fold(value, |value, digit| value * 10 + i64::from(digit - b'0'))
}

#[inline]
fn is_blank(byte: &u8) -> bool {
    *byte <= b' ' || *byte == 0x7f
}

/// Without spaces and control characters at either end.
#[inline]
pub fn trim(text: &[u8]) -> &[u8] {
    let end = text.iter().rposition(|byte| !is_blank(byte)).map_or(0, |last| last + 1);
    &text[text[..end].iter().position(|byte| !is_blank(byte)).unwrap_or(0)..end]
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(trim(text)));
    if is_among(["true", "t", "yes", "y", "1"]) {
        return Some(true);
    }
    is_among(["false", "f", "no", "n", "0"]).then_some(false)
}

#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    plain_digits(text).or_else(|| signed_integer(text))
}

/// Up to sixteen digits and nothing else, read a word at a time.
#[inline]
fn plain_digits(text: &[u8]) -> Option<i64> {
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    // The first `count` bytes of `word`.
    let value = |word: u64, count: usize| {
        let digits = (word ^ ZEROS).unbounded_shl(64 - 8 * count as u32);
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let is_valid = (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 == 0;
        is_valid.then_some((quads.wrapping_mul(10_000 << 32 | 1) >> 32) as i64)
    };
    match text.len() {
        len @ 8..=16 => {
            let [first, last] = [text.first_chunk()?, text.last_chunk()?].map(|word| u64::from_le_bytes(*word));
            Some(value(first, len - 8)? * 100_000_000 + value(last, 8)?)
        }
        len @ 4..8 => {
            let [first, last] =
                [text.first_chunk()?, text.last_chunk()?].map(|half| u64::from(u32::from_le_bytes(*half)));
            value(first | last << (8 * (len - 4)), len)
        }
        1..4 => text.iter().all(u8::is_ascii_digit).then(|| append_digits(0, text)),
        _ => None,
    }
}

fn signed_integer(text: &[u8]) -> Option<i64> {
    let mut text = Scanner(trim(text));
    let sign = text.sign();
    let digits = text.digits();
    (text.is_done() && !digits.is_empty()).then(|| signed(sign, digits))?
}

/// As [`integer`], but a point and digits may follow, and are dropped.
pub(crate) fn truncated_integer(text: &[u8]) -> Option<i64> {
    let mut text = Scanner(trim(text));
    let sign = text.sign();
    let (digits, has_point) = (text.digits(), text.eat(b'.'));
    text.digits();
    (text.is_done() && (has_point || !digits.is_empty())).then(|| signed(sign, digits))?
}

#[inline]
fn signed(sign: i64, digits: &[u8]) -> Option<i64> {
    if digits.len() <= 18 {
        return Some(sign * append_digits(0, digits));
    }
    digits.iter().try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add(sign * i64::from(digit - b'0')))
}

#[inline]
pub fn double(text: &[u8]) -> Option<f64> {
    plain_digits(text).map(|whole| whole as f64).or_else(|| floating(text, |value| value))
}

pub fn float(text: &[u8]) -> Option<f32> {
    floating(text, |value| value as f32)
}

/// Java's syntax, and Spark's names for the values that are not finite.
fn floating<F: FromStr>(text: &[u8], narrow: fn(f64) -> F) -> Option<F> {
    let text = str::from_utf8(trim(text)).ok()?;
    if let Ok(value) = text.parse() {
        let is_signed_nan = text.len() == 4 && text.ends_with(['n', 'N']) && !text.ends_with("NaN");
        return (!is_signed_nan).then_some(value);
    }
    let number = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    let is_finite = number.ends_with(|last: char| last.is_ascii_digit() || last == '.');
    is_finite.then(|| number.parse().ok().or_else(|| hexadecimal(number).map(narrow)))?
}

/// Such as `0x1.8p1`.
fn hexadecimal(text: &str) -> Option<f64> {
    let mut text = Scanner(text.as_bytes());
    let sign = text.sign() as f64;
    (text.eat(b'0') && (text.eat(b'x') || text.eat(b'X'))).then_some(())?;
    let whole = text.take_while(u8::is_ascii_hexdigit);
    let fraction = if text.eat(b'.') { text.take_while(u8::is_ascii_hexdigit) } else { &[] };
    (whole.len() + fraction.len() > 0 && (text.eat(b'p') || text.eat(b'P'))).then_some(())?;
    let (mut mantissa, mut exponent) = (0u128, integer(text.0)?.saturating_sub(4 * fraction.len() as i64));
    for digit in whole.iter().chain(fraction).filter_map(|digit| char::from(*digit).to_digit(16)) {
        if mantissa >> 120 == 0 {
            mantissa = mantissa << 4 | u128::from(digit);
        } else {
            (mantissa, exponent) = (mantissa | u128::from(digit != 0), exponent.saturating_add(4));
        }
    }
    Some(sign * libm::scalbn(mantissa as f64, exponent.clamp(-5000, 5000) as i32))
}

/// A number in decimal notation, of any length.
pub(crate) struct Digits<'a> {
    pub negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Digits<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let mut text = Scanner(trim(text));
        let (negative, whole) = (text.sign() < 0, text.digits());
        let fraction = if text.eat(b'.') { text.digits() } else { &[] };
        let exponent = if text.eat(b'e') || text.eat(b'E') { text.sign() * text.number(1..=10)? } else { 0 };
        (text.is_done() && whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    /// The digits from the first that is not zero, and how many of them stand before the point.
    pub fn significant(&self) -> (impl Iterator<Item = u8> + Clone + use<'a>, i64) {
        let digits = self.whole.iter().chain(self.fraction).copied();
        let zeros = digits.clone().take_while(|digit| *digit == b'0').count();
        (digits.skip(zeros), self.whole.len() as i64 - zeros as i64 + self.exponent)
    }

    /// The unscaled value, with a half rounded away from zero, if it fits.
    pub fn round(&self, precision: u8, scale: u8) -> Option<i128> {
        let plain = u8::try_from(i64::from(scale) + self.exponent - self.fraction.len() as i64)
            .ok()
            .filter(|zeros| *zeros <= 18);
        let size = match plain {
            Some(zeros) if self.whole.len() + self.fraction.len() <= 18 => {
                i128::from(append_digits(append_digits(0, self.whole), self.fraction)) * power_of_ten(zeros)
            }
            _ => self.rounded_size(scale)?,
        };
        (size < power_of_ten(precision)).then_some(if self.negative { -size } else { size })
    }

    fn rounded_size(&self, scale: u8) -> Option<i128> {
        let (mut digits, point) = self.significant();
        let kept = point + i64::from(scale);
        if kept < 0 || digits.clone().next().is_none() {
            return Some(0);
        }
        let mut missing = u8::try_from(kept).ok().filter(|kept| *kept <= MAX_PRECISION)?;
        let mut value = 0i128;
        for digit in digits.by_ref().take(kept as usize) {
            (value, missing) = (value * 10 + i128::from(digit - b'0'), missing - 1);
        }
        Some(value * power_of_ten(missing) + i128::from(digits.next().is_some_and(|digit| digit >= b'5')))
    }
}

/// The unscaled value, rounded to `scale`. `None` if the text is no number or has too many digits.
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    Digits::parse(text)?.round(precision, scale)
}
