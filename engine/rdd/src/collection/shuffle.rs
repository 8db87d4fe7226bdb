//! Wide dependencies. Each map task's output is kept as blocks, and computed again alone if one of them is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use sinter_core::{Result, with_stack};

use super::elements::{Chunks, concatenate};
use super::lineage::{Node, Store};
use super::stage::Job;
use super::{Compute, Data, Lineage, Partitioning, Rdd, StorageLevel, Task};
use crate::blocks::{Run, RunWriter};

/// What a map task leaves.
pub(super) trait Output: Send + Sync + 'static {
    fn is_intact(&self) -> bool;
}

type MapTask<O> = dyn Fn(&Task) -> Result<O> + Send + Sync;

pub(super) struct Shuffle<O> {
    parent: Lineage,
    write: Box<MapTask<O>>,
    slots: Vec<Slot<O>>,
}

struct Slot<O> {
    output: Mutex<Option<Arc<O>>>,
    /// Whether the task's additions to accumulators have been counted.
    is_counted: AtomicBool,
}

impl<O: Output> Shuffle<O> {
    pub fn new(parent: &Lineage, write: impl Fn(&Task) -> Result<O> + Send + Sync + 'static) -> Arc<Self> {
        let slots = (0..parent.partitions).map(|_| Slot { output: Mutex::new(None), is_counted: false.into() });
        Arc::new(Self { parent: parent.clone(), write: Box::new(write), slots: slots.collect() })
    }

    pub fn maps(&self) -> usize {
        self.slots.len()
    }

    /// A map task's output, which the calling task computes if what it needs of it is gone.
    pub fn output(&self, map: usize, task: &Task, is_usable: impl Fn(&O) -> bool) -> Result<Arc<O>> {
        let mut kept = self.slots[map].output.lock();
        if let Some(output) = kept.as_ref().filter(|output| is_usable(output)) {
            return Ok(Arc::clone(output));
        }
        *kept = None;
        let (output, _counted_before) = with_stack(|| task.nested(map).run(&self.write))?;
        Ok(Arc::clone(kept.insert(Arc::new(output))))
    }

    fn missing(&self) -> impl Iterator<Item = usize> {
        (0..self.maps()).filter(|map| !self.slots[*map].output.lock().as_ref().is_some_and(|output| output.is_intact()))
    }
}

impl<O: Output> Store for Shuffle<O> {
    fn is_complete(&self) -> bool {
        self.missing().next().is_none()
    }

    fn prepare(&self, job: &Job) -> Result<()> {
        let missing: Vec<_> = self.missing().collect();
        for (map, (output, updates)) in missing.iter().zip(job.run(&self.parent, &missing, &self.write)?) {
            *self.slots[*map].output.lock() = Some(Arc::new(output));
            if !self.slots[*map].is_counted.swap(true, Relaxed) {
                updates.commit();
            }
        }
        Ok(())
    }
}

pub(super) fn is_whole<T: Data>(run: &Run<T>) -> bool {
    run.iter().all(|block| block.is_present())
}

pub(super) fn read<T: Data>(run: Run<T>) -> Chunks<T> {
    Box::new(run.into_iter().map(|block| block.read()))
}

/// Values on their way into buckets.
pub(super) struct BucketWriter<T>(Vec<RunWriter<T>>);

/// The buckets that are not empty, in order.
pub(super) struct Buckets<T>(pub Vec<(usize, Run<T>)>);

impl<T: Data> BucketWriter<T> {
    pub fn new(job: &Job, rdd: usize, buckets: usize) -> Self {
        let bytes = job.task_bytes() / 4 / buckets;
        Self((0..buckets).map(|_| RunWriter::new(&job.blocks, rdd, StorageLevel::MemoryAndDisk, bytes)).collect())
    }

    #[inline]
    pub fn push(&mut self, bucket: usize, value: T) -> Result<()> {
        self.0[bucket].push(value)
    }

    pub fn finish(self) -> Result<Buckets<T>> {
        let runs = self.0.into_iter().map(RunWriter::finish).collect::<Result<Vec<_>>>()?;
        Ok(Buckets(runs.into_iter().enumerate().filter(|(_, run)| !run.is_empty()).collect()))
    }
}

impl<T> Buckets<T> {
    fn get(&self, bucket: usize) -> Option<&Run<T>> {
        self.0.binary_search_by_key(&bucket, |(index, _)| *index).ok().map(|position| &self.0[position].1)
    }
}

impl<T: Data> Output for Buckets<T> {
    fn is_intact(&self) -> bool {
        self.0.iter().all(|(_, run)| is_whole(run))
    }
}

impl<T: 'static, C: Compute<Item = T>> Rdd<T, C> {
    /// An RDD whose partitions are the buckets that `write` fills in each task of this one.
    pub(super) fn shuffle<U: Data>(
        &self,
        name: &str,
        partitions: usize,
        partitioning: Option<&Partitioning>,
        write: impl Fn(&Self, &Task, &mut BucketWriter<U>) -> Result<()> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let (node, parent) = (Node::new(name, partitions, &[&self.lineage]), self.clone());
        let id = node.id;
        let shuffle = Shuffle::new(&self.lineage, move |task| {
            let mut buckets = BucketWriter::new(task.job(), id, partitions);
            write(&parent, task, &mut buckets)?;
            buckets.finish()
        });
        let node = Node { is_wide: true, partitioning: partitioning.cloned(), store: Some(shuffle.clone()), ..node };
        Rdd::new(&self.context, node, move |partition, task| {
            let (shuffle, task) = (Arc::clone(&shuffle), task.clone());
            Ok(concatenate((0..shuffle.maps()).map(move |map| {
                let output = shuffle.output(map, &task, |output| output.get(partition).is_none_or(is_whole))?;
                Ok(read(output.get(partition).cloned().unwrap_or_default()))
            })))
        })
    }

    /// Deals the values out evenly.
    pub fn repartition(&self, partitions: usize) -> Rdd<T>
    where
        T: Data,
    {
        let partitions = partitions.max(1);
        self.shuffle("repartition", partitions, None, move |parent, task, buckets| {
            let turns = (0..partitions).cycle().skip(task.partition() % partitions);
            parent.own_values(task)?.zip(turns).try_for_each(|(value, bucket)| buckets.push(bucket, value))
        })
    }
}
