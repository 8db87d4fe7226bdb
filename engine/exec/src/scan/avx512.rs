//! The two loops of the vector stage that a compiler cannot find by itself.

use std::arch::x86_64::*;

use sinter_core::memory::Buffer;

use super::vector::{AHEAD, CellTest};
use crate::keyset::WINDOW;
use crate::rows::prefetch;

/// `mask` is a multiple of 32 long, and `list` is no shorter.
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi2,popcnt")]
pub(super) fn list_marked(mask: &[u8], list: &mut [u16]) {
    assert!(list.len() >= mask.len());
    let mut rows: __m512i = bytemuck::cast(std::array::from_fn::<u16, 32, _>(|row| row as u16));
    let mut count = 0;
    for marks in mask.as_chunks::<32>().0 {
        let marks: __m256i = bytemuck::cast(*marks);
        let bits = _mm256_test_epi8_mask(marks, marks);
        // SAFETY: `count` is at most the number of marks before these 32.
        unsafe { _mm512_storeu_si512(list.as_mut_ptr().add(count).cast(), _mm512_maskz_compress_epi16(bits, rows)) };
        count += bits.count_ones() as usize;
        rows = _mm512_add_epi16(rows, _mm512_set1_epi16(32));
    }
}

/// Tests 16 cells of up to 4 bytes at a time. Where their bits lie close together, two registers stand in for a gather.
///
/// # Safety
/// `cells` must hold `rows` cells and padding. `bits` must cover the test's range from `first_bit` on.
#[target_feature(enable = "avx512f,avx512bw,avx512vl,popcnt")]
pub(super) unsafe fn mark_members(
    test: &CellTest,
    cells: *const u8,
    bits: &Buffer,
    first_bit: u32,
    mask: &mut [u8],
    rows: usize,
) -> usize {
    let splat = |value: i64| _mm512_set1_epi32(value as i32);
    let (low, span, first_bit) = (splat(test.low), splat(test.high - test.low), splat(first_bit.into()));
    let (words, width) = (bits.address().cast::<i32>(), test.cell.width);
    let last_start = ((bits.len() - WINDOW).saturating_sub(WINDOW) / 4) as u32;
    mask[rows..rows.next_multiple_of(16)].fill(0);
    let mut count = 0;
    for (group, marks) in mask[..rows.next_multiple_of(16)].as_chunks_mut::<16>().0.iter_mut().enumerate() {
        // SAFETY: the group starts within the cells, and padding follows them.
        let values = unsafe {
            let start = cells.add(16 * group * width);
            prefetch(start as usize + AHEAD);
            match width {
                1 => _mm512_cvtepi8_epi32(_mm_loadu_si128(start.cast())),
                2 => _mm512_cvtepi16_epi32(_mm256_loadu_si256(start.cast())),
                _ => _mm512_loadu_si512(start.cast()),
            }
        };
        let (old, distances): (__m128i, _) = (bytemuck::cast(*marks), _mm512_sub_epi32(values, low));
        let inside = _mm512_mask_cmple_epu32_mask(_mm_test_epi8_mask(old, old), distances, span);
        let positions = _mm512_add_epi32(distances, first_bit);
        let indexes = _mm512_srli_epi32::<5>(positions);
        let start = (_mm_cvtsi128_si32(_mm512_castsi512_si128(indexes)) as u32).min(last_start);
        let offsets = _mm512_sub_epi32(indexes, splat(start.into()));
        // SAFETY: a window from `start` lies within the buffer, and so does the word of each cell that is inside.
        let found = unsafe {
            if _mm512_mask_cmpgt_epu32_mask(inside, offsets, splat(31)) == 0 {
                let window = words.add(start as usize);
                _mm512_permutex2var_epi32(
                    _mm512_loadu_si512(window.cast()),
                    offsets,
                    _mm512_loadu_si512(window.add(16).cast()),
                )
            } else {
                _mm512_mask_i32gather_epi32::<4>(_mm512_setzero_si512(), inside, indexes, words)
            }
        };
        let passed = _mm512_mask_test_epi32_mask(inside, _mm512_rorv_epi32(found, positions), splat(1));
        *marks = bytemuck::cast(_mm_maskz_mov_epi8(passed, old));
        count += passed.count_ones() as usize;
    }
    count
}
