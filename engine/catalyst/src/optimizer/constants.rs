//! Spark computes constants while it plans, so one that fails does so even over a table without rows.

use sinter_core::Result;
use sinter_functions::{Function, Kind, evaluate};

use crate::logical::{Operator, Query};

/// Only where Spark is sure to: outside conditional branches, in projections and filters right over a table.
pub(super) fn check_constants(query: &Query) -> Result<()> {
    let mut constants = Vec::new();
    query.for_each_node(|plan| {
        if matches!(plan.operator(), Operator::Project(_) | Operator::Filter(_))
            && matches!(plan.input().operator(), Operator::Scan { .. })
        {
            plan.operator().for_each_expr(|expr| {
                expr.walk(&mut |node| {
                    constants.extend((node.can_fail() && node.is_constant()).then(|| node.clone()));
                    let is_eager =
                        matches!(node.kind(), Kind::Compare(_)) || node.as_call().is_some_and(Function::is_strict);
                    is_eager && node.can_fail() && !node.is_constant()
                })
            });
        }
    });
    constants.iter().try_for_each(|constant| evaluate(constant).map(drop))
}
