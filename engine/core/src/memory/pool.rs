//! Large blocks kept for reuse, because faulting in fresh pages costs more than most queries' work on them.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::ptr::NonNull;

use bumpalo::Bump;
use parking_lot::Mutex;

use super::pages::{discard, trim_heap};
use crate::{KeepAlive, Result, error};

const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;
/// Smaller blocks are left to the allocator.
pub(super) const SMALLEST_POOLED: usize = 64 << 10;

/// One aligned run of uninitialized bytes: a bumpalo arena taken whole, unless it has another owner.
pub(super) struct Block {
    pub start: NonNull<u8>,
    pub size: usize,
    _arena: Bump,
    pub owner: Option<KeepAlive>,
}

// SAFETY: the block owns its bytes, and the arena is not touched until it is dropped.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub fn owned(start: NonNull<u8>, size: usize, owner: KeepAlive) -> Block {
        Block { start, size, _arena: Bump::new(), owner: Some(owner) }
    }

    pub fn allocate(size: usize) -> Result<Block> {
        let refused = || error!(super::OUT_OF_MEMORY, "The system refused {size} bytes of memory.");
        let alignment = if size >= HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE };
        let layout = Layout::from_size_align(size, alignment).map_err(|_| refused())?;
        let arena = Bump::try_with_capacity(layout.pad_to_align().size() + alignment).map_err(|_| refused())?;
        let start = arena.try_alloc_layout(layout).map_err(|_| refused())?;
        #[cfg(target_os = "linux")]
        if size >= HUGE_PAGE {
            // SAFETY: the range is page-aligned and ours; the advice changes no contents.
            unsafe { libc::madvise(start.as_ptr().cast(), size, libc::MADV_HUGEPAGE) };
        }
        Ok(Block { start, size, _arena: arena, owner: None })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.size >= SMALLEST_POOLED && self.owner.is_none() {
            // SAFETY: the bytes are the block's own.
            unsafe { discard(self.start.as_ptr(), self.size) };
            trim_heap();
        }
    }
}

#[derive(Default)]
pub(super) struct Pool(Mutex<Idle>);

#[derive(Default)]
struct Idle {
    /// Oldest first.
    blocks: VecDeque<Block>,
    bytes: usize,
}

impl Pool {
    /// Rounds up to one of eight sizes a doubling, so that freed blocks fit later requests.
    pub fn size_class(size: usize) -> usize {
        if size < SMALLEST_POOLED {
            size
        } else {
            size.checked_next_multiple_of(1 << (size.ilog2() - 3)).unwrap_or(size)
        }
    }

    pub fn take(&self, size: usize) -> Option<Block> {
        let mut idle = self.0.lock();
        let position = idle.blocks.iter().rposition(|block| block.size == size)?;
        idle.bytes -= size;
        idle.blocks.remove(position)
    }

    pub fn put(&self, block: Block) {
        let mut idle = self.0.lock();
        idle.bytes += block.size;
        idle.blocks.push_back(block);
    }

    pub fn shrink_to(&self, bytes: usize) {
        let mut freed = Vec::new();
        let mut idle = self.0.lock();
        while let Some(block) = (idle.bytes > bytes).then(|| idle.blocks.pop_front()).flatten() {
            idle.bytes -= block.size;
            freed.push(block);
        }
    }
}
