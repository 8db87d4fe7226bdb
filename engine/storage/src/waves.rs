//! Rows that arrive a few batches at a time, so that their consumer need not hold them all.

use std::path::Path;
use std::sync::Arc;

use sinter_core::table::Table;
use sinter_core::{Batch, Result, Schema};

use crate::MemoryTable;

pub struct Waves<'a> {
    schema: Schema,
    source: Box<dyn FnMut() -> Result<Vec<Batch>> + 'a>,
    inputs: Vec<Arc<dyn Table>>,
}

impl<'a> Waves<'a> {
    /// `source` computes its rows from `inputs`, and gives no batches at the end.
    pub fn new(schema: Schema, inputs: Vec<Arc<dyn Table>>, source: impl FnMut() -> Result<Vec<Batch>> + 'a) -> Self {
        Self { schema, source: Box::new(source), inputs }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether the rows come from files at or below `path`.
    pub fn reads_from(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.iter().any(|table| table.reads_from(&path)))
    }

    pub(crate) fn next(&mut self) -> Result<Option<Vec<Batch>>> {
        (self.source)().map(|wave| Some(wave).filter(|wave| !wave.is_empty()))
    }

    pub fn collect(mut self) -> Result<MemoryTable> {
        let mut batches = Vec::new();
        while let Some(wave) = self.next()? {
            batches.extend(wave);
        }
        Ok(MemoryTable::new(self.schema, batches))
    }

    /// The columns at `positions`, under the names of `schema`, which has their types.
    pub fn select(mut self, positions: Vec<usize>, schema: Schema) -> Self {
        Self::new(schema, std::mem::take(&mut self.inputs), move || {
            let select = |batch: Batch| Batch {
                columns: positions.iter().map(|at| batch.columns[*at].clone()).collect(),
                ..batch
            };
            Ok((self.source)()?.into_iter().map(select).collect())
        })
    }

    /// `convert` must keep each row. It is first given none, to tell its schema.
    pub fn map(mut self, convert: impl Fn(MemoryTable) -> Result<MemoryTable> + 'a) -> Result<Self> {
        let schema = convert(MemoryTable::new(self.schema.clone(), Vec::new()))?.schema().clone();
        Ok(Self::new(schema, std::mem::take(&mut self.inputs), move || match self.next()? {
            Some(wave) => Ok(convert(MemoryTable::new(self.schema.clone(), wave))?.batches().to_vec()),
            None => Ok(Vec::new()),
        }))
    }
}

impl From<&MemoryTable> for Waves<'_> {
    fn from(table: &MemoryTable) -> Self {
        let mut batches = table.batches().to_vec();
        Self::new(table.schema().clone(), Vec::new(), move || Ok(std::mem::take(&mut batches)))
    }
}
