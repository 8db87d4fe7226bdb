//! Between dates and timestamps, and their text, their counts since the epoch, and other zones.

use sinter_core::{DataType, DataType as T, Datum, Range, Result, Scalar, bail, error};
use sinter_jit::{Arithmetic, Comparison};

use super::Pattern;
use super::calendar::{DAY, SECOND};
use super::zone::{Clock, overflow, to_instant, to_local, zone_named};
use crate::cast::{convert, shown};
use crate::checked::Mode;
use crate::coercion::{Expected, is_datetime};
use crate::exact::{floor_divide, power_of_ten, rescale};
use crate::prepared::Prepared;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["current_timestamp", "now"], 0..=0, "", "When the query began.", |call| Ok(now(&call))),
    Definition::scalar(&["localtimestamp"], 0..=0, "", "When the query began, without a time zone.", |call| {
        Ok(Expr::literal(Scalar::Int(local_now(&call)), T::TimestampNtz))
    }),
    Definition::scalar(&["current_date", "curdate"], 0..=0, "", "The date on which the query began.", |call| {
        Ok(Expr::literal(Scalar::Int(local_now(&call).div_euclid(DAY)), T::Date))
    }),
    Definition::scalar(&["current_timezone"], 0..=0, "", "The session's time zone.", |call| {
        Ok(Expr::string(&call.context.settings.time_zone_name))
    }),
    Definition::scalar(
        &["date_format"],
        2..=2,
        "timestamp, pattern",
        "Writes a timestamp by a Java pattern.",
        |call| format(&call, call.arg(0, &T::Timestamp)?),
    ),
    Definition::scalar(
        &["from_unixtime"],
        1..=2,
        "seconds[, pattern]",
        "Writes the time so many seconds after the epoch.",
        |call| {
            let micros = Function::inline("micros", |e, args| {
                e.bitwise(sinter_jit::Bitwise::Multiply, args[0].int(), SECOND).into()
            });
            format(&call, micros.total().apply(vec![call.arg(0, &T::Long)?], T::Timestamp))
        },
    ),
    Definition::scalar(
        &["to_date"],
        1..=2,
        "text[, pattern]",
        "Reads a date, by a Java pattern or as a cast does.",
        |call| read(call, T::Date),
    ),
    Definition::scalar(
        &["try_to_date"],
        1..=2,
        "text[, pattern]",
        "As `to_date`, but NULL if the text is not valid.",
        |call| read(call, T::Date),
    ),
    Definition::scalar(
        &["to_timestamp", "to_timestamp_ltz"],
        1..=2,
        "text[, pattern]",
        "Reads a timestamp, by a Java pattern or as a cast does.",
        |call| read(call, T::Timestamp),
    ),
    Definition::scalar(
        &["try_to_timestamp"],
        1..=2,
        "text[, pattern]",
        "As `to_timestamp`, but NULL if the text is not valid.",
        |call| read(call, T::Timestamp),
    ),
    Definition::scalar(
        &["to_timestamp_ntz"],
        1..=2,
        "text[, pattern]",
        "Reads a timestamp without a time zone.",
        |call| read(call, T::TimestampNtz),
    ),
    Definition::scalar(
        &["unix_timestamp"],
        0..=2,
        "[time[, pattern]]",
        "The seconds from the epoch to a time or its text, or to now.",
        unix_timestamp,
    ),
    Definition::scalar(
        &["to_unix_timestamp"],
        1..=2,
        "time[, pattern]",
        "The seconds from the epoch to a time or its text.",
        unix_timestamp,
    ),
    Definition::scalar(&["unix_date"], 1..=1, "date", "The days since 1970-01-01.", |call| {
        Ok(count(call.name, exactly(&call, T::Date)?, 1, T::Int))
    }),
    Definition::scalar(&["date_from_unix_date"], 1..=1, "days", "The date so many days after 1970-01-01.", |call| {
        Ok(count(call.name, call.arg(0, &T::Int)?, 1, T::Date))
    }),
    Definition::scalar(&["unix_seconds"], 1..=1, "timestamp", "The seconds since the epoch, rounded down.", |call| {
        since_epoch(call, SECOND)
    }),
    Definition::scalar(
        &["unix_millis"],
        1..=1,
        "timestamp",
        "The milliseconds since the epoch, rounded down.",
        |call| since_epoch(call, 1000),
    ),
    Definition::scalar(&["unix_micros"], 1..=1, "timestamp", "The microseconds since the epoch.", |call| {
        since_epoch(call, 1)
    }),
    Definition::scalar(
        &["timestamp_seconds"],
        1..=1,
        "seconds",
        "The timestamp so many seconds after the epoch.",
        |call| after_epoch(call, 0),
    ),
    Definition::scalar(
        &["timestamp_millis"],
        1..=1,
        "milliseconds",
        "The timestamp so many milliseconds after the epoch.",
        |call| after_epoch(call, 3),
    ),
    Definition::scalar(
        &["timestamp_micros"],
        1..=1,
        "microseconds",
        "The timestamp so many microseconds after the epoch.",
        |call| after_epoch(call, 6),
    ),
    Definition::scalar(
        &["from_utc_timestamp"],
        2..=2,
        "timestamp, zone",
        "Moves a timestamp ahead by the zone's offset.",
        |call| Ok(in_zone(call.name, call.arg(0, &T::Timestamp)?, call.arg(1, &T::String)?, false)),
    ),
    Definition::scalar(
        &["to_utc_timestamp"],
        2..=2,
        "timestamp, zone",
        "Moves a timestamp back by the zone's offset.",
        |call| Ok(in_zone(call.name, call.arg(0, &T::Timestamp)?, call.arg(1, &T::String)?, true)),
    ),
    Definition::scalar(
        &["convert_timezone"],
        2..=3,
        "[from, ]to, timestamp_ntz",
        "What one zone's clocks show when another's show the timestamp.",
        |mut call| {
            if call.args.len() == 2 {
                call.args.insert(0, Expr::string(&call.context.settings.time_zone_name));
            }
            let utc = in_zone("to_utc_timestamp", call.arg(2, &T::TimestampNtz)?, call.arg(0, &T::String)?, true);
            Ok(in_zone("from_utc_timestamp", utc, call.arg(1, &T::String)?, false))
        },
    ),
];

fn now(call: &Call<'_>) -> Expr {
    Expr::literal(Scalar::Int(call.context.now), T::Timestamp)
}

fn local_now(call: &Call<'_>) -> i64 {
    to_local(&call.context.settings.time_zone, call.context.now)
}

/// The second argument, or the usual pattern.
fn pattern(call: &Call<'_>, parsing: bool) -> Result<(Expr, Prepared<Pattern>)> {
    let text = if call.args.len() > 1 { call.arg(1, &T::String)? } else { Expr::string("yyyy-MM-dd HH:mm:ss") };
    let prepared = Prepared::new(&text, move |text| Pattern::new(&String::from_utf8_lossy(text), parsing));
    Ok((text, prepared))
}

fn format(call: &Call<'_>, instant: Expr) -> Result<Expr> {
    let ((text, pattern), zone) = (pattern(call, false)?, Clock::of(call.context));
    let function = Function::native("date_format", move |arena, args| {
        pattern.with(args[1].bytes(), |pattern| pattern.text_in(arena, args[0].int(), &zone))
    });
    Ok(function.may_be_null(false).detail(&call.context.settings.time_zone_name).apply(vec![instant, text], T::String))
}

fn parse(call: &Call<'_>, text: Expr, data_type: DataType) -> Result<Expr> {
    let ((source, pattern), mode, to) = (pattern(call, true)?, Mode::of_call(call), data_type.clone());
    let zone = Clock::of(call.context);
    let function = Function::native(call.name, move |_, args| {
        let value = pattern.with(args[1].bytes(), |pattern| {
            Ok(pattern.read(args[0].bytes()).and_then(|parsed| {
                let local = parsed.date.at(parsed.time)?;
                match (&to, &parsed.zone) {
                    (T::TimestampNtz, _) => Some(local),
                    (T::Date, None) => Some(parsed.date.days()),
                    (T::Date, Some(own)) => Some(to_local(&zone, to_instant(own, local)?).div_euclid(DAY)),
                    (_, Some(own)) => to_instant(own, local),
                    (_, None) => to_instant(&zone, local),
                }
            }))
        })?;
        if value.is_none() && mode == Mode::Ansi {
            let [text, pattern] = [args[0], args[1]].map(|text| shown(text, &T::String));
            bail!(
                "CANNOT_PARSE_TIMESTAMP",
                "{text} is not a valid time of the form {pattern}. `try_to_timestamp` gives NULL instead."
            );
        }
        Ok(value.map_or(Datum::Null, Datum::Int))
    });
    Ok(function
        .may_be_null(mode != Mode::Ansi)
        .detail(&call.context.settings.time_zone_name)
        .apply(vec![text, source], data_type))
}

fn read(call: Call<'_>, data_type: DataType) -> Result<Expr> {
    let from = call.data_type(0);
    let is_seconds = data_type == T::Timestamp && from.is_numeric() && call.args.len() == 1;
    let value = if is_datetime(from) || is_seconds { call.args[0].clone() } else { call.arg(0, &T::String)? };
    if call.args.len() == 2 && *value.data_type() == T::String {
        return parse(&call, value, data_type);
    }
    convert(call.context, value, &data_type, Mode::of_call(&call))
}

fn unix_timestamp(call: Call<'_>) -> Result<Expr> {
    let time = match call.args.first().map(Expr::data_type) {
        None => now(&call),
        Some(T::String) => parse(&call, call.args[0].clone(), T::Timestamp)?,
        Some(T::TimestampNtz) => call.args[0].clone(),
        Some(T::Null | T::Date | T::Timestamp) => call.arg(0, &T::Timestamp)?,
        Some(_) => return Err(call.wrong_type(0, "a string, a date or a timestamp")),
    };
    Ok(Function::inline("unix_timestamp", |e, args| e.divide(args[0].int(), SECOND).into())
        .total()
        .apply(vec![time], T::Long))
}

/// The first argument, which no cast but that of NULL may bring to the type.
pub(super) fn exactly(call: &Call<'_>, data_type: DataType) -> Result<Expr> {
    if *call.data_type(0) != data_type && *call.data_type(0) != T::Null {
        return Err(call.wrong_type(0, Expected::Type(data_type)));
    }
    call.arg(0, &data_type)
}

fn count(name: &'static str, value: Expr, unit: i64, data_type: DataType) -> Expr {
    Function::inline(name, move |e, args| floor_divide(e, args[0].int(), unit).into())
        .total()
        .apply(vec![value], data_type)
}

fn since_epoch(call: Call<'_>, unit: i64) -> Result<Expr> {
    let instant = match call.data_type(0) {
        T::TimestampNtz => call.args[0].clone(),
        _ => exactly(&call, T::Timestamp)?,
    };
    Ok(count(call.name, instant, unit, T::Long))
}

/// The argument counts units of `scale` decimals of a second.
fn after_epoch(call: Call<'_>, scale: u8) -> Result<Expr> {
    let value = call.args[0].clone();
    let scale = match value.data_type() {
        T::Float | T::Double if scale == 0 => return convert(call.context, value, &T::Timestamp, Mode::Legacy),
        T::Decimal(_, own) if scale == 0 => *own,
        other if other.is_integral() || *other == T::Null => scale,
        _ => return Err(call.wrong_type(0, if scale == 0 { Expected::Numeric } else { Expected::Integral })),
    };
    let function = Function::inline(call.name, move |e, args| {
        let excess = e.remainder(args[0].int(), power_of_ten(scale.saturating_sub(6)));
        let is_inexact = e.compare(Comparison::NotEqual, excess, 0);
        e.fail_if(is_inexact, &[], |_| {
            error!("INVALID_FRACTION_OF_SECOND", "A timestamp cannot hold less than a microsecond.")
        });
        let (micros, overflowed) = rescale(e, args[0].int(), scale, 6, Range::I64);
        Mode::Ansi.check(e, micros, overflowed, &[], |_| overflow())
    });
    Ok(function.may_be_null(false).apply(vec![value], T::Timestamp))
}

/// From what the zone's clocks show to UTC, or the other way.
pub(super) fn in_zone(name: &'static str, time: Expr, zone_name: Expr, to_utc: bool) -> Expr {
    let data_type = time.data_type().clone();
    if let Some(Scalar::Bytes(text)) = zone_name.as_literal()
        && let Some(offset) = zone_named(text).ok().and_then(|zone| super::zone::fixed_offset(&zone))
    {
        let operation = if to_utc { Arithmetic::Subtract } else { Arithmetic::Add };
        let function = Function::inline(name, move |e, args| {
            let (moved, overflowed) = e.checked(operation, args[0].int(), offset.into(), Range::I64);
            Mode::Ansi.check(e, moved, overflowed, &[], |_| overflow())
        });
        return function.may_be_null(false).detail(offset).apply(vec![time], data_type);
    }
    let zones = Prepared::new(&zone_name, |name| zone_named(name).map(Clock::new));
    let moved = move |zone: &Clock, time: i64| {
        if to_utc { to_instant(zone, time).ok_or_else(overflow) } else { Ok(to_local(zone, time)) }
    };
    let function = Function::native(name, move |_, args| {
        zones.with(args[1].bytes(), |zone| moved(zone, args[0].int())).map(Datum::Int)
    });
    function.may_be_null(false).apply(vec![time, zone_name], data_type)
}
