//! Between instants and what a zone's clocks show. Both are microseconds from 1970.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use sinter_core::{DataType, Datum, Error, Range, Result, error, parse_time_zone};
use sinter_jit::Arithmetic;

use super::calendar::{DAY, ERA, SECOND};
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

/// A time zone, perhaps with a quicker way to its offsets.
pub trait Zone {
    fn rules(&self) -> &TimeZone;

    /// The offset, if it is known to be the same from a day before `time` to a day after.
    fn steady_offset(&self, time: i64) -> Option<i64>;
}

impl Zone for TimeZone {
    fn rules(&self) -> &TimeZone {
        self
    }

    fn steady_offset(&self, _: i64) -> Option<i64> {
        fixed_offset(self)
    }
}

/// A zone that remembers its offset in each period of about six days that it is asked about, from 1827 to 2112.
pub(crate) struct Clock {
    zone: TimeZone,
    fixed: Option<i64>,
    periods: OnceLock<Box<[AtomicI32]>>,
}

impl Clock {
    const PERIOD_BITS: u32 = 39;
    const PERIODS: usize = 1 << 14;
    const UNKNOWN: i32 = i32::MIN;
    const CHANGING: i32 = i32::MAX;

    pub fn new(zone: TimeZone) -> Self {
        Self { fixed: fixed_offset(&zone), zone, periods: OnceLock::new() }
    }

    pub fn of(context: &Context) -> Self {
        Self::new(context.settings.time_zone.clone())
    }

    #[cold]
    fn survey(&self, period: i64) -> i32 {
        let [start, end] =
            [(period << Self::PERIOD_BITS) - DAY, ((period + 1) << Self::PERIOD_BITS) + DAY].map(in_known_years);
        let changes = self.zone.following(start).next().is_some_and(|next| next.timestamp() <= end);
        if changes { Self::CHANGING } else { self.zone.to_offset(start).seconds() }
    }
}

impl Zone for Clock {
    fn rules(&self) -> &TimeZone {
        &self.zone
    }

    #[inline]
    fn steady_offset(&self, time: i64) -> Option<i64> {
        if self.fixed.is_some() {
            return self.fixed;
        }
        let periods = self.periods.get_or_init(|| (0..Self::PERIODS).map(|_| Self::UNKNOWN.into()).collect());
        let period = time >> Self::PERIOD_BITS;
        let entry = periods.get((period as usize).wrapping_add(Self::PERIODS / 2))?;
        if entry.load(Relaxed) == Self::UNKNOWN {
            entry.store(self.survey(period), Relaxed);
        }
        Some(entry.load(Relaxed))
            .filter(|seconds| *seconds != Self::CHANGING)
            .map(|seconds| i64::from(seconds) * SECOND)
    }
}

/// How far the zone's clocks are ahead of UTC at an instant.
#[inline]
pub fn offset_at(zone: &impl Zone, instant: i64) -> i64 {
    zone.steady_offset(instant).unwrap_or_else(|| micros_of(zone.rules().to_offset(in_known_years(instant))))
}

#[inline]
pub fn to_local(zone: &impl Zone, instant: i64) -> i64 {
    instant.saturating_add(offset_at(zone, instant))
}

/// A time that the clocks skipped moves forward, and one that they showed twice is its first showing.
#[inline]
pub fn to_instant(zone: &impl Zone, local: i64) -> Option<i64> {
    to_instant_near(zone, local, None)
}

/// As [`to_instant`], but a time that was shown twice keeps the offset `preferred` if it can.
#[inline]
pub(crate) fn to_instant_near(zone: &impl Zone, local: i64, preferred: Option<i64>) -> Option<i64> {
    local.checked_sub(zone.steady_offset(local).unwrap_or_else(|| offset_of_local(zone.rules(), local, preferred)))
}

fn offset_of_local(zone: &TimeZone, local: i64, preferred: Option<i64>) -> i64 {
    micros_of(match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(in_known_years(local))).offset() {
        AmbiguousOffset::Fold { after, .. } if preferred == Some(micros_of(after)) => after,
        AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
        AmbiguousOffset::Unambiguous { offset } => offset,
    })
}

pub(crate) fn fixed_offset(zone: &impl Zone) -> Option<i64> {
    // Asking a region for its fixed offset builds an error, which is slow.
    match zone.rules().iana_name() {
        Some(name) => matches!(name, "UTC" | "Etc/UTC").then_some(0),
        None => zone.rules().to_fixed_offset().ok().map(micros_of),
    }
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
    let zone = Clock::of(context);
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
    let zone = Clock::of(context);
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
