//! The pieces of a text, for an editor.

use std::ops::Range;

use super::lexer::{Kind, Lexer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    /// A keyword or an unquoted name.
    Word,
    QuotedName,
    Number,
    String,
    Comment,
    Symbol,
    /// A string, name or comment that runs to the end of the text.
    Unclosed,
}

/// Each piece in order, with its bytes. Only blanks are left out.
pub fn lexemes(text: &str) -> Vec<(Lexeme, Range<usize>)> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for token in Lexer::new(text) {
        if !text[done..token.start].trim().is_empty() {
            pieces.push((Lexeme::Comment, done..token.start));
        }
        let lexeme = match token.kind {
            Kind::End => break,
            Kind::Word => Lexeme::Word,
            Kind::Backticked => Lexeme::QuotedName,
            Kind::Number => Lexeme::Number,
            Kind::String => Lexeme::String,
            Kind::Unknown | Kind::UnclosedComment if text[token.start..].starts_with(['\'', '"', '`', '/']) => {
                pieces.push((Lexeme::Unclosed, token.start..text.len()));
                break;
            }
            _ => Lexeme::Symbol,
        };
        pieces.push((lexeme, token.start..token.end));
        done = token.end;
    }
    pieces
}
