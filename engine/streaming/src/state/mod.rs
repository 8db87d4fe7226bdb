//! A query's state: one ordered map of bytes, which notes its changes for the checkpoint.
//!
//! A key begins with its operator's number and one of that operator's spaces. Where a time comes next, whatever a
//! watermark has passed is one range, so evicting costs only what it removes.

mod disk;
mod memory;

use std::path::PathBuf;

use sinter_core::memory::{Budget, Reservation};
use sinter_core::{Error, Result};
use sinter_exec::Runtime;

use self::disk::Disk;
use self::memory::Memory;
use crate::checkpoint::damaged;

/// The bytes that name an operator and a space.
pub(crate) const PREFIX: usize = 2;
/// Spaces from this one on hold timers, which do not count as rows.
pub(crate) const TIMERS: u8 = 128;
pub(crate) const TIME: usize = 8;

const CHUNK_BYTES: usize = 1 << 20;
const ENTRY_OVERHEAD: usize = 80;
const RESERVED_AT_ONCE: usize = 64 << 10;
/// State goes to disk when it would take more than one part in so many of the memory limit.
const MEMORY_SHARE: usize = 4;
const REMOVED_AT_ONCE: usize = 4096;

pub(crate) type Entry = (Vec<u8>, Vec<u8>);
type Visit<'a> = dyn FnMut(&[u8], &[u8]) -> Result<bool> + 'a;

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub rows: u64,
    pub bytes: usize,
}

pub(crate) struct Store {
    memory: Memory,
    /// If there is one, it holds every entry.
    disk: Option<Disk>,
    /// In chunks. `None` if nobody wants them.
    changes: Option<Vec<Vec<u8>>>,
    usage: Vec<Usage>,
    bytes: usize,
    reservations: Vec<Reservation>,
    budget: Budget,
    scratch_folder: PathBuf,
}

/// Bytes that order as the times do.
pub(crate) fn time_bytes(time: i64) -> [u8; TIME] {
    (time ^ i64::MIN).to_be_bytes()
}

/// The key that marks `entry` as due at `time`.
pub(crate) fn timer(entry: &[u8], time: i64) -> Vec<u8> {
    [&[entry[0], TIMERS + entry[1]], &time_bytes(time)[..], &entry[PREFIX..]].concat()
}

/// The key that a timer marks.
pub(crate) fn timed_entry(timer: &[u8]) -> Vec<u8> {
    [&[timer[0], timer[1] - TIMERS], &timer[PREFIX + TIME..]].concat()
}

impl Store {
    pub fn new(runtime: &Runtime, operators: usize) -> Self {
        let scratch_folder = runtime.settings.local_folder();
        Self {
            memory: Memory::default(),
            disk: None,
            changes: None,
            usage: vec![Usage::default(); operators],
            bytes: 0,
            reservations: Vec::new(),
            budget: runtime.budget.clone(),
            scratch_folder,
        }
    }

    pub fn usage(&self, operator: usize) -> Usage {
        self.usage[operator]
    }

    /// Whether the key is there. If so, `value` becomes its value.
    pub fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        value.clear();
        match &self.disk {
            Some(disk) => disk.get(key, value),
            None => Ok(self.memory.get(key, value)),
        }
    }

    pub fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.change(key, Some(value))
    }

    pub fn delete(&mut self, key: &[u8]) -> Result<()> {
        self.change(key, None)
    }

    fn change(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        let replaced = match &mut self.disk {
            _ if key.len() < PREFIX => return Err(damaged("it has state in no space")),
            Some(disk) => disk.change(key, value)?,
            None => self.memory.change(key, value),
        };
        let usage = self.usage.get_mut(usize::from(key[0])).ok_or_else(|| damaged("it has state for no operator"))?;
        let [old, new] =
            [replaced, value.map(<[u8]>::len)].map(|len| len.map_or(0, |len| key.len() + len + ENTRY_OVERHEAD));
        (usage.bytes, self.bytes) = (usage.bytes + new - old, self.bytes + new - old);
        if key[1] < TIMERS {
            usage.rows = usage.rows + u64::from(new > 0) - u64::from(old > 0);
        }
        if let Some(chunks) = &mut self.changes {
            let chunk = chunks.pop_if(|last| last.len() < CHUNK_BYTES).unwrap_or_default();
            chunks.push(with_change(chunk, key, value)?);
        }
        if self.disk.is_none() { self.fit() } else { Ok(()) }
    }

    /// Charges the entries to the budget, or moves them to disk.
    fn fit(&mut self) -> Result<()> {
        let needed = self.bytes.div_ceil(RESERVED_AT_ONCE);
        self.reservations.truncate(needed + 1);
        while self.reservations.len() < needed {
            let share = self.budget.limit() / MEMORY_SHARE;
            match self.budget.reserve(RESERVED_AT_ONCE) {
                Ok(reservation) if self.bytes <= share => self.reservations.push(reservation),
                _ => {
                    self.reservations.truncate(self.reservations.len().div_ceil(2));
                    let mut disk = Disk::new(&self.scratch_folder, self.reservations.len() * RESERVED_AT_ONCE)?;
                    let mut keep = |key: &[u8], value: &[u8]| disk.change(key, Some(value)).map(|_| true);
                    std::mem::take(&mut self.memory).scan(&[], &mut keep)?;
                    self.disk = Some(disk);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Visits the entries that begin with `prefix`, in order, for as long as `visit` returns true.
    fn scan(&self, prefix: &[u8], visit: &mut Visit<'_>) -> Result<()> {
        match &self.disk {
            Some(disk) => disk.scan(prefix, &mut |key, value| Ok(key.starts_with(prefix) && visit(key, value)?)),
            None => self.memory.scan(prefix, visit),
        }
    }

    pub fn with_prefix(&self, prefix: &[u8], mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.scan(prefix, &mut |key, value| visit(key, value).map(|()| true))
    }

    /// The first `most` entries of a space whose keys begin with a time, up to and including `time`.
    pub fn until(&self, space: [u8; PREFIX], time: i64, most: usize) -> Result<Vec<Entry>> {
        let (last, mut entries) = ([&space[..], &time_bytes(time)].concat(), Vec::new());
        self.scan(&space, &mut |key, value| {
            let is_due = key[..PREFIX + TIME] <= last[..];
            entries.extend(is_due.then(|| (key.to_vec(), value.to_vec())));
            Ok(is_due && entries.len() < most)
        })?;
        Ok(entries)
    }

    /// Removes those entries, and then shows each to `visit`. Returns how many there were.
    pub fn remove_until(
        &mut self,
        space: [u8; PREFIX],
        time: i64,
        mut visit: impl FnMut(&mut Self, Entry) -> Result<()>,
    ) -> Result<u64> {
        let mut removed = 0;
        loop {
            let entries = self.until(space, time, REMOVED_AT_ONCE)?;
            if entries.is_empty() {
                return Ok(removed);
            }
            for entry in entries {
                self.delete(&entry.0)?;
                visit(self, entry)?;
                removed += 1;
            }
        }
    }

    /// Removes the entries of a space whose timers are up by `time`, and shows each one's value to `visit`.
    pub fn expire(
        &mut self,
        [operator, space]: [u8; PREFIX],
        time: i64,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<u64> {
        let mut value = Vec::new();
        self.remove_until([operator, TIMERS + space], time, |store, (timer, _)| {
            let key = timed_entry(&timer);
            if !store.get(&key, &mut value)? {
                return Err(Error::internal("a timer without its entry"));
            }
            store.delete(&key)?;
            visit(&value)
        })
    }

    pub fn note_changes(&mut self) {
        self.changes = Some(Vec::new());
    }

    pub fn take_changes(&mut self) -> Vec<Vec<u8>> {
        self.changes.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Gives chunks of changes that lead from an empty store to this one.
    pub fn snapshot(&self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut chunk = Vec::new();
        let add = |key: &[u8], value: &[u8]| {
            chunk = with_change(std::mem::take(&mut chunk), key, Some(value))?;
            if chunk.len() < CHUNK_BYTES { Ok(()) } else { write(&std::mem::take(&mut chunk)) }
        };
        if self.disk.is_some() { self.with_prefix(&[], add) } else { self.memory.for_each(add) }?;
        if chunk.is_empty() { Ok(()) } else { write(&chunk) }
    }

    pub fn replay(&mut self, mut chunk: &[u8]) -> Result<()> {
        while !chunk.is_empty() {
            let ((key, value), rest): ((&[u8], Option<&[u8]>), _) =
                postcard::take_from_bytes(chunk).map_err(damaged)?;
            self.change(key, value)?;
            chunk = rest;
        }
        Ok(())
    }
}

fn with_change(chunk: Vec<u8>, key: &[u8], value: Option<&[u8]>) -> Result<Vec<u8>> {
    /// Is written in one copy, where a slice would go byte by byte.
    struct Bytes<'a>(&'a [u8]);
    impl serde::Serialize for Bytes<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
            serializer.serialize_bytes(self.0)
        }
    }
    postcard::to_extend(&(Bytes(key), value.map(Bytes)), chunk).map_err(Error::internal)
}
