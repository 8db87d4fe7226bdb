//! Estimates of row counts and distinct values. Nothing here can change an answer.

mod having;
mod sample;
mod selectivity;

use sinter_core::table::{ColumnStatistics, Table};
use sinter_core::{DataType, Scalar, with_stack};
use sinter_functions::{ColumnId, Expr, Kind};

use crate::logical::{JoinKind, Operator, Plan};
use crate::optimizer::tree::{Columns, split_equality};

/// Keeps products of row counts finite.
const MOST_ROWS: f64 = 1e30;
const ELEMENTS_PER_ARRAY: f64 = 4.0;
const ROWS_PER_RECURSION_STEP: f64 = 100.0;

#[derive(Clone, Copy)]
pub(super) struct Estimator<'a> {
    pub shared: &'a [Plan],
}

/// The column of a table that a value comes from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub table: &'a dyn Table,
    pub statistics: &'a ColumnStatistics,
}

impl Origin<'_> {
    fn bounds(self) -> Option<(f64, f64)> {
        self.statistics.bounds.as_ref().and_then(|(min, max)| number(min).zip(number(max)))
    }

    /// How many integers lie within the bounds.
    fn span(self) -> Option<f64> {
        let is_exact = matches!(self.statistics.bounds, Some((Scalar::Int(_) | Scalar::Decimal(_), _)));
        self.bounds().filter(|_| is_exact).map(|(min, max)| max - min + 1.0)
    }

    fn distinct(self) -> Option<f64> {
        let rows = self.table.rows() as f64;
        let distinct = if self.statistics.unique { Some(rows) } else { self.statistics.distinct.or(self.span()) };
        distinct.map(|distinct| distinct.min(rows).max(1.0))
    }
}

fn number(value: &Scalar) -> Option<f64> {
    match value {
        Scalar::Int(value) => Some(*value as f64),
        Scalar::Decimal(value) => Some(*value as f64),
        Scalar::Float(value) => Some(*value).filter(|value| value.is_finite()),
        _ => None,
    }
}

/// One side of an equality between two inputs.
#[derive(Clone, Copy)]
pub(super) struct Key {
    /// The distinct values before any filter.
    pub domain: f64,
    /// Those that are left.
    pub distinct: f64,
    pub span: Option<f64>,
    pub table_rows: f64,
}

impl Key {
    /// The share of pairs of rows that are equal. The smaller domain is taken to lie within the larger.
    pub fn selectivity(self, other: Key) -> f64 {
        let (small, large) = if self.domain <= other.domain { (self, other) } else { (other, self) };
        // Where one side covers a short stretch of the other, as facts do of a calendar, filters aim at that stretch.
        let covered = small.span.zip(large.span).map_or(1.0, |(small, large)| small / large);
        let is_aimed = covered < 0.25 && large.distinct <= large.domain * covered;
        1.0 / if is_aimed { small.domain.max(large.domain * covered) } else { large.domain }.max(1.0)
    }

    /// The same for several equalities between two tables, whose columns seldom vary independently.
    pub fn joint_selectivity(pairs: &[(Key, Key)]) -> f64 {
        let Some((left, right)) = pairs.first() else { return 1.0 };
        let each = pairs.iter().map(|(left, right)| left.selectivity(*right));
        let (small, large) = (left.table_rows.min(right.table_rows), left.table_rows.max(right.table_rows));
        // A smaller table that has every value of the larger is its parent; one that does not is a subset of it.
        let is_parent = pairs.iter().all(|(a, b)| a.domain.min(b.domain) > 0.9 * a.domain.max(b.domain));
        let combinations = if is_parent { small } else { large };
        each.clone().product::<f64>().max(1.0 / combinations.max(1.0)).min(each.fold(1.0, f64::min))
    }
}

/// What a row of a join's left input finds on the right.
#[derive(Clone, Copy)]
pub(super) struct Matches {
    pub average: f64,
    /// The chance of at least one.
    pub any: f64,
}

impl Matches {
    /// The join's rows for each left row.
    pub fn growth(self, kind: &JoinKind) -> f64 {
        match kind {
            JoinKind::Inner => self.average,
            JoinKind::Left | JoinKind::Right | JoinKind::Full => self.average + 1.0 - self.any,
            JoinKind::Semi => self.any,
            JoinKind::Anti => (1.0 - self.any).max(0.1),
            JoinKind::Single | JoinKind::Mark { .. } => 1.0,
        }
    }
}

pub(super) fn clamp_rows(rows: f64) -> f64 {
    rows.clamp(1.0, MOST_ROWS)
}

/// How many of `distinct` values, spread evenly over `rows`, remain among `kept` of those rows.
pub(super) fn surviving(distinct: f64, rows: f64, kept: f64) -> f64 {
    if kept >= rows {
        return distinct;
    }
    clamp_rows(-distinct * ((-kept / rows).ln_1p() * (rows / distinct).max(1.0)).exp_m1())
}

impl<'a> Estimator<'a> {
    /// Gives an estimate to each node down to those that have one.
    pub fn annotate(self, plan: Plan) -> Plan {
        if plan.rows().is_some() {
            return plan;
        }
        let is_ready = plan.inputs().iter().all(|input| input.rows().is_some());
        let plan = if is_ready { plan } else { plan.map_inputs(|input| self.annotate(input.clone())) };
        let rows = self.rows(&plan);
        plan.with_rows(rows)
    }

    pub fn rows(self, plan: &Plan) -> f64 {
        plan.rows().unwrap_or_else(|| clamp_rows(with_stack(|| self.derive_rows(plan))))
    }

    fn derive_rows(self, plan: &Plan) -> f64 {
        let input = || self.rows(plan.input());
        match plan.operator() {
            Operator::Scan { table, .. } => table.rows() as f64,
            Operator::Values { rows, .. } => rows.len() as f64,
            Operator::Shared { index, .. } => self.rows(&self.shared[*index]),
            Operator::Previous { .. } => ROWS_PER_RECURSION_STEP,
            Operator::Filter(predicate) => input() * self.filter_selectivity(predicate, plan.input()),
            Operator::Join { kind, condition, .. } => {
                let rows = input() * self.matches(&[plan.input()], plan.right(), condition).growth(kind);
                if *kind == JoinKind::Full { rows.max(self.rows(plan.right())) } else { rows }
            }
            Operator::Aggregate { keys, .. } => self.distinct(plan.input(), keys.iter().map(|key| &key.expr)),
            Operator::Expand { projections, .. } => input() * projections.len() as f64,
            Operator::Generate { .. } => input() * ELEMENTS_PER_ARRAY,
            Operator::Sort { limit: Some(limit), .. } | Operator::Limit { limit: Some(limit), .. } => {
                input().min(*limit as f64)
            }
            Operator::Union { .. } | Operator::Recursive { .. } => {
                plan.inputs().iter().map(|input| self.rows(input)).sum()
            }
            _ => input(),
        }
    }

    /// The left input's columns may lie in any of `lefts`.
    pub fn matches(self, lefts: &[&Plan], right: &Plan, condition: &Expr) -> Matches {
        let (right_ids, rows) = (right.ids(), self.rows(right));
        let all = [lefts, &[right]].concat();
        let (mut pairs, mut right_keys, mut residual) = (Vec::new(), Vec::new(), 1.0);
        for term in condition.conjuncts() {
            if let Some((right_key, left_key)) = split_equality(term, &right_ids) {
                pairs.push((self.key(lefts, left_key), self.key(&[right], right_key)));
                right_keys.push(right_key);
            } else {
                residual *= self.selectivity(term, &all);
            }
        }
        let (keys, selectivity) = (self.distinct(right, right_keys), Key::joint_selectivity(&pairs));
        let any = (keys * selectivity).min(1.0) * (1.0 - (1.0 - residual).powf(rows / keys));
        Matches { average: rows * selectivity * residual, any }
    }

    /// `expr` is over one of `plans`.
    pub fn key(self, plans: &[&Plan], expr: &Expr) -> Key {
        let mut first = None;
        expr.for_each_column(|id| first = first.or(Some(id)));
        let plan = plans.iter().find(|plan| first.is_some_and(|id| plan.position(id).is_some())).unwrap_or(&plans[0]);
        let origin = first.and_then(|id| self.origin(plan, id));
        let (distinct, rows) = (self.distinct(plan, [expr]), self.rows(plan));
        let table_rows = origin.map_or(rows, |origin| origin.table.rows() as f64);
        let domain = origin.map_or(distinct, |origin| origin.distinct().unwrap_or(table_rows));
        Key { domain, distinct, span: origin.and_then(Origin::span), table_rows }
    }

    pub fn origin<'p>(self, mut plan: &'p Plan, mut id: ColumnId) -> Option<Origin<'p>>
    where
        'a: 'p,
    {
        loop {
            let at = plan.position(id)?;
            let column = |expr: &Expr| expr.without_widening().as_column();
            (plan, id) = match plan.operator() {
                Operator::Scan { table, columns } => {
                    return Some(Origin { table: &**table, statistics: table.statistics(columns[at].0) });
                }
                Operator::Shared { index, columns } => {
                    (&self.shared[*index], self.shared[*index].output()[columns[at].0].id)
                }
                Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => {
                    (plan.input(), column(&columns.get(at)?.expr)?)
                }
                Operator::Expand { projections, .. } => {
                    (plan.input(), projections.iter().find_map(|row| column(&row[at]))?)
                }
                Operator::Union { .. } => (plan.input(), plan.input().output()[at].id),
                _ => (plan.inputs().iter().find(|input| input.position(id).is_some())?, id),
            };
        }
    }

    /// The number of different combinations of `exprs` among the rows of `plan`.
    pub fn distinct<'e>(self, plan: &Plan, exprs: impl IntoIterator<Item = &'e Expr>) -> f64 {
        self.distinct_within(plan, exprs.into_iter().collect(), &mut 200)
    }

    /// `steps` bounds the search, whose paths multiply through unions and shared plans.
    fn distinct_within(self, plan: &Plan, exprs: Vec<&Expr>, steps: &mut usize) -> f64 {
        let (mut ids, mut factor) = (Columns::default(), 1.0);
        for expr in exprs {
            match few_values(expr) {
                Some(count) => factor *= count,
                None => expr.for_each_column(|id| ids.extend([id])),
            }
        }
        let columns: Vec<usize> = (0..plan.output().len()).filter(|at| ids.contains(&plan.output()[*at].id)).collect();
        if columns.is_empty() && factor == 1.0 {
            return 1.0;
        }
        let rows = self.rows(plan);
        let Some(steps_left) = steps.checked_sub(1) else { return rows };
        *steps = steps_left;
        clamp_rows(factor * with_stack(|| self.distinct_at(plan, &columns, rows, steps))).min(rows)
    }

    fn distinct_at(self, plan: &Plan, positions: &[usize], rows: f64, steps: &mut usize) -> f64 {
        let mut of = |input: &Plan, exprs: Vec<Expr>| self.distinct_within(input, exprs.iter().collect(), steps);
        let at = |plan: &Plan| positions.iter().map(|at| plan.output()[*at].expr()).collect::<Vec<_>>();
        match plan.operator() {
            _ if positions.is_empty() => 1.0,
            Operator::Scan { table, columns } => {
                let origin = |at: &usize| Origin { table: &**table, statistics: table.statistics(columns[*at].0) };
                positions.iter().map(|at| origin(at).distinct().unwrap_or(rows.powf(0.75))).product()
            }
            Operator::Shared { index, columns } => {
                let source = &self.shared[*index];
                of(source, positions.iter().map(|at| source.output()[columns[*at].0].expr()).collect())
            }
            Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => {
                let exprs: Option<_> =
                    positions.iter().map(|at| columns.get(*at).map(|named| named.expr.clone())).collect();
                exprs.map_or(rows, |exprs| of(plan.input(), exprs))
            }
            Operator::Expand { projections, .. } => projections
                .iter()
                .map(|row| of(plan.input(), positions.iter().map(|at| row[*at].clone()).collect()))
                .sum(),
            Operator::Union { .. } => {
                // Inputs that each have one value most likely carry labels. Otherwise they share their values.
                let counts: Vec<f64> = plan.inputs().iter().map(|input| of(input, at(input))).collect();
                counts.iter().copied().fold(counts.len() as f64, f64::max)
            }
            Operator::Filter(predicate) => {
                let (mut exprs, mut listed) = (at(plan), 1.0);
                exprs.retain(|column| {
                    selectivity::listed_values(predicate, column).map(|count| listed *= count).is_none()
                });
                listed * surviving(of(plan.input(), exprs), self.rows(plan.input()), rows)
            }
            Operator::Join { .. } | Operator::Sort { .. } | Operator::Limit { .. } => {
                let counts = plan.inputs().iter().map(|input| surviving(of(input, at(plan)), self.rows(input), rows));
                let (all, most) = counts.fold((1.0, 1.0), |(all, most), count| (all * count, count.max(most)));
                // Each row draws one of the combinations at random.
                (-all * (-rows / all).exp_m1()).max(most)
            }
            Operator::Window { .. } if positions.iter().all(|at| *at < plan.input().output().len()) => {
                of(plan.input(), at(plan))
            }
            _ => rows,
        }
    }
}

/// A bound on the values of an expression that does not depend on the data.
fn few_values(expr: &Expr) -> Option<f64> {
    match expr.kind() {
        Kind::Column(..) => None,
        _ if *expr.data_type() == DataType::Boolean => Some(2.0),
        Kind::Case if expr.args().chunks(2).all(|branch| !branch[branch.len() - 1].has_columns()) => {
            Some(expr.args().len().div_ceil(2) as f64)
        }
        Kind::Call(function) => match function.name() {
            "year" | "month" | "quarter" | "dayofweek" | "weekday" => Some(10.0),
            "day" | "dayofmonth" | "hour" | "minute" | "weekofyear" => Some(40.0),
            _ => None,
        },
        _ => None,
    }
}
