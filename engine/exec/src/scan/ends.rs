//! Tests of a string's length and of the word at its start or end, with no branch that depends on the row.

use std::ops::RangeInclusive;

use sinter_core::{DataType, Datum};
use sinter_functions::{Comparison, Expr, Kind, LikePattern};

const WORD: usize = size_of::<u64>();
const MOST_WORDS: usize = 128;
const LARGEST_TABLE_BITS: u32 = 12;
const MULTIPLIERS_TRIED: u64 = 64;

pub(super) struct EndTest {
    at_end: bool,
    width: usize,
    lengths: RangeInclusive<usize>,
    words: WordSet,
    /// If not, some of the strings that pass may fail the predicate.
    pub is_exact: bool,
}

/// A perfect hash table. Its spare slots repeat a member.
struct WordSet {
    multiplier: u64,
    shift: u32,
    slots: Vec<u64>,
}

impl WordSet {
    fn new(mut words: Vec<u64>) -> Option<Self> {
        words.sort_unstable();
        words.dedup();
        let first = *words.first().filter(|_| words.len() <= MOST_WORDS)?;
        let sizes = words.len().ilog2() + 2..=LARGEST_TABLE_BITS;
        sizes.flat_map(|bits| (1..=MULTIPLIERS_TRIED).map(move |attempt| (bits, attempt))).find_map(
            |(bits, attempt)| {
                let multiplier = 0x9e37_79b9_7f4a_7c15_u64.wrapping_pow(attempt as u32);
                let mut set = Self { multiplier, shift: u64::BITS - bits, slots: vec![first; 1 << bits] };
                for word in &words {
                    let slot = set.slot(*word);
                    set.slots[slot] = *word;
                }
                words.iter().all(|word| set.contains(*word)).then_some(set)
            },
        )
    }

    #[inline(always)]
    fn slot(&self, word: u64) -> usize {
        (word.wrapping_mul(self.multiplier) >> self.shift) as usize
    }

    #[inline(always)]
    fn contains(&self, word: u64) -> bool {
        self.slots[self.slot(word)] == word
    }
}

impl EndTest {
    /// The string that `predicate` is about, and a test that passes whenever the predicate is true.
    pub fn of(predicate: &Expr) -> Option<(&Expr, Self)> {
        let (subject, list) = match (predicate.kind(), predicate.args()) {
            (Kind::In | Kind::Compare(Comparison::Equal), [subject, list @ ..]) => (subject, list),
            _ => return LikePattern::of_call(predicate).and_then(|(text, like)| Some((text, Self::of_like(&like)?))),
        };
        let bytes = list.iter().map(|item| match item.as_literal()?.datum() {
            Datum::Bytes(bytes) if *item.data_type() == DataType::String => Some(bytes),
            _ => None,
        });
        let literals: Vec<&[u8]> = bytes.collect::<Option<_>>()?;
        let longest = literals.iter().map(|literal| literal.len()).max()?;
        let Some((text, characters)) = leading_part(subject) else {
            return Some((subject, Self::new(&literals, false, longest, true)?));
        };
        let is_whole = |literal: &&[u8]| str::from_utf8(literal).is_ok_and(|text| text.chars().count() == characters);
        Some((text, Self::new(&literals, false, usize::MAX, literals.iter().all(is_whole))?))
    }

    fn of_like(pattern: &LikePattern) -> Option<Self> {
        let at_end = pattern.suffix().len() > pattern.prefix().len();
        Self::new(&[if at_end { pattern.suffix() } else { pattern.prefix() }], at_end, usize::MAX, pattern.is_one_end())
    }

    /// For strings of up to `longest` bytes that have one of `literals` at one end.
    fn new(literals: &[&[u8]], at_end: bool, longest: usize, is_enough: bool) -> Option<Self> {
        let shortest = literals.iter().map(|literal| literal.len()).min().filter(|shortest| *shortest > 0)?;
        let width = shortest.min(WORD);
        let word = |literal: &&[u8]| {
            let part = if at_end { &literal[literal.len() - width..] } else { &literal[..width] };
            part.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte))
        };
        let words = WordSet::new(literals.iter().map(word).collect())?;
        let is_exact = is_enough && literals.iter().all(|literal| literal.len() == width);
        Some(Self { at_end, width, lengths: shortest..=longest, words, is_exact })
    }

    /// # Safety
    /// The heap must be readable from `start` to a word after `end`.
    #[inline(always)]
    pub unsafe fn passes(&self, heap: *const u8, start: usize, end: usize) -> bool {
        let length = end - start;
        let offset = if self.at_end { length.saturating_sub(self.width) } else { 0 };
        // SAFETY: the caller's word.
        let word = u64::from_le_bytes(unsafe { heap.add(start + offset).cast::<[u8; WORD]>().read() });
        let fits = length.wrapping_sub(*self.lengths.start()) <= self.lengths.end() - self.lengths.start();
        fits & self.words.contains(word & u64::MAX >> (8 * (WORD - self.width)))
    }
}

/// The text and the count of `substring(text, 1, count)`.
fn leading_part(expr: &Expr) -> Option<(&Expr, usize)> {
    let [text, position, count] = expr.args() else { return None };
    expr.as_call().filter(|function| function.name() == "substring")?;
    match (position.as_literal()?.datum(), count.as_literal()?.datum()) {
        (Datum::Int(0 | 1), Datum::Int(count @ 1..)) => Some((text, count as usize)),
        _ => None,
    }
}
