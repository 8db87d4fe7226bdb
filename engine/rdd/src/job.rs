//! One stage's tasks: who runs which, and how they end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sinter_core::{Error, Result, error};

/// Stops the jobs of every [`Scheduler`](crate::Scheduler) that carries it. Clones are the same switch.
#[derive(Clone, Debug, Default)]
pub struct Cancellation {
    switch: Arc<AtomicBool>,
    deadline: Option<(Instant, Duration)>,
}

impl Cancellation {
    /// The same switch, whose jobs also fail once `timeout` has passed.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        let deadline = Instant::now().checked_add(timeout).map(|deadline| (deadline, timeout));
        Self { switch: Arc::clone(&self.switch), deadline }
    }

    pub fn cancel(&self) {
        self.switch.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.switch.load(Relaxed)
    }

    /// Fails once cancelled, or past the deadline.
    pub fn check(&self) -> Result<()> {
        match self.deadline {
            _ if self.is_cancelled() => Err(Error::new("SPARK_JOB_CANCELLED", "The job was cancelled.")),
            Some((deadline, timeout)) if Instant::now() >= deadline => Err(error!(
                "QUERY_TIMEOUT",
                "The query ran for longer than sinter.query.timeout, which is {timeout:?}."
            )),
            _ => Ok(()),
        }
    }
}

/// What a running task knows of itself.
pub struct TaskContext<'a> {
    job: &'a Job<'a>,
    index: usize,
    worker: usize,
}

impl TaskContext<'_> {
    /// Below the scheduler's `workers()`, and shared with no task of this job that runs at the same time.
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// Fails if the job was cancelled or an earlier task has failed. A long task calls this from time to time.
    pub fn check(&self) -> Result<()> {
        if self.job.first_failed.load(Relaxed) < self.index {
            return Err(Error::new("SPARK_JOB_CANCELLED", "An earlier task of the job failed."));
        }
        self.job.cancellation.map_or(Ok(()), Cancellation::check)
    }
}

pub(crate) type Task<'a> = dyn Fn(usize, &TaskContext<'_>) -> Result<()> + Sync + 'a;

pub(crate) struct Job<'a> {
    task: &'a Task<'a>,
    count: usize,
    cancellation: Option<&'a Cancellation>,
    next: AtomicUsize,
    first_failed: AtomicUsize,
    error: Mutex<Option<Error>>,
}

impl<'a> Job<'a> {
    pub fn new(count: usize, task: &'a Task<'a>, cancellation: Option<&'a Cancellation>) -> Self {
        Self { task, count, cancellation, next: 0.into(), first_failed: usize::MAX.into(), error: Mutex::new(None) }
    }

    /// The tasks that no one has started.
    pub fn waiting(&self) -> usize {
        self.count.saturating_sub(self.next.load(Relaxed))
    }

    /// Returns false if there was no task left to run.
    pub fn run_next(&self, worker: usize) -> bool {
        let index = self.next.fetch_add(1, Relaxed);
        if index >= self.count {
            return false;
        }
        let context = TaskContext { job: self, index, worker };
        if let Err(error) = context.check().and_then(|()| Error::catch(|| (self.task)(index, &context))) {
            // Every earlier task has started and will finish, so the error kept does not depend on timing.
            self.next.fetch_max(self.count, Relaxed);
            let mut kept = self.error.lock();
            if index < self.first_failed.fetch_min(index, Relaxed) {
                *kept = Some(error);
            }
        }
        true
    }

    pub fn finish(self) -> Result<()> {
        self.error.into_inner().map_or(Ok(()), Err)
    }
}
