//! Numbers for distinct strings, in the order in which they are first seen.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use sinter_core::memory::{Arena, Budget};
use sinter_core::{Dictionary, Result, View};

pub(crate) struct Interner {
    hasher: RandomState,
    /// Each with its hash, so that the table grows without reading a string.
    numbers: HashTable<(u32, u32)>,
    entries: Vec<View>,
    bytes: Arena,
    total_len: usize,
}

impl Interner {
    pub fn new(budget: &Budget) -> Self {
        Self {
            hasher: RandomState::default(),
            numbers: HashTable::new(),
            entries: Vec::new(),
            bytes: Arena::new(budget),
            total_len: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The sum of the entries' lengths.
    pub fn total_len(&self) -> usize {
        self.total_len
    }

    #[inline]
    pub fn get(&self, number: u32) -> &[u8] {
        entry(&self.entries, number)
    }

    #[inline]
    pub fn intern(&mut self, string: &[u8]) -> Result<u32> {
        let Self { hasher, numbers, entries, bytes, total_len } = self;
        let mut hasher = hasher.build_hasher();
        hasher.write(string);
        // The table takes its tags from the highest bits, and its places from the lowest.
        let (hash, spread) = (hasher.finish() as u32, |hash: u32| u64::from(hash) << 32 | u64::from(hash));
        let is_same = |&(number, other): &(u32, u32)| other == hash && entry(entries, number) == string;
        match numbers.entry(spread(hash), is_same, |&(_, hash)| spread(hash)) {
            Entry::Occupied(found) => Ok(found.get().0),
            Entry::Vacant(slot) => {
                entries.push(bytes.copy(string)?);
                *total_len += string.len();
                Ok(slot.insert((entries.len() as u32 - 1, hash)).get().0)
            }
        }
    }

    /// An interner of all the entries, and for each part the new number of each of its numbers.
    pub fn union<'a>(parts: impl IntoIterator<Item = &'a Interner>, budget: &Budget) -> Result<(Self, Vec<Vec<u32>>)> {
        let mut all = Interner::new(budget);
        let number_all = |part: &Interner| (0..part.len() as u32).map(|number| all.intern(part.get(number))).collect();
        let numbers = parts.into_iter().map(number_all).collect::<Result<_>>()?;
        Ok((all, numbers))
    }

    /// Sorts the entries, and turns `numbers` into their codes.
    pub fn into_dictionary(self, mut numbers: Vec<Vec<u32>>) -> (Dictionary, Vec<Vec<u32>>) {
        let mut order: Vec<(u128, u32)> =
            (0..self.len() as u32).map(|number| (prefix(self.get(number)), number)).collect();
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| self.get(a.1).cmp(self.get(b.1))));
        let mut ranks = vec![0; order.len()];
        order.iter().zip(0..).for_each(|((_, number), rank)| ranks[*number as usize] = rank);
        numbers.iter_mut().flatten().for_each(|number| *number = ranks[*number as usize]);
        (Dictionary::new(order.iter().map(|(_, number)| self.get(*number))), numbers)
    }
}

#[inline]
fn entry(entries: &[View], number: u32) -> &[u8] {
    // SAFETY: the interner's arena holds the bytes for as long as it has the views.
    unsafe { entries[number as usize].get() }.unwrap_or_default()
}

/// Orders most strings without following their pointers.
fn prefix(string: &[u8]) -> u128 {
    let (mut word, len) = ([0; 16], string.len().min(16));
    word[..len].copy_from_slice(&string[..len]);
    u128::from_be_bytes(word)
}
