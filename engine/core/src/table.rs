//! The contract between sources of rows and the engine.
//!
//! A [`Table`] opens a [`Scan`], whose column formats are fixed so that one kernel serves all of it. A scan is cut
//! into morsels, which workers read batch by batch through a [`Reader`]. The executor prunes morsels by their bounds,
//! and asks for each column only when it knows which rows it still wants.

use std::any::Any;
use std::ops;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use crate::memory::Budget;
use crate::{DataType, Format, HashMap, Parallel, Range, Result, Scalar, Schema, SimdLevel};

/// The most rows in a reader's batch.
pub const BATCH_ROWS: usize = 4096;

/// The condition with which a reader reports a value that breaks its column's format.
/// The executor then runs the query again without trusting statistics.
pub const FALSE_STATISTICS: &str = "FAILED_READ_FILE.FALSE_STATISTICS";

/// What the planner is told of a table whose rows are not there yet. The executor adapts to those that come.
pub const ASSUMED_ROWS: u64 = 1_000_000;

pub trait Table: Send + Sync {
    /// For plans and messages, such as `parquet /data/people`.
    fn describe(&self) -> String;

    fn schema(&self) -> &Schema;

    /// The exact row count, or the best estimate.
    fn rows(&self) -> u64;

    /// Computed on first use, and then kept. By default nothing is known.
    fn statistics(&self, _column: usize) -> &ColumnStatistics {
        static UNKNOWN: LazyLock<ColumnStatistics> = LazyLock::new(ColumnStatistics::default);
        &UNKNOWN
    }

    /// Whether its rows are in files at or below this canonical path.
    fn reads_from(&self, _path: &Path) -> bool {
        false
    }

    /// The same table for a query that reads only part of some columns, if that saves work. Each comes with its type,
    /// in which the fields that may be left NULL are of type `Null`.
    fn with_fields(self: Arc<Self>, _columns: HashMap<usize, DataType>) -> Option<Arc<dyn Table>> {
        None
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>>;

    /// For a table that has no end, what a streaming query knows it by.
    fn as_stream(&self) -> Option<&dyn Any> {
        None
    }

    /// The position past the schema of a column that holds one field of the struct `column`, and is NULL where that
    /// is. It has statistics and is scanned like any other.
    fn member(&self, _column: usize, _field: usize) -> Option<usize> {
        None
    }

    /// The position past the schema of the strings that a column's codes stand for, if they cost nothing to ask for.
    fn texts(&self, _column: usize) -> Option<usize> {
        None
    }
}

/// For the optimizer. Only `unique` and `never_null` may affect an answer; the rest are estimates.
#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    /// Proven: no value but NULL stands twice.
    pub unique: bool,
    /// Proven.
    pub never_null: bool,
    /// The values ascend, so neighbouring rows have near values.
    pub ascending: bool,
    pub distinct: Option<f64>,
    pub null_fraction: f64,
    pub bounds: Option<(Scalar, Scalar)>,
    /// The values of up to 1,024 random rows, the same rows for every column. Empty where that would mean reading.
    pub sample: Vec<Scalar>,
}

pub struct ScanRequest<'a> {
    /// Positions in the table's schema. The scan numbers its columns by their place here.
    pub columns: &'a [usize],
    /// Whether formats may be narrowed by what a file says of itself.
    pub trust_statistics: bool,
    pub budget: &'a Budget,
    pub simd: SimdLevel,
    pub parallel: &'a dyn Parallel,
}

#[derive(Clone, Debug)]
pub struct ScanColumn {
    pub format: Format,
    pub layout: Layout,
    /// Proven: no value is NULL, or less than the one in the row before.
    pub sorted: bool,
    /// Proven: no value but NULL stands twice.
    pub unique: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One cell a row.
    Cells,
    /// Strings end to end in a heap. Row `i` runs from the `u32` at `i` to the one at `i + 1`, each without
    /// [`NULL_OFFSET_FLAG`], which marks row `i` as NULL when it is set on the latter.
    Offsets,
}

pub const NULL_OFFSET_FLAG: u32 = 1 << 31;

/// Stable strings and dictionaries live as long as the scan.
pub trait Scan: Send + Sync {
    fn columns(&self) -> &[ScanColumn];

    /// No fewer than the rows that the readers will return.
    fn max_rows(&self) -> u64;

    /// Each partition's morsels. Together they count up from zero, in the order of the rows.
    fn partitions(&self) -> Vec<ops::Range<usize>>;

    /// A range that holds a morsel's integers or codes, NULL aside. It is empty if all are NULL.
    fn bounds(&self, morsel: usize, column: usize) -> Option<Range>;

    /// Whether a reader passes over batches at next to no cost, so that several may each take a part of one morsel.
    fn can_skip(&self) -> bool {
        false
    }

    /// A reader for one worker, which keeps its buffers from morsel to morsel.
    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>>;
}

/// Where a batch's column lies.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ColumnData {
    /// The first row's cell or offset. At least 64 bytes after the last one may be read.
    pub cells: *const u8,
    /// What offsets count from. At least 64 bytes after the last string may be read.
    pub heap: *const u8,
}

/// # Safety
/// Kernels index memory by what a reader returns, so each wanted cell must obey its column's format, and stay valid
/// until the next call of `open` or `advance`.
pub unsafe trait Reader: Send {
    fn open(&mut self, morsel: usize) -> Result<()>;

    /// Moves to the morsel's next batch and returns its row count: at most [`BATCH_ROWS`], and zero at the end.
    fn advance(&mut self) -> Result<usize>;

    /// A column of the current batch, asked for at most once a batch and perhaps not at all. If `wanted` lists rows
    /// (ascending), the cells of all other rows may hold anything.
    fn column(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData>;

    /// A column of the current batch as the Arrow `ArrayRef` that a host gave, if it gave one.
    fn lent(&self, _column: usize) -> Option<Box<dyn Any>> {
        None
    }
}
