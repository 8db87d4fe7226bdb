//! The part of a cached table that memory has no room for. It lies in a nameless file, and is read through mappings.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;
use rustix::fs::{FallocateFlags, fallocate};
use sinter_core::{Error, Result, Settings};
use sinter_rdd::BlockManager;

/// A multiple of any page size.
const ALIGNMENT: usize = 64 << 10;

pub(super) struct Disk {
    /// Older blocks are evicted before a new table goes to disk.
    pub blocks: BlockManager,
    folder: PathBuf,
    /// Made when it is first needed, with how much of it is taken.
    file: Mutex<Option<(Arc<File>, u64)>>,
}

/// A stretch of the file. Only what has been written may be read, so a full disk is an error and not a signal.
pub(super) struct Region {
    file: Arc<File>,
    offset: u64,
    mapping: MmapRaw,
}

impl Disk {
    pub fn new(settings: &Settings, blocks: &BlockManager) -> Arc<Self> {
        Arc::new(Self { blocks: blocks.clone(), folder: settings.local_folder(), file: Mutex::default() })
    }

    pub fn region(&self, len: usize) -> Result<Region> {
        let (mut state, len) = (self.file.lock(), len.next_multiple_of(ALIGNMENT));
        let (file, offset) = match state.clone() {
            Some(open) => open,
            None => (Arc::new(tempfile::tempfile_in(&self.folder).map_err(|cause| self.failure(cause))?), 0),
        };
        *state = Some((file.clone(), offset + len as u64));
        let mapping = MmapOptions::new().offset(offset).len(len).map_raw_read_only(&*file);
        Ok(Region { mapping: mapping.map_err(|cause| self.failure(cause))?, file, offset })
    }

    pub fn write(&self, region: &Region, start: usize, bytes: &[u8]) -> Result<()> {
        region.file.write_all_at(bytes, region.offset + start as u64).map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::of_spill(&self.folder, cause)
    }
}

impl Region {
    pub fn address(&self) -> *const u8 {
        self.mapping.as_ptr()
    }

    /// Takes the pages that were read out of the process's resident memory.
    pub fn release(&self) {
        // SAFETY: the mapping is a shared one of a file, so the next read finds the same bytes.
        unsafe { self.mapping.unchecked_advise(UncheckedAdvice::DontNeed) }.ok();
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // Where holes cannot be made, the space comes back with the whole file.
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        fallocate(&*self.file, hole, self.offset, self.mapping.len() as u64).ok();
    }
}
