//! The parser's place in the tokens, and the rules for names and lists that all others use.

use sinter_core::{Error, HashMap, Result, Span, bail, error, with_stack};

use super::lexer::{Kind, Lexer, Token, unquote};
use super::{MAX_DEPTH, Parameters, parse_path};
use crate::ast::{Expr, ExprKind, Name, Path, Plan};

pub(super) struct Parser<'a> {
    pub text: &'a str,
    /// The last is always [`Kind::End`].
    pub tokens: Vec<Token>,
    pub position: usize,
    pub parameters: &'a Parameters,
    pub positional_used: usize,
    depth: usize,
    /// The subqueries of expressions so far, by their words.
    pub subqueries: HashMap<Vec<&'a str>, Plan>,
}

fn too_deep() -> Error {
    error!("FAILED_TO_PARSE_TOO_COMPLEX", "The statement nests more than {MAX_DEPTH} levels deep.")
}

fn span_of(token: &Token) -> Span {
    Span { start: token.start as u32, end: token.end as u32 }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, parameters: &'a Parameters) -> Result<Self> {
        if u32::try_from(text.len()).is_err() {
            bail!("FAILED_TO_PARSE_TOO_COMPLEX", "The statement is longer than 4 GiB.");
        }
        let mut tokens: Vec<Token> = Vec::with_capacity((text.len() / 4 + 4).min(4096));
        let mut open = Vec::new();
        for token in Lexer::new(text) {
            match token.kind {
                Kind::Open if open.len() == MAX_DEPTH => return Err(too_deep().at(span_of(&token))),
                Kind::Open => open.push(tokens.len()),
                Kind::Close => {
                    if let Some(opening) = open.pop() {
                        tokens[opening].partner = Some(tokens.len() as u32);
                    }
                }
                Kind::UnclosedComment => {
                    let error = error!("UNCLOSED_BRACKETED_COMMENT", "A comment is not closed with */.");
                    return Err(error.at(span_of(&token)));
                }
                _ => {}
            }
            tokens.push(token);
        }
        Ok(Self { text, tokens, position: 0, parameters, positional_used: 0, depth: 0, subqueries: HashMap::default() })
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    pub fn text_at(&self, ahead: usize) -> &'a str {
        let token = self.token(ahead);
        &self.text[token.start..token.end]
    }

    /// How far ahead the token after the group that opens at `ahead` is.
    pub fn after_group(&self, ahead: usize) -> Option<usize> {
        self.token(ahead).partner.map(|closing| closing as usize + 1 - self.position)
    }

    pub fn span(&self) -> Span {
        span_of(self.token(0))
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(span_of(&self.tokens[self.position.saturating_sub(1)]))
    }

    pub fn advance(&mut self) -> &'a str {
        let text = self.text_at(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        text
    }

    pub fn at(&self, kind: Kind) -> bool {
        self.peek(0) == kind
    }

    pub fn at_statement_end(&self) -> bool {
        matches!(self.peek(0), Kind::End | Kind::Semicolon)
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) {
            return Ok(());
        }
        Err(self.unexpected(match kind {
            Kind::Open => "'('",
            Kind::Close => "')'",
            Kind::CloseBracket => "']'",
            Kind::Comma => "','",
            Kind::Equal => "'='",
            Kind::Less => "'<'",
            Kind::Greater => "'>'",
            Kind::End => "the end of the statement",
            _ => "something else",
        }))
    }

    #[inline]
    pub fn word_at(&self, ahead: usize, keyword: &str) -> bool {
        let token = self.token(ahead);
        token.end - token.start == keyword.len()
            && self.text.as_bytes()[token.start..token.end].eq_ignore_ascii_case(keyword.as_bytes())
    }

    pub fn any_word_at(&self, ahead: usize, keywords: &[&str]) -> bool {
        self.peek(ahead) == Kind::Word && keywords.iter().any(|keyword| self.word_at(ahead, keyword))
    }

    pub fn at_word(&self, keyword: &str) -> bool {
        self.word_at(0, keyword)
    }

    pub fn at_words(&self, keywords: &[&str]) -> bool {
        keywords.iter().enumerate().all(|(ahead, keyword)| self.word_at(ahead, keyword))
    }

    /// Whether the keyword comes next, and then an opening parenthesis.
    pub fn at_word_and_open(&self, keyword: &str) -> bool {
        self.at_word(keyword) && self.peek(1) == Kind::Open
    }

    pub fn eat_word(&mut self, keyword: &str) -> bool {
        self.eat_words(&[keyword])
    }

    /// Takes all of the keywords, or none.
    pub fn eat_words(&mut self, keywords: &[&str]) -> bool {
        let found = self.at_words(keywords);
        if found {
            self.position += keywords.len();
        }
        found
    }

    pub fn eat_any_word(&mut self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.eat_word(keyword))
    }

    pub fn expect_word(&mut self, keyword: &str) -> Result<()> {
        if self.eat_word(keyword) { Ok(()) } else { Err(self.unexpected(keyword)) }
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Error {
        let found: String = self.text_at(0).chars().take(60).collect();
        let found = if self.at(Kind::End) { "end of input".into() } else { format!("'{found}'") };
        error!("PARSE_SYNTAX_ERROR", "Syntax error at or near {found}: expected {wanted}.").at(self.span())
    }

    pub fn unsupported(&self, feature: &str) -> Error {
        Error::unsupported(feature).at(self.span())
    }

    /// Runs a rule that may lead back to its caller.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep().at(self.span()));
        }
        self.depth += 1;
        let result = with_stack(|| rule(self));
        self.depth -= 1;
        result
    }

    /// The rule's result if `present`.
    pub fn optional<T>(&mut self, present: bool, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if present { rule(self).map(Some) } else { Ok(None) }
    }

    /// The rule's result if the keywords come first.
    pub fn after<T>(&mut self, keywords: &[&str], rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let present = self.eat_words(keywords);
        self.optional(present, rule)
    }

    /// One or more, between commas.
    pub fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(Kind::Comma) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::Open)?;
        let value = rule(self)?;
        self.expect(Kind::Close)?;
        Ok(value)
    }

    /// One or more, in parentheses.
    pub fn tuple<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesized(|parser| parser.list(rule))
    }

    pub fn tuple_or_empty<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesized(|parser| if parser.at(Kind::Close) { Ok(Vec::new()) } else { parser.list(rule) })
    }

    pub fn name_at(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Kind::Word | Kind::Backticked)
    }

    pub fn identifier(&mut self) -> Result<Name> {
        let start = self.span();
        if self.at_word_and_open("IDENTIFIER") {
            return match <[Name; 1]>::try_from(self.identifier_clause()?) {
                Ok([name]) => Ok(name),
                Err(_) => Err(error!("IDENTIFIER_TOO_MANY_NAME_PARTS", "A name of one part is wanted.").at(start)),
            };
        }
        match self.peek(0) {
            Kind::Word if !self.text_at(0).is_ascii() => Err(invalid_identifier(self.text_at(0)).at(start)),
            Kind::Word => Ok(self.advance().into()),
            Kind::Backticked => Ok(unquote(self.advance())),
            _ => Err(self.unexpected("a name")),
        }
    }

    /// An identifier in a place where a minus sign after it can only be a mistake.
    pub fn name(&mut self) -> Result<Name> {
        let name = self.identifier()?;
        self.reject_hyphen(&name)?;
        Ok(name)
    }

    fn reject_hyphen(&self, name: &str) -> Result<()> {
        if self.at(Kind::Minus) && self.name_at(1) {
            return Err(invalid_identifier(&format!("{name}-{}", self.text_at(1))).at(self.span()));
        }
        Ok(())
    }

    pub fn names(&mut self) -> Result<Vec<Name>> {
        self.tuple(Self::name)
    }

    /// A list of names in parentheses, if one comes next.
    pub fn optional_names(&mut self) -> Result<Vec<Name>> {
        if self.at(Kind::Open) && !self.query_at(0) { self.names() } else { Ok(Vec::new()) }
    }

    /// Names between dots, up to a dot that no name follows.
    pub fn dotted(&mut self) -> Result<Path> {
        let mut path = Path::new();
        loop {
            if self.at_word_and_open("IDENTIFIER") {
                path.extend(self.identifier_clause()?);
            } else {
                path.push(self.identifier()?);
            }
            if !(self.at(Kind::Dot) && self.name_at(1)) {
                return Ok(path);
            }
            self.advance();
        }
    }

    pub fn path(&mut self) -> Result<Path> {
        let path = self.dotted()?;
        self.reject_hyphen(&path[path.len() - 1])?;
        Ok(path)
    }

    fn identifier_clause(&mut self) -> Result<Path> {
        self.advance();
        let argument = self.parenthesized(Self::expression)?;
        let mut text = String::new();
        let is_other = argument.any(&mut |part| match (part.as_str(), part.kind()) {
            (Some(piece), _) => {
                text += piece;
                false
            }
            (_, ExprKind::Call(call)) => &*call.name != "concat",
            _ => true,
        });
        if is_other {
            let message = "The argument of IDENTIFIER must be string literals or parameters, perhaps concatenated.";
            return Err(Error::new("NOT_A_CONSTANT_STRING.NOT_CONSTANT", message).at(argument.span()));
        }
        with_stack(|| parse_path(&text))
    }

    pub fn finish(&self, kind: ExprKind, start: Span) -> Expr {
        Expr::new(kind, self.since(start))
    }

    pub fn finish_call(&self, name: &str, args: Vec<Expr>, start: Span) -> Expr {
        self.finish(ExprKind::call(name, args), start)
    }
}

fn invalid_identifier(name: &str) -> Error {
    error!("INVALID_IDENTIFIER", "The unquoted identifier {name} is invalid and must be back quoted as: `{name}`.")
}
