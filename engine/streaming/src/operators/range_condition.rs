//! What a join's condition says of how long a row can still find a match.

use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType, Scalar};
use sinter_functions::datetime::calendar::DAY;
use sinter_functions::{Attribute, ColumnId, Comparison, Expr, Kind, evaluate};

use crate::plan::EventTimes;

/// A column of `own` that must exceed one of the other side's event times plus a constant, and that constant in
/// milliseconds. No row whose value is at most the watermark plus the constant can match again.
pub(super) fn lower_bound(condition: &Expr, own: &[Attribute], other: &EventTimes) -> Option<(usize, i64)> {
    let bound = |term: &Expr| {
        let (Kind::Compare(comparison), [a, b]) = (term.kind(), term.args()) else { return None };
        let (less, greater) = match comparison {
            Comparison::Less | Comparison::LessOrEqual => (a, b),
            Comparison::Greater | Comparison::GreaterOrEqual => (b, a),
            _ => return None,
        };
        let ((theirs, added), (ours, subtracted)) = (shifted_column(less)?, shifted_column(greater)?);
        let may_be_equal = matches!(comparison, Comparison::LessOrEqual | Comparison::GreaterOrEqual);
        let position = own.iter().position(|column| column.id == ours).filter(|_| other.0.contains_key(&theirs))?;
        Some((position, added.checked_sub(subtracted)?.div_euclid(1000) - i64::from(may_be_equal)))
    };
    condition.conjuncts().iter().filter_map(bound).min_by_key(|(_, constant)| *constant)
}

/// A column of timestamps, and the microseconds that are added to it. As in Spark, a day has 24 hours.
fn shifted_column(mut expr: &Expr) -> Option<(ColumnId, i64)> {
    let mut total = 0i64;
    while *expr.data_type() == DataType::Timestamp {
        if let Some(column) = expr.as_column() {
            return Some((column, total));
        }
        let ("+", [time, interval]) = (expr.as_call()?.name(), expr.args()) else { return None };
        let micros = match (interval.data_type(), interval.is_constant().then(|| evaluate(interval))?.ok()?) {
            (DataType::DayTimeInterval(..), Scalar::Int(micros)) => micros,
            (DataType::CalendarInterval, Scalar::Bytes(bytes)) => match CalendarInterval::from_bytes(&bytes) {
                CalendarInterval { months: 0, days, micros } => {
                    i64::from(days).checked_mul(DAY)?.checked_add(micros)?
                }
                _ => return None,
            },
            _ => return None,
        };
        (expr, total) = (time, total.checked_add(micros)?);
    }
    None
}
