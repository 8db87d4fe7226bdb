//! Patterns that are a row of repeated classes, such as `([a-z]+)-\d{2}`, on short ASCII texts.
//!
//! Each class becomes a word with a bit for each byte of the text, and a run of it is a count of trailing ones. A pass from
//! the last run to the first finds where each may end, so that none has to give bytes back.

use std::ops::Range;

use regex_syntax::hir::{Class, Hir, HirKind, Look};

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

#[derive(Clone, Copy)]
struct Count {
    least: u32,
    most: u32,
    is_greedy: bool,
}

const ONCE: Count = Count { least: 1, most: 1, is_greedy: true };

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
    pub fn new(pattern: &str, groups: usize) -> Option<Self> {
        let mut runs =
            Self { members: [0; 256], counts: Vec::new(), is_at_start: false, is_at_end: false, groups: Vec::new() };
        runs.add_group(0, &regex_syntax::parse(pattern).ok()?)?;
        (runs.groups.len() == groups + 1).then_some(runs)
    }

    fn add_group(&mut self, index: usize, inner: &Hir) -> Option<()> {
        // The parser drops a group that can never match.
        (index == self.groups.len()).then(|| self.groups.push(self.counts.len()..0))?;
        self.add(inner).map(|()| self.groups[index].end = self.counts.len())
    }

    fn add(&mut self, part: &Hir) -> Option<()> {
        match part.kind() {
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part)),
            HirKind::Capture(group) => self.add_group(group.index as usize, &group.sub),
            HirKind::Literal(text) => text.0.iter().try_for_each(|byte| self.add_run(&Hir::literal([*byte]), ONCE)),
            HirKind::Repetition(repeated) => {
                let (least, most) = (repeated.min, repeated.max.unwrap_or(u32::MAX));
                self.add_run(&repeated.sub, Count { least, most, is_greedy: repeated.greedy })
            }
            HirKind::Look(Look::Start) => self.counts.is_empty().then(|| self.is_at_start = true),
            HirKind::Look(Look::End) => (!self.is_at_end).then(|| self.is_at_end = true),
            _ => self.add_run(part, ONCE),
        }
    }

    fn add_run(&mut self, class: &Hir, count: Count) -> Option<()> {
        let bit = (self.counts.len() < MOST_RUNS && !self.is_at_end).then(|| 1 << self.counts.len())?;
        let ranges: Vec<(u32, u32)> = match class.kind() {
            HirKind::Class(Class::Unicode(class)) => class.iter().map(|r| (r.start().into(), r.end().into())).collect(),
            HirKind::Literal(text) if let [byte] = *text.0 => vec![(byte.into(), byte.into())],
            _ => return None,
        };
        ranges
            .into_iter()
            .flat_map(|(first, last)| first..=last.min(0x7f))
            .for_each(|at| self.members[at as usize] |= bit);
        self.counts.push(count);
        Some(())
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
            let (runs, from) = (Runs::new(&pattern, regex.captures_len() - 1), from.min(text.len()));
            let Some(marked) = runs.as_ref().and_then(|runs| runs.mark(text.as_bytes())) else { return Ok(()) };
            let expected = regex.captures_at(&text, from);
            prop_assert_eq!(
                marked.find(from).map(|group| (0..regex.captures_len()).map(group).collect::<Vec<_>>()),
                expected.map(|groups| groups.iter().map(|group| group.unwrap().range()).collect())
            );
        }
    }
}
