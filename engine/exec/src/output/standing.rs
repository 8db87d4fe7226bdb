//! A query that stays compiled between its runs.

use sinter_catalyst::logical::Query;
use sinter_core::{Batch, Result};
use sinter_rdd::{Scheduler, Split};

use super::collector::{Collector, Shape};
use crate::Runtime;
use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{Runner, Stage};

/// A physical query without breakers, whose scans give new rows each time that their morsels are opened.
pub struct Standing {
    scheduler: Scheduler,
    stages: Vec<Stage>,
    runners: Vec<Runner>,
    collector: Collector,
}

impl Standing {
    pub fn new(query: &Query, runtime: &Runtime) -> Result<Self> {
        let (mut execution, columns) = (Execution::new(query, runtime, None), query.root.output());
        let mut flow = execution.open(&query.root, Demand::of(columns))?;
        let collector = Collector::new(&Shape::emit(&execution, &mut flow, columns, None), None)?;
        let stages = execution.compile(flow)?;
        let runners = stages.iter().map(|stage| stage.start(None, Split { partition: 0, index: 0 }));
        let runners = runners.collect::<Result<_>>()?;
        Ok(Self { scheduler: runtime.scheduler.clone(), stages, runners, collector })
    }

    /// Reads every morsel once, on the calling thread. It must not be called again after an error.
    pub fn run(&mut self) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        for (stage, runner) in self.stages.iter().zip(&mut self.runners) {
            stage.rewind(runner);
            while !stage.advance(runner, &mut self.collector, &|| self.scheduler.check())? {
                batches.extend(self.collector.take()?.0);
            }
        }
        batches.extend(self.collector.take()?.0);
        Ok(batches)
    }
}
