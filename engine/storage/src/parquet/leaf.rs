//! The entries of one leaf of a nested column, some rows at a time.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use sinter_core::memory::Buffer;
use sinter_core::nested::Level;
use sinter_core::{DataType, Datum, Domain, Error, Format, Result, bail};

use super::convert::Conversion;
use super::decoder::Decoder;
use super::footer::Chunk;
use super::pages::Io;
use crate::cells::{Lane, cell_view, with_lane};
use crate::source::damaged;

/// Levels are decoded this many at a time.
const WINDOW: usize = 1024;
/// About what it takes to assemble one entry.
const BYTES_PER_ENTRY: usize = 32;

const REPETITIONS: usize = 0;
const DEFINITIONS: usize = 1;

pub(super) struct Leaf {
    decoder: Decoder,
    format: Format,
    /// These hold repetition levels and definition levels, in that order.
    greatest: [u8; 2],
    window: Box<[[u8; WINDOW]; 2]>,
    loaded: [Vec<u8>; 2],
    /// Entries that are yet to be consumed in the window, and yet to be decoded in the page and the chunk.
    unread: Range<usize>,
    page_left: usize,
    chunk_left: u64,
    /// The loaded entries' values, and how many those are.
    cells: Buffer,
    present: usize,
}

pub(super) fn disagreement() -> Error {
    damaged("the leaves of a nested column disagree")
}

#[inline]
fn count(levels: &[u8], wanted: u8) -> usize {
    levels.iter().map(|level| u16::from(*level == wanted)).sum::<u16>().into()
}

impl Leaf {
    pub fn new(io: &Io, conversion: &Arc<Conversion>, data_type: &DataType, chunk: &Chunk) -> Result<Self> {
        let format = Format::of_type(data_type, false);
        let mut decoder = Decoder::new(conversion.clone(), format.clone());
        decoder.start(io, chunk, conversion, &[])?;
        Ok(Self {
            decoder,
            format,
            greatest: [conversion.leaf.repetition, conversion.leaf.definition],
            window: Box::new([[0; WINDOW]; 2]),
            loaded: Default::default(),
            unread: 0..0,
            page_left: 0,
            chunk_left: chunk.values,
            cells: Buffer::new(&io.budget, 0)?,
            present: 0,
        })
    }

    /// Passes over `skipped` rows, and loads the next `rows` in place of those that were.
    pub fn load(&mut self, io: &mut Io, skipped: u64, rows: u64) -> Result<()> {
        self.decoder.release_views();
        self.loaded.iter_mut().for_each(Vec::clear);
        self.present = 0;
        self.consume(io, skipped, |leaf, _, _, present| leaf.decoder.skip(present))?;
        self.consume(io, rows, Self::keep)
    }

    /// Gives `take` the entries of `rows` rows as parts of the window, each with the number of its values.
    fn consume(
        &mut self,
        io: &mut Io,
        mut rows: u64,
        take: impl Fn(&mut Self, &Io, Range<usize>, usize) -> Result<()>,
    ) -> Result<()> {
        let mut is_within_row = false;
        while !self.unread.is_empty() || self.chunk_left > 0 {
            if self.unread.is_empty() {
                self.refill(io)?;
            }
            let repetitions = &self.window[REPETITIONS][self.unread.clone()];
            if !is_within_row && repetitions[0] > 0 {
                return Err(disagreement());
            }
            let starts = count(repetitions, 0) as u64;
            let len = match self.greatest[REPETITIONS] {
                _ if starts <= rows => repetitions.len(),
                0 => rows as usize,
                _ => memchr::memchr_iter(0, repetitions).nth(rows as usize).unwrap_or(repetitions.len()),
            };
            let taken = self.unread.start..self.unread.start + len;
            let present = count(&self.window[DEFINITIONS][taken.clone()], self.greatest[DEFINITIONS]);
            (self.unread.start, rows, is_within_row) = (taken.end, rows.saturating_sub(starts), true);
            take(self, io, taken, present)?;
            if !self.unread.is_empty() {
                break;
            }
        }
        if rows > 0 { Err(damaged("a column has fewer values than its row group needs")) } else { Ok(()) }
    }

    fn keep(&mut self, io: &Io, entries: Range<usize>, present: usize) -> Result<()> {
        if self.loaded[DEFINITIONS].len() > io.budget.limit().min(4 << 30) / BYTES_PER_ENTRY {
            bail!("EXCEED_LIMIT_LENGTH", "One row's nested value has more elements than memory has room for.");
        }
        self.loaded.iter_mut().zip(&*self.window).for_each(|(all, new)| all.extend_from_slice(&new[entries.clone()]));
        let width = self.format.cell().width;
        let (used, needed) = (self.present * width, (self.present + present) * width);
        if needed > self.cells.len() {
            let mut larger = Buffer::new(&io.budget, 2 * needed)?;
            larger[..used].copy_from_slice(&self.cells[..used]);
            self.cells = larger;
        }
        self.present += present;
        self.decoder.read(present, None, &mut self.cells[used..], io.simd)
    }

    fn refill(&mut self, io: &mut Io) -> Result<()> {
        if self.page_left == 0 {
            self.page_left = self.decoder.next_page(io)?;
            self.decoder.load_page(io)?;
        }
        let count = self.page_left.min(WINDOW).min(self.chunk_left as usize);
        let (page, repetitions, definitions) = self.decoder.levels();
        for (kind, levels) in [repetitions, definitions].into_iter().enumerate() {
            if self.greatest[kind] > 0 {
                levels.read_levels(page, &mut self.window[kind][..count], self.greatest[kind], io.simd)?;
            }
        }
        self.unread = 0..count;
        self.page_left -= count;
        self.chunk_left -= count as u64;
        Ok(())
    }

    /// The values of the loaded entries whose definition level is at least `least`.
    pub fn values(&self, data_type: &DataType, least: u8) -> Level<'_> {
        let (definitions, cell) = (&self.loaded[DEFINITIONS], self.format.cell());
        let mut nulls = vec![false; definitions.len()];
        if self.present < definitions.len() {
            let mut len = 0;
            for definition in definitions {
                nulls[len] = *definition < self.greatest[DEFINITIONS];
                len += usize::from(*definition >= least);
            }
            nulls.truncate(len);
        }
        macro_rules! level {
            ($lane:ty, $datum:expr) => {{
                let cells = cast_slice::<u8, $lane>(&self.cells[..self.present * cell.width]);
                Level::of_values(data_type, nulls, cells.iter().copied().map($datum))
            }};
        }
        match self.format.domain {
            Domain::Float => level!(f32, |value| Datum::Float(value.into())),
            Domain::Double => level!(f64, Datum::Float),
            Domain::Int(_) if cell.width == 16 => level!(i128, Datum::Decimal),
            Domain::Int(_) => {
                with_lane!(cell.width, T => level!(T, |value| Datum::Int(value.wide() as i64 + cell.base)))
            }
            // SAFETY: the decoder keeps what the cells view until the next load.
            _ => level!(i128, |view| Datum::Bytes(unsafe { cell_view(view).get() }.unwrap_or_default())),
        }
    }

    /// For the loaded values of a group around this leaf: which are NULL, and if it is a list where their elements start.
    pub fn outline(&self, repetition: u8, least: u8, definition: u8) -> (Vec<bool>, Vec<usize>) {
        let [repetitions, definitions] = &self.loaded;
        let (mut nulls, mut offsets) = (vec![false; definitions.len() + 1], vec![0; definitions.len() + 1]);
        let (mut len, mut elements) = (0, 0);
        for (&repeats, &defined) in repetitions.iter().zip(definitions) {
            (nulls[len], offsets[len]) = (defined < definition, elements);
            len += usize::from((repeats <= repetition) & (defined >= least));
            elements += usize::from((repeats <= repetition + 1) & (defined > definition));
        }
        offsets[len] = elements;
        nulls.truncate(len);
        offsets.truncate(len + 1);
        (nulls, offsets)
    }
}
