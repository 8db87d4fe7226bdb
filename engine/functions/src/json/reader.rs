//! A tokenizer for the dialects of JSON that Spark reads.

use bumpalo::Bump;
use sinter_core::{Options, Result, with_stack};

use crate::cast::written_in;
use crate::text::utf8;

/// Deeper documents are malformed, as they are for Spark.
const DEEPEST: u32 = 1000;

/// Up to this many bytes of a string are looked at one by one.
const SHORT: usize = 8;

static IS_SPECIAL: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte as usize] = matches!(byte, ..b' ' | b'"' | b'\'' | b'\\');
        byte += 1;
    }
    table
};

/// The text is not JSON.
#[derive(Clone, Copy, Debug)]
pub struct Malformed;

pub(super) type Scan<T> = Result<T, Malformed>;

/// What is allowed beyond the standard, and strings in single quotes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dialect {
    double_quotes_only: bool,
    comments: bool,
    bare_names: bool,
    leading_zeros: bool,
    non_numbers: bool,
    any_escape: bool,
    control_characters: bool,
}

impl Dialect {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            double_quotes_only: !options.flag("allowSingleQuotes", true)?,
            comments: options.flag("allowComments", false)?,
            bare_names: options.flag("allowUnquotedFieldNames", false)?,
            leading_zeros: options.flag("allowNumericLeadingZeros", false)?,
            non_numbers: options.flag("allowNonNumericNumbers", true)?,
            any_escape: options.flag("allowBackslashEscapingAnyCharacter", false)?,
            control_characters: options.flag("allowUnquotedControlChars", false)?,
        })
    }

    /// Where the string that starts `text` ends. Nothing before `end` is special.
    #[inline(never)]
    fn closing_quote(self, text: &[u8], mut end: usize) -> Scan<usize> {
        loop {
            end += match &text[end..] {
                [byte, ..] if *byte == text[0] => return Ok(end),
                [b'\\', b'u', digits @ ..] => code_unit(digits).map(|_| 6).ok_or(Malformed)?,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b't' | b'n' | b'f' | b'r', ..] => 2,
                [b'\\', other, ..] if self.any_escape || *other == b'\'' && !self.double_quotes_only => 2,
                [..b' ', ..] if self.control_characters => 1,
                _ => return Err(Malformed),
            };
            end += plain_length(&text[end..], text[0]);
        }
    }

    /// Of the functions that take no options.
    pub fn fixed() -> Self {
        Self { control_characters: true, ..Self::default() }
    }
}

/// A string or a name as it is written, without its quotes.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    raw: &'a [u8],
    has_escapes: bool,
}

impl<'a> Text<'a> {
    #[inline]
    pub fn decode(self, arena: &'a Bump) -> &'a [u8] {
        if self.has_escapes { written_in(arena, |out| unescape(out, self.raw)) } else { self.raw }
    }
}

fn code_unit(digits: &[u8]) -> Option<u16> {
    digits.get(..4)?.iter().try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
}

fn unescape(out: &mut Vec<u8>, mut raw: &[u8]) {
    while let Some(at) = memchr::memchr(b'\\', raw) {
        out.extend_from_slice(&raw[..at]);
        raw = &raw[at..];
        if raw[1] == b'u' {
            let units = std::iter::from_fn(|| {
                let unit = code_unit(raw.strip_prefix(b"\\u")?)?;
                raw = &raw[6..];
                Some(unit)
            });
            char::decode_utf16(units).for_each(|character| utf8::push(out, character.unwrap_or('?')));
        } else {
            out.push(b"btnfr".iter().position(|letter| *letter == raw[1]).map_or(raw[1], |at| b"\x08\t\n\x0c\r"[at]));
            raw = &raw[2..];
        }
    }
    out.extend_from_slice(raw);
}

#[cold]
fn comment_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'/', ..] => Some(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())),
        [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|end| end + 4),
        _ => None,
    }
}

#[cold]
fn bare_name_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_$@#*+-".contains(byte) || !byte.is_ascii()).count()
}

/// How many bytes come before the first `quote`, backslash or control character.
#[inline(always)]
pub(super) fn plain_length(text: &[u8], quote: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = below(word, b' ') | equal(quote) | equal(b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| **byte >= b' ' && **byte != quote && **byte != b'\\').count()
}

#[inline(always)]
fn digit_count(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let word = text.first_chunk().map_or(ONES * u64::from(b'0'), |word| u64::from_le_bytes(*word));
    match (word.wrapping_sub(ONES * u64::from(b'0')) | word.wrapping_add(ONES * u64::from(0x7f - b'9'))) & ONES << 7 {
        0 => text.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        others => others.trailing_zeros() as usize / 8,
    }
}

/// The start of a value, which is the whole of one that is not nested.
#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Object,
    Array,
    String(Text<'a>),
    Integer(&'a [u8]),
    /// With a fraction or an exponent, or a name such as `NaN`.
    Float(&'a [u8]),
    Boolean(bool),
    Null,
}

/// A hot loop works on a copy, which stays in registers because whatever is not inlined takes and returns values.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    rest: &'a [u8],
    dialect: Dialect,
    depth: u32,
    has_just_opened: bool,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8], dialect: Dialect) -> Self {
        Self { rest: text, dialect, depth: 0, has_just_opened: false }
    }

    /// What has not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next byte that is not blank, or zero at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        match *self.rest {
            [byte @ (b'!'..=b'.' | b'0'..), ..] => byte,
            [b' ', byte @ (b'!'..=b'.' | b'0'..), ..] => {
                self.take(1);
                byte
            }
            _ => {
                self.rest = self.after_blanks();
                self.rest.first().copied().unwrap_or(0)
            }
        }
    }

    #[inline(never)]
    fn after_blanks(mut self) -> &'a [u8] {
        loop {
            match *self.rest {
                [b' ' | b'\t' | b'\n' | b'\r', ..] => self.take(1),
                [b'/', ..]
                    if self.dialect.comments
                        && let Some(length) = comment_length(self.rest) =>
                {
                    self.take(length)
                }
                _ => return self.rest,
            };
        }
    }

    pub fn is_done(&mut self) -> bool {
        self.peek();
        self.rest.is_empty()
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Scan<()> {
        (self.peek() == byte).then(|| self.rest = &self.rest[1..]).ok_or(Malformed)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Scan<Token<'a>> {
        match self.peek() {
            b'"' => self.string(b'"').map(Token::String),
            b'\'' => self.string(b'\'').map(Token::String),
            open @ (b'{' | b'[') if self.depth < DEEPEST => {
                self.take(1);
                (self.depth, self.has_just_opened) = (self.depth + 1, true);
                Ok(if open == b'{' { Token::Object } else { Token::Array })
            }
            b'0'..=b'9' => self.number(0),
            b'-' if self.rest.get(1).is_some_and(u8::is_ascii_digit) => self.number(1),
            _ => self.word(),
        }
    }

    #[inline(always)]
    fn string(&mut self, quote: u8) -> Scan<Text<'a>> {
        if quote == b'\'' && self.dialect.double_quotes_only {
            return Err(Malformed);
        }
        // Short strings mostly repeat their lengths from record to record. Branches that are foreseen cost less than
        // waiting for a word to be searched.
        if let Some(start) = self.rest.first_chunk::<{ SHORT + 1 }>() {
            for (end, byte) in start.iter().enumerate().skip(1) {
                if IS_SPECIAL[usize::from(*byte)] {
                    if *byte != quote {
                        break;
                    }
                    return Ok(Text { raw: &self.take(end + 1)[1..end], has_escapes: false });
                }
            }
        }
        let plain = 1 + plain_length(&self.rest[1..], quote);
        let has_escapes = self.rest.get(plain) != Some(&quote);
        let end = if has_escapes { self.dialect.closing_quote(self.rest, plain)? } else { plain };
        Ok(Text { raw: &self.take(end + 1)[1..end], has_escapes })
    }

    #[inline(always)]
    fn number(&mut self, sign: usize) -> Scan<Token<'a>> {
        let text = self.rest;
        let digits = |start: usize| match digit_count(&text[start..]) {
            0 => Err(Malformed),
            count => Ok(start + count),
        };
        let whole = digits(sign)?;
        let mut end = if text.get(whole) == Some(&b'.') { digits(whole + 1)? } else { whole };
        if let Some(b'e' | b'E') = text.get(end) {
            end = digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
        }
        let is_run_on = self.depth == 0 && text.get(end).is_some_and(|next| *next > b' ');
        if is_run_on || text[sign] == b'0' && whole > sign + 1 && !self.dialect.leading_zeros {
            return Err(Malformed);
        }
        Ok(if end == whole { Token::Integer(self.take(end)) } else { Token::Float(self.take(end)) })
    }

    #[inline(always)]
    fn word(&mut self) -> Scan<Token<'a>> {
        let length = self.rest.iter().skip(1).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        Ok(match self.take(self.rest.len().min(length + 1)) {
            b"true" => Token::Boolean(true),
            b"false" => Token::Boolean(false),
            b"null" => Token::Null,
            name @ (b"NaN" | b"Infinity" | b"+Infinity" | b"-Infinity" | b"+INF" | b"-INF")
                if self.dialect.non_numbers =>
            {
                Token::Float(name)
            }
            _ => return Err(Malformed),
        })
    }

    #[inline(always)]
    fn has_more(&mut self, close: u8) -> Scan<bool> {
        let is_first = std::mem::take(&mut self.has_just_opened);
        match self.peek() {
            b',' if !is_first => self.take(1),
            byte if byte == close => {
                self.take(1);
                self.depth -= 1;
                return Ok(false);
            }
            _ => return if is_first { Ok(true) } else { Err(Malformed) },
        };
        Ok(true)
    }

    /// Inside an array: whether a value follows.
    #[inline(always)]
    pub fn has_element(&mut self) -> Scan<bool> {
        self.has_more(b']')
    }

    /// Inside an object: the name of the value that follows, if one does.
    #[inline(always)]
    pub fn name(&mut self) -> Scan<Option<Text<'a>>> {
        if !self.has_more(b'}')? {
            return Ok(None);
        }
        let name = match self.peek() {
            b'"' => self.string(b'"')?,
            b'\'' => self.string(b'\'')?,
            _ if self.dialect.bare_names
                && let length @ 1.. = bare_name_length(self.rest) =>
            {
                Text { raw: self.take(length), has_escapes: false }
            }
            _ => return Err(Malformed),
        };
        self.expect(b':').map(|()| Some(name))
    }

    /// Runs a step of a recursion that may go as deep as the document.
    #[inline(always)]
    pub fn descend<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth < 16 { step(self) } else { with_stack(|| step(self)) }
    }

    #[inline(always)]
    pub fn skip_value(&mut self) -> Scan<()> {
        let token = self.value()?;
        self.skip_rest(token)
    }

    /// Reads to the end of the value that `token` starts, or of the array or object that the reader is in.
    #[inline(always)]
    pub fn skip_rest(&mut self, token: Token<'a>) -> Scan<()> {
        match token {
            Token::Object | Token::Array => {
                self.rest = self.after_members(matches!(token, Token::Object))?;
                (self.depth, self.has_just_opened) = (self.depth - 1, false);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn after_members(self, is_object: bool) -> Scan<&'a [u8]> {
        // Under a leading one, a bit for each level that is open: whether it is an object.
        let (mut reader, mut levels) = (self, 2 | u64::from(is_object));
        while levels > 1 {
            if !if levels & 1 == 1 { reader.name()?.is_some() } else { reader.has_element()? } {
                levels >>= 1;
            } else if let token @ (Token::Object | Token::Array) = reader.value()? {
                match levels.leading_zeros() {
                    0 => reader.skip_rest(token)?,
                    _ => levels = levels << 1 | u64::from(matches!(token, Token::Object)),
                }
            }
        }
        Ok(reader.rest)
    }
}

/// The value of a [`Token::Float`] or a [`Token::Integer`], or of a string that names a value that is not finite.
pub(super) fn float_of<F: std::str::FromStr>(text: &[u8]) -> Option<F> {
    str::from_utf8(text).ok()?.parse().ok()
}
