//! Comparing and hashing runs of bytes.

use std::hash::BuildHasher;

use sinter_core::Range;
use sinter_jit::{Bitwise, Bool, Comparison, Int, Word};

use super::{Bytes, Emitter, Value};

/// Longer literals are compared by a call.
const LONGEST_INLINE: usize = 32;
/// A list that needs more branches or loads than these is looked up in a set.
const MOST_LENGTHS: usize = 3;
const MOST_LOADS: usize = 24;

/// # Safety
/// The address and length must be those of a value that is not NULL.
#[inline]
pub(super) unsafe fn slice<'a>(address: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the caller's word.
    unsafe { std::slice::from_raw_parts(address, len) }
}

unsafe extern "C" fn order(a: *const u8, a_len: usize, b: *const u8, b_len: usize) -> i64 {
    // SAFETY: kernels pass values that are not NULL.
    let (a, b) = unsafe { (slice(a, a_len), slice(b, b_len)) };
    // The first bytes settle most comparisons without the call to `memcmp`.
    if let (Some(first), Some(second)) = (a.first_chunk(), b.first_chunk())
        && first != second
    {
        return if u64::from_be_bytes(*first) < u64::from_be_bytes(*second) { -1 } else { 1 };
    }
    match (a.first(), b.first()) {
        (Some(first), Some(second)) if first != second => i64::from(*first) - i64::from(*second),
        _ => a.cmp(b) as i64,
    }
}

unsafe extern "C" fn equal(a: *const u8, b: *const u8, len: usize) -> i64 {
    // SAFETY: kernels pass values of this length.
    let (a, b) = unsafe { (slice(a, len), slice(b, len)) };
    crate::text::short::are_same(a, b).into()
}

unsafe extern "C" fn hash(address: *const u8, len: usize) -> u64 {
    // SAFETY: kernels pass a value that is not NULL, or no bytes.
    foldhash::fast::FixedState::default().hash_one(unsafe { slice(address, len) })
}

impl Bytes {
    pub fn words(self) -> [Word; 2] {
        [self.address.into(), self.len.into()]
    }
}

impl Emitter {
    /// Neither may be NULL or coded.
    pub(super) fn compare_bytes(&mut self, op: Comparison, a: &Value, b: &Value) -> Bool {
        let (left, right) = (a.bytes(), b.bytes());
        if !matches!(op, Comparison::Equal | Comparison::NotEqual) {
            let sign = self.call(order as _, &[left.words(), right.words()].concat());
            return self.compare(op, sign, 0);
        }
        let literal = self.known_bytes(b).filter(|literal| literal.len() <= LONGEST_INLINE).map(<[u8]>::to_vec);
        let same_length = self.compare(Comparison::Equal, left.len, right.len);
        let contents = |builder: &mut sinter_jit::Builder| match literal {
            Some(literal) => starts_with(builder, left, &literal),
            None => {
                let arguments = [left.address.into(), right.address.into(), left.len.into()];
                builder.call(equal as _, &arguments).assume(Range::new(0, 1)).as_bool()
            }
        };
        let same = self.branch(same_length, contents, |_| Bool::FALSE);
        if op == Comparison::Equal { same } else { self.not(same) }
    }

    /// Whether `text` is one of `literals`, if they are so few and so alike that no call is needed.
    pub(super) fn is_among(&mut self, text: Bytes, mut literals: Vec<&[u8]>) -> Option<Bool> {
        literals.sort_by_key(|literal| literal.len());
        let groups = literals.chunk_by(|a, b| a.len() == b.len());
        let loads: usize = literals.iter().map(|literal| covering_words(literal.len()).count()).sum();
        if groups.clone().count() > MOST_LENGTHS || loads > MOST_LOADS {
            return None;
        }
        Some(groups.fold(Bool::FALSE, |found, group| {
            let same_length = self.compare(Comparison::Equal, text.len, group[0].len());
            let any = |b: &mut sinter_jit::Builder| {
                group.iter().fold(Bool::FALSE, |any, literal| {
                    let same = starts_with(b, text, literal);
                    b.or(any, same)
                })
            };
            let here = self.branch(same_length, any, |_| Bool::FALSE);
            self.or(found, here)
        }))
    }

    /// `text` must have at least `length` bytes.
    pub(crate) fn starts_with_ascii(&mut self, text: Bytes, length: usize) -> Bool {
        let bits = covering_words(length).fold(Int::from(0), |bits, (offset, width)| {
            let word = self.load_int(text.address, offset, width);
            self.bitwise(Bitwise::Or, bits, word)
        });
        let high = self.bitwise(Bitwise::And, bits, i64::from_ne_bytes([0x80; 8]));
        self.compare(Comparison::Equal, high, 0)
    }

    /// A hash that holds within one process. NULL hashes as the empty string does.
    pub fn hash_bytes(&mut self, value: &Value) -> Int {
        let bytes = self.decoded(value.clone()).bytes();
        let len = self.select(value.is_null, 0.into(), bytes.len);
        let address = self.select(value.is_null, Value::null(sinter_core::Repr::Bytes).bytes().address, bytes.address);
        self.call(hash as _, &[address.into(), len.into()])
    }
}

/// The offsets and widths of loads that cover `length` bytes. The last may overlap the one before.
pub fn covering_words(length: usize) -> impl Iterator<Item = (usize, usize)> {
    let width = 1 << length.clamp(1, 8).ilog2();
    (0..length).step_by(width).map(move |offset| (offset.min(length - width), width))
}

/// Compares a word at a time. `text` must be at least as long as `prefix`.
fn starts_with(b: &mut sinter_jit::Builder, text: Bytes, prefix: &[u8]) -> Bool {
    let mut difference = Int::from(0);
    for (offset, width) in covering_words(prefix.len()) {
        let mut word = [0; 8];
        word[8 - width..].copy_from_slice(&prefix[offset..offset + width]);
        let expected = b.parameter(i64::from_le_bytes(word) >> (64 - 8 * width), Range::I64);
        let actual = b.load_int(text.address, offset, width);
        let differing = b.bitwise(Bitwise::Xor, actual, expected);
        difference = b.bitwise(Bitwise::Or, difference, differing);
    }
    b.compare(Comparison::Equal, difference, 0)
}
