//! The calendar in generated code. Years are counted from March, so that they end with their leap day.

use sinter_core::Range;
use sinter_jit::{Arithmetic, Bitwise, Builder, Comparison, Int};

use super::calendar::{ERA, MARCH_OF_YEAR_ZERO};

/// Added to every month's number, so that it is positive.
const ERAS_ADDED: i64 = 3_000_000;
const MONTHS_IN_ERA: i64 = 400 * 12;

/// The whole periods before the least that a count can be. Without them it is small and positive, and divides quickly.
fn periods_before(count: Range, period: i64) -> i64 {
    count.min.div_euclid(period.into()) as i64
}

#[derive(Clone, Copy)]
pub(super) struct Civil {
    days: Int,
    /// The eras that `march_year` leaves out.
    eras: i64,
    march_year: Int,
    days_since_march: Int,
}

/// `(value * factor + addend) / divisor`
fn linear(b: &mut Builder, value: Int, factor: i64, addend: i64, divisor: i64) -> Int {
    let product = b.multiply(value, factor);
    let sum = b.add(product, addend);
    b.divide(sum, divisor)
}

impl Civil {
    pub fn new(b: &mut Builder, days: Int) -> Self {
        let eras = periods_before(days.range().plus(Range::point(MARCH_OF_YEAR_ZERO.into())), ERA);
        let quarters = linear(b, days, 4, 4 * (MARCH_OF_YEAR_ZERO - eras * ERA) + 3, 1);
        let (century, in_century) = (b.divide(quarters, ERA), b.remainder(quarters, ERA));
        let in_century = b.bitwise(Bitwise::Or, in_century, 3).assume(Range::new(0, (ERA + 2).into()));
        let (year, in_year) = (b.divide(in_century, 1461), b.remainder(in_century, 1461));
        let centuries = b.multiply(century, 100);
        Self { days, eras, march_year: b.add(centuries, year), days_since_march: b.divide(in_year, 4) }
    }

    fn months_since_march(self, b: &mut Builder) -> Int {
        let scaled = linear(b, self.days_since_march, 535, 333, 1);
        b.bitwise(Bitwise::ShiftRight, scaled, 14)
    }

    pub fn year(self, b: &mut Builder) -> Int {
        let is_next = b.compare(Comparison::GreaterOrEqual, self.days_since_march, 306);
        let year = b.add(self.march_year, is_next.as_int());
        let [first, last] = [self.days.range().min, self.days.range().max]
            .map(|days| super::calendar::Date::from_days(days as i64).year.into());
        b.add(year, 400 * self.eras).assume(Range::new(first, last))
    }

    pub fn month(self, b: &mut Builder) -> Int {
        let months = self.months_since_march(b);
        let is_next = b.compare(Comparison::GreaterOrEqual, months, 10);
        let offset = b.select(is_next, Int::from(-9), 3.into());
        b.arithmetic_within(Arithmetic::Add, months, offset, Range::new(1, 12))
    }

    pub fn day(self, b: &mut Builder) -> Int {
        let months = self.months_since_march(b);
        let first = days_in_months(b, months);
        let before = b.subtract(self.days_since_march, first);
        b.add(before, 1).assume(Range::new(1, 31))
    }

    /// A count of months that [`month_start`] takes.
    pub fn month_number(self, b: &mut Builder) -> Int {
        let years = linear(b, self.march_year, 12, (self.eras + ERAS_ADDED) * MONTHS_IN_ERA, 1);
        let months = self.months_since_march(b);
        b.add(years, months)
    }

    /// The first day of the month, quarter or year: of a period of `months`.
    pub fn start_of(self, b: &mut Builder, months: i64) -> Int {
        let (number, month) = (self.month_number(b), self.month(b));
        let before = b.subtract(month, 1);
        let excess = b.remainder(before, months);
        let number = b.subtract(number, excess);
        let range = self.days.range();
        month_start(b, number).assume(Range::new(range.min - 366, range.max))
    }

    pub fn day_of_year(self, b: &mut Builder) -> Int {
        let is_next = b.compare(Comparison::GreaterOrEqual, self.days_since_march, 306);
        let in_century = b.remainder(self.march_year, 100);
        let is_round = b.compare(Comparison::Equal, in_century, 0);
        let mask = b.select(is_round, Int::from(15), 3.into());
        let excess = b.bitwise(Bitwise::And, self.march_year, mask);
        let is_leap = b.compare(Comparison::Equal, excess, 0);
        let length = b.add(is_leap.as_int(), 365);
        let passed = b.select(is_next, 0.into(), length);
        let day = b.add(self.days_since_march, passed);
        b.subtract(day, 305).assume(Range::new(1, 366))
    }
}

fn days_in_months(b: &mut Builder, months: Int) -> Int {
    let scaled = linear(b, months, 979, 15, 1);
    b.bitwise(Bitwise::ShiftRight, scaled, 5)
}

fn days_in_years(b: &mut Builder, years: Int) -> Int {
    let (julian, centuries) = (linear(b, years, 1461, 0, 4), b.divide(years, 100));
    let (dropped, kept) = (b.subtract(julian, centuries), b.divide(centuries, 4));
    b.add(dropped, kept)
}

/// The [number](Civil::month_number) of a year's month.
pub(super) fn month_number(b: &mut Builder, year: Int, month: Int) -> Int {
    let before = linear(b, year, 12, MONTHS_IN_ERA * ERAS_ADDED - 3, 1);
    b.add(before, month)
}

/// The first day of a month, since 1970.
pub(super) fn month_start(b: &mut Builder, number: Int) -> Int {
    let eras = periods_before(number.range(), MONTHS_IN_ERA);
    let number = b.subtract(number, eras * MONTHS_IN_ERA);
    let (years, months) = (b.divide(number, 12), b.remainder(number, 12));
    let (years, months) = (days_in_years(b, years), days_in_months(b, months));
    let days = b.add(years, months);
    b.add(days, (eras - ERAS_ADDED) * ERA - MARCH_OF_YEAR_ZERO)
}

pub(super) fn month_end(b: &mut Builder, number: Int) -> Int {
    let next = b.add(number, 1);
    let start = month_start(b, next);
    b.subtract(start, 1)
}

/// Keeps the day of the month where the new month has it.
pub(super) fn add_months(b: &mut Builder, days: Int, months: Int) -> Int {
    let date = Civil::new(b, days);
    let (number, day) = (date.month_number(b), date.day(b));
    let number = b.add(number, months);
    let (start, end) = (month_start(b, number), month_end(b, number));
    let day_after = b.add(start, day);
    let same_day = b.subtract(day_after, 1);
    let reach = months.range().times(Range::new(28, 31)).plus(Range::new(-3, 3));
    b.min(same_day, end).assume(days.range().plus(reach))
}

/// Monday is 0.
pub(super) fn weekday(b: &mut Builder, days: Int) -> Int {
    let shifted = b.add(days, 3 - 7 * periods_before(days.range(), 7));
    b.remainder(shifted, 7)
}

pub(super) fn week_start(b: &mut Builder, days: Int) -> Int {
    let weekday = weekday(b, days);
    b.subtract(days, weekday)
}

#[cfg(test)]
mod tests {
    use super::super::calendar::{self, Date};
    use super::*;

    #[test]
    fn generated_code_follows_the_calendar() {
        let (b, extremes) = (&mut Builder::new(), [i32::MIN, i32::MAX].map(i64::from));
        for days in (-800_000..3_000_000).step_by(211).chain(10_900..11_700).chain(extremes) {
            let (civil, date) = (Civil::new(b, days.into()), Date::from_days(days));
            let january = Date { month: 1, day: 1, ..date }.days();
            let found = [civil.year(b), civil.month(b), civil.day(b), civil.day_of_year(b), civil.start_of(b, 12)];
            let expected = [date.year, date.month, date.day, days - january + 1, january];
            assert_eq!(found.map(Int::known), expected.map(|value| Some(value.into())), "{date:?}");
            let moved = add_months(b, days.into(), (days % 50).into());
            assert_eq!(moved.known(), Some(calendar::add_months(days, days % 50).into()), "{date:?}");
        }
    }
}
