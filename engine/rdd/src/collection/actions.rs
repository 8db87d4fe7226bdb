//! Operations that run a job. Partitions' results are combined in their order, so the answer does not depend on timing.

use std::cmp::Ordering;
use std::collections::HashMap;

use itertools::Itertools;
use sinter_core::{Error, Result};

use super::{Compute, Data, Elements, Key, Rdd, Task};

impl<T: 'static, C: Compute<Item = T>> Rdd<T, C> {
    pub(super) fn run_on<R: Send>(
        &self,
        partitions: &[usize],
        body: impl Fn(&Task) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut job = self.context.job();
        job.scheduler = job.scheduler.for_run(|| self.lineage.describe());
        self.lineage.prepare(&job)?;
        let results = job.run(&self.lineage, partitions, &body)?.into_iter().map(|(result, updates)| {
            updates.commit();
            result
        });
        Ok(results.collect())
    }

    pub(super) fn run<R: Send>(&self, body: impl Fn(&Task) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.run_on(&(0..self.num_partitions()).collect_vec(), body)
    }

    pub(super) fn own_values(&self, task: &Task) -> Result<impl Iterator<Item = T> + use<T, C>> {
        self.compute.values(task.partition(), task)
    }

    /// Spark's `runJob`: what `function` makes of each partition.
    pub fn run_job<R: Send>(&self, function: impl Fn(&Task, Elements<T>) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.run(|task| function(task, self.iterator(task.partition(), task)?))
    }

    pub fn count(&self) -> Result<u64> {
        Ok(self.run(|task| Ok(self.own_values(task)?.count() as u64))?.into_iter().sum())
    }

    /// `function` sees a value again if its task is retried.
    pub fn foreach(&self, function: impl Fn(T) + Sync) -> Result<()> {
        self.run(|task| self.own_values(task).map(|values| values.for_each(&function))).map(drop)
    }

    /// Folds each partition from `zero` with `add`, and then the results from `zero` with `merge`.
    pub fn aggregate<U: Clone + Send + Sync>(
        &self,
        zero: U,
        add: impl Fn(U, T) -> U + Sync,
        merge: impl Fn(U, U) -> U,
    ) -> Result<U> {
        Ok(self.run(|task| Ok(self.own_values(task)?.fold(zero.clone(), &add)))?.into_iter().fold(zero, merge))
    }

    /// Like [`Self::aggregate`], but merges in parallel, in a tree.
    pub fn tree_aggregate<U: Clone + Send + Sync>(
        &self,
        zero: U,
        add: impl Fn(U, T) -> U + Sync,
        merge: impl Fn(U, U) -> U + Sync,
    ) -> Result<U> {
        let mut level = self.run(|task| Ok(self.own_values(task)?.fold(zero.clone(), &add)))?;
        let parallel: &dyn sinter_core::Parallel = &self.context.job().scheduler;
        while level.len() > 1 {
            let pairs = level.into_iter().batching(|results| Some((results.next()?, results.next())));
            level = parallel.map(pairs, |(first, second)| Ok(second.into_iter().fold(first, &merge)))?;
        }
        Ok(level.pop().unwrap_or(zero))
    }
}

impl<T: Send + 'static, C: Compute<Item = T>> Rdd<T, C> {
    pub fn collect(&self) -> Result<Vec<T>> {
        Ok(self.run(|task| Ok(self.own_values(task)?.collect_vec()))?.into_iter().concat())
    }

    /// Computes one partition, and then four times as many each time, until it has enough.
    pub fn take(&self, count: usize) -> Result<Vec<T>> {
        let (mut taken, mut start) = (Vec::new(), 0);
        while taken.len() < count && start < self.num_partitions() {
            let (end, wanted) = ((4 * start).clamp(1, self.num_partitions()), count - taken.len());
            let parts =
                self.run_on(&(start..end).collect_vec(), |task| Ok(self.own_values(task)?.take(wanted).collect_vec()))?;
            taken.extend(parts.into_iter().flatten().take(wanted));
            start = end;
        }
        Ok(taken)
    }

    pub fn first(&self) -> Result<Option<T>> {
        Ok(self.take(1)?.pop())
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.first()?.is_none())
    }

    /// Fails if there are no values.
    pub fn reduce(&self, function: impl Fn(T, T) -> T + Sync) -> Result<T> {
        let parts = self.run(|task| Ok(self.own_values(task)?.reduce(&function)))?;
        let empty = || Error::new("EMPTY_COLLECTION_NOT_ALLOWED", "An empty collection cannot be reduced.");
        parts.into_iter().flatten().reduce(function).ok_or_else(empty)
    }

    pub fn fold(&self, zero: T, function: impl Fn(T, T) -> T + Sync) -> Result<T>
    where
        T: Clone + Sync,
    {
        self.aggregate(zero, &function, &function)
    }

    /// The first `count` values in the given order.
    pub fn take_ordered(&self, count: usize, order: impl Fn(&T, &T) -> Ordering + Sync) -> Result<Vec<T>> {
        let parts = self.run(|task| Ok(self.own_values(task)?.k_smallest_by(count, &order).collect_vec()))?;
        Ok(parts.into_iter().flatten().k_smallest_by(count, order).collect())
    }

    /// The greatest `count` values, the greatest first.
    pub fn top(&self, count: usize) -> Result<Vec<T>>
    where
        T: Ord,
    {
        self.take_ordered(count, |a, b| b.cmp(a))
    }

    pub fn count_by_value(&self) -> Result<HashMap<T, u64>>
    where
        T: Key,
    {
        self.map(|value| (value, 1)).reduce_by_key(|a, b| a + b).collect_as_map()
    }
}

impl<K: Key, V: Data, C: Compute<Item = (K, V)>> Rdd<(K, V), C> {
    /// Of equal keys, the last stands.
    pub fn collect_as_map(&self) -> Result<HashMap<K, V>> {
        Ok(self.collect()?.into_iter().collect())
    }

    pub fn count_by_key(&self) -> Result<HashMap<K, u64>> {
        self.keys().count_by_value()
    }

    /// A key's values. Only its partition is computed, if the partitioner is known.
    pub fn lookup(&self, key: &K) -> Result<Vec<V>> {
        let partitions = match self.partitioner() {
            Some(partitioner) => vec![Error::catch(|| partitioner.partition(key))?],
            None => (0..self.num_partitions()).collect(),
        };
        let matches =
            |task: &Task| Ok(self.own_values(task)?.filter(|pair| pair.0 == *key).map(|pair| pair.1).collect_vec());
        Ok(self.run_on(&partitions, matches)?.into_iter().concat())
    }
}
