//! Patterns that are a row of repeated classes, such as `([a-z]+)-\d{2}`, which need no automaton.

use std::ops::Range;

use regex_syntax::hir::{Class, Hir, HirKind, Look};

pub(super) const MOST_RUNS: usize = 47;

#[derive(Clone, Default)]
pub(super) struct Row {
    pub runs: Vec<Run>,
    pub is_at_start: bool,
    pub is_at_end: bool,
    /// The runs of each group, the whole match first.
    pub groups: Vec<Range<usize>>,
}

#[derive(Clone)]
pub(super) struct Run {
    /// The first and last characters of each range. They ascend, and do not touch.
    pub class: Vec<(u32, u32)>,
    pub count: Count,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Count {
    pub least: u32,
    pub most: u32,
    pub is_greedy: bool,
}

pub(super) const ONCE: Count = Count { least: 1, most: 1, is_greedy: true };

impl Row {
    pub fn new(pattern: &str, groups: usize) -> Option<Self> {
        let mut row = Self::default();
        row.add_group(0, &regex_syntax::parse(pattern).ok()?)?;
        (row.groups.len() == groups + 1).then_some(row)
    }

    fn add_group(&mut self, index: usize, inner: &Hir) -> Option<()> {
        // The parser drops a group that can never match.
        (index == self.groups.len()).then(|| self.groups.push(self.runs.len()..0))?;
        self.add(inner).map(|()| self.groups[index].end = self.runs.len())
    }

    fn add(&mut self, part: &Hir) -> Option<()> {
        match part.kind() {
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part)),
            HirKind::Capture(group) => self.add_group(group.index as usize, &group.sub),
            HirKind::Literal(text) => str::from_utf8(&text.0)
                .ok()?
                .chars()
                .try_for_each(|one| self.push(vec![(one.into(), one.into())], ONCE)),
            HirKind::Repetition(repeated) => {
                let (least, most) = (repeated.min, repeated.max.unwrap_or(u32::MAX));
                self.push(class_of(&repeated.sub)?, Count { least, most, is_greedy: repeated.greedy })
            }
            HirKind::Look(Look::Start) => self.runs.is_empty().then(|| self.is_at_start = true),
            HirKind::Look(Look::End) => (!self.is_at_end).then(|| self.is_at_end = true),
            _ => self.push(class_of(part)?, ONCE),
        }
    }

    fn push(&mut self, class: Vec<(u32, u32)>, count: Count) -> Option<()> {
        (self.runs.len() < MOST_RUNS && !self.is_at_end).then(|| self.runs.push(Run { class, count }))
    }
}

fn class_of(part: &Hir) -> Option<Vec<(u32, u32)>> {
    match part.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            Some(class.iter().map(|r| (r.start().into(), r.end().into())).collect())
        }
        HirKind::Literal(text) if let [byte @ ..0x80] = *text.0 => Some(vec![(byte.into(), byte.into())]),
        _ => None,
    }
}
