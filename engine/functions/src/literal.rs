//! Literals whose text the parser leaves to be read, and literals as column names spell them.

use jiff::tz::TimeZone;
use sinter_core::{DataType, DataType as T, Datum, Error, Result, Scalar, bail, error};

use crate::cast::text::{write_decimal_with_exponent, write_text};
use crate::coercion::{common_type, tightest_type};
use crate::datetime::calendar::DAY;
use crate::datetime::interval_text::{self, parse_ansi, parse_units, type_of_unit};
use crate::datetime::text::{parse_date, parse_timestamp, parse_timestamp_ntz, special_value};
use crate::{Context, Expr};

fn invalid(kind: impl std::fmt::Display, text: &str) -> Error {
    let kind = kind.to_string().to_uppercase();
    error!("INVALID_TYPED_LITERAL", "The value of the typed literal \"{kind}\" is invalid: '{text}'.")
}

/// `DATE '…'`, `TIMESTAMP '…'` or `TIMESTAMP_NTZ '…'`.
pub fn typed(context: &Context, data_type: &DataType, text: &str) -> Result<Expr> {
    let bytes = text.as_bytes();
    let value = special_value(context, bytes, data_type).or_else(|| match data_type {
        T::Date => parse_date(bytes).map(i64::from),
        T::TimestampNtz => parse_timestamp_ntz(bytes),
        _ => parse_timestamp(bytes, &context.settings.time_zone),
    });
    Ok(Expr::literal(Scalar::Int(value.ok_or_else(|| invalid(data_type, text))?), data_type.clone()))
}

/// `TIMESTAMP_LTZ '…'`
pub fn local_timestamp(context: &Context, text: &str) -> Result<Expr> {
    typed(context, &T::Timestamp, text)
}

/// `INTERVAL '1 year 2 months'`
pub fn interval_text(text: &str) -> Result<Expr> {
    parse_units(text.as_bytes()).map_err(|_| invalid("interval", text))?;
    interval_of(text)
}

/// `INTERVAL 1 YEAR '2' MONTHS`, as values with their units.
pub fn interval_units(parts: &[(String, String)]) -> Result<Expr> {
    if let Some((value, _)) = parts.iter().find(|(value, _)| value.contains(char::is_alphabetic)) {
        return Err(interval_text::invalid(value.as_bytes(), "number of units"));
    }
    interval_of(&parts.iter().map(|(value, unit)| format!("{value} {unit}")).collect::<Vec<_>>().join(" "))
}

fn interval_of(text: &str) -> Result<Expr> {
    let (interval, units) = parse_units(text.as_bytes())?;
    let Some(data_type) = common_type(&units, true) else {
        bail!("INVALID_INTERVAL_FORMAT", "The interval '{text}' mixes years or months with days or less.");
    };
    let value = i128::from(interval.months) + i128::from(interval.days) * i128::from(DAY) + i128::from(interval.micros);
    let value = i64::try_from(value)
        .map_err(|_| error!("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The interval '{text}' is too long."))?;
    Ok(Expr::literal(Scalar::Int(value), data_type))
}

/// `INTERVAL '1-2' YEAR TO MONTH`. The units are in lower case.
pub fn interval_range(text: &str, from: &str, to: &str) -> Result<Expr> {
    let wanted = format!("interval {from} to {to}");
    let data_type = || tightest_type(&type_of_unit(from.as_bytes())?, &type_of_unit(to.as_bytes())?, true);
    let data_type = data_type().filter(|data_type| data_type.to_string() == wanted);
    let value = data_type.as_ref().and_then(|data_type| parse_ansi(text.as_bytes(), data_type));
    match value.zip(data_type) {
        Some((value, data_type)) => Ok(Expr::literal(Scalar::Int(value), data_type)),
        None => Err(interval_text::invalid(text.as_bytes(), wanted)),
    }
}

/// A value as Spark's generated column names show it.
pub fn sql(value: &Scalar, data_type: &DataType, zone: &TimeZone) -> String {
    let mut text = Vec::new();
    match (value.datum(), data_type) {
        (Datum::Null, _) => return "NULL".into(),
        (Datum::Bytes(bytes), T::Binary) => {
            return format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>());
        }
        (value, T::Decimal(_, scale)) => write_decimal_with_exponent(&mut text, value.exact(), *scale),
        (value, _) => write_text(&mut text, value, data_type, zone),
    }
    let text = String::from_utf8_lossy(&text);
    match data_type {
        T::Date | T::Timestamp | T::TimestampNtz | T::CalendarInterval => {
            format!("{} '{text}'", data_type.to_string().to_uppercase())
        }
        _ => text.into_owned(),
    }
}
