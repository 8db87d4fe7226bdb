//! Records cut into fields, a batch at a time.

use std::ops;

use bumpalo::Bump;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::{Datum, Options, Result, Settings, View};
use sinter_functions::csv::{CsvOptions, RecordEnd};

use super::marks::{Marks, Specials};
use crate::cells::{cell_view, view_cell};
use crate::records::{Input, TextOptions};

/// A batch's views stay in the processor's cache.
const GRID_BYTES: usize = 512 << 10;
/// Not a power of two, so that the columns fall in different cache sets.
const MOST_ROWS: usize = 1028;

#[derive(Clone)]
pub(super) struct Dialect {
    pub options: CsvOptions,
    /// `None` if every record needs the general splitter.
    specials: Option<Specials>,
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
        Ok(Self { options, specials })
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
        marks: &mut Marks<'_>,
        start: usize,
        specials: Specials,
        mut field: impl FnMut(usize, View),
    ) -> Option<(usize, usize)> {
        let ([separator, quote, ..], trims) = (specials, self.options.trims_start || self.options.trims_end);
        let is_line_end = |byte: u8| byte == b'\n' || byte == b'\r';
        let (mut from, mut count) = (start, 0);
        loop {
            let mut at = marks.next();
            if text[at] == separator || is_line_end(text[at]) {
                if trims && at > from && text[from].min(text[at - 1]) <= b' ' {
                    return None;
                }
                field(count, View { address: text[from..].as_ptr(), len: (at - from) as i64 - i64::from(at == from) });
            } else {
                (at == from && text[at] == quote).then_some(())?;
                at = std::iter::repeat_with(|| marks.next())
                    .find(|at| text[*at] != separator)
                    .filter(|at| text[*at] == quote)?;
                (text[at + 1] == separator || is_line_end(text[at + 1])).then_some(())?;
                field(count, View::of(&text[from + 1..at]));
                at = marks.next();
            }
            (from, count) = (at + 1, count + 1);
            if text[at] != separator {
                return Some((count, at));
            }
        }
    }
}

/// Views of the wanted fields of a batch of records. They are valid until the grid or its input moves on.
pub(super) struct Grid {
    /// For each field, where its column starts among the views. Unwanted fields share a last column.
    starts: Vec<usize>,
    views: Buffer,
    capacity: usize,
    arena: Bump,
    records: Vec<Record>,
    /// How much of the input's text the batch covers.
    covered: usize,
}

impl Grid {
    /// Column `n` of the grid is field `wanted[n]`. No field stands twice.
    pub fn new(wanted: &[usize], budget: &Budget) -> Result<Self> {
        let capacity = (GRID_BYTES / size_of::<View>() / (wanted.len() + 1)).clamp(1, MOST_ROWS);
        let mut starts = vec![wanted.len() * capacity; wanted.iter().max().map_or(1, |last| last + 2)];
        wanted.iter().enumerate().for_each(|(column, field)| starts[*field] = column * capacity);
        let views = Buffer::new(budget, (wanted.len() + 1) * capacity * size_of::<View>())?;
        Ok(Self { starts, views, capacity, arena: Bump::new(), records: Vec::new(), covered: 0 })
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
        let (text, views, starts) = (input.text(), self.views.items_mut::<i128>(), &self.starts[..]);
        let (mut at, last) = (0, starts.len() - 1);
        let specials = dialect.specials.unwrap_or_default();
        let mut marks = Marks::new(text, 0, specials);
        while at < text.len() && self.records.len() < self.capacity {
            let row = self.records.len();
            let mut put = |field: usize, view: View| views[starts[field.min(last)] + row] = view_cell(view);
            let is_plain = dialect.specials.is_some() && text[at] > b' ' && Some(text[at]) != dialect.options.comment;
            let record = if is_plain
                && let Some((fields, end)) = dialect.split_plain(text, &mut marks, at, specials, &mut put)
            {
                let bytes = at..end;
                at = if text[end..].starts_with(b"\r\n") { marks.next() } else { end } + 1;
                Record { bytes, fields, is_open: false }
            } else {
                let found;
                (found, at) = dialect.split(&self.arena, input, at, |field, value| {
                    put(field, if value.is_null() { View::NULL } else { View::of(value.bytes()) })
                });
                marks = Marks::new(text, at, specials);
                match found {
                    Found::Record(record) => record,
                    Found::Nothing => continue,
                    Found::Unfinished => break,
                }
            };
            (record.fields..last).for_each(|field| put(field, View::NULL));
            self.records.push(record);
        }
        at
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
