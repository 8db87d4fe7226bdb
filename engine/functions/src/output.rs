//! Results that functions build in the batch's arena.

use bumpalo::Bump;
use sinter_core::{Datum, Result, bail};

use crate::Context;
use crate::cast::written_in;

pub(crate) const LARGEST_VALUE: usize = i32::MAX as usize;

/// What `write` appends to an empty buffer.
#[inline]
pub(crate) fn written<'a>(arena: &'a Bump, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Datum<'a>> {
    let mut outcome = Ok(());
    let bytes = written_in(arena, |out| outcome = write(out));
    outcome.map(|()| Datum::Bytes(bytes))
}

/// `parts` end to end.
#[inline]
pub(crate) fn joined<'a, 'p>(arena: &'a Bump, parts: impl IntoIterator<Item = &'p [u8], IntoIter: Clone>) -> Datum<'a> {
    let parts = parts.into_iter();
    let size = parts.clone().map(<[u8]>::len).sum();
    let mut out = bumpalo::collections::Vec::with_capacity_in(size, arena);
    parts.for_each(|part| out.extend_from_slice_copy(part));
    Datum::Bytes(out.into_bump_slice())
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
