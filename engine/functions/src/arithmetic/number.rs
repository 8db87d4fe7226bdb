//! Arithmetic on floats, and on integers and the intervals that are held as integers.

use sinter_core::{DataType, DataType as T, Error, Range, error};
use sinter_jit::{Bitwise, Builder, Comparison, Float, FloatBinary, FloatUnary, Int};

use super::{Operation, Operator, is_safe_divisor};
use crate::call::sql_name;
use crate::checked::Mode;
use crate::coercion::is_ansi_interval;
use crate::emit::Value;
use crate::exact::{self, narrow, width};
use crate::math::call_binary;
use crate::{Expr, Function};

pub(super) fn overflow(name: &str, data_type: &DataType) -> Error {
    let condition = match data_type {
        T::Byte | T::Short if name.len() == 1 => "BINARY_ARITHMETIC_OVERFLOW",
        _ if is_ansi_interval(data_type) && name != "abs" => "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
        _ => "ARITHMETIC_OVERFLOW",
    };
    error!(condition, "The result of `{name}` overflows {}.", sql_name(data_type))
}

/// The values that an operand's type allows, before any widening.
fn declared_range(operand: &Expr) -> Range {
    operand.without_widening().data_type().range().unwrap_or(Range::ALL)
}

pub(super) fn integral(operation: Operation, a: Expr, b: Expr) -> Expr {
    if operation.divides() {
        return integral_division(operation, a, b);
    }
    let data_type = a.data_type().clone();
    let (range, name, arithmetic) = (data_type.range().unwrap_or(Range::ALL), operation.name(), operation.arithmetic());
    let mode = if data_type.is_integral() { operation.mode } else { operation.mode.strict() };
    let may_overflow = !arithmetic.range(declared_range(&a), declared_range(&b)).is_within(range);
    let result_type = data_type.clone();
    let function = Function::inline(name, move |e, args| {
        let (a, b) = (args[0].int(), args[1].int());
        if mode == Mode::Legacy {
            let fits_word = arithmetic.range(a.range(), b.range()).is_within(Range::I64);
            let low = [Bitwise::Add, Bitwise::Subtract, Bitwise::Multiply][arithmetic as usize];
            let result = if fits_word { e.arithmetic(arithmetic, a, b) } else { e.bitwise(low, a, b) };
            return e.wrap(result, width(range)).into();
        }
        let ((result, overflowed), data_type) = (e.checked(arithmetic, a, b, range), data_type.clone());
        mode.check(e, result, overflowed, &[], move |_| overflow(name, &data_type))
    });
    mode.declare(function, may_overflow && mode != Mode::Legacy).apply(vec![a, b], result_type)
}

/// `(a % b + b) % b` where the remainder is negative. `bytes` is the width in which the sum wraps.
pub(super) fn positive_remainder(e: &mut Builder, a: Int, b: Int, bytes: Option<usize>) -> Int {
    let remainder = e.remainder(a, b);
    let (negative, sum) = (e.compare(Comparison::Less, remainder, 0), e.add(remainder, b));
    if b.range().min > 0 {
        return e.select(negative, sum, remainder).assume(Range::new(0, b.range().max - 1));
    }
    let sum = bytes.map_or(sum, |bytes| e.wrap(sum, bytes));
    let again = e.remainder(sum, b);
    e.select(negative, again, remainder)
}

fn integral_division(operation: Operation, a: Expr, b: Expr) -> Expr {
    let Operation { operator, mode } = operation;
    let data_type = if operator == Operator::Div { T::Long } else { a.data_type().clone() };
    let bytes = data_type.range().map(|range| width(range).max(4));
    let function = Function::inline(operation.name(), move |e, args| {
        let (a, b) = (args[0].int(), args[1].int());
        let result = match operator {
            Operator::Remainder => e.remainder(a, b),
            Operator::Pmod => positive_remainder(e, a, b, bytes),
            _ => {
                let (least, minus_one) =
                    (e.compare(Comparison::Equal, a, i64::MIN), e.compare(Comparison::Equal, b, -1));
                let overflowed = e.and(least, minus_one);
                if mode == Mode::Ansi {
                    e.fail_if(overflowed, &[], |_| overflow("div", &T::Long));
                }
                let quotient = e.divide(a, b);
                e.wrap(quotient, 8)
            }
        };
        let by_zero = e.compare(Comparison::Equal, b, 0);
        mode.check(e, result, by_zero, &[], move |_| operation.by_zero())
    });
    mode.declare(function, !is_safe_divisor(&b)).apply(vec![a, b], data_type)
}

pub(super) fn floating(operation: Operation, a: Expr, b: Expr) -> Expr {
    let (data_type, Operation { operator, mode }) = (a.data_type().clone(), operation);
    let is_single = data_type == T::Float;
    let function = Function::inline(operation.name(), move |e, args| {
        let (a, b) = (args[0].float(), args[1].float());
        // A double is wide enough that rounding twice gives what rounding once does.
        let rounded =
            |e: &mut Builder, value: Float| if is_single { e.float_unary(FloatUnary::ToSingle, value) } else { value };
        let result = match operator {
            Operator::Add => e.float(FloatBinary::Add, a, b),
            Operator::Subtract => e.float(FloatBinary::Subtract, a, b),
            Operator::Multiply => e.float(FloatBinary::Multiply, a, b),
            Operator::Divide | Operator::Div => e.float(FloatBinary::Divide, a, b),
            Operator::Remainder => call_binary(e, remainder, a, b),
            Operator::Pmod => {
                let first = call_binary(e, remainder, a, b);
                let negative = e.compare_floats(Comparison::Less, first, 0.0);
                let again = |e: &mut Builder| {
                    let sum = e.float(FloatBinary::Add, first, b);
                    let sum = rounded(e, sum);
                    call_binary(e, remainder, sum, b)
                };
                e.branch(negative, again, |_| first)
            }
        };
        let result = Value::from(rounded(e, result));
        if !operation.divides() {
            return result;
        }
        let by_zero = e.compare_floats(Comparison::Equal, b, 0.0);
        mode.check(e, result, by_zero, &[], move |_| operation.by_zero())
    });
    mode.declare(function, operation.divides() && !is_safe_divisor(&b)).apply(vec![a, b], data_type)
}

fn remainder(a: f64, b: f64) -> f64 {
    // While the quotient is far from 2^53, one fused step is exact, and much faster than `fmod`.
    let quotient = (a / b).trunc();
    let rest = (-quotient).mul_add(b, a);
    if quotient.abs() < 1e15 && rest.abs() < b.abs() && rest != 0.0 && (rest < 0.0) == (a < 0.0) { rest } else { a % b }
}

pub(super) fn negate(value: Expr, mode: Mode) -> Expr {
    change_sign("negative", value, mode, FloatUnary::Negate, |b, value| b.subtract(0, value))
}

pub(super) fn absolute(value: Expr, mode: Mode) -> Expr {
    change_sign("abs", value, mode, FloatUnary::Abs, exact::absolute)
}

fn change_sign(
    name: &'static str,
    value: Expr,
    mode: Mode,
    float: FloatUnary,
    exact: fn(&mut Builder, Int) -> Int,
) -> Expr {
    let data_type = value.data_type().clone();
    let Some(range) = data_type.range() else {
        let function = Function::inline(name, move |e, args| e.float_unary(float, args[0].float()).into());
        return function.total().apply(vec![value], data_type);
    };
    let (mode, result_type) = (if data_type.is_integral() { mode } else { mode.strict() }, data_type.clone());
    let function = Function::inline(name, move |e, args| {
        let result = exact(e, args[0].int());
        if mode == Mode::Legacy {
            return e.wrap(result, width(range)).into();
        }
        let ((result, overflowed), data_type) = (narrow(e, result, range), data_type.clone());
        mode.check(e, result, overflowed, &[], move |_| overflow(name, &data_type))
    });
    mode.declare(function, mode != Mode::Legacy && range.min != -range.max).apply(vec![value], result_type)
}
