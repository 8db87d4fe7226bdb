//! The encoding of levels and dictionary indices: runs of one value, and runs of bit-packed values.

use sinter_core::Result;

use super::thrift::varint;
use super::unpack::{bits_at, unpack};
use crate::simd::Simd;
use crate::source::damaged;

/// A position in a page. Each method is given the page, with its slack.
#[derive(Clone, Copy, Default)]
pub(super) struct Hybrid {
    /// The next run's header.
    next: usize,
    end: usize,
    pub width: usize,
    run: Run,
    left: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Run {
    Repeated(u32),
    /// From this bit of the page on.
    Packed(usize),
}

impl Default for Run {
    fn default() -> Self {
        Self::Repeated(0)
    }
}

impl Hybrid {
    /// `width` is at most 32.
    pub fn new(bytes: std::ops::Range<usize>, width: usize) -> Self {
        Self { next: bytes.start, end: bytes.end, width, run: Run::default(), left: 0 }
    }

    /// Single bits without any header, as plain booleans are.
    pub fn bits(bytes: std::ops::Range<usize>) -> Self {
        Self { next: bytes.end, end: bytes.end, width: 1, run: Run::Packed(bytes.start * 8), left: bytes.len() * 8 }
    }

    /// Consumes up to `most` values of one run, and tells how many. Packed values lie within the page.
    #[inline(always)]
    pub fn take(&mut self, page: &[u8], most: usize) -> Result<(Run, usize)> {
        while self.left == 0 {
            self.start_run(page).ok_or_else(|| damaged("a page has fewer values than its header says"))?;
        }
        let (run, count) = (self.run, most.min(self.left));
        self.left -= count;
        if let Run::Packed(bit) = &mut self.run {
            *bit += count * self.width;
        }
        Ok((run, count))
    }

    #[inline(always)]
    fn start_run(&mut self, page: &[u8]) -> Option<()> {
        let header = varint(&page[..self.end], &mut self.next)? as u32 as usize;
        let available = self.end - self.next;
        if header & 1 == 0 || self.width == 0 {
            let len = self.width.div_ceil(8);
            (len <= available).then_some(())?;
            self.run = Run::Repeated(bits_at(page, self.next * 8, self.width) as u32);
            self.left = if header & 1 == 0 { header >> 1 } else { (header >> 1) * 8 };
            self.next += len;
        } else {
            let len = (header >> 1) * self.width;
            self.run = Run::Packed(self.next * 8);
            // Some writers leave the padding out of the last group.
            self.left = if len <= available { (header >> 1) * 8 } else { available * 8 / self.width };
            self.next += len.min(available);
        }
        Some(())
    }

    pub fn skip(&mut self, page: &[u8], mut count: usize) -> Result<()> {
        while count > 0 {
            count -= self.take(page, count)?.1;
        }
        Ok(())
    }

    /// Decodes `count` values. `values` must have room for eight more.
    #[inline(always)]
    pub fn read(&mut self, page: &[u8], count: usize, values: &mut [u32], simd: Simd) -> Result<()> {
        let mut done = 0;
        while done < count {
            let (run, len) = self.take(page, count - done)?;
            let groups = values[done..done + len.next_multiple_of(8)].as_chunks_mut::<8>().0;
            match run {
                Run::Repeated(value) => groups.fill([value; 8]),
                Run::Packed(bit) => unpack(page, bit, self.width, groups, simd),
            }
            done += len;
        }
        Ok(())
    }

    /// Fills `levels`, none of which may be above `greatest`.
    pub fn read_levels(&mut self, page: &[u8], levels: &mut [u8], greatest: u8, simd: Simd) -> Result<()> {
        const BLOCK: usize = 1024;
        simd.run(
            #[inline(always)]
            || {
                let (mut decoded, mut highest) = ([0; BLOCK + 8], 0);
                for block in levels.chunks_mut(BLOCK) {
                    self.read(page, block.len(), &mut decoded, simd)?;
                    for (level, wide) in block.iter_mut().zip(&decoded) {
                        (*level, highest) = (*wide as u8, highest.max(*wide));
                    }
                }
                if highest > greatest.into() { Err(damaged("a level is deeper than its column")) } else { Ok(()) }
            },
        )
    }

    /// Decodes `count` values of one bit, and returns how many are set. If all are, `words` may be left as it was.
    #[inline(always)]
    pub fn read_bitmap(&mut self, page: &[u8], count: usize, words: &mut [u64]) -> Result<usize> {
        const STEP: usize = 56;
        let (mut done, mut pending) = (0, 0u64);
        while done < count {
            let (run, len) = self.take(page, count - done)?;
            if matches!(run, Run::Repeated(1)) && len == count {
                return Ok(count);
            }
            let mut offset = 0;
            while offset < len {
                let step = STEP.min(len - offset);
                let bits = match run {
                    Run::Repeated(value) => u64::from(value).wrapping_neg() & ((1 << step) - 1),
                    Run::Packed(bit) => bits_at(page, bit + offset, step),
                };
                let used = done % 64;
                pending |= bits << used;
                words[done / 64] = pending;
                if used + step >= 64 {
                    pending = bits >> 1 >> (63 - used);
                }
                (done, offset) = (done + step, offset + step);
            }
        }
        words[count / 64] = pending;
        Ok(words[..=count / 64].iter().map(|word| word.count_ones() as usize).sum())
    }
}
