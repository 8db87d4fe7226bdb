//! Rows that count up, for trying things out: so many a second, or so many a batch.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{DataType, Datum, Error, Field, Options, Result, Schema};

use super::{Attachment, Source, Step};
use crate::checkpoint::{decode, encode};
use crate::rows::TableBuilder;
use crate::{Stream, refused};

const MOST_ROWS_A_BATCH: u64 = 1 << 22;
const MOST_ROWS_AT_ONCE: u64 = 1 << 12;
const SECOND: i128 = 1_000_000;

#[derive(Clone, Copy)]
enum Pace {
    PerSecond(u64),
    /// With the milliseconds by which each batch's time exceeds the last one's.
    PerBatch(u64, u32),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Position {
    /// The time of the first row, in microseconds since the epoch.
    start: i64,
    rows: u64,
}

struct Rate {
    pace: Pace,
    position: Position,
    end: u64,
    is_continuous: bool,
    budget: Budget,
}

fn schema() -> Schema {
    [Field::new("timestamp", DataType::Timestamp, true), Field::new("value", DataType::Long, true)].into()
}

fn stream(description: &str, pace: Pace, start: i64) -> Stream {
    Stream::of_source(description.into(), schema(), move |Attachment { runtime, is_continuous, .. }| {
        if *is_continuous && matches!(pace, Pace::PerBatch(..)) {
            return Err(refused("Continuous processing has no batches to count by"));
        }
        let position = Position { start, rows: 0 };
        Ok(Rate { pace, position, end: u64::MAX, is_continuous: *is_continuous, budget: runtime.budget.clone() })
    })
}

pub(super) fn by_the_clock(options: &Options) -> Result<Stream> {
    if options.get("rampUpTime").is_some_and(|time| !matches!(time, "0" | "0s")) {
        return Err(Error::unsupported("the option `rampUpTime`"));
    }
    let rate = options.positive("rowsPerSecond")?.unwrap_or(1);
    Ok(stream(&format!("RateStream[rowsPerSecond={rate}]"), Pace::PerSecond(rate), 0))
}

pub(super) fn by_the_batch(options: &Options) -> Result<Stream> {
    let rows = options.required("rowsPerBatch").and_then(|_| options.positive("rowsPerBatch"))?.unwrap_or(1);
    let advance = options.number("advanceMillisPerBatch", "a number of milliseconds")?.unwrap_or(1000);
    let start: i64 = options.number("startTimestamp", "a number of milliseconds")?.unwrap_or(0);
    Ok(stream(
        &format!("RatePerMicroBatchStream[rowsPerBatch={rows}]"),
        Pace::PerBatch(rows, advance),
        start.saturating_mul(1000),
    ))
}

impl Rate {
    /// The microseconds from the first row to this one.
    fn delay_of(&self, row: u64) -> i128 {
        match self.pace {
            Pace::PerSecond(rate) => i128::from(row) * SECOND / i128::from(rate),
            Pace::PerBatch(rows, advance) => i128::from(row / rows) * i128::from(advance) * 1000,
        }
    }

    fn elapsed(&self) -> i128 {
        (i128::from(jiff::Timestamp::now().as_microsecond()) - i128::from(self.position.start)).max(0)
    }

    /// How many rows there have been. As in Spark, batches take whole seconds.
    fn available(&self) -> u64 {
        let rows = match self.pace {
            Pace::PerSecond(rate) if self.is_continuous => self.elapsed() * i128::from(rate) / SECOND + 1,
            Pace::PerSecond(rate) => self.elapsed() / SECOND * i128::from(rate),
            Pace::PerBatch(rows, _) => i128::from(self.position.rows) + i128::from(rows),
        };
        rows.min(self.end.into()) as u64
    }
}

impl Source for Rate {
    fn begin(&mut self) -> Result<()> {
        if let Pace::PerSecond(_) = self.pace {
            self.position.start = crate::now() * 1000;
        }
        Ok(())
    }

    fn fix_end(&mut self) -> Result<()> {
        self.end = self.available();
        Ok(())
    }

    fn next(&mut self, heeds_limits: bool) -> Result<Option<Step>> {
        let most = match self.pace {
            _ if self.is_continuous => MOST_ROWS_AT_ONCE,
            Pace::PerSecond(_) if heeds_limits => MOST_ROWS_A_BATCH,
            _ => u64::MAX,
        };
        let rows = self.available().min(self.position.rows.saturating_add(most));
        (rows > self.position.rows).then(|| encode(&Position { rows, ..self.position })).transpose()
    }

    fn read(&mut self, step: &Step) -> Result<Arc<dyn Table>> {
        let mut table = TableBuilder::new(&schema(), &self.budget);
        for row in self.position.rows..decode::<Position>(step)?.rows {
            let time = self.position.start.saturating_add((self.delay_of(row) / 1000 * 1000) as i64);
            table.push([Datum::Int(time), Datum::Int(row as i64)])?;
        }
        Ok(Arc::new(table.finish()?))
    }

    fn advance(&mut self, step: &Step) -> Result<()> {
        decode(step).map(|position| self.position = position)
    }

    fn position(&self) -> Result<Step> {
        encode(&self.position)
    }

    fn offset(&self) -> serde_json::Value {
        self.position.rows.into()
    }

    fn patience(&self) -> Duration {
        let elapsed = self.elapsed();
        let due =
            if self.is_continuous { self.delay_of(self.position.rows) + 1 } else { (elapsed / SECOND + 1) * SECOND };
        Duration::from_micros((due - elapsed).clamp(0, SECOND) as u64)
    }
}
