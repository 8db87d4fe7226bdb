//! The code that looks a row up in a join's table.

use std::sync::Arc;

use sinter_catalyst::logical::JoinKind;
use sinter_core::{Domain, Format};
use sinter_functions::emit::{Data, Emitter, Value};
use sinter_functions::{Comparison, Expr};
use sinter_jit::{Bitwise, Bool, Int, Label, Ptr};

use super::Join;
use super::bounds::emit_narrowing;
use super::build::{Built, MARK, word_of};
use super::table::Candidates;
use crate::pipeline::{INDEXES, Pipeline, emit_watch};
use crate::rows::{Field, bind_all, emit_prefetch};
use crate::subplans::too_many_rows;

/// A smaller table stays in the cache.
const SMALLEST_SCOUTED: usize = 2 << 20;
/// If a row may have this many matches, its costly columns are computed before the loop that tests them.
const FEWEST_HOISTED_MATCHES: u64 = 16;

/// `value` in the terms of a build key's format, and whether any value of that format could equal it.
pub(super) fn as_key(e: &mut Emitter, value: &Value, format: &Format) -> (Value, Bool) {
    let (data, fits) = match &format.domain {
        Domain::Int(range) => (Data::Int(value.int().assume(*range)), e.is_within(value.int(), *range)),
        Domain::Coded(dictionary) => {
            let code = e.recoded(value, dictionary);
            let data = Data::Coded(code.assume(format.range().expect("codes")), Arc::clone(dictionary));
            (data, e.compare(Comparison::GreaterOrEqual, code, 0))
        }
        _ => (e.decoded(value.clone()).data, Bool::TRUE),
    };
    let is_possible = if format.nullable { e.or(fits, value.is_null) } else { e.and_not(fits, value.is_null) };
    (Value { data, is_null: if format.nullable { value.is_null } else { Bool::FALSE } }, is_possible)
}

struct Probe<'a> {
    join: &'a Join<'a>,
    built: &'a Built,
    keys: Vec<Value>,
    word: Int,
    is_possible: Bool,
    is_long: bool,
}

pub(super) fn emit(pipeline: &mut Pipeline, join: &Join<'_>, built: &Built) {
    pipeline.resources.push(built.owner());
    let probe = Probe::new(pipeline, join, built);
    if built.table.size_in_bytes() >= SMALLEST_SCOUTED {
        probe.scout(pipeline);
    }
    let (e, skip) = (&mut pipeline.e, pipeline.skip);
    if built.table.most_matches >= FEWEST_HOISTED_MATCHES {
        join.residual.for_each_column(|column| {
            if e.definition(column).is_some_and(Expr::is_worth_hoisting) && !e.can_fail(column) {
                e.column(column);
            }
        });
    }
    match join.kind {
        _ if join.gives_pairs() && !join.probe.keeps_unmatched => probe.each_match(pipeline),
        JoinKind::Left | JoinKind::Full if built.table.has_runs() => probe.each_match_or_padding(pipeline),
        _ if join.gives_pairs() => probe.one_match_or_padding(e),
        _ if join.marks_build => e.scoped(|e| {
            let (row, next) = probe.search(e, skip);
            // Whoever marked this row also marks the others with its key, unless they may differ in the residual.
            let mark = e.load_unsigned(row, MARK, 1);
            let is_marked = e.compare(Comparison::NotEqual, mark, 0);
            e.jump_if(is_marked, if join.residual.conjuncts().is_empty() { skip } else { next });
            e.store_int(row, MARK, 1, 1);
            e.jump(next);
        }),
        JoinKind::Semi => drop(e.scoped(|e| probe.search(e, skip))),
        JoinKind::Mark { column, .. } => {
            let (found, after) = (e.variable(Bool::FALSE), e.label());
            e.scoped(|e| probe.search(e, after));
            e.set(found, Bool::TRUE);
            e.bind(after);
            let found = e.get(found);
            e.bind_value(column.id, found.into());
        }
        _ => {
            let absent = e.label();
            e.scoped(|e| probe.search(e, absent));
            e.jump(skip);
            e.bind(absent);
        }
    }
    let bounds = if built.envelopes.is_empty() { "" } else { ", searched by bounds" };
    let describe = || format!("{} join, {} of {}{bounds}", join.name(), built.table, built.table.len);
    if join.marks_build && !join.gives_pairs() { pipeline.note(describe) } else { pipeline.step(describe) }
}

impl<'a> Probe<'a> {
    fn new(pipeline: &mut Pipeline, join: &'a Join<'a>, built: &'a Built) -> Self {
        let (is_long, e) = (pipeline.needs_watching(built.table.most_matches), &mut pipeline.e);
        let (mut keys, mut hashed, mut is_possible) = (Vec::new(), Vec::new(), Bool::TRUE);
        for (expr, format) in join.probe.keys.iter().zip(&built.key_formats) {
            let value = e.evaluate(expr);
            // The table tests the range of a lone key anyway.
            let is_lone = built.key_fields.is_empty() && matches!(format.domain, Domain::Int(_));
            let wider = is_lone.then(|| Format::int(sinter_core::Range::I64, false));
            let (key, fits) = as_key(e, &value, wider.as_ref().unwrap_or(format));
            is_possible = e.and(is_possible, fits);
            // Bytes are hashed before anything has turned a NULL away.
            hashed.push(Value { is_null: value.is_null, ..key.clone() });
            keys.push(key);
        }
        let (word, _) = word_of(e, &hashed, &built.key_formats);
        Self { join, built, keys, word, is_possible, is_long }
    }

    /// Fetches the bounds of the key's run, then its rows, and then the first one's strings.
    fn scout(&self, pipeline: &mut Pipeline) {
        let table = &self.built.table;
        if table.has_runs() {
            pipeline.scout(|e, done| table.emit_prefetch(e, self.word, done));
        }
        pipeline.scout(|e, done| match self.lookup(e, done) {
            Candidates::One(index) => {
                let row = table.emit_row(e, index);
                emit_prefetch(e, row, table.stride);
            }
            Candidates::Run(start, end) => {
                let [first, after] = [start, end].map(|index| table.emit_row(e, index));
                let last = e.offset(after, -1);
                [first, last].into_iter().for_each(|address| e.prefetch(address));
            }
        });
        let fields = || self.built.key_fields.iter().chain(&self.built.fields);
        if fields().any(Field::is_view) {
            pipeline.scout(|e, done| {
                let (Candidates::One(first) | Candidates::Run(first, _)) = self.lookup(e, done);
                let row = table.emit_row(e, first);
                fields().for_each(|field| field.prefetch_bytes(e, row));
            });
        }
    }

    fn lookup(&self, e: &mut Emitter, miss: Label) -> Candidates {
        e.jump_unless(self.is_possible, miss);
        match self.built.table.emit_lookup(e, self.word, miss) {
            Candidates::Run(start, end) if !self.built.envelopes.is_empty() => {
                let (start, end) = emit_narrowing(e, &self.built.envelopes, (start, end), miss);
                Candidates::Run(start, end)
            }
            other => other,
        }
    }

    /// Goes on with the candidate's row if it matches, and otherwise jumps to `mismatch`.
    fn verify(&self, e: &mut Emitter, index: Int, mismatch: Label) -> Ptr {
        let row = self.built.table.emit_row(e, index);
        if self.built.table.is_hashed() {
            let word = self.built.word.load(e, row);
            let same = e.compare(Comparison::Equal, word.int(), self.word);
            e.jump_unless(same, mismatch);
        }
        for (field, key) in self.built.key_fields.iter().zip(&self.keys).filter(|_| !self.built.is_exact) {
            let stored = field.load(e, row);
            let same = e.are_same(&stored, key);
            e.jump_unless(same, mismatch);
        }
        self.bind(e, row, Bool::FALSE);
        e.filter(self.join.residual, mismatch);
        row
    }

    fn bind(&self, e: &mut Emitter, row: Ptr, absent: Bool) {
        bind_all(e, &self.built.columns, &self.built.fields, row, absent);
        for (column, at) in &self.built.aliases {
            let mut key = Value { is_null: e.or(self.keys[*at].is_null, absent), ..self.keys[*at].clone() };
            if let (Data::Int(int), Some(range)) = (&mut key.data, self.built.key_formats[*at].range()) {
                let found = if self.built.key_fields.is_empty() { self.built.table.keys.range() } else { range };
                *int = int.assume(found);
            }
            e.bind_value(column.id, key);
        }
    }

    fn mark(&self, e: &mut Emitter, row: Ptr) {
        if self.join.marks_build {
            e.store_int(row, MARK, 1, 1);
        }
    }

    /// Goes on at each match, with its row and the place to look for another. Jumps to `exhausted` after the last.
    fn search(&self, e: &mut Emitter, exhausted: Label) -> (Ptr, Label) {
        let (start, end) = match self.lookup(e, exhausted) {
            Candidates::One(index) => return (self.verify(e, index, exhausted), exhausted),
            Candidates::Run(start, end) => (start, end),
        };
        let (counter, next) = (e.int_variable(INDEXES, start), e.label());
        e.bind(next);
        let index = e.get(counter);
        let inside = e.compare(Comparison::Less, index, end);
        e.jump_unless(inside, exhausted);
        let following = e.bitwise(Bitwise::Add, index, 1);
        e.set(counter, following);
        if self.is_long {
            emit_watch(e);
        }
        (self.verify(e, index, next), next)
    }

    fn each_match(&self, pipeline: &mut Pipeline) {
        let index = match self.lookup(&mut pipeline.e, pipeline.skip) {
            Candidates::One(index) => index,
            Candidates::Run(start, end) => pipeline.repeat(start, end, self.built.table.most_matches),
        };
        let row = self.verify(&mut pipeline.e, index, pipeline.skip);
        self.mark(&mut pipeline.e, row);
    }

    /// With no match, the columns are read from any row and then taken for NULL.
    fn one_match_or_padding(&self, e: &mut Emitter) {
        let any_row = self.built.table.emit_row(e, 0.into());
        let (found, absent, after) = (e.variable(any_row), e.variable(Bool::TRUE), e.label());
        e.scoped(|e| {
            let (row, next) = self.search(e, after);
            if self.built.table.has_runs() {
                let is_first = e.get(absent);
                let is_second = e.not(is_first);
                e.fail_if(is_second, &[], |_| too_many_rows());
            }
            self.mark(e, row);
            e.set(found, row);
            e.set(absent, Bool::FALSE);
            e.jump(next);
        });
        e.bind(after);
        let (row, absent) = (e.get(found), e.get(absent));
        self.bind(e, row, absent);
    }

    fn each_match_or_padding(&self, pipeline: &mut Pipeline) {
        let (e, outer) = (&mut pipeline.e, pipeline.skip);
        let (start, end, looked_up) = (e.int_variable(INDEXES, 0), e.int_variable(INDEXES, 0), e.label());
        if let Candidates::Run(first, last) = self.lookup(e, looked_up) {
            e.set(start, first);
            e.set(end, last);
        }
        e.bind(looked_up);
        let (start, end, has_given) = (e.get(start), e.get(end), e.variable(Bool::FALSE));
        let index = pipeline.count_from(start, self.built.table.most_matches);
        let (e, next) = (&mut pipeline.e, pipeline.skip);
        let (candidate, past_end, give) = (e.label(), e.label(), e.label());
        let inside = e.compare(Comparison::Less, index, end);
        let any_row = self.built.table.emit_row(e, 0.into());
        let found = e.variable(any_row);
        e.fork(inside, candidate, past_end);
        e.bind(candidate);
        let row = e.scoped(|e| self.verify(e, index, next));
        self.mark(e, row);
        e.set(found, row);
        e.jump(give);
        e.bind(past_end);
        let is_done = e.get(has_given);
        e.jump_if(is_done, outer);
        e.bind(give);
        e.set(has_given, Bool::TRUE);
        let (row, absent) = (e.get(found), e.not(inside));
        self.bind(e, row, absent);
    }
}
