//! A column or a struct's field that is not nested, read batch by batch.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{Format, Result};

use super::convert::{Conversion, false_statistics};
use super::decoder::{Decoder, Picks};
use super::footer::Chunk;
use super::pages::Io;
use super::unpack::spread;
use crate::cells::{Lane, null_cell, with_lane};

/// Rows are picked one by one when no more than one in this many is wanted.
const SPARSE: usize = 5;
/// The same for columns of bytes, which decode faster whole, and those with NULLs, which are slower to pick from.
const VERY_SPARSE: usize = 16;
/// Cells are written in whole vectors.
const ROOM: usize = BATCH_ROWS + 64;

/// Memory for one batch, shared by a reader's columns.
pub(super) struct Workspace {
    /// A bit for each row that is not NULL.
    present: [u64; BATCH_ROWS / 64 + 1],
    /// The values of those rows, and the positions of the wanted ones among them.
    dense: Buffer,
    dense_positions: Vec<u16>,
}

impl Workspace {
    pub fn new(budget: &Budget) -> Result<Self> {
        Ok(Self { present: [0; _], dense: Buffer::new(budget, ROOM * 16)?, dense_positions: Vec::new() })
    }
}

pub(super) struct FlatColumn {
    decoder: Decoder,
    width: usize,
    /// The NULL cell, if the format has one.
    null: Option<i128>,
    /// The definition level of a value.
    defined: u8,
    /// The rows of the chunk that the current page has yet to give.
    row: u64,
    page_end: u64,
    is_loaded: bool,
    cells: Buffer,
}

impl FlatColumn {
    pub fn new(conversion: &Arc<Conversion>, format: &Format, budget: &Budget) -> Result<Self> {
        let width = format.cell().width;
        Ok(Self {
            decoder: Decoder::new(conversion.clone(), format.clone()),
            width,
            null: format.nullable.then(|| null_cell(format)),
            defined: 0,
            row: 0,
            page_end: 0,
            is_loaded: false,
            cells: Buffer::new(budget, ROOM * width)?,
        })
    }

    pub fn start(&mut self, io: &Io, chunk: &Chunk, conversion: &Arc<Conversion>, codes: &[u32]) -> Result<()> {
        (self.row, self.page_end, self.defined) = (0, 0, conversion.leaf.definition);
        self.decoder.start(io, chunk, conversion, codes)
    }

    /// The cells of `rows` rows from `first` on, which must follow those read before.
    pub fn read(
        &mut self,
        io: &mut Io,
        work: &mut Workspace,
        first: u64,
        rows: usize,
        wanted: Option<&[u16]>,
    ) -> Result<*const u8> {
        self.decoder.release_views();
        let one_in = if self.width == 1 || self.null.is_some() { VERY_SPARSE } else { SPARSE };
        let (mut done, mut wanted) = (0, wanted.filter(|wanted| wanted.len() * one_in <= rows));
        while done < rows {
            match wanted {
                Some([]) => break,
                Some([next, ..]) => done = usize::from(*next),
                None => {}
            }
            self.seek(io, work, first + done as u64)?;
            let count = (self.page_end - self.row).min((rows - done) as u64) as usize;
            let picks = wanted.as_mut().map(|wanted| {
                let positions;
                (positions, *wanted) = wanted.split_at(wanted.partition_point(|&row| usize::from(row) < done + count));
                Picks { positions, origin: done }
            });
            self.read_from_page(io, work, done, count, picks)?;
            self.row += count as u64;
            done += count;
        }
        Ok(self.cells.address())
    }

    /// Loads the page that holds `row`, and no page before it.
    fn seek(&mut self, io: &mut Io, work: &mut Workspace, row: u64) -> Result<()> {
        while self.page_end <= row {
            (self.row, self.is_loaded) = (self.page_end, false);
            self.page_end += self.decoder.next_page(io)? as u64;
        }
        if !self.is_loaded {
            self.decoder.load_page(io)?;
            self.is_loaded = true;
        }
        while self.row < row {
            let count = (row - self.row).min(BATCH_ROWS as u64) as usize;
            let values = self.read_levels(io, work, count)?;
            self.decoder.skip(values)?;
            self.row += count as u64;
        }
        Ok(())
    }

    /// How many of the next `count` rows have a value.
    fn read_levels(&mut self, io: &Io, work: &mut Workspace, count: usize) -> Result<usize> {
        if self.defined == 0 {
            return Ok(count);
        }
        let (page, _, definitions) = self.decoder.levels();
        if self.defined > 1 {
            let mut levels = [0; BATCH_ROWS + 64];
            definitions.read_levels(page, &mut levels[..count], self.defined, io.simd)?;
            for (word, levels) in work.present.iter_mut().zip(levels.as_chunks::<64>().0).take(count / 64 + 1) {
                *word = (0..64).fold(0, |word, row| word | u64::from(levels[row] == self.defined) << row);
            }
            return Ok(work.present[..=count / 64].iter().map(|word| word.count_ones() as usize).sum());
        }
        io.simd.run(
            #[inline(always)]
            || {
                let mut cursor = *definitions;
                let values = cursor.read_bitmap(page, count, &mut work.present);
                *definitions = cursor;
                values
            },
        )
    }

    fn read_from_page(
        &mut self,
        io: &Io,
        work: &mut Workspace,
        at: usize,
        count: usize,
        picks: Option<Picks<'_>>,
    ) -> Result<()> {
        let (values, simd) = (self.read_levels(io, work, count)?, io.simd);
        let cells = &mut self.cells[at * self.width..];
        if values == count {
            return self.decoder.read(count, picks, cells, simd);
        }
        let null = self.null.ok_or_else(false_statistics)?;
        let Workspace { present, dense, dense_positions } = work;
        let Some(picks) = picks else {
            self.decoder.read(values, None, dense, simd)?;
            with_lane!(self.width, T => simd.run(#[inline(always)] || {
                spread::<T>(cast_slice(dense), present, count, T::wrap(null), cast_slice_mut(cells), simd)
            }));
            return Ok(());
        };
        let rows = picks.positions.iter().map(|&row| usize::from(row) - picks.origin);
        let is_present = |row: usize| present[row / 64] >> (row % 64) & 1 == 1;
        simd.run(
            #[inline(always)]
            || {
                let mut before = 0;
                let ranks = present.map(|word| {
                    before += word.count_ones();
                    before - word.count_ones()
                });
                dense_positions.clear();
                let rank =
                    |row: usize| (ranks[row / 64] + (present[row / 64] & ((1 << (row % 64)) - 1)).count_ones()) as u16;
                dense_positions.extend(rows.clone().filter(|&row| is_present(row)).map(rank));
            },
        );
        self.decoder.read(values, Some(Picks { positions: dense_positions, origin: 0 }), dense, simd)?;
        with_lane!(self.width, T => {
            let (dense, cells) = (dense.items::<T>(), cast_slice_mut::<u8, T>(cells));
            let mut values = dense_positions.iter().map(|&position| dense[usize::from(position)]);
            for row in rows {
                cells[row] = if is_present(row) { values.next() } else { None }.unwrap_or(T::wrap(null));
            }
        });
        Ok(())
    }
}
