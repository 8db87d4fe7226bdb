//! Results as text.

use std::borrow::Cow;
use std::io::Write;
use std::str::FromStr;

use sinter::DataFrame;
use sinter::functions::expr;

use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    Csv,
    Json,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match name {
            "table" => Ok(Self::Table),
            "csv" => Ok(Self::Csv),
            "json" => Ok(Self::Json),
            _ => Err("the formats are table, csv and json"),
        }
    }
}

impl Format {
    /// Prints what `statement` gave. Most commands give no columns, and print as nothing.
    pub fn write(self, statement: &str, frame: &DataFrame, out: &mut dyn Write) -> Result<()> {
        let columns = frame.columns()?;
        let mut words = statement.split_whitespace().map(str::to_uppercase);
        let verb = words.next().unwrap_or_default();
        // An assignment answers with its own echo, which would only be in the way of the rows that follow.
        let is_assignment = verb == "SET" && (statement.contains('=') || words.next().as_deref() == Some("TIME"));
        match self {
            _ if columns.is_empty() || is_assignment => {}
            Self::Table if verb == "EXPLAIN" => writeln!(out, "{}", frame.collect()?[0].get::<String>(0)?)?,
            Self::Table => write!(out, "{}", frame.show_string(usize::MAX, 0)?)?,
            Self::Csv => {
                writeln!(out, "{}", columns.iter().map(|name| csv_field(name)).collect::<Vec<_>>().join(","))?;
                let mut rows = frame.rows()?;
                while rows.advance()? {
                    for (column, value) in rows.values().enumerate() {
                        out.write_all(if column == 0 { b"" } else { b"," })?;
                        if !value.is_null() {
                            out.write_all(csv_field(&value.text()).as_bytes())?;
                        }
                    }
                    writeln!(out)?;
                }
            }
            Self::Json => {
                for row in frame.select([expr("to_json(struct(*), map('ignoreNullFields', 'false'))")]).rows()? {
                    writeln!(out, "{}", row?.get::<String>(0)?)?;
                }
            }
        }
        Ok(())
    }
}

/// Quoted as RFC 4180 says, and also when empty, to tell it from NULL.
fn csv_field(text: &str) -> Cow<'_, str> {
    if text.is_empty() || text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text.into()
    }
}
