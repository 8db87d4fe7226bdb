//! Moving dates and timestamps.

use jiff::tz::TimeZone;
use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType as T, Datum, Range, Result, Scalar, bail, error};
use sinter_jit::Arithmetic;

use super::calendar::{self, DAY};
use super::civil;
use super::zone::{Clock, Zone, fixed_offset, offset_at, overflow, to_instant, to_instant_near, to_local};
use crate::cast::parse;
use crate::checked::Mode;
use crate::exact::{floor_divide, narrow};
use crate::registry::Call;
use crate::{Context, Expr, Function, fold};

/// Months and days move the zone's clocks, and microseconds move the instant.
pub fn add_interval(instant: i64, interval: CalendarInterval, zone: &impl Zone) -> Option<i64> {
    let moved = |instant: i64, months: i32, days: i32| {
        if months == 0 && days == 0 {
            return Some(instant);
        }
        let offset = offset_at(zone, instant);
        let local = instant.checked_add(offset)?;
        let today = local.div_euclid(DAY);
        let day = if months == 0 { today + i64::from(days) } else { calendar::add_months(today, months.into()) };
        to_instant_near(zone, local.checked_add((day - today).checked_mul(DAY)?)?, Some(offset))
    };
    moved(moved(instant, interval.months, 0)?, 0, interval.days)?.checked_add(interval.micros)
}

/// The zone in which a timestamp's days are counted.
pub(super) fn zone_of(context: &Context, timestamp: &Expr) -> Clock {
    if *timestamp.data_type() == T::TimestampNtz { Clock::new(TimeZone::UTC) } else { Clock::of(context) }
}

/// The second argument, as a number of days.
pub(crate) fn day_count(call: &Call<'_>) -> Result<Expr> {
    let count = &call.args[1];
    match count.data_type() {
        T::Null | T::Byte | T::Short | T::Int => call.cast(count.clone(), &T::Int),
        T::String if call.ansi() => call.cast(count.clone(), &T::Int),
        T::String if count.is_constant() => {
            if matches!(fold(count), Some(Scalar::Bytes(text)) if parse::integer(&text).is_none()) {
                bail!(
                    "SECOND_FUNCTION_ARGUMENT_NOT_INTEGER",
                    "The second argument of `{}` must be an integer.",
                    call.name
                );
            }
            call.cast(count.clone(), &T::Int)
        }
        _ => Err(call.wrong_type(1, "\"INT\", \"SMALLINT\" or \"TINYINT\"")),
    }
}

pub(crate) fn add_days(date: Expr, days: Expr, subtracts: bool) -> Expr {
    let (name, operation) = if subtracts { ("date_sub", Arithmetic::Subtract) } else { ("date_add", Arithmetic::Add) };
    let function = Function::inline(name, move |e, args| {
        let moved = e.arithmetic(operation, args[0].int(), args[1].int());
        e.wrap(moved, 4).into()
    });
    function.total().apply(vec![date, days], T::Date)
}

pub(super) fn too_far() -> sinter_core::Error {
    error!("ARITHMETIC_OVERFLOW", "The result is outside the range of dates and timestamps.")
}

pub(crate) fn add_months(date: Expr, months: Expr, mode: Mode) -> Expr {
    let function = Function::inline("add_months", move |e, args| {
        let moved = civil::add_months(e, args[0].int(), args[1].int());
        let (moved, overflowed) = narrow(e, moved, Range::signed(32));
        mode.check(e, moved, overflowed, &[], |_| too_far())
    });
    mode.declare(function, true).apply(vec![date, months], T::Date)
}

/// `interval` reads the second operand.
pub(super) fn add_in_zone(
    context: &Context,
    operands: [Expr; 2],
    mode: Mode,
    detail: &str,
    interval: impl Fn(Datum<'_>) -> Option<CalendarInterval> + Send + Sync + 'static,
) -> Expr {
    let (zone, data_type) = (zone_of(context, &operands[0]), operands[0].data_type().clone());
    let function = mode.native(
        "+",
        move |_, args| add_interval(args[0].int(), interval(args[1])?, &zone).map(Datum::Int),
        |_| overflow(),
    );
    function.detail(format_args!("{detail} {}", context.settings.time_zone_name)).apply(operands.into(), data_type)
}

pub(crate) fn add_months_to_timestamp(context: &Context, timestamp: Expr, months: Expr, mode: Mode) -> Expr {
    let Some(offset) = fixed_offset(&zone_of(context, &timestamp)) else {
        return add_in_zone(context, [timestamp, months], mode, "months", |months| {
            Some(CalendarInterval { months: months.int().try_into().ok()?, ..Default::default() })
        });
    };
    let function = Function::inline("add_months", move |e, args| {
        let (local, wrapped) = e.checked(Arithmetic::Add, args[0].int(), offset.into(), Range::I64);
        let today = floor_divide(e, local, DAY);
        let day = civil::add_months(e, today, args[1].int());
        let days = e.subtract(day, today);
        let (micros, too_long) = e.checked(Arithmetic::Multiply, days, DAY.into(), Range::I64);
        let (moved, too_far) = e.checked(Arithmetic::Add, args[0].int(), micros, Range::I64);
        let overflowed = [wrapped, too_long].into_iter().fold(too_far, |any, next| e.or(any, next));
        mode.check(e, moved, overflowed, &[], |_| overflow())
    });
    let data_type = timestamp.data_type().clone();
    mode.declare(function, true).detail(offset).apply(vec![timestamp, months], data_type)
}

pub(crate) fn add_day_time(context: &Context, timestamp: Expr, length: Expr, mode: Mode) -> Expr {
    if fixed_offset(&zone_of(context, &timestamp)).is_none() {
        return add_in_zone(context, [timestamp, length], mode, "", |length| {
            Some(CalendarInterval { months: 0, days: (length.int() / DAY) as i32, micros: length.int() % DAY })
        });
    }
    let function = Function::inline("+", move |e, args| {
        let (moved, overflowed) = e.checked(Arithmetic::Add, args[0].int(), args[1].int(), Range::I64);
        mode.check(e, moved, overflowed, &[], |_| overflow())
    });
    let data_type = timestamp.data_type().clone();
    mode.declare(function, true).apply(vec![timestamp, length], data_type)
}

pub(crate) fn add_calendar(context: &Context, timestamp: Expr, interval: Expr, mode: Mode) -> Expr {
    add_in_zone(context, [timestamp, interval], mode, "", |interval| {
        Some(CalendarInterval::from_bytes(interval.bytes()))
    })
}

pub(crate) fn add_calendar_to_date(context: &Context, date: Expr, interval: Expr, mode: Mode) -> Expr {
    let zone = Clock::of(context);
    let moved = move |days: i64, interval: CalendarInterval| match interval.micros {
        0 => i32::try_from(calendar::add_months(days, interval.months.into()) + i64::from(interval.days))
            .ok()
            .map(i64::from),
        _ if mode != Mode::Legacy => None,
        _ => Some(
            to_local(&zone, add_interval(to_instant(&zone, days.checked_mul(DAY)?)?, interval, &zone)?).div_euclid(DAY),
        ),
    };
    let function = mode.strict().native(
        "+",
        move |_, args| moved(args[0].int(), CalendarInterval::from_bytes(args[1].bytes())).map(Datum::Int),
        |args| match CalendarInterval::from_bytes(args[1].bytes()).micros {
            0 => overflow(),
            _ => error!("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", "Only whole days can be added to a date."),
        },
    );
    function.detail(&context.settings.time_zone_name).apply(vec![date, interval], T::Date)
}
