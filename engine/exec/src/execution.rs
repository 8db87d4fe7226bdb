//! One run of a query.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use sinter_catalyst::logical::{Operator, Plan, Query};
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{Error, HashMap, KeepAlive, Parallel, Result, with_stack};
use sinter_functions::{ColumnId, Expr};

use crate::Runtime;
use crate::demand::Demand;
use crate::pipeline::Flow;
use crate::report::Report;

pub(crate) struct Execution<'a> {
    pub query: &'a Query,
    pub runtime: &'a Runtime,
    pub trust_statistics: bool,
    pub report: Option<Arc<Report>>,
    /// Owns every stable string. The query's batches keep it.
    pub strings: Arc<Mutex<Vec<KeepAlive>>>,
    /// The shared plans that have run, by index.
    pub shared: HashMap<usize, Arc<dyn Table>>,
    /// The values of the scalar subqueries that have run.
    pub parameters: HashMap<ColumnId, Expr>,
    /// The last step of each recursion that is running.
    pub previous: HashMap<ColumnId, Arc<dyn Table>>,
}

impl<'a> Execution<'a> {
    pub fn new(query: &'a Query, runtime: &'a Runtime, report: Option<Arc<Report>>) -> Self {
        Self {
            query,
            runtime,
            trust_statistics: true,
            report,
            strings: Arc::default(),
            shared: HashMap::default(),
            parameters: HashMap::default(),
            previous: HashMap::default(),
        }
    }

    pub fn budget(&self) -> &'a Budget {
        &self.runtime.budget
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
        self.runtime.scheduler.check()?;
        let plan = &self.with_parameters(plan)?;
        with_stack(|| match plan.operator() {
            Operator::Scan { .. } | Operator::Values { .. } | Operator::Shared { .. } | Operator::Previous { .. } => {
                self.open_leaf(plan, &[], demand)
            }
            Operator::Project(columns) => self.open_project(plan, columns, demand),
            Operator::Filter(predicate) => self.open_filter(plan, predicate, demand),
            Operator::HashJoin { kind, build, keys, residual } => {
                self.open_join(plan, kind, *build, keys, residual, demand)
            }
            Operator::Aggregate { keys, calls } => self.open_aggregate(plan, keys, calls, demand),
            Operator::Expand { columns, projections } => self.open_expand(plan, columns, projections, demand),
            Operator::Window { partition, order, calls, limit } => {
                self.open_window(plan, partition, order, calls, *limit, demand)
            }
            Operator::Generate { array, position, element, outer } => {
                self.open_generate(plan, array, [position, element], *outer, demand)
            }
            Operator::Sort { keys, limit } => self.open_sort(plan, keys, *limit, demand),
            Operator::Limit { offset, limit } => self.open_limit(plan, *offset, *limit, demand),
            Operator::Union { columns } => self.open_union(plan, columns, demand),
            Operator::Recursive { .. } => self.open_recursion(plan, demand),
            Operator::Join { .. } => Err(Error::internal("a logical join reached the executor")),
        })
    }
}
