//! Choosing among values.

use sinter_core::{DataType as T, Result};
use sinter_jit::Comparison;

use crate::coercion::{Expected, sort_key, wider_without_strings};
use crate::emit::{Emitter, Value};
use crate::predicate::{condition, is_nan};
use crate::registry::{ANY, Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["when"],
        2..=ANY,
        "condition, value, …[, otherwise]",
        "`CASE`: the value after the first condition that holds.",
        case,
    ),
    Definition::scalar(&["if"], 3..=3, "condition, a, b", "`a` if the condition holds, or else `b`.", case),
    Definition::scalar(&["coalesce"], 1..=ANY, "value, …", "The first value that is not NULL.", coalesce),
    Definition::scalar(&["nvl", "ifnull"], 2..=2, "a, b", "`a`, or `b` if it is NULL.", coalesce),
    Definition::scalar(&["nvl2"], 3..=3, "x, a, b", "`a` if `x` is not NULL, or else `b`.", |mut call| {
        call.args[0] = call.args[0].clone().is_not_null();
        case(call)
    }),
    Definition::scalar(&["nullif"], 2..=2, "a, b", "`a`, or NULL if it equals `b`.", null_if),
    Definition::scalar(&["nullifzero"], 1..=1, "x", "`x`, or NULL if it is zero.", |call| null_if(with_zero(call))),
    Definition::scalar(&["zeroifnull"], 1..=1, "x", "`x`, or zero if it is NULL.", |call| coalesce(with_zero(call))),
    Definition::scalar(&["nanvl"], 2..=2, "a, b", "`a`, or `b` if it is NaN.", |call| {
        let floating = |index| call.arg_in(index, &[Expected::Type(T::Double), Expected::Type(T::Float)]);
        let values = call
            .unify(&[floating(0)?, if *call.data_type(1) == T::Null { call.args[1].clone() } else { floating(1)? }])?;
        Ok(Expr::case([(is_nan(values[0].clone()), values[1].clone())], values[0].clone()))
    }),
    Definition::scalar(&["greatest"], 2..=ANY, "value, value, …", "The greatest value that is not NULL.", |call| {
        extreme(call, Comparison::Greater)
    }),
    Definition::scalar(&["least"], 2..=ANY, "value, value, …", "The least value that is not NULL.", |call| {
        extreme(call, Comparison::Less)
    }),
];

fn with_zero(mut call: Call<'_>) -> Call<'_> {
    call.args.push(Expr::int(0));
    call
}

fn case(call: Call<'_>) -> Result<Expr> {
    let conditions = (0..call.args.len() / 2).map(|branch| condition(&call, 2 * branch)).collect::<Result<Vec<_>>>()?;
    let mut values: Vec<_> = call.args.chunks(2).map(|branch| branch[branch.len() - 1].clone()).collect();
    values.resize(conditions.len() + 1, Expr::null(T::Null));
    let mut values = call.unify(&values)?;
    let otherwise = values.remove(conditions.len());
    Ok(Expr::case(conditions.into_iter().zip(values), otherwise))
}

fn coalesce(call: Call<'_>) -> Result<Expr> {
    call.unify(&call.args).map(Expr::coalesce)
}

fn null_if(call: Call<'_>) -> Result<Expr> {
    let (equal, value) = (call.resolve("=", call.args.clone())?, call.args[0].clone());
    Ok(Expr::case([(equal, Expr::null(value.data_type().clone()))], value))
}

fn extreme(call: Call<'_>, wins: Comparison) -> Result<Expr> {
    let common =
        call.args.iter().try_fold(T::Null, |common, arg| wider_without_strings(&common, arg.data_type(), call.ansi()));
    let common = common.ok_or_else(|| call.differing_types(&call.args))?;
    call.require_orderable(&common)?;
    let mut args = call.args.iter().map(|arg| call.cast(arg.clone(), &common)).collect::<Result<Vec<_>>>()?;
    let (count, may_be_null) = (args.len(), args.iter().all(Expr::nullable));
    if common.is_nested() {
        args.extend(args.clone().into_iter().map(sort_key));
    }
    let function = Function::inline(call.name, move |e, args| {
        let mut candidates = args[..count].iter().cloned().zip(args[args.len() - count..].iter().cloned());
        let first = candidates.next().expect("two or more");
        candidates.fold(first, |best, next| better(e, wins, best, next)).0
    });
    Ok(function.total().may_be_null(may_be_null).sees_nulls().apply(args, common))
}

/// Of two values, each with the key that it is ordered by.
fn better(e: &mut Emitter, wins: Comparison, best: (Value, Value), next: (Value, Value)) -> (Value, Value) {
    if next.1.is_always_null() {
        return best;
    }
    let beats = e.compare_values(wins, &next.1, &best.1);
    let beats = e.and_not(beats, next.1.is_null);
    let (replaces, is_null) = (e.or(beats, best.1.is_null), e.and(best.1.is_null, next.1.is_null));
    let mut chosen = |next, best| Value { is_null, ..e.choose(replaces, next, best) };
    (chosen(&next.0, &best.0), chosen(&next.1, &best.1))
}
