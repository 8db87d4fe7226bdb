//! DStreams that remember: windows, and a state for each key.

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::time::Duration;

use sinter_core::Result;
use sinter_rdd::collection::{Data, Key, Rdd};

use super::context::Tick;
use super::inputs::union_all;
use super::{DStream, StreamingContext};
use crate::checkpoint::{decode, encode};
use crate::state::{PREFIX, TIME};

/// RDDs by their batches. They are copies without a lineage, which therefore does not grow.
struct History<T> {
    keeper: u8,
    /// `None` until the checkpoint has been read.
    rdds: Option<BTreeMap<u64, Rdd<T>>>,
}

impl<T: Data> History<T> {
    fn new(context: &StreamingContext, description: String) -> Self {
        Self { keeper: context.add_keeper(description), rdds: None }
    }

    fn rdds(&mut self, tick: &Tick<'_>) -> Result<&mut BTreeMap<u64, Rdd<T>>> {
        let mut saved = BTreeMap::new();
        if let (None, Some(store)) = (&self.rdds, &tick.store) {
            store.with_prefix(&[self.keeper], |key, values| {
                let batch = u64::from_be_bytes(std::array::from_fn::<_, TIME, _>(|at| key[PREFIX + at]));
                saved.insert(batch, tick.rdds.parallelize(decode::<Vec<T>>(values)?, tick.rdds.default_parallelism()));
                Ok(())
            })?;
        }
        Ok(self.rdds.get_or_insert(saved))
    }

    /// Adds the current batch's RDD, forgets those from `length` batches ago and earlier, and returns the copy.
    fn add(&mut self, tick: &mut Tick<'_>, rdd: &Rdd<T>, length: u64) -> Result<Rdd<T>> {
        let (keeper, values) = (self.keeper, rdd.collect()?);
        let (key, rdds) = (|batch: u64| [&[keeper, 0][..], &batch.to_be_bytes()].concat(), self.rdds(tick)?);
        let kept = rdds.split_off(&(tick.batch.saturating_sub(length) + 1));
        let forgotten = std::mem::replace(rdds, kept);
        if let Some(store) = &mut tick.store {
            forgotten.keys().try_for_each(|batch| store.delete(&key(*batch)))?;
            store.put(&key(tick.batch), &encode(&values)?)?;
        }
        let copy = tick.rdds.parallelize(values, tick.rdds.default_parallelism());
        rdds.insert(tick.batch, copy.clone());
        Ok(copy)
    }

    fn union(&mut self, tick: &Tick<'_>, batches: impl RangeBounds<u64>) -> Result<Rdd<T>> {
        Ok(union_all(tick.rdds, &self.rdds(tick)?.range(batches).map(|(_, rdd)| rdd.clone()).collect::<Vec<_>>()))
    }
}

impl<T: Data> DStream<T> {
    fn lengths(&self, length: Duration, slide: Duration) -> Result<(u64, u64)> {
        Ok((self.context.batches_in(length, self.slide)?, self.context.batches_in(slide, self.slide)?))
    }

    /// After each `slide`, the values of the last `length`. Both must be multiples of this stream's slide.
    pub fn window(&self, length: Duration, slide: Duration) -> Result<Self> {
        let ((length, slide), parent) = (self.lengths(length, slide)?, self.reader());
        let mut history = History::new(&self.context, format!("a window of {length} batches"));
        Ok(Self::new(&self.context, slide, move |tick| {
            parent().map(|rdd| history.add(tick, &rdd, length)).transpose()?;
            (tick.batch % slide == 0).then(|| history.union(tick, ..)).transpose()
        }))
    }

    pub fn count_by_window(&self, length: Duration, slide: Duration) -> Result<DStream<u64>> {
        Ok(self.count().window(length, slide)?.reduce(|a, b| a + b))
    }
}

impl<K: Key, V: Data> DStream<(K, V)> {
    pub fn reduce_by_key_and_window(
        &self,
        function: impl Fn(V, V) -> V + Send + Sync + 'static,
        length: Duration,
        slide: Duration,
    ) -> Result<Self> {
        let function = Arc::new(function);
        let again = Arc::clone(&function);
        Ok(self.reduce_by_key(move |a, b| function(a, b)).window(length, slide)?.reduce_by_key(move |a, b| again(a, b)))
    }

    /// Adds the batches that enter the window and takes out those that leave it. A key stays until `keep` rejects it.
    pub fn reduce_by_key_and_window_with_inverse(
        &self,
        add: impl Fn(V, V) -> V + Send + Sync + 'static,
        remove: impl Fn(V, V) -> V + Send + Sync + 'static,
        keep: impl Fn(&(K, V)) -> bool + Send + Sync + 'static,
        length: Duration,
        slide: Duration,
    ) -> Result<Self> {
        let ((length, slide), functions) = (self.lengths(length, slide)?, Arc::new((add, remove, keep)));
        let reducing = Arc::clone(&functions);
        let parent = self.reduce_by_key(move |a, b| reducing.0(a, b)).reader();
        let mut history = History::new(&self.context, format!("a window of {length} batches that slides by {slide}"));
        let mut totals = History::new(&self.context, "a window's totals".into());
        Ok(Self::new(&self.context, slide, move |tick| {
            parent().map(|rdd| history.add(tick, &rdd, length + slide)).transpose()?;
            if tick.batch % slide != 0 {
                return Ok(None);
            }
            let added = totals.union(tick, ..)?.union(&history.union(tick, tick.batch - slide + 1..)?);
            let (leaving, functions) =
                (history.union(tick, ..=tick.batch.saturating_sub(length))?, Arc::clone(&functions));
            let updated = added.cogroup(&leaving).flat_map(move |(key, (added, leaving))| {
                let (add, remove, keep) = &*functions;
                Some((key, leaving.into_iter().fold(added.into_iter().reduce(add)?, remove))).filter(keep)
            });
            totals.add(tick, &updated.boxed(), 1).map(Some)
        }))
    }

    /// In each batch, calls `update` for each key that has new values or a state. `None` removes the state.
    pub fn update_state_by_key<S: Data>(
        &self,
        update: impl Fn(Vec<V>, Option<S>) -> Option<S> + Send + Sync + 'static,
    ) -> DStream<(K, S)> {
        let (parent, update) = (self.reader(), Arc::new(update));
        let mut states = History::new(&self.context, "a state for each key".into());
        DStream::new(&self.context, self.slide, move |tick| {
            let (Some(values), update) = (parent(), Arc::clone(&update)) else { return Ok(None) };
            let groups = values.cogroup(&states.union(tick, ..)?);
            let updated = groups.flat_map(move |(key, (values, mut state))| Some((key, update(values, state.pop())?)));
            states.add(tick, &updated.boxed(), 1).map(Some)
        })
    }
}
