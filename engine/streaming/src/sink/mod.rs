//! Where a query's rows go.

mod files;
mod memory;

pub use files::FileSink;
pub use memory::MemorySink;
use sinter_core::{Batch, Error, Result};

pub use crate::kafka::KafkaSink;

/// Its methods are called on the query's thread. After a crash, a batch may be written again under the same number.
pub trait Sink: Send {
    fn describe(&self) -> String;

    /// Is called once, with the id that the query has in all its runs and the number of the first batch to come.
    fn open(&mut self, _query: &str, _batch: u64) -> Result<()> {
        Ok(())
    }

    /// Takes all rows of a batch, even if there are none, or some rows of a continuous query's epoch.
    fn write(&mut self, batch: u64, rows: Vec<Batch>) -> Result<()>;

    /// Ends a batch or an epoch. Once it has returned, the rows may never come again.
    fn commit(&mut self, _batch: u64) -> Result<()> {
        Ok(())
    }

    /// Says that the query has failed.
    fn abort(&mut self, _cause: &Error) {}
}
