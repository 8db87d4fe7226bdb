//! The share of rows that pass a predicate, by the bounds and distinct counts of its columns.

use sinter_core::{HashMap, with_stack};
use sinter_functions::{ColumnId, Comparison, Expr, Kind};

use super::{Estimator, Origin, number, sample};
use crate::logical::{Operator, Plan};
use crate::optimizer::tree::LARGE_EXPR;

const UNKNOWN_EQUALITY: f64 = 0.05;
const UNKNOWN_INEQUALITY: f64 = 0.33;
const UNKNOWN_TEST: f64 = 0.2;

/// How many values `predicate` lists for `column`, if it allows no others.
pub(super) fn listed_values(predicate: &Expr, column: &Expr) -> Option<f64> {
    let lists = |term: &&Expr| {
        matches!(term.kind(), Kind::In | Kind::Compare(Comparison::Equal))
            && term.args()[0].without_widening() == column
            && !term.args()[1..].iter().any(Expr::has_columns)
    };
    predicate.conjuncts().iter().find(lists).map(|term| (term.args().len() - 1) as f64)
}

impl Estimator<'_> {
    pub(super) fn filter_selectivity(self, predicate: &Expr, input: &Plan) -> f64 {
        let by_statistics = |terms: &[Expr]| self.conjunction(terms, &[input]);
        match input.operator() {
            Operator::Scan { table, columns } => sample::selectivity(&**table, columns, predicate, &by_statistics),
            _ => {
                let (mut terms, mut share) = (predicate.conjuncts().to_vec(), 1.0);
                terms.retain(|term| self.having(term, input).map(|passing| share *= passing).is_none());
                share * by_statistics(&terms)
            }
        }
    }

    /// The predicate's columns may lie in any of `plans`.
    pub fn selectivity(self, predicate: &Expr, plans: &[&Plan]) -> f64 {
        let of = |operand: &Expr| with_stack(|| self.selectivity(operand, plans));
        let args = predicate.args();
        match predicate.kind() {
            Kind::And => self.conjunction(args, plans),
            Kind::In => (self.equality(&args[0], plans) * (args.len() - 1) as f64).min(1.0),
            _ if predicate.size() > LARGE_EXPR => UNKNOWN_INEQUALITY,
            Kind::Or => 1.0 - args.iter().map(|arg| 1.0 - of(arg)).product::<f64>(),
            Kind::Not => (1.0 - of(&args[0])).max(0.01),
            Kind::IsNull => {
                self.origin_in(&args[0], plans).map_or(0.0, |origin| origin.statistics.null_fraction).max(0.01)
            }
            Kind::Compare(Comparison::Equal) | Kind::NullSafeEqual if args.iter().all(Expr::has_columns) => {
                self.key(plans, &args[0]).selectivity(self.key(plans, &args[1]))
            }
            Kind::Compare(Comparison::Equal) | Kind::NullSafeEqual => self.equality(&args[0], plans),
            Kind::Compare(Comparison::NotEqual) => (1.0 - self.equality(&args[0], plans)).max(0.5),
            Kind::Compare(_) => self.interval(predicate, plans).map_or(UNKNOWN_INEQUALITY, |(_, low, high)| high - low),
            Kind::Literal(_) => 1.0,
            Kind::Column(..) => 0.5,
            _ => UNKNOWN_TEST,
        }
    }

    fn conjunction(self, terms: &[Expr], plans: &[&Plan]) -> f64 {
        let (mut intervals, mut share) = (HashMap::<ColumnId, (f64, f64)>::default(), 1.0);
        for term in terms {
            if let Some((id, low, high)) = self.interval(term, plans) {
                let known = intervals.entry(id).or_insert((0.0, 1.0));
                *known = (known.0.max(low), known.1.min(high));
            } else {
                share *= with_stack(|| self.selectivity(term, plans));
            }
        }
        let mut widths: Vec<f64> = intervals.values().map(|(low, high)| (high - low).max(1e-6)).collect();
        // The order of a map must not change the rounding, and so the plan.
        widths.sort_by(f64::total_cmp);
        share * widths.iter().product::<f64>()
    }

    fn origin_in<'p>(&'p self, expr: &Expr, plans: &[&'p Plan]) -> Option<Origin<'p>> {
        let id = expr.without_widening().as_column()?;
        plans.iter().find_map(|plan| self.origin(plan, id))
    }

    fn equality(self, value: &Expr, plans: &[&Plan]) -> f64 {
        let Some(id) = value.without_widening().as_column() else { return UNKNOWN_EQUALITY };
        let Some(plan) = plans.iter().find(|plan| plan.position(id).is_some()) else { return UNKNOWN_EQUALITY };
        let share = self.distinct(plan, [value]).recip();
        if self.origin(plan, id).and_then(Origin::distinct).is_some() { share } else { share.max(UNKNOWN_EQUALITY) }
    }

    /// The part of a column's range, from 0 to 1, that a comparison with a literal allows.
    fn interval(self, term: &Expr, plans: &[&Plan]) -> Option<(ColumnId, f64, f64)> {
        let (Kind::Compare(op), [column, value]) = (term.kind(), term.args()) else { return None };
        let (id, value) = (column.without_widening().as_column()?, number(value.as_literal()?)?);
        let origin = self.origin_in(column, plans)?;
        let ((min, max), step) = (origin.bounds()?, f64::from(u8::from(origin.span().is_some())));
        let place = |value: f64| ((value - min) / (max - min + step).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        let interval = match op {
            Comparison::Less => (id, 0.0, place(value)),
            Comparison::LessOrEqual => (id, 0.0, place(value + step)),
            Comparison::Greater => (id, place(value + step), 1.0),
            Comparison::GreaterOrEqual => (id, place(value), 1.0),
            _ => return None,
        };
        Some(interval).filter(|(_, low, high)| low <= high)
    }
}
