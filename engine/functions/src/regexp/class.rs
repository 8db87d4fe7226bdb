//! Java's character classes, which are ASCII unless a flag says otherwise.

use super::dialect::{Escape, Flags, Parsed, Translator};

pub(super) const NOTHING: &str = r"[^\x00-\x{10ffff}]";
const DEEPEST: usize = 50;

/// Each name, its ASCII members, and its Unicode ones.
const POSIX: [(&str, &str, &str); 14] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7f", r"\x00-\x7f"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\p{Nd}"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    ("Punct", r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e", r"\p{P}"),
    ("Graph", r"\x21-\x7e", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", r"\x20-\x7e", r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]"),
    ("Blank", r"\x20\t", r"\p{Zs}\t"),
    ("Cntrl", r"\x00-\x1f\x7f", r"\p{Cc}"),
    ("XDigit", "0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
    ("Space", r"\x20\t-\r", r"\s"),
    ("Word", "a-zA-Z0-9_", r"\w"),
];

/// The names that the engines do not know.
const OTHERS: [(&str, &str); 13] = [
    ("javaLowerCase", r"\p{Lowercase}"),
    ("javaUpperCase", r"\p{Uppercase}"),
    ("javaAlphabetic", r"\p{Alphabetic}"),
    ("javaIdeographic", r"\p{Ideographic}"),
    ("javaDigit", r"\p{Nd}"),
    ("javaLetter", r"\p{L}"),
    ("javaLetterOrDigit", r"\p{L}\p{Nd}"),
    ("javaSpaceChar", r"\p{Z}"),
    ("javaWhitespace", r"[[\p{Z}\t-\r\x1c-\x1f]&&[^\xa0\x{2007}\x{202f}]]"),
    ("javaISOControl", r"\p{Cc}"),
    ("LD", r"\p{L}\p{Nd}"),
    ("L1", r"\x00-\xff"),
    ("Cs", NOTHING),
];

/// The blocks that are most asked for.
const BLOCKS: [(&str, &str); 12] = [
    ("basiclatin", r"\x00-\x7f"),
    ("latin1supplement", r"\x80-\xff"),
    ("combiningdiacriticalmarks", r"\x{300}-\x{36f}"),
    ("greek", r"\x{370}-\x{3ff}"),
    ("cyrillic", r"\x{400}-\x{4ff}"),
    ("hebrew", r"\x{590}-\x{5ff}"),
    ("arabic", r"\x{600}-\x{6ff}"),
    ("thai", r"\x{e00}-\x{e7f}"),
    ("hiragana", r"\x{3040}-\x{309f}"),
    ("katakana", r"\x{30a0}-\x{30ff}"),
    ("cjkunifiedideographs", r"\x{4e00}-\x{9fff}"),
    ("hangulsyllables", r"\x{ac00}-\x{d7af}"),
];

/// The class of `\d` and its like.
pub(super) fn shorthand(letter: char, flags: Flags) -> Option<String> {
    let members = match letter.to_ascii_lowercase() {
        'd' => posix("Digit", flags.unicode_classes)?,
        's' => posix("Space", flags.unicode_classes)?,
        'w' => posix("Word", flags.unicode_classes)?,
        'h' => r"\t\p{Zs}\x{180e}",
        'v' => r"\n-\r\x85\x{2028}\x{2029}",
        _ => return None,
    };
    Some(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }))
}

fn posix(name: &str, is_unicode: bool) -> Option<&'static str> {
    let (_, ascii, unicode) = POSIX.iter().find(|(known, ..)| *known == name)?;
    Some(if is_unicode { unicode } else { ascii })
}

/// The members of `\p{name}`.
pub(super) fn property(name: &str, flags: Flags) -> Parsed<String> {
    let unknown = || format!("the character property {{{name}}} is not known");
    if let Some(block) = ["In", "blk=", "block="].iter().find_map(|prefix| name.strip_prefix(prefix)) {
        let block = block.replace([' ', '_', '-'], "").to_lowercase();
        return BLOCKS
            .iter()
            .find(|(known, _)| *known == block)
            .map(|(_, members)| members.to_string())
            .ok_or_else(unknown);
    }
    let (bare, is_unicode) = name.strip_prefix("Is").map_or((name, flags.unicode_classes), |bare| (bare, true));
    let bare = match bare {
        "Lower" | "Upper" if flags.ignores_case && !is_unicode => "Alpha",
        "Lu" | "Ll" | "Lt" if flags.ignores_case => "LC",
        other => other,
    };
    let listed = posix(bare, is_unicode).or_else(|| Some(OTHERS.iter().find(|(known, _)| *known == bare)?.1));
    let is_category = bare.len() <= 2 && bare.starts_with(char::is_uppercase);
    let is_named = bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_=".contains(&byte));
    match listed {
        Some(members) => Ok(members.into()),
        None if is_named && (is_category || name.starts_with("Is") || name.contains('=')) => {
            Ok(format!(r"\p{{{bare}}}"))
        }
        None => Err(unknown()),
    }
}

/// The members of a range, without the surrogates, which no text holds.
pub(super) fn range(first: u32, last: u32, flags: Flags) -> String {
    let part = |low: u32, high: u32, flip: u32| {
        let (first, last) = (first.max(low), last.min(high));
        (first <= last).then(|| format!(r"\x{{{:x}}}-\x{{{:x}}}", first ^ flip, last ^ flip))
    };
    let other_case = [b'A', b'a'].map(|a| part(a.into(), u32::from(a) + 25, 0x20).filter(|_| flags.ignores_case));
    let parts = [part(0, 0xd7ff, 0), part(0xe000, char::MAX.into(), 0)].into_iter().chain(other_case).flatten();
    parts.reduce(|all, next| all + &next).unwrap_or_else(|| NOTHING.into())
}

impl Translator {
    /// A class, after its `[`.
    pub fn class(&mut self, depth: usize) -> Parsed<String> {
        if depth == DEEPEST {
            return Err(format!("classes are nested more than {DEEPEST} deep"));
        }
        let (is_negated, mut operands, mut members) = (self.eat('^'), Vec::new(), String::new());
        loop {
            let first = match self.next().ok_or("a class is not closed")? {
                (']', false) if !members.is_empty() || !operands.is_empty() => break,
                ('[', false) => Escape::Class(self.class(depth + 1)?),
                ('&', false) if self.eat('&') => {
                    operands.push(std::mem::take(&mut members));
                    continue;
                }
                ('\\', false) => self.escape()?,
                (literal, _) => Escape::Code(literal.into()),
            };
            members += &match first {
                Escape::Class(class) => class,
                Escape::Code(first) => self.range_from(first)?,
                Escape::Other(letter) => return Err(format!(r"the escape \{letter} cannot be in a class")),
            };
        }
        operands.push(members);
        let operands: Vec<_> =
            operands.iter().filter(|members| !members.is_empty()).map(|members| format!("[{members}]")).collect();
        Ok(format!("[{}{}]", if is_negated { "^" } else { "" }, operands.join("&&")))
    }

    fn range_from(&mut self, first: u32) -> Parsed<String> {
        if !self.eat('-') {
            return Ok(range(first, first, self.flags));
        }
        if let Some((']' | '[', false)) = self.peek() {
            return Ok(range(first, first, self.flags) + r"\x2d");
        }
        let last = match self.next().ok_or("a class is not closed")? {
            ('\\', false) => self.escape()?,
            (literal, _) => Escape::Code(literal.into()),
        };
        match last {
            Escape::Code(last) if last >= first => Ok(range(first, last, self.flags)),
            _ => Err("a range of characters is not valid".into()),
        }
    }
}
