//! CSV as Spark reads and writes it, for its functions and for files.

mod split;
mod value;
mod write;

use bumpalo::Bump;
use sinter_core::nested::{Struct, struct_in};
use sinter_core::{DataType as T, Datum, Error, Field, Options, Result, Settings, bail};

pub use split::RecordEnd;
pub use write::CsvWriter;

use crate::call::sql_name;
use crate::collection::Datums;
use crate::output::written;
use crate::record::{ParseMode, RecordOptions, malformed_record, type_in_sql};
use crate::registry::{Call, Definition, Expected};
use crate::text::utf8;
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["from_csv"], 2..=3, "csv, schema[, options]", "A struct of one record of CSV.", from_csv),
    Definition::scalar(&["to_csv"], 1..=2, "struct[, options]", "A struct as a record of CSV.", to_csv),
    Definition::scalar(&["schema_of_csv"], 1..=2, "csv[, options]", "The type of a constant record.", schema_of_csv),
];

#[derive(Clone)]
pub struct CsvOptions {
    pub common: RecordOptions,
    /// Never empty.
    pub separator: Box<[u8]>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    escape_of_escape: Option<u8>,
    /// What a line of a file starts with if it is to be skipped.
    pub comment: Option<u8>,
    pub trims_start: bool,
    pub trims_end: bool,
    pub null_value: Box<[u8]>,
    empty_value: Box<[u8]>,
    non_numbers: [(Box<[u8]>, f64); 3],
    prefers_dates: bool,
    stops_at_closing_quote: bool,
}

impl CsvOptions {
    /// The options for reading.
    pub fn new(options: &Options, settings: &Settings) -> Result<Self> {
        Self::with_defaults(options, settings, true)
    }

    fn with_defaults(options: &Options, settings: &Settings, is_reading: bool) -> Result<Self> {
        let text = |name: &str, default: &str| Box::from(options.get(name).unwrap_or(default).as_bytes());
        let character = |name: &str, default: Option<u8>| match options.get(name).map(str::as_bytes) {
            None => Ok(default),
            Some([] | [0]) => Ok(None),
            Some([byte]) => Ok(Some(*byte)),
            Some(text) if utf8::count(text) > 1 => {
                bail!("OPTION_VALUE_EXCEEDS_ONE_CHARACTER", "The option `{name}` must be one character.")
            }
            Some(_) => Err(options.invalid(name, "one ASCII character")),
        };
        let (quote, escape) = (character("quote", Some(b'"'))?, character("escape", Some(b'\\'))?);
        let stops_at_closing_quote = match options.get("unescapedQuoteHandling").map(str::to_uppercase).as_deref() {
            None | Some("STOP_AT_DELIMITER") => false,
            Some("STOP_AT_CLOSING_QUOTE") => true,
            Some(other) => return Err(Error::unsupported(format_args!("the `unescapedQuoteHandling` {other}"))),
        };
        Ok(Self {
            common: RecordOptions::new(options, settings, is_reading)?,
            separator: separator(options)?,
            quote,
            escape,
            escape_of_escape: character("charToEscapeQuoteEscaping", escape.filter(|_| escape != quote))?,
            comment: character("comment", None)?,
            trims_start: options.flag("ignoreLeadingWhiteSpace", !is_reading)?,
            trims_end: options.flag("ignoreTrailingWhiteSpace", !is_reading)?,
            null_value: text("nullValue", ""),
            empty_value: text("emptyValue", if is_reading { "" } else { "\"\"" }),
            non_numbers: [
                (text("nanValue", "NaN"), f64::NAN),
                (text("positiveInf", "Inf"), f64::INFINITY),
                (text("negativeInf", "-Inf"), f64::NEG_INFINITY),
            ],
            prefers_dates: options.flag("preferDate", true)?,
            stops_at_closing_quote,
        })
    }
}

/// The option may spell a character with a backslash, as in `\t`.
fn separator(options: &Options) -> Result<Box<[u8]>> {
    let name = if options.get("sep").is_some() { "sep" } else { "delimiter" };
    let (mut text, mut out) = (options.get(name).unwrap_or(",").as_bytes(), Vec::new());
    while !text.is_empty() || out.is_empty() {
        let (byte, length) = match text {
            [b'\\', b'u', b'0', b'0', b'0', b'0', ..] => (0, 6),
            [b'\\', letter, ..] if let Some(at) = b"trbf\"'\\".iter().position(|known| known == letter) => {
                (b"\t\r\x08\x0c\"'\\"[at], 2)
            }
            [] | [b'\\', ..] => return Err(options.invalid(name, "some characters, with any backslash doubled")),
            [byte, ..] => (*byte, 1),
        };
        out.push(byte);
        text = &text[length..];
    }
    Ok(out.into())
}

fn from_csv(call: Call<'_>) -> Result<Expr> {
    let (result, given) = (call.schema(1)?, call.options(2)?);
    let T::Struct(fields) = result.clone() else {
        bail!("INVALID_SCHEMA.NON_STRUCT_TYPE", "`from_csv` gives a struct, not {}.", sql_name(&result));
    };
    if let Some(field) =
        fields.iter().find(|field| field.data_type.is_nested() || field.data_type == T::CalendarInterval)
    {
        bail!("UNSUPPORTED_DATATYPE", "CSV cannot hold the type {}.", sql_name(&field.data_type));
    }
    let options = CsvOptions::new(&given, &call.context.settings)?;
    options.common.refuse_dropping(call.name)?;
    let (corrupt, fails) = (options.common.corrupt_position(&fields)?, options.common.mode == ParseMode::FailFast);
    let function = Function::native("from_csv", move |arena, args| {
        let (mut values, mut is_malformed) = (Datums::from_elem(Datum::Null, fields.len()), false);
        let mut positions = (0..fields.len()).filter(|position| Some(*position) != corrupt);
        options.split(arena, args[0].bytes(), RecordEnd::Text, |field| {
            let parse = |at: usize| Some((at, options.parse_field(field, &fields[at].data_type)?));
            match positions.next().and_then(parse) {
                Some((position, value)) => values[position] = value,
                None => is_malformed = true,
            }
        });
        match (is_malformed || positions.next().is_some(), corrupt) {
            (true, _) if fails => return Err(malformed_record(args[0].bytes())),
            (true, Some(corrupt)) => values[corrupt] = args[0],
            _ => {}
        }
        Ok(Datum::Bytes(struct_in(arena, &fields, &values)))
    });
    let function = function.detail(format_args!("{given:?}")).total().can_fail(fails);
    Ok(function.apply(vec![call.exact_arg(0, &T::String)?], result))
}

fn to_csv(call: Call<'_>) -> Result<Expr> {
    let options = call.options(1)?;
    let fields = match call.data_type(0) {
        T::Struct(fields) => fields.clone(),
        T::Null => return Ok(Expr::null(T::String)),
        _ => return Err(call.wrong_type(0, Expected::Struct)),
    };
    let writer = CsvWriter::new(&options, &call.context.settings)?;
    let function = Function::native("to_csv", move |arena, args| {
        let values = Struct::new(args[0].bytes(), &fields).iter();
        let record = written(arena, |out| writer.write_row(out, &fields, values))?;
        Ok(if record.bytes().is_empty() { Datum::Null } else { record })
    });
    Ok(function.detail(format_args!("{options:?}")).can_fail(false).apply(call.args[..1].to_vec(), T::String))
}

fn schema_of_csv(call: Call<'_>) -> Result<Expr> {
    let (options, mut fields) = (CsvOptions::new(&call.options(1)?, &call.context.settings)?, Vec::new());
    options.split(&Bump::new(), call.sample()?.as_bytes(), RecordEnd::LineBreak, |field| {
        let data_type = Some(options.infer(&T::Null, field)).filter(|found| *found != T::Null).unwrap_or(T::String);
        fields.push(Field::new(format!("_c{}", fields.len()), data_type, true));
    });
    Ok(Expr::string(&type_in_sql(&T::Struct(fields.into()))))
}
