//! The block manager: runs of values in memory, off the heap or on disk, within a session's memory budget.

mod data;
mod disk;
mod writer;

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

pub use data::{Data, is_measuring};
pub(crate) use data::{estimate_bytes, slice_bytes};
use disk::{Disk, Extent};
use parking_lot::Mutex;
use sinter_core::memory::{Budget, Buffer, Reservation};
use sinter_core::{Error, HashMap, Result};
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
    /// The id of the RDD that persists or shuffles it, unless it is a column of a cached table.
    pub rdd: Option<usize>,
    pub location: Location,
    pub bytes: usize,
}

/// A block that keeps its own bytes, and has no lineage to be computed again from.
pub trait Tenant: Send + Sync {
    fn place(&self) -> (Location, usize);

    fn move_to_disk(&self) -> Result<()>;
}

/// Keeps a [`Tenant`] in the manager's registry until it is dropped.
pub struct Lease(Block<()>);

/// Knows every block of a session. Those of RDDs stay in memory while all take at most half of the budget.
#[derive(Clone)]
pub struct BlockManager(Arc<Shared>);

struct Shared {
    budget: Budget,
    registry: Mutex<Registry>,
    disk: Mutex<Weak<Disk>>,
    folder: Mutex<PathBuf>,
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
    rdd: Option<usize>,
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
    /// With the place that it had when it was entered.
    Tenant(Arc<dyn Tenant>, (Location, usize)),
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
        let folder = Mutex::new(std::env::temp_dir());
        Self(Arc::new(Shared { budget, registry: Mutex::default(), disk: Mutex::default(), folder }))
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// Where the next file of blocks is made.
    pub(crate) fn set_folder(&self, folder: PathBuf) {
        *self.0.folder.lock() = folder;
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

    /// Forgets a block. An RDD's partition is computed again if it is needed; a cached column stays where it is.
    pub fn remove(&self, id: u64) {
        // The values are dropped after the lock is released.
        let _entry = self.0.registry.lock().remove(id);
    }

    pub fn admit(&self, tenant: Arc<dyn Tenant>) -> Lease {
        let place = tenant.place();
        Lease(self.enter(Some(Stored::Tenant(tenant, place)), None, StorageLevel::MemoryAndDisk))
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
        Ok(self.enter(stored, Some(rdd), level))
    }

    fn enter<T>(&self, stored: Option<Stored>, rdd: Option<usize>, level: StorageLevel) -> Block<T> {
        let mut registry = self.0.registry.lock();
        let id = registry.tick();
        if let Some(stored) = stored {
            registry.insert(id, Entry { content: Content(stored), rdd, level, used: id });
        }
        Block { manager: self.clone(), id, values: PhantomData }
    }

    /// An RDD that cannot use the disk spares its own blocks, or a scan of it would evict each one just before its use.
    fn make_room<R>(&self, bytes: usize, spared: Option<usize>, allocate: impl Fn() -> Result<R>) -> Result<Option<R>> {
        let most = self.budget().limit() / 2;
        if bytes > most {
            return Ok(None);
        }
        self.evict(spared, |resident| (resident + bytes <= most).then(&allocate)?.ok())
    }

    /// Evicts the least recently used blocks until `attempt` gives something, or none is left in memory.
    pub fn evict_until<R>(&self, attempt: impl Fn() -> Option<R>) -> Result<Option<R>> {
        attempt().map_or_else(|| self.evict(None, |_| attempt()), |room| Ok(Some(room)))
    }

    /// `attempt` is given the bytes that blocks have in memory.
    fn evict<R>(&self, spared: Option<usize>, attempt: impl Fn(usize) -> Option<R>) -> Result<Option<R>> {
        loop {
            let mut registry = self.0.registry.lock();
            if let Some(room) = attempt(registry.resident_bytes) {
                return Ok(Some(room));
            }
            let oldest = registry.by_use.iter().find(|(_, id)| spared.is_none() || registry.entries[*id].rdd != spared);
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
                Stored::Tenant(tenant, _) => {
                    Some(tenant.move_to_disk().map(|()| Stored::Tenant(tenant.clone(), tenant.place())))
                }
            };
            let mut registry = self.0.registry.lock();
            let Some(entry) = registry.remove(id) else { continue };
            match moved.transpose() {
                Ok(None) => {}
                Ok(Some(stored)) => registry.insert(id, Entry { content: Content(stored), ..entry }),
                Err(error) => {
                    registry.insert(id, entry);
                    return Err(error);
                }
            }
        }
    }

    fn write(&self, bytes: &[u8]) -> Result<Stored> {
        let folder = self.0.folder.lock().clone();
        let open = || {
            let mut shared = self.0.disk.lock();
            let disk = shared.upgrade().filter(|disk| !disk.is_inherited());
            let disk = disk.map_or_else(|| Disk::create(&folder).map(Arc::new), Ok)?;
            *shared = Arc::downgrade(&disk);
            Ok(disk)
        };
        let extent =
            open().and_then(|disk: Arc<Disk>| disk.write(bytes)).map_err(|cause| Error::of_spill(&folder, cause))?;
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
            Self::Tenant(_, place) => *place,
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
            Stored::Tenant(..) => Err(Error::internal("a block without values")),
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

impl Lease {
    /// Makes the block the most recently used.
    pub fn touch(&self) {
        self.0.manager.0.registry.lock().touch(self.0.id);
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
