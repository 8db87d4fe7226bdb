//! Groups in an array for each worker, indexed by their packed keys. The pipeline that reads them merges the arrays.

use std::mem::offset_of;
use std::rc::Rc;
use std::sync::Arc;

use sinter_core::memory::Buffer;
use sinter_core::{Range, Result};
use sinter_functions::Comparison;
use sinter_jit::{Bitwise, Builder, Ptr};

use super::Aggregation;
use super::state::Tally;
use crate::execution::Execution;
use crate::pipeline::{Pipeline, Sink, state_pointer, word};
use crate::rows::{Segment, emit_copy, key_word, unpack};

#[repr(C)]
struct Array {
    address: usize,
    rows: Buffer,
}

impl Sink for Array {}

pub(super) fn first_row(b: &mut Builder) -> Ptr {
    let sink = state_pointer(b, word::SINK);
    b.load_invariant_ptr(sink, offset_of!(Array, address))
}

pub(super) fn aggregate(
    execution: &Execution<'_>,
    mut aggregation: Aggregation,
    slots: usize,
    row_count: Tally,
) -> Result<(Pipeline, Ptr)> {
    let size = aggregation.states.size;
    let stride = size.next_multiple_of(if slots * size < 1 << 16 { 8 } else { 4 });
    aggregation.emit(&format!("in an array of {slots}"), |Pipeline { e, .. }, _, keys, at| {
        let (slot, _) = key_word(e, &keys.values[at], &keys.formats);
        let first = first_row(e);
        e.element(first, slot, stride)
    });
    let Aggregation { flow, key_columns, keys, states, .. } = aggregation;
    let budget = execution.budget();
    let new_array =
        || Buffer::zeroed(budget, slots * stride).map(|rows| Array { address: rows.address() as usize, rows });
    let mut arrays = execution.run(flow, new_array)?;
    if arrays.is_empty() {
        arrays.push(new_array()?);
    }
    let first = arrays[0].rows.address();
    let distances: Vec<_> = arrays[1..].iter().map(|other| other.address.wrapping_sub(first as usize)).collect();
    let (others, other_count) = (Ptr::to(distances.as_ptr()), distances.len() as i64);
    let owner = Arc::new((arrays, distances));
    let (mut pipeline, row) = execution.open_rows(&[Segment::new(first, slots)], stride, owner);
    let slot = pipeline.position().assume(Range::new(0, slots as i128 - 1));
    let e = &mut pipeline.e;
    // Merging into a copy leaves the arrays as they are, in case the kernel comes to this row again.
    let (merged, other_count) = (e.stack(stride), e.parameter(other_count, Range::new(0, u32::MAX.into())));
    emit_copy(e, row, merged, stride);
    let (counter, next, done) = (e.int_variable(Range::I64, 0), e.label(), e.label());
    e.bind(next);
    let index = e.get(counter);
    let (is_done, following) = (e.compare(Comparison::Equal, index, other_count), e.bitwise(Bitwise::Add, index, 1));
    e.set(counter, following);
    e.jump_if(is_done, done);
    let distance = e.element(others, index, 8);
    let distance = e.load_int(distance, 0, 8);
    let other = e.offset(row, distance);
    states.merge(e, merged, other);
    e.jump(next);
    e.bind(done);
    if !key_columns.is_empty() {
        let rows = row_count.load(e, merged);
        let is_empty = e.compare(Comparison::Equal, rows, 0);
        e.jump_if(is_empty, pipeline.skip);
    }
    let formats: Rc<[_]> = keys.formats.into();
    for (at, column) in key_columns.iter().enumerate() {
        let formats = Rc::clone(&formats);
        e.bind_load(column.id, move |e| unpack(e, slot, &formats, at));
    }
    pipeline.sorted.extend(key_columns.first().filter(|_| !formats[0].nullable).map(|column| column.id));
    Ok((pipeline, merged))
}
