//! Characters as Spark counts them in bytes that may not be valid UTF-8: the first byte says how long each is.

use bumpalo::Bump;

pub(crate) use super::short::is_ascii;
use super::short::{LONGEST, within};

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

/// How many characters start in the first block of `text`, and where the last of them ends.
#[inline]
fn first_block(text: &[u8]) -> (usize, usize) {
    let block = &text[..text.len().min(LONGEST)];
    if is_ascii(block) {
        return (block.len(), block.len());
    }
    let [two, three, four] = [0xc2, 0xe0, 0xf0].map(|least| within(block, least, 0xf4));
    let later = u128::from(two) << 1 | u128::from(three) << 2 | u128::from(four) << 3;
    if later as u64 & two != 0 {
        // In text that is not valid, a first byte may be part of the character before it.
        let (mut count, mut end) = (0, 0);
        while end < block.len() {
            (count, end) = (count + 1, end + width(text[end]));
        }
        return (count, end.min(text.len()));
    }
    let inside = later as u64 & u64::MAX >> (LONGEST - block.len());
    (block.len() - inside.count_ones() as usize, block.len().max(128 - later.leading_zeros() as usize).min(text.len()))
}

#[inline]
pub(crate) fn count(text: &[u8]) -> usize {
    if is_ascii(text) { text.len() } else { count_by_blocks(text) }
}

fn count_by_blocks(mut text: &[u8]) -> usize {
    let mut total = 0;
    while !text.is_empty() {
        let (count, end) = first_block(text);
        (total, text) = (total + count, &text[end..]);
    }
    total
}

/// Where the first `count` characters end, or the text does.
#[inline]
pub(crate) fn offset(text: &[u8], count: usize) -> usize {
    if count >= text.len() {
        text.len()
    } else if is_ascii(&text[..count]) {
        count
    } else {
        offset_by_blocks(text, count)
    }
}

fn offset_by_blocks(text: &[u8], mut count: usize) -> usize {
    let mut start = 0;
    while count >= LONGEST && start < text.len() {
        let (passed, end) = first_block(&text[start..]);
        (count, start) = (count - passed, start + end);
    }
    let rest = &text[start..];
    start
        + if rest.get(..count).is_some_and(is_ascii) {
            count
        } else {
            characters(rest).take(count).map(<[u8]>::len).sum()
        }
}

/// Where the first byte is that is not ASCII.
#[inline]
pub(crate) fn first_wide(text: &[u8]) -> Option<usize> {
    text.chunks(LONGEST).enumerate().find_map(|(index, block)| {
        let wide = within(block, 0x80, 0xff);
        (wide != 0).then(|| index * LONGEST + wide.trailing_zeros() as usize)
    })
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
    simdutf8::basic::from_utf8(text).unwrap_or_else(|_| {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn blocks_count_as_single_characters_do(text in "[aaé€😀]{0,150}", faults: [(u8, u8); 2], taken in 0..160usize) {
            let mut text = text.into_bytes();
            for (at, byte) in faults {
                text.get_mut(usize::from(at)).into_iter().for_each(|own| *own = byte);
            }
            prop_assert_eq!(count(&text), characters(&text).count());
            prop_assert_eq!(offset(&text, taken), characters(&text).take(taken).map(<[u8]>::len).sum::<usize>());
        }
    }
}
