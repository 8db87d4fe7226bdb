//! Which partition each key belongs to.

use std::any::Any;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::quality::FixedState;
use sinter_core::{Result, bail};

use super::{Compute, Data, Rdd};

/// How many keys are sampled for each range, as in Spark.
pub(super) const SAMPLES_PER_RANGE: usize = 60;

/// What values can be grouped by.
pub trait Key: Data + Hash + Eq {}

impl<K: Data + Hash + Eq> Key for K {}

type Function<K> = Box<dyn Fn(&K) -> usize + Send + Sync>;

/// A [`Partitioner`] of any key. RDDs whose partitionings are equal are joined without a shuffle.
#[derive(Clone)]
pub struct Partitioning {
    partitions: usize,
    /// A [`Function`], or `None` for the hash.
    function: Option<Arc<dyn Any + Send + Sync>>,
}

/// Maps keys to partitions. A number converts to a hash partitioner.
#[derive(Clone)]
pub struct Partitioner<K>(Partitioning, PhantomData<fn(&K)>);

impl Partitioning {
    pub fn num_partitions(&self) -> usize {
        self.partitions
    }
}

impl PartialEq for Partitioning {
    fn eq(&self, other: &Self) -> bool {
        let address = |partitioning: &Self| partitioning.function.as_ref().map(|function| Arc::as_ptr(function).addr());
        self.partitions == other.partitions && address(self) == address(other)
    }
}

impl<K: Key> Partitioner<K> {
    pub fn hash(partitions: usize) -> Self {
        Self(Partitioning { partitions: partitions.max(1), function: None }, PhantomData)
    }

    /// `function` must return less than `partitions`. Only its clones equal this partitioner.
    pub fn custom(partitions: usize, function: impl Fn(&K) -> usize + Send + Sync + 'static) -> Self {
        let function: Function<K> = Box::new(function);
        Self(Partitioning { partitions: partitions.max(1), function: Some(Arc::new(function)) }, PhantomData)
    }

    /// Ascending ranges that hold about as many of `pairs` each. Runs a job to sample the keys.
    pub fn range<V: 'static>(pairs: &Rdd<(K, V), impl Compute<Item = (K, V)>>, partitions: usize) -> Result<Self>
    where
        K: Ord,
    {
        let wanted = (SAMPLES_PER_RANGE * partitions).div_ceil(pairs.num_partitions().max(1));
        let samples = pairs.run(|task| {
            let mut count = 0u64;
            let keys = pairs.own_values(task)?.map(|pair| pair.0).inspect(|_| count += 1);
            let keys = fastrand::Rng::with_seed(task.partition() as u64).choose_multiple(keys, wanted);
            let weight = count as f64 / keys.len() as f64;
            Ok(keys.into_iter().map(|key| (key, weight)).collect::<Vec<_>>())
        })?;
        let bounds = range_bounds(samples.concat(), partitions, K::cmp);
        Ok(Self::custom(partitions, move |key| bounds.partition_point(|bound| bound < key)))
    }

    pub(super) fn of(partitioning: &Partitioning) -> Option<Self> {
        let fits = partitioning.function.as_ref().is_none_or(|function| function.is::<Function<K>>());
        fits.then(|| Self(partitioning.clone(), PhantomData))
    }

    pub fn partitioning(&self) -> &Partitioning {
        &self.0
    }

    pub fn num_partitions(&self) -> usize {
        self.0.partitions
    }

    #[inline]
    pub fn partition(&self, key: &K) -> Result<usize> {
        let Partitioning { partitions, function } = &self.0;
        let Some(function) = function.as_ref().and_then(|function| function.downcast_ref::<Function<K>>()) else {
            return Ok(bucket(key, 0, *partitions));
        };
        match function(key) {
            partition if partition < *partitions => Ok(partition),
            wrong => bail!("INVALID_PARTITION_VALUE", "A partitioner of {partitions} partitions returned {wrong}."),
        }
    }
}

impl<K: Key> From<usize> for Partitioner<K> {
    fn from(partitions: usize) -> Self {
        Self::hash(partitions)
    }
}

/// Different seeds spread keys independently.
#[inline]
pub(super) fn bucket(key: &impl Hash, seed: u64, buckets: usize) -> usize {
    ((u128::from(FixedState::with_seed(seed).hash_one(key)) * buckets as u128) >> 64) as usize
}

/// The last key of each range but the last, from keys that each stand for some number of values.
pub(super) fn range_bounds<K: Clone>(
    mut samples: Vec<(K, f64)>,
    ranges: usize,
    order: impl Fn(&K, &K) -> std::cmp::Ordering,
) -> Vec<K> {
    samples.sort_by(|a, b| order(&a.0, &b.0));
    let step = samples.iter().map(|(_, weight)| weight).sum::<f64>() / ranges as f64;
    let (mut bounds, mut passed) = (Vec::new(), 0.0);
    for (key, weight) in samples {
        passed += weight;
        let is_due = bounds.len() + 1 < ranges && passed >= step * (bounds.len() + 1) as f64;
        if is_due && bounds.last().is_none_or(|last| order(last, &key).is_lt()) {
            bounds.push(key);
        }
    }
    bounds
}
