//! Pipe syntax: `query |> operator`.

use sinter_core::{DataType, Error, Result, Scalar};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{Expr, ExprKind, Grouping, GroupingItem, Plan, PlanKind, Select, SelectSyntax, Star};

/// The words after which a lone `|` is a pipe, and no bitwise operator.
const AFTER_BAR: [&str; 22] = [
    "SELECT",
    "EXTEND",
    "SET",
    "DROP",
    "AS",
    "WHERE",
    "PIVOT",
    "UNPIVOT",
    "TABLESAMPLE",
    "JOIN",
    "INNER",
    "CROSS",
    "FULL",
    "NATURAL",
    "UNION",
    "EXCEPT",
    "MINUS",
    "INTERSECT",
    "ORDER",
    "LIMIT",
    "OFFSET",
    "AGGREGATE",
];

impl Parser<'_> {
    pub fn pipe_at(&self, ahead: usize) -> bool {
        match self.peek(ahead) {
            Kind::Pipe => true,
            Kind::Bar => {
                let is_side = self.any_word_at(ahead + 1, &["LEFT", "RIGHT"]) && self.name_at(ahead + 2);
                (is_side || self.any_word_at(ahead + 1, &AFTER_BAR)) && !self.boundary_at(ahead + 2)
            }
            _ => false,
        }
    }

    pub fn pipe_operator(&mut self, input: Plan) -> Result<Plan> {
        self.advance();
        let mut input: Plan = PlanKind::Piped(input).into();
        if self.at_word("SELECT") {
            self.select(Some(input))
        } else if self.eat_word("EXTEND") {
            let mut items = self.list(Self::named_expression)?;
            items.insert(0, Expr::star());
            Ok(Select { syntax: SelectSyntax::Pipe, ..Select::new(input, items) }.into())
        } else if self.eat_word("SET") {
            for assignment in self.list(|parser| {
                let name = parser.name()?;
                parser.expect(Kind::Equal)?;
                Ok((name, parser.expression()?))
            })? {
                input = PlanKind::WithColumns { input, columns: vec![assignment], must_exist: true }.into();
            }
            Ok(input)
        } else if self.eat_word("DROP") {
            let star = Star { except: self.list(Self::path)?, ..Star::default() };
            let items = vec![ExprKind::Star(Box::new(star)).into()];
            Ok(Select { syntax: SelectSyntax::Pipe, ..Select::new(input, items) }.into())
        } else if self.eat_word("AS") {
            Ok(PlanKind::Alias { input, qualifier: Some(self.name()?), columns: Vec::new() }.into())
        } else if self.eat_word("WHERE") {
            let condition = self.expression()?;
            if self.at_word("WINDOW") {
                let condition = "NOT_ALLOWED_IN_PIPE_OPERATOR_WHERE.WINDOW_CLAUSE";
                return Err(Error::new(condition, "A piped WHERE cannot have a WINDOW clause.").at(self.span()));
            }
            Ok(input.filter(condition))
        } else if self.eat_word("AGGREGATE") {
            self.pipe_aggregate(input)
        } else if self.at_pivot() {
            let first = self.text_at(0);
            let plan = self.pivot_or_unpivot(input)?;
            if self.at_pivot() && !self.at_word(first) {
                let message = "PIVOT and UNPIVOT cannot stand in one pipe operator.";
                return Err(Error::new("NOT_ALLOWED_IN_FROM.UNPIVOT_WITH_PIVOT", message).at(self.span()));
            }
            Ok(plan)
        } else if self.at_word("TABLESAMPLE") {
            self.sample(input)
        } else if self.at_join() {
            self.join(input)
        } else if self.any_word_at(0, &["UNION", "EXCEPT", "MINUS", "INTERSECT"]) {
            self.set_operation(input, Self::query_primary)
        } else {
            let start = self.span();
            match self.organization(input)? {
                (_, 0) => Err(self.unexpected("a pipe operator")),
                (plan, 1) => Ok(plan),
                _ => {
                    let condition = "MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS";
                    Err(Error::new(condition, "Each of these clauses needs a pipe operator of its own.").at(start))
                }
            }
        }
    }

    /// The keys come out first, and an ordinal counts the input's columns.
    fn pipe_aggregate(&mut self, input: Plan) -> Result<Plan> {
        let start = self.span();
        let has_aggregates = !self.at_words(&["GROUP", "BY"]) || self.boundary_at(2);
        let aggregates = self.optional(has_aggregates, |parser| parser.list(Self::named_expression))?;
        let unsupported = || {
            let message = "A piped AGGREGATE takes only plain grouping keys.";
            Error::new("UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE", message).at(start)
        };
        let written = match self.after(&["GROUP", "BY"], |parser| parser.grouping(Self::named_expression))? {
            Some(Grouping::By(items)) => items,
            Some(Grouping::All) => return Err(unsupported()),
            None => Vec::new(),
        };
        let mut items = Vec::new();
        for item in written {
            let GroupingItem::Key(key) = item else { return Err(unsupported()) };
            items.push(match key.kind() {
                ExprKind::Literal(Scalar::Int(place), DataType::Int) => {
                    Expr::new(ExprKind::Position(*place), key.span())
                }
                _ => key,
            });
        }
        let keys = items.len();
        let ordinals = (1..=keys).map(|place| GroupingItem::Key(Expr::int(place as i32)));
        let grouping = Some(Grouping::By(ordinals.collect()));
        items.extend(aggregates.into_iter().flatten());
        Ok(Select { grouping, syntax: SelectSyntax::PipeAggregate { keys }, ..Select::new(input, items) }.into())
    }
}
