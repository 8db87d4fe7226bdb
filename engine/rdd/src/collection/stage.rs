//! Runs a stage's tasks on the scheduler, with retries and speculative copies.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sinter_core::{Error, Result, Settings};

use super::shared::Updates;
use super::{BlockManager, Lineage, Task};
use crate::blocks::BLOCK_LOST;
use crate::{Scheduler, Split, TaskContext, profile};

/// A lost block is no fault of the task that wanted it, so it has a count of its own.
const MOST_LOST_BLOCKS: usize = 1000;
/// As in Spark, a straggler has run for three times as long as the median task, and for at least this long.
const LEAST_STRAGGLING: Duration = Duration::from_millis(100);
const STRAGGLING_FACTOR: u32 = 3;

/// What one action runs on, fixed when it starts.
#[derive(Clone)]
pub(super) struct Job {
    pub scheduler: Scheduler,
    pub settings: Arc<Settings>,
    pub blocks: BlockManager,
}

type Body<'a, R> = &'a (dyn Fn(&Task) -> Result<R> + Sync);

struct Stage<'a, R> {
    job: Arc<Job>,
    lineage: &'a Lineage,
    body: Body<'a, R>,
    /// One for each slot, and then one for each worker that may watch for stragglers.
    splits: Vec<Range<usize>>,
    slots: Vec<Slot<R>>,
}

struct Slot<R> {
    partition: usize,
    is_settled: Arc<AtomicBool>,
    progress: Mutex<Progress<R>>,
}

enum Progress<R> {
    Waiting,
    /// Since when, if a copy may still be started.
    Running(Option<Instant>),
    Finished(R, Updates, Duration),
    Failed(Error),
}

impl Job {
    /// The memory in which one task may combine, sort or buffer values.
    pub fn task_bytes(&self) -> usize {
        self.blocks.budget().limit() / 4 / self.scheduler.workers()
    }

    fn recording<T>(&self, lineage: &Lineage, stage: impl FnOnce() -> T) -> T {
        let Some(run) = self.scheduler.current_run() else { return stage() };
        let budget = self.blocks.budget();
        budget.take_peak();
        let (used_before, started, outcome) = (budget.used(), Instant::now(), stage());
        let (running, peak_memory) = (started.elapsed(), budget.take_peak().saturating_sub(used_before));
        let (steps, rdd) = (lineage.steps(run), Some(lineage.id));
        run.add_stage(profile::Stage { steps, rdd, running, peak_memory, ..Default::default() });
        outcome
    }

    /// The result of one attempt at each partition, with what that attempt added to accumulators.
    pub fn run<R: Send>(
        &self,
        lineage: &Lineage,
        partitions: &[usize],
        body: Body<'_, R>,
    ) -> Result<Vec<(R, Updates)>> {
        let slot = |&partition| Slot { partition, is_settled: Arc::default(), progress: Mutex::new(Progress::Waiting) };
        let watchers = if self.settings.speculation { self.scheduler.workers() - 1 } else { 0 };
        let stage = Stage {
            job: Arc::new(self.clone()),
            lineage,
            body,
            splits: (0..partitions.len() + watchers).map(|index| index..index + 1).collect(),
            slots: partitions.iter().map(slot).collect(),
        };
        self.recording(lineage, || self.scheduler.run_all(&stage))?;
        let outcomes = stage.slots.into_iter().filter_map(|slot| match slot.progress.into_inner() {
            Progress::Finished(result, updates, _) => Some(Ok((result, updates))),
            Progress::Failed(error) => Some(Err(error)),
            Progress::Waiting | Progress::Running(_) => None,
        });
        outcomes.collect()
    }
}

impl<R: Send> crate::Rdd for Stage<'_, R> {
    type Output = ();

    fn partitions(&self) -> &[Range<usize>] {
        &self.splits
    }

    /// With watchers, splits must start in order.
    fn location(&self, index: usize) -> Option<usize> {
        self.lineage.location.as_ref().filter(|_| !self.job.settings.speculation)?(self.slots[index].partition)
    }

    fn compute(&self, split: Split, context: &TaskContext<'_>) -> Result<()> {
        let Some(slot) = self.slots.get(split.index) else { return self.speculate(context.worker()) };
        let start = self.job.settings.speculation.then(Instant::now);
        *slot.progress.lock() = Progress::Running(start);
        if let Err(error) = self.attempt_until_done(slot, start, context.worker()) {
            self.job.scheduler.check()?;
            if !slot.is_settled.swap(true, Relaxed) {
                *slot.progress.lock() = Progress::Failed(error);
                self.slots.iter().for_each(|other| other.is_settled.store(true, Relaxed));
            }
        }
        Ok(())
    }
}

impl<R> Stage<'_, R> {
    fn attempt_until_done(&self, slot: &Slot<R>, start: Option<Instant>, worker: usize) -> Result<()> {
        let (mut failures, mut losses) = (0, 0);
        while let Err(error) = self.attempt(slot, failures + losses, start, worker) {
            *(if error.condition() == BLOCK_LOST { &mut losses } else { &mut failures }) += 1;
            if failures == self.job.settings.task_max_failures
                || losses == MOST_LOST_BLOCKS
                || error.condition() == "SPARK_JOB_CANCELLED"
            {
                let (partition, name, attempts) = (slot.partition, &self.lineage.name, failures + losses);
                let message = format!("Partition {partition} of `{name}` failed {attempts} times: {}", error.message());
                let is_panic = error.condition() == "INTERNAL_ERROR";
                return Err(Error::new(if is_panic { "TASK_FAILED" } else { error.condition() }, message));
            }
            log::warn!("Partition {} of `{}` is tried again after {error}", slot.partition, self.lineage.name);
        }
        Ok(())
    }

    fn attempt(&self, slot: &Slot<R>, number: usize, start: Option<Instant>, worker: usize) -> Result<()> {
        let (result, updates) =
            Task::new(&self.job, &slot.is_settled, slot.partition, number, worker).run(self.body)?;
        if !slot.is_settled.swap(true, Relaxed) {
            *slot.progress.lock() =
                Progress::Finished(result, updates, start.map_or(Duration::ZERO, |at| at.elapsed()));
        }
        Ok(())
    }

    /// Lets a worker with nothing left to start watch the running tasks, and race those that straggle.
    fn speculate(&self, worker: usize) -> Result<()> {
        loop {
            self.job.scheduler.check()?;
            let (mut times, mut running) = (Vec::new(), Vec::new());
            for slot in &self.slots {
                let is_open = !slot.is_settled.load(Relaxed);
                match *slot.progress.lock() {
                    Progress::Finished(.., time) => times.push(time),
                    Progress::Running(Some(start)) if is_open => running.push((start, slot)),
                    Progress::Waiting if is_open => running.push((Instant::now(), slot)),
                    _ => {}
                }
            }
            times.sort_unstable();
            let Some((start, slot)) = running.into_iter().min_by_key(|(start, _)| *start) else { return Ok(()) };
            let median = times.get(times.len() / 2);
            if median.is_none_or(|median| start.elapsed() < LEAST_STRAGGLING.max(*median * STRAGGLING_FACTOR)) {
                std::thread::sleep(Duration::from_millis(1));
            } else if slot.claim_copy() {
                // If the copy fails, the original goes on.
                self.attempt(slot, 1, Some(Instant::now()), worker).ok();
            }
        }
    }
}

impl<R> Slot<R> {
    fn claim_copy(&self) -> bool {
        match &mut *self.progress.lock() {
            Progress::Running(start) => start.take().is_some(),
            _ => false,
        }
    }
}
