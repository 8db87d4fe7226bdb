//! The file that `sinter.profile` names.

mod graph;
mod page;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sinter_core::{Error, Result};
use sinter_rdd::profile::Profile;

/// Writes its page when it is finished or dropped.
pub(crate) struct Recording {
    path: Option<PathBuf>,
    pub profile: Arc<Profile>,
}

impl Recording {
    /// There is none for an empty path.
    pub fn new(path: &str) -> Option<Self> {
        (!path.is_empty()).then(|| Self { path: Some(path.into()), profile: Arc::default() })
    }

    /// Writes what there is so far.
    pub fn save(&self) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        fs::write(path, page::Page(self.profile.runs()).to_string())
            .map_err(|cause| Error::of_file("write the profile", path, cause))
    }

    pub fn finish(mut self) -> Result<()> {
        let outcome = self.save();
        self.path = None;
        outcome
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // The session is closing, so no one is left to tell of a failure.
        self.save().ok();
    }
}
