//! Rows that arrive a few batches at a time, so that their consumer need not hold them all.

use sinter_core::table::Table;
use sinter_core::{Batch, Result, Schema};

use crate::MemoryTable;

pub struct Waves<'a> {
    schema: Schema,
    source: Box<dyn FnMut() -> Result<Vec<Batch>> + 'a>,
}

impl<'a> Waves<'a> {
    /// `source` gives no batches at the end.
    pub fn new(schema: Schema, source: impl FnMut() -> Result<Vec<Batch>> + 'a) -> Self {
        Self { schema, source: Box::new(source) }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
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

    /// `convert` must keep each row. It is first given none, to tell its schema.
    pub fn map(mut self, convert: impl Fn(MemoryTable) -> Result<MemoryTable> + 'a) -> Result<Self> {
        let schema = convert(MemoryTable::new(self.schema.clone(), Vec::new()))?.schema().clone();
        Ok(Self::new(schema, move || match self.next()? {
            Some(wave) => Ok(convert(MemoryTable::new(self.schema.clone(), wave))?.batches().to_vec()),
            None => Ok(Vec::new()),
        }))
    }
}

impl From<MemoryTable> for Waves<'_> {
    fn from(table: MemoryTable) -> Self {
        let mut batches = table.batches().to_vec();
        Self::new(table.schema().clone(), move || Ok(std::mem::take(&mut batches)))
    }
}
