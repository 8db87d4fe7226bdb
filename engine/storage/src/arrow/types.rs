//! Spark's types as Arrow's, and back.

use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field as ArrowField, FieldRef, Fields, IntervalUnit, SchemaRef, TimeUnit};
use sinter_core::{DataType, Field, MAX_PRECISION, Result, Schema, bail, with_stack};

/// The types of Spark's `toArrow()`.
pub fn to_arrow_schema(schema: &Schema) -> SchemaRef {
    Arc::new(arrow_schema::Schema::new(to_arrow_fields(schema)))
}

/// Every field is nullable, so that a NULL is never at odds with what analysis concluded.
fn to_arrow_field(name: &str, data_type: &DataType) -> FieldRef {
    Arc::new(ArrowField::new(name, with_stack(|| to_arrow_type(data_type)), true))
}

fn to_arrow_fields(schema: &Schema) -> Fields {
    schema.iter().map(|field| to_arrow_field(&field.name, &field.data_type)).collect()
}

fn to_arrow_type(data_type: &DataType) -> Arrow {
    match data_type {
        DataType::Null => Arrow::Null,
        DataType::Boolean => Arrow::Boolean,
        DataType::Byte => Arrow::Int8,
        DataType::Short => Arrow::Int16,
        DataType::Int => Arrow::Int32,
        DataType::Long => Arrow::Int64,
        DataType::Float => Arrow::Float32,
        DataType::Double => Arrow::Float64,
        DataType::Decimal(precision, scale) => Arrow::Decimal128(*precision, *scale as i8),
        DataType::String | DataType::Char(_) | DataType::Varchar(_) => Arrow::Utf8,
        DataType::Binary => Arrow::Binary,
        DataType::Date => Arrow::Date32,
        DataType::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        DataType::TimestampNtz => Arrow::Timestamp(TimeUnit::Microsecond, None),
        DataType::YearMonthInterval(..) => Arrow::Interval(IntervalUnit::YearMonth),
        DataType::DayTimeInterval(..) => Arrow::Duration(TimeUnit::Microsecond),
        DataType::CalendarInterval => Arrow::Interval(IntervalUnit::MonthDayNano),
        DataType::Array(element, _) => Arrow::List(to_arrow_field("element", element)),
        DataType::Map(key, value, _) => {
            let key = Arc::new(ArrowField::new("key", with_stack(|| to_arrow_type(key)), false));
            let entry = Arrow::Struct(Fields::from([key, to_arrow_field("value", value)]));
            Arrow::Map(Arc::new(ArrowField::new("entries", entry, false)), false)
        }
        DataType::Struct(fields) => Arrow::Struct(to_arrow_fields(fields)),
    }
}

pub fn from_arrow_schema(schema: &arrow_schema::Schema) -> Result<Schema> {
    from_arrow_fields(schema.fields())
}

fn from_arrow_fields(fields: &Fields) -> Result<Schema> {
    fields
        .iter()
        .map(|field| Ok(Field::new(field.name().as_str(), from_arrow_type(field.data_type())?, true)))
        .collect()
}

/// Unsigned integers take the next wider type, as Spark reads them from Parquet.
pub(crate) fn from_arrow_type(data_type: &Arrow) -> Result<DataType> {
    let inner = |data_type| with_stack(|| from_arrow_type(data_type));
    Ok(match data_type {
        Arrow::Null => DataType::Null,
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 => DataType::Byte,
        Arrow::Int16 | Arrow::UInt8 => DataType::Short,
        Arrow::Int32 | Arrow::UInt16 => DataType::Int,
        Arrow::Int64 | Arrow::UInt32 => DataType::Long,
        Arrow::UInt64 => DataType::Decimal(20, 0),
        Arrow::Float16 | Arrow::Float32 => DataType::Float,
        Arrow::Float64 => DataType::Double,
        Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale)
            if (1..=MAX_PRECISION).contains(precision) && (0..=*precision as i8).contains(scale) =>
        {
            DataType::Decimal(*precision, *scale as u8)
        }
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::String,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => DataType::Binary,
        Arrow::Date32 | Arrow::Date64 => DataType::Date,
        Arrow::Timestamp(_, Some(_)) => DataType::Timestamp,
        Arrow::Timestamp(_, None) => DataType::TimestampNtz,
        Arrow::Duration(_) => DataType::DAY_TO_SECOND,
        Arrow::Interval(IntervalUnit::YearMonth) => DataType::YEAR_TO_MONTH,
        Arrow::Interval(IntervalUnit::MonthDayNano) => DataType::CalendarInterval,
        Arrow::Dictionary(_, values) => inner(values)?,
        Arrow::List(element) | Arrow::LargeList(element) | Arrow::FixedSizeList(element, _) => {
            DataType::array(inner(element.data_type())?, true)
        }
        Arrow::Map(entries, _) => match entries.data_type() {
            Arrow::Struct(parts) if parts.len() == 2 => {
                DataType::map(inner(parts[0].data_type())?, inner(parts[1].data_type())?, true)
            }
            _ => bail!("UNSUPPORTED_ARROWTYPE", "An Arrow map's entries must have a key and a value."),
        },
        Arrow::Struct(fields) => DataType::Struct(with_stack(|| from_arrow_fields(fields))?),
        other => bail!("UNSUPPORTED_ARROWTYPE", "Unsupported Arrow type {other}."),
    })
}
