//! Transformations of keys and values.

use std::sync::Arc;

use itertools::Either::{self, Left, Right};

use super::combine::{Merge, Reducer, combine};
use super::lineage::Node;
use super::narrow::product;
use super::shuffle::BucketWriter;
use super::{Compute, Data, Key, Partitioner, Rdd};

impl<K: 'static, V: 'static, C: Compute<Item = (K, V)>> Rdd<(K, V), C> {
    pub fn keys(&self) -> Rdd<K, impl Compute<Item = K> + use<K, V, C>> {
        self.fuse("keys", false, |(key, _)| Some(key))
    }

    pub fn values(&self) -> Rdd<V, impl Compute<Item = V> + use<K, V, C>> {
        self.fuse("values", false, |(_, value)| Some(value))
    }

    /// Keeps the partitioner.
    pub fn map_values<U: 'static, F: Fn(V) -> U + Send + Sync + 'static>(
        &self,
        function: F,
    ) -> Rdd<(K, U), impl Compute<Item = (K, U)> + use<K, V, C, U, F>> {
        self.fuse("map_values", true, move |(key, value)| Some((key, function(value))))
    }

    /// Keeps the partitioner.
    pub fn flat_map_values<I: IntoIterator + 'static, F: Fn(V) -> I + Send + Sync + 'static>(
        &self,
        function: F,
    ) -> Rdd<(K, I::Item), impl Compute<Item = (K, I::Item)> + use<K, V, C, I, F>>
    where
        K: Clone,
    {
        self.fuse("flat_map_values", true, move |(key, value)| {
            function(value).into_iter().map(move |part| (key.clone(), part))
        })
    }
}

impl<K: Key, V: Data, C: Compute<Item = (K, V)>> Rdd<(K, V), C> {
    pub fn partitioner(&self) -> Option<Partitioner<K>> {
        Partitioner::of(self.partitioning()?)
    }

    /// This RDD's own, or else a hash over as many partitions.
    fn default_partitioner(&self) -> Partitioner<K> {
        self.partitioner().unwrap_or_else(|| self.num_partitions().into())
    }

    /// Shuffles only if the pairs are not partitioned in this way already.
    pub fn partition_by(&self, partitioner: impl Into<Partitioner<K>>) -> Rdd<(K, V)> {
        let partitioner = partitioner.into();
        let partitioning = partitioner.partitioning().clone();
        if self.partitioning() == Some(&partitioning) {
            return self.boxed();
        }
        self.shuffle("partition_by", partitioner.num_partitions(), Some(&partitioning), move |parent, task, buckets| {
            parent.own_values(task)?.try_for_each(|pair| buckets.push(partitioner.partition(&pair.0)?, pair))
        })
    }

    /// Starts a key's combination with `create`, extends it with `add`, and joins those of two partitions with `merge`.
    /// Each partition is combined before the shuffle.
    pub fn combine_by_key<U: Data>(
        &self,
        partitioner: impl Into<Partitioner<K>>,
        create: impl Fn(V) -> U + Send + Sync + 'static,
        add: impl Fn(U, V) -> U + Send + Sync + 'static,
        merge: impl Fn(U, U) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)> {
        let add = move |combination, value| match combination {
            Some(combination) => add(combination, value),
            None => create(value),
        };
        let merge = Arc::new(move |first: Option<U>, second| match first {
            Some(first) => merge(first, second),
            None => second,
        });
        let partitioner = partitioner.into();
        let partitioning = partitioner.partitioning().clone();
        if self.partitioning() == Some(&partitioning) {
            return self.reduce_partitions("combine_by_key", add, merge);
        }
        let write = move |parent: &Self, task: &super::Task, buckets: &mut BucketWriter<(K, U)>| {
            let mut push = |pair: (K, U)| buckets.push(partitioner.partition(&pair.0)?, pair);
            combine(parent.own_values(task)?, &add, task.job().task_bytes(), task, &mut push)?.try_for_each(push)
        };
        let shuffled = self.shuffle("combine and shuffle", partitioning.num_partitions(), Some(&partitioning), write);
        let merge_values = Arc::clone(&merge);
        shuffled.reduce_partitions("combine_by_key", move |first, second| merge_values(first, second), merge)
    }

    fn reduce_partitions<U: Data>(
        &self,
        name: &str,
        add: impl Fn(Option<U>, V) -> U + Send + Sync + 'static,
        merge: Merge<U>,
    ) -> Rdd<(K, U)> {
        let (node, compute) = (self.lineage.child(name, true), self.compute.clone());
        let reducer = Reducer::new(node.id, merge);
        Rdd::new(&self.context, node, move |partition, task| {
            reducer.reduce(compute.values(partition, task)?, &add, task)
        })
    }

    /// Keeps the partitioner, or else the number of partitions. [`Self::reduce_by_key_with`] takes another.
    pub fn reduce_by_key(&self, function: impl Fn(V, V) -> V + Send + Sync + 'static) -> Rdd<(K, V)> {
        self.reduce_by_key_with(self.default_partitioner(), function)
    }

    pub fn reduce_by_key_with(
        &self,
        partitioner: impl Into<Partitioner<K>>,
        function: impl Fn(V, V) -> V + Send + Sync + 'static,
    ) -> Rdd<(K, V)> {
        let add = Arc::new(function);
        let merge = Arc::clone(&add);
        self.combine_by_key(partitioner, |value| value, move |a, b| add(a, b), move |a, b| merge(a, b))
    }

    pub fn aggregate_by_key<U: Data>(
        &self,
        zero: U,
        add: impl Fn(U, V) -> U + Send + Sync + 'static,
        merge: impl Fn(U, U) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)> {
        let add = Arc::new(add);
        let first = Arc::clone(&add);
        self.combine_by_key(
            self.default_partitioner(),
            move |value| first(zero.clone(), value),
            move |a, b| add(a, b),
            merge,
        )
    }

    /// One key's values must fit in memory. To choose the partitioner, call [`Self::partition_by`] first.
    pub fn group_by_key(&self) -> Rdd<(K, Vec<V>)> {
        let add = |group: Option<Vec<V>>, value| appended(group.unwrap_or_default(), [value]);
        let merge = Arc::new(|group: Option<Vec<V>>, more| appended(group.unwrap_or_default(), more));
        self.partition_by(self.default_partitioner()).reduce_partitions("group_by_key", add, merge)
    }

    /// Each key's values on both sides. A side that has the chosen partitioner is not shuffled.
    pub fn cogroup<W: Data>(&self, other: &Rdd<(K, W), impl Compute<Item = (K, W)>>) -> Rdd<(K, Groups<V, W>)> {
        let known =
            [other.partitioner(), self.partitioner()].into_iter().flatten().max_by_key(Partitioner::num_partitions);
        let partitioner = known.unwrap_or_else(|| self.num_partitions().max(other.num_partitions()).into());
        let (left, right) = (self.partition_by(partitioner.clone()), other.partition_by(partitioner));
        let node =
            Node { parents: vec![left.lineage.clone(), right.lineage.clone()], ..left.lineage.child("cogroup", true) };
        let merge = |groups: Option<Groups<V, W>>, (more_left, more_right)| {
            let (left, right) = groups.unwrap_or_default();
            (appended(left, more_left), appended(right, more_right))
        };
        let reducer = Reducer::new(node.id, Arc::new(merge));
        Rdd::new(&self.context, node, move |partition, task| {
            let left = left.iterator(partition, task)?.map(|(key, value)| (key, Left(value)));
            let right = right.iterator(partition, task)?.map(|(key, value)| (key, Right(value)));
            let add = |groups: Option<Groups<V, W>>, value: Either<V, W>| {
                let (mut left, mut right) = groups.unwrap_or_default();
                value.either(|value| left.push(value), |value| right.push(value));
                (left, right)
            };
            reducer.reduce(left.chain(right), add, task)
        })
    }

    pub fn join<W: Data>(&self, other: &Rdd<(K, W), impl Compute<Item = (K, W)>>) -> Rdd<(K, (V, W))> {
        self.cogroup(other).flat_map_values(|(left, right)| product(left, right)).boxed()
    }

    pub fn left_outer_join<W: Data>(
        &self,
        other: &Rdd<(K, W), impl Compute<Item = (K, W)>>,
    ) -> Rdd<(K, (V, Option<W>))> {
        self.cogroup(other).flat_map_values(|(left, right)| product(left, padded(right))).boxed()
    }

    pub fn right_outer_join<W: Data>(
        &self,
        other: &Rdd<(K, W), impl Compute<Item = (K, W)>>,
    ) -> Rdd<(K, (Option<V>, W))> {
        self.cogroup(other).flat_map_values(|(left, right)| product(padded(left), right)).boxed()
    }

    pub fn full_outer_join<W: Data>(
        &self,
        other: &Rdd<(K, W), impl Compute<Item = (K, W)>>,
    ) -> Rdd<(K, Matches<V, W>)> {
        self.cogroup(other).flat_map_values(|(left, right)| product(padded(left), padded(right))).boxed()
    }

    /// The pairs whose key the other lacks.
    pub fn subtract_by_key<W: Data>(&self, other: &Rdd<(K, W), impl Compute<Item = (K, W)>>) -> Rdd<(K, V)> {
        self.cogroup(other).flat_map_values(|(left, right)| if right.is_empty() { left } else { Vec::new() }).boxed()
    }
}

impl<T: Data, C: Compute<Item = T>> Rdd<T, C> {
    pub fn group_by<K: Key>(&self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Rdd<(K, Vec<T>)> {
        self.key_by(key).group_by_key()
    }
}

impl<T: Key, C: Compute<Item = T>> Rdd<T, C> {
    fn as_keys(&self) -> Rdd<(T, ()), impl Compute<Item = (T, ())> + use<T, C>> {
        self.map(|value| (value, ()))
    }

    pub fn distinct(&self) -> Rdd<T> {
        self.as_keys().reduce_by_key(|(), ()| ()).keys().boxed()
    }

    /// Each value that both have, once.
    pub fn intersection(&self, other: &Rdd<T, impl Compute<Item = T>>) -> Rdd<T> {
        let groups = self.as_keys().cogroup(&other.as_keys());
        groups.filter(|(_, (left, right))| !left.is_empty() && !right.is_empty()).keys().boxed()
    }

    /// The values that the other lacks, with their duplicates.
    pub fn subtract(&self, other: &Rdd<T, impl Compute<Item = T>>) -> Rdd<T> {
        self.as_keys().subtract_by_key(&other.as_keys()).keys().boxed()
    }
}

type Groups<V, W> = (Vec<V>, Vec<W>);
type Matches<V, W> = (Option<V>, Option<W>);

fn appended<T>(mut values: Vec<T>, more: impl IntoIterator<Item = T>) -> Vec<T> {
    values.extend(more);
    values
}

fn padded<T>(values: Vec<T>) -> Vec<Option<T>> {
    if values.is_empty() { vec![None] } else { values.into_iter().map(Some).collect() }
}
