//! Results that functions build in the batch's arena.

use std::mem::MaybeUninit;

use bumpalo::Bump;
use sinter_core::{Datum, Result, bail};

use crate::Context;
use crate::cast::written_in;
use crate::text::short::copy_mapped;

pub(crate) const LARGEST_VALUE: usize = i32::MAX as usize;

/// What `write` appends to an empty buffer.
#[inline]
pub(crate) fn written<'a>(arena: &'a Bump, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Datum<'a>> {
    let mut outcome = Ok(());
    let bytes = written_in(arena, |out| outcome = write(out));
    outcome.map(|()| Datum::Bytes(bytes))
}

/// `extend_from_slice` for bytes that are usually few.
#[inline(always)]
pub(crate) fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve(bytes.len());
    copy_mapped(out.spare_capacity_mut(), bytes, |byte| byte);
    // SAFETY: that many more have just been written.
    unsafe { out.set_len(out.len() + bytes.len()) };
}

/// A result whose largest size is known.
pub(crate) struct Filler<'a> {
    room: &'a mut [MaybeUninit<u8>],
    filled: usize,
}

impl<'a> Filler<'a> {
    #[inline(always)]
    pub fn new(arena: &'a Bump, size: usize) -> Self {
        Self { room: arena.alloc_slice_fill_copy(size, MaybeUninit::uninit()), filled: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.push_mapped(bytes, |byte| byte);
    }

    #[inline(always)]
    pub fn push_mapped(&mut self, bytes: &[u8], map: impl Fn(u8) -> u8) {
        copy_mapped(&mut self.room[self.filled..], bytes, map);
        self.filled += bytes.len();
    }

    /// `size` bytes of copies of `pattern`, the last of which may be cut short.
    #[inline]
    pub fn push_repeated(&mut self, pattern: &[u8], size: usize) {
        match pattern {
            [] => {}
            [byte] => {
                self.room[self.filled..][..size].fill(MaybeUninit::new(*byte));
                self.filled += size;
            }
            _ => (0..size).step_by(pattern.len()).for_each(|at| self.push(&pattern[..pattern.len().min(size - at)])),
        }
    }

    #[inline(always)]
    pub fn finish(self) -> &'a mut [u8] {
        // SAFETY: each push has written the bytes that it counted.
        unsafe { self.room[..self.filled].assume_init_mut() }
    }
}

/// `parts` end to end.
#[inline(always)]
pub(crate) fn joined<'a, 'p>(arena: &'a Bump, parts: impl IntoIterator<Item = &'p [u8], IntoIter: Clone>) -> Datum<'a> {
    let parts = parts.into_iter();
    let mut out = Filler::new(arena, parts.clone().map(<[u8]>::len).sum());
    for part in parts {
        out.push(part);
    }
    Datum::Bytes(out.finish())
}

/// Guards the functions whose results can be far larger than their arguments.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    memory_limit: usize,
}

impl Room {
    pub fn new(context: &Context) -> Self {
        Self { memory_limit: context.settings.memory_limit }
    }

    /// Refuses a result of `size` bytes before it is built.
    #[inline]
    pub fn check(self, arena: &Bump, size: usize) -> Result<()> {
        const NEGLIGIBLE: usize = 1024;
        if size <= NEGLIGIBLE { Ok(()) } else { self.check_large(arena, size) }
    }

    fn check_large(self, arena: &Bump, size: usize) -> Result<()> {
        if size > LARGEST_VALUE {
            bail!("EXCEED_LIMIT_LENGTH", "A value of {size} bytes is over the limit of 2 GiB.");
        }
        if arena.allocated_bytes() + size > self.memory_limit {
            let limit = self.memory_limit;
            bail!(
                "UNABLE_TO_ACQUIRE_MEMORY",
                "A batch with a value of {size} bytes is over the memory limit of {limit}."
            );
        }
        Ok(())
    }
}
