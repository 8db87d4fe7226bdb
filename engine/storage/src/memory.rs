//! A table over batches that are already in memory.

use std::ops;
use std::sync::{Arc, OnceLock};

use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, ColumnStatistics, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Batch, DataType, Domain, Field, Format, Range, Result, Scalar, Schema};

use crate::ColumnBuilder;
use crate::cells::{consecutive, or_try_insert, plain_column, recode, same_cells, scalar_bounds};

const MORSEL_ROWS: usize = 1 << 16;

pub struct MemoryTable {
    schema: Schema,
    batches: Vec<Batch>,
    rows: u64,
    /// For each column, a format that holds the values of every batch.
    formats: Vec<Format>,
    slices: Vec<Slice>,
    /// Ranges of `slices`.
    morsels: Vec<ops::Range<usize>>,
    partitions: Vec<ops::Range<usize>>,
    statistics: Vec<OnceLock<ColumnStatistics>>,
}

/// As much of a batch as a reader returns at once.
struct Slice {
    batch: usize,
    rows: ops::Range<usize>,
}

impl MemoryTable {
    /// A table of one partition.
    pub fn new(schema: Schema, batches: Vec<Batch>) -> Self {
        Self::partitioned(schema, vec![batches])
    }

    pub fn partitioned(schema: Schema, parts: Vec<Vec<Batch>>) -> Self {
        let (mut batches, mut slices, mut morsels) = (Vec::new(), Vec::new(), Vec::<ops::Range<usize>>::new());
        let partitions = consecutive(parts.into_iter().map(|part| {
            let (before, mut room) = (morsels.len(), 0);
            for batch in part.into_iter().filter(|batch| batch.rows > 0) {
                for start in (0..batch.rows).step_by(BATCH_ROWS) {
                    let rows = start..batch.rows.min(start + BATCH_ROWS);
                    if room < rows.len() {
                        morsels.push(slices.len()..slices.len());
                        room = MORSEL_ROWS;
                    }
                    room -= rows.len();
                    slices.push(Slice { batch: batches.len(), rows });
                    morsels.last_mut().expect("a morsel with room").end += 1;
                }
                batches.push(batch);
            }
            morsels.len() - before
        }));
        let formats = schema.iter().enumerate().map(|(column, field)| {
            let formats = batches.iter().map(|batch: &Batch| batch.columns[column].format().clone());
            let mut format = formats.reduce(|a, b| a.union(&b)).unwrap_or(Format::of_type(&field.data_type, false));
            if let Domain::Bytes { stable } = &mut format.domain {
                *stable = true;
            }
            format
        });
        Self {
            formats: formats.collect(),
            statistics: schema.iter().map(|_| OnceLock::new()).collect(),
            rows: batches.iter().map(|batch| batch.rows as u64).sum(),
            schema,
            batches,
            slices,
            morsels,
            partitions,
        }
    }

    pub fn from_rows(schema: Schema, rows: &[Vec<Scalar>], budget: &Budget) -> Result<Self> {
        let columns = schema.iter().enumerate().map(|(column, field)| {
            let mut builder = ColumnBuilder::with_capacity(&field.data_type, rows.len(), budget)?;
            rows.iter().try_for_each(|row| builder.push(row[column].datum()))?;
            builder.finish()
        });
        let batch = Batch { rows: rows.len(), columns: columns.collect::<Result<_>>()? };
        Ok(Self::new(schema, vec![batch]))
    }

    /// With formats that follow from the schema alone.
    pub fn with_widest_formats(self) -> Self {
        let widest = |field: &Field| match Format::of_type(&field.data_type, true).domain {
            // Kernels may hold a float in a double's cell.
            Domain::Float => Format { domain: Domain::Double, nullable: true },
            domain => Format { domain, nullable: true },
        };
        Self { formats: self.schema.iter().map(widest).collect(), ..self }
    }

    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }
}

/// What follows from a column's format alone.
pub(crate) fn statistics_of(format: &Format, data_type: &DataType, rows: u64) -> ColumnStatistics {
    ColumnStatistics {
        never_null: !format.nullable,
        distinct: format.range().map(|range| range.count().min(rows.into()) as f64),
        bounds: match format.domain {
            Domain::Int(range) => scalar_bounds(range, data_type),
            _ => None,
        },
        ..ColumnStatistics::default()
    }
}

impl Table for MemoryTable {
    fn describe(&self) -> String {
        "memory".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> &ColumnStatistics {
        self.statistics[column]
            .get_or_init(|| statistics_of(&self.formats[column], &self.schema[column].data_type, self.rows))
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let columns = request.columns.iter().map(|&column| plain_column(self.formats[column].clone())).collect();
        let (positions, budget) = (request.columns.to_vec(), request.budget.clone());
        Ok(Arc::new(MemoryScan { table: self, positions, columns, budget }))
    }
}

struct MemoryScan {
    table: Arc<MemoryTable>,
    positions: Vec<usize>,
    columns: Vec<ScanColumn>,
    budget: Budget,
}

impl Scan for MemoryScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.table.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.table.partitions.clone()
    }

    fn bounds(&self, _: usize, column: usize) -> Option<Range> {
        self.columns[column].format.range()
    }

    fn can_skip(&self) -> bool {
        true
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let recoded = self.columns.iter().map(|_| None).collect();
        Ok(Box::new(MemoryReader { scan: self, remaining: 0..0, current: 0, recoded }))
    }
}

struct MemoryReader {
    scan: Arc<MemoryScan>,
    remaining: ops::Range<usize>,
    current: usize,
    /// For batches whose cells differ from the scan's.
    recoded: Vec<Option<Buffer>>,
}

// SAFETY: each column's cells obey a format that the scan's holds, and the table owns the batches.
unsafe impl Reader for MemoryReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.remaining = self.scan.table.morsels[morsel].clone();
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        let Some(slice) = self.remaining.next() else { return Ok(0) };
        self.current = slice;
        Ok(self.scan.table.slices[slice].rows.len())
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let Slice { batch, rows } = &self.scan.table.slices[self.current];
        let stored = &self.scan.table.batches[*batch].columns[self.scan.positions[column]];
        let (format, width) = (&self.scan.columns[column].format, stored.format().cell().width);
        let source = &stored.cells()[rows.start * width..rows.end * width];
        let cells = if same_cells(stored.format(), format) {
            source.as_ptr()
        } else {
            let target = or_try_insert(&mut self.recoded[column], || {
                Buffer::new(&self.scan.budget, BATCH_ROWS * format.cell().width)
            })?;
            recode(stored.format(), source, format, target);
            target.address()
        };
        Ok(ColumnData { cells, heap: std::ptr::null() })
    }
}
