//! A record of what ran: queries and jobs, their stages, and each task's thread and time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

/// Older runs are forgotten, so that a stream may be recorded for ever.
const MOST_RUNS: usize = 200;
/// Beyond this many in a stage, a thread's tasks are joined into one span.
const MOST_SPANS: usize = 2000;

#[derive(Default)]
pub struct Profile(Mutex<Runs>);

#[derive(Clone, Default)]
pub struct Runs {
    pub kept: VecDeque<Arc<Run>>,
    pub forgotten: usize,
}

/// One query or action.
pub struct Run {
    pub started: Instant,
    pub thread: Thread,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub title: Option<String>,
    pub plan: String,
    /// In the order in which they ended. Each feeds at most one step, of a later stage.
    pub stages: Vec<Stage>,
    /// The tasks that have ended since the last stage did.
    pub loose_spans: Vec<Span>,
    pub elapsed: Duration,
    unclaimed: Vec<usize>,
}

/// Operators that run fused, or a phase between such stages.
#[derive(Default)]
pub struct Stage {
    pub steps: Vec<Step>,
    /// The RDD that it computes.
    pub rdd: Option<usize>,
    pub compiling: Duration,
    pub running: Duration,
    pub is_parallel: bool,
    pub peak_memory: usize,
    pub code: Option<String>,
    pub spans: Vec<Span>,
}

#[derive(Default)]
pub struct Step {
    pub name: String,
    pub detail: String,
    /// How many it gave.
    pub rows: Option<u64>,
    /// The stages whose output it reads.
    pub inputs: Vec<usize>,
}

pub struct Span {
    pub thread: Thread,
    pub time: Range<Instant>,
    pub tasks: usize,
}

impl Profile {
    pub fn runs(&self) -> Runs {
        self.0.lock().clone()
    }

    pub(crate) fn begin(&self, plan: String) -> Arc<Run> {
        let (run, mut runs) = (Arc::new(Run::new(plan)), self.0.lock());
        if runs.kept.len() == MOST_RUNS {
            runs.kept.pop_front();
            runs.forgotten += 1;
        }
        runs.kept.push_back(Arc::clone(&run));
        run
    }

    /// Names the runs that this thread has begun since then, unless they have names.
    pub fn name_runs(&self, since: Instant, title: &str) {
        let (runs, thread) = (self.0.lock(), thread::current().id());
        for run in runs.kept.iter().filter(|run| run.started >= since && run.thread.id() == thread) {
            run.record().title.get_or_insert_with(|| title.into());
        }
    }
}

impl Run {
    pub fn new(plan: String) -> Self {
        let record = Mutex::new(Record { plan, ..Record::default() });
        Self { started: Instant::now(), thread: thread::current(), record }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock()
    }

    pub fn add_stage(&self, stage: Stage) {
        let record = &mut *self.record();
        record.unclaimed.push(record.stages.len());
        record.stages.push(Stage { spans: std::mem::take(&mut record.loose_spans), ..stage });
        record.elapsed = self.started.elapsed();
    }

    /// Takes those of the stages that feed no step yet for which `is_wanted` holds.
    pub fn claim(&self, is_wanted: impl Fn(usize, &Stage) -> bool) -> Vec<usize> {
        let Record { stages, unclaimed, .. } = &mut *self.record();
        unclaimed.extract_if(.., |index| is_wanted(*index, &stages[*index])).collect()
    }

    pub(crate) fn time_task<T>(&self, task: impl FnOnce() -> T) -> T {
        let (start, outcome, end, thread) = (Instant::now(), task(), Instant::now(), thread::current());
        let Record { loose_spans: spans, elapsed, .. } = &mut *self.record();
        *elapsed = (end - self.started).max(*elapsed);
        let is_full = spans.len() >= MOST_SPANS;
        match spans.iter_mut().rfind(|span| span.thread.id() == thread.id()) {
            Some(last) if is_full => (last.time.end, last.tasks) = (end, last.tasks + 1),
            _ => spans.push(Span { thread, time: start..end, tasks: 1 }),
        }
        outcome
    }
}
