//! Keys as few words, which are equal and ordered as the keys are. Joins, groups and sorts all use them.

use std::sync::Arc;

use sinter_core::{Domain, Format, Range, View};
use sinter_functions::Comparison;
use sinter_functions::emit::{Data, Emitter, Value};
use sinter_jit::{Arithmetic, Bitwise, Bool, Int};

/// Multiplying by this odd number spreads every bit of a word into the upper ones. It must decide no order of rows:
/// rows in the order of a hash crowd into one end of any later index by that hash, which then takes quadratic time.
pub(crate) const GOLDEN: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;
/// So joins' buckets and groups' partitions, which rows do come out of in order, go by the fractions of √2 and √3.
pub(crate) const ROOT_TWO: i64 = 0x6a09_e667_f3bc_c909;
pub(crate) const ROOT_THREE: i64 = 0xbb67_ae85_84ca_a73b_u64 as i64;
const MIXER: i64 = 0x2d35_8dcc_aa6c_78a5;
const MOST_IN_WORD: u128 = 1 << 63;

/// A word holds this many bytes of a string, and then how many there were.
pub(crate) const CHUNK: usize = 7;
pub(crate) const CONTINUES: u8 = CHUNK as u8 + 2;

#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    pub descending: bool,
    pub nulls_last: bool,
}

#[derive(Clone)]
pub(crate) enum Piece {
    /// Compares as a signed integer.
    Word(Int),
    Bytes(Value, Order),
}

/// How many values a format has, NULL included, if a word can count them.
fn radix(format: &Format) -> Option<u128> {
    Some(format.range()?.count().saturating_add(format.nullable.into())).filter(|radix| *radix < MOST_IN_WORD)
}

/// If the keys pack into one word that counts from zero, how many values it has.
pub(crate) fn span(formats: &[Format]) -> Option<u64> {
    let times = |span: u128, format| Some(span * radix(format)?).filter(|span| *span < MOST_IN_WORD);
    formats.iter().try_fold(1, times).map(|span| span as u64)
}

/// Packs neighbouring keys as the digits of one word while they fit. The formats alone decide the pieces' kinds.
pub(crate) fn pieces<'a>(e: &mut Emitter, keys: impl Iterator<Item = (&'a Value, &'a Format, Order)>) -> Vec<Piece> {
    let mut packer = Packer { pieces: Vec::new(), used: MOST_IN_WORD };
    for (value, format, order) in keys {
        let is_null = if format.nullable { value.is_null } else { Bool::FALSE };
        if let (Some(radix), Some(range)) = (radix(format), format.range()) {
            let (first, digits) = (i128::from(format.nullable && !order.nulls_last), Range::new(0, radix as i128 - 1));
            let digit = match order.descending {
                true => e.arithmetic_within(Arithmetic::Subtract, (range.max + first).into(), value.int(), digits),
                false => e.arithmetic_within(Arithmetic::Subtract, value.int(), (range.min - first).into(), digits),
            };
            let digit = e.select(is_null, if order.nulls_last { digits.max } else { 0 }.into(), digit);
            packer.push_digit(e, digit, radix);
            continue;
        }
        let words = match (&value.data, format.range()) {
            (Data::Float(float), _) => vec![e.ordered_bits(*float)],
            (Data::Int(int), Some(range)) if range.is_within(Range::I64) => vec![*int],
            (Data::Int(int), _) => {
                let (low, high) = e.halves(*int);
                vec![leading_word(e, *int, low, high), e.bitwise(Bitwise::Xor, low, i64::MIN)]
            }
            _ => {
                packer.push(Piece::Bytes(value.clone(), order));
                continue;
            }
        };
        if format.nullable {
            let comes_later = if order.nulls_last { is_null } else { e.not(is_null) };
            packer.push_digit(e, comes_later.as_int(), 2);
        }
        for word in words {
            let word = e.bitwise(Bitwise::Xor, word, -i64::from(order.descending));
            packer.push(Piece::Word(e.select(is_null, 0.into(), word)));
        }
    }
    packer.pieces
}

/// Most values of a wide type are small, and for those this word is the whole value. It stays within 64 bits, since
/// even a sum that has overflowed is hardly beyond 38 digits.
fn leading_word(e: &mut Emitter, value: Int, low: Int, high: Int) -> Int {
    const SMALL: i64 = 1 << 61;
    let (is_small, is_negative) =
        (e.is_within(value, Range::new((-SMALL).into(), (SMALL - 1).into())), e.compare(Comparison::Less, high, 0));
    let step = e.select(is_negative, Int::from(-SMALL), SMALL.into());
    let large = e.bitwise(Bitwise::Add, high, step);
    e.select(is_small, low, large)
}

/// One word that orders as the value does, if there is one. It is arbitrary for NULL.
pub(crate) fn ordered_word(e: &mut Emitter, value: &Value) -> Option<Int> {
    match value.data {
        Data::Int(int) if !int.is_wide() => Some(int),
        Data::Float(float) => Some(e.ordered_bits(float)),
        _ => None,
    }
}

/// Orders as the strings do from `start` on, as far as a chunk tells.
#[inline]
pub(crate) fn chunk_word(bytes: Option<&[u8]>, start: usize, order: Order) -> u64 {
    let Some(rest) = bytes.map(|bytes| &bytes[start..]) else { return if order.nulls_last { u64::MAX } else { 0 } };
    let word = match rest.first_chunk() {
        Some(eight) => u64::from_be_bytes(*eight) & !0xff | u64::from(CONTINUES),
        None => rest
            .iter()
            .zip(0..)
            .fold(rest.len() as u64 + 1, |word, (byte, at)| word | u64::from(*byte) << (56 - 8 * at)),
    };
    if order.descending { !word } else { word }
}

/// A word that never contradicts the order of strings, though it may tie where that does not.
pub(crate) fn text_word(e: &mut Emitter, value: &Value, order: Order) -> Int {
    unsafe extern "C" fn first_chunk(address: *const u8, len: i64, descending: i64, nulls_last: i64) -> u64 {
        let order = Order { descending: descending != 0, nulls_last: nulls_last != 0 };
        // SAFETY: a kernel passes a value's bytes, or a negative length.
        chunk_word(unsafe { View { address, len }.get() }, 0, order) ^ 1 << 63
    }
    let bytes = e.decoded(value.clone()).bytes();
    let [descending, nulls_last] = [order.descending, order.nulls_last].map(|flag| Int::from(i64::from(flag)));
    let len = e.select(value.is_null, (-1).into(), bytes.len);
    e.call(first_chunk as _, &[bytes.address.into(), len.into(), descending.into(), nulls_last.into()])
}

struct Packer {
    pieces: Vec<Piece>,
    /// How many values the last piece has so far.
    used: u128,
}

impl Packer {
    fn push(&mut self, piece: Piece) {
        self.pieces.push(piece);
        self.used = MOST_IN_WORD;
    }

    fn push_digit(&mut self, e: &mut Emitter, digit: Int, radix: u128) {
        if let (Some(Piece::Word(word)), true) = (self.pieces.last_mut(), self.used * radix < MOST_IN_WORD) {
            self.used *= radix;
            let all = Range::new(0, self.used as i128 - 1);
            let shifted = e.arithmetic_within(Arithmetic::Multiply, *word, (radix as i128).into(), all);
            *word = e.arithmetic_within(Arithmetic::Add, shifted, digit, all);
        } else {
            self.pieces.push(Piece::Word(digit));
            self.used = radix;
        }
    }
}

/// One word for all the keys, and whether only equal keys have it. If not, it is a hash.
pub(crate) fn key_word(e: &mut Emitter, values: &[Value], formats: &[Format]) -> (Int, bool) {
    let pieces = pieces(e, values.iter().zip(formats).map(|(value, format)| (value, format, Order::default())));
    let mut result = None;
    for piece in &pieces {
        let word = match piece {
            Piece::Word(word) => *word,
            Piece::Bytes(value, _) => e.hash_bytes(value),
        };
        let earlier = result.map_or(0.into(), |earlier| {
            let salted = e.bitwise(Bitwise::Xor, earlier, GOLDEN);
            let [low, high] = [Bitwise::Multiply, Bitwise::MultiplyHigh].map(|half| e.bitwise(half, salted, MIXER));
            e.bitwise(Bitwise::Xor, low, high)
        });
        result = Some(e.bitwise(Bitwise::Xor, earlier, word));
    }
    (result.unwrap_or(0.into()), matches!(pieces[..], [] | [Piece::Word(_)]))
}

/// The keys that [`key_word`] packed, for formats that have a [`span`].
pub(crate) fn unpack(e: &mut Emitter, word: Int, formats: &[Format], index: usize) -> Value {
    let format = &formats[index];
    let (Some(range), Some(radix), Some(later)) = (format.range(), radix(format), span(&formats[index + 1..])) else {
        panic!("the keys do not pack");
    };
    let mut digit = e.divide(word, i128::from(later));
    if index > 0 {
        digit = e.remainder(digit, radix as i128);
    }
    let int = e.arithmetic_within(Arithmetic::Add, digit, (range.min - i128::from(format.nullable)).into(), range);
    let is_null = if format.nullable { e.compare(Comparison::Equal, digit, 0) } else { Bool::FALSE };
    value_of(int, format).or_null(is_null)
}

/// What an integer or a code of `format` stands for.
pub(crate) fn value_of(int: Int, format: &Format) -> Value {
    match &format.domain {
        Domain::Coded(dictionary) => Value { data: Data::Coded(int, Arc::clone(dictionary)), is_null: Bool::FALSE },
        _ => int.into(),
    }
}
