//! Strings end to end, in the layout of [`Layout::Offsets`](sinter_core::table::Layout::Offsets).

use bytemuck::cast_slice;
use sinter_core::table::NULL_OFFSET_FLAG;
use sinter_core::{Error, Result};

use super::Segment;
use super::slabs::Slabs;
use crate::cells::EMPTY_RANGE;

pub(super) struct StringHeap {
    offsets: Vec<u32>,
    bytes: Vec<u8>,
}

impl Default for StringHeap {
    fn default() -> Self {
        Self { offsets: vec![0], bytes: Vec::new() }
    }
}

impl StringHeap {
    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) {
        self.bytes.extend_from_slice(value.unwrap_or_default());
        self.offsets.push(self.bytes.len() as u32 | if value.is_none() { NULL_OFFSET_FLAG } else { 0 });
    }

    /// Moves the strings to `slabs`.
    pub fn seal(&mut self, slabs: &Slabs<'_>) -> Result<Segment> {
        if self.bytes.len() >= NULL_OFFSET_FLAG as usize {
            return Err(Error::unsupported("caching a column with 2 GB in a few thousand rows"));
        }
        let (rows, offsets) = (self.offsets.len() - 1, cast_slice::<u32, u8>(&self.offsets));
        let run = slabs.store(rows, offsets.len() + self.bytes.len(), |room| {
            room[..offsets.len()].copy_from_slice(offsets);
            room[offsets.len()..].copy_from_slice(&self.bytes);
        })?;
        let nulls = self.offsets.iter().filter(|offset| **offset & NULL_OFFSET_FLAG != 0).count();
        self.offsets.truncate(1);
        self.bytes.clear();
        Ok(Segment { run, rows, nulls, range: EMPTY_RANGE })
    }
}

/// For a segment of strings, whose heap follows its offsets.
impl Segment {
    #[inline]
    pub(super) fn heap(&self) -> &[u8] {
        &self.run.bytes()[(self.rows + 1) * size_of::<u32>()..]
    }

    #[inline]
    pub(super) fn string(&self, row: usize) -> Option<&[u8]> {
        let pair = cast_slice::<u8, u32>(&self.run.bytes()[row * size_of::<u32>()..][..2 * size_of::<u32>()]);
        (pair[1] & NULL_OFFSET_FLAG == 0)
            .then(|| &self.heap()[(pair[0] & !NULL_OFFSET_FLAG) as usize..pair[1] as usize])
    }
}
