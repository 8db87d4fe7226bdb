//! Records cut into fields, a batch at a time.

use std::ops;

use bumpalo::Bump;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::{Datum, Options, Result, Settings, View};
use sinter_functions::csv::{CsvOptions, RecordEnd};

use super::marks::{Marks, Specials};
use crate::cells::{cell_view, view_cell};
use crate::records::{Input, TextOptions};
use crate::simd::Simd;

/// A batch's views stay in the processor's cache.
const GRID_BYTES: usize = 512 << 10;
/// Not a power of two, so that the columns fall in different cache sets.
const MOST_ROWS: usize = 1028;

#[derive(Clone)]
pub(super) struct Dialect {
    pub options: CsvOptions,
    /// `None` if every record needs the general splitter.
    specials: Option<Specials>,
    simd: Simd,
}

/// Places are counted from the start of the text that the record was read from.
#[derive(Clone)]
pub(super) struct Record {
    pub bytes: ops::Range<usize>,
    pub fields: usize,
    /// Whether its last field has a quote that is never closed.
    pub is_open: bool,
}

pub(super) enum Found {
    Record(Record),
    /// A blank line or a comment.
    Nothing,
    /// A record that goes on in text that is yet to be read.
    Unfinished,
}

impl Dialect {
    pub fn new(given: &Options, settings: &Settings) -> Result<Self> {
        let options = CsvOptions::new(given, settings)?;
        let is_plain = given.get("emptyValue").is_none_or(str::is_empty) && TextOptions::new(given)?.line_end.is_none();
        let specials = match *options.separator {
            [separator]
                if is_plain
                    && ![options.quote, options.escape, Some(b'\n'), Some(b'\r')].contains(&Some(separator)) =>
            {
                Some([separator, options.quote.unwrap_or(separator), options.escape.unwrap_or(separator), b'\n', b'\r'])
            }
            _ => None,
        };
        Ok(Self { options, specials, simd: Simd::new(settings.simd) })
    }

    /// Gives `field` each field of what starts at `at` in the input's text, and tells where the next record starts.
    pub fn split<'a>(
        &self,
        arena: &'a Bump,
        input: &'a Input,
        at: usize,
        mut field: impl FnMut(usize, Datum<'a>),
    ) -> (Found, usize) {
        let (text, padded) = (input.text(), input.padded_text());
        let (mut end, mut next) =
            input.options.first_line(&text[at..]).map_or((text.len(), text.len()), |(end, next)| (at + end, at + next));
        if text[at..end].iter().all(|byte| *byte <= b' ') || Some(text[at]) == self.options.comment {
            return (Found::Nothing, next);
        }
        let mut split = |text: &'a [u8], end: RecordEnd| {
            let mut count = 0;
            let rest = self.options.split(arena, text, end, |value| {
                field(count, value);
                count += 1;
            });
            (count, rest.len())
        };
        let mut is_open = false;
        if input.options.line_end.is_none() {
            // Only a quote that stays open takes in the byte after the last line.
            let limit = if input.options.multi_line { text.len() } else { next };
            match split(&padded[at..limit + 1], RecordEnd::LineBreak) {
                (fields, left @ 1..) => {
                    next = limit + 1 - left;
                    end = next - 1 - usize::from(text[..next].ends_with(b"\r\n"));
                    return (Found::Record(Record { bytes: at..end, fields, is_open }), next);
                }
                _ if !input.options.multi_line => {}
                _ if !input.is_last() => return (Found::Unfinished, at),
                _ => (end, next) = (text.len() - input.added_len(), text.len()),
            }
            is_open = true;
        }
        (Found::Record(Record { bytes: at..end, fields: split(&text[at..end], RecordEnd::Text).0, is_open }), next)
    }

    /// Consumes the next record, and returns its fields, of which NULL is empty.
    pub fn take_record(&self, input: &mut Input) -> Result<Option<Vec<String>>> {
        while !input.text().is_empty() || input.fill()? {
            if input.text().is_empty() {
                continue;
            }
            let (arena, mut fields) = (Bump::new(), Vec::new());
            let (found, next) = self.split(&arena, input, 0, |index, value| {
                fields.truncate(index);
                fields.push(if value.is_null() {
                    String::new()
                } else {
                    String::from_utf8_lossy(value.bytes()).into()
                });
            });
            input.consume(next);
            match found {
                Found::Record(_) => return Ok(Some(fields)),
                Found::Unfinished => _ = input.fill()?,
                Found::Nothing => {}
            }
        }
        Ok(None)
    }

    /// Splits a record whose quotes, if any, simply surround a field. Returns its field count and where it ends.
    #[inline(always)]
    fn split_plain(
        &self,
        text: &[u8],
        marks: &mut Marks,
        start: usize,
        specials: Specials,
        mut field: impl FnMut(usize, View),
    ) -> Option<(usize, usize)> {
        let ([separator, quote, ..], trims) = (specials, self.options.trims_start || self.options.trims_end);
        let is_line_end = |byte: u8| byte == b'\n' || byte == b'\r';
        let (mut from, mut count) = (start, 0);
        loop {
            let (mut at, mut byte) = marks.next(text);
            if byte == separator || is_line_end(byte) {
                if trims && is_padded(text, from, at) {
                    return None;
                }
                field(count, unquoted(text, from, at));
            } else {
                (at == from && byte == quote).then_some(())?;
                (at, byte) = std::iter::repeat_with(|| marks.next(text)).find(|(_, byte)| *byte != separator)?;
                (byte == quote && (text[at + 1] == separator || is_line_end(text[at + 1]))).then_some(())?;
                field(count, View::of(&text[from + 1..at]));
                (at, byte) = marks.next(text);
            }
            (from, count) = (at + 1, count + 1);
            if byte != separator {
                return Some((count, at));
            }
        }
    }
}

/// An empty field is NULL.
#[inline(always)]
fn unquoted(text: &[u8], from: usize, to: usize) -> View {
    View { address: text.as_ptr().wrapping_add(from), len: (to - from) as i64 - i64::from(to == from) }
}

#[inline(always)]
fn is_padded(text: &[u8], from: usize, to: usize) -> bool {
    to > from && text[from].min(text[to - 1]) <= b' '
}

/// Views of the wanted fields of a batch of records. They are valid until the grid or its input moves on.
pub(super) struct Grid {
    /// For each field, where its column starts among the views. Unwanted fields share a last column.
    starts: Vec<usize>,
    wanted: Vec<usize>,
    /// How many fields a record should have.
    width: usize,
    marks: Marks,
    views: Buffer,
    capacity: usize,
    arena: Bump,
    records: Vec<Record>,
    /// How much of the input's text the batch covers.
    covered: usize,
}

impl Grid {
    /// Column `n` of the grid is field `wanted[n]`. No field stands twice, and each is below `width`.
    pub fn new(dialect: &Dialect, width: usize, wanted: &[usize], budget: &Budget) -> Result<Self> {
        let capacity = (GRID_BYTES / size_of::<View>() / (wanted.len() + 1)).clamp(1, MOST_ROWS);
        let mut starts = vec![wanted.len() * capacity; wanted.iter().max().map_or(1, |last| last + 2)];
        wanted.iter().enumerate().for_each(|(column, field)| starts[*field] = column * capacity);
        let views = Buffer::new(budget, (wanted.len() + 1) * capacity * size_of::<View>())?;
        let (marks, wanted) = (Marks::new(dialect.specials.unwrap_or_default(), width, dialect.simd), wanted.to_vec());
        Ok(Self { starts, wanted, width, marks, views, capacity, arena: Bump::new(), records: Vec::new(), covered: 0 })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Forgets the batch, because the input has been opened anew.
    pub fn restart(&mut self) {
        self.covered = 0;
        self.records.clear();
    }

    /// Moves to the next batch, which is empty at the end.
    pub fn advance(&mut self, dialect: &Dialect, input: &mut Input) -> Result<usize> {
        self.arena.reset();
        self.records.clear();
        loop {
            input.consume(self.covered);
            self.covered = self.read(dialect, input);
            if !self.records.is_empty() {
                return Ok(self.records.len());
            }
            input.consume(std::mem::take(&mut self.covered));
            if !input.fill()? {
                return Ok(0);
            }
        }
    }

    fn read(&mut self, dialect: &Dialect, input: &Input) -> usize {
        let (text, mut at) = (input.text(), 0);
        self.marks.restart();
        while at < text.len() && self.records.len() < self.capacity {
            if dialect.specials.is_some() {
                at = self.read_regular(dialect, text, at);
            }
            if at < text.len() && self.records.len() < self.capacity {
                let Some(next) = self.read_one(dialect, input, at) else { break };
                at = next;
            }
        }
        at
    }

    /// Reads records for as long as they have the right number of fields and no quote, and returns where they end.
    #[inline(always)]
    fn read_regular(&mut self, dialect: &Dialect, text: &[u8], mut at: usize) -> usize {
        let Self { wanted, width, marks, views, capacity, records, .. } = self;
        let (views, trims) = (views.items_mut::<i128>(), dialect.options.trims_start || dialect.options.trims_end);
        while records.len() < *capacity
            && text.get(at).is_some_and(|first| *first > b' ' && Some(*first) != dialect.options.comment)
            && let Some(places) = marks.regular(text, at, *width)
        {
            let span = |field: usize| (places[field].wrapping_add(1) as usize, places[field + 1] as usize);
            if trims && wanted.iter().map(|field| span(*field)).any(|(from, to)| is_padded(text, from, to)) {
                break;
            }
            let mut slot = records.len();
            for &field in wanted.iter() {
                let (from, to) = span(field);
                views[slot] = view_cell(unquoted(text, from, to));
                slot += *capacity;
            }
            let (end, is_crlf) = (places[*width] as usize, text[places[*width] as usize..].starts_with(b"\r\n"));
            records.push(Record { bytes: at..end, fields: *width, is_open: false });
            marks.pass(*width);
            at = if is_crlf { marks.next(text).0 } else { end } + 1;
        }
        at
    }

    /// Reads any record or blank line, and returns where it ends unless it is unfinished.
    fn read_one(&mut self, dialect: &Dialect, input: &Input, at: usize) -> Option<usize> {
        let (text, views, starts) = (input.text(), self.views.items_mut::<i128>(), &self.starts[..]);
        let (row, last) = (self.records.len(), starts.len() - 1);
        let mut put = |field: usize, view: View| views[starts[field.min(last)] + row] = view_cell(view);
        let specials = dialect.specials.filter(|_| text[at] > b' ' && Some(text[at]) != dialect.options.comment);
        let (found, next) =
            match specials.and_then(|specials| dialect.split_plain(text, &mut self.marks, at, specials, &mut put)) {
                Some((fields, end)) => {
                    let next = end + 1 + usize::from(text[end..].starts_with(b"\r\n"));
                    (Found::Record(Record { bytes: at..end, fields, is_open: false }), next)
                }
                None => dialect.split(&self.arena, input, at, |field, value| {
                    put(field, if value.is_null() { View::NULL } else { View::of(value.bytes()) })
                }),
            };
        self.marks.seek(next);
        match found {
            Found::Record(record) => {
                (record.fields..last).for_each(|field| put(field, View::NULL));
                self.records.push(record);
            }
            Found::Nothing => {}
            Found::Unfinished => return None,
        }
        Some(next)
    }

    /// Keeps the rows that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&Self, usize) -> Result<bool>) -> Result<usize> {
        let mut kept = 0;
        for row in 0..self.records.len() {
            if keep(self, row)? {
                if kept < row {
                    self.records.swap(kept, row);
                    self.views
                        .items_mut::<i128>()
                        .chunks_mut(self.capacity)
                        .for_each(|column| column[kept] = column[row]);
                }
                kept += 1;
            }
        }
        self.records.truncate(kept);
        Ok(kept)
    }

    /// `input` must be the one that the batch was read from, and must not have been filled since.
    #[inline(always)]
    pub fn column<'a>(&'a self, _input: &'a Input, column: usize) -> impl Fn(usize) -> Option<&'a [u8]> {
        let views = &self.views.items::<i128>()[column * self.capacity..][..self.records.len()];
        // SAFETY: the views point into the input's text or the arena, and both are borrowed.
        move |row| unsafe { cell_view(views[row]).get() }
    }
}
