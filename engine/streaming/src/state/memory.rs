//! State that fits in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Bound;

use sinter_core::{HashMap, Result};

use super::{PREFIX, Visit};

type Bytes = Box<[u8]>;

#[derive(Default)]
pub(super) struct Memory(BTreeMap<[u8; PREFIX], RefCell<Space>>);

/// A lookup in a tree takes many cache misses, so a space gets one only once its order is asked for.
enum Space {
    Hashed(HashMap<Bytes, Bytes>),
    Ordered(BTreeMap<Bytes, Bytes>),
}

macro_rules! in_either {
    ($space:expr, $map:ident => $body:expr) => {
        match $space {
            Space::Hashed($map) => $body,
            Space::Ordered($map) => $body,
        }
    };
}

impl Memory {
    pub fn get(&self, key: &[u8], value: &mut Vec<u8>) -> bool {
        let Some(space) = self.0.get(&key[..PREFIX]) else { return false };
        in_either!(&*space.borrow(), map => map.get(key).map(|found| value.extend_from_slice(found)).is_some())
    }

    /// Returns the length of the value that was there.
    pub fn change(&mut self, key: &[u8], value: Option<&[u8]>) -> Option<usize> {
        let space = self.0.entry([key[0], key[1]]).or_insert_with(|| Space::Hashed(HashMap::default()).into());
        let space = space.get_mut();
        let Some(value) = value else { return in_either!(space, map => map.remove(key)).map(|old| old.len()) };
        if let Space::Hashed(map) = space
            && let Some(old) = map.get_mut(key).filter(|old| old.len() == value.len())
        {
            old.copy_from_slice(value);
            return Some(value.len());
        }
        in_either!(space, map => map.insert(key.into(), value.into())).map(|old| old.len())
    }

    /// Visits the entries that begin with `prefix`, in order, for as long as `visit` returns true.
    pub fn scan(&self, prefix: &[u8], visit: &mut Visit<'_>) -> Result<()> {
        let name = &prefix[..prefix.len().min(PREFIX)];
        for space in self.0.iter().filter(|(own, _)| own.starts_with(name)).map(|(_, space)| space) {
            if matches!(*space.borrow(), Space::Hashed(_)) {
                let entries = in_either!(&mut *space.borrow_mut(), map => std::mem::take(map).into_iter().collect());
                space.replace(Space::Ordered(entries));
            }
            let Space::Ordered(map) = &*space.borrow() else { continue };
            for (key, value) in map.range::<[u8], _>((Bound::Included(prefix), Bound::Unbounded)) {
                if !key.starts_with(prefix) || !visit(key, value)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Visits every entry, in any order.
    pub fn for_each(&self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.0.values().try_for_each(
            |space| in_either!(&*space.borrow(), map => map.iter().try_for_each(|(key, value)| visit(key, value))),
        )
    }
}
