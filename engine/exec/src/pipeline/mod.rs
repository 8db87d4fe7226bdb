//! A kernel while it is being emitted.
//!
//! Operators append straight-line code. Each knows only where to jump to be done with the current row, and one that
//! gives several rows for one moves that place to its own loop.

mod flow;
mod stage;

use std::ops::Range as Morsels;
use std::sync::Arc;

use sinter_core::{KeepAlive, Range, Result};
use sinter_functions::emit::Emitter;
use sinter_functions::{ColumnId, Comparison, Expr};
use sinter_jit::{Bitwise, Builder, Int, Label, Place, Ptr, Var};

use crate::execution::Execution;
pub(crate) use flow::{Captured, Flow};
pub(crate) use stage::{Runner, Sink, Stage};

/// The first words of a kernel's state. Its source's own come next.
pub(crate) mod word {
    /// The kernel goes from this index to the one before `END`, which is greater.
    pub const START: usize = 0;
    pub const END: usize = 1;
    pub const SINK: usize = 2;
    /// An arena for strings that must last as long as the query.
    pub const HEAP: usize = 3;
    /// The morsel's place in the order of the flow's rows.
    pub const ORDINAL: usize = 4;
    pub const SOURCE: usize = 5;
}

const PAUSED: i64 = 1;
pub(crate) const INDEXES: Range = Range::new(0, 1 << 48);

pub(crate) trait Source: Send + Sync {
    /// Each partition's morsels. Together they count up from zero.
    fn partitions(&self) -> Vec<Morsels<usize>>;

    fn feed(self: Arc<Self>) -> Result<Box<dyn Feed>>;
}

/// Gives one worker's kernel its batches.
pub(crate) trait Feed: Send {
    fn open(&mut self, morsel: usize) -> Result<()>;

    /// Describes the morsel's next batch in `state`, if there is one.
    fn next(&mut self, state: &mut [usize]) -> Result<bool>;
}

pub(crate) struct Pipeline {
    pub e: Emitter,
    /// Where to jump to go on with the next row.
    pub skip: Label,
    /// The current row's index in the source's batch.
    pub index: Int,
    /// No fewer than the rows that get here.
    pub max_rows: u64,
    /// Columns that never descend and are never NULL.
    pub sorted: Vec<ColumnId>,
    /// What the kernel reads through known addresses.
    pub resources: Vec<KeepAlive>,
    source: Arc<dyn Source>,
    words: usize,
    loops: Vec<Loop>,
    /// If the run is reported: each operator, and the word that counts its rows.
    steps: Option<Vec<(String, Option<usize>)>>,
}

/// An inner loop. Its entry stays open in case the kernel must resume in it.
struct Loop {
    entry: Place,
    head: Label,
    counter: Var<Int>,
    start: Int,
    index: Int,
}

impl Pipeline {
    /// Starts the loop over a source that has up to `rows` rows, and uses `source_words` of the state.
    pub fn new(execution: &Execution<'_>, source: Arc<dyn Source>, source_words: usize, rows: u64) -> Self {
        let mut e = Emitter::default();
        (e.expected_rows, e.fold_constants) = (rows, execution.runtime.settings.fold_constants);
        let (state, head, skip, done) = (e.state(), e.label(), e.label(), e.label());
        let [start, end] = [word::START, word::END].map(|at| e.load_int(state, 8 * at, 8));
        let counter = e.int_variable(INDEXES, start);
        e.bind(head);
        let index = e.get(counter);
        let body = e.suspend();
        e.bind(skip);
        let next = e.bitwise(Bitwise::Add, index, 1);
        e.set(counter, next);
        let more = e.compare(Comparison::Less, next, end);
        e.fork(more, head, done);
        e.bind(done);
        e.leave(0);
        e.resume(body);
        Self {
            e,
            skip,
            index,
            max_rows: rows,
            sorted: Vec::new(),
            resources: Vec::new(),
            source,
            words: word::SOURCE + source_words,
            loops: Vec::new(),
            steps: execution.report.as_ref().map(|_| Vec::new()),
        }
    }

    /// The offset of `bytes` of the worker's state, which start as zeros.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let offset = 8 * self.words;
        self.words += bytes.div_ceil(8);
        offset
    }

    pub fn is_sorted_by(&self, expr: &Expr) -> bool {
        expr.without_widening().as_column().is_some_and(|column| self.sorted.contains(&column))
    }

    /// Runs what follows for each index from `start` up to `end`, of which there are at most `most`.
    pub fn repeat(&mut self, start: Int, end: Int, most: u64) -> Int {
        let outer = self.skip;
        let index = self.count_from(start, most);
        let inside = self.e.compare(Comparison::Less, index, end);
        self.e.jump_unless(inside, outer);
        index
    }

    /// Runs what follows for each index from `start` on. The caller leaves the loop, within `most` rows.
    pub fn count_from(&mut self, start: Int, most: u64) -> Int {
        let e = &mut self.e;
        let (head, next, counter) = (e.label(), e.label(), e.int_variable(INDEXES, start));
        let entry = e.suspend();
        e.bind(head);
        let index = e.get(counter);
        let body = e.suspend();
        e.bind(next);
        let following = e.bitwise(Bitwise::Add, index, 1);
        e.set(counter, following);
        e.jump(head);
        e.resume(body);
        self.loops.push(Loop { entry, head, counter, start, index });
        (self.skip, self.max_rows) = (next, self.max_rows.saturating_mul(most));
        index
    }

    /// Leaves the kernel, whose next run starts with the current row, even within a probe.
    /// Only for kernels that give the same values when they come again.
    pub fn pause(&mut self) {
        let state = self.e.state();
        self.e.store_int(state, 8 * word::START, 8, self.index);
        for at in 0..self.loops.len() {
            let saved = self.reserve(8);
            let Loop { entry, counter, start, index, .. } = &mut self.loops[at];
            let done = self.e.bitwise(Bitwise::Subtract, *index, *start);
            self.e.store_int(state, saved, 8, done);
            self.e.at(entry, |b| {
                let state = b.state();
                let done = b.load_int(state, saved, 8);
                b.store_int(state, saved, 8, 0);
                let resumed = b.bitwise(Bitwise::Add, *start, done);
                b.set(*counter, resumed);
            });
        }
        self.e.leave(PAUSED);
    }

    /// Notes an operator for the report, and counts the rows that leave it.
    pub fn step(&mut self, describe: impl FnOnce() -> String) {
        if self.steps.is_some() {
            let (offset, state) = (self.reserve(8), self.e.state());
            increment(&mut self.e, state, offset);
            self.steps.get_or_insert_default().push((describe(), Some(offset / 8)));
        }
    }

    /// Notes the sink for the report.
    pub fn note(&mut self, describe: impl FnOnce() -> String) {
        if let Some(steps) = &mut self.steps {
            steps.push((describe(), None));
        }
    }
}

/// A word of the state that the kernel does not change.
pub(crate) fn state_pointer(e: &mut Emitter, word: usize) -> Ptr {
    let state = e.state();
    e.load_invariant_ptr(state, 8 * word)
}

/// Adds one to a word, and returns what it held.
pub(crate) fn increment(e: &mut Emitter, base: Ptr, offset: usize) -> Int {
    let old = e.load_int(base, offset, 8);
    let new = e.bitwise(Bitwise::Add, old, 1);
    e.store_int(base, offset, 8, new);
    old
}

/// Calls `function(target, argument, frame)` apart from the hot path. It returns zero after putting an error in the frame.
pub(crate) fn call_or_fail(e: &mut Builder, function: *const (), target: Ptr, argument: Int) -> Int {
    let (frame, failure) = (e.frame(), e.failure());
    let result = e.call_rarely(function, &[target.into(), argument.into(), frame.into()]);
    let failed = e.compare(Comparison::Equal, result, 0);
    e.jump_if(failed, failure);
    result
}
