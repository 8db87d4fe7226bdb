//! JSON as Spark reads and writes it, for its functions and for files.

mod infer;
mod parse;
mod path;
mod reader;
mod write;

use bumpalo::Bump;
use sinter_core::nested::{Struct, struct_in};
use sinter_core::{DataType as T, Datum, Field, Options, Result, Schema, Settings, bail};

pub use infer::Inferred;
pub use parse::{JsonParser, Parsed};
pub use reader::Malformed;
pub use write::JsonWriter;

use self::path::Path;
use self::reader::{Dialect, Reader, Scan, Token};
use crate::call::sql_name;
use crate::collection::generator::rows_of;
use crate::collection::{Datums, array_of};
use crate::output::written;
use crate::prepared::Prepared;
use crate::record::{ParseMode, RecordOptions, malformed_record, type_in_sql};
use crate::registry::{ANY, Call, Definition, Generator};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["from_json"], 2..=3, "json, schema[, options]", "A struct, array or map of JSON.", from_json),
    Definition::scalar(&["to_json"], 1..=2, "expr[, options]", "A struct, array or map as JSON.", to_json),
    Definition::scalar(&["schema_of_json"], 1..=2, "json[, options]", "The type of constant JSON.", schema_of_json),
    Definition::scalar(&["get_json_object"], 2..=2, "json, path", "What a path such as `$.a[0]` leads to.", get_object),
    Definition::scalar(&["json_array_length"], 1..=1, "json", "The length of the outermost array.", |call| {
        outermost(&call, T::Int, |_, reader, token| {
            let (Token::Array, mut length) = (token, 0) else { return Err(Malformed) };
            while reader.has_element()? {
                reader.skip_value()?;
                length += 1;
            }
            Ok(Datum::Int(length))
        })
    }),
    Definition::scalar(&["json_object_keys"], 1..=1, "json", "The names in the outermost object.", |call| {
        outermost(&call, T::array(T::String, true), |arena, reader, token| {
            let (Token::Object, mut names) = (token, Datums::new()) else { return Err(Malformed) };
            while let Some(name) = reader.name()? {
                names.push(Datum::Bytes(name.decode(arena)));
                reader.skip_value()?;
            }
            Ok(array_of(arena, &T::String, names.iter().copied()))
        })
    }),
    Definition::generator(&["json_tuple"], 2..=ANY, "json, name, …", "A row of the named members.", json_tuple),
];

/// The options for reading.
#[derive(Clone)]
pub struct JsonOptions {
    pub common: RecordOptions,
    dialect: Dialect,
    allows_non_numbers: bool,
    primitives_as_strings: bool,
    prefers_decimal: bool,
    infers_timestamps: bool,
    drops_null_fields: bool,
}

impl JsonOptions {
    /// How far `text` reads as one JSON value.
    pub fn valid_len(&self, text: &[u8]) -> usize {
        let mut reader = Reader::new(text, self.dialect);
        reader.skip_value().ok();
        text.len() - reader.rest().len()
    }

    pub fn new(options: &Options, settings: &Settings) -> Result<Self> {
        Ok(Self {
            common: RecordOptions::new(options, settings, true)?,
            dialect: Dialect::new(options)?,
            allows_non_numbers: options.flag("allowNonNumericNumbers", true)?,
            primitives_as_strings: options.flag("primitivesAsString", false)?,
            prefers_decimal: options.flag("prefersDecimal", false)?,
            infers_timestamps: options.flag("inferTimestamp", false)?,
            drops_null_fields: options.flag("dropFieldIfAllNull", false)?,
        })
    }
}

fn from_json(call: Call<'_>) -> Result<Expr> {
    let (result, given) = (call.schema(1)?, call.options(2)?);
    let json = call.exact_arg(0, &T::String)?;
    if !result.is_nested() {
        bail!(
            "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
            "`from_json` gives a struct, array or map, not {}.",
            sql_name(&result)
        );
    }
    if result.any(&|part| matches!(part, T::Map(key, ..) if **key != T::String)) {
        bail!(
            "DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE",
            "The keys of a map in JSON are strings: {}.",
            sql_name(&result)
        );
    }
    let options = JsonOptions::new(&given, &call.context.settings)?;
    options.common.refuse_dropping(call.name)?;
    let fields = if let T::Struct(fields) = &result { fields.clone() } else { Schema::default() };
    let (corrupt, fails) = (options.common.corrupt_position(&fields)?, options.common.mode == ParseMode::FailFast);
    let parser = JsonParser::of_type(&result, &options);
    let function =
        Function::native("from_json", move |arena, args| match (parser.value(arena, args[0].bytes()), corrupt) {
            ((_, true), _) if fails => Err(malformed_record(args[0].bytes())),
            ((Datum::Bytes(row), is_malformed), Some(corrupt)) => {
                let mut values: Datums = Struct::new(row, &fields).iter().collect();
                values[corrupt] = if is_malformed { args[0] } else { Datum::Null };
                Ok(Datum::Bytes(struct_in(arena, &fields, &values)))
            }
            ((value, _), _) => Ok(value),
        });
    Ok(function.detail(format_args!("{given:?}")).can_fail(fails).apply(vec![json], result))
}

fn to_json(call: Call<'_>) -> Result<Expr> {
    let (data_type, options) = (call.data_type(0).clone(), call.options(1)?);
    if !data_type.is_nested() && data_type != T::Null {
        bail!(
            "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
            "`to_json` takes a struct, array or map, not {}.",
            sql_name(&data_type)
        );
    }
    let writer = JsonWriter::new(&options, &call.context.settings)?;
    let labels = if let T::Struct(fields) = &data_type { writer.labels(fields) } else { None };
    let function = Function::native("to_json", move |arena, args| match (&data_type, &labels) {
        (T::Struct(fields), Some(labels)) => writer.labelled(arena, args[0].bytes(), fields, labels),
        _ => written(arena, |out| writer.write(out, args[0], &data_type)),
    });
    Ok(function.detail(format_args!("{options:?}")).total().apply(call.args[..1].to_vec(), T::String))
}

fn schema_of_json(call: Call<'_>) -> Result<Expr> {
    let (options, mut inferred) = (JsonOptions::new(&call.options(1)?, &call.context.settings)?, Inferred::default());
    let json = call.sample()?;
    inferred.add_value(json.as_bytes(), &options).map_err(|Malformed| malformed_record(json.as_bytes()))?;
    Ok(Expr::string(&type_in_sql(&inferred.data_type(&options))))
}

fn get_object(call: Call<'_>) -> Result<Expr> {
    let args = vec![call.exact_arg(0, &T::String)?, call.exact_arg(1, &T::String)?];
    let path = Prepared::new(&args[1], |text| Ok(Path::new(text)));
    let function = Function::native("get_json_object", move |arena, args| {
        path.with(args[1].bytes(), |path| {
            Ok(path.as_ref().map_or(Datum::Null, |path| path.follow(arena, args[0].bytes())))
        })
    });
    Ok(function.can_fail(false).apply(args, T::String))
}

/// What `read` makes of a document and its first token, or NULL.
fn outermost(
    call: &Call<'_>,
    result: T,
    read: for<'a> fn(&'a Bump, &mut Reader<'a>, Token<'a>) -> Scan<Datum<'a>>,
) -> Result<Expr> {
    let function = Function::native(call.name, move |arena, args| {
        let mut reader = Reader::new(args[0].bytes(), Dialect::fixed());
        Ok(reader.value().and_then(|token| read(arena, &mut reader, token)).unwrap_or(Datum::Null))
    });
    Ok(function.can_fail(false).apply(vec![call.exact_arg(0, &T::String)?], result))
}

fn json_tuple(call: Call<'_>) -> Result<Generator> {
    if call.args.iter().any(|arg| *arg.data_type() != T::String) {
        bail!("DATATYPE_MISMATCH.NON_STRING_TYPE", "Every argument of `json_tuple` must be a string.");
    }
    let fields: Schema = (1..call.args.len()).map(|at| Field::new(format!("c{}", at - 1), T::String, true)).collect();
    let row_type = T::Struct(fields.clone());
    let result = T::array(row_type.clone(), false);
    let function = Function::native("json_tuple", move |arena, args| {
        let mut values = Datums::from_elem(Datum::Null, fields.len());
        if !args[0].is_null() && named_members(arena, args[0].bytes(), &args[1..], &mut values).is_err() {
            values.fill(Datum::Null);
        }
        Ok(array_of(arena, &row_type, [Datum::Bytes(struct_in(arena, &fields, &values))]))
    });
    Ok(rows_of(function.total().sees_nulls().apply(call.args, result), true, false))
}

fn named_members<'a>(arena: &'a Bump, json: &'a [u8], names: &[Datum<'a>], values: &mut [Datum<'a>]) -> Scan<()> {
    let mut reader = Reader::new(json, Dialect::fixed());
    let Token::Object = reader.value()? else { return Err(Malformed) };
    while let Some(name) = reader.name()? {
        let (name, token) = (Datum::Bytes(name.decode(arena)), reader.value()?);
        if matches!(token, Token::Null) || !names.contains(&name) {
            reader.skip_rest(token)?;
            continue;
        }
        let text = Datum::Bytes(write::as_text(arena, &mut reader, token)?);
        names.iter().zip(&mut *values).filter(|(wanted, _)| **wanted == name).for_each(|(_, value)| *value = text);
    }
    Ok(())
}
