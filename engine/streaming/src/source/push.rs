//! Rows that the host pushes. Nobody else could give them again, so a batch's step holds the rows themselves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{Batch, Result, Schema, bail};
use sinter_storage::MemoryTable;

use super::{Attachment, Source, Step};
use crate::Stream;
use crate::checkpoint::{decode, encode};
use crate::query::Bell;
use crate::rows::{TableBuilder, describe_types, encode_row, for_each_row};

const MOST_ROWS: usize = 1 << 20;
const MOST_BATCHES: usize = 1 << 12;

/// A bounded queue that one query at a time reads.
pub struct Inlet {
    schema: Schema,
    queue: Mutex<Queue>,
    has_room: Condvar,
}

#[derive(Default)]
struct Queue {
    batches: VecDeque<Batch>,
    rows: usize,
    reader: Option<Arc<Bell>>,
    acknowledged: u64,
}

#[derive(Serialize, Deserialize)]
struct Taken {
    /// How many rows the query has had, these included.
    end: u64,
    rows: Vec<Vec<u8>>,
}

pub(super) struct Pushed {
    pub inlet: Arc<Inlet>,
    position: u64,
    /// The first batches of the queue, which the last step stands for, and whether they have left the queue.
    taken: (Vec<Batch>, bool),
    /// How many more batches are to be read, if there is an end.
    remaining: Option<usize>,
    logs_rows: bool,
    budget: Budget,
}

impl Inlet {
    pub fn new(schema: Schema) -> Arc<Self> {
        Arc::new(Self { schema, queue: Mutex::default(), has_room: Condvar::new() })
    }

    pub fn stream(self: &Arc<Self>) -> Stream {
        let (inlet, description) = (Arc::clone(self), format!("StreamInput{}", describe_types(&self.schema)));
        Stream::of_source(description, self.schema.clone(), move |attachment| Pushed::new(&inlet, attachment))
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Waits while the queue is full, unless no query could empty it. The batch must have the inlet's types.
    pub fn push(&self, batch: Batch) -> Result<()> {
        let mut queue = self.queue.lock();
        while queue.is_full() {
            if queue.reader.as_ref().is_none_or(|bell| bell.is_own()) {
                bail!("STREAM_INPUT_FULL", "The input holds {} rows, and no query can take them.", queue.rows);
            }
            self.has_room.wait(&mut queue);
        }
        queue.add(batch);
        let reader = queue.reader.clone();
        drop(queue);
        reader.iter().for_each(|bell| bell.ring());
        Ok(())
    }

    /// How many rows the query's checkpoint accounts for, over all its runs. Later ones are lost in a crash.
    pub fn acknowledged(&self) -> u64 {
        self.queue.lock().acknowledged
    }

    /// For the reader's own thread, which has seen that there is room.
    pub(super) fn enqueue(&self, batch: Batch) {
        self.queue.lock().add(batch);
    }

    pub(super) fn is_full(&self) -> bool {
        self.queue.lock().is_full()
    }
}

impl Queue {
    fn add(&mut self, batch: Batch) {
        self.rows += batch.rows;
        self.batches.extend((batch.rows > 0).then_some(batch));
    }

    fn is_full(&self) -> bool {
        self.rows >= MOST_ROWS || self.batches.len() >= MOST_BATCHES
    }
}

impl Pushed {
    pub fn new(inlet: &Arc<Inlet>, attachment: &Attachment) -> Result<Self> {
        let mut queue = inlet.queue.lock();
        if queue.reader.is_some() {
            bail!("STREAM_INPUT_IN_USE", "Another query is reading this input.");
        }
        (queue.reader, queue.acknowledged) = (Some(Arc::clone(&attachment.bell)), 0);
        Ok(Self {
            inlet: Arc::clone(inlet),
            position: 0,
            taken: (Vec::new(), false),
            remaining: None,
            logs_rows: attachment.logs_steps,
            budget: attachment.runtime.budget.clone(),
        })
    }

    fn dequeue(&mut self) {
        if !std::mem::replace(&mut self.taken.1, true) {
            let (mut queue, count) = (self.inlet.queue.lock(), self.taken.0.len());
            queue.rows -= queue.batches.drain(..count).map(|batch| batch.rows).sum::<usize>();
            self.remaining = self.remaining.map(|remaining| remaining - count);
            self.inlet.has_room.notify_all();
        }
    }
}

impl Drop for Pushed {
    fn drop(&mut self) {
        self.inlet.queue.lock().reader = None;
        self.inlet.has_room.notify_all();
    }
}

impl Source for Pushed {
    fn fix_end(&mut self) -> Result<()> {
        self.remaining = Some(self.inlet.queue.lock().batches.len());
        Ok(())
    }

    fn next(&mut self, _: bool) -> Result<Option<Step>> {
        let most = self.remaining.unwrap_or(usize::MAX);
        self.taken = (self.inlet.queue.lock().batches.iter().take(most).cloned().collect(), false);
        let (batches, fields, mut rows) = (&self.taken.0, &self.inlet.schema, Vec::new());
        if self.logs_rows {
            for_each_row(batches, fields, |row| {
                rows.push(encode_row(fields, row));
                Ok(())
            })?;
        }
        let end = self.position + crate::rows::row_count(batches);
        (!batches.is_empty()).then(|| encode(&Taken { end, rows })).transpose()
    }

    fn logged(&mut self, step: &Step) -> Result<()> {
        if self.logs_rows {
            self.dequeue();
        }
        // The count is the first thing in a step.
        decode(step).map(|end| self.inlet.queue.lock().acknowledged = end)
    }

    fn read(&mut self, step: &Step) -> Result<Arc<dyn Table>> {
        if !self.taken.0.is_empty() {
            return Ok(Arc::new(
                MemoryTable::new(self.inlet.schema.clone(), self.taken.0.clone()).with_widest_formats(),
            ));
        }
        let mut table = TableBuilder::new(&self.inlet.schema, &self.budget);
        decode::<Taken>(step)?.rows.iter().try_for_each(|row| table.push_row(row))?;
        Ok(Arc::new(table.finish()?))
    }

    fn advance(&mut self, step: &Step) -> Result<()> {
        self.dequeue();
        self.taken.0.clear();
        decode(step).map(|end| self.position = end)
    }

    fn position(&self) -> Result<Step> {
        encode(&Taken { end: self.position, rows: Vec::new() })
    }

    fn offset(&self) -> serde_json::Value {
        self.position.into()
    }

    fn patience(&self) -> Duration {
        Duration::MAX
    }
}
