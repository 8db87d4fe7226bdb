//! Aggregate functions, as expressions over [accumulators](Accumulator).

pub(crate) mod collected;
pub(crate) mod combined;
mod estimate;
mod hash_order;
pub(crate) mod percentile;
pub(crate) mod statistics;
mod sum;

use sinter_core::{DataType as T, Result};

use crate::Expr;
use crate::accumulator::Accumulator;
use crate::coercion::{Expected, sort_key};
use crate::predicate::condition;
use crate::registry::{ANY, Accumulate, Call, Definition};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::aggregate(
        &["count"],
        1..=ANY,
        "x, …",
        "The number of rows in which no argument is NULL.",
        |call, group| Ok(one(group, Accumulator::Count, call.args)),
    ),
    Definition::aggregate(
        &["count_if"],
        1..=1,
        "condition",
        "The number of rows in which the condition holds.",
        |call, group| {
            let marked = Expr::case([(call.arg(0, &T::Boolean)?, Expr::boolean(true))], Expr::null(T::Boolean));
            Ok(one(group, Accumulator::Count, vec![marked]))
        },
    ),
    Definition::aggregate(&["sum"], 1..=1, "x", "The sum of numbers or intervals.", sum::sum),
    Definition::aggregate(&["try_sum"], 1..=1, "x", "As `sum`, but NULL on overflow.", sum::sum),
    Definition::aggregate(&["avg", "mean"], 1..=1, "x", "The mean of numbers or intervals.", sum::average),
    Definition::aggregate(&["try_avg"], 1..=1, "x", "As `avg`, but NULL on overflow.", sum::average),
    Definition::aggregate(&["min"], 1..=1, "x", "The least value.", |call, group| {
        extreme(call, group, Accumulator::Min, Accumulator::MinBy)
    }),
    Definition::aggregate(&["max"], 1..=1, "x", "The greatest value.", |call, group| {
        extreme(call, group, Accumulator::Max, Accumulator::MaxBy)
    }),
    Definition::aggregate(
        &["min_by"],
        2..=3,
        "x, y[, k]",
        "`x` at the least `y`, or an array of it at the `k` least.",
        |call, group| extreme_by(call, group, Accumulator::MinBy),
    ),
    Definition::aggregate(
        &["max_by"],
        2..=3,
        "x, y[, k]",
        "`x` at the greatest `y`, or an array of it at the `k` greatest.",
        |call, group| extreme_by(call, group, Accumulator::MaxBy),
    ),
    Definition::aggregate(
        &["first", "first_value", "any_value"],
        1..=2,
        "x[, ignore_nulls]",
        "The first value.",
        |call, group| {
            Ok(one(group, Accumulator::First { ignore_nulls: call.ignores_nulls(1)? }, vec![call.args[0].clone()]))
        },
    ),
    Definition::aggregate(&["last", "last_value"], 1..=2, "x[, ignore_nulls]", "The last value.", |call, group| {
        Ok(one(group, Accumulator::Last { ignore_nulls: call.ignores_nulls(1)? }, vec![call.args[0].clone()]))
    }),
    Definition::aggregate(
        &["bool_and", "every"],
        1..=1,
        "condition",
        "Whether the condition holds in every row.",
        |call, group| Ok(one(group, Accumulator::Min, vec![truth(&call)?])),
    ),
    Definition::aggregate(
        &["bool_or", "any", "some"],
        1..=1,
        "condition",
        "Whether the condition holds in any row.",
        |call, group| Ok(one(group, Accumulator::Max, vec![truth(&call)?])),
    ),
    Definition::aggregate(&["bit_and"], 1..=1, "x", "The bits that every value has.", |call, group| {
        bits(call, group, Accumulator::BitAnd)
    }),
    Definition::aggregate(&["bit_or"], 1..=1, "x", "The bits that any value has.", |call, group| {
        bits(call, group, Accumulator::BitOr)
    }),
    Definition::aggregate(&["bit_xor"], 1..=1, "x", "The bits that an odd number of values have.", |call, group| {
        bits(call, group, Accumulator::BitXor)
    }),
];

/// The output of an accumulator that has only one.
fn one(group: &mut dyn Accumulate, accumulator: Accumulator, args: Vec<Expr>) -> Expr {
    group.accumulate(accumulator, args).remove(0)
}

fn truth(call: &Call<'_>) -> Result<Expr> {
    if call.ansi() { call.arg(0, &T::Boolean) } else { condition(call, 0) }
}

fn bits(call: Call<'_>, group: &mut dyn Accumulate, accumulator: Accumulator) -> Result<Expr> {
    Ok(one(group, accumulator, vec![call.arg_in(0, &[Expected::Integral])?]))
}

fn extreme(mut call: Call<'_>, group: &mut dyn Accumulate, flat: Accumulator, nested: Accumulator) -> Result<Expr> {
    call.require_orderable(call.data_type(0))?;
    if !call.data_type(0).is_nested() {
        return Ok(one(group, flat, call.args));
    }
    call.args.push(call.args[0].clone());
    extreme_by(call, group, nested)
}

fn extreme_by(call: Call<'_>, group: &mut dyn Accumulate, accumulator: Accumulator) -> Result<Expr> {
    call.require_orderable(call.data_type(1))?;
    if call.args.len() == 3 {
        return collected::top(&call, group, accumulator == Accumulator::MaxBy);
    }
    Ok(one(group, accumulator, vec![call.args[0].clone(), sort_key(call.args[1].clone())]))
}
