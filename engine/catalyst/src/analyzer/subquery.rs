//! Subqueries in expressions, which become dependent joins.

use std::mem;

use sinter_core::{DataType, Result, Scalar, bail};
use sinter_functions::{Attribute, Expr, coercion};

use super::Analyzer;
use super::column::Names;
use super::deferred::Step;
use super::expression::{Clause, Resolver, Within};
use super::grouping::Aggregates;
use super::scope::Relation;
use crate::ast::print::SqlType;
use crate::ast::{self, ExprKind, Name};
use crate::logical::{JoinKind, Operator, Plan};

/// The query around a subquery. As in Spark, queries further out are not in reach.
pub(super) struct Outer {
    pub names: Names,
    /// Each mention of one of its columns.
    pub references: Vec<Expr>,
    /// Its aggregates, if the subquery may add to them.
    pub aggregates: Option<Aggregates>,
}

/// The identity of a subquery's plan, and the operands of `IN`. `EXISTS` has none, and a scalar subquery no list.
pub(super) type Signature = (usize, Option<Vec<Expr>>);

/// Spark moves each `NOT` down to an `IN` subquery, and then takes the unknown for false, even outside a condition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Polarity {
    /// Only connectives lie between here and a condition, for which the unknown is as good as false.
    Condition,
    Positive,
    Negative,
}

impl Polarity {
    /// The polarity of the operands of an expression that has this one.
    pub fn under(self, expr: &ExprKind) -> Self {
        let negated = match self {
            Self::Condition => Self::Condition,
            Self::Positive => Self::Negative,
            Self::Negative => Self::Positive,
        };
        let is_false =
            |operand: &ast::Expr| matches!(operand.kind(), ExprKind::Literal(Scalar::Int(0), DataType::Boolean));
        match expr {
            ExprKind::InSubquery(..) | ExprKind::Alias(..) => self,
            ExprKind::Call(call) => match &*call.name {
                "and" | "or" => self,
                "not" | "!" => negated,
                "=" if call.args.iter().any(is_false) => negated,
                "<=>" if call.args.iter().any(is_false) => Self::Negative,
                _ => Self::Positive,
            },
            _ => Self::Positive,
        }
    }
}

impl Outer {
    pub fn new(names: Names) -> Self {
        Self { names, references: Vec::new(), aggregates: None }
    }
}

impl Analyzer<'_> {
    pub(super) fn outer_references(&self) -> usize {
        self.surroundings.outer.as_ref().map_or(0, |outer| outer.references.len())
    }

    /// Analyses a query that may mention the columns of `outer`.
    pub(super) fn correlated(&mut self, query: &ast::Plan, outer: &mut Option<Outer>) -> Result<Relation> {
        mem::swap(&mut self.surroundings.outer, outer);
        let relation = self.relation(query);
        mem::swap(&mut self.surroundings.outer, outer);
        relation
    }
}

impl Resolver<'_, '_> {
    /// A subquery in `GROUP BY` is the same value as its twin in the select list, and as its twins in later clauses.
    pub fn once(&mut self, signature: Signature, resolve: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        if self.within != Within::Nothing {
            return resolve(self);
        }
        if let Some((value, clause)) = self.subqueries.get_mut(&signature)
            && [*clause, self.clause].contains(&Clause::GroupBy)
        {
            *clause = Clause::GroupBy;
            return Ok(value.clone());
        }
        let value = resolve(self)?;
        self.subqueries.entry(signature).or_insert((value.clone(), self.clause));
        Ok(value)
    }

    /// The subquery's plan, and its mentions of this query's columns.
    fn subquery(&mut self, source: &ast::Expr, query: &ast::Plan) -> Result<(Plan, Vec<Expr>)> {
        if !self.parameters.is_empty() {
            let condition = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION";
            bail!(condition, "A lambda function cannot hold a subquery.");
        } else if let Clause::Other(_) = self.clause {
            return Err(self.misplaced(source));
        }
        let mut outer = Outer::new(self.names.clone());
        outer.aggregates = (self.clause == Clause::Having).then(|| mem::take(&mut self.aggregates));
        let mut outer = Some(outer);
        let relation = self.analyzer.correlated(query, &mut outer);
        let (references, aggregates) = outer.map(|outer| (outer.references, outer.aggregates)).unwrap_or_default();
        if let Some(aggregates) = aggregates {
            self.aggregates = aggregates;
        }
        self.seen.local_columns += references.len();
        Ok((relation?.into_plan(), references))
    }

    fn join(&mut self, kind: JoinKind, plan: Plan, references: Vec<Expr>) {
        let operator = Operator::Join { kind, condition: Expr::boolean(true), dependent: true };
        self.analyzer.deferred.add(Step { operator, subquery: Some(plan), references });
    }

    pub fn scalar_subquery(&mut self, source: &ast::Expr, query: &ast::Plan) -> Result<Expr> {
        let (plan, references) = self.subquery(source, query)?;
        let [column] = plan.output() else {
            let condition = "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN";
            bail!(condition, "A scalar subquery must give one column, not {}.", plan.output().len());
        };
        let value = Attribute { nullable: true, ..column.clone() }.expr();
        self.spell(source, || format!("scalarsubquery({})", names(&references)));
        self.join(JoinKind::Single, plan, references);
        Ok(value)
    }

    pub fn exists(&mut self, source: &ast::Expr, query: &ast::Plan) -> Result<Expr> {
        let (plan, references) = self.subquery(source, query)?;
        let column = Attribute::fresh("exists", DataType::Boolean, false);
        let value = column.expr();
        self.spell(source, || format!("exists({})", names(&references)));
        self.join(JoinKind::Mark { column, test: None }, plan, references);
        Ok(value)
    }

    pub fn in_subquery(
        &mut self,
        source: &ast::Expr,
        values: &[ast::Expr],
        operands: Vec<Expr>,
        query: &ast::Plan,
    ) -> Result<Expr> {
        let (plan, references) = self.subquery(source, query)?;
        let (left, right) = (operands.len(), plan.output().len());
        if left != right {
            let condition = "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH";
            bail!(condition, "IN has {left} values on its left, but its subquery gives {right} columns.");
        }
        let is_null = matches!(&operands[..], [only] if only.as_literal().is_some_and(Scalar::is_null));
        let mut tests = Vec::new();
        for (operand, column) in operands.into_iter().zip(plan.output()) {
            let (own, other) = (operand.data_type(), &column.data_type);
            let pair = match coercion::wider_type(own, other, self.analyzer.ansi()) {
                Some(common) => {
                    vec![self.analyzer.coerce(operand, &common)?, self.analyzer.coerce(column.expr(), &common)?]
                }
                None if coercion::same_structure(own, other) => vec![operand, column.expr()],
                None => {
                    let (condition, own, other) =
                        ("DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH", SqlType(own), SqlType(other));
                    bail!(condition, "IN cannot compare \"{own}\" with its subquery's \"{other}\".");
                }
            };
            tests.push(self.analyzer.apply("=", pair)?);
        }
        if self.spellings.is_some() {
            let text = |value| self.print(value);
            let left = match values {
                [only] => text(only),
                _ => {
                    let field = |(place, value)| {
                        let name =
                            super::column::own_name(value).cloned().unwrap_or_else(|| format!("_{place}").into());
                        format!("'{name}', {}", text(value))
                    };
                    format!("named_struct({})", values.iter().enumerate().map(field).collect::<Vec<_>>().join(", "))
                }
            };
            self.spell(source, || format!("({left} IN (listquery({})))", names(&references)));
        }
        let test = Expr::and(tests);
        let column = Attribute::fresh("in", DataType::Boolean, test.nullable());
        let value = column.expr();
        self.join(JoinKind::Mark { column, test: Some(test) }, plan, references);
        if !value.nullable() || is_null || self.polarity == Polarity::Condition || self.clause == Clause::Join {
            return Ok(value);
        }
        Ok(Expr::coalesce(vec![value, Expr::boolean(self.polarity == Polarity::Negative)]))
    }
}

fn names(references: &[Expr]) -> String {
    let name = |column: &Expr| match column.kind() {
        sinter_functions::Kind::Column(_, name) => Some(Name::clone(name)),
        _ => None,
    };
    references.iter().filter_map(name).collect::<Vec<_>>().join(", ")
}
