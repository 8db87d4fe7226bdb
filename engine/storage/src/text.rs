//! Single values to and from text.

use jiff::civil::Date;
use sinter_core::{DataType, Datum, Error, Result, Scalar, Settings};

const EPOCH: Date = Date::constant(1970, 1, 1);

pub(crate) fn parse(text: &str, data_type: &DataType, _: &Settings) -> Option<Scalar> {
    Some(match data_type {
        _ if data_type.is_integral() => Scalar::Int(
            text.parse()
                .ok()
                .filter(|value: &i64| data_type.range().is_some_and(|range| range.contains((*value).into())))?,
        ),
        DataType::Boolean => Scalar::Int(text.parse::<bool>().ok()?.into()),
        DataType::Double => Scalar::Float(text.parse().ok()?),
        DataType::Date => Scalar::Int((text.parse::<Date>().ok()? - EPOCH).get_days().into()),
        DataType::String | DataType::Char(_) | DataType::Varchar(_) => Scalar::Bytes(text.as_bytes().into()),
        _ => return None,
    })
}

/// `None` for NULL.
pub(crate) fn print(value: Datum<'_>, data_type: &DataType, _: &Settings) -> Result<Option<String>> {
    Ok(Some(match data_type {
        _ if value.is_null() => return Ok(None),
        _ if data_type.is_integral() => value.int().to_string(),
        DataType::Boolean => value.bool().to_string(),
        DataType::Date => EPOCH.saturating_add(jiff::SignedDuration::from_hours(24 * value.int())).to_string(),
        DataType::String | DataType::Char(_) | DataType::Varchar(_) => String::from_utf8_lossy(value.bytes()).into(),
        _ => return Err(Error::unsupported(format_args!("partition columns of type {data_type}"))),
    }))
}
