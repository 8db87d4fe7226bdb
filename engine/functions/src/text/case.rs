//! Unicode's full case mappings, which Spark takes from ICU.

use bumpalo::Bump;
use sinter_core::{DataType as T, Datum, Result};

use super::utf8;
use crate::output::{Filler, written};
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["upper", "ucase"], 1..=1, "str", "`str` in upper case.", |call| {
        convert(
            &call,
            "upper",
            |out, text| out.push_mapped(text, |byte| byte.to_ascii_uppercase()),
            |text, out| out.extend(text.to_uppercase().bytes()),
        )
    }),
    Definition::scalar(&["lower", "lcase"], 1..=1, "str", "`str` in lower case.", |call| {
        convert(
            &call,
            "lower",
            |out, text| out.push_mapped(text, |byte| byte.to_ascii_lowercase()),
            |text, out| out.extend(text.to_lowercase().bytes()),
        )
    }),
    Definition::scalar(
        &["initcap"],
        1..=1,
        "str",
        "`str` with only the first letter of each word a capital.",
        |call| convert(&call, "initcap", capitalize_ascii, capitalize),
    ),
];

fn convert(
    call: &Call<'_>,
    name: &'static str,
    ascii: impl Fn(&mut Filler<'_>, &[u8]) + Send + Sync + 'static,
    unicode: fn(&str, &mut Vec<u8>),
) -> Result<Expr> {
    let function = Function::native(name, move |arena: &Bump, args| {
        let text = args[0].bytes();
        if utf8::is_ascii(text) {
            let mut out = Filler::new(arena, text.len());
            ascii(&mut out, text);
            return Ok(Datum::Bytes(out.finish()));
        }
        written(arena, |out| {
            unicode(&String::from_utf8_lossy(text), out);
            Ok(())
        })
    });
    Ok(function.total().apply(call.args_as(&[T::String])?, T::String))
}

fn capitalize_ascii(out: &mut Filler<'_>, text: &[u8]) {
    let mut last = b' ';
    for byte in text {
        out.push(&[if last == b' ' { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() }]);
        last = *byte;
    }
}

fn capitalize(text: &str, out: &mut Vec<u8>) {
    for word in text.split_inclusive(' ') {
        let Some(first) = word.chars().next() else { continue };
        push_title_case(out, first);
        // The whole word is lowered, since a sigma's form depends on what precedes it.
        let lowered_first: usize = first.to_lowercase().map(char::len_utf8).sum();
        out.extend_from_slice(&word.to_lowercase().as_bytes()[lowered_first..]);
    }
}

fn push_title_case(out: &mut Vec<u8>, letter: char) {
    let code = u32::from(letter);
    let single = match code {
        // Digraphs come in threes: upper, title and lower.
        0x1c4..=0x1cc => Some(0x1c5 + (code - 0x1c4) / 3 * 3),
        0x1f1..=0x1f3 => Some(0x1f2),
        // Georgian has no title case.
        0x10d0..=0x10ff => Some(code),
        // Greek keeps its iota subscript.
        0x1f80..=0x1faf => Some(code | 8),
        0x1fb3 | 0x1fbc | 0x1fc3 | 0x1fcc | 0x1ff3 | 0x1ffc => Some(code & !0xf | 0xc),
        _ => None,
    };
    if let Some(title) = single.and_then(char::from_u32) {
        return utf8::push(out, title);
    }
    let mut is_past_capital = false;
    for part in letter.to_uppercase() {
        match part {
            'Ι' if is_past_capital => utf8::push(out, '\u{345}'),
            _ if is_past_capital => part.to_lowercase().for_each(|lower| utf8::push(out, lower)),
            _ => utf8::push(out, part),
        }
        is_past_capital |= part.is_uppercase();
    }
}
