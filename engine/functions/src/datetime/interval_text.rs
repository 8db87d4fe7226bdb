//! Intervals as literals and casts spell them.

use std::io::Write;

use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType, DayTimeField, Error, Result, YearMonthField, error};

use super::calendar::{DAY, HOUR, MINUTE, SECOND};
use super::text::{micros_of_fraction, write_fraction};
use crate::cast::parse::{Scanner, trim};
use crate::cast::text::write_padded;

/// One field of an ANSI interval: its name, its size in months or microseconds, and what stands before it.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub name: &'static str,
    pub unit: i64,
    separator: u8,
}

static YEAR_MONTH: [Part; 2] =
    [Part { name: "YEAR", unit: 12, separator: 0 }, Part { name: "MONTH", unit: 1, separator: b'-' }];
static DAY_TIME: [Part; 4] = [
    Part { name: "DAY", unit: DAY, separator: 0 },
    Part { name: "HOUR", unit: HOUR, separator: b' ' },
    Part { name: "MINUTE", unit: MINUTE, separator: b':' },
    Part { name: "SECOND", unit: SECOND, separator: b':' },
];

/// The fields of an ANSI interval type, largest first.
pub(crate) fn parts(data_type: &DataType) -> &'static [Part] {
    match *data_type {
        DataType::YearMonthInterval(start, end) => &YEAR_MONTH[start as usize..=end as usize],
        DataType::DayTimeInterval(start, end) => &DAY_TIME[start as usize..=end as usize],
        _ => &[],
    }
}

/// The size of an ANSI interval type's last field.
pub(crate) fn last_unit(data_type: &DataType) -> i64 {
    parts(data_type).last().map_or(1, |part| part.unit)
}

/// The type of the one field that a unit, in lower case and singular, counts toward.
pub(crate) fn type_of_unit(unit: &[u8]) -> Option<DataType> {
    let field = match unit {
        b"year" => return Some(DataType::YearMonthInterval(YearMonthField::Year, YearMonthField::Year)),
        b"month" => return Some(DataType::YearMonthInterval(YearMonthField::Month, YearMonthField::Month)),
        b"week" | b"day" => DayTimeField::Day,
        b"hour" => DayTimeField::Hour,
        b"minute" => DayTimeField::Minute,
        b"second" | b"millisecond" | b"microsecond" => DayTimeField::Second,
        _ => return None,
    };
    Some(DataType::DayTimeInterval(field, field))
}

pub(crate) fn invalid(text: &[u8], wanted: impl std::fmt::Display) -> Error {
    error!("INVALID_INTERVAL_FORMAT", "'{}' is not a valid {wanted}.", String::from_utf8_lossy(text))
}

/// Reads `1 02:03` or `INTERVAL '1 02:03' DAY TO MINUTE` as months or microseconds.
pub fn parse_ansi(text: &[u8], data_type: &DataType) -> Option<i64> {
    let text = trim(text).to_ascii_lowercase();
    let (mut text, parts) = (Scanner(&text), parts(data_type));
    let is_literal = text.word() == b"interval";
    let mut sign = 1;
    if is_literal {
        text.spaces().then_some(())?;
        sign = text.sign();
        text.eat(b'\'').then_some(())?;
    }
    sign *= text.sign();
    let mut total = i128::from(text.number(1..=18)?) * i128::from(parts.first()?.unit);
    for pair in parts.windows(2) {
        text.eat(pair[1].separator).then_some(())?;
        let digits = if pair[1].unit == 1 { 1..=18 } else { 1..=2 };
        total += i128::from(text.number(digits).filter(|value| *value < pair[0].unit / pair[1].unit)? * pair[1].unit);
    }
    if last_unit(data_type) == SECOND && text.eat(b'.') {
        total += i128::from(micros_of_fraction(Some(text.digits()).filter(|digits| (1..=9).contains(&digits.len()))?));
    }
    if is_literal {
        (text.eat(b'\'') && text.spaces()).then_some(())?;
        let words = text.0.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.eq(data_type.to_string().split(' ').skip(1).map(str::as_bytes)).then_some(())?;
    } else {
        text.is_done().then_some(())?;
    }
    Some(total * i128::from(sign))
        .filter(|total| data_type.range().is_some_and(|range| range.contains(*total)))
        .map(|total| total as i64)
}

/// Reads `1 year 2 days`, and gives the type of each unit that it names.
pub(crate) fn parse_units(source: &[u8]) -> Result<(CalendarInterval, Vec<DataType>)> {
    let lower = trim(source).to_ascii_lowercase();
    let mut text =
        Scanner(lower.strip_prefix(b"interval").filter(|rest| trim(rest).len() < rest.len()).unwrap_or(&lower));
    let (mut interval, mut types) = (CalendarInterval::default(), Vec::new());
    while types.is_empty() || !text.is_done() {
        types.push(add_unit(&mut text, &mut interval).ok_or_else(|| invalid(source, "interval"))?);
    }
    Ok((interval, types))
}

fn add_unit(text: &mut Scanner<'_>, interval: &mut CalendarInterval) -> Option<DataType> {
    text.spaces();
    let sign = text.sign();
    text.spaces();
    let whole = text.digits();
    let fraction = text.eat(b'.').then(|| text.digits());
    let count = if whole.is_empty() { 0 } else { sign * str::from_utf8(whole).ok()?.parse::<i64>().ok()? };
    (whole.len() + fraction.map_or(0, <[u8]>::len) > 0 && text.spaces()).then_some(())?;
    let word = text.word();
    let unit = word.strip_suffix(b"s").unwrap_or(word);
    let allows_fraction = fraction.is_none_or(|digits| digits.is_empty() || unit == b"second" && digits.len() <= 9);
    (allows_fraction && (text.spaces() || text.is_done())).then_some(())?;
    let add = |total: i32, factor: i64| i32::try_from(count.checked_mul(factor)?).ok()?.checked_add(total);
    match unit {
        b"year" | b"month" => interval.months = add(interval.months, if unit == b"year" { 12 } else { 1 })?,
        b"week" | b"day" => interval.days = add(interval.days, if unit == b"week" { 7 } else { 1 })?,
        _ => {
            let size = match unit {
                b"millisecond" => 1000,
                b"microsecond" => 1,
                _ => last_unit(&type_of_unit(unit)?),
            };
            let micros = count.checked_mul(size)?.checked_add(sign * fraction.map_or(0, micros_of_fraction))?;
            interval.micros = interval.micros.checked_add(micros)?;
        }
    }
    type_of_unit(unit)
}

/// Such as `INTERVAL '1 02:03' DAY TO MINUTE`.
pub(crate) fn write_ansi(out: &mut Vec<u8>, value: i64, data_type: &DataType) {
    out.extend_from_slice(if value < 0 { b"INTERVAL '-" } else { b"INTERVAL '" });
    let (mut rest, parts) = (value.unsigned_abs(), parts(data_type));
    for (index, part) in parts.iter().enumerate() {
        out.extend((index > 0).then_some(part.separator));
        write_padded(out, rest / part.unit as u64, if (SECOND..DAY).contains(&part.unit) { 2 } else { 1 });
        rest %= part.unit as u64;
    }
    if last_unit(data_type) == SECOND {
        write_fraction(out, rest);
    }
    let _ = match parts {
        [first, .., last] => write!(out, "' {} TO {}", first.name, last.name),
        _ => write!(out, "' {}", parts[0].name),
    };
}

/// Such as `1 years 2 days 3.5 seconds`.
pub(crate) fn write_calendar(out: &mut Vec<u8>, interval: CalendarInterval) {
    let (start, months, micros) = (out.len(), i64::from(interval.months), interval.micros);
    let counts = [months / 12, months % 12, interval.days.into(), micros / HOUR, micros % HOUR / MINUTE];
    for (count, unit) in counts.into_iter().zip(["years", "months", "days", "hours", "minutes"]) {
        if count != 0 {
            let _ = write!(out, "{count} {unit} ");
        }
    }
    let rest = micros % MINUTE;
    if rest == 0 && out.len() > start {
        out.pop();
        return;
    }
    out.extend((rest < 0).then_some(b'-'));
    write_padded(out, (rest / SECOND).unsigned_abs(), 1);
    write_fraction(out, (rest % SECOND).unsigned_abs());
    out.extend_from_slice(b" seconds");
}
