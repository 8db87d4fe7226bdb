//! Combines the values of equal keys in a hash table, within a task's memory.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::vec;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use sinter_core::Result;

use super::elements::{Chunks, chunked, concatenate};
use super::partitioner::bucket;
use super::shuffle::{BucketWriter, read};
use super::{Data, Elements, Key, Task};
use crate::blocks::estimate_bytes;
use sinter_core::prefetch;

const SPILL_BUCKETS: usize = 16;
/// What is still too large after this many spills is a few large keys, which no further spill would part.
const MOST_SPILL_LEVELS: u64 = 4;
/// How many pairs are looked up together.
const BATCH: usize = 64;
/// A table of no more entries stays in the processor's cache.
const CACHED_ENTRIES: usize = 2048;

/// Joins two combinations of one key, or starts from the second.
pub(super) type Merge<C> = Arc<dyn Fn(Option<C>, C) -> C + Send + Sync>;

/// Entries are in the order of their first values, so a partition that is computed again has the same order.
struct Table<K, C> {
    /// Each entry's position, and its key's hash.
    index: HashTable<[u32; 2]>,
    /// A combination is `None` only while a function holds it.
    entries: Vec<(K, Option<C>)>,
}

/// The table wants well mixed bits at both ends.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline(always)]
fn hash_of(key: &impl Key) -> u32 {
    FixedState::default().hash_one(key) as u32
}

impl<K: Key, C: Data> Table<K, C> {
    fn new() -> Self {
        Self { index: HashTable::new(), entries: Vec::new() }
    }

    #[inline(always)]
    fn add<V>(&mut self, hash: u32, (key, value): (K, V), add: &impl Fn(Option<C>, V) -> C) {
        let Self { index, entries } = self;
        match index.find(widen(hash), |[at, known]| *known == hash && entries[*at as usize].0 == key) {
            Some(&[at, _]) => self.update(at as usize, value, add),
            None => {
                let at = u32::try_from(entries.len()).expect("fewer than 2^32 keys in a task's memory");
                entries.push((key, Some(add(None, value))));
                index.insert_unique(widen(hash), [at, hash], |[_, known]| widen(*known));
            }
        }
    }

    #[inline(always)]
    fn update<V>(&mut self, at: usize, value: V, add: &impl Fn(Option<C>, V) -> C) {
        let combination = &mut self.entries[at].1;
        *combination = Some(add(combination.take(), value));
    }

    /// Adds and removes all of `pending`. It first prefetches their likely entries, so that the cache misses overlap.
    fn add_all<V>(&mut self, pending: &mut Vec<(K, V)>, add: &impl Fn(Option<C>, V) -> C) {
        let (mut hashes, mut likely) = ([0; BATCH], [0; BATCH]);
        hashes.iter_mut().zip(&*pending).for_each(|(hash, (key, _))| *hash = hash_of(key));
        for (at, &hash) in likely.iter_mut().zip(&hashes[..pending.len()]) {
            *at = self.index.find(widen(hash), |[_, known]| *known == hash).map_or(0, |[at, _]| *at as usize);
            let entry = self.entries.as_ptr().addr() + *at * size_of::<(K, Option<C>)>();
            prefetch(entry);
            prefetch(entry + size_of::<(K, Option<C>)>() - 1);
        }
        for ((pair, hash), at) in pending.drain(..).zip(hashes).zip(likely) {
            match self.entries.get(at) {
                Some((key, _)) if *key == pair.0 => self.update(at, pair.1, add),
                _ => self.add(hash, pair, add),
            }
        }
    }

    /// With room to grow, when the old slots and twice as many new ones exist at once.
    #[inline(never)]
    fn bytes(&self) -> usize {
        let (entries, slots) = (self.entries.len(), self.entries.capacity() * size_of::<(K, C)>());
        estimate_bytes::<(K, C)>(entries, self.entries.iter().step_by(entries / 8 + 1))
            + 2 * slots
            + 3 * self.index.allocation_size()
    }
}

/// Combines `pairs`, and empties the table into `spill` whenever it outgrows `bytes`. Returns what is left.
pub(super) fn combine<K: Key, V, C: Data>(
    pairs: impl Iterator<Item = (K, V)>,
    add: impl Fn(Option<C>, V) -> C,
    bytes: usize,
    task: &Task,
    mut spill: impl FnMut((K, C)) -> Result<()>,
) -> Result<Combined<K, C>> {
    let (mut table, mut pending, mut added, mut next_check) = (Table::new(), Vec::new(), 0, BATCH);
    pairs.for_each(
        #[inline(always)]
        |pair| {
            if table.entries.len() <= CACHED_ENTRIES {
                table.add(hash_of(&pair.0), pair, &add);
            } else {
                pending.push(pair);
                if pending.len() < BATCH {
                    return;
                }
                added += BATCH - 1;
                table.add_all(&mut pending, &add);
            }
            added += 1;
            if added >= next_check {
                if table.bytes() > bytes {
                    let mut entries = Combined(std::mem::replace(&mut table, Table::new()).entries.into_iter());
                    entries.try_for_each(&mut spill).unwrap_or_else(|error| task.fail(error));
                    added = 0;
                }
                next_check = added + BATCH.max(added / 8);
            }
        },
    );
    table.add_all(&mut pending, &add);
    task.check()?;
    Ok(Combined(table.entries.into_iter()))
}

pub(super) struct Combined<K, C>(vec::IntoIter<(K, Option<C>)>);

impl<K, C> Iterator for Combined<K, C> {
    type Item = (K, C);

    #[inline]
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
        let write = |buckets: &mut BucketWriter<_>, pair: (K, C)| {
            buckets.push(bucket(&pair.0, next.level, SPILL_BUCKETS), pair)
        };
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
