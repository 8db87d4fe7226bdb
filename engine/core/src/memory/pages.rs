//! Giving pages back to the system. The allocator would keep them, each for the thread that asked for it.

use std::alloc::Layout;
use std::ops::Deref;
use std::time::{Duration, Instant};

use bumpalo::Bump;
use parking_lot::Mutex;

/// Smaller arenas are left to the allocator, since their pages would soon be faulted in again.
const LARGEST_KEPT_ARENA: usize = 4 << 20;

/// # Safety
/// The bytes must be the caller's, and their contents not needed.
pub(super) unsafe fn discard(start: *mut u8, len: usize) {
    // SAFETY: the advice reaches only whole pages within the bytes.
    #[cfg(target_os = "linux")]
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (before, after) = (start.align_offset(page), (start.addr() + len) % page);
        if len > before + after {
            libc::madvise(start.add(before).cast(), len - before - after, libc::MADV_DONTNEED);
        }
    }
}

/// Has the allocator give back the free pages between small allocations, which would otherwise build up in each of its
/// arenas. Does nothing if that was done lately.
pub(super) fn trim_heap() {
    static NOT_BEFORE: Mutex<Option<Instant>> = Mutex::new(None);
    let started = Instant::now();
    let Some(mut not_before) = NOT_BEFORE.try_lock().filter(|time| time.is_none_or(|time| time <= started)) else {
        return;
    };
    // SAFETY: it touches only memory that is free, under the allocator's own locks.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
    // The heap is the host's too, and may be large: keep the cost to a small share of the time.
    *not_before = Some(started + (started.elapsed() * 200).clamp(Duration::from_secs(2), Duration::from_secs(30)));
}

/// An arena for values that last one batch.
#[derive(Default)]
pub struct Temporaries(Bump);

impl Temporaries {
    /// Frees everything, and keeps the newest chunk.
    #[inline]
    pub fn reset(&mut self) {
        if self.0.allocated_bytes() > LARGEST_KEPT_ARENA {
            // SAFETY: nothing borrows from the arena, or is allocated meanwhile.
            unsafe { self.0.iter_allocated_chunks_raw().skip(1).for_each(|(start, len)| discard(start, len)) };
        }
        self.0.reset();
    }
}

impl Deref for Temporaries {
    type Target = Bump;

    #[inline]
    fn deref(&self) -> &Bump {
        &self.0
    }
}

impl Drop for Temporaries {
    fn drop(&mut self) {
        self.reset();
        let len = self.0.chunk_capacity();
        if let Some(all) = Layout::array::<u8>(len).ok().filter(|_| len > LARGEST_KEPT_ARENA / 2) {
            // SAFETY: the bytes were just allocated.
            unsafe { discard(self.0.alloc_layout(all).as_ptr(), len) };
        }
    }
}
