//! Queries that are planned once, and run for each batch.

use sinter_catalyst::logical::{Plan, Query};
use sinter_catalyst::{optimizer, planner};
use sinter_core::{Batch, Result, Schema};
use sinter_exec::Runtime;
use sinter_functions::{Attribute, Context};

/// A physical query over slots.
pub(crate) struct Piece {
    pub query: Query,
    pub schema: Schema,
}

impl Piece {
    pub fn new(root: Plan, shared: &[Plan], context: &Context) -> Result<Self> {
        let schema = root.output().iter().map(Attribute::field).collect();
        let query = optimizer::optimize(Query { root, shared: shared.to_vec(), scalars: Vec::new() }, context)?;
        Ok(Self { query: planner::plan(query, context)?, schema })
    }

    /// Shows the rows to `visit` a few batches at a time.
    pub fn run(&self, runtime: &Runtime, mut visit: impl FnMut(Vec<Batch>) -> Result<()>) -> Result<()> {
        let mut cursor = sinter_exec::execute(self.query.clone(), runtime.clone());
        loop {
            match cursor.next_batches()? {
                wave if wave.is_empty() => return Ok(()),
                wave => visit(wave)?,
            }
        }
    }

    pub fn collect(&self, runtime: &Runtime) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        self.run(runtime, |wave| {
            batches.extend(wave);
            Ok(())
        })?;
        Ok(batches)
    }
}
