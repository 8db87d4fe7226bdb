//! What `EXPLAIN ANALYZE` and `EXPLAIN CODEGEN` show of a run.

use std::fmt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sinter_core::memory::Budget;

pub(crate) struct Report {
    pub with_code: bool,
    started: Instant,
    budget: Budget,
    used_before: usize,
    entries: Mutex<Vec<Entry>>,
}

/// A pipeline, or a phase that runs between pipelines.
#[derive(Default)]
pub(crate) struct Entry {
    /// Each operator, with the rows that it gave.
    pub steps: Vec<(String, Option<u64>)>,
    pub compiling: Duration,
    pub running: Duration,
    pub is_parallel: bool,
    pub peak_memory: usize,
    pub code: Option<String>,
}

impl Report {
    pub fn new(with_code: bool, budget: &Budget) -> Self {
        budget.take_peak();
        let (started, used_before) = (Instant::now(), budget.used());
        Self { with_code, started, budget: budget.clone(), used_before, entries: Mutex::default() }
    }

    pub fn add(&self, mut entry: Entry) {
        entry.peak_memory = self.budget.take_peak().saturating_sub(self.used_before);
        self.entries.lock().push(entry);
    }

    pub fn add_phase(&self, name: String, started: Instant, is_parallel: bool) {
        self.add(Entry { steps: vec![(name, None)], running: started.elapsed(), is_parallel, ..Entry::default() });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entries, total) = (self.entries.lock(), self.started.elapsed());
        let ms = |time: Duration| time.as_secs_f64() * 1e3;
        for (number, entry) in entries.iter().enumerate() {
            let (running, compiling, memory) = (ms(entry.running), ms(entry.compiling), entry.peak_memory as f64 / 1e6);
            writeln!(f, "({}) {running:.2} ms, compiling {compiling:.2} ms, memory {memory:.1} MB", number + 1)?;
            for (step, rows) in &entry.steps {
                match rows {
                    Some(rows) => writeln!(f, "    {step}: {rows} rows")?,
                    None => writeln!(f, "    {step}")?,
                }
            }
            if let Some(code) = &entry.code {
                writeln!(f, "\n{code}")?;
            }
        }
        let parallel: Duration = entries.iter().filter(|entry| entry.is_parallel).map(|entry| entry.running).sum();
        let compiling = ms(entries.iter().map(|entry| entry.compiling).sum());
        let serial = ms(total.saturating_sub(parallel));
        writeln!(f, "Total {:.2} ms, outside parallel stages {serial:.2} ms, compiling {compiling:.2} ms", ms(total))
    }
}
