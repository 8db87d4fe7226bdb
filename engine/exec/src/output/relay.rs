//! A pipeline as a table, whose readers run its kernel as they go.

use std::ops;
use std::sync::Arc;

use sinter_catalyst::logical::Plan;
use sinter_core::table::{BATCH_ROWS, ColumnData, Layout, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Batch, Domain, Format, Range, Result, Schema};
use sinter_functions::Attribute;
use sinter_rdd::{Scheduler, Split};

use super::collector::{Collector, Shape};
use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{Runner, Stage};

impl Execution<'_> {
    /// A table for each of the plan's pipelines. They must be read in their order.
    pub fn relay(&mut self, plan: &Plan) -> Result<Vec<Arc<dyn Table>>> {
        let mut flow = self.open(plan, Demand::of(plan.output()))?;
        let (mut shape, rows) = (Shape::emit(self, &mut flow, plan.output(), None), flow.max_rows());
        // The query's strings will own this table's scan, which must not own them in turn.
        shape.strings = Arc::new(());
        let schema: Schema = plan.output().iter().map(Attribute::field).collect();
        let relay = |stage| {
            let (shape, schema, scheduler) = (shape.clone(), schema.clone(), self.runtime.scheduler.clone());
            Arc::new(Relay { stage, shape, schema, rows, scheduler }) as _
        };
        Ok(self.compile(flow)?.into_iter().map(relay).collect())
    }
}

struct Relay {
    stage: Stage,
    shape: Shape,
    schema: Schema,
    rows: u64,
    scheduler: Scheduler,
}

impl Table for Relay {
    fn describe(&self) -> String {
        "the pipeline before".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let column = |position: &usize| {
            let mut format: Format = self.shape.formats[*position].clone();
            if let Domain::Bytes { stable } = &mut format.domain {
                *stable = false;
            }
            ScanColumn { format, layout: Layout::Cells, sorted: false, unique: false }
        };
        let columns = request.columns.iter().map(column).collect();
        Ok(Arc::new(RelayScan { columns, positions: request.columns.into(), relay: self }))
    }
}

struct RelayScan {
    relay: Arc<Relay>,
    columns: Vec<ScanColumn>,
    positions: Vec<usize>,
}

impl Scan for RelayScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.relay.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.relay.stage.splits().into()
    }

    fn bounds(&self, _: usize, _: usize) -> Option<Range> {
        None
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let collector = Collector::new(&self.relay.shape, None)?;
        Ok(Box::new(RelayReader { scan: self, runner: None, collector, is_done: true, ready: Vec::new(), rows: 0..0 }))
    }
}

struct RelayReader {
    scan: Arc<RelayScan>,
    runner: Option<Runner>,
    collector: Collector,
    is_done: bool,
    /// The last is being read.
    ready: Vec<Batch>,
    rows: ops::Range<usize>,
}

// SAFETY: the collector's batches have the shape's formats, and each is kept while it is read.
unsafe impl Reader for RelayReader {
    fn open(&mut self, index: usize) -> Result<()> {
        let stage = &self.scan.relay.stage;
        let split = Split { partition: stage.splits().partition_point(|splits| splits.end <= index), index };
        self.runner = Some(stage.start(self.runner.take().filter(|_| self.is_done), split)?);
        (self.is_done, self.ready, self.rows) = (false, Vec::new(), 0..0);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        let mut start = self.rows.end;
        if self.ready.pop_if(|batch| batch.rows == start).is_some() {
            start = 0;
        }
        while let (true, false, Some(runner)) = (self.ready.is_empty(), self.is_done, &mut self.runner) {
            let Relay { stage, scheduler, .. } = &*self.scan.relay;
            self.is_done = stage.advance(runner, &mut self.collector, &|| scheduler.check())?;
            stage.account_rows(runner);
            self.ready = self.collector.take()?.0;
            self.ready.reverse();
        }
        self.rows = start..self.ready.last().map_or(start, |batch| batch.rows.min(start + BATCH_ROWS));
        Ok(self.rows.len())
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let stored = &self.ready[self.ready.len() - 1].columns[self.scan.positions[column]];
        let cells = stored.cells()[self.rows.start * stored.format().cell().width..].as_ptr();
        Ok(ColumnData { cells, heap: std::ptr::null() })
    }
}
