//! Which operation `+`, `-`, `*` and `/` stand for when an operand is a date, a timestamp or an interval.

use sinter_core::{DataType, DataType as T, DayTimeField, Range, Result};
use sinter_jit::Arithmetic;

use super::{Operation, Operator, interval, negated};
use crate::cast::convert;
use crate::checked::Mode;
use crate::coercion::{Expected, is_ansi_interval, is_datetime, tightest_type};
use crate::datetime::calendar::DAY;
use crate::datetime::shift;
use crate::registry::Call;
use crate::{Expr, Function};

fn is_interval(data_type: &DataType) -> bool {
    is_ansi_interval(data_type) || *data_type == T::CalendarInterval
}

/// `None` if the operands are to be brought to one type and treated as numbers are.
pub(super) fn resolve(call: &Call<'_>, operation: Operation) -> Result<Option<Expr>> {
    let (left, right) = (call.data_type(0), call.data_type(1));
    if !(is_interval(left) || is_interval(right) || is_datetime(left) || is_datetime(right)) {
        return Ok(None);
    }
    let commutes = matches!(operation.operator, Operator::Add | Operator::Multiply);
    // The time goes first in a sum, and the interval in a product.
    let swaps = match operation.operator {
        Operator::Add => {
            is_interval(left) && !is_interval(right) || !is_interval(left) && !is_datetime(left) && is_datetime(right)
        }
        _ => !is_interval(left),
    };
    let call =
        &if commutes && swaps { call.with_args(call.args.iter().rev().cloned().collect()) } else { call.clone() };
    match operation.operator {
        Operator::Add | Operator::Subtract => sum(call, operation),
        Operator::Multiply | Operator::Divide if *call.data_type(0) == T::CalendarInterval => {
            Ok(Some(interval::scale_calendar(operation, call.args[0].clone(), call.arg(1, &T::Double)?)))
        }
        Operator::Multiply | Operator::Divide if is_ansi_interval(call.data_type(0)) => {
            Ok(Some(interval::scale(operation, call.args[0].clone(), call.arg_in(1, &[Expected::Numeric])?)))
        }
        _ => Ok(None),
    }
}

fn sum(call: &Call<'_>, operation: Operation) -> Result<Option<Expr>> {
    let (context, mode, subtracts) = (call.context, operation.mode.strict(), operation.operator == Operator::Subtract);
    let (left, right, start) = (call.data_type(0), call.data_type(1), call.args[0].clone());
    let signed = |amount: Expr| if subtracts { negated(amount, mode) } else { amount };
    let amount = || signed(call.args[1].clone());
    Ok(Some(match (left, right) {
        _ if is_interval(left) || *left == T::Null && is_interval(right) => return Ok(None),
        (T::Date, T::DayTimeInterval(_, DayTimeField::Day)) => {
            let days = Function::inline("days", |e, args| e.divide(args[0].int(), DAY).into());
            shift::add_days(start, days.total().apply(vec![call.args[1].clone()], T::Int), subtracts)
        }
        (T::Date, T::DayTimeInterval(..)) => {
            shift::add_day_time(context, convert(context, start, &T::Timestamp, operation.mode)?, amount(), mode)
        }
        (T::Date, T::YearMonthInterval(..)) => shift::add_months(start, amount(), mode),
        (T::Date, T::CalendarInterval) => shift::add_calendar_to_date(context, start, amount(), operation.mode),
        (T::Timestamp | T::TimestampNtz, T::YearMonthInterval(..)) => {
            shift::add_months_to_timestamp(context, start, amount(), mode)
        }
        (_, T::DayTimeInterval(..) | T::CalendarInterval) => {
            let start = match left {
                T::String => convert(context, start, &T::Timestamp, operation.mode)?,
                _ => call.arg_in(0, &[Expected::Timestamp])?,
            };
            let add = if *right == T::CalendarInterval { shift::add_calendar } else { shift::add_day_time };
            call.cast(add(context, start, amount(), mode), left)?
        }
        (T::Date | T::Timestamp | T::TimestampNtz, T::Null) if !subtracts => {
            return sum(&call.with_args(vec![start, Expr::null(T::DAY_TO_SECOND)]), operation);
        }
        (T::Date, T::Null) => Expr::null(T::DayTimeInterval(DayTimeField::Day, DayTimeField::Day)),
        (T::Timestamp | T::TimestampNtz, _) | (_, T::Timestamp | T::TimestampNtz) if subtracts => {
            let common = match (left, right) {
                (T::String, other) | (other, T::String) if call.ansi() => Some(other.clone()),
                _ => tightest_type(left, right, call.ansi()),
            };
            let Some(common) = common else { return Ok(None) };
            let local = |index: usize| {
                let value = call.args[index].clone();
                let is_timestamp = Expected::Timestamp.accepts(value.data_type());
                call.cast(
                    if is_timestamp { value } else { convert(context, value, &common, operation.mode)? },
                    &T::TimestampNtz,
                )
            };
            difference(operation.name(), mode, [local(0)?, local(1)?], 1, T::DAY_TO_SECOND)
        }
        (_, T::Date) | (T::Date, T::String) if subtracts && (call.ansi() || *right == T::Date) => {
            let days = T::DayTimeInterval(DayTimeField::Day, DayTimeField::Day);
            let date = |index: usize| match call.data_type(index) {
                T::String => convert(context, call.args[index].clone(), &T::Date, operation.mode),
                _ => call.arg(index, &T::Date),
            };
            difference(operation.name(), mode, [date(0)?, date(1)?], DAY, days)
        }
        (T::Date, _) if *right != T::String => shift::add_days(start, shift::day_count(call)?, subtracts),
        _ => return Ok(None),
    }))
}

fn difference(name: &'static str, mode: Mode, operands: [Expr; 2], unit: i64, data_type: DataType) -> Expr {
    let function = Function::inline(name, move |e, args| {
        let (count, too_far) = e.checked(Arithmetic::Subtract, args[0].int(), args[1].int(), Range::I64);
        let (length, too_long) = e.checked(Arithmetic::Multiply, count, unit.into(), Range::I64);
        let overflowed = e.or(too_far, too_long);
        mode.check(e, length, overflowed, &[], move |_| super::number::overflow(name, &T::DAY_TO_SECOND))
    });
    mode.declare(function, true).apply(operands.into(), data_type)
}
