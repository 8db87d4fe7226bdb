//! The type of JSON whose schema is not given.

use bumpalo::Bump;
use sinter_core::{DataType as T, Field, HashMap, with_stack};

use super::JsonOptions;
use super::reader::{Malformed, Reader, Scan, Token};
use crate::cast::parse;
use crate::record::{decimal_type, merge_flat_types};
use crate::text::short::are_same;

/// What the values seen so far in one place have in common.
#[derive(Clone, Debug, Default)]
pub struct Inferred(Seen);

#[derive(Clone, Debug, Default)]
enum Seen {
    #[default]
    Nothing,
    Flat(T),
    Array(Box<Seen>),
    Object(Members),
}

/// In the order in which they first came, which most records keep to.
#[derive(Clone, Debug, Default)]
struct Members {
    all: Vec<(Box<[u8]>, Seen)>,
    positions: HashMap<Box<[u8]>, usize>,
}

impl Members {
    #[inline]
    fn find(&self, name: &[u8], likely: usize) -> Option<usize> {
        let is_likely = self.all.get(likely).is_some_and(|(own, _)| are_same(own, name));
        if is_likely { Some(likely) } else { self.positions.get(name).copied() }
    }

    fn entry(&mut self, name: &[u8]) -> &mut Seen {
        let at = self.positions.get(name).copied().unwrap_or_else(|| {
            self.positions.insert(name.into(), self.all.len());
            self.all.push((name.into(), Seen::Nothing));
            self.all.len() - 1
        });
        &mut self.all[at].1
    }
}

impl Inferred {
    /// Takes in a file's record: an object, or an array of them. A malformed one changes nothing.
    pub fn add_record(&mut self, record: &[u8], options: &JsonOptions) -> Result<(), Malformed> {
        let mut reader = Reader::new(record, options.dialect);
        if reader.is_done() {
            return Ok(());
        }
        if reader.peek() == b'{' {
            if self.0.covers(&Bump::new(), &mut reader.clone(), options).is_some() {
                return Ok(());
            }
            reader.skip_value()?;
            return self.add_value(record, options);
        }
        let mut own = Self::default();
        own.add_value(record, options)?;
        while let Seen::Array(element) = own.0 {
            own.0 = *element;
        }
        if let Seen::Flat(_) = own.0 {
            return Err(Malformed);
        }
        self.merge(own);
        Ok(())
    }

    pub(super) fn add_value(&mut self, text: &[u8], options: &JsonOptions) -> Scan<()> {
        let (arena, mut reader) = (Bump::new(), Reader::new(text, options.dialect));
        if reader.is_done() { Ok(()) } else { self.0.add(&arena, &mut reader, options) }
    }

    /// Adds the column for malformed records.
    pub fn add_corrupt_column(&mut self, options: &JsonOptions) {
        let mut members = Members::default();
        *members.entry(options.common.corrupt_column.as_bytes()) = Seen::Flat(T::String);
        self.0.merge(Seen::Object(members));
    }

    pub fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }

    /// The columns of the records, in the order of their names.
    pub fn fields(&self, options: &JsonOptions) -> Vec<Field> {
        if let Some(T::Struct(fields)) = self.0.data_type(options) { fields.to_vec() } else { Vec::new() }
    }

    pub(super) fn data_type(&self, options: &JsonOptions) -> T {
        let no_fields = || T::Struct([].into());
        self.0.data_type(options).unwrap_or_else(|| match &self.0 {
            Seen::Object(_) => no_fields(),
            Seen::Array(element) if matches!(**element, Seen::Object(_)) => T::array(no_fields(), true),
            _ => T::String,
        })
    }
}

impl Seen {
    /// `None` unless the next value is well formed and would add nothing, as is so for most.
    #[inline(always)]
    fn covers<'a>(&self, arena: &'a Bump, reader: &mut Reader<'a>, options: &JsonOptions) -> Option<()> {
        match (self, reader.value().ok()?) {
            (_, Token::Null) => Some(()),
            (Self::Flat(T::String), token) => reader.skip_rest(token).ok(),
            (_, token @ (Token::Object | Token::Array)) => {
                reader.descend(|reader| self.covers_rest(arena, reader, token, options))
            }
            (own, token) => match (own, flat_type(arena, token, options)) {
                (_, None) | (Self::Flat(T::Long), Some(T::Long)) | (Self::Flat(T::Double), Some(T::Double)) => Some(()),
                (Self::Flat(own), Some(new)) => (merge_flat_types(own, &new) == *own).then_some(()),
                _ => None,
            },
        }
    }

    fn covers_rest<'a>(
        &self,
        arena: &'a Bump,
        outer: &mut Reader<'a>,
        token: Token<'a>,
        options: &JsonOptions,
    ) -> Option<()> {
        let (mut reader, mut next) = (*outer, 0);
        match (self, token) {
            (Self::Object(members), Token::Object) => {
                while let Some(name) = reader.name().ok()? {
                    next = members.find(name.decode(arena), next)? + 1;
                    members.all[next - 1].1.covers(arena, &mut reader, options)?;
                }
            }
            (Self::Array(element), Token::Array) => {
                while reader.has_element().ok()? {
                    element.covers(arena, &mut reader, options)?;
                }
            }
            _ => return None,
        }
        *outer = reader;
        Some(())
    }

    fn add<'a>(&mut self, arena: &'a Bump, reader: &mut Reader<'a>, options: &JsonOptions) -> Scan<()> {
        let token = reader.value()?;
        match (&*self, token) {
            (Self::Nothing, Token::Object) => *self = Self::Object(Members::default()),
            (Self::Nothing, Token::Array) => *self = Self::Array(Box::default()),
            _ => {}
        }
        match (self, token) {
            (Self::Object(members), Token::Object) => {
                while let Some(name) = reader.name()? {
                    let member = members.entry(name.decode(arena));
                    reader.descend(|reader| member.add(arena, reader, options))?;
                }
            }
            (Self::Array(element), Token::Array) => {
                while reader.has_element()? {
                    reader.descend(|reader| element.add(arena, reader, options))?;
                }
            }
            (this, _) => {
                reader.skip_rest(token)?;
                this.merge(flat_type(arena, token, options).map_or(Self::Nothing, Self::Flat));
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) {
        match (self, other) {
            (_, Self::Nothing) => {}
            (this @ Self::Nothing, other) => *this = other,
            (Self::Flat(own), Self::Flat(other)) => *own = merge_flat_types(own, &other),
            (Self::Array(own), Self::Array(other)) => with_stack(|| own.merge(*other)),
            (Self::Object(own), Self::Object(others)) => {
                others.all.into_iter().for_each(|(name, other)| with_stack(|| own.entry(&name).merge(other)));
            }
            (this, _) => *this = Self::Flat(T::String),
        }
    }

    /// `None` where there is nothing to make a column of.
    fn data_type(&self, options: &JsonOptions) -> Option<T> {
        with_stack(|| match self {
            Self::Nothing => (!options.drops_null_fields).then_some(T::String),
            Self::Flat(flat) => Some(flat.clone()),
            Self::Array(element) => Some(T::array(element.data_type(options)?, true)),
            Self::Object(members) => {
                let mut named: Vec<_> = members.all.iter().filter(|(name, _)| !name.is_empty()).collect();
                named.sort_unstable_by_key(|(name, _)| name);
                let fields: Vec<_> = named
                    .into_iter()
                    .filter_map(|(name, seen)| {
                        Some(Field::new(String::from_utf8_lossy(name), seen.data_type(options)?, true))
                    })
                    .collect();
                (!fields.is_empty()).then(|| T::Struct(fields.into()))
            }
        })
    }
}

#[inline(always)]
fn flat_type<'a>(arena: &'a Bump, token: Token<'a>, options: &JsonOptions) -> Option<T> {
    let preferred_decimal = |text| options.prefers_decimal.then(|| decimal_type(text)).flatten();
    Some(match token {
        Token::Null => return None,
        Token::String(text) => {
            let text = Some(text.decode(arena)).filter(|text| !text.is_empty())?;
            let is_timestamp =
                || options.infers_timestamps && options.common.parse_temporal(text, &T::Timestamp).is_some();
            preferred_decimal(text).unwrap_or_else(|| if is_timestamp() { T::Timestamp } else { T::String })
        }
        Token::Object | Token::Array => T::String,
        _ if options.primitives_as_strings => T::String,
        Token::Integer(text) => {
            parse::integer(text).map(|_| T::Long).or_else(|| decimal_type(text)).unwrap_or(T::Double)
        }
        Token::Float(text) => preferred_decimal(text).unwrap_or(T::Double),
        Token::Boolean(_) => T::Boolean,
    })
}
