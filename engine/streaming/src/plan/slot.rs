//! The tables through which each batch's rows reach a [piece](super::Piece).

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use sinter_catalyst::logical::{Operator, Plan};
use sinter_core::memory::Budget;
use sinter_core::table::{ASSUMED_ROWS, ColumnData, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Error, Result, Schema, Serial, SimdLevel, error};
use sinter_functions::Attribute;
use sinter_storage::MemoryTable;

/// A smaller batch is not worth a kernel that is compiled for its files' statistics.
const FEWEST_SPECIALIZED_ROWS: u64 = 100_000;

pub(crate) struct Slot {
    name: String,
    schema: Schema,
    content: Mutex<Option<Arc<dyn Table>>>,
    /// Whether one scan serves every content, which must then be in memory and in the widest formats.
    is_standing: bool,
    rows_read: AtomicU64,
}

impl Slot {
    pub fn new(name: impl Into<String>, schema: Schema, is_standing: bool) -> Arc<Self> {
        let (content, rows_read) = Default::default();
        Arc::new(Self { name: name.into(), schema, content, is_standing, rows_read })
    }

    /// A new slot, and a plan that reads it as these columns.
    pub fn of_columns(name: &str, columns: &[Attribute]) -> (Arc<Self>, Plan) {
        let slot = Self::new(name, columns.iter().map(Attribute::field).collect(), false);
        let scan = Operator::Scan { table: slot.clone(), columns: columns.iter().cloned().enumerate().collect() };
        (slot, Plan::new(scan, Vec::new()))
    }

    pub fn fill(&self, table: Arc<dyn Table>) {
        *self.content.lock() = Some(table);
    }

    /// Returns how many rows were read since the last call.
    pub fn clear(&self) -> u64 {
        *self.content.lock() = None;
        self.rows_read.swap(0, Relaxed)
    }

    fn scan_content(&self, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let empty =
            || Arc::new(MemoryTable::new(self.schema.clone(), Vec::new()).with_widest_formats()) as Arc<dyn Table>;
        let table = self.content.lock().clone().unwrap_or_else(empty);
        // Columns that come from folders' names may stand elsewhere than they were declared.
        let position = |&column: &usize| {
            let (field, fields) = (&self.schema[column], table.schema());
            let is_it = |at: &usize| {
                fields.get(*at).is_some_and(|own| own.name == field.name && own.data_type == field.data_type)
            };
            let found = [column].into_iter().chain(0..fields.len()).find(is_it);
            found.ok_or_else(|| error!("FAILED_READ_FILE.NO_HINT", "A batch of {} lacks `{}`.", self.name, field.name))
        };
        let columns = request.columns.iter().map(position).collect::<Result<Vec<_>>>()?;
        let trust_statistics = request.trust_statistics && table.rows() >= FEWEST_SPECIALIZED_ROWS;
        table.scan(&ScanRequest { columns: &columns, trust_statistics, ..*request })
    }
}

impl Table for Slot {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        ASSUMED_ROWS
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        if !self.is_standing {
            return Ok(Arc::new(Counted { scan: self.scan_content(request)?, slot: self }));
        }
        let (columns, positions) = (self.scan_content(request)?.columns().to_vec(), request.columns.to_vec());
        Ok(Arc::new(Standing { slot: self, columns, positions, budget: request.budget.clone(), simd: request.simd }))
    }
}

/// A scan of one content, which counts the rows that are read.
struct Counted {
    scan: Arc<dyn Scan>,
    slot: Arc<Slot>,
}

struct CountedReader {
    reader: Box<dyn Reader>,
    slot: Arc<Slot>,
}

impl Scan for Counted {
    fn columns(&self) -> &[ScanColumn] {
        self.scan.columns()
    }

    /// Kernels depend on this, so it takes few values.
    fn max_rows(&self) -> u64 {
        let rows = self.scan.max_rows();
        if rows == 0 { 0 } else { rows.max(1 << 12).checked_next_power_of_two().unwrap_or(rows) }
    }

    fn partitions(&self) -> Vec<Range<usize>> {
        self.scan.partitions()
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<sinter_core::Range> {
        self.scan.bounds(morsel, column)
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(CountedReader { reader: Arc::clone(&self.scan).reader()?, slot: Arc::clone(&self.slot) }))
    }
}

// SAFETY: the cells and their formats are those of the inner scan.
unsafe impl Reader for CountedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.reader.open(morsel)
    }

    fn advance(&mut self) -> Result<usize> {
        self.reader.advance().inspect(|rows| _ = self.slot.rows_read.fetch_add(*rows as u64, Relaxed))
    }

    fn column(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData> {
        self.reader.column(column, wanted)
    }
}

/// A scan whose one morsel is whatever the slot holds when it is opened.
struct Standing {
    slot: Arc<Slot>,
    columns: Vec<ScanColumn>,
    positions: Vec<usize>,
    budget: Budget,
    simd: SimdLevel,
}

struct StandingReader {
    scan: Arc<Standing>,
    /// With the morsels that are left after the one that it is in.
    content: Option<(Box<dyn Reader>, Range<usize>)>,
}

impl Scan for Standing {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        1 << 48
    }

    fn partitions(&self) -> Vec<Range<usize>> {
        std::iter::once(0..1).collect()
    }

    fn bounds(&self, _: usize, _: usize) -> Option<sinter_core::Range> {
        None
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(StandingReader { scan: self, content: None }))
    }
}

// SAFETY: `open` checks that the content's cells are those of the scan's formats, which promise nothing else.
unsafe impl Reader for StandingReader {
    fn open(&mut self, _: usize) -> Result<()> {
        let Standing { slot, columns, positions, budget, simd } = &*self.scan;
        let request =
            ScanRequest { columns: positions, trust_statistics: false, budget, simd: *simd, parallel: &Serial };
        let scan = slot.scan_content(&request)?;
        let shape =
            |column: &ScanColumn| (column.layout, column.format.cell(), column.format.range(), column.format.nullable);
        if !scan.columns().iter().map(shape).eq(columns.iter().map(shape)) {
            return Err(Error::internal("a continuous source gave rows in other formats than their types'"));
        }
        let mut morsels = 0..scan.partitions().last().map_or(0, |last| last.end);
        self.content = None;
        if let Some(first) = morsels.next() {
            self.content.insert((scan.reader()?, morsels)).0.open(first)?;
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        while let Some((reader, morsels)) = &mut self.content {
            if let rows @ 1.. = reader.advance()? {
                self.scan.slot.rows_read.fetch_add(rows as u64, Relaxed);
                return Ok(rows);
            }
            match morsels.next() {
                Some(morsel) => reader.open(morsel)?,
                None => self.content = None,
            }
        }
        Ok(0)
    }

    fn column(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData> {
        self.content.as_mut().ok_or_else(|| Error::internal("a column of no batch"))?.0.column(column, wanted)
    }
}
