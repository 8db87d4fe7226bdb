//! DStreams: a stream as one RDD for each interval of time.
//!
//! Each stream adds a step to its context. A batch runs the steps in the order in which they were added, so each finds
//! its parents' RDDs ready.

mod context;
mod inputs;
mod windows;

use std::fmt::Debug;
use std::sync::Arc;

pub use context::StreamingContext;
use context::Tick;
pub use inputs::RddQueue;
use parking_lot::Mutex;
use sinter_core::{Result, bail};
use sinter_rdd::collection::{Data, Elements, Key, Rdd};

/// Clones are the same stream.
#[must_use = "a stream does nothing until it is given an output"]
pub struct DStream<T> {
    context: StreamingContext,
    /// It has an RDD in each batch whose number, counted from one, is a multiple of this.
    slide: u64,
    latest: Arc<Mutex<Option<Rdd<T>>>>,
}

impl<T> Clone for DStream<T> {
    fn clone(&self) -> Self {
        Self { context: self.context.clone(), slide: self.slide, latest: Arc::clone(&self.latest) }
    }
}

impl<T: 'static> DStream<T> {
    /// `step` runs in every batch, and gives the RDDs.
    fn new(
        context: &StreamingContext,
        slide: u64,
        mut step: impl FnMut(&mut Tick<'_>) -> Result<Option<Rdd<T>>> + Send + 'static,
    ) -> Self {
        let stream = Self { context: context.clone(), slide, latest: Arc::default() };
        let latest = Arc::clone(&stream.latest);
        context.add_step(Box::new(move |tick| step(tick).map(|rdd| *latest.lock() = rdd)));
        stream
    }

    /// Gives the current batch's RDD, if there is one. It does not keep the context, which keeps the steps.
    fn reader(&self) -> impl Fn() -> Option<Rdd<T>> + Send + use<T> {
        let latest = Arc::clone(&self.latest);
        move || latest.lock().clone()
    }

    /// Any operation of RDDs, on each batch.
    pub fn transform<U: 'static>(
        &self,
        mut function: impl FnMut(Rdd<T>) -> Result<Rdd<U>> + Send + 'static,
    ) -> DStream<U> {
        let parent = self.reader();
        DStream::new(&self.context, self.slide, move |_| parent().map(&mut function).transpose())
    }

    /// Both streams must be of one context, and slide alike.
    pub fn transform_with<U: 'static, V: 'static>(
        &self,
        other: &DStream<U>,
        mut function: impl FnMut(Rdd<T>, Rdd<U>) -> Result<Rdd<V>> + Send + 'static,
    ) -> Result<DStream<V>> {
        if self.slide != other.slide || !self.context.is_same(&other.context) {
            bail!("INVALID_PARAMETER_VALUE", "Streams that are combined must have one context and one slide.");
        }
        let (own, other) = (self.reader(), other.reader());
        Ok(DStream::new(&self.context, self.slide, move |_| {
            own().zip(other()).map(|(own, other)| function(own, other)).transpose()
        }))
    }

    /// Calls `function` with each RDD and its batch's time, in milliseconds since the epoch. An error ends the context.
    pub fn foreach_rdd(&self, mut function: impl FnMut(Rdd<T>, i64) -> Result<()> + Send + 'static) -> Result<()> {
        let parent = self.reader();
        self.context.add_output(Box::new(move |tick| parent().map_or(Ok(()), |rdd| function(rdd, tick.time))))
    }

    pub fn map<U: 'static>(&self, function: impl Fn(T) -> U + Send + Sync + 'static) -> DStream<U> {
        self.flat_map(move |value| [function(value)])
    }

    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.flat_map(move |value| keep(&value).then_some(value))
    }

    pub fn flat_map<I: IntoIterator + 'static>(
        &self,
        function: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> DStream<I::Item> {
        let function = Arc::new(function);
        self.transform(move |rdd| {
            let function = Arc::clone(&function);
            Ok(rdd.flat_map(move |value| function(value)).boxed())
        })
    }

    pub fn map_partitions<I: IntoIterator + 'static>(
        &self,
        function: impl Fn(Elements<T>) -> I + Send + Sync + 'static,
    ) -> DStream<I::Item> {
        let function = Arc::new(function);
        self.transform(move |rdd| {
            let function = Arc::clone(&function);
            Ok(rdd.map_partitions(move |values| function(values)))
        })
    }

    pub fn glom(&self) -> DStream<Vec<T>> {
        self.transform(|rdd| Ok(rdd.glom()))
    }

    pub fn union(&self, other: &Self) -> Result<Self> {
        self.transform_with(other, |own, other| Ok(own.union(&other)))
    }

    /// One number a batch.
    pub fn count(&self) -> DStream<u64> {
        self.transform(|rdd| Ok(rdd.context().parallelize([rdd.count()?], 1)))
    }

    /// Prints each batch's time and first `count` values.
    pub fn print(&self, count: usize) -> Result<()>
    where
        T: Debug + Send,
    {
        self.foreach_rdd(move |rdd, time| {
            let (values, rule) = (rdd.take(count.saturating_add(1))?, "-".repeat(43));
            let lines = values
                .iter()
                .enumerate()
                .map(|(at, value)| if at < count { format!("{value:?}\n") } else { "...\n".into() });
            sinter_core::print(&format!("{rule}\nTime: {time} ms\n{rule}\n{}", lines.collect::<String>()))
        })
    }
}

impl<T: Data> DStream<T> {
    /// Computes each RDD once, however many streams and outputs read it.
    pub fn cache(&self) -> Self {
        self.transform(|rdd| Ok(rdd.cache()))
    }

    /// One value a batch, or none for a batch that is empty.
    pub fn reduce(&self, function: impl Fn(T, T) -> T + Send + Sync + 'static) -> Self {
        self.map(|value| ((), value)).reduce_by_key(function).map(|((), value)| value)
    }
}

impl<T: Key> DStream<T> {
    pub fn count_by_value(&self) -> DStream<(T, u64)> {
        self.map(|value| (value, 1)).reduce_by_key(|a, b| a + b)
    }
}

impl<K: Key, V: Data> DStream<(K, V)> {
    pub fn map_values<U: 'static>(&self, function: impl Fn(V) -> U + Send + Sync + 'static) -> DStream<(K, U)> {
        self.map(move |(key, value)| (key, function(value)))
    }

    pub fn reduce_by_key(&self, function: impl Fn(V, V) -> V + Send + Sync + 'static) -> Self {
        let function = Arc::new(function);
        self.transform(move |rdd| {
            let function = Arc::clone(&function);
            Ok(rdd.reduce_by_key(move |a, b| function(a, b)))
        })
    }

    pub fn group_by_key(&self) -> DStream<(K, Vec<V>)> {
        self.transform(|rdd| Ok(rdd.group_by_key()))
    }

    pub fn join<W: Data>(&self, other: &DStream<(K, W)>) -> Result<DStream<(K, (V, W))>> {
        self.transform_with(other, |own, other| Ok(own.join(&other)))
    }
}
