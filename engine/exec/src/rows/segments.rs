//! Runs of rows in memory, and pipelines over them.

use std::ops::Range;
use std::sync::Arc;

use sinter_catalyst::logical::Plan;
use sinter_core::{KeepAlive, Result};
use sinter_jit::{Bitwise, Int, Ptr};

use super::{Field, bind_nulls};
use crate::execution::Execution;
use crate::pipeline::{Feed, Flow, INDEXES, Pipeline, Source, state_pointer, word};

const BATCH_ROWS: usize = 4096;
const MORSEL_ROWS: Range<usize> = 4096..65_536;
const BASE: usize = word::SOURCE;
const POSITION: usize = word::SOURCE + 1;

/// Rows end to end. Whoever holds a segment also holds the owner of its memory.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub address: usize,
    pub rows: usize,
    /// Of the morsel that the rows came from.
    pub ordinal: usize,
}

impl Segment {
    pub fn new(address: *const u8, rows: usize) -> Self {
        Self { address: address as usize, rows, ordinal: 0 }
    }

    pub fn slice(self, rows: Range<usize>, stride: usize) -> Self {
        debug_assert!(rows.end <= self.rows);
        Self { address: self.address + rows.start * stride, rows: rows.len(), ..self }
    }

    pub fn addresses(self, stride: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        (0..self.rows).map(move |row| self.address + row * stride)
    }

    pub fn pieces(self, most_rows: usize, stride: usize) -> impl Iterator<Item = Segment> {
        (0..self.rows).step_by(most_rows).map(move |start| self.slice(start..self.rows.min(start + most_rows), stride))
    }

    /// Replaces `values` with an integer field of each row. NULL reads as a value outside the field's range.
    pub fn read_ints(self, field: &Field, stride: usize, values: &mut Vec<i64>) {
        fn read<T: Into<i64>>(first: Segment, stride: usize, base: i64, values: &mut Vec<i64>) {
            // SAFETY: each row has a cell of this width at the field's offset.
            let cell = |address: usize| unsafe { (address as *const T).read_unaligned() };
            values.extend(first.addresses(stride).map(|address| cell(address).into().wrapping_add(base)));
        }
        let (cell, first) = (field.format.cell(), Self { address: self.address + field.offset, ..self });
        values.clear();
        match cell.width {
            1 => read::<i8>(first, stride, cell.base, values),
            2 => read::<i16>(first, stride, cell.base, values),
            4 => read::<i32>(first, stride, cell.base, values),
            _ => read::<i64>(first, stride, cell.base, values),
        }
    }
}

pub(crate) fn row_count(segments: &[Segment]) -> usize {
    segments.iter().map(|segment| segment.rows).sum()
}

/// The same rows in the same order, in parts of `rows` each.
pub(crate) fn cut(segments: &[Segment], rows: usize, stride: usize) -> Vec<Vec<Segment>> {
    let (mut parts, mut room) = (Vec::<Vec<Segment>>::new(), 0);
    for segment in segments {
        let mut start = 0;
        while start < segment.rows {
            if room == 0 {
                parts.push(Vec::new());
                room = rows;
            }
            let taken = room.min(segment.rows - start);
            parts.last_mut().expect("a part with room").push(segment.slice(start..start + taken, stride));
            (start, room) = (start + taken, room - taken);
        }
    }
    parts
}

/// Copies a short row by a few moves that may overlap each other.
///
/// # Safety
/// `size` bytes must be readable at `from` and writable at `to`, and the two must lie apart.
#[inline(always)]
pub(crate) unsafe fn copy_row(from: usize, to: usize, size: usize) {
    // SAFETY: each move lies within the first `size` bytes.
    let copy = |offset: usize, width: usize| unsafe {
        std::ptr::copy_nonoverlapping((from + offset) as *const u8, (to + offset) as *mut u8, width);
    };
    let ends = |width: usize| {
        copy(0, width);
        copy(size - width, width);
    };
    match size {
        0 => {}
        1 => copy(0, 1),
        2..4 => ends(2),
        4..8 => ends(4),
        8..16 => ends(8),
        16..32 => ends(16),
        32..=64 => ends(32),
        _ => copy(0, size),
    }
}

/// How far ahead to prefetch in each of many runs that are written in turns.
pub(crate) const WRITTEN_AHEAD: usize = 96;

struct Segments {
    /// Each morsel's first position, and its rows.
    morsels: Vec<(usize, Vec<Segment>)>,
    stride: usize,
    divisible_rows: Option<u64>,
    _owner: KeepAlive,
}

struct SegmentFeed {
    source: Arc<Segments>,
    morsel: usize,
    segment: usize,
    row: usize,
    position: usize,
    /// By their positions.
    wanted: Range<usize>,
}

impl Source for Segments {
    fn partitions(&self) -> Vec<Range<usize>> {
        std::iter::once(0..self.morsels.len()).collect()
    }

    fn divisible_rows(&self) -> Option<u64> {
        self.divisible_rows
    }

    fn feed(self: Arc<Self>) -> Result<Box<dyn Feed>> {
        Ok(Box::new(SegmentFeed { source: self, morsel: 0, segment: 0, row: 0, position: 0, wanted: 0..0 }))
    }
}

impl Feed for SegmentFeed {
    fn open(&mut self, morsel: usize, rows: Range<usize>) -> Result<()> {
        (self.morsel, self.segment, self.row, self.position) = (morsel, 0, 0, self.source.morsels[morsel].0);
        self.wanted = self.position + rows.start..self.position.saturating_add(rows.end);
        Ok(())
    }

    fn next(&mut self, state: &mut [usize]) -> Result<bool> {
        while let Some(segment) = self.source.morsels[self.morsel].1.get(self.segment) {
            let rows = BATCH_ROWS.min(segment.rows - self.row);
            if rows == 0 {
                (self.segment, self.row) = (self.segment + 1, 0);
                continue;
            }
            [state[word::START], state[word::END]] =
                [self.wanted.start, self.wanted.end].map(|position| position.saturating_sub(self.position).min(rows));
            (state[BASE], state[POSITION]) = (segment.address + self.row * self.source.stride, self.position);
            (self.row, self.position) = (self.row + rows, self.position + rows);
            if state[word::START] < state[word::END] {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Execution<'_> {
    pub fn morsel_rows(&self, rows: usize) -> usize {
        (rows / (8 * self.parallel().workers())).clamp(MORSEL_ROWS.start, MORSEL_ROWS.end)
    }

    /// A pipeline over rows, and the address of its current row.
    pub fn open_rows(&self, segments: &[Segment], stride: usize, owner: KeepAlive) -> (Pipeline, Ptr) {
        self.open_segments(cut(segments, self.morsel_rows(row_count(segments)), stride), stride, owner, true)
    }

    /// As [`Self::open_rows`], where one worker must see each of `morsels` whole.
    pub fn open_morsels(&self, morsels: Vec<Vec<Segment>>, stride: usize, owner: KeepAlive) -> (Pipeline, Ptr) {
        self.open_segments(morsels, stride, owner, false)
    }

    fn open_segments(
        &self,
        morsels: Vec<Vec<Segment>>,
        stride: usize,
        owner: KeepAlive,
        is_divisible: bool,
    ) -> (Pipeline, Ptr) {
        let (mut rows, mut placed) = (0, Vec::with_capacity(morsels.len()));
        for segments in morsels {
            let first = rows;
            rows += row_count(&segments);
            placed.push((first, segments));
        }
        let source = Arc::new(Segments {
            morsels: placed,
            stride,
            divisible_rows: is_divisible.then_some(rows as u64),
            _owner: owner,
        });
        let mut pipeline = Pipeline::new(self, source, 2, rows as u64);
        let base = state_pointer(&mut pipeline.e, BASE);
        let row = pipeline.e.element(base, pipeline.index, stride);
        (pipeline, row)
    }

    /// A flow with the columns of `plan` and no rows.
    pub fn open_nothing(&self, plan: &Plan) -> Flow {
        let (mut pipeline, _) = self.open_morsels(Vec::new(), 1, Arc::new(()));
        bind_nulls(&mut pipeline.e, plan.output());
        pipeline.into()
    }
}

impl Pipeline {
    /// In a pipeline over rows, how many come before the current one.
    pub fn position(&mut self) -> Int {
        let first = state_pointer(&mut self.e, POSITION);
        let first = self.e.address(first);
        self.e.bitwise(Bitwise::Add, first, self.index).assume(INDEXES)
    }
}

/// Rows with an integer key, in parts for parallel work.
pub(crate) struct Keyed<'a> {
    pub parts: &'a [Vec<Segment>],
    pub stride: usize,
    pub key: &'a Field,
}

impl Keyed<'_> {
    pub fn blocks(part: &[Segment], stride: usize) -> impl Iterator<Item = Segment> {
        part.iter().flat_map(move |segment| segment.pieces(512, stride))
    }

    /// Calls `visit` on a few rows at a time, with their keys.
    #[inline(always)]
    pub fn for_each_block(&self, part: &[Segment], mut visit: impl FnMut(Segment, &mut [i64])) {
        let mut keys = Vec::new();
        for block in Self::blocks(part, self.stride) {
            block.read_ints(self.key, self.stride, &mut keys);
            visit(block, &mut keys);
        }
    }
}
