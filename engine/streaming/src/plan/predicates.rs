//! The predicates that Spark's optimizer would move down. Rows that fail them advance no watermark and enter no join's state.

use sinter_catalyst::logical::{JoinKind, Operator, Plan};
use sinter_functions::{Attribute, Expr, Kind};

/// Inlining projections may double a predicate again and again.
const LARGEST: usize = 1000;

pub(crate) fn is_over(expr: &Expr, columns: &[Attribute]) -> bool {
    let mut is_over = true;
    expr.for_each_column(|id| is_over &= columns.iter().any(|column| column.id == id));
    is_over
}

/// The columns that make `expr` NULL when they are.
fn needed_columns(expr: &Expr) -> Vec<Expr> {
    let mut columns = Vec::new();
    expr.walk(&mut |node| {
        columns.extend(node.as_column().map(|_| node.clone()));
        node.as_call().is_some_and(|call| call.is_strict())
    });
    columns
}

/// What holds of the rows of one of `plan`'s inputs that matter, given that `above` holds of its own that do.
pub(super) fn below(plan: &Plan, input: usize, above: &[Expr]) -> Vec<Expr> {
    let columns = plan.inputs()[input].output();
    let inlined = |definitions: Vec<Expr>| {
        let defined = &plan.output()[..definitions.len()];
        let mut define = |expr: &Expr| {
            let id = expr.as_column()?;
            Some(definitions[defined.iter().position(|column| column.id == id)?].clone())
        };
        above.iter().filter(|term| is_over(term, defined)).map(|term| term.substitute(&mut define)).collect()
    };
    let mut is_deterministic = true;
    plan.operator().for_each_expr(|expr| is_deterministic &= expr.is_deterministic());
    let mut terms: Vec<Expr> = match plan.operator() {
        _ if !is_deterministic => Vec::new(),
        Operator::Filter(predicate) => [predicate.conjuncts(), above].concat(),
        Operator::Project(defined) | Operator::Aggregate { keys: defined, .. } if !defined.is_empty() => {
            inlined(defined.iter().map(|column| column.expr.clone()).collect())
        }
        Operator::Union { .. } => inlined(columns.iter().map(Attribute::expr).collect()),
        Operator::Generate { .. } => above.iter().filter(|term| !term.can_fail()).cloned().collect(),
        Operator::Join { kind, condition, dependent: false } => {
            let (takes_above, takes_condition) = match (kind, input) {
                (JoinKind::Inner | JoinKind::Semi, _) => (true, true),
                (JoinKind::Left | JoinKind::Anti, side) => (side == 0, side == 1),
                (JoinKind::Right, side) => (side == 1, side == 0),
                _ => (false, false),
            };
            let own = if takes_condition { condition.conjuncts() } else { &[] };
            let comparisons = own.iter().filter(|term| matches!(term.kind(), Kind::Compare(_)));
            let present = comparisons.flat_map(Expr::args).flat_map(needed_columns).map(Expr::is_not_null);
            let terms = present.chain(own.iter().chain(if takes_above { above } else { &[] }).cloned());
            terms.filter(|term| !term.can_fail()).collect()
        }
        _ => Vec::new(),
    };
    terms.retain(|term| term.has_columns() && term.size() <= LARGEST && is_over(term, columns));
    terms
}
