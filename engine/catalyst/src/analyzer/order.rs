//! Sorts, limits and samples.

use sinter_core::{DataType, Error, Result, Scalar, bail, error};
use sinter_functions::{Comparison, Expr, evaluate, random};

use super::Analyzer;
use super::column::{as_ordinal, is_all, ordinal};
use super::deferred::expose;
use super::expression::{Clause, Resolver};
use super::scope::{Relation, Scope};
use crate::ast::print::SqlType;
use crate::ast::{self, PlanKind};
use crate::logical::{Operator, Plan, SortKey};

impl Resolver<'_, '_> {
    pub fn sort_key(&mut self, key: &ast::SortKey) -> Result<SortKey> {
        let expr = self.expr(&key.expr)?;
        in_direction(expr, key)
    }

    /// Whether the input of an aggregation has a column named `all`, which then is no keyword.
    fn is_grouped_all(&self) -> bool {
        self.names.outputs.is_some() && self.names.input.named("all", self.analyzer.case).next().is_some()
    }

    /// The keys of an `ORDER BY`, whose ordinals and `ALL` stand for `outputs`.
    pub fn order_by(&mut self, keys: &[ast::SortKey], outputs: &Scope) -> Result<Vec<SortKey>> {
        if let [key] = keys
            && is_all(&key.expr)
            && outputs.named("all", self.analyzer.case).next().is_none()
            && !self.is_grouped_all()
        {
            return outputs.attributes().map(|output| in_direction(output.expr(), key)).collect();
        }
        let resolve = |key: &ast::SortKey| {
            let Some(place) = as_ordinal(&key.expr) else { return self.sort_key(key) };
            let column = ordinal(outputs.columns(), place).ok_or_else(|| {
                let (condition, count) = ("ORDER_BY_POS_OUT_OF_RANGE", outputs.columns().len());
                error!(condition, "ORDER BY position {place} is not in the range from 1 to {count}.")
                    .at(key.expr.span())
            })?;
            in_direction(column.attribute.expr(), key)
        };
        keys.iter().map(resolve).collect()
    }
}

pub(super) fn aggregate_in_order() -> Error {
    error!(
        "UNSUPPORTED_EXPR_FOR_OPERATOR",
        "This ORDER BY cannot aggregate. Select the aggregate, and order by its alias."
    )
}

fn in_direction(expr: Expr, key: &ast::SortKey) -> Result<SortKey> {
    require_orderable(expr.data_type()).map_err(|error| error.at(key.expr.span()))?;
    Ok(SortKey { expr, descending: key.descending, nulls_first: key.nulls_first })
}

fn require_orderable(data_type: &DataType) -> Result<()> {
    if !data_type.is_orderable() {
        bail!("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "Values of type \"{}\" have no order.", SqlType(data_type));
    }
    Ok(())
}

impl Analyzer<'_> {
    /// A global sort also sorts each partition, so it serves for `SORT BY` too.
    pub(super) fn sort(&mut self, input: &ast::Plan, keys: &[ast::SortKey]) -> Result<Relation> {
        match input.kind() {
            PlanKind::Select(select) => {
                let relation =
                    self.in_plan(input, |this| this.select(select, keys)).map_err(|error| error.at(input.span()))?;
                self.remember_frame(input, &relation);
                Ok(relation)
            }
            PlanKind::Hint { input, name, args } => {
                let sorted = sinter_core::with_stack(|| self.sort(input, keys))?;
                self.hint(sorted, name, args)
            }
            PlanKind::WithWindows { windows, input } => self.with_windows(windows, |this| this.sort(input, keys)),
            _ => {
                let input = self.relation(input)?;
                self.sort_relation(input, keys)
            }
        }
    }

    pub(super) fn sort_relation(&mut self, input: Relation, keys: &[ast::SortKey]) -> Result<Relation> {
        if keys.is_empty() {
            return Ok(input);
        }
        let mut resolver = self.resolver(&input.scope, Clause::OrderBy);
        resolver.names.reach_below = true;
        let keys = resolver.order_by(keys, &input.scope)?;
        if resolver.seen.aggregates > 0 {
            return Err(aggregate_in_order());
        } else if !resolver.aggregates.is_empty() {
            return Err(super::grouping::needs_sets());
        }
        let reaches_below = resolver.seen.columns_below > 0;
        Ok(input.map(|plan| self.sort_plan(plan, keys, reaches_below)))
    }

    pub(super) fn sort_plan(&mut self, mut plan: Plan, keys: Vec<SortKey>, reaches_below: bool) -> Plan {
        let exprs = || keys.iter().map(|key| &key.expr);
        if reaches_below {
            plan = self.exposing(plan, exprs());
        }
        self.deferred.place(plan, exprs()).then(Operator::Sort { keys, limit: None })
    }

    /// `plan` giving the columns that `exprs` need and its projections left out.
    pub(super) fn exposing<'e>(&self, mut plan: Plan, exprs: impl IntoIterator<Item = &'e Expr>) -> Plan {
        self.deferred.for_each_column(exprs, |column, step| {
            if let Some((wider, _)) = step.is_none().then(|| expose(&plan, column)).flatten() {
                plan = wider;
            }
        });
        plan
    }

    pub(super) fn limit(
        &mut self,
        input: &ast::Plan,
        offset: Option<&ast::Expr>,
        limit: Option<&ast::Expr>,
    ) -> Result<Relation> {
        let input = self.relation(input)?;
        let offset = offset.map_or(Ok(0), |count| self.row_count(&input, count, "OFFSET"))?;
        let limit = limit.map(|count| self.row_count(&input, count, "LIMIT")).transpose()?;
        if limit.is_some_and(|limit| i32::try_from(limit + offset).is_err()) {
            bail!("SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT", "LIMIT and OFFSET together must not exceed {}.", i32::MAX);
        }
        let limited =
            |plan| if limit.is_some() { self.limit_recursions(plan, limit.map(|rows| rows + offset)) } else { plan };
        Ok(input.map(|plan| limited(plan).then(Operator::Limit { offset, limit })))
    }

    fn row_count(&mut self, input: &Relation, count: &ast::Expr, clause: &str) -> Result<u64> {
        let value = self.resolver(&input.scope, Clause::Where).expr(count)?;
        let (condition, problem) = if !value.is_constant() {
            ("INVALID_LIMIT_LIKE_EXPRESSION.IS_UNFOLDABLE", "be constant")
        } else if *value.data_type() != DataType::Int {
            ("INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE", "be an INT")
        } else {
            match evaluate(&value)? {
                Scalar::Int(rows @ 0..) => return Ok(rows as u64),
                Scalar::Null => ("INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL", "not be NULL"),
                _ => ("INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", "not be negative"),
            }
        };
        Err(error!(condition, "The {clause} expression \"{count}\" must {problem}.").at(count.span()))
    }

    pub(super) fn sample(&self, plan: Plan, lower: f64, upper: f64, seed: Option<i64>) -> Result<Plan> {
        const ROUNDING: f64 = 1e-6;
        if !(-ROUNDING..=1.0 + ROUNDING).contains(&(upper - lower)) {
            bail!("INVALID_TABLESAMPLE_FRACTION", "A sampling fraction must be from 0 to 1, not {}.", upper - lower);
        }
        let draw = crate::logical::Named::fresh("draw", random::sampler(seed.unwrap_or_else(|| self.seed(None))));
        let bounded = |op, bound| Expr::compare(op, draw.attribute.expr(), Expr::double(bound));
        let is_taken = Expr::and([bounded(Comparison::GreaterOrEqual, lower), bounded(Comparison::Less, upper)]);
        Ok(super::deferred::extend(plan, vec![draw]).filter(is_taken))
    }
}
