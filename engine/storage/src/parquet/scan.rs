//! A scan of Parquet files, and its readers.

use std::ops;
use std::sync::Arc;

use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, Reader, Scan, ScanColumn, ScanRequest};
use sinter_core::{DataType, Domain, Format, Range, Result};

use super::codes::Codes;
use super::flat::{FlatColumn, Workspace};
use super::footer::RowGroup;
use super::nested::NestedColumn;
use super::pages::Io;
use super::{Binding, ParquetFiles};
use crate::cells::{EMPTY_RANGE, even_partitions, null_cell, or_try_insert, plain_column, repeated};
use crate::simd::Simd;
use crate::source::FileScan;

/// Each worker that shares a row group decodes its dictionaries, so groups are split only when they are large and few.
const SMALLEST_SPLIT: u64 = 128 << 10;
const MORSELS_PER_WORKER: u64 = 16;
/// A batch keeps the pages of all its strings, so long rows make shorter batches.
const BATCH_BYTES: u64 = 4 << 20;

struct ParquetScan {
    files: Arc<ParquetFiles>,
    columns: Vec<ScanColumn>,
    sources: Vec<ColumnSource>,
    morsels: Vec<Morsel>,
    rows: u64,
    workers: usize,
    trusts_statistics: bool,
    budget: Budget,
    simd: Simd,
}

struct ColumnSource {
    bindings: Arc<[Binding]>,
    codes: Option<Codes>,
}

struct Morsel {
    /// Among the row groups of all files.
    group: usize,
    rows: ops::Range<u64>,
}

pub(super) fn open(
    files: Arc<ParquetFiles>,
    request: &ScanRequest<'_>,
    types: &[Option<&DataType>],
) -> Result<FileScan> {
    let (mut columns, mut sources) = (Vec::new(), Vec::new());
    for (&column, narrowed) in request.columns.iter().zip(types) {
        let data_type = files.data_type(column);
        let bindings = match *narrowed {
            Some(narrowed) => files.bind_all(column, narrowed)?,
            None => files.bindings(column)?,
        };
        let mut format = format_of(&files, &bindings, data_type, request.trust_statistics);
        let may_be_coded = request.trust_statistics && matches!(format.domain, Domain::Bytes { .. });
        let codes = if may_be_coded { Codes::read(&files, &bindings, request)? } else { None };
        if let Some(codes) = &codes {
            format.domain = Domain::Coded(codes.dictionary.clone());
        }
        columns.push(plain_column(format));
        sources.push(ColumnSource { bindings, codes });
    }
    let (rows, workers) =
        (files.groups.iter().map(|id| files.group(*id).rows).sum::<u64>(), request.parallel.workers());
    let piece = SMALLEST_SPLIT.max(rows / (MORSELS_PER_WORKER * workers as u64));
    let mut morsels = Vec::with_capacity(files.groups.len());
    for (group, id) in files.groups.iter().enumerate() {
        let rows = files.group(*id).rows;
        let step = rows.div_ceil((rows / piece).max(1)).next_multiple_of(BATCH_ROWS as u64);
        morsels.extend(
            (0..rows).step_by(step as usize).map(|start| Morsel { group, rows: start..rows.min(start + step) }),
        );
    }
    let morsel_files = morsels.iter().map(|morsel| files.groups[morsel.group].file).collect();
    let (budget, simd, trusts_statistics) = (request.budget.clone(), Simd::new(request.simd), request.trust_statistics);
    let scan = ParquetScan { files, columns, sources, morsels, rows, workers, trusts_statistics, budget, simd };
    Ok(FileScan { scan: Arc::new(scan), morsel_files })
}

/// The narrowest format that the footers allow.
pub(super) fn format_of(files: &ParquetFiles, bindings: &[Binding], data_type: &DataType, trust: bool) -> Format {
    let (mut nullable, mut bounds) = (false, Some(EMPTY_RANGE).filter(|_| trust && *data_type != DataType::Boolean));
    for id in &files.groups {
        let Some((chunk, conversion)) = files.chunk(bindings, *id) else {
            nullable = true;
            continue;
        };
        nullable |= conversion.leaf.definition > 0 && !(trust && chunk.nulls == Some(0));
        bounds = bounds.and_then(|bounds| Some(bounds.hull(conversion.bounds(chunk)?)));
    }
    match bounds.filter(|bounds| !bounds.is_empty()) {
        Some(bounds) => Format::int(bounds, nullable),
        None => Format::of_type(data_type, nullable),
    }
}

impl ParquetScan {
    fn batch_rows(&self, group: usize) -> u64 {
        let (id, mut longest) = (self.files.groups[group], 1);
        let RowGroup { rows, chunks } = self.files.group(id);
        let mut measure = |leaf: usize| longest = longest.max(chunks[leaf].decompressed_len / rows);
        for source in &self.sources {
            match &source.bindings[id.file] {
                Binding::Missing => {}
                Binding::Flat { leaf, .. } => measure(*leaf),
                Binding::Nested(assembly) => assembly.chunks().for_each(&mut measure),
            }
        }
        (BATCH_BYTES / longest).clamp(1, BATCH_ROWS as u64)
    }
}

impl Scan for ParquetScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        even_partitions(self.morsels.len(), self.workers)
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<Range> {
        let (group, ColumnSource { bindings, codes }) = (self.morsels[morsel].group, &self.sources[column]);
        let range = self.columns[column].format.range().filter(|_| self.trusts_statistics)?;
        match (codes, self.files.chunk(bindings, self.files.groups[group])) {
            (Some(codes), _) => Some(codes.bounds(group)),
            (None, Some((chunk, conversion))) => Some(conversion.bounds(chunk).unwrap_or(range)),
            (None, None) => Some(EMPTY_RANGE),
        }
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ParquetReader {
            io: Io::new(&self.budget, self.simd),
            work: Workspace::new(&self.budget)?,
            columns: self.columns.iter().map(|_| ColumnState::default()).collect(),
            group: usize::MAX,
            batch: 0..0,
            batch_rows: 0,
            end: 0,
            scan: self,
        }))
    }
}

struct ParquetReader {
    scan: Arc<ParquetScan>,
    io: Io,
    work: Workspace,
    columns: Vec<ColumnState>,
    group: usize,
    /// Rows of the row group.
    batch: ops::Range<u64>,
    batch_rows: u64,
    end: u64,
}

/// Each part is made when a file first needs it.
#[derive(Default)]
struct ColumnState {
    /// Whether the part in use is within the current row group.
    is_started: bool,
    flat: Option<FlatColumn>,
    nested: Option<NestedColumn>,
    nulls: Option<Buffer>,
}

impl ParquetReader {
    fn read(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<*const u8> {
        let Self { scan, io, work, .. } = self;
        let (id, format, source) = (scan.files.groups[self.group], &scan.columns[column].format, &scan.sources[column]);
        let (state, rows) = (&mut self.columns[column], (self.batch.end - self.batch.start) as usize);
        let is_started = std::mem::replace(&mut state.is_started, true);
        io.open(&scan.files.files, id.file)?;
        match &source.bindings[id.file] {
            Binding::Missing => {
                let nulls = || repeated(format.cell().width, null_cell(format), BATCH_ROWS, &scan.budget);
                Ok(or_try_insert(&mut state.nulls, nulls)?.address())
            }
            Binding::Flat { leaf, conversion } => {
                let flat = or_try_insert(&mut state.flat, || FlatColumn::new(conversion, format, &scan.budget))?;
                if !is_started {
                    let codes = source.codes.as_ref().map_or(&[][..], |codes| &codes.by_group[self.group]);
                    flat.start(io, &scan.files.group(id).chunks[*leaf], conversion, codes)?;
                }
                flat.read(io, work, self.batch.start, rows, wanted)
            }
            Binding::Nested(assembly) => {
                let nested = or_try_insert(&mut state.nested, || NestedColumn::new(&scan.budget))?;
                if !is_started {
                    nested.start(io, assembly, scan.files.group(id))?;
                }
                nested.read(io, assembly, self.batch.start, rows, wanted)
            }
        }
    }
}

// SAFETY: every value is checked against its format as it is converted, codes come from the scan's dictionary, and
// a column keeps the pages that its views point into until it is asked for the next batch.
unsafe impl Reader for ParquetReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        let Morsel { group, rows } = &self.scan.morsels[morsel];
        if *group != self.group || rows.start < self.batch.end {
            self.columns.iter_mut().for_each(|column| column.is_started = false);
        }
        (self.group, self.batch, self.end) = (*group, rows.start..rows.start, rows.end);
        self.batch_rows = self.scan.batch_rows(*group);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        let rows = (self.end - self.batch.end).min(self.batch_rows);
        self.batch = self.batch.end..self.batch.end + rows;
        Ok(rows as usize)
    }

    fn column(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData> {
        let cells = self.read(column, wanted).map_err(|error| {
            self.columns[column].is_started = false;
            self.scan.files.files[self.scan.files.groups[self.group].file].blame(error)
        })?;
        Ok(ColumnData { cells, heap: std::ptr::null() })
    }
}
