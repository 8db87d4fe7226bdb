//! Where RDDs come from.

use std::ops::Range;
use std::sync::Arc;

use sinter_core::{Result, Settings};

use super::elements::chunked;
use super::lineage::{Node, Store};
use super::stage::Job;
use super::{BlockManager, Broadcast, Compute, Lineage, Partitioning, Rdd, Task};
use crate::Scheduler;

/// Spark's `SparkContext`. Clones are the same context.
#[derive(Clone)]
pub struct Context {
    current: Arc<dyn Fn() -> (Scheduler, Arc<Settings>) + Send + Sync>,
    blocks: BlockManager,
}

/// The five properties that define an RDD. Pass one to [`Context::rdd`].
pub trait Source: Send + Sync + 'static {
    type Item: 'static;

    fn partitions(&self) -> usize;

    /// Must give the same values each time. An iterator that cannot go on calls [`Task::fail`], and ends.
    fn compute(self: Arc<Self>, partition: usize, task: &Task) -> Result<impl Iterator<Item = Self::Item> + use<Self>>;

    /// Every RDD that `compute` reads through [`Rdd::iterator`]. For a wide dependency, read a `partition_by`.
    fn dependencies(&self) -> Vec<&Lineage> {
        Vec::new()
    }

    fn partitioning(&self) -> Option<Partitioning> {
        None
    }

    /// The [worker](Task::worker) that had best compute a partition.
    fn location(&self, _partition: usize) -> Option<usize> {
        None
    }

    /// Runs before each job's tasks, on the thread that called the action.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn name(&self) -> &str {
        std::any::type_name::<Self>()
    }
}

impl<S: Source> Store for S {
    fn is_complete(&self) -> bool {
        false
    }

    fn prepare(&self, _: &Job) -> Result<()> {
        Source::prepare(self)
    }
}

impl Context {
    /// Each job runs on what `current` gives when it starts.
    pub fn new(blocks: BlockManager, current: impl Fn() -> (Scheduler, Arc<Settings>) + Send + Sync + 'static) -> Self {
        Self { current: Arc::new(current), blocks }
    }

    pub fn block_manager(&self) -> &BlockManager {
        &self.blocks
    }

    /// The session's number of threads.
    pub fn default_parallelism(&self) -> usize {
        self.job().scheduler.workers()
    }

    pub fn rdd<S: Source>(&self, source: S) -> Rdd<S::Item> {
        let source = Arc::new(source);
        let located = Arc::clone(&source);
        let node = Node {
            partitioning: source.partitioning(),
            location: Some(Arc::new(move |partition| located.location(partition))),
            store: Some(source.clone()),
            ..Node::new(source.name(), source.partitions(), &source.dependencies())
        };
        Rdd::new(self, node, move |partition, task| Ok(chunked(Arc::clone(&source).compute(partition, task)?, task)))
    }

    /// The values in their order, cut into `partitions` of about one size, and at least one.
    pub fn parallelize<T: Clone + Send + Sync + 'static>(
        &self,
        values: impl IntoIterator<Item = T>,
        partitions: usize,
    ) -> Rdd<T> {
        let (values, partitions) = (values.into_iter().collect::<Arc<[T]>>(), partitions.max(1));
        Rdd::new(self, Node::new("parallelize", partitions, &[]), move |partition, task| {
            let (own, values) = (slice(values.len() as u64, partition, partitions), Arc::clone(&values));
            Ok(chunked(own.map(move |index| values[index as usize].clone()), task))
        })
    }

    /// The numbers in their order, made within the tasks.
    pub fn range(&self, numbers: Range<i64>, partitions: usize) -> Rdd<i64, impl Compute<Item = i64> + use<>> {
        let partitions = partitions.max(1);
        Rdd::assemble(self, Node::new("range", partitions, &[]).into(), Numbers { numbers, partitions })
    }

    pub fn broadcast<T>(&self, value: T) -> Broadcast<T> {
        Arc::new(value)
    }

    pub(super) fn job(&self) -> Job {
        let (scheduler, settings) = (self.current)();
        self.blocks.set_folder(settings.local_folder());
        Job { scheduler, settings, blocks: self.blocks.clone() }
    }
}

/// One of `parts` consecutive ranges that cover `0..len`.
pub(super) fn slice(len: u64, part: usize, parts: usize) -> Range<u64> {
    let cut = |part: usize| (u128::from(len) * part as u128 / parts as u128) as u64;
    cut(part)..cut(part + 1)
}

#[derive(Clone)]
struct Numbers {
    numbers: Range<i64>,
    partitions: usize,
}

impl Compute for Numbers {
    type Item = i64;

    fn values(&self, partition: usize, task: &Task) -> Result<impl Iterator<Item = i64> + use<>> {
        const BETWEEN_CHECKS: usize = 4096;
        let (Range { start, end }, task) = (self.numbers.clone(), task.clone());
        let own = slice(end.max(start).abs_diff(start), partition, self.partitions);
        let [start, end] = [own.start, own.end].map(|offset| start.wrapping_add_unsigned(offset));
        let firsts = (start..end).step_by(BETWEEN_CHECKS).take_while(move |_| task.check().is_ok());
        Ok(firsts.flat_map(move |first| first..end.min(first.saturating_add(BETWEEN_CHECKS as i64))))
    }
}
