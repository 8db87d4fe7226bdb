//! From the syntax of `java.util.regex` to that of the engines, with every flag spelled out.

use std::fmt::Write;
use std::iter::Peekable;

use super::class;

/// What ends a line, inside a class.
const TERMINATORS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const NOT_INSIDE_CRLF: &str = r"(?!(?<=\r)\n)";
const WORD: &str = r"[\p{L}\p{Nd}\p{Mn}_]";

/// Why a pattern is not valid.
pub(super) type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignores_case: bool,
    pub unicode_case: bool,
    pub unicode_classes: bool,
    comments: bool,
    multiline: bool,
    dot_matches_all: bool,
    unix_lines: bool,
}

#[derive(Default)]
pub(super) struct Translation {
    pub pattern: String,
    /// Without the whole match.
    pub groups: usize,
    pub names: Vec<(String, usize)>,
    pub needs_backtracking: bool,
    pub has_word_boundary: bool,
    /// What the pattern matches, if that is one text.
    pub literal: Option<String>,
}

impl Translation {
    /// Drops the anchors that hold only in plain texts.
    pub fn without_anchors(self) -> Self {
        let anchors = [r"(?:\b)", r"(?:\B)", r"(?:\z)"];
        Self { pattern: anchors.iter().fold(self.pattern, |pattern, anchor| pattern.replace(anchor, "(?:)")), ..self }
    }
}

pub(super) struct Translator {
    pub rest: Peekable<std::vec::IntoIter<Symbol>>,
    pub flags: Flags,
    /// Whether anchors need no lookaround: the texts have no line breaks, and are ASCII if word boundaries matter.
    is_plain: bool,
    out: Translation,
    /// Where each open group starts, and the flags outside it.
    open: Vec<(usize, Flags)>,
    /// Where what a quantifier would repeat starts.
    atom: Option<usize>,
}

/// A character of the pattern, and whether it stands between `\Q` and `\E`.
pub(super) type Symbol = (char, bool);

pub(super) enum Escape {
    /// May be half of a surrogate pair.
    Code(u32),
    Class(String),
    Other(char),
}

fn symbols(pattern: &str) -> Vec<Symbol> {
    let (mut out, mut is_quoted, mut characters) = (Vec::new(), false, pattern.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\\' if characters.next_if_eq(if is_quoted { &'E' } else { &'Q' }).is_some() => is_quoted = !is_quoted,
            '\\' if !is_quoted => out.extend(std::iter::once('\\').chain(characters.next()).map(|next| (next, false))),
            _ => out.push((character, is_quoted)),
        }
    }
    out
}

pub(super) fn translate(pattern: &str, is_plain: bool) -> Parsed<Translation> {
    let out = Translation { literal: Some(String::new()), ..Translation::default() };
    let rest = symbols(pattern).into_iter().peekable();
    let mut translator = Translator { rest, flags: Flags::default(), is_plain, out, open: Vec::new(), atom: None };
    while let Some(symbol) = translator.next() {
        translator.step(symbol)?;
    }
    if translator.open.is_empty() { Ok(translator.out) } else { Err("a group is not closed".into()) }
}

impl Translator {
    /// Skips blanks and comments where the flag `x` allows them.
    pub fn peek(&mut self) -> Option<Symbol> {
        while self.flags.comments
            && let Some((blank, _)) = self.rest.next_if(|(next, quoted)| !quoted && "# \t\n\x0b\x0c\r".contains(*next))
        {
            while blank == '#' && self.rest.next_if(|(next, _)| !"\n\r".contains(*next)).is_some() {}
        }
        self.rest.peek().copied()
    }

    pub fn next(&mut self) -> Option<Symbol> {
        self.peek().and_then(|_| self.rest.next())
    }

    pub fn eat(&mut self, wanted: char) -> bool {
        self.peek() == Some((wanted, false)) && self.rest.next().is_some()
    }

    fn until(&mut self, end: char) -> Parsed<String> {
        let text = std::iter::from_fn(|| self.rest.next_if(|(next, _)| *next != end)).map(|(next, _)| next).collect();
        self.rest.next().map(|_| text).ok_or_else(|| format!("'{end}' is missing"))
    }

    /// Up to `most` digits, for as long as their value stays within `largest`.
    fn digits(&mut self, radix: u32, most: usize, mut value: Option<u32>, largest: u32) -> Option<u32> {
        for _ in 0..most {
            let digit = self.rest.peek().filter(|(_, quoted)| !quoted).and_then(|(next, _)| next.to_digit(radix));
            let longer = digit.and_then(|digit| value.unwrap_or(0).checked_mul(radix)?.checked_add(digit));
            let Some(longer) = longer.filter(|longer| *longer <= largest) else { break };
            self.rest.next();
            value = Some(longer);
        }
        value
    }

    fn hexadecimal(&mut self, count: usize) -> Parsed<u32> {
        let mut digit = || self.rest.next()?.0.to_digit(16);
        (0..count)
            .try_fold(0, |code, _| Some(code << 4 | digit()?))
            .ok_or_else(|| "a hexadecimal escape is not valid".into())
    }

    fn push_atom(&mut self, text: &str) {
        self.out.needs_backtracking |= ["(?=", "(?!", "(?<", "(?>"].iter().any(|opening| text.contains(opening));
        (self.atom, self.out.literal) = (Some(self.out.pattern.len()), None);
        self.out.pattern += text;
    }

    fn push_literal(&mut self, code: u32) {
        let character = char::from_u32(code).filter(|_| !self.flags.ignores_case);
        let literal =
            self.out.literal.take().zip(character).map(|(before, next)| before + next.encode_utf8(&mut [0; 4]));
        match character {
            Some(_) => self.push_atom(&format!(r"\x{{{code:x}}}")),
            None => self.push_class(&format!("[{}]", class::range(code, code, self.flags))),
        }
        self.out.literal = literal;
    }

    fn push_class(&mut self, class: &str) {
        let folds = self.flags.ignores_case && self.flags.unicode_case;
        self.push_atom(&if folds { format!("(?i:{class})") } else { class.into() });
    }

    fn step(&mut self, (character, is_quoted): Symbol) -> Parsed<()> {
        let Flags { multiline, dot_matches_all, unix_lines, .. } = self.flags;
        let terminators = if unix_lines { r"\n" } else { TERMINATORS };
        let boundary = if unix_lines { "" } else { NOT_INSIDE_CRLF };
        match character {
            _ if is_quoted => self.push_literal(character.into()),
            '\\' => self.escape_atom()?,
            '[' => {
                let class = self.class(0)?;
                self.push_class(&class);
            }
            '(' => self.open_group()?,
            ')' => {
                let (start, flags) = self.open.pop().ok_or("a ')' has no '('")?;
                self.out.pattern.push(')');
                (self.atom, self.flags) = (Some(start), flags);
            }
            '|' => {
                self.push_atom("|");
                self.atom = None;
            }
            '.' if dot_matches_all => self.push_atom("(?s:.)"),
            '.' => self.push_atom(&format!("[^{terminators}]")),
            '^' if multiline => self.push_atom(&format!(r"(?:(?:\A|(?<=[{terminators}]){boundary})(?!\z))")),
            '^' => self.push_atom(r"(?:\A)"),
            '$' if multiline && !self.is_plain => self.push_atom(&format!(r"(?:\z|(?=[{terminators}]){boundary})")),
            '$' => self.push_end(),
            '*' | '+' | '?' | '{' => self.quantifier(character)?,
            _ => self.push_literal(character.into()),
        }
        Ok(())
    }

    /// The end of the text, or before a line break that ends it.
    fn push_end(&mut self) {
        match (self.is_plain, self.flags.unix_lines) {
            (true, _) => self.push_atom(r"(?:\z)"),
            (_, true) => self.push_atom(r"(?:\z|(?=\n\z))"),
            _ => self.push_atom(&format!(r"(?:\z|(?=(?:\r\n|[{TERMINATORS}])\z){NOT_INSIDE_CRLF})")),
        }
    }

    fn quantifier(&mut self, first: char) -> Parsed<()> {
        let mut quantifier = first.to_string();
        if first == '{' {
            let bound = |this: &mut Self| this.digits(10, usize::MAX, None, i32::MAX as u32);
            let least = bound(self).ok_or("a '{' starts no repetition")?;
            let most = if self.eat(',') { bound(self) } else { Some(least) };
            if !self.eat('}') || most.is_some_and(|most| most < least) {
                return Err("a repetition is not valid".into());
            }
            quantifier = format!("{{{least},{}}}", most.map(|most| most.to_string()).unwrap_or_default());
        }
        let (is_lazy, start) = (self.eat('?'), self.atom.take());
        let is_possessive = !is_lazy && self.eat('+');
        let Some(start) = start else {
            // Java lets a count repeat nothing.
            return if first == '{' { Ok(()) } else { Err(format!("'{first}' has nothing to repeat")) };
        };
        let atom = self.out.pattern.split_off(start);
        if ["(?=", "(?!", "(?<"].iter().any(|opening| atom.starts_with(opening)) {
            // Repeating a lookaround adds nothing, and the engine refuses it.
            let is_optional = quantifier.starts_with(['*', '?']) || quantifier.starts_with("{0");
            self.out.pattern += &if is_optional { format!("(?:{atom}|)") } else { atom };
            return Ok(());
        }
        let repeated = format!("{atom}{quantifier}{}", if is_lazy { "?" } else { "" });
        self.push_atom(&if is_possessive { format!("(?>{repeated})") } else { repeated });
        self.atom = None;
        Ok(())
    }

    fn open_group(&mut self) -> Parsed<()> {
        let outer = self.flags;
        let opening = if !self.eat('?') {
            "("
        } else if self.eat('<') {
            if self.eat('=') {
                "(?<="
            } else if self.eat('!') {
                "(?<!"
            } else {
                self.name_next_group().map(|()| "(")?
            }
        } else if let Some(opening) =
            ["(?=", "(?!", "(?>"].into_iter().find(|opening| self.eat(opening.as_bytes()[2].into()))
        {
            opening
        } else if self.set_flags()? == ':' {
            "(?:"
        } else {
            self.atom = None;
            return Ok(());
        };
        self.out.groups += usize::from(opening == "(");
        self.open.push((self.out.pattern.len(), outer));
        self.push_atom(opening);
        self.atom = None;
        Ok(())
    }

    fn name_next_group(&mut self) -> Parsed<()> {
        let name = self.until('>')?;
        let is_valid = name.starts_with(char::is_alphabetic) && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_valid || self.out.names.iter().any(|(known, _)| *known == name) {
            return Err(format!("the name of the group <{name}> is not valid, or not the only one"));
        }
        self.out.names.push((name, self.out.groups + 1));
        Ok(())
    }

    /// Returns the `:` or `)` after the flags.
    fn set_flags(&mut self) -> Parsed<char> {
        let mut value = true;
        loop {
            let flags = &mut self.flags;
            match self.rest.next().ok_or("a group is not closed")?.0 {
                end @ (':' | ')') => return Ok(end),
                '-' if value => value = false,
                'i' => flags.ignores_case = value,
                'm' => flags.multiline = value,
                's' => flags.dot_matches_all = value,
                'd' => flags.unix_lines = value,
                'u' => flags.unicode_case = value,
                'x' => flags.comments = value,
                'U' => (flags.unicode_classes, flags.unicode_case) = (value, value),
                other => return Err(format!("'{other}' is not a flag")),
            }
        }
    }

    /// What follows a backslash.
    pub fn escape(&mut self) -> Parsed<Escape> {
        let (letter, _) = self.rest.next().ok_or("it ends with a backslash")?;
        if let Some(class) = class::shorthand(letter, self.flags) {
            return Ok(Escape::Class(class));
        }
        Ok(Escape::Code(match letter {
            'p' | 'P' => {
                let name = if self.eat('{') {
                    self.until('}')?
                } else {
                    self.rest.next().map(|(name, _)| name).into_iter().collect()
                };
                let members = class::property(&name, self.flags)?;
                return Ok(Escape::Class(format!("[{}{members}]", if letter == 'P' { "^" } else { "" })));
            }
            '0' => self.digits(8, 3, None, 0o377).ok_or("an octal escape is not valid")?,
            'x' if self.eat('{') => self
                .digits(16, usize::MAX, None, char::MAX.into())
                .filter(|_| self.eat('}'))
                .ok_or("a code point is not valid")?,
            'x' => self.hexadecimal(2)?,
            'u' => self.code_units()?,
            'c' => u32::from(self.rest.next().ok_or("a control escape is not valid")?.0) ^ 64,
            _ if let Some(at) = "tnrfae".find(letter) => b"\t\n\r\x0c\x07\x1b"[at].into(),
            _ if letter.is_ascii_alphanumeric() => return Ok(Escape::Other(letter)),
            _ => letter.into(),
        }))
    }

    fn code_units(&mut self) -> Parsed<u32> {
        let first = self.hexadecimal(4)?;
        if (0xd800..0xdc00).contains(&first) {
            let before = self.rest.clone();
            if self.eat('\\')
                && self.eat('u')
                && let Ok(second @ 0xdc00..0xe000) = self.hexadecimal(4)
            {
                return Ok(0x10000 + ((first & 0x3ff) << 10 | second & 0x3ff));
            }
            self.rest = before;
        }
        Ok(first)
    }

    fn escape_atom(&mut self) -> Parsed<()> {
        match self.escape()? {
            Escape::Code(code) => self.push_literal(code),
            Escape::Class(class) => self.push_atom(&class),
            Escape::Other(letter @ ('A' | 'z')) => self.push_atom(&format!(r"(?:\{letter})")),
            Escape::Other('Z') => self.push_end(),
            Escape::Other(letter @ ('b' | 'B')) if self.is_plain => {
                self.push_atom(&format!(r"(?:\{letter})"));
                self.out.has_word_boundary = true;
            }
            Escape::Other('b') => self.push_atom(&format!("(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))")),
            Escape::Other('B') => self.push_atom(&format!("(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))")),
            Escape::Other('R') => self.push_atom(&format!(r"(?:\r\n|[\x0b\x0c{TERMINATORS}])")),
            Escape::Other('G') => {
                self.push_atom(r"\G");
                self.out.needs_backtracking = true;
            }
            Escape::Other('k') if self.eat('<') => {
                let name = self.until('>')?;
                let group = self
                    .out
                    .names
                    .iter()
                    .find(|(known, _)| *known == name)
                    .ok_or(format!("no group is named <{name}>"))?;
                self.push_reference(group.1);
            }
            Escape::Other(digit @ '1'..='9') => {
                let group = self.digits(10, usize::MAX, digit.to_digit(10), self.out.groups as u32);
                self.push_reference(group.unwrap_or_default() as usize);
            }
            Escape::Other(letter) => return Err(format!(r"the escape \{letter} is not supported")),
        }
        Ok(())
    }

    fn push_reference(&mut self, group: usize) {
        self.push_atom(if self.flags.ignores_case { "(?i:" } else { "(?:" });
        let _ = if group > self.out.groups {
            write!(self.out.pattern, "{})", class::NOTHING)
        } else {
            write!(self.out.pattern, r"\{group})")
        };
        self.out.needs_backtracking = true;
    }
}
