//! Where the current row stands among the sorted rows. Positions count from the first of all.

use sinter_catalyst::logical::{Bound, SortKey, WindowCall};
use sinter_core::{HashMap, Range};
use sinter_functions::accumulator::WindowFunction;
use sinter_functions::emit::{Emitter, Value};
use sinter_functions::{Comparison, Expr};
use sinter_jit::{Bool, Int, Ptr};

use crate::pipeline::{INDEXES, Pipeline};
use crate::rows::Field;
use crate::sort::{Entry, Sorted};

/// A position or a count that is kept from row to row.
#[derive(Clone, Copy)]
pub(super) struct Cursor(usize);

impl Cursor {
    pub fn get(self, e: &mut Emitter) -> Int {
        let state = e.state();
        e.load_int(state, self.0, 8).assume(INDEXES)
    }

    pub fn set(self, e: &mut Emitter, value: Int) {
        let state = e.state();
        e.store_int(state, self.0, 8, value);
    }

    /// Steps forward while `step` does not jump to the label that it is given, and returns where it stopped.
    pub fn advance(self, e: &mut Emitter, step: impl FnOnce(&mut Emitter, Int, sinter_jit::Label)) -> Int {
        let (head, done) = (e.label(), e.label());
        e.bind(head);
        let at = self.get(e);
        step(e, at, done);
        let next = e.add(at, 1);
        self.set(e, next);
        e.jump(head);
        e.bind(done);
        at
    }

    /// Calls `visit` on each position that it passes on its way to `end`.
    pub fn advance_to(self, e: &mut Emitter, end: Int, visit: impl FnOnce(&mut Emitter, Int)) {
        self.advance(e, |e, at, done| {
            let is_before = e.compare(Comparison::Less, at, end);
            e.jump_unless(is_before, done);
            visit(e, at);
        });
    }
}

/// The stored expressions of any row.
pub(super) struct Rows {
    first_entry: Ptr,
    pub fields: HashMap<Expr, Field>,
}

impl Rows {
    pub fn load(&self, e: &mut Emitter, position: Int, expr: &Expr) -> Value {
        let entry = e.element(self.first_entry, position, size_of::<Entry>());
        let row = e.load_ptr(entry, Entry::ROW);
        self.fields[expr].load(e, row)
    }
}

pub(super) struct Walk<'a> {
    pub pipeline: &'a mut Pipeline,
    pub rows: Rows,
    pub at: Int,
    pub len: usize,
    pub begins_partition: Bool,
    pub partition: Extent,
    peers: Extent,
    order: Option<&'a SortKey>,
}

/// The current partition or run of peers. Its end is looked for only if something asks.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub start: Int,
    end: Option<Int>,
    begins: Bool,
    depth: u64,
}

impl<'a> Walk<'a> {
    pub fn new(
        pipeline: &'a mut Pipeline,
        sorted: &Sorted,
        entry: Ptr,
        fields: HashMap<Expr, Field>,
        order: Option<&'a SortKey>,
    ) -> Self {
        pipeline.is_repeatable = false;
        let (at, difference) = (pipeline.position(), pipeline.e.load_int(entry, 0, 8));
        let [partition, peers] = [sorted.partition_depth, sorted.peer_depth].map(|depth| {
            let (cursor, e) = (Cursor(pipeline.reserve(8)), &mut pipeline.e);
            let (begins, earlier) = (e.compare(Comparison::LessOrEqual, difference, depth as i64), cursor.get(e));
            let start = e.select(begins, at, earlier);
            cursor.set(e, start);
            Extent { start, end: None, begins, depth }
        });
        let rows = Rows { first_entry: sorted.first_entry(), fields };
        Self { pipeline, rows, at, len: sorted.len, begins_partition: partition.begins, partition, peers, order }
    }

    /// A cursor that is set to `initial` when a partition begins.
    pub fn cursor(&mut self, initial: Int) -> Cursor {
        self.cursor_reset(self.begins_partition, initial)
    }

    fn cursor_reset(&mut self, condition: Bool, initial: Int) -> Cursor {
        let (cursor, e) = (Cursor(self.pipeline.reserve(8)), &mut self.pipeline.e);
        let kept = cursor.get(e);
        let value = e.select(condition, initial, kept);
        cursor.set(e, value);
        cursor
    }

    fn end_of(&mut self, extent: Extent) -> Int {
        extent.end.unwrap_or_else(|| {
            let next = self.pipeline.e.add(self.at, 1);
            self.cursor_reset(extent.begins, next).advance(&mut self.pipeline.e, |e, at, done| {
                let entry = e.element(self.rows.first_entry, at, size_of::<Entry>());
                let difference = e.load_int(entry, 0, 8);
                let begins = e.compare(Comparison::LessOrEqual, difference, extent.depth as i64);
                e.jump_if(begins, done);
            })
        })
    }

    pub fn partition_end(&mut self) -> Int {
        let end = self.end_of(self.partition);
        *self.partition.end.insert(end)
    }

    fn peers_end(&mut self) -> Int {
        let end = self.end_of(self.peers);
        *self.peers.end.insert(end)
    }

    /// The value of a function that counts rows.
    pub fn count(&mut self, function: WindowFunction) -> Int {
        let (position, extra) = match function {
            WindowFunction::RowNumber => (self.at, 1),
            WindowFunction::Rank => (self.peers.start, 1),
            WindowFunction::LastPeer => (self.peers_end(), 0),
            WindowFunction::PartitionRows => (self.partition_end(), 0),
            _ => return self.dense_rank(),
        };
        let distance = self.pipeline.e.subtract(position, self.partition.start);
        self.pipeline.e.add(distance, extra).assume(self.counts())
    }

    fn counts(&self) -> Range {
        Range::new(1, self.len.next_power_of_two().max(100) as i128)
    }

    fn dense_rank(&mut self) -> Int {
        let (rank, counted) = (self.cursor(1.into()), self.cursor(self.at));
        let e = &mut self.pipeline.e;
        let (old, last) = (rank.get(e), counted.get(e));
        let is_new = e.compare(Comparison::NotEqual, last, self.peers.start);
        let new = e.add(old, is_new.as_int());
        rank.set(e, new);
        counted.set(e, self.peers.start);
        new.assume(self.counts())
    }

    /// The first position of the call's frame, and the one after its last, which is no less.
    pub fn frame(&mut self, call: &WindowCall) -> (Int, Int) {
        let (start, end) = (self.edge(&call.start, false), self.edge(&call.end, true));
        (start, self.pipeline.e.max(start, end))
    }

    fn edge(&mut self, bound: &Bound, is_end: bool) -> Int {
        match bound {
            Bound::Unbounded if is_end => self.partition_end(),
            Bound::Unbounded => self.partition.start,
            Bound::Peers if is_end => self.peers_end(),
            Bound::Peers => self.peers.start,
            Bound::Rows(rows) => {
                let mut position = self.pipeline.e.add(self.at, (*rows).clamp(-1 << 48, 1 << 48) + i64::from(is_end));
                if *rows > 0 {
                    let end = self.partition_end();
                    position = self.pipeline.e.min(position, end);
                }
                self.pipeline.e.max(position, self.partition.start).assume(INDEXES)
            }
            Bound::Value(expr) => {
                let (end, cursor, key) = (self.partition_end(), self.cursor(self.at), self.order.expect("an order"));
                let (e, rows) = (&mut self.pipeline.e, &self.rows);
                let edge = rows.load(e, self.at, expr);
                cursor.advance(e, |e, at, done| {
                    let is_inside = e.compare(Comparison::Less, at, end);
                    e.jump_unless(is_inside, done);
                    let value = rows.load(e, at, &key.expr);
                    if is_end {
                        let is_past = precedes(e, &edge, &value, key);
                        e.jump_if(is_past, done);
                    } else {
                        let is_early = precedes(e, &value, &edge, key);
                        e.jump_unless(is_early, done);
                    }
                })
            }
        }
    }
}

fn precedes(e: &mut Emitter, a: &Value, b: &Value, key: &SortKey) -> Bool {
    let by_value = e.compare_values(if key.descending { Comparison::Greater } else { Comparison::Less }, a, b);
    let by_nulls = if key.nulls_first { e.and_not(a.is_null, b.is_null) } else { e.and_not(b.is_null, a.is_null) };
    let has_null = e.or(a.is_null, b.is_null);
    e.select(has_null, by_nulls, by_value)
}
