//! JSON as values of a given type.

use bumpalo::Bump;
use sinter_core::nested::{map_in, struct_in};
use sinter_core::{DataType as T, Datum, Field, HashMap, Range, Schema};

use super::JsonOptions;
use super::reader::{Malformed, Reader, Scan, Token, float_of};
use super::write::as_text;
use crate::cast::parse;
use crate::collection::{Datums, array_of};
use crate::record::parse_decimal;
use crate::text::short::are_same;

/// A type, ready for its fields to be looked up.
enum Shape {
    Flat(T),
    Array(T, Box<Shape>),
    Map(T, Box<Shape>),
    Struct(Members),
}

struct Members {
    fields: Schema,
    shapes: Vec<Shape>,
    positions: HashMap<Box<[u8]>, usize>,
}

impl Shape {
    fn new(data_type: &T) -> Self {
        sinter_core::with_stack(|| match data_type {
            T::Array(element, _) => Self::Array(T::clone(element), Self::new(element).into()),
            T::Map(_, value, _) => Self::Map(T::clone(value), Self::new(value).into()),
            T::Struct(fields) => Self::Struct(Members::new(fields)),
            flat => Self::Flat(flat.clone()),
        })
    }
}

impl Members {
    #[inline]
    fn position(&self, name: &[u8]) -> Option<usize> {
        if self.fields.len() > 4 {
            return self.positions.get(name).copied();
        }
        self.fields.iter().rposition(|field| are_same(field.name.as_bytes(), name))
    }

    fn new(fields: &[Field]) -> Self {
        let shapes = fields.iter().map(|field| Shape::new(&field.data_type)).collect();
        let positions = fields.iter().enumerate().map(|(at, field)| (field.name.as_bytes().into(), at)).collect();
        Self { fields: fields.into(), shapes, positions }
    }
}

/// What a record held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parsed {
    pub rows: usize,
    /// If so, the rows hold what could be read, and NULLs.
    pub is_malformed: bool,
    /// Whether more text follows the value. Spark ignores it.
    pub has_more: bool,
}

pub struct JsonParser {
    options: JsonOptions,
    root: Shape,
}

impl JsonParser {
    /// For rows of `fields`. Other members of an object are skipped.
    pub fn new(fields: &[Field], options: &JsonOptions) -> Self {
        Self::of_type(&T::Struct(fields.into()), options)
    }

    pub(super) fn of_type(data_type: &T, options: &JsonOptions) -> Self {
        Self { options: options.clone(), root: Shape::new(data_type) }
    }

    /// Appends the fields of each row of a file's record to `values`: of an object, or of each in an array.
    /// A blank record has none.
    pub fn parse<'a>(&self, arena: &'a Bump, record: &'a [u8], values: &mut Vec<Datum<'a>>) -> Parsed {
        let Shape::Struct(members) = &self.root else { unreachable!("a parser of rows") };
        let (mut run, start, mut rows) = (self.run(arena, record, true), values.len(), 0);
        let mut row = |run: &mut Run<'a, '_>, token| {
            let (Token::Object, at) = (token, values.len()) else { return Err(Malformed) };
            values.resize(at + members.fields.len(), Datum::Null);
            rows += 1;
            run.fill(members, &mut values[at..])
        };
        let outcome = (|| match run.reader.is_done() {
            true => Ok(()),
            false => match run.reader.value()? {
                Token::Array => {
                    while run.reader.has_element()? {
                        run.reader.value().and_then(|token| row(&mut run, token))?;
                    }
                    Ok(())
                }
                token => row(&mut run, token),
            },
        })();
        if outcome.is_err() {
            values.truncate(start);
            values.resize(start + members.fields.len(), Datum::Null);
            return Parsed { rows: 1, is_malformed: true, has_more: false };
        }
        Parsed { rows, is_malformed: run.is_partial, has_more: !run.reader.is_done() }
    }

    /// The value of `from_json`, and whether the text is malformed.
    pub(super) fn value<'a>(&self, arena: &'a Bump, text: &'a [u8]) -> (Datum<'a>, bool) {
        let mut run = self.run(arena, text, false);
        if run.reader.is_done() {
            return (Datum::Null, false);
        }
        let value = run.reader.value().and_then(|token| match (&self.root, token) {
            (Shape::Array(element @ T::Struct(_), shape), Token::Object) => {
                Ok(run.convert(shape, token)?.map(|row| array_of(arena, element, [row])))
            }
            (_, Token::Null) => Ok(None),
            (root, _) => run.convert(root, token),
        });
        match (value, &self.root) {
            (Ok(Some(value)), _) => (value, run.is_partial),
            (_, Shape::Struct(Members { fields, .. })) => {
                (Datum::Bytes(struct_in(arena, fields, &Datums::from_elem(Datum::Null, fields.len()))), true)
            }
            _ => (Datum::Null, true),
        }
    }

    fn run<'a>(&self, arena: &'a Bump, text: &'a [u8], is_verbatim: bool) -> Run<'a, '_> {
        Run {
            arena,
            reader: Reader::new(text, self.options.dialect),
            options: &self.options,
            is_verbatim,
            is_partial: false,
        }
    }
}

/// The reading of one text.
struct Run<'a, 'o> {
    arena: &'a Bump,
    reader: Reader<'a>,
    options: &'o JsonOptions,
    /// Whether what is not a string is read into one as it is written.
    is_verbatim: bool,
    /// Whether a field was left NULL because its value has another type.
    is_partial: bool,
}

impl<'a> Run<'a, '_> {
    #[inline]
    fn fill(&mut self, members: &Members, values: &mut [Datum<'a>]) -> Scan<()> {
        let (mut reader, mut next) = (self.reader, 0);
        while let Some(name) = reader.name()? {
            let name = name.decode(self.arena);
            let is_next = members.fields.get(next).is_some_and(|field| are_same(field.name.as_bytes(), name));
            let Some(position) = is_next.then_some(next).or_else(|| members.position(name)) else {
                reader.skip_value()?;
                continue;
            };
            (self.reader, next) = (reader, position + 1);
            match self.next(&members.shapes[position])? {
                Some(value) => values[position] = value,
                None => self.is_partial = true,
            }
            reader = self.reader;
        }
        self.reader = reader;
        Ok(())
    }

    /// `None` if the next value has another type.
    #[inline]
    fn next(&mut self, shape: &Shape) -> Scan<Option<Datum<'a>>> {
        self.reader.peek();
        let (start, token) = (self.reader.rest(), self.reader.value()?);
        match (shape, token) {
            (_, Token::Null) => Ok(Some(Datum::Null)),
            (Shape::Flat(T::String | T::Char(_) | T::Varchar(_)), _) => {
                self.string(start, token).map(Datum::Bytes).map(Some)
            }
            (Shape::Flat(data_type), _) => self.reader.skip_rest(token).map(|()| self.flat(data_type, token)),
            _ => sinter_core::with_stack(|| self.convert(shape, token)),
        }
    }

    #[inline]
    fn string(&mut self, start: &'a [u8], token: Token<'a>) -> Scan<&'a [u8]> {
        if self.is_verbatim && !matches!(token, Token::String(_)) {
            return self.reader.skip_rest(token).map(|()| &start[..start.len() - self.reader.rest().len()]);
        }
        as_text(self.arena, &mut self.reader, token)
    }

    fn convert(&mut self, shape: &Shape, token: Token<'a>) -> Scan<Option<Datum<'a>>> {
        let (arena, mut values) = (self.arena, Datums::new());
        Ok(Some(match (shape, token) {
            (Shape::Struct(members), Token::Object) => {
                values.resize(members.fields.len(), Datum::Null);
                self.fill(members, &mut values)?;
                Datum::Bytes(struct_in(arena, &members.fields, &values))
            }
            (Shape::Array(element, shape), Token::Array) => {
                while self.reader.has_element()? {
                    let Some(value) = self.next(shape)? else { return self.reader.skip_rest(token).map(|()| None) };
                    values.push(value);
                }
                array_of(arena, element, values.iter().copied())
            }
            (Shape::Map(value_type, shape), Token::Object) => {
                let mut keys = Datums::new();
                while let Some(name) = self.reader.name()? {
                    let Some(value) = self.next(shape)? else { return self.reader.skip_rest(token).map(|()| None) };
                    keys.push(Datum::Bytes(name.decode(arena)));
                    values.push(value);
                }
                Datum::Bytes(map_in(arena, &T::String, keys.iter().copied(), value_type, values.iter().copied()))
            }
            _ => return self.reader.skip_rest(token).map(|()| None),
        }))
    }

    #[inline]
    fn flat(&self, data_type: &T, token: Token<'a>) -> Option<Datum<'a>> {
        let within = |text, range: Range| parse::integer(text).filter(|value| range.contains((*value).into()));
        let float = |text| if *data_type == T::Float { float_of::<f32>(text).map(f64::from) } else { float_of(text) };
        Some(match (data_type, token) {
            (T::Boolean, Token::Boolean(value)) => value.into(),
            // Spark's parser takes unsigned bytes too.
            (T::Byte, Token::Integer(text)) => Datum::Int((within(text, Range::new(-128, 255))? as i8).into()),
            (T::Short | T::Int | T::Long, Token::Integer(text)) => Datum::Int(within(text, data_type.range()?)?),
            (T::Float | T::Double, Token::Integer(text) | Token::Float(text)) => Datum::Float(float(text)?),
            (T::Decimal(precision, scale), Token::Integer(text) | Token::Float(text)) => {
                Datum::Decimal(parse::decimal(text, *precision, *scale)?)
            }
            (T::Timestamp, Token::Integer(text)) => Datum::Int(parse::integer(text)?.wrapping_mul(1_000_000)),
            (_, Token::String(text)) => match (data_type, text.decode(self.arena)) {
                (
                    T::Float | T::Double,
                    name @ (b"NaN" | b"Infinity" | b"+Infinity" | b"-Infinity" | b"+INF" | b"-INF"),
                ) => Datum::Float(float(name).filter(|_| self.options.allows_non_numbers)?),
                (T::Decimal(precision, scale), text) => Datum::Decimal(parse_decimal(text, *precision, *scale)?),
                (T::Binary, text) => {
                    Datum::Bytes(self.arena.alloc_slice_copy(&data_encoding::BASE64.decode(text).ok()?))
                }
                (_, text) => Datum::Int(self.options.common.parse_temporal(text, data_type).or_else(|| {
                    // Spark 1.5 wrote a date as its number of days.
                    within(text, Range::signed(32)).filter(|_| *data_type == T::Date)
                })?),
            },
            _ => return None,
        })
    }
}
