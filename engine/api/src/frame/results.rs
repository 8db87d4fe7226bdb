//! A running query's output, as rows or as Arrow.

use std::ops::Range;
use std::sync::Arc;
use std::{mem, vec};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use jiff::tz::TimeZone;
use sinter_core::{Batch, Error, Parallel, Result, Schema, Serial};
use sinter_exec::Cursor;
use sinter_rdd::Scheduler;
use sinter_storage::{MemoryTable, arrow};

use crate::Row;
use crate::query::{Analyzed, Environment};

/// Below this many values, converting batches takes less time than handing them to another thread.
const PARALLEL_VALUES: usize = 16384;

/// Ends at the first error, and frees the query's memory as soon as it ends.
#[derive(Default)]
pub(super) struct Batches {
    ready: Vec<Batch>,
    cursor: Option<Cursor>,
    sql: Option<Arc<str>>,
}

impl Batches {
    pub fn of_table(table: &MemoryTable) -> Self {
        Self { ready: table.batches().to_vec(), ..Self::default() }
    }

    pub fn of_query(environment: &Environment, query: &Analyzed, sql: Option<Arc<str>>) -> Result<Self> {
        let cursor = Error::catch(|| environment.execute(query)).map_err(|error| quote(error, sql.as_deref()))?;
        Ok(Self { ready: Vec::new(), cursor: Some(cursor), sql })
    }

    /// The next few batches, or none at the end.
    fn next_wave(&mut self) -> Result<Vec<Batch>> {
        let Some(cursor) = &mut self.cursor else { return Ok(mem::take(&mut self.ready)) };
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

/// The rows of a running query. Dropping this ends the query.
pub struct Rows {
    batches: Batches,
    schema: Schema,
    zone: TimeZone,
    wave: vec::IntoIter<Batch>,
    current: Batch,
    unread: Range<usize>,
}

impl Rows {
    pub(super) fn new(batches: Batches, schema: Schema, zone: TimeZone) -> Self {
        let current = Batch { rows: 0, columns: Vec::new() };
        Self { batches, schema, zone, wave: vec::IntoIter::default(), current, unread: 0..0 }
    }
}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        while self.unread.is_empty() {
            if self.wave.len() == 0 {
                match self.batches.next_wave() {
                    Ok(wave) => self.wave = wave.into_iter(),
                    Err(error) => return Some(Err(error)),
                }
            }
            self.current = self.wave.next()?;
            self.unread = 0..self.current.rows;
        }
        let row = self.unread.next()?;
        let fields = self.schema.iter().enumerate();
        let values = fields.map(|(column, field)| self.current.get(row, column, field.data_type.repr()).to_scalar());
        Some(Ok(Row::new(self.schema.clone(), values.collect(), self.zone.clone())))
    }
}

/// The batches of a running query. Dropping this ends the query; the batches outlive it.
pub struct ArrowBatches {
    batches: Batches,
    fields: Schema,
    schema: SchemaRef,
    scheduler: Scheduler,
    wave: vec::IntoIter<RecordBatch>,
}

impl ArrowBatches {
    pub(super) fn new(batches: Batches, fields: Schema, scheduler: Scheduler) -> Self {
        Self { batches, schema: arrow::to_arrow_schema(&fields), fields, scheduler, wave: vec::IntoIter::default() }
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn next_wave(&mut self) -> Result<Vec<RecordBatch>> {
        let wave = self.batches.next_wave()?;
        let values = wave.iter().map(|batch| batch.rows).sum::<usize>() * self.fields.len();
        let parallel: &dyn Parallel = if values < PARALLEL_VALUES { &Serial } else { &self.scheduler };
        let (fields, schema) = (&self.fields, &self.schema);
        parallel.map(wave, |batch| arrow::to_record_batch(&batch, fields, schema))
    }
}

impl Iterator for ArrowBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.wave.len() == 0 {
            match Error::catch(|| self.next_wave()) {
                Ok(wave) => self.wave = wave.into_iter(),
                Err(error) => {
                    self.batches = Batches::default();
                    return Some(Err(error));
                }
            }
        }
        self.wave.next().map(Ok)
    }
}
