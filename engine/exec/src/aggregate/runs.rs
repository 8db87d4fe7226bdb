//! Groups of a key that arrives sorted: each is a run of rows, so only the last one can grow.
//! The order is only expected, and a key that descends ends the attempt with [`UNSORTED`].

use std::cmp::Ordering;
use std::mem::offset_of;
use std::sync::Arc;

use sinter_core::{Error, Result};
use sinter_functions::Comparison;
use sinter_jit::{Bool, Ptr};

use super::Aggregation;
use crate::execution::Execution;
use crate::pipeline::{Pipeline, Sink};
use crate::rows::{Keyed, RowStore, Segment, bind_all, key_word};

pub(super) const UNSORTED: &str = "INTERNAL_ERROR.UNSORTED";

fn unsorted() -> Error {
    Error::new(UNSORTED, "A grouping key is not sorted.")
}

#[repr(C)]
struct Runs {
    /// The packed key of the last row, or -1 at the start of a morsel.
    last_key: i64,
    last_row: usize,
    store: RowStore,
}

impl Sink for Runs {
    fn begin_morsel(&mut self, ordinal: usize) -> Result<()> {
        self.last_key = -1;
        self.store.begin_morsel(ordinal)
    }
}

pub(super) fn aggregate(execution: &Execution<'_>, mut aggregation: Aggregation) -> Result<(Pipeline, Ptr)> {
    let (mut layout, states) = (aggregation.layout(), aggregation.states.clone());
    let (key, stride) = (layout.add(&aggregation.keys.formats[0]), layout.stride());
    aggregation.emit("in sorted runs", |Pipeline { e, .. }, sink, keys, at| {
        let (word, _) = key_word(e, &keys.values[at], &keys.formats);
        let (last_key, last_row) =
            (e.load_int(sink, offset_of!(Runs, last_key), 8), e.load_ptr(sink, offset_of!(Runs, last_row)));
        let (begins, store) =
            (e.compare(Comparison::NotEqual, word, last_key), e.offset(sink, offset_of!(Runs, store)));
        let descends = e.compare(Comparison::Less, word, last_key);
        e.fail_if(descends, &[], |_| unsorted());
        // Where runs end cannot be predicted, so every row prepares a new group, and few take it.
        let spare = RowStore::emit_append_if(e, begins, store, 0.into(), stride);
        states.clear(e, spare);
        key.store(e, spare, &keys.values[at][0]);
        let row = e.select(begins, spare, last_row);
        e.store_int(sink, offset_of!(Runs, last_key), 8, word);
        e.store_ptr(sink, offset_of!(Runs, last_row), row);
        row
    });
    let budget = execution.budget();
    let new_sink = || Ok(Runs { last_key: -1, last_row: 0, store: RowStore::new(budget, stride, 1) });
    let mut stores: Vec<_> = execution.run(aggregation.flow, new_sink)?.into_iter().map(|runs| runs.store).collect();
    let mut segments = RowStore::in_order(&mut stores, 0);

    // A run that morsels have cut is put together again.
    let key_of = |row: Segment| {
        let mut found = 0;
        Keyed { parts: &[], stride, key: &key }.for_each_block(&[row], |_, keys| found = keys[0]);
        found
    };
    let (mut pairs, mut last): (Vec<[usize; 2]>, Option<Segment>) = (Vec::new(), None);
    for segment in &mut segments {
        let order = last.map(|last| key_of(last).cmp(&key_of(segment.slice(0..1, stride))));
        if order == Some(Ordering::Greater) {
            return Err(unsorted());
        }
        if let (Some(last), Some(Ordering::Equal)) = (last, order) {
            pairs.push([last.address, segment.address]);
            *segment = segment.slice(1..segment.rows, stride);
        }
        if segment.rows > 0 {
            last = Some(segment.slice(segment.rows - 1..segment.rows, stride));
        }
    }
    if !pairs.is_empty() {
        let morsel = vec![Segment::new(pairs.as_ptr().cast(), pairs.len())];
        let (mut pipeline, pair) = execution.open_morsels(vec![morsel], size_of::<[usize; 2]>(), Arc::new(pairs));
        let [first, rest] = [0, 8].map(|offset| pipeline.e.load_ptr(pair, offset));
        states.merge(&mut pipeline.e, first, rest);
        pipeline.step(|| "Merge cut runs".into());
        execution.run(pipeline.into(), || Ok(()))?;
    }
    let (mut pipeline, row) = execution.open_rows(&segments, stride, Arc::new(stores));
    bind_all(&mut pipeline.e, &aggregation.key_columns, &[key], row, Bool::FALSE);
    pipeline.sorted.push(aggregation.key_columns[0].id);
    Ok((pipeline, row))
}
