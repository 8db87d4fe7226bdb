//! Rows as records.

use sinter_core::{DataType as T, Datum, Field, Options, Result, Settings};

use super::CsvOptions;
use crate::cast::pretty_text;

#[derive(Clone)]
pub struct CsvWriter {
    options: CsvOptions,
    quotes_all: bool,
    escapes_quotes: bool,
}

impl CsvWriter {
    pub fn new(options: &Options, settings: &Settings) -> Result<Self> {
        Ok(Self {
            options: CsvOptions::with_defaults(options, settings, false)?,
            quotes_all: options.flag("quoteAll", false)?,
            escapes_quotes: options.flag("escapeQuotes", true)?,
        })
    }

    /// Appends a record, without a line break after it.
    pub fn write_row<'a>(&self, out: &mut Vec<u8>, fields: &[Field], values: impl IntoIterator<Item = Datum<'a>>) -> Result<()> {
        for (index, (Field { data_type, .. }, value)) in fields.iter().zip(values).enumerate() {
            if index > 0 {
                out.extend_from_slice(&self.options.separator);
            }
            match (value, data_type) {
                (Datum::Null, _) => self.write_verbatim(out, &self.options.null_value),
                (Datum::Bytes(text), T::String | T::Char(_) | T::Varchar(_)) => self.write_text(out, text, index == 0),
                (Datum::Bytes(_), _) => {
                    self.write_text(out, pretty_text(value, data_type, &self.options.common.zone).as_bytes(), false);
                }
                _ => {
                    let start = out.len();
                    self.options.common.write_text(out, value, data_type)?;
                    if self.needs_quotes(&out[start..], false) {
                        let text = out.split_off(start);
                        self.write_text(out, &text, false);
                    }
                }
            }
        }
        Ok(())
    }

    fn write_verbatim(&self, out: &mut Vec<u8>, text: &[u8]) {
        let quote = self.options.quote.filter(|_| self.quotes_all && text != b"\"\"");
        out.extend(quote.iter().chain(text).chain(&quote));
    }

    fn needs_quotes(&self, text: &[u8], is_first: bool) -> bool {
        let CsvOptions { separator, quote, comment, .. } = &self.options;
        let is_special = |(at, byte): (usize, &u8)| {
            matches!(byte, b'\n' | b'\r')
                || *byte == separator[0] && text[at..].starts_with(separator)
                || Some(*byte) == *quote && (self.escapes_quotes || at == 0)
        };
        self.quotes_all || is_first && text.first() == Some(&comment.unwrap_or(b'#')) || text.iter().enumerate().any(is_special)
    }

    fn write_text(&self, out: &mut Vec<u8>, mut text: &[u8], is_first: bool) {
        let CsvOptions { quote, escape, escape_of_escape, trims_start, trims_end, .. } = self.options;
        while trims_start && let [..=b' ', rest @ ..] = text {
            text = rest;
        }
        while trims_end && let [rest @ .., ..=b' '] = text {
            text = rest;
        }
        if text.is_empty() {
            return self.write_verbatim(out, &self.options.empty_value);
        }
        let Some(quote) = quote.filter(|_| self.needs_quotes(text, is_first)) else { return out.extend_from_slice(text) };
        out.push(quote);
        for byte in text {
            out.extend(if *byte == quote { escape } else { escape_of_escape.filter(|_| Some(*byte) == escape) });
            out.push(*byte);
        }
        out.push(quote);
    }
}
