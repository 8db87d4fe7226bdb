//! Colours what is typed, and says when it is complete.

use std::borrow::Cow;

use console::Style;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use sinter::{Lexeme, Session, lexemes};

use super::keywords::is_keyword;
use super::{is_command, is_farewell};
use crate::screen::is_unsafe;

pub struct Assistant(pub Session);

impl rustyline::Helper for Assistant {}

impl Hinter for Assistant {
    type Hint = String;
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(if is_complete(context.input()) { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

fn is_complete(entry: &str) -> bool {
    let last = lexemes(entry).into_iter().rfind(|(lexeme, _)| *lexeme != Lexeme::Comment);
    is_command(entry) || is_farewell(entry) || last.is_none_or(|(_, bytes)| &entry[bytes] == ";")
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, entry: &'l str, _: usize) -> Cow<'l, str> {
        // Pasted text may hold anything. To the editor a control character has no width, so none is put in its place.
        let entry = &entry.replace(|character| is_unsafe(character) && !matches!(character, '\n' | '\t'), "");
        let (mut coloured, mut done) = (String::new(), 0);
        for (lexeme, bytes) in lexemes(entry).into_iter().filter(|_| !is_command(entry)) {
            let style = match lexeme {
                Lexeme::Word if entry[bytes.end..].starts_with('(') => Style::new().cyan(),
                Lexeme::Word if is_keyword(&entry[bytes.clone()]) => Style::new().green(),
                Lexeme::String | Lexeme::Unclosed => Style::new().yellow(),
                Lexeme::Number => Style::new().magenta(),
                Lexeme::Comment => Style::new().dim(),
                Lexeme::Word | Lexeme::QuotedName | Lexeme::Symbol => continue,
            };
            coloured += &format!("{}{}", &entry[done..bytes.start], style.apply_to(&entry[bytes.clone()]));
            done = bytes.end;
        }
        (coloured + &entry[done..]).into()
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        console::style(prompt).bold().to_string().into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_semicolon_outside_strings_and_comments_ends_an_entry() {
        for entry in ["SELECT 1;", "SELECT ';\n'; -- done", "", "-- a note", ".tables", "quit"] {
            assert!(is_complete(entry), "{entry}");
        }
        for entry in ["SELECT 1", "SELECT ';", "SELECT `a;", "SELECT 1 /* ;", "SELECT 1 -- ;", "SELECT 1; SELECT"] {
            assert!(!is_complete(entry), "{entry}");
        }
    }
}
