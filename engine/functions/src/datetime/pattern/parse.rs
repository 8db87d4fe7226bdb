//! Reading a timestamp by a pattern, strictly but without regard to case.

use jiff::tz::{Offset, TimeZone};
use sinter_core::parse_time_zone;

use super::{Element, Field, Number, Pattern, Sign, shortened, zone_names};
use crate::cast::parse::Scanner;
use crate::datetime::calendar::{Date, HOUR, MINUTE, SECOND};
use crate::datetime::zone::to_instant;

/// What a text says. Fields that it lacks are those of 1970-01-01 00:00.
pub struct Parsed {
    pub date: Date,
    /// Microseconds since midnight.
    pub time: i64,
    pub zone: Option<TimeZone>,
}

#[derive(Clone, Default)]
struct Fields {
    /// A bit for each field that has been read.
    present: u32,
    values: [i32; Field::Offset as usize + 1],
    zone: Option<TimeZone>,
}

impl Pattern {
    #[inline]
    pub fn read(&self, text: &[u8]) -> Option<Parsed> {
        match self.read_by_template(text) {
            Some((date, time)) => Some(Parsed { date, time, zone: None }),
            None => self.read_elements(text),
        }
    }

    #[inline]
    pub(crate) fn read_by_template(&self, text: &[u8]) -> Option<(Date, i64)> {
        self.template.as_ref()?.read(text)
    }

    fn read_elements(&self, text: &[u8]) -> Option<Parsed> {
        let (mut fields, mut text) = (Fields::default(), Scanner(text));
        fields.read(&self.elements, &mut text).filter(|()| text.is_done())?;
        let (date, time) = (fields.date()?, fields.time()?);
        let zone = match (fields.get(Field::Offset), fields.zone) {
            (Some(seconds), None) => Some(TimeZone::fixed(Offset::from_seconds(seconds as i32).ok()?)),
            (_, zone) => zone,
        };
        Some(Parsed { date, time, zone })
    }

    /// Microseconds since the epoch. `zone` serves if the text names none.
    pub fn parse(&self, text: &[u8], zone: &TimeZone) -> Option<i64> {
        let parsed = self.read(text)?;
        to_instant(parsed.zone.as_ref().unwrap_or(zone), parsed.date.at(parsed.time)?)
    }
}

fn eat_text(text: &mut Scanner<'_>, expected: &[u8]) -> bool {
    let rest = text.0.split_at_checked(expected.len()).filter(|(start, _)| start.eq_ignore_ascii_case(expected));
    rest.map(|(_, rest)| text.0 = rest).is_some()
}

/// A number of `least` to `most` digits, which more digits may follow.
#[inline]
fn digits(text: &mut Scanner<'_>, least: usize, most: usize) -> Option<(i64, usize)> {
    let (mut value, mut count) = (0, 0);
    while count < most
        && let Some(digit @ b'0'..=b'9') = text.0.get(count)
    {
        (value, count) = (value * 10 + i64::from(digit - b'0'), count + 1);
    }
    (count >= least).then(|| text.0 = &text.0[count..])?;
    Some((value, count))
}

#[inline]
fn number(text: &mut Scanner<'_>, Number { least, mut most, sign, reserved, .. }: Number) -> Option<i64> {
    let plus = sign == Sign::IfLong && text.eat(b'+');
    let minus = !plus && sign != Sign::Never && text.eat(b'-');
    if reserved > 0 {
        most = Scanner(text.0).digits().len().saturating_sub(reserved).clamp(least, most);
    }
    let (value, count) = digits(text, least, most)?;
    if minus {
        (value != 0).then_some(-value)
    } else {
        (sign != Sign::IfLong || plus == (count > least)).then_some(value)
    }
}

/// Seconds, from a sign, hours, and up to `most` further parts of which `least` must be there.
fn offset(text: &mut Scanner<'_>, hour_digits: usize, colons: bool, least: usize, most: usize) -> Option<i64> {
    let sign = matches!(text.0.first()?, b'+' | b'-').then(|| text.sign())?;
    let mut seconds = 3600 * digits(text, hour_digits, 2)?.0;
    for (index, unit) in [60, 1].into_iter().enumerate().take(most) {
        let mut rest = Scanner(text.0);
        match (!colons || rest.eat(b':')).then(|| digits(&mut rest, 2, 2)).flatten() {
            Some((part @ ..60, _)) => (seconds, text.0) = (seconds + unit * part, rest.0),
            _ if index < least => return None,
            _ => break,
        }
    }
    (seconds <= 18 * 3600).then_some(sign * seconds)
}

/// The longest start of the text that is a zone's identifier, or if `names` holds, its name.
fn zone(text: &mut Scanner<'_>, names: bool) -> Option<TimeZone> {
    const LONGEST: usize = 48;
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/_+-: ".contains(byte);
    let longest = text.0.iter().take(LONGEST).take_while(is_part).count();
    (1..=longest).rev().find_map(|length| {
        let word = str::from_utf8(&text.0[..length]).ok()?;
        let zone = parse_time_zone(zone_names::region(word).filter(|_| names).unwrap_or(word))?;
        text.0 = &text.0[length..];
        Some(zone)
    })
}

impl Fields {
    #[inline]
    fn get(&self, field: Field) -> Option<i64> {
        (self.present >> field as u32 & 1 == 1).then(|| self.values[field as usize].into())
    }

    /// A field that is given twice must agree with itself.
    #[inline]
    fn set(&mut self, field: Field, value: i64) -> Option<()> {
        self.get(field).is_none_or(|known| known == value).then_some(())?;
        (self.values[field as usize], self.present) = (value.try_into().ok()?, self.present | 1 << field as u32);
        Some(())
    }

    fn read(&mut self, elements: &[Element], text: &mut Scanner<'_>) -> Option<()> {
        for element in elements {
            match *element {
                Element::Literal(ref literal) => eat_text(text, literal).then_some(())?,
                Element::Optional(ref inner) => {
                    let before = (self.clone(), text.0);
                    if self.read(inner, text).is_none() {
                        (*self, text.0) = before;
                    }
                }
                Element::Number(spec) => self.set(spec.field, number(text, spec)?)?,
                Element::TwoDigitYear(field) => self.set(field, 2000 + digits(text, 2, 2)?.0)?,
                Element::Name { field, full } => {
                    let (first, names) = field.names(full);
                    self.set(
                        field,
                        first + names.iter().position(|name| eat_text(text, shortened(name, full)))? as i64,
                    )?;
                }
                Element::Fraction(most) => {
                    let (value, count) = digits(text, 1, most)?;
                    self.set(Field::Nanosecond, value * 10i64.pow(9 - count as u32))?;
                }
                Element::Offset(_, "Z") if eat_text(text, b"Z") => self.set(Field::Offset, 0)?,
                Element::Offset(count, _) => {
                    let (least, most) = (usize::from(count > 1), 1 + usize::from(count > 3));
                    self.set(Field::Offset, offset(text, 2, matches!(count, 3 | 5), least, most)?)?;
                }
                Element::GmtOffset { full } => {
                    eat_text(text, b"GMT").then_some(())?;
                    let (is_signed, full) = (matches!(text.0.first(), Some(b'+' | b'-')), usize::from(full));
                    self.set(Field::Offset, if is_signed { offset(text, 1 + full, true, full, 2)? } else { 0 })?;
                }
                Element::ZoneId => self.zone = Some(zone(text, false)?),
                Element::ZoneName { .. } => self.zone = Some(zone(text, true)?),
            }
        }
        Some(())
    }

    fn date(&mut self) -> Option<Date> {
        if let Some(year) = self.get(Field::YearOfEra) {
            (year > 0).then_some(())?;
            self.set(Field::Year, if self.get(Field::Era) == Some(0) { 1 - year } else { year })?;
        }
        let year = self.get(Field::Year).unwrap_or(1970);
        let counted = match self.get(Field::DayOfYear) {
            Some(day) => {
                Some(Some(Date::from_days(Date::new(year, 1, 1)?.days() + day - 1)).filter(|date| date.year == year)?)
            }
            None => self.get(Field::ModifiedJulianDay).map(|day| Date::from_days(day - 40_587)),
        };
        if let Some(Date { year, month, day }) = counted {
            self.set(Field::Year, year).and(self.set(Field::Month, month)).and(self.set(Field::Day, day))?;
            return counted;
        }
        Date::new(year, self.get(Field::Month).unwrap_or(1), self.get(Field::Day).unwrap_or(1))
    }

    fn time(&mut self) -> Option<i64> {
        for (from_one, from_zero, length) in
            [(Field::HourFromOne, Field::Hour, 24), (Field::HalfDayHourFromOne, Field::HalfDayHour, 12)]
        {
            if let Some(hour) = self.get(from_one) {
                (1..=length).contains(&hour).then(|| self.set(from_zero, hour % length))??;
            }
        }
        if let Some(hour) = self.get(Field::Hour) {
            self.set(Field::Afternoon, hour / 12).and(self.set(Field::HalfDayHour, hour % 12))?;
        }
        let part = |field, limit: i64| Some(self.get(field).unwrap_or(0)).filter(|value| *value < limit);
        let hour = 12 * part(Field::Afternoon, 2)? + part(Field::HalfDayHour, 12)?;
        let micros = self.get(Field::Nanosecond).unwrap_or(0) / 1000;
        Some(hour * HOUR + part(Field::Minute, 60)? * MINUTE + part(Field::Second, 60)? * SECOND + micros)
    }
}
