//! Relational operators: each one's code generator beside its run-time structure.
//!
//! A plan unfolds as it runs. *Opening* an operator gives a flow: pipelines whose kernels are emitted up to that
//! operator. A streaming operator adds its code to each of them. A breaker ends them in a sink, runs them, and starts a
//! new pipeline over what came out, so each kernel is compiled when the facts about its inputs are known.
//!
//! ```
//! use sinter_catalyst::logical::{Named, Plan, Query};
//! use sinter_core::{Datum, Repr, memory::Budget};
//! use sinter_exec::{Runtime, execute};
//! use sinter_functions::Expr;
//!
//! let root = Plan::one_row().project(vec![Named::fresh("answer", Expr::int(42))]);
//! let scheduler = sinter_rdd::Scheduler::new(1);
//! let runtime = Runtime { scheduler, budget: Budget::unlimited(), settings: Default::default() };
//! let batches = execute(Query { root, shared: vec![], scalars: vec![] }, runtime).next_batches()?;
//! assert_eq!(batches[0].get(0, 0, Repr::Int), Datum::Int(42));
//! # Ok::<(), sinter_core::Error>(())
//! ```

mod aggregate;
mod batched;
mod demand;
mod execution;
mod join;
mod keyset;
mod meter;
mod output;
mod pipeline;
mod report;
mod rows;
mod scan;
mod sort;
mod spill;
mod streaming;
mod subplans;
mod window;

use std::sync::Arc;

use sinter_catalyst::logical::Query;
use sinter_core::memory::Budget;
use sinter_core::table::FALSE_STATISTICS;
use sinter_core::{Batch, Error, Result, Settings};
use sinter_rdd::Scheduler;
use sinter_rdd::profile::Run;

use execution::Execution;
pub use join::Broadcast;
pub use meter::Meter;
pub use output::Standing;
use output::Stream;
use report::Report;

/// What a query runs on.
#[derive(Clone)]
pub struct Runtime {
    pub scheduler: Scheduler,
    pub budget: Budget,
    pub settings: Arc<Settings>,
}

/// A running query. Dropping it stops the query.
pub struct Cursor {
    query: Query,
    runtime: Runtime,
    stream: Option<Stream>,
    trust_statistics: bool,
    has_given_rows: bool,
    report: Option<Arc<Report>>,
    meter: Option<Arc<Meter>>,
    broadcasts: Vec<Arc<Broadcast>>,
}

/// Prepares a physical query. Nothing runs until the cursor is read.
pub fn execute(query: Query, mut runtime: Runtime) -> Cursor {
    runtime.scheduler = runtime.scheduler.for_run(|| format!("{query:#}"));
    let report =
        runtime.scheduler.current_run().map(|run| Arc::new(Report::new(Arc::clone(run), true, &runtime.budget)));
    Cursor {
        query,
        runtime,
        stream: None,
        trust_statistics: true,
        has_given_rows: false,
        report,
        meter: None,
        broadcasts: Vec::new(),
    }
}

/// Runs a physical query, and describes each pipeline: its rows, times and strategies, and its IR if `with_code`.
pub fn profile(query: Query, runtime: Runtime, with_code: bool) -> Result<String> {
    let mut cursor = execute(query, runtime);
    let run = cursor.runtime.scheduler.current_run().cloned().unwrap_or_else(|| Arc::new(Run::new(String::new())));
    let report = Arc::clone(cursor.report.insert(Arc::new(Report::new(run, with_code, &cursor.runtime.budget))));
    while !cursor.next_batches()?.is_empty() {}
    drop(cursor);
    Ok(report.to_string())
}

impl Cursor {
    /// Records the run in `meter`. The counts are exact only on one worker.
    pub fn metered(self, meter: Arc<Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// Joins share what they build of these tables with all other queries that are given them.
    pub fn sharing(self, broadcasts: Vec<Arc<Broadcast>>) -> Self {
        Self { broadcasts, ..self }
    }

    /// The next few batches in order, none of them empty, with the columns of the query's root.
    /// There are none at the end.
    pub fn next_batches(&mut self) -> Result<Vec<Batch>> {
        let mut outcome = Error::catch(|| self.advance());
        if outcome.as_ref().is_err_and(|error| error.condition() == FALSE_STATISTICS) && !self.has_given_rows {
            (self.stream, self.trust_statistics) = (None, false);
            outcome = Error::catch(|| self.advance());
        }
        self.has_given_rows |= outcome.is_ok();
        outcome
    }

    fn advance(&mut self) -> Result<Vec<Batch>> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            unopened => {
                let mut execution = Execution::new(&self.query, &self.runtime, self.report.clone());
                execution.trust_statistics = self.trust_statistics;
                (execution.meter, execution.broadcasts) = (self.meter.clone(), &self.broadcasts);
                unopened.insert(execution.stream(&self.query.root, self.query.root.output(), None)?)
            }
        };
        stream.next_batches()
    }
}
