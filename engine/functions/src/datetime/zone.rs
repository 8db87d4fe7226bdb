//! Between instants and what a zone's clocks show. Both are microseconds from 1970.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use sinter_core::{DataType, Datum, Error, Range, Result, error, parse_time_zone};
use sinter_jit::Arithmetic;

use super::calendar::{ERA, SECOND};
use crate::checked::Mode;
use crate::{Context, Expr, Function};

/// The same moment of the 400-year cycle, within the years that the zone database answers for.
pub(super) fn in_known_years(micros: i64) -> Timestamp {
    const CYCLE: i64 = ERA * 86_400;
    let seconds = micros.div_euclid(SECOND).max(-20 * CYCLE);
    let seconds = if seconds > 10 * CYCLE { 10 * CYCLE + seconds % CYCLE } else { seconds };
    Timestamp::from_second(seconds).expect("between the years -6030 and 6370")
}

fn micros_of(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}

/// How far the zone's clocks are ahead of UTC at an instant.
pub fn offset_at(zone: &TimeZone, instant: i64) -> i64 {
    micros_of(zone.to_offset(in_known_years(instant)))
}

pub fn to_local(zone: &TimeZone, instant: i64) -> i64 {
    instant.saturating_add(offset_at(zone, instant))
}

/// A time that the clocks skipped moves forward, and one that they showed twice is its first showing.
pub fn to_instant(zone: &TimeZone, local: i64) -> Option<i64> {
    to_instant_near(zone, local, None)
}

/// As [`to_instant`], but a time that was shown twice keeps the offset `preferred` if it can.
pub(crate) fn to_instant_near(zone: &TimeZone, local: i64, preferred: Option<i64>) -> Option<i64> {
    if let Some(offset) = fixed_offset(zone) {
        return local.checked_sub(offset);
    }
    let offset = match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(in_known_years(local))).offset() {
        AmbiguousOffset::Fold { after, .. } if preferred == Some(micros_of(after)) => after,
        AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
        AmbiguousOffset::Unambiguous { offset } => offset,
    };
    local.checked_sub(micros_of(offset))
}

pub(crate) fn fixed_offset(zone: &TimeZone) -> Option<i64> {
    zone.to_fixed_offset().ok().map(micros_of)
}

pub(crate) fn zone_named(name: &[u8]) -> Result<TimeZone> {
    let name = String::from_utf8_lossy(name);
    parse_time_zone(&name).ok_or_else(|| {
        error!(
            "INVALID_TIMEZONE",
            "'{name}' is neither a region such as 'Europe/Paris' nor an offset such as '+01:00'."
        )
    })
}

pub(crate) fn overflow() -> Error {
    error!("DATETIME_OVERFLOW", "The result is outside the range of dates and timestamps.")
}

/// A TIMESTAMP as the TIMESTAMP_NTZ that the session's clocks show.
pub(crate) fn local_time(context: &Context, name: &'static str, instant: Expr) -> Expr {
    let zone = context.settings.time_zone.clone();
    let function = match fixed_offset(&zone) {
        Some(offset) => Function::inline(name, move |e, args| {
            let local = e.add(args[0].int(), offset);
            crate::exact::clamp(e, local, Range::I64).into()
        }),
        None => Function::native(name, move |_, args| Ok(Datum::Int(to_local(&zone, args[0].int())))),
    };
    function.total().detail(&context.settings.time_zone_name).apply(vec![instant], DataType::TimestampNtz)
}

/// A TIMESTAMP_NTZ as the TIMESTAMP at which the session's clocks show it.
pub(crate) fn instant(context: &Context, name: &'static str, local: Expr, mode: Mode) -> Expr {
    let zone = context.settings.time_zone.clone();
    let function = match fixed_offset(&zone) {
        Some(offset) => {
            let function = Function::inline(name, move |e, args| {
                let (instant, wrapped) = e.checked(Arithmetic::Subtract, args[0].int(), offset.into(), Range::I64);
                mode.check(e, instant, wrapped, &[], |_| overflow())
            });
            mode.declare(function, offset != 0)
        }
        None => mode.native(name, move |_, args| to_instant(&zone, args[0].int()).map(Datum::Int), |_| overflow()),
    };
    function.detail(&context.settings.time_zone_name).apply(vec![local], DataType::Timestamp)
}
