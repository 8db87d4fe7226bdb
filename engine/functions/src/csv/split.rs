//! Records into fields, with Spark's reading of quotes that are out of place.

use bumpalo::Bump;
use sinter_core::Datum;

use super::CsvOptions;
use crate::cast::written_in;

/// What a record ends at, besides the end of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordEnd {
    /// A line break is a character like any other.
    Text,
    /// LF, CRLF or CR, outside quotes.
    LineBreak,
}

struct Splitter<'a, 'o> {
    arena: &'a Bump,
    options: &'o CsvOptions,
    end: RecordEnd,
    rest: &'a [u8],
}

impl CsvOptions {
    /// Gives `field` each field of the first record in `text`, and returns what follows that record.
    /// An empty field that is not quoted is NULL.
    #[inline]
    pub fn split<'a>(
        &self,
        arena: &'a Bump,
        text: &'a [u8],
        end: RecordEnd,
        mut field: impl FnMut(Datum<'a>),
    ) -> &'a [u8] {
        let mut splitter = Splitter { arena, options: self, end, rest: text };
        loop {
            field(splitter.field());
            splitter.rest = match splitter.rest {
                rest if splitter.is_separator(rest) => &rest[self.separator.len()..],
                [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest => return rest,
            };
        }
    }
}

impl<'a> Splitter<'a, '_> {
    #[inline]
    fn is_separator(&self, text: &[u8]) -> bool {
        match &*self.options.separator {
            [single] => text.first() == Some(single),
            several => text.starts_with(several),
        }
    }

    #[inline]
    fn ends_field(&self, text: &[u8]) -> bool {
        text.is_empty()
            || self.is_separator(text)
            || self.end == RecordEnd::LineBreak && matches!(text[0], b'\n' | b'\r')
    }

    #[inline]
    fn past_blanks(&self, mut text: &'a [u8]) -> &'a [u8] {
        while !self.ends_field(text) && text[0] <= b' ' {
            text = &text[1..];
        }
        text
    }

    #[inline]
    fn field(&mut self) -> Datum<'a> {
        if self.options.trims_start {
            self.rest = self.past_blanks(self.rest);
        }
        match self.rest {
            [first, rest @ ..] if Some(*first) == self.options.quote => {
                self.rest = rest;
                match self.quoted(*first) {
                    [] => Datum::Bytes(self.arena.alloc_slice_copy(&self.options.empty_value)),
                    text => Datum::Bytes(text),
                }
            }
            _ => Some(self.plain()).filter(|text| !text.is_empty()).map_or(Datum::Null, Datum::Bytes),
        }
    }

    #[inline]
    fn plain(&mut self) -> &'a [u8] {
        let (text, first) = (self.rest, self.options.separator[0]);
        let mut candidates = text.iter().enumerate().filter(|(_, byte)| **byte == first || **byte <= b'\r');
        let mut length = candidates.find(|(at, _)| self.ends_field(&text[*at..])).map_or(text.len(), |(at, _)| at);
        self.rest = &text[length..];
        while self.options.trims_end && length > 0 && text[length - 1] <= b' ' {
            length -= 1;
        }
        &text[..length]
    }

    #[inline]
    fn quoted(&mut self, quote: u8) -> &'a [u8] {
        let (text, escape) = (self.rest, self.options.escape.unwrap_or(quote));
        let length = memchr::memchr3(quote, escape, b'\r', text).unwrap_or(text.len());
        if text.get(length) == Some(&quote) && self.ends_field(&text[length + 1..]) {
            self.rest = &text[length + 1..];
            return &text[..length];
        }
        written_in(self.arena, |out| self.unquote(out, quote))
    }

    #[cold]
    fn unquote(&mut self, out: &mut Vec<u8>, quote: u8) {
        let CsvOptions { escape, escape_of_escape, .. } = *self.options;
        loop {
            let (byte, length) = match *self.rest {
                [] => return,
                [first, next, ..] if Some(first) == escape && next == quote => (quote, 2),
                [first, next, ..] if Some(first) == escape_of_escape && Some(next) == escape => (next, 2),
                [first, next, ..] if first == quote && next == quote => (quote, 1),
                [first, ..] if first == quote => {
                    let after = self.past_blanks(&self.rest[1..]);
                    if self.ends_field(after) {
                        self.rest = after;
                        return;
                    }
                    if !self.options.stops_at_closing_quote {
                        // The field was not quoted after all, and ends at the next separator.
                        out.insert(0, quote);
                        return out.extend_from_slice(self.plain());
                    }
                    (quote, 1)
                }
                [b'\r', b'\n', ..] if self.end == RecordEnd::LineBreak => (b'\n', 2),
                [other, ..] => (other, 1),
            };
            out.push(byte);
            self.rest = &self.rest[length..];
        }
    }
}
