//! Replaces the operators that are never physical, and tells sorts and windows how many rows are wanted.

use sinter_core::{DataType, Scalar, with_stack};
use sinter_functions::accumulator::WindowFunction;
use sinter_functions::coercion::sort_key;
use sinter_functions::collection::sort_maps;
use sinter_functions::{Comparison, Expr, Kind};

use super::cost::build_side;
use super::estimate::Estimator;
use crate::logical::{Bound, JoinKey, JoinKind, Named, Operator, Plan, Side, SortKey};
use crate::optimizer::tree::{is_bounded, is_within, mentioned, split_equality};

/// A build side is sorted for an inequality if each key has this many rows, and the join this many pairs to test.
const SHORTEST_SORTED_RUN: f64 = 48.0;
const FEWEST_SORTED_PAIRS: f64 = 1e5;
/// If a row is in this many pairs, what a join's condition makes of the row alone is computed ahead.
const FEWEST_PAIRS_OF_A_ROW: f64 = 4.0;

pub(super) fn lower(plan: &Plan, estimator: Estimator<'_>) -> Plan {
    let rows = estimator.rows(plan);
    let inputs: Vec<Plan> = plan.inputs().iter().map(|input| with_stack(|| lower(input, estimator))).collect();
    let lowered = match plan.operator() {
        Operator::Join { kind, condition, .. } => {
            hash_join(plan, kind, condition, inputs, estimator).with_rows(rows).select(plan.output())
        }
        Operator::Limit { offset: 0, limit: Some(1..) } | Operator::Sort { .. } if has_one_row(plan.input()) => {
            inputs[0].clone()
        }
        Operator::Limit { offset, limit: Some(limit) } => match top_rows(&inputs[0], offset.saturating_add(*limit)) {
            Some(top) if *offset == 0 => top,
            top => plan.over(vec![top.unwrap_or_else(|| enough_rows(&inputs[0], offset.saturating_add(*limit)))]),
        },
        Operator::Filter(predicate) => {
            plan.over(limited_window(&inputs[0], predicate).map_or(inputs, |window| vec![window]))
        }
        _ => with_flat_keys(plan.over(inputs), rows),
    };
    if lowered.rows().is_some() { lowered } else { lowered.with_rows(rows) }
}

fn rows_of(plan: &Plan) -> f64 {
    plan.rows().unwrap_or(1.0)
}

fn has_one_row(mut plan: &Plan) -> bool {
    while let Operator::Project(_) | Operator::Sort { .. } = plan.operator() {
        plan = plan.input();
    }
    matches!(plan.operator(), Operator::Aggregate { keys, .. } if keys.is_empty())
}

fn is_nested(key: &Expr) -> bool {
    key.data_type().is_nested() && key.data_type().is_orderable()
}

fn flat(key: &Expr) -> Expr {
    if is_nested(key) { sort_key(key.clone()) } else { key.clone() }
}

fn hash_join(plan: &Plan, kind: &JoinKind, condition: &Expr, mut inputs: Vec<Plan>, estimator: Estimator<'_>) -> Plan {
    let left_ids = inputs[0].ids();
    let (mut keys, mut residual) = (Vec::new(), Vec::new());
    for term in condition.conjuncts() {
        match split_equality(term, &left_ids) {
            Some((left, right)) => {
                let is_alike = left.data_type() == right.data_type() && is_nested(left);
                let [left, right] = [left, right].map(|key| if is_alike { sort_maps(key.clone()) } else { flat(key) });
                keys.push(JoinKey { left, right, nulls_equal: *term.kind() == Kind::NullSafeEqual })
            }
            None => residual.push(term.clone()),
        }
    }
    if keys.is_empty() {
        let is_guard = |term: &mut Expr| is_within(term, &left_ids) && term.is_deterministic() && !term.can_fail();
        let guard = Expr::and(residual.extract_if(.., is_guard));
        // As a key, a test of the left row spares those that fail it the loop over the right rows.
        if !guard.conjuncts().is_empty() {
            keys.push(JoinKey { left: guard, right: Expr::boolean(true), nulls_equal: false });
        }
        if residual.is_empty() && matches!(kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. }) {
            inputs[1] = inputs[1].clone().then(Operator::Limit { offset: 0, limit: Some(1) }).with_rows(1.0);
        }
    }
    let build = build_side(kind, rows_of(&inputs[0]), rows_of(&inputs[1]));
    let distinct =
        |at: usize| estimator.distinct(&plan.inputs()[at], keys.iter().map(|key| [&key.left, &key.right][at]));
    if residual.iter().any(Expr::is_costly) {
        let distinct = distinct(0).max(distinct(1));
        for at in [0, 1] {
            if rows_of(&inputs[1 - at]) >= FEWEST_PAIRS_OF_A_ROW * distinct {
                inputs[at] = with_own_parts(&inputs[at], &mut residual);
            }
        }
    }
    let at = usize::from(build == Side::Right);
    if let Some(key) = residual.iter().find_map(|term| bounded_column(&inputs[at], term)) {
        let (rows, distinct) = (rows_of(&inputs[at]), distinct(at));
        if rows >= SHORTEST_SORTED_RUN * distinct && rows * rows_of(&inputs[1 - at]) >= FEWEST_SORTED_PAIRS * distinct {
            inputs[at] = inputs[at].clone().then(Operator::Sort { keys: vec![key], limit: None }).with_rows(rows);
        }
    }
    Plan::new(Operator::HashJoin { kind: kind.clone(), build, keys, residual: Expr::and(residual) }, inputs)
}

/// Makes columns of the costly parts of `terms` that mention only `input`, to compute them for rows and not for pairs.
fn with_own_parts(input: &Plan, terms: &mut [Expr]) -> Plan {
    let (ids, mut parts) = (input.ids(), Vec::<Named>::new());
    let mut name = |part: &Expr| {
        (part.is_worth_hoisting() && is_within(part, &ids)).then_some(())?;
        let at = parts.iter().position(|named| named.expr == *part).unwrap_or_else(|| {
            parts.push(Named::fresh("part", part.clone()));
            parts.len() - 1
        });
        Some(parts[at].attribute.expr())
    };
    // The executor itself computes each side of a bound just once.
    for term in terms.iter_mut().filter(|term| input.split_inequality(term).is_none()) {
        *term = term.substitute(&mut name);
    }
    if parts.is_empty() { input.clone() } else { input.clone().extend(parts).with_rows_of(input) }
}

/// The order in which the executor can search a build side for the rows that pass `term`.
fn bounded_column(build: &Plan, term: &Expr) -> Option<SortKey> {
    let [column] = &mentioned([build.split_inequality(term)?.0])[..] else { return None };
    is_bounded(&column.data_type).then(|| SortKey { expr: column.expr(), descending: false, nulls_first: true })
}

/// The first rows of a sorted plan.
fn top_rows(plan: &Plan, count: u64) -> Option<Plan> {
    let top = match plan.operator() {
        Operator::Sort { keys, limit } => plan
            .input()
            .clone()
            .then(Operator::Sort { keys: keys.clone(), limit: Some(count.min(limit.unwrap_or(count))) }),
        Operator::Project(_) => plan.with_inputs(vec![with_stack(|| top_rows(plan.input(), count))?]),
        _ => return None,
    };
    Some(top.with_rows(rows_of(plan).min(count as f64).max(1.0)))
}

/// A plan with at least the first `count` rows of `plan`, or all. Each side of a cross join needs no more than that.
fn enough_rows(plan: &Plan, count: u64) -> Plan {
    let limited = |input: &Plan| match with_stack(|| enough_rows(input, count)) {
        input if rows_of(&input) <= count as f64 => input,
        input => input.then(Operator::Limit { offset: 0, limit: Some(count) }).with_rows(count as f64),
    };
    let inputs = match plan.operator() {
        Operator::Project(_) => vec![with_stack(|| enough_rows(plan.input(), count))],
        Operator::HashJoin { kind: JoinKind::Inner, keys, residual, .. }
            if keys.is_empty() && residual.conjuncts().is_empty() =>
        {
            plan.inputs().iter().map(limited).collect()
        }
        _ => return plan.clone(),
    };
    plan.with_inputs(inputs).with_rows(rows_of(plan))
}

/// A window that only numbers its rows, under a filter that bounds one of the numbers.
fn limited_window(plan: &Plan, predicate: &Expr) -> Option<Plan> {
    let Operator::Window { partition, order, calls, .. } = plan.operator() else { return None };
    use WindowFunction::*;
    if !predicate.is_deterministic() || !calls.iter().all(|call| matches!(call.function, RowNumber | Rank | DenseRank))
    {
        return None;
    }
    let bound = |term: &Expr| {
        let (Kind::Compare(op), [number, value]) = (term.kind(), term.args()) else { return None };
        let mut number = number;
        while number.as_call().is_some_and(|call| call.name() == "cast")
            && matches!(number.data_type(), DataType::Int | DataType::Long)
        {
            number = &number.args()[0];
        }
        calls.iter().find(|call| call.function != DenseRank && number.as_column() == Some(call.outputs[0].id))?;
        let Scalar::Int(value) = *value.as_literal()? else { return None };
        match op {
            Comparison::Less => Some(value.saturating_sub(1)),
            Comparison::LessOrEqual | Comparison::Equal => Some(value),
            _ => None,
        }
    };
    let limit = Some(predicate.conjuncts().iter().filter_map(bound).min()?.max(1) as u64);
    let window = Operator::Window { partition: partition.clone(), order: order.clone(), calls: calls.clone(), limit };
    Some(plan.input().clone().then(window).with_rows(rows_of(plan)))
}

/// The same sort, window or aggregation, with nested keys that can be compared as bytes.
pub fn with_flat_keys(plan: Plan, rows: f64) -> Plan {
    let mut has_nested = false;
    plan.operator().for_each_expr(|expr| has_nested |= is_nested(expr));
    if !has_nested {
        return plan;
    }
    let flatten = |keys: &mut Vec<SortKey>| keys.iter_mut().for_each(|key| key.expr = flat(&key.expr));
    let mut operator = plan.operator().clone();
    match &mut operator {
        Operator::Sort { keys, .. } => flatten(keys),
        Operator::Window { partition, order, calls, .. } => {
            partition.iter_mut().for_each(|key| *key = flat(key));
            flatten(order);
            for bound in calls.iter_mut().flat_map(|call| [&mut call.start, &mut call.end]) {
                if let Bound::Value(value) = bound {
                    *value = flat(value);
                }
            }
        }
        // Nested values have one form, so they are equal if their bytes are.
        Operator::Aggregate { keys, .. } => keys.iter_mut().for_each(|key| key.expr = sort_maps(key.expr.clone())),
        _ => return plan,
    }
    plan.input().clone().then(operator).with_rows(rows).select(plan.output())
}
