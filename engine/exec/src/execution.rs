//! One run of a query.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use sinter_catalyst::logical::{Operator, Plan, Query};
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{Error, HashMap, KeepAlive, Parallel, Result, with_stack};
use sinter_functions::{ColumnId, Expr};

use crate::batched::{hoist, is_batched};
use crate::demand::Demand;
use crate::pipeline::Flow;
use crate::report::Report;
use crate::{Broadcast, Meter, Runtime};

/// What each worker may need for its readers and writers.
const LARGEST_MARGIN: usize = 64 << 20;

pub(crate) struct Execution<'a> {
    pub query: &'a Query,
    pub runtime: &'a Runtime,
    pub trust_statistics: bool,
    pub report: Option<Arc<Report>>,
    pub meter: Option<Arc<Meter>>,
    pub broadcasts: &'a [Arc<Broadcast>],
    /// Owns every stable string. The query's batches keep it.
    pub strings: Arc<Mutex<Vec<KeepAlive>>>,
    /// The shared plans that have run, by index.
    pub shared: HashMap<usize, Arc<dyn Table>>,
    /// The values of the scalar subqueries that have run.
    pub parameters: HashMap<ColumnId, Expr>,
    /// The last step of each recursion that is running.
    pub previous: HashMap<ColumnId, Arc<dyn Table>>,
    /// How often the innermost of them has run its step.
    pub round: usize,
    /// The operators that did not fit in memory, by their identities, which the plans keep alive.
    pub spilled: HashMap<usize, Plan>,
    /// Likewise, the joins that gave up on the build side that was planned, and the aggregates that gave up on runs.
    pub revised: HashMap<usize, Plan>,
    pub budget: Budget,
}

impl<'a> Execution<'a> {
    pub fn new(query: &'a Query, runtime: &'a Runtime, report: Option<Arc<Report>>) -> Self {
        Self {
            query,
            runtime,
            trust_statistics: true,
            report,
            meter: None,
            broadcasts: &[],
            strings: Arc::default(),
            shared: HashMap::default(),
            parameters: HashMap::default(),
            previous: HashMap::default(),
            round: 0,
            spilled: HashMap::default(),
            revised: HashMap::default(),
            budget: runtime
                .budget
                .leaving((runtime.budget.available() / 4).min(LARGEST_MARGIN * runtime.scheduler.workers())),
        }
    }

    /// For what operators keep. It runs out early enough that they can still read and write to spill.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn parallel(&self) -> &'a dyn Parallel {
        &self.runtime.scheduler
    }

    pub fn is_enabled(&self, specialization: &str) -> bool {
        self.runtime.settings.is_enabled(specialization)
    }

    /// Fills `bytes` with zeros, in parallel if they are many.
    pub fn clear(&self, bytes: &mut [u8]) -> Result<()> {
        let fill = |chunk: &mut [u8]| {
            chunk.fill(0);
            Ok(())
        };
        self.parallel().map(bytes.chunks_mut(2 << 20), fill).map(drop)
    }

    /// Reports work that was done between pipelines.
    pub fn note_phase(&self, started: Instant, is_parallel: bool, describe: impl FnOnce() -> String) {
        if let Some(report) = &self.report {
            report.add_phase(describe(), started, is_parallel);
        }
    }

    /// Runs the breakers under `plan`, and returns the pipelines that will produce its rows.
    pub fn open(&mut self, plan: &Plan, demand: Demand) -> Result<Flow> {
        match self.report.clone() {
            Some(report) => report.while_opening(plan, || self.open_unreported(plan, demand)),
            None => self.open_unreported(plan, demand),
        }
    }

    fn open_unreported(&mut self, plan: &Plan, mut demand: Demand) -> Result<Flow> {
        self.runtime.scheduler.check()?;
        if !matches!(plan.operator(), Operator::Project(_) | Operator::Aggregate { .. }) {
            demand.enough_rows = None;
        }
        let resolved = hoist(self.with_parameters(plan)?);
        let mut flow = with_stack(|| match plan.operator() {
            Operator::HashJoin { .. }
            | Operator::Aggregate { .. }
            | Operator::Window { .. }
            | Operator::Sort { .. } => self.open_breaker(plan, &resolved, demand),
            _ => self.open_operator(plan, &resolved, demand),
        })?;
        flow.number_partitions();
        if let Some(meter) = &self.meter {
            meter.count(plan, &mut flow);
        }
        Ok(flow)
    }

    /// Opens an operator in memory. `plan` is `original` with its parameters filled in.
    pub fn open_operator(&mut self, original: &Plan, plan: &Plan, demand: Demand) -> Result<Flow> {
        match plan.operator() {
            Operator::Scan { .. } | Operator::Values { .. } | Operator::Shared { .. } | Operator::Previous { .. } => {
                self.open_leaf(plan, &[], demand)
            }
            Operator::Project(columns) if is_batched(columns, plan.input()) => self.open_batched(plan, columns, demand),
            Operator::Project(columns) => self.open_project(plan, columns, demand),
            Operator::Filter(predicate) => self.open_filter(plan, predicate, demand),
            Operator::HashJoin { kind, build, keys, residual } => {
                self.open_join([original, plan], kind, *build, keys, residual, demand)
            }
            Operator::Aggregate { keys, calls } => self.open_aggregate([original, plan], keys, calls, demand),
            Operator::Expand { columns, projections } => self.open_expand(plan, columns, projections, demand),
            Operator::Window { partition, order, calls, limit } => {
                self.open_window(plan, partition, order, calls, *limit, demand)
            }
            Operator::Generate { array, position, element, outer } => {
                self.open_generate(plan, array, [position, element], *outer, demand)
            }
            Operator::Sort { keys, limit } => self.open_sort(plan, keys, *limit, demand),
            Operator::Limit { .. } => self.open_limit(plan, demand),
            Operator::Union { columns } => self.open_union(plan, columns, demand),
            Operator::Recursive { .. } => self.open_recursion(plan, demand),
            Operator::Join { .. } => Err(Error::internal("a logical join reached the executor")),
        }
    }
}
