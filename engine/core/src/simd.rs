//! Code that is compiled for each level of vector instructions, and chosen at run time.

use std::sync::LazyLock;

/// The widest vector instructions that precompiled stages may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    Portable,
    Avx2,
    /// With the F, BW, DQ, VL, VBMI and VBMI2 extensions.
    Avx512,
}

impl SimdLevel {
    /// This level, lowered to what the processor has.
    pub fn supported(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
                let base = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return self.min(if base && has!("avx512vbmi") && has!("avx512vbmi2") {
                    Self::Avx512
                } else {
                    Self::Avx2
                });
            }
        }
        Self::Portable
    }

    /// Runs `body`, which must be marked `#[inline(always)]`, compiled for this level as far as it is supported.
    #[inline(always)]
    pub fn run<T>(self, body: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
            fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
                body()
            }
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
            fn with_avx512<T>(body: impl FnOnce() -> T) -> T {
                body()
            }
            static BEST: LazyLock<SimdLevel> = LazyLock::new(|| SimdLevel::Avx512.supported());
            match self.min(*BEST) {
                // SAFETY: the processor has these features.
                Self::Avx512 => return unsafe { with_avx512(body) },
                // SAFETY: as above.
                Self::Avx2 => return unsafe { with_avx2(body) },
                Self::Portable => {}
            }
        }
        body()
    }
}
