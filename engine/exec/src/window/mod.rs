//! Window functions, computed as a pipeline goes through the sorted rows. One worker sees each partition whole.
//!
//! Every frame moves only forward, so each function keeps cursors in the worker's state, and a row costs amortized
//! constant time. Coming to the same row twice changes nothing, which lets the kernel pause.

mod frame;
mod offset;
mod walk;

use sinter_catalyst::logical::{Bound, Plan, SortKey, WindowCall};
use sinter_core::{HashMap, Result};
use sinter_functions::accumulator::WindowFunction;
use sinter_functions::{Attribute, Expr};
use sinter_jit::Bool;

use crate::aggregate::Inputs;
use crate::demand::Demand;
use crate::execution::Execution;
use crate::join::enforce_hints;
use crate::pipeline::Flow;
use crate::rows::bind_all;
use crate::sort::Keep;
use walk::Walk;

/// The accumulators that share a frame.
struct Accumulated<'a> {
    calls: Vec<&'a WindowCall>,
    inputs: Inputs,
}

fn group_by_frame<'a>(calls: &[&'a WindowCall]) -> Vec<Accumulated<'a>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::default());
    for &call in calls {
        if let WindowFunction::Accumulate(accumulator) = call.function {
            let at = *positions.entry((&call.start, &call.end)).or_insert(groups.len());
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            groups[at].push((accumulator, call));
        }
    }
    let accumulated = |group: Vec<(_, &'a WindowCall)>| Accumulated {
        inputs: Inputs::new(
            group.iter().map(|(accumulator, call)| (*accumulator, &call.args[..], call.filter.as_ref())),
        ),
        calls: group.into_iter().map(|(_, call)| call).collect(),
    };
    groups.into_iter().map(accumulated).collect()
}

impl Execution<'_> {
    pub fn open_window(
        &mut self,
        plan: &Plan,
        partition: &[Expr],
        order: &[SortKey],
        calls: &[WindowCall],
        limit: Option<u64>,
        demand: Demand,
    ) -> Result<Flow> {
        let calls: Vec<_> =
            calls.iter().filter(|call| call.outputs.iter().any(|output| demand.needs(output))).collect();
        let (columns, frames) = (demand.columns_of(plan.input()), group_by_frame(&calls));
        let mut stored: Vec<_> = columns.iter().map(Attribute::expr).collect();
        let mut extra: Vec<_> = frames.iter().flat_map(|frame| &frame.inputs.exprs).collect();
        for call in &calls {
            extra.extend(call.args.iter().filter(|_| !matches!(call.function, WindowFunction::Accumulate(_))));
            for bound in [&call.start, &call.end] {
                if let Bound::Value(value) = bound {
                    extra.extend([value, &order[0].expr]);
                }
            }
        }
        let mut positions: HashMap<_, _> = stored.iter().cloned().zip(0..).collect();
        for expr in extra {
            if *positions.entry(expr.clone()).or_insert(stored.len()) == stored.len() {
                stored.push(expr.clone());
            }
        }
        let is_key = |column: &&Attribute| partition.iter().any(|key| key.as_column() == Some(column.id));
        let keys: Vec<_> = columns.iter().filter(is_key).cloned().collect();
        let hints = keys.iter().flat_map(|key| demand.hints_on(key.id).cloned());
        let below = Demand::default().reading(stored.iter().chain(partition).chain(order.iter().map(|key| &key.expr)));
        let flow = self.open(plan.input(), below.with_hints(hints))?;
        let keep = limit.map_or(Keep::All, |limit| Keep::Ranks(limit as usize));
        let sorted = self.sort(flow, partition, order, &stored, keep)?;

        let (mut pipeline, entry, row) = sorted.open(self, |entry| entry.key <= sorted.partition_depth);
        bind_all(&mut pipeline.e, &columns, &sorted.fields, row, Bool::FALSE);
        let fields = positions.into_iter().map(|(expr, at)| (expr, sorted.fields[at].clone())).collect();
        let mut walk = Walk::new(&mut pipeline, &sorted, entry, fields, order.first());
        for frame in &frames {
            frame::accumulate(&mut walk, frame, self.budget())?;
        }
        for call in calls {
            let value = match call.function {
                WindowFunction::Accumulate(_) => continue,
                WindowFunction::Shift { rows, ignore_nulls } => offset::shift(&mut walk, call, rows, ignore_nulls),
                WindowFunction::Nth { position, ignore_nulls } => offset::nth(&mut walk, call, position, ignore_nulls),
                counting => walk.count(counting).into(),
            };
            walk.pipeline.e.bind_value(call.outputs[0].id, value);
        }
        enforce_hints(&mut pipeline, &keys, &demand);
        pipeline.step(|| "Window".into());
        Ok(pipeline.into())
    }
}
