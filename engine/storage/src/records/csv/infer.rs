//! The types of columns, from all of their values.

use sinter_core::{DataType, Options, Result, error};

use super::Csv;
use super::grid::Grid;
use super::spelling::{Spelling, is_code};
use crate::Context;
use crate::cells::Lane;
use crate::records::quick::{WithParser, with_parser};
use crate::records::{Input, Pieces, excerpt};
use crate::source::NO_HINT;

/// What is known of a field when it is read with one spelling.
#[derive(Clone)]
pub(super) struct Reading {
    pub field: usize,
    pub spelling: Spelling,
    /// `Null` until there is a value, and `String` once one fits no other type.
    pub data_type: DataType,
    /// A value that the rival spelling reads as something else.
    disputed: Option<Box<[u8]>>,
}

pub(super) struct Survey {
    pub readings: Vec<Reading>,
    /// Unknown if reading stopped because nothing more could be learned.
    pub rows: Option<u64>,
}

impl Reading {
    pub fn new(field: usize, spelling: Spelling) -> Self {
        Self { field, spelling, data_type: DataType::Null, disputed: None }
    }

    fn is_typed(&self) -> bool {
        !matches!(self.data_type, DataType::Null | DataType::String)
    }
}

fn rival(spelling: Spelling) -> Spelling {
    match spelling {
        Spelling::Number(mark) => Spelling::Number(if mark == '.' { ',' } else { '.' }),
        Spelling::Date { day_first } => Spelling::Date { day_first: !day_first },
        Spelling::Spark => spelling,
    }
}

/// `readings` are in the order of their fields.
pub(super) fn survey(csv: &Csv, pieces: &Pieces, readings: &[Reading], context: &Context<'_>) -> Result<Survey> {
    let mut wanted: Vec<usize> = readings.iter().map(|reading| reading.field).collect();
    wanted.dedup();
    let (budget, options) = (context.budget, &csv.dialect.options);
    let parts = pieces.survey(context, |input, starts_file| {
        let (mut grid, mut readings, mut rows) =
            (Grid::new(&csv.dialect, csv.width, &wanted, budget)?, readings.to_vec(), 0);
        if starts_file {
            csv.preamble.pass(&csv.dialect, input)?;
        }
        while grid.advance(&csv.dialect, input)? > 0 {
            rows += grid.retain(|grid, row| csv.admits(input, &grid.records()[row]))? as u64;
            for reading in readings.iter_mut().filter(|reading| reading.data_type != DataType::String) {
                let place = wanted.partition_point(|field| *field < reading.field);
                csv.learn(reading, &grid, input, place);
            }
            if readings
                .iter()
                .all(|reading| reading.spelling != Spelling::Spark && reading.data_type == DataType::String)
            {
                return Ok(Survey { readings, rows: None });
            }
        }
        Ok(Survey { readings, rows: Some(rows) })
    })?;
    let mut all = Survey { readings: readings.to_vec(), rows: Some(0) };
    for Survey { readings, rows } in parts {
        all.rows = all.rows.zip(rows).map(|(all, own)| all + own);
        for (all, own) in all.readings.iter_mut().zip(readings) {
            all.data_type = options.merge_types(&all.data_type, &own.data_type);
            all.disputed = all.disputed.take().or(own.disputed);
        }
    }
    Ok(all)
}

impl Csv {
    fn learn(&self, reading: &mut Reading, grid: &Grid, input: &Input, place: usize) {
        let (options, texts, mut row) = (&self.dialect.options, grid.column(input, place), 0);
        while reading.data_type != DataType::String {
            // A decimal's type depends on each value's digits.
            if reading.spelling == Spelling::Spark && !matches!(reading.data_type, DataType::Decimal(..)) {
                let fitting = Fitting { grid, input, place, row, keeps_codes: self.is_sniffed };
                row = with_parser(&reading.data_type, input.padded_text(), self.has_date_pattern, fitting);
            }
            if row == grid.records().len() {
                return;
            }
            if let Some(text) = texts(row).filter(|text| **text != *options.null_value) {
                let found =
                    reading.spelling.with_standard(text, |standard| options.infer(&reading.data_type, standard));
                reading.data_type = found
                    .filter(|found| !self.is_sniffed || !loses_meaning(text, found, reading.spelling))
                    .unwrap_or(DataType::String);
                if reading.spelling != Spelling::Spark && reading.disputed.is_none() {
                    let [own, other] = [reading.spelling, rival(reading.spelling)]
                        .map(|one| one.with_standard(text, |value| value.to_scalar()));
                    reading.disputed = (own != other).then(|| text.into());
                }
            }
            row += 1;
        }
    }
}

/// Whether Spark's reading of `text` as `found` is not what its writer meant.
fn loses_meaning(text: &[u8], found: &DataType, spelling: Spelling) -> bool {
    spelling == Spelling::Spark
        && match found {
            _ if found.is_numeric() => {
                is_code(text) || text.contains(&b',') || matches!(text, [.., b'0'..=b'9', b'd' | b'D' | b'f' | b'F'])
            }
            // A time of day, or a year and month.
            DataType::Timestamp | DataType::Date => text.iter().take(10).filter(|byte| **byte == b'-').count() < 2,
            _ => false,
        }
}

/// Finds the next row whose value may not fit the type found so far.
struct Fitting<'a> {
    grid: &'a Grid,
    input: &'a Input,
    place: usize,
    row: usize,
    keeps_codes: bool,
}

impl WithParser for Fitting<'_> {
    type Output = usize;

    #[inline(never)]
    fn run<T: Lane>(self, parse: impl Fn(&[u8]) -> Option<T>) -> usize {
        let (texts, rows) = (self.grid.column(self.input, self.place), self.grid.records().len());
        for row in self.row..rows {
            if let Some(text) = texts(row)
                && (parse(text).is_none() || (self.keeps_codes && is_code(text)))
            {
                return row;
            }
        }
        rows
    }

    fn give_up(self) -> usize {
        self.row
    }
}

/// Reads as numbers or dates the columns that people's spellings fit. `readings` has Spark's of each field.
pub(super) fn respell(
    csv: &Csv,
    pieces: &Pieces,
    readings: &mut [Reading],
    given: &Options,
    context: &Context<'_>,
) -> Result<()> {
    let given_mark = match given.get("decimalSeparator") {
        Some(mark @ ("." | ",")) => mark.chars().next().map(Spelling::Number),
        Some(_) => return Err(given.invalid("decimalSeparator", "'.' or ','")),
        None => None,
    };
    let given_order = match given.get("dateOrder").map(str::to_uppercase).as_deref() {
        Some(order @ ("DMY" | "MDY")) => Some(Spelling::Date { day_first: order == "DMY" }),
        Some(_) => return Err(given.invalid("dateOrder", "DMY or MDY")),
        None => None,
    };
    let separator = &*csv.dialect.options.separator;
    let (point, day_first) = (Spelling::Number('.'), Spelling::Date { day_first: true });
    let mut trials = Vec::new();
    for Reading { field, data_type, .. } in &*readings {
        let is_text = *data_type == DataType::String;
        let may_be_grouped =
            *data_type == DataType::Double && given_mark.map_or(separator != b",", |mark| mark != point);
        let pairs = [(point, is_text || may_be_grouped), (day_first, is_text && !csv.has_date_pattern)];
        let spellings = pairs.into_iter().filter(|pair| pair.1).flat_map(|(spelling, _)| [spelling, rival(spelling)]);
        trials.extend(spellings.map(|spelling| Reading::new(*field, spelling)));
    }
    if trials.is_empty() {
        return Ok(());
    }
    let trials = survey(csv, pieces, &trials, context)?.readings;
    let pairs = trials.as_chunks::<2>().0;
    // A file keeps to one convention, so a column that only one spelling fits speaks for the others.
    let is_sole = |spelling: Spelling| {
        let speaks = |own: &Reading, other: &Reading| own.spelling == spelling && own.is_typed() && !other.is_typed();
        pairs.iter().any(|[a, b]| speaks(a, b) || speaks(b, a))
    };
    for [first, second] in pairs {
        let is_number = first.spelling == point;
        let chosen = match (
            first.is_typed(),
            second.is_typed(),
            if is_number { given_mark } else { given_order },
            &first.disputed,
        ) {
            (false, false, ..) => continue,
            (true, false, ..) | (true, true, _, None) => first,
            (false, true, ..) => second,
            (.., Some(given), _) => [second, first][usize::from(given == first.spelling)],
            _ if is_sole(first.spelling) != is_sole(second.spelling) => {
                [second, first][usize::from(is_sole(first.spelling))]
            }
            _ if is_number && separator != b";" && (separator == b"," || readings[first.field].is_typed()) => first,
            (.., Some(value)) => {
                let (doubt, option) = match is_number {
                    true => ("has a decimal mark or a group of thousands", "`decimalSeparator` to '.' or ','"),
                    false => ("starts with the day or the month", "`dateOrder` to DMY or MDY"),
                };
                let (column, value) = (first.field + 1, excerpt(value));
                let error = error!(
                    NO_HINT,
                    "Nothing tells whether {value} in column {column} {doubt}. Set the option {option}."
                );
                return Err(pieces.files[0].blame(error));
            }
        };
        let reading = &mut readings[chosen.field];
        if !(reading.is_typed() && chosen.spelling == point) {
            *reading = chosen.clone();
        }
    }
    Ok(())
}
