//! How far the running stages have come.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

/// The tasks of the stages that are running. A query runs one stage after another, and each starts from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub finished_tasks: usize,
    pub tasks: usize,
}

/// A stage's share of its scheduler's [`Progress`], until it is dropped.
pub struct Tally {
    all: Arc<Mutex<Progress>>,
    finished: AtomicUsize,
    tasks: usize,
}

impl Tally {
    pub(crate) fn new(all: &Arc<Mutex<Progress>>, tasks: usize) -> Self {
        all.lock().tasks += tasks;
        Self { all: Arc::clone(all), finished: 0.into(), tasks }
    }

    pub fn finish_task(&self) {
        self.finished.fetch_add(1, Relaxed);
        self.all.lock().finished_tasks += 1;
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        let mut all = self.all.lock();
        all.finished_tasks -= *self.finished.get_mut();
        all.tasks -= self.tasks;
    }
}
