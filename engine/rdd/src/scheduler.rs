//! Runs each stage as a job.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use sinter_core::{Error, Parallel, Result};

use crate::job::{Job, Task};
use crate::pool::Pool;
use crate::profile::{Profile, Run};
use crate::{Cancellation, Progress, Rdd, Split, Tally, TaskContext};

/// Clones share their threads, which start with the first job of several tasks and end with the last clone.
#[derive(Clone)]
pub struct Scheduler {
    pool: Arc<Pool>,
    cancellation: Option<Cancellation>,
    progress: Arc<Mutex<Progress>>,
    profile: Weak<Profile>,
    run: Option<Arc<Run>>,
}

impl Scheduler {
    /// `threads` includes the thread that submits a job.
    pub fn new(threads: usize) -> Self {
        Self {
            pool: Arc::new(Pool::new(threads)),
            cancellation: None,
            progress: Arc::default(),
            profile: Weak::new(),
            run: None,
        }
    }

    /// A scheduler on the same threads, whose jobs fail once `cancellation` is set.
    pub fn with_cancellation(&self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self.clone() }
    }

    /// A scheduler on the same threads, whose runs go into `profile` for as long as that lives.
    pub fn with_profile(&self, profile: &Arc<Profile>) -> Self {
        Self { profile: Arc::downgrade(profile), ..self.clone() }
    }

    /// A scheduler for one query or action. If there is a profile, its tasks go into a new run there.
    pub fn for_run(&self, plan: impl FnOnce() -> String) -> Self {
        Self { run: self.profile.upgrade().map(|profile| profile.begin(plan())), ..self.clone() }
    }

    pub fn current_run(&self) -> Option<&Arc<Run>> {
        self.run.as_ref()
    }

    /// Gives a title to the runs that `body` begins on this thread.
    pub fn titled<T>(&self, title: Option<&str>, body: impl FnOnce() -> T) -> T {
        let Some((title, profile)) = title.zip(self.profile.upgrade()) else { return body() };
        let (start, outcome) = (Instant::now(), body());
        profile.name_runs(start, title);
        outcome
    }

    pub fn workers(&self) -> usize {
        self.pool.workers()
    }

    /// Of the stages on these threads.
    pub fn progress(&self) -> Progress {
        *self.progress.lock()
    }

    /// For a stage that runs a few splits at a time. [`Self::run_all`] counts by itself.
    pub fn tally(&self, tasks: usize) -> Tally {
        Tally::new(&self.progress, tasks)
    }

    /// Fails once cancelled. For long work outside any job.
    pub fn check(&self) -> Result<()> {
        self.cancellation.as_ref().map_or(Ok(()), Cancellation::check)
    }

    /// The output of every split, in order.
    pub fn run_all<R: Rdd>(&self, rdd: &R) -> Result<Vec<R::Output>> {
        self.run_stage(rdd, rdd.split_count(), &|position| position, Some(self.tally(rdd.split_count())))
    }

    /// The outputs of the given splits, in the order given.
    pub fn run_splits<R: Rdd>(&self, rdd: &R, splits: &[usize]) -> Result<Vec<R::Output>> {
        if let Some(split) = splits.iter().find(|split| **split >= rdd.split_count()) {
            return Err(Error::internal(format_args!("no split {split} among {}", rdd.split_count())));
        }
        self.run_stage(rdd, splits.len(), &|position| splits[position], None)
    }

    fn run_stage<R: Rdd>(
        &self,
        rdd: &R,
        count: usize,
        index_at: &(dyn Fn(usize) -> usize + Sync),
        tally: Option<Tally>,
    ) -> Result<Vec<R::Output>> {
        let partitions = rdd.partitions();
        let split_at = |position| {
            let index = index_at(position);
            Split { partition: partitions.partition_point(|splits| splits.end <= index), index }
        };
        let has_locations = count > 1 && (0..partitions.len()).any(|partition| rdd.location(partition).is_some());
        let placement = has_locations
            .then(|| Placement::new(self.workers(), (0..count).map(|at| rdd.location(split_at(at).partition))));
        let outputs: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
        self.run_job(count, &|position, task| {
            let position = placement.as_ref().map_or(position, |placement| placement.take(task.worker()));
            let output = rdd.compute(split_at(position), task)?;
            *outputs[position].lock() = Some(output);
            tally.iter().for_each(Tally::finish_task);
            Ok(())
        })?;
        Ok(outputs.into_iter().filter_map(Mutex::into_inner).collect())
    }

    fn run_job(&self, count: usize, task: &Task<'_>) -> Result<()> {
        let timed =
            self.run.as_ref().map(|run| move |index, context: &TaskContext<'_>| run.time_task(|| task(index, context)));
        let job = Job::new(count, timed.as_ref().map_or(task, |timed| timed), self.cancellation.as_ref());
        self.pool.run(&job);
        job.finish()
    }
}

impl Parallel for Scheduler {
    fn workers(&self) -> usize {
        self.pool.workers()
    }

    fn run(&self, count: usize, task: &(dyn Fn(usize, usize) -> Result<()> + Sync)) -> Result<()> {
        self.run_job(count, &|index, context: &TaskContext<'_>| task(index, context.worker()))
    }
}

/// A job's unstarted tasks by the worker that they prefer; the last queue holds those that prefer none.
struct Placement(Mutex<Vec<VecDeque<usize>>>);

impl Placement {
    fn new(workers: usize, locations: impl Iterator<Item = Option<usize>>) -> Self {
        let mut queues = vec![VecDeque::new(); workers + 1];
        for (position, location) in locations.enumerate() {
            queues[location.unwrap_or(workers).min(workers)].push_back(position);
        }
        Self(Mutex::new(queues))
    }

    fn take(&self, worker: usize) -> usize {
        let mut queues = self.0.lock();
        let own = queues[worker].pop_front();
        own.or_else(|| queues.iter_mut().rev().find_map(VecDeque::pop_front)).expect("a task for each turn")
    }
}
