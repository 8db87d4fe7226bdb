//! Folders that one query writes, durably.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

/// Is released when it is dropped, or its process ends.
pub(crate) struct Lock(File);

impl Lock {
    /// Creates the folder and the file `name` in it. `None` if another has the lock.
    pub fn take(folder: &Path, name: &str) -> io::Result<Option<Self>> {
        create_folder(folder)?;
        let file = File::options().create(true).append(true).open(folder.join(name))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that was just forked has the file open too.
        self.0.unlock().ok();
    }
}

/// Makes the names in a folder survive a loss of power.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Creates a folder and those above it.
pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(folder)?;
    missing.iter().filter_map(|created| created.parent()).try_for_each(sync_folder)
}
