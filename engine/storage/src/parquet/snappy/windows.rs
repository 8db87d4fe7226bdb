//! Finds the elements in 64 bytes of input at once, and queues them as copies that need no further decision.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::avx512::{COUNTING_MASK, COUNTING_WORD, Decoder};

const WINDOW: usize = 64;
/// An element takes at least two bytes.
const LANES: usize = WINDOW / 2;
const LONGEST: usize = 64;
/// Each step is taken for this many elements before the next, so that the processor overlaps their long latencies.
const QUEUED: usize = 256;
const ROOM: usize = QUEUED + LANES;
/// Stands for the next position after an element that is left to the plain decoder.
const STOP: i8 = -1;

pub(super) struct Queue {
    lens: [u16; ROOM],
    /// Zero for literals.
    distances: [u16; ROOM],
    /// Where each literal's tag is, from the first window on. For a copy it becomes the same as its target.
    origins: [u16; ROOM],
    /// From the first element's target on.
    targets: [u16; ROOM],
    sources: [usize; ROOM],
}

impl Queue {
    pub fn new() -> Self {
        Self { lens: [0; _], distances: [0; _], origins: [0; _], targets: [0; _], sources: [0; _] }
    }

    /// Decodes until an unusual element, a run of counting words, or near the end of the input.
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,bmi1,bmi2,popcnt")]
    pub fn decode(&mut self, decoder: &mut Decoder<'_>) -> Option<()> {
        let (mut window, mut entry, mut goes_on) = (decoder.read, _mm512_setzero_si512(), true);
        while goes_on {
            let (input, mut at, mut count, mut end) = (&decoder.input[window..], 0, 0, decoder.read - window);
            while goes_on && count < QUEUED {
                // A literal may start at the end of the window.
                let Some(bytes) = input[at..].first_chunk::<{ WINDOW + LONGEST + 1 }>() else {
                    goes_on = false;
                    break;
                };
                let found = Elements::find(bytes, entry);
                store(&mut self.lens, count, found.lens);
                store(&mut self.distances, count, found.distances);
                store(&mut self.origins, count, _mm512_add_epi16(found.starts, _mm512_set1_epi16(at as i16)));
                entry = _mm512_sub_epi8(found.exit, _mm512_set1_epi8(WINDOW as i8));
                (count, end, at) = (count + found.count, at + found.end, at + WINDOW);
                goes_on = found.end >= WINDOW && !starts_counting(&bytes[found.end..]);
            }
            decoder.written += self.run(count, input, decoder.output, decoder.written)?;
            (decoder.read, window) = (window + end, window + at);
        }
        Some(())
    }

    /// Makes the first `count` copies to `output` from `written` on, and returns their total length.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,bmi1,bmi2,popcnt")]
    fn run(&mut self, count: usize, input: &[u8], output: &mut [u8], written: usize) -> Option<usize> {
        let (mut total, mut longest) = (_mm512_setzero_si512(), _mm512_setzero_si512());
        for at in (0..count).step_by(LANES) {
            let live = _bzhi_u32(u32::MAX, (count - at).min(LANES) as u32);
            let (lens, distances) = (_mm512_maskz_mov_epi16(live, load(&self.lens, at)), load(&self.distances, at));
            let ends = prefix_sums(lens);
            let targets = _mm512_add_epi16(_mm512_sub_epi16(ends, lens), total);
            let reach = _mm512_adds_epu16(targets, _mm512_set1_epi16(written.min(0xffff) as i16));
            (_mm512_mask_cmpgt_epu16_mask(live, distances, reach) == 0).then_some(())?;
            let origins =
                _mm512_mask_mov_epi16(load(&self.origins, at), _mm512_test_epi16_mask(distances, distances), targets);
            store(&mut self.targets, at, targets);
            store(&mut self.origins, at, origins);
            total = _mm512_add_epi16(total, _mm512_permutexvar_epi16(_mm512_set1_epi16(LANES as i16 - 1), ends));
            longest = _mm512_max_epu16(longest, lens);
        }
        let total = _mm_extract_epi16::<0>(_mm512_castsi512_si128(total)) as usize;
        (written + total + LONGEST <= output.len()).then_some(())?;
        let output = output.as_mut_ptr().wrapping_add(written);
        let [literals, copies] =
            [input.as_ptr().wrapping_add(1), output].map(|base| _mm512_set1_epi64(base.expose_provenance() as i64));
        let fields = self.origins.as_chunks::<8>().0.iter().zip(self.distances.as_chunks::<8>().0);
        for (sources, (origins, distances)) in
            self.sources.as_chunks_mut::<8>().0.iter_mut().zip(fields).take(count.div_ceil(8))
        {
            let [origins, distances] = [origins, distances].map(|lanes| _mm512_cvtepu16_epi64(cast(*lanes)));
            let bases =
                _mm512_mask_sub_epi64(literals, _mm512_test_epi64_mask(distances, distances), copies, distances);
            *sources = cast(_mm512_add_epi64(bases, origins));
        }
        let (sources, is_within) =
            (&self.sources[..count], |len| _mm512_cmpgt_epu16_mask(longest, _mm512_set1_epi16(len)) == 0);
        // SAFETY: each source lies in the input or the written output, and `LONGEST` bytes after it and after each
        // target are within their buffers, as checked above. No copy is longer than its distance.
        unsafe {
            match () {
                _ if is_within(16) => copy::<__m128i>(sources, &self.targets, output),
                _ if is_within(32) => copy::<__m256i>(sources, &self.targets, output),
                _ => copy::<__m512i>(sources, &self.targets, output),
            }
        }
        Some(total)
    }
}

#[inline(always)]
fn load(lanes: &[u16], at: usize) -> __m512i {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&lanes[at..at + LANES]))
}

#[inline(always)]
fn store(lanes: &mut [u16], at: usize, vector: __m512i) {
    lanes[at..at + LANES].copy_from_slice(&cast::<_, [u16; LANES]>(vector));
}

/// Each copy moves a whole `Chunk`, and the next overwrites what was too much.
///
/// # Safety
/// A `Chunk` must be readable at each source, and writable at each target after `output`.
#[inline(always)]
unsafe fn copy<Chunk>(sources: &[usize], targets: &[u16], output: *mut u8) {
    for (&source, &target) in sources.iter().zip(targets) {
        // SAFETY: the caller vouches for both.
        unsafe {
            let chunk = std::ptr::with_exposed_provenance::<Chunk>(source).read_unaligned();
            output.add(target.into()).cast::<Chunk>().write_unaligned(chunk);
        }
    }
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
    count: usize,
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
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,popcnt")]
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
        let before_last = _mm512_cmpneq_epi16_mask(starts, last).count_ones() as usize;
        let (count, end) = match first_byte(exit) {
            exit if exit == STOP as u8 => (before_last, first_byte(last)),
            exit => (before_last + 1, exit),
        };
        const LOW_BYTES: u64 = 0x5555_5555_5555_5555;
        let literals = _mm512_testn_epi16_mask(_mm512_permutexvar_epi8(starts, tags), _mm512_set1_epi16(3));
        let distances = _mm512_mask_permutexvar_epi8(_mm512_permutexvar_epi8(starts, high), LOW_BYTES, starts, load(1));
        Self {
            count,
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
