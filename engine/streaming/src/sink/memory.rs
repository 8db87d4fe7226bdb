//! A table that grows as a query writes it.

use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::memory::Budget;
use sinter_core::table::{Scan, ScanRequest, Table};
use sinter_core::{Batch, Result, Schema};
use sinter_storage::MemoryTable;

use super::Sink;
use crate::rows::{TableBuilder, for_each_row, row_count};
use crate::{OutputMode, refused};

/// So many batches are copied into one, which also frees what their queries kept for them.
const MOST_LOOSE_BATCHES: usize = 64;

pub struct MemorySink {
    table: Arc<Written>,
    mode: OutputMode,
    /// How many of the first batches are copies.
    packed: usize,
    budget: Budget,
}

struct Written {
    schema: Schema,
    batches: Mutex<Vec<Batch>>,
}

impl MemorySink {
    pub fn new(schema: Schema, mode: OutputMode, budget: &Budget) -> Self {
        let table = Arc::new(Written { schema, batches: Mutex::default() });
        Self { table, mode, packed: 0, budget: budget.clone() }
    }

    /// Each scan sees the rows that have been written by then.
    pub fn table(&self) -> Arc<dyn Table> {
        self.table.clone()
    }
}

impl Sink for MemorySink {
    fn describe(&self) -> String {
        "MemorySink".into()
    }

    fn open(&mut self, _: &str, batch: u64) -> Result<()> {
        if batch > 0 && self.mode != OutputMode::Complete {
            return Err(refused("The memory sink has lost its rows, and resumes a checkpoint only in complete mode"));
        }
        Ok(())
    }

    fn write(&mut self, _: u64, rows: Vec<Batch>) -> Result<()> {
        let (mut batches, schema) = (self.table.batches.lock(), &self.table.schema);
        if self.mode == OutputMode::Complete {
            *batches = rows;
            return Ok(());
        }
        batches.extend(rows);
        if batches.len() - self.packed > MOST_LOOSE_BATCHES {
            let mut copy = TableBuilder::new(schema, &self.budget);
            for_each_row(&batches[self.packed..], schema, |row| copy.push(row.iter().copied()))?;
            batches.splice(self.packed.., copy.into_batches()?);
            self.packed = batches.len();
        }
        Ok(())
    }
}

impl Table for Written {
    fn describe(&self) -> String {
        "memory sink".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        row_count(&self.batches.lock()).max(1)
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let batches = self.batches.lock().clone();
        Arc::new(MemoryTable::new(self.schema.clone(), batches)).scan(request)
    }
}
