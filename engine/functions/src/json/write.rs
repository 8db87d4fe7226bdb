//! Values as JSON, and JSON in the form that Spark writes it back.

use std::borrow::Cow;

use bumpalo::Bump;
use data_encoding::BASE64;
use sinter_core::nested::{Array, Map, Struct};
use sinter_core::{DataType as T, Datum, Field, Options, Result, Settings, with_stack};
use smallvec::SmallVec;

use super::reader::{Malformed, Reader, Scan, Token, float_of, plain_length};
use crate::cast::digits::{END, LONGEST_INTEGER, integer_text};
use crate::cast::text::write_double;
use crate::cast::written_in;
use crate::format::write_as_held;
use crate::output::{append, written};
use crate::record::RecordOptions;
use crate::text::short::{LONGEST, positions, within};
use crate::text::utf8::{is_ascii, push, valid};

/// The first character that takes two UTF-16 units.
const FIRST_PAIR: char = '\u{10000}';

fn write_string(out: &mut Vec<u8>, mut text: &[u8]) {
    out.push(b'"');
    if text.len() <= LONGEST && within(text, 0, 0x1f) | positions(text, b'"') | positions(text, b'\\') == 0 {
        append(out, text);
        return out.push(b'"');
    }
    loop {
        let (plain, rest) = text.split_at(plain_length(text, b'"'));
        out.extend_from_slice(plain);
        let Some((special, rest)) = rest.split_first() else { return out.push(b'"') };
        match b"\"\\\x08\t\n\x0c\r".iter().position(|byte| byte == special) {
            Some(at) => out.extend([b'\\', b"\"\\btnfr"[at]]),
            None => out.extend(format!("\\u{special:04X}").bytes()),
        }
        text = rest;
    }
}

/// As [`write_string`], with the characters from `first_escaped` on written as their UTF-16 units.
fn write_escaping(out: &mut Vec<u8>, text: &[u8], first_escaped: char) {
    let start = out.len();
    write_string(out, text);
    if !is_ascii(text) {
        for character in valid(&Bump::new(), &out.split_off(start)).chars() {
            if character < first_escaped {
                push(out, character);
            } else {
                character
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|unit| out.extend(format!("\\u{unit:04X}").bytes()));
            }
        }
    }
}

fn quoted_if<R>(out: &mut Vec<u8>, is_quoted: bool, write: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    out.extend(is_quoted.then_some(b'"'));
    let result = write(out);
    out.extend(is_quoted.then_some(b'"'));
    result
}

fn new_line(out: &mut Vec<u8>, depth: usize) {
    out.push(b'\n');
    out.resize(out.len() + 2 * depth, b' ');
}

/// Writes the comma that goes before any member but the first.
pub(super) fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), None | Some(b'[' | b'{')) {
        out.push(b',');
    }
}

/// Writes the value that `token` starts, without blanks and with its strings and numbers in standard form.
pub(super) fn copy<'a>(out: &mut Vec<u8>, arena: &'a Bump, reader: &mut Reader<'a>, token: Token<'a>) -> Scan<()> {
    let member = |out: &mut Vec<u8>, reader: &mut Reader<'a>| {
        reader.descend(|reader| reader.value().and_then(|token| copy(out, arena, reader, token)))
    };
    match token {
        Token::Object => {
            out.push(b'{');
            while let Some(name) = reader.name()? {
                separate(out);
                write_escaping(out, name.decode(arena), FIRST_PAIR);
                out.push(b':');
                member(out, reader)?;
            }
            out.push(b'}');
        }
        Token::Array => {
            out.push(b'[');
            while reader.has_element()? {
                separate(out);
                member(out, reader)?;
            }
            out.push(b']');
        }
        Token::String(text) => write_escaping(out, text.decode(arena), FIRST_PAIR),
        Token::Integer(text) => match text.iter().position(|digit| (b'1'..=b'9').contains(digit)) {
            Some(first) => out.extend(text[..1].iter().filter(|sign| **sign == b'-').chain(&text[first..])),
            None => out.push(b'0'),
        },
        Token::Float(text) => {
            let value: f64 = float_of(text).ok_or(Malformed)?;
            quoted_if(out, !value.is_finite(), |out| write_double(out, value));
        }
        Token::Boolean(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Token::Null => out.extend_from_slice(b"null"),
    }
    Ok(())
}

/// A string's contents, or a [`copy`] of any other value.
#[inline]
pub(super) fn as_text<'a>(arena: &'a Bump, reader: &mut Reader<'a>, token: Token<'a>) -> Scan<&'a [u8]> {
    if let Token::String(text) = token {
        return Ok(text.decode(arena));
    }
    let mut outcome = Ok(());
    let text = written_in(arena, |out| outcome = copy(out, arena, reader, token));
    outcome.map(|()| text)
}

#[derive(Clone)]
pub struct JsonWriter {
    common: RecordOptions,
    omits_nulls: bool,
    sorts_keys: bool,
    is_pretty: bool,
    is_ascii: bool,
}

impl JsonWriter {
    pub fn new(options: &Options, settings: &Settings) -> Result<Self> {
        Ok(Self {
            common: RecordOptions::new(options, settings, false)?,
            omits_nulls: options.flag("ignoreNullFields", true)?,
            sorts_keys: options.flag("sortKeys", false)?,
            is_ascii: options.flag("writeNonAsciiCharacterAsCodePoint", false)?,
            is_pretty: options.flag("pretty", false)?,
        })
    }

    pub fn write(&self, out: &mut Vec<u8>, value: Datum<'_>, data_type: &T) -> Result<()> {
        self.value(out, value, data_type, 0)
    }

    /// What stands before each field's value, if objects of `fields` can be put together from such pieces.
    pub(super) fn labels(&self, fields: &[Field]) -> Option<Vec<Vec<u8>>> {
        let label = |field: &Field| {
            let mut label = vec![b','];
            self.string(&mut label, field.name.as_bytes());
            label.push(b':');
            label
        };
        (self.omits_nulls && !self.sorts_keys && !self.is_pretty).then(|| fields.iter().map(label).collect())
    }

    /// A struct as an object, given its [labels](Self::labels).
    #[inline]
    pub(super) fn labelled<'a>(
        &self,
        arena: &'a Bump,
        row: &[u8],
        fields: &[Field],
        labels: &[Vec<u8>],
    ) -> Result<Datum<'a>> {
        let (row, mut texts, mut size) = (Struct::new(row, fields), SmallVec::<[&[u8]; 16]>::new(), END + 1);
        for (index, (field, label)) in fields.iter().zip(labels).enumerate() {
            size += label.len() + LONGEST_INTEGER;
            if !field.data_type.is_integral()
                && let value = row.get(index)
                && !value.is_null()
            {
                let text = written(arena, |out| self.value(out, value, &field.data_type, 1))?.bytes();
                size += text.len();
                texts.push(text);
            }
        }
        // From back to front, as digits are written, so that they need no copy.
        let (out, mut start) = (arena.alloc_slice_fill_copy(size, b'}'), size - 1);
        let put = |out: &mut [u8], end: usize, text: &[u8]| {
            out[end - text.len()..end].copy_from_slice(text);
            end - text.len()
        };
        for (index, (field, label)) in fields.iter().zip(labels).enumerate().rev() {
            start = match row.get(index) {
                Datum::Null => continue,
                Datum::Int(number) if field.data_type.is_integral() => {
                    start - integer_text(out[..start].last_chunk_mut().expect("room for digits"), number).len()
                }
                _ => put(out, start, texts.pop().unwrap_or_default()),
            };
            start = put(out, start, label);
        }
        // The brace takes the place of the first label's comma.
        start = start.min(size - 2);
        out[start] = b'{';
        Ok(Datum::Bytes(&out[start..]))
    }

    /// Appends an object, without a line break after it.
    pub fn write_row<'a>(
        &self,
        out: &mut Vec<u8>,
        fields: &[Field],
        values: impl IntoIterator<Item = Datum<'a>>,
    ) -> Result<()> {
        self.row(out, fields, values.into_iter(), 0)
    }

    fn value(&self, out: &mut Vec<u8>, value: Datum<'_>, data_type: &T, depth: usize) -> Result<()> {
        let plain = |out: &mut Vec<u8>| self.common.write_text(out, value, data_type);
        match (value, data_type) {
            (Datum::Null, _) => out.extend_from_slice(b"null"),
            (Datum::Bytes(text), T::String | T::Char(_) | T::Varchar(_)) => self.string(out, text),
            (Datum::Bytes(bytes), T::Binary) => write_string(out, BASE64.encode(bytes).as_bytes()),
            (Datum::Bytes(bytes), _) if data_type.is_nested() => {
                with_stack(|| self.nested(out, bytes, data_type, depth))?
            }
            (Datum::Int(value), T::Int | T::Long) => append(out, itoa::Buffer::new().format(value).as_bytes()),
            (Datum::Float(value), T::Double) if value.is_finite() => write_double(out, value),
            (Datum::Float(value), _) => quoted_if(out, !value.is_finite(), plain)?,
            _ if data_type.is_numeric() || *data_type == T::Boolean => plain(out)?,
            _ => {
                let start = out.len();
                quoted_if(out, true, plain)?;
                // A pattern may hold any character.
                if start + 2 + plain_length(&out[start + 1..], b'"') < out.len() {
                    let text = out.split_off(start);
                    write_string(out, &text[1..text.len() - 1]);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn string(&self, out: &mut Vec<u8>, text: &[u8]) {
        if self.is_ascii { write_escaping(out, text, '\u{80}') } else { write_string(out, text) }
    }

    fn nested(&self, out: &mut Vec<u8>, bytes: &[u8], data_type: &T, depth: usize) -> Result<()> {
        match data_type {
            T::Struct(fields) => self.row(out, fields, Struct::new(bytes, fields).iter(), depth),
            T::Map(key_type, value_type, _) => {
                let entries = Map::new(bytes, key_type, value_type).iter();
                self.object(out, entries.map(|(key, value)| (Self::key(key, key_type), value, &**value_type)), depth)
            }
            T::Array(element, _) => {
                out.push(b'[');
                for value in Array::new(bytes, element) {
                    separate(out);
                    if self.is_pretty {
                        out.push(b' ');
                    }
                    self.value(out, value, element, depth)?;
                }
                out.extend_from_slice(if self.is_pretty { b" ]" } else { b"]" });
                Ok(())
            }
            _ => unreachable!("{data_type} is not nested"),
        }
    }

    /// Spark names an entry by its key as that is held, so a date is its number of days.
    fn key<'a>(key: Datum<'a>, data_type: &T) -> Cow<'a, [u8]> {
        if *data_type == T::String {
            return key.bytes().into();
        }
        let mut out = Vec::new();
        write_as_held(&mut out, key, data_type);
        out.into()
    }

    fn row<'a>(
        &self,
        out: &mut Vec<u8>,
        fields: &[Field],
        values: impl Iterator<Item = Datum<'a>>,
        depth: usize,
    ) -> Result<()> {
        let members = fields.iter().zip(values).filter(|(_, value)| !(self.omits_nulls && value.is_null()));
        self.object(out, members.map(|(field, value)| (field.name.as_bytes(), value, &field.data_type)), depth)
    }

    #[inline(always)]
    fn member(
        &self,
        out: &mut Vec<u8>,
        (name, value, data_type): (impl AsRef<[u8]>, Datum<'_>, &T),
        depth: usize,
    ) -> Result<()> {
        separate(out);
        if self.is_pretty {
            new_line(out, depth);
        }
        self.string(out, name.as_ref());
        if self.is_pretty {
            out.extend_from_slice(b" : ")
        } else {
            out.push(b':')
        }
        self.value(out, value, data_type, depth)
    }

    fn object<'a, 't, N: AsRef<[u8]>>(
        &self,
        out: &mut Vec<u8>,
        members: impl Iterator<Item = (N, Datum<'a>, &'t T)>,
        depth: usize,
    ) -> Result<()> {
        out.push(b'{');
        if self.sorts_keys {
            let mut members: Vec<_> = members.collect();
            members.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
            members.into_iter().try_for_each(|member| self.member(out, member, depth + 1))?;
        } else {
            for member in members {
                self.member(out, member, depth + 1)?;
            }
        }
        match out.last() {
            Some(b'{') if self.is_pretty => out.push(b' '),
            _ if self.is_pretty => new_line(out, depth),
            _ => {}
        }
        out.push(b'}');
        Ok(())
    }
}
