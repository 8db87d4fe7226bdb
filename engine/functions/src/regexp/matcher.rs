//! A compiled pattern, and the walk over its matches that Java's `Matcher.find` makes.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, meta};
use sinter_core::{Error, Result, error};
use smallvec::SmallVec;

use super::dialect::{Translation, translate};
use super::runs::{Marked, Runs};
use crate::text::needle::Search;
use crate::text::utf8;

/// A search that takes more steps back is refused.
const MOST_BACKTRACKS: usize = 100_000_000;
/// In bytes.
const LARGEST_AUTOMATON: usize = 64 << 20;

enum Engine {
    Literal(Box<Search>, Box<[u8]>),
    Automaton(meta::Regex),
    Backtracker(Box<fancy_regex::Regex>),
}

pub(crate) struct Regex {
    source: String,
    /// For ASCII without line breaks.
    plain: Engine,
    /// For such texts that are short, if the pattern is simple.
    runs: Option<Box<Runs>>,
    /// For other texts, if they need another.
    general: Option<OnceLock<Result<Engine>>>,
    pub groups: usize,
    pub names: Vec<(String, usize)>,
}

/// Where each group starts and ends.
pub(crate) struct Captures(SmallVec<[Option<NonMaxUsize>; 16]>);

impl Captures {
    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        Some(self.0[2 * index]?.get()..self.0[2 * index + 1]?.get())
    }

    #[inline]
    fn set(&mut self, index: usize, range: Option<Range<usize>>) {
        self.0[2 * index] = range.as_ref().and_then(|range| NonMaxUsize::new(range.start));
        self.0[2 * index + 1] = range.and_then(|range| NonMaxUsize::new(range.end));
    }
}

fn invalid(source: &str, cause: impl std::fmt::Display) -> Error {
    error!("INVALID_PARAMETER_VALUE.PATTERN", "The regular expression '{source}' is not valid: {cause}.")
}

fn gave_up(cause: fancy_regex::Error) -> Error {
    error!("INVALID_PARAMETER_VALUE.PATTERN", "A regular expression takes too many steps on a text: {cause}.")
}

impl Engine {
    fn new(source: &str, translation: &Translation) -> Result<Self> {
        Ok(match &translation.literal {
            Some(literal) if !literal.is_empty() => {
                Self::Literal(Search::of(literal.as_bytes()).into(), literal.as_bytes().into())
            }
            _ if translation.needs_backtracking => {
                let built =
                    fancy_regex::RegexBuilder::new(&translation.pattern).backtrack_limit(MOST_BACKTRACKS).build();
                Self::Backtracker(built.map_err(|cause| invalid(source, cause))?.into())
            }
            _ => {
                let built = meta::Builder::new()
                    .configure(meta::Config::new().nfa_size_limit(Some(LARGEST_AUTOMATON)))
                    .build(&translation.pattern);
                Self::Automaton(built.map_err(|cause| invalid(source, cause))?)
            }
        })
    }

    #[inline]
    fn find(&self, text: &str, from: usize, captures: &mut Captures) -> Result<Option<Range<usize>>> {
        match self {
            Self::Literal(search, literal) => {
                let start = search.find(&text.as_bytes()[from..], literal);
                captures.set(0, start.map(|start| from + start..from + start + literal.len()));
            }
            Self::Automaton(regex) => {
                if regex.search_slots(&Input::new(text).range(from..), &mut captures.0).is_none() {
                    return Ok(None);
                }
            }
            Self::Backtracker(regex) => {
                let Some(found) = regex.captures_from_pos(text, from).map_err(gave_up)? else { return Ok(None) };
                (0..captures.0.len() / 2)
                    .for_each(|index| captures.set(index, found.get(index).map(|group| group.range())));
            }
        }
        Ok(captures.group(0))
    }
}

impl Regex {
    pub fn new(source: &[u8]) -> Result<Self> {
        let source = String::from_utf8_lossy(source).into_owned();
        let [plain, general] =
            [true, false].map(|is_plain| translate(&source, is_plain).map_err(|cause| invalid(&source, cause)));
        let (plain, general) = (plain?, general?);
        let engine = Engine::new(&source, &plain)?;
        let runs = matches!(engine, Engine::Automaton(_)).then(|| Runs::new(&plain.pattern, plain.groups));
        Ok(Self {
            plain: engine,
            runs: runs.flatten().map(Box::new),
            general: (plain.pattern != general.pattern).then(OnceLock::new),
            groups: plain.groups,
            names: plain.names,
            source,
        })
    }

    #[inline]
    fn engine(&self, text: &str) -> Result<&Engine> {
        let is_plain = || utf8::is_ascii(text.as_bytes()) && memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none();
        let Some(general) = self.general.as_ref().filter(|_| !is_plain()) else { return Ok(&self.plain) };
        let compile = || Engine::new(&self.source, &translate(&self.source, false).map_err(Error::internal)?);
        general.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    #[inline]
    fn marked(&self, engine: &Engine, text: &str) -> Option<Marked<'_>> {
        self.runs.as_ref().filter(|_| std::ptr::eq(engine, &self.plain))?.mark(text.as_bytes())
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> Result<bool> {
        let engine = self.engine(text)?;
        if let Some(marked) = self.marked(engine, text) {
            return Ok(marked.has_match());
        }
        match engine {
            Engine::Literal(search, literal) => Ok(search.find(text.as_bytes(), literal).is_some()),
            Engine::Automaton(regex) => Ok(regex.is_match(text)),
            Engine::Backtracker(regex) => regex.is_match(text).map_err(gave_up),
        }
    }

    #[inline]
    pub fn first(&self, text: &str) -> Result<Option<Range<usize>>> {
        let engine = self.engine(text)?;
        match self.marked(engine, text) {
            Some(marked) => Ok(marked.find(0).map(|group| group(0))),
            None => engine.find(text, 0, &mut Captures(SmallVec::from_elem(None, 2))),
        }
    }

    /// Whether no search can fail.
    pub fn is_total(&self) -> bool {
        self.general.is_none() && !matches!(self.plain, Engine::Backtracker(_))
    }

    /// Gives `visit` each match, with its groups up to `last_group`, for as long as it returns true.
    #[inline]
    pub fn for_each(
        &self,
        text: &str,
        last_group: usize,
        mut visit: impl FnMut(Range<usize>, &Captures) -> Result<bool>,
    ) -> Result<()> {
        let (engine, mut from) = (self.engine(text)?, 0);
        let mut captures = Captures(SmallVec::from_elem(None, 2 * (last_group.min(self.groups) + 1)));
        let marked = self.marked(engine, text);
        let find = |from: usize, captures: &mut Captures| match &marked {
            Some(marked) => Ok(marked.find(from).map(|group| {
                (0..captures.0.len() / 2).for_each(|index| captures.set(index, Some(group(index))));
                group(0)
            })),
            None => engine.find(text, from, captures),
        };
        while from <= text.len()
            && let Some(found) = find(from, &mut captures)?
        {
            let next_character = || text.as_bytes().get(found.end).map_or(1, |first| utf8::width(*first));
            from = found.end + if found.is_empty() { next_character() } else { 0 };
            if !visit(found, &captures)? {
                break;
            }
        }
        Ok(())
    }

    /// Gives `part` what lies between the matches, in at most `limit` parts if that is positive.
    #[inline]
    pub fn split<'a>(&self, text: &'a str, limit: i64, mut part: impl FnMut(&'a [u8])) -> Result<()> {
        if let (Engine::Literal(search, literal), ..1) = (&self.plain, limit) {
            search.split(text.as_bytes(), literal).for_each(part);
            return Ok(());
        }
        let (mut start, mut count) = (0, 1);
        self.for_each(text, 0, |found, _| {
            // The empty pattern gives no empty last part, unlike others that match nothing.
            if count == limit || self.source.is_empty() && found.end == text.len() {
                return Ok(false);
            }
            if found.end > 0 {
                part(&text.as_bytes()[start..found.start]);
                (start, count) = (found.end, count + 1);
            }
            Ok(true)
        })?;
        part(&text.as_bytes()[start..]);
        Ok(())
    }
}
