//! Operations on runs of bytes that are usually short.
//!
//! A loop over a short text mispredicts its end, which costs more than the work. So a text of 4 to 15 bytes, or of 16
//! to 64, is covered by four overlapping windows of one size, whatever its length.

use std::mem::MaybeUninit;

pub(crate) const LONGEST: usize = 64;

/// Each window, with its offset. `text` must have from `N` to `4 * N` bytes.
#[inline(always)]
fn windows<const N: usize>(text: &[u8]) -> [(usize, [u8; N]); 4] {
    let last = text.len() - N;
    let window = |at: usize| (at, *text[at..].first_chunk().expect("a window within the text"));
    [window(0), window(last.min(N)), window(last.min(2 * N)), window(last)]
}

/// A bit for each byte of `block` from `first` to `last`.
#[inline(always)]
fn bits_within(block: [u8; 16], first: u8, last: u8) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE2, and a vector is any 16 bytes.
    unsafe {
        use std::arch::x86_64::{
            __m128i, _mm_cmpeq_epi8, _mm_min_epu8, _mm_movemask_epi8, _mm_set1_epi8, _mm_sub_epi8,
        };
        let above = _mm_sub_epi8(std::mem::transmute::<[u8; 16], __m128i>(block), _mm_set1_epi8(first as i8));
        _mm_movemask_epi8(_mm_cmpeq_epi8(above, _mm_min_epu8(above, _mm_set1_epi8((last - first) as i8)))) as u64
    }
    #[cfg(not(target_arch = "x86_64"))]
    block.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from((first..=last).contains(byte)))
}

/// A bit for each byte of `text` from `first` to `last`. `text` must have at most [`LONGEST`] bytes.
#[inline(always)]
pub(crate) fn within(text: &[u8], first: u8, last: u8) -> u64 {
    match text.len() {
        16.. => windows(text).iter().fold(0, |bits, (at, window)| bits | bits_within(*window, first, last) << at),
        4.. => {
            let windows = windows::<4>(text);
            let bits = bits_within(bytemuck::cast(windows.map(|(_, window)| u32::from_ne_bytes(window))), first, last);
            (0..4).fold(0, |all, index| all | (bits >> (4 * index) & 15) << windows[index].0)
        }
        _ => text.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(byte.wrapping_sub(first) <= last - first)),
    }
}

#[inline(always)]
pub(crate) fn positions(text: &[u8], byte: u8) -> u64 {
    within(text, byte, byte)
}

/// Where the blocks of [`LONGEST`] bytes start that cover a longer text. The last overlaps the one before it.
#[inline(always)]
fn blocks(text: &[u8]) -> impl Iterator<Item = (usize, &[u8; LONGEST])> {
    let starts = (0..text.len().div_ceil(LONGEST)).map(|block| (block * LONGEST).min(text.len() - LONGEST));
    starts.map(|at| (at, text[at..].first_chunk().expect("a block within the text")))
}

#[inline(always)]
pub(crate) fn is_ascii(text: &[u8]) -> bool {
    match text.len() {
        16..=LONGEST => {
            windows(text).iter().fold(0, |bits, (_, window)| bits | u128::from_ne_bytes(*window))
                & (u128::MAX / 255) << 7
                == 0
        }
        4..16 => {
            windows(text).iter().fold(0, |bits, (_, window)| bits | u32::from_ne_bytes(*window)) & 0x8080_8080 == 0
        }
        length @ 1..4 => (text[0] | text[length / 2] | text[length - 1]).is_ascii(),
        0 => true,
        _ => blocks(text).all(|(_, block)| block.iter().fold(0, |bits, byte| bits | byte).is_ascii()),
    }
}

#[inline(always)]
pub(crate) fn are_same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            16..=LONGEST => {
                windows::<16>(a).iter().zip(windows::<16>(b)).fold(true, |same, (a, b)| same & (a.1 == b.1))
            }
            4..16 => windows::<4>(a).iter().zip(windows::<4>(b)).fold(true, |same, (a, b)| same & (a.1 == b.1)),
            length @ 1..4 => (a[0] == b[0]) & (a[length / 2] == b[length / 2]) & (a[length - 1] == b[length - 1]),
            0 => true,
            _ => a == b,
        }
}

#[inline(always)]
pub(crate) fn strip_prefix<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| are_same(start, prefix)).map(|(_, rest)| rest)
}

#[inline(always)]
pub(crate) fn strip_suffix<'a>(text: &'a [u8], suffix: &[u8]) -> Option<&'a [u8]> {
    let (rest, end) = text.split_at(text.len().checked_sub(suffix.len())?);
    are_same(end, suffix).then_some(rest)
}

/// Fills the start of `out` with what `map` makes of each byte of `text`.
#[inline(always)]
pub(crate) fn copy_mapped(out: &mut [MaybeUninit<u8>], text: &[u8], map: impl Fn(u8) -> u8) {
    #[inline(always)]
    fn by_windows<const N: usize>(out: &mut [MaybeUninit<u8>], text: &[u8], map: impl Fn(u8) -> u8) {
        for (at, mut window) in windows::<N>(text) {
            window.iter_mut().for_each(|byte| *byte = map(*byte));
            out[at..at + N].write_copy_of_slice(&window);
        }
    }
    let out = &mut out[..text.len()];
    match text.len() {
        16..=LONGEST => by_windows::<16>(out, text, map),
        4..16 => by_windows::<4>(out, text, map),
        length @ 1..4 => {
            [0, length / 2, length - 1].into_iter().for_each(|at| out[at] = MaybeUninit::new(map(text[at])))
        }
        0 => {}
        _ => blocks(text).for_each(|(at, block)| {
            out[at..at + LONGEST].iter_mut().zip(block).for_each(|(slot, byte)| *slot = MaybeUninit::new(map(*byte)))
        }),
    }
}

/// Fills `out`, which is as long as `text`, with it back to front.
#[inline(always)]
pub(crate) fn copy_reversed(out: &mut [u8], text: &[u8]) {
    if let length @ 16..=LONGEST = text.len() {
        for (at, window) in windows(text) {
            out[length - 16 - at..][..16].copy_from_slice(&u128::from_le_bytes(window).to_be_bytes());
        }
    } else {
        out.iter_mut().zip(text.iter().rev()).for_each(|(slot, byte)| *slot = *byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_every_length_counts() {
        for (length, at) in (1..=2 * LONGEST + 1).flat_map(|length| (0..length).map(move |at| (length, at))) {
            let plain = vec![b'a'; length];
            let mut text = plain.clone();
            text[at] = 0x80;
            assert!(length > LONGEST || positions(&text, 0x80) == 1 << at);
            assert_eq!((is_ascii(&plain), is_ascii(&text)), (true, false));
            assert_eq!((are_same(&text, &text), are_same(&plain, &text)), (true, false));

            let mut reversed = vec![0; length];
            copy_reversed(&mut reversed, &text);
            assert!(reversed.iter().rev().eq(&text));
            let arena = bumpalo::Bump::new();
            assert_eq!(crate::output::joined(&arena, [&text[..], &plain]).bytes(), [text, plain].concat());
        }
    }
}
