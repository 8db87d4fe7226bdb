//! Narrows a long run of a join's rows by the inequalities in its condition.
//!
//! For `build >= probe`, the table gets the greatest value so far in each run, and a binary search skips the rows
//! before the first that can pass; for `<=`, likewise from the end. This is right for rows in any order, and skips
//! most where they are sorted, which the planner sees to.

use sinter_catalyst::logical::Operator;
use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};
use sinter_functions::emit::{Data, Emitter, Value};
use sinter_functions::{Comparison, Expr};
use sinter_jit::{Builder, Int, Label, Ptr};

use super::Join;
use super::table::Table;
use crate::pipeline::INDEXES;
use crate::rows::{Field, Order, Segment, ordered_word, text_word};

const MOST_BOUNDS: usize = 4;
/// Shorter runs are searched from end to end.
const SHORTEST_RUN: u64 = 16;

/// A conjunct `build op probe`.
#[derive(Clone)]
pub(super) struct Bound {
    pub build: Expr,
    op: Comparison,
    probe: Expr,
}

/// For each row of the table, the extreme of a bound's words in its run up to that row, or from it on.
pub(super) struct Envelope {
    bound: Bound,
    words: Buffer,
}

impl Bound {
    pub fn all_of(join: &Join<'_>) -> Vec<Self> {
        let bound = |term: &Expr| {
            let (build, op, probe) = join.build.plan.split_inequality(term)?;
            Some(Self { build: build.clone(), op, probe: probe.clone() })
        };
        let is_promising = join.build.keys.is_empty() || matches!(join.build.plan.operator(), Operator::Sort { .. });
        let terms = join.residual.conjuncts().iter().filter(|_| is_promising && join.residual.is_deterministic());
        terms.filter_map(bound).take(MOST_BOUNDS).collect()
    }

    fn is_lower(&self) -> bool {
        matches!(self.op, Comparison::Greater | Comparison::GreaterOrEqual)
    }

    /// What a build row stores, if a word can order the values. A NULL comes where it widens no envelope.
    pub fn emit_build_word(&self, e: &mut Emitter) -> Option<Int> {
        let value = e.evaluate(&self.build);
        let (word, _) = word_of(e, &value)?;
        Some(e.select(value.is_null, if self.is_lower() { i64::MIN } else { i64::MAX }.into(), word))
    }
}

impl Envelope {
    /// None if the runs are short.
    pub fn new(bound: Bound, field: &Field, table: &Table, budget: &Budget) -> Result<Option<Self>> {
        if table.most_matches < SHORTEST_RUN {
            return Ok(None);
        }
        let (mut buffer, mut block) = (Buffer::new(budget, 8 * table.len)?, Vec::new());
        let (words, rows) = (buffer.items_mut::<i64>(), Segment::new(table.rows.address(), table.len));
        for (rows, words) in rows.pieces(1024, table.stride).zip(words.chunks_mut(1024)) {
            rows.read_ints(field, table.stride, &mut block);
            words.copy_from_slice(&block);
        }
        for run in table.runs() {
            let run = words[run].iter_mut();
            let widen = |extreme: fn(i64, i64) -> i64| {
                move |so_far: i64, word: &mut i64| {
                    *word = extreme(so_far, *word);
                    *word
                }
            };
            if bound.is_lower() {
                run.fold(i64::MIN, widen(i64::max))
            } else {
                run.rfold(i64::MAX, widen(i64::min))
            };
        }
        Ok(Some(Self { bound, words: buffer }))
    }
}

/// The part of a run that may pass the bounds. Jumps to `miss` if none may.
pub(super) fn emit_narrowing(e: &mut Emitter, envelopes: &[Envelope], run: (Int, Int), miss: Label) -> (Int, Int) {
    let [start, end] = [run.0, run.1].map(|position| e.int_variable(INDEXES, position));
    for Envelope { bound, words } in envelopes {
        let next = e.label();
        e.scoped(|e| {
            // An error is left to the pairs that get to it.
            let value = Builder::attempt(e, next, |e| e.evaluate(&bound.probe));
            e.jump_if(value.is_null, miss);
            let Some((word, is_exact)) = word_of(e, &value) else { return };
            // Strings that have one word may still differ.
            let is_strict = is_exact && matches!(bound.op, Comparison::Greater | Comparison::Less);
            let (skips_equal, run) = (Int::from(i64::from(is_strict == bound.is_lower())), [e.get(start), e.get(end)]);
            let arguments =
                [Ptr::to(words.address()).into(), run[0].into(), run[1].into(), word.into(), skips_equal.into()];
            let found = e.call(search as _, &arguments).assume(INDEXES);
            e.set(if bound.is_lower() { start } else { end }, found);
            let (start, end) = (e.get(start), e.get(end));
            let is_any = e.compare(Comparison::Less, start, end);
            e.jump_unless(is_any, miss);
        });
        e.bind(next);
    }
    (e.get(start), e.get(end))
}

/// A word that never contradicts the order of the values, and whether only equal ones share it.
fn word_of(e: &mut Emitter, value: &Value) -> Option<(Int, bool)> {
    match value.data {
        Data::Bytes(_) | Data::Coded(..) => Some((text_word(e, value, Order::default()), false)),
        _ => Some((ordered_word(e, value)?, true)),
    }
}

unsafe extern "C" fn search(words: *const i64, start: usize, end: usize, bound: i64, skips_equal: usize) -> usize {
    // SAFETY: a kernel passes an envelope, and a part of one of its runs.
    let run = unsafe { std::slice::from_raw_parts(words.add(start), end - start) };
    let bound = i128::from(bound) + skips_equal as i128;
    start + run.partition_point(|word| i128::from(*word) < bound)
}
