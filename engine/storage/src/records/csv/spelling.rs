//! Numbers and dates as people and spreadsheets spell them, rewritten as Spark reads them.

use std::io::Write;

use sinter_core::Datum;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const MISSING: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "null", "none", "\\n"];
/// The years 69 to 99 are in the last century, as in POSIX.
const FIRST_OLD_YEAR: u32 = 69;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    Spark,
    /// With this decimal mark, and perhaps with groups of thousands.
    Number(char),
    /// `day_first` settles dates whose first two numbers could each be the month.
    Date {
        day_first: bool,
    },
}

impl Spelling {
    /// What `read` makes of the standard spelling of `text`, if it is spelled this way.
    pub fn with_standard<T>(self, text: &[u8], read: impl FnOnce(Datum<'_>) -> T) -> Option<T> {
        let mut room = [0; 64];
        let mut out = &mut room[..];
        match (self, str::from_utf8(text).map(str::trim)) {
            (Self::Spark, _) => return Some(read(Datum::Bytes(text))),
            (_, Ok(text)) if MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)) => {
                return Some(read(Datum::Null));
            }
            (Self::Number(mark), text) => number(text.ok()?, mark, &mut out)?,
            (Self::Date { day_first }, text) => date(text.ok()?, day_first, &mut out)?,
        }
        let len = 64 - out.len();
        Some(read(Datum::Bytes(&room[..len])))
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Such as a postal code or a telephone number, which would lose its zeros or its plus as a number.
#[inline]
pub(super) fn is_code(text: &[u8]) -> bool {
    const SHORTEST_PHONE: usize = 8;
    match text {
        [b'+', digits @ ..] => digits.len() >= SHORTEST_PHONE && digits.iter().all(u8::is_ascii_digit),
        _ => matches!(text, [b'0', b'0'..=b'9', ..]),
    }
}

fn number(text: &str, mark: char, out: &mut &mut [u8]) -> Option<()> {
    (!is_code(text.as_bytes())).then_some(())?;
    let (sign, text) = match (
        text.strip_prefix(['-', '−']).or(text.strip_suffix('-')),
        text.strip_prefix('(').and_then(|text| text.strip_suffix(')')),
    ) {
        (Some(text), _) | (_, Some(text)) => ("-", text),
        _ => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let is_gap = |gap: char| matches!(gap, '.' | ',' | ' ' | '\'' | '’' | '\u{a0}' | '\u{202f}');
    let gap = whole.chars().find(|gap| is_gap(*gap));
    let (first, mut groups) = gap
        .and_then(|gap| whole.split_once(gap))
        .map_or((whole, None), |(first, rest)| (first, gap.map(|gap| rest.split(gap))));
    let is_grouped = groups.clone().is_none_or(|mut groups| {
        first.len() <= 3 && first != "0" && groups.all(|group| group.len() == 3 && is_digits(group))
    });
    (is_grouped && (is_digits(first) || (whole.is_empty() && fraction.is_some())) && !is_code(first.as_bytes()))
        .then_some(())?;
    fraction.is_none_or(is_digits).then_some(())?;
    write!(out, "{sign}{first}").ok()?;
    groups.iter_mut().flatten().try_for_each(|group| out.write_all(group.as_bytes())).ok()?;
    write!(out, "{}{}{exponent}", fraction.map_or("", |_| "."), fraction.unwrap_or_default()).ok()
}

fn date(text: &str, day_first: bool, out: &mut &mut [u8]) -> Option<()> {
    let is_gap = |gap: char| matches!(gap, '/' | '-' | '.' | ',' | ' ');
    let (mut parts, mut rest) = ([""; 3], text);
    for (index, part) in parts.iter_mut().enumerate() {
        let is_word = rest.starts_with(char::is_alphabetic);
        (*part, rest) = rest.split_at(
            rest.find(|next: char| if is_word { !next.is_alphabetic() } else { !next.is_ascii_digit() })
                .unwrap_or(rest.len()),
        );
        if index < 2 {
            let ordinal = ["st", "nd", "rd", "th"].iter().find_map(|suffix| rest.strip_prefix(suffix));
            rest = ordinal.unwrap_or(rest).strip_prefix(is_gap)?.trim_start_matches(' ');
        }
    }
    let named = |part: &str| {
        let starts = |month: &&str| {
            part.len() >= 3 && month.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part))
        };
        MONTHS.iter().position(starts).map(|month| month as u32 + 1)
    };
    let number = |part: &str| part.parse::<u32>().ok().filter(|_| part.len() <= 2);
    // Points stand between day and month in that order wherever they are used.
    let is_dotted = text[parts[0].len()..].starts_with('.');
    let (year, month, day) = match parts {
        [year, month, day] if year.len() == 4 && is_digits(year) => (year, named(month).or(number(month))?, day),
        [month, day, year] | [day, month, year] if let Some(month) = named(month) => (year, month, day),
        // Such as a version number.
        [day, month, year] if is_dotted && day.len() + month.len() + year.len() < 6 => return None,
        [day, month, year] if day_first || is_dotted => (year, number(month)?, day),
        [month, day, year] => (year, number(month)?, day),
    };
    let year = match (year.len(), year.parse::<u32>().ok()?) {
        (2, year) => year + if year < FIRST_OLD_YEAR { 2000 } else { 1900 },
        (4, year) => year,
        _ => return None,
    };
    write!(out, "{year:04}-{month:02}-{:02}", number(day)?).ok()?;
    if rest.is_empty() { Some(()) } else { time(rest.strip_prefix([' ', 'T', ','])?.trim_start(), out) }
}

fn time(text: &str, out: &mut &mut [u8]) -> Option<()> {
    let (clock, half) = text.split_at_checked(text.len().saturating_sub(2))?;
    let afternoon = ["am", "pm"].iter().position(|name| name.eq_ignore_ascii_case(half));
    let (hour, rest) = if afternoon.is_some() { clock.trim_end() } else { text }.split_once(':')?;
    let hour = match (hour.parse::<usize>().ok()?, afternoon) {
        (hour @ 1..=12, Some(afternoon)) => hour % 12 + 12 * afternoon,
        (hour, afternoon) => afternoon.is_none().then_some(hour)?,
    };
    write!(out, " {hour:02}:{rest}").ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standard(spelling: Spelling, text: &str) -> String {
        let show = |value: Datum<'_>| {
            if value.is_null() { "NULL".into() } else { String::from_utf8_lossy(value.bytes()).into() }
        };
        spelling.with_standard(text.as_bytes(), show).unwrap_or("no".into())
    }

    #[test]
    fn numbers() {
        let cases = ["1.234,5", "1,234", "−1 234 567", "(12,5)", "1.23", "0.123", "007", "1,5E3", "N/A"];
        let read = |mark| cases.map(|text| standard(Spelling::Number(mark), text));
        assert_eq!(read(','), ["1234.5", "1.234", "-1234567", "-12.5", "no", "no", "no", "1.5E3", "NULL"]);
        assert_eq!(read('.'), ["no", "1234", "-1234567", "no", "1.23", "0.123", "no", "no", "NULL"]);
    }

    #[test]
    fn dates() {
        let cases = [
            "1/2/2024",
            "1.2.2024",
            "2024/2/1",
            "Feb 1st, 2024",
            "1-FEB-99",
            "1/2/24 12:05 AM",
            "1.2.10",
            "1/2/2024 x",
        ];
        let days =
            ["2024-01-02", "2024-02-01", "2024-02-01", "2024-02-01", "1999-02-01", "2024-01-02 00:05", "no", "no"];
        assert_eq!(cases.map(|text| standard(Spelling::Date { day_first: false }, text)), days);
    }
}
