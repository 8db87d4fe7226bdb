//! A task's memory, which Spark's memory manager lends.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use sinter_core::Result;
use sinter_core::memory::Budget;
use sinter_storage::blocks::BlockStore;

use crate::jni::vm::{Action, Global};
use crate::jni::wire::{Reader, Write};

/// Spark is asked for no less at a time.
const STEP: usize = 8 << 20;

/// Holds the broadcast tables, which belong to no task, and the idle blocks of all tasks.
pub static EXECUTOR: LazyLock<Budget> = LazyLock::new(Budget::unlimited);

pub struct Loan {
    /// Is told how much the task wants in all, and answers how much it has.
    lender: Global,
    granted: AtomicUsize,
    /// What can go to disk at any time. The stores own the budget, and so this.
    stores: Mutex<Vec<Weak<BlockStore>>>,
}

impl Loan {
    pub fn new(lender: Global, limit: usize) -> (Arc<Self>, Budget) {
        let loan = Arc::new(Self { lender, granted: 0.into(), stores: Mutex::default() });
        let own = Arc::clone(&loan);
        (
            loan,
            EXECUTOR.borrowing(limit, move |budget, bytes| own.covers(budget, bytes) || own.makes_room(budget, bytes)),
        )
    }

    pub fn may_spill(&self, store: &Arc<BlockStore>) {
        self.stores.lock().push(Arc::downgrade(store));
    }

    /// Spills what can be spilled, and gives up all but the memory that is then in use.
    pub fn shrink(&self, budget: &Budget) -> Result<usize> {
        self.spill()?;
        self.granted.fetch_min(budget.used(), Relaxed);
        Ok(self.granted.load(Relaxed))
    }

    fn spill(&self) -> Result<()> {
        self.stores.lock().iter().filter_map(Weak::upgrade).try_for_each(|store| store.spill())
    }

    fn covers(&self, budget: &Budget, bytes: usize) -> bool {
        let needed = budget.used().saturating_add(bytes);
        if (self.granted.load(Relaxed) + 1..=budget.limit()).contains(&needed) {
            let wanted = needed.next_multiple_of(STEP).min(budget.limit()) as i64;
            // Spark throws here only for a task that is being killed, which is as good as a refusal.
            let answer = self.lender.call_for_bytes(Action::Apply, Some(&wanted.encoded()));
            if let Ok(granted) = answer.and_then(|answer| Reader::plain(&answer).count()) {
                self.granted.store(granted, Relaxed);
            }
        }
        needed <= self.granted.load(Relaxed)
    }

    fn makes_room(&self, budget: &Budget, bytes: usize) -> bool {
        self.spill().is_ok() && self.covers(budget, bytes)
    }
}
