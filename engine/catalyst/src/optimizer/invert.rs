//! Turns `f(column) < 5` into bounds on the column itself, which scans test fastest and prune by.

use sinter_core::{DataType, Range, Repr, Scalar};
use sinter_functions::{Comparison, Expr, Kind, fold};

use super::tree::{equal, replace_columns};

pub(super) fn as_bounds(test: &Expr) -> Option<Expr> {
    let (Kind::Compare(op), [function, value]) = (test.kind(), test.args()) else { return None };
    let value =
        value.as_literal().filter(|value| !value.is_null() && function.without_widening().as_call().is_some())?;
    let column = ascending_in(function)?;
    let literal = |x: i128| {
        let is_decimal = column.data_type().repr() == Repr::Decimal;
        Expr::literal(if is_decimal { Scalar::Decimal(x) } else { Scalar::Int(x as i64) }, column.data_type().clone())
    };
    let least = |holds: Comparison, start| {
        least_passing(column.data_type().range()?, start, |x| {
            let result =
                fold(&replace_columns(function, |_, _| Some(literal(x)))).filter(|result| !result.is_null())?;
            Some(holds.holds(result.datum().compare(value.datum())))
        })
    };
    let reached = least(Comparison::GreaterOrEqual, 0)?;
    let exceeded = least(Comparison::Greater, reached)?;
    let bound = |op, x| Expr::compare(op, column.clone(), literal(x));
    Some(match op {
        Comparison::Less => bound(Comparison::Less, reached),
        Comparison::LessOrEqual => bound(Comparison::Less, exceeded),
        Comparison::Greater => bound(Comparison::GreaterOrEqual, exceeded),
        Comparison::GreaterOrEqual => bound(Comparison::GreaterOrEqual, reached),
        Comparison::Equal if exceeded == reached + 1 => equal(column.clone(), literal(reached)),
        Comparison::Equal => Expr::and([bound(Comparison::GreaterOrEqual, reached), bound(Comparison::Less, exceeded)]),
        Comparison::NotEqual => {
            Expr::or([bound(Comparison::Less, reached), bound(Comparison::GreaterOrEqual, exceeded)])
        }
    })
}

/// The column of which `expr` is a function that never descends, and that is NULL only where the column is.
fn ascending_in(mut expr: &Expr) -> Option<&Expr> {
    while let (Some(function), [arg]) = (expr.as_call(), expr.args()) {
        let ascends = match (function.name(), arg.data_type(), expr.data_type()) {
            _ if function.is_identity() => true,
            ("year", DataType::Date, _) => true,
            ("cast", DataType::Date, DataType::Timestamp | DataType::TimestampNtz) => true,
            // Midnights lie too far apart for a change of the clocks to reorder them.
            ("cast", DataType::TimestampNtz, DataType::Timestamp) => arg.args().first()?.data_type() == &DataType::Date,
            ("cast", from, DataType::Double) => from.is_numeric(),
            ("cast", from, to @ DataType::Decimal(..)) => whole_digits(from)? <= whole_digits(to)?,
            _ => false,
        };
        expr = ascends.then_some(arg)?;
    }
    expr.as_column().map(|_| expr)
}

fn whole_digits(data_type: &DataType) -> Option<u8> {
    match data_type {
        DataType::Decimal(precision, scale) => precision.checked_sub(*scale),
        _ => data_type.range().filter(|_| data_type.is_integral()).map(|range| range.max.ilog10() as u8 + 1),
    }
}

/// The least integer that passes a test which, once passed, is passed by all that are greater. The search widens from
/// `start`, and gives up at the edge of `range` or where the test has no answer.
fn least_passing(range: Range, start: i128, passes: impl Fn(i128) -> Option<bool>) -> Option<i128> {
    let is_above = passes(start)?;
    let (mut near, mut step) = (start, if is_above { -1i128 } else { 1 });
    let far = loop {
        let next = near.checked_add(step).filter(|next| range.contains(*next))?;
        if passes(next)? != is_above {
            break next;
        }
        (near, step) = (next, step.checked_mul(4)?);
    };
    let (mut failing, mut passing) = (near.min(far), near.max(far));
    while passing - failing > 1 {
        let middle = failing + (passing - failing) / 2;
        *(if passes(middle)? { &mut passing } else { &mut failing }) = middle;
    }
    Some(passing)
}
