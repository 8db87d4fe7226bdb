//! Fields as cells. A column is converted only when it is asked for, and only for the rows that are wanted.

use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::memory::Budget;
use sinter_core::{Datum, Error, Field, Result, Schema};
use sinter_functions::record::ParseMode;

use super::Csv;
use super::grid::{Grid, Record};
use super::spelling::Spelling;
use crate::builder::TypeCells;
use crate::cells::Lane;
use crate::records::quick::{WithParser, with_parser};
use crate::records::{Input, Parser, Policy, Syntax, excerpt, malformed};

impl Syntax for Csv {
    fn parser(self: Arc<Self>, schema: &Schema, columns: &[usize], budget: &Budget) -> Result<Box<dyn Parser>> {
        let mut wanted: Vec<usize> =
            columns.iter().filter_map(|&column| self.fields[column]).map(|(field, _)| field).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let grid = Grid::new(&self.dialect, self.width, &wanted, budget)?;
        let column = |&column: &usize| {
            let source =
                self.fields[column].map(|(field, spelling)| (wanted.partition_point(|other| *other < field), spelling));
            Ok(Column {
                field: schema[column].clone(),
                source,
                cells: TypeCells::new(&schema[column].data_type, grid.capacity(), budget)?,
            })
        };
        let columns: Vec<Column> = columns.iter().map(column).collect::<Result<_>>()?;
        let counts_fields = wanted.len() == self.width || columns.iter().any(|column| column.source.is_none());
        Ok(Box::new(CsvRows { csv: self, grid, columns, counts_fields }))
    }
}

struct CsvRows {
    csv: Arc<Csv>,
    grid: Grid,
    columns: Vec<Column>,
    /// Spark overlooks missing and surplus fields when a query reads only some columns.
    counts_fields: bool,
}

struct Column {
    field: Field,
    /// Its place in the grid, unless it holds the malformed records.
    source: Option<(usize, Spelling)>,
    cells: TypeCells,
}

impl Csv {
    /// `None` if the text is no value of the column's type.
    fn value<'a>(&self, text: &'a [u8], field: &Field, spelling: Spelling) -> Option<Datum<'a>> {
        let options = &self.dialect.options;
        match spelling {
            Spelling::Spark => options.parse_field(Datum::Bytes(text), &field.data_type),
            _ if *text == *options.null_value => Some(Datum::Null),
            _ => spelling.with_standard(text, |standard| match options.parse_field(standard, &field.data_type)? {
                Datum::Int(value) => Some(Datum::Int(value)),
                Datum::Decimal(value) => Some(Datum::Decimal(value)),
                Datum::Float(value) => Some(Datum::Float(value)),
                Datum::Null | Datum::Bytes(_) => Some(Datum::Null),
            })?,
        }
    }

    fn is_malformed(&self, grid: &Grid, input: &Input, columns: &[Column], counts_fields: bool, row: usize) -> bool {
        let is_invalid = |Column { field, source, .. }: &Column| {
            source.is_some_and(|(place, spelling)| {
                grid.column(input, place)(row).is_some_and(|text| self.value(text, field, spelling).is_none())
            })
        };
        (counts_fields && grid.records()[row].fields != self.width) || columns.iter().any(is_invalid)
    }

    /// Whether a record is a row. Fails if reading it would lose something.
    #[inline]
    pub(super) fn admits(&self, input: &Input, record: &Record) -> Result<bool> {
        let text = &input.text()[record.bytes.clone()];
        if self.preamble.is_filler(text, &self.dialect) {
            return Ok(false);
        }
        if self.policy == Policy::Lossless && (record.is_open || record.fields > self.width) {
            self.check_loss(input, record)?;
        }
        Ok(true)
    }

    fn check_loss(&self, input: &Input, record: &Record) -> Result<()> {
        let (position, text) = (input.position() + record.bytes.start as u64, &input.text()[record.bytes.clone()]);
        if record.is_open {
            let hint = if input.options.multi_line { "" } else { ". If values span lines, set the option `multiLine`" };
            return Err(malformed(
                input,
                position,
                format_args!(" has a quote that is never closed: {}{hint}", excerpt(text)),
            ));
        }
        let (arena, mut surplus) = (Bump::new(), None);
        self.dialect.split(&arena, input, record.bytes.start, |field, value| {
            if field >= self.width && !value.is_null() && !value.bytes().is_empty() {
                surplus.get_or_insert(value.bytes());
            }
        });
        surplus.map_or(Ok(()), |value| Err(self.miscounted(input, record, value)))
    }

    #[cold]
    fn miscounted(&self, input: &Input, record: &Record, shown: &[u8]) -> Error {
        let doubles_quotes = self.dialect.options.escape != Some(b'"')
            && input.text()[record.bytes.clone()].windows(2).any(|pair| pair == b"\"\"");
        let hint =
            if doubles_quotes { ". If quotes within values are doubled, set the option `escape` to '\"'" } else { "" };
        let fault =
            format_args!(" has {} fields where {} are expected: {}{hint}", record.fields, self.width, excerpt(shown));
        malformed(input, input.position() + record.bytes.start as u64, fault)
    }
}

impl Parser for CsvRows {
    fn start(&mut self, input: &mut Input, starts_file: bool) -> Result<()> {
        self.grid.restart();
        if starts_file { self.csv.preamble.pass(&self.csv.dialect, input) } else { Ok(()) }
    }

    fn advance(&mut self, input: &mut Input) -> Result<usize> {
        let Self { csv, grid, columns, counts_fields } = self;
        while grid.advance(&csv.dialect, input)? > 0 {
            let rows = grid.retain(|grid, row| match (&grid.records()[row], csv.policy) {
                (_, Policy::Spark(ParseMode::DropMalformed)) => {
                    Ok(!csv.is_malformed(grid, input, columns, *counts_fields, row))
                }
                (record, Policy::Spark(ParseMode::FailFast)) if *counts_fields && record.fields != csv.width => {
                    Err(csv.miscounted(input, record, &input.text()[record.bytes.clone()]))
                }
                (record, _) => csv.admits(input, record),
            })?;
            if rows > 0 {
                return Ok(rows);
            }
        }
        Ok(0)
    }

    fn column(&mut self, input: &Input, column: usize, wanted: Option<&[u16]>) -> Result<*const u8> {
        let Self { csv, grid, columns, counts_fields } = self;
        if let Column { field, source: Some((place, spelling)), cells } = &mut columns[column] {
            let conversion = Conversion { csv, grid, input, field, place: *place, spelling: *spelling, wanted, cells };
            match spelling {
                Spelling::Spark => with_parser(&field.data_type, input.padded_text(), csv.has_date_pattern, conversion),
                _ => conversion.give_up(),
            }?;
        } else {
            for (row, record) in grid.records().iter().enumerate() {
                let is_malformed = csv.is_malformed(grid, input, columns, *counts_fields, row);
                columns[column].cells.set(
                    row,
                    if is_malformed { Datum::Bytes(&input.text()[record.bytes.clone()]) } else { Datum::Null },
                );
            }
        }
        Ok(columns[column].cells.address(0))
    }
}

struct Conversion<'a> {
    csv: &'a Csv,
    grid: &'a Grid,
    input: &'a Input,
    field: &'a Field,
    place: usize,
    spelling: Spelling,
    wanted: Option<&'a [u16]>,
    cells: &'a mut TypeCells,
}

impl WithParser for Conversion<'_> {
    type Output = Result<()>;

    #[inline(never)]
    fn run<T: Lane>(self, parse: impl Fn(&[u8]) -> Option<T>) -> Result<()> {
        let (texts, null_text) = (self.grid.column(self.input, self.place), &*self.csv.dialect.options.null_value);
        let ((cells, null), mut unusual) = (self.cells.lanes::<T>(), Vec::new());
        for index in 0..self.wanted.map_or(self.grid.records().len(), <[u16]>::len) {
            let row = self.wanted.map_or(index, |wanted| wanted[index].into());
            match texts(row) {
                Some(text) if text != null_text => match parse(text) {
                    Some(cell) => cells[row] = cell,
                    None => unusual.push(row as u16),
                },
                _ => cells[row] = null,
            }
        }
        Conversion { wanted: Some(&unusual), ..self }.give_up()
    }

    /// Converts each value by the general rules.
    fn give_up(self) -> Result<()> {
        let Self { csv, grid, input, field, place, spelling, wanted, cells } = self;
        let texts = grid.column(input, place);
        for index in 0..wanted.map_or(grid.records().len(), <[u16]>::len) {
            let row = wanted.map_or(index, |wanted| wanted[index].into());
            match texts(row).map(|text| (text, csv.value(text, field, spelling))) {
                Some((text, None)) if csv.policy.fails() => {
                    let fault =
                        format_args!(", column `{}`: {} is not a valid {}", field.name, excerpt(text), field.data_type);
                    return Err(malformed(input, input.position() + grid.records()[row].bytes.start as u64, fault));
                }
                value => cells.set(row, value.and_then(|(_, value)| value).unwrap_or(Datum::Null)),
            }
        }
        Ok(())
    }
}
