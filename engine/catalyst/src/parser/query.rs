//! Queries: common tables, set operations, `SELECT` and the clauses that order and cut a result.

use std::sync::Arc;

use sinter_core::{Error, HashMap, HashSet, Result, Span, bail, error};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{
    CommonTable, Expr, Grouping, GroupingItem, Name, Partitioning, Plan, PlanKind, Select, SetOperator, SortKey,
    Window, WindowSpec,
};

const SET_OPERATORS: [&str; 4] = ["UNION", "EXCEPT", "MINUS", "INTERSECT"];

/// A `WITH` clause that waits for its query.
#[derive(Clone)]
pub(super) struct WithClause {
    recursive: bool,
    tables: Vec<CommonTable>,
}

impl WithClause {
    pub fn apply(clause: Option<Self>, input: Plan) -> Plan {
        match clause {
            Some(Self { recursive, tables }) => PlanKind::With { recursive, tables, input }.into(),
            None => input,
        }
    }
}

impl Parser<'_> {
    /// Whether the token at `ahead` ends a list item, so that the word before it is a name and no keyword.
    pub fn boundary_at(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Kind::Comma | Kind::Close | Kind::Semicolon | Kind::Pipe | Kind::End)
            || (self.word_at(ahead, "FROM") && !matches!(self.peek(ahead + 1), Kind::Comma | Kind::Close | Kind::End))
    }

    /// Whether a clause starts at `ahead`, where an alias could stand too.
    pub fn clause_at(&self, ahead: usize) -> bool {
        if self.word_at(ahead, "FROM") {
            return self.boundary_at(ahead);
        }
        if self.any_word_at(ahead, &["WHERE", "HAVING", "QUALIFY", "LIMIT", "OFFSET"]) {
            return !self.boundary_at(ahead + 1);
        }
        if self.any_word_at(ahead, &SET_OPERATORS) {
            return self.query_at(ahead + 1) || self.any_word_at(ahead + 1, &["ALL", "DISTINCT"]);
        }
        (self.word_at(ahead + 1, "BY") && self.any_word_at(ahead, &["GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE"]))
            || self.insert_at(ahead)
            || (self.word_at(ahead, "LATERAL") && self.word_at(ahead + 1, "VIEW"))
            || (self.word_at(ahead, "WINDOW") && self.word_at(ahead + 2, "AS"))
            || (self.word_at(ahead, "WITH") && self.any_word_at(ahead + 1, &["ROLLUP", "CUBE"]))
            || (self.word_at(ahead, "GROUPING") && self.word_at(ahead + 1, "SETS"))
            || (self.word_at(ahead, "FOR") && !self.boundary_at(ahead + 1))
    }

    /// Whether what starts at `ahead` is a query, and not an expression or a join that begins with one.
    pub fn query_at(&self, mut ahead: usize) -> bool {
        while self.peek(ahead) == Kind::Open {
            let Some(after) = self.after_group(ahead) else { return false };
            let ends = matches!(self.peek(after), Kind::Close | Kind::Pipe | Kind::Semicolon | Kind::End);
            let continues = self.any_word_at(after, &SET_OPERATORS)
                || (self.word_at(after + 1, "BY") || self.any_word_at(after, &["LIMIT", "OFFSET"]));
            if !ends && !continues {
                return false;
            }
            ahead += 1;
        }
        let next = self.peek(ahead + 1);
        if self.any_word_at(ahead, &["SELECT", "VALUES"]) {
            return !matches!(next, Kind::Close | Kind::Comma | Kind::Dot | Kind::OpenBracket | Kind::End);
        }
        (self.any_word_at(ahead, &["WITH", "TABLE", "FROM"]) && self.name_at(ahead + 1))
            || (self.word_at(ahead, "FROM") && next == Kind::Open)
    }

    pub fn query(&mut self) -> Result<Plan> {
        self.nested(|parser| {
            let with = parser.with_clause()?;
            Ok(WithClause::apply(with, parser.query_body()?))
        })
    }

    /// A query in an expression. Those that are written alike are one plan, so that `GROUP BY` can match them.
    pub fn subquery(&mut self) -> Result<Plan> {
        const MOST_COMPARED_TOKENS: usize = 500;
        let (start, markers) = (self.position, self.positional_used);
        let query = self.parenthesized(Self::query)?;
        if self.positional_used > markers || self.position - start > MOST_COMPARED_TOKENS {
            return Ok(query);
        }
        let words = self.tokens[start..self.position].iter().map(|token| &self.text[token.start..token.end]).collect();
        Ok(self.subqueries.entry(words).or_insert(query).clone())
    }

    pub fn query_body(&mut self) -> Result<Plan> {
        let mut plan = self.union()?;
        loop {
            plan = self.organization(plan)?.0;
            if !self.pipe_at(0) {
                return Ok(plan);
            }
            while self.pipe_at(0) {
                plan = self.pipe_operator(plan)?;
            }
            if self.at_word("WINDOW") {
                // Its windows are out of the last operator's reach.
                plan = PlanKind::Piped(plan).into();
            }
            plan = self.union_after(plan)?;
        }
    }

    pub fn with_clause(&mut self) -> Result<Option<WithClause>> {
        let start = self.span();
        if !self.eat_word("WITH") {
            return Ok(None);
        }
        let recursive = self.name_at(1) && !self.word_at(1, "AS") && self.eat_word("RECURSIVE");
        let tables = self.list(|parser| {
            let name = parser.name()?;
            let columns = parser.optional(parser.at(Kind::Open) && !parser.query_at(1), Self::names)?;
            let max_recursion = parser.after(&["MAX", "RECURSION", "LEVEL"], Self::plain_number)?;
            if max_recursion.is_some() && !recursive {
                return Err(error!("PARSE_SYNTAX_ERROR", "MAX RECURSION LEVEL needs WITH RECURSIVE.").at(start));
            }
            parser.eat_word("AS");
            let query = parser.parenthesized(Self::query)?;
            Ok(CommonTable { name, columns: columns.unwrap_or_default(), query, max_recursion })
        })?;
        let mut seen = HashSet::default();
        if let Some(table) = tables.iter().find(|table| !seen.insert(table.name.to_lowercase())) {
            return Err(error!("DUPLICATED_CTE_NAMES", "The WITH clause defines `{}` twice.", table.name).at(start));
        }
        Ok(Some(WithClause { recursive, tables }))
    }

    fn union(&mut self) -> Result<Plan> {
        let first = self.query_primary()?;
        self.union_after(first)
    }

    fn union_after(&mut self, first: Plan) -> Result<Plan> {
        let mut left = self.intersections(first)?;
        while self.any_word_at(0, &SET_OPERATORS) {
            left = self.set_operation(left, |parser| {
                let first = parser.query_primary()?;
                parser.intersections(first)
            })?;
        }
        Ok(left)
    }

    fn intersections(&mut self, mut left: Plan) -> Result<Plan> {
        while self.at_word("INTERSECT") {
            left = self.set_operation(left, Self::query_primary)?;
        }
        Ok(left)
    }

    pub fn set_operation(&mut self, left: Plan, operand: fn(&mut Self) -> Result<Plan>) -> Result<Plan> {
        let span = self.span();
        let operator = match self.advance().as_bytes()[0].to_ascii_uppercase() {
            b'U' => SetOperator::Union,
            b'I' => SetOperator::Intersect,
            _ => SetOperator::Except,
        };
        let all = !self.eat_word("DISTINCT") && self.eat_word("ALL");
        Ok(Plan::new(PlanKind::SetOperation { operator, all, left, right: operand(self)? }, span))
    }

    pub fn query_primary(&mut self) -> Result<Plan> {
        let start = self.span();
        if self.at_word("SELECT") {
            self.select(None)
        } else if self.at_word("VALUES") {
            self.inline_table()
        } else if self.eat_word("TABLE") {
            let name = self.path()?;
            Ok(Plan::new(PlanKind::Named(name, Vec::new()), self.since(start)))
        } else if self.eat_word("FROM") {
            let input = self.relations()?;
            if self.at_word("SELECT") { self.select(Some(input)) } else { Ok(input) }
        } else if self.at(Kind::Open) {
            self.parenthesized(Self::query)
        } else {
            Err(self.unexpected("a query"))
        }
    }

    /// `input` is present if it came before the keyword.
    pub fn select(&mut self, input: Option<Plan>) -> Result<Plan> {
        let start = self.span();
        self.advance();
        let hints = self.hints()?;
        if self.at_word_and_open("TRANSFORM") && self.after_group(1).is_some_and(|after| self.word_at(after, "USING")) {
            return Err(self.unsupported("TRANSFORM with a script"));
        }
        let quantified = !self.boundary_at(1) && self.any_word_at(0, &["ALL", "DISTINCT"]);
        let distinct = quantified && self.advance().eq_ignore_ascii_case("DISTINCT");
        let items = self.list(Self::named_expression)?;
        let input = match input {
            Some(input) => input,
            None => self.after(&["FROM"], Self::relations)?.unwrap_or_else(|| PlanKind::OneRow.into()),
        };
        let mut input = self.lateral_views(input)?;
        if let Some(condition) = self.after(&["WHERE"], Self::expression)? {
            input = input.filter(condition);
        }
        let mut select = Select { distinct, ..Select::new(input, items) };
        select.grouping = self.after(&["GROUP", "BY"], |parser| parser.grouping(Self::expression))?;
        select.having = self.after(&["HAVING"], Self::expression)?;
        let windows = self.window_clause()?;
        select.qualify = self.after(&["QUALIFY"], Self::expression)?;
        let plan = with_windows(windows, Plan::new(PlanKind::Select(Box::new(select)), start));
        Ok(hints.into_iter().rfold(plan, |input, (name, args)| PlanKind::Hint { input, name, args }.into()))
    }

    fn hints(&mut self) -> Result<Vec<(Name, Vec<Expr>)>> {
        let mut hints = Vec::new();
        while self.eat(Kind::HintStart) {
            while !self.eat(Kind::HintEnd) {
                let name = self.identifier()?;
                let args = self.optional(self.at(Kind::Open), |parser| parser.tuple(Self::primary))?;
                hints.push((name, args.unwrap_or_default()));
                self.eat(Kind::Comma);
            }
        }
        Ok(hints)
    }

    /// What follows `GROUP BY`.
    pub fn grouping(&mut self, key: fn(&mut Self) -> Result<Expr>) -> Result<Grouping> {
        if self.at_word("ALL") && self.peek(1) != Kind::Comma && (self.boundary_at(1) || self.clause_at(1)) {
            self.advance();
            return Ok(Grouping::All);
        }
        let items = self.list(|parser| match parser.grouping_analytics()? {
            Some(item) => Ok(item),
            None => key(parser).map(GroupingItem::Key),
        })?;
        let keys = || {
            let keys = items.iter().map(|item| match item {
                GroupingItem::Key(key) => Some(vec![key.clone()]),
                _ => None,
            });
            keys.collect::<Option<Vec<_>>>()
        };
        let start = self.span();
        let misplaced = || Error::new("PARSE_SYNTAX_ERROR", "Only plain keys may come before this clause.").at(start);
        Ok(Grouping::By(if self.eat_words(&["WITH", "ROLLUP"]) {
            vec![GroupingItem::Rollup(keys().ok_or_else(misplaced)?)]
        } else if self.eat_words(&["WITH", "CUBE"]) {
            vec![GroupingItem::Cube(keys().ok_or_else(misplaced)?)]
        } else if self.eat_words(&["GROUPING", "SETS"]) {
            let keys = keys().ok_or_else(misplaced)?.concat();
            vec![GroupingItem::SetsOver(keys, self.tuple(Self::grouping_element)?)]
        } else {
            items
        }))
    }

    fn grouping_analytics(&mut self) -> Result<Option<GroupingItem>> {
        if self.eat_words(&["GROUPING", "SETS"]) {
            return Ok(Some(GroupingItem::Sets(self.nested(|parser| parser.tuple(Self::grouping_element))?)));
        }
        if !self.at_word_and_open("ROLLUP") && !self.at_word_and_open("CUBE") {
            return Ok(None);
        }
        let keyword = self.advance();
        let sets = self.tuple(Self::grouping_set)?;
        if sets.iter().any(Vec::is_empty) {
            bail!("INVALID_SQL_SYNTAX.EMPTY_GROUPING_SET", "An empty set is not supported in {keyword}.");
        }
        Ok(Some(if keyword.eq_ignore_ascii_case("CUBE") {
            GroupingItem::Cube(sets)
        } else {
            GroupingItem::Rollup(sets)
        }))
    }

    fn grouping_element(&mut self) -> Result<GroupingItem> {
        self.grouping_analytics()?.map_or_else(|| self.grouping_set().map(GroupingItem::Set), Ok)
    }

    fn grouping_set(&mut self) -> Result<Vec<Expr>> {
        if self.after_group(0).is_some_and(|after| self.boundary_at(after)) && !self.query_at(1) {
            return self.tuple_or_empty(Self::expression);
        }
        Ok(vec![self.expression()?])
    }

    pub fn window_clause(&mut self) -> Result<Vec<(Name, Arc<WindowSpec>)>> {
        let start = self.span();
        let definitions = self.after(&["WINDOW"], |parser| {
            parser.list(|parser| {
                let name = parser.name()?;
                parser.expect_word("AS")?;
                Ok((name, parser.window()?))
            })
        })?;
        definitions.map_or(Ok(Vec::new()), |definitions| link_windows(&definitions, start))
    }

    /// The clauses from `ORDER BY` to `OFFSET`, and how many of the three sorts of them there were.
    pub fn organization(&mut self, mut plan: Plan) -> Result<(Plan, usize)> {
        if !self.at(Kind::Word) {
            return Ok((plan, 0));
        }
        let start = self.span();
        let order = self.after(&["ORDER", "BY"], |parser| parser.list(Self::sort_key))?;
        let cluster = self.after(&["CLUSTER", "BY"], |parser| parser.list(Self::expression))?;
        let mut distribute = self.after(&["DISTRIBUTE", "BY"], |parser| parser.list(Self::expression))?;
        let mut sort = self.after(&["SORT", "BY"], |parser| parser.list(Self::sort_key))?;
        let ways = [order.is_some(), cluster.is_some(), distribute.is_some() || sort.is_some()];
        let ways = ways.into_iter().filter(|present| *present).count();
        if ways > 1 {
            let condition = "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES";
            return Err(
                error!(condition, "ORDER BY, CLUSTER BY and SORT or DISTRIBUTE BY exclude each other.").at(start)
            );
        }
        if let Some(keys) = cluster {
            sort = Some(keys.iter().map(|key| SortKey::new(key.clone(), false)).collect());
            distribute = Some(keys);
        }
        if let Some(keys) = distribute {
            plan = PlanKind::Repartition { input: plan, partitions: None, how: Partitioning::Hash(keys) }.into();
        }
        let global = order.is_some();
        if let Some(keys) = order.or(sort) {
            plan = PlanKind::Sort { input: plan, keys, global }.into();
        }
        plan = with_windows(self.window_clause()?, plan);
        let limit = if self.eat_words(&["LIMIT", "ALL"]) {
            Some(None)
        } else {
            self.after(&["LIMIT"], Self::expression)?.map(Some)
        };
        let offset = self.after(&["OFFSET"], Self::expression)?;
        let clauses = ways + usize::from(limit.is_some() || offset.is_some());
        if let Some(count) = offset {
            plan = PlanKind::Offset { input: plan, count }.into();
        }
        match limit {
            Some(Some(count)) => plan = PlanKind::Limit { input: plan, count }.into(),
            Some(None) => plan = PlanKind::LimitAll(plan).into(),
            None => {}
        }
        Ok((plan, clauses))
    }
}

fn with_windows(windows: Vec<(Name, Arc<WindowSpec>)>, input: Plan) -> Plan {
    if windows.is_empty() { input } else { PlanKind::WithWindows { windows, input }.into() }
}

/// Replaces each definition that only names another by that one.
fn link_windows(definitions: &[(Name, Window)], span: Span) -> Result<Vec<(Name, Arc<WindowSpec>)>> {
    let mut by_name = HashMap::default();
    for (name, window) in definitions {
        if by_name.insert(name, window).is_some() {
            let error =
                error!("INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", "The window `{name}` is defined twice.");
            return Err(error.at(span));
        }
    }
    let link = |(name, window): &(Name, Window)| {
        let target = if let Window::Named(other) = window { by_name.get(other).copied() } else { Some(window) };
        match target {
            Some(Window::Spec(spec)) => Ok((name.clone(), spec.clone())),
            _ => Err(error!("INVALID_SQL_SYNTAX.INVALID_WINDOW_REFERENCE", "`{name}` names no window specification.")
                .at(span)),
        }
    };
    definitions.iter().map(link).collect()
}
