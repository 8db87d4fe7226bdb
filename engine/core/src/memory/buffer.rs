//! A run of bytes charged to a budget.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::pool::{Block, Pool, SMALLEST_POOLED};
use super::{Budget, Reservation};
use crate::Result;

/// The most memory that a session keeps idle.
const MOST_IDLE: usize = 768 << 20;

/// Bytes aligned to a cache line, followed by [`Buffer::PADDING`] more that may be read and overwritten.
pub struct Buffer {
    block: ManuallyDrop<Block>,
    len: usize,
    reservation: Reservation,
}

impl Buffer {
    /// Lets vector code and kernels use whole registers at the end of the data.
    pub const PADDING: usize = 64;

    /// A buffer whose contents are arbitrary until written.
    pub fn new(budget: &Budget, len: usize) -> Result<Self> {
        let size = Pool::size_class(len.saturating_add(Self::PADDING));
        if let Some(backing) = budget.backing().filter(|_| size >= SMALLEST_POOLED) {
            let (start, owner) = backing.allocate(size)?;
            return Ok(Self {
                block: ManuallyDrop::new(Block::owned(start, size, owner)),
                len,
                reservation: budget.reserve(0)?,
            });
        }
        let reservation = budget.reserve(size)?;
        let reused = if size >= SMALLEST_POOLED { budget.pool().take(size) } else { None };
        let block = match reused {
            Some(block) => block,
            None => {
                budget.pool().shrink_to(budget.limit().saturating_sub(budget.used()));
                Block::allocate(size)?
            }
        };
        Ok(Self { block: ManuallyDrop::new(block), len, reservation })
    }

    pub fn zeroed(budget: &Budget, len: usize) -> Result<Self> {
        let mut buffer = Self::new(budget, len)?;
        buffer.fill(0);
        Ok(buffer)
    }

    pub fn copy_of<T: Pod>(budget: &Budget, items: &[T]) -> Result<Self> {
        let mut buffer = Self::new(budget, size_of_val(items))?;
        buffer.copy_from_slice(bytemuck::cast_slice(items));
        Ok(buffer)
    }

    /// The first byte. Kernels write through this while the buffer is shared, each to its own part.
    #[inline]
    pub fn address(&self) -> *mut u8 {
        self.block.start.as_ptr()
    }

    #[inline]
    pub fn items<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self[..self.len - self.len % size_of::<T>()])
    }

    #[inline]
    pub fn items_mut<T: Pod>(&mut self) -> &mut [T] {
        let len = self.len - self.len % size_of::<T>();
        bytemuck::cast_slice_mut(&mut self[..len])
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the block holds at least `len` bytes.
        unsafe { std::slice::from_raw_parts(self.address(), self.len) }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.address(), self.len) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the block is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        if block.size >= SMALLEST_POOLED && block.owner.is_none() {
            let budget = self.reservation.budget();
            budget.pool().put(block);
            budget.pool().shrink_to(MOST_IDLE.min(budget.limit() / 4));
        }
    }
}
