//! Aggregates in steps: partial results for small groups, which are then merged.

use sinter_core::{DataType, MAX_PRECISION, Range};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{Attribute, Expr, Function};

use crate::logical::{AggregateCall, Named};
use crate::optimizer::tree::renewed;

/// No sum of values with so few digits exceeds 38 digits, so a partial one is a valid decimal.
const MOST_SUMMED_DIGITS: u8 = 27;

pub(super) fn call_of(accumulator: Accumulator, arg: Expr, output: &Attribute) -> AggregateCall {
    AggregateCall { accumulator, args: vec![arg], distinct: false, filter: None, outputs: vec![output.clone()] }
}

pub(super) fn passed(keys: &[Named]) -> Vec<Named> {
    keys.iter().map(|key| Named::pass(&key.attribute)).collect()
}

pub(super) fn is_mergeable(call: &AggregateCall) -> bool {
    use Accumulator::*;
    match call.accumulator {
        _ if call.distinct => false,
        Sum => !matches!(call.args[0].data_type(), DataType::Decimal(digits, _) if *digits > MOST_SUMMED_DIGITS),
        Any => call.filter.is_none(),
        accumulator => matches!(accumulator, Count | Min | Max | BitAnd | BitOr | BitXor),
    }
}

/// The same calls with new outputs.
pub(super) fn partials(calls: &[AggregateCall]) -> Vec<AggregateCall> {
    calls
        .iter()
        .map(|call| AggregateCall { outputs: call.outputs.iter().map(renewed).collect(), ..call.clone() })
        .collect()
}

pub(super) fn results(calls: &[AggregateCall]) -> Vec<Attribute> {
    calls.iter().map(|call| call.outputs[0].clone()).collect()
}

/// Calls that merge a column of partial results for each of `calls`, and the definitions of those outputs of `calls`
/// that they do not give themselves. A partial result that is NULL stands for no rows.
pub(super) fn merge(calls: &[AggregateCall], partials: &[Attribute]) -> (Vec<AggregateCall>, Vec<Named>) {
    let mut outputs = Vec::new();
    let merged = calls.iter().zip(partials).map(|(call, partial)| {
        if call.accumulator != Accumulator::Count {
            return call_of(call.accumulator, partial.expr(), &call.outputs[0]);
        }
        let total = Attribute::fresh("count", DataType::Decimal(MAX_PRECISION, 0), true);
        outputs.push(Named::new(&call.outputs[0], or_zero(as_count(total.expr()))));
        call_of(Accumulator::Sum, partial.expr(), &total)
    });
    (merged.collect(), outputs)
}

pub(super) fn or_zero(count: Expr) -> Expr {
    Expr::coalesce(vec![count, Expr::long(0)])
}

/// A sum of counts, as a BIGINT.
fn as_count(total: Expr) -> Expr {
    let cast = Function::inline("cast", |_, args| args[0].int().assume(Range::new(0, i64::MAX.into())).into());
    cast.detail("count").total().apply(vec![total], DataType::Long)
}
