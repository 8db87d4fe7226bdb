//! A compiled pipeline, and running it as an RDD.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;
use sinter_core::memory::{Arena, Budget};
use sinter_core::{KeepAlive, Result};
use sinter_jit::{Effort, Frame, Kernel};
use sinter_rdd::profile::Stage as Entry;
use sinter_rdd::{Rdd, Split, TaskContext};

use super::pace::Pace;
use super::shares::shared_out;
use super::{Feed, Flow, PAUSED, Pipeline, Source, word};
use crate::execution::Execution;
use crate::report::Report;

/// With fewer rows, optimizing a kernel takes longer than it saves.
const FEWEST_OPTIMIZED_ROWS: u64 = 20_000;

/// What one worker's kernels write to. They reach it through [`word::SINK`], so its layout is `repr(C)`.
pub(crate) trait Sink: Send {
    fn begin_morsel(&mut self, _ordinal: usize) -> Result<()> {
        Ok(())
    }

    fn end_batch(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether no worker need read any more rows.
    fn has_enough(&self) -> bool {
        false
    }
}

impl Sink for () {}

pub(crate) struct Stage {
    /// None if there is nothing to read.
    kernel: Option<Arc<Kernel>>,
    source: Arc<dyn Source>,
    morsels: Vec<Range<usize>>,
    /// Each partition's splits: its morsels, or just one if it must be run whole.
    splits: Vec<Range<usize>>,
    whole_partitions: bool,
    first_ordinal: usize,
    words: usize,
    scouts: usize,
    budget: Budget,
    _resources: Vec<KeepAlive>,
    account: Option<Account>,
}

/// A stage's entry in the report, added when the stage is dropped.
struct Account {
    report: Arc<Report>,
    entry: Mutex<Entry>,
    counters: Vec<Option<usize>>,
}

/// A worker's place in a stage.
pub(crate) struct Runner {
    feed: Box<dyn Feed>,
    state: Vec<usize>,
    frame: Frame,
    heap: Arena,
    morsels: Range<usize>,
    is_in_morsel: bool,
    /// What the kernel has not been given of the current batch.
    rest: Range<usize>,
    pace: Pace,
    is_paused: bool,
}

/// What a kernel in a long loop consults.
pub(super) struct Watch<'a> {
    check: &'a dyn Fn() -> Result<()>,
    budget: &'a Budget,
}

pub(super) extern "C" fn look_out(watch: &Watch<'_>, _: usize, frame: &mut Frame) -> i64 {
    let temporaries = frame.arena.allocated_bytes();
    frame.guard(|| (watch.check)().and_then(|()| watch.budget.reserve(temporaries))).is_some().into()
}

impl Execution<'_> {
    /// Compiles each pipeline of a flow that has been ended in a sink.
    pub fn compile(&self, flow: Flow) -> Result<Vec<Stage>> {
        let mut ordinal = 0;
        let stages = flow.pipelines.into_iter().map(|pipeline| {
            let stage = Stage::new(self, pipeline, ordinal)?;
            ordinal += stage.morsels.last().map_or(0, |last| last.end);
            Ok(stage)
        });
        stages.collect()
    }

    /// Runs a flow to its end, or until a sink has enough, and returns the sink of each worker that took part.
    pub fn run<S: Sink>(&self, flow: Flow, new_sink: impl Fn() -> Result<S> + Sync) -> Result<Vec<S>> {
        let scheduler = &self.runtime.scheduler;
        let mut workers: Vec<_> = (0..scheduler.workers()).map(|_| Mutex::new((None, None))).collect();
        let has_enough = AtomicBool::new(false);
        for stage in self.compile(flow)? {
            let started = Instant::now();
            scheduler.run_all(&Draining {
                stage: &stage,
                workers: &workers,
                new_sink: &new_sink,
                has_enough: &has_enough,
            })?;
            stage.account_time(started, stage.split_count());
            for mut runner in workers.iter_mut().filter_map(|worker| worker.get_mut().0.take()) {
                stage.account_rows(&mut runner);
                if runner.heap.size_in_bytes() > 0 {
                    self.strings.lock().push(Arc::new(runner.heap));
                }
            }
        }
        Ok(workers.into_iter().filter_map(|worker| worker.into_inner().1).collect())
    }
}

impl Stage {
    fn new(execution: &Execution<'_>, pipeline: Pipeline, first_ordinal: usize) -> Result<Self> {
        let Pipeline {
            mut e,
            skip,
            max_rows,
            source,
            fan_out,
            weight,
            words,
            scouts,
            entry,
            exit,
            loops,
            resources,
            steps,
            ..
        } = pipeline;
        e.jump(skip);
        for (place, head) in loops.into_iter().map(|inner| (inner.entry, inner.head)).chain([entry]) {
            e.resume(place);
            e.jump(head);
        }
        e.resume(exit);
        e.leave(0);
        let work = fan_out.max(weight).saturating_mul(e.size() as u64);
        let source =
            if e.needs_whole_partitions { source } else { shared_out(source, work, execution.parallel().workers()) };
        let (morsels, whole_partitions) = (source.partitions(), e.needs_whole_partitions);
        let splits = if whole_partitions { (0..morsels.len()).map(|at| at..at + 1).collect() } else { morsels.clone() };
        let is_long = e.expected_rows.max(max_rows / 64) >= FEWEST_OPTIMIZED_ROWS;
        let effort = if is_long { Effort::Full } else { Effort::Quick };
        let code = execution.report.as_ref().filter(|report| report.with_code).map(|_| e.listing());
        let started = Instant::now();
        let mut kernel = None;
        if morsels.iter().any(|morsels| !morsels.is_empty()) {
            let compiled = Arc::new(e.into_builder().finish_unless(effort, &|| execution.runtime.scheduler.check())?);
            // It owns its constants, which count as stable strings.
            execution.strings.lock().push(kernel.insert(compiled).clone());
        }
        let account = execution.report.clone().map(|report| {
            let (steps, counters) = steps.into_iter().unzip();
            let entry = Entry { steps, compiling: started.elapsed(), code, ..Entry::default() };
            Account { report, entry: Mutex::new(entry), counters }
        });
        let budget = execution.budget().clone();
        Ok(Self {
            kernel,
            source,
            morsels,
            splits,
            whole_partitions,
            first_ordinal,
            words,
            scouts,
            budget,
            _resources: resources,
            account,
        })
    }

    pub fn splits(&self) -> &[Range<usize>] {
        &self.splits
    }

    pub fn split_count(&self) -> usize {
        self.splits.last().map_or(0, |last| last.end)
    }

    /// A runner, `idle` if there is one, that stands at the start of `split`.
    pub fn start(&self, idle: Option<Runner>, split: Split) -> Result<Runner> {
        let mut runner = match idle {
            Some(runner) => runner,
            None => Runner {
                feed: Arc::clone(&self.source).feed()?,
                state: vec![0; self.words],
                frame: Frame::default(),
                heap: Arena::new(&self.budget),
                morsels: 0..0,
                is_in_morsel: false,
                rest: 0..0,
                pace: Pace::new(self.scouts > 0),
                is_paused: false,
            },
        };
        runner.frame.partition = split.partition;
        runner.frame.states.clear();
        runner.morsels =
            if self.whole_partitions { self.morsels[split.partition].clone() } else { split.index..split.index + 1 };
        Ok(runner)
    }

    /// Puts a runner back before the first morsel. Its random functions go on from where they were.
    pub fn rewind(&self, runner: &mut Runner) {
        runner.morsels = 0..self.morsels.last().map_or(0, |last| last.end);
    }

    /// Returns whether the split is done; if not, the kernel has paused.
    pub fn advance<S: Sink>(&self, runner: &mut Runner, sink: &mut S, check: &dyn Fn() -> Result<()>) -> Result<bool> {
        let Some(kernel) = &self.kernel else { return Ok(true) };
        let watch = Watch { check, budget: &self.budget };
        loop {
            check()?;
            while !runner.is_paused && runner.rest.is_empty() {
                if runner.is_in_morsel && runner.feed.next(&mut runner.state)? {
                    runner.rest = runner.state[word::START]..runner.state[word::END];
                    continue;
                }
                check()?;
                runner.is_in_morsel = false;
                let Some(turn) = runner.morsels.next() else { return Ok(true) };
                let morsel = if self.whole_partitions { turn } else { self.source.morsel_at(turn) };
                runner.feed.open(morsel, 0..usize::MAX)?;
                runner.is_in_morsel = true;
                runner.state[word::ORDINAL] = self.first_ordinal + morsel;
                sink.begin_morsel(self.first_ordinal + morsel)?;
            }
            if !runner.is_paused {
                let end = runner.rest.end.min(runner.rest.start + runner.pace.rows());
                (runner.state[word::START], runner.state[word::END]) =
                    (std::mem::replace(&mut runner.rest.start, end), end);
            }
            runner.state[word::WATCH] = &raw const watch as usize;
            runner.state[word::SINK] = std::ptr::from_mut(sink) as usize;
            runner.state[word::HEAP] = &raw mut runner.heap as usize;
            let (rows, started) = (runner.state[word::END] - runner.state[word::START], runner.pace.start());
            let mut run = |scout: usize| {
                runner.frame.arena.reset();
                runner.state[word::SCOUT] = scout;
                // SAFETY: the kernel was emitted for this source and sink, and the stage keeps all else that it reads.
                unsafe { kernel.run(&mut runner.frame, runner.state.as_mut_ptr().cast()) }
            };
            if runner.pace.is_scouting && !runner.is_paused {
                // A scout's error may be in a row that a limit never gets to. If not, it comes again.
                (1..=self.scouts).for_each(|scout| drop(run(scout)));
            }
            runner.is_paused = run(0)? == PAUSED;
            if runner.is_paused {
                return Ok(false);
            }
            if let Some(started) = started {
                let arena = &runner.frame.arena;
                runner.pace.record(rows, started.elapsed(), arena.allocated_bytes() - arena.chunk_capacity());
            }
            sink.end_batch()?;
            if sink.has_enough() {
                return Ok(true);
            }
        }
    }

    pub fn account_time(&self, started: Instant, tasks: usize) {
        if let Some(account) = &self.account {
            let mut entry = account.entry.lock();
            entry.running += started.elapsed();
            entry.is_parallel |= tasks > 1;
        }
    }

    pub fn account_rows(&self, runner: &mut Runner) {
        let Some(account) = &self.account else { return };
        for (step, counter) in account.entry.lock().steps.iter_mut().zip(&account.counters) {
            if let (Some(rows), Some(counter)) = (&mut step.rows, counter) {
                *rows += std::mem::take(&mut runner.state[*counter]) as u64;
            }
        }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.report.add(std::mem::take(self.entry.get_mut()));
    }
}

/// A stage whose output stays in its workers' sinks.
struct Draining<'a, S> {
    stage: &'a Stage,
    workers: &'a [Mutex<(Option<Runner>, Option<S>)>],
    new_sink: &'a (dyn Fn() -> Result<S> + Sync),
    has_enough: &'a AtomicBool,
}

impl<S: Sink> Rdd for Draining<'_, S> {
    type Output = ();

    fn partitions(&self) -> &[Range<usize>] {
        &self.stage.splits
    }

    fn compute(&self, split: Split, task: &TaskContext<'_>) -> Result<()> {
        if self.has_enough.load(Relaxed) {
            return Ok(());
        }
        let (runner, sink) = &mut *self.workers[task.worker()].lock();
        let started = self.stage.start(runner.take(), split)?;
        let sink = if let Some(sink) = sink { sink } else { sink.insert((self.new_sink)()?) };
        self.stage.advance(runner.insert(started), sink, &|| task.check())?;
        if sink.has_enough() {
            self.has_enough.store(true, Relaxed);
        }
        Ok(())
    }
}
