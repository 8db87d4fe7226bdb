//! Numbers for distinct strings, in the order in which they are first seen.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use sinter_core::memory::{Arena, Budget};
use sinter_core::prefetch;
use sinter_core::{Dictionary, Result, View};

/// How many strings are looked up together.
const TOGETHER: usize = 64;
/// A table of no more entries stays in the processor's cache.
const CACHED_ENTRIES: usize = 8192;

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
    fn hash(&self, string: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(string);
        hasher.finish() as u32
    }

    #[inline]
    pub fn intern(&mut self, string: &[u8]) -> Result<u32> {
        self.intern_hashed(string, self.hash(string))
    }

    /// Gives `take` each string's number. A large table is searched in steps, so that many cache misses overlap.
    pub fn intern_all(&mut self, strings: &[Option<&[u8]>], mut take: impl FnMut(Option<u32>)) -> Result<()> {
        let (mut hashes, mut likely) = ([0; TOGETHER], [0; TOGETHER]);
        for strings in strings.chunks(TOGETHER) {
            hashes.iter_mut().zip(strings).for_each(|(hash, string)| *hash = self.hash(string.unwrap_or_default()));
            if self.len() > CACHED_ENTRIES {
                for (number, &hash) in likely.iter_mut().zip(&hashes) {
                    *number =
                        self.numbers.find(spread(hash), |known| known.1 == hash).map_or(0, |known| known.0 as usize);
                    prefetch(self.entries.as_ptr().wrapping_add(*number).addr());
                }
                likely.iter().for_each(|number| prefetch(self.entries[*number].address.addr()));
            }
            for (string, hash) in strings.iter().zip(hashes) {
                take(string.map(|string| self.intern_hashed(string, hash)).transpose()?);
            }
        }
        Ok(())
    }

    #[inline]
    fn intern_hashed(&mut self, string: &[u8], hash: u32) -> Result<u32> {
        let Self { numbers, entries, bytes, total_len, .. } = self;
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
        let number_all = |part: &Interner| {
            let (strings, mut numbers): (Vec<_>, _) =
                ((0..part.len() as u32).map(|number| Some(part.get(number))).collect(), Vec::new());
            all.intern_all(&strings, |number| numbers.extend(number)).map(|()| numbers)
        };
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

/// The table takes its tags from the highest bits, and its places from the lowest.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn entry(entries: &[View], number: u32) -> &[u8] {
    // SAFETY: the interner's arena holds the bytes for as long as it has the views.
    unsafe { entries[number as usize].get() }.unwrap_or_default()
}

/// Orders most strings without following their pointers.
pub(crate) fn prefix(string: &[u8]) -> u128 {
    let (mut word, len) = ([0; 16], string.len().min(16));
    word[..len].copy_from_slice(&string[..len]);
    u128::from_be_bytes(word)
}
