//! The layout of a CSV file whose options are not given: its separator, its header, and what stands above that.

use bumpalo::Bump;
use sinter_core::{Datum, HashMap, Options, Result, Settings};
use sinter_functions::csv::{CsvOptions, RecordEnd};

use super::spelling::Spelling;

/// Where two fit equally well, the earlier is the less likely to stand within values.
const SEPARATORS: [&str; 4] = ["\t", ";", "|", ","];
const SAMPLED_RECORDS: usize = 200;
const MOST_TITLE_RECORDS: usize = 30;

type Sample = Vec<Vec<Vec<u8>>>;

pub(super) struct Sniffed {
    /// The given options, and values for the missing ones.
    pub options: Options,
    /// How many records stand above the table.
    pub titles: usize,
}

/// The first records of `text`, without blank lines and comments.
pub(super) fn sample(text: &[u8], options: &CsvOptions) -> Sample {
    let (arena, mut records) = (Bump::new(), Sample::new());
    let mut text = text;
    while !text.is_empty() && records.len() < SAMPLED_RECORDS {
        let line = &text[..memchr::memchr2(b'\n', b'\r', text).map_or(text.len(), |end| end + 1)];
        if line.iter().all(|byte| *byte <= b' ') || Some(line[0]) == options.comment {
            text = &text[line.len()..];
            continue;
        }
        let mut fields = Vec::new();
        text = options.split(&arena, text, RecordEnd::LineBreak, |field| {
            fields.push(if field.is_null() { Vec::new() } else { field.bytes().to_vec() })
        });
        records.push(fields);
    }
    records
}

/// The commonest count of fields, and the share of the records that have it.
fn usual_width(records: &Sample) -> (usize, f64) {
    let mut counts = HashMap::<usize, usize>::default();
    records.iter().for_each(|record| *counts.entry(record.len()).or_default() += 1);
    // Titles and notes have one field, and may outnumber the rows of a short table.
    let usual = counts.into_iter().max_by_key(|&(width, count)| (width > 1, count, width));
    usual.map_or((1, 0.0), |(width, count)| (width, count as f64 / records.len() as f64))
}

fn filled(record: &[Vec<u8>]) -> usize {
    record.iter().filter(|field| !field.is_empty()).count()
}

fn with(options: &Options, name: &str, value: &str) -> Options {
    let mut options = options.clone();
    options.set(name, value);
    options
}

/// The separator that cuts the most records alike. `None` if the file has one column.
fn best_separator(text: &[u8], options: &Options, settings: &Settings) -> Result<Option<&'static str>> {
    let mut best = (None, 0.0);
    for separator in SEPARATORS {
        let records = sample(text, &CsvOptions::new(&with(options, "sep", separator), settings)?);
        let (width, share) = usual_width(&records);
        let cut = records.iter().filter(|record| record.len() > 1).count();
        // A separator that is not in the header stands within values.
        let is_in_header = records.iter().find(|record| record.len() > 1).is_some_and(|first| {
            records[0].len() > 1
                || (cut > 1 && first.iter().any(|field| !is_value(field) && !field.is_empty()) && share > 0.3)
        });
        let score = share + cut as f64 / records.len() as f64;
        if width > 1 && is_in_header && score > best.1 {
            best = (Some(separator), score);
        }
    }
    Ok(best.0)
}

/// What plainly separates the fields of a file whose first record has no comma.
pub(super) fn other_separator(text: &[u8], options: &Options, settings: &Settings) -> Result<Option<&'static str>> {
    let Some(separator) = best_separator(text, options, settings)?.filter(|separator| *separator != ",") else {
        return Ok(None);
    };
    let records = sample(text, &CsvOptions::new(&with(options, "sep", separator), settings)?);
    Ok((usual_width(&records).1 >= 0.8).then_some(separator))
}

/// Whether a field reads as a number, a date or a truth value.
pub(super) fn is_value(field: &[u8]) -> bool {
    let spellings = [Spelling::Number('.'), Spelling::Number(','), Spelling::Date { day_first: true }];
    let is_spelled =
        |spelling: Spelling| spelling.with_standard(field, |standard| standard != Datum::Null) == Some(true);
    spellings.into_iter().any(is_spelled) || field.eq_ignore_ascii_case(b"true") || field.eq_ignore_ascii_case(b"false")
}

pub(super) fn sniff(text: &[u8], given: &Options, settings: &Settings) -> Result<Sniffed> {
    let mut options = given.clone();
    let suggest = |options: &mut Options, name: &str, value: &str| {
        if given.get(name).is_none() {
            options.set(name, value);
        }
    };
    let occurs = |pattern: &[u8]| {
        memchr::memmem::find_iter(text, pattern).any(|at| !b",;\t|\r\n".contains(text.get(at + 2).unwrap_or(&b'\n')))
    };
    suggest(&mut options, "escape", if occurs(b"\\\"") && !occurs(b"\"\"") { "\\" } else { "\"" });
    for name in ["ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace", "inferSchema"] {
        suggest(&mut options, name, "true");
    }
    // Excel reads the separator from a first line of this form.
    let announced = match text.strip_prefix(b"\"").unwrap_or(text) {
        [b's', b'e', b'p', b'=', separator, b'"' | b'\r' | b'\n', ..] if separator.is_ascii() => {
            Some(char::from(*separator).to_string())
        }
        _ => None,
    };
    if given.get("delimiter").is_none() {
        let separator =
            best_separator(text, &options, settings)?.unwrap_or(if is_decimal_column(text) { ";" } else { "," });
        suggest(&mut options, "sep", announced.as_deref().unwrap_or(separator));
    }
    let records = sample(text, &CsvOptions::new(&options, settings)?);
    let first = usize::from(announced.is_some()).min(records.len());
    let fullest = records[first..].iter().map(|record| filled(record)).max().unwrap_or(0);
    let is_title = |record: &&Vec<Vec<u8>>| {
        let is_note = record[0].starts_with(b"# ") || (filled(record) == 1 && record.len() < usual_width(&records).0);
        is_note
            || filled(record) == 0
            || (fullest > 2 && filled(record) <= fullest / 2 && !record.iter().skip(2).any(|field| !field.is_empty()))
            || (fullest == 2 && filled(record) == 1 && !record[0].is_empty() && !is_value(&record[0]))
    };
    let titles = records[first..].iter().take_while(is_title).count();
    let titles = first + if titles <= MOST_TITLE_RECORDS && first + titles < records.len() { titles } else { 0 };
    let titles = titles + usize::from(groups_columns(&records[titles..]));
    suggest(&mut options, "header", if has_header(&records[titles..]) { "true" } else { "false" });
    Ok(Sniffed { options, titles })
}

/// Whether a file of one column holds numbers with decimal commas.
fn is_decimal_column(text: &[u8]) -> bool {
    let mut lines =
        text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty()).skip(1).take(SAMPLED_RECORDS);
    lines.all(is_value)
}

/// Whether the first record has merged cells that stand over several of the header's names.
fn groups_columns(records: &[Vec<Vec<u8>>]) -> bool {
    matches!(records, [groups, names, rest @ ..] if 2 * filled(groups) <= filled(names)
        && !groups.iter().chain(names).any(|name| !name.is_empty() && is_value(name))
        && heads_values(names, rest))
}

/// Names are text. Some may be numbers, such as years, if another heads a column of values.
fn has_header(records: &[Vec<Vec<u8>>]) -> bool {
    let Some((first, rest)) = records.split_first() else { return true };
    !first.iter().any(|name| is_value(name)) || heads_values(first, rest)
}

fn heads_values(names: &[Vec<u8>], rest: &[Vec<Vec<u8>>]) -> bool {
    names.iter().enumerate().any(|(index, name)| {
        let mut below = rest.iter().filter_map(|record| record.get(index)).filter(|field| !field.is_empty()).peekable();
        let is_name = Spelling::Number('.').with_standard(name, |_| ()).is_none() && !is_value(name);
        is_name && below.peek().is_some() && below.all(|field| is_value(field))
    })
}
