//! Temporary files of blocks of rows.
//!
//! A block holds each column's cells, and then the bytes of its strings, whose views count from the block's start.
//! The files have no name, so they vanish with the process however it ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;
use rustix::fs::FallocateFlags;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{Batch, Domain, Error, Format, Result, Settings, View};
use sinter_functions::Attribute;

use super::router::Router;
use super::table::SpillTable;
use crate::rows::copy_row;

/// A block ends at the row that takes its strings past this.
const MOST_STRING_BYTES: usize = 1 << 20;

const LARGEST_PAGE: u64 = 64 << 10;

pub(super) struct SpillFile {
    file: File,
    folder: PathBuf,
    len: AtomicU64,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    /// Of the morsel that the rows came from.
    ordinal: usize,
    offset: u64,
    pub size: usize,
    pub rows: usize,
}

/// Where each column's cells start in a block, and last where they all end.
pub(super) fn column_starts<'a>(formats: impl Iterator<Item = &'a Format>, rows: usize) -> Vec<usize> {
    let mut starts = vec![0];
    formats
        .for_each(|format| starts.push(starts[starts.len() - 1] + (rows * format.cell().width).next_multiple_of(16)));
    starts
}

fn has_views(format: &Format) -> bool {
    matches!(format.domain, Domain::Bytes { .. })
}

impl SpillFile {
    pub fn new(settings: &Settings) -> Result<Arc<Self>> {
        let folder = settings.local_folder();
        let file = tempfile::tempfile_in(&folder).map_err(|cause| Error::of_spill(&folder, cause))?;
        Ok(Arc::new(Self { file, folder, len: 0.into() }))
    }

    /// A new part of the file, as memory. Its room is taken at once, since a full disk would later be a signal.
    pub fn map(&self, size: usize) -> Result<MmapRaw> {
        let offset = self.len.fetch_add((size as u64).next_multiple_of(LARGEST_PAGE), Relaxed);
        let taken =
            rustix::fs::fallocate(&self.file, FallocateFlags::empty(), offset, size as u64).map_err(io::Error::from);
        taken
            .and_then(|()| MmapOptions::new().offset(offset).len(size).map_raw(&self.file))
            .map_err(|cause| Error::of_spill(&self.folder, cause))
    }

    /// The block, with views that point into it.
    pub fn read(&self, block: Block, formats: &[Format], budget: &Budget) -> Result<Buffer> {
        let mut buffer = Buffer::new(budget, block.size)?;
        self.file.read_exact_at(&mut buffer, block.offset).map_err(|cause| Error::of_spill(&self.folder, cause))?;
        let address = buffer.address() as usize;
        for (_, start) in
            formats.iter().zip(column_starts(formats.iter(), block.rows)).filter(|(format, _)| has_views(format))
        {
            buffer.items_mut::<[usize; 2]>()[start / 16..][..block.rows].iter_mut().for_each(|view| view[0] += address);
        }
        Ok(buffer)
    }
}

/// Takes batches from any number of workers.
pub(crate) struct Writer {
    file: Arc<SpillFile>,
    columns: Arc<[Attribute]>,
    router: Router,
    parts: Mutex<Vec<Vec<Block>>>,
    budget: Budget,
}

impl Writer {
    pub(super) fn new(file: Arc<SpillFile>, columns: &[Attribute], router: Router, budget: &Budget) -> Self {
        let parts = Mutex::new(vec![Vec::new(); router.parts()]);
        Self { file, columns: columns.into(), router, parts, budget: budget.clone() }
    }

    pub fn write(&self, batch: &Batch, ordinal: usize) -> Result<()> {
        let mut lists = vec![Vec::new(); self.router.parts()];
        self.router.parts_of(batch).into_iter().enumerate().for_each(|(row, part)| lists[part].push(row));
        let strings: Vec<_> = (0..batch.columns.len()).filter(|at| has_views(batch.columns[*at].format())).collect();
        // SAFETY: these columns' cells are views of what the batch owns, and the rows are its own.
        let bytes_of = |row: usize, column: usize| unsafe {
            batch.columns[column].cells().address().cast::<View>().add(row).read().get().unwrap_or_default()
        };
        for (part, mut rest) in lists.iter().map(Vec::as_slice).enumerate() {
            while !rest.is_empty() {
                let (mut count, mut string_bytes) =
                    (if strings.is_empty() { rest.len().min(BATCH_ROWS) } else { 0 }, 0);
                while count < rest.len().min(BATCH_ROWS) && string_bytes < MOST_STRING_BYTES {
                    string_bytes += strings.iter().map(|at| bytes_of(rest[count], *at).len()).sum::<usize>();
                    count += 1;
                }
                let rows = rest.split_off(..count).unwrap_or_default();
                let starts = column_starts(batch.columns.iter().map(|column| column.format()), rows.len());
                let mut end = starts[batch.columns.len()];
                let mut block = Buffer::new(&self.budget, end + string_bytes)?;
                for (column, start) in batch.columns.iter().zip(&starts) {
                    let (width, from) = (column.format().cell().width, column.cells().address() as usize);
                    for (at, row) in rows.iter().enumerate() {
                        // SAFETY: the row is the batch's, and the block has a cell for it.
                        unsafe { copy_row(from + row * width, block.address() as usize + start + at * width, width) };
                    }
                }
                for (column, (at, row)) in
                    strings.iter().flat_map(|column| rows.iter().enumerate().map(move |row| (*column, row)))
                {
                    let bytes = bytes_of(*row, column);
                    block[starts[column] + 16 * at..][..8].copy_from_slice(&end.to_ne_bytes());
                    block[end..][..bytes.len()].copy_from_slice(bytes);
                    end += bytes.len();
                }
                let offset = self.file.len.fetch_add(end as u64, Relaxed);
                self.file
                    .file
                    .write_all_at(&block, offset)
                    .map_err(|cause| Error::of_spill(&self.file.folder, cause))?;
                self.parts.lock()[part].push(Block { ordinal, offset, size: end, rows: rows.len() });
            }
        }
        Ok(())
    }

    /// What has been written, in batches of these formats.
    pub(super) fn tables(&self, formats: &[Format]) -> Vec<Arc<SpillTable>> {
        let table = |mut blocks: Vec<Block>| {
            blocks.sort_by_key(|block| block.ordinal);
            Arc::new(SpillTable::new(Arc::clone(&self.file), Arc::clone(&self.columns), formats, blocks))
        };
        std::mem::take(&mut *self.parts.lock()).into_iter().map(table).collect()
    }
}
