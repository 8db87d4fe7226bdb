//! Operators, predicates and primary expressions.

use sinter_core::{DataType, Error, Result, Scalar, Span, error};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{Expr, ExprKind, Path, SortKey, Star};

const PREDICATES: [&str; 6] = ["BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| parser.connected("or", |parser| parser.connected("and", Self::negation)))
    }

    /// An expression with the alias that may follow it.
    pub fn named_expression(&mut self) -> Result<Expr> {
        let start = self.span();
        let value = self.expression()?;
        let explicit = self.at_word("AS") && (self.name_at(1) || self.peek(1) == Kind::Open);
        if explicit {
            self.advance();
        }
        let names = if self.at(Kind::Open) && self.name_at(1) {
            self.names()?
        } else if explicit || (self.name_at(0) && !self.clause_at(0)) {
            vec![self.name()?]
        } else {
            return Ok(value);
        };
        Ok(self.finish(ExprKind::Alias(value, names), start))
    }

    pub fn sort_key(&mut self) -> Result<SortKey> {
        let expr = self.expression()?;
        let descending = !self.eat_word("ASC") && self.eat_word("DESC");
        let mut key = SortKey::new(expr, descending);
        if self.eat_word("NULLS") {
            key.nulls_first = self.eat_word("FIRST");
            if !key.nulls_first {
                self.expect_word("LAST")?;
            }
        }
        Ok(key)
    }

    fn connected(&mut self, connective: &str, operand: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = operand(self)?;
        if !self.at_word(connective) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat_word(connective) {
            operands.push(operand(self)?);
        }
        Ok(balanced(connective, &operands))
    }

    fn negation(&mut self) -> Result<Expr> {
        let start = self.span();
        if (self.at_word("NOT") && !self.boundary_at(1)) || self.at(Kind::Bang) {
            self.advance();
            let operand = self.nested(Self::negation)?;
            return Ok(self.finish_call("not", vec![operand], start));
        }
        if self.at_word_and_open("EXISTS") && self.query_at(2) {
            self.advance();
            let query = self.subquery()?;
            return Ok(self.finish(ExprKind::Exists(query), start));
        }
        let value = self.value_expression()?;
        self.predicate(value, start)
    }

    fn predicate(&mut self, value: Expr, start: Span) -> Result<Expr> {
        if self.at(Kind::Bang) && self.any_word_at(1, &PREDICATES) {
            return Err(error!("SYNTAX_DISCONTINUED.BANG_EQUALS_NOT", "Write NOT in place of '!'.").at(self.span()));
        }
        if self.at_word("IS") && !self.boundary_at(1) {
            return self.is_predicate(value, start);
        }
        let negated = self.at_word("NOT");
        let keyword = usize::from(negated);
        if !self.any_word_at(keyword, &PREDICATES) || self.boundary_at(keyword + 1) {
            return Ok(value);
        }
        self.position += keyword;
        let test = match self.advance().to_ascii_lowercase().as_str() {
            "between" => {
                let low = self.value_expression()?;
                self.expect_word("AND")?;
                ExprKind::call("between", vec![value, low, self.value_expression()?])
            }
            "in" => self.in_predicate(value)?,
            "rlike" | "regexp" => ExprKind::call("rlike", vec![value, self.value_expression()?]),
            like if self.any_word_at(0, &["ANY", "SOME", "ALL"]) && self.peek(1) == Kind::Open => {
                return self.quantified_like(like == "ilike", negated, value, start);
            }
            like => {
                let mut args = vec![value, self.value_expression()?];
                args.extend(self.escape_clause()?);
                ExprKind::call(like, args)
            }
        };
        Ok(self.negate_if(negated, self.finish(test, start)))
    }

    fn negate_if(&self, negated: bool, test: Expr) -> Expr {
        let span = test.span();
        if negated { self.finish_call("not", vec![test], span) } else { test }
    }

    fn in_predicate(&mut self, value: Expr) -> Result<ExprKind> {
        // Spark reads `IN ((SELECT …))` as a list of one scalar subquery.
        let is_list_of_one = self.after_group(1).is_some_and(|after| self.peek(after) == Kind::Close);
        if self.query_at(1) && !is_list_of_one {
            let values = match value.kind() {
                ExprKind::Row(values) => values.clone(),
                ExprKind::Call(call) if &*call.name == "struct" => call.args.clone(),
                _ => vec![value],
            };
            return Ok(ExprKind::InSubquery(values, self.subquery()?));
        }
        let mut args = self.tuple(Self::expression)?;
        args.insert(0, value);
        Ok(ExprKind::call("in", args))
    }

    fn escape_clause(&mut self) -> Result<Option<Expr>> {
        if !(self.at_word("ESCAPE") && self.peek(1) == Kind::String) {
            return Ok(None);
        }
        self.advance();
        let start = self.span();
        let escape = self.string()?;
        if escape.chars().count() != 1 {
            return Err(error!("INVALID_ESC", "The escape string must be one character, not '{escape}'.").at(start));
        }
        Ok(Some(Expr::string(&escape)))
    }

    /// Builds a call of `likeany`, `likeall`, `notlikeany` or `notlikeall`, which the analyzer expands.
    fn quantified_like(&mut self, ignore_case: bool, negated: bool, value: Expr, start: Span) -> Result<Expr> {
        let quantifier = if self.advance().eq_ignore_ascii_case("ALL") { "all" } else { "any" };
        let mut args = self.tuple_or_empty(Self::expression)?;
        if args.is_empty() {
            let error = Error::new("INVALID_SQL_SYNTAX.EMPTY_QUANTIFIED_PATTERN", "The list of patterns is empty.");
            return Err(error.at(self.since(start)));
        }
        args.insert(0, value);
        if ignore_case {
            args = args.into_iter().map(|arg| Expr::call("lower", vec![arg])).collect();
        }
        Ok(self.finish_call(&format!("{}like{quantifier}", if negated { "not" } else { "" }), args, start))
    }

    fn is_predicate(&mut self, value: Expr, start: Span) -> Result<Expr> {
        self.advance();
        let negated = self.eat_word("NOT");
        if self.eat_word("NULL") {
            return Ok(self.finish_call(if negated { "isnotnull" } else { "isnull" }, vec![value], start));
        }
        if self.eat_word("UNKNOWN") {
            return Ok(self.finish_call(if negated { "isnotunknown" } else { "isunknown" }, vec![value], start));
        }
        let (other, negated) = if self.eat_words(&["DISTINCT", "FROM"]) {
            (self.value_expression()?, !negated)
        } else if self.any_word_at(0, &["TRUE", "FALSE"]) {
            (self.word_primary()?, negated)
        } else {
            return Err(self.unexpected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM"));
        };
        Ok(self.negate_if(negated, self.finish_call("<=>", vec![value, other], start)))
    }

    /// An expression without predicates and connectives.
    pub fn value_expression(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    fn binary(&mut self, weakest: u8) -> Result<Expr> {
        let start = self.span();
        let mut left = self.unary()?;
        while let Some((name, strength)) = self.binary_operator().filter(|(_, strength)| *strength >= weakest) {
            let negated = self.at(Kind::NotEqual);
            self.advance();
            let right = self.binary(strength + 1)?;
            left = self.negate_if(negated, self.finish_call(name, vec![left, right], start));
        }
        Ok(left)
    }

    fn binary_operator(&self) -> Option<(&'static str, u8)> {
        Some(match self.peek(0) {
            Kind::Equal | Kind::NotEqual => ("=", 0),
            Kind::NullSafeEqual => ("<=>", 0),
            Kind::Less => ("<", 0),
            Kind::LessOrEqual => ("<=", 0),
            Kind::Greater => (">", 0),
            Kind::GreaterOrEqual => (">=", 0),
            Kind::Bar if !self.pipe_at(0) => ("|", 1),
            Kind::Caret => ("^", 2),
            Kind::Ampersand => ("&", 3),
            Kind::ShiftLeft => ("<<", 4),
            Kind::ShiftRight => (">>", 4),
            Kind::ShiftRightUnsigned => (">>>", 4),
            Kind::Plus => ("+", 5),
            Kind::Minus => ("-", 5),
            Kind::Concat => ("concat", 5),
            Kind::Star => ("*", 6),
            Kind::Slash => ("/", 6),
            Kind::Percent => ("%", 6),
            Kind::Word if self.at_word("DIV") && !self.boundary_at(1) => ("div", 6),
            _ => return None,
        })
    }

    fn unary(&mut self) -> Result<Expr> {
        let start = self.span();
        if matches!(self.peek(0), Kind::Plus | Kind::Tilde) || (self.at(Kind::Minus) && self.peek(1) != Kind::Number) {
            let operator = self.advance();
            let operand = self.nested(Self::unary)?;
            return Ok(self.finish_call(operator, vec![operand], start));
        }
        let mut value = self.primary()?;
        loop {
            let kind = if self.eat(Kind::OpenBracket) {
                let key = self.nested(Self::value_expression)?;
                self.expect(Kind::CloseBracket)?;
                ExprKind::Extract { base: value, key }
            } else if self.eat(Kind::Dot) {
                let field = self.identifier()?;
                match value.kind() {
                    ExprKind::Column(path) => ExprKind::Column(path.iter().cloned().chain([field]).collect()),
                    _ => ExprKind::Extract { base: value, key: Expr::string(&field) },
                }
            } else if self.eat(Kind::DoubleColon) {
                ExprKind::Cast { value, to: self.data_type()?, is_try: false }
            } else if self.at(Kind::Colon) && (self.name_at(1) || self.peek(1) == Kind::OpenBracket) {
                let message = "The ':' operator needs a VARIANT value, and Sinter does not support that type.";
                return Err(Error::new("COLUMN_IS_NOT_VARIANT_TYPE", message).at(self.span()));
            } else if self.collation()? {
                continue;
            } else {
                return Ok(value);
            };
            value = self.finish(kind, start);
        }
    }

    pub fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        match self.peek(0) {
            Kind::Number => self.number(),
            Kind::Minus if self.peek(1) == Kind::Number => self.number(),
            Kind::String => {
                let text = self.string()?;
                Ok(self.finish(ExprKind::Literal(Scalar::Bytes(text.as_bytes().into()), DataType::String), start))
            }
            Kind::Question | Kind::Colon => self.parameter(),
            Kind::Star => self.star(Path::new(), start),
            Kind::Open => self.group(),
            Kind::Word => self.word_primary(),
            Kind::Backticked => self.reference(),
            _ => Err(self.unexpected("an expression")),
        }
    }

    fn word_primary(&mut self) -> Result<Expr> {
        let start = self.span();
        if self.eat_word("NULL") {
            return Ok(self.finish(ExprKind::Literal(Scalar::Null, DataType::Null), start));
        }
        if self.any_word_at(0, &["TRUE", "FALSE"]) {
            let value = self.advance().eq_ignore_ascii_case("TRUE");
            return Ok(self.finish(ExprKind::Literal(Scalar::Int(value.into()), DataType::Boolean), start));
        }
        if self.at_word("CASE") && !self.boundary_at(1) && self.peek(1) != Kind::Dot {
            return self.case();
        }
        if self.at_word("INTERVAL") && self.interval_part_at(1).is_some() {
            return self.interval();
        }
        if self.peek(1) == Kind::String {
            return self.typed_literal();
        }
        self.reference()
    }

    /// Whatever starts with a name: a column, a qualified star, a call or a lambda.
    fn reference(&mut self) -> Result<Expr> {
        let start = self.span();
        let path = self.dotted()?;
        match self.peek(0) {
            Kind::Open => self.call(path, start),
            Kind::Dot if self.peek(1) == Kind::Star => {
                self.advance();
                self.star(path, start)
            }
            Kind::Arrow if path.len() == 1 => self.lambda(path, start),
            _ => Ok(self.finish(ExprKind::Column(path), start)),
        }
    }

    fn lambda(&mut self, parameters: Path, start: Span) -> Result<Expr> {
        self.advance();
        let body = self.expression()?;
        Ok(self.finish(ExprKind::Lambda(parameters, body), start))
    }

    fn star(&mut self, target: Path, start: Span) -> Result<Expr> {
        self.advance();
        let mut except = Vec::new();
        if self.at_word_and_open("EXCEPT") && !self.query_at(2) {
            self.advance();
            except = self.tuple(Self::path)?;
        }
        Ok(self.finish(ExprKind::Star(Box::new(Star { target, frame: None, except })), start))
    }

    /// Whatever starts with a parenthesis: a subquery, a lambda, a row or a plain expression.
    fn group(&mut self) -> Result<Expr> {
        let start = self.span();
        if self.query_at(1) {
            let query = self.subquery()?;
            return Ok(self.finish(ExprKind::ScalarSubquery(query), start));
        }
        if self.after_group(0).is_some_and(|after| self.peek(after) == Kind::Arrow) {
            let parameters = self.names()?;
            return self.lambda(parameters, start);
        }
        self.advance();
        let first = self.named_expression()?;
        if !matches!(first.kind(), ExprKind::Alias(..)) && self.eat(Kind::Close) {
            return Ok(first);
        }
        if !self.eat(Kind::Comma) {
            return Err(self.unexpected("')' or ','"));
        }
        let mut values = self.list(Self::named_expression)?;
        values.insert(0, first);
        self.expect(Kind::Close)?;
        Ok(self.finish(ExprKind::Row(values), start))
    }

    fn case(&mut self) -> Result<Expr> {
        let start = self.span();
        self.advance();
        let operand = self.optional(!self.at_word("WHEN"), Self::expression)?;
        self.expect_word("WHEN")?;
        let mut args = Vec::new();
        loop {
            let test = self.expression()?;
            args.push(match &operand {
                Some(operand) => self.finish_call("=", vec![operand.clone(), test.clone()], test.span()),
                None => test,
            });
            self.expect_word("THEN")?;
            args.push(self.expression()?);
            if !self.eat_word("WHEN") {
                break;
            }
        }
        args.extend(self.after(&["ELSE"], Self::expression)?);
        self.expect_word("END")?;
        Ok(self.finish_call("when", args, start))
    }
}

/// Joins operands as a tree of logarithmic depth, in the shape that Spark's column names show.
fn balanced(connective: &str, operands: &[Expr]) -> Expr {
    if let [only] = operands {
        return only.clone();
    }
    let (left, right) = operands.split_at(operands.len().div_ceil(2));
    let (left, right) = (balanced(connective, left), balanced(connective, right));
    let span = left.span().to(right.span());
    Expr::new(ExprKind::call(connective, vec![left, right]), span)
}
