//! One stage, as the scheduler sees it.

use std::ops::Range;

use sinter_core::Result;

use crate::TaskContext;

/// A partitioned dataset, known by how to compute it. The stages that it reads have run before it.
///
/// Partitions mean what they mean in Spark. Each is cut into splits, the units of work that idle workers take; a
/// partition that must be computed in one piece has one split.
pub trait Rdd: Sync {
    /// What one split yields.
    type Output: Send;

    /// Each partition's splits. Together they count up from zero.
    fn partitions(&self) -> &[Range<usize>];

    fn compute(&self, split: Split, task: &TaskContext<'_>) -> Result<Self::Output>;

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
