//! Where streaming frames come from.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use sinter_core::memory::Budget;
use sinter_core::{Error, Result};
use sinter_storage::arrow;
use sinter_streaming::source::{self, Inlet};

use super::StreamingContext;
use crate::{DataFrame, DataFrameReader, Session, typed};

#[derive(Clone)]
#[must_use]
pub struct DataStreamReader(DataFrameReader);

/// A stream of the rows that the host pushes, for one query at a time. Clones are the same input.
#[derive(Clone)]
pub struct StreamInput {
    inlet: Arc<Inlet>,
    frame: DataFrame,
    budget: Budget,
}

impl Session {
    pub fn read_stream(&self) -> DataStreamReader {
        DataStreamReader(self.read())
    }

    /// Where DStreams come from. It runs a batch of them after each `interval`.
    pub fn streaming_context(&self, interval: Duration) -> Result<StreamingContext> {
        StreamingContext::new(self.context(), self.environment().streaming_runtime(), interval)
    }

    pub fn stream_input(&self, schema: &arrow_schema::Schema) -> Result<StreamInput> {
        let inlet = Inlet::new(arrow::from_arrow_schema(schema)?);
        let frame = DataFrame::of_table(self, Arc::new(inlet.stream()));
        Ok(StreamInput { inlet, frame, budget: self.environment().budget.clone() })
    }
}

impl DataStreamReader {
    /// A format of files, or `kafka`, `socket`, `rate` or `rate-micro-batch`.
    pub fn format(self, format: &str) -> Self {
        Self(self.0.format(format))
    }

    pub fn option(self, key: &str, value: impl ToString) -> Self {
        Self(self.0.option(key, value))
    }

    /// Declares the columns of files, as in `"id INT, name STRING"`.
    pub fn schema(self, columns: &str) -> Self {
        Self(self.0.schema(columns))
    }

    /// `path` is the folder or glob in which files appear.
    pub fn load(self, path: Option<&str>) -> Result<DataFrame> {
        let (session, mut source) = self.0.into_source()?;
        path.into_iter().for_each(|path| source.options.set("path", path));
        let stream = Error::catch(|| source::open(source, &session.environment().streaming_runtime()))?;
        Ok(DataFrame::of_table(&session, Arc::new(stream)))
    }
}

impl StreamInput {
    pub fn frame(&self) -> DataFrame {
        self.frame.clone()
    }

    /// Queues a copy of the rows. While the queue is full it waits for the query, and fails if there is none.
    pub fn push(&self, batch: &RecordBatch) -> Result<()> {
        self.inlet.push(Error::catch(|| typed::import(batch, self.inlet.schema(), &self.budget))?)
    }

    /// How many rows the query's checkpoint accounts for, over all its runs. After a crash, push again from there.
    pub fn acknowledged(&self) -> u64 {
        self.inlet.acknowledged()
    }
}
