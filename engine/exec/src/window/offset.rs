//! Functions that take their value from one other row.

use sinter_catalyst::logical::WindowCall;
use sinter_functions::emit::Value;
use sinter_functions::{Comparison, Expr};
use sinter_jit::{Bool, Int};

use super::walk::Walk;

const FARTHEST: i64 = 1 << 48;

pub(super) fn shift(walk: &mut Walk<'_>, call: &WindowCall, rows: i64, ignore_nulls: bool) -> Value {
    let (rows, end) = (rows.clamp(-FARTHEST, FARTHEST), walk.partition_end());
    let (value, is_found) = match rows {
        1.. => {
            let next = walk.pipeline.e.add(walk.at, 1);
            value_from(walk, &call.args[0], next, rows - 1, end, ignore_nulls)
        }
        _ => value_from(walk, &call.args[0], walk.at, rows, end, ignore_nulls && rows != 0),
    };
    let e = &mut walk.pipeline.e;
    let otherwise = walk.rows.load(e, walk.at, &call.args[1]);
    e.choose(is_found, &value, &otherwise)
}

pub(super) fn nth(walk: &mut Walk<'_>, call: &WindowCall, position: u64, ignore_nulls: bool) -> Value {
    let (start, end) = walk.frame(call);
    let skipped = position.min(FARTHEST as u64) as i64 - 1;
    let (value, is_found) = value_from(walk, &call.args[0], start, skipped, end, ignore_nulls);
    let is_missing = walk.pipeline.e.not(is_found);
    Value { is_null: walk.pipeline.e.or(value.is_null, is_missing), ..value }
}

/// The value `distance` rows from `origin`, and whether that row is in the partition and before `end`.
fn value_from(
    walk: &mut Walk<'_>,
    expr: &Expr,
    origin: Int,
    distance: i64,
    end: Int,
    ignore_nulls: bool,
) -> (Value, Bool) {
    let (position, is_late_enough) = if ignore_nulls {
        seek_present(walk, expr, origin, distance)
    } else {
        let position = walk.pipeline.e.add(origin, distance);
        (position, walk.pipeline.e.compare(Comparison::GreaterOrEqual, position, walk.partition.start))
    };
    let e = &mut walk.pipeline.e;
    let is_early_enough = e.compare(Comparison::Less, position, end);
    let is_found = e.and(is_late_enough, is_early_enough);
    let readable = e.select(is_found, position, walk.at);
    (walk.rows.load(e, readable, expr), is_found)
}

/// Counts only the rows where `expr` is not NULL. One cursor counts them up to `origin`, and another finds the one wanted.
fn seek_present(walk: &mut Walk<'_>, expr: &Expr, origin: Int, distance: i64) -> (Int, Bool) {
    let [counter, seeker] = [walk.at; 2].map(|start| walk.cursor(start));
    let [counted, passed] = [0; 2].map(|none| walk.cursor(none.into()));
    let (end, e, rows) = (walk.partition_end(), &mut walk.pipeline.e, &walk.rows);
    counter.advance_to(e, origin, |e, at| {
        let is_null = rows.load(e, at, expr).is_null;
        let (is_present, before) = (e.not(is_null), counted.get(e));
        let after = e.add(before, is_present.as_int());
        counted.set(e, after);
    });
    let before_origin = counted.get(e);
    let wanted = e.add(before_origin, distance);
    let position = seeker.advance(e, |e, at, done| {
        let is_inside = e.compare(Comparison::Less, at, end);
        e.jump_unless(is_inside, done);
        let is_null = rows.load(e, at, expr).is_null;
        let (is_present, before) = (e.not(is_null), passed.get(e));
        let after = e.add(before, is_present.as_int());
        let has_arrived = e.compare(Comparison::Greater, after, wanted);
        e.jump_if(has_arrived, done);
        passed.set(e, after);
    });
    (position, e.compare(Comparison::GreaterOrEqual, wanted, 0))
}
