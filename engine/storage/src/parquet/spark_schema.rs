//! The schema that Spark keeps in a footer as JSON. It alone tells an interval from its integer.

use bumpalo::Bump;
use sinter_core::nested::Array;
use sinter_core::{
    DataType, Datum, DayTimeField, Field, Options, Result, Schema, Settings, YearMonthField, with_stack,
};
use sinter_functions::json::{JsonOptions, JsonParser, JsonWriter};

pub(crate) const SPARK_SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";

/// Whether the JSON says more than Parquet's own schema can.
pub(super) fn is_needed(json: &[u8]) -> bool {
    memchr::memmem::find(json, b"\"interval ").is_some()
}

/// `None` if Parquet's own schema says it all.
pub(crate) fn to_json(schema: &Schema) -> Result<Option<String>> {
    let writer = JsonWriter::new(&Options::default(), &Settings::default())?;
    let json = type_json(&DataType::Struct(schema.clone()), &writer)?;
    Ok(is_needed(json.as_bytes()).then_some(json))
}

fn type_json(data_type: &DataType, writer: &JsonWriter) -> Result<String> {
    let inner = |data_type| with_stack(|| type_json(data_type, writer));
    let field = |field: &Field| {
        let mut name = Vec::new();
        writer.write(&mut name, Datum::Bytes(field.name.as_bytes()), &DataType::String)?;
        let (name, data_type) = (String::from_utf8_lossy(&name), with_stack(|| type_json(&field.data_type, writer))?);
        Ok(format!(r#"{{"name":{name},"type":{data_type},"nullable":true,"metadata":{{}}}}"#))
    };
    Ok(match data_type {
        DataType::Array(element, _) => {
            format!(r#"{{"type":"array","elementType":{},"containsNull":true}}"#, inner(element)?)
        }
        DataType::Map(key, value, _) => {
            format!(
                r#"{{"type":"map","keyType":{},"valueType":{},"valueContainsNull":true}}"#,
                inner(key)?,
                inner(value)?
            )
        }
        DataType::Struct(fields) => format!(
            r#"{{"type":"struct","fields":[{}]}}"#,
            fields.iter().map(field).collect::<Result<Vec<_>>>()?.join(",")
        ),
        DataType::Byte => r#""byte""#.into(),
        DataType::Short => r#""short""#.into(),
        DataType::Int => r#""integer""#.into(),
        DataType::Long => r#""long""#.into(),
        DataType::Char(_) | DataType::Varchar(_) => r#""string""#.into(),
        other => format!(r#""{other}""#),
    })
}

/// Gives their types to the integers of `schema` that `json` calls intervals.
pub(super) fn restore_intervals(schema: Schema, json: &[u8]) -> Result<Schema> {
    // A member that is read as a string keeps its JSON.
    let members = ["type", "elementType", "keyType", "valueType"].map(|name| Field::new(name, DataType::String, true));
    let members = [&members[..], &[Field::new("fields", DataType::array(DataType::String, true), true)]].concat();
    let parser = JsonParser::new(&members, &JsonOptions::new(&Options::default(), &Settings::default())?);
    Ok(match restore(&DataType::Struct(schema.clone()), Datum::Bytes(json), &parser) {
        DataType::Struct(restored) => restored,
        _ => schema,
    })
}

fn restore(stored: &DataType, json: Datum<'_>, parser: &JsonParser) -> DataType {
    let (Datum::Bytes(json), arena, mut members) = (json, Bump::new(), Vec::new()) else { return stored.clone() };
    if !stored.is_nested() {
        return intervals(stored)
            .into_iter()
            .find(|interval| interval.to_string().as_bytes() == json)
            .unwrap_or(stored.clone());
    }
    parser.parse(&arena, json, &mut members);
    let inner = |stored, json| with_stack(|| restore(stored, json, parser));
    match (stored, &members[..]) {
        (DataType::Array(element, nullable), &[_, json, ..]) => DataType::array(inner(element, json), *nullable),
        (DataType::Map(key, value, nullable), &[_, _, key_json, value_json, _]) => {
            DataType::map(inner(key, key_json), inner(value, value_json), *nullable)
        }
        (DataType::Struct(fields), &[.., Datum::Bytes(list)])
            if Array::new(list, &DataType::String).len() == fields.len() =>
        {
            let field = |(field, json): (&Field, Datum<'_>)| {
                let mut members = Vec::new();
                parser.parse(&arena, if json.is_null() { b"" } else { json.bytes() }, &mut members);
                let json = members.first().copied().unwrap_or(Datum::Null);
                Field { data_type: with_stack(|| restore(&field.data_type, json, parser)), ..field.clone() }
            };
            DataType::Struct(fields.iter().zip(Array::new(list, &DataType::String).iter()).map(field).collect())
        }
        _ => stored.clone(),
    }
}

/// The types that are stored as `stored`.
fn intervals(stored: &DataType) -> Vec<DataType> {
    fn spans<F: Copy>(fields: &[F], make: fn(F, F) -> DataType) -> Vec<DataType> {
        (0..fields.len()).flat_map(|start| fields[start..].iter().map(move |end| make(fields[start], *end))).collect()
    }
    use {DayTimeField::*, YearMonthField::*};
    match stored {
        DataType::Int => spans(&[Year, Month], DataType::YearMonthInterval),
        DataType::Long => spans(&[Day, Hour, Minute, Second], DataType::DayTimeInterval),
        _ => Vec::new(),
    }
}
