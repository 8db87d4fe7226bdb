//! Proof that vector instructions may be used.

use sinter_core::SimdLevel;

/// The vector instructions that are allowed, and that the processor is known to have.
#[derive(Clone, Copy)]
pub(crate) struct Simd(SimdLevel);

impl Simd {
    pub fn new(allowed: SimdLevel) -> Self {
        Self(allowed.supported())
    }

    /// See [`SimdLevel::run`].
    #[inline(always)]
    pub fn run<T>(self, body: impl FnOnce() -> T) -> T {
        self.0.run(body)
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
