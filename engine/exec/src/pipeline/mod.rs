//! A kernel while it is being emitted.
//!
//! Operators append straight-line code. Each knows only where to jump to be done with the current row, and one that
//! gives several rows for one moves that place to its own loop.

mod flow;
mod pace;
mod shares;
mod stage;

use std::ops;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use sinter_core::{KeepAlive, Range, Result};
use sinter_functions::emit::Emitter;
use sinter_functions::{ColumnId, Comparison, Expr};
use sinter_jit::{Bitwise, Builder, Int, Label, Place, Ptr, Register, Var};
use sinter_rdd::profile::Step;

use crate::execution::Execution;
use crate::report::Report;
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
    /// The number of the scout that is running, or zero.
    pub const SCOUT: usize = 5;
    pub const WATCH: usize = 6;
    /// Counts the turns of long loops.
    pub const TURNS: usize = 7;
    pub const SOURCE: usize = 8;
}

const PAUSED: i64 = 1;
/// Loops that may turn more often for one row of the source look out for a cancellation themselves.
const MOST_UNWATCHED_TURNS: u64 = 256;
const TURNS_PER_LOOK: i64 = 4096;
const MOST_SCOUTS: usize = 6;
const FEWEST_SCOUTED_ROWS: u64 = 100_000;
pub(crate) const INDEXES: Range = Range::new(0, 1 << 48);

pub(crate) trait Source: Send + Sync {
    /// Each partition's morsels. Together they count up from zero.
    fn partitions(&self) -> Vec<ops::Range<usize>>;

    /// How many rows there are, if a feed may be opened on some of a morsel's.
    fn divisible_rows(&self) -> Option<u64> {
        None
    }

    /// The morsel to read at some turn, unless partitions must be read in order.
    fn morsel_at(&self, turn: usize) -> usize {
        turn
    }

    fn feed(self: Arc<Self>) -> Result<Box<dyn Feed>>;
}

/// Gives one worker's kernel its batches.
pub(crate) trait Feed: Send {
    fn open(&mut self, morsel: usize, rows: ops::Range<usize>) -> Result<()>;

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
    /// Columns that are expected never to descend.
    pub sorted: Vec<ColumnId>,
    /// What the kernel reads through known addresses.
    pub resources: Vec<KeepAlive>,
    /// Whether the code so far carries nothing from row to row, so that it may go over rows again.
    pub is_repeatable: bool,
    scouts: usize,
    /// The most rows that get here for one of the source.
    fan_out: u64,
    weight: u64,
    source: Arc<dyn Source>,
    words: usize,
    /// Before the first row and after the last, both still open. The entry goes on to the label.
    entry: (Place, Label),
    exit: Place,
    done: Label,
    loops: Vec<Loop>,
    /// Those that the current row has been counted in.
    counters: Vec<Arc<AtomicU64>>,
    report: Option<Arc<Report>>,
    /// If the run is reported: each operator, and the word that counts its rows.
    steps: Vec<(Step, Option<usize>)>,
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
        e.position.round = execution.round;
        let (state, head, skip, done) = (e.state(), e.label(), e.label(), e.label());
        let [start, end] = [word::START, word::END].map(|at| e.load_int(state, 8 * at, 8));
        let counter = e.int_variable(INDEXES, start);
        let entry = (e.suspend(), head);
        e.bind(head);
        let index = e.get(counter);
        let body = e.suspend();
        e.bind(skip);
        let next = e.bitwise(Bitwise::Add, index, 1);
        e.set(counter, next);
        let more = e.compare(Comparison::Less, next, end);
        e.fork(more, head, done);
        e.bind(done);
        let exit = e.suspend();
        e.resume(body);
        Self {
            e,
            skip,
            index,
            max_rows: rows,
            sorted: Vec::new(),
            resources: Vec::new(),
            is_repeatable: true,
            scouts: 0,
            fan_out: 1,
            weight: 1,
            source,
            words: word::SOURCE + source_words,
            entry,
            exit,
            done,
            loops: Vec::new(),
            counters: Vec::new(),
            report: execution.report.clone(),
            steps: Vec::new(),
        }
    }

    /// The offset of `bytes` of the worker's state, which start as zeros.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let offset = 8 * self.words;
        self.words += bytes.div_ceil(8);
        offset
    }

    /// Says that each row takes about as long as this many usually do, so that fewer are worth a task.
    pub fn weigh(&mut self, rows: u64) {
        self.weight = rows.max(1);
    }

    /// Keeps a value in a register from `load`, before the first row, to `store`. Only for kernels that never pause.
    pub fn hold<T: Register>(
        &mut self,
        load: impl FnOnce(&mut Builder) -> Var<T>,
        store: impl FnOnce(&mut Builder, T),
    ) -> Var<T> {
        let held = self.e.at(&mut self.entry.0, load);
        self.e.at(&mut self.exit, |b| {
            let value = b.get(held);
            store(b, value);
        });
        held
    }

    pub fn is_sorted_by(&self, expr: &Expr) -> bool {
        expr.without_widening().as_column().is_some_and(|column| self.sorted.contains(&column))
    }

    /// If nothing has dropped, repeated or noted a row so far, makes this row stand for all that are left, and counts them.
    pub fn take_all_rows(&mut self) -> Option<Int> {
        (self.e.is_pure_since(self.entry.1) && self.report.is_none() && self.is_repeatable).then(|| {
            let end = state_pointer(&mut self.e, word::END);
            let end = self.e.address(end).assume(INDEXES);
            self.skip = self.done;
            self.e.subtract(end, self.index)
        })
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
        self.fan_out = self.fan_out.saturating_mul(most);
        if self.needs_watching(1) {
            emit_watch(&mut self.e);
        }
        index
    }

    /// Whether a loop of up to `most` turns, here, must [watch](emit_watch) for a cancellation.
    pub fn needs_watching(&self, most: u64) -> bool {
        self.fan_out.saturating_mul(most) > MOST_UNWATCHED_TURNS
    }

    /// Adds a *scout*: a run over the next rows that comes only this far, and has `fetch` ask for the memory that
    /// they will need, so that their cache misses overlap. `fetch` may jump to its label. Scouts run in order.
    pub fn scout(&mut self, fetch: impl FnOnce(&mut Emitter, Label)) {
        let is_worthwhile = self.scouts < MOST_SCOUTS && self.e.expected_rows >= FEWEST_SCOUTED_ROWS;
        if is_worthwhile && self.is_repeatable && !self.e.needs_whole_partitions {
            self.scouts += 1;
            let (running, onward) = (running_scout(&mut self.e), self.e.label());
            let is_this = self.e.compare(Comparison::Equal, running, self.scouts);
            self.e.jump_unless(is_this, onward);
            self.e.scoped(|e| fetch(e, self.skip));
            self.e.jump(self.skip);
            self.e.bind(onward);
        }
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
        // The row will be counted again.
        self.counters.iter().for_each(|counter| add_to(&mut self.e, counter, -1));
        self.e.leave(PAUSED);
    }

    /// Counts the rows that get here.
    pub fn count_in(&mut self, counter: &Arc<AtomicU64>) {
        add_to(&mut self.e, counter, 1);
        self.counters.push(Arc::clone(counter));
    }

    /// Notes an operator for the report, and counts the rows that leave it.
    pub fn step(&mut self, describe: impl FnOnce() -> String) {
        if let Some(report) = self.report.clone() {
            let (offset, state) = (self.reserve(8), self.e.state());
            let scout = running_scout(&mut self.e);
            let counts = self.e.compare(Comparison::Equal, scout, 0);
            increment(&mut self.e, state, offset, counts.as_int());
            self.steps.push((report.step(describe(), Some(0)), Some(offset / 8)));
        }
    }

    /// Notes the sink for the report.
    pub fn note(&mut self, describe: impl FnOnce() -> String) {
        if let Some(report) = &self.report {
            self.steps.push((report.step(describe(), None), None));
        }
    }
}

fn add_to(e: &mut Emitter, counter: &Arc<AtomicU64>, amount: i64) {
    let address = e.keep(Arc::clone(counter));
    let old = e.load_int(address, 0, 8);
    let new = e.bitwise(Bitwise::Add, old, amount);
    e.store_int(address, 0, 8, new);
}

/// A word of the state that the kernel does not change.
pub(crate) fn state_pointer(e: &mut Builder, word: usize) -> Ptr {
    let state = e.state();
    e.load_invariant_ptr(state, 8 * word)
}

fn running_scout(e: &mut Emitter) -> Int {
    let number = state_pointer(e, word::SCOUT);
    e.address(number)
}

/// Counts a turn of a long loop, and from time to time fails if the query must stop.
pub(crate) fn emit_watch(e: &mut Emitter) {
    let state = e.state();
    let turns = increment(e, state, 8 * word::TURNS, 1.into());
    let phase = e.bitwise(Bitwise::And, turns, TURNS_PER_LOOK - 1);
    let is_due = e.compare(Comparison::Equal, phase, 0);
    e.rarely(is_due, |b| {
        let watch = b.load_ptr(state, 8 * word::WATCH);
        call_or_fail(b, stage::look_out as _, watch, 0.into());
    });
}

/// Adds to a word, and returns what it held.
pub(crate) fn increment(e: &mut Emitter, base: Ptr, offset: usize, amount: Int) -> Int {
    let old = e.load_int(base, offset, 8);
    let new = e.bitwise(Bitwise::Add, old, amount);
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
