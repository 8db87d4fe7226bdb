//! Sorting, in one pass over the input. Map tasks leave sorted runs and samples of their keys; each partition of the
//! result merges its range of every run.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use sinter_core::Result;

use super::elements::{Chunks, chunked};
use super::lineage::Node;
use super::partitioner::{SAMPLES_PER_RANGE, range_bounds};
use super::shuffle::{Output, Shuffle, is_whole, read};
use super::{Compute, Data, Elements, Rdd, StorageLevel, Task};
use crate::blocks::{Run, RunWriter, slice_bytes};

/// A merge holds a block of each run, so this many runs fit in a task's memory.
const MERGED_RUNS: usize = 256;

struct SortedRuns<K, V> {
    runs: Vec<SortedRun<K, V>>,
    /// Keys, and how many values each stands for.
    samples: Vec<(K, f64)>,
}

struct SortedRun<K, V> {
    blocks: Run<(K, V)>,
    /// The first key of each block but the first.
    fences: Vec<K>,
}

impl<K: Data, V: Data> Output for SortedRuns<K, V> {
    fn is_intact(&self) -> bool {
        self.runs.iter().all(|run| is_whole(&run.blocks))
    }
}

#[derive(Clone, Copy)]
struct Sorter {
    rdd: usize,
    ascending: bool,
    partitions: usize,
    samples_per_run: usize,
}

impl Sorter {
    #[inline]
    fn order<K: Ord>(self, a: &K, b: &K) -> Ordering {
        if self.ascending { a.cmp(b) } else { b.cmp(a) }
    }

    fn sort<K: Data + Ord, V: Data>(self, chunks: Chunks<(K, V)>, task: &Task) -> Result<SortedRuns<K, V>> {
        let mut sorted = SortedRuns { runs: Vec::new(), samples: Vec::new() };
        let (mut pending, mut bytes) = (Vec::new(), 0);
        for chunk in chunks {
            let chunk = chunk?;
            bytes += slice_bytes(&chunk);
            pending.extend(chunk);
            // The other half is for the sort's scratch space.
            if bytes > task.job().task_bytes() / 2 {
                self.write_run(&mut pending, &mut sorted, task)?;
                bytes = 0;
            }
        }
        self.write_run(&mut pending, &mut sorted, task)?;
        Ok(sorted)
    }

    fn write_run<K: Data + Ord, V: Data>(
        self,
        pairs: &mut Vec<(K, V)>,
        out: &mut SortedRuns<K, V>,
        task: &Task,
    ) -> Result<()> {
        task.check()?;
        pairs.sort_by(|a, b| self.order(&a.0, &b.0));
        let stretches = pairs.chunks(pairs.len().div_ceil(self.samples_per_run).max(1));
        out.samples.extend(stretches.map(|stretch| (stretch[stretch.len() / 2].0.clone(), stretch.len() as f64)));
        let job = task.job();
        let mut writer =
            RunWriter::new(&job.blocks, self.rdd, StorageLevel::MemoryAndDisk, job.task_bytes() / MERGED_RUNS);
        let (mut fences, mut pairs) = (Vec::new(), pairs.drain(..));
        while let Some(pair) = pairs.next() {
            writer.push(pair)?;
            if writer.blocks().len() > fences.len() {
                fences.extend(pairs.as_slice().first().map(|next| next.0.clone()));
            }
        }
        out.runs.push(SortedRun { blocks: writer.finish()?, fences });
        Ok(())
    }

    /// The run's pairs after `lower`, and up to `upper`.
    fn range<K: Data + Ord, V: Data>(
        self,
        run: &SortedRun<K, V>,
        lower: Option<&K>,
        upper: Option<&K>,
    ) -> Chunks<(K, V)> {
        let through = move |bound: &K, keys: &[K]| keys.partition_point(|key| self.order(key, bound).is_le());
        let first = lower.map_or(0, |bound| through(bound, &run.fences));
        let end = upper.map_or(run.blocks.len(), |bound| run.blocks.len().min(through(bound, &run.fences) + 1));
        let (lower, upper) = (lower.cloned(), upper.cloned());
        Box::new(read(run.blocks[first..end].to_vec()).map_ok(move |mut pairs| {
            let through = |bound: &K| pairs.partition_point(|pair| self.order(&pair.0, bound).is_le());
            let (start, end) = (lower.as_ref().map_or(0, through), upper.as_ref().map_or(pairs.len(), through));
            pairs.truncate(end);
            pairs.drain(..start);
            pairs
        }))
    }
}

impl<K: Data + Ord, V: Data, C: Compute<Item = (K, V)>> Rdd<(K, V), C> {
    /// Equal keys end up in one partition, in no given order.
    pub fn sort_by_key(&self, ascending: bool, partitions: usize) -> Rdd<(K, V)> {
        let (partitions, compute) = (partitions.max(1), self.compute.clone());
        let node = Node::new("sort_by_key", partitions, &[&self.lineage]);
        let samples_per_run = SAMPLES_PER_RANGE * partitions.div_ceil(self.num_partitions().max(1));
        let sorter = Sorter { rdd: node.id, ascending, partitions, samples_per_run };
        let shuffle =
            Shuffle::new(&self.lineage, move |task| sorter.sort(compute.chunks(task.partition(), task)?, task));
        let (node, bounds) = (Node { is_wide: true, store: Some(shuffle.clone()), ..node }, OnceLock::new());
        Rdd::new(&self.context, node, move |partition, task| {
            let outputs = (0..shuffle.maps()).map(|map| shuffle.output(map, task, Output::is_intact));
            let outputs: Vec<Arc<SortedRuns<K, V>>> = outputs.collect::<Result<_>>()?;
            let bounds = bounds.get_or_init(|| {
                let samples = outputs.iter().flat_map(|output| output.samples.iter().cloned());
                range_bounds(samples.collect(), sorter.partitions, |a, b| sorter.order(a, b))
            });
            let (lower, upper) =
                (partition.checked_sub(1).and_then(|before| bounds.get(before)), bounds.get(partition));
            let runs = outputs.iter().flat_map(|output| &output.runs).filter(|_| partition <= bounds.len());
            let ranges = runs.map(|run| Elements::new(sorter.range(run, lower, upper), task)).collect_vec();
            Ok(chunked(ranges.into_iter().kmerge_by(move |a, b| sorter.order(&a.0, &b.0).is_lt()), task))
        })
    }
}

impl<T: Data, C: Compute<Item = T>> Rdd<T, C> {
    pub fn sort_by<K: Data + Ord>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
        ascending: bool,
        partitions: usize,
    ) -> Rdd<T> {
        self.key_by(key).sort_by_key(ascending, partitions).values().boxed()
    }
}
