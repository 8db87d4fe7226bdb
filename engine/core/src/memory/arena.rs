//! Bump allocation for rows and their strings.

use std::ptr::NonNull;

use super::{Budget, Buffer};
use crate::{Result, View};

const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 4 << 20;

/// Hands out memory that stays put until the arena is cleared or dropped.
pub struct Arena {
    budget: Budget,
    chunks: Vec<Buffer>,
    /// How much of the last chunk is taken.
    used: usize,
}

impl Arena {
    pub fn new(budget: &Budget) -> Self {
        Self { budget: budget.clone(), chunks: Vec::new(), used: 0 }
    }

    /// Uninitialized bytes, aligned to a word.
    #[inline]
    pub fn allocate(&mut self, size: usize) -> Result<NonNull<u8>> {
        let size = size.next_multiple_of(8);
        if self.chunks.last().is_none_or(|chunk| chunk.len() - self.used < size) {
            self.grow(size)?;
        }
        let chunk = &self.chunks[self.chunks.len() - 1];
        // SAFETY: the chunk has room for `used + size` bytes, and its address is not null.
        let start = unsafe { NonNull::new_unchecked(chunk.address().add(self.used)) };
        self.used += size;
        Ok(start)
    }

    #[inline]
    pub fn copy(&mut self, bytes: &[u8]) -> Result<View> {
        let address = self.allocate(bytes.len())?.as_ptr();
        // SAFETY: the new allocation is as long as `bytes`, and apart from them.
        unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(View { address, len: bytes.len() as i64 })
    }

    pub fn zeroed(&mut self, size: usize) -> Result<&mut [u8]> {
        let address = self.allocate(size)?.as_ptr();
        // SAFETY: the new allocation has this size, and nothing else points into it.
        Ok(unsafe {
            address.write_bytes(0, size);
            std::slice::from_raw_parts_mut(address, size)
        })
    }

    pub fn size_in_bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }

    /// Frees everything but the newest chunk, which is used again.
    pub fn clear(&mut self) {
        self.chunks.drain(..self.chunks.len().saturating_sub(1));
        self.used = 0;
    }

    #[cold]
    fn grow(&mut self, size: usize) -> Result<()> {
        let regular = (FIRST_CHUNK << (2 * self.chunks.len().min(8))).min(LARGEST_CHUNK) - Buffer::PADDING;
        self.chunks.push(Buffer::new(&self.budget, regular.max(size))?);
        self.used = 0;
        Ok(())
    }
}
