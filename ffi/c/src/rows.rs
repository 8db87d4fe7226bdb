//! Results a row at a time.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use engine::host::RowCursor;
use engine::jiff::tz::TimeZone;
use engine::{Datum, Error, Result, Schema};
use sinter_core::parse_time_zone;
use sinter_functions::cast::pretty_text;

use crate::argument::{self, hand_over, invalid, required, store};
use crate::error::{SinterError, c_string, guard};
use crate::frame::{SinterDataFrame, usable_frame};
use crate::value::{SINTER_NESTED, SINTER_STRING, SinterValue};

/// A running query's rows.
pub struct SinterRows {
    cursor: RowCursor,
    schema: Schema,
    zone: TimeZone,
    /// Each column's name and type.
    labels: Vec<[CString; 2]>,
    /// Those of the cursor's block.
    values: Vec<SinterValue>,
    /// What was last handed out beside the values.
    scratch: Vec<u8>,
    /// Once set, every later step fails too, so that a short result never passes for a whole one.
    failure: Option<Error>,
}

/// Starts the query, which computes its rows as they are asked for. Each call runs it anew.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_rows(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<Option<Box<SinterRows>>>>,
) -> Option<Box<SinterError>> {
    let start = || {
        let frame = usable_frame(frame, "frame")?;
        let (schema, cursor) = (frame.schema()?, RowCursor::of(frame)?);
        let labels =
            schema.iter().map(|field| [c_string(&field.name), c_string(&field.data_type.to_string())]).collect();
        let zone = frame.session().get("spark.sql.session.timeZone").and_then(|name| parse_time_zone(&name));
        Ok(SinterRows {
            cursor,
            schema,
            zone: zone.unwrap_or(TimeZone::UTC),
            labels,
            values: Vec::new(),
            scratch: Vec::new(),
            failure: None,
        })
    };
    guard(|| hand_over(out, start))
}

/// The number of columns, or 0 for NULL.
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_columns(rows: Option<&SinterRows>) -> usize {
    rows.map_or(0, |rows| rows.labels.len())
}

fn label(rows: Option<&SinterRows>, column: usize, which: usize) -> *const c_char {
    rows.and_then(|rows| rows.labels.get(column)).map_or(ptr::null(), |labels| labels[which].as_ptr())
}

/// A column's name, which lives as long as `rows`, or NULL if there is no such column. Columns count from 0.
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_column_name(rows: Option<&SinterRows>, column: usize) -> *const c_char {
    label(rows, column, 0)
}

/// Like `sinter_rows_column_name`, a column's type, such as "array<int>".
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_column_type(rows: Option<&SinterRows>, column: usize) -> *const c_char {
    label(rows, column, 1)
}

/// Moves to the next row. `*out` becomes a value for each column, valid until the next move, or NULL at the end.
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_next(
    rows: Option<&mut SinterRows>,
    out: Option<&mut MaybeUninit<*const SinterValue>>,
) -> Option<Box<SinterError>> {
    guard(|| store(out, ptr::null(), || required(rows, "rows")?.advance()))
}

/// A value of the current row as `sinter_dataframe_show` prints it, valid until the next call that changes `rows`.
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_text(
    rows: Option<&mut SinterRows>,
    column: usize,
    out: Option<&mut MaybeUninit<SinterValue>>,
) -> Option<Box<SinterError>> {
    let print = || {
        let rows = required(rows, "rows")?;
        let value = rows.datums()?.nth(column).ok_or_else(|| invalid(format!("There is no column {column}.")))?;
        rows.scratch = pretty_text(value, &rows.schema[column].data_type, &rows.zone).into();
        Ok(SinterValue::viewing(SINTER_STRING, &rows.scratch))
    };
    guard(|| store(out, SinterValue::NULL, print))
}

/// The current row as Spark's UnsafeRow, valid until the next call that changes `rows`.
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_unsafe_row(
    rows: Option<&mut SinterRows>,
    out: Option<&mut MaybeUninit<SinterValue>>,
) -> Option<Box<SinterError>> {
    let write = || {
        let rows = required(rows, "rows")?;
        let mut bytes = std::mem::take(&mut rows.scratch);
        bytes.clear();
        sinter_core::nested::write_struct(&mut bytes, &rows.schema, &rows.datums()?.collect::<Vec<_>>());
        rows.scratch = bytes;
        Ok(SinterValue::viewing(SINTER_NESTED, &rows.scratch))
    };
    guard(|| store(out, SinterValue::NULL, write))
}

/// Ends the query.
#[unsafe(no_mangle)]
extern "C" fn sinter_rows_free(rows: Option<Box<SinterRows>>) {
    argument::free(rows);
}

impl SinterRows {
    #[inline]
    fn advance(&mut self) -> Result<*const SinterValue> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let moved = self.cursor.advance(|batch, block| {
            self.values.resize_with(block.len() * self.schema.len(), || SinterValue::NULL);
            for (at, field) in self.schema.iter().enumerate() {
                let (column, convert) = ((at, field.data_type.repr()), SinterValue::of_type(&field.data_type));
                batch.decode_column(column, block.clone(), &mut self.values, convert);
            }
        });
        let has_row = moved.inspect_err(|error| self.failure = Some(error.clone()))?;
        Ok(if has_row { self.values[self.cursor.place()].as_ptr() } else { ptr::null() })
    }

    fn datums(&self) -> Result<impl Iterator<Item = Datum<'_>>> {
        let (batch, row) = self.cursor.row().ok_or_else(|| invalid("There is no current row."))?;
        Ok(self.schema.iter().enumerate().map(move |(at, field)| batch.get(row, at, field.data_type.repr())))
    }
}
