//! The levels and values of one column chunk, page by page.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{Domain, Error, Format, Result, View};

use super::convert::{Conversion, false_statistics};
use super::footer::Chunk;
use super::header::{Encoding, Header, PageKind};
use super::hybrid::{Hybrid, Run};
use super::pages::{Io, Pages};
use super::schema::Physical;
use super::transcode::{to_plain, widen_decimals};
use super::unpack::{bits_at, look_up};
use crate::cells::{Lane, view_cell, with_lane};
use crate::scratch::Scratch;
use crate::simd::Simd;
use crate::source::damaged;

/// Indices are unpacked this many at a time, so that they stay in the nearest cache.
const BLOCK: usize = 1024;

/// Positions among the next values, ascending, each with `origin` added.
#[derive(Clone, Copy)]
pub(super) struct Picks<'a> {
    pub positions: &'a [u16],
    pub origin: usize,
}

/// Where the next value of the loaded page is.
enum Values {
    Indices(Hybrid),
    /// At this offset in the page.
    Plain(usize),
    /// At this offset in the page's rewritten values.
    Transcoded(usize),
}

pub(super) struct Decoder {
    conversion: Arc<Conversion>,
    format: Format,
    width: usize,
    pages: Pages,
    header: Header,
    page: Scratch,
    transcoded: Scratch,
    repetitions: Hybrid,
    definitions: Hybrid,
    values: Values,
    /// A dictionary page that was passed and is yet to be read.
    unread_dictionary: Option<Header>,
    dictionary_bytes: Scratch,
    /// The dictionary's entries as cells.
    dictionary: Scratch,
    /// Pages that views of the current batch point into, and buffers that are free again.
    viewed: Vec<Scratch>,
    spare: Vec<Scratch>,
    page_is_viewed: bool,
}

impl Decoder {
    pub fn new(conversion: Arc<Conversion>, format: Format) -> Self {
        Self {
            conversion,
            width: format.cell().width,
            format,
            pages: Pages::default(),
            header: Header::default(),
            page: Scratch::default(),
            transcoded: Scratch::default(),
            repetitions: Hybrid::default(),
            definitions: Hybrid::default(),
            values: Values::Plain(0),
            unread_dictionary: None,
            dictionary_bytes: Scratch::default(),
            dictionary: Scratch::default(),
            viewed: Vec::new(),
            spare: Vec::new(),
            page_is_viewed: false,
        }
    }

    /// Moves to before a chunk's first page. A coded format needs the `codes` of the chunk's dictionary entries.
    pub fn start(&mut self, io: &Io, chunk: &Chunk, conversion: &Arc<Conversion>, codes: &[u32]) -> Result<()> {
        if !Arc::ptr_eq(&self.conversion, conversion) {
            self.conversion = conversion.clone();
        }
        (self.pages, self.unread_dictionary) = (Pages::new(chunk), None);
        let codes = if conversion.leaf.physical == Physical::Boolean { &[0, 1] } else { codes };
        let (cells, base) = (self.dictionary.reset(&io.budget, codes.len() * self.width)?, self.format.cell().base);
        with_lane!(self.width, T => for (cell, &code) in cast_slice_mut::<u8, T>(cells).iter_mut().zip(codes) {
            *cell = T::wrap((i64::from(code) - base).into());
        });
        Ok(())
    }

    /// The loaded page with its slack, and its repetition and definition levels.
    pub fn levels(&mut self) -> (&[u8], &mut Hybrid, &mut Hybrid) {
        (self.page.padded(), &mut self.repetitions, &mut self.definitions)
    }

    /// Ends the life of the views given out so far, but for those into the dictionary.
    pub fn release_views(&mut self) {
        self.spare.append(&mut self.viewed);
        self.page_is_viewed = false;
    }

    /// Moves to the next data page without reading its body, and returns how many entries it has.
    pub fn next_page(&mut self, io: &mut Io) -> Result<usize> {
        loop {
            let header = self.pages.next_header(io)?;
            match header.kind {
                PageKind::Dictionary if matches!(self.format.domain, Domain::Coded(_)) => {}
                PageKind::Dictionary if self.unread_dictionary.is_none() && self.dictionary.len() == 0 => {
                    self.unread_dictionary = Some(header)
                }
                PageKind::Dictionary => return Err(damaged("a column has a dictionary too many")),
                PageKind::Data { .. } | PageKind::DataV2 { .. } if header.values > 0 => {
                    self.header = header;
                    return Ok(header.values);
                }
                _ => {}
            }
        }
    }

    pub fn load_page(&mut self, io: &mut Io) -> Result<()> {
        if mem::take(&mut self.page_is_viewed) {
            let viewed = if matches!(self.values, Values::Plain(_)) { &mut self.page } else { &mut self.transcoded };
            self.viewed.push(mem::replace(viewed, self.spare.pop().unwrap_or_default()));
        }
        let (header, physical) = (self.header, self.conversion.leaf.physical);
        if header.encoding == Encoding::Dictionary {
            self.load_dictionary(io)?;
        }
        self.pages.load(io, &header, &mut self.page)?;
        let start = self.find_levels()?;
        let body = &self.page.bytes()[start..];
        self.values = match (header.encoding, physical) {
            (Encoding::Dictionary, _) => match body.first() {
                Some(&width @ ..=32) => Values::Indices(Hybrid::new(start + 1..self.page.len(), width.into())),
                Some(_) => return Err(damaged("a page's indices are too wide")),
                None => Values::Indices(Hybrid::default()),
            },
            _ if body.is_empty() => Values::Plain(start),
            _ if matches!(self.format.domain, Domain::Coded(_)) => return Err(false_statistics()),
            (Encoding::Plain, Physical::Boolean) => Values::Indices(Hybrid::bits(start..self.page.len())),
            (Encoding::Hybrid, Physical::Boolean) => Values::Indices(Hybrid::new(self.prefixed(start)?, 1)),
            (Encoding::Plain, _) => Values::Plain(start),
            (encoding, _) => {
                to_plain(encoding, physical, body, header.values, &mut self.transcoded, &io.budget)?;
                Values::Transcoded(0)
            }
        };
        if self.has_varying_decimals() && header.encoding != Encoding::Dictionary {
            let plain = if matches!(self.values, Values::Plain(_)) { body } else { self.transcoded.bytes() };
            (self.transcoded, self.values) = (widen_decimals(plain, header.values, &io.budget)?, Values::Transcoded(0));
        }
        Ok(())
    }

    fn has_varying_decimals(&self) -> bool {
        self.conversion.leaf.physical == Physical::Bytes && !self.conversion.gives_views()
    }

    /// Sets up both kinds of levels, and returns where the values start.
    fn find_levels(&mut self) -> Result<usize> {
        let (mut at, leaf) = (0, self.conversion.leaf);
        let mut levels = [Hybrid::default(); 2];
        for (kind, greatest) in [leaf.repetition, leaf.definition].into_iter().enumerate() {
            let bytes = match self.header.kind {
                PageKind::DataV2 { level_lens, .. } => at..at + level_lens[kind],
                _ if greatest == 0 => at..at,
                PageKind::Data { level_encodings } if level_encodings[kind] == Encoding::Hybrid => self.prefixed(at)?,
                _ => return Err(Error::unsupported("Parquet levels in the deprecated BIT_PACKED encoding")),
            };
            at = bytes.end;
            levels[kind] = Hybrid::new(bytes, (u8::BITS - greatest.leading_zeros()) as usize);
        }
        [self.repetitions, self.definitions] = levels;
        Ok(at)
    }

    /// The part of the page that follows a four-byte length at `at`.
    fn prefixed(&self, at: usize) -> Result<Range<usize>> {
        let end = at + 4 + pod_read_unaligned::<u32>(&self.page.padded()[at..at + 4]) as usize;
        if end <= self.page.len() { Ok(at + 4..end) } else { Err(cut_short()) }
    }

    fn load_dictionary(&mut self, io: &mut Io) -> Result<()> {
        let Some(header) = self.unread_dictionary.take() else { return Ok(()) };
        if header.values > header.len {
            return Err(cut_short());
        }
        // Only views need the page after it is converted, so other columns borrow the data page's buffer.
        let is_varying = self.has_varying_decimals();
        let page = if self.conversion.gives_views() { &mut self.dictionary_bytes } else { &mut self.page };
        self.pages.load(io, &header, page)?;
        if is_varying {
            *page = widen_decimals(page.bytes(), header.values, &io.budget)?;
        }
        let len = header.values * self.width;
        let cells = &mut self.dictionary.reset(&io.budget, len)?[..len];
        read_plain(page, &mut 0, &self.conversion, &self.format, cells, io.simd)
    }

    /// The cells of the chunk's dictionary page, which must come first.
    pub fn read_dictionary(&mut self, io: &mut Io) -> Result<&[u8]> {
        self.unread_dictionary =
            Some(self.pages.next_header(io)?).filter(|header| matches!(header.kind, PageKind::Dictionary));
        self.load_dictionary(io)?;
        Ok(self.dictionary.bytes())
    }

    /// Consumes `count` values, at most a batch, and writes them or the picked ones to their places in `cells`.
    pub fn read(&mut self, count: usize, picks: Option<Picks<'_>>, cells: &mut [u8], simd: Simd) -> Result<()> {
        debug_assert!(count <= BATCH_ROWS);
        let cells = &mut cells[..count * self.width];
        let (page, at) = match &mut self.values {
            Values::Indices(indices) => {
                let (page, dictionary) = (self.page.padded(), self.dictionary.bytes());
                return with_lane!(self.width, T => match picks {
                    Some(picks) => pick_entries::<T>(indices, page, cast_slice(dictionary), picks, cast_slice_mut(cells), simd),
                    None => read_entries::<T>(indices, page, cast_slice(dictionary), cast_slice_mut(cells), simd),
                });
            }
            _ if count == 0 => return Ok(()),
            Values::Plain(at) => (&self.page, at),
            Values::Transcoded(at) => (&self.transcoded, at),
        };
        self.page_is_viewed = self.conversion.gives_views();
        read_plain(page, at, &self.conversion, &self.format, cells, simd)
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        let (page, at) = match &mut self.values {
            Values::Indices(indices) => return indices.skip(self.page.padded(), count),
            Values::Plain(at) => (self.page.bytes(), at),
            Values::Transcoded(at) => (self.transcoded.bytes(), at),
        };
        if self.conversion.gives_views() && self.conversion.leaf.physical == Physical::Bytes {
            return (0..count).try_for_each(|_| next_string(page, at).map(drop)).ok_or_else(cut_short);
        }
        *at += count * self.conversion.plain_width();
        Ok(())
    }
}

fn cut_short() -> Error {
    damaged("a page has fewer values than its header says")
}

#[inline(always)]
fn next_string<'a>(page: &'a [u8], at: &mut usize) -> Option<&'a [u8]> {
    let start = *at + 4;
    *at = start + pod_read_unaligned::<u32>(page.get(*at..start)?) as usize;
    page.get(start..*at)
}

/// Fills `cells` from the plain values at `at`, and moves past them.
fn read_plain(
    page: &Scratch,
    at: &mut usize,
    conversion: &Conversion,
    format: &Format,
    cells: &mut [u8],
    simd: Simd,
) -> Result<()> {
    if conversion.gives_views() && conversion.leaf.physical == Physical::Bytes {
        let (page, mut next) = (page.bytes(), *at);
        for cell in cast_slice_mut::<u8, i128>(cells) {
            *cell = view_cell(View::of(next_string(page, &mut next).ok_or_else(cut_short)?));
        }
        *at = next;
        return Ok(());
    }
    let (start, width) = (*at, conversion.plain_width());
    *at += cells.len() / format.cell().width * width;
    let values = page.bytes().get(start..*at).ok_or_else(cut_short)?;
    if !conversion.gives_views() {
        return conversion.convert(&page.padded()[start..], format, cells, simd);
    }
    for (cell, value) in cast_slice_mut::<u8, i128>(cells).iter_mut().zip(values.chunks_exact(width)) {
        *cell = view_cell(View::of(value));
    }
    Ok(())
}

fn bad_index() -> Error {
    damaged("a page refers past the end of its dictionary")
}

fn read_entries<T: Lane>(
    indices: &mut Hybrid,
    page: &[u8],
    dictionary: &[T],
    cells: &mut [T],
    simd: Simd,
) -> Result<()> {
    #[cfg(target_arch = "x86_64")]
    if simd.has_avx512() && indices.width <= super::entries::WIDEST {
        // SAFETY: the processor has the features.
        return unsafe { super::entries::read(indices, page, dictionary, cells) }?.then_some(()).ok_or_else(bad_index);
    }
    simd.run(
        #[inline(always)]
        move || {
            let (mut cursor, mut unpacked) = (*indices, [0; BLOCK + 8]);
            for block in cells.chunks_mut(BLOCK) {
                cursor.read(page, block.len(), &mut unpacked, simd)?;
                if !look_up(dictionary, &unpacked[..block.len()], block) {
                    return Err(bad_index());
                }
            }
            *indices = cursor;
            Ok(())
        },
    )
}

fn pick_entries<T: Lane>(
    indices: &mut Hybrid,
    page: &[u8],
    dictionary: &[T],
    picks: Picks<'_>,
    cells: &mut [T],
    simd: Simd,
) -> Result<()> {
    simd.run(
        #[inline(always)]
        move || {
            let (mut cursor, mut start) = (*indices, 0);
            let mut positions = picks.positions.iter().map(|&position| usize::from(position) - picks.origin).peekable();
            while start < cells.len() {
                let (run, len) = cursor.take(page, cells.len() - start)?;
                while let Some(position) = positions.next_if(|position| *position < start + len) {
                    let index = match run {
                        Run::Repeated(index) => index as usize,
                        Run::Packed(bit) => {
                            bits_at(page, bit + (position - start) * cursor.width, cursor.width) as usize
                        }
                    };
                    cells[position] = *dictionary.get(index).ok_or_else(bad_index)?;
                }
                start += len;
            }
            *indices = cursor;
            Ok(())
        },
    )
}
