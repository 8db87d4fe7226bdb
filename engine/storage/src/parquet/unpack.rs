//! The inner loops of decoding: unpacking bits, looking up codes, and making room for NULLs.

use crate::cells::Lane;
use crate::simd::Simd;

/// The `width` bits from `bit` on, at most 56. A whole word is read, so the page needs its slack.
#[inline(always)]
pub(super) fn bits_at(page: &[u8], bit: usize, width: usize) -> u64 {
    bytemuck::pod_read_unaligned::<u64>(&page[bit / 8..bit / 8 + 8]) >> (bit % 8) & ((1 << width) - 1)
}

/// Fills `groups` with the values of `width` bits from `bit` on.
#[inline(always)]
pub(super) fn unpack(page: &[u8], bit: usize, width: usize, groups: &mut [[u32; 8]], simd: Simd) {
    #[cfg(target_arch = "x86_64")]
    if width <= avx2::WIDEST && simd.has_avx2() {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::unpack(&page[bit / 8..], bit % 8, width, groups) };
    }
    let _ = simd;
    for (index, value) in groups.as_flattened_mut().iter_mut().enumerate() {
        *value = bits_at(page, bit + index * width, width) as u32;
    }
}

/// Whether every index was within the dictionary. If not, nothing is written.
#[inline(always)]
pub(super) fn look_up<T: Lane>(dictionary: &[T], indices: &[u32], cells: &mut [T]) -> bool {
    let is_within = indices.iter().copied().max().is_none_or(|greatest| (greatest as usize) < dictionary.len());
    if is_within {
        for (cell, &index) in cells.iter_mut().zip(indices) {
            // SAFETY: no index is greater than the one just checked.
            *cell = unsafe { *dictionary.get_unchecked(index as usize) };
        }
    }
    is_within
}

/// Spreads `dense` over the rows whose bit is set in `present`, and writes `null` to the others.
/// `dense` and `cells` must each have room for 64 more cells than there are `rows`.
#[inline(always)]
pub(super) fn spread<T: Lane>(dense: &[T], present: &[u64], rows: usize, null: T, cells: &mut [T], simd: Simd) {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() <= 8 && simd.has_avx512() {
        // SAFETY: the processor has the features.
        return unsafe { super::entries::spread(dense, present, rows, null, cells) };
    }
    let masks = &bytemuck::cast_slice::<u64, u8>(present)[..rows.div_ceil(8)];
    let mut taken = 0;
    for (&mask, group) in masks.iter().zip(cells.as_chunks_mut::<8>().0) {
        let source = dense[taken..].first_chunk::<8>().expect("room for a group");
        spread_group(source, &RANKS[usize::from(mask)], group, simd);
        taken += mask.count_ones() as usize;
    }
    for (index, word) in present[..rows.div_ceil(64)].iter().enumerate() {
        let mut absent = !word & (u64::MAX >> (64 - (rows - index * 64).min(64)));
        while absent != 0 {
            cells[index * 64 + absent.trailing_zeros() as usize] = null;
            absent &= absent - 1;
        }
    }
}

#[inline(always)]
fn spread_group<T: Lane>(source: &[T; 8], ranks: &[u8; 8], group: &mut [T; 8], simd: Simd) {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() <= 4 && simd.has_avx2() {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::permute(source, ranks, group) };
    }
    let _ = simd;
    *group = ranks.map(|rank| source[usize::from(rank & 7)]);
}

/// For each mask and each of its bits, how many lower bits are set.
static RANKS: [[u8; 8]; 256] = {
    let (mut ranks, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        ranks[index / 8][index % 8] = ((index / 8) & ((1 << (index % 8)) - 1)).count_ones() as u8;
        index += 1;
    }
    ranks
};

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{Pod, bytes_of, bytes_of_mut, cast, pod_read_unaligned};

    /// A value must lie within four bytes, wherever in a byte it starts.
    pub const WIDEST: usize = 25;

    /// Eight values take `width` bytes, so one shuffle and one shift serve every group.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn unpack(bytes: &[u8], phase: usize, width: usize, groups: &mut [[u32; 8]]) {
        let upper_start = (phase + 4 * width) / 8;
        assert!(groups.len() * width + 16 <= bytes.len());
        let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let bits = _mm256_add_epi32(
            _mm256_mullo_epi16(lanes, _mm256_set1_epi32(width as i32)),
            _mm256_set1_epi32(phase as i32),
        );
        let starts = _mm256_sub_epi32(
            _mm256_srli_epi32::<3>(bits),
            _mm256_set_m128i(_mm_set1_epi32(upper_start as i32), _mm_setzero_si128()),
        );
        let shuffle = _mm256_add_epi32(
            _mm256_mullo_epi32(starts, _mm256_set1_epi32(0x0101_0101)),
            _mm256_set1_epi32(0x0302_0100),
        );
        let (shifts, mask) = (_mm256_and_si256(bits, _mm256_set1_epi32(7)), _mm256_set1_epi32((1 << width) - 1));
        for (index, group) in groups.iter_mut().enumerate() {
            // SAFETY: `upper_start` is at most `width`, so both loads end within the length asserted above.
            let packed = unsafe {
                let lower = bytes.as_ptr().add(index * width);
                _mm256_loadu2_m128i(lower.add(upper_start).cast(), lower.cast())
            };
            *group = cast(_mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(packed, shuffle), shifts), mask));
        }
    }

    /// `group[i] = source[order[i]]`, for cells of up to four bytes.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn permute<T: Pod>(source: &[T; 8], order: &[u8; 8], group: &mut [T; 8]) {
        let (source, group, order) = (bytes_of(source), bytes_of_mut(group), _mm_cvtsi64_si128(cast(*order)));
        match size_of::<T>() {
            1 => {
                let moved = _mm_shuffle_epi8(_mm_cvtsi64_si128(pod_read_unaligned(source)), order);
                group.copy_from_slice(&bytes_of(&moved)[..8])
            }
            2 => {
                let doubled = _mm_add_epi8(order, order);
                let pairs = _mm_add_epi8(_mm_unpacklo_epi8(doubled, doubled), _mm_set1_epi16(0x0100));
                group.copy_from_slice(bytes_of(&_mm_shuffle_epi8(pod_read_unaligned(source), pairs)))
            }
            _ => {
                let moved = _mm256_permutevar8x32_epi32(pod_read_unaligned(source), _mm256_cvtepu8_epi32(order));
                group.copy_from_slice(bytes_of(&moved))
            }
        }
    }
}
