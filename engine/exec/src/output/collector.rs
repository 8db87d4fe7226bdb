//! The sink that writes columns.

use std::mem::offset_of;
use std::sync::Arc;

use sinter_core::memory::{Arena, Budget, Buffer};
use sinter_core::{Batch, Column, Format, KeepAlive, Result};
use sinter_functions::{Attribute, Comparison};
use sinter_jit::{Bitwise, Frame};

use crate::execution::Execution;
use crate::pipeline::{Flow, Sink, call_or_fail, state_pointer, word};
use crate::rows::retained;

/// A batch is staged in about this many bytes, which the cache holds.
const STAGED_BYTES: usize = 1 << 19;
/// A task pauses once it has this many batches, or its limit.
const BATCHES_BEFORE_PAUSE: usize = 8;
const GO_ON: i64 = 1;
const PAUSE: i64 = 2;

#[derive(Clone)]
pub(super) struct Shape {
    formats: Arc<[Format]>,
    /// Rows in a staged batch.
    capacity: usize,
    rows_before_pause: usize,
    strings: KeepAlive,
    pub budget: Budget,
}

#[repr(C)]
pub(super) struct Collector {
    staged: usize,
    /// How many rows may be staged before [`make_room`] is called.
    room: usize,
    cells: usize,
    heap: Arena,
    staging: Buffer,
    batches: Vec<Batch>,
    shape: Shape,
}

impl Sink for Collector {}

impl Shape {
    /// Ends each pipeline in a collector.
    pub fn emit(execution: &Execution<'_>, flow: &mut Flow, columns: &[Attribute], limit: Option<u64>) -> Self {
        let captured = flow.capture(&columns.iter().map(Attribute::expr).collect::<Vec<_>>());
        let width: usize = captured.formats.iter().map(|format| format.cell().width).sum();
        // Not a power of two, or the columns would compete for the same lines of the cache.
        let capacity = (STAGED_BYTES / width.max(8)).min(flow.max_rows().max(256) as usize).next_power_of_two() + 64;
        for (pipeline, values) in flow.pipelines.iter_mut().zip(&captured.values) {
            let e = &mut pipeline.e;
            let (sink, full, ready) = (state_pointer(e, word::SINK), e.cold_label(), e.label());
            let staged = e.load_int(sink, offset_of!(Collector, staged), 8);
            let room = e.load_int(sink, offset_of!(Collector, room), 8);
            let is_full = e.compare(Comparison::Equal, staged, room);
            let row = e.variable(staged);
            e.fork(is_full, full, ready);
            e.bind(full);
            let verdict = call_or_fail(e, make_room as _, sink, 0.into());
            e.set(row, 0.into());
            // A kernel with random functions cannot come to a row twice, so it pauses only for good, at the limit.
            if !e.needs_whole_partitions || limit.is_some() {
                let goes_on = e.compare(Comparison::Equal, verdict, GO_ON);
                e.jump_if(goes_on, ready);
                pipeline.pause();
            }
            let e = &mut pipeline.e;
            e.bind(ready);
            let (row, cells) = (e.get(row), e.load_invariant_ptr(sink, offset_of!(Collector, cells)));
            let (heap, mut start) = (e.offset(sink, offset_of!(Collector, heap)), 0);
            for (format, value) in captured.formats.iter().zip(values) {
                let (value, cell) = (retained(e, heap, value), e.element(cells, row, format.cell().width));
                e.store_cell(format, cell, start, &value);
                start += capacity * format.cell().width;
            }
            let staged = e.bitwise(Bitwise::Add, row, 1);
            e.store_int(sink, offset_of!(Collector, staged), 8, staged);
            pipeline.note(|| "Collect".into());
        }
        let must_reach_limit = flow.pipelines.iter().any(|pipeline| pipeline.e.needs_whole_partitions);
        let usual = (BATCHES_BEFORE_PAUSE * capacity) as u64;
        let rows_before_pause = limit.map_or(usual, |limit| if must_reach_limit { limit } else { limit.min(usual) });
        Self {
            formats: captured.formats.into(),
            capacity,
            rows_before_pause: rows_before_pause.max(1) as usize,
            strings: execution.strings.clone(),
            budget: execution.budget().clone(),
        }
    }
}

impl Collector {
    pub fn new(shape: &Shape) -> Result<Self> {
        let width: usize = shape.formats.iter().map(|format| format.cell().width).sum();
        let staging = Buffer::new(&shape.budget, width * shape.capacity)?;
        Ok(Self {
            staged: 0,
            room: shape.capacity.min(shape.rows_before_pause),
            cells: staging.address() as usize,
            heap: Arena::new(&shape.budget),
            staging,
            batches: Vec::new(),
            shape: shape.clone(),
        })
    }

    pub fn take(&mut self) -> Result<Vec<Batch>> {
        self.flush()?;
        Ok(std::mem::take(&mut self.batches))
    }

    fn flush(&mut self) -> Result<()> {
        let (rows, shape) = (std::mem::take(&mut self.staged), &self.shape);
        if rows == 0 {
            return Ok(());
        }
        let heap = std::mem::replace(&mut self.heap, Arena::new(&shape.budget));
        let (owner, mut rest): (KeepAlive, _) = (Arc::new((heap, Arc::clone(&shape.strings))), &self.staging[..]);
        let columns = shape.formats.iter().map(|format| {
            let cells = Buffer::copy_of(&shape.budget, &rest[..rows * format.cell().width])?;
            rest = &rest[shape.capacity * format.cell().width..];
            // SAFETY: the kernel wrote a cell of this format for each row, whose bytes are stable or in the heap.
            Ok(unsafe { Column::new(format.clone(), cells, Arc::clone(&owner)) })
        });
        self.batches.push(Batch { rows, columns: columns.collect::<Result<_>>()? });
        Ok(())
    }
}

extern "C" fn make_room(collector: &mut Collector, _: usize, frame: &mut Frame) -> i64 {
    let verdict = frame.guard(|| {
        collector.flush()?;
        let has_enough = collector.batches.len().saturating_mul(collector.room) >= collector.shape.rows_before_pause;
        Ok(if has_enough { PAUSE } else { GO_ON })
    });
    verdict.unwrap_or(0)
}
