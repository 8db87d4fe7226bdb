//! A join's table. A key leads to a slot, and the slot is a row or names a run of rows.

use std::fmt;
use std::sync::Arc;

use sinter_core::memory::Buffer;
use sinter_core::{Error, Result};
use sinter_functions::emit::Emitter;
use sinter_jit::{Bitwise, Int, Label, Ptr};

use super::grouping::Grouping;
use super::tags::{self, Tagged};
use crate::execution::Execution;
use crate::keyset::{KeySet, Members};
use crate::pipeline::INDEXES;
use crate::rows::{Keyed, emit_prefetch, row_count};

/// Slots with gaps between them may take this many bytes, however few are used.
const SMALL_ARRAY: usize = 128 << 10;

const MOST_ROWS_IN_SPARSE_TABLE: usize = 1 << 14;

pub(super) struct Table {
    pub keys: Arc<KeySet>,
    slots: Slots,
    /// Where each slot's rows start, and the last ones end. Absent if each slot is one row. If the slots are hashed,
    /// each offset is followed by the [tags](super::tags) of its first rows.
    offsets: Option<Buffer>,
    pub rows: Buffer,
    pub stride: usize,
    pub len: usize,
    pub most_matches: u64,
}

enum Slots {
    /// The key's distance from the least.
    Direct,
    /// The key's rank among all, from the number of keys before each word of the bitmap.
    Ranked(Buffer),
    /// Other keys share the slot.
    Hashed { buckets: usize },
}

pub(super) struct Needs {
    /// Whether it matters which rows have a key, and how many.
    pub rows: bool,
    pub no_gaps: bool,
    /// How much of each row to keep.
    pub size_if_dense: usize,
    pub size_if_hashed: usize,
}

/// The rows that may match a key, by their indexes.
pub(super) enum Candidates {
    One(Int),
    Run(Int, Int),
}

impl Table {
    pub fn new(execution: &Execution<'_>, input: &Keyed<'_>, keys: KeySet, needs: &Needs) -> Result<Self> {
        let (len, budget) = (input.parts.iter().map(|part| row_count(part)).sum::<usize>(), execution.budget());
        if len >= u32::MAX as usize {
            return Err(Error::unsupported("a join whose smaller side has 4,294,967,295 rows or more"));
        }
        let is_hashed = matches!(keys.members, Members::Bloom { .. } | Members::Unrecorded);
        let stride = if is_hashed { needs.size_if_hashed } else { needs.size_if_dense };
        let has_runs = is_hashed || needs.rows && keys.count < len;
        let (span, slot_size) = (keys.range().count() as usize, if has_runs { 4 } else { stride });
        let is_compact = span <= 2 * keys.count || span.saturating_mul(slot_size) <= SMALL_ARRAY;
        let (slots, slot_count) = match &keys.members {
            _ if is_hashed => {
                let buckets = if len < MOST_ROWS_IN_SPARSE_TABLE { 2 * len + 1 } else { len };
                (Slots::Hashed { buckets }, buckets)
            }
            Members::Bitmap(bits) if !is_compact || needs.no_gaps && !has_runs => {
                let (mut ranks, mut before) = (Buffer::new(budget, bits.len() / 2)?, 0);
                execution.runtime.settings.simd.supported().run(
                    #[inline(always)]
                    || {
                        for (rank, word) in ranks.items_mut::<u32>().iter_mut().zip(bits.items::<u64>()) {
                            (*rank, before) = (before, before + word.count_ones());
                        }
                    },
                );
                (Slots::Ranked(ranks), keys.count)
            }
            _ => (Slots::Direct, span),
        };
        // One more row stands for no match in an outer join.
        let rows = Buffer::new(budget, (1 + if has_runs { len } else { slot_count }) * stride)?;
        let mut table = Self { keys: Arc::new(keys), slots, offsets: None, rows, stride, len, most_matches: 1 };
        if has_runs {
            let grouping =
                Grouping { input, find_slots: &|keys| table.find_slots(keys), target: &table.rows, size: stride };
            let (offsets, longest) = if is_hashed {
                grouping.group::<Tagged>(execution, slot_count)?
            } else {
                grouping.group::<u32>(execution, slot_count)?
            };
            (table.offsets, table.most_matches) = (Some(offsets), longest.max(1));
        } else if stride > 0 {
            Grouping { input, find_slots: &|keys| table.find_slots(keys), target: &table.rows, size: stride }
                .scatter(execution)?;
        }
        Ok(table)
    }

    /// Replaces members with their slots, and their tags if they have any.
    fn find_slots(&self, keys: &mut [i64]) {
        let min = self.keys.min;
        match (&self.slots, &self.keys.members) {
            (Slots::Hashed { buckets }, _) => keys.iter_mut().for_each(|key| *key = tags::locate(*key, *buckets)),
            (Slots::Ranked(ranks), Members::Bitmap(bits)) => {
                let (ranks, words) = (ranks.items::<u32>(), bits.items::<u64>());
                sinter_core::SimdLevel::Avx2.supported().run(
                    #[inline(always)]
                    || {
                        for key in keys {
                            let (word, bit) = ((*key - min) as usize / 64, (*key - min) % 64);
                            *key = (ranks[word] + (words[word] & !(u64::MAX << bit)).count_ones()).into();
                        }
                    },
                );
            }
            _ => keys.iter_mut().for_each(|key| *key -= min),
        }
    }

    pub fn is_hashed(&self) -> bool {
        matches!(self.slots, Slots::Hashed { .. })
    }

    pub fn has_runs(&self) -> bool {
        self.offsets.is_some()
    }

    /// The rows of each slot, if there are runs.
    pub fn runs(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let (words, step) = (self.offsets.as_ref().map_or(&[][..], Buffer::items::<u32>), self.offset_size() / 4);
        words.iter().zip(words.iter().skip(step)).step_by(step).map(|(start, end)| *start as usize..*end as usize)
    }

    fn offset_size(&self) -> usize {
        if self.is_hashed() { size_of::<Tagged>() } else { size_of::<u32>() }
    }

    pub fn size_in_bytes(&self) -> usize {
        self.rows.len() + self.offsets.as_ref().map_or(0, |offsets| offsets.len())
    }

    /// Asks for what [`Self::emit_lookup`] reads, in a table that has runs.
    pub fn emit_prefetch(&self, e: &mut Emitter, word: Int, miss: Label) {
        let (slot, _) = self.emit_slot(e, word, miss);
        if let Some(run) = self.emit_run(e, slot) {
            emit_prefetch(e, run, 12);
        }
    }

    /// Jumps to `miss` if no row can have `word`.
    pub fn emit_lookup(&self, e: &mut Emitter, word: Int, miss: Label) -> Candidates {
        let (slot, tag) = self.emit_slot(e, word, miss);
        match (self.emit_run(e, slot), tag) {
            (None, _) => Candidates::One(slot.assume(INDEXES)),
            (Some(run), None) => Candidates::Run(e.load_unsigned(run, 0, 4), e.load_unsigned(run, 4, 4)),
            (Some(bucket), Some(tag)) => {
                let (start, end) = tags::emit_candidates(e, bucket, tag, miss);
                Candidates::Run(start, end)
            }
        }
    }

    fn emit_run(&self, e: &mut Emitter, slot: Int) -> Option<Ptr> {
        self.offsets.as_ref().map(|offsets| e.element(Ptr::to(offsets.address()), slot, self.offset_size()))
    }

    /// With the tag, if there is one.
    fn emit_slot(&self, e: &mut Emitter, word: Int, miss: Label) -> (Int, Option<Int>) {
        if let Slots::Hashed { buckets } = self.slots {
            let (bucket, tag) = tags::emit_locate(e, word, buckets);
            return (bucket, Some(tag));
        }
        let (distance, bits) = self.keys.emit_test(e, word, miss);
        let slot = match &self.slots {
            Slots::Ranked(ranks) => {
                let index = e.bitwise(Bitwise::ShiftRightUnsigned, distance, 6);
                let before = e.element(Ptr::to(ranks.address()), index, 4);
                let (before, later) = (e.load_unsigned(before, 0, 4), e.bitwise(Bitwise::ShiftLeft, -1, distance));
                let earlier = e.bitwise(Bitwise::Xor, later, -1);
                let earlier = e.bitwise(Bitwise::And, bits, earlier);
                let within = e.count_ones(earlier);
                e.add(before, within)
            }
            _ => distance,
        };
        (slot, None)
    }

    pub fn emit_row(&self, e: &mut Emitter, index: Int) -> Ptr {
        e.element(Ptr::to(self.rows.address()), index, self.stride)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (&self.slots, self.has_runs()) {
            (Slots::Hashed { .. }, _) => "hash table",
            (Slots::Direct, false) if self.stride == 0 => "bitmap",
            (Slots::Direct, false) => "direct array",
            (Slots::Direct, true) => "direct array of runs",
            (Slots::Ranked(_), false) => "ranked bitmap",
            (Slots::Ranked(_), true) => "ranked bitmap of runs",
        })
    }
}
