//! JSON files: a record on each line, or one in each file.

mod flat;

use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::memory::{Budget, Reservation};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{DataType, Datum, Error, Field, Options, Range, Result, Schema, bail};
use sinter_functions::json::{Inferred, JsonOptions, JsonParser};
use sinter_functions::record::ParseMode;

use self::flat::{FlatRecords, Token};
use super::quick::{self, Number};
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
        None => infer(&pieces, &options, given, context)?,
    };
    FileFormat::Json.check_types(&schema)?;
    let corrupt = options.common.corrupt_position(&schema)?;
    let policy = Policy::new(given, &options.common, corrupt.is_some())?;
    let syntax = Json { policy, options, corrupt, has_date_pattern: given.get("dateFormat").is_some() };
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
    given: &Options,
    context: &Context<'_>,
) -> Result<(Schema, Option<u64>)> {
    let policy = Policy::new(given, &options.common, false)?;
    let looks_closer = given.flag("prefersDecimal", false)? || given.flag("inferTimestamp", false)?;
    let may_skip = has_plain_lines(&pieces.options) && !looks_closer;
    let parts = pieces.survey(context, |input, _| {
        let (mut inferred, mut flat, mut records) = (Inferred::default(), FlatRecords::new(), 0);
        start(input)?;
        while !input.text().is_empty() || input.fill()? {
            if may_skip
                && !input.text().is_empty()
                && let Some(next) = familiar_record(&mut flat, input.padded_text())
            {
                records += 1;
                input.consume(next);
                continue;
            }
            let Some((end, next)) = next_record(input, 0) else { continue };
            match inferred.add_record(&input.text()[..end], options) {
                Err(_) if policy.fails() => return Err(not_json(input, 0, end, options)),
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

fn has_plain_lines(options: &TextOptions) -> bool {
    !options.multi_line && options.line_end.is_none()
}

/// Where the next line starts, if each member of this one is of a kind that it has been before.
fn familiar_record(flat: &mut FlatRecords<u8>, text: &[u8]) -> Option<usize> {
    /// Any number of so many digits is a `BIGINT`.
    const LONG_DIGITS: usize = 18;
    let kind = |token| match token {
        Token::Null | Token::String([]) => Some(1),
        Token::Boolean(_) => Some(2),
        Token::Number(_, true) => Some(4),
        Token::Number(digits, false) => (digits.len() <= LONG_DIGITS).then_some(8),
        Token::String(_) => Some(16),
    };
    let mut new_kinds = 0;
    let next = flat.read(text, 0, |_| 0, |seen, token| kind(token).map(|kind| new_kinds |= kind & !*seen))?;
    if new_kinds != 0 {
        // Only a record that is whole may count as seen.
        flat.read(text, 0, |_| 0, |seen, token| kind(token).map(|kind| *seen |= kind));
    }
    (new_kinds == 0).then_some(next)
}

fn not_json(input: &Input, at: usize, len: usize, options: &JsonOptions) -> Error {
    /// How much is shown of what comes before the fault.
    const LEAD: usize = 20;
    let record = &input.text()[at..at + len];
    let hint = match record.trim_ascii() {
        [b'/', ..] => ". The option `allowComments` allows comments",
        _ if input.options.multi_line => "",
        [.., b'{' | b'[' | b','] => ". If records span lines or stand in an array, set the option `multiLine`",
        _ => "",
    };
    // The word at fault has been read too.
    let fault = options.valid_len(record).saturating_sub(1);
    let start = record[..fault].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    let (column, shown) = (fault - start + 1, excerpt(&record[fault.saturating_sub(LEAD)..]));
    malformed(
        input,
        input.position() + (at + fault) as u64,
        format_args!(", near byte {column}, is not part of one JSON object or an array of them: {shown}{hint}"),
    )
}

struct Json {
    options: JsonOptions,
    policy: Policy,
    corrupt: Option<usize>,
    has_date_pattern: bool,
}

/// Reads flat records straight into cells.
struct FlatRows {
    json: Arc<Json>,
    fields: Vec<Field>,
    corrupt: Option<usize>,
    /// Each member's column, with its type and range.
    members: FlatRecords<Option<(usize, DataType, Range)>>,
    /// For each column, the number of the last record that had it.
    last_set: Vec<u64>,
    records: u64,
}

impl FlatRows {
    /// Makes a row of the record at `at` if it is flat, and returns where the next starts.
    #[inline]
    fn parse(&mut self, text: &[u8], at: usize, columns: &mut [TypeCells], row: usize) -> Option<usize> {
        let Self { json, fields, corrupt, members, last_set, records } = self;
        let target = |name: &[u8]| {
            let column =
                fields.iter().position(|field| field.name.as_bytes() == name).filter(|at| Some(*at) != *corrupt)?;
            Some((column, fields[column].data_type.clone(), fields[column].data_type.range().unwrap_or(Range::ALL)))
        };
        *records += 1;
        let (record, mut unset) = (*records, columns.len());
        let next = members.read(
            text,
            at,
            target,
            #[inline(always)]
            |target, token| {
                if let Some((column, data_type, range)) = target {
                    columns[*column].set(row, json.value(token, data_type, *range, text)?);
                    unset -= usize::from(std::mem::replace(&mut last_set[*column], record) != record);
                }
                Some(())
            },
        )?;
        if unset > 0 {
            let missing = columns.iter_mut().zip(&*last_set).filter(|(_, last)| **last != record);
            missing.for_each(|(column, _)| column.set(row, Datum::Null));
        }
        Some(next)
    }
}

impl Json {
    /// `None` where the general parser must decide. `block` holds the token.
    #[inline(always)]
    fn value<'a>(&self, token: Token<'a>, data_type: &DataType, range: Range, block: &[u8]) -> Option<Datum<'a>> {
        use DataType as T;
        Some(match (data_type, token) {
            (_, Token::Null) => Datum::Null,
            (T::String, Token::String(text) | Token::Number(text, _)) => Datum::Bytes(text),
            (T::Boolean, Token::Boolean(value)) => value.into(),
            (T::Byte | T::Short | T::Int | T::Long, Token::Number(text, _)) => {
                Datum::Int(Number::parse(text, block)?.integer(range)?)
            }
            (T::Decimal(_, scale), Token::Number(text, _)) => {
                Datum::Decimal(Number::parse(text, block)?.decimal(range, *scale)?)
            }
            (T::Double, Token::Number(text, _)) => {
                let exact = Number::parse(text, block).and_then(Number::double);
                Datum::Float(exact.or_else(|| str::from_utf8(text).ok()?.parse().ok())?)
            }
            (T::Date, Token::String(text)) if !self.has_date_pattern => Datum::Int(quick::date(text)?),
            (T::Date | T::Timestamp | T::TimestampNtz, Token::String(text)) => {
                Datum::Int(self.options.common.parse_temporal(text, data_type)?)
            }
            _ => return None,
        })
    }
}

impl Syntax for Json {
    fn parser(self: Arc<Self>, schema: &Schema, columns: &[usize], budget: &Budget) -> Result<Box<dyn Parser>> {
        let corrupt = columns.iter().position(|column| Some(*column) == self.corrupt);
        let fields: Vec<Field> = columns.iter().map(|&column| schema[column].clone()).collect();
        let columns =
            fields.iter().map(|field| TypeCells::new(&field.data_type, PARSED_ROWS, budget)).collect::<Result<_>>()?;
        let parser = JsonParser::new(&fields, &self.options);
        let (members, last_set) = (FlatRecords::new(), vec![0; fields.len()]);
        let flat = FlatRows { json: self.clone(), fields: fields.clone(), corrupt, members, last_set, records: 0 };
        let (arena, charge) = (Bump::new(), budget.reserve(0)?);
        Ok(Box::new(JsonRows {
            json: self,
            parser,
            flat,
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
    flat: FlatRows,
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
        while self.rows < PARSED_ROWS && at < input.text().len() {
            if has_plain_lines(&input.options)
                && let Some(next) = self.flat.parse(input.padded_text(), at, &mut self.columns, self.rows)
            {
                (self.rows, at) = (self.rows + 1, next);
                continue;
            }
            let Some((len, next)) = next_record(input, at) else { break };
            let record = &input.text()[at..at + len];
            values.clear();
            let mut parsed = self.parser.parse(&self.arena, record, &mut values);
            match (parsed.is_malformed, self.json.policy, self.corrupt) {
                (true, policy, _) if policy.fails() => return Err(self.fault(input, at, len)),
                (_, Policy::Lossless, _) if parsed.has_more => {
                    return Err(not_json(input, at, len, &self.json.options));
                }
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
        not_json(input, at, len, &self.json.options)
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
