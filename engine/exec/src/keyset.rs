//! Sets of integers that are quick to test: a join's keys, or the values that a predicate accepts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sinter_core::memory::{Budget, Buffer};
use sinter_core::{Range, Result};
use sinter_functions::Comparison;
use sinter_functions::emit::Emitter;
use sinter_jit::{Bitwise, Int, Label, Ptr};

use crate::execution::Execution;
use crate::rows::{GOLDEN, Keyed, row_count};

/// A bitmap of this many bits is cheap whatever it holds.
const SMALL_BITMAP: u64 = 1 << 18;
const BITS_PER_KEY: u64 = 128;

const BLOOM_BITS_PER_KEY: usize = 16;
/// What a copy of a filter for each worker may take in all.
const COPIED_BYTES_PER_KEY: usize = 32;
const UNITED_WORDS: usize = 1 << 16;
/// Vector code reads this many bytes of a bitmap at once.
pub(crate) const WINDOW: usize = 128;

pub(crate) struct KeySet {
    pub min: i64,
    pub max: i64,
    /// The distinct members; for a Bloom filter, no fewer.
    pub count: usize,
    pub members: Members,
}

pub(crate) enum Members {
    /// Everything from `min` to `max`.
    All,
    /// Its first bit stands for `min`.
    Bitmap(Buffer),
    /// Admits about one in a hundred others.
    Bloom { words: Buffer, shift: u32 },
    /// Too sparse for a bitmap, and not worth a Bloom filter. It is never tested.
    Unrecorded,
}

/// A key's word in a Bloom filter, and its three bits there.
#[inline(always)]
pub(crate) fn bloom_bits(key: i64, shift: u32) -> (usize, u64) {
    let hash = key.wrapping_mul(GOLDEN) as u64 >> (shift - 18);
    ((hash >> 18) as usize, 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63))
}

fn bitmap_for(budget: &Budget, min: i64, max: i64) -> Result<Buffer> {
    Buffer::new(budget, (max.abs_diff(min) as usize / 64 + 1) * 8 + WINDOW)
}

impl KeySet {
    /// `None` if they lie too far apart.
    pub fn of_values(budget: &Budget, values: &[i64]) -> Result<Option<Self>> {
        let (min, max) = (values.iter().min().map_or(0, |min| *min), values.iter().max().map_or(0, |max| *max));
        if max.abs_diff(min) > SMALL_BITMAP.max(BITS_PER_KEY * values.len() as u64) {
            return Ok(None);
        }
        let mut bits = bitmap_for(budget, min, max)?;
        bits.fill(0);
        values.iter().map(|value| value.abs_diff(min) as usize).for_each(|bit| bits[bit / 8] |= 1 << (bit % 8));
        Ok(Some(Self::of_bitmap(min, max, bits)))
    }

    fn of_bitmap(min: i64, max: i64, bits: Buffer) -> Self {
        let count = bits.items::<u64>().iter().map(|word| word.count_ones() as usize).sum();
        let members = if count as u64 > max.abs_diff(min) { Members::All } else { Members::Bitmap(bits) };
        Self { min, max, count, members }
    }

    /// Stands for keys that are known only by their hashes.
    pub fn unrecorded(count: usize) -> Self {
        Self { min: i64::MIN, max: i64::MAX, count, members: Members::Unrecorded }
    }

    /// The keys of some rows, as a bitmap if it is dense or within `affordable_bits`.
    /// Only if it `is_filter` may it be a Bloom filter.
    pub fn of_rows(execution: &Execution<'_>, rows: &Keyed<'_>, is_filter: bool, affordable_bits: u64) -> Result<Self> {
        let count = rows.parts.iter().map(|part| row_count(part)).sum::<usize>();
        let bounds = execution.parallel().map(rows.parts, |part| {
            let mut bounds = (i64::MAX, i64::MIN);
            rows.for_each_block(part, |_, keys| {
                bounds = keys.iter().fold(bounds, |(min, max), key| (min.min(*key), max.max(*key)));
            });
            Ok(bounds)
        })?;
        let (min, max) = bounds.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0));
        let widest = SMALL_BITMAP.max(BITS_PER_KEY * count as u64).max(affordable_bits);
        if max.abs_diff(min) >= widest.min(u32::MAX.into()) || !execution.is_enabled("dense_keys") {
            if !is_filter {
                return Ok(Self { min, max, count, members: Members::Unrecorded });
            }
            let word_count = (count * BLOOM_BITS_PER_KEY / 64).next_power_of_two().max(64);
            let (mut words, shift) = (Buffer::new(execution.budget(), 8 * word_count)?, 64 - word_count.ilog2());
            let owned = |_| if bounds.len() == 1 { 0..usize::MAX } else { 0..0 };
            set_bits(execution, rows, &mut words, owned, |key| bloom_bits(key, shift))?;
            return Ok(Self { min, max, count, members: Members::Bloom { words, shift } });
        }
        let locate = |key: i64| (key.abs_diff(min) as usize / 64, 1 << (key.abs_diff(min) % 64));
        let ascends = bounds.windows(2).all(|pair| pair[0].1 <= pair[1].0);
        let owned = |part: usize| if ascends { locate(bounds[part].0).0 + 1..locate(bounds[part].1).0 } else { 0..0 };
        let mut bits = bitmap_for(execution.budget(), min, max)?;
        set_bits(execution, rows, &mut bits, owned, locate)?;
        Ok(Self::of_bitmap(min, max, bits))
    }

    pub fn range(&self) -> Range {
        Range::new(self.min.into(), self.max.into())
    }

    pub fn may_contain(&self, key: i64) -> bool {
        let bit = key.abs_diff(self.min) as usize;
        (self.min..=self.max).contains(&key)
            && match &self.members {
                Members::All | Members::Unrecorded => true,
                Members::Bitmap(bits) => bits[bit / 8] >> (bit % 8) & 1 == 1,
                Members::Bloom { words, shift } => {
                    let (index, bits) = bloom_bits(key, *shift);
                    words.items::<u64>()[index] & bits == bits
                }
            }
    }

    /// Whether some member may lie in `range`.
    pub fn meets(&self, range: Range) -> bool {
        const MOST_WORDS_SEARCHED: usize = 1 << 12;
        let common = range.intersect(self.range());
        let word = |key: i128| (key - i128::from(self.min)) as usize / 64;
        match &self.members {
            _ if common.is_empty() => false,
            Members::Bitmap(bits) if word(common.max) - word(common.min) < MOST_WORDS_SEARCHED => {
                bits.items::<u64>()[word(common.min)..=word(common.max)].iter().any(|word| *word != 0)
            }
            _ => true,
        }
    }

    /// Jumps to `miss` unless `key` may be a member. For exact sets, returns its distance from `min`, and its word.
    pub fn emit_test(&self, e: &mut Emitter, key: Int, miss: Label) -> (Int, Int) {
        if let Members::Bloom { words, shift } = &self.members {
            let (hash, shift) =
                (e.bitwise(Bitwise::Multiply, key, GOLDEN), e.parameter((shift - 18).into(), Range::I64));
            let hash = e.bitwise(Bitwise::ShiftRightUnsigned, hash, shift);
            let word = load_word(e, words, hash, 18);
            let mut all = Int::from(1);
            for skipped in [0, 6, 12] {
                let position = e.bitwise(Bitwise::ShiftRightUnsigned, hash, skipped);
                let bit = e.bitwise(Bitwise::ShiftRightUnsigned, word, position);
                all = e.bitwise(Bitwise::And, all, bit);
            }
            e.jump_unless(all.as_bool(), miss);
            return (hash, word);
        }
        let min = e.parameter(self.min, Range::I64);
        let distance = e.bitwise(Bitwise::Subtract, key, min);
        if !key.range().is_within(self.range()) {
            let span = e.parameter(self.max - self.min + 1, Range::I64);
            let inside = e.is_below(distance, span);
            e.jump_unless(inside, miss);
        }
        let Members::Bitmap(bits) = &self.members else { return (distance, (-1).into()) };
        let word = load_word(e, bits, distance, 6);
        let bit = e.bitwise(Bitwise::ShiftRightUnsigned, word, distance);
        let bit = e.bitwise(Bitwise::And, bit, 1);
        let is_clear = e.compare(Comparison::Equal, bit, 0);
        e.jump_if(is_clear, miss);
        (distance, word)
    }
}

fn load_word(e: &mut Emitter, words: &Buffer, position: Int, shift: i32) -> Int {
    let index = e.bitwise(Bitwise::ShiftRightUnsigned, position, shift);
    let address = e.element(Ptr::to(words.address()), index, 8);
    e.load_int(address, 0, 8)
}

/// Clears `words` and sets each key's bits. `owned` gives the words that no part but one touches.
fn set_bits(
    execution: &Execution<'_>,
    rows: &Keyed<'_>,
    words: &mut Buffer,
    owned: impl Fn(usize) -> std::ops::Range<usize> + Sync,
    locate: impl Fn(i64) -> (usize, u64) + Sync,
) -> Result<()> {
    execution.clear(words)?;
    let (parallel, count) = (execution.parallel(), rows.parts.iter().map(|part| row_count(part)).sum::<usize>());
    if rows.parts.len() > 1 && owned(0).is_empty() && words.len() * parallel.workers() <= COPIED_BYTES_PER_KEY * count {
        // Workers that shared the words would take their lines from each other all the time.
        let shares = rows.parts.chunks(rows.parts.len().div_ceil(parallel.workers()));
        let copies = parallel.map(shares, |parts| {
            let mut copy = Buffer::zeroed(execution.budget(), words.len())?;
            let own = copy.items_mut::<u64>();
            for part in parts {
                execution.runtime.scheduler.check()?;
                rows.for_each_block(part, |_, keys| {
                    keys.iter().map(|key| locate(*key)).for_each(|(index, bits)| own[index] |= bits)
                });
            }
            Ok(copy)
        })?;
        let unite = |(at, words): (usize, &mut [u64])| {
            for copy in &copies {
                words.iter_mut().zip(&copy.items::<u64>()[at * UNITED_WORDS..]).for_each(|(word, bits)| *word |= bits);
            }
            Ok(())
        };
        return parallel.map(words.items_mut().chunks_mut(UNITED_WORDS).enumerate(), unite).map(drop);
    }
    // SAFETY: the buffer is aligned, and borrowed exclusively.
    let words: &[AtomicU64] = unsafe { std::slice::from_raw_parts(words.address().cast(), words.len() / 8) };
    execution.parallel().run(rows.parts.len(), &|part, _| {
        let owned = owned(part);
        rows.for_each_block(&rows.parts[part], |_, keys| {
            if owned.is_empty() {
                // Atomic updates do not overlap their cache misses, but plain loads do.
                std::hint::black_box(keys.iter().fold(0, |seen, key| seen | words[locate(*key).0].load(Relaxed)));
            }
            for (index, bits) in keys.iter().map(|key| locate(*key)) {
                let old = words[index].load(Relaxed);
                if owned.contains(&index) {
                    words[index].store(old | bits, Relaxed);
                } else if old & bits != bits {
                    words[index].fetch_or(bits, Relaxed);
                }
            }
        });
        Ok(())
    })
}
