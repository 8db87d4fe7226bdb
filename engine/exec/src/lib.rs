//! Relational operators: each one's code generator beside its run-time structure.

use sinter_catalyst::logical::Query;
use sinter_core::memory::Budget;
use sinter_core::{Batch, Error, Result, Settings};
use sinter_rdd::Scheduler;

/// What a query runs on.
#[derive(Clone)]
pub struct Runtime {
    pub scheduler: Scheduler,
    pub budget: Budget,
    pub settings: std::sync::Arc<Settings>,
}

/// A running query. Dropping it stops the query.
pub struct Cursor(());

/// Prepares a physical query. Nothing runs until the cursor is read.
pub fn execute(_query: Query, _runtime: Runtime) -> Cursor {
    Cursor(())
}

/// Runs a physical query, and describes each pipeline: its rows, times and strategies, and its IR if `with_code`.
pub fn profile(_query: Query, _runtime: Runtime, _with_code: bool) -> Result<String> {
    Err(Error::unsupported("running queries"))
}

impl Cursor {
    /// The next few batches in order, none of them empty, with the columns of the query's root.
    /// There are none at the end.
    pub fn next_batches(&mut self) -> Result<Vec<Batch>> {
        Err(Error::unsupported("running queries"))
    }
}
