//! Matches a [`Row`] character by character. That starts sooner than an automaton does and finds the groups as it goes,
//! but may have to step back, so after a little work it leaves the search to the automaton.

use std::ops::Range;

use super::row::{Count, MOST_RUNS, ONCE, Row};
use crate::text::needle::Search;
use crate::text::utf8::width;

/// In characters read. A start that fails costs more, since its end is mispredicted.
const ALLOWANCE: isize = 1024;
const FAILED_START: isize = 128;

/// Whether the characters that start with a byte are in a class.
#[derive(Clone, Copy, PartialEq)]
enum Membership {
    None,
    All,
    Some,
}

pub(super) struct Steps {
    row: Row,
    members: Vec<[Membership; 256]>,
    /// What every match starts with, if that is not empty.
    prefix: Option<(Search, Vec<u8>)>,
}

/// The automaton must search from here on.
pub(super) struct GaveUp(pub usize);

struct Walk<'a> {
    steps: &'a Steps,
    text: &'a str,
    /// Where each run starts, and where the last one ends.
    places: [u32; MOST_RUNS + 1],
    allowance: isize,
}

/// The first and last characters that start with `byte`.
fn characters_from(byte: u8) -> Option<(u32, u32)> {
    let (bits, shift, least, most) = match byte {
        ..0x80 => (byte, 0, 0, 0x7f),
        0xc2..=0xdf => (byte & 0x1f, 6, 0x80, 0x7ff),
        0xe0..=0xef => (byte & 0xf, 12, 0x800, 0xffff),
        0xf0..=0xf4 => (byte & 0x7, 18, 0x1_0000, char::MAX.into()),
        _ => return None,
    };
    Some(((u32::from(bits) << shift).max(least), (((u32::from(bits) + 1) << shift) - 1).min(most)))
}

fn membership(class: &[(u32, u32)], byte: u8) -> Membership {
    let Some((first, last)) = characters_from(byte) else { return Membership::None };
    match class.get(class.partition_point(|range| range.1 < first)) {
        Some(range) if range.0 <= first && range.1 >= last => Membership::All,
        Some(range) if range.0 <= last => Membership::Some,
        _ => Membership::None,
    }
}

impl Steps {
    pub fn new(row: Row) -> Self {
        let members =
            row.runs.iter().map(|run| std::array::from_fn(|byte| membership(&run.class, byte as u8))).collect();
        let prefix = row.runs.iter().map_while(|run| match run.class[..] {
            [(first, last)] if first == last && run.count == ONCE => char::from_u32(first),
            _ => None,
        });
        let prefix = Some(prefix.collect::<String>().into_bytes()).filter(|prefix| !prefix.is_empty());
        Self { row, members, prefix: prefix.map(|prefix| (Search::of(&prefix), prefix)) }
    }

    /// The first match at or after `from`, as the bytes of each of its groups.
    #[inline]
    pub fn find(&self, text: &str, mut from: usize) -> Result<Option<impl Fn(usize) -> Range<usize>>, GaveUp> {
        let mut walk = Walk { steps: self, text, places: [0; _], allowance: ALLOWANCE };
        while let Some(start) = self.next_start(text.as_bytes(), from) {
            if walk.from(0, start).ok_or(GaveUp(start))? {
                let (places, groups) = (walk.places, &self.row.groups);
                return Ok(Some(move |group: usize| {
                    places[groups[group].start] as usize..places[groups[group].end] as usize
                }));
            }
            let Some(first) = text.as_bytes().get(start) else { break };
            (from, walk.allowance) = (start + width(*first), walk.allowance - FAILED_START);
        }
        Ok(None)
    }

    #[inline]
    fn next_start(&self, text: &[u8], from: usize) -> Option<usize> {
        Some(
            from + match (&self.prefix, self.row.runs.first()) {
                _ if self.row.is_at_start => (from == 0).then_some(0)?,
                (Some((search, prefix)), _) => search.find(&text[from..], prefix)?,
                (_, Some(run)) if run.count.least > 0 => {
                    let members = &self.members[0];
                    text[from..].iter().position(|byte| members[usize::from(*byte)] != Membership::None)?
                }
                _ => 0,
            },
        )
    }
}

impl Walk<'_> {
    /// Passes up to `most` characters of a run's class, and tells how many. `None` gives up.
    #[inline(always)]
    fn pass(&mut self, run: usize, at: &mut usize, most: u32) -> Option<u32> {
        let (members, text, mut count) = (&self.steps.members[run], self.text.as_bytes(), 0);
        let affordable = most.min(u32::try_from(self.allowance).ok()? + 1);
        while count < affordable
            && let Some(&byte) = text.get(*at)
        {
            match members[usize::from(byte)] {
                Membership::All if byte.is_ascii() => *at += 1,
                Membership::All => *at += width(byte),
                Membership::None => break,
                Membership::Some => return None,
            }
            count += 1;
        }
        self.allowance -= count as isize;
        (self.allowance >= 0).then_some(count)
    }

    /// Whether the runs from `first` on match at `at`.
    fn from(&mut self, first: usize, mut at: usize) -> Option<bool> {
        let Row { runs, is_at_end, .. } = &self.steps.row;
        self.allowance -= 1;
        for run in first..runs.len() {
            let Count { least, most, is_greedy } = runs[run].count;
            self.places[run] = at as u32;
            let mut count = self.pass(run, &mut at, if is_greedy { most } else { least })?;
            if count < least {
                return Some(false);
            }
            if least == most || run + 1 == runs.len() && is_greedy {
                continue;
            }
            while !self.from(run + 1, at)? {
                match is_greedy {
                    true if count > least => (at, count) = (self.text.floor_char_boundary(at - 1), count - 1),
                    false if count < most && self.pass(run, &mut at, 1)? == 1 => count += 1,
                    _ => return Some(false),
                }
            }
            return Some(true);
        }
        self.places[runs.len()] = at as u32;
        Some(!is_at_end || at == self.text.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PATTERNS: &str = r"\^?((\([ab.][+*]?\??\))?([abé.]|\[\^a\]|\[aé\])(|\+|\*|\?|\+\?|\{2\}|\{1,3\}\??)){1,4}\$?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn finds_what_the_automaton_does(pattern in PATTERNS, text in "[ab]{0,12}|[aabbéè€]{0,40}", from in 0..9usize) {
            let (regex, from) = (regex::Regex::new(&pattern).unwrap(), text.floor_char_boundary(from));
            let Some(steps) = Row::new(&pattern, regex.captures_len() - 1).map(Steps::new) else { return Ok(()) };
            let groups_from = |from| Some(regex.captures_at(&text, from)?.iter().map(|group| group.unwrap().range()).collect());
            let found: Option<Vec<_>> = match steps.find(&text, from) {
                Ok(found) => found.map(|group| (0..regex.captures_len()).map(group).collect()),
                Err(GaveUp(from)) => groups_from(from),
            };
            prop_assert_eq!(found, groups_from(from));
        }
    }
}
