//! Lengths and parts of a string. A part shares its bytes with the whole.

use sinter_core::{DataType as T, Datum, Repr, Result, bail};
use sinter_jit::{Comparison, Int};

use super::needle::Search;
use super::utf8;
use super::{Unit, string_or_binary};
use crate::emit::{Bytes, Merge, Value};
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["length", "len", "char_length", "character_length"],
        1..=1,
        "expr",
        "The number of characters in a string, or of bytes in a binary value.",
        length,
    ),
    Definition::scalar(&["octet_length"], 1..=1, "expr", "The number of bytes.", |call| {
        Ok(size_in_bytes(string_or_binary(&call, 0)?))
    }),
    Definition::scalar(&["bit_length"], 1..=1, "expr", "The number of bits.", |call| {
        let function = Function::inline("bit_length", |e, args| {
            let bits = e.multiply(args[0].bytes().len, 8);
            e.wrap(bits, 4).into()
        });
        Ok(function.total().apply(vec![string_or_binary(&call, 0)?], T::Int))
    }),
    Definition::scalar(
        &["substring", "substr"],
        2..=3,
        "str, pos[, len]",
        "Up to `len` characters from `pos`, which counts from 1, or from the end if it is negative.",
        |call| {
            let length = if call.args.len() == 3 { call.arg(2, &T::Int)? } else { Expr::int(i32::MAX) };
            Ok(substring(string_or_binary(&call, 0)?, call.arg(1, &T::Int)?, length))
        },
    ),
    Definition::scalar(&["left"], 2..=2, "str, len", "The first `len` characters.", |call| {
        Ok(substring(string_or_binary(&call, 0)?, Expr::int(1), call.arg(1, &T::Int)?))
    }),
    Definition::scalar(&["right"], 2..=2, "str, len", "The last `len` characters.", |call| {
        let function = Function::native("right", |_, args| {
            let length = args[1].int().max(0);
            Ok(Datum::Bytes(Unit::Character.substring(args[0].bytes(), -length, length)))
        });
        Ok(function.total().apply(call.args_as(&[T::String, T::Int])?, T::String))
    }),
    Definition::scalar(&["trim"], 1..=2, "[trimStr, ]str", "`str` without spaces, or `trimStr`, at its ends.", trim),
    Definition::scalar(&["btrim"], 1..=2, "str[, trimStr]", "As `trim`, with its arguments the other way round.", trim),
    Definition::scalar(&["ltrim"], 1..=2, "[trimStr, ]str", "As `trim`, at the start only.", trim),
    Definition::scalar(&["rtrim"], 1..=2, "[trimStr, ]str", "As `trim`, at the end only.", trim),
    Definition::scalar(
        &["substring_index"],
        3..=3,
        "str, delim, count",
        "What precedes occurrence `count` of `delim`, or follows it if `count` is negative and counts from the end.",
        substring_index,
    ),
    Definition::scalar(
        &["split_part"],
        3..=3,
        "str, delimiter, partNum",
        "One of the parts between delimiters, counted from 1, or from the end if `partNum` is negative.",
        split_part,
    ),
];

fn size_in_bytes(value: Expr) -> Expr {
    Function::inline("octet_length", |_, args| args[0].bytes().len.into()).total().apply(vec![value], T::Int)
}

fn length(call: Call<'_>) -> Result<Expr> {
    let value = string_or_binary(&call, 0)?;
    if Unit::of(&value) == Unit::Byte {
        return Ok(size_in_bytes(value));
    }
    let function = Function::native("length", |_, args| Ok(Datum::Int(utf8::count(args[0].bytes()) as i64)));
    Ok(function.total().within(Bytes::LENGTHS).apply(vec![value], T::Int))
}

fn substring(value: Expr, position: Expr, length: Expr) -> Expr {
    let (unit, data_type) = (Unit::of(&value), value.data_type().clone());
    let general = Function::native("substring", move |_, args| {
        Ok(Datum::Bytes(unit.substring(args[0].bytes(), args[1].int(), args[2].int())))
    })
    .total();
    let function = Function::inline("substring", move |e, args| {
        let (text, mut merge) = (args[0].bytes(), Merge::default());
        if let Some((start, length)) = near_start(args).filter(|_| e.known_bytes(&args[0]).is_none()) {
            let (otherwise, end) = (e.label(), start + length.unwrap_or(0));
            let is_short = e.compare(Comparison::Less, text.len, end);
            e.jump_if(is_short, otherwise);
            if unit == Unit::Character {
                let is_ascii = e.starts_with_ascii(text, end);
                e.jump_unless(is_ascii, otherwise);
            }
            let len = length.map_or_else(|| e.subtract(text.len, start).assume(Bytes::LENGTHS), Int::from);
            let address = e.offset(text.address, Int::from(start));
            merge.arrive(e, vec![Bytes { address, len, ..text }.into()]);
            e.bind(otherwise);
        }
        let args = [(args[0].clone(), Repr::Bytes), (args[1].clone(), Repr::Int), (args[2].clone(), Repr::Int)];
        let part = e.call_native(&general, &args, &T::Binary).bytes();
        merge.finish_with(e, Bytes { stable: part.stable || text.stable, ..part }.into())
    });
    function.total().costly().apply(vec![value, position, length], data_type)
}

/// Where a constant part starts, and its length unless it runs to the end, if a few loads can check what precedes it.
fn near_start(args: &[Value]) -> Option<(usize, Option<usize>)> {
    const FARTHEST: usize = 32;
    let [position, length] = [&args[1], &args[2]].map(|arg| usize::try_from(arg.int().known()?).ok());
    let (start, length) = (position?.saturating_sub(1), Some(length?).filter(|length| *length < i32::MAX as usize));
    (start + length.unwrap_or(0) <= FARTHEST).then_some((start, length))
}

fn trim(call: Call<'_>) -> Result<Expr> {
    let mut args = call.args_as(&[T::String])?;
    if call.name != "btrim" {
        args.reverse();
    }
    let (start, end) = (call.name != "rtrim", call.name != "ltrim");
    let function = Function::native(if start && end { "btrim" } else { call.name }, move |_, args| {
        let text = args[0].bytes();
        Ok(Datum::Bytes(match args.get(1).map(|unwanted| unwanted.bytes()) {
            None => trim_bytes(text, start, end, |byte| byte == b' '),
            Some(unwanted) if utf8::is_ascii(unwanted) => trim_bytes(text, start, end, |byte| unwanted.contains(&byte)),
            Some(unwanted) => trim_characters(text, start, end, unwanted),
        }))
    });
    Ok(function.total().apply(args, T::String))
}

#[inline]
fn trim_bytes(mut text: &[u8], start: bool, end: bool, is_unwanted: impl Fn(u8) -> bool) -> &[u8] {
    if start {
        text = &text[text.iter().take_while(|byte| is_unwanted(**byte)).count()..];
    }
    if end {
        text = &text[..text.len() - text.iter().rev().take_while(|byte| is_unwanted(**byte)).count()];
    }
    text
}

fn trim_characters<'a>(mut text: &'a [u8], start: bool, end: bool, unwanted: &[u8]) -> &'a [u8] {
    let unwanted = utf8::characters(unwanted);
    while start && let Some(rest) = unwanted.clone().find_map(|character| text.strip_prefix(character)) {
        text = rest;
    }
    while end && let Some(rest) = unwanted.clone().find_map(|character| text.strip_suffix(character)) {
        text = rest;
    }
    text
}

fn substring_index(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String, T::String, T::Int])?;
    let search = Search::new(&args[1]);
    let function = Function::native("substring_index", move |_, args| {
        let (text, delimiter, count) = (args[0].bytes(), args[1].bytes(), args[2].int());
        // Occurrences may overlap.
        Ok(Datum::Bytes(if delimiter.is_empty() || count == 0 {
            &[]
        } else if count > 0 {
            let next = |from: usize, _| Some(from + search.find(&text[from..], delimiter)? + 1);
            (0..count).try_fold(0, next).map_or(text, |past| &text[..past - 1])
        } else {
            let previous = |end: usize, _| Some(memchr::memmem::rfind(&text[..end], delimiter)? + delimiter.len() - 1);
            (count..0).try_fold(text.len(), previous).map_or(text, |last| &text[last + 1..])
        }))
    });
    Ok(function.total().apply(args, T::String))
}

fn split_part(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String, T::String, T::Int])?;
    let search = Search::new(&args[1]);
    let can_fail = args[2].as_literal().is_none_or(|number| number.datum() == Datum::Int(0));
    let function = Function::native("split_part", move |_, args| {
        let (text, delimiter, number) = (args[0].bytes(), args[1].bytes(), args[2].int());
        if number == 0 {
            bail!("INVALID_INDEX_OF_ZERO", "The part number of `split_part` cannot be 0: the first part is 1.");
        }
        if delimiter.is_empty() {
            return Ok(Datum::Bytes(if number.abs() == 1 { text } else { &[] }));
        }
        let mut parts = search.split(text, delimiter);
        let index = if number > 0 { number - 1 } else { parts.clone().count() as i64 + number };
        Ok(Datum::Bytes(usize::try_from(index).ok().and_then(|index| parts.nth(index)).unwrap_or_default()))
    });
    Ok(function.total().can_fail(can_fail).apply(args, T::String))
}
