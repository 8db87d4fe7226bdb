//! Finds the elements in 64 bytes of input at once, and queues them as copies that need no further decision.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::avx512::{COUNTING_MASK, COUNTING_WORD, Decoder};

const WINDOW: usize = 64;
/// An element takes at least two bytes.
const LANES: usize = WINDOW / 2;
const LONGEST: usize = 64;
/// Copies are made once this many are queued.
const QUEUED: usize = 96;
/// Stands for the next position after an element that is left to the plain decoder.
const STOP: i8 = -1;

struct Queue {
    sources: [*const u8; QUEUED + LANES],
    /// From the first queued copy's target on.
    targets: [u16; QUEUED + LANES],
}

/// Decodes until an unusual element, a run of counting words, or near the end of the input or the output.
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,bmi1,bmi2,popcnt")]
pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<()> {
    let (input, room, output) = (decoder.input, decoder.output.len(), decoder.output.as_mut_ptr());
    let mut queue = Queue { sources: [std::ptr::null(); _], targets: [0; _] };
    let (mut window, mut entry, mut goes_on) = (decoder.read, _mm512_setzero_si512(), true);
    while goes_on {
        let (mut count, mut pending, mut longest) = (0, 0, _mm512_setzero_si512());
        while goes_on && count < QUEUED {
            // A literal may start at the end of the window, and each copy may move the longest length.
            let fits = decoder.written + pending + (LANES + 1) * LONGEST <= room;
            let Some(bytes) = input[window..].first_chunk::<{ WINDOW + LONGEST + 1 }>().filter(|_| fits) else {
                goes_on = false;
                break;
            };
            let found = Elements::find(bytes, entry);
            let lens = _mm512_maskz_mov_epi16(found.live, found.lens);
            let ends = prefix_sums(lens);
            let targets = _mm512_add_epi16(_mm512_sub_epi16(ends, lens), _mm512_set1_epi16(pending as i16));
            let reach = _mm512_adds_epu16(targets, _mm512_set1_epi16(decoder.written.min(0xffff) as i16));
            if _mm512_mask_cmpgt_epu16_mask(found.live, found.distances, reach) != 0 {
                return None;
            }
            queue.push(count, &found, targets, bytes.as_ptr(), output.wrapping_add(decoder.written));
            longest = _mm512_max_epu16(longest, lens);
            count += found.live.count_ones() as usize;
            pending += _mm_extract_epi16::<7>(_mm512_extracti32x4_epi32::<3>(ends)) as usize;
            (entry, decoder.read) = (_mm512_sub_epi8(found.exit, _mm512_set1_epi8(WINDOW as i8)), window + found.end);
            window += WINDOW;
            goes_on = found.end >= WINDOW && !starts_counting(&input[decoder.read..]);
        }
        let is_within = |len: i16| _mm512_cmpgt_epu16_mask(longest, _mm512_set1_epi16(len)) == 0;
        // SAFETY: each source lies in the input or the written output, as checked above, and `LONGEST` bytes after
        // it and after each target are within their buffers. No copy is longer than its distance.
        unsafe {
            let start = output.add(decoder.written);
            match () {
                _ if is_within(16) => queue.run::<__m128i>(count, start),
                _ if is_within(32) => queue.run::<__m256i>(count, start),
                _ => queue.run::<__m512i>(count, start),
            }
        }
        decoder.written += pending;
    }
    Some(())
}

#[inline]
fn starts_counting(input: &[u8]) -> bool {
    const FOUR_TIMES: u128 = 0x0000_0001_0000_0001_0000_0001_0000_0001;
    let (mask, words) = (FOUR_TIMES * COUNTING_MASK as u128, FOUR_TIMES * COUNTING_WORD as u128);
    // The run may be entered at a literal or at a copy.
    input
        .first_chunk()
        .map(|bytes| u128::from_le_bytes(*bytes))
        .is_some_and(|bytes| bytes & mask == words || bytes.rotate_right(16) & mask == words)
}

/// The elements that start in a window, one in each 16-bit lane.
struct Elements {
    live: __mmask32,
    literals: __mmask32,
    starts: __m512i,
    lens: __m512i,
    /// Zero for literals.
    distances: __m512i,
    /// Where the first element that is not among them starts.
    end: usize,
    /// The same in each byte, unless that element is unusual.
    exit: __m512i,
}

impl Elements {
    /// Each byte of `entry` is the position of the first.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi")]
    fn find(bytes: &[u8; WINDOW + LONGEST + 1], entry: __m512i) -> Self {
        let byte = |value: i8| _mm512_set1_epi8(value);
        let load = |at: usize| bytemuck::pod_read_unaligned::<__m512i>(&bytes[at..at + WINDOW]);
        let positions: __m512i = cast(std::array::from_fn::<u8, WINDOW, _>(|at| at as u8));
        // First, what each byte would mean if an element started there.
        let (tags, kinds) = (load(0), _mm512_and_si512(load(0), byte(3)));
        let upper = _mm512_and_si512(_mm512_srli_epi16::<2>(tags), byte(63));
        let (is_literal, is_short) = (_mm512_testn_epi8_mask(tags, byte(3)), _mm512_cmpeq_epi8_mask(kinds, byte(1)));
        let lens =
            _mm512_mask_add_epi8(_mm512_add_epi8(upper, byte(1)), is_short, _mm512_and_si512(upper, byte(7)), byte(4));
        let high = _mm512_mask_mov_epi8(load(2), is_short, _mm512_and_si512(_mm512_srli_epi16::<5>(tags), byte(7)));
        let overlaps = _mm512_mask_cmplt_epu8_mask(_mm512_testn_epi8_mask(high, high), load(1), lens) & !is_literal;
        let unusual =
            overlaps | _mm512_cmpeq_epi8_mask(kinds, byte(3)) | _mm512_mask_cmpgt_epu8_mask(is_literal, lens, byte(60));
        let after = _mm512_add_epi8(_mm512_add_epi8(positions, byte(1)), _mm512_mask_mov_epi8(kinds, is_literal, lens));
        let after = _mm512_mask_mov_epi8(after, unusual, byte(STOP));
        // Then lane `n` follows `n` links, a bit of `n` at a time. The window's last element links to itself.
        let mut links = _mm512_mask_mov_epi8(positions, _mm512_cmplt_epu8_mask(after, byte(WINDOW as i8)), after);
        let mut starts = entry;
        for lanes in [
            0xcccc_cccc_cccc_cccc,
            0xf0f0_f0f0_f0f0_f0f0,
            0xff00_ff00_ff00_ff00,
            0xffff_0000_ffff_0000,
            0xffff_ffff_0000_0000,
        ] {
            starts = _mm512_mask_permutexvar_epi8(starts, lanes, starts, links);
            links = _mm512_permutexvar_epi8(links, links);
        }
        let (last, exit) = (
            _mm512_permutexvar_epi8(entry, links),
            _mm512_permutexvar_epi8(entry, _mm512_permutexvar_epi8(links, after)),
        );
        let first_byte = |vector| _mm_cvtsi128_si32(_mm512_castsi512_si128(vector)) as u8;
        let before_last = _mm512_cmpneq_epi16_mask(starts, last);
        let (live, end) = match first_byte(exit) {
            exit if exit == STOP as u8 => (before_last, first_byte(last)),
            exit => (before_last << 1 | 1, exit),
        };
        const LOW_BYTES: u64 = 0x5555_5555_5555_5555;
        let literals = _mm512_testn_epi16_mask(_mm512_permutexvar_epi8(starts, tags), _mm512_set1_epi16(3));
        let distances = _mm512_mask_permutexvar_epi8(_mm512_permutexvar_epi8(starts, high), LOW_BYTES, starts, load(1));
        Self {
            live,
            literals,
            starts: _mm512_srli_epi16::<8>(starts),
            lens: _mm512_maskz_permutexvar_epi8(LOW_BYTES, starts, lens),
            distances: _mm512_maskz_mov_epi16(!literals, distances),
            end: end.into(),
            exit,
        }
    }
}

/// Each 16-bit lane plus all those below it.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn prefix_sums(lanes: __m512i) -> __m512i {
    let zero = _mm512_setzero_si512();
    let pairs = _mm512_add_epi16(lanes, _mm512_slli_epi64::<16>(lanes));
    let fours = _mm512_add_epi16(pairs, _mm512_slli_epi64::<32>(pairs));
    let totals = _mm512_shufflehi_epi16::<0xff>(_mm512_shufflelo_epi16::<0xff>(fours));
    let mut sums = _mm512_add_epi16(totals, _mm512_alignr_epi64::<7>(totals, zero));
    sums = _mm512_add_epi16(sums, _mm512_alignr_epi64::<6>(sums, zero));
    sums = _mm512_add_epi16(sums, _mm512_alignr_epi64::<4>(sums, zero));
    _mm512_add_epi16(_mm512_sub_epi16(fours, totals), sums)
}

impl Queue {
    /// Writes all lanes from `at` on.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn push(&mut self, at: usize, found: &Elements, targets: __m512i, window: *const u8, output: *const u8) {
        self.targets[at..at + LANES].copy_from_slice(&cast::<_, [u16; LANES]>(targets));
        let origins: [__m128i; 4] = cast(_mm512_mask_mov_epi16(targets, found.literals, found.starts));
        let distances: [__m128i; 4] = cast(found.distances);
        let [literal, output] =
            [window.wrapping_add(1), output].map(|base| _mm512_set1_epi64(base.expose_provenance() as i64));
        for (part, sources) in self.sources[at..at + LANES].as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let bases = _mm512_mask_mov_epi64(output, (found.literals >> (8 * part)) as u8, literal);
            let offsets =
                _mm512_sub_epi64(_mm512_cvtepu16_epi64(origins[part]), _mm512_cvtepu16_epi64(distances[part]));
            *sources = cast::<_, [usize; 8]>(_mm512_add_epi64(bases, offsets)).map(std::ptr::with_exposed_provenance);
        }
    }

    /// Each copy moves a whole `Chunk`, and the next overwrites what was too much.
    ///
    /// # Safety
    /// A `Chunk` must be readable at each of the first `count` sources, and writable at each target after `output`.
    #[inline(always)]
    unsafe fn run<Chunk>(&self, count: usize, output: *mut u8) {
        for (source, target) in self.sources[..count].iter().zip(&self.targets) {
            // SAFETY: the caller vouches for both.
            unsafe {
                output
                    .add(usize::from(*target))
                    .cast::<Chunk>()
                    .write_unaligned(source.cast::<Chunk>().read_unaligned())
            };
        }
    }
}
