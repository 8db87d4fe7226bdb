//! Characters as Spark counts them in bytes that may not be valid UTF-8: the first byte says how long each is.

use bumpalo::Bump;

pub(crate) use super::short::is_ascii;

#[inline]
pub(crate) fn width(first: u8) -> usize {
    match first {
        0xc2..=0xdf => 2,
        0xe0..=0xef => 3,
        0xf0..=0xf4 => 4,
        _ => 1,
    }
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
    repaired(arena, text)
}

fn repaired<'a>(arena: &'a Bump, mut text: &'a [u8]) -> &'a str {
    str::from_utf8(text).unwrap_or_else(|_| {
        let mut out = bumpalo::collections::String::new_in(arena);
        while let Some(chunk) = text.utf8_chunks().next() {
            out.push_str(chunk.valid());
            text = &text[chunk.valid().len()..];
            // To Java an encoded surrogate is one fault, and to Rust each of its bytes is.
            let faulty = match text {
                [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
                [0xed, 0xa0..=0xbf, ..] => 2,
                _ => chunk.invalid().len(),
            };
            out.extend((faulty > 0).then_some(char::REPLACEMENT_CHARACTER));
            text = &text[faulty..];
        }
        out.into_bump_str()
    })
}

#[inline]
pub(crate) fn push(out: &mut Vec<u8>, character: char) {
    match u8::try_from(character) {
        Ok(byte @ ..0x80) => out.push(byte),
        _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}
