//! Finding one string in another.

use sinter_core::{DataType as T, Datum, Result, bail};

use super::needle::Search;
use super::utf8;
use super::{shared_type, short, string_or_binary};
use crate::emit::Bytes;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["contains"], 2..=2, "left, right", "Whether `right` occurs in `left`.", |call| {
        let args = texts(&call)?;
        let search = Search::new(&args[1]);
        Ok(test("contains", args, move |text, part| search.find(text, part).is_some()))
    }),
    Definition::scalar(&["startswith"], 2..=2, "left, right", "Whether `left` starts with `right`.", |call| {
        Ok(test("startswith", texts(&call)?, |text, part| short::strip_prefix(text, part).is_some()))
    }),
    Definition::scalar(&["endswith"], 2..=2, "left, right", "Whether `left` ends with `right`.", |call| {
        Ok(test("endswith", texts(&call)?, |text, part| short::strip_suffix(text, part).is_some()))
    }),
    Definition::scalar(
        &["instr"],
        2..=4,
        "str, substr[, start[, occurrence]]",
        "The position of an occurrence of `substr`, or 0. A negative `start` searches backward.",
        instr,
    ),
    Definition::scalar(
        &["locate", "position"],
        2..=3,
        "substr, str[, pos]",
        "The position of the first `substr` at or after `pos`, or 0.",
        locate,
    ),
    Definition::scalar(
        &["find_in_set"],
        2..=2,
        "str, str_array",
        "The position of `str` in a list separated by commas, or 0.",
        |call| {
            let function = Function::native("find_in_set", |_, args| {
                let index = args[1].bytes().split(|byte| *byte == b',').position(|item| item == args[0].bytes());
                Ok(position(index))
            });
            Ok(function.total().within(Bytes::LENGTHS).apply(call.args_as(&[T::String])?, T::Int))
        },
    ),
];

fn texts(call: &Call<'_>) -> Result<Vec<Expr>> {
    let args = vec![string_or_binary(call, 0)?, string_or_binary(call, 1)?];
    let data_type = shared_type(&args);
    args.into_iter().map(|arg| call.cast(arg, &data_type)).collect()
}

fn test(name: &'static str, args: Vec<Expr>, holds: impl Fn(&[u8], &[u8]) -> bool + Send + Sync + 'static) -> Expr {
    let function = Function::native(name, move |_, args| Ok(holds(args[0].bytes(), args[1].bytes()).into()));
    function.total().apply(args, T::Boolean)
}

fn position<'a>(index: Option<usize>) -> Datum<'a> {
    Datum::Int(index.map_or(0, |index| index as i64 + 1))
}

/// The index of the character at which `part` occurs for the `occurrence`th time after `skipped` characters.
#[inline]
fn find_forward(search: &Search, text: &[u8], part: &[u8], skipped: usize, occurrence: i64) -> Option<usize> {
    let next = |from: usize, _| Some(from + search.find(text.get(from..)?, part)? + 1);
    let past = (0..occurrence).try_fold(utf8::offset(text, skipped), next)?;
    Some(if utf8::is_ascii(text) { past - 1 } else { utf8::count(&text[..past - 1]) })
}

fn find_backward(text: &[u8], part: &[u8], from_end: usize, occurrence: i64) -> Option<usize> {
    let latest = utf8::offset(text, utf8::count(text).checked_sub(from_end)?);
    let previous = |end: usize, _| Some(memchr::memmem::rfind(&text[..end], part)? + part.len() - 1);
    let last = (0..occurrence).try_fold(text.len().min(latest + part.len()), previous)?;
    Some(utf8::count(&text[..last + 1 - part.len()]))
}

fn instr(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String, T::String, T::Int])?;
    let search = Search::new(&args[1]);
    let function = Function::native("instr", move |_, args| {
        let (text, part) = (args[0].bytes(), args[1].bytes());
        let [start, occurrence] = [2, 3].map(|index| args.get(index).map_or(1, |arg| arg.int()));
        if occurrence <= 0 {
            bail!(
                "INVALID_PARAMETER_VALUE.OCCURRENCE",
                "The occurrence in `instr` must be positive, not {occurrence}."
            );
        }
        Ok(position(match start {
            _ if part.is_empty() => Some(0),
            0 => None,
            1.. => find_forward(&search, text, part, start as usize - 1, occurrence),
            _ => find_backward(text, part, -start as usize, occurrence),
        }))
    });
    Ok(function.total().can_fail(args.len() == 4).within(Bytes::LENGTHS).apply(args, T::Int))
}

fn locate(call: Call<'_>) -> Result<Expr> {
    let mut args = call.args_as(&[T::String, T::String, T::Int])?;
    let start = args.get(2).cloned();
    args.resize(3, Expr::int(1));
    let search = Search::new(&args[0]);
    let function = Function::native("locate", move |_, args| {
        let (part, text) = (args[0].bytes(), args[1].bytes());
        Ok(position(match args[2].int() {
            ..1 => None,
            _ if part.is_empty() => Some(0),
            start => find_forward(&search, text, part, start as usize - 1, 1),
        }))
    });
    let found = function.total().within(Bytes::LENGTHS).apply(args, T::Int);
    Ok(match start.filter(Expr::nullable) {
        Some(start) => Expr::case([(start.is_null(), Expr::int(0))], found),
        None => found,
    })
}
