//! What a task hands to Spark: runs of frames, each its length in four bytes and then its contents.

use std::collections::VecDeque;
use std::ops::Range;

use sinter_core::memory::Budget;
use sinter_core::{Batch, Field, Repr, Result};
use sinter_exec::Cursor;
use sinter_storage::blocks::{BlockWriter, runs};
use sinter_storage::unsafe_rows;

/// Large enough to hide the cost of a call, and small enough for the processor's cache and an ordinary Java array.
const REPLY_BYTES: usize = 128 << 10;

pub struct Output {
    cursor: Cursor,
    batches: VecDeque<Batch>,
    form: Form,
    ready: VecDeque<Vec<u8>>,
    pub rows: u64,
}

enum Form {
    /// A frame is an UnsafeRow.
    Rows { fields: Vec<Field>, current: Option<Batch>, runs: VecDeque<Range<usize>> },
    /// A frame is a partition's number in four bytes, and blocks. With several partitions, the last column has each row's.
    Blocks { writer: BlockWriter, is_routed: bool, unflushed: Range<usize> },
}

impl Output {
    /// Gives rows if there are no `partitions`.
    pub fn new(cursor: Cursor, fields: Vec<Field>, partitions: Option<usize>, budget: &Budget) -> Self {
        let form = match partitions {
            None => Form::Rows { fields, current: None, runs: VecDeque::new() },
            Some(count) => {
                Form::Blocks { writer: BlockWriter::new(count, budget), is_routed: count > 1, unflushed: 0..count }
            }
        };
        Self { cursor, batches: VecDeque::new(), form, ready: VecDeque::new(), rows: 0 }
    }

    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.ready.is_empty() && self.step()? {}
        Ok(self.ready.pop_front())
    }

    /// Returns false at the end.
    fn step(&mut self) -> Result<bool> {
        let is_flushing = matches!(&self.form, Form::Blocks { unflushed, .. } if unflushed.start > 0);
        if let Form::Rows { fields, current: Some(batch), runs } = &mut self.form
            && let Some(run) = runs.pop_front()
        {
            self.ready.push_back(unsafe_rows::encode(batch, run, fields));
            return Ok(true);
        }
        if self.batches.is_empty() && !is_flushing {
            self.batches = self.cursor.next_batches()?.into();
        }
        let (batch, ready) = (self.batches.pop_front(), &mut self.ready);
        self.rows += batch.as_ref().map_or(0, |batch| batch.rows as u64);
        let mut emit = |partition: usize, blocks: Vec<u8>| {
            if ready.back().is_none_or(|reply| reply.len() + blocks.len() > REPLY_BYTES) {
                ready.push_back(Vec::new());
            }
            let (reply, head) = (ready.len() - 1, [4 + blocks.len() as u32, partition as u32]);
            ready[reply].extend(head.into_iter().flat_map(u32::to_le_bytes));
            ready[reply].extend_from_slice(&blocks);
        };
        match (&mut self.form, batch) {
            (Form::Rows { .. }, None) => return Ok(false),
            (Form::Rows { current, runs: pending, .. }, Some(batch)) => {
                *pending = runs(current.insert(batch), REPLY_BYTES).into()
            }
            (Form::Blocks { writer, unflushed, .. }, None) => {
                let Some(partition) = unflushed.next() else { return Ok(false) };
                writer.flush(partition, &mut emit)?;
            }
            (Form::Blocks { writer, is_routed, .. }, Some(mut batch)) => {
                let targets = is_routed.then(|| take_targets(&mut batch));
                writer.write(&batch, targets.as_deref(), &mut emit)?;
            }
        }
        Ok(true)
    }
}

/// Removes the last column.
fn take_targets(batch: &mut Batch) -> Vec<u32> {
    let last = batch.columns.len() - 1;
    let (cells, cell) = (batch.columns[last].cells(), batch.columns[last].format().cell());
    let targets = match cell.width {
        1 => cells.items::<i8>()[..batch.rows].iter().map(|target| (i64::from(*target) + cell.base) as u32).collect(),
        2 => cells.items::<i16>()[..batch.rows].iter().map(|target| (i64::from(*target) + cell.base) as u32).collect(),
        _ => (0..batch.rows).map(|row| batch.get(row, last, Repr::Int).int() as u32).collect(),
    };
    batch.columns.pop();
    targets
}
