//! Aggregates that group by a window of time.

use sinter_core::DataType;
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::collection::struct_field;
use sinter_functions::datetime::window::{SESSION_WINDOW, WINDOW, is_window, window_of};
use sinter_functions::{Attribute, Comparison, Expr};

use crate::logical::{Bound, Named, Operator, Plan, Query, SortKey, WindowCall};

pub(super) fn rewrite(query: Query) -> Query {
    let has_window = |operator: &Operator| matches!(operator, Operator::Aggregate { keys, .. } if keys.iter().any(|key| is_window(key.expr.data_type())));
    if !query.any_operator(has_window) {
        return query;
    }
    query.map_plans(|plan, _| plan.transform_up(&mut |node| merge_sessions(node).or_else(|| group_by_start(node))))
}

/// The position and definition of an aggregate's key that a call of `function` gives.
fn key_made_by<'a>(aggregate: &'a Plan, function: &str) -> Option<(usize, &'a Expr)> {
    let Operator::Aggregate { keys, .. } = aggregate.operator() else { return None };
    keys.iter().enumerate().filter(|(_, key)| is_window(key.expr.data_type())).find_map(|(position, key)| {
        let (mut plan, mut expr) = (aggregate.input(), &key.expr);
        while let Some(id) = expr.as_column() {
            match plan.operator() {
                Operator::Project(columns) => expr = &columns.iter().find(|column| column.attribute.id == id)?.expr,
                Operator::Filter(_) | Operator::Generate { .. } | Operator::Join { .. } => {}
                _ => return None,
            }
            plan = plan.input();
        }
        (expr.as_call()?.name() == function).then_some((position, expr))
    })
}

/// The position of the key whose overlapping values make one group.
pub fn session_key(aggregate: &Plan) -> Option<usize> {
    key_made_by(aggregate, SESSION_WINDOW).map(|(position, _)| position)
}

/// Groups by a window's start, and builds the struct once a group.
fn group_by_start(aggregate: &Plan) -> Option<Plan> {
    let (position, window) = key_made_by(aggregate, WINDOW)?;
    aggregate.input().position(window.args()[0].as_column()?)?;
    let mut operator = aggregate.operator().clone();
    let Operator::Aggregate { keys, .. } = &mut operator else { return None };
    let start = Named::fresh("start", window.args()[0].clone());
    let built = window.with_args(vec![start.attribute.expr()]);
    let key = std::mem::replace(&mut keys[position], start);
    Some(
        aggregate.input().clone().then(operator).extend([Named::new(&key.attribute, built)]).select(aggregate.output()),
    )
}

/// A row begins a session if it starts after all rows before it have ended.
fn merge_sessions(aggregate: &Plan) -> Option<Plan> {
    let position = session_key(aggregate)?;
    let mut operator = aggregate.operator().clone();
    let Operator::Aggregate { keys, .. } = &mut operator else { return None };
    let session = keys.remove(position);
    let others: Vec<_> = keys.iter().map(|key| key.expr.clone()).collect();
    let [start, end] = [0, 1].map(|bound| struct_field(session.expr.clone(), bound));
    let order = vec![SortKey { expr: start.clone(), descending: false, nulls_first: true }];
    let plan = aggregate.input().clone();
    let (plan, ended) = greatest(plan, &others, &order, end.clone(), Bound::Rows(-1));
    let goes_on = Expr::compare(Comparison::LessOrEqual, start.clone(), ended);
    let begins = Expr::case([(goes_on, Expr::null(start.data_type().clone()))], start);
    let (plan, first) = greatest(plan, &others, &order, begins, Bound::Peers);
    let (plan, last) =
        greatest(plan, &[&others[..], std::slice::from_ref(&first)].concat(), &[], end, Bound::Unbounded);
    let [first, last] = [first, last].map(|bound| Named::fresh("bound", bound));
    let merged = window_of(first.attribute.expr(), last.attribute.expr(), &session.attribute.data_type);
    keys.extend([first, last]);
    Some(plan.then(operator).extend([Named::new(&session.attribute, merged)]).select(aggregate.output()))
}

/// Adds the greatest `value` from the start of each partition to `end`.
fn greatest(plan: Plan, partition: &[Expr], order: &[SortKey], value: Expr, end: Bound) -> (Plan, Expr) {
    let output = Attribute::fresh("max", DataType::clone(value.data_type()), true);
    let function = WindowFunction::Accumulate(Accumulator::Max);
    let outputs = vec![output.clone()];
    let calls = vec![WindowCall { function, args: vec![value], filter: None, start: Bound::Unbounded, end, outputs }];
    let (partition, order) = (partition.to_vec(), order.to_vec());
    (plan.then(Operator::Window { partition, order, calls, limit: None }), output.expr())
}
