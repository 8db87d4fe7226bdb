//! The file by which a streaming query says which files in its folder are complete.

use std::io::ErrorKind;
use std::path::Path;

use sinter_core::{Result, error};

const HEADING: &str = "sinter stream manifest 1";
const FILE_PREFIX: &str = "batch-";

/// Readers skip the files of batches from `batches` on, so replacing the manifest publishes a batch all at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// The id of the query that writes the folder.
    pub query: String,
    pub batches: u64,
}

impl Manifest {
    pub const FILE_NAME: &str = "_sinter_manifest";

    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(Self::FILE_NAME);
        let unreadable = |cause| error!("FAILED_READ_FILE.NO_HINT", "Cannot read {}: {cause}.", path.display());
        match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text).map(Some).ok_or_else(|| unreadable("it is damaged, or too new".into())),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(cause) => Err(unreadable(cause.to_string())),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines().skip(1);
        let query = lines.next()?.strip_prefix("query ")?.into();
        let manifest = Self { query, batches: lines.next()?.strip_prefix("batches ")?.parse().ok()? };
        (manifest.text() == text).then_some(manifest)
    }

    pub fn text(&self) -> String {
        let body = format!("{HEADING}\nquery {}\nbatches {}\n", self.query, self.batches);
        format!("{body}crc32 {:08x}\n", crc32fast::hash(body.as_bytes()))
    }

    /// What the names of a batch's files begin with.
    pub fn prefix(batch: u64) -> String {
        format!("{FILE_PREFIX}{batch:012}-")
    }

    /// Whether the file belongs to a batch that is not complete.
    pub fn hides(&self, file: &Path) -> bool {
        let batch = || file.file_name()?.to_str()?.strip_prefix(FILE_PREFIX)?.split_once('-')?.0.parse::<u64>().ok();
        batch().is_some_and(|batch| batch >= self.batches)
    }
}
