//! Results with a line for each row, which the session's threads write out.

use std::io::Write;

use sinter::jiff::tz::TimeZone;
use sinter::{DataFrame, DataType, Datum, host};
use sinter_core::{Batch, Parallel, parse_time_zone};
use sinter_functions::cast::{pretty_text, write_text};

use crate::Result;
use crate::screen::printable;

/// The rows of one task, and how many tasks' text a thread may have waiting.
const TASK_ROWS: usize = 1024;
const TASKS_A_THREAD: usize = 8;

pub struct Lines<'a> {
    pub frame: &'a DataFrame,
    pub is_csv: bool,
    /// Other programs get the exact text.
    pub is_for_terminal: bool,
}

impl Lines<'_> {
    /// Writes nothing if the query fails before its first rows.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let (schema, session) = (self.frame.schema()?, self.frame.session());
        let zone = session.get("spark.sql.session.timeZone").and_then(|name| parse_time_zone(&name));
        let (zone, threads): (_, &dyn Parallel) = (zone.unwrap_or(TimeZone::UTC), &host::scheduler(session));
        let mut waves = host::Waves::of(self.frame)?;
        let mut wave = waves.advance()?;
        if self.is_csv {
            let mut header = Vec::new();
            let names = schema.iter().map(|field| (Datum::Bytes(field.name.as_bytes()), &DataType::String));
            self.append_line(&mut header, names, &zone);
            out.write_all(&header)?;
        }
        let text_of = |&(batch, start): &(&Batch, usize)| {
            let mut text = Vec::new();
            batch.for_each_row(start..batch.rows.min(start + TASK_ROWS), &schema, |row| {
                let types = schema.iter().map(|field| &field.data_type);
                self.append_line(&mut text, row.iter().copied().zip(types), &zone);
                Ok(())
            })?;
            Ok(text)
        };
        while !wave.is_empty() {
            let tasks = wave.iter().flat_map(|batch| (0..batch.rows).step_by(TASK_ROWS).map(move |row| (batch, row)));
            for due in tasks.collect::<Vec<_>>().chunks(TASKS_A_THREAD * threads.workers()) {
                threads.map(due, text_of)?.iter().try_for_each(|text| out.write_all(text))?;
            }
            wave = waves.advance()?;
        }
        Ok(())
    }

    fn append_line<'v>(
        &self,
        text: &mut Vec<u8>,
        values: impl Iterator<Item = (Datum<'v>, &'v DataType)>,
        zone: &TimeZone,
    ) {
        let line = text.len();
        for (column, (value, data_type)) in values.enumerate() {
            if column > 0 {
                text.push(b',');
            }
            match value {
                Datum::Null => {}
                Datum::Bytes(bytes) if *data_type == DataType::String => self.append_field(text, bytes),
                Datum::Bytes(_) => self.append_field(text, pretty_text(value, data_type, zone).as_bytes()),
                // No number, time or interval of these kinds needs quotes.
                _ => write_text(text, value, data_type, zone),
            }
        }
        if self.is_for_terminal || !text[line..].is_ascii() {
            let exact = text.split_off(line);
            let valid = String::from_utf8_lossy(&exact);
            text.extend(if self.is_for_terminal { printable(&valid) } else { valid }.as_bytes());
        }
        text.push(b'\n');
    }

    /// In CSV it is quoted as RFC 4180 says, and also when empty, to tell it from NULL.
    fn append_field(&self, text: &mut Vec<u8>, field: &[u8]) {
        let is_special = |byte: &u8| matches!(byte, b',' | b'"' | b'\n' | b'\r');
        // A search that does not stop early is vectorized.
        if !self.is_csv || !field.iter().fold(field.is_empty(), |found, byte| found | is_special(byte)) {
            return text.extend_from_slice(field);
        }
        for (index, part) in field.split(|byte| *byte == b'"').enumerate() {
            text.extend_from_slice(if index == 0 { b"\"" } else { b"\"\"" });
            text.extend_from_slice(part);
        }
        text.push(b'"');
    }
}
