//! A quick way through the commonest record: an object of plain scalars on one line, with members seen before.
//!
//! It accepts only standard JSON, and leaves whatever else it meets to the general parser.

use sinter_core::HashMap;

const BLOCK: usize = 16;
/// More names than this are data, and not columns.
const MOST_MEMBERS: usize = 4096;
/// After this many records in a row that were not flat, only one in as many is tried.
const PATIENCE: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Null,
    Boolean(bool),
    /// Without an exponent, and whether it has a fraction.
    Number(&'a [u8], bool),
    /// Without escapes.
    String(&'a [u8]),
}

struct Member<T> {
    /// The name in quotes and a colon, as far as it fits, and the bits that it takes.
    start: (u128, u128),
    literal: Box<[u8]>,
    /// The member that followed it last time.
    next: usize,
    state: T,
}

/// Keeps a `T` for each name.
pub(super) struct FlatRecords<T> {
    /// The first stands for the start of a record.
    members: Vec<Member<T>>,
    numbers: HashMap<Box<[u8]>, usize>,
    misses: usize,
}

impl<T: Default> FlatRecords<T> {
    pub fn new() -> Self {
        let start = Member { start: (1, 0), literal: Box::default(), next: 0, state: T::default() };
        Self { members: vec![start], numbers: HashMap::default(), misses: 0 }
    }

    /// Visits the members of the record at `at`, and returns where the next line starts.
    /// On `None`, which `visit` may ask for, some may have been visited.
    #[inline(always)]
    pub fn read<'a>(
        &mut self,
        text: &'a [u8],
        at: usize,
        learn: impl Fn(&[u8]) -> T,
        visit: impl FnMut(&mut T, Token<'a>) -> Option<()>,
    ) -> Option<usize> {
        let is_tried = self.misses < PATIENCE || self.misses.is_multiple_of(PATIENCE);
        let next = if is_tried { self.object(text, at, learn, visit) } else { None };
        self.misses = if next.is_some() { 0 } else { self.misses + 1 };
        next
    }

    #[inline(always)]
    fn object<'a>(
        &mut self,
        text: &'a [u8],
        mut at: usize,
        learn: impl Fn(&[u8]) -> T,
        mut visit: impl FnMut(&mut T, Token<'a>) -> Option<()>,
    ) -> Option<usize> {
        let past_space = |mut at: usize| {
            while text.get(at) == Some(&b' ') {
                at += 1;
            }
            at
        };
        let (mut previous, mut mark) = (0, b'{');
        while *text.get(at)? == mark {
            at = past_space(at + 1);
            let (rest, mut number) = (text.get(at..)?, self.members[previous].next);
            let Member { start: (start, bits), literal, .. } = &self.members[number];
            if u128::from_le_bytes(*rest.first_chunk()?) & bits != *start
                || (literal.len() > 16 && !rest.starts_with(literal))
            {
                number = self.find(rest, &learn)?;
                self.members[previous].next = number;
            }
            let member = &mut self.members[number];
            at = past_space(at + member.literal.len());
            let (token, len) = scalar(text.get(at..)?)?;
            visit(&mut member.state, token)?;
            (at, previous, mark) = (at + len, number, b',');
        }
        match text[at..] {
            [b'}', b'\n', ..] if previous > 0 => Some(at + 2),
            [b'}', b'\r', b'\n', ..] if previous > 0 => Some(at + 3),
            _ => None,
        }
    }

    /// The number of the member that `text` starts with.
    #[inline(never)]
    fn find(&mut self, text: &[u8], learn: &dyn Fn(&[u8]) -> T) -> Option<usize> {
        let name = string(text)?;
        let literal = text.get(..name.len() + 3).filter(|literal| literal.ends_with(b":"))?;
        if let Some(number) = self.numbers.get(name) {
            return Some(*number);
        }
        (self.members.len() < MOST_MEMBERS).then_some(())?;
        let bits = u128::MAX >> (128 - 8 * literal.len().min(16));
        let start = (u128::from_le_bytes(*text.first_chunk()?) & bits, bits);
        self.numbers.insert(name.into(), self.members.len());
        self.members.push(Member { start, literal: literal.into(), next: 0, state: learn(name) });
        Some(self.members.len() - 1)
    }
}

/// The value that `text` starts with, and its length.
#[inline(always)]
fn scalar(text: &[u8]) -> Option<(Token<'_>, usize)> {
    match *text.first()? {
        b'"' => string(text).map(|value| (Token::String(value), value.len() + 2)),
        b'-' | b'0'..=b'9' => number(text),
        _ if text.starts_with(b"null") => Some((Token::Null, 4)),
        _ if text.starts_with(b"true") => Some((Token::Boolean(true), 4)),
        _ => text.starts_with(b"false").then_some((Token::Boolean(false), 5)),
    }
}

#[inline(always)]
fn number(text: &[u8]) -> Option<(Token<'_>, usize)> {
    let sign = usize::from(text[0] == b'-');
    // One look at the first bytes finds both the point and the end of most numbers.
    let stops = (non_digits(text.first_chunk()?) & !(sign as u32)) | 1 << BLOCK;
    let stop = |stops: u32, from: usize| match stops.trailing_zeros() as usize {
        BLOCK.. => first_stop(text, from, non_digits),
        at => Some(at),
    };
    let whole = stop(stops, sign).filter(|end| *end == sign + 1 || (*end > sign && text[sign] != b'0'))?;
    if text[whole] != b'.' {
        return Some((Token::Number(&text[..whole], false), whole));
    }
    let end = stop(stops & (stops - 1), whole + 1).filter(|end| *end > whole + 1)?;
    Some((Token::Number(&text[..end], true), end))
}

/// What stands between the quotes that `text` starts with.
#[inline(always)]
fn string(text: &[u8]) -> Option<&[u8]> {
    let end = first_stop(text, 1, string_ends)?;
    (text[0] == b'"' && text[end] == b'"').then(|| &text[1..end])
}

/// Where the first byte from `start` on is whose bit `stops` sets.
#[inline(always)]
fn first_stop(text: &[u8], mut start: usize, stops: impl Fn(&[u8; BLOCK]) -> u32) -> Option<usize> {
    loop {
        match stops(text.get(start..)?.first_chunk()?) {
            0 => start += BLOCK,
            found => return Some(start + found.trailing_zeros() as usize),
        }
    }
}

#[inline(always)]
fn non_digits(block: &[u8; BLOCK]) -> u32 {
    within(block, b'0', b'9') ^ ((1 << BLOCK) - 1)
}

#[inline(always)]
fn string_ends(block: &[u8; BLOCK]) -> u32 {
    within(block, 0, b' ' - 1) | within(block, b'"', b'"') | within(block, b'\\', b'\\')
}

/// A bit for each byte from `least` to `greatest`.
#[inline(always)]
fn within(block: &[u8; BLOCK], least: u8, greatest: u8) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        use std::arch::x86_64::*;
        let offsets = _mm_sub_epi8(bytemuck::cast(*block), _mm_set1_epi8(least as i8));
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_min_epu8(offsets, _mm_set1_epi8((greatest - least) as i8)), offsets))
            as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    block.iter().rev().fold(0, |bits, byte| bits << 1 | u32::from((least..=greatest).contains(byte)))
}
