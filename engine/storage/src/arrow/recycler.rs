//! Memory for the arrays of a long result.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use bytemuck::Pod;
use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};

/// Reuses what the reader has released. The allocator would return it to the kernel, and fault each page in again.
pub struct Recycler(Budget);

impl Default for Recycler {
    fn default() -> Self {
        Self(Budget::unlimited())
    }
}

impl Recycler {
    pub(super) fn budget(&self) -> Budget {
        self.0.clone()
    }
}

impl Drop for Recycler {
    fn drop(&mut self) {
        // Arrays that are released later are freed at once.
        self.0.set_limit(0);
        self.0.release_idle();
    }
}

/// `len` items, all of which `fill` must write.
pub(super) fn filled<T: Pod + ArrowNativeType>(
    recycler: Option<&Recycler>,
    len: usize,
    fill: impl FnOnce(&mut [T]),
) -> Result<ScalarBuffer<T>> {
    let Some(Recycler(budget)) = recycler else {
        let mut items = vec![T::zeroed(); len];
        fill(&mut items);
        return Ok(items.into());
    };
    let mut buffer = Buffer::new(budget, len * size_of::<T>())?;
    fill(buffer.items_mut());
    let (start, bytes) = (NonNull::from(&buffer[..]).cast(), buffer.len());
    // SAFETY: the buffer owns these bytes, which do not move with it, and nothing writes to them again.
    Ok(unsafe { arrow_buffer::Buffer::from_custom_allocation(start, bytes, Arc::new(AssertUnwindSafe(buffer))) }.into())
}
