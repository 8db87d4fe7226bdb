//! One batch after another: log its offsets, run it, write its rows, and commit its changes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sinter_core::Result;
use sinter_core::table::Table;

use super::execution::{Execution, Start};
use super::progress::time_text;
use super::{Control, OperatorProgress, Status};
use crate::Trigger;
use crate::checkpoint::Offsets;
use crate::operators::{Stateful, Turn};
use crate::rows::{TableBuilder, row_count};

/// How often a query with state looks for timeouts.
const TIMEOUT_PATIENCE: Duration = Duration::from_millis(50);

/// The milliseconds that each phase of a batch took.
struct Phases {
    last: Instant,
    millis: BTreeMap<&'static str, u64>,
}

impl Phases {
    fn end(&mut self, phase: &'static str) {
        let began = std::mem::replace(&mut self.last, Instant::now());
        self.millis.insert(phase, (self.last - began).as_millis() as u64);
    }
}

impl Execution {
    pub fn run_batches(&mut self, control: &Control) -> Result<()> {
        let trigger = self.job.trigger;
        let has_resumed = self.finish_earlier_batch(control)?;
        if trigger == Trigger::AvailableNow {
            self.sources.iter_mut().try_for_each(|source| source.fix_end())?;
        }
        while !(control.is_stopping() || has_resumed && trigger == Trigger::Once) {
            let (asked, start, time) = (control.asked(), self.start(), crate::now());
            let steps = self.sources.iter_mut().map(|source| source.next(trigger != Trigger::Once));
            let offsets = Offsets { time, steps: steps.collect::<Result<_>>()? };
            let has_work = offsets.steps.iter().any(Option::is_some) || self.is_any_due(time)?;
            if has_work {
                self.run_batch(control, start, &offsets, false)?;
            } else {
                control.answer(asked);
            }
            match trigger {
                Trigger::AvailableNow | Trigger::ProcessingTime(Duration::ZERO) if has_work => {}
                Trigger::ProcessingTime(Duration::ZERO) => {
                    let timeouts = self.dataflow.operators.first().map(|_| TIMEOUT_PATIENCE);
                    let patience = self.sources.iter().map(|source| source.patience()).chain(timeouts).min();
                    control.bell().wait(Duration::ZERO, patience.unwrap_or_default());
                }
                Trigger::ProcessingTime(interval) => wait_for_multiple(control, time, interval),
                _ => break,
            }
        }
        Ok(())
    }

    /// Returns whether there was one.
    pub fn finish_earlier_batch(&mut self, control: &Control) -> Result<bool> {
        let Some(offsets) = self.unfinished.take() else { return Ok(false) };
        self.run_batch(control, self.start(), &offsets, true).map(|()| true)
    }

    /// Gives `work` an operator, and what that sees of the next batch.
    fn with_turn<T>(&mut self, at: usize, time: i64, work: impl FnOnce(&dyn Stateful, Turn<'_>) -> T) -> T {
        let node = &self.dataflow.operators[at];
        let own = |watermark: i64| node.lag.map_or(0, |lag| watermark.saturating_sub(lag).max(0));
        let turn = Turn {
            runtime: &self.job.runtime,
            store: &mut self.store,
            operator: at as u8,
            batch: self.commit.next_batch,
            time,
            last_watermark: own(self.commit.last_watermark),
            watermark: own(self.commit.watermark),
            progress: OperatorProgress { operator_name: node.operator.name(), ..OperatorProgress::default() },
        };
        work(&*node.operator, turn)
    }

    fn is_any_due(&mut self, time: i64) -> Result<bool> {
        let mut is_due = false;
        if self.job.runtime.settings.is_on("spark.sql.streaming.noDataMicroBatches.enabled") {
            for at in 0..self.dataflow.operators.len() {
                is_due |= self.with_turn(at, time, |operator, turn| operator.is_due(&turn))?;
            }
        }
        Ok(is_due)
    }

    fn run_operator(&mut self, at: usize, time: i64) -> Result<OperatorProgress> {
        let slot = Arc::clone(&self.dataflow.operators[at].output);
        self.with_turn(at, time, |operator, mut turn| {
            let mut output = TableBuilder::new(slot.schema(), &turn.runtime.budget);
            operator.run(&mut turn, &mut output)?;
            slot.fill(Arc::new(output.finish()?));
            let usage = turn.store.usage(at);
            Ok(OperatorProgress { num_rows_total: usage.rows, memory_used_bytes: usage.bytes as u64, ..turn.progress })
        })
    }

    fn run_batch(&mut self, control: &Control, start: Start, offsets: &Offsets, is_logged: bool) -> Result<()> {
        let title = format!("Batch {} of {}", self.commit.next_batch, self.job.name.as_deref().unwrap_or("a stream"));
        self.job.runtime.scheduler.clone().titled(Some(&title), || self.run_phases(control, start, offsets, is_logged))
    }

    fn run_phases(&mut self, control: &Control, start: Start, offsets: &Offsets, is_logged: bool) -> Result<()> {
        let (batch, mut phases) = (self.commit.next_batch, Phases { last: start.instant, millis: BTreeMap::new() });
        control.set_status(Status::WORKING);
        phases.end("latestOffset");
        if !is_logged {
            self.checkpoint.iter_mut().try_for_each(|checkpoint| checkpoint.begin(offsets))?;
            self.for_each_step(offsets, |source, step| source.logged(step))?;
        }
        phases.end("walCommit");
        if self.is_replanned {
            self.dataflow = self.job.plan(offsets.time.saturating_mul(1000))?;
        }
        phases.end("queryPlanning");
        for ((source, input), step) in self.sources.iter_mut().zip(&self.dataflow.inputs).zip(&offsets.steps) {
            step.iter().try_for_each(|step| source.read(step).map(|rows| input.slot.fill(rows)))?;
        }
        phases.end("getBatch");

        let mut operators = BTreeMap::new();
        for at in 0..self.dataflow.operators.len() {
            operators.insert((self.dataflow.operators[at].first, Reverse(at)), self.run_operator(at, offsets.time)?);
        }
        let rows = self.dataflow.root.collect(&self.job.runtime)?;
        let written = row_count(&rows);
        self.dataflow.operators.iter().for_each(|node| _ = node.output.clear());
        self.job.sink.write(batch, rows)?;
        self.job.sink.commit(batch)?;
        phases.end("addBatch");

        let event_time = self.advance_watermark();
        self.commit.next_batch += 1;
        self.for_each_step(offsets, |source, step| source.advance(step))?;
        let changes = self.store.take_changes();
        match &mut self.checkpoint {
            Some(checkpoint) if !checkpoint.wants_snapshot() => checkpoint.commit(&changes, &self.commit)?,
            _ => self.snapshot()?,
        }
        phases.end("commitOffsets");

        let mut progress = self.progress(start, batch, written);
        (progress.state_operators, progress.event_time) = (operators.into_values().collect(), event_time);
        progress.duration_ms.append(&mut phases.millis);
        control.report(progress);
        Ok(())
    }

    /// Returns what the batch's report says of event time.
    fn advance_watermark(&mut self) -> BTreeMap<&'static str, String> {
        let (commit, mut report) = (&mut self.commit, BTreeMap::new());
        for (watermark, own) in self.dataflow.watermarks.iter().zip(&mut commit.watermarks) {
            report.insert("watermark", time_text(commit.watermark));
            let Some(seen) = watermark.take() else { continue };
            *own = seen.greatest.saturating_sub(watermark.delay).max(*own);
            let mean = (seen.sum / i128::from(seen.count)) as i64;
            for (name, time) in [("min", seen.least), ("max", seen.greatest), ("avg", mean)] {
                report.entry(name).or_insert_with(|| time_text(time));
            }
        }
        let policy = self.job.runtime.settings.entries.get("spark.sql.streaming.multipleWatermarkPolicy");
        let all = commit.watermarks.iter().copied();
        let chosen =
            if policy.is_some_and(|policy| policy.eq_ignore_ascii_case("max")) { all.max() } else { all.min() };
        (commit.last_watermark, commit.watermark) = (commit.watermark, commit.watermark.max(chosen.unwrap_or(0)));
        report
    }
}

/// Waits for the first multiple of `interval` after `time`, or until the query is stopped.
fn wait_for_multiple(control: &Control, time: i64, interval: Duration) {
    let interval = i64::try_from(interval.as_millis()).unwrap_or(i64::MAX).max(1);
    let next = (time / interval + 1).saturating_mul(interval);
    control.set_status(Status::WAITING_FOR_TRIGGER);
    while let (left @ 1.., false) = (next - crate::now(), control.is_stopping()) {
        control.bell().wait(Duration::ZERO, Duration::from_millis(left as u64));
    }
}
