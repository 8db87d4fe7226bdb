//! Aggregation. Kernels aggregate each batch, and its groups are merged into the stored ones.

use bumpalo::Bump;
use sinter_catalyst::logical::{Named, Operator, Plan};
use sinter_catalyst::optimizer::session_key;
use sinter_core::nested::{Struct, write_struct};
use sinter_core::{Datum, Error, Result};
use sinter_functions::Attribute;
use sinter_functions::collection::struct_field;
use sinter_functions::datetime::window::window_of;

use super::merge::{Merger, check_sums};
use super::{Stateful, Turn, micros};
use crate::plan::{Cutter, EventTimes, Piece};
use crate::rows::{TableBuilder, describe_types, event_time, write_key};
use crate::state::time_bytes;
use crate::{OutputMode, refused};

pub(crate) struct Aggregate {
    /// Gives the keys, and then what the merger's calls do. A stored row has the same columns.
    pub(super) input: Piece,
    pub(super) keys: usize,
    pub(super) merger: Merger,
    /// The key that the watermark applies to.
    pub(super) time: Option<usize>,
    /// Whether the last two keys are the start and the end of a session.
    has_sessions: bool,
    pub(super) mode: OutputMode,
}

impl Aggregate {
    /// Also returns the columns that it gives, and the definitions of the plan's own in terms of these.
    pub fn new(cutter: &Cutter<'_>, plan: &Plan, times: &EventTimes) -> Result<(Self, Vec<Attribute>, Vec<Named>)> {
        let Operator::Aggregate { keys, calls } = plan.operator() else { return Err(Error::internal("no aggregate")) };
        let (mut keys, merger, mode) = (keys.clone(), Merger::new(calls)?, cutter.mode);
        let mut results: Vec<_> = keys.iter().map(|key| Named::pass(&key.attribute)).collect();
        let mut time = times.among(keys.iter().map(|key| &key.expr)).map(|(position, _)| position);
        let session = session_key(plan);
        if let Some(position) = session {
            if keys.len() == 1 {
                return Err(refused("A stream's session window needs another grouping key beside it"));
            } else if mode == OutputMode::Update {
                return Err(cutter.wrong_mode("session windows"));
            }
            let session = keys.remove(position);
            let [start, end] = [0, 1].map(|bound| Named::fresh("bound", struct_field(session.expr.clone(), bound)));
            results[position].expr =
                window_of(start.attribute.expr(), end.attribute.expr(), &session.attribute.data_type);
            keys.extend([start, end]);
            time = times.delay(&session.expr).map(|_| keys.len() - 1);
        }
        if mode == OutputMode::Append && time.is_none() {
            return Err(cutter.wrong_mode("an aggregation that does not group by an event time with a watermark"));
        }
        results.extend(calls.iter().flat_map(|call| &call.outputs).map(Named::pass));
        let key_count = keys.len();
        let partial = plan.input().clone().then(Operator::Aggregate { keys, calls: merger.calls.clone() });
        let (columns, input) = (partial.output().to_vec(), cutter.piece(partial)?);
        Ok((Self { input, keys: key_count, merger, time, has_sessions: session.is_some(), mode }, columns, results))
    }

    /// In complete mode nothing is late, and nothing is evicted.
    pub(super) fn watermarked_key(&self) -> Option<usize> {
        self.time.filter(|_| self.mode != OutputMode::Complete)
    }

    /// Merges the accumulators of `old` into those of `new`.
    pub(super) fn merge<'a>(&self, arena: &'a Bump, old: Option<&[Datum<'a>]>, new: &mut [Datum<'a>]) -> Result<()> {
        let keys = self.keys;
        old.map_or(Ok(()), |old| self.merger.merge(arena, &self.input.schema[keys..], &old[keys..], &mut new[keys..]))?;
        check_sums(new)
    }

    fn update_groups(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        let (fields, space) = (&self.input.schema, [turn.operator, 0]);
        let (mut key, mut stored, mut updated, mut arena) = (Vec::new(), Vec::new(), Vec::new(), Bump::new());
        turn.for_each_timely(&self.input, self.watermarked_key(), |turn, row, _| {
            let time = self.time.and_then(|at| event_time(row[at], &fields[at].data_type));
            key.clear();
            key.extend(space.into_iter().chain(time_bytes(time.unwrap_or(i64::MAX))));
            write_key(&mut key, &fields[..self.keys], row);
            arena.reset();
            let is_known = turn.store.get(&key, &mut stored)?;
            let old = is_known.then(|| &*arena.alloc_slice_fill_iter(Struct::new(&stored, fields).iter()));
            let row = arena.alloc_slice_copy(row);
            self.merge(&arena, old, row)?;
            updated.clear();
            write_struct(&mut updated, fields, row);
            turn.store.put(&key, &updated)?;
            turn.progress.num_rows_updated += 1;
            if self.mode == OutputMode::Update { output.push(row.iter().copied()) } else { Ok(()) }
        })?;
        if self.watermarked_key().is_some() {
            turn.progress.num_rows_removed =
                turn.store.remove_until(space, micros(turn.watermark), |_, (_, row)| {
                    if self.mode == OutputMode::Append { output.push_row(&row) } else { Ok(()) }
                })?;
        }
        Ok(())
    }
}

impl Stateful for Aggregate {
    fn name(&self) -> &'static str {
        if self.has_sessions { "sessionWindowStateStoreSaveExec" } else { "stateStoreSave" }
    }

    fn signature(&self) -> String {
        let kind = if self.has_sessions { "an aggregation of sessions" } else { "an aggregation" };
        let time = self.time.map(|at| format!(" with event time in key {}", at + 1)).unwrap_or_default();
        format!(
            "{kind} by {}{time} keeping {}",
            describe_types(&self.input.schema[..self.keys]),
            self.merger.signature()
        )
    }

    fn inputs(&self) -> Vec<&Piece> {
        vec![&self.input]
    }

    fn run(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        if self.has_sessions { self.update_sessions(turn, output) } else { self.update_groups(turn, output) }?;
        if self.mode == OutputMode::Complete {
            turn.store.with_prefix(&[turn.operator, 0], |_, row| output.push_row(row))?;
        }
        Ok(())
    }

    fn is_due(&self, turn: &Turn<'_>) -> Result<bool> {
        Ok(self.mode != OutputMode::Complete && turn.watermark > turn.last_watermark)
    }
}
