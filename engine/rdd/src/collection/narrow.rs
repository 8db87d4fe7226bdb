//! Transformations that need no shuffle.

use std::iter;
use std::sync::{Arc, OnceLock};

use sinter_core::{Error, Result, bail};

use super::context::slice;
use super::elements::{chunked, concatenate};
use super::lineage::{Node, Store};
use super::stage::Job;
use super::{Compute, Elements, Rdd, Task};

struct FlatMap<C, F>(C, Arc<F>);

impl<C: Clone, F> Clone for FlatMap<C, F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), Arc::clone(&self.1))
    }
}

impl<C: Compute, I: IntoIterator + 'static, F: Fn(C::Item) -> I + Send + Sync + 'static> Compute for FlatMap<C, F> {
    type Item = I::Item;

    fn values(&self, partition: usize, task: &Task) -> Result<impl Iterator<Item = I::Item> + use<C, I, F> + 'static> {
        let function = Arc::clone(&self.1);
        Ok(self.0.values(partition, task)?.flat_map(move |value| function(value)))
    }
}

impl<T: 'static, C: Compute<Item = T>> Rdd<T, C> {
    pub(super) fn fuse<I: IntoIterator + 'static, F: Fn(T) -> I + Send + Sync + 'static>(
        &self,
        name: &'static str,
        keeps_keys: bool,
        function: F,
    ) -> Rdd<I::Item, impl Compute<Item = I::Item> + use<T, C, I, F>> {
        let compute = FlatMap(self.compute.clone(), Arc::new(function));
        Rdd::assemble(&self.context, self.lineage.child(name, keeps_keys).into(), compute)
    }

    pub fn map<U: 'static, F: Fn(T) -> U + Send + Sync + 'static>(
        &self,
        function: F,
    ) -> Rdd<U, impl Compute<Item = U> + use<T, C, U, F>> {
        self.fuse("map", false, move |value| Some(function(value)))
    }

    pub fn filter<F: Fn(&T) -> bool + Send + Sync + 'static>(
        &self,
        keep: F,
    ) -> Rdd<T, impl Compute<Item = T> + use<T, C, F>> {
        self.fuse("filter", true, move |value| Some(value).filter(&keep))
    }

    pub fn flat_map<I: IntoIterator + 'static, F: Fn(T) -> I + Send + Sync + 'static>(
        &self,
        function: F,
    ) -> Rdd<I::Item, impl Compute<Item = I::Item> + use<T, C, I, F>> {
        self.fuse("flat_map", false, function)
    }

    pub fn key_by<K: 'static, F: Fn(&T) -> K + Send + Sync + 'static>(
        &self,
        key: F,
    ) -> Rdd<(K, T), impl Compute<Item = (K, T)> + use<T, C, K, F>> {
        self.fuse("key_by", false, move |value| Some((key(&value), value)))
    }

    pub fn map_partitions<I: IntoIterator + 'static>(
        &self,
        function: impl Fn(Elements<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item> {
        self.map_partitions_with_index(move |_, values| function(values))
    }

    pub fn map_partitions_with_index<I: IntoIterator + 'static>(
        &self,
        function: impl Fn(usize, Elements<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item> {
        self.per_partition("map_partitions", false, move |partition, values, _| Ok(function(partition, values)))
    }

    pub(super) fn per_partition<I: IntoIterator + 'static>(
        &self,
        name: &str,
        keeps_keys: bool,
        function: impl Fn(usize, Elements<T>, &Task) -> Result<I> + Send + Sync + 'static,
    ) -> Rdd<I::Item> {
        let parent = self.clone();
        Rdd::new(&self.context, self.lineage.child(name, keeps_keys), move |partition, task| {
            Ok(chunked(function(partition, parent.iterator(partition, task)?, task)?, task))
        })
    }

    /// Each partition's values as one.
    pub fn glom(&self) -> Rdd<Vec<T>> {
        self.per_partition("glom", false, |_, values, _| Ok([values.collect()]))
    }

    /// Takes each value `fraction` times on average, and without replacement at most once.
    pub fn sample(&self, with_replacement: bool, fraction: f64, seed: u64) -> Rdd<T>
    where
        T: Clone,
    {
        self.per_partition("sample", true, move |partition, values, _| {
            if !(0.0..=if with_replacement { f64::MAX } else { 1.0 }).contains(&fraction) {
                bail!("INVALID_FRACTION_VALUE", "{fraction} cannot be the fraction of a sample.");
            }
            let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ partition as u64);
            Ok(values.flat_map(move |value| {
                let copies =
                    if with_replacement { poisson(fraction, &mut random) } else { (random.f64() < fraction).into() };
                iter::repeat_n(value, copies)
            }))
        })
    }

    /// This RDD's partitions, and then the other's.
    pub fn union(&self, other: &Rdd<T, impl Compute<Item = T>>) -> Rdd<T> {
        let (first, second, count) = (self.compute.clone(), other.compute.clone(), self.num_partitions());
        let node = Node::new("union", count + other.num_partitions(), &[&self.lineage, &other.lineage]);
        Rdd::new(&self.context, node, move |partition, task| match partition.checked_sub(count) {
            None => first.chunks(partition, task),
            Some(partition) => second.chunks(partition, task),
        })
    }

    /// Joins neighbouring partitions, so that there are at most `partitions`.
    pub fn coalesce(&self, partitions: usize) -> Rdd<T> {
        let (compute, before) = (self.compute.clone(), self.num_partitions());
        let after = partitions.max(1).min(before);
        Rdd::new(&self.context, Node::new("coalesce", after, &[&self.lineage]), move |partition, task| {
            let (compute, task) = (compute.clone(), task.clone());
            Ok(concatenate(
                slice(before as u64, partition, after).map(move |part| compute.chunks(part as usize, &task)),
            ))
        })
    }

    /// Both must have as many partitions, and as many values in each.
    pub fn zip<U: 'static>(&self, other: &Rdd<U, impl Compute<Item = U>>) -> Rdd<(T, U)> {
        let (left, right) = (self.clone(), other.clone());
        let node =
            Node::new("zip", self.num_partitions().max(other.num_partitions()), &[&self.lineage, &other.lineage]);
        Rdd::new(&self.context, node, move |partition, task| {
            let unequal = |what| Error::new("CANNOT_ZIP_RDDS", format!("The RDDs differ in their numbers of {what}."));
            if left.num_partitions() != right.num_partitions() {
                return Err(unequal("partitions"));
            }
            let (mut left, mut right) = (left.iterator(partition, task)?, right.iterator(partition, task)?);
            let own = task.clone();
            let next = move || {
                let (left, right) = (left.next(), right.next());
                if left.is_some() != right.is_some() {
                    own.fail(unequal("values in a partition"));
                }
                left.zip(right)
            };
            Ok(chunked(iter::from_fn(next), task))
        })
    }

    /// Numbers the values from zero. The first action counts them, in a job of its own.
    pub fn zip_with_index(&self) -> Rdd<(T, u64)> {
        let counts = Arc::new(Starts { parent: self.boxed(), starts: OnceLock::new() });
        let node = Node { store: Some(counts.clone()), ..self.lineage.child("zip_with_index", false) };
        Rdd::new(&self.context, node, move |partition, task| {
            let start = counts.starts(task.job())?[partition];
            Ok(chunked(counts.parent.iterator(partition, task)?.zip(start..), task))
        })
    }

    /// Every pair of a value of this and one of the other. A task holds one partition of the other in memory.
    pub fn cartesian<U: Clone + 'static>(&self, other: &Rdd<U, impl Compute<Item = U>>) -> Rdd<(T, U)>
    where
        T: Clone,
    {
        let (left, right, count) = (self.clone(), other.clone(), other.num_partitions());
        let node = Node::new("cartesian", self.num_partitions() * count, &[&self.lineage, &other.lineage]);
        Rdd::new(&self.context, node, move |partition, task| {
            let right = right.iterator(partition % count, task)?.collect();
            Ok(chunked(product(left.iterator(partition / count, task)?, right), task))
        })
    }
}

pub(super) fn product<A: Clone, B: Clone>(
    left: impl IntoIterator<Item = A>,
    right: Vec<B>,
) -> impl Iterator<Item = (A, B)> {
    let count = right.len();
    let copies = left.into_iter().flat_map(move |value| iter::repeat_n(value, count).enumerate());
    copies.map(move |(index, value)| (value, right[index].clone()))
}

/// The arrivals within one unit of time, at `rate` a unit.
fn poisson(rate: f64, random: &mut fastrand::Rng) -> usize {
    let mut time = 0.0;
    let arrives = |_: &usize| {
        time -= (1.0 - random.f64()).ln();
        time < rate
    };
    (0..).take_while(arrives).count()
}

/// How many values come before each partition.
struct Starts<T> {
    parent: Rdd<T>,
    starts: OnceLock<Vec<u64>>,
}

impl<T: 'static> Starts<T> {
    fn starts(&self, job: &Job) -> Result<&[u64]> {
        if let Some(starts) = self.starts.get() {
            return Ok(starts);
        }
        let all: Vec<_> = (0..self.parent.num_partitions()).collect();
        let count = |task: &Task| Ok(self.parent.iterator(task.partition(), task)?.count() as u64);
        let counts = job.run(&self.parent.lineage, &all, &count)?.into_iter();
        let starts = counts.scan(0, |total, (count, _)| Some(std::mem::replace(total, *total + count)));
        Ok(self.starts.get_or_init(|| starts.collect()))
    }
}

impl<T: 'static> Store for Starts<T> {
    fn is_complete(&self) -> bool {
        false
    }

    fn prepare(&self, job: &Job) -> Result<()> {
        self.starts(job).map(drop)
    }
}
