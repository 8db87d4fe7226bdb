//! Files in a folder, each row exactly once.
//!
//! A batch's files are written apart, and moved in under names that begin with its number. Readers skip them until the
//! folder's manifest counts the batch, and a batch that it counts is not written again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sinter_core::{Batch, Error, Result, Schema, bail, error};
use sinter_exec::Runtime;
use sinter_storage::{Destination, Manifest, MemoryTable, SaveMode, local_path};

use super::Sink;
use crate::folder::{Lock, create_folder, sync_folder};

/// These names are hidden from readers.
const STAGING: &str = "_sinter_staging";
const LOCK: &str = "_sinter_lock";

pub struct FileSink {
    folder: PathBuf,
    /// Its path is within the staging folder.
    staged: Destination,
    schema: Schema,
    runtime: Runtime,
    manifest: Manifest,
    lock: Option<Lock>,
}

/// The files under a folder, but for hidden ones.
fn data_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut folders, mut files) = (vec![folder.to_path_buf()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            match entry.file_type()?.is_dir() {
                true if name.contains('=') => folders.push(entry.path()),
                false if !name.starts_with(['_', '.']) => files.push(entry.path()),
                _ => {}
            }
        }
    }
    Ok(files)
}

impl FileSink {
    pub fn new(destination: Destination, schema: Schema, runtime: &Runtime) -> Result<Self> {
        let folder = local_path(&destination.path)?;
        let path = folder.join(STAGING).join("rows").to_string_lossy().into();
        let staged = Destination { path, mode: SaveMode::Overwrite, ..destination };
        Ok(Self {
            folder,
            staged,
            schema,
            runtime: runtime.clone(),
            manifest: Manifest { query: String::new(), batches: 0 },
            lock: None,
        })
    }

    fn failed(&self, cause: io::Error) -> Error {
        error!("TASK_WRITE_FAILED", "Cannot write to {}: {cause}.", self.folder.display())
    }

    fn stage(&self, rows: Vec<Batch>) -> Result<()> {
        let table = MemoryTable::new(self.schema.clone(), rows);
        sinter_storage::write((&table).into(), &self.staged, &crate::storage(&self.runtime))
    }

    fn move_in(&self, batch: u64) -> io::Result<()> {
        let staged = Path::new(&self.staged.path);
        for file in data_files(staged)? {
            let within = file.parent().and_then(|folder| folder.strip_prefix(staged).ok()).unwrap_or(Path::new(""));
            let (folder, name) = (self.folder.join(within), file.file_name().unwrap_or_default().to_string_lossy());
            File::open(&file)?.sync_data()?;
            create_folder(&folder)?;
            fs::rename(&file, folder.join(Manifest::prefix(batch) + &name))?;
            sync_folder(&folder)?;
        }
        Ok(())
    }

    /// Replaces the manifest, and removes the staging folder.
    fn publish(&self) -> io::Result<()> {
        let draft = self.folder.join(STAGING).join("manifest");
        let mut file = File::create(&draft)?;
        file.write_all(self.manifest.text().as_bytes())?;
        file.sync_data()?;
        fs::rename(draft, self.folder.join(Manifest::FILE_NAME))?;
        sync_folder(&self.folder)?;
        fs::remove_dir_all(self.folder.join(STAGING))
    }
}

impl Sink for FileSink {
    fn describe(&self) -> String {
        format!("FileSink[{}]", self.folder.display())
    }

    fn open(&mut self, query: &str, batch: u64) -> Result<()> {
        self.lock = Lock::take(&self.folder, LOCK).map_err(|cause| self.failed(cause))?;
        if self.lock.is_none() {
            bail!("CONCURRENT_STREAM_LOG_UPDATE", "Another query is writing to {}.", self.folder.display());
        }
        let found = Manifest::read(&self.folder)?;
        if found.as_ref().is_some_and(|found| found.batches > 0 && (found.query != query || found.batches > batch + 1))
        {
            let folder = self.folder.display();
            bail!(
                "STREAMING_OUTPUT_NOT_MATCH_CHECKPOINT",
                "{folder} holds batches that this checkpoint does not know."
            );
        }
        self.manifest = Manifest { query: query.into(), batches: found.as_ref().map_or(0, |found| found.batches) };
        let mut unpublished = data_files(&self.folder).map_err(|cause| self.failed(cause))?;
        unpublished.retain(|file| self.manifest.hides(file));
        if found.is_none() && !unpublished.is_empty() {
            let folder = self.folder.display();
            bail!("STREAMING_OUTPUT_NOT_MATCH_CHECKPOINT", "{folder} holds a query's files, but not their manifest.");
        }
        // Writing no rows checks the format, the options and the columns.
        self.stage(Vec::new())?;
        let remove = |file: &PathBuf| fs::remove_file(file).and_then(|()| file.parent().map_or(Ok(()), sync_folder));
        unpublished.iter().try_for_each(remove).and_then(|()| self.publish()).map_err(|cause| self.failed(cause))
    }

    fn write(&mut self, batch: u64, rows: Vec<Batch>) -> Result<()> {
        // The first batch leaves a file in any case, from which readers learn the schema.
        if batch < self.manifest.batches || rows.is_empty() && self.manifest.batches > 0 {
            return Ok(());
        }
        self.stage(rows)?;
        self.manifest.batches = batch + 1;
        self.move_in(batch).and_then(|()| self.publish()).map_err(|cause| self.failed(cause))
    }
}
