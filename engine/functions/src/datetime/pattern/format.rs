//! Writing a timestamp by a pattern.

use bumpalo::Bump;
use jiff::tz::TimeZone;
use sinter_core::{Datum, Result};

use super::{Element, Field, Pattern, Sign, shortened, zone_names};
use crate::cast::text::write_padded;
use crate::datetime::calendar::{DAY, Date, HOUR, MINUTE, SECOND, weekday};
use crate::datetime::zone::{Zone, offset_at, to_local};
use crate::output::written;

struct Moment<'z> {
    instant: i64,
    zone: &'z TimeZone,
    offset: i64,
    days: i64,
    date: Date,
    time: i64,
}

impl Pattern {
    /// Appends what the zone's clocks show at an instant. Fails only for a zone's name that is not known.
    pub fn write(&self, out: &mut Vec<u8>, instant: i64, zone: &impl Zone) -> Result<()> {
        let offset = offset_at(zone, instant);
        let local = instant.saturating_add(offset);
        let (days, time) = (local.div_euclid(DAY), local.rem_euclid(DAY));
        Moment { instant, zone: zone.rules(), offset, days, date: Date::from_days(days), time }
            .write(out, &self.elements)
    }

    /// As [`Self::write`], to the arena.
    #[inline]
    pub(crate) fn text_in<'a>(&self, arena: &'a Bump, instant: i64, zone: &impl Zone) -> Result<Datum<'a>> {
        let quick =
            self.template.as_ref().and_then(|template| template.write(arena.alloc([0; _]), to_local(zone, instant)));
        quick.map_or_else(|| written(arena, |out| self.write(out, instant, zone)), |text| Ok(Datum::Bytes(text)))
    }
}

impl Moment<'_> {
    #[inline(always)]
    fn get(&self, field: Field) -> i64 {
        let (Date { year, month, day }, hour) = (self.date, || self.time / HOUR);
        match field {
            Field::Era => (year > 0).into(),
            Field::YearOfEra if year <= 0 => 1 - year,
            Field::Year | Field::YearOfEra => year,
            Field::Quarter => (month + 2) / 3,
            Field::Month => month,
            Field::Day => day,
            Field::DayOfYear => self.days - Date { year, month: 1, day: 1 }.days() + 1,
            Field::Weekday => weekday(self.days),
            Field::AlignedWeekday => (day - 1) % 7 + 1,
            Field::ModifiedJulianDay => self.days + 40_587,
            Field::Afternoon => hour() / 12,
            Field::Hour => hour(),
            Field::HourFromOne => (hour() + 23) % 24 + 1,
            Field::HalfDayHour => hour() % 12,
            Field::HalfDayHourFromOne => (hour() + 11) % 12 + 1,
            Field::Minute => self.time / MINUTE % 60,
            Field::Second => self.time / SECOND % 60,
            Field::Nanosecond => self.time % SECOND * 1000,
            Field::Offset => self.offset / SECOND,
        }
    }

    fn write(&self, out: &mut Vec<u8>, elements: &[Element]) -> Result<()> {
        for element in elements {
            match *element {
                Element::Literal(ref text) if text.len() == 1 => out.push(text[0]),
                Element::Literal(ref text) => out.extend_from_slice(text),
                Element::Optional(ref inner) => self.write(out, inner)?,
                Element::Number(number) => {
                    let value = self.get(number.field);
                    if value < 0 {
                        out.push(b'-');
                    } else if number.sign == Sign::IfLong && value >= 10i64.pow(number.least as u32) {
                        out.push(b'+');
                    }
                    write_padded(out, value.unsigned_abs(), number.least);
                }
                Element::TwoDigitYear(field) => write_padded(out, self.get(field).unsigned_abs() % 100, 2),
                Element::Name { field, full } => {
                    let (first, names) = field.names(full);
                    out.extend_from_slice(shortened(names[(self.get(field) - first) as usize], full));
                }
                Element::Fraction(digits) => {
                    write_padded(out, self.get(Field::Nanosecond) as u64 / 10u64.pow(9 - digits as u32), digits);
                }
                Element::Offset(count, zero) => self.write_offset(out, count, zero),
                Element::GmtOffset { full } => {
                    out.extend_from_slice(b"GMT");
                    let start = out.len();
                    self.write_offset(out, 5, "");
                    if !full && out.len() - start == 6 && out.ends_with(b":00") {
                        out.truncate(start + 3);
                    }
                    if !full && out.get(start + 1) == Some(&b'0') {
                        out.remove(start + 1);
                    }
                }
                Element::ZoneName { full, seasonal } if self.zone.iana_name().is_some() => {
                    out.extend_from_slice(
                        zone_names::name(self.zone, seasonal.then_some(self.instant), full)?.as_bytes(),
                    );
                }
                Element::ZoneId | Element::ZoneName { .. } => match self.zone.iana_name() {
                    Some(name) => out.extend_from_slice(name.as_bytes()),
                    None => self.write_offset(out, 5, "Z"),
                },
            }
        }
        Ok(())
    }

    /// As `count` times the letter `X`.
    fn write_offset(&self, out: &mut Vec<u8>, count: usize, zero: &str) {
        let size = self.get(Field::Offset).unsigned_abs();
        if size == 0 {
            return out.extend_from_slice(zero.as_bytes());
        }
        out.push(if self.offset < 0 { b'-' } else { b'+' });
        write_padded(out, size / 3600, 2);
        let (minutes, seconds) = (size / 60 % 60, size % 60);
        for (part, is_shown) in [(minutes, count > 1 || minutes > 0), (seconds, count > 3 && seconds > 0)] {
            if is_shown {
                out.extend(matches!(count, 3 | 5).then_some(b':'));
                write_padded(out, part, 2);
            }
        }
    }
}
