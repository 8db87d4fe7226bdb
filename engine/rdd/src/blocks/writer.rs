//! Cuts a sequence of values into blocks.

use std::mem;
use std::sync::Arc;

use sinter_core::Result;

use super::{Block, BlockManager, Data, StorageLevel, slice_bytes};

/// Small enough that a block which was just read is still in the processor's cache.
const BLOCK_BYTES: std::ops::Range<usize> = 4 << 10..128 << 10;
/// Few, since nothing is known of their size yet.
const FIRST_VALUES: usize = 16;

/// A sequence of values, which is read a block at a time.
pub(crate) type Run<T> = Vec<Arc<Block<T>>>;

pub(crate) struct RunWriter<T> {
    manager: BlockManager,
    rdd: usize,
    level: StorageLevel,
    block_bytes: usize,
    pending: Vec<T>,
    /// How many pending values call for a look at their size.
    due: usize,
    run: Run<T>,
}

impl<T: Data> RunWriter<T> {
    /// Holds back about `buffer_bytes` at most.
    pub fn new(manager: &BlockManager, rdd: usize, level: StorageLevel, buffer_bytes: usize) -> Self {
        let block_bytes = buffer_bytes.clamp(BLOCK_BYTES.start, BLOCK_BYTES.end);
        Self {
            manager: manager.clone(),
            rdd,
            level,
            block_bytes,
            pending: Vec::new(),
            due: FIRST_VALUES,
            run: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, value: T) -> Result<()> {
        self.pending.push(value);
        if self.pending.len() < self.due { Ok(()) } else { self.measure() }
    }

    pub fn extend(&mut self, values: impl IntoIterator<Item = T>) -> Result<()> {
        values.into_iter().try_for_each(|value| self.push(value))
    }

    /// The blocks that are stored so far.
    pub fn blocks(&self) -> &Run<T> {
        &self.run
    }

    #[cold]
    fn measure(&mut self) -> Result<()> {
        let (count, bytes) = (self.pending.len(), slice_bytes(&self.pending));
        self.due = (count * self.block_bytes / bytes).clamp(1, 8 * count);
        if bytes < self.block_bytes / 2 {
            return Ok(());
        }
        let full = mem::replace(&mut self.pending, Vec::with_capacity(self.due));
        self.run.push(Arc::new(self.manager.put(full, self.rdd, self.level)?));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Run<T>> {
        if !self.pending.is_empty() {
            self.run.push(Arc::new(self.manager.put(self.pending, self.rdd, self.level)?));
        }
        Ok(self.run)
    }
}
