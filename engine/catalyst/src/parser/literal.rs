//! Numbers, strings, typed literals, intervals and parameter markers.

use std::str::{Chars, FromStr};

use sinter_core::{DataType, MAX_PRECISION, Result, Scalar, bail, error};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{Expr, ExprKind, Temporal};

const INTERVAL_UNITS: [&str; 10] =
    ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"];

impl Parser<'_> {
    /// A number, with the minus sign that may stand before it.
    pub fn number(&mut self) -> Result<Expr> {
        let start = self.span();
        let negative = self.eat(Kind::Minus);
        let digits = self.advance();
        let literal = if negative { number(&format!("-{digits}")) } else { number(digits) };
        Ok(self.finish(literal.map_err(|error| error.at(self.since(start)))?, start))
    }

    /// A number without a sign or a suffix, as clauses take them.
    pub fn plain_number<T: FromStr>(&mut self) -> Result<T> {
        let value = self.at(Kind::Number).then(|| self.text_at(0).parse().ok()).flatten();
        let value = value.ok_or_else(|| self.unexpected("a number"))?;
        self.advance();
        Ok(value)
    }

    /// One string, or several in a row, joined.
    pub fn string(&mut self) -> Result<String> {
        if matches!(self.peek(0), Kind::Question | Kind::Colon) {
            let value = self.parameter()?;
            return value.as_str().map(str::to_owned).ok_or_else(|| self.unexpected("a string parameter before it"));
        }
        let mut value = self.single_string()?;
        while self.at(Kind::String) {
            unescape(self.advance(), &mut value);
        }
        Ok(value)
    }

    pub fn single_string(&mut self) -> Result<String> {
        if !self.at(Kind::String) {
            return Err(self.unexpected("a string"));
        }
        let mut value = String::new();
        unescape(self.advance(), &mut value);
        Ok(value)
    }

    pub fn parameter(&mut self) -> Result<Expr> {
        let start = self.span();
        let (name, value) = if self.eat(Kind::Question) {
            self.positional_used += 1;
            (self.positional_used.to_string().into(), self.parameters.positional.get(self.positional_used - 1))
        } else {
            self.advance();
            let name = self.identifier()?;
            let value = self.parameters.named.iter().find(|(known, _)| *known == name).map(|(_, value)| value);
            (name, value)
        };
        let unbound = || error!("UNBOUND_SQL_PARAMETER", "Found the unbound parameter: {name}.").at(self.since(start));
        value.map(|value| self.finish(value.kind().clone(), start)).ok_or_else(unbound)
    }

    /// A word and a string, such as `DATE '2020-01-01'`.
    pub fn typed_literal(&mut self) -> Result<Expr> {
        let start = self.span();
        let keyword = self.advance().to_ascii_uppercase();
        let text = self.string()?;
        let temporal = match keyword.as_str() {
            "DATE" => Temporal::Typed(DataType::Date, text),
            "TIMESTAMP" => Temporal::Typed(DataType::Timestamp, text),
            "TIMESTAMP_NTZ" => Temporal::Typed(DataType::TimestampNtz, text),
            "TIMESTAMP_LTZ" => Temporal::LocalTimestamp(text),
            "INTERVAL" => Temporal::IntervalText(text),
            "TIME" => return Err(self.unsupported("the TIME type")),
            "X" => {
                let invalid =
                    || error!("INVALID_TYPED_LITERAL", "The value of the typed literal X is invalid: '{text}'.");
                let bytes = from_hex(&text).ok_or_else(|| invalid().at(self.since(start)))?;
                return Ok(self.finish(ExprKind::Literal(Scalar::Bytes(bytes.into()), DataType::Binary), start));
            }
            _ => {
                let error = error!("UNSUPPORTED_TYPED_LITERAL", "Literals of the type {keyword} are not supported.");
                return Err(error.at(self.since(start)));
            }
        };
        Ok(self.finish(ExprKind::Temporal(temporal), start))
    }

    /// The unit of the value and unit that start at `ahead`, if they do.
    pub fn interval_part_at(&self, ahead: usize) -> Option<&'static str> {
        let value = ahead + usize::from(matches!(self.peek(ahead), Kind::Plus | Kind::Minus));
        if !matches!(self.peek(value), Kind::Number | Kind::String | Kind::Question) {
            return None;
        }
        let word = self.text_at(value + 1);
        let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
        INTERVAL_UNITS.into_iter().find(|unit| unit.eq_ignore_ascii_case(singular))
    }

    pub fn interval(&mut self) -> Result<Expr> {
        let start = self.span();
        self.advance();
        let mut parts = Vec::new();
        while let Some(unit) = self.interval_part_at(0) {
            let negative = !self.eat(Kind::Plus) && self.eat(Kind::Minus);
            let quoted = !self.at(Kind::Number);
            let value = if quoted { self.string()? } else { self.advance().to_owned() };
            let value = match value.strip_prefix('-') {
                _ if !negative => value,
                Some(positive) => positive.to_owned(),
                None => format!("-{}", value.strip_prefix('+').unwrap_or(&value)),
            };
            self.advance();
            if self.at_word("TO") && self.any_word_at(1, &INTERVAL_UNITS) {
                self.advance();
                let last = self.advance().to_ascii_lowercase();
                if !quoted || !parts.is_empty() || self.interval_part_at(0).is_some() {
                    let message = "An interval of the form FROM TO takes one string value and stands alone.";
                    return Err(error!("INVALID_INTERVAL_FORMAT", "{message}").at(self.since(start)));
                }
                return Ok(self.finish(ExprKind::Temporal(Temporal::IntervalRange(value, unit.into(), last)), start));
            }
            parts.push((value, unit.to_owned()));
        }
        Ok(self.finish(ExprKind::Temporal(Temporal::IntervalUnits(parts)), start))
    }
}

fn number(text: &str) -> Result<ExprKind> {
    let digits = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let integer = |data_type: DataType, limit: i64| {
        let value = digits.parse::<i64>().ok().filter(|value| (-limit - 1..=limit).contains(value))?;
        Some(ExprKind::Literal(Scalar::Int(value), data_type))
    };
    let float = |data_type: DataType, limit: f64, value: Option<f64>| {
        let in_range = digits.parse::<f64>().is_ok_and(|exact| exact.abs() <= limit);
        value.filter(|_| in_range).map(|value| ExprKind::Literal(Scalar::Float(value), data_type))
    };
    let (literal, data_type) = match text[digits.len()..].to_ascii_lowercase().as_str() {
        "y" => (integer(DataType::Byte, i8::MAX.into()), "tinyint"),
        "s" => (integer(DataType::Short, i16::MAX.into()), "smallint"),
        "l" => (integer(DataType::Long, i64::MAX), "bigint"),
        "f" => (float(DataType::Float, 3.4028234663852886e38, digits.parse::<f32>().ok().map(f64::from)), "float"),
        "bd" => return decimal(digits),
        "" if !digits.contains(['e', 'E']) => {
            let whole = integer(DataType::Int, i32::MAX.into()).or_else(|| integer(DataType::Long, i64::MAX));
            return whole.map_or_else(|| decimal(digits), Ok);
        }
        _ => (float(DataType::Double, f64::MAX, digits.parse().ok()), "double"),
    };
    literal
        .ok_or_else(|| error!("INVALID_NUMERIC_LITERAL_RANGE", "The literal {digits} is out of range for {data_type}."))
}

fn decimal(text: &str) -> Result<ExprKind> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) =
        mantissa.trim_start_matches('-').split_once('.').unwrap_or((mantissa.trim_start_matches('-'), ""));
    let digits = format!("{whole}{fraction}");
    let digits = digits.trim_start_matches('0');
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().unwrap_or(i32::MAX));
    let zeros = if digits.is_empty() { 0 } else { (-scale).max(0) };
    let precision = (digits.len() as i64 + zeros).max(scale).max(1);
    if precision > MAX_PRECISION.into() {
        bail!("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "Decimal precision {precision} exceeds max precision 38.");
    }
    let magnitude = digits.parse::<i128>().unwrap_or(0) * 10i128.pow(zeros as u32);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    Ok(ExprKind::Literal(Scalar::Decimal(value), DataType::Decimal(precision as u8, scale.max(0) as u8)))
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let padding = (text.len() % 2 == 1).then_some(Some(0));
    let digits: Vec<u32> =
        padding.into_iter().chain(text.chars().map(|digit| digit.to_digit(16))).collect::<Option<_>>()?;
    Some(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
}

/// Appends the value of a string token.
fn unescape(token: &str, out: &mut String) {
    if token.starts_with(['r', 'R']) {
        return out.push_str(&token[2..token.len() - 1]);
    }
    let quote = char::from(token.as_bytes()[0]);
    let mut rest = token[1..token.len() - 1].chars();
    while let Some(letter) = rest.next() {
        if letter == quote {
            rest.next();
        }
        if letter != '\\' {
            out.push(letter);
        } else if let Some(coded) = coded_character(&mut rest) {
            out.push(coded);
        } else {
            match rest.next().unwrap_or('\\') {
                '0' => out.push('\0'),
                'b' => out.push('\u{8}'),
                'n' => out.push('\n'),
                'r' => out.push('\r'),
                't' => out.push('\t'),
                'Z' => out.push('\u{1a}'),
                // These keep their backslash, for LIKE.
                wildcard @ ('%' | '_') => out.extend(['\\', wildcard]),
                other => out.push(other),
            }
        }
    }
}

/// Takes what follows the backslash in `\u0041`, `\U00000041` or `\101`. Half a surrogate pair becomes `?`, as in Java.
fn coded_character(rest: &mut Chars) -> Option<char> {
    fn code<'a>(text: &'a str, prefix: &str, length: usize, radix: u32) -> Option<(u32, &'a str)> {
        let (digits, after) = text.strip_prefix(prefix)?.split_at_checked(length)?;
        Some((digits.chars().try_fold(0, |value, digit| Some(value * radix + digit.to_digit(radix)?))?, after))
    }
    let text = rest.as_str();
    let octal = || code(text, "", 3, 8).filter(|(value, _)| *value < 128);
    let (mut value, mut after) = code(text, "u", 4, 16).or_else(|| code(text, "U", 8, 16)).or_else(octal)?;
    if let (0xD800..0xDC00, Some((low @ 0xDC00..0xE000, remainder))) = (value, code(after, "\\u", 4, 16)) {
        (value, after) = (0x10000 + ((value - 0xD800) << 10) + (low - 0xDC00), remainder);
    }
    *rest = after.chars();
    Some(char::from_u32(value).unwrap_or('?'))
}
