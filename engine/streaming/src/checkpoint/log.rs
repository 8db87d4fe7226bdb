//! A file of checksummed records that only grows, until a new one takes its place.
//!
//! After the magic line, each record is its kind (one byte), its length (eight), the checksum of its body and the
//! checksum of these three (four each), and then its body. A crash can only cut the last record short. Anything else
//! that fails a checksum is damage.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sinter_core::{Error, Result, bail, error};

use super::damaged;
use crate::folder::{Lock, sync_folder};

const MAGIC: &[u8] = b"sinter checkpoint 1\n";
const HEAD: usize = 17;
const LOG: &str = "log";
const DRAFT: &str = "log.new";
/// A log is replaced by a snapshot once it has grown by its first size, and by at least this much.
const LEAST_GROWTH: u64 = 256 << 10;

/// A checkpoint's folder, which no other query can open while this lives.
pub(crate) struct Log {
    folder: PathBuf,
    writer: Option<Writer>,
    snapshot_bytes: u64,
    _lock: Lock,
}

pub(crate) struct Writer {
    file: BufWriter<File>,
    bytes: u64,
    folder: PathBuf,
}

pub(crate) struct Record {
    pub kind: u8,
    pub body: Vec<u8>,
    /// Where the next one begins.
    pub end: u64,
}

fn failed(folder: &Path, cause: io::Error) -> Error {
    error!("CANNOT_WRITE_STATE_STORE.CANNOT_COMMIT", "Cannot use the checkpoint in {}: {cause}.", folder.display())
}

impl Log {
    pub fn lock(folder: PathBuf) -> Result<Self> {
        if folder.join("offsets").exists() {
            return Err(Error::unsupported(format_args!("resuming {}, a checkpoint of Spark's", folder.display())));
        }
        let Some(lock) = Lock::take(&folder, "lock").map_err(|cause| failed(&folder, cause))? else {
            bail!("CONCURRENT_STREAM_LOG_UPDATE", "Another query is using the checkpoint in {}.", folder.display())
        };
        Ok(Self { folder, writer: None, snapshot_bytes: 0, _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Visits each whole record. Returns false if there is no log.
    pub fn read(&self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<bool> {
        let failed = |cause| failed(&self.folder, cause);
        let file = match File::open(self.folder.join(LOG)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
            file => file.map_err(failed)?,
        };
        let (size, mut file) = (file.metadata().map_err(failed)?.len(), BufReader::new(file));
        let mut take = |count: u64| {
            let mut bytes = Vec::new();
            file.by_ref().take(count).read_to_end(&mut bytes).map(|_| bytes).map_err(failed)
        };
        let mut end = MAGIC.len() as u64;
        if take(end)? != MAGIC {
            return Err(damaged("its first line is not that of a checkpoint of this version"));
        }
        while size - end >= HEAD as u64 {
            let head = take(HEAD as u64)?;
            let length = u64::from_le_bytes(std::array::from_fn(|at| head[1 + at]));
            if crc32fast::hash(&head[..13]).to_le_bytes() != head[13..] {
                return Err(damaged(format_args!("the record at byte {end} fails its checksum")));
            } else if length > size - end - HEAD as u64 {
                break;
            }
            let body = take(length)?;
            if crc32fast::hash(&body).to_le_bytes() != head[9..13] {
                return Err(damaged(format_args!("the record at byte {end} fails its checksum")));
            }
            end += HEAD as u64 + length;
            visit(Record { kind: head[0], body, end })?;
        }
        Ok(true)
    }

    /// Goes on writing after the first `bytes`, of which `snapshot_bytes` were written at once.
    pub fn resume(&mut self, bytes: u64, snapshot_bytes: u64) -> Result<()> {
        let open = || {
            let mut file = File::options().write(true).open(self.folder.join(LOG))?;
            file.set_len(bytes)?;
            file.seek(SeekFrom::End(0))?;
            // What a killed process wrote may not have reached the disk.
            file.sync_data().and_then(|()| sync_folder(&self.folder)).map(|()| file)
        };
        let file = BufWriter::new(open().map_err(|cause| failed(&self.folder, cause))?);
        (self.writer, self.snapshot_bytes) =
            (Some(Writer { file, bytes, folder: self.folder.clone() }), snapshot_bytes);
        Ok(())
    }

    /// Replaces the log by the records that `write` adds.
    pub fn replace(&mut self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let (draft, failed) = (self.folder.join(DRAFT), |cause| failed(&self.folder, cause));
        let file = BufWriter::new(File::create(&draft).map_err(failed)?);
        let mut writer = Writer { file, bytes: MAGIC.len() as u64, folder: self.folder.clone() };
        writer.file.write_all(MAGIC).map_err(failed)?;
        write(&mut writer)?;
        writer.sync()?;
        fs::rename(draft, self.folder.join(LOG)).and_then(|()| sync_folder(&self.folder)).map_err(failed)?;
        (self.snapshot_bytes, self.writer) = (writer.bytes, Some(writer));
        Ok(())
    }

    /// Returns once the records that `write` adds are on disk.
    pub fn append(&mut self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let writer = self.writer.as_mut().ok_or_else(|| Error::internal("a log that is not open"))?;
        write(writer).and_then(|()| writer.sync())
    }

    pub fn is_overgrown(&self) -> bool {
        self.writer.as_ref().is_some_and(|log| log.bytes - self.snapshot_bytes > self.snapshot_bytes.max(LEAST_GROWTH))
    }
}

impl Writer {
    pub fn add(&mut self, kind: u8, body: &[u8]) -> Result<()> {
        let mut head = [&[kind][..], &(body.len() as u64).to_le_bytes(), &crc32fast::hash(body).to_le_bytes()].concat();
        head.extend(crc32fast::hash(&head).to_le_bytes());
        self.bytes += (HEAD + body.len()) as u64;
        self.file.write_all(&head).and_then(|()| self.file.write_all(body)).map_err(|cause| failed(&self.folder, cause))
    }

    fn sync(&mut self) -> Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data()).map_err(|cause| failed(&self.folder, cause))
    }
}
