//! Functions of regular expressions, in Java's dialect.

mod class;
mod dialect;
mod matcher;
mod row;
mod runs;
mod steps;

use bumpalo::Bump;
use sinter_core::{DataType as T, Datum, Error, Result, Scalar, bail, error};

pub(crate) use self::matcher::Regex;
use crate::collection::map::MapMaker;
use crate::collection::{Datums, array_of};
use crate::output::{Room, append, written};
use crate::prepared::Prepared;
use crate::registry::{Call, Definition};
use crate::text::utf8;
use crate::{Expr, Function, fold};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["rlike", "regexp", "regexp_like"], 2..=2, "str, regexp", "Whether a part matches.", |call| {
        let args = call.args_as(&[T::String])?;
        let function = searching("rlike", &args, |_, regex, text, _| regex.is_match(text).map(Datum::from));
        Ok(function.apply(args, T::Boolean))
    }),
    Definition::scalar(&["regexp_count"], 2..=2, "str, regexp", "The number of matches.", count),
    Definition::scalar(&["regexp_instr"], 2..=3, "str, regexp", "The position of the first match, or 0.", position),
    Definition::scalar(&["regexp_substr"], 2..=2, "str, regexp", "The first match, or NULL.", substring),
    Definition::scalar(&["regexp_extract"], 2..=3, "str, regexp[, idx]", "A group of the first match.", extract),
    Definition::scalar(&["regexp_extract_all"], 2..=3, "str, regexp[, idx]", "A group of each match.", extract),
    Definition::scalar(
        &["regexp_replace"],
        3..=4,
        "str, regexp, rep[, position]",
        "`str` with each match replaced by `rep`, in which `$1` is a group.",
        replace,
    ),
    Definition::scalar(&["split"], 2..=3, "str, regex[, limit]", "The parts between the matches.", split),
    Definition::scalar(
        &["str_to_map"],
        1..=3,
        "text[, pairDelim[, keyValueDelim]]",
        "A map of text such as `a:1,b:2`. The delimiters are regular expressions.",
        to_map,
    ),
];

/// A function of a text, a pattern, and any more `args`. It can fail only if the search can.
fn searching(
    name: &'static str,
    args: &[Expr],
    body: impl for<'a> Fn(&'a Bump, &Regex, &'a str, &[Datum<'a>]) -> Result<Datum<'a>> + Send + Sync + 'static,
) -> Function {
    let regex = Prepared::new(&args[1], Regex::new);
    let is_total = matches!(fold(&args[1]), Some(Scalar::Bytes(source)) if regex.with(&source, |regex| Ok(regex.is_total())).unwrap_or(false));
    let function = Function::native(name, move |arena, args| {
        regex.with(args[1].bytes(), |regex| body(arena, regex, utf8::valid(arena, args[0].bytes()), args))
    });
    function.may_be_null(false).can_fail(!is_total)
}

fn string(text: &str) -> Datum<'_> {
    Datum::Bytes(text.as_bytes())
}

fn count(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String])?;
    let function = searching("regexp_count", &args, |_, regex, text, _| {
        let mut count = 0;
        regex.for_each(text, 0, |_, _| {
            count += 1;
            Ok(true)
        })?;
        Ok(Datum::Int(count))
    });
    Ok(function.apply(args, T::Int))
}

fn position(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String, T::String, T::Int])?;
    let function = searching("regexp_instr", &args, |_, regex, text, _| {
        Ok(Datum::Int(regex.first(text)?.map_or(0, |found| utf8::count(&text.as_bytes()[..found.start]) as i64 + 1)))
    });
    Ok(function.apply(args, T::Int))
}

fn substring(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String])?;
    let function = searching("regexp_substr", &args, |_, regex, text, _| {
        Ok(regex.first(text)?.filter(|found| !found.is_empty()).map_or(Datum::Null, |found| string(&text[found])))
    });
    Ok(function.may_be_null(true).apply(args, T::String))
}

fn extract(call: Call<'_>) -> Result<Expr> {
    let (mut args, takes_all) = (call.args_as(&[T::String, T::String, T::Int])?, call.name.ends_with("all"));
    args.resize(3, Expr::int(1));
    let function = searching(call.name, &args, move |arena, regex, text, args| {
        let (index, mut groups) = (args[2].int(), Datums::new());
        regex.for_each(text, index.max(0) as usize, |_, captures| {
            if !(0..=regex.groups as i64).contains(&index) {
                let count = regex.groups;
                bail!(
                    "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
                    "There is no group {index}: the pattern has {count}."
                );
            }
            groups.push(string(&text[captures.group(index as usize).unwrap_or_default()]));
            Ok(takes_all)
        })?;
        Ok(if takes_all {
            array_of(arena, &T::String, groups.iter().copied())
        } else {
            groups.pop().unwrap_or(string(""))
        })
    });
    Ok(function.can_fail(true).apply(args, if takes_all { T::array(T::String, true) } else { T::String }))
}

enum Piece<'a> {
    Text(&'a [u8]),
    Group(usize),
}

/// The next piece of a replacement, which must not be empty.
#[inline]
fn next_piece<'a>(rest: &mut &'a [u8], regex: &Regex) -> Option<Piece<'a>> {
    let (piece, length) = match *rest {
        [b'\\', escaped @ ..] => (Piece::Text(escaped.get(..1)?), 2),
        [b'$', b'{', after @ ..] => {
            let name = &after[..memchr::memchr(b'}', after)?];
            (Piece::Group(regex.names.iter().find(|(known, _)| known.as_bytes() == name)?.1), name.len() + 3)
        }
        [b'$', after @ ..] => {
            // A digit belongs to the number for as long as there is such a group.
            let numbers = after.iter().take_while(|byte| byte.is_ascii_digit()).scan(0, |number, digit| {
                *number = *number * 10 + usize::from(digit - b'0');
                (*number <= regex.groups).then_some(*number)
            });
            numbers.enumerate().last().map(|(at, number)| (Piece::Group(number), at + 2))?
        }
        text => {
            let length = text.iter().take_while(|byte| !matches!(byte, b'\\' | b'$')).count();
            (Piece::Text(&text[..length]), length)
        }
    };
    *rest = &rest[length..];
    Some(piece)
}

fn invalid_replacement(replacement: &[u8]) -> Error {
    error!(
        "INVALID_REGEXP_REPLACE",
        "The replacement '{}' names a group that is not there, or has a `$` or `\\` that needs a backslash before it.",
        String::from_utf8_lossy(replacement)
    )
}

fn replace(call: Call<'_>) -> Result<Expr> {
    let (mut args, room) = (call.args_as(&[T::String, T::String, T::String, T::Int])?, Room::new(call.context));
    if args.len() == 4
        && let Scalar::Int(position @ ..1) = call.constant(3, &T::Int)?
    {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The position in `regexp_replace` starts at 1, not {position}.");
    }
    args.resize(4, Expr::int(1));
    let function = searching("regexp_replace", &args, move |arena, regex, whole, args| {
        let (replacement, skipped) = (args[2].bytes(), utf8::offset(whole.as_bytes(), args[3].int() as usize - 1));
        if args[3].int() > 1 && skipped == whole.len() {
            return Ok(string(whole));
        }
        let (text, last_group) = (&whole[skipped..], if replacement.contains(&b'$') { regex.groups } else { 0 });
        written(arena, |out| {
            let mut copied = 0;
            regex.for_each(text, last_group, |found, captures| {
                append(out, &whole.as_bytes()[copied..skipped + found.start]);
                copied = skipped + found.end;
                let mut rest = replacement;
                while !rest.is_empty() {
                    append(
                        out,
                        match next_piece(&mut rest, regex).ok_or_else(|| invalid_replacement(replacement))? {
                            Piece::Text(piece) => piece,
                            Piece::Group(index) => &text.as_bytes()[captures.group(index).unwrap_or_default()],
                        },
                    );
                    room.check(arena, out.len())?;
                }
                Ok(true)
            })?;
            out.extend_from_slice(&whole.as_bytes()[copied..]);
            Ok(())
        })
    });
    let is_plain =
        matches!(args[2].as_literal(), Some(Scalar::Bytes(text)) if !text.contains(&b'$') && !text.contains(&b'\\'));
    let can_fail = function.can_fail || !is_plain;
    Ok(function.can_fail(can_fail).apply(args, T::String))
}

fn split(call: Call<'_>) -> Result<Expr> {
    let mut args = call.args_as(&[T::String, T::String, T::Int])?;
    args.resize(3, Expr::int(-1));
    let function = searching("split", &args, |arena, regex, text, args| {
        let mut parts = Datums::new();
        regex.split(text, args[2].int(), |part| parts.push(Datum::Bytes(part)))?;
        Ok(array_of(arena, &T::String, parts.iter().copied()))
    });
    Ok(function.apply(args, T::array(T::String, false)))
}

fn to_map(call: Call<'_>) -> Result<Expr> {
    let mut args = (0..call.args.len()).map(|index| call.exact_arg(index, &T::String)).collect::<Result<Vec<_>>>()?;
    args.extend([",", ":"][call.args.len() - 1..].iter().map(|default| Expr::string(default)));
    let (within, maker) = (Prepared::new(&args[2], Regex::new), MapMaker::new(T::String, T::String, call.context)?);
    let result = maker.data_type(true);
    let function = searching("str_to_map", &args, move |arena, between, text, args| {
        let (mut entries, mut parts) = (smallvec::SmallVec::<[&[u8]; 16]>::new(), Datums::new());
        between.split(text, -1, |entry| entries.push(entry))?;
        for entry in entries {
            within.with(args[2].bytes(), |within| {
                within.split(utf8::valid(arena, entry), 2, |part| parts.push(Datum::Bytes(part)))
            })?;
            parts.resize(parts.len().next_multiple_of(2), Datum::Null);
        }
        maker.make(arena, parts.as_chunks().0.iter().map(|[key, value]| (*key, *value)))
    });
    Ok(function.can_fail(true).apply(args, result))
}
