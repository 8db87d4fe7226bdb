//! Characters as Spark counts them in bytes that may not be valid UTF-8: the first byte says how long each is.

use bumpalo::Bump;
use memchr::memmem;

use crate::{Expr, fold};

const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

#[inline]
pub(crate) fn width(first: u8) -> usize {
    match first {
        0xc2..=0xdf => 2,
        0xe0..=0xef => 3,
        0xf0..=0xf4 => 4,
        _ => 1,
    }
}

/// The standard library's is slower on short texts, which it takes a byte at a time.
#[inline]
pub(crate) fn is_ascii(text: &[u8]) -> bool {
    let bits = match (text.last_chunk::<8>(), text.first_chunk::<4>(), text.last_chunk::<4>()) {
        (Some(last), ..) => text
            .as_chunks::<8>()
            .0
            .iter()
            .fold(u64::from_ne_bytes(*last), |bits, word| bits | u64::from_ne_bytes(*word)),
        (_, Some(first), Some(last)) => (u32::from_ne_bytes(*first) | u32::from_ne_bytes(*last)).into(),
        _ => text.iter().fold(0, |bits, byte| bits | byte).into(),
    };
    bits & HIGH_BITS == 0
}

#[inline]
pub(crate) fn characters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || text.split_off(..width(*text.first()?).min(text.len())))
}

#[inline]
pub(crate) fn count(text: &[u8]) -> usize {
    if is_ascii(text) { text.len() } else { characters(text).count() }
}

/// Where the first `count` characters end, or the text does.
#[inline]
pub(crate) fn offset(text: &[u8], count: usize) -> usize {
    if count >= text.len() {
        text.len()
    } else if is_ascii(&text[..count]) {
        count
    } else {
        characters(text).take(count).map(<[u8]>::len).sum()
    }
}

/// As Java sees the text, with U+FFFD for what is not valid.
#[inline]
pub(crate) fn valid<'a>(arena: &'a Bump, text: &'a [u8]) -> &'a str {
    if is_ascii(text) {
        // SAFETY: ASCII is UTF-8.
        return unsafe { str::from_utf8_unchecked(text) };
    }
    str::from_utf8(text).unwrap_or_else(|_| arena.alloc_str(&String::from_utf8_lossy(text)))
}

#[inline]
pub(crate) fn push(out: &mut Vec<u8>, character: char) {
    match u8::try_from(character) {
        Ok(byte @ ..0x80) => out.push(byte),
        _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}

/// Searches for an argument's value, faster if that is a constant.
pub(crate) struct Search(Option<memmem::Finder<'static>>);

impl Search {
    pub fn new(needle: &Expr) -> Self {
        let constant = fold(needle).filter(|needle| !needle.is_null());
        Self(constant.map(|needle| memmem::Finder::new(needle.datum().bytes()).into_owned()))
    }

    #[inline]
    pub fn find(&self, text: &[u8], needle: &[u8]) -> Option<usize> {
        match (needle, &self.0) {
            ([byte], _) => memchr::memchr(*byte, text),
            (_, Some(finder)) => finder.find(text),
            _ => memmem::find(text, needle),
        }
    }

    /// The parts of `text` between occurrences of `needle`, which must not be empty.
    #[inline]
    pub fn split<'a>(&self, text: &'a [u8], needle: &[u8]) -> impl Iterator<Item = &'a [u8]> + Clone {
        let mut rest = Some(text);
        std::iter::from_fn(move || {
            let text = rest?;
            let end = self.find(text, needle);
            rest = end.map(|end| &text[end + needle.len()..]);
            Some(&text[..end.unwrap_or(text.len())])
        })
    }
}
