//! Spark computes constants while it plans, so one that fails does so even over a table without rows.

use sinter_core::Result;
use sinter_functions::{Expr, Function, Kind, evaluate};

use crate::logical::{Operator, Query};

/// Only where Spark is sure to: outside conditional branches, in a last projection that lies right over a table.
pub(super) fn check_constants(query: &Query) -> Result<()> {
    let Operator::Project(columns) = query.root.operator() else { return Ok(()) };
    let mut constants = Vec::new();
    for column in columns.iter().filter(|_| matches!(query.root.input().operator(), Operator::Scan { .. })) {
        column.expr.walk(&mut |node| {
            constants.extend((node.can_fail() && node.is_constant()).then_some(node));
            let is_eager = matches!(node.kind(), Kind::Compare(_)) || node.as_call().is_some_and(Function::is_strict);
            is_eager && node.can_fail() && !node.is_constant()
        });
    }
    constants.into_iter().filter(|constant| is_plain(constant)).try_for_each(|constant| evaluate(constant).map(drop))
}

/// Spark leaves `raise_error` and users' functions until a row reaches them.
fn is_plain(constant: &Expr) -> bool {
    !constant.is_costly()
        || constant.as_call().is_some_and(|call| call.name() == "cast") && !constant.args()[0].is_costly()
}
