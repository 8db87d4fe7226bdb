//! One attempt at one partition.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sinter_core::{Error, Result};

use super::shared::Updates;
use super::stage::Job;

thread_local! {
    static CURRENT: RefCell<Option<Task>> = const { RefCell::new(None) };
}

/// Spark's `TaskContext`.
#[derive(Clone)]
pub struct Task(Rc<Attempt>);

struct Attempt {
    job: Arc<Job>,
    /// Set once the stage has no use for this task: another attempt has won, or another partition has failed.
    is_moot: Arc<AtomicBool>,
    partition: usize,
    number: usize,
    worker: usize,
    failure: RefCell<Option<Error>>,
    updates: RefCell<Updates>,
}

impl Task {
    pub(super) fn new(
        job: &Arc<Job>,
        is_moot: &Arc<AtomicBool>,
        partition: usize,
        number: usize,
        worker: usize,
    ) -> Self {
        let (job, is_moot) = (Arc::clone(job), Arc::clone(is_moot));
        let (failure, updates) = Default::default();
        Self(Rc::new(Attempt { job, is_moot, partition, number, worker, failure, updates }))
    }

    /// A task that this one runs itself, to make up for a lost output of an earlier stage.
    pub(super) fn nested(&self, partition: usize) -> Self {
        Self::new(&self.0.job, &self.0.is_moot, partition, self.0.number + 1, self.0.worker)
    }

    /// The task that is running on this thread.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub fn partition(&self) -> usize {
        self.0.partition
    }

    /// Counted from zero. A speculative copy counts as a later attempt.
    pub fn attempt(&self) -> usize {
        self.0.number
    }

    /// Below the session's number of threads.
    pub fn worker(&self) -> usize {
        self.0.worker
    }

    /// Fails if the task has failed, was cancelled or is of no more use. A long closure calls this from time to time.
    pub fn check(&self) -> Result<()> {
        if let Some(error) = &*self.0.failure.borrow() {
            return Err(error.clone());
        }
        if self.0.is_moot.load(Relaxed) {
            return Err(Error::new("SPARK_JOB_CANCELLED", "The task's result is not needed."));
        }
        self.0.job.scheduler.check()
    }

    /// Makes the attempt fail, whatever it goes on to return. The first error stands.
    pub fn fail(&self, error: Error) {
        self.0.failure.borrow_mut().get_or_insert(error);
    }

    pub(super) fn job(&self) -> &Job {
        &self.0.job
    }

    pub(super) fn updates(&self) -> &RefCell<Updates> {
        &self.0.updates
    }

    /// Runs `body` as this thread's task.
    pub(super) fn run<R>(&self, body: impl FnOnce(&Task) -> Result<R>) -> Result<(R, Updates)> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = self.check().and_then(|()| Error::catch(|| body(self)));
        CURRENT.set(outer);
        // Input that ended early may be why the body failed, so that comes first.
        self.check()?;
        Ok((result?, self.0.updates.take()))
    }
}
