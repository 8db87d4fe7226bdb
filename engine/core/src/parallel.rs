//! Threads and stacks, for layers below the scheduler.

use parking_lot::Mutex;

use crate::Result;

/// Runs independent tasks on a session's workers.
pub trait Parallel: Sync {
    fn workers(&self) -> usize;

    /// Calls `task(index, worker)` for each index below `count`, and stops at the first error.
    /// No two calls at once share a `worker`, which is below [`Self::workers`].
    fn run(&self, count: usize, task: &(dyn Fn(usize, usize) -> Result<()> + Sync)) -> Result<()>;
}

impl dyn Parallel + '_ {
    /// The results of `task`, in the order of `items`.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
        self.run(slots.len(), &|index, _| {
            let (item, result) = &mut *slots[index].lock();
            *result = item.take().map(&task).transpose()?;
            Ok(())
        })?;
        Ok(slots.into_iter().filter_map(|slot| slot.into_inner().1).collect())
    }
}

/// Runs tasks one by one on the calling thread.
pub struct Serial;

impl Parallel for Serial {
    fn workers(&self) -> usize {
        1
    }

    fn run(&self, count: usize, task: &(dyn Fn(usize, usize) -> Result<()> + Sync)) -> Result<()> {
        (0..count).try_for_each(|index| task(index, 0))
    }
}

/// Runs one step of a recursion over user input, on a new stack segment if the host's is nearly used up.
#[inline]
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    with_stack_for(0, step)
}

/// Like [`with_stack`], for a step whose own frame takes `bytes`.
#[inline]
pub fn with_stack_for<T>(bytes: usize, step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(bytes + (160 << 10), bytes + (4 << 20), step)
}
