//! Lists the bytes that give CSV its structure, a few thousand bytes ahead of their use.

use crate::simd::Simd;

const BLOCK: usize = 64;
/// At least this many marks are listed at a time.
const BATCH: usize = 1024;

/// The separator, the quote, the escape, and both line breaks.
pub(super) type Specials = [u8; 5];

/// Each method must be given the same text, until [`Self::restart`].
pub(super) struct Marks {
    specials: Specials,
    simd: Simd,
    /// Where each mark is and which byte it is. Both have room for two blocks more than the limit.
    places: Vec<u32>,
    bytes: Vec<u8>,
    limit: usize,
    /// The marks that are listed and not yet taken.
    next: usize,
    end: usize,
    scanned: usize,
}

impl Marks {
    /// For records that usually have `width` fields.
    pub fn new(specials: Specials, width: usize, simd: Simd) -> Self {
        let limit = BATCH + 2 * width;
        let (places, bytes) = (vec![0; limit + 2 * BLOCK], vec![0; limit + 2 * BLOCK]);
        Self { specials, simd, places, bytes, limit, next: 1, end: 1, scanned: 0 }
    }

    pub fn restart(&mut self) {
        (self.next, self.end, self.scanned) = (1, 1, 0);
    }

    /// Goes on from `start`, at which a record starts. No mark from there on may have been taken.
    #[inline]
    pub fn seek(&mut self, start: usize) {
        while self.next < self.end && (self.places[self.next] as usize) < start {
            self.next += 1;
        }
        self.scanned = self.scanned.max(start);
    }

    /// There must be one, as there is before the end of a line.
    #[inline(always)]
    pub fn next(&mut self, text: &[u8]) -> (usize, u8) {
        if self.next == self.end {
            self.list(text);
            assert!(self.next < self.end, "a line without an end");
        }
        self.next += 1;
        (self.places[self.next - 1] as usize, self.bytes[self.next - 1])
    }

    /// If the record at `start` has just `width` fields and no quote: the place before each, and then its end.
    /// The place before the text is `u32::MAX`. The marks are not taken.
    #[inline(always)]
    pub fn regular(&mut self, text: &[u8], start: usize, width: usize) -> Option<&[u32]> {
        if self.end - self.next < width {
            self.list(text);
            (self.end - self.next >= width).then_some(())?;
        }
        let (bytes, separators) = (&self.bytes[self.next..], u128::MAX / 255 * u128::from(self.specials[0]));
        let mut count = 0;
        let last = loop {
            match u128::from_le_bytes(*bytes[count..].first_chunk()?) ^ separators {
                0 if count < width => count += 16,
                others => break count + others.trailing_zeros() as usize / 8,
            }
        };
        (last + 1 == width && matches!(bytes[last], b'\n' | b'\r')).then_some(())?;
        self.places[self.next - 1] = (start as u32).wrapping_sub(1);
        Some(&self.places[self.next - 1..self.next + width])
    }

    /// Keeps the marks that are not taken, and adds more unless the text is at its end.
    #[inline(never)]
    fn list(&mut self, text: &[u8]) {
        if self.scanned >= text.len() {
            return;
        }
        self.places.copy_within(self.next..self.end, 1);
        self.bytes.copy_within(self.next..self.end, 1);
        (self.next, self.end) = (1, 1 + self.end - self.next);
        #[cfg(target_arch = "x86_64")]
        if self.simd.has_avx512() {
            // SAFETY: the processor has the features.
            unsafe { self.list_compressed(text) };
        }
        while self.end < self.limit && self.scanned < text.len() {
            let mut bits = bits(&text[self.scanned..], self.specials);
            while bits != 0 {
                let at = self.scanned + bits.trailing_zeros() as usize;
                (self.places[self.end], self.bytes[self.end]) = (at as u32, text[at]);
                (self.end, bits) = (self.end + 1, bits & (bits - 1));
            }
            self.scanned += BLOCK;
        }
    }

    /// Lists the marks of whole blocks.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    fn list_compressed(&mut self, text: &[u8]) {
        use std::arch::x86_64::*;

        use bytemuck::cast;

        let [a, b, c, d, e] = self.specials.map(|special| cast::<_, __m512i>([special; BLOCK]));
        let offsets: __m512i = cast(std::array::from_fn::<u8, BLOCK, _>(|offset| offset as u8));
        let (places, bytes, mut end, mut scanned) = (&mut self.places[..], &mut self.bytes[..], self.end, self.scanned);
        while let Some(block) = text[scanned..].first_chunk::<BLOCK>().filter(|_| end < self.limit) {
            let block: __m512i = cast(*block);
            let is = |special| _mm512_cmpeq_epi8_mask(block, special);
            let found = is(a) | is(b) | is(c) | is(d) | is(e);
            bytes[end..end + BLOCK].copy_from_slice(&cast::<_, [u8; BLOCK]>(_mm512_maskz_compress_epi8(found, block)));
            let quarters: [__m128i; 4] = cast(_mm512_maskz_compress_epi8(found, offsets));
            let (room, count) = (places[end..end + BLOCK].as_chunks_mut::<16>().0, found.count_ones() as usize);
            let mut widen = |quarter: usize| {
                room[quarter] =
                    cast(_mm512_add_epi32(_mm512_cvtepu8_epi32(quarters[quarter]), _mm512_set1_epi32(scanned as i32)))
            };
            widen(0);
            widen(1);
            if count > BLOCK / 2 {
                widen(2);
                widen(3);
            }
            (end, scanned) = (end + count, scanned + BLOCK);
        }
        (self.end, self.scanned) = (end, scanned);
    }

    /// Takes the marks of a regular record.
    #[inline(always)]
    pub fn pass(&mut self, width: usize) {
        self.next += width;
    }
}

/// A bit for each of the first 64 bytes that is special.
#[inline(always)]
fn bits(text: &[u8], specials: Specials) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(block) = text.first_chunk::<BLOCK>() {
        use std::arch::x86_64::*;
        let mut bits = 0;
        for (quarter, bytes) in bytemuck::cast::<_, [__m128i; 4]>(*block).into_iter().enumerate() {
            // SAFETY: every x86-64 processor has SSE2.
            let found = unsafe {
                let add = |all, special: &u8| _mm_or_si128(all, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(*special as i8)));
                _mm_movemask_epi8(specials.iter().fold(_mm_setzero_si128(), add))
            };
            bits |= u64::from(found as u16) << (16 * quarter);
        }
        return bits;
    }
    text.iter().take(BLOCK).enumerate().fold(0, |bits, (at, byte)| bits | u64::from(specials.contains(byte)) << at)
}
