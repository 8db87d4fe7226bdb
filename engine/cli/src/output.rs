//! Results as text.

use std::io::Write;
use std::str::FromStr;

use sinter::DataFrame;
use sinter::functions::expr;

use crate::Result;
use crate::lines::Lines;
use crate::screen::printable;
use crate::table::{Room, write_records, write_table};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Record,
    Csv,
    Json,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match name {
            "table" => Ok(Self::Table),
            "record" => Ok(Self::Record),
            "csv" => Ok(Self::Csv),
            "json" => Ok(Self::Json),
            _ => Err("the formats are table, record, csv and json"),
        }
    }
}

impl Format {
    /// Prints what `statement` gave. Most commands give no columns, and print as nothing.
    pub fn write(self, statement: &str, frame: &DataFrame, room: Room, out: &mut dyn Write) -> Result<()> {
        let columns = frame.columns()?;
        let words: Vec<_> = statement.split_whitespace().take(2).map(str::to_uppercase).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        // An assignment answers with its own echo, which would only be in the way of the rows that follow.
        let is_assignment = words == ["SET", "TIME"] || (words.first() == Some(&"SET") && statement.contains('='));
        let is_prose = matches!(words[..], ["EXPLAIN", _] | ["SHOW", "CREATE"]);
        let is_for_terminal = room.is_some();
        match self {
            _ if columns.is_empty() || is_assignment => {}
            Self::Table | Self::Record if is_prose => {
                for row in frame.rows()? {
                    row?.get::<String>(0)?.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
                }
            }
            Self::Table => write_table(frame, room, out)?,
            Self::Record => write_records(frame, room, out)?,
            Self::Csv => Lines { frame, is_csv: true, is_for_terminal }.write(out)?,
            Self::Json => {
                let frame = &frame.select([expr("to_json(struct(*), map('ignoreNullFields', 'false'))")]);
                Lines { frame, is_csv: false, is_for_terminal }.write(out)?;
            }
        }
        Ok(())
    }
}
