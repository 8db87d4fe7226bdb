//! Files in Arrow's IPC formats, both the file format (Feather) and the stream format.

use std::io::BufReader;
use std::ops;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, ColumnStatistics, Reader, Scan, ScanColumn, ScanRequest};
use sinter_core::{Column, Error, Format, Range, Result, Schema, bail, error};

use super::from_arrow_schema;
use super::import::to_checked_column;
use crate::Context;
use crate::cells::{UNKNOWN_ROWS, even_partitions, null_cell, plain_column, recode, with_lane};
use crate::source::{DataFile, FileScan, Files, NO_HINT, nullable, same_name};

const FILE_MAGIC: &[u8] = b"ARROW1";
const MESSAGE_MAGIC: &[u8] = &[0xff; 4];

type Batches = Box<dyn RecordBatchReader + Send>;

pub(crate) struct ArrowFiles {
    files: Arc<[DataFile]>,
    schema: Schema,
    case_sensitive: bool,
}

/// The library panics on some damage.
fn guarded<T>(step: impl FnOnce() -> Result<T, arrow_schema::ArrowError>) -> Result<T> {
    let outcome = Error::catch(|| step().map_err(Error::internal));
    outcome.map_err(|error| error!(NO_HINT, "It is not an Arrow file, or it is damaged: {}.", error.message()))
}

fn batches(file: &DataFile, columns: Option<Vec<usize>>) -> Result<Batches> {
    let (open, mut head) = (file.open()?, [0; FILE_MAGIC.len()]);
    open.read_at(0, &mut head)?;
    let bytes = BufReader::new(open.into_reader(0)?);
    match head.starts_with(MESSAGE_MAGIC) {
        true => guarded(|| Ok(Box::new(StreamReader::try_new(bytes, columns)?) as Batches)),
        false if head == FILE_MAGIC => guarded(|| Ok(Box::new(FileReader::try_new(bytes, columns)?) as Batches)),
        false => bail!(NO_HINT, "It is not an Arrow file."),
    }
}

impl ArrowFiles {
    pub fn open(files: Arc<[DataFile]>, declared: Option<Schema>, context: &Context<'_>) -> Result<Self> {
        let schema = match (declared, files.first()) {
            (Some(schema), _) => schema,
            (None, None) => bail!("UNABLE_TO_INFER_SCHEMA", "There are no Arrow files to take a schema from."),
            (None, Some(file)) => {
                let schema = batches(file, None).and_then(|batches| from_arrow_schema(&batches.schema()));
                schema.map_err(|error| file.blame(error))?.iter().map(nullable).collect()
            }
        };
        Ok(Self { files, schema, case_sensitive: context.settings.case_sensitive })
    }
}

impl Files for ArrowFiles {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.len).sum::<u64>() / (8 * self.schema.len().max(1) as u64)
    }

    fn statistics(&self, _: usize) -> ColumnStatistics {
        ColumnStatistics::default()
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<FileScan> {
        let fields: Schema = request.columns.iter().map(|&column| self.schema[column].clone()).collect();
        let columns = fields.iter().map(|field| plain_column(Format::of_type(&field.data_type, true))).collect();
        let morsel_files = (0..self.files.len()).collect();
        let scan = ArrowScan {
            files: self,
            fields,
            columns,
            workers: request.parallel.workers(),
            budget: request.budget.clone(),
        };
        Ok(FileScan { scan: Arc::new(scan), morsel_files })
    }
}

struct ArrowScan {
    files: Arc<ArrowFiles>,
    fields: Schema,
    columns: Vec<ScanColumn>,
    workers: usize,
    budget: Budget,
}

impl Scan for ArrowScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        UNKNOWN_ROWS
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        even_partitions(self.files.files.len(), self.workers)
    }

    fn bounds(&self, _: usize, _: usize) -> Option<Range> {
        None
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let room =
            |column: &ScanColumn| Ok((Buffer::new(&self.budget, BATCH_ROWS * column.format.cell().width)?, None));
        let columns = self.columns.iter().map(room).collect::<Result<_>>()?;
        Ok(Box::new(ArrowReader {
            scan: self,
            file: 0,
            batches: None,
            places: Vec::new(),
            batch: None,
            rows: 0..0,
            columns,
        }))
    }
}

struct ArrowReader {
    scan: Arc<ArrowScan>,
    file: usize,
    batches: Option<Batches>,
    /// Each column's place in the file's batches, if it has one.
    places: Vec<Option<usize>>,
    batch: Option<RecordBatch>,
    rows: ops::Range<usize>,
    /// Each column's cells, and what they view.
    columns: Vec<(Buffer, Option<Column>)>,
}

impl ArrowReader {
    fn blamed<T>(&mut self, step: impl FnOnce(&mut Self, &DataFile) -> Result<T>) -> Result<T> {
        let files = self.scan.files.clone();
        let file = &files.files[self.file];
        step(self, file).map_err(|error| file.blame(error))
    }
}

// SAFETY: imported values are checked against their type, and the reader keeps the columns that its cells view.
unsafe impl Reader for ArrowReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        (self.file, self.batches, self.batch, self.rows) = (morsel, None, None, 0..0);
        self.blamed(|reader, file| {
            let (stored, scan) = (batches(file, None)?.schema(), &reader.scan);
            let position = |name: &str| {
                stored.fields().iter().position(|field| same_name(field.name(), name, scan.files.case_sensitive))
            };
            let positions: Vec<Option<usize>> = scan.fields.iter().map(|field| position(&field.name)).collect();
            let mut read: Vec<usize> = positions.iter().flatten().copied().collect();
            read.sort_unstable();
            read.dedup();
            reader.places = positions.iter().map(|position| read.binary_search(&(*position)?).ok()).collect();
            batches(file, Some(read)).map(|batches| reader.batches = Some(batches))
        })
    }

    fn advance(&mut self) -> Result<usize> {
        self.blamed(|reader, _| {
            while reader.batch.as_ref().is_none_or(|batch| batch.num_rows() == reader.rows.end) {
                let Some(batch) = guarded(|| reader.batches.as_mut().and_then(Iterator::next).transpose())? else {
                    return Ok(0);
                };
                (reader.batch, reader.rows) = (Some(batch), 0..0);
            }
            let rows = reader.batch.as_ref().map_or(0, RecordBatch::num_rows);
            reader.rows = reader.rows.end..rows.min(reader.rows.end + BATCH_ROWS);
            Ok(reader.rows.len())
        })
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        self.blamed(|Self { scan, batch, rows, places, columns, .. }, _| {
            let ((cells, kept), format) = (&mut columns[column], &scan.columns[column].format);
            match batch.as_ref().zip(places[column]) {
                Some((batch, place)) => {
                    let array = batch.column(place).slice(rows.start, rows.len());
                    let own = kept.insert(to_checked_column(&array, &scan.fields[column], &scan.budget)?);
                    recode(own.format(), &own.cells()[..rows.len() * own.format().cell().width], format, cells);
                }
                None => with_lane!(format.cell().width, T => cells.items_mut().fill(null_cell(format) as T)),
            }
            Ok(ColumnData { cells: cells.address(), heap: std::ptr::null() })
        })
    }
}
