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
use crate::spill::Writer;

/// A batch is staged in about this many bytes, which the cache holds.
const STAGED_BYTES: usize = 1 << 19;
/// Wide rows take more, since each column of a batch has a cost of its own.
const FEWEST_STAGED_ROWS: usize = 2048;
/// A task pauses once it holds this many bytes, unless memory is scarce.
const BYTES_BEFORE_PAUSE: usize = 4 << 20;
const GO_ON: i64 = 1;
const PAUSE: i64 = 2;

#[derive(Clone)]
pub(super) struct Shape {
    pub formats: Arc<[Format]>,
    /// Rows in a staged batch.
    capacity: usize,
    rows_before_pause: usize,
    pub bytes_before_pause: usize,
    /// Whether the kernels pause only for good, at the limit.
    is_unresumable: bool,
    pub strings: KeepAlive,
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
    rows: usize,
    bytes: usize,
    shape: Shape,
    /// If there is one, it takes the batches, and the collector never pauses.
    writer: Option<Arc<Writer>>,
    ordinal: usize,
}

impl Sink for Collector {
    fn begin_morsel(&mut self, ordinal: usize) -> Result<()> {
        if self.writer.is_some() {
            self.flush()?;
        }
        self.ordinal = ordinal;
        Ok(())
    }

    fn end_batch(&mut self) -> Result<()> {
        if self.heap.size_in_bytes() > self.shape.bytes_before_pause {
            self.room = self.staged;
        }
        Ok(())
    }
}

impl Shape {
    /// Ends each pipeline in a collector.
    pub fn emit(execution: &Execution<'_>, flow: &mut Flow, columns: &[Attribute], limit: Option<u64>) -> Self {
        let captured = flow.capture(&columns.iter().map(Attribute::expr).collect::<Vec<_>>());
        let width: usize = captured.formats.iter().map(|format| format.cell().width).sum();
        let (budget, workers) = (execution.runtime.budget.clone(), execution.parallel().workers());
        let bytes_before_pause = (budget.limit() / (128 * workers)).min(BYTES_BEFORE_PAUSE);
        let staged_rows = (STAGED_BYTES / width.max(8)).max(FEWEST_STAGED_ROWS.min(bytes_before_pause / width.max(8)));
        // Not a power of two, or the columns would compete for the same lines of the cache.
        let capacity = staged_rows.min(flow.max_rows().max(256) as usize).next_power_of_two() + 64;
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
        Self {
            formats: captured.formats.into(),
            capacity,
            rows_before_pause: limit.unwrap_or(u64::MAX).max(1) as usize,
            bytes_before_pause,
            is_unresumable: flow.pipelines.iter().any(|pipeline| pipeline.e.needs_whole_partitions),
            strings: execution.strings.clone(),
            budget,
        }
    }
}

impl Collector {
    pub fn new(shape: &Shape, writer: Option<Arc<Writer>>) -> Result<Self> {
        let width: usize = shape.formats.iter().map(|format| format.cell().width).sum();
        let staging = Buffer::new(&shape.budget, width * shape.capacity)?;
        Ok(Self {
            staged: 0,
            room: shape.capacity.min(shape.rows_before_pause),
            cells: staging.address() as usize,
            heap: Arena::new(&shape.budget),
            staging,
            batches: Vec::new(),
            rows: 0,
            bytes: 0,
            shape: shape.clone(),
            writer,
            ordinal: 0,
        })
    }

    /// The batches so far, and their size in bytes.
    pub fn take(&mut self) -> Result<(Vec<Batch>, usize)> {
        self.flush()?;
        self.rows = 0;
        Ok((std::mem::take(&mut self.batches), std::mem::take(&mut self.bytes)))
    }

    fn flush(&mut self) -> Result<()> {
        let (rows, shape) = (std::mem::take(&mut self.staged), &self.shape);
        self.room = shape.capacity.min(shape.rows_before_pause);
        if rows == 0 {
            return Ok(());
        }
        let heap = std::mem::replace(&mut self.heap, Arena::new(&shape.budget));
        let bytes = heap.size_in_bytes() + rows * (self.staging.len() / shape.capacity).max(1);
        let (owner, mut rest): (KeepAlive, _) = (Arc::new((heap, Arc::clone(&shape.strings))), &self.staging[..]);
        let columns = shape.formats.iter().map(|format| {
            let cells = Buffer::copy_of(&shape.budget, &rest[..rows * format.cell().width])?;
            rest = &rest[shape.capacity * format.cell().width..];
            // SAFETY: the kernel wrote a cell of this format for each row, whose bytes are stable or in the heap.
            Ok(unsafe { Column::new(format.clone(), cells, Arc::clone(&owner)) })
        });
        let batch = Batch { rows, columns: columns.collect::<Result<_>>()? };
        if let Some(writer) = &self.writer {
            return writer.write(&batch, self.ordinal);
        }
        self.batches.push(batch);
        (self.rows, self.bytes) = (self.rows + rows, self.bytes + bytes);
        Ok(())
    }
}

extern "C" fn make_room(collector: &mut Collector, _: usize, frame: &mut Frame) -> i64 {
    let verdict = frame.guard(|| {
        collector.flush()?;
        let Collector { rows, bytes, shape, .. } = collector;
        let has_enough = *rows >= shape.rows_before_pause || *bytes > shape.bytes_before_pause && !shape.is_unresumable;
        Ok(if has_enough { PAUSE } else { GO_ON })
    });
    verdict.unwrap_or(0)
}
