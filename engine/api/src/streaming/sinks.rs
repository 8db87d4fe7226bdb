//! The sinks that call the host's code.

use jiff::tz::TimeZone;
use sinter_core::{Batch, Error, Options, Result, Schema};
use sinter_streaming::sink::Sink;

use crate::{DataFrame, Row};

/// Takes a query's rows one by one. Each batch or epoch is one partition.
pub trait ForeachWriter: Send + 'static {
    /// Returns whether it wants the rows. After a crash, an epoch may come again.
    fn open(&mut self, partition: usize, epoch: u64) -> Result<bool>;

    fn process(&mut self, row: Row) -> Result<()>;

    /// Follows each `open` that did not fail.
    fn close(&mut self, error: Option<&Error>) -> Result<()>;
}

pub(super) struct RowSink {
    pub writer: Box<dyn ForeachWriter>,
    pub schema: Schema,
    pub zone: TimeZone,
    /// What `open` returned, if the writer is open.
    pub wants_rows: Option<bool>,
}

impl Sink for RowSink {
    fn describe(&self) -> String {
        "ForeachSink".into()
    }

    fn write(&mut self, epoch: u64, batches: Vec<Batch>) -> Result<()> {
        if self.wants_rows.is_none() {
            self.wants_rows = Some(self.writer.open(0, epoch)?);
        }
        for batch in if self.wants_rows == Some(true) { &batches[..] } else { &[] } {
            let Self { writer, schema, zone, .. } = self;
            batch.for_each_row(0..batch.rows, schema, |row| writer.process(Row::of(row, schema, zone)))?;
        }
        Ok(())
    }

    fn commit(&mut self, _: u64) -> Result<()> {
        self.wants_rows.take().map_or(Ok(()), |_| self.writer.close(None))
    }

    fn abort(&mut self, cause: &Error) {
        // The query's own error is the one to report.
        self.wants_rows.take().map(|_| self.writer.close(Some(cause)));
    }
}

/// A sink that is a name and a closure.
pub(super) struct Calling<F>(pub &'static str, pub F);

impl<F: FnMut(u64, Vec<Batch>) -> Result<()> + Send> Sink for Calling<F> {
    fn describe(&self) -> String {
        self.0.into()
    }

    fn write(&mut self, batch: u64, rows: Vec<Batch>) -> Result<()> {
        self.1(batch, rows)
    }
}

pub(super) fn console(options: &Options) -> Result<impl FnMut(DataFrame, u64) -> Result<()> + Send + use<>> {
    let rows = options.number("numRows", "a count")?.unwrap_or(20);
    let (truncate, rule) = (if options.flag("truncate", true)? { 20 } else { 0 }, "-".repeat(43));
    Ok(move |frame: DataFrame, batch| {
        sinter_core::print(&format!("{rule}\nBatch: {batch}\n{rule}\n{}", frame.show_string(rows, truncate)?))
    })
}
