//! A table of the blocks that have arrived, which move to a nameless file when memory is short.

use std::fs::File;
use std::ops;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::cast_slice;
use parking_lot::Mutex;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, ColumnStatistics, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Domain, Error, Format, Range, Repr, Result, Schema, Settings, View};

use super::{Block, Stored, damaged};
use crate::cells::{
    Lane, consecutive, or_try_insert, plain_column, recode, same_cells, summarize, view_cell, with_lane,
};
use crate::simd::Simd;

pub struct BlockStore {
    schema: Schema,
    budget: Budget,
    folder: PathBuf,
    simd: Simd,
    statistics: ColumnStatistics,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    chunks: Vec<Chunk>,
    /// Ranges of the chunks. Without them, there is one partition.
    partitions: Option<Vec<ops::Range<usize>>>,
    rows: u64,
    /// For each column, a format that holds the values of every block.
    formats: Vec<Format>,
    file: Option<Arc<File>>,
    spilled: u64,
}

/// Blocks that were added together.
#[derive(Clone)]
enum Chunk {
    Held(Arc<Buffer>),
    Spilled { offset: u64, len: usize },
}

/// Calls `visit` with each length, which is negative for NULL.
#[inline(always)]
fn for_each_length(stored: &Stored<'_>, mut visit: impl FnMut(i64)) {
    let (cell, nullable) = (stored.format.cell(), stored.format.nullable);
    with_lane!(cell.width, T => for &length in cast_slice::<u8, T>(stored.cells) {
        visit(if nullable && length == T::MIN { -1 } else { length.wide() as i64 + cell.base });
    })
}

impl BlockStore {
    pub fn new(schema: Schema, budget: &Budget, settings: &Settings) -> Self {
        let folder = settings.local_folder();
        let (simd, statistics) = (Simd::new(settings.simd), ColumnStatistics::default());
        Self { schema, budget: budget.clone(), folder, simd, statistics, contents: Mutex::default() }
    }

    /// Checks and keeps any number of whole blocks, and returns their morsel. Scans that are open do not see them.
    pub fn add(&self, blocks: &[u8]) -> Result<usize> {
        let buffer = Buffer::copy_of(&self.budget, blocks)?;
        let (mut contents, mut rest) = (self.contents.lock(), &buffer[..]);
        let (mut rows, mut formats) = (contents.rows, contents.formats.clone());
        while !rest.is_empty() {
            let block = self.parse(rest)?;
            for (at, stored) in block.columns.iter().enumerate() {
                let format = self.checked(at, stored).ok_or_else(damaged)?;
                match formats.get_mut(at) {
                    Some(all) => *all = all.union(&format),
                    None => formats.push(format),
                }
            }
            (rows, rest) = (rows + block.rows as u64, &rest[block.size..]);
        }
        (contents.rows, contents.formats) = (rows, formats);
        contents.chunks.push(Chunk::Held(Arc::new(buffer)));
        Ok(contents.chunks.len() - 1)
    }

    /// Keeps just these morsels, in these partitions. No scan may be open.
    pub(super) fn arrange(&self, partitions: &[Vec<usize>]) {
        let mut contents = self.contents.lock();
        contents.chunks = partitions.iter().flatten().map(|chunk| contents.chunks[*chunk].clone()).collect();
        contents.partitions = Some(consecutive(partitions.iter().map(Vec::len)));
    }

    fn parse<'a>(&'a self, bytes: &'a [u8]) -> Result<Block<'a>> {
        Block::parse(bytes, self.schema.iter().map(|field| &field.data_type))
    }

    /// The format of the column's values, if its cells are what they are said to be.
    fn checked(&self, column: usize, stored: &Stored<'_>) -> Option<Format> {
        let Some(declared) = stored.format.range() else { return Some(stored.format.clone()) };
        let (found, _) = summarize(&stored.format, stored.cells, self.simd);
        (found.is_empty() || found.is_within(declared)).then_some(())?;
        if self.schema[column].data_type.repr() != Repr::Bytes {
            return Some(stored.format.clone());
        }
        let mut total = 0;
        for_each_length(stored, |length| total += length.max(0) as usize);
        (total == stored.bytes.len()).then_some(Format { domain: Domain::Bytes { stable: false }, ..stored.format })
    }

    /// Moves the blocks that are in memory to disk. Scans go on as before.
    pub fn spill(&self) -> Result<()> {
        let Contents { chunks, file, spilled, .. } = &mut *self.contents.lock();
        let first_held = chunks.partition_point(|chunk| matches!(chunk, Chunk::Spilled { .. }));
        for chunk in &mut chunks[first_held..] {
            let Chunk::Held(buffer) = chunk else { continue };
            let create = || tempfile::tempfile_in(&self.folder).map(Arc::new).map_err(|cause| self.failure(cause));
            or_try_insert(file, create)?.write_all_at(buffer, *spilled).map_err(|cause| self.failure(cause))?;
            let len = buffer.len();
            *chunk = Chunk::Spilled { offset: *spilled, len };
            *spilled += len as u64;
        }
        Ok(())
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.contents.lock().spilled
    }

    fn load(&self, index: usize) -> Result<Arc<Buffer>> {
        let contents = self.contents.lock();
        let (chunk, file) = (contents.chunks[index].clone(), contents.file.clone());
        // Taking memory may make the store spill.
        drop(contents);
        match (chunk, file) {
            (Chunk::Held(buffer), _) => Ok(buffer),
            (Chunk::Spilled { offset, len }, Some(file)) => {
                let mut buffer = Buffer::new(&self.budget, len)?;
                file.read_exact_at(&mut buffer, offset).map_err(|cause| self.failure(cause))?;
                Ok(Arc::new(buffer))
            }
            (Chunk::Spilled { .. }, None) => Err(Error::internal("spilled blocks without a file")),
        }
    }

    fn failure(&self, cause: std::io::Error) -> Error {
        Error::of_spill(&self.folder, cause)
    }
}

impl Table for BlockStore {
    fn describe(&self) -> String {
        "blocks".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.contents.lock().rows
    }

    fn statistics(&self, _: usize) -> &ColumnStatistics {
        &self.statistics
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let contents = self.contents.lock();
        let format =
            |at: usize| contents.formats.get(at).cloned().unwrap_or(Format::of_type(&self.schema[at].data_type, false));
        let columns = request.columns.iter().map(|at| plain_column(format(*at))).collect();
        let partitions = contents.partitions.clone().unwrap_or_else(|| consecutive([contents.chunks.len()]));
        let (rows, positions) = (contents.rows, request.columns.to_vec());
        Ok(Arc::new(BlockScan {
            store: Arc::clone(&self),
            positions,
            columns,
            rows,
            partitions,
            budget: request.budget.clone(),
        }))
    }
}

struct BlockScan {
    store: Arc<BlockStore>,
    positions: Vec<usize>,
    columns: Vec<ScanColumn>,
    rows: u64,
    partitions: Vec<ops::Range<usize>>,
    budget: Budget,
}

impl Scan for BlockScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.partitions.clone()
    }

    fn bounds(&self, _: usize, column: usize) -> Option<Range> {
        self.columns[column].format.range()
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let room = |column: &ScanColumn| Buffer::new(&self.budget, BATCH_ROWS * column.format.cell().width);
        let decoded = self.columns.iter().map(room).collect::<Result<_>>()?;
        Ok(Box::new(BlockReader { scan: self, chunk: None, next: 0, stored: Vec::new(), decoded }))
    }
}

struct BlockReader {
    scan: Arc<BlockScan>,
    chunk: Option<Arc<Buffer>>,
    /// Where the next block starts in the chunk.
    next: usize,
    /// The current block's columns: each one's format, and where its cells and bytes lie in the chunk.
    stored: Vec<(Format, [ops::Range<usize>; 2])>,
    decoded: Vec<Buffer>,
}

// SAFETY: each block was checked as it was added, the scan's formats hold those of the blocks that it sees, and the
// reader keeps the chunk that the cells and views point into.
unsafe impl Reader for BlockReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        (self.chunk, self.next) = (Some(self.scan.store.load(morsel)?), 0);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        let Some(chunk) = self.chunk.as_ref().filter(|chunk| self.next < chunk.len()) else { return Ok(0) };
        let block = self.scan.store.parse(&chunk[self.next..])?;
        let place = |part: &[u8]| {
            let start = part.as_ptr().addr() - chunk.as_ptr().addr();
            start..start + part.len()
        };
        self.stored.clear();
        self.stored
            .extend(block.columns.into_iter().map(|stored| (stored.format, [stored.cells, stored.bytes].map(place))));
        self.next += block.size;
        Ok(block.rows)
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let chunk = self.chunk.as_ref().ok_or_else(|| Error::internal("no current block"))?;
        let (format, [cells, bytes]) = self.stored[self.scan.positions[column]].clone();
        let stored = Stored { format, cells: &chunk[cells], bytes: &chunk[bytes] };
        let (wanted, decoded) = (&self.scan.columns[column].format, &mut self.decoded[column]);
        if let Domain::Bytes { .. } = wanted.domain {
            let (mut address, mut views) = (stored.bytes.as_ptr(), decoded.items_mut::<i128>().iter_mut());
            for_each_length(&stored, |len| {
                views.next().into_iter().for_each(|view| *view = view_cell(View { address, len }));
                address = address.wrapping_add(len.max(0) as usize);
            });
        } else if same_cells(&stored.format, wanted) {
            return Ok(ColumnData { cells: stored.cells.as_ptr(), heap: std::ptr::null() });
        } else {
            recode(&stored.format, stored.cells, wanted, decoded);
        }
        Ok(ColumnData { cells: decoded.address(), heap: std::ptr::null() })
    }
}
