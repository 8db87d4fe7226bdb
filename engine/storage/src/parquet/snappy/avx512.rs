//! The decoder for processors with byte permutes. What the vector pass leaves is decoded element by element.

use super::windows::Queue;
use crate::parquet::thrift::varint;

/// Short elements are copied as this many bytes.
const CHUNK: usize = 16;
/// A vector pass that ends within this many bytes did not pay for its start.
const SHORT_PASS: usize = 48;
/// Such passes are tried ever more rarely, down to once in this many bytes.
const LONGEST_PLAIN: usize = 512;

/// After a run of counting words, the next is looked for this many elements on.
const COUNTING_GAP: usize = 4;

pub(super) struct Decoder<'a> {
    pub input: &'a [u8],
    pub output: &'a mut [u8],
    pub read: usize,
    pub written: usize,
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,bmi1,bmi2,popcnt")]
pub(super) fn decompress(input: &[u8], output: &mut [u8], len: usize) -> Option<()> {
    let mut decoder = Decoder { input, output, read: 0, written: 0 };
    (varint(input, &mut decoder.read)? == len as u64).then_some(())?;
    let (mut queue, mut plain_bytes, mut since_counting) = (Queue::new(), 1, COUNTING_GAP);
    while decoder.read < input.len() {
        since_counting = if decoder.counting_words() > 1 { 0 } else { since_counting + 1 };
        if since_counting < COUNTING_GAP {
            plain_bytes = 1;
        } else {
            let start = decoder.read;
            queue.decode(&mut decoder)?;
            plain_bytes = if decoder.read - start < SHORT_PASS { (2 * plain_bytes).min(LONGEST_PLAIN) } else { 1 };
        }
        decoder.elements(input.len().min(decoder.read + plain_bytes))?;
    }
    (decoder.written == len).then_some(())
}

/// A literal of one byte and then a copy of seven from eight back, as it stands in four bytes of input.
pub(super) const COUNTING_MASK: u32 = 0xffff_00ff;
pub(super) const COUNTING_WORD: u32 = 0x080d_0000;

impl Decoder<'_> {
    /// Ascending 64-bit integers mostly differ from the one before in their first byte alone. Each would have to wait
    /// for the two stores before it, so the last is kept in a register.
    #[inline]
    fn counting_words(&mut self) -> usize {
        let (done, room) = self.output.split_at_mut(self.written);
        let Some(last) = done.last_chunk() else { return 0 };
        let (upper, mut count) = (u64::from_le_bytes(*last) & !0xff, 0);
        for (pair, word) in self.input[self.read..].as_chunks().0.iter().zip(room.as_chunks_mut().0) {
            if u32::from_le_bytes(*pair) & COUNTING_MASK != COUNTING_WORD {
                break;
            }
            *word = (upper | u64::from(pair[1])).to_le_bytes();
            count += 1;
        }
        (self.read, self.written) = (self.read + 4 * count, self.written + 8 * count);
        count
    }

    /// Decodes the elements that start before `end`.
    fn elements(&mut self, end: usize) -> Option<()> {
        let (input, output, mut read, mut written) = (self.input, &mut *self.output, self.read, self.written);
        while read < end {
            let (tag, rest) = input[read..].split_first()?;
            let (upper, kind) = (usize::from(tag >> 2), tag & 3);
            let number = |len: usize| match rest.first_chunk() {
                Some(word) => Some((u32::from_le_bytes(*word) & (u32::MAX >> (32 - 8 * len))) as usize),
                None => Some(rest.get(..len)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))),
            };
            if kind == 0 {
                let (extra, len) = if upper < 60 { (0, upper + 1) } else { (upper - 59, number(upper - 59)? + 1) };
                match (rest.first_chunk::<CHUNK>(), output[written..].first_chunk_mut()) {
                    (Some(chunk), Some(room)) if upper < CHUNK => *room = *chunk,
                    _ => output.get_mut(written..written + len)?.copy_from_slice(rest.get(extra..extra + len)?),
                }
                (read, written) = (read + 1 + extra + len, written + len);
            } else {
                let extra = 1 << (kind - 1);
                let (len, high) = if kind == 1 { (4 + (upper & 7), upper >> 3 << 8) } else { (upper + 1, 0) };
                copy_back(output, written, high | number(extra)?, len)?;
                (read, written) = (read + 1 + extra, written + len);
            }
        }
        (self.read, self.written) = (read, written);
        Some(())
    }
}

#[inline(always)]
fn copy_back(output: &mut [u8], at: usize, distance: usize, len: usize) -> Option<()> {
    let from = at.checked_sub(distance).filter(|_| distance > 0)?;
    if len <= distance.min(CHUNK) && at + CHUNK <= output.len() {
        output.copy_within(from..from + CHUNK, at);
        return Some(());
    }
    let (span, mut done) = (output.get_mut(from..at + len)?, 0);
    // A copy that overlaps itself repeats a pattern, which doubles with each step.
    while done < len {
        let step = (distance + done).min(len - done);
        span.copy_within(..step, distance + done);
        done += step;
    }
    Some(())
}
