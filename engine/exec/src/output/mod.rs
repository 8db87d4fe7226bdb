//! Rows that leave the kernels as batches of columns.

mod collector;
mod relay;
mod standing;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use sinter_catalyst::logical::{Operator, Plan};
use sinter_core::memory::Budget;
use sinter_core::{Batch, Error, Format, Result, with_stack};
use sinter_functions::Attribute;
use sinter_rdd::{Rdd, Scheduler, Split, Tally, TaskContext};

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{Flow, Runner, Stage};
use crate::spill::Writer;
use collector::{Collector, Shape};
pub use standing::Standing;

/// How far the workers may get ahead of the reader, in splits for each.
const MOST_SPLITS_AHEAD: usize = 32;
/// A wave is made smaller if it gives more bytes than this many paused tasks for each worker hold.
const MOST_PAUSES_AHEAD: usize = 8;

/// Runs pipelines a wave of splits at a time, and gives their rows in order. No worker waits between waves.
pub(crate) struct Stream {
    scheduler: Scheduler,
    shape: Shape,
    stages: VecDeque<Stage>,
    /// The first stage's splits from `first_split` on, as far as they have been started.
    tasks: VecDeque<Mutex<Task>>,
    first_split: usize,
    tally: Option<Tally>,
    idle: Mutex<Vec<(Runner, Collector)>>,
    wave: usize,
    /// The rows still to give, counting those to skip.
    wanted: u64,
    skipped: u64,
}

#[derive(Default)]
struct Task {
    batches: Vec<Batch>,
    bytes: usize,
    paused: Option<(Runner, Collector)>,
    /// An error waits here until the rows before it have been read, since a limit may never get to it.
    outcome: Option<Result<()>>,
}

impl Execution<'_> {
    /// The first `limit` rows of `plan`.
    pub fn stream(&mut self, plan: &Plan, columns: &[Attribute], limit: Option<u64>) -> Result<Stream> {
        let mut passed = plan;
        while matches!(passed.operator(), Operator::Project(named) if named.iter().all(|column| column.expr.as_column() == Some(column.attribute.id)))
        {
            passed = passed.input();
        }
        if let Operator::Limit { offset, limit: own } = *passed.operator() {
            let limit = limit.into_iter().chain(own).min().map(|limit| limit.saturating_add(offset));
            let mut stream = with_stack(|| self.stream(passed.input(), columns, limit))?;
            stream.skipped = stream.skipped.saturating_add(offset);
            return Ok(stream);
        }
        let mut demand = Demand::of(columns);
        demand.enough_rows = limit;
        let mut flow = if limit == Some(0) { self.open_nothing(plan) } else { self.open(plan, demand)? };
        let shape = Shape::emit(self, &mut flow, columns, limit);
        Ok(Stream {
            scheduler: self.runtime.scheduler.clone(),
            shape,
            stages: self.compile(flow)?.into(),
            tasks: VecDeque::new(),
            first_split: 0,
            tally: None,
            idle: Mutex::default(),
            wave: if limit.is_some() { 1 } else { 4 * self.parallel().workers() },
            wanted: limit.unwrap_or(u64::MAX),
            skipped: 0,
        })
    }

    /// Writes all rows of a flow, and returns the formats of its columns.
    pub fn drain(&self, mut flow: Flow, columns: &[Attribute], writer: &Arc<Writer>) -> Result<Arc<[Format]>> {
        let shape = Shape::emit(self, &mut flow, columns, None);
        let collectors = self.run(flow, || Collector::new(&shape, Some(Arc::clone(writer))))?;
        collectors.into_iter().try_for_each(|mut collector| collector.take().map(drop))?;
        Ok(shape.formats)
    }
}

impl Stream {
    pub fn charge_to(&mut self, budget: &Budget) {
        self.shape.budget = budget.clone();
    }

    pub fn formats(&self) -> &[Format] {
        &self.shape.formats
    }

    pub fn collect(mut self) -> Result<Vec<Batch>> {
        let mut all = Vec::new();
        loop {
            match self.next_batches()? {
                batches if batches.is_empty() => return Ok(all),
                batches => all.extend(batches),
            }
        }
    }

    /// None are empty, and there are none at the end.
    pub fn next_batches(&mut self) -> Result<Vec<Batch>> {
        let mut ready = Vec::new();
        while self.wanted > 0 && !self.stages.is_empty() {
            let failure = self.take_ready(&mut ready)?;
            if !ready.is_empty() || self.wanted == 0 {
                break;
            }
            if let Some(error) = failure {
                return Err(error);
            }
            if self.first_split == self.stages[0].split_count() {
                self.stages.pop_front();
                self.idle.get_mut().clear();
                (self.first_split, self.tally) = (0, None);
            } else {
                self.run_wave()?;
            }
        }
        Ok(ready)
    }

    /// Takes the batches that no unfinished task comes before, and returns the error that follows them.
    fn take_ready(&mut self, ready: &mut Vec<Batch>) -> Result<Option<Error>> {
        while let Some(task) = self.tasks.front_mut().map(Mutex::get_mut) {
            for batch in task.batches.drain(..) {
                let end = self.wanted.min(batch.rows as u64);
                let start = self.skipped.min(end);
                (self.wanted, self.skipped) = (self.wanted - end, self.skipped - start);
                if start < end {
                    ready.push(batch.slice(start as usize..end as usize, &self.shape.budget)?);
                }
            }
            match &task.outcome {
                Some(Ok(())) => self.first_split += 1,
                Some(Err(error)) => return Ok(Some(error.clone())),
                None => break,
            }
            self.tasks.pop_front();
        }
        Ok(None)
    }

    fn run_wave(&mut self) -> Result<()> {
        let (stage, workers, started) = (&self.stages[0], self.scheduler.workers(), Instant::now());
        self.tally.get_or_insert_with(|| self.scheduler.tally(stage.split_count()));
        let length = self.wave.min(stage.split_count() - self.first_split).max(self.tasks.len());
        self.tasks.resize_with(length, Mutex::default);
        let is_due = |task: &Task| task.outcome.is_none() && task.batches.is_empty();
        let due = (0..length).filter(|at| is_due(&self.tasks[*at].lock())).map(|at| self.first_split + at);
        let due: Vec<_> = due.collect();
        self.scheduler.run_splits(self, &due)?;
        stage.account_time(started, due.len());
        let most = MOST_PAUSES_AHEAD * self.shape.bytes_before_pause;
        self.wave = match self.tasks.iter_mut().map(|task| task.get_mut().bytes).sum::<usize>() / workers {
            bytes if bytes > most => (self.wave / 2).max(workers),
            bytes if bytes > most / 4 => self.wave,
            _ => (4 * self.wave).min(MOST_SPLITS_AHEAD * workers),
        };
        Ok(())
    }
}

impl Rdd for Stream {
    type Output = ();

    fn partitions(&self) -> &[Range<usize>] {
        self.stages[0].splits()
    }

    fn compute(&self, split: Split, context: &TaskContext<'_>) -> Result<()> {
        let (stage, task) = (&self.stages[0], &mut *self.tasks[split.index - self.first_split].lock());
        let (mut runner, mut collector) = match task.paused.take() {
            Some(paused) => paused,
            None => {
                let (runner, collector) = self.idle.lock().pop().unzip();
                (stage.start(runner, split)?, collector.map_or_else(|| Collector::new(&self.shape, None), Ok)?)
            }
        };
        let outcome = stage.advance(&mut runner, &mut collector, &|| context.check());
        stage.account_rows(&mut runner);
        (task.batches, task.bytes) = collector.take()?;
        match outcome {
            Ok(false) => task.paused = Some((runner, collector)),
            Ok(true) => {
                task.outcome = Some(Ok(()));
                self.tally.iter().for_each(Tally::finish_task);
                self.idle.lock().push((runner, collector));
            }
            Err(error) => task.outcome = Some(Err(error)),
        }
        Ok(())
    }
}
