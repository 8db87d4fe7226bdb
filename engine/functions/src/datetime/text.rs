//! Dates and timestamps as casts read and write them.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use sinter_core::{DataType, parse_time_zone};

use super::Pattern;
use super::calendar::{DAY, Date, HOUR, MINUTE, SECOND};
use super::zone::{Zone, to_instant, to_local};
use crate::Context;
use crate::cast::digits::{Buffer, END, eight_digits, put_digits, put_sign, two_digits, write_padded};
use crate::cast::parse::{Scanner, trim};

/// Reads `yyyy[-m[-d]]`, and tells whether it reached the day.
fn scan_date(text: &mut Scanner<'_>, year_digits: usize) -> Option<(Date, bool)> {
    let year = text.sign() * text.number(4..=year_digits)?;
    let mut part = || if text.eat(b'-') { text.number(1..=2).map(Some) } else { Some(None) };
    let (month, day) = (part()?, part()?);
    Some((Date::new(year, month.unwrap_or(1), day.unwrap_or(1))?, day.is_some()))
}

/// Most dates and timestamps are written in one of a few ways, which are read without scanning.
#[inline]
fn read_usual(text: &[u8]) -> Option<(Date, i64)> {
    const USUAL: &str = "yyyy-MM-dd HH:mm:ss.SSSSSS";
    static BY_LENGTH: LazyLock<[Option<Pattern>; USUAL.len() + 1]> = LazyLock::new(|| {
        std::array::from_fn(|len| matches!(len, 10 | 16 | 19 | 21..).then(|| Pattern::new(&USUAL[..len], true).ok())?)
    });
    BY_LENGTH.get(text.len())?.as_ref()?.read_by_template(text)
}

/// Days since 1970. Anything after the day and a space or a `T` is ignored.
pub fn parse_date(text: &[u8]) -> Option<i32> {
    if let Some((date, _)) = read_usual(text) {
        return Some(date.days() as i32);
    }
    let mut text = Scanner(trim(text));
    let (date, has_day) = scan_date(&mut text, 7)?;
    (text.is_done() || has_day && (text.eat(b' ') || text.eat(b'T'))).then(|| date.days().try_into().ok())?
}

/// A timestamp's text, taken apart.
pub struct Stamp {
    /// A time of day may stand alone.
    pub date: Option<Date>,
    pub time: i64,
    pub zone: Option<TimeZone>,
}

impl Stamp {
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        read_usual(text).map(|(date, time)| Self { date: Some(date), time, zone: None }).or_else(|| Self::scan(text))
    }

    fn scan(text: &[u8]) -> Option<Self> {
        let mut text = Scanner(trim(text));
        let mut stamp = Self { date: None, time: 0, zone: None };
        if !text.eat(b'T') && !text.0.iter().take(3).any(|byte| *byte == b':') {
            let (date, has_day) = scan_date(&mut text, 6)?;
            stamp.date = Some(date);
            if text.is_done() {
                return Some(stamp);
            }
            (has_day && (text.eat(b' ') || text.eat(b'T'))).then_some(())?;
        }
        for (unit, limit) in [(HOUR, 24), (MINUTE, 60), (SECOND, 60)] {
            stamp.time += unit * text.number(1..=2).filter(|value| *value < limit)?;
            if text.is_done() {
                return Some(stamp);
            }
            (unit == SECOND || text.eat(b':')).then_some(())?;
        }
        if text.eat(b'.') {
            stamp.time += micros_of_fraction(text.digits());
        }
        if !text.is_done() {
            stamp.zone = Some(parse_time_zone(str::from_utf8(text.0).ok()?.trim())?);
        }
        Some(stamp)
    }

    fn instant_in(&self, zone: &impl Zone) -> Option<i64> {
        let today = || Date::from_days(to_local(zone, jiff::Timestamp::now().as_microsecond()).div_euclid(DAY));
        to_instant(zone, self.date.unwrap_or_else(today).at(self.time)?)
    }
}

/// Digits after the sixth are dropped.
pub(crate) fn micros_of_fraction(digits: &[u8]) -> i64 {
    (0..6).fold(0, |micros, at| micros * 10 + digits.get(at).map_or(0, |digit| i64::from(digit - b'0')))
}

/// Microseconds since the epoch. `zone` serves if the text names none.
pub fn parse_timestamp(text: &[u8], zone: &impl Zone) -> Option<i64> {
    let stamp = Stamp::parse(text)?;
    match &stamp.zone {
        Some(own) => stamp.instant_in(own),
        None => stamp.instant_in(zone),
    }
}

/// A zone in the text is ignored.
pub fn parse_timestamp_ntz(text: &[u8]) -> Option<i64> {
    let stamp = Stamp::parse(text)?;
    stamp.date?.at(stamp.time)
}

/// The value of `epoch`, `now`, `today`, `tomorrow` or `yesterday` as a date or timestamp.
pub(crate) fn special_value(context: &Context, text: &[u8], data_type: &DataType) -> Option<i64> {
    let zone = &context.settings.time_zone;
    let now = to_local(zone, context.now);
    let midnight = now - now.rem_euclid(DAY);
    let mut text = Scanner(trim(text));
    let word = text.word().to_ascii_lowercase();
    // A zone may follow, and is ignored.
    (text.is_done() || word != b"now" && parse_time_zone(str::from_utf8(trim(text.0)).ok()?).is_some()).then_some(())?;
    let local = match word.as_slice() {
        b"epoch" => return Some(0),
        b"now" if *data_type == DataType::Timestamp => return Some(context.now),
        b"now" => now,
        b"today" => midnight,
        b"tomorrow" => midnight + DAY,
        b"yesterday" => midnight - DAY,
        _ => return None,
    };
    match data_type {
        DataType::Date => Some(local.div_euclid(DAY)),
        DataType::Timestamp => to_instant(zone, local),
        _ => Some(local),
    }
}

pub fn write_date(out: &mut Vec<u8>, days: i64) {
    out.extend_from_slice(date_text(&mut [0; END], days));
}

/// Writes a date that stops at `end`, and returns where it starts.
#[inline(always)]
fn put_date(buffer: &mut Buffer, end: usize, days: i64) -> usize {
    let Date { year, month, day } = Date::from_days(days);
    let is_usual = (0..10_000).contains(&year);
    let [c1, c2, y1, y2, m1, m2, d1, d2] = if is_usual {
        let pairs = [year as u32 / 100, year as u32 % 100, month as u32, day as u32].map(two_digits);
        pairs.as_flattened().try_into().expect("four pairs")
    } else {
        eight_digits((month * 100 + day) as u32)
    };
    buffer[end - 10..end - 2].copy_from_slice(&[c1, c2, y1, y2, b'-', m1, m2, b'-']);
    buffer[end - 2..end].copy_from_slice(&[d1, d2]);
    if is_usual {
        return end - 10;
    }
    let start = put_digits(buffer, end - 6, year.unsigned_abs(), 4);
    put_sign(buffer, start, if year < 0 { b'-' } else { b'+' }, true)
}

#[inline]
pub(crate) fn date_text(buffer: &mut Buffer, days: i64) -> &[u8] {
    let start = put_date(buffer, END, days);
    &buffer[start..]
}

/// What a clock shows, with as much of the fraction as is not zero.
#[inline]
pub(crate) fn local_time_text(buffer: &mut Buffer, local: i64) -> &[u8] {
    let (seconds, micros) = ((local.rem_euclid(DAY) / SECOND) as u32, local.rem_euclid(SECOND) as u32);
    let [.., h1, h2, m1, m2, s1, s2] = eight_digits(seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60);
    let fraction = eight_digits(micros);
    buffer[END - 8..].copy_from_slice(&fraction);
    buffer[END - 16..END - 6].copy_from_slice(&[b' ', h1, h2, b':', m1, m2, b':', s1, s2, b'.']);
    let zeros = (u64::from_le_bytes(fraction) ^ u64::from_le_bytes([b'0'; 8])).leading_zeros() as usize / 8;
    let start = put_date(buffer, END - 16, local.div_euclid(DAY));
    &buffer[start..END - zeros.min(7)]
}

pub(crate) fn write_fraction(out: &mut Vec<u8>, micros: u64) {
    if micros != 0 {
        out.push(b'.');
        write_padded(out, micros, 6);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}
