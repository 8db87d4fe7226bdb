//! Finds the bytes that give CSV its structure, 64 at a time.

/// The separator, the quote, the escape, and both line breaks.
pub(super) type Specials = [u8; 5];

pub(super) struct Marks<'a> {
    text: &'a [u8],
    specials: Specials,
    base: usize,
    bits: u64,
}

impl<'a> Marks<'a> {
    /// The marks from `start` on.
    #[inline(always)]
    pub fn new(text: &'a [u8], start: usize, specials: Specials) -> Self {
        Self { text, specials, base: start, bits: bits(&text[start..], specials) }
    }

    /// There must be one, as there is before the end of a line.
    #[inline(always)]
    pub fn next(&mut self) -> usize {
        while self.bits == 0 {
            self.base += 64;
            self.bits = bits(&self.text[self.base..], self.specials);
        }
        let at = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        at
    }
}

#[inline(always)]
fn bits(text: &[u8], specials: Specials) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(block) = text.first_chunk::<64>() {
        use std::arch::x86_64::*;
        // SAFETY: every x86-64 processor has SSE2.
        let quarter = |bytes: __m128i| unsafe {
            let found = specials.map(|special| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(special as i8)));
            _mm_movemask_epi8(found.into_iter().fold(_mm_setzero_si128(), |all, one| _mm_or_si128(all, one))) as u16
        };
        return bytemuck::cast(bytemuck::cast::<_, [__m128i; 4]>(*block).map(quarter));
    }
    portable_bits(text, specials)
}

fn portable_bits(text: &[u8], specials: Specials) -> u64 {
    text.iter().take(64).enumerate().fold(0, |bits, (at, byte)| bits | u64::from(specials.contains(byte)) << at)
}
