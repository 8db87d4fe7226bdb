//! Files of text: CSV, JSON and plain lines.

mod csv;
mod input;
mod json;
mod lines;
mod quick;

use std::ops;
use std::sync::Arc;

use sinter_core::memory::Budget;
use sinter_core::table::{ColumnData, ColumnStatistics, Reader, Scan, ScanColumn, ScanRequest};
use sinter_core::{Format, Options, Range, Result, Schema, error};
use sinter_functions::record::{ParseMode, RecordOptions};

pub(crate) use self::csv::open as open_csv;
use self::input::{Input, Piece, TextOptions};
pub(crate) use self::json::open as open_json;
pub(crate) use self::lines::open as open_lines;
use crate::Context;
use crate::cells::{UNKNOWN_ROWS, even_partitions, plain_column};
use crate::source::{DataFile, FileScan, Files, NO_HINT};

const PIECE_BYTES: u64 = 4 << 20;

/// A list of files, cut into pieces that can be read apart.
struct Pieces {
    files: Arc<[DataFile]>,
    options: TextOptions,
    pieces: Vec<Piece>,
}

impl Pieces {
    fn new(files: &Arc<[DataFile]>, options: TextOptions) -> Result<Self> {
        let mut pieces = Vec::new();
        for (number, file) in files.iter().enumerate() {
            let splits = file.len >= 2 * PIECE_BYTES && options.can_split(file).map_err(|error| file.blame(error))?;
            let count = if splits { file.len / PIECE_BYTES } else { 1 };
            let start = |piece: u64| if piece < count { piece * PIECE_BYTES } else { u64::MAX };
            pieces.extend((0..count).map(|piece| Piece { file: number, bytes: start(piece)..start(piece + 1) }));
        }
        Ok(Self { files: files.clone(), options, pieces })
    }

    /// What `read` makes of a piece.
    fn read<T>(&self, piece: &Piece, budget: &Budget, read: impl FnOnce(&mut Input) -> Result<T>) -> Result<T> {
        let (file, mut input) = (&self.files[piece.file], Input::new(&self.options, budget)?);
        input.open(file, &piece.bytes).and_then(|()| read(&mut input)).map_err(|error| file.blame(error))
    }

    /// What `read` makes of each piece, given whether it starts its file.
    fn survey<T: Send>(
        &self,
        context: &Context<'_>,
        read: impl Fn(&mut Input, bool) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let budget = context.budget;
        context
            .parallel
            .map(&self.pieces, |piece| self.read(piece, budget, |input| read(input, piece.bytes.start == 0)))
    }

    /// From the length of the first lines.
    fn estimate_rows(&self, budget: &Budget) -> Result<u64> {
        let Some(first) = self.pieces.first() else { return Ok(0) };
        let (bytes, lines) = self.read(first, budget, |input| {
            let stored = if input.is_last() { self.files[0].len } else { input.text().len() as u64 };
            Ok((stored, memchr::memchr_iter(b'\n', input.text()).count()))
        })?;
        let total = self.files.iter().map(|file| file.len as f64).sum::<f64>();
        Ok((total * lines.max(1) as f64 / bytes.max(1) as f64) as u64)
    }
}

/// A format of records, with its options applied.
trait Syntax: Send + Sync {
    /// A parser of some columns of `schema`.
    fn parser(self: Arc<Self>, schema: &Schema, columns: &[usize], budget: &Budget) -> Result<Box<dyn Parser>>;
}

/// As [`Reader`], with cells of each type's own nullable format.
trait Parser: Send {
    fn start(&mut self, input: &mut Input, starts_file: bool) -> Result<()>;

    fn advance(&mut self, input: &mut Input) -> Result<usize>;

    fn column(&mut self, input: &Input, column: usize, wanted: Option<&[u16]>) -> Result<*const u8>;
}

/// What becomes of a malformed record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Policy {
    /// No mode was named, and no column holds such records: whatever would be lost is an error.
    Lossless,
    Spark(ParseMode),
}

impl Policy {
    fn new(options: &Options, common: &RecordOptions, has_corrupt_column: bool) -> Result<Self> {
        let is_known = |mode: &str| {
            ["PERMISSIVE", "DROPMALFORMED", "FAILFAST"].iter().any(|known| known.eq_ignore_ascii_case(mode))
        };
        match options.get("mode") {
            Some(mode) if !is_known(mode) => Err(options.invalid("mode", "PERMISSIVE, DROPMALFORMED or FAILFAST")),
            None if !has_corrupt_column => Ok(Self::Lossless),
            _ => Ok(Self::Spark(common.mode)),
        }
    }

    fn fails(self) -> bool {
        matches!(self, Self::Lossless | Self::Spark(ParseMode::FailFast))
    }
}

/// An error about the record at `position`, where `fault` continues "Line 3".
#[cold]
fn malformed(input: &Input, position: u64, fault: std::fmt::Arguments<'_>) -> sinter_core::Error {
    let line = input.line_at(position);
    error!(
        NO_HINT,
        "Line {line}{fault}. The option `mode` can keep such rows (PERMISSIVE) or drop them (DROPMALFORMED)."
    )
}

/// The start of some text, for a message.
fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace(char::is_control, " ");
    format!("'{shown}{}'", if text.len() > LONGEST { "…" } else { "" })
}

struct TextFiles {
    pieces: Pieces,
    syntax: Arc<dyn Syntax>,
    schema: Schema,
    rows: u64,
}

impl TextFiles {
    fn open(
        pieces: Pieces,
        syntax: impl Syntax + 'static,
        schema: Schema,
        rows: Option<u64>,
        context: &Context<'_>,
    ) -> Result<Arc<dyn Files>> {
        let rows = rows.map_or_else(|| pieces.estimate_rows(context.budget), Ok)?;
        Ok(Arc::new(Self { pieces, syntax: Arc::new(syntax), schema, rows }))
    }
}

impl Files for TextFiles {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, _: usize) -> ColumnStatistics {
        ColumnStatistics::default()
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<FileScan> {
        let morsel_files = self.pieces.pieces.iter().map(|piece| piece.file).collect();
        let column = |&column: &usize| plain_column(Format::of_type(&self.schema[column].data_type, true));
        let (columns, positions) = (request.columns.iter().map(column).collect(), request.columns.to_vec());
        let scan = TextScan {
            files: self,
            columns,
            positions,
            workers: request.parallel.workers(),
            budget: request.budget.clone(),
        };
        Ok(FileScan { scan: Arc::new(scan), morsel_files })
    }
}

struct TextScan {
    files: Arc<TextFiles>,
    columns: Vec<ScanColumn>,
    positions: Vec<usize>,
    workers: usize,
    budget: Budget,
}

impl Scan for TextScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        UNKNOWN_ROWS
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        even_partitions(self.files.pieces.pieces.len(), self.workers)
    }

    fn bounds(&self, _: usize, _: usize) -> Option<Range> {
        None
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        let parser = self.files.syntax.clone().parser(&self.files.schema, &self.positions, &self.budget)?;
        let input = Input::new(&self.files.pieces.options, &self.budget)?;
        Ok(Box::new(TextReader { files: self.files.clone(), file: 0, input, parser }))
    }
}

struct TextReader {
    files: Arc<TextFiles>,
    file: usize,
    input: Input,
    parser: Box<dyn Parser>,
}

impl TextReader {
    fn blamed<T>(&mut self, step: impl FnOnce(&mut dyn Parser, &mut Input, &DataFile) -> Result<T>) -> Result<T> {
        let file = &self.files.pieces.files[self.file];
        step(&mut *self.parser, &mut self.input, file).map_err(|error| file.blame(error))
    }
}

// SAFETY: parsers give only values of a column's type, and views of the input or of their own arena, neither of which
// changes before they advance.
unsafe impl Reader for TextReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        let Piece { file, bytes } = self.files.pieces.pieces[morsel].clone();
        self.file = file;
        self.blamed(|parser, input, file| input.open(file, &bytes).and_then(|()| parser.start(input, bytes.start == 0)))
    }

    fn advance(&mut self) -> Result<usize> {
        self.blamed(|parser, input, _| parser.advance(input))
    }

    fn column(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData> {
        let cells = self.blamed(|parser, input, _| parser.column(input, column, wanted))?;
        Ok(ColumnData { cells, heap: std::ptr::null() })
    }
}
