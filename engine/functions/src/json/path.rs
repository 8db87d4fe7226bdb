//! The paths of `get_json_object`.

use bumpalo::Bump;
use sinter_core::Datum;

use super::reader::{Dialect, Reader, Scan, Token};
use super::write::{copy, separate};
use crate::cast::parse::Scanner;
use crate::text::short::are_same;

enum Step {
    Name(Box<[u8]>),
    Index(i64),
    /// `[*]`
    Each,
}

pub(super) struct Path(Vec<Step>);

/// How what a path leads to is written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// A string goes without its quotes.
    Bare,
    Quoted,
    /// An array goes without its brackets.
    Flat,
}

impl Path {
    /// `None` for a path that leads nowhere in any document.
    pub fn new(text: &[u8]) -> Option<Self> {
        let (mut text, mut steps) = (Scanner(text), Vec::new());
        fn blanks<'s, 'a>(text: &'s mut Scanner<'a>) -> &'s mut Scanner<'a> {
            text.take_while(u8::is_ascii_whitespace);
            text
        }
        let name = |name: &[u8]| (!name.is_empty() && name != b"*").then(|| Step::Name(name.into()));
        text.eat(b'$').then_some(())?;
        while !text.is_done() {
            if text.eat(b'.') {
                steps.push(name(blanks(&mut text).take_while(|byte| !b".[".contains(byte)))?);
                continue;
            }
            text.eat(b'[').then_some(())?;
            steps.push(if text.eat(b'\'') {
                name(blanks(&mut text).take_while(|byte| *byte != b'\'')).filter(|_| text.eat(b'\''))?
            } else if text.eat(b'*') {
                Step::Each
            } else {
                Step::Index(blanks(&mut text).number(1..=18)?)
            });
            text.eat(b']').then_some(())?;
        }
        Some(Self(steps))
    }

    pub fn follow<'a>(&self, arena: &'a Bump, json: &'a [u8]) -> Datum<'a> {
        let mut walk = Walk { arena, reader: Reader::new(json, Dialect::fixed()), bare: None, out: Vec::new() };
        match walk.next(Style::Bare, &self.0) {
            Ok(true) => Datum::Bytes(walk.bare.unwrap_or_else(|| arena.alloc_slice_copy(&walk.out))),
            _ => Datum::Null,
        }
    }
}

struct Walk<'a> {
    arena: &'a Bump,
    reader: Reader<'a>,
    /// The result, if it can be had without writing it to `out`.
    bare: Option<&'a [u8]>,
    out: Vec<u8>,
}

impl<'a> Walk<'a> {
    /// Reads a value, and says whether `steps` led to anything in it.
    fn next(&mut self, style: Style, steps: &[Step]) -> Scan<bool> {
        let token = self.reader.value()?;
        self.step(token, style, steps)
    }

    #[inline(always)]
    fn step(&mut self, token: Token<'a>, style: Style, steps: &[Step]) -> Scan<bool> {
        match (token, steps) {
            (Token::String(text), []) if style == Style::Bare => self.bare = Some(text.decode(self.arena)),
            (Token::Integer(text), []) if style == Style::Bare && text != b"-0" => self.bare = Some(text),
            (Token::Array, []) if style == Style::Flat => return Ok(self.each(style, steps)? > 0),
            (_, []) => {
                separate(&mut self.out);
                copy(&mut self.out, self.arena, &mut self.reader, token)?;
            }
            (Token::Object, [Step::Name(name), rest @ ..]) => return self.member(name, style, rest),
            (Token::Array, [Step::Each, Step::Each, rest @ ..]) => return Ok(self.list(Style::Flat, rest)? > 0),
            (Token::Array, [Step::Each, rest @ ..]) if style == Style::Quoted => return Ok(self.list(style, rest)? > 0),
            (Token::Array, [Step::Each, rest @ ..]) => return self.list_unless_single(style, rest),
            (Token::Array, [Step::Index(index), rest @ ..]) => {
                return self.element(*index, if let [Step::Each, ..] = rest { Style::Quoted } else { style }, rest);
            }
            _ => return self.reader.skip_rest(token).map(|()| false),
        }
        Ok(true)
    }

    #[inline(always)]
    fn member(&mut self, wanted: &[u8], style: Style, steps: &[Step]) -> Scan<bool> {
        let (mut reader, mut is_found) = (self.reader, false);
        while let Some(name) = reader.name()? {
            if is_found || !are_same(name.decode(self.arena), wanted) || reader.peek() == b'n' {
                reader.skip_value()?;
            } else {
                self.reader = reader;
                is_found = self.deeper(steps, |walk| walk.next(style, steps))?;
                reader = self.reader;
            }
        }
        self.reader = reader;
        Ok(is_found)
    }

    fn deeper(&mut self, steps: &[Step], go: impl FnOnce(&mut Self) -> Scan<bool>) -> Scan<bool> {
        if steps.len() < 8 { go(self) } else { sinter_core::with_stack(|| go(self)) }
    }

    fn element(&mut self, index: i64, style: Style, steps: &[Step]) -> Scan<bool> {
        for _ in 0..index {
            if !self.reader.has_element()? {
                return Ok(false);
            }
            self.reader.skip_value()?;
        }
        if !self.reader.has_element()? {
            return Ok(false);
        }
        let is_found = self.deeper(steps, |walk| walk.next(style, steps))?;
        self.reader.skip_rest(Token::Array).map(|()| is_found)
    }

    /// In how many elements `steps` led to anything.
    fn each(&mut self, style: Style, steps: &[Step]) -> Scan<usize> {
        let mut count = 0;
        while self.reader.has_element()? {
            count += usize::from(sinter_core::with_stack(|| self.next(style, steps))?);
        }
        Ok(count)
    }

    fn list(&mut self, style: Style, steps: &[Step]) -> Scan<usize> {
        separate(&mut self.out);
        self.out.push(b'[');
        let count = self.each(style, steps)?;
        self.out.push(b']');
        Ok(count)
    }

    fn list_unless_single(&mut self, style: Style, steps: &[Step]) -> Scan<bool> {
        let start = self.out.len();
        let count = self.list(if style == Style::Bare { Style::Quoted } else { style }, steps)?;
        match count {
            0 => self.out.truncate(start),
            1 => {
                self.out.pop();
                self.out.remove(start + usize::from(self.out[start] == b','));
            }
            _ => {}
        }
        Ok(count > 0)
    }
}
