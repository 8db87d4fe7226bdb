//! Cuts SQL text into tokens. It never fails: text that is no token becomes one that no rule accepts.

use crate::ast::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword or an unquoted identifier.
    Word,
    Backticked,
    Number,
    /// With its quotes, and its `r` if it is raw.
    String,
    Open,
    Close,
    OpenBracket,
    CloseBracket,
    Comma,
    Dot,
    Semicolon,
    Colon,
    DoubleColon,
    Question,
    Equal,
    NullSafeEqual,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Tilde,
    Ampersand,
    Bar,
    Caret,
    Bang,
    Concat,
    Pipe,
    Arrow,
    FatArrow,
    HintStart,
    HintEnd,
    UnclosedComment,
    Unknown,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    /// For an opening parenthesis, the index of the token that closes it.
    pub partner: Option<u32>,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
    in_hint: bool,
    done: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, in_hint: false, done: false }
    }

    /// The kind and length of the token that `rest` starts with. Blanks and comments have no kind.
    fn scan(&mut self, rest: &str) -> (Option<Kind>, usize) {
        use Kind::*;
        let bytes = rest.as_bytes();
        let (kind, length) = match bytes {
            [] => (End, 0),
            [b' ' | b'\t'..=b'\r', ..] => return (None, 1),
            [b'\'' | b'"', ..] => string_length(bytes, true).map_or((Unknown, 1), |length| (String, length)),
            [b'r' | b'R', b'\'' | b'"', ..] => string_length(&bytes[1..], false).map_or((Word, 1), |n| (String, n + 1)),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Word, word_length(rest)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(rest),
            [b'`', ..] => backticked_length(bytes).map_or((Unknown, 1), |length| (Backticked, length)),
            [b'-', b'-', ..] => return (None, line_comment_length(bytes)),
            [b'/', b'*', b'+', ..] => (HintStart, 3),
            [b'/', b'*', ..] => match block_comment_length(bytes) {
                Some(length) => return (None, length),
                None => (UnclosedComment, bytes.len()),
            },
            [b'*', b'/', ..] if self.in_hint => (HintEnd, 2),
            [b'<', b'=', b'>', ..] => (NullSafeEqual, 3),
            [b'>', b'>', b'>', ..] => (ShiftRightUnsigned, 3),
            [b'<', b'>', ..] | [b'!', b'=', ..] => (NotEqual, 2),
            [b'<', b'=', ..] | [b'!', b'>', ..] => (LessOrEqual, 2),
            [b'>', b'=', ..] | [b'!', b'<', ..] => (GreaterOrEqual, 2),
            [b'<', b'<', ..] => (ShiftLeft, 2),
            [b'>', b'>', ..] => (ShiftRight, 2),
            [b'=', b'=', ..] => (Equal, 2),
            [b'=', b'>', ..] => (FatArrow, 2),
            [b'-', b'>', ..] => (Arrow, 2),
            [b'|', b'|', ..] => (Concat, 2),
            [b'|', b'>', ..] => (Pipe, 2),
            [b':', b':', ..] => (DoubleColon, 2),
            [first @ ..0x80, ..] => (symbol(*first), 1),
            _ => match rest.chars().next().unwrap_or_default() {
                blank if blank.is_whitespace() => return (None, blank.len_utf8()),
                letter if letter.is_alphabetic() => (Word, word_length(rest)),
                other => (Unknown, other.len_utf8()),
            },
        };
        self.in_hint = kind == HintStart || (self.in_hint && kind != HintEnd);
        (Some(kind), length)
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        while !self.done {
            let start = self.at;
            let (kind, length) = self.scan(&self.text[start..]);
            self.at += length;
            if let Some(kind) = kind {
                self.done = kind == Kind::End;
                return Some(Token { kind, start, end: self.at, partner: None });
            }
        }
        None
    }
}

fn symbol(byte: u8) -> Kind {
    match byte {
        b'(' => Kind::Open,
        b')' => Kind::Close,
        b'[' => Kind::OpenBracket,
        b']' => Kind::CloseBracket,
        b',' => Kind::Comma,
        b'.' => Kind::Dot,
        b';' => Kind::Semicolon,
        b':' => Kind::Colon,
        b'?' => Kind::Question,
        b'=' => Kind::Equal,
        b'<' => Kind::Less,
        b'>' => Kind::Greater,
        b'+' => Kind::Plus,
        b'-' => Kind::Minus,
        b'*' => Kind::Star,
        b'/' => Kind::Slash,
        b'%' => Kind::Percent,
        b'~' => Kind::Tilde,
        b'&' => Kind::Ampersand,
        b'|' => Kind::Bar,
        b'^' => Kind::Caret,
        b'!' => Kind::Bang,
        _ => Kind::Unknown,
    }
}

fn word_length(text: &str) -> usize {
    text.find(|letter: char| !(letter.is_alphabetic() || letter.is_ascii_digit() || letter == '_'))
        .unwrap_or(text.len())
}

/// Digits that run on into letters are an identifier, such as `1st`, unless the letters are a type's suffix.
fn number(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let skip_digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = skip_digits(0);
    let mut end = if bytes.get(whole) == Some(&b'.') { skip_digits(whole + 1) } else { whole };
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let digits = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if skip_digits(digits) > digits {
            end = skip_digits(digits);
        }
    }
    let suffix = &text[end..end + word_length(&text[end..])];
    let allowed: &[&str] = if end == whole { &["", "l", "s", "y", "d", "f", "bd"] } else { &["", "d", "f", "bd"] };
    if allowed.iter().any(|known| known.eq_ignore_ascii_case(suffix)) {
        return (Kind::Number, end + suffix.len());
    }
    match word_length(text) {
        0 => (Kind::Dot, 1),
        length if length == whole => (Kind::Number, whole),
        length => (Kind::Word, length),
    }
}

fn string_length(bytes: &[u8], escapes: bool) -> Option<usize> {
    let quote = bytes[0];
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\\' if escapes => at += 2,
            byte if byte == quote && escapes && bytes.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

pub(super) fn backticked_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match (*bytes.get(at)?, bytes.get(at + 1)) {
            (b'`', Some(b'`')) => at += 2,
            (b'`', _) => return Some(at + 1),
            _ => at += 1,
        }
    }
}

pub(super) fn unquote(backticked: &str) -> Name {
    backticked[1..backticked.len() - 1].replace("``", "`").into()
}

/// A backslash at the end of a line carries the comment on.
fn line_comment_length(bytes: &[u8]) -> usize {
    let ends = |at: &usize| bytes[*at] == b'\r' || (bytes[*at] == b'\n' && bytes[at - 1] != b'\\');
    (2..bytes.len()).find(ends).unwrap_or(bytes.len())
}

/// Comments nest, but a hint opens no comment.
fn block_comment_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match bytes.get(at..)? {
            [] => return None,
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [b'/', b'*', rest @ ..] if rest.first() != Some(&b'+') => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    Some(at)
}
