//! Dates and timestamps that Spark wrote in the hybrid Julian and Gregorian calendar.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub(super) const MICROS_PER_DAY: i128 = 86_400_000_000;
/// 1582-10-15, from which the two calendars agree.
const FIRST_GREGORIAN_DAY: i128 = -141_427;
/// 1900-01-01, before which Java's older classes know only a zone's present standard offset.
pub(super) const FIRST_AGREED_MICROS: i128 = -25_567 * MICROS_PER_DAY;

/// Which of a file's values are in the hybrid calendar.
pub(super) struct Calendars {
    pub hybrid: bool,
    pub hybrid_int96: bool,
    /// The writer's time zone.
    pub zone: Option<TimeZone>,
}

impl Calendars {
    pub fn new<'a>(property: impl Fn(&str) -> Option<&'a [u8]>) -> Self {
        let is_hybrid = |first_proleptic: &str, marker| {
            property("org.apache.spark.version")
                .is_some_and(|version| version < first_proleptic.as_bytes() || property(marker).is_some())
        };
        let hybrid = is_hybrid("3.0.0", "org.apache.spark.legacyDateTime");
        let hybrid_int96 = is_hybrid("3.1.0", "org.apache.spark.legacyINT96");
        let name = property("org.apache.spark.timeZone").filter(|_| hybrid || hybrid_int96);
        Self {
            hybrid,
            hybrid_int96,
            zone: name.and_then(|name| sinter_core::parse_time_zone(str::from_utf8(name).ok()?)),
        }
    }
}

/// The proleptic Gregorian day that has the same year, month and day.
pub(super) fn rebase_days(days: i128) -> i128 {
    /// From the Julian 0000-03-01, and from the Gregorian one, to the epoch.
    const JULIAN_EPOCH: i128 = 719_470;
    const GREGORIAN_EPOCH: i128 = 719_468;
    if days >= FIRST_GREGORIAN_DAY {
        return days;
    }
    // In years that start in March, the calendars differ only in the leap days that they have had.
    let year = (4 * (days + JULIAN_EPOCH) + 3).div_euclid(1461);
    days + JULIAN_EPOCH - year.div_euclid(100) + year.div_euclid(400) - GREGORIAN_EPOCH
}

/// The instant at which the proleptic calendar shows the same local date and time.
pub(super) fn rebase_micros(micros: i128, zone: &TimeZone) -> i128 {
    const WINTER_AND_SUMMER: [i64; 2] = [1_736_899_200, 1_752_537_600];
    if micros >= FIRST_AGREED_MICROS {
        return micros;
    }
    let offset_at = |second| Timestamp::from_second(second).map_or(0, |instant| zone.to_offset(instant).seconds());
    let standard = offset_at(WINTER_AND_SUMMER[0]).min(offset_at(WINTER_AND_SUMMER[1]));
    let local = micros + i128::from(standard) * 1_000_000;
    let local = rebase_days(local.div_euclid(MICROS_PER_DAY)) * MICROS_PER_DAY + local.rem_euclid(MICROS_PER_DAY);
    let clock = i64::try_from(local).ok().and_then(|local| Timestamp::from_microsecond(local).ok());
    let clock = clock.map_or(Date::ZERO.into(), |clock| TimeZone::UTC.to_datetime(clock));
    let offset = zone.to_zoned_datetime(clock).map_or(standard, |zoned| zoned.offset().seconds());
    local - i128::from(offset) * 1_000_000
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julian_days_keep_their_labels() {
        // 0001-01-01 and 1582-10-04, then the day that follows it.
        assert_eq!([-719_164, -141_428, -141_427].map(rebase_days), [-719_162, -141_438, -141_427]);
    }
}
