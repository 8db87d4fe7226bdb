//! Where a worker's kernels append rows.

use std::mem::offset_of;

use sinter_core::Result;
use sinter_core::memory::{Arena, Budget};
use sinter_functions::Comparison;
use sinter_functions::emit::Emitter;
use sinter_jit::{Bool, Frame, Int, Ptr};

use super::Segment;
use crate::pipeline::{Sink, call_or_fail};

const FIRST_CHUNK: usize = 2 << 10;
/// What the open chunks of all lanes may take together.
const LARGEST_CHUNKS: usize = 2 << 20;

/// Rows of one size in several lanes, such as the partitions of a hash. They never move.
#[repr(C)]
pub(crate) struct RowStore {
    /// The address of the first of `lanes`.
    first_lane: usize,
    lanes: Vec<Lane>,
    arena: Arena,
    pub stride: usize,
    ordinal: usize,
    size_in_bytes: usize,
}

#[derive(Default)]
#[repr(C)]
struct Lane {
    cursor: usize,
    end: usize,
    /// Of the rows that are in no segment yet.
    start: usize,
    chunks: usize,
    segments: Vec<Segment>,
}

impl Lane {
    fn close_segment(&mut self, stride: usize, ordinal: usize) {
        if self.cursor > self.start {
            self.segments.push(Segment { address: self.start, rows: (self.cursor - self.start) / stride, ordinal });
            self.start = self.cursor;
        }
    }
}

impl RowStore {
    pub fn new(budget: &Budget, stride: usize, lanes: usize) -> Self {
        let mut lanes: Vec<_> = (0..lanes).map(|_| Lane::default()).collect();
        Self {
            first_lane: lanes.as_mut_ptr() as usize,
            lanes,
            arena: Arena::new(budget),
            stride,
            ordinal: 0,
            size_in_bytes: 0,
        }
    }

    pub fn size_in_bytes(&self) -> usize {
        self.size_in_bytes
    }

    pub fn lanes(&self) -> usize {
        self.lanes.len()
    }

    /// The rows of a lane, in the order in which they came.
    pub fn segments(&mut self, lane: usize) -> &[Segment] {
        self.lanes[lane].close_segment(self.stride, self.ordinal);
        &self.lanes[lane].segments
    }

    /// The rows of several workers in the order of their morsels.
    pub fn in_order<'a>(stores: impl IntoIterator<Item = &'a mut RowStore>, lane: usize) -> Vec<Segment> {
        let mut all = Vec::new();
        stores.into_iter().for_each(|store| all.extend_from_slice(store.segments(lane)));
        all.sort_by_key(|segment| segment.ordinal);
        all
    }

    /// The address of a new row, whose bytes are arbitrary.
    #[inline]
    pub fn append(&mut self, lane: usize) -> Result<usize> {
        if self.lanes[lane].cursor == self.lanes[lane].end {
            self.add_chunk(lane)?;
        }
        self.lanes[lane].cursor += self.stride;
        Ok(self.lanes[lane].cursor - self.stride)
    }

    #[cold]
    fn add_chunk(&mut self, lane: usize) -> Result<usize> {
        let largest = LARGEST_CHUNKS / self.lanes.len().max(8);
        let lane = &mut self.lanes[lane];
        lane.close_segment(self.stride, self.ordinal);
        let size = (FIRST_CHUNK << lane.chunks.min(16)).min(largest).next_multiple_of(self.stride);
        lane.start = self.arena.allocate(size)?.as_ptr() as usize;
        (lane.cursor, lane.end, lane.chunks) = (lane.start, lane.start + size, lane.chunks + 1);
        self.size_in_bytes += size;
        Ok(lane.start)
    }

    /// As [`Self::append`], for the store at `store`.
    pub fn emit_append(e: &mut Emitter, store: Ptr, lane: Int, stride: usize) -> Ptr {
        Self::emit_append_if(e, Bool::TRUE, store, lane, stride)
    }

    /// The place of the next row, which may be written, and is taken if `is_wanted`.
    pub fn emit_append_if(e: &mut Emitter, is_wanted: Bool, store: Ptr, lane: Int, stride: usize) -> Ptr {
        let first = e.load_ptr(store, offset_of!(RowStore, first_lane));
        let at = e.element(first, lane, size_of::<Lane>());
        let (cursor, end) = (e.load_ptr(at, offset_of!(Lane, cursor)), e.load_ptr(at, offset_of!(Lane, end)));
        let (row, is_full) = (e.variable(cursor), e.compare_pointers(Comparison::Equal, cursor, end));
        e.rarely(is_full, |e| {
            let start = call_or_fail(e, add_chunk as _, store, lane);
            let start = e.pointer(start);
            e.set(row, start);
        });
        let row = e.get(row);
        let step = e.select(is_wanted, Int::from(stride), 0.into());
        let next = e.offset(row, step);
        e.store_ptr(at, offset_of!(Lane, cursor), next);
        row
    }
}

impl Sink for RowStore {
    fn begin_morsel(&mut self, ordinal: usize) -> Result<()> {
        self.lanes.iter_mut().for_each(|lane| lane.close_segment(self.stride, self.ordinal));
        self.ordinal = ordinal;
        Ok(())
    }
}

extern "C" fn add_chunk(store: &mut RowStore, lane: usize, frame: &mut Frame) -> usize {
    frame.guard(|| store.add_chunk(lane)).unwrap_or(0)
}
