//! What a query's thread owns, in either mode.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use sinter_core::{Error, Result};
use sinter_functions::Context;

use super::progress::time_text;
use super::{Bell, Job, Progress, SinkProgress, SourceProgress, new_id};
use crate::checkpoint::{Checkpoint, Commit, Header, Offsets};
use crate::plan::{Dataflow, Input, Origin};
use crate::source::{Attachment, Source, Step};
use crate::state::Store;
use crate::{Stream, Trigger, refused};

/// More than a year, and no whole number of any unit.
const FAR_LATER_MICROS: i64 = 34_567_890_123_457;

pub(super) struct Execution {
    pub id: String,
    pub job: Job,
    pub dataflow: Dataflow,
    /// Whether each batch needs a plan of its own, for its time or for new random seeds.
    pub is_replanned: bool,
    pub sources: Vec<Box<dyn Source>>,
    pub store: Store,
    pub checkpoint: Option<Checkpoint>,
    pub commit: Commit,
    /// The batch that an earlier run began.
    pub unfinished: Option<Offsets>,
    last_start: Option<Instant>,
}

/// When a batch or an epoch began, and where the sources stood.
pub(super) struct Start {
    pub instant: Instant,
    time: i64,
    offsets: Vec<Value>,
}

impl Job {
    /// `now` is in microseconds since the epoch.
    pub(super) fn plan(&self, now: i64) -> Result<Dataflow> {
        let is_continuous = matches!(self.trigger, Trigger::Continuous(_));
        Dataflow::new(
            &self.analysis,
            &Context { now, ignores_seeds: true, ..self.context.clone() },
            self.mode,
            is_continuous,
        )
    }
}

impl Execution {
    pub fn open(mut job: Job, bell: &Arc<Bell>) -> Result<Self> {
        let (dataflow, is_continuous) = (job.plan(job.context.now)?, matches!(job.trigger, Trigger::Continuous(_)));
        let reads_clock = job.plan(job.context.now + FAR_LATER_MICROS)?.literals != dataflow.literals;
        if is_continuous && reads_clock {
            return Err(refused("Continuous processing has no current time or date"));
        }
        let header = Header {
            id: new_id()?,
            sources: dataflow.inputs.iter().map(|input| input.table.describe()).collect(),
            operators: dataflow.operators.iter().map(|node| node.operator.signature()).collect(),
        };
        let mut checkpoint =
            job.checkpoint.clone().map(|folder| Checkpoint::lock(folder, header.clone())).transpose()?;
        let logs_steps = checkpoint.is_some() && !is_continuous;
        let attachment = Attachment { runtime: job.runtime.clone(), bell: Arc::clone(bell), is_continuous, logs_steps };
        let open = |Input { table, .. }: &Input| match Stream::of(&**table).map(|stream| &stream.origin) {
            Some(Origin::Source(open)) => open(&attachment),
            _ => Err(Error::internal("an input without a source")),
        };
        let mut sources = dataflow.inputs.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut store = Store::new(&job.runtime, dataflow.operators.len());
        let recovered =
            checkpoint.as_mut().map(|checkpoint| checkpoint.recover(&mut sources, &mut store)).transpose()?.flatten();
        if recovered.is_none() {
            sources.iter_mut().try_for_each(|source| source.begin())?;
        }
        let (id, is_new) =
            (checkpoint.as_ref().map_or(header.id, |checkpoint| checkpoint.id().into()), recovered.is_none());
        let (mut commit, unfinished) = recovered.unwrap_or_default();
        commit.watermarks.resize(dataflow.watermarks.len(), 0);
        job.sink.open(&id, commit.next_batch)?;
        let is_replanned = reads_clock || !dataflow.is_deterministic;
        let mut execution = Self {
            id,
            job,
            dataflow,
            is_replanned,
            sources,
            store,
            checkpoint,
            commit,
            unfinished: None,
            last_start: None,
        };
        if execution.checkpoint.is_some() {
            execution.store.note_changes();
        }
        if is_new {
            execution.snapshot()?;
        }
        unfinished
            .iter()
            .try_for_each(|offsets| execution.for_each_step(offsets, |source, step| source.logged(step)))?;
        Ok(Self { unfinished, ..execution })
    }

    pub fn for_each_step(
        &mut self,
        offsets: &Offsets,
        mut visit: impl FnMut(&mut dyn Source, &Step) -> Result<()>,
    ) -> Result<()> {
        let mut steps = self.sources.iter_mut().zip(&offsets.steps);
        steps.try_for_each(|(source, step)| step.as_ref().map_or(Ok(()), |step| visit(&mut **source, step)))
    }

    pub fn snapshot(&mut self) -> Result<()> {
        let Some(checkpoint) = &mut self.checkpoint else { return Ok(()) };
        let positions = self.sources.iter().map(|source| source.position()).collect::<Result<_>>()?;
        checkpoint.snapshot(positions, Some(&self.store), &self.commit)
    }

    pub fn start(&self) -> Start {
        Start {
            instant: Instant::now(),
            time: crate::now(),
            offsets: self.sources.iter().map(|source| source.offset()).collect(),
        }
    }

    /// What is known of any batch or epoch that has just ended. It empties the sources' slots.
    pub fn progress(&mut self, start: Start, batch_id: u64, num_output_rows: u64) -> Progress {
        let elapsed = start.instant.elapsed();
        let since_last = self.last_start.replace(start.instant).map(|last| start.instant - last);
        let rate = |rows: u64, time: Option<Duration>| {
            time.filter(|time| !time.is_zero()).map_or(0.0, |time| rows as f64 / time.as_secs_f64())
        };
        let source = |(at, start_offset): (usize, Value)| {
            let (input, source) = (&self.dataflow.inputs[at], &self.sources[at]);
            let rows = input.slot.clear();
            SourceProgress {
                description: input.table.describe(),
                start_offset,
                end_offset: source.offset(),
                num_input_rows: rows,
                input_rows_per_second: rate(rows, since_last),
                processed_rows_per_second: rate(rows, Some(elapsed)),
            }
        };
        let sources: Vec<_> = start.offsets.into_iter().enumerate().map(source).collect();
        let (rows, millis) = (sources.iter().map(|source| source.num_input_rows).sum(), elapsed.as_millis() as u64);
        Progress {
            timestamp: time_text(start.time),
            batch_id,
            batch_duration: millis,
            num_input_rows: rows,
            input_rows_per_second: rate(rows, since_last),
            processed_rows_per_second: rate(rows, Some(elapsed)),
            duration_ms: [("triggerExecution", millis)].into(),
            sources,
            sink: SinkProgress { description: self.job.sink.describe(), num_output_rows },
            ..Progress::default()
        }
    }
}
