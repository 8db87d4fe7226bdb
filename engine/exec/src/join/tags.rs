//! The buckets of a join's hash table. Each has a byte of the hash of its first four rows, so that a probe goes
//! straight to its row, or turns away, with no branch to mispredict.

use bytemuck::{Pod, Zeroable};
use sinter_core::Range;
use sinter_functions::Comparison;
use sinter_functions::emit::Emitter;
use sinter_jit::{Bitwise, Int, Label, Ptr};

use super::grouping::Offset;
use crate::pipeline::INDEXES;
use crate::rows::ROOT_TWO;

const TAGS: usize = 4;
const LOW_BITS: i64 = 0x0101_0101;
/// Set in every tag, and in no unused byte.
const HIGH_BITS: i64 = 0x8080_8080;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tagged {
    start: u32,
    /// The first row's is the lowest byte.
    tags: u32,
}

// SAFETY: two integers, with no padding.
unsafe impl Zeroable for Tagged {}
// SAFETY: as above.
unsafe impl Pod for Tagged {}

impl Offset for Tagged {
    const IS_HASHED: bool = true;

    fn position(&mut self) -> &mut u32 {
        &mut self.start
    }

    fn add_first(&mut self, tag: u8) {
        self.tags = self.tags << 8 | u32::from(tag);
    }
}

/// A key's bucket, with its tag in the upper byte.
#[inline]
pub(super) fn locate(key: i64, buckets: usize) -> i64 {
    let scaled = u128::from(key.wrapping_mul(ROOT_TWO) as u64) * buckets as u128;
    (scaled >> 64) as i64 | ((scaled as u64 >> 57 | 0x80) << 56) as i64
}

/// A key's bucket, and its tag without the high bit.
pub(super) fn emit_locate(e: &mut Emitter, key: Int, buckets: usize) -> (Int, Int) {
    let (hash, buckets) = (e.bitwise(Bitwise::Multiply, key, ROOT_TWO), e.parameter(buckets as i64, Range::I64));
    let [bucket, fraction] = [Bitwise::MultiplyHigh, Bitwise::Multiply].map(|half| e.bitwise(half, hash, buckets));
    (bucket, e.bitwise(Bitwise::ShiftRightUnsigned, fraction, 57))
}

/// The bounds of the rows in a bucket that may have `tag`. Jumps to `miss` if there are none.
pub(super) fn emit_candidates(e: &mut Emitter, bucket: Ptr, tag: Int, miss: Label) -> (Int, Int) {
    let [start, tags, end] = [0, 4, size_of::<Tagged>()].map(|offset| e.load_unsigned(bucket, offset, 4));
    let mut wanted = e.bitwise(Bitwise::Multiply, tag, LOW_BITS);
    wanted = e.bitwise(Bitwise::Or, wanted, HIGH_BITS);
    // A byte that is zero borrows, and so gets its high bit. One above it may too, which does no harm.
    let differences = e.bitwise(Bitwise::Xor, tags, wanted);
    let (borrowed, clear) =
        (e.bitwise(Bitwise::Subtract, differences, LOW_BITS), e.bitwise(Bitwise::Xor, differences, -1));
    let mut found = e.bitwise(Bitwise::And, borrowed, clear);
    found = e.bitwise(Bitwise::And, found, HIGH_BITS);

    // A fifth bit stands for all the rows that have no tag.
    let last_tagged = e.add(start, TAGS);
    let has_more = e.compare(Comparison::Greater, end, last_tagged);
    let untagged = e.bitwise(Bitwise::ShiftLeft, has_more.as_int(), 8 * TAGS + 7);
    found = e.bitwise(Bitwise::Or, found, untagged);
    let is_none = e.compare(Comparison::Equal, found, 0);
    e.jump_if(is_none, miss);
    let zeros = [e.trailing_zeros(found), e.leading_zeros(found)];
    let [before, after] = zeros.map(|bits| e.bitwise(Bitwise::ShiftRightUnsigned, bits, 3));
    let (first, bound) = (e.add(start, before), e.add(start, 8));
    let past_last = e.subtract(bound, after);
    (first, e.select(has_more, end, past_last).assume(INDEXES))
}
