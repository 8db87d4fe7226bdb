//! Batches that are kept as they are while memory lasts, and after that on disk.

use std::sync::Arc;

use sinter_core::memory::Budget;
use sinter_core::table::{ScanRequest, Table};
use sinter_core::{Batch, Result, Schema, Serial, Settings, SimdLevel};

use super::{BlockStore, encode};
use crate::cursor::Cursor;
use crate::{ColumnBuilder, MemoryTable};

pub struct Spool {
    store: Arc<BlockStore>,
    budget: Budget,
}

#[derive(Clone)]
pub enum Spooled {
    Held(Batch),
    /// A chunk of the store.
    Spilled(usize),
}

impl Spool {
    pub fn new(schema: Schema, budget: &Budget, settings: &Settings) -> Self {
        Self { store: Arc::new(BlockStore::new(schema, budget, settings)), budget: budget.clone() }
    }

    /// Leaves a quarter of the limit to running work.
    pub fn keep(&self, batch: Batch) -> Result<Spooled> {
        if self.budget.available() > self.budget.limit() / 4 {
            return Ok(Spooled::Held(batch));
        }
        self.spill(batch).map(Spooled::Spilled)
    }

    fn spill(&self, batch: Batch) -> Result<usize> {
        let blocks = encode(&batch, &self.budget)?;
        drop(batch);
        let chunk = self.store.add(&blocks)?;
        self.store.spill().map(|()| chunk)
    }

    pub fn read(&self, spooled: &Spooled) -> Result<Batch> {
        let chunk = match spooled {
            Spooled::Held(batch) => return Ok(batch.clone()),
            Spooled::Spilled(chunk) => *chunk,
        };
        let (schema, budget) = (self.store.schema(), &self.budget);
        let columns: Vec<_> = (0..schema.len()).collect();
        let request = ScanRequest {
            columns: &columns,
            trust_statistics: true,
            budget,
            simd: SimdLevel::Portable,
            parallel: &Serial,
        };
        let builders = schema.iter().map(|field| ColumnBuilder::new(&field.data_type, budget));
        let (mut builders, mut rows) = (builders.collect::<Result<Vec<_>>>()?, 0);
        Cursor::new(&self.store.clone().scan(&request)?, budget)?.read(chunk, |count, columns| {
            rows += count;
            for ((builder, cells), field) in builders.iter_mut().zip(columns).zip(schema.iter()) {
                cells.datums(field.data_type.repr()).into_iter().try_for_each(|value| builder.push(value))?;
            }
            Ok(())
        })?;
        Ok(Batch { rows, columns: builders.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()? })
    }

    /// A table of these partitions. If any batch is on disk, all go there.
    pub fn into_table(self, partitions: Vec<Vec<Spooled>>) -> Result<Arc<dyn Table>> {
        if self.store.spilled_bytes() == 0 {
            let batches = |partition: &Vec<Spooled>| partition.iter().map(|spooled| self.read(spooled)).collect();
            let partitions = partitions.iter().map(batches).collect::<Result<_>>()?;
            return Ok(Arc::new(MemoryTable::partitioned(self.store.schema().clone(), partitions)));
        }
        let chunk = |spooled| match spooled {
            Spooled::Held(batch) => self.spill(batch),
            Spooled::Spilled(chunk) => Ok(chunk),
        };
        let chunks = partitions.into_iter().map(|partition| partition.into_iter().map(chunk).collect());
        self.store.arrange(&chunks.collect::<Result<Vec<_>>>()?);
        Ok(self.store)
    }
}
