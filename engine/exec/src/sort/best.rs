//! The sink of a sort, which drops the rows that cannot be among the first, of all or of their partition.
//!
//! It goes by each row's *lead*: one word that never contradicts the order, though it may tie where the order does not.

use std::mem::offset_of;
use std::sync::Arc;

use sinter_catalyst::logical::SortKey;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::{DataType, Format, Range, Result, Serial, View};
use sinter_functions::Comparison;
use sinter_functions::emit::Emitter;
use sinter_jit::{Bitwise, Int, Ptr};

use super::key::Key;
use super::{Entry, Keep, radix};
use crate::pipeline::{Pipeline, Sink, state_pointer, word};
use crate::rows::{GOLDEN, Layout, Piece, RowStore, copy_row, row_count, text_word};
use crate::scan::Threshold;

/// Rows are pruned when there are this many beyond twice the limit.
const SPARE_ROWS: usize = 256;
const MOST_RANKS: usize = 256;
/// The most bytes of leads that a worker keeps for partitions.
const LARGEST_BOARD: usize = 32 << 20;

#[derive(Clone)]
pub(super) enum Cutoff {
    None,
    /// With the offsets of the row's lead and of its morsel's ordinal, which keeps the sort stable, and any threshold
    /// with that of the row's merit.
    First {
        limit: usize,
        lead: usize,
        ordinal: usize,
        threshold: Option<(Threshold, usize)>,
    },
    /// A partition's line on the board holds its word, and its least leads in descending order. Partitions that
    /// share a line take it from each other, and start again.
    Ranks {
        limit: usize,
        line_bits: u32,
        is_hashed: bool,
    },
}

#[repr(C)]
pub(super) struct Best {
    /// First, so that the sink's address is the store's.
    store: RowStore,
    /// No greater lead can be among the first.
    threshold: i64,
    /// Nor can a first key that comes after this string, unless that is NULL.
    last_text: View,
    first_line: usize,
    board: Buffer,
    cutoff: Cutoff,
    key: Arc<Key>,
    budget: Budget,
}

impl Cutoff {
    pub fn new(
        keep: &Keep,
        max_rows: u64,
        partition: &[Piece],
        order: &[Piece],
        layout: &mut Layout,
        key: &mut Key,
    ) -> Self {
        match (keep, partition) {
            (&Keep::First(limit, ref threshold), _) if max_rows > (2 * limit + SPARE_ROWS) as u64 => {
                let threshold = threshold.clone().map(|threshold| (threshold, layout.reserve(8)));
                Self::First { limit: limit.max(1), lead: layout.reserve(8), ordinal: key.add_word(layout), threshold }
            }
            (&Keep::Ranks(limit @ 1..=MOST_RANKS), [] | [Piece::Word(_)]) if !order.is_empty() && max_rows > 4096 => {
                let values = if let [Piece::Word(word)] = partition { word.range().count() } else { 1 };
                let most_lines = (LARGEST_BOARD / (8 * (limit + 1))).min(max_rows as usize / (4 * limit)) as u128;
                let line_bits = values.min(most_lines).max(2).next_power_of_two().ilog2();
                Self::Ranks { limit, line_bits, is_hashed: values > 1 << line_bits }
            }
            _ => Self::None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "Sort",
            Self::First { .. } => "Top rows",
            Self::Ranks { .. } => "Top rows of each partition",
        }
    }

    /// Skips the row if it is too far back, and returns its lead.
    pub fn emit_test(&self, pipeline: &mut Pipeline, partition: &[Piece], order: &[Piece]) -> Int {
        if matches!(self, Self::None) {
            return 0.into();
        }
        let e = &mut pipeline.e;
        let (sink, lead) = (state_pointer(e, word::SINK), emit_lead(e, order));
        let Self::Ranks { limit, line_bits, is_hashed } = *self else {
            let threshold = e.load_int(sink, offset_of!(Best, threshold), 8);
            let is_beaten = e.compare(Comparison::Greater, lead, threshold);
            e.jump_if(is_beaten, pipeline.skip);
            if let [Piece::Bytes(value, order), ..] = order {
                let last = e.load_cell(&Format::of_type(&DataType::Binary, true), sink, offset_of!(Best, last_text));
                let op = if order.descending { Comparison::Less } else { Comparison::Greater };
                let (is_later, has_null) = (e.compare_values(op, value, &last), e.or(value.is_null, last.is_null));
                let is_beaten = e.and_not(is_later, has_null);
                e.jump_if(is_beaten, pipeline.skip);
            }
            return lead;
        };
        let owner = if let [Piece::Word(word)] = partition { *word } else { 0.into() };
        let index = if is_hashed {
            let hash = e.bitwise(Bitwise::Multiply, owner, GOLDEN);
            e.bitwise(Bitwise::ShiftRightUnsigned, hash, 64 - line_bits as i32)
        } else {
            e.bitwise(Bitwise::And, owner, (1i64 << line_bits) - 1)
        };
        let first = e.load_invariant_ptr(sink, offset_of!(Best, first_line));
        let line = e.element(first, index, 8 * (limit + 1));
        let (holder, threshold) = (e.load_int(line, 0, 8), e.load_int(line, 8, 8));
        let (is_own, is_greater) =
            (e.compare(Comparison::Equal, holder, owner), e.compare(Comparison::Greater, lead, threshold));
        let is_beaten = e.and(is_own, is_greater);
        e.jump_if(is_beaten, pipeline.skip);
        e.call(post as _, &[line.into(), Int::from(limit).into(), owner.into(), lead.into()]);
        lead
    }

    pub fn emit_store(&self, e: &mut Emitter, row: Ptr, lead_word: Int, first_key: Option<&SortKey>) {
        if let Self::First { lead, ordinal, ref threshold, .. } = *self {
            if let (Some((threshold, offset)), Some(key)) = (threshold, first_key) {
                let value = e.evaluate(&key.expr);
                let merit = threshold.emit_merit(e, &value);
                e.store_int(row, *offset, 8, merit);
            }
            let morsel = state_pointer(e, word::ORDINAL);
            e.store_ptr(row, ordinal, morsel);
            e.store_int(row, lead, 8, lead_word);
        }
    }
}

fn emit_lead(e: &mut Emitter, order: &[Piece]) -> Int {
    match order {
        [] => 0.into(),
        // A flag, such as the one for NULL, says too little alone.
        [Piece::Word(flag), Piece::Word(_), ..] if flag.range().is_within(Range::new(0, 1)) => {
            let rest = emit_lead(e, &order[1..2]);
            let (rest, half) =
                (e.bitwise(Bitwise::ShiftRight, rest, 1), e.select(flag.as_bool(), 1.into(), Int::from(-1)));
            let half = e.bitwise(Bitwise::ShiftLeft, half, 62);
            e.bitwise(Bitwise::Add, rest, half)
        }
        [Piece::Word(word), ..] => *word,
        [Piece::Bytes(value, order), ..] => text_word(e, value, *order),
    }
}

/// Puts a lead on a partition's line, in place of the greatest.
unsafe extern "C" fn post(line: *mut i64, limit: usize, owner: i64, lead: i64) {
    // SAFETY: a kernel passes a line of its own worker's board.
    let (holder, leads) = unsafe { (&mut *line, std::slice::from_raw_parts_mut(line.add(1), limit)) };
    if std::mem::replace(holder, owner) != owner {
        leads.fill(i64::MAX);
    }
    let greater = leads[1..].partition_point(|other| *other > lead);
    leads.copy_within(1..=greater, 0);
    leads[greater] = lead;
}

impl Best {
    pub fn new(budget: &Budget, stride: usize, cutoff: &Cutoff, key: &Arc<Key>) -> Result<Self> {
        let words = if let Cutoff::Ranks { limit, line_bits, .. } = cutoff { (limit + 1) << line_bits } else { 0 };
        let mut board = Buffer::new(budget, 8 * words)?;
        board.items_mut().fill(i64::MAX);
        let (store, first_line) = (RowStore::new(budget, stride, 1), board.address() as usize);
        Ok(Self {
            store,
            threshold: i64::MAX,
            last_text: View::NULL,
            first_line,
            board,
            cutoff: cutoff.clone(),
            key: Arc::clone(key),
            budget: budget.clone(),
        })
    }

    pub fn into_store(self) -> RowStore {
        drop(self.board);
        self.store
    }
}

impl Sink for Best {
    fn begin_morsel(&mut self, ordinal: usize) -> Result<()> {
        // Pruning mixes the morsels' rows, which then carry their ordinals themselves.
        if matches!(self.cutoff, Cutoff::First { .. }) { Ok(()) } else { self.store.begin_morsel(ordinal) }
    }

    fn end_batch(&mut self) -> Result<()> {
        let Cutoff::First { limit, lead, ref threshold, .. } = self.cutoff else { return Ok(()) };
        let (stride, segments) = (self.store.stride, self.store.segments(0));
        if row_count(segments) < 2 * limit + SPARE_ROWS {
            return Ok(());
        }
        // SAFETY: each row has its lead and its merit at their offsets.
        let word_at = |address: usize| unsafe { (address as *const i64).read_unaligned() };
        let lead_of = |row: usize| word_at(row + lead);
        let rows = || segments.iter().flat_map(|segment| segment.addresses(stride));
        if let Some((threshold, offset)) = threshold {
            let mut merits: Vec<_> = rows().map(|row| word_at(row + offset)).collect();
            threshold.lower_to(*merits.select_nth_unstable(limit - 1).1);
        }
        let mut leads: Vec<_> = rows().map(lead_of).collect();
        self.threshold = *leads.select_nth_unstable(limit - 1).1;
        let mut kept = copied(rows().filter(|row| lead_of(*row) <= self.threshold), stride, &self.budget)?;
        let tied = row_count(kept.segments(0));
        if tied > limit + limit / 2 + SPARE_ROWS / 2 {
            let mut entries = Buffer::new(&self.budget, tied * size_of::<Entry>())?;
            radix::sort(&self.key, kept.segments(0), stride, entries.items_mut(), &self.budget, &Serial)?;
            let first = &entries.items::<Entry>()[..limit];
            // SAFETY: the row has this key.
            self.last_text = unsafe { self.key.first_text(first[limit - 1].row) };
            kept = copied(first.iter().map(|entry| entry.row), stride, &self.budget)?;
        }
        self.store = kept;
        Ok(())
    }
}

fn copied(rows: impl Iterator<Item = usize>, stride: usize, budget: &Budget) -> Result<RowStore> {
    let mut store = RowStore::new(budget, stride, 1);
    for row in rows {
        // SAFETY: both are whole rows, of different stores.
        unsafe { copy_row(row, store.append(0)?, stride) };
    }
    Ok(store)
}
