//! The proleptic Gregorian calendar, over the whole range of Spark's dates.

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
/// The days in 400 years, after which dates and weekdays repeat.
pub(crate) const ERA: i64 = 146_097;
/// The days from 0000-03-01 to 1970-01-01. Years that begin in March end with their leap day.
pub(crate) const MARCH_OF_YEAR_ZERO: i64 = 719_468;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

#[inline]
pub fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        _ => 30 + ((month + month / 8) & 1),
    }
}

/// Monday is 0.
pub fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

/// Keeps the day of the month where the new month has it.
pub fn add_months(days: i64, months: i64) -> i64 {
    let date = Date::from_days(days);
    let total = date.year * 12 + date.month - 1 + months;
    let (year, month) = (total.div_euclid(12), total.rem_euclid(12) + 1);
    Date { year, month, day: date.day.min(days_in_month(year, month)) }.days()
}

impl Date {
    #[inline]
    pub fn new(year: i64, month: i64, day: i64) -> Option<Self> {
        let is_valid = year.abs() < 1_000_000_000 && (1..=12).contains(&month);
        (is_valid && ((1..=28).contains(&day) || (29..=days_in_month(year, month)).contains(&day))).then_some(Self {
            year,
            month,
            day,
        })
    }

    pub fn from_days(days: i64) -> Self {
        let shifted = days + MARCH_OF_YEAR_ZERO;
        let (era, quarter_days) = (shifted.div_euclid(ERA), 4 * shifted.rem_euclid(ERA) as u32 + 3);
        let (century, in_century) = (quarter_days / ERA as u32, (quarter_days % ERA as u32) | 3);
        let (year, in_year) = (in_century / 1461, in_century % 1461 / 4);
        let (month, day) = ((5 * in_year + 461) / 153, (5 * in_year + 461) % 153 / 5 + 1);
        let wraps = u32::from(month > 12);
        Self {
            year: era * 400 + i64::from(century * 100 + year + wraps),
            month: (month - 12 * wraps).into(),
            day: day.into(),
        }
    }

    /// Since 1970-01-01.
    #[inline]
    pub fn days(self) -> i64 {
        /// Added to make any year positive, since unsigned division is quicker.
        const ERAS: i64 = 1 << 40;
        let is_early = i64::from(self.month <= 2);
        let (year, month) = ((self.year - is_early + 400 * ERAS) as u64, (self.month + 12 * is_early) as u32);
        let days = year * 365 + year / 4 - year / 100 + year / 400 + u64::from((153 * month - 457) / 5);
        days as i64 - ERAS * ERA + self.day - 1 - MARCH_OF_YEAR_ZERO
    }

    /// The microseconds from 1970-01-01 00:00 to a time of this day, if they fit.
    pub fn at(self, time: i64) -> Option<i64> {
        (i128::from(self.days()) * i128::from(DAY) + i128::from(time)).try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_agree_with_jiff() {
        for days in (-4_000_000..2_900_000).step_by(97).chain(-800..800) {
            let expected = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(days * 86_400).unwrap());
            let date = Date::new(expected.year().into(), expected.month().into(), expected.day().into()).unwrap();
            assert_eq!((Date::from_days(days), date.days()), (date, days));
            assert_eq!(weekday(days), i64::from(expected.weekday().to_monday_zero_offset()));
        }
    }
}
