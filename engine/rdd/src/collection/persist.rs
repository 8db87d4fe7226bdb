//! Keeping an RDD's partitions as blocks.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use sinter_core::{Error, Result};

use super::elements::Chunks;
use super::lineage::{Node, Store};
use super::shuffle::{is_whole, read};
use super::{Compute, Data, Rdd, StorageLevel, Task};
use crate::blocks::{BLOCK_LOST, Run, RunWriter};

/// A partition's blocks, and the worker that computed them.
type Kept<T> = (Run<T>, usize);

struct Persisted<T> {
    rdd: usize,
    level: StorageLevel,
    partitions: Vec<Mutex<Option<Kept<T>>>>,
    is_released: AtomicBool,
}

impl<T: Data> Store for Persisted<T> {
    fn is_complete(&self) -> bool {
        self.partitions.iter().all(|kept| kept.lock().as_ref().is_some_and(|(run, _)| is_whole(run)))
    }

    fn release(&self) {
        self.is_released.store(true, Relaxed);
        self.partitions.iter().for_each(|kept| drop(kept.lock().take()));
    }
}

impl<T: Data> Persisted<T> {
    fn stored(&self, partition: usize) -> Option<Chunks<T>> {
        let mut kept = self.partitions[partition].lock();
        kept.take_if(|(run, _)| !is_whole(run));
        let (run, _) = kept.as_ref()?;
        if self.level.uses_disk() {
            return Some(read(run.clone()));
        }
        let pinned: Vec<_> = run.iter().map(|block| block.pin().ok()).collect::<Option<_>>()?;
        Some(Box::new(pinned.into_iter().map(|content| content.read())))
    }

    /// Passes the chunks on, and keeps a copy if all of them are read and find room.
    fn copy_of(self: Arc<Self>, mut chunks: Chunks<T>, partition: usize, task: &Task) -> Chunks<T> {
        let (job, task) = (task.job(), task.clone());
        let mut writer = Some(RunWriter::new(&job.blocks, self.rdd, self.level, job.task_bytes() / 4));
        let mut next = move || {
            let chunk = chunks.next().transpose().inspect_err(|_| writer = None)?;
            writer.take_if(|writer| writer.blocks().last().is_some_and(|block| !block.is_present()));
            if let Some((chunk, writer)) = chunk.as_ref().zip(writer.as_mut()) {
                writer.extend(chunk.iter().cloned())?;
            } else if let Some(writer) = writer.take() {
                task.check()?;
                let (run, mut kept) = (writer.finish()?, self.partitions[partition].lock());
                *kept = (is_whole(&run) && !self.is_released.load(Relaxed)).then(|| (run, task.worker()));
            }
            Ok(chunk)
        };
        Box::new(iter::from_fn(move || next().transpose()))
    }
}

impl<T: Data, C: Compute<Item = T>> Rdd<T, C> {
    /// An RDD that keeps each partition once it is computed, until it is unpersisted or its last user is dropped.
    pub fn persist(&self, level: StorageLevel) -> Rdd<T> {
        let (node, compute) = (self.lineage.child(format!("persist {level:?}"), true), self.compute.clone());
        let partitions = (0..node.partitions).map(|_| Mutex::new(None)).collect();
        let persisted = Arc::new(Persisted { rdd: node.id, level, partitions, is_released: false.into() });
        let located = Arc::clone(&persisted);
        let location = move |partition: usize| Some(located.partitions[partition].lock().as_ref()?.1);
        let node = Node { store: Some(persisted.clone()), location: Some(Arc::new(location)), ..node };
        Rdd::new(&self.context, node, move |partition, task| match persisted.stored(partition) {
            Some(chunks) => Ok(chunks),
            None if persisted.is_released.load(Relaxed) => compute.chunks(partition, task),
            None => Ok(Arc::clone(&persisted).copy_of(compute.chunks(partition, task)?, partition, task)),
        })
    }

    pub fn cache(&self) -> Rdd<T> {
        self.persist(StorageLevel::MemoryOnly)
    }

    /// Frees the blocks of an RDD that [`Self::persist`] returned. It is computed anew from then on.
    pub fn unpersist(&self) {
        self.lineage.store.iter().for_each(|store| store.release());
    }

    /// Computes this RDD into blocks on disk, and returns one without ancestors that reads them. They last as long as
    /// it does, and cannot be computed again.
    pub fn checkpoint(&self) -> Result<Rdd<T>> {
        let node = Node { parents: Vec::new(), location: None, ..self.lineage.child("checkpoint", true) };
        let runs = self.run(|task| {
            let mut writer =
                RunWriter::new(&task.job().blocks, node.id, StorageLevel::DiskOnly, task.job().task_bytes() / 4);
            writer.extend(self.own_values(task)?)?;
            writer.finish()
        })?;
        let for_good = |error: Error| match error.condition() {
            BLOCK_LOST => {
                Error::new("CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND", "A block of a checkpoint was lost or damaged.")
            }
            _ => error,
        };
        Ok(Rdd::new(&self.context, node, move |partition, _| {
            Ok(Box::new(read(runs[partition].clone()).map(move |chunk| chunk.map_err(for_good))))
        }))
    }
}
