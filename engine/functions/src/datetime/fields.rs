//! The fields of dates, timestamps and intervals.

use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType, DataType as T, Datum, Result, bail};
use sinter_jit::{Builder, Int};

use super::calendar::{DAY, HOUR, MINUTE, SECOND};
use super::civil::{Civil, week_start, weekday};
use super::interval_text::parts;
use crate::call::sql_name;
use crate::coercion::{Expected, is_ansi_interval};
use crate::exact::floor_remainder;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

const fn field(names: &'static [&'static str], parameters: &'static str, summary: &'static str) -> Definition {
    Definition::scalar(names, 1..=1, parameters, summary, |call| of_time(&call, 0, call.name))
}

pub(crate) static DEFINITIONS: &[Definition] = &[
    field(&["year"], "date", "The year."),
    field(&["quarter"], "date", "The quarter of the year, from 1 to 4."),
    field(&["month"], "date", "The month, from 1 to 12."),
    field(&["weekofyear"], "date", "The ISO week: weeks begin on Monday, and week 1 holds the year's first Thursday."),
    field(&["day", "dayofmonth"], "date", "The day of the month."),
    field(&["dayofyear"], "date", "The day of the year, from 1."),
    field(&["dayofweek"], "date", "The day of the week, from 1 for Sunday to 7 for Saturday."),
    field(&["weekday"], "date", "The day of the week, from 0 for Monday to 6 for Sunday."),
    field(&["hour"], "timestamp", "The hour, from 0 to 23."),
    field(&["minute"], "timestamp", "The minute, from 0 to 59."),
    field(&["second"], "timestamp", "The second, from 0 to 59."),
    Definition::scalar(&["dayname"], 1..=1, "date", "The first three letters of the day of the week.", |call| {
        Ok(name_of(call.name, of_time(&call, 0, "weekday")?, 0, &super::WEEKDAYS))
    }),
    Definition::scalar(&["monthname"], 1..=1, "date", "The first three letters of the month.", |call| {
        Ok(name_of(call.name, of_time(&call, 0, "month")?, 1, &super::MONTHS))
    }),
    Definition::scalar(
        &["extract", "date_part", "datepart"],
        2..=2,
        "field, source",
        "A field of a date, timestamp or interval, such as `YEAR`, `WEEK`, `DOW`, `DOY` or `SECOND`.",
        extract,
    ),
];

fn name_of(name: &'static str, number: Expr, first: i64, names: &'static [&str]) -> Expr {
    let function = Function::native(name, move |_, args| {
        Ok(Datum::Bytes(&names[(args[0].int() - first) as usize].as_bytes()[..3]))
    });
    function.total().apply(vec![number], T::String)
}

fn apply(
    name: &'static str,
    value: Expr,
    data_type: DataType,
    body: impl Fn(&mut Builder, Int) -> Int + Send + Sync + 'static,
) -> Expr {
    Function::inline(name, move |e, args| body(e, args[0].int()).into()).total().apply(vec![value], data_type)
}

/// What the session's clocks show at an argument.
pub(super) fn local_argument(call: &Call<'_>, index: usize) -> Result<Expr> {
    call.cast(call.arg_in(index, &[Expected::Timestamp])?, &T::TimestampNtz)
}

fn thursday(b: &mut Builder, days: Int) -> Civil {
    let monday = week_start(b, days);
    let thursday = b.add(monday, 3);
    Civil::new(b, thursday)
}

/// Which group of `size` a count from 1 falls in, counted from 1.
fn group(b: &mut Builder, count: Int, size: i64) -> Int {
    let raised = b.add(count, size - 1);
    b.divide(raised, size)
}

fn of_time(call: &Call<'_>, index: usize, name: &'static str) -> Result<Expr> {
    let of_clock = |period: i64, unit: i64, data_type: DataType| {
        Ok(apply(name, local_argument(call, index)?, data_type, move |b, local| {
            let rest = floor_remainder(b, local, period);
            b.divide(rest, unit)
        }))
    };
    let of_date: fn(&mut Builder, Int) -> Int = match name {
        "hour" => return of_clock(DAY, HOUR, T::Int),
        "minute" => return of_clock(HOUR, MINUTE, T::Int),
        "second" => return of_clock(MINUTE, SECOND, T::Int),
        "seconds" => return of_clock(MINUTE, 1, T::Decimal(8, 6)),
        "year" => |b, days| Civil::new(b, days).year(b),
        "yearofweek" => |b, days| thursday(b, days).year(b),
        "quarter" => |b, days| {
            let month = Civil::new(b, days).month(b);
            group(b, month, 3)
        },
        "month" => |b, days| Civil::new(b, days).month(b),
        "weekofyear" => |b, days| {
            let day = thursday(b, days).day_of_year(b);
            group(b, day, 7)
        },
        "dayofyear" => |b, days| Civil::new(b, days).day_of_year(b),
        "weekday" => weekday,
        "dayofweek_iso" => |b, days| {
            let weekday = weekday(b, days);
            b.add(weekday, 1)
        },
        "dayofweek" => |b, days| {
            let tomorrow = b.add(days, 1);
            let weekday = weekday(b, tomorrow);
            b.add(weekday, 1)
        },
        _ => |b, days| Civil::new(b, days).day(b),
    };
    Ok(apply(name, call.arg(index, &T::Date)?, T::Int, of_date))
}

fn extract(call: Call<'_>) -> Result<Expr> {
    if !call.args[0].is_constant() || !matches!(call.data_type(0), T::String | T::Null) {
        bail!("NON_FOLDABLE_ARGUMENT", "The field of `{}` must be a constant string.", call.name);
    }
    let Some(spelling) = call.constant_text(0)? else { return Ok(Expr::null(T::Double)) };
    let name = match spelling.to_ascii_uppercase().as_str() {
        "YEAR" | "Y" | "YEARS" | "YR" | "YRS" => "year",
        "YEAROFWEEK" => "yearofweek",
        "QUARTER" | "QTR" => "quarter",
        "MONTH" | "MON" | "MONS" | "MONTHS" => "month",
        "WEEK" | "W" | "WEEKS" => "weekofyear",
        "DAY" | "D" | "DAYS" => "day",
        "DAYOFWEEK" | "DOW" => "dayofweek",
        "DAYOFWEEK_ISO" | "DOW_ISO" => "dayofweek_iso",
        "DOY" => "dayofyear",
        "HOUR" | "H" | "HOURS" | "HR" | "HRS" => "hour",
        "MINUTE" | "M" | "MIN" | "MINS" | "MINUTES" => "minute",
        "SECOND" | "S" | "SEC" | "SECONDS" | "SECS" => "seconds",
        _ => "",
    };
    let source = &call.args[1];
    let field = match source.data_type() {
        _ if name.is_empty() => None,
        data_type if is_ansi_interval(data_type) || *data_type == T::CalendarInterval => of_interval(source, name),
        _ => Some(of_time(&call, 1, name)?),
    };
    match field {
        Some(field) => Ok(field),
        None => bail!("INVALID_EXTRACT_FIELD", "Cannot extract `{spelling}` from {}.", sql_name(source.data_type())),
    }
}

fn of_interval(source: &Expr, name: &'static str) -> Option<Expr> {
    let (period, unit, data_type) = match name {
        "year" => (None, 12, T::Int),
        "month" => (Some(12), 1, T::Byte),
        "day" => (None, DAY, T::Int),
        "hour" => (Some(DAY), HOUR, T::Byte),
        "minute" => (Some(HOUR), MINUTE, T::Byte),
        "seconds" => (Some(MINUTE), 1, T::Decimal(8, 6)),
        _ => return None,
    };
    let length = if *source.data_type() == T::CalendarInterval {
        let part = Function::native("part", move |_, args| {
            let interval = CalendarInterval::from_bytes(args[0].bytes());
            Ok(Datum::Decimal(match name {
                "year" | "month" => interval.months.into(),
                _ => i128::from(interval.days) * i128::from(DAY) + i128::from(interval.micros),
            }))
        });
        part.total().detail(name).apply(vec![source.clone()], T::Decimal(21, 0))
    } else {
        let field = name.trim_end_matches('s');
        parts(source.data_type()).iter().any(|part| part.name.eq_ignore_ascii_case(field)).then(|| source.clone())?
    };
    let is_whole = data_type == T::Int;
    Some(apply(name, length, data_type, move |b, length| {
        let rest = period.map_or(length, |period| b.remainder(length, period));
        let count = b.divide(rest, unit);
        if is_whole { b.wrap(count, 4) } else { count }
    }))
}
