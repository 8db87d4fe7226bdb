//! A file being written.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;

const BUFFER: usize = 256 << 10;

/// Holds no descriptor between writes, since a job may write to thousands of partition folders at once.
pub(super) struct Output {
    path: PathBuf,
    pending: Vec<u8>,
}

impl Output {
    pub fn new(path: PathBuf) -> Self {
        Self { path, pending: Vec::new() }
    }

    fn append(&mut self, more: &[u8]) -> io::Result<()> {
        let mut file = OpenOptions::new().create(true).append(true).open(&self.path)?;
        file.write_all(&self.pending)?;
        self.pending.clear();
        file.write_all(more)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() + bytes.len() > BUFFER {
            self.append(bytes)?;
        } else {
            self.pending.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.append(&[])?;
        self.pending = Vec::new();
        Ok(())
    }
}
