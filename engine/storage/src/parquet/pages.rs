//! The pages of one column chunk, read from the file only when they are needed.

use sinter_core::Result;
use sinter_core::memory::Budget;

use super::codec::{Decompressor, UNCOMPRESSED};
use super::footer::Chunk;
use super::header::{Header, PageKind};
use crate::scratch::Scratch;
use crate::simd::Simd;
use crate::source::{DataFile, OpenFile, damaged};

/// Enough for most headers. It is read with the page before, to save a system call.
const HEADER_GUESS: usize = 256;
/// Small pages are read several at a time.
const SMALLEST_READ: usize = 4 << 10;

/// What the columns of one reader share.
pub(super) struct Io {
    file: Option<(usize, OpenFile)>,
    pub budget: Budget,
    pub simd: Simd,
    /// Stored bytes, from `window_start` on. One window for all columns keeps them in the processor's cache.
    window: Scratch,
    window_start: u64,
    decompressor: Decompressor,
}

impl Io {
    pub fn new(budget: &Budget, simd: Simd) -> Self {
        Self {
            file: None,
            budget: budget.clone(),
            simd,
            window: Scratch::default(),
            window_start: 0,
            decompressor: Decompressor::default(),
        }
    }

    /// Makes one of `files` the current file. No other stays open.
    pub fn open(&mut self, files: &[DataFile], number: usize) -> Result<()> {
        if self.file.as_ref().is_none_or(|(current, _)| *current != number) {
            (self.file, self.window_start) = (None, u64::MAX);
            self.file = Some((number, files[number].open()?));
        }
        Ok(())
    }

    fn bytes_from(&self, start: u64) -> u64 {
        self.file.as_ref().map_or(0, |(_, file)| file.len().saturating_sub(start))
    }

    /// Brings `len` bytes of the file into the window, and returns where they start in it.
    fn fetch(&mut self, start: u64, len: usize) -> Result<usize> {
        let available = self.bytes_from(start);
        let Some((_, file)) = self.file.as_ref().filter(|_| len as u64 <= available) else {
            return Err(damaged("a page runs past the end of the file"));
        };
        if start < self.window_start || start + len as u64 > self.window_start + self.window.len() as u64 {
            let len = available.min((len + HEADER_GUESS).max(SMALLEST_READ) as u64) as usize;
            self.window_start = u64::MAX;
            file.read_at(start, &mut self.window.reset(&self.budget, len)?[..len])?;
            self.window_start = start;
        }
        Ok((start - self.window_start) as usize)
    }

    /// With `may_read` false, gives up instead of reading the file.
    fn header(&mut self, start: u64, may_read: bool) -> Result<Option<Header>> {
        let in_window = start.checked_sub(self.window_start).and_then(|at| self.window.bytes().get(at as usize..));
        let mut header = in_window.and_then(|bytes| Header::read(bytes, start));
        let (mut len, available) = (HEADER_GUESS as u64, self.bytes_from(start).min(64 << 20));
        while header.is_none() && may_read && len / 16 < available {
            let at = self.fetch(start, len.min(available) as usize)?;
            header = Header::read(&self.window.bytes()[at..], start);
            len *= 16;
        }
        Ok(header)
    }
}

#[derive(Default)]
pub(super) struct Pages {
    codec: u8,
    next_start: u64,
    end: u64,
    /// The header at `next_start`, if it came with the last read.
    next: Option<Header>,
}

impl Pages {
    pub fn new(chunk: &Chunk) -> Self {
        Self { codec: chunk.codec, next_start: chunk.start, end: chunk.start + chunk.len, next: None }
    }

    pub fn next_header(&mut self, io: &mut Io) -> Result<Header> {
        if self.next_start >= self.end {
            return Err(damaged("a column has fewer values than its row group needs"));
        }
        let header = match self.next.take() {
            Some(header) => header,
            None => io.header(self.next_start, true)?.ok_or_else(|| damaged("a page header is malformed"))?,
        };
        self.next_start = header.start + header.stored_len as u64;
        Ok(header)
    }

    /// Reads and decompresses a page's body.
    pub fn load(&mut self, io: &mut Io, header: &Header, page: &mut Scratch) -> Result<()> {
        let (verbatim, codec) = match header.kind {
            PageKind::DataV2 { level_lens: [a, b], compressed } => {
                (a + b, if compressed { self.codec } else { UNCOMPRESSED })
            }
            _ => (0, self.codec),
        };
        if verbatim > header.len.min(header.stored_len) {
            return Err(damaged("a page's levels are longer than the page"));
        }
        let at = io.fetch(header.start, header.stored_len)?;
        let (levels, values) = io.window.bytes()[at..at + header.stored_len].split_at(verbatim);
        let output = page.reset(&io.budget, header.len)?;
        output[..verbatim].copy_from_slice(levels);
        io.decompressor.decompress(codec, values, &mut output[verbatim..], header.len - verbatim, io.simd)?;
        if self.next.is_none() && self.next_start < self.end {
            self.next = io.header(self.next_start, false)?;
        }
        Ok(())
    }
}
