//! A text file as blocks of whole lines in UTF-8, however it is compressed or encoded.

use std::io::{BufReader, Read};
use std::ops;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::{Error, Options, Result, bail, error};

use crate::source::{DataFile, NO_HINT, unreadable};

const BLOCK: usize = 256 << 10;
const LONGEST_RECORD: usize = 1 << 30;
const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone)]
pub(super) struct TextOptions {
    pub encoding: Option<&'static Encoding>,
    /// Without one, LF, CRLF and CR all end a line.
    pub line_end: Option<Box<[u8]>>,
    pub must_be_utf8: bool,
    /// Whether a record may span lines, so that a file can only be read from its start.
    pub multi_line: bool,
}

impl TextOptions {
    pub fn new(options: &Options) -> Result<Self> {
        let name = if options.get("encoding").is_some() { "encoding" } else { "charset" };
        let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = options
            .get(name)
            .map(|label| known(label).ok_or_else(|| options.invalid(name, "a name such as windows-1252")));
        if options.get("lineSep") == Some("") {
            return Err(options.invalid("lineSep", "at least one character"));
        }
        Ok(Self {
            must_be_utf8: encoding.is_none(),
            encoding: encoding.transpose()?,
            line_end: options.get("lineSep").filter(|end| *end != "\r\n").map(|end| end.as_bytes().into()),
            multi_line: options.flag("multiLine", false)?,
        })
    }

    /// Where the first line of `text` ends, and where the next begins.
    #[inline]
    pub fn first_line(&self, text: &[u8]) -> Option<(usize, usize)> {
        match &self.line_end {
            Some(mark) => memmem::find(text, mark).map(|end| (end, end + mark.len())),
            None => memchr::memchr2(b'\n', b'\r', text)
                .map(|end| (end, end + 1 + usize::from(text[end..].starts_with(b"\r\n")))),
        }
    }

    /// The length of the lines that are certain to be whole.
    fn whole_lines(&self, text: &[u8]) -> usize {
        match &self.line_end {
            Some(mark) => memmem::find_iter(text, mark).last().map_or(0, |end| end + mark.len()),
            None => memchr::memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map_or(0, |end| end + 1),
        }
    }

    /// Whether reading may start at any byte of the file.
    pub fn can_split(&self, file: &DataFile) -> Result<bool> {
        // Where a mark can overlap itself, only reading from the start tells which of its occurrences count.
        let overlaps =
            self.line_end.as_ref().is_some_and(|mark| (1..mark.len()).any(|at| mark.starts_with(&mark[at..])));
        Ok(!self.multi_line && !overlaps && self.decoded(file)?.1)
    }

    /// The file's text, and whether that is just its bytes.
    fn decoded(&self, file: &DataFile) -> Result<(Box<dyn Read + Send>, bool)> {
        let (open, mut head) = (file.open()?, [0; 10]);
        let head = &mut head[..file.len.min(10) as usize];
        open.read_at(0, head)?;
        let (bytes, extension) = (open.into_reader(0)?, file.path.extension().unwrap_or_default());
        let refuse = |what: &str| Err(error!(NO_HINT, "It is not text, but {what}."));
        let bytes: Box<dyn Read + Send> = match &*head {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(bytes).map_err(unreadable)?),
            [0x04, 0x22, 0x4d, 0x18, ..] => Box::new(lz4_flex::frame::FrameDecoder::new(BufReader::new(bytes))),
            [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, 0x26, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, 0x45, 0x38, ..] => {
                Box::new(bzip2::read::MultiBzDecoder::new(bytes))
            }
            [b'P', b'K', 3, 4, ..] => return refuse("a ZIP archive or an Excel workbook"),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => return refuse("an Excel workbook"),
            [b'P', b'A', b'R', b'1', 0x15, ..] => return refuse("Parquet"),
            [_, ..] if extension == "deflate" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
            [_, ..] if ["snappy", "lz4", "lzo", "xz"].iter().any(|codec| extension == *codec) => {
                return Err(Error::unsupported(format_args!("text compressed as `.{}`", extension.display())));
            }
            _ if self
                .encoding
                .or(Encoding::for_bom(head).map(|found| found.0))
                .is_none_or(|encoding| encoding == UTF_8) =>
            {
                return Ok((Box::new(bytes), true));
            }
            _ => Box::new(bytes),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok((Box::new(decoder.encoding(self.encoding).utf8_passthru(true).bom_override(true).build(bytes)), false))
    }
}

/// The lines of a file that start within `bytes`.
#[derive(Clone)]
pub(super) struct Piece {
    pub file: usize,
    pub bytes: ops::Range<u64>,
}

pub(super) struct Input {
    pub options: TextOptions,
    budget: Budget,
    /// `None` at the end of the file.
    stream: Option<Box<dyn Read + Send>>,
    file: Option<DataFile>,
    buffer: Buffer,
    /// Where the buffer starts in the file's text, and where the piece ends.
    offset: u64,
    end: u64,
    /// Places in the buffer, in ascending order.
    consumed: usize,
    whole: usize,
    filled: usize,
    added_len: usize,
    is_last: bool,
}

impl Input {
    pub fn new(options: &TextOptions, budget: &Budget) -> Result<Self> {
        let (options, buffer, budget) = (options.clone(), Buffer::new(budget, BLOCK)?, budget.clone());
        Ok(Self {
            options,
            budget,
            stream: None,
            file: None,
            buffer,
            offset: 0,
            end: 0,
            consumed: 0,
            whole: 0,
            filled: 0,
            added_len: 0,
            is_last: true,
        })
    }

    pub fn open(&mut self, file: &DataFile, bytes: &ops::Range<u64>) -> Result<()> {
        // The end of the line before tells that the first line starts here.
        let start = bytes.start.saturating_sub(self.options.line_end.as_ref().map_or(1, |mark| mark.len() as u64));
        (self.stream, self.file, self.added_len) = (None, Some(file.clone()), 0);
        (self.offset, self.end, self.consumed, self.whole, self.filled, self.is_last) =
            (start, bytes.end, 0, 0, 0, false);
        self.stream =
            Some(if start == 0 { self.options.decoded(file)?.0 } else { Box::new(file.open()?.into_reader(start)?) });
        self.read_lines()?;
        self.consumed = match bytes.start {
            0 if self.text().starts_with(UTF_8_MARK) => UTF_8_MARK.len(),
            0 => 0,
            _ => self.options.first_line(self.text()).map_or(self.whole, |(_, next)| next),
        };
        if start == 0
            && self.options.must_be_utf8
            && self.text().iter().take(64).filter(|byte| **byte == 0).count() > self.whole.min(64) / 4
        {
            bail!(
                NO_HINT,
                "It is not in UTF-8. If it is in UTF-16, set the option `encoding` to UTF-16LE or UTF-16BE."
            );
        }
        self.check_encoding(self.consumed)
    }

    /// The lines that have not been consumed. Each has its line end.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.consumed..self.whole]
    }

    /// The text, and at least one byte after it that is not a line end of its own last line.
    pub fn padded_text(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    /// The bytes stay where they are until the next [`Self::fill`].
    pub fn consume(&mut self, len: usize) {
        self.consumed += len;
    }

    /// Whether nothing follows the text.
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// The length of the line end that the file lacked.
    pub fn added_len(&self) -> usize {
        self.added_len
    }

    /// Where the text starts in the file's.
    pub fn position(&self) -> u64 {
        self.offset + self.consumed as u64
    }

    /// Adds lines to the text, unless the piece has no more.
    pub fn fill(&mut self) -> Result<bool> {
        if self.is_last {
            return Ok(false);
        }
        self.buffer.copy_within(self.consumed..self.filled, 0);
        self.offset += self.consumed as u64;
        (self.whole, self.filled, self.consumed) = (self.whole - self.consumed, self.filled - self.consumed, 0);
        let checked = self.whole;
        self.read_lines()?;
        self.check_encoding(checked).map(|()| true)
    }

    /// Makes the text all the rest of the piece.
    pub fn fill_all(&mut self) -> Result<()> {
        while self.fill()? {}
        Ok(())
    }

    fn read_lines(&mut self) -> Result<()> {
        let (before, line_end) = (self.whole, self.options.line_end.clone().unwrap_or(Box::new(*b"\n")));
        while self.whole == before && !self.is_last {
            if self.filled + line_end.len() > self.buffer.len() / 2 {
                self.grow(line_end.len())?;
            }
            let room = self.buffer.len() - line_end.len() - 1;
            while let Some(stream) = self.stream.as_mut().filter(|_| self.filled < room) {
                match stream.read(&mut self.buffer[self.filled..room]) {
                    Ok(0) => self.stream = None,
                    Ok(len) => self.filled += len,
                    Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(unreadable(error)),
                }
            }
            self.is_last = self.stream.is_none();
            self.whole = before + self.options.whole_lines(&self.buffer[before..self.filled]);
            if self.is_last && self.options.line_end.is_none() && self.buffer[..self.filled].ends_with(b"\r") {
                self.whole = self.filled;
            } else if self.is_last && self.whole < self.filled {
                self.buffer[self.filled..][..line_end.len()].copy_from_slice(&line_end);
                self.filled += line_end.len();
                (self.whole, self.added_len) = (self.filled, line_end.len());
            }
            self.buffer[self.filled] = 0;
        }
        if let Some(end) = self.end.checked_sub(self.offset).filter(|end| *end <= self.whole as u64) {
            let from = (end as usize).saturating_sub(line_end.len());
            self.whole =
                self.options.first_line(&self.buffer[from..self.whole]).map_or(self.whole, |(_, next)| from + next);
            (self.stream, self.is_last) = (None, true);
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        if self.filled >= LONGEST_RECORD {
            bail!(
                NO_HINT,
                "The record at line {} is longer than {LONGEST_RECORD} bytes.",
                self.line_at(self.position())
            );
        }
        let mut larger = Buffer::new(&self.budget, 2 * (self.buffer.len() + more))?;
        larger[..self.filled].copy_from_slice(&self.buffer[..self.filled]);
        self.buffer = larger;
        Ok(())
    }

    fn check_encoding(&self, from: usize) -> Result<()> {
        let text = &self.buffer[from..self.whole];
        let Some(Err(error)) = self.options.must_be_utf8.then(|| simdutf8::compat::from_utf8(text)) else {
            return Ok(());
        };
        let line = self.line_at(self.offset + (from + error.valid_up_to()) as u64);
        bail!(
            NO_HINT,
            "Line {line} is not in UTF-8. Name the file's encoding with the option `encoding`, such as windows-1252."
        )
    }

    /// The number of the line at a position, for messages. It reads the file again.
    #[cold]
    pub fn line_at(&self, position: u64) -> u64 {
        let Some(Ok((stream, _))) = self.file.as_ref().map(|file| self.options.decoded(file)) else { return 0 };
        let (mut stream, mut block, mut counts) = (stream.take(position), vec![0; BLOCK], [0, 0]);
        let marks = self.options.line_end.as_ref().map_or([b'\n', b'\r'], |mark| [mark[mark.len() - 1]; 2]);
        while let Ok(len @ 1..) = stream.read(&mut block) {
            counts = [0, 1].map(|kind| counts[kind] + memchr::memchr_iter(marks[kind], &block[..len]).count() as u64);
        }
        1 + counts[0].max(counts[1])
    }
}
