//! A partition's values on their way: as a plain iterator within a fused chain, and in chunks between chains.

use std::iter::{self, Flatten};
use std::sync::Arc;

use sinter_core::{Result, with_stack};

use super::Task;

const CHUNK_VALUES: usize = 256;

pub type Chunks<T> = Box<dyn Iterator<Item = Result<Vec<T>>>>;
type Open<T> = dyn Fn(usize, &Task) -> Result<Chunks<T>> + Send + Sync;

/// The steps of an [`Rdd`](super::Rdd) that are fused into one loop. To make an RDD of your own, implement
/// [`Source`](super::Source).
pub trait Compute: Clone + Send + Sync + 'static {
    type Item: 'static;

    /// After a failure the iterator just ends, and the task holds the error.
    #[doc(hidden)]
    fn values(&self, partition: usize, task: &Task) -> Result<impl Iterator<Item = Self::Item> + use<Self> + 'static>;

    #[doc(hidden)]
    fn chunks(&self, partition: usize, task: &Task) -> Result<Chunks<Self::Item>> {
        Ok(chunked(self.values(partition, task)?, task))
    }
}

/// Reports the task's failure, so that a partition that was cut short never passes for a whole one.
pub(super) fn chunked<T: 'static>(values: impl IntoIterator<Item = T, IntoIter: 'static>, task: &Task) -> Chunks<T> {
    let (mut values, task) = (values.into_iter().fuse(), task.clone());
    Box::new(iter::from_fn(move || {
        let first = values.next();
        let mut chunk = Vec::with_capacity(if first.is_some() { CHUNK_VALUES } else { 0 });
        chunk.extend(first);
        values.by_ref().take(CHUNK_VALUES - 1).for_each(|value| chunk.push(value));
        task.check().map(|()| (!chunk.is_empty()).then_some(chunk)).transpose()
    }))
}

/// The chunks of each part in turn. A part is opened only when the one before it has ended.
pub(super) fn concatenate<T: 'static>(parts: impl Iterator<Item = Result<Chunks<T>>> + 'static) -> Chunks<T> {
    Box::new(parts.flat_map(|part| part.unwrap_or_else(|error| Box::new(iter::once(Err(error))))))
}

/// Holds one link of a chain of any length, and grows the stack to drop it.
pub(super) struct Deep<T>(Option<T>);

impl<T> Deep<T> {
    pub fn new(link: T) -> Self {
        Self(Some(link))
    }
}

impl<T> std::ops::Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("taken only when dropped")
    }
}

impl<T: Clone> Clone for Deep<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I: Iterator> Iterator for Deep<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        with_stack(|| self.0.as_mut()?.next())
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        with_stack(|| drop(self.0.take()));
    }
}

/// Any steps, behind one virtual call a chunk.
pub struct Boxed<T>(Deep<Arc<Open<T>>>);

impl<T> Boxed<T> {
    pub(super) fn new(open: Arc<Open<T>>) -> Self {
        Self(Deep::new(open))
    }
}

impl<T> Clone for Boxed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: 'static> Compute for Boxed<T> {
    type Item = T;

    fn values(&self, partition: usize, task: &Task) -> Result<impl Iterator<Item = T> + use<T> + 'static> {
        Ok(Elements::new(self.chunks(partition, task)?, task))
    }

    fn chunks(&self, partition: usize, task: &Task) -> Result<Chunks<T>> {
        Ok(Box::new(Deep::new(with_stack(|| (self.0)(partition, task))?)))
    }
}

/// The values of one partition. If they cannot be computed, they end early and the task fails.
pub struct Elements<T>(Flatten<Admitted<T>>);

struct Admitted<T> {
    chunks: Chunks<T>,
    task: Task,
}

impl<T> Elements<T> {
    pub(super) fn new(chunks: Chunks<T>, task: &Task) -> Self {
        Self(Admitted { chunks, task: task.clone() }.flatten())
    }
}

impl<T> Iterator for Admitted<T> {
    type Item = Vec<T>;

    fn next(&mut self) -> Option<Vec<T>> {
        let chunk = self.task.check().and_then(|()| self.chunks.next().transpose());
        chunk.map_err(|error| self.task.fail(error)).ok()?
    }
}

impl<T> Iterator for Elements<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.next()
    }

    #[inline]
    fn fold<B, F: FnMut(B, T) -> B>(self, initial: B, step: F) -> B {
        self.0.fold(initial, step)
    }
}
