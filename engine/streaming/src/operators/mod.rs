//! Operators that keep rows from batch to batch. Kernels do all that concerns one batch; these only look up and store.

mod aggregate;
mod deduplicate;
mod groups;
mod join;
mod limit;
mod merge;
mod range_condition;
mod session;

pub(crate) use aggregate::Aggregate;
pub(crate) use deduplicate::Deduplicate;
pub(crate) use groups::Groups;
pub use groups::{GroupFunction, GroupState, GroupStateSpec, GroupStateTimeout};
pub(crate) use join::Join;
pub(crate) use limit::Limit;
use sinter_core::{Datum, Result};
use sinter_exec::Runtime;

use crate::OperatorProgress;
use crate::plan::Piece;
use crate::rows::{TableBuilder, event_time, for_each_row};
use crate::state::Store;

pub(crate) trait Stateful: Send {
    /// As in Spark's progress reports.
    fn name(&self) -> &'static str;

    /// Says all that the layout of its state depends on.
    fn signature(&self) -> String;

    fn inputs(&self) -> Vec<&Piece>;

    fn run(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()>;

    /// Whether it wants a batch without new rows.
    fn is_due(&self, turn: &Turn<'_>) -> Result<bool> {
        Ok(turn.watermark > turn.last_watermark)
    }
}

/// What an operator sees of a batch. Times are in milliseconds since the epoch.
pub(crate) struct Turn<'a> {
    pub runtime: &'a Runtime,
    pub store: &'a mut Store,
    /// The first byte of the operator's keys.
    pub operator: u8,
    pub batch: u64,
    pub time: i64,
    pub last_watermark: i64,
    pub watermark: i64,
    pub progress: OperatorProgress,
}

fn micros(millis: i64) -> i64 {
    millis.saturating_mul(1000)
}

impl Turn<'_> {
    /// Shows each row of `input` to `visit` with its event time, unless that is in the column `time` and is late.
    fn for_each_timely(
        &mut self,
        input: &Piece,
        time: Option<usize>,
        mut visit: impl FnMut(&mut Self, &[Datum<'_>], Option<i64>) -> Result<()>,
    ) -> Result<()> {
        input.run(self.runtime, |wave| {
            for_each_row(&wave, &input.schema, |row| {
                let time = time.and_then(|at| event_time(row[at], &input.schema[at].data_type));
                if time.is_some_and(|time| time <= micros(self.last_watermark)) {
                    self.progress.num_rows_dropped_by_watermark += 1;
                    return Ok(());
                }
                visit(self, row, time)
            })
        })
    }
}
