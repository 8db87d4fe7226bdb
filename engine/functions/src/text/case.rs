//! Unicode's full case mappings, which Spark takes from ICU.

use std::sync::LazyLock;

use bumpalo::Bump;
use sinter_core::{DataType as T, Datum, Result};

use super::utf8;
use crate::cast::written_in;
use crate::output::Filler;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["upper", "ucase"], 1..=1, "str", "`str` in upper case.", |call| {
        static CASE: LazyLock<Case> = LazyLock::new(|| Case::new(str::to_uppercase));
        convert(&call, "upper", |byte| byte.to_ascii_uppercase(), &CASE)
    }),
    Definition::scalar(&["lower", "lcase"], 1..=1, "str", "`str` in lower case.", |call| {
        static CASE: LazyLock<Case> = LazyLock::new(|| Case::new(str::to_lowercase));
        convert(&call, "lower", |byte| byte.to_ascii_lowercase(), &CASE)
    }),
    Definition::scalar(&["initcap"], 1..=1, "str", "`str` with only the first letter of each word a capital.", initcap),
];

struct Case {
    of_text: fn(&str) -> String,
    /// What each character of two bytes becomes, if that is another such and depends on nothing else.
    pairs: Vec<Option<[u8; 2]>>,
}

impl Case {
    fn new(of_text: fn(&str) -> String) -> Self {
        let pair = |letter: char| of_text(letter.encode_utf8(&mut [0; 4])).as_bytes().try_into().ok();
        let pairs =
            ('\u{80}'..'\u{800}').map(|letter| pair(letter).filter(|pair: &[u8; 2]| letter != 'Σ' && !pair.is_ascii()));
        Self { of_text, pairs: pairs.collect() }
    }

    /// Converts the characters that are not ASCII, if the text is valid and they are known to keep their lengths.
    fn convert_in_place(&self, text: &mut [u8]) -> Option<()> {
        let mut rest = text;
        while let Some(start) = utf8::first_wide(rest) {
            let mut at = start;
            loop {
                at += match rest[at..] {
                    [first @ 0xc2..=0xdf, second @ 0x80..=0xbf, ..] => {
                        let index = usize::from(first - 0xc2) << 6 | usize::from(second & 0x3f);
                        rest[at..at + 2].copy_from_slice(&self.pairs[index]?);
                        2
                    }
                    // Punctuation, the scripts of India and East Asia, and emoji have no case.
                    [0xe0, 0xa0..=0xbf, 0x80..=0xbf, ..]
                    | [0xe2, 0x80..=0x83, 0x80..=0xbf, ..]
                    | [0xe3..=0xe9 | 0xeb | 0xec, 0x80..=0xbf, 0x80..=0xbf, ..] => 3,
                    [0xf0, 0x9f, 0x80..=0xbf, 0x80..=0xbf, ..] => 4,
                    [0..=0x7f, 0x80..=0xff, ..] => 1,
                    [] | [0..=0x7f, ..] => break,
                    _ => return None,
                };
            }
            rest = &mut rest[at..];
        }
        Some(())
    }
}

fn convert(
    call: &Call<'_>,
    name: &'static str,
    ascii: impl Fn(u8) -> u8 + Copy + Send + Sync + 'static,
    case: &'static LazyLock<Case>,
) -> Result<Expr> {
    let function = Function::native(name, move |arena: &Bump, args| {
        let (text, mut out) = (args[0].bytes(), Filler::new(arena, args[0].bytes().len()));
        out.push_mapped(text, ascii);
        let out = out.finish();
        Ok(Datum::Bytes(if utf8::is_ascii(text) || case.convert_in_place(out).is_some() {
            out
        } else {
            arena.alloc_slice_copy((case.of_text)(&String::from_utf8_lossy(text)).as_bytes())
        }))
    });
    Ok(function.total().apply(call.args_as(&[T::String])?, T::String))
}

fn initcap(call: Call<'_>) -> Result<Expr> {
    let function = Function::native("initcap", move |arena: &Bump, args| {
        let text = args[0].bytes();
        if !utf8::is_ascii(text) {
            return Ok(Datum::Bytes(written_in(arena, |out| capitalize(&String::from_utf8_lossy(text), out))));
        }
        let mut out = Filler::new(arena, text.len());
        capitalize_ascii(&mut out, text);
        Ok(Datum::Bytes(out.finish()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_is_converted_in_place_as_it_would_be_otherwise() {
        for case in [str::to_lowercase, str::to_uppercase].map(Case::new) {
            for text in ('\u{80}'..'\u{20000}').map(|letter| format!("é{letter} {letter}")) {
                let mut bytes = text.clone().into_bytes();
                assert!(
                    case.convert_in_place(&mut bytes).is_none() || bytes == (case.of_text)(&text).as_bytes(),
                    "{text}"
                );
            }
        }
    }
}
