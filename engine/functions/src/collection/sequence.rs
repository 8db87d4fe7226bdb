//! `sequence` of integers, dates or timestamps.

use jiff::tz::TimeZone;
use sinter_core::nested::{CalendarInterval, element_width};
use sinter_core::{DataType as T, Datum, Error, Result, bail, error};

use super::{Datums, array_of};
use crate::call::sql_name;
use crate::coercion::{common_type, is_datetime};
use crate::datetime::add_interval;
use crate::datetime::calendar::DAY;
use crate::datetime::zone::{overflow, to_instant, to_local};
use crate::output::Room;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[Definition::scalar(
    &["sequence"],
    2..=3,
    "start, stop[, step]",
    "The integers, dates or timestamps from `start` to `stop`, by default one or one day apart.",
    sequence,
)];

fn sequence(call: Call<'_>) -> Result<Expr> {
    let is_interval =
        |step: &&T| matches!(step, T::CalendarInterval | T::YearMonthInterval(..) | T::DayTimeInterval(..));
    let interval = call.args.get(2).map(Expr::data_type).filter(is_interval).cloned();
    let bounds = &call.args[..if interval.is_some() { 2 } else { call.args.len() }];
    let fits =
        |common: &T| if is_datetime(common) { bounds.len() == 2 } else { common.is_integral() && interval.is_none() };
    let Some(element) = common_type(bounds.iter().map(Expr::data_type), call.ansi()).filter(fits) else {
        let types: Vec<_> = call.args.iter().map(|arg| sql_name(arg.data_type())).collect();
        bail!(
            "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES",
            "`sequence` takes integers, or two dates or timestamps and an interval, not {}.",
            types.join(", ")
        );
    };
    let mut args = bounds.iter().map(|bound| call.cast(bound.clone(), &element)).collect::<Result<Vec<_>>>()?;
    args.extend_from_slice(&call.args[bounds.len()..]);
    let (result, room) = (T::array(element.clone(), false), Room::new(call.context));
    let zone = if element == T::TimestampNtz { TimeZone::UTC } else { call.context.settings.time_zone.clone() };
    let function = Function::native("sequence", move |arena, args| {
        let (start, stop) = (args[0].int(), args[1].int());
        let direction = if start <= stop { 1 } else { -1 };
        if element.is_integral() {
            let step = args.get(2).map_or(direction, |step| step.int());
            let count = room.check_elements(arena, count(start, stop, step)?, element_width(&element))?;
            let values = (0..count).map(|index| Datum::Int(start.wrapping_add(step.wrapping_mul(index as i64))));
            return Ok(array_of(arena, &element, values));
        }
        let step = match (args.get(2), &interval) {
            (Some(Datum::Bytes(step)), _) => CalendarInterval::from_bytes(step),
            (Some(step), Some(T::YearMonthInterval(..))) => {
                CalendarInterval { months: step.int() as i32, days: 0, micros: 0 }
            }
            (Some(step), _) => {
                CalendarInterval { months: 0, days: (step.int() / DAY) as i32, micros: step.int() % DAY }
            }
            (None, _) => CalendarInterval { months: 0, days: direction as i32, micros: 0 },
        };
        let check = |count| room.check_elements(arena, count, size_of::<Datum<'_>>());
        let values = times([start, stop], step, element == T::Date, &zone, check)?;
        Ok(array_of(arena, &element, values.iter().copied()))
    });
    Ok(function.may_be_null(false).apply(args, result))
}

fn wrong_way(step: impl std::fmt::Display) -> Error {
    error!("_LEGACY_ERROR_TEMP_3243", "The step {step} of `sequence` does not lead from its start to its stop.")
}

fn count(start: i64, stop: i64, step: i64) -> Result<i64> {
    match (i128::from(stop) - i128::from(start), i128::from(step)) {
        (0, _) => Ok(1),
        (distance, step) if distance.signum() == step.signum() => {
            Ok((distance / step + 1).try_into().unwrap_or(i64::MAX))
        }
        _ => Err(wrong_way(step)),
    }
}

fn times<'a>(
    bounds: [i64; 2],
    step: CalendarInterval,
    are_dates: bool,
    zone: &TimeZone,
    check: impl Fn(i64) -> Result<usize>,
) -> Result<Datums<'a>> {
    let CalendarInterval { months, days, micros } = step;
    if are_dates && months == 0 && days == 0 {
        return Err(wrong_way("of less than a day"));
    }
    // Dates that move by whole days do not feel the zone.
    let zone = if are_dates && micros == 0 { &TimeZone::UTC } else { zone };
    let instant = |bound: i64| if are_dates { to_instant(zone, bound.checked_mul(DAY)?) } else { Some(bound) };
    let (start, stop) = instant(bounds[0]).zip(instant(bounds[1])).ok_or_else(overflow)?;
    let shortest = (i64::from(months) * 28 + i64::from(days)).saturating_mul(DAY).saturating_add(micros);
    let most = check(count(start, stop, shortest)?)?;
    // Each is reckoned from the start, so that the end of a short month is not carried on.
    let nth = |index: i32| {
        let (months, days, micros) =
            (months.checked_mul(index)?, days.checked_mul(index)?, micros.checked_mul(index.into())?);
        add_interval(start, CalendarInterval { months, days, micros }, zone)
    };
    let is_within = |time: &i64| if shortest < 0 { *time >= stop } else { *time <= stop };
    let times = (0..=most as i32 - i32::from(start == stop)).map_while(nth).take_while(is_within);
    Ok(times.map(|time| Datum::Int(if are_dates { to_local(zone, time).div_euclid(DAY) } else { time })).collect())
}
