//! Rows as records.

use sinter_core::nested::{Array, Map, Struct};
use sinter_core::{DataType as T, Datum, Field, Options, Result, Settings, with_stack};

use super::CsvOptions;
use crate::cast::pretty_text;
use crate::output::append;
use crate::text::short::{LONGEST, positions, within};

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
    pub fn write_row<'a>(
        &self,
        out: &mut Vec<u8>,
        fields: &[Field],
        values: impl IntoIterator<Item = Datum<'a>>,
    ) -> Result<()> {
        for (index, (Field { data_type, .. }, value)) in fields.iter().zip(values).enumerate() {
            if index > 0 {
                append(out, &self.options.separator);
            }
            match (value, data_type) {
                (Datum::Null, _) => self.write_verbatim(out, &self.options.null_value),
                (Datum::Bytes(text), T::String | T::Char(_) | T::Varchar(_)) => self.write_text(out, text, index == 0),
                _ => {
                    let start = out.len();
                    self.write_value(out, value, data_type)?;
                    if self.needs_quotes(&out[start..], false) {
                        let text = out.split_off(start);
                        self.write_text(out, &text, false);
                    }
                }
            }
        }
        Ok(())
    }

    fn write_value(&self, out: &mut Vec<u8>, value: Datum<'_>, data_type: &T) -> Result<()> {
        let part = |out: &mut Vec<u8>, lead: &str, value: Datum<'_>, data_type: &T| {
            let is_blank = value.is_null() && self.options.null_value.is_empty();
            out.extend_from_slice(if is_blank { lead.trim_end() } else { lead }.as_bytes());
            with_stack(|| self.write_value(out, value, data_type))
        };
        let comma = |index: usize| if index == 0 { "" } else { ", " };
        match (value, data_type) {
            (Datum::Null, _) => out.extend_from_slice(&self.options.null_value),
            (_, T::Binary) => out.extend(pretty_text(value, data_type, &self.options.common.zone).bytes()),
            (Datum::Bytes(array), T::Array(element, _)) => {
                out.push(b'[');
                Array::new(array, element)
                    .iter()
                    .enumerate()
                    .try_for_each(|(at, item)| part(out, comma(at), item, element))?;
                out.push(b']');
            }
            (Datum::Bytes(map), T::Map(key_type, value_type, _)) => {
                out.push(b'{');
                for (at, (key, value)) in Map::new(map, key_type, value_type).iter().enumerate() {
                    part(out, comma(at), key, key_type).and_then(|()| part(out, " -> ", value, value_type))?;
                }
                out.push(b'}');
            }
            (Datum::Bytes(row), T::Struct(fields)) => {
                out.push(b'{');
                let mut values = Struct::new(row, fields).iter().enumerate();
                values.try_for_each(|(at, value)| part(out, comma(at), value, &fields[at].data_type))?;
                out.push(b'}');
            }
            _ => self.options.common.write_text(out, value, data_type)?,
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
        let may_be_special = |block: &[u8]| {
            within(block, b'\n', b'\r') | positions(block, separator[0]) | positions(block, quote.unwrap_or(b'\n')) != 0
        };
        self.quotes_all
            || is_first && text.first() == Some(&comment.unwrap_or(b'#'))
            || text.chunks(LONGEST).any(may_be_special) && text.iter().enumerate().any(is_special)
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
        let Some(quote) = quote.filter(|_| self.needs_quotes(text, is_first)) else {
            return append(out, text);
        };
        out.push(quote);
        for block in text.chunks(LONGEST) {
            let (mut escaped, mut copied) = (positions(block, quote) | positions(block, escape.unwrap_or(quote)), 0);
            while escaped != 0 {
                let at = escaped.trailing_zeros() as usize;
                append(out, &block[copied..at]);
                if let Some(escape) = if block[at] == quote { escape } else { escape_of_escape } {
                    out.push(escape);
                }
                (escaped, copied) = (escaped & (escaped - 1), at);
            }
            append(out, &block[copied..]);
        }
        out.push(quote);
    }
}
