//! What `EXPLAIN ANALYZE`, `EXPLAIN CODEGEN` and a profile show of a run.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sinter_catalyst::logical::Plan;
use sinter_core::memory::Budget;
use sinter_rdd::profile::{Run, Stage, Step};

pub(crate) struct Report {
    pub with_code: bool,
    run: Arc<Run>,
    budget: Budget,
    used_before: usize,
    /// The operators that are being opened, each with how many stages had ended before it was.
    opening: Mutex<Vec<(Plan, usize)>>,
}

impl Report {
    pub fn new(run: Arc<Run>, with_code: bool, budget: &Budget) -> Self {
        budget.take_peak();
        Self { with_code, run, budget: budget.clone(), used_before: budget.used(), opening: Mutex::default() }
    }

    pub fn while_opening<T>(&self, plan: &Plan, open: impl FnOnce() -> T) -> T {
        let stages = self.run.record().stages.len();
        self.opening.lock().push((plan.clone(), stages));
        let outcome = open();
        self.opening.lock().pop();
        outcome
    }

    /// A step of the operator that is being opened. It reads the stages that have run for that operator.
    pub fn step(&self, name: String, rows: Option<u64>) -> Step {
        let opening = self.opening.lock();
        let (plan, first) = opening.last().map_or((None, 0), |(plan, first)| (Some(plan), *first));
        let detail = plan.filter(|_| self.with_code).map(|plan| plan.operator().to_string()).unwrap_or_default();
        Step { name, detail, rows, inputs: self.run.claim(|index, _| index >= first) }
    }

    pub fn add(&self, stage: Stage) {
        self.run.add_stage(Stage { peak_memory: self.budget.take_peak().saturating_sub(self.used_before), ..stage });
    }

    pub fn add_phase(&self, name: String, started: Instant, is_parallel: bool) {
        let running = started.elapsed();
        self.add(Stage { steps: vec![self.step(name, None)], running, is_parallel, ..Stage::default() });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stages, total) = (&self.run.record().stages, self.run.started.elapsed());
        let ms = |time: Duration| time.as_secs_f64() * 1e3;
        for (number, stage) in stages.iter().enumerate() {
            let (running, compiling, memory) = (ms(stage.running), ms(stage.compiling), stage.peak_memory as f64 / 1e6);
            writeln!(f, "({}) {running:.2} ms, compiling {compiling:.2} ms, memory {memory:.1} MB", number + 1)?;
            for Step { name, rows, .. } in &stage.steps {
                match rows {
                    Some(rows) => writeln!(f, "    {name}: {rows} rows")?,
                    None => writeln!(f, "    {name}")?,
                }
            }
            if let Some(code) = &stage.code {
                writeln!(f, "\n{code}")?;
            }
        }
        let parallel: Duration = stages.iter().filter(|stage| stage.is_parallel).map(|stage| stage.running).sum();
        let compiling = ms(stages.iter().map(|stage| stage.compiling).sum());
        let serial = ms(total.saturating_sub(parallel));
        writeln!(f, "Total {:.2} ms, outside parallel stages {serial:.2} ms, compiling {compiling:.2} ms", ms(total))
    }
}
