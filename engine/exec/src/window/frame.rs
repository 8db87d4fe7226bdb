//! Accumulators over a frame.
//!
//! A frame that starts with its partition only grows. Any other is split at a *pivot*: the rows after it grow in one
//! state, and each row before it has a state of its own that reaches to the pivot. When the frame's start passes the
//! pivot, the pivot moves to its end. Nothing is ever taken out of a state, so sums of doubles do not drift.

use std::rc::Rc;
use std::sync::Arc;

use sinter_catalyst::logical::Bound;
use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};
use sinter_functions::Comparison;
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::emit::Emitter;
use sinter_jit::{Int, Ptr};

use super::Accumulated;
use super::walk::Walk;
use crate::aggregate::{States, remember_results};
use crate::rows::emit_copy;

pub(super) fn accumulate(walk: &mut Walk<'_>, frame: &Accumulated<'_>, budget: &Budget) -> Result<()> {
    let formats: Vec<_> = frame.inputs.exprs.iter().map(|expr| walk.rows.fields[expr].format.clone()).collect();
    let states = Rc::new(States::new(&frame.inputs, &formats, walk.len.next_power_of_two() as u64, true));
    let ((start, end), added) = (walk.frame(frame.calls[0]), walk.cursor(walk.at));
    let slides = frame.calls[0].start != Bound::Unbounded;
    let sliding = slides.then(|| [walk.at, 0.into()].map(|initial| walk.cursor(initial)));
    let (offset, e, rows) = (walk.pipeline.reserve(states.size), &mut walk.pipeline.e, &walk.rows);
    let update = |e: &mut Emitter, state: Ptr, position: Int| {
        let inputs: Vec<_> = frame.inputs.exprs.iter().map(|expr| rows.load(e, position, expr)).collect();
        states.update(e, state, &inputs, position);
    };
    let (state, is_clear) = (e.state(), e.label());
    let growing = e.offset(state, offset);
    e.jump_unless(walk.begins_partition, is_clear);
    states.clear(e, growing);
    e.bind(is_clear);
    let mut result = growing;
    if let Some([pivot, distance]) = sliding {
        // Each partition uses the part that starts at its own first position.
        let buffer = Arc::new(Buffer::new(budget, (walk.len + 1) * states.size)?);
        let nearest = e.element(Ptr::to(buffer.address()), walk.partition.start, states.size);
        let (old_pivot, is_ready) = (pivot.get(e), e.label());
        let is_before_pivot = e.compare(Comparison::Less, start, old_pivot);
        e.jump_if(is_before_pivot, is_ready);
        [(pivot, end), (added, end), (distance, 0.into())].into_iter().for_each(|(cursor, value)| cursor.set(e, value));
        states.clear(e, growing);
        let (length, last) = (e.subtract(end, start), e.subtract(end, 1));
        distance.advance_to(e, length, |e, back| {
            let (state, position, is_done) = (e.element(nearest, back, states.size), e.subtract(last, back), e.label());
            states.clear(e, state);
            update(e, state, position);
            let is_last = e.compare(Comparison::Equal, back, 0);
            e.jump_if(is_last, is_done);
            let later = e.element(state, -1, states.size);
            states.merge(e, state, later);
            e.bind(is_done);
        });
        e.bind(is_ready);
        added.advance_to(e, end, |e, position| update(e, growing, position));

        let (pivot, is_merged) = (pivot.get(e), e.label());
        result = e.stack(states.size);
        states.clear(e, result);
        let is_empty = e.compare(Comparison::GreaterOrEqual, start, pivot);
        e.jump_if(is_empty, is_merged);
        let rows_before = e.subtract(pivot, start);
        let back = e.subtract(rows_before, 1);
        let head = e.element(nearest, back, states.size);
        emit_copy(e, head, result, states.size);
        states.merge(e, result, growing);
        e.bind(is_merged);
        walk.pipeline.resources.push(buffer);
    } else {
        added.advance_to(e, end, |e, position| update(e, growing, position));
    }
    for (at, call) in frame.calls.iter().enumerate() {
        states.bind(&mut walk.pipeline.e, result, at, &call.outputs);
        let moves_with_each_row = [&call.start, &call.end].iter().any(|bound| matches!(bound, Bound::Rows(_)));
        if matches!(call.function, WindowFunction::Accumulate(Accumulator::Collect { .. })) && !moves_with_each_row {
            remember_results(walk.pipeline, call.outputs[0].id, (start, end));
        }
    }
    Ok(())
}
