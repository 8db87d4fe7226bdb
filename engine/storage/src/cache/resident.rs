//! A cached column as one of the session's blocks.

use std::sync::Arc;

use parking_lot::RwLock;
use sinter_core::Result;
use sinter_core::memory::Budget;
use sinter_rdd::{Lease, Location, Tenant};

use super::disk::Disk;
use super::slabs::Slabs;
use super::{Segment, Stored};

pub(super) struct Resident {
    column: Arc<Movable>,
    lease: Lease,
}

struct Movable {
    /// Replaced when it is evicted. A scan keeps the one that it started with.
    stored: RwLock<Arc<Stored>>,
    disk: Arc<Disk>,
    budget: Budget,
}

impl Resident {
    pub fn new(stored: Stored, disk: &Arc<Disk>, budget: &Budget) -> Self {
        let column =
            Arc::new(Movable { stored: RwLock::new(Arc::new(stored)), disk: disk.clone(), budget: budget.clone() });
        Self { lease: disk.blocks.admit(column.clone()), column }
    }

    /// Counts as a use.
    pub fn read(&self) -> Arc<Stored> {
        self.lease.touch();
        self.column.stored.read().clone()
    }

    /// In memory and on disk.
    pub fn size_in_bytes(&self) -> usize {
        let stored = self.column.stored.read();
        stored.bytes_on_disk(true) + stored.bytes_on_disk(false) + stored.dictionary_charge.bytes()
    }
}

impl Stored {
    fn bytes_on_disk(&self, is_on_disk: bool) -> usize {
        let runs = self.segments.iter().map(|segment| &segment.run);
        runs.filter(|run| run.is_on_disk() == is_on_disk).map(|run| run.bytes().len()).sum()
    }
}

impl Tenant for Movable {
    fn place(&self) -> (Location, usize) {
        let stored = self.stored.read();
        match stored.bytes_on_disk(false) {
            0 => (Location::Disk, stored.bytes_on_disk(true)),
            bytes => (Location::OffHeap, bytes),
        }
    }

    fn move_to_disk(&self) -> Result<()> {
        let (column, slabs) = (self.stored.read().clone(), Slabs::on_disk(&self.budget, &self.disk));
        let evict = |segment: &Segment| {
            let Segment { run, rows, .. } = segment;
            Ok(Segment {
                run: if run.is_on_disk() { run.clone() } else { slabs.copy(*rows, run.bytes())? },
                ..*segment
            })
        };
        let segments = column.segments.iter().map(evict).collect::<Result<_>>()?;
        let (format, dictionary_charge) = (column.format.clone(), column.dictionary_charge.clone());
        *self.stored.write() = Arc::new(Stored { format, layout: column.layout, segments, dictionary_charge });
        Ok(())
    }
}
