//! Searches for a run of bytes.

use memchr::memmem;

use super::short;
use crate::{Expr, fold};

/// Searches for an argument's value, faster if that is a constant.
#[derive(Clone, Debug)]
pub(crate) struct Search(Option<memmem::Finder<'static>>);

impl Search {
    pub fn new(needle: &Expr) -> Self {
        fold(needle).filter(|needle| !needle.is_null()).map_or(Self(None), |needle| Self::of(needle.datum().bytes()))
    }

    pub fn of(needle: &[u8]) -> Self {
        Self(Some(memmem::Finder::new(needle).into_owned()))
    }

    #[inline(always)]
    pub fn find(&self, text: &[u8], needle: &[u8]) -> Option<usize> {
        if needle.is_empty() { Some(0) } else { self.occurrences(text, needle).next() }
    }

    /// Where `needle`, which must not be empty, starts. Occurrences do not overlap.
    #[inline(always)]
    pub fn occurrences<'a>(&'a self, text: &'a [u8], needle: &'a [u8]) -> Occurrences<'a> {
        let candidates = match needle {
            _ if text.len() > short::LONGEST || needle.len() > text.len() => 0,
            [first, .., last] => short::positions(text, *first) & short::positions(text, *last) >> (needle.len() - 1),
            _ => short::positions(text, needle[0]),
        };
        Occurrences { search: self, text, needle, candidates, from: 0 }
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

    #[inline(never)]
    fn find_in_long(&self, text: &[u8], needle: &[u8]) -> Option<usize> {
        self.0.as_ref().map_or_else(|| memmem::find(text, needle), |finder| finder.find(text))
    }
}

#[derive(Clone)]
pub(crate) struct Occurrences<'a> {
    search: &'a Search,
    text: &'a [u8],
    needle: &'a [u8],
    /// In a short text, a bit for each place that has the needle's first and last bytes.
    candidates: u64,
    from: usize,
}

impl Iterator for Occurrences<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let Self { text, needle, .. } = *self;
        while self.candidates != 0 {
            let at = self.candidates.trailing_zeros() as usize;
            self.candidates &= self.candidates - 1;
            if at >= self.from && (needle.len() <= 2 || short::strip_prefix(&text[at..], needle).is_some()) {
                self.from = at + needle.len();
                return Some(at);
            }
        }
        if text.len() <= short::LONGEST {
            return None;
        }
        let at = self.from + self.search.find_in_long(&text[self.from..], needle)?;
        self.from = at + needle.len();
        Some(at)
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
        fn splits_as_the_standard_library_does(text in "[ab]{0,80}", needle in "[ab]{1,5}") {
            let search = Search::of(needle.as_bytes());
            prop_assert!(search.split(text.as_bytes(), needle.as_bytes()).eq(text.split(&needle).map(str::as_bytes)));
        }
    }
}
