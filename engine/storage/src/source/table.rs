//! What tables over files have in common, whatever the format.

use std::ops;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, ColumnStatistics, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{DataType, HashMap, Range, Result, Schema};

use super::partitions::PartitionColumn;
use super::{DataFile, same_name};
use crate::cells::{or_try_insert, plain_column, repeated};

/// The rows that are stored in a list of files of one format.
pub(crate) trait Files: Send + Sync {
    fn schema(&self) -> &Schema;

    /// Exact, or an estimate.
    fn rows(&self) -> u64;

    /// The [owner](crate::members::Member::owner) of each column past the schema.
    fn owners(&self) -> Vec<(usize, usize)> {
        Vec::new()
    }

    fn statistics(&self, column: usize) -> ColumnStatistics;

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<FileScan>;

    /// As [`Table::with_fields`], with a type or none for each requested column.
    fn scan_fields(self: Arc<Self>, request: &ScanRequest<'_>, _types: &[Option<&DataType>]) -> Result<FileScan> {
        self.scan(request)
    }
}

pub(crate) struct FileScan {
    pub scan: Arc<dyn Scan>,
    /// The file that each morsel is part of.
    pub morsel_files: Vec<usize>,
}

pub(super) struct FileTable {
    description: String,
    files: Arc<[DataFile]>,
    stored: Arc<dyn Files>,
    partitions: Vec<PartitionColumn>,
    schema: Schema,
    /// Of the schema's columns, and then of the members.
    origins: Vec<Origin>,
    owners: Vec<(usize, usize)>,
    rows: u64,
    statistics: Vec<OnceLock<ColumnStatistics>>,
}

#[derive(Clone, Copy)]
enum Origin {
    Stored(usize),
    Partition(usize),
}

impl FileTable {
    /// Partition columns come last, unless they hide a stored column.
    pub fn new(
        description: String,
        files: Arc<[DataFile]>,
        stored: Arc<dyn Files>,
        partitions: Vec<PartitionColumn>,
        case_sensitive: bool,
    ) -> Self {
        let mut columns: Vec<_> = stored.schema().iter().cloned().zip((0..).map(Origin::Stored)).collect();
        for (position, PartitionColumn { field, .. }) in partitions.iter().enumerate() {
            let column = (field.clone(), Origin::Partition(position));
            match columns.iter_mut().find(|(hidden, _)| same_name(&hidden.name, &field.name, case_sensitive)) {
                Some(hidden) => *hidden = column,
                None => columns.push(column),
            }
        }
        let (fields, mut origins): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let (owners, rows, schema) = (stored.owners(), stored.rows(), fields.into());
        origins.extend((stored.schema().len()..).take(owners.len()).map(Origin::Stored));
        let statistics = origins.iter().map(|_| OnceLock::new()).collect();
        Self { description, files, rows, stored, partitions, schema, origins, owners, statistics }
    }
}

impl Table for FileTable {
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
        self.statistics[column].get_or_init(|| match self.origins[column] {
            Origin::Stored(column) => self.stored.statistics(column),
            Origin::Partition(column) => self.partitions[column].statistics(),
        })
    }

    fn member(&self, column: usize, field: usize) -> Option<usize> {
        let Origin::Stored(column) = self.origins[column] else { return None };
        Some(self.schema.len() + self.owners.binary_search(&(column, field)).ok()?)
    }

    fn reads_from(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file.path.canonicalize().is_ok_and(|file| file.starts_with(path)))
    }

    fn with_fields(self: Arc<Self>, columns: HashMap<usize, DataType>) -> Option<Arc<dyn Table>> {
        (!columns.is_empty()).then(|| Arc::new(NarrowedTable { table: self, columns }) as _)
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        self.scan_fields(request, &HashMap::default())
    }
}

struct NarrowedTable {
    table: Arc<FileTable>,
    columns: HashMap<usize, DataType>,
}

impl Table for NarrowedTable {
    fn describe(&self) -> String {
        self.table.describe()
    }

    fn schema(&self) -> &Schema {
        self.table.schema()
    }

    fn rows(&self) -> u64 {
        self.table.rows()
    }

    fn statistics(&self, column: usize) -> &ColumnStatistics {
        self.table.statistics(column)
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        self.table.clone().scan_fields(request, &self.columns)
    }
}

impl FileTable {
    fn scan_fields(
        self: Arc<Self>,
        request: &ScanRequest<'_>,
        narrowed: &HashMap<usize, DataType>,
    ) -> Result<Arc<dyn Scan>> {
        // A file may be pruned or counted without being opened, so each is checked here.
        self.files.iter().try_for_each(|file| file.check().map_err(|error| file.blame(error)))?;
        let (mut stored_columns, mut types) = (Vec::new(), Vec::new());
        let renumber = |column: &usize| match self.origins[*column] {
            Origin::Stored(stored) => {
                stored_columns.push(stored);
                types.push(narrowed.get(column));
                Origin::Stored(stored_columns.len() - 1)
            }
            partition => partition,
        };
        let origins: Vec<Origin> = request.columns.iter().map(renumber).collect();
        let stored = self.stored.clone().scan_fields(&ScanRequest { columns: &stored_columns, ..*request }, &types)?;
        if stored_columns.len() == origins.len() {
            return Ok(stored.scan);
        }
        let column = |origin: &Origin| match *origin {
            Origin::Stored(column) => stored.scan.columns()[column].clone(),
            Origin::Partition(column) => plain_column(self.partitions[column].format.clone()),
        };
        let columns = origins.iter().map(column).collect();
        Ok(Arc::new(PartitionedScan { table: self, stored, origins, columns, budget: request.budget.clone() }))
    }
}

struct PartitionedScan {
    table: Arc<FileTable>,
    stored: FileScan,
    /// Stored columns are numbered as the inner scan numbers them.
    origins: Vec<Origin>,
    columns: Vec<ScanColumn>,
    budget: Budget,
}

impl Scan for PartitionedScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.stored.scan.max_rows()
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.stored.scan.partitions()
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<Range> {
        match self.origins[column] {
            Origin::Stored(column) => self.stored.scan.bounds(morsel, column),
            Origin::Partition(column) => self.table.partitions[column].bounds(self.stored.morsel_files[morsel]),
        }
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let constants = self.columns.iter().map(|_| None).collect();
        Ok(Box::new(PartitionedReader { stored: self.stored.scan.clone().reader()?, scan: self, file: 0, constants }))
    }
}

struct PartitionedReader {
    scan: Arc<PartitionedScan>,
    stored: Box<dyn Reader>,
    file: usize,
    /// A batch of each partition column's value in that file.
    constants: Vec<Option<Buffer>>,
}

// SAFETY: a partition column's format was made from its values, which the table owns.
unsafe impl Reader for PartitionedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        let file = self.scan.stored.morsel_files[morsel];
        if std::mem::replace(&mut self.file, file) != file {
            self.constants.fill_with(|| None);
        }
        self.stored.open(morsel)
    }

    fn advance(&mut self) -> Result<usize> {
        self.stored.advance()
    }

    fn column(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData> {
        let PartitionColumn { format, values, .. } = match self.scan.origins[column] {
            Origin::Stored(column) => return self.stored.column(column, wanted),
            Origin::Partition(column) => &self.scan.table.partitions[column],
        };
        let cells = or_try_insert(&mut self.constants[column], || {
            let mut cell = [0; 16];
            format.write(values[self.file].datum(), &mut cell);
            repeated(format.cell().width, i128::from_le_bytes(cell), BATCH_ROWS, &self.scan.budget)
        })?;
        Ok(ColumnData { cells: cells.address(), heap: std::ptr::null() })
    }
}
