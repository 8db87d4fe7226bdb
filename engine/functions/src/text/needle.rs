//! Searches for a run of bytes.

use memchr::memmem;

use super::short::{self, LONGEST};
use crate::{Expr, fold};

/// After a window without the needle, a rest of more bytes than this is left to the library.
const FAR: usize = 3 * LONGEST;

/// Searches for an argument's value, faster if that is a constant.
#[derive(Clone, Debug)]
pub(crate) struct Search(Option<memmem::Finder<'static>>);

impl Search {
    pub const UNPREPARED: Self = Self(None);

    pub fn new(needle: &Expr) -> Self {
        fold(needle)
            .filter(|needle| !needle.is_null())
            .map_or(Self::UNPREPARED, |needle| Self::of(needle.datum().bytes()))
    }

    pub fn of(needle: &[u8]) -> Self {
        Self(Some(memmem::Finder::new(needle).into_owned()))
    }

    #[inline(always)]
    pub fn find(&self, text: &[u8], needle: &[u8]) -> Option<usize> {
        match &self.0 {
            _ if needle.is_empty() => Some(0),
            Some(finder) if text.len() > LONGEST => finder.find(text),
            _ => self.occurrences(text, needle).next(),
        }
    }

    /// Where `needle`, which must not be empty, starts. Occurrences do not overlap.
    #[inline(always)]
    pub fn occurrences<'a>(&'a self, text: &'a [u8], needle: &'a [u8]) -> Occurrences<'a> {
        let candidates = candidates(&text[..text.len().min(LONGEST)], needle);
        Occurrences { search: self, text, needle, window: 0, candidates, from: 0 }
    }

    /// The parts of `text` between occurrences of `needle`, which must not be empty.
    #[inline(always)]
    pub fn split<'t: 'n, 'n>(
        &'n self,
        text: &'t [u8],
        needle: &'n [u8],
    ) -> impl Iterator<Item = &'t [u8]> + Clone + 'n {
        let (mut ends, mut start) = (self.occurrences(text, needle), 0);
        std::iter::from_fn(move || {
            let end = (start <= text.len()).then(|| ends.next().unwrap_or(text.len()))?;
            Some(&text[std::mem::replace(&mut start, end + needle.len())..end])
        })
    }

    fn find_far(&self, text: &[u8], needle: &[u8]) -> Option<usize> {
        self.0.as_ref().map_or_else(|| memmem::find(text, needle), |finder| finder.find(text))
    }
}

/// A bit for each place in a short text that has the needle's first and last bytes.
#[inline(always)]
fn candidates(text: &[u8], needle: &[u8]) -> u64 {
    match needle {
        _ if needle.len() > text.len() => 0,
        [first, .., last] => short::positions(text, *first) & short::positions(text, *last) >> (needle.len() - 1),
        _ => short::positions(text, needle[0]),
    }
}

/// Goes through a text by windows that are short texts themselves.
#[derive(Clone)]
pub(crate) struct Occurrences<'a> {
    search: &'a Search,
    text: &'a [u8],
    needle: &'a [u8],
    window: usize,
    candidates: u64,
    from: usize,
}

impl Occurrences<'_> {
    /// Moves the window on, unless there is nothing more to find. A needle too long for one is its only candidate.
    #[inline(never)]
    fn advance(&mut self) -> Option<()> {
        let Self { text, needle, .. } = *self;
        let is_long = needle.len() > LONGEST / 2;
        let mut start = if is_long { self.from } else { self.from.max(self.window + LONGEST + 1 - needle.len()) };
        if is_long || self.from <= self.window && text.len() - start > FAR {
            start += self.search.find_far(&text[start..], needle)?;
        }
        self.window = if is_long { start } else { start.min(text.len() - LONGEST) };
        self.candidates = if is_long { 1 } else { candidates(&text[self.window..][..LONGEST], needle) };
        Some(())
    }
}

impl Iterator for Occurrences<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let Self { text, needle, .. } = *self;
        loop {
            while self.candidates != 0 {
                let at = self.window + self.candidates.trailing_zeros() as usize;
                self.candidates &= self.candidates - 1;
                if at >= self.from && (needle.len() <= 2 || short::strip_prefix(&text[at..], needle).is_some()) {
                    self.from = at + needle.len();
                    return Some(at);
                }
            }
            if self.window + LONGEST >= text.len() {
                return None;
            }
            self.advance()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn splits_as_the_standard_library_does(text in "(a{0,90}b{0,2}){0,9}", needle in "[ab]{1,5}|a{20,80}b?") {
            let search = Search::of(needle.as_bytes());
            prop_assert!(search.split(text.as_bytes(), needle.as_bytes()).eq(text.split(&needle).map(str::as_bytes)));
        }
    }
}
