//! What may reach a terminal.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use console::{Term, style};
use sinter::Session;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::progress::Watcher;

/// Standard output for one statement. A progress bar may show until the first byte is written.
pub struct Screen(Option<Watcher>);

impl Screen {
    pub fn new(session: &Session) -> Self {
        Self(io::stderr().is_terminal().then(|| Watcher::start(session.clone())))
    }

    /// The width, if this is a terminal.
    pub fn columns(&self) -> Option<usize> {
        io::stdout().is_terminal().then(|| Term::stdout().size().1.into())
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = None;
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Control characters, and those that reorder or break the text around them.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With an escape, as JSON and SQL write it, for each character that would act on a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if is_unsafe(character) => shown += &format!("\\u{:04x}", u32::from(character)),
            _ => shown.push(character),
        }
    }
    shown.into()
}

pub fn print_error(message: &str) {
    let (mut out, mut above) = (io::stderr().lock(), Cow::Borrowed(""));
    for (index, line) in message.lines().map(printable).enumerate() {
        let is_underline = line.ends_with('^') && line.trim_matches([' ', '^']).is_empty();
        let alarming = |text: String| style(text).for_stderr().red().bold();
        match line.split_once(']').filter(|_| index == 0 && line.starts_with('[')) {
            Some((condition, rest)) => writeln!(out, "{}{rest}", alarming(format!("{condition}]"))),
            None if is_underline => writeln!(out, "{}", alarming(aligned(&line, &above))),
            None => writeln!(out, "{line}"),
        }
        .ok();
        above = line;
    }
}

/// An underline has a mark for each character, of which some are two columns wide.
fn aligned(underline: &str, text: &str) -> String {
    let widths = text.chars().map(|character| character.width().unwrap_or(1)).chain(std::iter::repeat(1));
    underline.chars().zip(widths).flat_map(|(mark, width)| std::iter::repeat_n(mark, width)).collect()
}

/// `text` in exactly `width` columns, or more if it may not be cut.
pub fn fitted(text: &str, width: usize, is_right_aligned: bool, may_cut: bool) -> String {
    let mut text = Cow::Borrowed(text);
    if may_cut && text.width() > width {
        let ends = text.char_indices().map(|(at, _)| at).take_while(|at| text[..*at].width() < width);
        text = format!("{}…", &text[..ends.take(4 * width).last().unwrap_or(0)]).into();
    }
    let padding = " ".repeat(width.saturating_sub(text.width()));
    if is_right_aligned { padding + &text } else { text.into_owned() + &padding }
}
