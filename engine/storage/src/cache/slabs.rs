//! Large buffers cut into runs, so that a column lies in huge pages without its size being known ahead.

use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};

use super::disk::{Disk, Region};

const LARGEST_SLAB: usize = (32 << 20) - Buffer::PADDING;
const CACHE_LINE: usize = 64;

/// The budget as cached tables see it: they leave two fifths of the limit to queries.
pub(super) fn share_of(budget: &Budget) -> Budget {
    budget.leaving(budget.limit() / 5 * 2)
}

enum Slab {
    Memory(Buffer),
    Disk(Region),
}

/// Bytes that never change, aligned to a cache line and followed by [`Buffer::PADDING`] that may be read.
#[derive(Clone)]
pub(super) struct Run {
    slab: Arc<Slab>,
    start: usize,
    len: usize,
}

impl Run {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let address = match &*self.slab {
            Slab::Memory(buffer) => buffer.address(),
            Slab::Disk(region) => region.address(),
        };
        // SAFETY: the run lies within its slab, and was written before it was handed out.
        unsafe { std::slice::from_raw_parts(address.add(self.start), self.len) }
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(*self.slab, Slab::Disk(_))
    }

    /// Says that reading is over for a while. The bytes stay valid.
    #[inline]
    pub fn release(&self) {
        if let Slab::Disk(region) = &*self.slab {
            region.release();
        }
    }
}

pub(super) struct Slabs<'a> {
    budget: &'a Budget,
    disk: &'a Disk,
    tries_memory: bool,
    expected_rows: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slab: Option<Arc<Slab>>,
    free: std::ops::Range<usize>,
    rows: u64,
}

impl<'a> Slabs<'a> {
    pub fn new(expected_rows: u64, budget: &'a Budget, disk: &'a Disk) -> Self {
        Self { budget, disk, tries_memory: true, expected_rows, state: Mutex::default() }
    }

    pub fn on_disk(budget: &'a Budget, disk: &'a Disk) -> Self {
        Self { tries_memory: false, ..Self::new(0, budget, disk) }
    }

    /// A run of `len` bytes, written by `fill`, that stands for `rows` of the expected rows.
    pub fn store(&self, rows: usize, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Run> {
        let run = self.claim(rows as u64, len)?;
        match &*run.slab {
            // SAFETY: no other run overlaps this one, and nothing reads it yet.
            Slab::Memory(slab) => fill(unsafe { std::slice::from_raw_parts_mut(slab.address().add(run.start), len) }),
            Slab::Disk(region) => {
                // Outside the budget, which may be overdrawn when runs are evicted.
                let mut padded = Buffer::zeroed(&Budget::unlimited(), len + Buffer::PADDING)?;
                fill(&mut padded[..len]);
                self.disk.write(region, run.start, &padded)?;
            }
        }
        Ok(run)
    }

    pub fn copy(&self, rows: usize, bytes: &[u8]) -> Result<Run> {
        self.store(rows, bytes.len(), |room| room.copy_from_slice(bytes))
    }

    fn claim(&self, rows: u64, len: usize) -> Result<Run> {
        let (mut state, aligned) = (self.state.lock(), len.next_multiple_of(CACHE_LINE));
        // A buffer has padding at its end, but on disk each run writes its own.
        let taken = |slab: &Slab| aligned + if let Slab::Disk(_) = slab { Buffer::PADDING } else { 0 };
        let slab = match &state.slab {
            Some(slab) if state.free.len() >= taken(slab) => slab.clone(),
            _ => {
                let rows_ahead = self.expected_rows.checked_sub(state.rows).unwrap_or(state.rows / 8);
                let wanted = (aligned as f64 * rows_ahead as f64 / rows.max(1) as f64) as usize;
                // A tight budget cannot afford a half-empty slab for each column.
                let size = wanted.min(LARGEST_SLAB).min(self.budget.limit() / 256).max(aligned);
                let allocate = || self.disk.blocks.evict_until(|| Buffer::new(&share_of(self.budget), size).ok());
                let (slab, size) = match self.tries_memory.then(allocate).transpose()?.flatten() {
                    Some(buffer) => (Slab::Memory(buffer), size),
                    _ => {
                        let size = LARGEST_SLAB.max(aligned + Buffer::PADDING);
                        (Slab::Disk(self.disk.region(size)?), size)
                    }
                };
                state.free = 0..size;
                state.slab.insert(Arc::new(slab)).clone()
            }
        };
        let start = state.free.start;
        state.free.start += taken(&slab);
        state.rows += rows;
        Ok(Run { slab, start, len })
    }
}
