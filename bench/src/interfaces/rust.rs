//! Sinter through Rust. Results are read row by row, or as Arrow batches if they are nested.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use sinter::arrow_array::cast::AsArray;
use sinter::arrow_array::types::{Float64Type, Int32Type, Int64Type};
use sinter::arrow_array::{Array, ArrayRef};
use sinter::arrow_schema::DataType as Arrow;
use sinter::streaming::{OutputMode, Trigger};
use sinter::{DataFrame, DataType, Datum, Session};

use super::driver::{Action, Answer, Driver, FEED_COLUMNS};
use crate::Result;

#[derive(Clone, Copy, Default)]
struct Total {
    rows: u64,
    checksum: i64,
}

impl Driver for Session {
    fn run(&mut self, action: Action<'_>, sql: &str) -> Result<Answer> {
        let start = Instant::now();
        let Total { rows, checksum } = match action {
            Action::Stream { feed, checkpoint } => stream(self, sql, feed, checkpoint)?,
            _ => Total::default().with(&self.sql(sql)?)?,
        };
        Ok(Answer { seconds: start.elapsed().as_secs_f64(), rows, checksum })
    }
}

fn stream(session: &Session, sql: &str, feed: &Path, checkpoint: &Path) -> sinter::Result<Total> {
    let reader = session.read_stream().schema(FEED_COLUMNS).option("maxFilesPerTrigger", 1).format("parquet");
    reader.load(feed.to_str())?.create_or_replace_temp_view("feed")?;
    let total = Arc::new(Mutex::new(Total::default()));
    let shared = Arc::clone(&total);
    let writer = session.sql(sql)?.write_stream().output_mode(OutputMode::Update).foreach_batch(move |batch, _| {
        let mut total = shared.lock().unwrap_or_else(PoisonError::into_inner);
        total.with(&batch).map(|sum| *total = sum)
    });
    let writer = writer.option("checkpointLocation", checkpoint.display()).trigger(Trigger::AvailableNow);
    writer.start()?.await_termination(None)?;
    Ok(*total.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Total {
    fn with(mut self, frame: &DataFrame) -> sinter::Result<Self> {
        let is_nested = |kind: &DataType| matches!(kind, DataType::Array(..) | DataType::Map(..) | DataType::Struct(_));
        if frame.schema()?.iter().any(|field| is_nested(&field.data_type)) {
            for batch in frame.to_arrow()? {
                let batch = batch?;
                self.add(batch.num_rows(), digest_arrays(batch.columns()));
            }
        } else {
            let mut rows = frame.rows()?;
            while rows.advance()? {
                self.add(1, rows.values().map(|value| digest(value.datum())).fold(0, i64::wrapping_add));
            }
        }
        Ok(self)
    }

    fn add(&mut self, rows: usize, checksum: i64) {
        *self = Self { rows: self.rows + rows as u64, checksum: self.checksum.wrapping_add(checksum) };
    }
}

fn digest(datum: Datum<'_>) -> i64 {
    match datum {
        Datum::Null => 0,
        Datum::Int(number) => number,
        Datum::Float(number) => number as i64,
        Datum::Decimal(unscaled) => unscaled as i64,
        Datum::Bytes(bytes) => bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>().into(),
    }
}

/// Arrays of other types than those of the suite's nested table add nothing, and so fail the check.
fn digest_arrays(arrays: &[ArrayRef]) -> i64 {
    let one = |array: &ArrayRef| match array.data_type() {
        Arrow::Struct(_) => digest_arrays(array.as_struct().columns()),
        Arrow::List(_) => digest_arrays(std::slice::from_ref(array.as_list::<i32>().values())),
        Arrow::Map(..) => digest_arrays(array.as_map().entries().columns()),
        Arrow::Utf8 => {
            array.as_string::<i32>().iter().flatten().map(|text| digest(Datum::Bytes(text.as_bytes()))).sum()
        }
        Arrow::Int32 => array.as_primitive::<Int32Type>().iter().flatten().map(i64::from).sum(),
        Arrow::Int64 => array.as_primitive::<Int64Type>().iter().flatten().sum(),
        Arrow::Float64 => array.as_primitive::<Float64Type>().iter().flatten().map(|number| number as i64).sum(),
        _ => 0,
    };
    arrays.iter().map(one).sum()
}
