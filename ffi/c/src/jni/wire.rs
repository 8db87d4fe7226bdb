//! The tagged values that requests and replies are made of. `Wire.java` is the other end.

use std::any::Any;
use std::sync::Arc;

use sinter_core::{DataType, DayTimeField, Error, Field, Result, Schema, YearMonthField, bail, with_stack};

use super::handles;
use super::vm::Global;

const NULL: u8 = 0;
const INT: u8 = 1;
const FLOAT: u8 = 2;
const BYTES: u8 = 3;
const TEXT: u8 = 4;
const LIST: u8 = 5;
const OBJECT: u8 = 6;

pub struct Reader<'a> {
    rest: &'a [u8],
    objects: &'a dyn Fn(usize) -> Result<Global>,
}

pub fn malformed() -> Error {
    Error::internal("the jar and the native library disagree")
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], objects: &'a dyn Fn(usize) -> Result<Global>) -> Self {
        Self { rest: bytes, objects }
    }

    pub fn plain(bytes: &'a [u8]) -> Self {
        Self::new(bytes, &|_| Err(malformed()))
    }

    /// Every value starts with its tag and a word.
    fn head(&mut self, tag: u8) -> Result<i64> {
        let ([found, word @ ..], rest) = self.rest.split_first_chunk::<9>().ok_or_else(malformed)?;
        self.rest = rest;
        if *found == tag { Ok(i64::from_le_bytes(*word)) } else { Err(malformed()) }
    }

    fn body(&mut self, tag: u8) -> Result<&'a [u8]> {
        let len = self.head(tag)? as usize;
        self.rest.split_off(..len).ok_or_else(malformed)
    }

    pub fn int(&mut self) -> Result<i64> {
        self.head(INT)
    }

    pub fn count(&mut self) -> Result<usize> {
        let number = self.int()?;
        let Ok(count) = usize::try_from(number) else {
            bail!("INVALID_PARAMETER_VALUE", "A count cannot be negative, but is {number}.")
        };
        Ok(count)
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.int()? != 0)
    }

    pub fn float(&mut self) -> Result<f64> {
        Ok(f64::from_bits(self.head(FLOAT)? as u64))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        self.body(BYTES)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        if self.rest.first() == Some(&NULL) {
            bail!("INVALID_PARAMETER_VALUE.NULL", "A string argument is null.");
        }
        str::from_utf8(self.body(TEXT)?).map_err(|_| malformed())
    }

    pub fn name(&mut self) -> Result<Arc<str>> {
        self.text().map(Arc::from)
    }

    pub fn object(&mut self) -> Result<Global> {
        let index = self.head(OBJECT)?;
        (self.objects)(index as usize)
    }

    pub fn handle<T: Any + Send + Sync>(&mut self) -> Result<Arc<T>> {
        handles::get(self.int()?)
    }

    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.rest.first() == Some(&NULL) { self.head(NULL).map(|_| None) } else { read(self).map(Some) }
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.head(LIST)?).map(|_| read(self)).collect()
    }

    /// A list of a known shape.
    pub fn tuple<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.head(LIST)?;
        with_stack(|| read(self))
    }

    pub fn options(&mut self) -> Result<Vec<(&'a str, &'a str)>> {
        self.list(|pair| pair.tuple(|pair| Ok((pair.text()?, pair.text()?))))
    }

    pub fn schema(&mut self) -> Result<Schema> {
        if let DataType::Struct(fields) = self.data_type()? { Ok(fields) } else { Err(malformed()) }
    }

    pub fn data_type(&mut self) -> Result<DataType> {
        self.tuple(|parts| {
            Ok(match parts.text()? {
                "array" => DataType::array(parts.data_type()?, parts.flag()?),
                "map" => DataType::map(parts.data_type()?, parts.data_type()?, parts.flag()?),
                "struct" => {
                    let field = |field: &mut Self| Ok(Field::new(field.name()?, field.data_type()?, field.flag()?));
                    DataType::Struct(parts.list(|fields| fields.tuple(field))?.into())
                }
                "interval" => DataType::CalendarInterval,
                flat => sinter_catalyst::parser::parse_data_type(flat)?,
            })
        })
    }
}

/// A value that can be sent to Java.
pub trait Write {
    fn write(&self, out: &mut Vec<u8>);

    fn encoded(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }
}

fn head(out: &mut Vec<u8>, tag: u8, word: i64) {
    out.push(tag);
    out.extend(word.to_le_bytes());
}

impl Write for i64 {
    fn write(&self, out: &mut Vec<u8>) {
        head(out, INT, *self);
    }
}

impl Write for bool {
    fn write(&self, out: &mut Vec<u8>) {
        i64::from(*self).write(out);
    }
}

impl Write for str {
    fn write(&self, out: &mut Vec<u8>) {
        head(out, TEXT, self.len() as i64);
        out.extend(self.as_bytes());
    }
}

pub struct Bytes<'a>(pub &'a [u8]);

impl Write for Bytes<'_> {
    fn write(&self, out: &mut Vec<u8>) {
        head(out, BYTES, self.0.len() as i64);
        out.extend(self.0);
    }
}

impl Write for String {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_str().write(out);
    }
}

impl<T: Write + ?Sized> Write for &T {
    fn write(&self, out: &mut Vec<u8>) {
        T::write(self, out);
    }
}

impl<T: Write> Write for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => head(out, NULL, 0),
        }
    }
}

impl<T: Write> Write for [T] {
    fn write(&self, out: &mut Vec<u8>) {
        head(out, LIST, self.len() as i64);
        self.iter().for_each(|item| item.write(out));
    }
}

impl<T: Write> Write for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_slice().write(out);
    }
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),+))*) => {$(
        impl<$($part: Write),+> Write for ($($part,)+) {
            fn write(&self, out: &mut Vec<u8>) {
                head(out, LIST, [$($position),+].len() as i64);
                $(self.$position.write(out);)+
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

impl Write for Field {
    fn write(&self, out: &mut Vec<u8>) {
        (&*self.name, &self.data_type, self.nullable).write(out);
    }
}

impl Write for DataType {
    fn write(&self, out: &mut Vec<u8>) {
        let (months, micros) = (|field: &YearMonthField| *field as i64, |field: &DayTimeField| *field as i64);
        with_stack(|| match self {
            Self::Array(element, nullable) => ("array", &**element, nullable).write(out),
            Self::Map(key, value, nullable) => ("map", &**key, &**value, nullable).write(out),
            Self::Struct(fields) => ("struct", &**fields).write(out),
            Self::Decimal(precision, scale) => ("decimal", i64::from(*precision), i64::from(*scale)).write(out),
            Self::Char(length) => ("char", i64::from(*length)).write(out),
            Self::Varchar(length) => ("varchar", i64::from(*length)).write(out),
            Self::YearMonthInterval(start, end) => ("months", months(start), months(end)).write(out),
            Self::DayTimeInterval(start, end) => ("micros", micros(start), micros(end)).write(out),
            flat => (flat.to_string(),).write(out),
        });
    }
}
