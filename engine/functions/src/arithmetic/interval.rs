//! Scaling intervals, and arithmetic on calendar intervals.

use bumpalo::Bump;
use ethnum::I256;
use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType, DataType as T, Datum, Error, Range, error};
use sinter_jit::{Arithmetic, Comparison};

use super::number::overflow;
use super::{Operation, Operator};
use crate::checked::Mode;
use crate::datetime::calendar::DAY;
use crate::exact::{divide_half_up, narrow, power_of_ten};
use crate::{Expr, Function};

fn by_zero() -> Error {
    error!("INTERVAL_DIVIDED_BY_ZERO", "An interval was divided by zero. `try_divide` gives NULL instead.")
}

/// An ANSI interval times or over a number, with a half rounded away from zero.
pub(super) fn scale(operation: Operation, interval: Expr, factor: Expr) -> Expr {
    let data_type =
        if matches!(interval.data_type(), T::YearMonthInterval(..)) { T::YEAR_TO_MONTH } else { T::DAY_TO_SECOND };
    let (name, mode, divides) = (operation.name(), operation.mode.strict(), operation.divides());
    let (range, result_type) = (data_type.range().unwrap_or(Range::I64), data_type.clone());
    let function = if factor.data_type().is_integral() {
        let function = Function::inline(name, move |e, args| {
            let (length, factor, data_type) = (args[0].int(), args[1].int(), data_type.clone());
            let (result, overflowed) = if divides {
                let quotient = divide_half_up(e, length, factor);
                narrow(e, quotient, range)
            } else {
                e.checked(Arithmetic::Multiply, length, factor, range)
            };
            let is_zero = e.compare(Comparison::Equal, factor, 0);
            let is_undefined = e.and(is_zero, sinter_jit::Bool::Known(divides));
            let result = mode.check(e, result, is_undefined, &[], |_| by_zero());
            mode.check(e, result, overflowed, &[], move |_| overflow(name, &data_type))
        });
        mode.declare(function, true)
    } else {
        let unit = if let T::Decimal(_, scale) = factor.data_type() { power_of_ten(*scale) } else { 1 };
        let scaled = move |length: i64, factor: Datum<'_>| match factor {
            Datum::Float(factor) => {
                let exact = if divides { length as f64 / factor } else { length as f64 * factor };
                exact.is_finite().then(|| exact.round() as i128)
            }
            _ => {
                let (over, under) = if divides { (unit, factor.exact()) } else { (factor.exact(), unit) };
                let product = I256::from(length) * over;
                (product + product.signum() * (under.abs() / 2)).checked_div(under.into())?.try_into().ok()
            }
        };
        mode.native(
            name,
            move |_, args| {
                scaled(args[0].int(), args[1])
                    .filter(|length| range.contains(*length))
                    .map(|length| Datum::Int(length as i64))
            },
            move |args| match args[1] {
                Datum::Float(0.0) | Datum::Decimal(0) if divides => by_zero(),
                _ => overflow(name, &data_type),
            },
        )
    };
    function.apply(vec![interval, factor], result_type)
}

/// A calendar interval from the exact values of its months, days and microseconds, which wrap outside ANSI mode.
fn calendar(
    name: &'static str,
    mode: Mode,
    args: Vec<Expr>,
    parts: impl Fn(&[Datum<'_>]) -> [i128; 3] + Send + Sync + 'static,
) -> Expr {
    fn build(arena: &Bump, [months, days, micros]: [i128; 3], wraps: bool) -> Option<Datum<'_>> {
        let interval = CalendarInterval { months: months as i32, days: days as i32, micros: micros as i64 };
        (wraps || parts_of(interval) == [months, days, micros]).then(|| Datum::Bytes(arena.alloc(interval.to_bytes())))
    }
    let error = move |_: &[Datum<'_>]| overflow(name, &DataType::CalendarInterval);
    mode.native(name, move |arena, args| build(arena, parts(args), mode == Mode::Legacy), error)
        .apply(args, T::CalendarInterval)
}

fn parts_of(interval: CalendarInterval) -> [i128; 3] {
    [interval.months.into(), interval.days.into(), interval.micros.into()]
}

fn read(interval: Datum<'_>) -> [i128; 3] {
    parts_of(CalendarInterval::from_bytes(interval.bytes()))
}

pub(super) fn negate_calendar(interval: Expr, mode: Mode) -> Expr {
    calendar("negative", mode, vec![interval], |args| read(args[0]).map(|part| -part))
}

pub(super) fn add_calendar(operation: Operation, a: Expr, b: Expr) -> Expr {
    let sign = if operation.operator == Operator::Add { 1 } else { -1 };
    calendar(operation.name(), operation.mode, vec![a, b], move |args| {
        let (a, b) = (read(args[0]), read(args[1]));
        [0, 1, 2].map(|at| a[at] + sign * b[at])
    })
}

/// A fraction of a month is dropped, and one of a day becomes microseconds.
pub(super) fn scale_calendar(operation: Operation, interval: Expr, factor: Expr) -> Expr {
    let (mode, divides) = (operation.mode, operation.divides());
    let nonzero = Function::inline("nonzero", move |e, args| {
        let is_zero = e.compare_floats(Comparison::Equal, args[0].float(), 0.0);
        mode.check(e, args[0].clone(), is_zero, &[], |_| by_zero())
    });
    let factor = if divides { mode.declare(nonzero, true).apply(vec![factor], T::Double) } else { factor };
    calendar(operation.name(), mode, vec![interval, factor], move |args| {
        let factor = args[1].float();
        let [months, days, micros] =
            read(args[0]).map(|part| if divides { part as f64 / factor } else { part as f64 * factor });
        let micros = (micros + DAY as f64 * days.fract() + 0.5).floor() as i64;
        let whole = |count: f64| if mode == Mode::Legacy { (count as i32).into() } else { count as i128 };
        [whole(months), whole(days), micros.into()]
    })
}
