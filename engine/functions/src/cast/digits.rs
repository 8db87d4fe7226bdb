//! Decimal digits, written eight at a time from right to left.

use bumpalo::Bump;
use sinter_core::Datum;

/// Room for any number, date or timestamp, and for the zeros that spill to the left of it.
pub(crate) type Buffer = [u8; 56];
pub(crate) const END: usize = size_of::<Buffer>();
/// In bytes, with its sign.
pub(crate) const LONGEST_INTEGER: usize = 20;

/// Splits the number in halves, quarters and eighths, each step in all the lanes of one word.
#[inline]
pub(crate) fn eight_digits(value: u32) -> [u8; 8] {
    let halves = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let hundreds = ((halves * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let quarters = hundreds | (halves - 100 * hundreds) << 16;
    let tens = ((quarters * 103) >> 10) & 0x000f_000f_000f_000f;
    ((tens | (quarters - 10 * tens) << 8) | u64::from_le_bytes([b'0'; 8])).to_le_bytes()
}

/// `value` must be less than 100.
#[inline]
pub(crate) fn two_digits(value: u32) -> [u8; 2] {
    static PAIRS: [[u8; 2]; 100] = {
        let (mut pairs, mut at) = ([[0; 2]; 100], 0);
        while at < 100 {
            pairs[at as usize] = [b'0' + at / 10, b'0' + at % 10];
            at += 1;
        }
        pairs
    };
    PAIRS[value as usize]
}

/// Writes at least `width` digits that stop at `end`, and returns where they start.
#[inline]
pub(crate) fn put_digits(buffer: &mut Buffer, end: usize, mut value: u64, width: usize) -> usize {
    const CHUNK: u64 = 100_000_000;
    let mut at = end;
    while value >= CHUNK || end - at + 8 < width {
        buffer[at - 8..at].copy_from_slice(&eight_digits((value % CHUNK) as u32));
        (value, at) = (value / CHUNK, at - 8);
    }
    let first = eight_digits(value as u32);
    buffer[at - 8..at].copy_from_slice(&first);
    let zeros = (u64::from_le_bytes(first) ^ u64::from_le_bytes([b'0'; 8])).trailing_zeros() as usize / 8;
    (at - 8 + zeros).min(end - width)
}

/// Writes `sign` before `start` if `is_shown`, and returns the new start.
#[inline]
pub(crate) fn put_sign(buffer: &mut Buffer, start: usize, sign: u8, is_shown: bool) -> usize {
    if is_shown {
        buffer[start - 1] = sign;
    }
    start - usize::from(is_shown)
}

#[inline]
pub(crate) fn integer_text(buffer: &mut Buffer, value: i64) -> &[u8] {
    let start = put_digits(buffer, END, value.unsigned_abs(), 1);
    let start = put_sign(buffer, start, b'-', value < 0);
    &buffer[start..]
}

#[inline]
pub(crate) fn decimal_text(buffer: &mut Buffer, unscaled: i128, scale: u8) -> &[u8] {
    const WORD_DIGITS: u32 = 19;
    let put = |buffer: &mut Buffer, end: usize, value: u128, width: usize| match u64::try_from(value) {
        Ok(word) => put_digits(buffer, end, word, width),
        Err(_) => {
            let unit = 10u128.pow(WORD_DIGITS);
            let middle = put_digits(buffer, end, (value % unit) as u64, WORD_DIGITS as usize);
            put_digits(buffer, middle, (value / unit) as u64, width.saturating_sub(WORD_DIGITS as usize))
        }
    };
    // Up to eight digits are written once, and those before the point are then moved to make room for it.
    if let (Ok(size @ ..100_000_000), 1..8) = (u32::try_from(unscaled.unsigned_abs()), scale) {
        let (digits, point) = (u64::from_le_bytes(eight_digits(size)), END - 1 - usize::from(scale));
        buffer[END - 8..].copy_from_slice(&digits.to_le_bytes());
        buffer[point - 8..point].copy_from_slice(&(digits << (8 * scale)).to_le_bytes());
        buffer[point] = b'.';
        let zeros = (digits ^ u64::from_le_bytes([b'0'; 8])).trailing_zeros() as usize / 8;
        let start = put_sign(buffer, (END - 9 + zeros).min(point - 1), b'-', unscaled < 0);
        return &buffer[start..];
    }
    let (size, unit, mut start) = (unscaled.unsigned_abs(), crate::exact::power_of_ten(scale) as u128, END);
    let whole = match (u64::try_from(size), u64::try_from(unit)) {
        (Ok(size), Ok(unit)) => (size / unit).into(),
        _ => size / unit,
    };
    if scale > 0 {
        put(buffer, END, size - whole * unit, scale.into());
        start = put_sign(buffer, END - usize::from(scale), b'.', true);
    }
    start = put(buffer, start, whole, 1);
    start = put_sign(buffer, start, b'-', unscaled < 0);
    &buffer[start..]
}

/// Has `write` fill a buffer in the arena, which saves copying its text.
#[inline]
pub(crate) fn text_in<'a>(arena: &'a Bump, write: impl FnOnce(&'a mut Buffer) -> &'a [u8]) -> Datum<'a> {
    Datum::Bytes(write(arena.alloc([0; END])))
}

/// With zeros in front, up to `width` digits, which may not be more than 38.
#[inline]
pub(crate) fn write_padded(out: &mut Vec<u8>, value: u64, width: usize) {
    match (value, width) {
        (..100, 2) => out.extend_from_slice(&two_digits(value as u32)),
        (..10_000, 4) => out.extend_from_slice(&eight_digits(value as u32)[4..]),
        _ => {
            let mut buffer = [0; END];
            let start = put_digits(&mut buffer, END, value, width);
            out.extend_from_slice(&buffer[start..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::cast::parse;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..ProptestConfig::default() })]

        #[test]
        fn numbers_print_and_read_back(value: i128, shift in 1u32..128, scale in 0u8..=38) {
            let (unscaled, mut buffer) = (value >> shift, [0; END]);
            let word = unscaled as i64;
            prop_assert_eq!(integer_text(&mut buffer, word).to_vec(), word.to_string().into_bytes());
            prop_assert_eq!(parse::integer(integer_text(&mut buffer, word)), Some(word));
            let text = decimal_text(&mut buffer, unscaled, scale);
            prop_assert_eq!(parse::decimal(text, 38, scale), Some(unscaled));
            let nearest = str::from_utf8(text).unwrap().parse::<f64>().unwrap();
            prop_assert_eq!(crate::cast::number::nearest_double(unscaled, scale), nearest);
        }
    }
}
