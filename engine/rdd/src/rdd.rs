//! The five properties that define a dataset.

use std::ops::Range;

use sinter_core::Result;

use crate::collection::Partitioning;
use crate::{Scheduler, TaskContext};

/// A partitioned dataset, known by how to compute it.
///
/// Partitions mean what they mean in Spark. Each is cut into splits, the units of work that idle workers take; a
/// partition that must be computed in one piece has one split.
pub trait Rdd: Sync {
    /// What one split yields.
    type Output: Send;

    /// Each partition's splits. Together they count up from zero.
    fn partitions(&self) -> &[Range<usize>];

    /// Runs only after every wide dependency in the lineage has been materialized.
    fn compute(&self, split: Split, task: &TaskContext<'_>) -> Result<Self::Output>;

    fn dependencies(&self) -> Vec<Dependency<'_>> {
        Vec::new()
    }

    /// How keys are spread over the partitions, if that is known.
    fn partitioner(&self) -> Option<Partitioning> {
        None
    }

    /// The worker that had best compute a partition. Splits of an RDD that names none start in ascending order.
    fn location(&self, _partition: usize) -> Option<usize> {
        None
    }

    fn split_count(&self) -> usize {
        self.partitions().last().map_or(0, |last| last.end)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    pub partition: usize,
    /// Counted over the whole RDD.
    pub index: usize,
}

#[derive(Clone, Copy)]
pub enum Dependency<'a> {
    /// The parent's splits are computed inside the child's tasks.
    Narrow(&'a dyn Lineage),
    /// All of the parent is computed before the child starts.
    Wide(&'a dyn Stage),
}

/// An [`Rdd`] of any output, as the scheduler walks it.
pub trait Lineage: Sync {
    fn parents(&self) -> Vec<Dependency<'_>>;
}

impl<R: Rdd> Lineage for R {
    fn parents(&self) -> Vec<Dependency<'_>> {
        self.dependencies()
    }
}

/// The producing side of a wide dependency, such as a [`Shuffle`](crate::Shuffle).
pub trait Stage: Sync {
    /// Runs the stage, unless its output is already there.
    fn materialize(&self, scheduler: &Scheduler) -> Result<()>;
}
