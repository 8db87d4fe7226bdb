//! Function calls, with the special forms of some, and windows.

use std::sync::Arc;

use sinter_core::{Error, Result, Span, error};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{Bound, Call, Expr, ExprKind, Frame, Name, Path, Window, WindowSpec, quote_path};

const DATETIME_UNITS: [&str; 11] =
    ["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"];

/// A function's name in lower case. The only schema that holds functions is that of the built-in ones.
pub(super) fn function_name(path: &[Name]) -> Result<Name> {
    let is = |part: &Name, word: &str| part.eq_ignore_ascii_case(word);
    let name = match path {
        [name] => name,
        [schema, name] if is(schema, "builtin") => name,
        [catalog, schema, name] if is(catalog, "system") && is(schema, "builtin") => name,
        _ => return Err(error!("UNRESOLVED_ROUTINE", "Cannot resolve routine {}.", quote_path(path))),
    };
    Ok(if name.bytes().any(|byte| byte.is_ascii_uppercase()) { name.to_ascii_lowercase().into() } else { name.clone() })
}

impl Parser<'_> {
    /// From the opening parenthesis on.
    pub fn call(&mut self, path: Path, start: Span) -> Result<Expr> {
        let mut call = Call { name: function_name(&path).map_err(|error| error.at(start))?, ..Call::default() };
        if matches!(&*call.name, "cast" | "try_cast") {
            self.advance();
            let value = self.expression()?;
            self.expect_word("AS")?;
            let to = self.data_type()?;
            self.expect(Kind::Close)?;
            return Ok(self.finish(ExprKind::Cast { value, to, is_try: &*call.name == "try_cast" }, start));
        }
        self.parenthesized(|parser| parser.arguments(&mut call))?;
        if self.eat_words(&["WITHIN", "GROUP"]) {
            let keys =
                self.parenthesized(|parser| parser.after(&["ORDER", "BY"], |parser| parser.list(Self::sort_key)))?;
            call.within_group = keys.ok_or_else(|| self.unexpected("ORDER BY before it"))?;
        }
        if self.at_word_and_open("FILTER") && self.word_at(2, "WHERE") {
            self.advance();
            call.filter = self.parenthesized(|parser| parser.after(&["WHERE"], Self::expression))?;
        }
        call.ignore_nulls = self.null_treatment().or(call.ignore_nulls);
        if self.at_word("OVER") && !self.boundary_at(1) {
            self.advance();
            call.over = Some(self.window()?);
        }
        Ok(self.finish(ExprKind::Call(Box::new(call)), start))
    }

    fn null_treatment(&mut self) -> Option<bool> {
        let ignore = self.eat_words(&["IGNORE", "NULLS"]);
        (ignore || self.eat_words(&["RESPECT", "NULLS"])).then_some(ignore)
    }

    fn arguments(&mut self, call: &mut Call) -> Result<()> {
        if self.at(Kind::Close) || self.special_arguments(call)? {
            return Ok(());
        }
        if !self.boundary_at(1) {
            call.distinct = !self.eat_word("ALL") && self.eat_word("DISTINCT");
        }
        call.args = self.list(Self::argument)?;
        match (&*call.name, call.args.len()) {
            ("first" | "last" | "any_value", 1) => call.ignore_nulls = self.null_treatment(),
            ("substr" | "substring", 1) if self.eat_word("FROM") => {
                call.name = "substring".into();
                call.args.push(self.value_expression()?);
                call.args.extend(self.after(&["FOR"], Self::value_expression)?);
            }
            ("overlay", 1) if self.eat_word("PLACING") => {
                call.args.push(self.value_expression()?);
                self.expect_word("FROM")?;
                call.args.push(self.value_expression()?);
                call.args.extend(self.after(&["FOR"], Self::value_expression)?);
            }
            ("trim", 1) if self.eat_word("FROM") => call.args.push(self.value_expression()?),
            _ => {}
        }
        Ok(())
    }

    pub fn argument(&mut self) -> Result<Expr> {
        if !(self.name_at(0) && self.peek(1) == Kind::FatArrow) {
            return self.expression();
        }
        let start = self.span();
        let name = self.identifier()?;
        self.advance();
        let value = self.expression()?;
        Ok(self.finish(ExprKind::NamedArgument(name, value), start))
    }

    /// Takes the arguments of a call whose first is no plain expression.
    fn special_arguments(&mut self, call: &mut Call) -> Result<bool> {
        match &*call.name.clone() {
            "struct" => call.args = self.list(Self::named_expression)?,
            "extract" if self.name_at(0) && self.word_at(1, "FROM") => {
                call.args.push(Expr::string(&self.identifier()?));
                self.advance();
                call.args.push(self.value_expression()?);
            }
            "position" if self.separators().next().is_none() => {
                call.name = "locate".into();
                call.args.push(self.value_expression()?);
                self.expect_word("IN")?;
                call.args.push(self.value_expression()?);
            }
            "trim" if self.any_word_at(0, &["BOTH", "LEADING", "TRAILING", "FROM"]) && self.peek(1) != Kind::Close => {
                if self.eat_word("LEADING") {
                    call.name = "ltrim".into();
                } else if self.eat_word("TRAILING") {
                    call.name = "rtrim".into();
                } else {
                    self.eat_word("BOTH");
                }
                call.args.extend(self.optional(!self.at_word("FROM"), Self::value_expression)?);
                self.expect_word("FROM")?;
                call.args.push(self.value_expression()?);
            }
            "timestampadd" | "dateadd" | "date_add" => return self.unit_arguments(call, "timestampadd"),
            "timestampdiff" | "datediff" | "date_diff" | "timediff" => {
                return self.unit_arguments(call, "timestampdiff");
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The commas from here to the end of the enclosing parentheses.
    fn separators(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(0), |ahead| Some(self.after_group(*ahead).unwrap_or(ahead + 1)))
            .take_while(|ahead| !matches!(self.peek(*ahead), Kind::Close | Kind::End))
            .filter(|ahead| self.peek(*ahead) == Kind::Comma)
    }

    fn unit_arguments(&mut self, call: &mut Call, function: &str) -> Result<bool> {
        if self.peek(1) != Kind::Comma || self.separators().count() != 2 {
            return Ok(false);
        }
        if self.at(Kind::String) {
            let message =
                format!("The unit of `{}` must be a bare word, one of {}.", call.name, DATETIME_UNITS.join(", "));
            return Err(Error::new("INVALID_PARAMETER_VALUE.DATETIME_UNIT", message).at(self.span()));
        }
        if !self.any_word_at(0, &DATETIME_UNITS) {
            return Ok(false);
        }
        call.name = function.into();
        call.args.push(Expr::string(self.advance()));
        self.advance();
        call.args.extend(self.list(Self::expression)?);
        Ok(true)
    }

    pub fn window(&mut self) -> Result<Window> {
        if self.name_at(0) {
            return self.name().map(Window::Named);
        }
        if self.name_at(1) && self.peek(2) == Kind::Close {
            return self.parenthesized(Self::name).map(Window::Named);
        }
        self.parenthesized(|parser| {
            let mut spec = WindowSpec::default();
            if ["PARTITION", "DISTRIBUTE", "CLUSTER"].iter().any(|word| parser.eat_words(&[word, "BY"])) {
                spec.partition_by = parser.list(Self::expression)?;
            }
            if parser.eat_words(&["ORDER", "BY"]) || parser.eat_words(&["SORT", "BY"]) {
                spec.order_by = parser.list(Self::sort_key)?;
            }
            spec.frame = parser.optional(parser.any_word_at(0, &["ROWS", "RANGE"]), Self::frame)?;
            Ok(Window::Spec(Arc::new(spec)))
        })
    }

    fn frame(&mut self) -> Result<Frame> {
        let rows = self.advance().eq_ignore_ascii_case("ROWS");
        if !self.eat_word("BETWEEN") {
            return Ok(Frame { rows, start: self.bound()?, end: Bound::CurrentRow });
        }
        let start = self.bound()?;
        self.expect_word("AND")?;
        Ok(Frame { rows, start, end: self.bound()? })
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.eat_words(&["CURRENT", "ROW"]) {
            return Ok(Bound::CurrentRow);
        }
        let unbounded = self.eat_word("UNBOUNDED");
        let offset = self.optional(!unbounded, Self::expression)?;
        if self.eat_word("PRECEDING") {
            return Ok(offset.map_or(Bound::UnboundedPreceding, Bound::Preceding));
        }
        self.expect_word("FOLLOWING")?;
        Ok(offset.map_or(Bound::UnboundedFollowing, Bound::Following))
    }
}
