//! Blocks on disk. They share one file without a name, so nothing is left of them however the process ends.

use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::quality::FixedState;
use rustix::fs::{FallocateFlags, fallocate};

/// Extents start on a page, so that each can be given back whole.
const PAGE: u64 = 4096;

pub(super) struct Disk {
    pub file: File,
    end: AtomicU64,
    /// A forked child shares the file, and must not release its parent's extents.
    process: u32,
}

/// Bytes on disk, released when this is dropped.
pub(super) struct Extent {
    disk: Arc<Disk>,
    offset: u64,
    pub len: usize,
    checksum: u64,
}

impl Disk {
    pub fn create(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, end: 0.into(), process: std::process::id() })
    }

    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    pub fn write(self: Arc<Self>, bytes: &[u8]) -> io::Result<Extent> {
        let offset = self.end.fetch_add((bytes.len() as u64).next_multiple_of(PAGE), Relaxed);
        let extent = Extent { disk: self, offset, len: bytes.len(), checksum: checksum(bytes) };
        extent.disk.file.write_all_at(bytes, offset).map(|()| extent)
    }
}

impl Extent {
    /// `None` if the bytes cannot be read, or are not those that were written.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.len];
        self.disk.file.read_exact_at(&mut bytes, self.offset).ok()?;
        (checksum(&bytes) == self.checksum).then_some(bytes)
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        if !self.disk.is_inherited() {
            let (mode, len) = (FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, self.len as u64);
            // Where the file system has no holes, the space comes back with the file's last extent.
            fallocate(&self.disk.file, mode, self.offset, len.next_multiple_of(PAGE)).ok();
        }
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    FixedState::default().hash_one(bytes)
}
