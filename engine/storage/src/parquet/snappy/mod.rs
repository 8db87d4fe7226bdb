//! Snappy decompression, which is most of the work of reading a typical Parquet file.
//!
//! Each element's position depends on the one before, so a plain decoder waits on a load for every few bytes. Where
//! the processor allows, elements are found 64 bytes at a time instead.

#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod windows;

use crate::simd::Simd;

/// Fills exactly `len` bytes of `output`, which needs 64 more to overwrite. `None` if the input is malformed.
pub(super) fn decompress(input: &[u8], output: &mut [u8], len: usize, simd: Simd) -> Option<()> {
    #[cfg(target_arch = "x86_64")]
    if simd.has_avx512() {
        // SAFETY: the processor has the features.
        return unsafe { avx512::decompress(input, output, len) };
    }
    let _ = simd;
    (snap::raw::Decoder::new().decompress(input, &mut output[..len]).ok()? == len).then_some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use sinter_core::SimdLevel;

    use super::*;

    /// Random bytes, repeats of earlier ones, and ascending integers.
    fn contents(parts: &[(u8, u16, u16)]) -> Vec<u8> {
        let mut bytes = vec![0];
        for &(kind, a, b) in parts {
            let (a, b) = (usize::from(a), usize::from(b));
            match kind {
                0 => bytes.extend((0..a % 90).map(|at| ((at * at * b) >> 3) as u8)),
                1 => bytes.extend((b..b + a % 300).flat_map(usize::to_le_bytes)),
                _ => {
                    let from = bytes.len() - 1 - b % bytes.len().min(if kind == 2 { 12 } else { usize::MAX });
                    (0..a % (8 * usize::from(kind))).for_each(|at| bytes.push(bytes[from + at]));
                    bytes.push(a as u8);
                }
            }
        }
        bytes
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn both_decoders_agree_on_whole_and_damaged_input(
            parts in prop::collection::vec((0u8..12, any::<u16>(), any::<u16>()), 0..600),
            flips in prop::collection::vec((any::<usize>(), any::<u8>()), 16),
        ) {
            let bytes = contents(&parts);
            let decode = |input: &[u8], level| {
                let mut output = vec![0; bytes.len() + 128];
                decompress(input, &mut output, bytes.len(), Simd::new(level)).map(|()| output[..bytes.len()].to_vec())
            };
            let whole = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
            prop_assert_eq!(decode(&whole, SimdLevel::Avx512), Some(bytes.clone()));
            for (at, bits) in flips {
                let mut damaged = whole.clone();
                damaged[at % whole.len()] ^= bits;
                prop_assert_eq!(decode(&damaged, SimdLevel::Avx512), decode(&damaged, SimdLevel::Portable));
            }
        }
    }
}
