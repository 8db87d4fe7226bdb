//! Strings made from other strings.

use bumpalo::Bump;
use sinter_core::nested::Array;
use sinter_core::{DataType as T, Datum, Result, Scalar, bail};

use super::needle::Search;
use super::utf8;
use super::{Unit, shared_type, short, string_or_binary};
use crate::cast::digits::{LONGEST_INTEGER, integer_text};
use crate::collection::array;
use crate::output::{Filler, Room, joined};
use crate::registry::{ANY, Call, Definition, Expected};
use crate::{Comparison, Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["concat"], 0..=ANY, "expr, …", "Strings, binary values or arrays, end to end.", concat),
    Definition::scalar(
        &["concat_ws"],
        1..=ANY,
        "sep[, str | array, …]",
        "The strings that are not NULL, with `sep` between them.",
        concat_ws,
    ),
    Definition::scalar(
        &["array_join"],
        2..=3,
        "array, delimiter[, nullReplacement]",
        "The elements with `delimiter` between them. NULLs are left out or replaced.",
        array_join,
    ),
    Definition::scalar(&["elt"], 2..=ANY, "n, input, …", "Input number `n`, counted from 1.", elt),
    Definition::scalar(&["reverse"], 1..=1, "expr", "A string, binary value or array, back to front.", reverse),
    Definition::scalar(&["repeat"], 2..=2, "str, n", "`str`, `n` times over.", |call| {
        Ok(repeat(&call, call.args_as(&[T::String, T::Int])?))
    }),
    Definition::scalar(&["space"], 1..=1, "n", "`n` spaces.", |call| {
        Ok(repeat(&call, vec![Expr::string(" "), call.arg(0, &T::Int)?]))
    }),
    Definition::scalar(
        &["lpad"],
        2..=3,
        "str, len[, pad]",
        "`str` cut or padded on the left to the length `len`.",
        pad,
    ),
    Definition::scalar(
        &["rpad"],
        2..=3,
        "str, len[, pad]",
        "`str` cut or padded on the right to the length `len`.",
        pad,
    ),
    Definition::scalar(&["replace"], 2..=3, "str, search[, replace]", "`str` with each `search` replaced.", replace),
    Definition::scalar(
        &["overlay"],
        3..=4,
        "input, replace, pos[, len]",
        "`input` with `replace` in place of `len` characters from `pos`.",
        overlay,
    ),
    Definition::scalar(
        &["quote"],
        1..=1,
        "str",
        "`str` in single quotes, with a backslash before each one inside.",
        |call| {
            let escaped =
                call.resolve("replace", vec![call.arg(0, &T::String)?, Expr::string("'"), Expr::string("\\'")])?;
            call.resolve("concat", vec![Expr::string("'"), escaped, Expr::string("'")])
        },
    ),
];

fn concat(call: Call<'_>) -> Result<Expr> {
    if call.args.iter().any(|arg| matches!(arg.data_type(), T::Array(..))) {
        return array::concat(&call);
    }
    let data_type = shared_type(&call.args);
    let mut parts = Vec::new();
    for part in call.args_as(std::slice::from_ref(&data_type))? {
        match part.as_call() {
            Some(function) if function.name() == "concat" => parts.extend_from_slice(part.args()),
            _ => parts.push(part),
        }
    }
    let room = Room::new(call.context);
    let function = Function::native("concat", move |arena, args| {
        let parts = args.iter().map(|arg| arg.bytes());
        room.check(arena, parts.clone().map(<[u8]>::len).sum())?;
        Ok(joined(arena, parts))
    });
    Ok(function.total().apply(parts, data_type))
}

#[inline]
fn separated<'a, 'p>(
    arena: &'a Bump,
    room: Room,
    separator: &[u8],
    parts: impl Iterator<Item = Datum<'p>> + Clone,
) -> Result<Datum<'a>> {
    let parts = parts.filter(|part| !part.is_null()).map(Datum::bytes);
    let size = parts.clone().map(|part| separator.len() + part.len()).sum();
    room.check(arena, size)?;
    let mut out = Filler::new(arena, size);
    for part in parts {
        out.push(separator);
        out.push(part);
    }
    Ok(Datum::Bytes(out.finish().get(separator.len()..).unwrap_or_default()))
}

fn concat_ws(call: Call<'_>) -> Result<Expr> {
    let (room, mut args) = (Room::new(call.context), vec![call.arg(0, &T::String)?]);
    for index in 1..call.args.len() {
        args.push(call.arg_in(index, &[Expected::Type(T::String), Expected::Type(T::array(T::String, true))])?);
    }
    let is_array: Vec<bool> = args.iter().map(|arg| arg.data_type().is_nested()).collect();
    let has_arrays = is_array.contains(&true);
    let function = Function::native("concat_ws", move |arena, args| {
        let Datum::Bytes(separator) = args[0] else { return Ok(Datum::Null) };
        if !has_arrays {
            return separated(arena, room, separator, args[1..].iter().copied());
        }
        let parts = args.iter().zip(&is_array).skip(1).filter(|(arg, _)| !arg.is_null()).flat_map(|(arg, is_array)| {
            let elements = is_array.then(|| Array::new(arg.bytes(), &T::String));
            elements.into_iter().flatten().chain((!is_array).then_some(*arg))
        });
        separated(arena, room, separator, parts)
    });
    Ok(function.total().may_be_null(args[0].nullable()).sees_nulls().apply(args, T::String))
}

fn array_join(call: Call<'_>) -> Result<Expr> {
    (1..call.args.len()).try_for_each(|at| call.exact_arg(at, &T::String).map(drop))?;
    let (room, mut args) = (Room::new(call.context), call.args_as(&[T::array(T::String, true), T::String])?);
    if let T::Array(element, _) = call.data_type(0)
        && element.is_integral()
    {
        args[0] = call.args[0].clone();
        return Ok(join_integers(T::clone(element), room).total().apply(args, T::String));
    }
    let function = Function::native("array_join", move |arena, args| {
        let replacement = args.get(2).copied().unwrap_or(Datum::Null);
        let elements = Array::new(args[0].bytes(), &T::String).iter();
        separated(arena, room, args[1].bytes(), elements.map(|item| if item.is_null() { replacement } else { item }))
    });
    Ok(function.total().apply(args, T::String))
}

/// Spares building an array of their texts.
fn join_integers(element: T, room: Room) -> Function {
    Function::native("array_join", move |arena, args| {
        let (array, separator) = (Array::new(args[0].bytes(), &element), args[1].bytes());
        let replacement = args.get(2).map(|text| text.bytes());
        let size = array.len() * (separator.len() + replacement.map_or(0, <[u8]>::len).max(LONGEST_INTEGER));
        room.check(arena, size)?;
        let (mut out, mut buffer) = (Filler::new(arena, size), [0; _]);
        for item in array {
            let text =
                if let Datum::Int(number) = item { Some(integer_text(&mut buffer, number)) } else { replacement };
            if let Some(text) = text {
                out.push(separator);
                out.push(text);
            }
        }
        Ok(Datum::Bytes(out.finish().get(separator.len()..).unwrap_or_default()))
    })
}

fn elt(call: Call<'_>) -> Result<Expr> {
    let (data_type, ansi) = (shared_type(&call.args[1..]), call.ansi());
    let mut args = call.args_as(&[T::Int, data_type.clone()])?;
    for number in 1..args.len() {
        if args[number].can_fail() && !args[number].is_constant() && args[0].is_deterministic() {
            let is_chosen = Expr::compare(Comparison::Equal, args[0].clone(), Expr::int(number as i32));
            args[number] = Expr::case([(is_chosen, args[number].clone())], Expr::null(data_type.clone()));
        }
    }
    let function = Function::native("elt", move |_, args| match args[0] {
        Datum::Int(number) if (1..args.len() as i64).contains(&number) => Ok(args[number as usize]),
        Datum::Int(number) if ansi => {
            bail!("INVALID_ARRAY_INDEX", "The index {number} is out of bounds: `elt` has {} inputs.", args.len() - 1)
        }
        _ => Ok(Datum::Null),
    });
    Ok(function.sees_nulls().can_fail(ansi).apply(args, data_type))
}

fn reverse(call: Call<'_>) -> Result<Expr> {
    if matches!(call.data_type(0), T::Array(..)) {
        return Ok(array::reverse(call.args[0].clone()));
    }
    let value = string_or_binary(&call, 0)?;
    let (unit, data_type) = (Unit::of(&value), value.data_type().clone());
    let function = Function::native("reverse", move |arena, args| {
        let text = args[0].bytes();
        let mut out = Filler::new(arena, text.len());
        out.push(text);
        let out = out.finish();
        if unit == Unit::Byte || utf8::is_ascii(text) {
            short::copy_reversed(out, text);
        } else {
            let mut end = out.len();
            for character in utf8::characters(text) {
                out[end - character.len()..end].copy_from_slice(character);
                end -= character.len();
            }
        }
        Ok(Datum::Bytes(out))
    });
    Ok(function.total().apply(vec![value], data_type))
}

fn repeat(call: &Call<'_>, args: Vec<Expr>) -> Expr {
    let room = Room::new(call.context);
    let function = Function::native("repeat", move |arena, args| {
        let size = args[0].bytes().len() * args[1].int().max(0) as usize;
        room.check(arena, size)?;
        let mut out = Filler::new(arena, size);
        out.push_repeated(args[0].bytes(), size);
        Ok(Datum::Bytes(out.finish()))
    });
    function.total().apply(args, T::String)
}

fn pad(call: Call<'_>) -> Result<Expr> {
    let data_type = shared_type(call.args.iter().step_by(2));
    let mut args = call.args_as(&[data_type.clone(), T::Int, data_type.clone()])?;
    let (unit, is_left, room) = (Unit::of(&args[0]), call.name == "lpad", Room::new(call.context));
    let blank = if unit == Unit::Byte { 0 } else { b' ' };
    args.resize(3, Expr::literal(Scalar::Bytes([blank].into()), data_type.clone()));
    let function = Function::native(call.name, move |arena, args| {
        let (text, length, padding) = (args[0].bytes(), args[1].int().max(0) as usize, args[2].bytes());
        let (missing, each) = (length.saturating_sub(unit.count(text)), unit.count(padding));
        if missing == 0 || each == 0 {
            return Ok(Datum::Bytes(&text[..unit.offset(text, length)]));
        }
        let added = match padding.len() == each {
            true => missing,
            false => missing / each * padding.len() + unit.offset(padding, missing % each),
        };
        room.check(arena, text.len() + added)?;
        let mut out = Filler::new(arena, text.len() + added);
        out.push(if is_left { &[] } else { text });
        out.push_repeated(padding, added);
        out.push(if is_left { text } else { &[] });
        Ok(Datum::Bytes(out.finish()))
    });
    Ok(function.total().apply(args, data_type))
}

fn replace(call: Call<'_>) -> Result<Expr> {
    let mut args = call.args_as(&[T::String])?;
    args.resize(3, Expr::string(""));
    let (search, room) = (Search::new(&args[1]), Room::new(call.context));
    let function = Function::native("replace", move |arena, args| {
        let (text, old, new) = (args[0].bytes(), args[1].bytes(), args[2].bytes());
        if old.is_empty() {
            return Ok(Datum::Bytes(text));
        }
        let starts = search.occurrences(text, old);
        let count = starts.clone().count();
        if count == 0 {
            return Ok(Datum::Bytes(text));
        }
        let size = text.len() - count * old.len() + count * new.len();
        room.check(arena, size)?;
        let (mut out, mut copied) = (Filler::new(arena, size), 0);
        for start in starts {
            out.push(&text[copied..start]);
            out.push(new);
            copied = start + old.len();
        }
        out.push(&text[copied..]);
        Ok(Datum::Bytes(out.finish()))
    });
    Ok(function.total().apply(args, T::String))
}

fn overlay(call: Call<'_>) -> Result<Expr> {
    let mut args = vec![string_or_binary(&call, 0)?, string_or_binary(&call, 1)?, call.arg(2, &T::Int)?];
    if args[0].data_type() != args[1].data_type() {
        return Err(call.differing_types(&args[..2]));
    }
    args.push(if call.args.len() == 4 { call.arg(3, &T::Int)? } else { Expr::int(-1) });
    let (unit, data_type) = (Unit::of(&args[0]), args[0].data_type().clone());
    let function = Function::native("overlay", move |arena, args| {
        let (text, new, position) = (args[0].bytes(), args[1].bytes(), args[2].int() as i32);
        let length = if args[3].int() >= 0 { args[3].int() as i32 } else { unit.count(new) as i32 };
        let before = unit.substring(text, 1, position.saturating_sub(1).into());
        let after = unit.substring(text, position.saturating_add(length).into(), i32::MAX.into());
        Ok(joined(arena, [before, new, after]))
    });
    Ok(function.total().apply(args, data_type))
}
