//! What operators cost, in units of one row passed from operator to operator.

use sinter_core::Repr;

use crate::logical::{JoinKind, Named, Plan, Side};

const BUILD: f64 = 4.0;
/// Most rows without a match are dropped in the scan, by the filter that the build sends there.
const MISS: f64 = 0.2;
/// A table of more rows than this outgrows the processor's cache.
const CACHED_ROWS: f64 = 200_000.0;

pub(super) fn build_side(kind: &JoinKind, left: f64, right: f64) -> Side {
    let builds_left = match kind {
        JoinKind::Single => false,
        JoinKind::Inner | JoinKind::Full => left < right,
        // The left rows would have to be marked, and then read again.
        _ => 2.0 * left < right,
    };
    if builds_left { Side::Left } else { Side::Right }
}

pub(super) fn join_cost(kind: &JoinKind, left: f64, right: f64, rows: f64, has_keys: bool) -> f64 {
    let side = build_side(kind, left, right);
    let (build, probe) = if side == Side::Left { (left, right) } else { (right, left) };
    if !has_keys {
        return build * (BUILD + probe) + rows;
    }

    let is_filtered = side == Side::Left || matches!(kind, JoinKind::Inner | JoinKind::Semi);
    let probes = if is_filtered { probe * MISS + rows } else { probe.max(rows) };
    (build * BUILD + probes) * slowdown(build)
}

pub(super) fn width(plan: &Plan) -> f64 {
    plan.output().iter().map(|column| if column.data_type.repr() == Repr::Bytes { 0.6 } else { 0.15 }).sum()
}

/// `columns` counts the keys and the calls.
pub(super) fn aggregate_cost(keys: &[Named], columns: usize, rows: f64, groups: f64) -> f64 {
    let key_cost = |key: &Named| if key.attribute.data_type.repr() == Repr::Bytes { 1.5 } else { 0.5 };
    let per_row = keys.iter().map(key_cost).sum::<f64>() + 0.3 * columns as f64;
    (rows * per_row + groups * BUILD) * slowdown(groups)
}

fn slowdown(table_rows: f64) -> f64 {
    1.0 + (table_rows / CACHED_ROWS).min(2.0)
}
