//! Aggregation. The keys' formats decide where each group's row is found: in an array, by a hash, or as the last of a run.

mod dense;
mod hashed;
mod index;
mod inputs;
mod list;
mod memo;
mod pick;
mod runs;
mod state;
mod states;

use std::rc::Rc;
use std::time::Instant;

use sinter_catalyst::logical::{AggregateCall, Named, Plan};
use sinter_core::Result;

use sinter_functions::{Attribute, Expr};
use sinter_jit::Ptr;

use crate::demand::Demand;
use crate::execution::Execution;
use crate::join::enforce_hints;
use crate::pipeline::{Captured, Flow, INDEXES, Pipeline, state_pointer, word};
use crate::rows::{Layout, span};
pub(crate) use inputs::Inputs;
pub(crate) use memo::remember_results;
pub(crate) use states::States;

/// Rough costs in cycles, which weigh an array against a hash table.
const HASHING_A_ROW: f64 = 10.0;
const VISITING_A_SLOT: f64 = 3.0;
const CLEARING_A_BYTE: f64 = 0.2;
const HASH_TABLE_SETUP: f64 = 30_000.0;
const LARGEST_ARRAY: f64 = 128e6;
/// Even on sorted keys, an array with fewer slots is faster than runs.
const FEWEST_RUNS: u64 = 1 << 12;

/// An aggregation whose input has been evaluated.
struct Aggregation {
    flow: Flow,
    key_columns: Vec<Attribute>,
    keys: Captured,
    arguments: Captured,
    /// They are at the start of each group's row.
    states: Rc<States>,
}

impl Aggregation {
    fn layout(&self) -> Layout {
        Layout { size: self.states.size }
    }

    /// Ends each pipeline: `find_row` gives the row of the current keys, and the states in it are updated.
    fn emit(&mut self, name: &str, mut find_row: impl FnMut(&mut Pipeline, Ptr, &Captured, usize) -> Ptr) {
        for (at, pipeline) in self.flow.pipelines.iter_mut().enumerate() {
            let [sink, ordinal] = [word::SINK, word::ORDINAL].map(|word| state_pointer(&mut pipeline.e, word));
            let (row, e) = (find_row(pipeline, sink, &self.keys, at), &mut pipeline.e);
            let ordinal = e.address(ordinal).assume(INDEXES);
            let inputs = &self.arguments.values[at];
            if self.key_columns.is_empty() {
                self.states.update_only_row(pipeline, dense::first_row, row, inputs, ordinal);
            } else {
                self.states.update(e, row, inputs, ordinal);
            }
            pipeline.note(|| format!("Aggregate {name}"));
        }
    }
}

/// Whether to expect `enough` of the groups within a small part of many rows.
fn is_soon_reached(enough: u64, groups: f64, rows: f64) -> bool {
    let enough = enough as f64;
    4.0 * enough <= groups && (1000.0 * enough).max(100_000.0) <= rows
}

impl Execution<'_> {
    pub fn open_aggregate(
        &mut self,
        [original, plan]: [&Plan; 2],
        keys: &[Named],
        calls: &[AggregateCall],
        demand: Demand,
    ) -> Result<Flow> {
        let may_be_runs = !self.revised.contains_key(&original.identity()) && self.is_enabled("sorted_runs");
        match self.attempt(|execution| execution.aggregate(plan, keys, calls, &demand, may_be_runs)) {
            Err(error) if error.condition() == runs::UNSORTED => {
                self.note_phase(Instant::now(), false, || "Group again: the key was not sorted".into());
                self.revised.insert(original.identity(), original.clone());
                self.aggregate(plan, keys, calls, &demand, false)
            }
            flow => flow,
        }
    }

    fn aggregate(
        &mut self,
        plan: &Plan,
        keys: &[Named],
        calls: &[AggregateCall],
        demand: &Demand,
        may_be_runs: bool,
    ) -> Result<Flow> {
        let calls: Vec<_> =
            calls.iter().filter(|call| call.outputs.iter().any(|output| demand.needs(output))).collect();
        let inputs = Inputs::new(calls.iter().map(|call| (call.accumulator, &call.args[..], call.filter.as_ref())));
        let key_exprs: Vec<_> = keys.iter().map(|key| key.expr.clone()).collect();
        let mut below = Demand::default().reading(key_exprs.iter().chain(&inputs.exprs));
        if key_exprs.iter().chain(&inputs.exprs).all(Expr::is_deterministic) {
            below.hints = keys.iter().flat_map(|key| demand.hints_through(key.attribute.id, &key.expr)).collect();
        }
        if let [key] = &key_exprs[..] {
            below.grouped_by = key.without_widening().as_column();
        }
        let mut flow = self.open(plan.input(), below)?;
        let is_sorted = matches!((&flow.pipelines[..], &key_exprs[..]), ([only], [key]) if only.is_sorted_by(key));
        let (captured_keys, arguments) = (flow.capture(&key_exprs), flow.capture(&inputs.exprs));
        let mut states = States::new(&inputs, &arguments.formats, flow.max_rows(), keys.is_empty());

        let kept_share = keys.iter().zip(&captured_keys.formats).flat_map(|(key, format)| {
            let all = format.range().map_or(f64::MAX, |range| range.count() as f64);
            demand.hints_on(key.attribute.id).map(move |hint| (hint.keys.count as f64 / all).min(1.0))
        });
        let most_rows = flow.max_rows() as f64;
        let rows = plan.input().rows().unwrap_or(most_rows).min(most_rows) * kept_share.fold(1.0, f64::min);
        let groups = plan.rows().unwrap_or(rows);
        // Without calls, a group is complete at its first row. Only a hash table counts its groups as it goes.
        let enough = demand.enough_rows.filter(|_| calls.is_empty() && self.is_enabled("stopping_early"));
        let stops_early = !keys.is_empty() && enough.is_some_and(|enough| is_soon_reached(enough, groups, rows));
        let slots = span(&captured_keys.formats).filter(|_| !stops_early);
        let is_runs = is_sorted && slots.is_some_and(|slots| slots >= FEWEST_RUNS) && may_be_runs;
        let slots = slots.filter(|slots| keys.is_empty() || !is_runs && self.fits_array(*slots, states.size, rows));
        let row_count = slots.map(|_| states.row_count());

        let key_columns: Vec<_> = keys.iter().map(|key| key.attribute.clone()).collect();
        let states = Rc::new(states);
        let aggregation = Aggregation { flow, key_columns, keys: captured_keys, arguments, states: Rc::clone(&states) };
        let (mut pipeline, row): (Pipeline, _) = match slots.zip(row_count) {
            Some((slots, row_count)) => dense::aggregate(self, aggregation, slots as usize, row_count)?,
            None if is_runs => runs::aggregate(self, aggregation)?,
            None => hashed::aggregate(self, aggregation, rows, groups, enough)?,
        };
        for (at, call) in calls.iter().enumerate() {
            states.bind(&mut pipeline.e, row, at, &call.outputs);
        }
        if states.collects() {
            pipeline.weigh((rows / pipeline.max_rows.max(1) as f64) as u64);
        }
        enforce_hints(&mut pipeline, &plan.output()[..keys.len()], demand);
        pipeline.step(|| "Groups".into());
        Ok(pipeline.into())
    }

    fn fits_array(&self, slots: u64, size: usize, rows: f64) -> bool {
        let (workers, bytes) = (self.parallel().workers() as f64, slots as f64 * (size + 4) as f64);
        let cost = workers * (slots as f64 * VISITING_A_SLOT + bytes * CLEARING_A_BYTE);
        let is_affordable = bytes <= LARGEST_ARRAY && bytes * workers <= self.budget().limit() as f64 / 8.0;
        is_affordable && cost <= rows * HASHING_A_ROW + HASH_TABLE_SETUP && self.is_enabled("dense_keys")
    }
}
