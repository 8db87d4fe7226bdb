//! A stable, parallel radix sort from the most significant digit. Ties are sorted again by the key's next word.

use bytemuck::{Pod, Zeroable};
use sinter_core::memory::{Budget, Buffer};
use sinter_core::{Parallel, Result, with_stack};

use super::key::{Key, Level};
use crate::rows::{Segment, WRITTEN_AHEAD, cut, prefetch};

pub(super) const FEWEST_IN_PARALLEL: usize = 1 << 15;
/// Keeps tasks short, since a cancellation waits for those that have started.
const LARGEST_PART: usize = 1 << 20;
const MOST_COMPARED: usize = 48;
/// For entries that lie outside the cache, and within it.
const MOST_DIGIT_BITS: [u32; 2] = [10, 14];
const MOST_INSERTED: usize = 16;
const FETCHED_AHEAD: usize = 48;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Entry {
    /// After the sort: the number, counted from 1, of the first part of the key in which the row differs from the one
    /// before. It is 0 for the first row, and greater than any part for an equal one.
    pub key: u64,
    pub row: usize,
}

// SAFETY: two integers, with no padding.
unsafe impl Zeroable for Entry {}
// SAFETY: as above.
unsafe impl Pod for Entry {}

impl Entry {
    pub const ROW: usize = std::mem::offset_of!(Entry, row);
    const EQUAL: u64 = i64::MAX as u64;
}

struct Sorter<'a> {
    key: &'a Key,
    parallel: &'a dyn Parallel,
}

/// Fills `entries`, one for each of the rows, in order.
pub(super) fn sort(
    key: &Key,
    rows: &[Segment],
    stride: usize,
    entries: &mut [Entry],
    budget: &Budget,
    parallel: &dyn Parallel,
) -> Result<()> {
    let parts = cut(rows, FEWEST_IN_PARALLEL, stride);
    parallel.map(parts.iter().zip(entries.chunks_mut(FEWEST_IN_PARALLEL)), |(part, entries)| {
        for (entry, row) in entries.iter_mut().zip(part.iter().flat_map(|segment| segment.addresses(stride))) {
            // SAFETY: the rows have this key.
            *entry = Entry { key: unsafe { key.word(row, Level::default()) }, row };
        }
        Ok(())
    })?;
    let mut scratch = Buffer::new(budget, size_of_val(entries))?;
    Sorter { key, parallel }.sort(entries, scratch.items_mut(), Level::default(), 0)
}

/// Cuts both slices at the same places, each where `next_cut` says from the rest of the first.
fn cut_both<'a>(
    mut a: &'a mut [Entry],
    mut b: &'a mut [Entry],
    mut next_cut: impl FnMut(&[Entry]) -> usize,
) -> impl Iterator<Item = (&'a mut [Entry], &'a mut [Entry])> {
    std::iter::from_fn(move || {
        let at = (!a.is_empty()).then(|| next_cut(a))?;
        a.split_off_mut(..at).zip(b.split_off_mut(..at))
    })
}

impl Sorter<'_> {
    /// The entries hold their words at `level`. The first ends up with `depth`.
    fn sort(&self, entries: &mut [Entry], scratch: &mut [Entry], level: Level, depth: u64) -> Result<()> {
        self.sort_words(entries, scratch)?;
        if entries.len() < FEWEST_IN_PARALLEL {
            self.break_ties(entries, scratch, level)?;
        } else {
            let whole_runs = |rest: &[Entry]| {
                let last = rest[rest.len().min(FEWEST_IN_PARALLEL / 2) - 1].key;
                rest.partition_point(|entry| entry.key <= last)
            };
            let pieces = cut_both(entries, scratch, whole_runs);
            self.parallel.map(pieces, |(entries, scratch)| self.break_ties(entries, scratch, level))?;
        }
        entries.iter_mut().take(1).for_each(|first| first.key = depth);
        Ok(())
    }

    fn break_ties(&self, entries: &mut [Entry], scratch: &mut [Entry], level: Level) -> Result<()> {
        let run_length = |rest: &[Entry]| {
            let is_same = |entry: &Entry| entry.key == rest[0].key;
            let near = rest.iter().take(MOST_COMPARED).take_while(|entry| is_same(entry)).count();
            if near < MOST_COMPARED { near } else { rest.partition_point(is_same) }
        };
        let (depth, mut start, mut fetched) = (level.part as u64 + 1, 0, 0);
        while start < entries.len() {
            let end = start + run_length(&entries[start..]);
            let mut next = (end - start > 1).then(|| self.key.after(level, entries[start].key)).flatten();
            if next.is_some() && entries.len() > FETCHED_AHEAD {
                let ahead = fetched.max(start)..entries.len().min(start + FETCHED_AHEAD);
                fetched = ahead.end;
                entries[ahead].iter().for_each(|entry| prefetch(entry.row + self.key.offset(level)));
            }
            let (run, scratch) = (&mut entries[start..end], &mut scratch[start..end]);
            start = end;
            // Words that the whole run shares are passed over without recursion.
            while let Some(level) = next {
                // SAFETY: the rows have this key, and are equal before this level.
                if self.set_keys(run, |row| unsafe { self.key.word(row, level) })? {
                    break;
                }
                next = self.key.after(level, run[0].key);
            }
            match next {
                Some(level) => with_stack(|| self.sort(run, scratch, level, depth))?,
                None => {
                    self.set_keys(run, |_| Entry::EQUAL)?;
                    run[0].key = depth;
                }
            }
        }
        Ok(())
    }

    /// Returns whether the new keys differ.
    #[inline(always)]
    fn set_keys(&self, entries: &mut [Entry], key_of: impl Fn(usize) -> u64 + Sync) -> Result<bool> {
        let first = key_of(entries[0].row);
        let set = |entries: &mut [Entry]| {
            entries.iter_mut().fold(false, |differs, entry| {
                entry.key = key_of(entry.row);
                differs | (entry.key != first)
            })
        };
        if entries.len() < FEWEST_IN_PARALLEL {
            return Ok(set(entries));
        }
        Ok(self.parallel.map(entries.chunks_mut(FEWEST_IN_PARALLEL), |part| Ok(set(part)))?.contains(&true))
    }

    fn sort_words(&self, entries: &mut [Entry], scratch: &mut [Entry]) -> Result<()> {
        if entries.len() <= MOST_COMPARED {
            entries.sort_by_key(|entry| entry.key);
            return Ok(());
        }
        if entries.is_sorted_by_key(|entry| entry.key) {
            return Ok(());
        }
        let (len, is_parallel) = (entries.len(), entries.len() >= FEWEST_IN_PARALLEL);
        let parallel = if is_parallel { self.parallel } else { &sinter_core::Serial };
        let part = if is_parallel { len.div_ceil(2 * parallel.workers()).min(LARGEST_PART) } else { len };
        let bounds = parallel.map(entries.chunks(part), |entries| {
            Ok(entries.iter().fold((u64::MAX, 0), |(min, max), entry| (min.min(entry.key), max.max(entry.key))))
        })?;
        let (min, max) = bounds.into_iter().fold((u64::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        let shift =
            ((max - min).ilog2() + 1).saturating_sub(len.ilog2().min(MOST_DIGIT_BITS[usize::from(!is_parallel)]));
        let digit = |key: u64| ((key - min) >> shift) as usize;
        let mut cursors = parallel.map(entries.chunks(part), |entries| {
            let mut counts = vec![0; digit(max) + 1];
            entries.iter().for_each(|entry| counts[digit(entry.key)] += 1);
            Ok(counts)
        })?;
        let mut next = 0;
        for digit in 0..=digit(max) {
            cursors.iter_mut().for_each(|cursors| next += std::mem::replace(&mut cursors[digit], next));
        }
        let target = scratch[..len].as_mut_ptr() as usize;
        let mut ends = parallel.map(entries.chunks(part).zip(cursors), |(entries, mut cursors)| {
            for entry in entries {
                let cursor = &mut cursors[digit(entry.key)];
                // SAFETY: the cursors share out the places of `scratch`, each to one entry.
                unsafe { (target as *mut Entry).add(*cursor).write(*entry) };
                prefetch(target + *cursor * size_of::<Entry>() + WRITTEN_AHEAD);
                *cursor += 1;
            }
            Ok(cursors)
        })?;
        let (ends, mut start) = (ends.pop().unwrap_or_default(), 0);
        if !is_parallel {
            // Most buckets are tiny, and one insertion sort over them all costs less than a call for each.
            for end in ends.into_iter().filter(|_| shift > 0) {
                if end - start > MOST_INSERTED {
                    self.sort_words(&mut scratch[start..end], &mut entries[start..end])?;
                }
                start = end;
            }
            insert_all(&scratch[..len], entries);
            return Ok(());
        }
        let mut ends = ends.into_iter();
        let bucket_length = |_: &[Entry]| {
            let end = ends.find(|end| *end > start).unwrap_or(len);
            end - std::mem::replace(&mut start, end)
        };
        let finish = |(bucket, home): (&mut [Entry], &mut [Entry])| {
            if shift > 0 {
                self.sort_words(bucket, home)?;
            }
            home.copy_from_slice(bucket);
            Ok(())
        };
        parallel.map(cut_both(scratch, entries, bucket_length), finish).map(drop)
    }
}

/// Sorts entries that are each near their place into `sorted`.
fn insert_all(entries: &[Entry], sorted: &mut [Entry]) {
    for (mut at, entry) in entries.iter().enumerate() {
        while at > 0 && sorted[at - 1].key > entry.key {
            sorted[at] = sorted[at - 1];
            at -= 1;
        }
        sorted[at] = *entry;
    }
}
