//! Spark's `range`.

use std::ops;
use std::sync::Arc;

use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{
    BATCH_ROWS, ColumnData, ColumnStatistics, Layout, Reader, Scan, ScanColumn, ScanRequest, Table,
};
use sinter_core::{DataType, Field, Format, Range, Result, Schema, bail};

use crate::cells::{Lane, consecutive, scalar_bounds, with_lane};

const MORSEL_ROWS: u64 = 1 << 16;
/// A longer range has longer morsels.
const MOST_MORSELS: u64 = 1 << 14;
const MOST_PARTITIONS: usize = 1 << 20;

/// One column, `id`, that counts from `start` up to but not including `end`.
pub struct RangeTable {
    start: i64,
    end: i64,
    step: i64,
    rows: u64,
    partitions: usize,
    schema: Schema,
    statistics: ColumnStatistics,
}

impl RangeTable {
    pub fn new(start: i64, end: i64, step: i64, partitions: usize) -> Result<Self> {
        if step == 0 {
            bail!("FAILED_FUNCTION_CALL", "The step of a range cannot be 0.");
        }
        if !(1..=MOST_PARTITIONS).contains(&partitions) {
            bail!("FAILED_FUNCTION_CALL", "A range needs 1 to {MOST_PARTITIONS} partitions, but got {partitions}.");
        }
        let rows = if (end > start) == (step > 0) { end.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
        let schema = Arc::from([Field::new("id", DataType::Long, false)]);
        let mut table = Self { start, end, step, rows, partitions, schema, statistics: ColumnStatistics::default() };
        table.statistics = ColumnStatistics {
            unique: true,
            never_null: true,
            ascending: step > 0,
            distinct: Some(rows as f64),
            bounds: scalar_bounds(table.values(0..rows.max(1)), &DataType::Long),
            ..ColumnStatistics::default()
        };
        Ok(table)
    }

    fn value(&self, row: u64) -> i128 {
        i128::from(self.start) + i128::from(row) * i128::from(self.step)
    }

    fn values(&self, rows: ops::Range<u64>) -> Range {
        Range::point(self.value(rows.start)).hull(Range::point(self.value(rows.end - 1)))
    }
}

impl Table for RangeTable {
    fn describe(&self) -> String {
        format!("range({}, {}, {})", self.start, self.end, self.step)
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, _: usize) -> &ColumnStatistics {
        &self.statistics
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let format = Format::int(self.values(0..self.rows.max(1)), false);
        let column = ScanColumn { format, layout: Layout::Cells, sorted: self.step > 0, unique: true };
        let length = MORSEL_ROWS.max(self.rows / MOST_MORSELS);
        let edge = |partition: usize| (u128::from(self.rows) * partition as u128 / self.partitions as u128) as u64;
        let mut morsels = Vec::new();
        let partitions = consecutive((0..self.partitions).map(|partition| {
            let (before, end) = (morsels.len(), edge(partition + 1));
            let starts = (edge(partition)..end).step_by(length as usize);
            morsels.extend(starts.map(|start| start..start.saturating_add(length).min(end)));
            morsels.len() - before
        }));
        let columns = vec![column; request.columns.len()];
        Ok(Arc::new(RangeScan { table: self, columns, morsels, partitions, budget: request.budget.clone() }))
    }
}

struct RangeScan {
    table: Arc<RangeTable>,
    columns: Vec<ScanColumn>,
    morsels: Vec<ops::Range<u64>>,
    partitions: Vec<ops::Range<usize>>,
    budget: Budget,
}

impl Scan for RangeScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.table.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.partitions.clone()
    }

    fn bounds(&self, morsel: usize, _: usize) -> Option<Range> {
        Some(self.table.values(self.morsels[morsel].clone()))
    }

    fn can_skip(&self) -> bool {
        true
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let cells = Buffer::new(&self.budget, self.table.rows.min(BATCH_ROWS as u64) as usize * size_of::<i64>())?;
        Ok(Box::new(RangeReader { scan: self, cells, batch: 0..0, end: 0 }))
    }
}

struct RangeReader {
    scan: Arc<RangeScan>,
    cells: Buffer,
    batch: ops::Range<u64>,
    end: u64,
}

// SAFETY: the format spans the first and last values, and the buffer changes only when a batch's column is asked for.
unsafe impl Reader for RangeReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        let rows = &self.scan.morsels[morsel];
        (self.batch, self.end) = (rows.start..rows.start, rows.end);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        let rows = (self.end - self.batch.end).min(BATCH_ROWS as u64);
        self.batch = self.batch.end..self.batch.end + rows;
        Ok(rows as usize)
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let (table, cell) = (&self.scan.table, self.scan.columns[column].format.cell());
        let rows = (self.batch.end - self.batch.start) as usize;
        with_lane!(cell.width, T => {
            let (mut next, step) = (T::wrap(table.value(self.batch.start) - i128::from(cell.base)), T::wrap(table.step.into()));
            for slot in &mut self.cells.items_mut::<T>()[..rows] {
                *slot = next;
                next = next.wrapping_add(step);
            }
        });
        Ok(ColumnData { cells: self.cells.address(), heap: std::ptr::null() })
    }
}
