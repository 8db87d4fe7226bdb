//! Views of bytes.

/// The 16-byte cell of a string, binary or nested value. It does not own its bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct View {
    pub address: *const u8,
    /// Negative for NULL.
    pub len: i64,
}

// SAFETY: a view is only an address; reading through it is unsafe and the bytes are immutable.
unsafe impl Send for View {}
// SAFETY: as above.
unsafe impl Sync for View {}

impl View {
    pub const NULL: View = View { address: std::ptr::dangling(), len: -1 };

    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        Self { address: bytes.as_ptr(), len: bytes.len() as i64 }
    }

    /// `None` for NULL.
    ///
    /// # Safety
    /// The viewed bytes must live for `'a`.
    #[inline]
    pub unsafe fn get<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the caller vouches for the bytes.
        (self.len >= 0).then(|| unsafe { std::slice::from_raw_parts(self.address, self.len as usize) })
    }
}

/// A few bytes take two moves that overlap. Without a call, the cache misses of many strings overlap too.
#[inline(always)]
pub fn copy_short(from: &[u8], to: &mut [u8]) {
    #[inline(always)]
    fn ends<const N: usize>(from: &[u8], to: &mut [u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..last + N].copy_from_slice(&from[last..last + N]);
    }
    match from.len() {
        8..=16 => ends::<8>(from, to),
        4..8 => ends::<4>(from, to),
        17..=32 => ends::<16>(from, to),
        1 => to[0] = from[0],
        _ => to.copy_from_slice(from),
    }
}

/// Only a hint, so any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction, and it reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8)
    };
}
