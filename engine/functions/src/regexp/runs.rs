//! Matches a short [`Row`] on short ASCII texts, without branches.
//!
//! Each class becomes a word with a bit for each byte of the text, and a run of it is a count of trailing ones. A pass from
//! the last run to the first finds where each may end, so that none has to give bytes back.

use std::ops::Range;

use super::row::{Count, Row};
use crate::text::utf8::is_ascii;

const MOST_RUNS: usize = 8;
/// A shift by a text's length must leave a word valid.
const LONGEST_TEXT: usize = 63;

pub(super) struct Runs {
    /// For each byte, a bit for each run whose class has it.
    members: [u8; 256],
    counts: Vec<Count>,
    is_at_start: bool,
    is_at_end: bool,
    /// The runs of each group, the whole match first.
    groups: Vec<Range<usize>>,
}

/// A text, as the runs see it.
pub(super) struct Marked<'a> {
    runs: &'a Runs,
    marks: [u64; MOST_RUNS],
    /// Where each run may end, if the rest is to match.
    ends: [u64; MOST_RUNS],
    /// Where a match may start.
    starts: u64,
}

impl Runs {
    pub fn new(row: &Row) -> Option<Self> {
        let (Row { runs, is_at_start, is_at_end, groups }, mut members) = (row.clone(), [0; 256]);
        for (index, run) in runs.iter().enumerate() {
            let bit = (index < MOST_RUNS).then(|| 1 << index)?;
            let bytes = run.class.iter().flat_map(|(first, last)| *first..=(*last).min(0x7f));
            bytes.for_each(|byte| members[byte as usize] |= bit);
        }
        Some(Self { members, counts: runs.iter().map(|run| run.count).collect(), is_at_start, is_at_end, groups })
    }

    #[inline]
    pub fn mark(&self, text: &[u8]) -> Option<Marked<'_>> {
        const LOW_BITS: u64 = u64::MAX / 255;
        const GATHER: u64 = 0x0102_0408_1020_4080;
        if text.len() > LONGEST_TEXT || !is_ascii(text) {
            return None;
        }
        let mut marks = [0; MOST_RUNS];
        let mut add = |at: usize, bytes: [u8; 8]| {
            let word = u64::from_le_bytes(bytes.map(|byte| self.members[usize::from(byte)]));
            for (run, marks) in marks[..self.counts.len()].iter_mut().enumerate() {
                *marks |= (word >> run & LOW_BITS).wrapping_mul(GATHER) >> 56 << at;
            }
        };
        text.as_chunks().0.iter().enumerate().for_each(|(index, bytes)| add(8 * index, *bytes));
        match text.last_chunk() {
            Some(bytes) => add(text.len() - 8, *bytes),
            None => add(0, std::array::from_fn(|at| text.get(at).copied().unwrap_or(u8::MAX))),
        }
        let mut ends = [0; MOST_RUNS];
        let mut rest = if self.is_at_end { 1 << text.len() } else { through(text.len()) };
        for (run, count) in self.counts.iter().enumerate().rev() {
            (ends[run], rest) = (rest, starts_of(marks[run], *count, rest));
        }
        Some(Marked { runs: self, marks, ends, starts: if self.is_at_start { rest & 1 } else { rest } })
    }
}

impl Marked<'_> {
    pub fn has_match(&self) -> bool {
        self.starts != 0
    }

    /// The first match at or after `from`, as the bytes of each of its groups.
    #[inline]
    pub fn find(&self, from: usize) -> Option<impl Fn(usize) -> Range<usize>> {
        let (starts, mut places) = (self.starts >> from << from, [0; MOST_RUNS + 1]);
        places[0] = (starts != 0).then(|| starts.trailing_zeros() as usize)?;
        for (run, count) in self.runs.counts.iter().enumerate() {
            let longest = (self.marks[run] >> places[run]).trailing_ones().min(count.most);
            let lengths = (self.ends[run] >> places[run] & through(longest as usize)) >> count.least << count.least;
            places[run + 1] =
                places[run] + if count.is_greedy { lengths.ilog2() } else { lengths.trailing_zeros() } as usize;
        }
        Some(move |group: usize| places[self.runs.groups[group].start]..places[self.runs.groups[group].end])
    }
}

/// The bits up to and including `last`.
#[inline]
fn through(last: usize) -> u64 {
    u64::MAX >> (LONGEST_TEXT - last)
}

/// The places from which a run of `marks` can reach one of `rest`.
#[inline]
fn starts_of(marks: u64, Count { least, most, .. }: Count, mut rest: u64) -> u64 {
    if most as usize > LONGEST_TEXT {
        let mut spans = marks;
        for shift in [1, 2, 4, 8, 16, 32] {
            (rest, spans) = (rest | spans & rest >> shift, spans & spans >> shift);
        }
    } else {
        (least..most).for_each(|_| rest |= marks & rest >> 1);
    }
    (0..least.min(u64::BITS)).fold(rest, |rest, _| marks & rest >> 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PATTERNS: &str = r"\^?((\([ab][+*]?\))?([abc.]|\[\^a\])(|\+|\*|\?|\+\?|\{2\}|\{1,3\})){1,4}\$?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn finds_what_the_automaton_does(pattern in PATTERNS, text in "[abc]{0,63}", from in 0..64usize) {
            let regex = regex::Regex::new(&pattern).unwrap();
            let (runs, from) = (Row::new(&pattern, regex.captures_len() - 1).as_ref().and_then(Runs::new), from.min(text.len()));
            let Some(marked) = runs.as_ref().and_then(|runs| runs.mark(text.as_bytes())) else { return Ok(()) };
            let expected = regex.captures_at(&text, from);
            prop_assert_eq!(
                marked.find(from).map(|group| (0..regex.captures_len()).map(group).collect::<Vec<_>>()),
                expected.map(|groups| groups.iter().map(|group| group.unwrap().range()).collect())
            );
        }
    }
}
