//! Comparisons and logic.

use sinter_core::{DataType as T, Result, bail};
use sinter_jit::Comparison;

use crate::call::sql_name;
use crate::coercion::sort_key;
use crate::coercion::{Expected, common_type, comparable, comparison_operand, same_structure};
use crate::collection::struct_field;
use crate::registry::{ANY, Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["=", "=="], 2..=2, "a, b", "Whether `a` equals `b`.", |call| compare(call, Comparison::Equal)),
    Definition::scalar(&["!=", "<>"], 2..=2, "a, b", "Whether `a` differs from `b`.", |call| {
        compare(call, Comparison::NotEqual)
    }),
    Definition::scalar(&["<"], 2..=2, "a, b", "Whether `a` is less than `b`.", |call| compare(call, Comparison::Less)),
    Definition::scalar(&["<="], 2..=2, "a, b", "Whether `a` is at most `b`.", |call| {
        compare(call, Comparison::LessOrEqual)
    }),
    Definition::scalar(&[">"], 2..=2, "a, b", "Whether `a` is greater than `b`.", |call| {
        compare(call, Comparison::Greater)
    }),
    Definition::scalar(&[">="], 2..=2, "a, b", "Whether `a` is at least `b`.", |call| {
        compare(call, Comparison::GreaterOrEqual)
    }),
    Definition::scalar(&["<=>", "equal_null"], 2..=2, "a, b", "Whether `a` equals `b` or both are NULL.", |call| {
        equality_operands(&call).map(|(a, b)| Expr::null_safe_equal(a, b))
    }),
    Definition::scalar(
        &["between"],
        3..=3,
        "x, low, high",
        "Whether `x` is at least `low` and at most `high`.",
        |call| {
            let bound = |name, index: usize| call.resolve(name, vec![call.args[0].clone(), call.args[index].clone()]);
            Ok(Expr::and([bound(">=", 1)?, bound("<=", 2)?]))
        },
    ),
    Definition::scalar(&["in"], 1..=ANY, "x, value, …", "Whether `x` equals any of the values.", is_in),
    Definition::scalar(&["and"], 2..=ANY, "a, b", "Whether both hold.", |call| conditions(&call).map(Expr::and)),
    Definition::scalar(&["or"], 2..=ANY, "a, b", "Whether either holds.", |call| conditions(&call).map(Expr::or)),
    Definition::scalar(&["not", "!"], 1..=1, "a", "Whether `a` does not hold.", |call| {
        Ok(call.arg(0, &T::Boolean)?.negate())
    }),
    Definition::scalar(&["isnull"], 1..=1, "x", "Whether `x` is NULL.", |mut call| Ok(call.args.remove(0).is_null())),
    Definition::scalar(&["isnotnull"], 1..=1, "x", "Whether `x` is not NULL.", |mut call| {
        Ok(call.args.remove(0).is_not_null())
    }),
    Definition::scalar(&["isunknown"], 1..=1, "a", "`a IS UNKNOWN`: whether a condition is NULL.", |call| {
        Ok(condition(&call, 0)?.is_null())
    }),
    Definition::scalar(&["isnotunknown"], 1..=1, "a", "`a IS NOT UNKNOWN`: whether a condition is not NULL.", |call| {
        Ok(condition(&call, 0)?.is_not_null())
    }),
    Definition::scalar(&["isnan"], 1..=1, "x", "Whether `x` is NaN. Never NULL.", |call| {
        Ok(is_nan(call.arg_in(0, &[Expected::Type(T::Double), Expected::Type(T::Float)])?))
    }),
];

pub(crate) fn is_nan(value: Expr) -> Expr {
    let function = Function::inline("isnan", |e, args| {
        let is_nan = e.is_nan(args[0].float());
        e.and_not(is_nan, args[0].is_null).into()
    });
    function.total().sees_nulls().apply(vec![value], T::Boolean)
}

/// An argument that is a boolean without being cast.
pub(crate) fn condition(call: &Call<'_>, index: usize) -> Result<Expr> {
    match call.data_type(index) {
        T::Boolean | T::Null => call.arg(index, &T::Boolean),
        _ => Err(call.wrong_type(index, "\"BOOLEAN\"")),
    }
}

fn conditions(call: &Call<'_>) -> Result<Vec<Expr>> {
    let has_boolean = call.args.iter().any(|arg| *arg.data_type() == T::Boolean);
    let operand = |index| match call.data_type(index) {
        T::String if call.ansi() && has_boolean => call.arg(index, &T::Boolean),
        T::Boolean | T::Null => call.arg(index, &T::Boolean),
        other => {
            bail!("DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE", "`{}` does not apply to {}.", call.name, sql_name(other))
        }
    };
    (0..call.args.len()).map(operand).collect()
}

/// Outside ANSI mode a boolean equals the number 1 or 0.
fn equality_operands(call: &Call<'_>) -> Result<(Expr, Expr)> {
    let operand = |index: usize| match (call.args[index].clone(), call.data_type(1 - index)) {
        (own, other) if !call.ansi() && *own.data_type() == T::Boolean && other.is_numeric() => call.cast(own, other),
        (own, _) => Ok(own),
    };
    comparable(call.context, operand(0)?, operand(1)?)
}

fn compare(call: Call<'_>, op: Comparison) -> Result<Expr> {
    let (a, b) = if matches!(op, Comparison::Equal | Comparison::NotEqual) {
        equality_operands(&call)?
    } else {
        comparable(call.context, call.args[0].clone(), call.args[1].clone())?
    };
    Ok(field_by_field(op, &a, &b).unwrap_or_else(|| Expr::compare(op, a, b)))
}

/// Orders the sort keys of two small structs without making the keys.
fn field_by_field(op: Comparison, a: &Expr, b: &Expr) -> Option<Expr> {
    const MOST_FIELDS: usize = 8;
    let row = |key: &Expr| {
        key.as_call().filter(|call| call.name() == "sort_key" && key.is_deterministic()).map(|_| key.args()[0].clone())
    };
    let (a, b) = (row(a)?, row(b)?);
    let T::Struct(fields) = a.data_type() else { return None };
    let smaller = match op {
        _ if fields.len() > MOST_FIELDS => return None,
        Comparison::Less | Comparison::LessOrEqual => 0,
        Comparison::Greater | Comparison::GreaterOrEqual => 1,
        _ => return None,
    };
    let is_either_null = (Expr::or([a.clone().is_null(), b.clone().is_null()]), Expr::null(T::Boolean));
    let decisions = (0..fields.len()).map(|index| {
        let pair = [&a, &b].map(|row| sort_key(struct_field(row.clone(), index)));
        let [x, y] = pair.clone();
        let verdict = Expr::coalesce(vec![Expr::compare(op, x.clone(), y.clone()), pair[smaller].clone().is_null()]);
        (Expr::null_safe_equal(x, y).negate(), verdict)
    });
    let if_equal = Expr::boolean(matches!(op, Comparison::LessOrEqual | Comparison::GreaterOrEqual));
    let branches: Vec<_> =
        (a.nullable() || b.nullable()).then_some(is_either_null).into_iter().chain(decisions).collect();
    Some(if branches.is_empty() { if_equal } else { Expr::case(branches, if_equal) })
}

fn is_in(call: Call<'_>) -> Result<Expr> {
    let (types, first) = (|| call.args.iter().map(Expr::data_type), call.data_type(0));
    let common = common_type(types(), call.ansi())
        .or_else(|| types().all(|other| same_structure(first, other)).then(|| first.clone()));
    let common = common.ok_or_else(|| call.differing_types(&call.args))?;
    call.require_orderable(&common)?;
    let operands = call.args.iter().map(|arg| comparison_operand(call.context, arg.clone(), &common));
    let mut operands = operands.collect::<Result<Vec<_>>>()?;
    Ok(operands.remove(0).is_in(operands))
}
