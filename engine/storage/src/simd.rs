//! Run-time dispatch for loops that the compiler vectorizes.

use sinter_core::SimdLevel;

/// The vector instructions that are allowed, and that the processor is known to have.
#[derive(Clone, Copy)]
pub(crate) struct Simd(SimdLevel);

impl Simd {
    pub fn new(allowed: SimdLevel) -> Self {
        Self(allowed.supported())
    }

    /// With BMI1, BMI2 and POPCNT.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.0 >= SimdLevel::Avx2
    }

    /// With the BW, DQ, VL, VBMI and VBMI2 extensions.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn has_avx512(self) -> bool {
        self.0 >= SimdLevel::Avx512
    }
}

/// Runs `body`, which must be marked `#[inline(always)]`, compiled for AVX2 if that is allowed.
#[inline(always)]
pub(crate) fn vectorized<T>(simd: Simd, body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if simd.has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor has these features.
        return unsafe { with_avx2(body) };
    }
    let _ = simd;
    body()
}
