//! `LIKE` and `ILIKE`.

use sinter_core::{DataType as T, Datum, Result, Scalar, bail};

use super::needle::Search;
use super::{short, utf8};
use crate::output::written;
use crate::prepared::Prepared;
use crate::registry::{Call, Definition};
use crate::{Expr, Function, fold};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["like"],
        2..=3,
        "str, pattern[, escape]",
        "Whether `str` matches `pattern`, in which `_` is any character and `%` any number of them.",
        like,
    ),
    Definition::scalar(&["ilike"], 2..=3, "str, pattern[, escape]", "As `like`, ignoring case.", like),
];

fn like(call: Call<'_>) -> Result<Expr> {
    let (mut text, mut pattern) = (call.arg(0, &T::String)?, call.arg(1, &T::String)?);
    if call.name == "ilike" {
        (text, pattern) = (call.resolve("lower", vec![text])?, call.resolve("lower", vec![pattern])?);
    }
    if let Some(escape) = call.args.get(2) {
        pattern = with_backslashes(pattern, escape)?;
    }
    let prepared = Prepared::new(&pattern, LikePattern::new);
    let can_fail = match fold(&pattern) {
        Some(value) => {
            pattern = Expr::literal(value.clone(), T::String);
            !value.is_null() && LikePattern::new(value.datum().bytes()).is_err()
        }
        None => true,
    };
    let varies = pattern.as_literal().is_none();
    let function = Function::native("like", move |_, args| {
        if varies && let Some(verdict) = matches_unprepared(args[0].bytes(), args[1].bytes()) {
            return Ok(verdict.into());
        }
        prepared.with(args[1].bytes(), |pattern| Ok(pattern.matches(args[0].bytes()).into()))
    });
    Ok(function.total().can_fail(can_fail).apply(vec![text, pattern], T::Boolean))
}

/// Goes through a pattern as it stands, which pays if it is used once. `None` if it has an escape, or a `_` that must be
/// searched for.
fn matches_unprepared(mut text: &[u8], pattern: &[u8]) -> Option<bool> {
    const PLAIN: &Search = &Search::UNPREPARED;
    PLAIN.find(pattern, b"\\").is_none().then_some(())?;
    let has_ones = PLAIN.find(pattern, b"_").is_some();
    // A `_` is one byte only among ASCII.
    let fits = |part: Option<&[u8]>, run: &[u8]| match part {
        Some(part) if has_ones => {
            utf8::is_ascii(part).then(|| part.iter().zip(run).all(|(own, wanted)| own == wanted || *wanted == b'_'))
        }
        _ => Some(part.is_some_and(|part| short::are_same(part, run))),
    };
    let mut runs = PLAIN.split(pattern, b"%");
    let (head, Some(mut run)) = (runs.next()?, runs.next()) else {
        return Some(fits(text.get(..pattern.len()), pattern)? && text.len() == pattern.len());
    };
    if !fits(text.split_off(..head.len()), head)? {
        return Some(false);
    }
    for next in runs {
        (!has_ones || !run.contains(&b'_')).then_some(())?;
        let Some(at) = PLAIN.find(text, run) else { return Some(false) };
        (text, run) = (&text[at + run.len()..], next);
    }
    fits(text.len().checked_sub(run.len()).map(|start| &text[start..]), run)
}

/// The same pattern with the usual escape character.
fn with_backslashes(pattern: Expr, escape: &Expr) -> Result<Expr> {
    let is_character = matches!(fold(escape), Some(Scalar::Bytes(text)) if utf8::count(&text) == 1);
    if !is_character || *escape.data_type() != T::String {
        bail!("INVALID_ESCAPE_CHAR", "The escape character must be a string literal of one character.");
    }
    let function = Function::native("like_escape", |arena, args| {
        written(arena, |out| {
            for token in tokens(args[0].bytes(), args[1].bytes()) {
                match token? {
                    Token::One => out.push(b'_'),
                    Token::Many => out.push(b'%'),
                    Token::Literal(special @ (b"_" | b"%" | b"\\")) => out.extend([b'\\', special[0]]),
                    Token::Literal(character) => out.extend_from_slice(character),
                }
            }
            Ok(())
        })
    });
    Ok(function.may_be_null(false).apply(vec![pattern, escape.clone()], T::String))
}

enum Token<'a> {
    One,
    Many,
    Literal(&'a [u8]),
}

fn tokens<'a>(pattern: &'a [u8], escape: &'a [u8]) -> impl Iterator<Item = Result<Token<'a>>> {
    let escaped = move |next: Option<&'a [u8]>| {
        let shown = || String::from_utf8_lossy(pattern);
        match next {
            Some(next) if next == escape || next == b"_" || next == b"%" => Ok(Token::Literal(next)),
            Some(next) => bail!(
                "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                "In the pattern '{}', the escape character cannot come before '{}'.",
                shown(),
                String::from_utf8_lossy(next)
            ),
            None => bail!("INVALID_FORMAT.ESC_AT_THE_END", "The pattern '{}' ends with the escape character.", shown()),
        }
    };
    let mut characters = utf8::characters(pattern);
    std::iter::from_fn(move || {
        Some(match characters.next()? {
            character if character == escape => escaped(characters.next()),
            b"_" => Ok(Token::One),
            b"%" => Ok(Token::Many),
            character => Ok(Token::Literal(character)),
        })
    })
}

/// A pattern of `LIKE`, whose escape character is the backslash.
#[derive(Clone, Debug)]
pub struct LikePattern {
    head: Run,
    /// The runs between two `%`, none of them empty, each with a search for its first literal.
    middle: Vec<(Run, Search)>,
    /// What follows the last `%`, if there is one.
    tail: Option<Run>,
}

/// A part of a pattern without `%`: literals, each after some number of `_`. Only the last literal may be empty.
#[derive(Clone, Debug, Default)]
struct Run(Vec<(usize, Vec<u8>)>);

impl Run {
    /// What is left of `text` after matching its start.
    #[inline]
    fn strip_start<'a>(pieces: &[(usize, Vec<u8>)], mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (wildcards, literal) in pieces {
            text = short::strip_prefix(skip(text, *wildcards)?, literal)?;
        }
        Some(text)
    }

    #[inline]
    fn strip_end<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (wildcards, literal) in self.0.iter().rev() {
            text = short::strip_suffix(text, literal)?;
            for _ in 0..*wildcards {
                let last = text.len().checked_sub(1)?;
                let start = (last.saturating_sub(3)..last).rfind(|at| at + utf8::width(text[*at]) > last);
                text = &text[..start.filter(|_| text[last] >= 0x80).unwrap_or(last)];
            }
        }
        Some(text)
    }

    /// What is left of `text` after the first match.
    #[inline]
    fn strip_through<'a>(&self, first: &Search, text: &'a [u8]) -> Option<&'a [u8]> {
        let (mut text, literal) = (skip(text, self.0[0].0)?, &self.0[0].1);
        loop {
            text = &text[first.find(text, literal)?..];
            match Self::strip_start(&self.0[1..], &text[literal.len()..]) {
                Some(rest) => return Some(rest),
                None => text = text.get(1..)?,
            }
        }
    }
}

#[inline]
fn skip(mut text: &[u8], characters: usize) -> Option<&[u8]> {
    for _ in 0..characters {
        text = text.get(utf8::width(*text.first()?)..).unwrap_or_default();
    }
    Some(text)
}

impl LikePattern {
    pub fn new(pattern: &[u8]) -> Result<Self> {
        let (mut runs, mut run) = (Vec::new(), Run::default());
        for token in tokens(pattern, b"\\") {
            match (token?, run.0.last_mut()) {
                (Token::Many, _) => runs.push(std::mem::take(&mut run)),
                (Token::One, Some((wildcards, literal))) if literal.is_empty() => *wildcards += 1,
                (Token::One, _) => run.0.push((1, Vec::new())),
                (Token::Literal(character), Some((_, literal))) => literal.extend_from_slice(character),
                (Token::Literal(character), None) => run.0.push((0, character.to_vec())),
            }
        }
        let mut runs = runs.into_iter();
        let Some(head) = runs.next() else { return Ok(Self { head: run, middle: Vec::new(), tail: None }) };
        let with_search = |run: Run| {
            let first = Search::of(&run.0.first()?.1);
            Some((run, first))
        };
        Ok(Self { head, middle: runs.filter_map(with_search).collect(), tail: Some(run) })
    }

    /// The text and the pattern of `like`, `startswith`, `endswith` or `contains` with a valid constant.
    pub fn of_call(call: &Expr) -> Option<(&Expr, Self)> {
        let [text, literal] = call.args() else { return None };
        let Datum::Bytes(literal) = literal.as_literal()?.datum() else { return None };
        let (run, none) = (|| Run(vec![(0, literal.to_vec())]), Run::default);
        let (head, middle, tail) = match call.as_call()?.name() {
            "like" => return Some((text, Self::new(literal).ok()?)),
            _ if literal.is_empty() => return None,
            "startswith" => (run(), Vec::new(), none()),
            "endswith" => (none(), Vec::new(), run()),
            "contains" => (none(), vec![(run(), Search::of(literal))], none()),
            _ => return None,
        };
        Some((text, Self { head, middle, tail: Some(tail) }))
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        let Some(text) = Run::strip_start(&self.head.0, text) else { return false };
        let Some(tail) = &self.tail else { return text.is_empty() };
        let Some(text) = tail.strip_end(text) else { return false };
        self.middle.iter().try_fold(text, |text, (run, first)| run.strip_through(first, text)).is_some()
    }

    /// The literals that every match holds, in order.
    pub fn segments(&self) -> impl Iterator<Item = &[u8]> {
        let runs = std::iter::once(&self.head).chain(self.middle.iter().map(|(run, _)| run)).chain(&self.tail);
        runs.flat_map(|run| &run.0).map(|(_, literal)| &literal[..]).filter(|literal| !literal.is_empty())
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &[u8] {
        if let Some((0, literal)) = self.head.0.first() { literal } else { &[] }
    }

    /// What every match ends with.
    pub fn suffix(&self) -> &[u8] {
        self.tail.as_ref().unwrap_or(&self.head).0.last().map_or(&[], |(_, literal)| literal)
    }

    /// Whether it asks for nothing but its [prefix](Self::prefix), or nothing but its [suffix](Self::suffix).
    pub fn is_one_end(&self) -> bool {
        let ends = self.tail.as_ref().map(|tail| (&self.head.0[..], &tail.0[..]));
        self.middle.is_empty() && matches!(ends, Some(([(0, _)], []) | ([], [(0, _)])))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn matches_as_the_regular_expression_does(pattern in "[aabé_%%]{0,6}", text in "[aaabé€]{0,6}") {
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('_', ".").replace('%', ".*"))).unwrap();
            prop_assert_eq!(LikePattern::new(pattern.as_bytes()).unwrap().matches(text.as_bytes()), regex.is_match(&text));
            prop_assert_ne!(matches_unprepared(text.as_bytes(), pattern.as_bytes()), Some(!regex.is_match(&text)));
        }
    }
}
