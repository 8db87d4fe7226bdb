//! Splits aggregate calls into partial results for small groups, and the merging of those.

use sinter_core::{DataType, MAX_PRECISION, Range};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{Attribute, Expr, Function};

use crate::logical::{AggregateCall, Named};
use crate::optimizer::tree::renewed;

/// No sum of values with so few digits exceeds 38 digits, so a partial one is a valid decimal.
const MOST_SUMMED_DIGITS: u8 = 26;

pub(super) struct Split {
    pub lower: Vec<AggregateCall>,
    pub upper: Vec<AggregateCall>,
    /// Defines those of the original outputs that `upper` does not.
    pub outputs: Vec<Named>,
}

pub(super) fn call_of(accumulator: Accumulator, arg: Expr, output: &Attribute) -> AggregateCall {
    AggregateCall { accumulator, args: vec![arg], distinct: false, filter: None, outputs: vec![output.clone()] }
}

/// With `may_be_missing`, a group may have no partial result but NULLs.
pub(super) fn split(calls: &[AggregateCall], may_be_missing: bool) -> Option<Split> {
    let mut split = Split { lower: Vec::new(), upper: Vec::new(), outputs: Vec::new() };
    for call in calls {
        let (output, partial) = (&call.outputs[0], renewed(&call.outputs[0]));
        let value = Attribute { nullable: partial.nullable || may_be_missing, ..partial.clone() }.expr();
        use Accumulator::*;
        split.upper.push(match call.accumulator {
            _ if call.distinct => return None,
            Sum if matches!(call.args[0].data_type(), DataType::Decimal(digits, _) if *digits > MOST_SUMMED_DIGITS) => {
                return None;
            }
            Any if call.filter.is_some() || may_be_missing => return None,
            Sum | Min | Max | Any | BitAnd | BitOr | BitXor => call_of(call.accumulator, value, output),
            Count => {
                let total = Attribute::fresh("count", DataType::Decimal(MAX_PRECISION, 0), true);
                split.outputs.push(Named::new(output, Expr::coalesce(vec![as_count(total.expr()), Expr::long(0)])));
                call_of(Sum, value, &total)
            }
            _ => return None,
        });
        split.lower.push(AggregateCall { outputs: vec![partial], ..call.clone() });
    }
    Some(split)
}

/// A sum of counts, as a BIGINT.
fn as_count(total: Expr) -> Expr {
    let range = Range::new(0, i64::MAX.into());
    Function::inline("cast", move |_, args| args[0].int().assume(range).into())
        .detail("count")
        .total()
        .apply(vec![total], DataType::Long)
}
