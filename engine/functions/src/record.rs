//! What JSON and CSV share, as functions and as files: modes, formats of dates and times, and schemas.

use jiff::tz::TimeZone;
use sinter_core::nested::Map;
use sinter_core::{DataType as T, Datum, Error, Field, MAX_PRECISION, Options, Result, Scalar, Settings, bail, error};

use crate::call::sql_name;
use crate::cast::parse::Digits;
use crate::coercion::{decimal_digits, tightest_type};
use crate::datetime::calendar::DAY;
use crate::datetime::text::{Stamp, parse_date, parse_timestamp, write_date};
use crate::datetime::zone::zone_named;
use crate::datetime::{Pattern, interval_text};
use crate::registry::Call;
use crate::{cast, evaluate};

/// What becomes of a record that is malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseMode {
    Permissive,
    DropMalformed,
    FailFast,
}

/// The options that JSON and CSV have in common.
#[derive(Clone)]
pub struct RecordOptions {
    pub mode: ParseMode,
    /// The column that is given the text of a malformed record.
    pub corrupt_column: String,
    pub zone: TimeZone,
    /// For dates, timestamps, and timestamps without a zone. A reader without one takes what a cast would.
    patterns: [Option<Pattern>; 3],
}

const PATTERNS: [(&str, Option<&str>); 3] = [
    ("dateFormat", None),
    ("timestampFormat", Some("yyyy-MM-dd'T'HH:mm:ss[.SSS][XXX]")),
    ("timestampNTZFormat", Some("yyyy-MM-dd'T'HH:mm:ss[.SSS]")),
];

impl RecordOptions {
    pub fn new(options: &Options, settings: &Settings, is_reading: bool) -> Result<Self> {
        if options.get("locale").is_some_and(|locale| !["en-us", "en"].contains(&&*locale.to_lowercase())) {
            return Err(Error::unsupported("any `locale` but en-US"));
        }
        let mode = match options.get("mode").unwrap_or_default().to_uppercase().as_str() {
            "FAILFAST" => ParseMode::FailFast,
            "DROPMALFORMED" => ParseMode::DropMalformed,
            _ => ParseMode::Permissive,
        };
        let zone =
            options.get("timeZone").map_or(Ok(settings.time_zone.clone()), |name| zone_named(name.as_bytes()))?;
        let [date, timestamp, local] = PATTERNS.map(|(name, written)| {
            options.get(name).or(written.filter(|_| !is_reading)).map(|text| Pattern::new(text, is_reading)).transpose()
        });
        let corrupt_column = options.get("columnNameOfCorruptRecord").unwrap_or("_corrupt_record").into();
        Ok(Self { mode, corrupt_column, zone, patterns: [date?, timestamp?, local?] })
    }

    /// Where `fields` has the column for malformed records.
    pub fn corrupt_position(&self, fields: &[Field]) -> Result<Option<usize>> {
        let position = fields.iter().position(|field| *field.name == *self.corrupt_column);
        if position.is_some_and(|position| fields[position].data_type != T::String) {
            bail!("INVALID_CORRUPT_RECORD_TYPE", "The column `{}` must be a string.", self.corrupt_column);
        }
        Ok(position)
    }

    pub(crate) fn has_date_pattern(&self) -> bool {
        self.patterns[0].is_some()
    }

    /// A date, timestamp or ANSI interval.
    pub fn parse_temporal(&self, text: &[u8], data_type: &T) -> Option<i64> {
        match (data_type, &self.patterns) {
            (T::Date, [Some(pattern), ..]) => Some(pattern.parse(text, &TimeZone::UTC)?.div_euclid(DAY)),
            (T::Date, _) => parse_date(text).map(i64::from),
            (T::Timestamp, [_, Some(pattern), _]) => pattern.parse(text, &self.zone),
            (T::Timestamp, _) => parse_timestamp(text, &self.zone),
            (T::TimestampNtz, [.., Some(pattern)]) => pattern.parse(text, &TimeZone::UTC),
            (T::TimestampNtz, _) => {
                Stamp::parse(text).filter(|stamp| stamp.zone.is_none()).and_then(|s| s.date?.at(s.time))
            }
            (T::YearMonthInterval(..) | T::DayTimeInterval(..), _) => interval_text::parse_ansi(text, data_type),
            _ => None,
        }
    }

    /// As a cast would, but dates and timestamps by their patterns.
    pub fn write_text(&self, out: &mut Vec<u8>, value: Datum<'_>, data_type: &T) -> Result<()> {
        match (data_type, &self.patterns) {
            (T::Date, [Some(pattern), ..]) => {
                return pattern.write(out, value.int().saturating_mul(DAY), &TimeZone::UTC);
            }
            (T::Date, _) => write_date(out, value.int()),
            (T::Timestamp, [_, Some(pattern), _]) => return pattern.write(out, value.int(), &self.zone),
            (T::TimestampNtz, [.., Some(pattern)]) => return pattern.write(out, value.int(), &TimeZone::UTC),
            (T::Decimal(_, scale), _) => cast::text::write_decimal_with_exponent(out, value.exact(), *scale),
            _ => cast::write_text(out, value, data_type, &self.zone),
        }
        Ok(())
    }

    /// The options of `from_json` or `from_csv`, which have no rows to drop.
    pub(crate) fn refuse_dropping(&self, name: &str) -> Result<()> {
        if self.mode == ParseMode::DropMalformed {
            bail!("PARSE_MODE_UNSUPPORTED", "`{name}` has the modes PERMISSIVE and FAILFAST, not DROPMALFORMED.");
        }
        Ok(())
    }
}

/// The error of [`ParseMode::FailFast`].
pub fn malformed_record(record: &[u8]) -> Error {
    const MOST_SHOWN: usize = 200;
    error!(
        "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
        "A record is malformed: {}. The mode PERMISSIVE gives NULLs instead.",
        String::from_utf8_lossy(&record[..record.len().min(MOST_SHOWN)])
    )
}

/// As Java's `BigDecimal` reads it, after any commas are dropped.
pub(crate) fn parse_decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    if text.contains(&b',') {
        return parse_decimal(&text.iter().copied().filter(|byte| *byte != b',').collect::<Vec<_>>(), precision, scale);
    }
    cast::parse::decimal(text, precision, scale).filter(|_| cast::parse::trim(text).len() == text.len())
}

/// The decimal type that holds a number as it is written, if there is one.
pub(crate) fn decimal_type(text: &[u8]) -> Option<T> {
    let text: Vec<u8> = text.iter().copied().filter(|byte| *byte != b',').collect();
    let number = Digits::parse(&text).filter(|_| cast::parse::trim(&text).len() == text.len())?;
    let (digits, point) = number.significant();
    let count = digits.count() as i64;
    let scale = u8::try_from(count - point).ok()?;
    let precision = u8::try_from(count.max(1)).ok()?.max(scale);
    (precision <= MAX_PRECISION).then_some(T::Decimal(precision, scale))
}

/// The type of a column of which flat values of both types have been seen.
pub(crate) fn merge_flat_types(a: &T, b: &T) -> T {
    tightest_type(a, b, false).unwrap_or_else(|| {
        if !a.is_numeric() || !b.is_numeric() {
            return T::String;
        }
        let ((p1, s1), (p2, s2)) = (decimal_digits(a), decimal_digits(b));
        let (whole, scale) = ((p1 - s1).max(p2 - s2), s1.max(s2));
        let is_exact = !a.is_floating() && !b.is_floating() && whole + scale <= MAX_PRECISION;
        if is_exact { T::Decimal(whole + scale, scale) } else { T::Double }
    })
}

/// Spark's `sql` of a type, such as `STRUCT<a: ARRAY<INT>>`.
pub fn type_in_sql(data_type: &T) -> String {
    data_type.to_sql(|name| {
        let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain { name.to_string() } else { format!("`{}`", name.replace('`', "``")) }
    })
}

impl Call<'_> {
    /// An argument, if there is one, that is a constant map of strings.
    pub(crate) fn options(&self, index: usize) -> Result<Options> {
        let Some(map) = self.args.get(index) else { return Ok(Options::default()) };
        match map.data_type() {
            T::Map(key, value, _) if map.is_constant() && (**key != T::String || **value != T::String) => {
                let found = sql_name(map.data_type());
                bail!("INVALID_OPTIONS.NON_STRING_TYPE", "Options must be a map of strings to strings, not {found}.")
            }
            T::Map(..)
                if map.is_constant()
                    && let Scalar::Bytes(bytes) = evaluate(map)? =>
            {
                let entries = Map::new(&bytes, &T::String, &T::String).iter().filter(|(_, value)| !value.is_null());
                let text = |part: Datum<'_>| String::from_utf8_lossy(part.bytes()).into_owned();
                Ok(entries.map(|(name, value)| (text(name), text(value))).collect())
            }
            _ => bail!("INVALID_OPTIONS.NON_MAP_FUNCTION", "Options must be constants in a call of `map`."),
        }
    }

    /// An argument that spells a type or a list of fields. Any part of it may be NULL.
    pub(crate) fn schema(&self, index: usize) -> Result<T> {
        let is_text = self.args[index].is_constant() && *self.data_type(index) == T::String;
        let Some(text) = is_text.then(|| self.constant_text(index)).transpose()?.flatten() else {
            bail!("INVALID_SCHEMA.NON_STRING_LITERAL", "The schema of `{}` must be a constant string.", self.name);
        };
        let data_type = (self.context.parse_type)(&text)?;
        if data_type.any(&|part| matches!(part, T::Char(_) | T::Varchar(_))) {
            bail!(
                "UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING",
                "The schema of `{}` cannot have CHAR or VARCHAR.",
                self.name
            );
        }
        Ok(crate::collection::all_nullable(&data_type))
    }

    /// The argument of `schema_of_json` or `schema_of_csv`.
    pub(crate) fn sample(&self) -> Result<String> {
        self.exact_arg(0, &T::String)?;
        let missing =
            || error!("DATATYPE_MISMATCH.UNEXPECTED_NULL", "The text given to `{}` cannot be NULL.", self.name);
        self.constant_text(0)?.ok_or_else(missing)
    }
}
