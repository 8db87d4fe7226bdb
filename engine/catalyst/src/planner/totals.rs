//! Computes windows over whole partitions by grouping and joining, which needs no sort.

use sinter_functions::Expr;
use sinter_functions::accumulator::{Accumulator, WindowFunction};

use super::estimate::Estimator;
use crate::logical::{AggregateCall, Bound, JoinKind, Named, Operator, Plan, WindowCall};
use crate::optimizer::sharing::Source;
use crate::optimizer::tree::replace;

const FEWEST_ROWS: f64 = 50_000.0;
const FEWEST_ROWS_IN_PARTITION: f64 = 8.0;

pub(super) fn join_totals(plan: &Plan, shared: &mut Vec<Plan>) -> Option<Plan> {
    let Operator::Window { partition, order, calls, .. } = plan.operator() else { return None };
    let (input, estimator) = (plan.input(), Estimator { shared });
    let (calls, rows) = (calls.iter().map(as_aggregate).collect::<Option<_>>()?, estimator.rows(input));
    let is_worthwhile = rows >= FEWEST_ROWS && rows >= FEWEST_ROWS_IN_PARTITION * estimator.distinct(input, partition);
    if !order.is_empty() || !is_worthwhile || !plan.operator().is_deterministic() || !input.is_closed() {
        return None;
    }
    let (source, keys) = (Source::new(input, shared), partition.iter().map(|key| Named::fresh("key", key.clone())));
    let ((again, renames), keys) = (source.read_renamed(), keys.collect::<Vec<_>>());
    let condition = Expr::and(keys.iter().map(|key| Expr::null_safe_equal(key.expr.clone(), key.attribute.expr())));
    let totals = again.then(Operator::Aggregate { keys, calls }.map_exprs(|expr| replace(expr, &renames)));
    Some(source.read_as_original().join(JoinKind::Inner, totals, condition).with_rows(rows))
}

fn as_aggregate(call: &WindowCall) -> Option<AggregateCall> {
    let WindowCall {
        function: WindowFunction::Accumulate(accumulator),
        start: Bound::Unbounded,
        end: Bound::Unbounded,
        args,
        filter,
        outputs,
    } = call.clone()
    else {
        return None;
    };
    let shows_order = accumulator.depends_on_order() || matches!(accumulator, Accumulator::Collect { .. });
    (!shows_order).then_some(AggregateCall { accumulator, args, distinct: false, filter, outputs })
}
