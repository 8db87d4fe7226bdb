//! A file as it was listed, and errors that name it.

use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;

use sinter_core::{Error, Result, error};

pub(crate) const NO_HINT: &str = "FAILED_READ_FILE.NO_HINT";
const REFRESH: &str = "Run REFRESH TABLE, or make the view or DataFrame again.";

/// Fills a buffer from a position in a file that only the host can open.
pub type Fetch = Arc<dyn Fn(u64, &mut [u8]) -> Result<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct DataFile {
    pub path: PathBuf,
    pub len: u64,
    version: Version,
    fetch: Option<Fetch>,
}

/// The inode, and the time of the last write.
type Version = (u64, i64, i64);

fn version(metadata: &Metadata) -> Version {
    (metadata.ino(), metadata.mtime(), metadata.mtime_nsec())
}

/// Read by position and never mapped, so that a file cut short is an error and not a signal.
pub(crate) struct OpenFile {
    access: Access,
    len: u64,
}

enum Access {
    Local(File),
    Fetched(Fetch),
}

impl DataFile {
    pub fn new(path: PathBuf, metadata: &Metadata) -> Self {
        Self { path, len: metadata.len(), version: version(metadata), fetch: None }
    }

    pub fn fetched(name: PathBuf, len: u64, fetch: Fetch) -> Self {
        Self { path: name, len, version: Version::default(), fetch: Some(fetch) }
    }

    /// In nanoseconds since the epoch.
    pub fn modified(&self) -> i64 {
        self.version.1.saturating_mul(1_000_000_000).saturating_add(self.version.2)
    }

    /// Fails if the file is not as it was listed.
    pub fn check(&self) -> Result<()> {
        if self.fetch.is_some() { Ok(()) } else { self.compare(self.path.metadata()) }
    }

    pub fn open(&self) -> Result<OpenFile> {
        if let Some(fetch) = &self.fetch {
            return Ok(OpenFile { access: Access::Fetched(Arc::clone(fetch)), len: self.len });
        }
        let file = File::open(&self.path).map_err(unreadable)?;
        self.compare(file.metadata())?;
        Ok(OpenFile { access: Access::Local(file), len: self.len })
    }

    fn compare(&self, metadata: io::Result<Metadata>) -> Result<()> {
        let metadata = metadata.map_err(unreadable)?;
        if (metadata.len(), version(&metadata)) != (self.len, self.version) {
            return Err(error!(NO_HINT, "It has changed since it was listed. {REFRESH}"));
        }
        Ok(())
    }

    /// Puts the file's name before the message.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        error!(error.condition(), "Encountered error while reading file {}. {}", self.path.display(), error.message())
    }
}

impl OpenFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn into_reader(self, start: u64) -> Result<File> {
        let Access::Local(mut file) = self.access else { return Err(Error::internal("a fetched file was streamed")) };
        file.seek(SeekFrom::Start(start)).map_err(unreadable)?;
        Ok(file)
    }

    pub fn read_at(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        match &self.access {
            Access::Local(file) => file.read_exact_at(bytes, start).map_err(unreadable),
            Access::Fetched(fetch) => fetch(start, bytes),
        }
    }
}

pub(crate) fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => error!("FAILED_READ_FILE.FILE_NOT_EXIST", "It is gone. {REFRESH}"),
        io::ErrorKind::UnexpectedEof => damaged("it ends too early"),
        _ => error!(NO_HINT, "It cannot be read: {error}."),
    }
}

#[cold]
pub(crate) fn damaged(reason: &str) -> Error {
    error!(NO_HINT, "It is damaged: {reason}.")
}
