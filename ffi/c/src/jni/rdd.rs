//! Java's RDDs, as RDDs of chunks of Java objects. Java fuses narrow steps; stages, retries and blocks are native.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use engine::rdd::{Elements, Lineage, Partitioner, Rdd, Source, StorageLevel, Task, is_measuring};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use sinter_core::{Error, HashMap, Result};

use super::vm::{Action, Global};
use super::wire::{Reader, Write, malformed};
use super::{Caller, Reply};

#[derive(Clone)]
enum Chunk {
    Objects(Arc<Objects>),
    Serialized(Arc<[u8]>),
}

struct Objects {
    chunk: Arc<Global>,
    /// A guess at their size on the heap.
    bytes: usize,
}

/// The size of all [`Objects`]. The memory budget knows nothing of the heap's own limit.
static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

impl Drop for Objects {
    fn drop(&mut self) {
        HEAP_BYTES.fetch_sub(self.bytes, Relaxed);
    }
}

/// A chunk, after the partition that a shuffle is to send it to.
type Addressed = (usize, Chunk);

thread_local! {
    /// The partitions that this thread's tasks are reading, by numbers that Java chooses.
    static READERS: RefCell<HashMap<i64, Elements<Addressed>>> = RefCell::default();
}

impl Serialize for Chunk {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Serialized(bytes) => serializer.serialize_bytes(bytes),
            // An estimate doubles the serialized size. Zeroed memory that is never touched costs nothing.
            Self::Objects(objects) if is_measuring() => serializer.serialize_bytes(&vec![0; objects.bytes / 2]),
            Self::Objects(objects) => {
                let bytes = objects.chunk.call_for_bytes(Action::Serialize, None).map_err(|error| {
                    Task::current().inspect(|task| task.fail(error.clone()));
                    ser::Error::custom(error)
                })?;
                serializer.serialize_bytes(&bytes)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Chunk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self::Serialized(bytes.into()))
    }
}

/// The Java side of a stage.
struct Stage {
    name: Arc<str>,
    partitions: usize,
    parents: Vec<Arc<Rdd<Addressed>>>,
    callback: Global,
}

/// One attempt at a partition, which is closed when it is dropped.
struct Attempt(Global);

impl Attempt {
    fn next_chunk(&self) -> Result<Option<Addressed>> {
        let Some(chunk) = self.0.call(Action::Next, None)? else { return Ok(None) };
        let facts = chunk.call_for_bytes(Action::Describe, None)?;
        let (bucket, bytes, heap_share) =
            Reader::plain(&facts).tuple(|facts| Ok((facts.count()?, facts.count()?, facts.count()?)))?;
        let is_crowded = HEAP_BYTES.fetch_add(bytes, Relaxed) + bytes > heap_share;
        let objects = Objects { chunk: Arc::new(chunk), bytes };
        // Objects that cannot be serialized stay as they are.
        let moved = is_crowded.then(|| objects.chunk.call_for_bytes(Action::Serialize, None).ok()).flatten();
        Ok(Some((
            bucket,
            moved.map_or_else(|| Chunk::Objects(Arc::new(objects)), |bytes| Chunk::Serialized(bytes.into())),
        )))
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if let Err(error) = self.0.call(Action::Close, None) {
            Task::current().inspect(|task| task.fail(error));
        }
    }
}

impl Source for Stage {
    type Item = Addressed;

    fn name(&self) -> &str {
        &self.name
    }

    fn partitions(&self) -> usize {
        self.partitions
    }

    fn dependencies(&self) -> Vec<&Lineage> {
        self.parents.iter().map(|parent| parent.lineage()).collect()
    }

    fn prepare(&self) -> Result<()> {
        self.callback.call(Action::Prepare, None).map(drop)
    }

    fn compute(self: Arc<Self>, partition: usize, task: &Task) -> Result<impl Iterator<Item = Addressed> + use<>> {
        let facts = (partition as i64, task.attempt() as i64).encoded();
        let attempt = Attempt(self.callback.call(Action::Open, Some(&facts))?.ok_or_else(malformed)?);
        let task = task.clone();
        Ok(std::iter::from_fn(move || {
            task.check().and_then(|()| attempt.next_chunk()).map_err(|error| task.fail(error)).ok()?
        }))
    }
}

fn current_task() -> Result<Task> {
    Task::current().ok_or_else(|| Error::unsupported("reading a partition outside the thread of its task"))
}

pub fn serve(caller: &Caller, operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    let stage = |args: &mut Reader<'_>| {
        let (name, partitions, parents) = (args.name()?, args.count()?, args.list(Reader::handle)?);
        Ok::<_, Error>(caller.session.context().rdd(Stage { name, partitions, parents, callback: args.object()? }))
    };
    match operation {
        "run" => Ok(stage(args)?.foreach(drop)?.into()),
        "shuffle" => caller.keep(stage(args)?.partition_by(Partitioner::custom(args.count()?, |bucket| *bucket))),
        "persist" => {
            use StorageLevel::{DiskOnly, MemoryAndDisk, MemoryAndDiskSer, MemoryOnly, MemoryOnlySer};
            let (rdd, levels) = (stage(args)?, [MemoryOnly, MemoryOnlySer, MemoryAndDisk, MemoryAndDiskSer, DiskOnly]);
            caller.keep(rdd.persist(*levels.get(args.count()?).ok_or_else(malformed)?))
        }
        "unpersist" => args.handle::<Rdd<Addressed>>().map(|rdd| Reply::after(|| rdd.unpersist())),
        "check" => Ok(current_task()?.check()?.into()),
        "open" => {
            let (id, rdd) = (args.int()?, args.handle::<Rdd<Addressed>>()?);
            let chunks = rdd.iterator(args.count()?, &current_task()?)?;
            READERS.with_borrow_mut(|readers| readers.insert(id, chunks));
            Ok(Reply::Nothing)
        }
        "next" => {
            let (id, task) = (args.int()?, current_task()?);
            // Reading may run Java code that reads too, so the table cannot stay borrowed.
            let mut chunks = READERS.with_borrow_mut(|readers| readers.remove(&id)).ok_or_else(malformed)?;
            let Some((_, chunk)) = chunks.next() else { return Ok(task.check()?.into()) };
            READERS.with_borrow_mut(|readers| readers.insert(id, chunks));
            Ok(match chunk {
                Chunk::Objects(objects) => Reply::Object(Arc::clone(&objects.chunk)),
                Chunk::Serialized(bytes) => Reply::Bytes(bytes.to_vec()),
            })
        }
        _ => Err(malformed()),
    }
}

/// Works even once the session is gone.
pub fn close_reader(id: i64) {
    drop(READERS.with_borrow_mut(|readers| readers.remove(&id)));
}
