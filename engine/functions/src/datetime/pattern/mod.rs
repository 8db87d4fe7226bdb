//! Java's date and time patterns, as far as Spark allows them.

mod format;
mod parse;
mod template;
mod zone_names;

use sinter_core::{Error, Result, error};

pub use parse::Parsed;

/// A pattern such as `yyyy-MM-dd HH:mm`, ready to write or read with.
#[derive(Clone, Debug)]
pub struct Pattern {
    elements: Vec<Element>,
    template: Option<template::Template>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Era,
    Year,
    YearOfEra,
    Quarter,
    Month,
    Day,
    DayOfYear,
    Weekday,
    /// The day of the month modulo seven, from 1.
    AlignedWeekday,
    ModifiedJulianDay,
    Afternoon,
    Hour,
    HourFromOne,
    HalfDayHour,
    HalfDayHourFromOne,
    Minute,
    Second,
    Nanosecond,
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sign {
    Never,
    IfNegative,
    /// Also a plus before more digits than the least.
    IfLong,
}

#[derive(Clone, Copy, Debug)]
struct Number {
    field: Field,
    least: usize,
    most: usize,
    sign: Sign,
    /// The digits to leave for the numbers of fixed width that follow directly.
    reserved: usize,
}

#[derive(Clone, Debug)]
enum Element {
    Literal(Vec<u8>),
    Optional(Vec<Element>),
    Number(Number),
    TwoDigitYear(Field),
    Name {
        field: Field,
        full: bool,
    },
    Fraction(usize),
    /// The count of `X`, and what stands for zero.
    Offset(usize, &'static str),
    GmtOffset {
        full: bool,
    },
    ZoneId,
    ZoneName {
        full: bool,
        seasonal: bool,
    },
}

const DEEPEST_OPTIONAL: usize = 100;

impl Pattern {
    pub fn new(text: &str, parsing: bool) -> Result<Self> {
        let (mut sections, mut rest) = (vec![Vec::new()], text.as_bytes());
        let has_era = text.split('\'').step_by(2).any(|unquoted| unquoted.contains('G'));
        while let Some(&first) = rest.first() {
            let mut length = 1;
            let element = match first {
                b'[' if sections.len() <= DEEPEST_OPTIONAL => {
                    sections.push(Vec::new());
                    None
                }
                b']' if sections.len() > 1 => sections.pop().map(finished).map(Element::Optional),
                b'[' | b']' | b'{' | b'}' | b'#' => return Err(refusal(text)),
                b'\'' => {
                    let literal;
                    (literal, length) = quoted(rest).ok_or_else(|| refusal(text))?;
                    Some(Element::Literal(literal))
                }
                _ if first.is_ascii_alphabetic() => {
                    length = rest.iter().take_while(|letter| **letter == first).count();
                    let element = letters(first, length, has_era).filter(|_| !parsing || !b"EFqQ".contains(&first));
                    Some(element.ok_or_else(|| refusal(text))?)
                }
                _ => Some(Element::Literal(vec![first])),
            };
            sections.last_mut().expect("the outermost section").extend(element);
            rest = &rest[length..];
        }
        let close = |inner: Vec<Element>, mut outer: Vec<Element>| {
            outer.push(Element::Optional(finished(inner)));
            outer
        };
        let elements = finished(sections.into_iter().rev().reduce(close).unwrap_or_default());
        Ok(Self { template: template::Template::of(&elements), elements })
    }
}

/// The text of a quotation, and how long it is with its quotes.
fn quoted(pattern: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (mut text, mut at) = (Vec::new(), 1);
    loop {
        match pattern[at..] {
            [b'\'', b'\'', ..] => at += 1,
            [b'\'', ..] => return Some((if at == 1 { vec![b'\''] } else { text }, at + 1)),
            _ => {}
        }
        text.push(*pattern.get(at)?);
        at += 1;
    }
}

fn finished(mut elements: Vec<Element>) -> Vec<Element> {
    let mut following = 0;
    for element in elements.iter_mut().rev() {
        following = match element {
            Element::Number(number) if number.least == number.most => following + number.least,
            Element::TwoDigitYear(_) => following + 2,
            Element::Fraction(1) => following + 1,
            Element::Number(number) => {
                number.reserved = following;
                0
            }
            _ => 0,
        };
    }
    elements
}

fn letters(letter: u8, count: usize, has_era: bool) -> Option<Element> {
    let number = |field, least, most, sign| Element::Number(Number { field, least, most, sign, reserved: 0 });
    let field = match letter {
        b'G' => Field::Era,
        b'y' if has_era => Field::YearOfEra,
        b'y' => Field::Year,
        b'Q' | b'q' => Field::Quarter,
        b'M' | b'L' => Field::Month,
        b'd' => Field::Day,
        b'D' => Field::DayOfYear,
        b'E' => Field::Weekday,
        b'F' => Field::AlignedWeekday,
        b'g' => Field::ModifiedJulianDay,
        b'a' => Field::Afternoon,
        b'H' => Field::Hour,
        b'k' => Field::HourFromOne,
        b'K' => Field::HalfDayHour,
        b'h' => Field::HalfDayHourFromOne,
        b'm' => Field::Minute,
        b's' => Field::Second,
        _ => Field::Offset,
    };
    Some(match (letter, count) {
        (b'G' | b'E', 1..=4) | (b'Q' | b'q' | b'M' | b'L', 3 | 4) | (b'a', 1) => {
            Element::Name { field, full: count == 4 }
        }
        (b'y', 2) => Element::TwoDigitYear(field),
        (b'y', 4..=6) => number(field, count, 18, Sign::IfLong),
        (b'y', 1 | 3) | (b'g', ..=18) | (b'D' | b'F', 1) => number(field, count, 18, Sign::IfNegative),
        (b'D', 2 | 3) => number(field, count, 3, Sign::Never),
        (b'Q' | b'q' | b'M' | b'L' | b'd' | b'H' | b'k' | b'K' | b'h' | b'm' | b's', 1 | 2) => {
            number(field, count, if count == 1 { 18 } else { 2 }, Sign::Never)
        }
        (b'S', ..=9) => Element::Fraction(count),
        (b'V', 2) => Element::ZoneId,
        (b'z', ..=4) | (b'v', 1 | 4) => Element::ZoneName { full: count == 4, seasonal: letter == b'z' },
        (b'O', 1 | 4) | (b'Z', 4) => Element::GmtOffset { full: count == 4 },
        (b'X', ..=5) | (b'Z', 5) => Element::Offset(count, "Z"),
        (b'x', ..=5) => Element::Offset(count, ["+00", "+0000", "+00:00", "+0000", "+00:00"][count - 1]),
        (b'Z', ..=3) => Element::Offset(2, "+0000"),
        _ => return None,
    })
}

/// Spark names the error differently if its versions before 3.0 took the pattern.
fn refusal(pattern: &str) -> Error {
    let unquoted: String = pattern.split('\'').step_by(2).collect();
    let mut letters = unquoted.chars().filter(char::is_ascii_alphabetic);
    let was_valid = letters.all(|letter| "GyMdkHmsSEDFwWahKzZYuXLec".contains(letter))
        && !unquoted.contains("XXXX")
        && pattern.matches('\'').count().is_multiple_of(2);
    let condition = match was_valid {
        true => "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION",
        false if unquoted.contains(['A', 'n', 'N', 'p']) => "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER",
        false if unquoted.to_lowercase().contains("qqqqq") => "INVALID_DATETIME_PATTERN.LENGTH",
        false => "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
    };
    error!(
        condition,
        "'{pattern}' is not a date and time pattern that can be used here. An example is 'yyyy-MM-dd HH:mm:ss'."
    )
}

impl Field {
    /// The value of the first name, and the names.
    fn names(self, full: bool) -> (i64, &'static [&'static str]) {
        match self {
            Self::Era if full => (0, &["Before Christ", "Anno Domini"]),
            Self::Era => (0, &["BC", "AD"]),
            Self::Quarter if full => (1, &["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"]),
            Self::Quarter => (1, &["Q1", "Q2", "Q3", "Q4"]),
            Self::Month => (1, &super::MONTHS),
            Self::Weekday => (0, &super::WEEKDAYS),
            _ => (0, &["AM", "PM"]),
        }
    }
}

fn shortened(name: &str, full: bool) -> &[u8] {
    &name.as_bytes()[..if full { name.len() } else { name.len().min(3) }]
}
