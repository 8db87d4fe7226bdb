//! The limit on a session's large allocations.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::pool::Pool;
use crate::{KeepAlive, Result, error};

pub const OUT_OF_MEMORY: &str = "UNABLE_TO_ACQUIRE_MEMORY";

/// Shared by everything in a session; clones are the same budget.
#[derive(Clone)]
pub struct Budget {
    account: Arc<Account>,
    /// How much of the limit this handle leaves to the others.
    margin: usize,
    backing: Option<Arc<dyn Backing>>,
}

/// Where large buffers come from instead of the process's memory. They are not charged.
///
/// # Safety
/// What `allocate` gives must be writable, aligned to a cache line, and the caller's alone while its owner lives.
pub unsafe trait Backing: Send + Sync {
    fn allocate(&self, size: usize) -> Result<(NonNull<u8>, KeepAlive)>;
}

struct Account {
    limit: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
    pool: Arc<Pool>,
    lender: Option<Box<Lender>>,
}

/// Whether a host lets a budget use so many bytes beyond those in use.
type Lender = dyn Fn(&Budget, usize) -> bool + Send + Sync;

/// Bytes charged to a budget until this is dropped.
pub struct Reservation {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self::of(limit, Arc::default(), None)
    }

    fn of(limit: usize, pool: Arc<Pool>, lender: Option<Box<Lender>>) -> Self {
        Self {
            account: Arc::new(Account { limit: limit.into(), used: 0.into(), peak: 0.into(), pool, lender }),
            margin: 0,
            backing: None,
        }
    }

    /// A new budget that shares this one's idle blocks, and asks `lender` before each charge.
    pub fn borrowing(&self, limit: usize, lender: impl Fn(&Budget, usize) -> bool + Send + Sync + 'static) -> Self {
        Self::of(limit, Arc::clone(&self.account.pool), Some(Box::new(lender)))
    }

    pub fn unlimited() -> Self {
        Self::new(usize::MAX)
    }

    /// The same budget, for a user that can spill, and so must leave `margin` bytes to those that cannot.
    pub fn leaving(&self, margin: usize) -> Self {
        Self { margin, ..self.clone() }
    }

    pub fn backed_by(&self, backing: Arc<dyn Backing>) -> Self {
        Self { backing: Some(backing), ..self.clone() }
    }

    pub(super) fn backing(&self) -> Option<&dyn Backing> {
        self.backing.as_deref()
    }

    pub fn available(&self) -> usize {
        self.limit().saturating_sub(self.used()).saturating_sub(self.margin)
    }

    pub fn limit(&self) -> usize {
        self.account.limit.load(Relaxed)
    }

    pub fn set_limit(&self, limit: usize) {
        self.account.limit.store(limit, Relaxed);
        self.release_idle();
    }

    pub fn used(&self) -> usize {
        self.account.used.load(Relaxed)
    }

    /// The most that was in use since the last call.
    pub fn take_peak(&self) -> usize {
        self.account.peak.swap(self.used(), Relaxed)
    }

    /// Gives pooled blocks back to the system.
    pub fn release_idle(&self) {
        self.account.pool.shrink_to(0);
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let limit = self.limit();
        if self.account.lender.as_ref().is_some_and(|lend| !lend(self, bytes.saturating_add(self.margin))) {
            let used = self.used();
            return Err(error!(OUT_OF_MEMORY, "Unable to acquire {bytes} bytes of memory with {used} in use."));
        }
        let charge = |used: usize| used.checked_add(bytes).filter(|total| *total <= limit.saturating_sub(self.margin));
        let used = self.account.used.fetch_update(Relaxed, Relaxed, charge).map_err(|used| {
            error!(
                OUT_OF_MEMORY,
                "Unable to acquire {bytes} bytes of memory with {used} in use. `sinter.memory.limit` is {limit} bytes."
            )
        })?;
        self.account.peak.fetch_max(used + bytes, Relaxed);
        Ok(Reservation { budget: self.clone(), bytes })
    }

    pub(super) fn pool(&self) -> &Pool {
        &self.account.pool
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
        self.budget.account.used.fetch_sub(self.bytes, Relaxed);
    }
}
