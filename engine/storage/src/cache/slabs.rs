//! Large buffers cut into runs, so that a column lies in huge pages without its size being known ahead.

use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};

const LARGEST_SLAB: usize = (32 << 20) - Buffer::PADDING;
const CACHE_LINE: usize = 64;

/// Bytes that never change, aligned to a cache line and followed by [`Buffer::PADDING`] that may be read.
pub(super) struct Run {
    slab: Arc<Buffer>,
    start: usize,
    len: usize,
}

impl Run {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the run lies within its slab, and was written before it was handed out.
        unsafe { std::slice::from_raw_parts(self.slab.address().add(self.start), self.len) }
    }
}

pub(super) struct Slabs {
    budget: Budget,
    expected_rows: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slab: Option<Arc<Buffer>>,
    free: std::ops::Range<usize>,
    rows: u64,
}

impl Slabs {
    pub fn new(expected_rows: u64, budget: &Budget) -> Self {
        Self { budget: budget.clone(), expected_rows, state: Mutex::default() }
    }

    /// A run of `len` bytes, written by `fill`, that stands for `rows` of the expected rows.
    pub fn store(&self, rows: usize, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Run> {
        let run = self.claim(rows as u64, len)?;
        // SAFETY: no other run overlaps this one, and nothing reads it yet.
        fill(unsafe { std::slice::from_raw_parts_mut(run.slab.address().add(run.start), len) });
        Ok(run)
    }

    pub fn copy(&self, rows: usize, bytes: &[u8]) -> Result<Run> {
        self.store(rows, bytes.len(), |room| room.copy_from_slice(bytes))
    }

    fn claim(&self, rows: u64, len: usize) -> Result<Run> {
        let (mut state, taken) = (self.state.lock(), len.next_multiple_of(CACHE_LINE));
        let slab = match &state.slab {
            Some(slab) if state.free.len() >= taken => slab.clone(),
            _ => {
                let rows_ahead = self.expected_rows.checked_sub(state.rows).unwrap_or(state.rows / 8);
                let wanted = (taken as f64 * rows_ahead as f64 / rows.max(1) as f64) as usize;
                // A tight budget cannot afford a half-empty slab for each column.
                let size = wanted.min(LARGEST_SLAB).min(self.budget.limit() / 256).max(taken);
                state.free = 0..size;
                state.slab.insert(Arc::new(Buffer::new(&self.budget, size)?)).clone()
            }
        };
        state.free.start += taken;
        state.rows += rows;
        Ok(Run { slab, start: state.free.start - taken, len })
    }
}
