//! CSV files.

mod footer;
mod grid;
mod infer;
mod marks;
mod rows;
mod sniff;
mod spelling;

use std::sync::Arc;

use sinter_core::{DataType, Field, HashMap, Options, Result, Schema, bail, error};

use self::grid::Dialect;
use self::infer::{Reading, respell, survey};
use self::sniff::Sniffed;
use self::spelling::Spelling;
use super::{Input, Pieces, Policy, TextFiles, TextOptions};
use crate::Context;
use crate::source::{DataFile, FileFormat, Files, NO_HINT, same_name};

const MOST_COLUMNS: usize = 20_480;

struct Csv {
    dialect: Dialect,
    preamble: Preamble,
    policy: Policy,
    /// How many fields a record has.
    width: usize,
    /// For each column, its field and how that is spelled, unless the column holds the malformed records.
    fields: Vec<Option<(usize, Spelling)>>,
    has_date_pattern: bool,
    is_sniffed: bool,
}

/// What stands in a file besides its rows.
struct Preamble {
    titles: usize,
    has_header: bool,
    /// What each file's header must say, if that is checked.
    names: Option<Vec<String>>,
    /// Whether records without any value are left out, as the empty rows of a spreadsheet.
    skips_empty_rows: bool,
}

impl Preamble {
    /// Consumes the titles, and returns the record after them.
    fn first_record(&self, dialect: &Dialect, input: &mut Input) -> Result<Option<Vec<String>>> {
        (0..self.titles).try_for_each(|_| dialect.take_record(input).map(drop))?;
        dialect.take_record(input)
    }

    /// Moves from the start of a file to its first row.
    fn pass(&self, dialect: &Dialect, input: &mut Input) -> Result<()> {
        if !self.has_header {
            return (0..self.titles).try_for_each(|_| dialect.take_record(input).map(drop));
        }
        match (self.first_record(dialect, input)?, &self.names) {
            (Some(found), Some(names))
                if found.len() != names.len() || !found.iter().zip(names).all(|(a, b)| same_name(a, b, false)) =>
            {
                bail!(
                    NO_HINT,
                    "Its header names the columns {}, where {} are expected.",
                    found.join(", "),
                    names.join(", ")
                )
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn is_filler(&self, record: &[u8], dialect: &Dialect) -> bool {
        self.skips_empty_rows
            && record.iter().all(|byte| *byte <= b' ' || *byte == b'"' || dialect.options.separator.contains(byte))
    }
}

/// With `sniffs`, the file itself settles the options that are not given.
pub(crate) fn open(
    files: &Arc<[DataFile]>,
    given: &Options,
    declared: Option<Schema>,
    sniffs: bool,
    context: &Context<'_>,
) -> Result<Arc<dyn Files>> {
    let pieces = Pieces::new(files, TextOptions::new(given)?)?;
    let Some(first) = pieces.pieces.first().filter(|_| sniffs) else {
        return open_as(files, given, None, declared, context);
    };
    let Sniffed { mut options, titles } =
        pieces.read(first, context.budget, |input| sniff::sniff(input.text(), given, context.settings))?;
    // Reading line by line is parallel, and fails if a value spans lines.
    open_as(files, &options, Some(titles), declared.clone(), context).or_else(|error| {
        if given.get("multiLine").is_some() {
            return Err(error);
        }
        options.set("multiLine", "true");
        open_as(files, &options, Some(titles), declared, context)
    })
}

/// `titles` is known if the file was sniffed.
fn open_as(
    files: &Arc<[DataFile]>,
    options: &Options,
    titles: Option<usize>,
    declared: Option<Schema>,
    context: &Context<'_>,
) -> Result<Arc<dyn Files>> {
    let (mut pieces, dialect) =
        (Pieces::new(files, TextOptions::new(options)?)?, Dialect::new(options, context.settings)?);
    let (has_header, is_sniffed) = (options.flag("header", false)?, titles.is_some());
    let corrupt =
        declared.as_ref().map(|schema| dialect.options.common.corrupt_position(schema)).transpose()?.flatten();
    let mut csv = Csv {
        policy: Policy::new(options, &dialect.options.common, corrupt.is_some())?,
        dialect,
        preamble: Preamble { titles: titles.unwrap_or(0), has_header, names: None, skips_empty_rows: is_sniffed },
        width: 0,
        fields: Vec::new(),
        has_date_pattern: options.get("dateFormat").is_some(),
        is_sniffed,
    };
    footer::cut(&csv, &mut pieces, options, context)?;
    let first = first_record(&csv, &pieces, options, declared.as_ref(), context)?;
    let checks_names = !options.flag("enforceSchema", !is_sniffed)?;
    if let Some(schema) = declared {
        FileFormat::Csv.check_types(&schema)?;
        let field = |column: usize| column - usize::from(corrupt.is_some_and(|corrupt| corrupt < column));
        csv.fields = (0..schema.len())
            .map(|column| (Some(column) != corrupt).then(|| (field(column), Spelling::Spark)))
            .collect();
        let names = schema
            .iter()
            .zip(&csv.fields)
            .filter(|(_, field)| field.is_some())
            .map(|(column, _)| column.name.to_string());
        (csv.width, csv.preamble.names) = (names.clone().count(), checks_names.then(|| names.collect()));
        return TextFiles::open(pieces, csv, schema, None, context);
    }
    if files.is_empty() {
        bail!("UNABLE_TO_INFER_SCHEMA", "There are no CSV files to take a schema from.");
    }
    (csv.width, csv.preamble.names) = (first.len(), checks_names.then(|| first.clone()));
    let (mut readings, mut rows): (Vec<_>, _) =
        ((0..csv.width).map(|field| Reading::new(field, Spelling::Spark)).collect(), None);
    if options.flag("inferSchema", false)? {
        let found = survey(&csv, &pieces, &readings, context)?;
        (readings, rows) = (found.readings, found.rows);
        if is_sniffed {
            respell(&csv, &pieces, &mut readings, options, context)?;
            // A spreadsheet saves the empty columns around its table.
            readings.retain(|reading| reading.data_type != DataType::Null || !first[reading.field].is_empty());
        }
    }
    let names = column_names(&first, &csv, context.settings.case_sensitive);
    let column = |Reading { field, data_type, .. }: &Reading| {
        Field::new(
            names[*field].as_str(),
            if *data_type == DataType::Null { DataType::String } else { data_type.clone() },
            true,
        )
    };
    csv.fields = readings.iter().map(|reading| Some((reading.field, reading.spelling))).collect();
    TextFiles::open(pieces, csv, readings.iter().map(column).collect(), rows, context)
}

/// The first record of the first file that has one. Fails if it shows that the separator is wrong.
fn first_record(
    csv: &Csv,
    pieces: &Pieces,
    options: &Options,
    declared: Option<&Schema>,
    context: &Context<'_>,
) -> Result<Vec<String>> {
    let assumes_commas =
        options.get("sep").or(options.get("delimiter")).is_none() && declared.is_none_or(|schema| schema.len() > 1);
    let most_columns = options
        .get("maxColumns")
        .map_or(Ok(MOST_COLUMNS), |most| most.parse().map_err(|_| options.invalid("maxColumns", "a count")))?;
    for piece in pieces.pieces.iter().filter(|piece| piece.bytes.start == 0) {
        let first = pieces.read(piece, context.budget, |input| {
            let other =
                if assumes_commas { sniff::other_separator(input.text(), options, context.settings)? } else { None };
            match (csv.preamble.first_record(&csv.dialect, input)?, other) {
                (Some(fields), Some(other)) if fields.len() == 1 => Err(error!(
                    NO_HINT,
                    "Its fields are separated by '{}', not by commas. Set the option `sep`.",
                    other.escape_default()
                )),
                (Some(fields), _) if fields.len() > most_columns => Err(error!(
                    NO_HINT,
                    "It has {} columns, and the option `maxColumns` is {most_columns}.",
                    fields.len()
                )),
                (first, _) => Ok(first),
            }
        })?;
        if let Some(first) = first {
            return Ok(first);
        }
    }
    Ok(Vec::new())
}

/// As in Spark, a name that is missing or stands twice gets its position.
fn column_names(first: &[String], csv: &Csv, case_sensitive: bool) -> Vec<String> {
    let key = |name: &String| if case_sensitive { name.clone() } else { name.to_lowercase() };
    let mut counts = HashMap::<String, usize>::default();
    first.iter().for_each(|name| *counts.entry(key(name)).or_default() += 1);
    let name = |(position, name): (usize, &String)| match counts[&key(name)] {
        _ if !csv.preamble.has_header || name.is_empty() || name.as_bytes() == &*csv.dialect.options.null_value => {
            format!("_c{position}")
        }
        1 => name.clone(),
        _ => format!("{name}{position}"),
    };
    first.iter().enumerate().map(name).collect()
}
