//! The `FROM` clause.

use sinter_core::{Error, Result, Span, error};

use super::call::function_name;
use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{Expr, ExprKind, Join, JoinConstraint, JoinKind, Name, Pivot, Plan, PlanKind, Unpivot};

/// Words that are no table's alias even after `AS`.
const NEVER_ALIASES: [&str; 16] = [
    "ANTI",
    "CROSS",
    "EXCEPT",
    "FULL",
    "INNER",
    "INTERSECT",
    "JOIN",
    "LATERAL",
    "LEFT",
    "MINUS",
    "NATURAL",
    "ON",
    "RIGHT",
    "SEMI",
    "UNION",
    "USING",
];

const JOIN_WORDS: [&str; 9] = ["JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "NATURAL"];

impl Parser<'_> {
    /// A comma binds as tightly as `JOIN` does.
    pub fn relations(&mut self) -> Result<Plan> {
        let mut plan = self.relation()?;
        while self.eat(Kind::Comma) {
            let lateral = self.eat_word("LATERAL");
            let right = self.joined_relation(lateral)?;
            let join = Join { left: plan, right, kind: JoinKind::Inner, constraint: JoinConstraint::None, lateral };
            plan = self.extensions(PlanKind::Join(Box::new(join)).into())?;
        }
        let plan = self.lateral_views(plan)?;
        if self.at_pivot() {
            let message = "LATERAL VIEW cannot be used together with PIVOT or UNPIVOT.";
            return Err(Error::new("NOT_ALLOWED_IN_FROM.LATERAL_WITH_PIVOT", message).at(self.span()));
        }
        Ok(plan)
    }

    fn relation(&mut self) -> Result<Plan> {
        self.eat_word("LATERAL");
        let first = self.relation_primary()?;
        self.extensions(first)
    }

    fn extensions(&mut self, mut plan: Plan) -> Result<Plan> {
        loop {
            plan = if self.at_join() {
                self.join(plan)?
            } else if self.at_pivot() {
                self.pivot_or_unpivot(plan)?
            } else {
                return Ok(plan);
            };
        }
    }

    pub fn at_join(&self) -> bool {
        self.any_word_at(0, &JOIN_WORDS)
    }

    pub fn join(&mut self, left: Plan) -> Result<Plan> {
        let start = self.span();
        let natural = self.eat_word("NATURAL");
        let kind = self.join_kind();
        self.expect_word("JOIN")?;
        let lateral = self.eat_word("LATERAL");
        let span = self.since(start);
        let right = self.joined_relation(lateral)?;
        let constraint = if natural {
            JoinConstraint::Natural
        } else if self.eat_word("ON") {
            JoinConstraint::On(self.expression()?)
        } else {
            self.after(&["USING"], Self::names)?.map_or(JoinConstraint::None, JoinConstraint::Using)
        };
        let error = if natural && (lateral || kind == JoinKind::Cross) {
            error!("INCOMPATIBLE_JOIN_TYPES", "A NATURAL join can be neither LATERAL nor CROSS.")
        } else if lateral && matches!(constraint, JoinConstraint::Using(_)) {
            error!("UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "A LATERAL join cannot have a USING clause.")
        } else if lateral && !matches!(kind, JoinKind::Inner | JoinKind::Cross | JoinKind::LeftOuter) {
            error!("INVALID_LATERAL_JOIN_TYPE", "A LATERAL join must be INNER, CROSS or LEFT OUTER.")
        } else {
            return Ok(Plan::new(PlanKind::Join(Box::new(Join { left, right, kind, constraint, lateral })), span));
        };
        Err(error.at(span))
    }

    fn join_kind(&mut self) -> JoinKind {
        let left = self.eat_word("LEFT");
        let outer = if self.eat_word("SEMI") {
            return JoinKind::LeftSemi;
        } else if self.eat_word("ANTI") {
            return JoinKind::LeftAnti;
        } else if left {
            JoinKind::LeftOuter
        } else if self.eat_word("RIGHT") {
            JoinKind::RightOuter
        } else if self.eat_word("FULL") {
            JoinKind::FullOuter
        } else if self.eat_word("CROSS") {
            return JoinKind::Cross;
        } else {
            self.eat_word("INNER");
            return JoinKind::Inner;
        };
        self.eat_word("OUTER");
        outer
    }

    fn joined_relation(&mut self, lateral: bool) -> Result<Plan> {
        if lateral && !self.at(Kind::Open) && self.peek(1) != Kind::Open {
            let message = "LATERAL can only be used with a subquery or a table-valued function.";
            return Err(
                Error::new("INVALID_SQL_SYNTAX.LATERAL_WITHOUT_SUBQUERY_OR_TABLE_VALUED_FUNC", message).at(self.span())
            );
        }
        self.relation_primary()
    }

    fn relation_primary(&mut self) -> Result<Plan> {
        let start = self.span();
        if self.at_word("VALUES") && !self.boundary_at(1) && self.peek(1) != Kind::Dot && !self.clause_at(1) {
            return self.inline_table();
        }
        let is_subquery = self.at(Kind::Open) && self.query_at(1);
        let mut plan = if is_subquery {
            self.parenthesized(Self::query)?
        } else if self.at(Kind::Open) {
            self.nested(|parser| parser.parenthesized(Self::relation))?
        } else {
            self.table_or_function(start)?
        };
        if self.at_word_and_open("TABLESAMPLE") {
            plan = self.sample(plan)?;
        }
        self.aliased(plan, is_subquery)
    }

    fn table_or_function(&mut self, start: Span) -> Result<Plan> {
        // A string names a file of any format.
        let path = if self.at(Kind::String) { vec!["file".into(), self.string()?.into()] } else { self.path()? };
        let kind = if self.at(Kind::Open) {
            PlanKind::TableFunction(function_name(&path)?, self.tuple_or_empty(Self::argument)?)
        } else if self.any_word_at(0, &["VERSION", "TIMESTAMP"]) && self.word_at(1, "AS") && self.word_at(2, "OF") {
            return Err(self.unsupported("time travel"));
        } else if self.at_word_and_open("WITH") {
            self.advance();
            PlanKind::Named(path, self.options()?)
        } else {
            PlanKind::Named(path, Vec::new())
        };
        Ok(Plan::new(kind, self.since(start)))
    }

    /// Applies the alias that may follow. A subquery hides its qualifiers even without one.
    fn aliased(&mut self, input: Plan, is_subquery: bool) -> Result<Plan> {
        let start = self.span();
        let explicit = self.at_word("AS") && self.name_at(1) && !self.any_word_at(1, &NEVER_ALIASES);
        self.position += usize::from(explicit);
        let is_keyword = || {
            self.any_word_at(0, &NEVER_ALIASES)
                || self.clause_at(0)
                || self.at_pivot()
                || (self.at_word("SELECT") && !self.boundary_at(1))
        };
        if explicit || (self.name_at(0) && !is_keyword()) {
            let qualifier = Some(self.identifier()?);
            let columns = self.optional(self.at(Kind::Open), Self::names)?.unwrap_or_default();
            return Ok(Plan::new(PlanKind::Alias { input, qualifier, columns }, self.since(start)));
        }
        let hidden = |input| PlanKind::Alias { input, qualifier: Some(UNNAMED_SUBQUERY.into()), columns: Vec::new() };
        Ok(if is_subquery { hidden(input).into() } else { input })
    }

    pub fn inline_table(&mut self) -> Result<Plan> {
        let start = self.span();
        self.advance();
        let rows = self.list(|parser| {
            let row = parser.expression()?;
            let values = match row.kind() {
                ExprKind::Row(values) => values,
                ExprKind::Call(call) if &*call.name == "struct" => &call.args,
                _ => return Ok(vec![row]),
            };
            Ok(values.iter().map(|value| value.unaliased().clone()).collect())
        })?;
        self.aliased(Plan::new(PlanKind::Values(rows), start), false)
    }

    pub fn sample(&mut self, input: Plan) -> Result<Plan> {
        let start = self.span();
        self.advance();
        self.expect(Kind::Open)?;
        let upper = if self.eat_word("BUCKET") {
            let taken: f64 = self.plain_number()?;
            self.expect_word("OUT")?;
            self.expect_word("OF")?;
            taken / self.plain_number::<f64>()?
        } else if self.word_at(1 + usize::from(self.at(Kind::Minus)), "PERCENT") {
            let sign = if self.eat(Kind::Minus) { -1.0 } else { 1.0 };
            let percent: f64 = self.plain_number()?;
            self.advance();
            sign * percent / 100.0
        } else {
            let count = self.expression()?;
            self.expect_word("ROWS")?;
            self.expect(Kind::Close)?;
            self.sample_seed()?;
            return Ok(PlanKind::Limit { input, count }.into());
        };
        self.expect(Kind::Close)?;
        let seed = self.sample_seed()?;
        Ok(Plan::new(PlanKind::Sample { input, lower: 0.0, upper, seed }, self.since(start)))
    }

    fn sample_seed(&mut self) -> Result<Option<i64>> {
        self.after(&["REPEATABLE"], |parser| parser.parenthesized(Self::plain_number))
    }

    pub fn lateral_views(&mut self, mut input: Plan) -> Result<Plan> {
        while self.eat_words(&["LATERAL", "VIEW"]) {
            let outer = self.eat_word("OUTER");
            let start = self.span();
            let name = function_name(&self.dotted()?)?;
            let args = self.tuple_or_empty(Self::argument)?;
            let generator = self.finish_call(&name, args, start);
            let qualifier = self.identifier()?;
            let named = self.eat_word("AS") || (self.name_at(0) && !self.clause_at(0) && !self.at_pivot());
            let columns = self.optional(named, |parser| parser.list(Self::identifier))?.unwrap_or_default();
            input = Plan::new(PlanKind::LateralView { input, generator, outer, qualifier, columns }, self.since(start));
        }
        Ok(input)
    }

    pub fn at_pivot(&self) -> bool {
        self.at_word_and_open("PIVOT")
            || self.at_word_and_open("UNPIVOT")
            || (self.at_word("UNPIVOT") && self.word_at(2, "NULLS"))
    }

    pub fn pivot_or_unpivot(&mut self, input: Plan) -> Result<Plan> {
        let span = self.span();
        let kind = if self.advance().eq_ignore_ascii_case("PIVOT") {
            PlanKind::Pivot(Box::new(self.parenthesized(|parser| parser.pivot(input))?))
        } else {
            let include_nulls = !self.eat_words(&["EXCLUDE", "NULLS"]) && self.eat_words(&["INCLUDE", "NULLS"]);
            PlanKind::Unpivot(Box::new(self.parenthesized(|parser| parser.unpivot(input, include_nulls))?))
        };
        self.aliased(Plan::new(kind, span), false)
    }

    fn one_or_tuple<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at(Kind::Open) { self.tuple(rule) } else { Ok(vec![rule(self)?]) }
    }

    fn column(&mut self) -> Result<Expr> {
        let start = self.span();
        let path = self.path()?;
        Ok(self.finish(ExprKind::Column(path), start))
    }

    fn pivot(&mut self, input: Plan) -> Result<Pivot> {
        let aggregates = self.list(Self::named_expression)?;
        self.expect_word("FOR")?;
        let mut columns = self.one_or_tuple(Self::column)?;
        let column = if columns.len() == 1 { columns.remove(0) } else { ExprKind::Row(columns).into() };
        self.expect_word("IN")?;
        Ok(Pivot { input, group_by: None, column, values: self.tuple(Self::named_expression)?, aggregates })
    }

    fn unpivot(&mut self, input: Plan, include_nulls: bool) -> Result<Unpivot> {
        let value_columns = self.one_or_tuple(Self::identifier)?;
        self.expect_word("FOR")?;
        let name_column = self.identifier()?;
        self.expect_word("IN")?;
        let groups = self.tuple(|parser| {
            let columns = parser.one_or_tuple(Self::column)?;
            let labelled = parser.eat_word("AS") || parser.name_at(0);
            let label: Option<Name> = parser.optional(labelled, Self::identifier)?;
            Ok((columns, label))
        })?;
        Ok(Unpivot { input, ids: None, groups, name_column, value_columns, include_nulls })
    }
}

const UNNAMED_SUBQUERY: &str = "__auto_generated_subquery_name";
