//! Moving, subtracting and truncating dates and timestamps by calendar units.

use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType, DataType as T, Datum, Range, Result, Scalar, bail, error};
use sinter_jit::{Arithmetic, Builder, Comparison, Int};

use super::calendar::{DAY, Date, ERA, HOUR, MINUTE, SECOND, days_in_month};
use super::civil::{Civil, month_end, week_start, weekday};
use super::fields::local_argument;
use super::shift::{add_days, add_in_zone, add_interval, add_months, day_count, zone_of};
use super::zone::{Clock, fixed_offset, offset_at, overflow, to_instant, to_instant_near, to_local};
use crate::checked::Mode;
use crate::coercion::{Expected, is_ansi_interval};
use crate::exact::{floor_divide, floor_remainder};
use crate::registry::{Call, Definition};
use crate::{Expr, Function, fold};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["date_add", "dateadd"], 2..=2, "date, days", "The date so many days later.", |call| {
        Ok(add_days(call.arg(0, &T::Date)?, day_count(&call)?, false))
    }),
    Definition::scalar(&["date_sub"], 2..=2, "date, days", "The date so many days earlier.", |call| {
        Ok(add_days(call.arg(0, &T::Date)?, day_count(&call)?, true))
    }),
    Definition::scalar(
        &["add_months"],
        2..=2,
        "date, months",
        "The date so many months later, or the last day of that month.",
        |call| Ok(add_months(call.arg(0, &T::Date)?, call.arg(1, &T::Int)?, Mode::Ansi)),
    ),
    Definition::scalar(
        &["timestampadd"],
        3..=3,
        "unit, count, timestamp",
        "The timestamp so many units later.",
        timestamp_add,
    ),
    Definition::scalar(&["datediff", "date_diff"], 2..=2, "end, start", "The days from one date to another.", |call| {
        Ok(of_days("datediff", call.args_as(&[T::Date])?, T::Int, |b, days| b.subtract(days[0], days[1])))
    }),
    Definition::scalar(
        &["timestampdiff"],
        3..=3,
        "unit, start, end",
        "The whole units from one timestamp to another.",
        timestamp_diff,
    ),
    Definition::scalar(
        &["months_between"],
        2..=3,
        "end, start[, round]",
        "The months from one time to another, counting 31 days to a part of one.",
        months_between,
    ),
    Definition::scalar(&["last_day"], 1..=1, "date", "The last day of the month.", |call| {
        Ok(of_days(call.name, call.args_as(&[T::Date])?, T::Date, |b, days| {
            let month = Civil::new(b, days[0]).month_number(b);
            month_end(b, month).assume(days[0].range().plus(Range::new(0, 30)))
        }))
    }),
    Definition::scalar(
        &["next_day"],
        2..=2,
        "date, weekday",
        "The first later date that falls on a weekday, such as `TU` or `Tuesday`.",
        next_day,
    ),
    Definition::scalar(
        &["time_bucket"],
        2..=3,
        "length, timestamp[, origin]",
        "The start of the period of `length`, counted from `origin`, that holds the timestamp.",
        time_bucket,
    ),
    Definition::scalar(
        &["trunc"],
        2..=2,
        "date, unit",
        "The first day of the `YEAR`, `QUARTER`, `MONTH` or `WEEK`.",
        |call| {
            let date = call.arg(0, &T::Date)?;
            by_unit(&call, 1, T::Date, &UNITS[..4], |unit| Ok(first_day(date.clone(), unit)))
        },
    ),
    Definition::scalar(
        &["date_trunc"],
        2..=2,
        "unit, timestamp",
        "The start of a unit, from `YEAR` down to `MICROSECOND`.",
        |call| {
            let timestamp = call.arg(1, &T::Timestamp)?;
            by_unit(&call, 0, T::Timestamp, &UNITS, |unit| truncate(&call, timestamp.clone(), unit))
        },
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Months(i64),
    Days(i64),
    Micros(i64),
}

/// Each unit's name, and the other names that truncation knows it by.
const UNITS: [(&[&str], Unit); 10] = [
    (&["year", "yyyy", "yy"], Unit::Months(12)),
    (&["quarter"], Unit::Months(3)),
    (&["month", "mon", "mm"], Unit::Months(1)),
    (&["week"], Unit::Days(7)),
    (&["day", "dd"], Unit::Days(1)),
    (&["hour"], Unit::Micros(HOUR)),
    (&["minute"], Unit::Micros(MINUTE)),
    (&["second"], Unit::Micros(SECOND)),
    (&["millisecond"], Unit::Micros(1000)),
    (&["microsecond"], Unit::Micros(1)),
];

/// The result wraps to 32 bits.
fn of_days(name: &'static str, args: Vec<Expr>, data_type: DataType, body: fn(&mut Builder, &[Int]) -> Int) -> Expr {
    let function = Function::inline(name, move |e, args| {
        let result = body(e, &args.iter().map(|arg| arg.int()).collect::<Vec<_>>());
        e.wrap(result, 4).into()
    });
    function.total().apply(args, data_type)
}

fn next_day(call: Call<'_>) -> Result<Expr> {
    let read = |text: &[u8]| {
        let is_named =
            |name: &&str| [2, 3, name.len()].iter().any(|length| name.as_bytes()[..*length].eq_ignore_ascii_case(text));
        super::WEEKDAYS.iter().position(is_named).map(|day| Datum::Int(day as i64))
    };
    let error = |args: &[Datum<'_>]| {
        error!("ILLEGAL_DAY_OF_WEEK", "{} is not a day of the week.", crate::cast::shown(args[0], &T::String))
    };
    let wanted = Mode::of(call.context).native("weekday_named", move |_, args| read(args[0].bytes()), error);
    let args =
        vec![call.arg(0, &T::Date)?, wanted.within(Range::new(0, 6)).apply(vec![call.arg(1, &T::String)?], T::Int)];
    Ok(of_days("next_day", args, T::Date, |b, args| {
        let (shifted, next_week) = (b.subtract(args[0], args[1]), b.add(args[0], 7));
        let since_last = weekday(b, shifted);
        b.subtract(next_week, since_last)
    }))
}

/// The expression for the unit that an argument names, or NULL if it names none of `units`.
fn by_unit(
    call: &Call<'_>,
    index: usize,
    data_type: DataType,
    units: &'static [(&[&str], Unit)],
    build: impl Fn(Unit) -> Result<Expr>,
) -> Result<Expr> {
    let find = Function::native("unit", move |_, args| {
        let found = units
            .iter()
            .position(|(names, _)| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(args[0].bytes())));
        Ok(found.map_or(Datum::Null, |at| Datum::Int(at as i64)))
    });
    let place = find.can_fail(false).detail(units.len()).apply(vec![call.arg(index, &T::String)?], T::Int);
    match fold(&place) {
        Some(known) if known.is_null() => Ok(Expr::null(data_type)),
        Some(known) => build(units[known.datum().int() as usize].1),
        None => {
            let is = |at: usize| Expr::compare(Comparison::Equal, place.clone(), Expr::int(at as i32));
            let branches = units.iter().enumerate().map(|(at, (_, unit))| Ok((is(at), build(*unit)?)));
            Ok(Expr::case(branches.collect::<Result<Vec<_>>>()?, Expr::null(data_type)))
        }
    }
}

fn first_day(date: Expr, unit: Unit) -> Expr {
    let function = Function::inline("trunc", move |e, args| {
        let first = match unit {
            Unit::Months(months) => Civil::new(e, args[0].int()).start_of(e, months),
            _ => week_start(e, args[0].int()),
        };
        e.wrap(first, 4).into()
    });
    function.total().detail(format_args!("{unit:?}")).apply(vec![date], T::Date)
}

fn truncate(call: &Call<'_>, timestamp: Expr, unit: Unit) -> Result<Expr> {
    let length = match unit {
        Unit::Micros(length) => length,
        Unit::Days(1) => DAY,
        _ => return call.cast(first_day(call.cast(timestamp, &T::Date)?, unit), &T::Timestamp),
    };
    let zone = Clock::of(call.context);
    let function = match fixed_offset(&zone).or((length <= SECOND).then_some(0)) {
        Some(offset) => Function::inline("date_trunc", move |e, args| {
            let excess = floor_remainder(e, args[0].int(), length);
            let shifted = e.add(excess, offset.rem_euclid(length));
            let excess = if offset % length == 0 { excess } else { e.remainder(shifted, length) };
            let (start, overflowed) = e.checked(Arithmetic::Subtract, args[0].int(), excess, Range::I64);
            Mode::Ansi.check(e, start, overflowed, &[], |_| overflow())
        }),
        None => Function::native("date_trunc", move |_, args| {
            let offset = offset_at(&zone, args[0].int());
            let start = args[0].int().checked_add(offset).and_then(|local| local.checked_sub(local.rem_euclid(length)));
            start.and_then(|start| to_instant_near(&zone, start, Some(offset))).map(Datum::Int).ok_or_else(overflow)
        }),
    };
    let detail = format!("{length} {}", call.context.settings.time_zone_name);
    Ok(function.may_be_null(false).detail(detail).apply(vec![timestamp], T::Timestamp))
}

fn time_bucket(call: Call<'_>) -> Result<Expr> {
    let timestamp = if *call.data_type(1) == T::Null { call.arg(1, &T::Timestamp)? } else { call.args[1].clone() };
    let data_type = timestamp.data_type().clone();
    if !is_ansi_interval(call.data_type(0)) {
        return Err(call.wrong_type(0, "an interval"));
    }
    if let Some(index) = (1..call.args.len()).find(|index| {
        ![&data_type, &T::Null].contains(&call.data_type(*index)) || !Expected::Timestamp.accepts(&data_type)
    }) {
        return Err(call.wrong_type(index, "a timestamp, of the same type as any other"));
    }
    let zone = zone_of(call.context, &timestamp);
    let origin = if call.args.len() == 3 {
        call.constant(2, &data_type)?
    } else {
        Scalar::Int(to_instant(&zone, 0).ok_or_else(overflow)?)
    };
    let (Scalar::Int(length), Scalar::Int(origin)) = (call.constant(0, call.data_type(0))?, origin) else {
        return Ok(Expr::null(data_type));
    };
    if length <= 0 {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The length given to `time_bucket` must be positive.");
    }
    const MEAN_MONTH: i64 = ERA * DAY / 4800;
    let is_months = Expected::YearMonth.accepts(call.data_type(0));
    let start = move |index: i64| {
        let total = index.checked_mul(length)?;
        let interval = match total {
            _ if is_months => CalendarInterval { months: total.try_into().ok()?, days: 0, micros: 0 },
            _ if length < DAY => CalendarInterval { months: 0, days: 0, micros: total },
            _ => CalendarInterval { months: 0, days: (total / DAY) as i32, micros: total % DAY },
        };
        add_interval(origin, interval, &zone)
    };
    let bucket = move |instant: i64| {
        let estimate =
            instant.checked_sub(origin)?.div_euclid(length.saturating_mul(if is_months { MEAN_MONTH } else { 1 }));
        (estimate.saturating_sub(2)..=estimate.saturating_add(1))
            .rev()
            .filter_map(&start)
            .find(|start| *start <= instant)
    };
    let function = Mode::Ansi.native(call.name, move |_, args| bucket(args[0].int()).map(Datum::Int), |_| overflow());
    Ok(function
        .detail(format_args!("{length} {is_months} {origin} {}", call.context.settings.time_zone_name))
        .apply(vec![timestamp], data_type))
}

fn named_unit(call: &Call<'_>) -> Result<Unit> {
    let name = call.constant_text(0)?.unwrap_or_default().to_ascii_lowercase().replace("dayofyear", "day");
    match UNITS.iter().find(|(names, _)| names[0] == name) {
        Some((_, unit)) => Ok(*unit),
        None => bail!("INVALID_PARAMETER_VALUE.DATETIME_UNIT", "'{name}' is not a unit that `{}` knows.", call.name),
    }
}

fn timestamp_add(call: Call<'_>) -> Result<Expr> {
    let (unit, count, timestamp) =
        (named_unit(&call)?, call.arg(1, &T::Long)?, call.arg_in(2, &[Expected::Timestamp])?);
    let length = match unit {
        Unit::Micros(length) => length,
        Unit::Days(days) if fixed_offset(&zone_of(call.context, &timestamp)).is_some() => days * DAY,
        Unit::Months(size) | Unit::Days(size) => {
            let interval = move |count: Datum<'_>| {
                let count = count.int().checked_mul(size)?.try_into().ok()?;
                let (months, days) = if unit == Unit::Days(size) { (0, count) } else { (count, 0) };
                Some(CalendarInterval { months, days, micros: 0 })
            };
            return Ok(add_in_zone(call.context, [timestamp, count], Mode::Ansi, &format!("{unit:?}"), interval));
        }
    };
    let function = Function::inline("timestampadd", move |e, args| {
        let (micros, too_long) = e.checked(Arithmetic::Multiply, args[0].int(), length.into(), Range::I64);
        let (moved, too_far) = e.checked(Arithmetic::Add, args[1].int(), micros, Range::I64);
        let overflowed = e.or(too_long, too_far);
        Mode::Ansi.check(e, moved, overflowed, &[], |_| overflow())
    });
    let data_type = timestamp.data_type().clone();
    Ok(function.may_be_null(false).detail(length).apply(vec![count, timestamp], data_type))
}

/// Compares what the session's clocks show.
fn timestamp_diff(call: Call<'_>) -> Result<Expr> {
    let unit = named_unit(&call)?;
    let function = Function::inline("timestampdiff", move |e, args| {
        let (size, position): (_, fn(&mut Builder, Int) -> Int) = match unit {
            Unit::Micros(length) => (length, |_, local| local),
            Unit::Days(days) => (days * DAY, |_, local| local),
            Unit::Months(months) => (months * 32 * DAY, in_even_months),
        };
        let (start, end) = (position(e, args[0].int()), position(e, args[1].int()));
        let distance = e.subtract(end, start);
        let count = e.divide(distance, size);
        e.wrap(count, 8).into()
    });
    let args = vec![local_argument(&call, 1)?, local_argument(&call, 2)?];
    Ok(function.total().detail(format_args!("{unit:?}")).apply(args, T::Long))
}

/// A time's place in a calendar whose months all have 32 days.
fn in_even_months(b: &mut Builder, local: Int) -> Int {
    let (days, time) = (floor_divide(b, local, DAY), floor_remainder(b, local, DAY));
    let date = Civil::new(b, days);
    let (number, epoch) = (date.month_number(b), Civil::new(b, 0.into()).month_number(b));
    let months = b.subtract(number, epoch);
    let (first, day) = (b.multiply(months, 32), date.day(b));
    let days = b.add(first, day);
    let midnight = b.multiply(days, DAY);
    b.add(midnight, time)
}

fn months_between(call: Call<'_>) -> Result<Expr> {
    let zone = Clock::of(call.context);
    let function = Function::native("months_between", move |_, args| {
        let [(end, end_seconds), (start, start_seconds)] = [args[0].int(), args[1].int()].map(|instant| {
            let days = to_local(&zone, instant).div_euclid(DAY);
            let midnight = to_instant(&zone, days.saturating_mul(DAY)).unwrap_or(instant);
            (Date::from_days(days), (instant - midnight) / SECOND)
        });
        let months = ((end.year - start.year) * 12 + end.month - start.month) as f64;
        if end.day == start.day || [end, start].iter().all(|date| date.day == days_in_month(date.year, date.month)) {
            return Ok(Datum::Float(months));
        }
        let exact = months + ((end.day - start.day) * 86_400 + end_seconds - start_seconds) as f64 / (31.0 * 86_400.0);
        Ok(Datum::Float(if args.get(2).is_none_or(|rounds| rounds.bool()) {
            (exact * 1e8 + 0.5).floor() / 1e8
        } else {
            exact
        }))
    });
    let args = call.args_as(&[T::Timestamp, T::Timestamp, T::Boolean])?;
    Ok(function.total().detail(&call.context.settings.time_zone_name).apply(args, T::Double))
}
