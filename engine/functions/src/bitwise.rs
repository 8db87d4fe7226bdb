//! Operations on the bits of integers.

use sinter_core::{DataType as T, Range, Repr, Result, bail, error};
use sinter_jit::Bitwise;

use crate::call::sql_name;
use crate::coercion::{Expected, wider_type};
use crate::exact::{narrow, width};
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["&"], 2..=2, "a, b", "The bits that both have.", |call| combine(call, Bitwise::And)),
    Definition::scalar(&["|"], 2..=2, "a, b", "The bits that either has.", |call| combine(call, Bitwise::Or)),
    Definition::scalar(&["^"], 2..=2, "a, b", "The bits that only one has.", |call| combine(call, Bitwise::Xor)),
    Definition::scalar(&["~"], 1..=1, "a", "The bits that `a` lacks.", |call| {
        let value = call.arg_in(0, &[Expected::Integral])?;
        let data_type = value.data_type().clone();
        Ok(Function::inline("~", |e, args| e.subtract(-1, args[0].int()).into()).total().apply(vec![value], data_type))
    }),
    Definition::scalar(&["shiftleft", "<<"], 2..=2, "a, n", "Shifts left.", |call| shift(call, Bitwise::ShiftLeft)),
    Definition::scalar(&["shiftright", ">>"], 2..=2, "a, n", "Shifts right, keeping the sign.", |call| {
        shift(call, Bitwise::ShiftRight)
    }),
    Definition::scalar(&["shiftrightunsigned", ">>>"], 2..=2, "a, n", "Shifts right, bringing in zeros.", |call| {
        shift(call, Bitwise::ShiftRightUnsigned)
    }),
    Definition::scalar(&["bit_count"], 1..=1, "a", "The number of bits that are set in `a` as a BIGINT.", |call| {
        if *call.data_type(0) == T::String {
            return Err(call.wrong_type(0, "an integer or a boolean"));
        }
        let value = call.arg_in(0, &[Expected::Integral, Expected::Type(T::Boolean)])?;
        Ok(Function::inline("bit_count", |e, args| e.count_ones(args[0].int()).into())
            .total()
            .apply(vec![value], T::Int))
    }),
    Definition::scalar(
        &["bit_get", "getbit"],
        2..=2,
        "a, position",
        "The bit at a position, counted from 0 on the right.",
        bit,
    ),
];

fn combine(call: Call<'_>, operation: Bitwise) -> Result<Expr> {
    let data_type = match wider_type(call.data_type(0), call.data_type(1), call.ansi()) {
        Some(T::Null) => T::Int,
        Some(common) if common.is_integral() => common,
        _ => {
            let (a, b) = (sql_name(call.data_type(0)), sql_name(call.data_type(1)));
            bail!("DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE", "`{}` does not apply to {a} and {b}.", call.name);
        }
    };
    let range = data_type.range().unwrap_or(Range::I64);
    let function = Function::inline(call.name, move |e, args| {
        e.bitwise(operation, args[0].int(), args[1].int()).assume(range).into()
    });
    Ok(function.total().apply(call.args_as(std::slice::from_ref(&data_type))?, data_type))
}

/// As in Java, the distance is taken modulo the width.
fn shift(call: Call<'_>, operation: Bitwise) -> Result<Expr> {
    let value = call.arg_in(0, &[Expected::Type(T::Int), Expected::Type(T::Long)])?;
    let data_type = value.data_type().clone();
    let bytes = data_type.range().map_or(8, width);
    let function = Function::inline(call.name, move |e, args| {
        let (mut value, distance) = (args[0].int(), e.bitwise(Bitwise::And, args[1].int(), 8 * bytes - 1));
        if operation == Bitwise::ShiftRightUnsigned && bytes == 4 {
            value = e.bitwise(Bitwise::And, value, i64::from(u32::MAX));
        }
        let shifted = e.bitwise(operation, value, distance);
        e.wrap(shifted, bytes).into()
    });
    Ok(function.total().apply(vec![value, call.arg(1, &T::Int)?], data_type))
}

fn bit(call: Call<'_>) -> Result<Expr> {
    let value = call.arg_in(0, &[Expected::Integral])?;
    let (name, last) = (call.name, 8 * value.data_type().range().map_or(8, width) as i128 - 1);
    let function = Function::inline(name, move |e, args| {
        let (position, outside) = narrow(e, args[1].int(), Range::new(0, last));
        e.fail_if(outside, &[(args[1].clone(), Repr::Int)], move |args| {
            error!(
                "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
                "`{name}` takes a position from 0 to {last}, not {}.",
                args[0].int()
            )
        });
        let shifted = e.bitwise(Bitwise::ShiftRight, args[0].int(), position);
        e.bitwise(Bitwise::And, shifted, 1).into()
    });
    Ok(function.may_be_null(false).apply(vec![value, call.arg(1, &T::Int)?], T::Byte))
}
