//! Dictionary indices to cells, and cells to their rows, with the byte permutes of AVX-512.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use sinter_core::Result;

use super::hybrid::{Hybrid, Run};
use super::unpack::look_up;
use crate::cells::Lane;

/// The lanes of a 64-bit word must fit in it wherever in a byte they start.
pub(super) const WIDEST: usize = 28;
const WIDEST_IN_BYTE: usize = 7;
const VECTOR: usize = 64;
const BLOCK: usize = 1024;

/// Whether every index was within the dictionary. The indices are at most [`WIDEST`].
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,bmi1,bmi2")]
pub(super) fn read<T: Lane>(indices: &mut Hybrid, page: &[u8], dictionary: &[T], cells: &mut [T]) -> Result<bool> {
    if indices.width <= WIDEST_IN_BYTE && size_of::<T>() <= 2 {
        return read_small(indices, page, dictionary, cells);
    }
    let (mut unpacked, mut all_within) = ([0u32; BLOCK + VECTOR], true);
    for block in cells.chunks_mut(BLOCK) {
        unpack::<4>(indices, page, block.len(), cast_slice_mut(&mut unpacked))?;
        all_within &= look_up(dictionary, &unpacked[..block.len()], block);
    }
    Ok(all_within)
}

/// The dictionary stays in registers, a byte of each entry in each pair of them.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,bmi1,bmi2")]
fn read_small<T: Lane>(indices: &mut Hybrid, page: &[u8], dictionary: &[T], cells: &mut [T]) -> Result<bool> {
    let mut planes = [[0u8; 2 * VECTOR]; 2];
    for (index, entry) in dictionary.iter().take(2 * VECTOR).enumerate() {
        [planes[0][index], planes[1][index]] = (entry.wide() as u16).to_le_bytes();
    }
    let planes: [[__m512i; 2]; 2] = cast(planes);
    let (mut unpacked, mut all_within) = ([0u8; 4 * BLOCK + 2 * VECTOR], true);
    for block in cells.chunks_mut(4 * BLOCK) {
        unpack::<1>(indices, page, block.len(), &mut unpacked)?;
        all_within &=
            usize::from(unpacked[..block.len()].iter().fold(0, |most, index| most.max(*index))) < dictionary.len();
        let entries = |indices: &[u8; VECTOR]| {
            let [low, high] = planes.map(|[first, second]| _mm512_permutex2var_epi8(first, cast(*indices), second));
            let halves = [[0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15]].map(|order: [i64; 8]| {
                let bytes = _mm512_permutex2var_epi64(low, cast(order), high);
                _mm512_unpacklo_epi8(bytes, _mm512_bsrli_epi128::<8>(bytes))
            });
            if size_of::<T>() == 1 { [low, low] } else { halves }
        };
        let (sources, (whole, rest)) = (unpacked.as_chunks::<VECTOR>().0, block.as_chunks_mut::<VECTOR>());
        for (group, indices) in whole.iter_mut().zip(sources) {
            group.copy_from_slice(&cast_slice(&entries(indices))[..VECTOR]);
        }
        rest.copy_from_slice(&cast_slice(&entries(&sources[whole.len()]))[..rest.len()]);
    }
    Ok(all_within)
}

/// Decodes `count` indices of `LANE` bytes each. `room` needs two vectors more.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,bmi1,bmi2")]
fn unpack<const LANE: usize>(indices: &mut Hybrid, page: &[u8], count: usize, room: &mut [u8]) -> Result<()> {
    let (mut cursor, width, mut done) = (*indices, indices.width, 0);
    let repeat = |value: u32| if LANE == 1 { _mm512_set1_epi8(value as i8) } else { _mm512_set1_epi32(value as i32) };
    let (aligned, mask) = (selectors::<LANE>(width, 0), repeat((1 << width) - 1));
    while done < count {
        let (run, len) = cursor.take(page, count - done)?;
        // Most runs fit in two vectors, and then their length decides no branch.
        let pairs =
            room[done * LANE..][..(len * LANE).next_multiple_of(2 * VECTOR)].as_chunks_mut::<{ 2 * VECTOR }>().0;
        match run {
            Run::Repeated(value) => pairs.iter_mut().for_each(|pair| *pair = cast([repeat(value); 2])),
            Run::Packed(bit) => {
                let (bytes, shifts) = if bit % 8 == 0 { aligned } else { selectors::<LANE>(width, bit % 8) };
                let step = VECTOR / LANE / 8 * width;
                for (index, pair) in pairs.iter_mut().enumerate() {
                    let packed =
                        page[bit / 8 + 2 * index * step..].first_chunk::<{ 2 * VECTOR }>().expect("a page's slack");
                    *pair = cast([0, step.min(VECTOR)].map(|at| {
                        let words = _mm512_permutexvar_epi8(bytes, pod_read_unaligned(&packed[at..at + VECTOR]));
                        _mm512_and_si512(_mm512_multishift_epi64_epi8(shifts, words), mask)
                    }));
                }
            }
        }
        done += len;
    }
    *indices = cursor;
    Ok(())
}

/// Which bytes each 64-bit word of lanes comes from, and at which of their bits each of its own bytes starts.
#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn selectors<const LANE: usize>(width: usize, phase: usize) -> (__m512i, __m512i) {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let starts: [u64; 8] = std::array::from_fn(|word| (phase + word * 8 / LANE * width) as u64);
    let within = u64::from_le_bytes(std::array::from_fn(|byte| (byte / LANE * width + byte % LANE * 8) as u8));
    (
        cast(starts.map(|bit| bit / 8 * EACH_BYTE + 0x0706_0504_0302_0100)),
        cast(starts.map(|bit| bit % 8 * EACH_BYTE + within)),
    )
}

/// As [`super::unpack::spread`], for cells of up to eight bytes.
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,bmi2,popcnt")]
pub(super) fn spread<T: Lane>(dense: &[T], present: &[u64], rows: usize, null: T, cells: &mut [T]) {
    let (lanes, nulls, mut taken) = (VECTOR / size_of::<T>(), [null; VECTOR], 0);
    let nulls: __m512i = pod_read_unaligned(cast_slice(&nulls[..lanes]));
    for (index, group) in cells[..rows.next_multiple_of(lanes)].chunks_exact_mut(lanes).enumerate() {
        let mask = _bzhi_u64(present[index * lanes / 64] >> (index * lanes % 64), lanes as u32);
        let values = pod_read_unaligned(cast_slice(&dense[taken..taken + lanes]));
        let spread = match size_of::<T>() {
            1 => _mm512_mask_expand_epi8(nulls, mask, values),
            2 => _mm512_mask_expand_epi16(nulls, mask as u32, values),
            4 => _mm512_mask_expand_epi32(nulls, mask as u16, values),
            _ => _mm512_mask_expand_epi64(nulls, mask as u8, values),
        };
        group.copy_from_slice(cast_slice(&[spread]));
        taken += mask.count_ones() as usize;
    }
}
