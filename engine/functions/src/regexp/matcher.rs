//! A compiled pattern, and the walk over its matches that Java's `Matcher.find` makes.

use std::cell::{RefCell, RefMut};
use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, meta};
use sinter_core::{Error, Result, error};
use smallvec::SmallVec;
use thread_local::ThreadLocal;

use super::dialect::{Translation, translate};
use super::row::Row;
use super::runs::{Marked, Runs};
use super::steps::{GaveUp, Steps};
use crate::text::needle::Search;
use crate::text::utf8;

/// A search that takes more steps back is refused.
const MOST_BACKTRACKS: usize = 100_000_000;
/// In bytes.
const LARGEST_AUTOMATON: usize = 64 << 20;

enum Engine {
    Literal(Box<Search>, Box<[u8]>),
    Automaton(Box<Automaton>),
    /// May have a faster engine that matches wherever this one does, and so shows where to start.
    Backtracker(Box<fancy_regex::Regex>, Option<Box<Engine>>),
}

struct Automaton {
    regex: meta::Regex,
    /// The library's own pool takes a lock on all threads but one.
    caches: ThreadLocal<RefCell<meta::Cache>>,
    /// If the pattern is a row of classes.
    runs: Option<Runs>,
    steps: Option<Steps>,
}

impl Automaton {
    #[inline]
    fn cache(&self) -> RefMut<'_, meta::Cache> {
        self.caches.get_or(|| self.regex.create_cache().into()).borrow_mut()
    }
}

pub(crate) struct Regex {
    source: String,
    /// For texts without line breaks, which must be ASCII if the pattern looks for a word boundary.
    plain: Engine,
    has_word_boundary: bool,
    /// For other texts, if they need another.
    general: Option<OnceLock<Result<Engine>>>,
    pub groups: usize,
    pub names: Vec<(String, usize)>,
}

/// Where each group starts and ends.
pub(crate) struct Captures(SmallVec<[Option<NonMaxUsize>; 16]>);

impl Captures {
    #[inline]
    fn of(groups: usize) -> Self {
        Self(SmallVec::from_elem(None, 2 * (groups + 1)))
    }

    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        Some(self.0[2 * index]?.get()..self.0[2 * index + 1]?.get())
    }

    /// Returns the whole match.
    #[inline]
    fn set_all(&mut self, group: impl Fn(usize) -> Range<usize>) -> Range<usize> {
        (0..self.0.len() / 2).for_each(|index| self.set(index, Some(group(index))));
        group(0)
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
                Self::Backtracker(built.map_err(|cause| invalid(source, cause))?.into(), None)
            }
            _ => {
                let built = meta::Builder::new()
                    .configure(meta::Config::new().nfa_size_limit(Some(LARGEST_AUTOMATON)))
                    .build(&translation.pattern);
                let (regex, row) = (
                    built.map_err(|cause| invalid(source, cause))?,
                    Row::new(&translation.pattern, translation.groups),
                );
                let (runs, caches) = (row.as_ref().and_then(Runs::new), ThreadLocal::new());
                Self::Automaton(Automaton { regex, caches, runs, steps: row.map(Steps::new) }.into())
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
            Self::Automaton(automaton) => {
                let from = match automaton.steps.as_ref().map_or(Err(GaveUp(from)), |steps| steps.find(text, from)) {
                    Ok(found) => return Ok(found.map(|group| captures.set_all(group))),
                    Err(GaveUp(from)) => from,
                };
                let input = Input::new(text).range(from..);
                if automaton.regex.search_slots_with(&mut automaton.cache(), &input, &mut captures.0).is_none() {
                    return Ok(None);
                }
            }
            Self::Backtracker(regex, scout) => {
                let start = match scout {
                    Some(scout) => scout.find(text, from, &mut Captures::of(0))?.map(|found| found.start),
                    None => Some(from),
                };
                let Some(from) = start else { return Ok(None) };
                let Some(found) = regex.captures_from_pos(text, from).map_err(gave_up)? else { return Ok(None) };
                (0..captures.0.len() / 2)
                    .for_each(|index| captures.set(index, found.get(index).map(|group| group.range())));
            }
        }
        Ok(captures.group(0))
    }

    #[inline]
    fn marked(&self, text: &str) -> Option<Marked<'_>> {
        let Self::Automaton(automaton) = self else { return None };
        automaton.runs.as_ref()?.mark(text.as_bytes())
    }
}

impl Regex {
    pub fn new(source: &[u8]) -> Result<Self> {
        let source = String::from_utf8_lossy(source).into_owned();
        let [plain, general] =
            [true, false].map(|is_plain| translate(&source, is_plain).map_err(|cause| invalid(&source, cause)));
        let (plain, general) = (plain?, general?);
        Ok(Self {
            plain: Engine::new(&source, &plain)?,
            general: (plain.pattern != general.pattern).then(OnceLock::new),
            has_word_boundary: plain.has_word_boundary,
            groups: plain.groups,
            names: plain.names,
            source,
        })
    }

    #[inline]
    fn engine(&self, text: &str) -> Result<&Engine> {
        let has_wide_break = || {
            let mut starts = memchr::memchr2_iter(0xc2, 0xe2, text.as_bytes());
            starts.any(|at| text[at..].starts_with(['\u{85}', '\u{2028}', '\u{2029}']))
        };
        let is_plain = || {
            (utf8::is_ascii(text.as_bytes()) || !self.has_word_boundary && !has_wide_break())
                && memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none()
        };
        let Some(general) = self.general.as_ref().filter(|_| !is_plain()) else { return Ok(&self.plain) };
        general.get_or_init(|| self.compile_general()).as_ref().map_err(Error::clone)
    }

    fn compile_general(&self) -> Result<Engine> {
        let translation = |is_plain| translate(&self.source, is_plain).map_err(Error::internal);
        let (mut engine, plain) = (Engine::new(&self.source, &translation(false)?)?, translation(true)?);
        if let (Engine::Backtracker(_, scout), false) = (&mut engine, plain.needs_backtracking) {
            *scout = Some(Engine::new(&self.source, &plain.without_anchors())?.into());
        }
        Ok(engine)
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> Result<bool> {
        let engine = self.engine(text)?;
        if let Some(marked) = engine.marked(text) {
            return Ok(marked.has_match());
        }
        match engine {
            Engine::Literal(search, literal) => Ok(search.find(text.as_bytes(), literal).is_some()),
            Engine::Automaton(automaton) => {
                Ok(automaton.regex.search_half_with(&mut automaton.cache(), &Input::new(text).earliest(true)).is_some())
            }
            Engine::Backtracker(regex, None) => regex.is_match(text).map_err(gave_up),
            Engine::Backtracker(..) => Ok(engine.find(text, 0, &mut Captures::of(0))?.is_some()),
        }
    }

    #[inline]
    pub fn first(&self, text: &str) -> Result<Option<Range<usize>>> {
        let engine = self.engine(text)?;
        match engine.marked(text) {
            Some(marked) => Ok(marked.find(0).map(|group| group(0))),
            None => engine.find(text, 0, &mut Captures::of(0)),
        }
    }

    /// Whether no search can fail.
    pub fn is_total(&self) -> bool {
        self.general.is_none() && !matches!(self.plain, Engine::Backtracker(..))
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
        let mut captures = Captures::of(last_group.min(self.groups));
        let marked = engine.marked(text);
        let find = |from: usize, captures: &mut Captures| match &marked {
            Some(marked) => Ok(marked.find(from).map(|group| captures.set_all(group))),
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
