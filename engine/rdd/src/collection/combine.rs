//! Combines the values of equal keys in a hash table, within a task's memory.

use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::hash_map::{self, HashMap};
use sinter_core::Result;

use super::elements::{Chunks, chunked, concatenate};
use super::partitioner::bucket;
use super::shuffle::{BucketWriter, read};
use super::{Data, Elements, Key, Task};
use crate::blocks::estimate_bytes;

const SPILL_BUCKETS: usize = 16;
/// What is still too large after this many spills is a few large keys, which no further spill would part.
const MOST_SPILL_LEVELS: u64 = 4;
const FIRST_CHECK: usize = 64;

/// Joins two combinations of one key, or starts from the second.
pub(super) type Merge<C> = Arc<dyn Fn(Option<C>, C) -> C + Send + Sync>;

/// The hash is fixed, so that a partition that is computed again has the same order.
/// A combination is `None` only while a function holds it.
type Table<K, C> = HashMap<K, Option<C>, FixedState>;

/// Combines `pairs`, and empties the table into `spill` whenever it outgrows `bytes`. Returns what is left.
pub(super) fn combine<K: Key, V, C: Data>(
    pairs: impl Iterator<Item = (K, V)>,
    add: impl Fn(Option<C>, V) -> C,
    bytes: usize,
    task: &Task,
    mut spill: impl FnMut((K, C)) -> Result<()>,
) -> Result<Combined<K, C>> {
    let (mut table, mut added, mut next_check) = (Table::default(), 0, FIRST_CHECK);
    pairs.for_each(|(key, value)| {
        let combination = table.entry(key).or_insert(None);
        *combination = Some(add(combination.take(), value));
        added += 1;
        if added < next_check {
            return;
        }
        // A table that grows has its old slots and twice as many new ones.
        if estimate_bytes::<(K, C)>(table.len(), table.iter()) + 2 * table.capacity() * size_of::<(K, C)>() > bytes {
            let mut entries = Combined(std::mem::take(&mut table).into_iter());
            entries.try_for_each(&mut spill).unwrap_or_else(|error| task.fail(error));
            added = 0;
        }
        next_check = added + FIRST_CHECK.max(added / 8);
    });
    task.check()?;
    Ok(Combined(table.into_iter()))
}

pub(super) struct Combined<K, C>(hash_map::IntoIter<K, Option<C>>);

impl<K, C> Iterator for Combined<K, C> {
    type Item = (K, C);

    fn next(&mut self) -> Option<(K, C)> {
        self.0.find_map(|(key, combination)| Some((key, combination?)))
    }
}

/// Gives each key once. What does not fit in memory is spread over buckets, which are then merged one by one.
#[derive(Clone)]
pub(super) struct Reducer<C> {
    merge: Merge<C>,
    rdd: usize,
    level: u64,
}

impl<C: Data> Reducer<C> {
    pub fn new(rdd: usize, merge: Merge<C>) -> Self {
        Self { merge, rdd, level: 0 }
    }

    pub fn reduce<K: Key, V>(
        &self,
        pairs: impl Iterator<Item = (K, V)>,
        add: impl Fn(Option<C>, V) -> C,
        task: &Task,
    ) -> Result<Chunks<(K, C)>> {
        let (next, mut spilled) = (Self { level: self.level + 1, ..self.clone() }, None);
        let write = |buckets: &mut BucketWriter<_>, pair: (K, C)| buckets.push(bucket(&pair.0, next.level, SPILL_BUCKETS), pair);
        let bytes = if self.level < MOST_SPILL_LEVELS { task.job().task_bytes() } else { usize::MAX };
        let mut rest = combine(pairs, add, bytes, task, |pair| {
            write(spilled.get_or_insert_with(|| BucketWriter::new(task.job(), self.rdd, SPILL_BUCKETS)), pair)
        })?;
        let Some(mut buckets) = spilled else { return Ok(chunked(rest, task)) };
        rest.try_for_each(|pair| write(&mut buckets, pair))?;
        let task = task.clone();
        Ok(concatenate(buckets.finish()?.0.into_iter().map(move |(_, run)| next.merge_all(read(run), &task))))
    }

    fn merge_all<K: Key>(&self, chunks: Chunks<(K, C)>, task: &Task) -> Result<Chunks<(K, C)>> {
        self.reduce(Elements::new(chunks, task), &*self.merge, task)
    }
}
