//! Bytes as text, and text as bytes.

use std::borrow::Cow;

use bumpalo::Bump;
use data_encoding::{BASE32, BASE64, BASE64_MIME, Encoding, HEXLOWER_PERMISSIVE, HEXUPPER};
use sinter_core::{DataType as T, Datum, Error, Result, bail, error};

use super::utf8;
use crate::cast::written_in;
use crate::output::written;
use crate::registry::{ANY, Call, Definition, Expected};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["hex"], 1..=1, "expr", "An integer, string or binary value in hexadecimal.", hex),
    Definition::scalar(&["unhex"], 1..=1, "expr", "The bytes that hexadecimal digits spell, or NULL.", |call| {
        decoding(&call, "hex", from_hexadecimal, false)
    }),
    Definition::scalar(&["base64"], 1..=1, "bin", "The bytes in Base64, in lines of 76 characters.", |call| {
        let function = Function::native("base64", |arena, args| {
            let bytes = args[0].bytes();
            let text =
                encoded(arena, if bytes.len() <= 57 { const { &BASE64 } } else { const { &BASE64_MIME } }, bytes);
            Ok(Datum::Bytes(text.bytes().trim_ascii_end()))
        });
        Ok(function.total().apply(call.args_as(&[T::Binary])?, T::String))
    }),
    Definition::scalar(&["unbase64"], 1..=1, "str", "The bytes that Base64 spells.", |call| {
        decoding(&call, "base64", from_base64, true)
    }),
    Definition::scalar(&["to_base32"], 1..=1, "bin", "The bytes in Base32.", |call| {
        let function = Function::native("to_base32", |arena, args| Ok(encoded(arena, &BASE32, args[0].bytes())));
        Ok(function.total().apply(call.args_as(&[T::Binary])?, T::String))
    }),
    Definition::scalar(&["from_base32"], 1..=1, "str", "The bytes that Base32 spells.", |call| {
        decoding(&call, "base32", from_base32, true)
    }),
    Definition::scalar(&["to_binary"], 1..=2, "str[, fmt]", "The bytes of `hex`, `base64` or `utf-8` text.", to_binary),
    Definition::scalar(
        &["try_to_binary"],
        1..=2,
        "str[, fmt]",
        "As `to_binary`, but NULL where that fails.",
        to_binary,
    ),
    Definition::scalar(&["encode"], 2..=2, "str, charset", "The string in a character set.", encode),
    Definition::scalar(
        &["decode"],
        2..=ANY,
        "bin, charset | expr, search, result, …[, default]",
        "The string that bytes spell in a character set, or the result of the first search that equals `expr`.",
        decode,
    ),
    Definition::scalar(&["is_valid_utf8"], 1..=1, "str", "Whether the bytes are valid UTF-8.", validate),
    Definition::scalar(&["make_valid_utf8"], 1..=1, "str", "The string with U+FFFD for what is not valid.", validate),
    Definition::scalar(&["validate_utf8"], 1..=1, "str", "The string, which must be valid UTF-8.", validate),
    Definition::scalar(&["try_validate_utf8"], 1..=1, "str", "The string if it is valid UTF-8, or NULL.", validate),
];

#[inline]
pub(crate) fn encoded<'a>(arena: &'a Bump, encoding: &Encoding, bytes: &[u8]) -> Datum<'a> {
    let out = arena.alloc_slice_fill_copy(encoding.encode_len(bytes.len()), 0);
    encoding.encode_mut(bytes, out);
    Datum::Bytes(out)
}

fn hex(call: Call<'_>) -> Result<Expr> {
    let value = call.arg_in(0, &[T::Long, T::Binary, T::String].map(Expected::Type))?;
    let function = Function::native("hex", |arena, args| {
        let Datum::Int(number) = args[0] else { return Ok(encoded(arena, &HEXUPPER, args[0].bytes())) };
        let zeros = (number | 1).leading_zeros() as usize / 4;
        Ok(Datum::Bytes(&encoded(arena, &HEXUPPER, &number.to_be_bytes()).bytes()[zeros..]))
    });
    Ok(function.total().apply(vec![value], T::String))
}

type Decoder = for<'a> fn(&'a Bump, &'a [u8]) -> Option<&'a [u8]>;

fn decoding(call: &Call<'_>, format: &'static str, decode: Decoder, fails: bool) -> Result<Expr> {
    let function = Function::native(call.name, move |arena, args| match decode(arena, args[0].bytes()) {
        None if fails => {
            bail!(
                "CONVERSION_INVALID_INPUT",
                "The value '{}' is not valid {format}.",
                String::from_utf8_lossy(args[0].bytes())
            )
        }
        bytes => Ok(bytes.map_or(Datum::Null, Datum::Bytes)),
    });
    Ok(function.detail(format).can_fail(fails).apply(vec![call.arg(0, &T::String)?], T::Binary))
}

#[inline]
fn decoded<'a>(arena: &'a Bump, encoding: &Encoding, text: &[u8]) -> Option<&'a [u8]> {
    let out = arena.alloc_slice_fill_copy(encoding.decode_len(text.len()).ok()?, 0);
    let size = encoding.decode_mut(text, out).ok()?;
    Some(&out[..size])
}

fn from_hexadecimal<'a>(arena: &'a Bump, text: &'a [u8]) -> Option<&'a [u8]> {
    let even = if text.len() % 2 == 1 { crate::output::joined(arena, [b"0", text]).bytes() } else { text };
    decoded(arena, &HEXLOWER_PERMISSIVE, even)
}

/// The whole bytes in digits of `width` bits each.
fn packed(arena: &Bump, digits: impl Iterator<Item = usize>, width: u32) -> &[u8] {
    written_in(arena, |out| {
        let (mut bits, mut count) = (0, 0);
        for digit in digits {
            (bits, count) = (bits << width | digit, count + width);
            if count >= 8 {
                count -= 8;
                out.push((bits >> count) as u8);
            }
        }
    })
}

fn base64_digit(byte: &u8) -> Option<usize> {
    Some(usize::from(match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' => 62,
        b'/' => 63,
        _ => return None,
    }))
}

/// As Java's MIME decoder, which skips what is not a digit and needs no padding.
fn from_base64<'a>(arena: &'a Bump, text: &'a [u8]) -> Option<&'a [u8]> {
    let (digits, padding) = text.split_at(memchr::memchr(b'=', text).unwrap_or(text.len()));
    if padding.len() <= 2
        && let Some(bytes) = decoded(arena, &BASE64, text)
    {
        return Some(bytes);
    }
    let digits = digits.iter().filter_map(base64_digit);
    let is_complete = match (digits.clone().count() % 4, padding) {
        (1, _) => false,
        (_, []) | (2, [b'=', b'=', ..]) | (3, _) => padding.iter().all(|byte| base64_digit(byte).is_none()),
        _ => false,
    };
    is_complete.then(|| packed(arena, digits, 6))
}

fn from_strict_base64<'a>(arena: &'a Bump, text: &'a [u8]) -> Option<&'a [u8]> {
    let count = |test: fn(&u8) -> bool| text.iter().filter(|byte| test(byte)).count();
    let (digits, padding) = (count(|byte| base64_digit(byte).is_some()), count(|byte| *byte == b'='));
    let is_clean = digits + padding + count(u8::is_ascii_whitespace) == text.len();
    from_base64(arena, text).filter(|_| is_clean && (padding == 0 || padding <= 2 && (digits + padding) % 4 == 0))
}

/// Skips what is not a digit, and stops at the padding.
fn from_base32<'a>(arena: &'a Bump, text: &'a [u8]) -> Option<&'a [u8]> {
    let digit =
        |byte: &u8| b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".iter().position(|known| known.eq_ignore_ascii_case(byte));
    Some(packed(arena, text.iter().take_while(|byte| **byte != b'=').filter_map(digit), 5))
}

fn to_binary(call: Call<'_>) -> Result<Expr> {
    let fails = call.name == "to_binary";
    let format = match call.args.len() {
        1 => Some("hex".into()),
        _ if !fails && *call.data_type(1) != T::String && call.args[1].is_constant() => None,
        _ => call.constant_text(1)?,
    };
    match format.map(|format| format.to_lowercase()).as_deref() {
        Some("hex") => decoding(&call, "hex", from_hexadecimal, fails),
        Some("base64") => decoding(&call, "base64", from_strict_base64, fails),
        Some("utf-8" | "utf8") => call.resolve("encode", vec![call.args[0].clone(), Expr::string("utf-8")]),
        Some(other) if fails => {
            bail!("DATATYPE_MISMATCH.INVALID_ARG_VALUE", "`to_binary` takes 'hex', 'utf-8' or 'base64', not '{other}'.")
        }
        _ => Ok(Expr::null(T::Binary)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Charset {
    /// A byte a character, up to this code.
    Single(u8),
    Utf8,
    /// Whether it is big-endian, or `None` if a mark at the start says so.
    Utf16(Option<bool>),
    Utf32,
}

impl Charset {
    fn named(name: &[u8]) -> Result<Self> {
        const ALL: [(&str, Charset); 7] = [
            ("UTF-8", Charset::Utf8),
            ("US-ASCII", Charset::Single(0x7f)),
            ("ISO-8859-1", Charset::Single(0xff)),
            ("UTF-16", Charset::Utf16(None)),
            ("UTF-16BE", Charset::Utf16(Some(true))),
            ("UTF-16LE", Charset::Utf16(Some(false))),
            ("UTF-32", Charset::Utf32),
        ];
        let found = ALL.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
        found.map(|(_, charset)| *charset).ok_or_else(|| {
            let (name, known) = (String::from_utf8_lossy(name), ALL.map(|(known, _)| known).join(", "));
            error!("INVALID_PARAMETER_VALUE.CHARSET", "The character set '{name}' is not one of {known}.")
        })
    }

    fn encode(self, out: &mut Vec<u8>, text: &str) -> Option<()> {
        match self {
            Self::Single(largest) => {
                text.chars().try_for_each(|code| {
                    u8::try_from(code).ok().filter(|code| *code <= largest).map(|code| out.push(code))
                })?;
            }
            Self::Utf8 => out.extend_from_slice(text.as_bytes()),
            Self::Utf16(order) => {
                let units =
                    (order.is_none() && !text.is_empty()).then_some(0xfeff).into_iter().chain(text.encode_utf16());
                out.extend(units.flat_map(if order == Some(false) { u16::to_le_bytes } else { u16::to_be_bytes }));
            }
            Self::Utf32 => out.extend(text.chars().flat_map(|code| u32::from(code).to_be_bytes())),
        }
        Some(())
    }

    fn decode(self, out: &mut Vec<u8>, bytes: &[u8]) -> Option<()> {
        let mut push = |code: Option<char>| code.map(|code| utf8::push(out, code));
        match self {
            Self::Single(largest) => {
                bytes.iter().try_for_each(|byte| push((*byte <= largest).then_some((*byte).into())))
            }
            Self::Utf8 => str::from_utf8(bytes).ok().map(|_| out.extend_from_slice(bytes)),
            Self::Utf16(order) => {
                let (is_big, units) = match (order, bytes.as_chunks()) {
                    (None, ([mark @ ([0xfe, 0xff] | [0xff, 0xfe]), units @ ..], [])) => (mark[0] == 0xfe, units),
                    (_, (units, [])) => (order.unwrap_or(true), units),
                    _ => return None,
                };
                let units = units.iter().copied().map(if is_big { u16::from_be_bytes } else { u16::from_le_bytes });
                char::decode_utf16(units).try_for_each(|code| push(code.ok()))
            }
            Self::Utf32 => {
                let (is_big, codes) = match bytes.as_chunks() {
                    ([mark @ ([0, 0, 0xfe, 0xff] | [0xff, 0xfe, 0, 0]), codes @ ..], []) => (mark[0] == 0, codes),
                    (codes, []) => (true, codes),
                    _ => return None,
                };
                let codes = codes.iter().copied().map(if is_big { u32::from_be_bytes } else { u32::from_le_bytes });
                codes.map(char::from_u32).try_for_each(push)
            }
        }
    }
}

fn malformed(charset: Datum<'_>) -> Error {
    let charset = String::from_utf8_lossy(charset.bytes());
    error!("MALFORMED_CHARACTER_CODING", "The value has something that the character set {charset} does not.")
}

fn encode(call: Call<'_>) -> Result<Expr> {
    let function = Function::native("encode", |arena, args| {
        let (charset, text) = (Charset::named(args[1].bytes())?, utf8::valid(arena, args[0].bytes()));
        written(arena, |out| charset.encode(out, text).ok_or_else(|| malformed(args[1])))
    });
    Ok(function.may_be_null(false).apply(call.args_as(&[T::String])?, T::Binary))
}

fn decode(call: Call<'_>) -> Result<Expr> {
    if call.args.len() > 2 {
        let ((pairs, default), mut branches) = (call.args[1..].as_chunks(), Vec::new());
        for [search, result] in pairs {
            branches.extend([call.resolve("<=>", vec![call.args[0].clone(), search.clone()])?, result.clone()]);
        }
        branches.push(default.first().cloned().unwrap_or_else(|| Expr::null(T::String)));
        return call.resolve("when", branches);
    }
    let function = Function::native("decode", |arena, args| {
        let charset = Charset::named(args[1].bytes())?;
        written(arena, |out| charset.decode(out, args[0].bytes()).ok_or_else(|| malformed(args[1])))
    });
    Ok(function.may_be_null(false).apply(call.args_as(&[T::Binary, T::String])?, T::String))
}

fn validate(call: Call<'_>) -> Result<Expr> {
    let is_valid = |text: Datum<'_>| utf8::is_ascii(text.bytes()) || str::from_utf8(text.bytes()).is_ok();
    let (name, args) = (call.name, call.args_as(&[T::String])?);
    let function = match name {
        "is_valid_utf8" => {
            return Ok(Function::native(name, move |_, args| Ok(is_valid(args[0]).into()))
                .total()
                .apply(args, T::Boolean));
        }
        "make_valid_utf8" => Function::native(name, |arena, args| {
            Ok(Datum::Bytes(match String::from_utf8_lossy(args[0].bytes()) {
                Cow::Borrowed(valid) => valid.as_bytes(),
                Cow::Owned(repaired) => arena.alloc_slice_copy(repaired.as_bytes()),
            }))
        })
        .total(),
        "try_validate_utf8" => {
            Function::native(name, move |_, args| Ok(if is_valid(args[0]) { args[0] } else { Datum::Null }))
                .can_fail(false)
        }
        _ => Function::native(name, move |_, args| match is_valid(args[0]) {
            true => Ok(args[0]),
            false => {
                bail!("INVALID_UTF8_STRING", "The string '{}' is not valid UTF-8.", args[0].bytes().escape_ascii())
            }
        }),
    };
    Ok(function.apply(args, T::String))
}
