//! The limit on a session's large allocations.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::pool::Pool;
use crate::{Result, error};

/// Shared by everything in a session; clones are the same budget.
#[derive(Clone)]
pub struct Budget(Arc<Account>);

struct Account {
    limit: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
    pool: Pool,
}

/// Bytes charged to a budget until this is dropped.
pub struct Reservation {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Account { limit: limit.into(), used: 0.into(), peak: 0.into(), pool: Pool::default() }))
    }

    pub fn unlimited() -> Self {
        Self::new(usize::MAX)
    }

    pub fn limit(&self) -> usize {
        self.0.limit.load(Relaxed)
    }

    pub fn set_limit(&self, limit: usize) {
        self.0.limit.store(limit, Relaxed);
        self.release_idle();
    }

    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    /// The most that was in use since the last call.
    pub fn take_peak(&self) -> usize {
        self.0.peak.swap(self.used(), Relaxed)
    }

    /// Gives pooled blocks back to the system.
    pub fn release_idle(&self) {
        self.0.pool.shrink_to(0);
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let limit = self.limit();
        let charge = |used: usize| used.checked_add(bytes).filter(|total| *total <= limit);
        let used = self.0.used.fetch_update(Relaxed, Relaxed, charge).map_err(|used| {
            error!(
                "UNABLE_TO_ACQUIRE_MEMORY",
                "Unable to acquire {bytes} bytes of memory with {used} in use. `sinter.memory.limit` is {limit} bytes."
            )
        })?;
        self.0.peak.fetch_max(used + bytes, Relaxed);
        Ok(Reservation { budget: self.clone(), bytes })
    }

    pub(super) fn pool(&self) -> &Pool {
        &self.0.pool
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn budget(&self) -> &Budget {
        &self.budget
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.used.fetch_sub(self.bytes, Relaxed);
    }
}
