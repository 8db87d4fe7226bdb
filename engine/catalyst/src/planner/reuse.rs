//! Gives each reader its own copy of a shared plan whose rows would cost more to keep than to make again.

use super::estimate::Estimator;
use crate::logical::{Operator, Plan, Query};

const MOST_COPIED_NODES: usize = 30;
const FEWEST_ROWS: f64 = 100_000.0;

/// Whether `plan` only joins and filters tables, and gives a good part of the rows that it reads. Apart, each copy also gets
/// the filters that its reader's joins send sideways.
pub(super) fn is_better_copied(plan: &Plan, query: &Query) -> bool {
    let (mut nodes, mut scanned, mut is_light) = (0, 0.0, true);
    plan.for_each_node(|node| {
        nodes += 1;
        node.operator().for_each_expr(|expr| is_light &= expr.is_deterministic() && !expr.is_costly());
        match node.operator() {
            Operator::Scan { table, .. } => scanned += table.rows() as f64,
            Operator::Project(_) | Operator::Filter(_) | Operator::Join { .. } | Operator::Union { .. } => {}
            _ => is_light = false,
        }
    });
    is_light
        && nodes <= MOST_COPIED_NODES
        && Estimator { shared: &query.shared }.rows(plan) > (scanned / 4.0).max(FEWEST_ROWS)
}
