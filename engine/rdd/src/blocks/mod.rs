//! The block manager: runs of values in memory, off the heap or on disk, within a session's memory budget.

mod data;
mod disk;
mod writer;

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Weak};

pub use data::{Data, is_measuring};
pub(crate) use data::{estimate_bytes, slice_bytes};
use disk::{Disk, Extent};
use parking_lot::Mutex;
use sinter_core::memory::{Budget, Buffer, Reservation};
use sinter_core::{Error, HashMap, Result, error};
pub(crate) use writer::{Run, RunWriter};

/// The condition of reading a block that was evicted, removed or damaged.
pub(crate) const BLOCK_LOST: &str = "BLOCK_NOT_FOUND";

/// Spark's storage levels. One process has no replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageLevel {
    /// Values as they are. What does not fit is computed again when needed.
    MemoryOnly,
    /// Serialized, off the heap. What does not fit is computed again when needed.
    MemoryOnlySer,
    MemoryAndDisk,
    /// Also Spark's `OFF_HEAP`.
    MemoryAndDiskSer,
    DiskOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Memory,
    OffHeap,
    Disk,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockStatus {
    pub id: u64,
    /// The id of the RDD that persists or shuffles it.
    pub rdd: usize,
    pub location: Location,
    pub bytes: usize,
}

/// Knows every block of a session. Blocks take at most half of the budget, which leaves the rest to running work.
#[derive(Clone)]
pub struct BlockManager(Arc<Shared>);

struct Shared {
    budget: Budget,
    registry: Mutex<Registry>,
    disk: Mutex<Weak<Disk>>,
    folder: Mutex<Option<String>>,
}

#[derive(Default)]
struct Registry {
    entries: HashMap<u64, Entry>,
    /// The ids of the blocks in memory, by when they were last used.
    by_use: BTreeMap<u64, u64>,
    resident_bytes: usize,
    clock: u64,
}

struct Entry {
    content: Content,
    rdd: usize,
    level: StorageLevel,
    used: u64,
}

#[derive(Clone)]
pub(crate) struct Content(Stored);

#[derive(Clone)]
enum Stored {
    Values(Arc<dyn AnyValues>),
    Bytes(Arc<Buffer>),
    Disk(Arc<Extent>),
}

struct Values<T>(Vec<T>, Reservation);

trait AnyValues: Any + Send + Sync {
    fn serialize(&self) -> Result<Vec<u8>>;
    fn bytes(&self) -> usize;
}

impl<T: Data> AnyValues for Values<T> {
    fn serialize(&self) -> Result<Vec<u8>> {
        data::serialize(&self.0)
    }

    fn bytes(&self) -> usize {
        self.1.bytes()
    }
}

/// Some values, which the manager keeps until this is dropped.
pub(crate) struct Block<T> {
    manager: BlockManager,
    id: u64,
    values: PhantomData<T>,
}

impl StorageLevel {
    pub(crate) fn uses_disk(self) -> bool {
        !matches!(self, Self::MemoryOnly | Self::MemoryOnlySer)
    }
}

impl BlockManager {
    pub fn new(budget: Budget) -> Self {
        Self(Arc::new(Shared { budget, registry: Mutex::default(), disk: Mutex::default(), folder: Mutex::default() }))
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// Where the next file of blocks is made, if not in the system's temporary folder.
    pub(crate) fn set_folder(&self, folder: Option<&String>) {
        *self.0.folder.lock() = folder.cloned();
    }

    /// In the order in which they were stored.
    pub fn blocks(&self) -> Vec<BlockStatus> {
        let status = |(id, entry): (&u64, &Entry)| {
            let (location, bytes) = entry.content.0.place();
            BlockStatus { id: *id, rdd: entry.rdd, location, bytes }
        };
        let mut blocks: Vec<_> = self.0.registry.lock().entries.iter().map(status).collect();
        blocks.sort_unstable_by_key(|block| block.id);
        blocks
    }

    /// Forgets a block. Its partition is computed again if it is needed.
    pub fn remove(&self, id: u64) {
        // The values are dropped after the lock is released.
        let _entry = self.0.registry.lock().remove(id);
    }

    /// A block that finds no room at its level is lost from the start.
    fn put<T: Data>(&self, mut values: Vec<T>, rdd: usize, level: StorageLevel) -> Result<Block<T>> {
        let (budget, spared) = (self.budget(), (!level.uses_disk()).then_some(rdd));
        let mut stored = None;
        if matches!(level, StorageLevel::MemoryOnly | StorageLevel::MemoryAndDisk) {
            let bytes = slice_bytes(&values);
            if let Some(room) = self.make_room(bytes, spared, || budget.reserve(bytes))? {
                values.shrink_to_fit();
                stored = Some(Stored::Values(Arc::new(Values(std::mem::take(&mut values), room))));
            }
        }
        if stored.is_none() && level != StorageLevel::MemoryOnly {
            let bytes = data::serialize(&values)?;
            if matches!(level, StorageLevel::MemoryOnlySer | StorageLevel::MemoryAndDiskSer) {
                let buffer = self.make_room(bytes.len(), spared, || Buffer::copy_of(budget, &bytes))?;
                stored = buffer.map(|buffer| Stored::Bytes(Arc::new(buffer)));
            }
            if stored.is_none() && level.uses_disk() {
                stored = Some(self.write(&bytes)?);
            }
        }
        let mut registry = self.0.registry.lock();
        let id = registry.tick();
        if let Some(stored) = stored {
            registry.insert(id, Entry { content: Content(stored), rdd, level, used: id });
        }
        Ok(Block { manager: self.clone(), id, values: PhantomData })
    }

    /// Evicts the least recently used blocks until `allocate` succeeds. An RDD that cannot use the disk spares its own
    /// blocks, or a scan of it would evict each one just before its use.
    fn make_room<R>(&self, bytes: usize, spared: Option<usize>, allocate: impl Fn() -> Result<R>) -> Result<Option<R>> {
        let most = self.budget().limit() / 2;
        if bytes > most {
            return Ok(None);
        }
        loop {
            let mut registry = self.0.registry.lock();
            if let Some(room) = (registry.resident_bytes + bytes <= most).then(&allocate).and_then(Result::ok) {
                return Ok(Some(room));
            }
            let oldest = registry.by_use.iter().find(|(_, id)| Some(registry.entries[*id].rdd) != spared);
            let Some((&used, &id)) = oldest else { return Ok(None) };
            let Entry { content, level, .. } = &registry.entries[&id];
            let (Content(stored), level) = (content.clone(), *level);
            registry.by_use.remove(&used);
            registry.resident_bytes -= stored.place().1;
            drop(registry);
            // Readers still find the block in memory while it is written.
            let moved = match &stored {
                _ if !level.uses_disk() => None,
                Stored::Values(values) => Some(values.serialize().and_then(|bytes| self.write(&bytes))),
                Stored::Bytes(bytes) => Some(self.write(bytes)),
                Stored::Disk(_) => None,
            };
            let mut registry = self.0.registry.lock();
            if let (Some(entry), Some(stored)) = (registry.remove(id), moved.transpose()?) {
                registry.insert(id, Entry { content: Content(stored), ..entry });
            }
        }
    }

    fn write(&self, bytes: &[u8]) -> Result<Stored> {
        let folder = self.0.folder.lock().as_ref().map_or_else(std::env::temp_dir, Into::into);
        let open = || {
            let mut shared = self.0.disk.lock();
            let disk = shared.upgrade().filter(|disk| !disk.is_inherited());
            let disk = disk.map_or_else(|| Disk::create(&folder).map(Arc::new), Ok)?;
            *shared = Arc::downgrade(&disk);
            Ok(disk)
        };
        let extent = open().and_then(|disk: Arc<Disk>| disk.write(bytes)).map_err(|cause| {
            error!(
                "FAILED_FILE_OPERATION",
                "Cannot write a block in {}: {cause}. `spark.local.dir` names the folder.",
                folder.display()
            )
        })?;
        Ok(Stored::Disk(Arc::new(extent)))
    }

    #[cfg(test)]
    pub(crate) fn erase_disk(&self) {
        self.0.disk.lock().upgrade().unwrap().file.set_len(0).unwrap();
    }

    #[cfg(test)]
    pub(crate) fn damage_disk(&self, offset: u64) {
        use std::os::unix::fs::FileExt;
        self.0.disk.lock().upgrade().unwrap().file.write_all_at(b"damage", offset).unwrap();
    }
}

impl Registry {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn insert(&mut self, id: u64, entry: Entry) {
        if let (Location::Memory | Location::OffHeap, bytes) = entry.content.0.place() {
            self.by_use.insert(entry.used, id);
            self.resident_bytes += bytes;
        }
        self.entries.insert(id, entry);
    }

    fn remove(&mut self, id: u64) -> Option<Entry> {
        let entry = self.entries.remove(&id)?;
        if self.by_use.remove(&entry.used).is_some() {
            self.resident_bytes -= entry.content.0.place().1;
        }
        Some(entry)
    }

    fn touch(&mut self, id: u64) -> Option<Content> {
        let now = self.tick();
        let entry = self.entries.get_mut(&id)?;
        if self.by_use.remove(&entry.used).is_some() {
            self.by_use.insert(now, id);
            entry.used = now;
        }
        Some(entry.content.clone())
    }
}

impl Stored {
    fn place(&self) -> (Location, usize) {
        match self {
            Self::Values(values) => (Location::Memory, values.bytes()),
            Self::Bytes(bytes) => (Location::OffHeap, bytes.len()),
            Self::Disk(extent) => (Location::Disk, extent.len),
        }
    }
}

impl Content {
    pub fn read<T: Data>(&self) -> Result<Vec<T>> {
        match &self.0 {
            Stored::Values(values) => {
                let values = (&**values as &dyn Any).downcast_ref::<Values<T>>();
                Ok(values.ok_or_else(|| Error::internal("a block of another type"))?.0.clone())
            }
            Stored::Bytes(bytes) => data::deserialize(bytes),
            Stored::Disk(extent) => data::deserialize(&extent.read().ok_or_else(lost)?),
        }
    }
}

impl<T: Data> Block<T> {
    pub fn is_present(&self) -> bool {
        self.manager.0.registry.lock().entries.contains_key(&self.id)
    }

    /// The content, which stays readable even if the block is evicted.
    pub fn pin(&self) -> Result<Content> {
        self.manager.0.registry.lock().touch(self.id).ok_or_else(lost)
    }

    /// A block that turns out to be damaged is removed.
    pub fn read(&self) -> Result<Vec<T>> {
        self.pin()?.read().inspect_err(|_| self.manager.remove(self.id))
    }
}

impl<T> Drop for Block<T> {
    fn drop(&mut self) {
        self.manager.remove(self.id);
    }
}

fn lost() -> Error {
    Error::new(BLOCK_LOST, "A block was lost or damaged.")
}
