//! Drops the scalar subqueries that need not run apart.

use sinter_functions::{Expr, Kind};

use super::tree::{Columns, LARGE_EXPR, Replacements, definitions, replace};
use crate::logical::{Operator, Plan, Query};

/// Inlines those that read no table, and drops those that nothing reads. Each must come after those that it reads.
pub(crate) fn trim_scalars(mut query: Query) -> Query {
    if query.scalars.is_empty() {
        return query;
    }
    let mut values = Replacements::default();
    query.scalars.retain(|plan| {
        let exprs =
            as_expressions(plan).map(|exprs| exprs.iter().map(|expr| inlined(expr, &values)).collect::<Vec<_>>());
        let exprs = exprs.filter(|exprs| exprs.iter().all(|expr| expr.size() <= LARGE_EXPR));
        exprs.map(|exprs| values.extend(plan.output().iter().map(|column| column.id).zip(exprs))).is_none()
    });
    if !values.is_empty() {
        query = query
            .map_plans(|plan, _| plan.transform_up(&mut |node| Some(node.map_exprs(|expr| inlined(expr, &values)))));
    }
    let mut read = Columns::default();
    query.for_each_node(|node| {
        node.operator().for_each_expr(|expr| {
            expr.walk(&mut |part| {
                if let Kind::Parameter(id) = part.kind() {
                    read.insert(*id);
                }
                part.has_parameters()
            })
        })
    });
    query.scalars.retain(|plan| plan.output().iter().any(|column| read.contains(&column.id)));
    query
}

fn inlined(expr: &Expr, values: &Replacements) -> Expr {
    expr.substitute(&mut |part| match part.kind() {
        Kind::Parameter(id) => values.get(id).cloned(),
        _ => (!part.has_parameters()).then(|| part.clone()),
    })
}

/// The output of projections over one row without columns.
pub(crate) fn as_expressions(mut plan: &Plan) -> Option<Vec<Expr>> {
    let mut base = plan;
    while let Operator::Project(_) = base.operator() {
        base = base.input();
    }
    if !matches!(base.operator(), Operator::Values { columns, rows } if columns.is_empty() && rows.len() == 1) {
        return None;
    }
    let mut exprs: Vec<Expr> = plan.output().iter().map(|column| column.expr()).collect();
    while let Operator::Project(columns) = plan.operator() {
        let definitions = definitions(columns);
        exprs = exprs.iter().map(|expr| replace(expr, &definitions)).collect();
        plan = plan.input();
    }
    exprs.iter().all(|expr| expr.is_deterministic() && expr.size() <= LARGE_EXPR).then_some(exprs)
}
