//! A running query's output, as rows or as Arrow.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::vec;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use jiff::tz::TimeZone;
use sinter_core::{Batch, Datum, Error, Parallel, Result, Schema, Serial};
use sinter_exec::Cursor;
use sinter_rdd::Scheduler;
use sinter_storage::{MemoryTable, arrow};

use crate::query::{Analyzed, Environment};
use crate::session::check_process;
use crate::{DataFrame, Row, Value};

/// Below this many values, converting batches takes less time than handing them to another thread.
const PARALLEL_VALUES: usize = 16384;
/// Few are converted at a time, so that a reader who releases them gets the same memory again.
const PIECES_A_THREAD: usize = 2;

/// Ends at the first error, and frees the query's memory as soon as it ends.
#[derive(Default)]
pub(crate) struct Batches {
    ready: vec::IntoIter<Batch>,
    cursor: Option<Cursor>,
    sql: Option<Arc<str>>,
    process: u32,
}

impl Batches {
    pub fn of_table(table: &MemoryTable) -> Self {
        Self { ready: Vec::from(table.batches()).into_iter(), ..Self::default() }
    }

    pub fn of_query(environment: &Environment, query: &Analyzed, sql: Option<Arc<str>>) -> Result<Self> {
        let cursor = Error::catch(|| environment.scheduler.titled(sql.as_deref(), || environment.execute(query)))
            .map_err(|error| quote(error, sql.as_deref()))?;
        Ok(Self { cursor: Some(cursor), sql, process: std::process::id(), ..Self::default() })
    }

    /// The next few batches, or none at the end.
    pub fn next_wave(&mut self) -> Result<Vec<Batch>> {
        let Some(cursor) = &mut self.cursor else { return Ok(self.ready.by_ref().collect()) };
        check_process(self.process)?;
        let wave = Error::catch(|| cursor.next_batches()).map_err(|error| quote(error, self.sql.as_deref()));
        if !wave.as_ref().is_ok_and(|wave| !wave.is_empty()) {
            self.cursor = None;
        }
        wave
    }
}

fn quote(error: Error, sql: Option<&str>) -> Error {
    match sql {
        Some(sql) => error.quoting(sql),
        None => error,
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.ready.len() == 0 {
            match self.next_wave() {
                Ok(wave) => self.ready = wave.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.next().map(Ok)
    }
}

/// A place among a running query's rows, for a reader who decodes them a block at a time.
pub struct RowCursor {
    batches: Batches,
    batch: Batch,
    /// How many of the batch's rows have been reached.
    reached: usize,
    block: Range<usize>,
}

impl RowCursor {
    pub fn of(frame: &DataFrame) -> Result<Self> {
        Ok(Self { batches: frame.batches()?, batch: Batch { rows: 0, columns: Vec::new() }, reached: 0, block: 0..0 })
    }

    /// Moves to the next row, or returns false at the end. If that row starts a block, `decode` is given the block.
    #[inline]
    pub fn advance(&mut self, decode: impl FnOnce(&Batch, Range<usize>)) -> Result<bool> {
        let has_row = self.reached < self.block.end || self.next_block(decode)?;
        self.reached += usize::from(has_row);
        Ok(has_row)
    }

    #[inline(never)]
    fn next_block(&mut self, decode: impl FnOnce(&Batch, Range<usize>)) -> Result<bool> {
        while self.reached == self.batch.rows {
            (self.batch, self.reached, self.block) = (Batch { rows: 0, columns: Vec::new() }, 0, 0..0);
            let Some(batch) = self.batches.next() else { return Ok(false) };
            self.batch = batch?;
        }
        self.block = self.batch.block(self.reached);
        decode(&self.batch, self.block.clone());
        Ok(true)
    }

    /// Where the current row's values are among its block's, which lie one row after another. Empty without a row.
    #[inline]
    pub fn place(&self) -> Range<usize> {
        let width = self.batch.columns.len();
        let start = (self.reached - self.block.start).saturating_sub(1) * width;
        start..start + width
    }

    /// The current row's batch, and its number there.
    pub fn row(&self) -> Option<(&Batch, usize)> {
        Some((&self.batch, self.reached.checked_sub(1)?))
    }
}

/// The rows of a running query. Dropping this ends the query.
///
/// As an iterator it gives copies. [`Self::advance`] and [`Self::values`] read the rows where they are.
pub struct Rows {
    cursor: RowCursor,
    schema: Schema,
    zone: TimeZone,
    /// Those of the cursor's block. They view what its batch owns.
    values: Vec<Datum<'static>>,
}

impl Rows {
    pub(super) fn new(cursor: RowCursor, schema: Schema, zone: TimeZone) -> Self {
        Self { cursor, schema, zone, values: Vec::new() }
    }

    /// Moves to the next row, or returns false at the end.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        self.cursor.advance(|batch, block| {
            // SAFETY: what a batch's values view does not move with it, and only the current batch's are ever read.
            let batch = unsafe { &*std::ptr::from_ref(batch) };
            batch.decode(block, &self.schema, &mut self.values);
        })
    }

    #[inline]
    fn datums(&self) -> &[Datum<'_>] {
        &self.values[self.cursor.place()]
    }

    /// The values of the row that was last reached. There are none before the first row or after the last.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        self.datums().iter().zip(&*self.schema).map(|(datum, field)| Value::new(*datum, &field.data_type, &self.zone))
    }
}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let has_row = self.advance();
        has_row.map(|has| has.then(|| Row::of(self.datums(), &self.schema, &self.zone))).transpose()
    }
}

/// The batches of a running query. Dropping this ends the query; the batches outlive it.
pub struct ArrowBatches {
    batches: Batches,
    fields: Schema,
    schema: SchemaRef,
    scheduler: Scheduler,
    wave: vec::IntoIter<RecordBatch>,
    /// The rows that are yet to be converted.
    pieces: VecDeque<(Batch, Range<usize>)>,
    /// None for a result that is converted all at once.
    recycler: Option<arrow::Recycler>,
}

impl ArrowBatches {
    pub(super) fn new(batches: Batches, fields: Schema, scheduler: Scheduler) -> Self {
        Self {
            batches,
            schema: arrow::to_arrow_schema(&fields),
            fields,
            scheduler,
            wave: vec::IntoIter::default(),
            pieces: VecDeque::new(),
            recycler: None,
        }
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn next_wave(&mut self) -> Result<Vec<RecordBatch>> {
        if self.pieces.is_empty() {
            for batch in self.batches.next_wave()? {
                self.pieces.extend(arrow::pieces(&batch).into_iter().map(|rows| (batch.clone(), rows)));
            }
        }
        let wave: Vec<_> =
            self.pieces.drain(..self.pieces.len().min(PIECES_A_THREAD * self.scheduler.workers())).collect();
        if !self.pieces.is_empty() {
            self.recycler.get_or_insert_default();
        }
        let values = wave.iter().map(|(_, rows)| rows.len()).sum::<usize>() * self.fields.len();
        let is_small = values < PARALLEL_VALUES && self.pieces.is_empty();
        let parallel: &dyn Parallel = if is_small { &Serial } else { &self.scheduler };
        let (fields, schema, recycler) = (&self.fields, &self.schema, self.recycler.as_ref());
        let converted =
            parallel.map(wave, |(batch, rows)| arrow::to_record_batch_in((&batch, rows), fields, schema, recycler));
        self.recycler.get_or_insert_default();
        converted
    }
}

impl Iterator for ArrowBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.wave.len() == 0 {
            match Error::catch(|| self.next_wave()) {
                Ok(wave) => self.wave = wave.into_iter(),
                Err(error) => {
                    (self.batches, self.pieces) = Default::default();
                    return Some(Err(error));
                }
            }
        }
        self.wave.next().map(Ok)
    }
}
