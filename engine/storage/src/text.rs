//! The values of partition columns, to and from the text of folders' names.

use sinter_core::{DataType, Datum, Scalar, Settings};
use sinter_functions::cast::{parse, write_text};
use sinter_functions::datetime::interval_text::parse_ansi;
use sinter_functions::datetime::text::{parse_date, parse_timestamp, parse_timestamp_ntz};

pub(crate) fn parse(text: &str, data_type: &DataType, settings: &Settings) -> Option<Scalar> {
    let text = text.as_bytes();
    Some(match *data_type {
        _ if data_type.is_integral() => Scalar::Int(
            parse::integer(text)
                .filter(|value| data_type.range().is_some_and(|range| range.contains((*value).into())))?,
        ),
        DataType::Boolean => Scalar::Int(parse::boolean(text)?.into()),
        DataType::Float => Scalar::Float(parse::float(text)?.into()),
        DataType::Double => Scalar::Float(parse::double(text)?),
        DataType::Decimal(precision, scale) => Scalar::Decimal(parse::decimal(text, precision, scale)?),
        DataType::Date => Scalar::Int(parse_date(text)?.into()),
        DataType::Timestamp => Scalar::Int(parse_timestamp(text, &settings.time_zone)?),
        DataType::TimestampNtz => Scalar::Int(parse_timestamp_ntz(text)?),
        DataType::YearMonthInterval(..) | DataType::DayTimeInterval(..) => Scalar::Int(parse_ansi(text, data_type)?),
        DataType::String | DataType::Char(_) | DataType::Varchar(_) | DataType::Binary => Scalar::Bytes(text.into()),
        _ => return None,
    })
}

/// `None` for NULL.
pub(crate) fn print(value: Datum<'_>, data_type: &DataType, settings: &Settings) -> Option<String> {
    (!value.is_null()).then(|| {
        let mut text = Vec::new();
        write_text(&mut text, value, data_type, &settings.time_zone);
        String::from_utf8_lossy(&text).into()
    })
}
