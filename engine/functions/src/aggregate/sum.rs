//! Sums and means.

use sinter_core::{DataType, DataType as T, MAX_PRECISION, Range, Result, error};
use sinter_jit::{Comparison, FloatBinary};

use super::one;
use crate::accumulator::Accumulator;
use crate::arithmetic::decimal_quotient;
use crate::call::sql_name;
use crate::cast::convert;
use crate::checked::Mode;
use crate::coercion::{Expected, is_ansi_interval};
use crate::exact::{narrow, power_of_ten};
use crate::registry::{Accumulate, Call};
use crate::{Expr, Function};

fn addend(call: &Call<'_>) -> Result<Expr> {
    if *call.data_type(0) == T::Timestamp {
        return call.cast(call.args[0].clone(), &T::Double);
    }
    let value = call.arg_in(0, &[Expected::Numeric, Expected::YearMonth, Expected::DayTime])?;
    if value.data_type().is_floating() { call.cast(value, &T::Double) } else { Ok(value) }
}

/// An exact sum in the type that Spark would have added it up in.
fn narrowed(name: &'static str, sum: Expr, addend: &DataType, mode: Mode) -> Expr {
    let (data_type, mode) = match addend {
        T::Decimal(precision, scale) => (T::Decimal((precision + 10).min(MAX_PRECISION), *scale), mode),
        _ if addend.is_integral() => (T::Long, mode),
        _ => (addend.clone(), mode.strict()),
    };
    let (range, wraps) = (data_type.range().unwrap_or(Range::ALL), mode == Mode::Legacy && data_type == T::Long);
    let condition = match addend {
        T::Decimal(..) => "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
        _ if is_ansi_interval(addend) => "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
        _ => "ARITHMETIC_OVERFLOW",
    };
    let error = error!(condition, "A sum overflows {}. `try_{name}` gives NULL instead.", sql_name(&data_type));
    let function = Function::inline(name, move |e, args| {
        if wraps {
            return e.wrap(args[0].int(), 8).into();
        }
        let ((sum, overflowed), error) = (narrow(e, args[0].int(), range), error.clone());
        mode.check(e, sum, overflowed, &[], move |_| error.clone())
    });
    mode.declare(function, !wraps).apply(vec![sum], data_type)
}

pub(super) fn sum(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let value = addend(&call)?;
    let sum = one(group, Accumulator::Sum, vec![value.clone()]);
    Ok(if value.data_type().is_floating() {
        sum
    } else {
        narrowed("sum", sum, value.data_type(), Mode::of_call(&call))
    })
}

pub(super) fn average(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let (value, mode) = (addend(&call)?, Mode::of_call(&call));
    let [sum, count] =
        [Accumulator::Sum, Accumulator::Count].map(|accumulator| one(group, accumulator, vec![value.clone()]));
    match *value.data_type() {
        // Spark's optimizer takes the mean of short decimals in doubles.
        T::Decimal(precision @ ..=11, scale) => {
            convert(call.context, mean(sum, count, scale), &T::Decimal(precision + 4, scale + 4), mode)
        }
        T::Decimal(precision, scale) => {
            let digits = ((precision + 4).min(MAX_PRECISION), (scale + 4).min(MAX_PRECISION));
            Ok(decimal_quotient(narrowed("avg", sum, value.data_type(), mode), scale, count, digits, mode))
        }
        T::YearMonthInterval(..) | T::DayTimeInterval(..) => {
            call.resolve("/", vec![narrowed("avg", sum, value.data_type(), mode), count])
        }
        _ => Ok(mean(sum, count, 0)),
    }
}

fn mean(sum: Expr, count: Expr, scale: u8) -> Expr {
    let is_floating = sum.data_type().is_floating();
    let function = Function::inline("avg", move |e, args| {
        let sum = if is_floating { args[0].float() } else { e.int_to_double(args[0].int()) };
        let count = e.int_to_double(args[1].int());
        let mean = e.float(FloatBinary::Divide, sum, count);
        let mean = if scale == 0 { mean } else { e.float(FloatBinary::Divide, mean, power_of_ten(scale) as f64) };
        crate::emit::Value::from(mean).or_null(e.compare(Comparison::Equal, args[1].int(), 0))
    });
    function.can_fail(false).apply(vec![sum, count], T::Double)
}
