//! Functions of strings and binary values.

pub(crate) mod case;
pub(crate) mod distance;
pub(crate) mod edit;
pub(crate) mod encoding;
pub(crate) mod letters;
pub(crate) mod like;
pub(crate) mod needle;
pub(crate) mod search;
pub(crate) mod short;
pub(crate) mod slice;
pub(crate) mod utf8;

use sinter_core::{DataType, Result};

use crate::Expr;
use crate::registry::{Call, Expected};

/// An argument as it is if it is binary, and otherwise as a string.
fn string_or_binary(call: &Call<'_>, index: usize) -> Result<Expr> {
    call.arg_in(index, &[Expected::Type(DataType::String), Expected::Type(DataType::Binary)])
}

/// BINARY if every one of `values` is, and otherwise STRING.
fn shared_type<'a>(values: impl IntoIterator<Item = &'a Expr>) -> DataType {
    let mut values = values.into_iter().peekable();
    let is_binary = values.peek().is_some() && values.all(|value| *value.data_type() == DataType::Binary);
    if is_binary { DataType::Binary } else { DataType::String }
}

/// What positions and lengths count.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Character,
    Byte,
}

impl Unit {
    fn of(value: &Expr) -> Self {
        if *value.data_type() == DataType::Binary { Self::Byte } else { Self::Character }
    }

    #[inline]
    fn count(self, text: &[u8]) -> usize {
        if self == Self::Byte { text.len() } else { utf8::count(text) }
    }

    #[inline]
    fn offset(self, text: &[u8], count: usize) -> usize {
        if self == Self::Byte { count.min(text.len()) } else { utf8::offset(text, count) }
    }

    /// SQL's `substring`: `position` counts from 1, or back from the end if it is negative.
    #[inline]
    fn substring(self, text: &[u8], position: i64, length: i64) -> &[u8] {
        let start = if position < 0 { self.count(text) as i64 + position } else { (position - 1).max(0) };
        let rest = &text[self.offset(text, start.max(0) as usize)..];
        &rest[..self.offset(rest, (length + start.min(0)).max(0) as usize)]
    }
}
