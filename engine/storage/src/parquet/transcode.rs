//! The rarer encodings, rewritten as plain values a page at a time.

use sinter_core::memory::Budget;
use sinter_core::{Error, Result};

use super::convert::big_endian;
use super::header::Encoding;
use super::schema::Physical;
use super::thrift::{varint, zigzag};
use crate::scratch::Scratch;
use crate::source::damaged;

/// Rewrites the `encoded` values of a page, which are at most `most`.
pub(super) fn to_plain(
    encoding: Encoding,
    physical: Physical,
    encoded: &[u8],
    most: usize,
    plain: &mut Scratch,
    budget: &Budget,
) -> Result<()> {
    let width = match physical {
        Physical::Int32 | Physical::Float => 4,
        Physical::Int64 | Physical::Double => 8,
        Physical::Fixed(len) => len,
        _ => 0,
    };
    let mut rest = encoded;
    let (mut first, mut second) = (Scratch::default(), Scratch::default());
    match (encoding, physical) {
        _ if encoded.is_empty() => _ = plain.reset(budget, 0)?,
        (Encoding::ByteStreamSplit, _) if width > 0 => {
            let count = encoded.len() / width;
            let output = plain.reset(budget, count * width)?;
            for (byte, stream) in encoded.chunks_exact(count.max(1)).take(width).enumerate() {
                output.chunks_exact_mut(width).zip(stream).for_each(|(value, part)| value[byte] = *part);
            }
        }
        (Encoding::DeltaIntegers, Physical::Int32) => read_deltas::<4>(&mut rest, most, plain, budget)?,
        (Encoding::DeltaIntegers, Physical::Int64) => read_deltas::<8>(&mut rest, most, plain, budget)?,
        (Encoding::DeltaLengths, Physical::Bytes) => {
            read_deltas::<4>(&mut rest, most, &mut second, budget)?;
            first.reset(budget, second.len())?.fill(0);
            join_strings(&first, &second, rest, true, plain, budget)?
        }
        (Encoding::DeltaPrefixes, Physical::Bytes | Physical::Fixed(_)) => {
            read_deltas::<4>(&mut rest, most, &mut first, budget)?;
            read_deltas::<4>(&mut rest, most, &mut second, budget)?;
            join_strings(&first, &second, rest, physical == Physical::Bytes, plain, budget)?
        }
        _ => return Err(Error::unsupported(format_args!("the Parquet encoding {encoding:?} for {physical:?} values"))),
    }
    Ok(())
}

fn malformed() -> Error {
    damaged("a page's values are malformed")
}

/// Blocks of miniblocks, each of bit-packed differences above the block's least.
fn read_deltas<const WIDTH: usize>(rest: &mut &[u8], most: usize, plain: &mut Scratch, budget: &Budget) -> Result<()> {
    let (bytes, mut at) = (*rest, 0);
    let mut size = || varint(bytes, &mut at).map(|size| size as u32 as usize).ok_or_else(malformed);
    let (block_len, miniblocks, count) = (size()?, size()?, size()?);
    let miniblock_len = block_len
        .checked_div(miniblocks)
        .filter(|len| *len > 0 && len % 8 == 0 && count <= most)
        .ok_or_else(malformed)?;
    let values = &mut plain.reset(budget, count * WIDTH)?.as_chunks_mut::<WIDTH>().0[..count];
    let mut decode = || {
        let mut last = zigzag(bytes, &mut at)?;
        let Some((first, others)) = values.split_first_mut() else { return Some(()) };
        first.copy_from_slice(&last.to_le_bytes()[..WIDTH]);
        for block in others.chunks_mut(miniblock_len * miniblocks) {
            let least = zigzag(bytes, &mut at)?;
            let widths = bytes.get(at..at + miniblocks)?;
            at += miniblocks;
            for (miniblock, &width) in block.chunks_mut(miniblock_len).zip(widths) {
                let (width, packed) = (usize::from(width), bytes.get(at..)?);
                (width <= 64 && miniblock.len() * width <= packed.len() * 8).then_some(())?;
                for (index, value) in miniblock.iter_mut().enumerate() {
                    last = last.wrapping_add(least).wrapping_add(wide_bits_at(packed, index * width, width) as i64);
                    value.copy_from_slice(&last.to_le_bytes()[..WIDTH]);
                }
                at += miniblock_len / 8 * width;
            }
        }
        Some(())
    };
    decode().ok_or_else(malformed)?;
    *rest = bytes.get(at..).unwrap_or_default();
    Ok(())
}

#[inline]
fn wide_bits_at(bytes: &[u8], bit: usize, width: usize) -> u64 {
    let rest = &bytes[bit / 8..];
    let word = match rest.first_chunk() {
        Some(word) => u128::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, byte| word << 8 | u128::from(*byte)),
    };
    (word >> (bit % 8) & ((1 << width) - 1)) as u64
}

/// Each string is a prefix of the one before and then a run of `suffixes`.
fn join_strings(
    prefix_lens: &Scratch,
    suffix_lens: &Scratch,
    mut suffixes: &[u8],
    with_lengths: bool,
    plain: &mut Scratch,
    budget: &Budget,
) -> Result<()> {
    let [prefix_lens, suffix_lens] =
        [prefix_lens, suffix_lens].map(|lens| bytemuck::cast_slice::<u8, u32>(lens.bytes()));
    let lens = || prefix_lens.iter().zip(suffix_lens).map(|(prefix, suffix)| (*prefix as usize, *suffix as usize));
    let header = if with_lengths { 4 } else { 0 };
    let (mut total, mut last_len, mut left) = (0, 0, suffixes.len());
    for (prefix, suffix) in lens() {
        left = left.checked_sub(suffix).filter(|_| prefix <= last_len).ok_or_else(malformed)?;
        last_len = prefix + suffix;
        total += header + last_len;
    }
    let output = plain.reset(budget, total)?;
    let (mut at, mut last) = (0, 0);
    for (prefix, suffix) in lens() {
        output[at..at + header].copy_from_slice(&((prefix + suffix) as u32).to_le_bytes()[..header]);
        at += header;
        output.copy_within(last..last + prefix, at);
        output[at + prefix..][..suffix].copy_from_slice(&suffixes[..suffix]);
        (suffixes, last, at) = (&suffixes[suffix..], at, at + prefix + suffix);
    }
    Ok(())
}

/// Rewrites plain decimals of varying length as sixteen bytes each.
pub(super) fn widen_decimals(mut encoded: &[u8], most: usize, budget: &Budget) -> Result<Scratch> {
    let mut plain = Scratch::default();
    let (slots, mut count) = (plain.reset(budget, most.min(encoded.len() / 4) * 16)?.as_chunks_mut::<16>().0, 0);
    while let Some((len, rest)) = encoded.split_first_chunk().filter(|_| count < most) {
        let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or_else(malformed)?;
        slots[count] = big_endian(value).ok_or_else(malformed)?.to_be_bytes();
        (encoded, count) = (rest, count + 1);
    }
    plain.reset(budget, count * 16)?;
    Ok(plain)
}
