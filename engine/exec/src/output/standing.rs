//! A query that stays compiled between its runs.

use std::ops::Range;

use parking_lot::Mutex;
use sinter_catalyst::logical::Query;
use sinter_core::{Batch, Result};
use sinter_rdd::{Rdd, Scheduler, Split, TaskContext};

use super::collector::{Collector, Shape};
use crate::Runtime;
use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{Runner, Stage};

/// A physical query without breakers, whose scans give new rows each time that their morsels are opened.
pub struct Standing {
    scheduler: Scheduler,
    stages: Vec<Stage>,
    work: Mutex<(Vec<Runner>, Collector)>,
}

impl Standing {
    pub fn new(query: &Query, runtime: &Runtime) -> Result<Self> {
        let (mut execution, columns) = (Execution::new(query, runtime, None), query.root.output());
        let mut flow = execution.open(&query.root, Demand::of(columns))?;
        let collector = Collector::new(&Shape::emit(&execution, &mut flow, columns, None), None)?;
        let stages = execution.compile(flow)?;
        let runners = stages.iter().map(|stage| stage.start(None, Split { partition: 0, index: 0 }));
        let work = Mutex::new((runners.collect::<Result<_>>()?, collector));
        Ok(Self { scheduler: runtime.scheduler.clone(), stages, work })
    }

    /// Reads every morsel once, on the calling thread. It must not be called again after an error.
    pub fn run(&self) -> Result<Vec<Batch>> {
        Ok(self.scheduler.run_all(self)?.pop().unwrap_or_default())
    }
}

impl Rdd for Standing {
    type Output = Vec<Batch>;

    fn partitions(&self) -> &[Range<usize>] {
        const ONE_SPLIT: Range<usize> = 0..1;
        std::slice::from_ref(&ONE_SPLIT)
    }

    fn compute(&self, _: Split, task: &TaskContext<'_>) -> Result<Vec<Batch>> {
        let ((runners, collector), mut batches) = (&mut *self.work.lock(), Vec::new());
        for (stage, runner) in self.stages.iter().zip(runners) {
            stage.rewind(runner);
            while !stage.advance(runner, collector, task)? {
                batches.extend(collector.take()?.0);
            }
        }
        batches.extend(collector.take()?.0);
        Ok(batches)
    }
}
