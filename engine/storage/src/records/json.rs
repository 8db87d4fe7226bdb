//! JSON files: a record on each line, or one in each file.

use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::memory::{Budget, Reservation};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{DataType, Datum, Error, Field, Options, Result, Schema, bail};
use sinter_functions::json::{Inferred, JsonOptions, JsonParser};
use sinter_functions::record::ParseMode;

use super::{Input, Parser, Pieces, Policy, Syntax, TextFiles, TextOptions, excerpt, malformed};
use crate::Context;
use crate::builder::TypeCells;
use crate::source::{DataFile, FileFormat, Files};

/// Few enough that a batch's cells stay in the processor's cache.
const PARSED_ROWS: usize = 1024;

/// With `sniffs`, the first lines tell whether records span lines.
pub(crate) fn open(
    files: &Arc<[DataFile]>,
    given: &Options,
    declared: Option<Schema>,
    sniffs: bool,
    context: &Context<'_>,
) -> Result<Arc<dyn Files>> {
    let (options, mut pieces) =
        (JsonOptions::new(given, context.settings)?, Pieces::new(files, TextOptions::new(given)?)?);
    if let Some(first) = pieces.pieces.first().filter(|_| sniffs && given.get("multiLine").is_none())
        && pieces.read(first, context.budget, |input| Ok(spans_lines(input, &options)))?
    {
        pieces = Pieces::new(files, TextOptions { multi_line: true, ..pieces.options })?;
    }
    let (schema, rows) = match declared {
        Some(schema) => (schema, None),
        None => infer(&pieces, &options, Policy::new(given, &options.common, false)?, context)?,
    };
    FileFormat::Json.check_types(&schema)?;
    let corrupt = options.common.corrupt_position(&schema)?;
    let syntax = Json { policy: Policy::new(given, &options.common, corrupt.is_some())?, options, corrupt };
    TextFiles::open(pieces, syntax, schema, rows, context)
}

fn spans_lines(input: &Input, options: &JsonOptions) -> bool {
    let text = input.text().trim_ascii_start();
    input
        .options
        .first_line(text)
        .is_some_and(|(end, _)| Inferred::default().add_record(&text[..end], options).is_err())
}

/// The length of the next record, and where the one after it starts.
#[inline]
fn next_record(input: &Input, at: usize) -> Option<(usize, usize)> {
    let text = &input.text()[at..];
    if input.options.multi_line {
        (!text.is_empty()).then(|| (text.len() - input.added_len(), text.len()))
    } else {
        input.options.first_line(text)
    }
}

fn start(input: &mut Input) -> Result<()> {
    if input.options.multi_line { input.fill_all() } else { Ok(()) }
}

fn infer(
    pieces: &Pieces,
    options: &JsonOptions,
    policy: Policy,
    context: &Context<'_>,
) -> Result<(Schema, Option<u64>)> {
    let parts = pieces.survey(context, |input, _| {
        let (mut inferred, mut records) = (Inferred::default(), 0);
        start(input)?;
        while !input.text().is_empty() || input.fill()? {
            let Some((end, next)) = next_record(input, 0) else { continue };
            match inferred.add_record(&input.text()[..end], options) {
                Err(_) if policy.fails() => return Err(not_json(input, 0, end)),
                Err(_) if policy == Policy::Spark(ParseMode::Permissive) => inferred.add_corrupt_column(options),
                _ => {}
            }
            records += 1;
            input.consume(next);
        }
        Ok((inferred, records))
    })?;
    let (mut all, rows) = (Inferred::default(), parts.iter().map(|part| part.1).sum());
    parts.into_iter().for_each(|part| all.merge(part.0));
    if pieces.files.is_empty() {
        bail!("UNABLE_TO_INFER_SCHEMA", "There are no JSON files to take a schema from.");
    }
    Ok((all.fields(options).into(), (!pieces.options.multi_line).then_some(rows)))
}

fn not_json(input: &Input, at: usize, len: usize) -> Error {
    let record = &input.text()[at..at + len];
    let hint = match record.trim_ascii() {
        _ if input.options.multi_line => "",
        [.., b'{' | b'[' | b','] => ". If records span lines or stand in an array, set the option `multiLine`",
        _ => "",
    };
    let starts = if input.options.multi_line { " starts what" } else { "" };
    malformed(
        input,
        input.position() + at as u64,
        format_args!("{starts} is not one JSON object or an array of them: {}{hint}", excerpt(record)),
    )
}

struct Json {
    options: JsonOptions,
    policy: Policy,
    corrupt: Option<usize>,
}

impl Syntax for Json {
    fn parser(self: Arc<Self>, schema: &Schema, columns: &[usize], budget: &Budget) -> Result<Box<dyn Parser>> {
        let corrupt = columns.iter().position(|column| Some(*column) == self.corrupt);
        let fields: Vec<Field> = columns.iter().map(|&column| schema[column].clone()).collect();
        let columns =
            fields.iter().map(|field| TypeCells::new(&field.data_type, PARSED_ROWS, budget)).collect::<Result<_>>()?;
        let parser = JsonParser::new(&fields, &self.options);
        let (arena, charge) = (Bump::new(), budget.reserve(0)?);
        Ok(Box::new(JsonRows {
            json: self,
            parser,
            fields,
            corrupt,
            columns,
            arena,
            charge,
            budget: budget.clone(),
            given: 0,
            first: 0,
            rows: 0,
        }))
    }
}

struct JsonRows {
    json: Arc<Json>,
    parser: JsonParser,
    fields: Vec<Field>,
    corrupt: Option<usize>,
    /// The parsed rows. A record that is an array may hold more than a batch.
    columns: Vec<TypeCells>,
    arena: Bump,
    charge: Reservation,
    budget: Budget,
    /// Of those rows: where the current batch starts and ends, and how many there are.
    first: usize,
    given: usize,
    rows: usize,
}

impl JsonRows {
    fn parse(&mut self, input: &mut Input) -> Result<()> {
        self.arena.reset();
        (self.given, self.rows) = (0, 0);
        let (mut at, mut values, width) = (0, Vec::new(), self.fields.len());
        while self.rows < PARSED_ROWS
            && let Some((len, next)) = next_record(input, at)
        {
            let record = &input.text()[at..at + len];
            values.clear();
            let mut parsed = self.parser.parse(&self.arena, record, &mut values);
            match (parsed.is_malformed, self.json.policy, self.corrupt) {
                (true, policy, _) if policy.fails() => return Err(self.fault(input, at, len)),
                (_, Policy::Lossless, _) if parsed.has_more => return Err(not_json(input, at, len)),
                (true, Policy::Spark(ParseMode::DropMalformed), _) => parsed.rows = 0,
                (is_malformed, _, Some(corrupt)) => {
                    let text = if is_malformed { Datum::Bytes(record) } else { Datum::Null };
                    values.iter_mut().skip(corrupt).step_by(width).for_each(|value| *value = text)
                }
                _ => {}
            }
            if parsed.rows > 1 {
                self.columns
                    .iter_mut()
                    .try_for_each(|column| column.reserve(self.rows + parsed.rows + PARSED_ROWS, &self.budget))?;
            }
            for row in 0..parsed.rows {
                self.columns
                    .iter_mut()
                    .zip(&values[row * width..])
                    .for_each(|(column, value)| column.set(self.rows + row, *value));
            }
            (self.rows, at) = (self.rows + parsed.rows, at + next);
        }
        input.consume(at);
        self.charge = self.budget.reserve(self.arena.allocated_bytes())?;
        Ok(())
    }

    /// Looks for the column whose value has another type.
    #[cold]
    fn fault(&self, input: &Input, at: usize, len: usize) -> Error {
        let (record, arena) = (&input.text()[at..at + len], Bump::new());
        let read = |field: Field| {
            let mut values = Vec::new();
            let parsed = JsonParser::new(&[field], &self.json.options).parse(&arena, record, &mut values);
            (values, parsed.is_malformed)
        };
        for field in &self.fields {
            if let ((values, true), (texts, false)) =
                (read(field.clone()), read(Field { data_type: DataType::String, ..field.clone() }))
            {
                let present = || texts.iter().zip(&values).filter(|(text, _)| !text.is_null());
                let text = present()
                    .find(|(_, value)| value.is_null())
                    .or(present().next())
                    .map_or(record, |(text, _)| text.bytes());
                let fault =
                    format_args!(", column `{}`: {} is not a valid {}", field.name, excerpt(text), field.data_type);
                return malformed(input, input.position() + at as u64, fault);
            }
        }
        not_json(input, at, len)
    }
}

impl Parser for JsonRows {
    fn start(&mut self, input: &mut Input, _: bool) -> Result<()> {
        (self.given, self.rows) = (0, 0);
        start(input)
    }

    fn advance(&mut self, input: &mut Input) -> Result<usize> {
        while self.given == self.rows && (!input.text().is_empty() || input.fill()?) {
            self.parse(input)?;
        }
        (self.first, self.given) = (self.given, self.rows.min(self.given + BATCH_ROWS));
        Ok(self.given - self.first)
    }

    fn column(&mut self, _: &Input, column: usize, _: Option<&[u16]>) -> Result<*const u8> {
        Ok(self.columns[column].address(self.first))
    }
}
