//! A quick way through the commonest record: an object of plain scalars on one line, with members seen before.
//!
//! It accepts only standard JSON, and leaves whatever else it meets to the general parser.

use sinter_core::HashMap;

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
        let past_space = |at: usize| if text.get(at) == Some(&b' ') { at + 1 } else { at };
        let (mut previous, mut mark) = (0, b'{');
        while *text.get(at)? == mark {
            at = past_space(at + 1);
            let (rest, mut number) = (text.get(at..)?, self.members[previous].next);
            let Member { start: (start, bits), literal, .. } = &self.members[number];
            if u128::from_le_bytes(*rest.first_chunk()?) & bits != *start || (literal.len() > 16 && !rest.starts_with(literal)) {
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
        first @ (b'-' | b'0'..=b'9') => {
            let sign = usize::from(first == b'-');
            let whole = digits(text, sign).filter(|end| *end == sign + 1 || text[sign] != b'0')?;
            let end = if text[whole] == b'.' { digits(text, whole + 1)? } else { whole };
            Some((Token::Number(&text[..end], end > whole), end))
        }
        _ if text.starts_with(b"null") => Some((Token::Null, 4)),
        _ if text.starts_with(b"true") => Some((Token::Boolean(true), 4)),
        _ => text.starts_with(b"false").then_some((Token::Boolean(false), 5)),
    }
}

/// Where the bytes from `start` on first pass `stops`, which is asked of sixteen at a time.
#[inline(always)]
fn first_stop(text: &[u8], mut start: usize, stops: impl Fn(u64) -> u64) -> Option<usize> {
    loop {
        let block = u128::from_le_bytes(*text.get(start..)?.first_chunk()?);
        match u128::from(stops((block >> 64) as u64)) << 64 | u128::from(stops(block as u64)) {
            0 => start += 16,
            found => return Some(start + found.trailing_zeros() as usize / 8),
        }
    }
}

const ONES: u64 = u64::MAX / 255;

/// The high bit of the first byte that is less than `limit`, and perhaps of later ones.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7)
}

/// Where the digits from `start` on end, if there are any.
#[inline(always)]
fn digits(text: &[u8], start: usize) -> Option<usize> {
    let others = |word: u64| {
        let values = word ^ (ONES * u64::from(b'0'));
        (values | values.wrapping_add(ONES * 0x76)) & (ONES << 7)
    };
    first_stop(text, start, others).filter(|end| *end > start)
}

/// What stands between the quotes that `text` starts with.
#[inline(always)]
fn string(text: &[u8]) -> Option<&[u8]> {
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let end = first_stop(text, 1, |word| below(word, b' ') | equal(word, b'"') | equal(word, b'\\'))?;
    (text[0] == b'"' && text[end] == b'"').then(|| &text[1..end])
}
