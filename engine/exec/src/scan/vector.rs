//! Tests on whole batches of cells. The loops are written once, and compiled for each level of vector instructions.

use std::sync::Arc;

use sinter_core::{Cell, SimdLevel};

use crate::keyset::{KeySet, Members, bloom_bits};
use crate::rows::prefetch;

/// Masks and lists have room for this many more rows than their batch.
pub(super) const SLACK: usize = 64;
const PIECE: usize = 512;
/// The processor's own prefetching is slow to start on a column that is read in turns with others.
pub(super) const AHEAD: usize = 4096;

/// Passes the rows whose operand lies from `low` to `high`, counting upward and around, and is among `keys`.
#[derive(Clone)]
pub(super) struct CellTest {
    pub operand: Operand,
    pub cell: Cell,
    pub low: i64,
    pub high: i64,
    /// Only for a plain cell. They cover the range.
    pub keys: Option<Arc<KeySet>>,
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Cell,
    /// The cell's [`ordered_bits`].
    Double,
    /// The cell less that of another column of the same width.
    Minus(usize),
}

#[inline(always)]
pub(super) fn ordered_bits(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

trait Lane: Copy + Into<i64> {
    fn wrap(value: i64) -> Self;
    fn minus(self, other: Self) -> Self;
    fn is_at_most_unsigned(self, other: Self) -> bool;
}

macro_rules! lanes {
    ($($lane:ty),*) => {$(
        impl Lane for $lane {
            #[inline(always)]
            fn wrap(value: i64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn is_at_most_unsigned(self, other: Self) -> bool {
                self.cast_unsigned() <= other.cast_unsigned()
            }
        }
    )*};
}
lanes!(i8, i16, i32, i64);

/// Evaluates `$body` with `$lane` as the integer type of `$width` bytes, compiled for `$simd`.
macro_rules! dispatch {
    ($simd:expr, $width:expr, $lane:ident => $body:expr) => {
        dispatch!($simd, $width, $lane => $body; 1 i8, 2 i16, 4 i32, _ i64)
    };
    ($simd:expr, $width:expr, $lane:ident => $body:expr; $($size:tt $int:ty),*) => {
        match $width {$($size => {
            type $lane = $int;
            $simd.run(#[inline(always)] || $body)
        })*}
    };
}

impl CellTest {
    pub fn other_column(&self) -> Option<usize> {
        if let Operand::Minus(other) = self.operand { Some(other) } else { None }
    }

    /// The time for a row, roughly in cycles.
    pub fn cost(&self) -> f32 {
        let reading = (self.cell.width * (1 + usize::from(self.other_column().is_some()))) as f32 / 4.0;
        let misses = |bytes: usize| (bytes as f32 / 1e6).min(4.0);
        match self.keys.as_deref().map(|keys| &keys.members) {
            Some(Members::Bitmap(bits)) if bits.len() <= 256 => reading + 0.3,
            Some(Members::Bitmap(bits)) => reading + 1.5 + misses(bits.len()),
            Some(Members::Bloom { words, .. }) => reading + 4.0 + misses(words.len()),
            _ => reading,
        }
    }

    pub fn prefers_list(&self, left: usize, rows: usize, simd: SimdLevel) -> bool {
        match self.keys.as_deref().map(|keys| &keys.members) {
            Some(Members::Bitmap(bits)) if simd == SimdLevel::Avx512 && self.cell.width <= 4 => {
                left * if bits.len() <= 256 { 8 } else { 2 } < rows
            }
            Some(_) => true,
            None => left * 32 < rows * self.cell.width,
        }
    }

    /// Clears the bytes of `mask` for the rows that fail, and counts those that are still set.
    ///
    /// # Safety
    /// `cells` and `others` must hold `rows` cells and padding, and the test must not prefer a list.
    pub unsafe fn mark(
        &self,
        cells: *const u8,
        others: *const u8,
        mask: &mut [u8],
        rows: usize,
        simd: SimdLevel,
    ) -> usize {
        #[cfg(target_arch = "x86_64")]
        if let Some(keys @ KeySet { members: Members::Bitmap(bits), .. }) = self.keys.as_deref() {
            let first_bit = (self.low + self.cell.base - keys.min) as u32;
            // SAFETY: only with AVX-512 does a bitmap not prefer a list, and it covers the range.
            return unsafe { super::avx512::mark_members(self, cells, bits, first_bit, mask, rows) };
        }
        let mask = &mut mask[..rows];
        dispatch!(simd, self.cell.width, T => {
            // SAFETY: the caller's word.
            let [cells, others] = [cells, others].map(|start| unsafe { std::slice::from_raw_parts(start.cast::<T>(), rows) });
            let (low, span) = (T::wrap(self.low), T::wrap(self.high.wrapping_sub(self.low)));
            let passes = |value: T| u8::from(value.minus(low).is_at_most_unsigned(span));
            for (piece, marks) in mask.chunks_mut(PIECE).enumerate() {
            let (cells, others) = (&cells[piece * PIECE..], &others[piece * PIECE..]);
            for line in (0..PIECE * size_of::<T>()).step_by(64) {
                [cells, others].into_iter().for_each(|cells| prefetch(cells.as_ptr() as usize + line + AHEAD));
            }
            let rows = marks.iter_mut().zip(cells);
            match self.operand {
                Operand::Cell => rows.for_each(|(mark, cell)| *mark &= passes(*cell)),
                Operand::Double => rows.for_each(|(mark, cell)| *mark &= passes(T::wrap(ordered_bits(widen(*cell))))),
                Operand::Minus(_) => rows.zip(others).for_each(|((mark, a), b)| *mark &= passes(a.minus(*b))),
            }
            }
            usize::from(mask.iter().fold(0u16, |count, mark| count.wrapping_add((*mark).into())))
        })
    }

    /// Moves the rows that pass to the front of `list`, and counts them.
    ///
    /// # Safety
    /// `cells` and `others` must hold a cell for each listed row.
    pub unsafe fn keep(&self, cells: *const u8, others: *const u8, list: &mut [u16], simd: SimdLevel) -> usize {
        dispatch!(simd, self.cell.width, T => {
            // SAFETY: the caller's word.
            let read = |start: *const u8, row: u16| unsafe { start.cast::<T>().add(row.into()).read() };
            let (low, span) = (T::wrap(self.low), T::wrap(self.high.wrapping_sub(self.low)));
            let passes = |value: T| value.minus(low).is_at_most_unsigned(span);
            let base = self.cell.base;
            match (self.operand, self.keys.as_deref()) {
                (_, Some(KeySet { members: Members::Bitmap(bits), min, max, .. })) => {
                    let (words, origin) = (bits.address().cast::<u64>(), min.wrapping_sub(base));
                    // The clear bit after the last stands for everything outside.
                    let outside = max.abs_diff(*min) + 1;
                    let null_may_be_member = origin < self.low;
                    let is_member = |cell: T| {
                        let bit = (widen(cell).wrapping_sub(origin) as u64).min(outside);
                        // SAFETY: a bitmap has a window's room after its last bit.
                        unsafe { words.add(bit as usize / 64).read() >> (bit % 64) & 1 == 1 }
                    };
                    match null_may_be_member {
                        true => retain(list, |row| is_member(read(cells, row)) & passes(read(cells, row))),
                        false => retain(list, |row| is_member(read(cells, row))),
                    }
                }
                (_, Some(KeySet { members: Members::Bloom { words, shift }, .. })) => {
                    let words = words.address().cast::<u64>();
                    retain(list, |row| {
                        let (index, bits) = bloom_bits(widen(read(cells, row)).wrapping_add(base), *shift);
                        // SAFETY: the shift leaves an index within the filter.
                        (unsafe { words.add(index).read() } & bits == bits) & passes(read(cells, row))
                    })
                }
                (Operand::Cell, _) => retain(list, |row| passes(read(cells, row))),
                (Operand::Double, _) => retain(list, |row| passes(T::wrap(ordered_bits(widen(read(cells, row)))))),
                (Operand::Minus(_), _) => retain(list, |row| passes(read(cells, row).minus(read(others, row)))),
            }
        })
    }
}

#[inline(always)]
fn widen(lane: impl Lane) -> i64 {
    lane.into()
}

/// Without a branch, so that no outcome is mispredicted and cache misses overlap.
#[inline(always)]
pub(super) fn retain(list: &mut [u16], passes: impl Fn(u16) -> bool) -> usize {
    let mut kept = 0;
    for at in 0..list.len() {
        let row = list[at];
        // SAFETY: `kept` is at most `at`.
        unsafe { *list.get_unchecked_mut(kept) = row };
        kept += usize::from(passes(row));
    }
    kept
}

/// For each byte, the positions of its set bits.
static SET_BITS: [[u16; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut rest, mut count) = (byte, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros() as u16;
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// Lists the rows whose bytes in `mask` are set.
pub(super) fn list_marked(mask: &mut [u8], rows: usize, list: &mut [u16], simd: SimdLevel) {
    mask[rows..rows + SLACK].fill(0);
    let mask = &mask[..rows.next_multiple_of(SLACK)];
    #[cfg(target_arch = "x86_64")]
    if simd == SimdLevel::Avx512 {
        // SAFETY: the level is one that the processor supports.
        return unsafe { super::avx512::list_marked(mask, list) };
    }
    simd.run(
        #[inline(always)]
        || {
            let mut count = 0;
            for (first, marks) in (0u16..).step_by(8).zip(mask.as_chunks::<8>().0) {
                let bits = (u64::from_le_bytes(*marks).wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize;
                list[count..count + 8].copy_from_slice(&SET_BITS[bits].map(|offset| first.wrapping_add(offset)));
                count += bits.count_ones() as usize;
            }
        },
    );
}
