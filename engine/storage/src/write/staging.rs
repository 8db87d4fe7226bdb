//! New files are written to a hidden folder beside their destination, and one rename makes them visible.

use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use sinter_core::{Error, Result, error, with_stack};
use tempfile::TempDir;

use super::output::Output;
use crate::source::folder_value;

const SUCCESS_MARKER: &str = "_SUCCESS";
const HIDDEN_PREFIX: &str = ".sinter-staging-";

/// Which of the destination's files stay.
pub(super) enum Keep {
    /// The destination must not exist.
    MustBeNew,
    Nothing,
    All,
    /// Those in folders that got no new file.
    Unwritten,
    /// Those that lack one of these partition values.
    Unlike(Vec<(String, Option<String>)>),
}

pub(super) struct Staging {
    destination: PathBuf,
    /// Removed with whatever it holds at the end: the new files after a failure, or else the old ones.
    hidden: TempDir,
    /// Locked for as long as the writer lives.
    _claim: File,
    staged: PathBuf,
    /// Part of each file's name. It grows with time, so that appended rows are listed last.
    stamp: String,
}

impl Staging {
    pub fn new(path: &Path) -> Result<Self> {
        let create = || {
            let destination = path.canonicalize().unwrap_or_else(|_| path.into());
            let parent = destination.parent().ok_or(io::ErrorKind::InvalidInput)?;
            fs::create_dir_all(parent)?;
            let _turn = locked(parent)?;
            remove_abandoned(parent)?;
            let hidden = tempfile::Builder::new().prefix(HIDDEN_PREFIX).tempdir_in(parent)?;
            let _claim = locked(hidden.path())?;
            let staged = hidden.path().join("staged");
            fs::create_dir(&staged)?;
            let nanos = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
            Ok(Self { destination, hidden, _claim, staged, stamp: format!("{nanos:016x}-{:x}", std::process::id()) })
        };
        create().map_err(|cause: io::Error| failed_at(path, cause))
    }

    pub fn create(&self, folder: &Path, number: usize, extension: &str) -> Result<Output> {
        let folder = self.staged.join(folder);
        fs::create_dir_all(&folder).map_err(|cause| failed_at(&self.destination, cause))?;
        Ok(Output::new(folder.join(format!("part-{}-{number:05}{extension}", self.stamp))))
    }

    pub fn commit(&self, keep: &Keep) -> Result<()> {
        self.publish(keep).map_err(|cause| match keep {
            Keep::MustBeNew if cause.kind() == io::ErrorKind::AlreadyExists => already_exists(&self.destination),
            _ => failed_at(&self.destination, cause),
        })
    }

    fn publish(&self, keep: &Keep) -> io::Result<()> {
        let Self { staged, destination, .. } = self;
        // Two writers must not both start from the same old files.
        let _turn = locked(&self.hidden.path().join(".."))?;
        let old = destination.metadata().ok().filter(|_| !matches!(keep, Keep::MustBeNew));
        if let (Keep::All, Some(_), [only]) = (keep, &old, &names_in(staged)?[..])
            && !destination.join(only).exists()
        {
            return fs::rename(staged.join(only), destination.join(only));
        }
        match (&old, keep) {
            (None, _) | (_, Keep::Nothing) => {}
            (_, Keep::Unlike(values)) => link_kept(destination, staged, keep, values.len())?,
            _ => link_kept(destination, staged, keep, usize::MAX)?,
        }
        File::options().create(true).append(true).open(staged.join(SUCCESS_MARKER))?;
        if let Some(old) = old.as_ref().filter(|old| old.is_dir()) {
            fs::set_permissions(staged, old.permissions())?;
        }
        let flags = if old.is_some() { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
        Ok(renameat_with(CWD, staged, CWD, destination, flags)?)
    }
}

fn locked(folder: &Path) -> io::Result<File> {
    let handle = File::open(folder)?;
    handle.lock().map(|()| handle)
}

/// Removes what killed writers left behind, as far as it may.
fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in parent.read_dir()? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(HIDDEN_PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && File::open(entry.path()).is_ok_and(|claim| claim.try_lock().is_ok())
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    Ok(())
}

fn names_in(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Links the old files that stay into the new tree. A folder goes once `unmatched` more partition values match.
fn link_kept(old: &Path, new: &Path, keep: &Keep, unmatched: usize) -> io::Result<()> {
    let was_written = new.is_dir() && names_in(new)?.iter().any(|name| new.join(name).is_file());
    if unmatched == 0 || (was_written && matches!(keep, Keep::Unwritten)) {
        return Ok(());
    }
    fs::create_dir_all(new)?;
    for name in names_in(old)? {
        let (old, new) = (old.join(&name), new.join(&name));
        if !old.symlink_metadata()?.is_dir() {
            fs::hard_link(old, new)?;
            continue;
        }
        let is_match =
            |(column, value): &(String, _)| folder_value(&name.to_string_lossy(), column).as_ref() == Some(value);
        let matches = matches!(keep, Keep::Unlike(values) if values.iter().any(is_match));
        with_stack(|| link_kept(&old, &new, keep, unmatched - usize::from(matches)))?;
    }
    Ok(())
}

pub(super) fn already_exists(path: &Path) -> Error {
    error!("PATH_ALREADY_EXISTS", "Path {} already exists. Set the mode to overwrite to replace it.", path.display())
}

fn failed_at(path: &Path, cause: impl Display) -> Error {
    error!("TASK_WRITE_FAILED", "Cannot write to {}: {cause}.", path.display())
}

pub(super) fn failed(cause: impl Display) -> Error {
    error!("TASK_WRITE_FAILED", "Failed while writing rows: {cause}.")
}
