//! The share of groups whose count or sum passes a comparison.

use sinter_core::DataType;
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{Comparison, Expr, Kind};

use super::{Estimator, number};
use crate::logical::{Operator, Plan};

/// Real groups have longer tails than the model.
const LEAST_SHARE: f64 = 0.002;

impl Estimator<'_> {
    /// Takes the rows to fall into groups at random, and the summed values to spread evenly between their bounds.
    pub(super) fn having(self, term: &Expr, aggregate: &Plan) -> Option<f64> {
        let (Operator::Aggregate { calls, .. }, Kind::Compare(op)) = (aggregate.operator(), term.kind()) else {
            return None;
        };
        let (mut result, bound) = (&term.args()[0], &term.args()[1]);
        while result.as_call().is_some_and(|call| matches!(call.name(), "sum" | "cast")) {
            result = result.args().first()?;
        }
        let call = calls.iter().find(|call| result.as_column() == Some(call.outputs[0].id) && call.filter.is_none())?;
        let (mean, spread) = match call.accumulator {
            Accumulator::Count => (1.0, 0.0),
            Accumulator::Sum => {
                let (min, max) =
                    self.origin(aggregate.input(), call.args[0].without_widening().as_column()?)?.bounds()?;
                let unit = unit(call.args[0].data_type());
                ((min + max) / 2.0 * unit, (max - min) * unit)
            }
            _ => return None,
        };
        let size = self.rows(aggregate.input()) / self.rows(aggregate);
        let deviation = (size * (mean * mean + spread * spread / 12.0)).sqrt().max(f64::MIN_POSITIVE);
        let excess = (number(bound.as_literal()?)? * unit(bound.data_type()) - size * mean) / deviation;
        // The logistic curve is near the normal distribution's.
        let above = 1.0 / (1.0 + (1.7 * excess).exp());
        let share = match op {
            Comparison::Greater | Comparison::GreaterOrEqual => above,
            Comparison::Less | Comparison::LessOrEqual => 1.0 - above,
            _ => return None,
        };
        Some(share.max(LEAST_SHARE))
    }
}

fn unit(data_type: &DataType) -> f64 {
    if let DataType::Decimal(_, scale) = data_type { 0.1f64.powi((*scale).into()) } else { 1.0 }
}
