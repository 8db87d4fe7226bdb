//! URLs as `java.net.URI` takes them apart, and the encoding of HTML forms.

use std::net::Ipv6Addr;
use std::sync::LazyLock;

use bumpalo::Bump;
use sinter_core::{DataType as T, Datum, Result, bail};

use crate::prepared::Prepared;
use crate::regexp::Regex;
use crate::registry::{Call, Definition};
use crate::text::utf8;
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["parse_url"],
        2..=3,
        "url, part[, key]",
        "The PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, FILE, QUERY or REF of a URL, or a key's value in its query.",
        parse_url,
    ),
    Definition::scalar(
        &["try_parse_url"],
        2..=3,
        "url, part[, key]",
        "As `parse_url`, but NULL where that fails.",
        parse_url,
    ),
    Definition::scalar(&["url_encode"], 1..=1, "str", "`str` as `application/x-www-form-urlencoded`.", |call| {
        let function = Function::native("url_encode", |arena, args| {
            Ok(Datum::Bytes(encode(arena, utf8::valid(arena, args[0].bytes()))))
        });
        Ok(function.total().apply(call.args_as(&[T::String])?, T::String))
    }),
    Definition::scalar(&["url_decode"], 1..=1, "str", "Undoes `url_encode`.", url_decode),
    Definition::scalar(&["try_url_decode"], 1..=1, "str", "As `url_decode`, but NULL where that fails.", url_decode),
];

/// A set of ASCII characters, with every letter and digit.
#[derive(Clone, Copy)]
struct Allowed(u128);

impl Allowed {
    const ALPHANUMERIC: Self = Self(0x3ff << b'0' | 0x3ff_ffff << b'A' | 0x3ff_ffff << b'a');
    const UNRESERVED: Self = Self::ALPHANUMERIC.and(b"_-!.~'()*");
    const USER: Self = Self::UNRESERVED.and(b";:&=+$,");
    const REGISTRY: Self = Self::USER.and(b"@");
    const PATH: Self = Self::REGISTRY.and(b"/");
    const ANY: Self = Self::PATH.and(b"?[]");

    const fn and(self, more: &[u8]) -> Self {
        if let [first, rest @ ..] = more { Self(self.0 | 1 << *first).and(rest) } else { self }
    }

    #[inline]
    fn has(self, byte: u8) -> bool {
        byte < 0x80 && (self.0 >> (byte & 64)) as u64 >> (byte & 63) & 1 != 0
    }

    /// `text` if it has only these, escapes, and visible characters beyond ASCII.
    fn check(self, text: &str) -> Option<&str> {
        let bytes = text.as_bytes();
        let is_fine = |(at, byte): (usize, &u8)| match byte {
            _ if self.has(*byte) => true,
            b'%' => escaped_byte(&bytes[at + 1..]).is_some(),
            _ => {
                !byte.is_ascii()
                    && !text
                        .get(at..)
                        .is_some_and(|rest| rest.starts_with(|c: char| c.is_control() || c.is_whitespace()))
            }
        };
        bytes.iter().enumerate().all(is_fine).then_some(text)
    }
}

fn escaped_byte(digits: &[u8]) -> Option<u8> {
    digits.get(..2)?.iter().try_fold(0, |byte, digit| Some(byte << 4 | char::from(*digit).to_digit(16)? as u8))
}

#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    user: Option<&'a str>,
    host: Option<&'a str>,
    path: Option<&'a str>,
    /// The path and the query.
    file: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

/// What precedes the first `mark`, and what follows it if there is one and that is valid.
fn split_off(text: &str, mark: char) -> Option<(&str, Option<&str>)> {
    let Some((before, after)) = text.split_once(mark) else { return Some((text, None)) };
    Some((before, Some(Allowed::ANY.check(after)?)))
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (mut rest, fragment) = split_off(text, '#')?;
        let mut url = Self { fragment, ..Self::default() };
        if let Some(end) =
            rest.bytes().position(|byte| b":/?".contains(&byte)).filter(|end| rest.as_bytes()[*end] == b':')
        {
            let scheme = &rest[..end];
            let is_valid = scheme.starts_with(char::is_alphabetic)
                && scheme.bytes().all(|byte| const { Allowed::ALPHANUMERIC.and(b"+-.") }.has(byte));
            (url.scheme, rest) = (Some(is_valid.then_some(scheme)?), &rest[end + 1..]);
            if !rest.starts_with('/') {
                return Allowed::ANY.check(rest).filter(|opaque| !opaque.is_empty()).map(|_| url);
            }
        }
        if let Some(after) = rest.strip_prefix("//") {
            let authority;
            (authority, rest) =
                after.split_at(after.bytes().position(|byte| b"/?".contains(&byte)).unwrap_or(after.len()));
            match (authority, server(authority)) {
                ("", _) if after.is_empty() && fragment.is_none() => return None,
                ("", _) => {}
                (_, Some((user, host))) => (url.authority, url.user, url.host) = (Some(authority), user, Some(host)),
                (_, None) => url.authority = Some(Allowed::REGISTRY.check(authority)?),
            }
        }
        let (path, query) = split_off(rest, '?')?;
        Some(Self { path: Some(Allowed::PATH.check(path)?), file: Some(rest), query, ..url })
    }
}

/// The user and the host, if the authority names a server.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, rest) = match authority.split_once('@') {
        Some((user, rest)) => (Some(Allowed::USER.check(user)?), rest),
        None => (None, authority),
    };
    let end = if rest.starts_with('[') { rest.find(']')? + 1 } else { rest.find(':').unwrap_or(rest.len()) };
    let (host, port) = rest.split_at(end);
    let is_port = |digits: &str| digits.is_empty() || !digits.starts_with(['+', '-']) && digits.parse::<i32>().is_ok();
    (is_host(host) && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))).then_some((user, host))
}

fn is_host(host: &str) -> bool {
    if let Some(inside) = host.strip_prefix('[') {
        return inside.split(['%', ']']).next().is_some_and(|address| address.parse::<Ipv6Addr>().is_ok());
    }
    let labels = host.strip_suffix('.').unwrap_or(host).as_bytes().split(|byte| *byte == b'.');
    let is_label = |label: &[u8]| {
        let is_inner = |byte: &u8| const { Allowed::ALPHANUMERIC.and(b"-") }.has(*byte);
        !matches!(label, [] | [b'-', ..] | [.., b'-']) && label.iter().all(is_inner)
    };
    let is_name = || labels.clone().skip(1).last().is_none_or(|last| last[0].is_ascii_alphabetic());
    let is_address = || host.split('.').count() == 4 && host.split('.').all(|part| part.parse::<u8>().is_ok());
    labels.clone().all(is_label) && (is_name() || is_address())
}

/// Spark reads a key as a regular expression.
fn value_of<'a>(query: &'a str, key: &[u8], patterns: Option<&Prepared<Regex>>) -> Result<Option<&'a str>> {
    let is_plain = key.iter().all(|byte| const { Allowed::ALPHANUMERIC.and(b"_-%") }.has(*byte));
    let Some(patterns) = patterns.filter(|_| !is_plain) else {
        let pair =
            query.split('&').find(|pair| pair.as_bytes().strip_prefix(key).is_some_and(|rest| rest.starts_with(b"=")));
        return Ok(pair.map(|pair| &pair[key.len() + 1..]));
    };
    let mut value = None;
    patterns.with(key, |regex| {
        regex.for_each(query, 2, |_, captures| {
            value = captures.group(2).map(|range| &query[range]);
            Ok(false)
        })
    })?;
    Ok(value)
}

fn parse_url(call: Call<'_>) -> Result<Expr> {
    let fails = call.ansi() && call.name == "parse_url";
    let keys = call.args.get(2).map(|key| Prepared::new(key, |key| Regex::new(&[b"(&|^)", key, b"=([^&]*)"].concat())));
    let function = Function::native("parse_url", move |arena, args| {
        let (text, part) = (utf8::valid(arena, args[0].bytes()), args[1].bytes());
        if args.len() == 3 && part != b"QUERY" {
            return Ok(Datum::Null);
        }
        let url = match Url::parse(text) {
            None if fails => bail!("INVALID_URL", "The URL '{text}' is not valid. `try_parse_url` gives NULL instead."),
            url => url.unwrap_or_default(),
        };
        let mut found = match part {
            b"PROTOCOL" => url.scheme,
            b"AUTHORITY" => url.authority,
            b"USERINFO" => url.user,
            b"HOST" => url.host,
            b"PATH" => url.path,
            b"FILE" => url.file,
            b"QUERY" => url.query,
            b"REF" => url.fragment,
            _ => None,
        };
        if let (Some(query), Some(key)) = (found, args.get(2)) {
            found = value_of(query, key.bytes(), keys.as_ref())?;
        }
        Ok(found.map_or(Datum::Null, |found| Datum::Bytes(found.as_bytes())))
    });
    let args = (0..call.args.len()).map(|index| call.exact_arg(index, &T::String)).collect::<Result<_>>()?;
    Ok(function.can_fail(fails).apply(args, T::String))
}

fn encode<'a>(arena: &'a Bump, text: &str) -> &'a [u8] {
    /// Three bytes, and how many of them count.
    static FORMS: LazyLock<[[u8; 4]; 256]> = LazyLock::new(|| {
        let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble & 15)];
        std::array::from_fn(|code| match code as u8 {
            byte if Allowed::ALPHANUMERIC.and(b".-*_").has(byte) => [byte, 0, 0, 1],
            b' ' => [b'+', 0, 0, 1],
            byte => [b'%', digit(byte >> 4), digit(byte), 3],
        })
    });
    let (forms, out, mut length) = (&*FORMS, arena.alloc_slice_fill_copy(3 * text.len() + 1, 0), 0);
    for form in text.bytes().map(|byte| forms[usize::from(byte)]) {
        out[length..length + 4].copy_from_slice(&form);
        length += usize::from(form[3]);
    }
    &out[..length]
}

fn url_decode(call: Call<'_>) -> Result<Expr> {
    let fails = call.name == "url_decode";
    let function = Function::native("url_decode", move |arena, args| {
        let mut rest = args[0].bytes();
        let (out, mut length) = (arena.alloc_slice_copy(rest), 0);
        while let Some((first, after)) = rest.split_first() {
            (out[length], rest) = match first {
                b'%' if let Some(byte) = escaped_byte(after) => (byte, &after[2..]),
                b'%' if fails => {
                    let text = String::from_utf8_lossy(args[0].bytes());
                    bail!("CANNOT_DECODE_URL", "In '{text}', a % is not followed by two hexadecimal digits.")
                }
                b'%' => return Ok(Datum::Null),
                b'+' => (b' ', after),
                other => (*other, after),
            };
            length += 1;
        }
        Ok(Datum::Bytes(utf8::valid(arena, &out[..length]).as_bytes()))
    });
    Ok(function.can_fail(fails).may_be_null(!fails).apply(call.args_as(&[T::String])?, T::String))
}
