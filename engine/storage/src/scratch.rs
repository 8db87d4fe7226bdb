//! Bytes that are reused from page to page.

use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};

/// How many bytes after the contents may be read or overwritten.
pub(crate) const SLACK: usize = 128;

/// A buffer that only grows.
#[derive(Default)]
pub(crate) struct Scratch {
    buffer: Option<Buffer>,
    len: usize,
}

impl Scratch {
    /// Makes room for `len` arbitrary bytes, and returns them with their slack.
    pub fn reset(&mut self, budget: &Budget, len: usize) -> Result<&mut [u8]> {
        let needed = len.saturating_add(SLACK);
        if self.buffer.as_ref().is_none_or(|buffer| buffer.len() < needed) {
            (self.buffer, self.len) = (None, 0);
            self.buffer = Some(Buffer::new(budget, needed.saturating_add(needed / 8))?);
        }
        self.len = len;
        Ok(self.padded_mut())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.padded()[..self.len]
    }

    /// The contents and their slack, aligned for any cell.
    #[inline]
    pub fn padded(&self) -> &[u8] {
        self.buffer
            .as_ref()
            .map_or(bytemuck::cast_slice::<u128, u8>(&[0; SLACK / 16]), |buffer| &buffer[..self.len + SLACK])
    }

    #[inline]
    pub fn padded_mut(&mut self) -> &mut [u8] {
        self.buffer
            .as_mut()
            .map_or(bytemuck::cast_slice_mut::<u128, u8>(&mut []), |buffer| &mut buffer[..self.len + SLACK])
    }
}
