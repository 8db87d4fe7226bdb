//! Spark SQL's grammar, by recursive descent straight to the unresolved plan.
//!
//! As in Spark by default, no keyword is reserved: a word is a keyword only where what follows it fits.
//! The parser never backtracks, so its time is linear in the text.
//!
//! ```
//! use sinter_catalyst::parser::{Parameters, parse_statement};
//!
//! assert!(parse_statement("SELECT select FROM from", &Parameters::default()).is_ok());
//! let error = parse_statement("SELECT (1", &Parameters::default()).err().unwrap();
//! assert_eq!(error.condition(), "PARSE_SYNTAX_ERROR");
//! ```

mod call;
mod command;
mod cursor;
mod data_type;
mod definition;
mod expression;
mod lexemes;
mod lexer;
mod literal;
mod pipe;
mod query;
mod relation;

use sinter_core::{DataType, Error, Result, bail};

use self::cursor::Parser;
pub(crate) use self::data_type::MAX_TYPE_DEPTH;
pub use self::lexemes::{Lexeme, lexemes};
use self::lexer::{Kind, Lexer};
use crate::ast::{Expr, ExprKind, Name, Path, Star, Statement};

/// How deeply parentheses, subqueries and prefix operators may nest.
const MAX_DEPTH: usize = 1000;

/// The values of `?` and `:name` markers.
#[derive(Clone, Default)]
pub struct Parameters {
    pub positional: Vec<Expr>,
    pub named: Vec<(Name, Expr)>,
}

pub fn parse_statement(sql: &str, parameters: &Parameters) -> Result<Statement> {
    parse(sql, parameters, |parser| {
        if parser.at_statement_end() {
            bail!("PARSE_EMPTY_STATEMENT", "Syntax error, unexpected empty statement.");
        }
        let statement = parser.statement()?;
        while parser.eat(Kind::Semicolon) {}
        Ok(statement)
    })
}

/// An item of a select list: an expression, perhaps with an alias, or a star.
pub fn parse_expression(text: &str) -> Result<Expr> {
    parse(text, &Parameters::default(), |parser| parser.named_expression())
}

/// A table's name, such as ``db.`my table` ``.
pub fn parse_path(text: &str) -> Result<Path> {
    parse(text, &Parameters::default(), |parser| parser.path())
}

pub fn parse_data_type(text: &str) -> Result<DataType> {
    parse(text, &Parameters::default(), |parser| parser.data_type())
}

/// A data type, or a list of fields such as `a INT, b STRING`, which is a struct.
pub fn parse_schema(text: &str) -> Result<DataType> {
    parse_data_type(text).or_else(|not_a_type| {
        let fields = parse(text, &Parameters::default(), |parser| parser.list(|parser| parser.field(0)));
        // To Spark, what follows a word that names no type is a syntax error.
        let is_stray =
            not_a_type.condition() == "UNSUPPORTED_DATATYPE" && !text.contains('<') && text.trim().contains(' ');
        let cause = |not_fields: Error| {
            if is_stray { Error::new("PARSE_SYNTAX_ERROR", not_fields.message()) } else { not_a_type }
        };
        fields.map(|fields| DataType::Struct(fields.into())).map_err(cause)
    })
}

/// The argument of a DataFrame's `col`, in which only dots, backticks and a last star are special.
pub fn parse_column_name(text: &str) -> Result<Expr> {
    if text == "*" {
        return Ok(Expr::star());
    }
    Ok(match text.strip_suffix(".*") {
        Some(target) => ExprKind::Star(Box::new(Star { target: split_name(target)?, ..Star::default() })).into(),
        None => ExprKind::Column(split_name(text)?).into(),
    })
}

fn split_name(text: &str) -> Result<Path> {
    let mut parts = Path::new();
    let mut rest = text;
    loop {
        let quoted = rest.starts_with('`');
        let length =
            if quoted { lexer::backticked_length(rest.as_bytes()) } else { rest.find('.').or(Some(rest.len())) };
        let Some((part, after)) = length.map(|length| rest.split_at(length)) else { break };
        if !quoted && (part.contains('`') || (part.is_empty() && !text.is_empty())) {
            break;
        }
        parts.push(if quoted { lexer::unquote(part) } else { part.into() });
        match after.strip_prefix('.') {
            Some(next) => rest = next,
            None if after.is_empty() => return Ok(parts),
            None => break,
        }
    }
    bail!("INVALID_ATTRIBUTE_NAME_SYNTAX", "Syntax error in the column name {text}: check its backticks and dots.")
}

/// Cuts a script at its semicolons, leaving out statements that hold nothing but comments.
pub fn split_script(script: &str) -> Vec<&str> {
    let mut statements = Vec::new();
    let mut current: Option<(usize, usize)> = None;
    for token in Lexer::new(script) {
        if matches!(token.kind, Kind::Semicolon | Kind::End) {
            statements.extend(current.take().map(|(start, end)| &script[start..end]));
        } else {
            current = Some((current.map_or(token.start, |(start, _)| start), token.end));
        }
    }
    statements
}

fn parse<T>(text: &str, parameters: &Parameters, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    let parsed = Parser::new(text, parameters).and_then(|mut parser| {
        let value = rule(&mut parser)?;
        parser.expect(Kind::End)?;
        Ok(value)
    });
    parsed.map_err(|error| error.quoting(text))
}
