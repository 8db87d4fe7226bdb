//! A table over a host's Arrow batches, which it keeps rather than copies.

use std::any::Any;
use std::ops;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{
    BATCH_ROWS, ColumnData, ColumnStatistics, Layout, Reader, Scan, ScanColumn, ScanRequest, Table,
};
use sinter_core::{Format, Range, Result, Schema};

use super::import::check_width;
use super::lent::{Lent, has_offsets};
use crate::Context;
use crate::cells::{even_partitions, plain_column};
use crate::memory::statistics_of;

const MORSEL_ROWS: usize = 16 * BATCH_ROWS;

pub struct ArrowTable {
    schema: Schema,
    rows: u64,
    columns: Vec<ScanColumn>,
    statistics: Vec<ColumnStatistics>,
    morsels: Vec<Morsel>,
}

struct Morsel {
    rows: usize,
    columns: Vec<Lent>,
    /// The arrays of the columns that are numbers, read in place.
    arrays: Vec<Option<ArrayRef>>,
}

impl ArrowTable {
    /// Numbers, dates, timestamps and strings stay where they are, and other columns are copied.
    pub fn new(schema: Schema, batches: &[RecordBatch], context: &Context<'_>) -> Result<Self> {
        batches.iter().try_for_each(|batch| check_width(batch, &schema))?;
        let layout = |column: usize| match batches.iter().all(|batch| has_offsets(batch.column(column).data_type())) {
            true if !batches.is_empty() => Layout::Offsets,
            _ => Layout::Cells,
        };
        let layouts: Vec<_> = (0..schema.len()).map(layout).collect();
        let slices = batches.iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(MORSEL_ROWS).map(move |start| batch.slice(start, MORSEL_ROWS.min(rows - start)))
        });
        let Context { settings, budget, parallel } = *context;
        let morsels = parallel.map(slices, |slice| {
            let columns = slice.columns().iter().zip(schema.iter()).zip(&layouts);
            let lend = |((array, field), layout): (_, &Layout)| Lent::new(array, field, *layout, settings.simd, budget);
            let columns: Vec<_> = columns.map(lend).collect::<Result<_>>()?;
            let arrays = slice
                .columns()
                .iter()
                .zip(&columns)
                .map(|(array, lent)| lent.is_numbers().then(|| array.clone()))
                .collect();
            Ok(Morsel { rows: slice.num_rows(), columns, arrays })
        })?;
        let rows = morsels.iter().map(|morsel| morsel.rows as u64).sum();
        let describe = |column: usize| {
            let data_type = &schema[column].data_type;
            let format = morsels.iter().map(|morsel| morsel.columns[column].format.clone()).reduce(|a, b| a.union(&b));
            let format = format.unwrap_or_else(|| Format::of_type(data_type, false));
            let statistics = statistics_of(&format, data_type, rows);
            (ScanColumn { layout: layouts[column], ..plain_column(format) }, statistics)
        };
        let (columns, statistics) = (0..schema.len()).map(describe).unzip();
        Ok(Self { schema, rows, columns, statistics, morsels })
    }
}

impl Table for ArrowTable {
    fn describe(&self) -> String {
        "arrow".into()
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
        let columns = request.columns.iter().map(|column| self.columns[*column].clone()).collect();
        Ok(Arc::new(ArrowScan {
            positions: request.columns.into(),
            columns,
            budget: request.budget.clone(),
            table: self,
        }))
    }
}

struct ArrowScan {
    table: Arc<ArrowTable>,
    positions: Vec<usize>,
    columns: Vec<ScanColumn>,
    budget: Budget,
}

impl ArrowScan {
    fn lent(&self, morsel: usize, column: usize) -> &Lent {
        &self.table.morsels[morsel].columns[self.positions[column]]
    }
}

impl Scan for ArrowScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.table.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        even_partitions(self.table.morsels.len(), 1)
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<Range> {
        self.lent(morsel, column).format.range()
    }

    fn can_skip(&self) -> bool {
        true
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ArrowReader {
            rooms: self.columns.iter().map(|_| None).collect(),
            scan: self,
            morsel: 0,
            rows: 0..0,
        }))
    }
}

struct ArrowReader {
    scan: Arc<ArrowScan>,
    morsel: usize,
    rows: ops::Range<usize>,
    rooms: Vec<Option<Buffer>>,
}

// SAFETY: each column's format is the union of those that its morsels were checked against, and the table keeps them.
unsafe impl Reader for ArrowReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        (self.morsel, self.rows) = (morsel, 0..0);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        self.rows = self.rows.end..self.scan.table.morsels[self.morsel].rows.min(self.rows.end + BATCH_ROWS);
        Ok(self.rows.len())
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let (scan, room) = (&self.scan, &mut self.rooms[column]);
        scan.lent(self.morsel, column).read(self.rows.clone(), &scan.columns[column], room, &scan.budget)
    }

    fn lent(&self, column: usize) -> Option<Box<dyn Any>> {
        let array = self.scan.table.morsels[self.morsel].arrays[self.scan.positions[column]].as_ref()?;
        Some(Box::new(array.slice(self.rows.start, self.rows.len())))
    }
}
