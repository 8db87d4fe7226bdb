//! Memory that is a temporary file, for rows that can be neither held nor cut apart.
//!
//! Operators use it like any other. Their pages are handed back to the system every few milliseconds, which suits
//! only those that go through their rows in order.

use std::ptr::NonNull;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use memmap2::{MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;
use sinter_core::memory::Backing;
use sinter_core::{KeepAlive, Result, error};

use super::file::SpillFile;
use crate::execution::Execution;

const LONGEST_RESIDENCE: Duration = Duration::from_millis(4);

struct Paging {
    file: Arc<SpillFile>,
    maps: Mutex<Vec<Weak<MmapRaw>>>,
}

// SAFETY: each map is a part of the file of its own, starts a page, and lasts as long as its owner.
unsafe impl Backing for Paging {
    fn allocate(&self, size: usize) -> Result<(NonNull<u8>, KeepAlive)> {
        let map = Arc::new(self.file.map(size)?);
        self.maps.lock().push(Arc::downgrade(&map));
        Ok((NonNull::new(map.as_mut_ptr()).expect("a mapped address"), map))
    }
}

impl Paging {
    fn release(&self) {
        let maps: Vec<_> = self.maps.lock().iter().filter_map(Weak::upgrade).collect();
        for map in maps {
            // SAFETY: the map is shared with the file, so its contents stay. If this fails, so do the pages.
            unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) }.ok();
        }
    }
}

impl Execution<'_> {
    /// Runs `body` with operators' large buffers in a file.
    pub(super) fn paged<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let paging = Arc::new(Paging { file: SpillFile::new(&self.runtime.settings)?, maps: Mutex::default() });
        thread::scope(|scope| {
            let ((running, ended), pages) = (mpsc::channel::<()>(), &*paging);
            let release = move || {
                while ended.recv_timeout(LONGEST_RESIDENCE) == Err(RecvTimeoutError::Timeout) {
                    pages.release();
                }
            };
            let refused = |cause| error!("SPILL_FAILED", "The system refused a thread: {cause}");
            thread::Builder::new().name("sinter-pager".into()).spawn_scoped(scope, release).map_err(refused)?;
            let backed = self.budget.backed_by(paging.clone());
            let usual = std::mem::replace(&mut self.budget, backed);
            let outcome = body(self);
            self.budget = usual;
            drop(running);
            outcome
        })
    }
}
