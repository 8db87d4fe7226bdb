//! Spark's RDDs, over Rust's own values and closures.
//!
//! A chain of `map`, `filter` and `flat_map` is one loop, since each step is part of the RDD's type. Other operations
//! pass values on in chunks, and return the plain type `Rdd<T>`, which [`Rdd::boxed`] gives to any chain.

mod actions;
mod combine;
mod context;
mod elements;
mod lineage;
mod narrow;
mod pairs;
mod partitioner;
mod persist;
mod shared;
mod shuffle;
mod sort;
mod stage;
mod task;
#[cfg(test)]
mod tests;
mod text;

use std::marker::PhantomData;
use std::sync::Arc;

pub use context::{Context, Source};
use elements::{Boxed, Chunks};
pub use elements::{Compute, Elements};
pub use lineage::Lineage;
use lineage::Node;
pub use partitioner::{Key, Partitioner, Partitioning};
pub use shared::{Accumulator, Broadcast};
use sinter_core::Result;
pub use task::Task;

pub use crate::blocks::{BlockManager, BlockStatus, Data, Location, StorageLevel, is_measuring};

/// A lazy, partitioned collection of `T`, known by how to compute it. Clones are cheap, and share what was stored.
#[must_use = "an RDD is computed only when an action is called"]
pub struct Rdd<T, C = Boxed<T>> {
    context: Context,
    lineage: Lineage,
    compute: C,
    elements: PhantomData<fn() -> T>,
}

impl<T, C: Clone> Clone for Rdd<T, C> {
    fn clone(&self) -> Self {
        Self::assemble(&self.context, self.lineage.clone(), self.compute.clone())
    }
}

impl<T, C> Rdd<T, C> {
    fn assemble(context: &Context, lineage: Lineage, compute: C) -> Self {
        Self { context: context.clone(), lineage, compute, elements: PhantomData }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn lineage(&self) -> &Lineage {
        &self.lineage
    }

    pub fn id(&self) -> usize {
        self.lineage.id
    }

    pub fn num_partitions(&self) -> usize {
        self.lineage.partitions
    }

    /// How the keys are spread over the partitions, if that is known.
    pub fn partitioning(&self) -> Option<&Partitioning> {
        self.lineage.partitioning.as_ref()
    }

    /// The lineage, with each stage indented under the shuffle that reads it.
    pub fn to_debug_string(&self) -> String {
        self.lineage.describe()
    }
}

impl<T: 'static> Rdd<T> {
    fn new(
        context: &Context,
        node: Node,
        chunks: impl Fn(usize, &Task) -> Result<Chunks<T>> + Send + Sync + 'static,
    ) -> Self {
        Self::assemble(context, node.into(), Boxed::new(Arc::new(chunks)))
    }
}

impl<T: 'static, C: Compute<Item = T>> Rdd<T, C> {
    /// The same RDD under a type that hides its steps, as a variable that a loop assigns to needs.
    pub fn boxed(&self) -> Rdd<T> {
        let compute = self.compute.clone();
        let boxed = Boxed::new(Arc::new(move |partition, task| compute.chunks(partition, task)));
        Rdd::assemble(&self.context, self.lineage.clone(), boxed)
    }

    /// Computes a partition within a task, for a [`Source`] that depends on this RDD.
    pub fn iterator(&self, partition: usize, task: &Task) -> Result<Elements<T>> {
        Ok(Elements::new(self.compute.chunks(partition, task)?, task))
    }
}
