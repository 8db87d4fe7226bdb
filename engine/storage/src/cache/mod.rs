//! Tables held in memory in the narrowest cells that their values allow, which kernels read in place.

mod load;
mod profile;
mod slabs;
mod strings;
mod unify;

use std::ops;
use std::sync::Arc;

use sinter_core::memory::Reservation;
use sinter_core::table::{
    BATCH_ROWS, ColumnData, ColumnStatistics, Layout, Reader, Scan, ScanColumn, ScanRequest, Table,
};
use sinter_core::{Format, Range, Result, Schema};

use self::load::Loaded;
use self::slabs::Run;
use crate::Context;
use crate::cursor::with_full_scan;

pub struct CachedTable {
    description: String,
    schema: Schema,
    rows: u64,
    /// A block is a morsel.
    block_rows: Vec<usize>,
    partitions: Vec<ops::Range<usize>>,
    columns: Vec<Stored>,
    statistics: Vec<ColumnStatistics>,
}

struct Stored {
    format: Format,
    layout: Layout,
    /// One for each block.
    segments: Vec<Segment>,
    dictionary_charge: Reservation,
}

/// One column of one block.
struct Segment {
    run: Run,
    rows: usize,
    nulls: usize,
    /// Of the integers or codes.
    range: Range,
}

impl CachedTable {
    /// Reads all of `source`, and keeps the order of its rows and its partitions.
    pub fn build(source: Arc<dyn Table>, context: &Context<'_>) -> Result<Self> {
        let Loaded { block_rows, partitions, columns } =
            with_full_scan(&source, context, |scan| load::load(&*source, &scan, context))?;
        let (schema, rows) = (source.schema().clone(), block_rows.iter().sum::<usize>() as u64);
        let unify = |column| {
            let stored = unify::unify(column, rows, context);
            context.budget.release_idle();
            stored
        };
        let columns: Vec<Stored> = columns.into_iter().map(unify).collect::<Result<_>>()?;
        let sampled = profile::sample_rows(&block_rows);
        let statistics = context.parallel.map(columns.iter().zip(schema.iter()), |(column, field)| {
            Ok(profile::profile(column, &field.data_type, &sampled, context.budget))
        })?;
        Ok(Self {
            description: format!("cached {}", source.describe()),
            schema,
            rows,
            block_rows,
            partitions,
            columns,
            statistics,
        })
    }

    pub fn size_in_bytes(&self) -> usize {
        let cells = |column: &Stored| column.segments.iter().map(|segment| segment.run.bytes().len()).sum::<usize>();
        self.columns.iter().map(|column| cells(column) + column.dictionary_charge.bytes()).sum()
    }
}

impl Table for CachedTable {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> &ColumnStatistics {
        &self.statistics[column]
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let column = |&column: &usize| {
            let (Stored { format, layout, .. }, statistics) = (&self.columns[column], &self.statistics[column]);
            ScanColumn {
                format: format.clone(),
                layout: *layout,
                sorted: statistics.ascending,
                unique: statistics.unique,
            }
        };
        let columns: Vec<ScanColumn> = request.columns.iter().map(column).collect();
        let stride = |column: &ScanColumn| {
            if column.layout == Layout::Cells { column.format.cell().width } else { size_of::<u32>() }
        };
        let strides = columns.iter().map(stride).collect();
        Ok(Arc::new(CachedScan { table: self, positions: request.columns.to_vec(), columns, strides }))
    }
}

struct CachedScan {
    table: Arc<CachedTable>,
    positions: Vec<usize>,
    columns: Vec<ScanColumn>,
    /// The bytes of each column's cell or offset.
    strides: Vec<usize>,
}

impl CachedScan {
    fn segment(&self, block: usize, column: usize) -> &Segment {
        &self.table.columns[self.positions[column]].segments[block]
    }
}

impl Scan for CachedScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.table.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.table.partitions.clone()
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<Range> {
        self.columns[column].format.range().map(|_| self.segment(morsel, column).range)
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(CachedReader { scan: self, block: 0, batch: 0..0, end: 0 }))
    }
}

struct CachedReader {
    scan: Arc<CachedScan>,
    block: usize,
    batch: ops::Range<usize>,
    end: usize,
}

// SAFETY: each format was made from its column's values, which the table owns and never changes.
unsafe impl Reader for CachedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        (self.block, self.batch, self.end) = (morsel, 0..0, self.scan.table.block_rows[morsel]);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        self.batch = self.batch.end..self.end.min(self.batch.end + BATCH_ROWS);
        Ok(self.batch.len())
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let segment = self.scan.segment(self.block, column);
        let cells = segment.run.bytes()[self.batch.start * self.scan.strides[column]..].as_ptr();
        let has_heap = self.scan.columns[column].layout == Layout::Offsets;
        Ok(ColumnData { cells, heap: if has_heap { segment.heap().as_ptr() } else { std::ptr::null() } })
    }
}
