//! Aggregates over distinct values, as two plain aggregates: the lower one groups by those values too.

use sinter_core::{DataType, HashMap};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{Attribute, Expr};

use super::estimate::Estimator;
use super::indifference::ignores_duplicates;
use super::partial::{call_of, is_mergeable, merge, partials, passed, results};
use crate::logical::{AggregateCall, JoinKind, Named, Operator, Plan};
use crate::optimizer::sharing::Source;
use crate::optimizer::tree::{equal, renewed, replace};
use crate::optimizer::unnest::with_empty_values;

/// For fewer rows, one pass over copies of them costs less than a stage for each set of arguments.
const FEWEST_SPLIT_ROWS: f64 = 20_000.0;
const MOST_SPLIT_SETS: usize = 16;

/// The calls of an aggregate with several sets of distinct arguments, by set. The other calls go with the first.
pub(super) fn distinct_sets(plan: &Plan) -> Option<Vec<Vec<AggregateCall>>> {
    let Operator::Aggregate { calls, .. } = plan.operator() else { return None };
    let (mut sets, mut positions) = (vec![Vec::new()], HashMap::default());
    for call in calls {
        let next = positions.len();
        let at = if call.distinct && !ignores_duplicates(call) {
            *positions.entry((&call.args, &call.filter)).or_insert(next)
        } else {
            0
        };
        sets.resize_with(sets.len().max(at + 1), Vec::new);
        sets[at].push(call.clone());
    }
    (sets.len() > 1).then_some(sets)
}

/// An aggregate for each of the [`distinct_sets`], joined by their keys. Each has narrow keys, which often fit an array.
pub(super) fn split_sets(plan: &Plan, shared: &mut Vec<Plan>) -> Option<Plan> {
    let (Operator::Aggregate { keys, .. }, sets) = (plan.operator(), distinct_sets(plan)?) else { return None };
    let is_worthwhile = sets.len() <= MOST_SPLIT_SETS && Estimator { shared }.rows(plan.input()) >= FEWEST_SPLIT_ROWS;
    if !is_worthwhile || !plan.operator().is_deterministic() || !plan.input().is_closed() {
        return None;
    }
    let (source, groups) = (Source::new(plan.input(), shared), Estimator { shared }.rows(plan));
    let keys_len = keys.len();
    let aggregates = sets.into_iter().map(|calls| {
        let ((rows, renames), keys) =
            (source.read_renamed(), keys.iter().map(|key| Named::fresh("key", key.expr.clone())));
        let aggregate =
            rows.then(Operator::Aggregate { keys: keys.collect(), calls }.map_exprs(|expr| replace(expr, &renames)));
        let keys_given = aggregate.output()[..keys_len].to_vec();
        (rewrite_distinct(&aggregate).unwrap_or(aggregate), keys_given)
    });
    let (joined, first_keys) = aggregates.reduce(|(joined, first_keys), (next, next_keys)| {
        let same = first_keys.iter().zip(&next_keys).map(|(a, b)| Expr::null_safe_equal(a.expr(), b.expr()));
        (joined.join(JoinKind::Inner, next, Expr::and(same)).with_rows(groups), first_keys)
    })?;
    Some(joined.extend(keys.iter().zip(first_keys).map(|(key, given)| Named::new(&key.attribute, given.expr()))))
}

pub(super) fn rewrite_distinct(plan: &Plan) -> Option<Plan> {
    let Operator::Aggregate { keys, calls } = plan.operator() else { return None };
    if !calls.iter().any(|call| call.distinct) {
        return None;
    }

    let calls =
        calls.iter().map(|call| AggregateCall { distinct: call.distinct && !ignores_duplicates(call), ..call.clone() });
    let (distinct, plain): (Vec<_>, Vec<_>) = calls.partition(|call| call.distinct);
    let input = plan.input().clone();
    let Some(first) = distinct.first() else {
        return Some(input.then(Operator::Aggregate { keys: keys.clone(), calls: plain }));
    };
    let is_one_set = distinct.iter().all(|call| call.args == first.args && call.filter == first.filter);
    let by_regrouping = is_one_set.then(|| regroup(&input, keys, &distinct, &plain)).flatten();
    Some(by_regrouping.unwrap_or_else(|| expand(input, keys, &distinct, &plain)))
}

/// The arguments, which are neither evaluated nor told apart where the filter does not hold.
fn guarded_args(call: &AggregateCall) -> Vec<Expr> {
    let guarded = |arg: &Expr| match &call.filter {
        Some(filter) => Expr::case([(filter.clone(), arg.clone())], Expr::null(arg.data_type().clone())),
        None => arg.clone(),
    };
    call.args.iter().map(guarded).collect()
}

/// For one set of distinct arguments, beside calls whose partial results can be merged.
fn regroup(input: &Plan, keys: &[Named], distinct: &[AggregateCall], plain: &[AggregateCall]) -> Option<Plan> {
    let lower = plain.iter().all(is_mergeable).then(|| partials(plain))?;
    let (mut upper, outputs) = merge(plain, &results(&lower));
    let mut lower_keys = keys.to_vec();
    let mut key_for = |expr: &Expr| {
        let at = lower_keys.iter().position(|key| key.expr == *expr).unwrap_or_else(|| {
            lower_keys.push(Named::of("distinct", expr));
            lower_keys.len() - 1
        });
        lower_keys[at].attribute.expr()
    };
    let args: Vec<Expr> = guarded_args(&distinct[0]).iter().map(&mut key_for).collect();
    let filter =
        distinct[0].filter.as_ref().map(|filter| key_for(&Expr::coalesce(vec![filter.clone(), Expr::boolean(false)])));
    let over_keys = |call: &AggregateCall| AggregateCall {
        args: args.clone(),
        distinct: false,
        filter: filter.clone(),
        ..call.clone()
    };
    upper.extend(distinct.iter().map(over_keys));
    let lower = input.clone().then(Operator::Aggregate { keys: lower_keys, calls: lower });
    Some(lower.then(Operator::Aggregate { keys: passed(keys), calls: upper }).extend(outputs))
}

/// Repeats each row once for each set of distinct arguments, and once for the other calls.
fn expand(input: Plan, keys: &[Named], distinct: &[AggregateCall], plain: &[AggregateCall]) -> Plan {
    let set = Attribute::fresh("set", DataType::Int, false);
    let is_in_set = |number: usize| equal(set.expr(), Expr::int(number as i32));
    // Each column that only one set fills in, with that set's number. The other calls are set 0.
    let mut owned: Vec<(usize, Named)> = Vec::new();
    let mut own = |number: usize, expr: Expr| {
        let column = Attribute::fresh("value", expr.data_type().clone(), true);
        owned.push((number, Named::new(&column, expr)));
        column.expr()
    };
    let mut rewired = |call: &AggregateCall, number: usize| {
        let filter = call.filter.iter().map(|filter| Expr::coalesce(vec![filter.clone(), Expr::boolean(false)]));
        let filter = Expr::and([is_in_set(number)].into_iter().chain(filter.map(|filter| own(number, filter))));
        (guarded_args(call).into_iter().map(|arg| own(number, arg)).collect::<Vec<_>>(), Some(filter))
    };
    let (mut lower, mut upper, mut sets) = (Vec::new(), Vec::new(), HashMap::default());
    for call in distinct {
        let number = sets.len() + 1;
        let (args, filter) = sets.entry((&call.args, &call.filter)).or_insert_with(|| rewired(call, number)).clone();
        upper.push(AggregateCall { args, filter, distinct: false, ..call.clone() });
    }
    let (plain, outputs) = with_empty_values(plain);
    for call in &plain {
        let (args, filter) = rewired(call, 0);
        let partial: Vec<Attribute> = call.outputs.iter().map(renewed).collect();
        for (output, partial) in call.outputs.iter().zip(&partial) {
            upper.push(AggregateCall {
                filter: Some(is_in_set(0)),
                ..call_of(Accumulator::Any, partial.expr(), output)
            });
        }
        lower.push(AggregateCall { args, filter, outputs: partial, ..call.clone() });
    }
    let projection = |number: usize| {
        let value = |(owner, column): &(usize, Named)| {
            if *owner == number { column.expr.clone() } else { Expr::null(column.attribute.data_type.clone()) }
        };
        keys.iter()
            .map(|key| key.expr.clone())
            .chain([Expr::int(number as i32)])
            .chain(owned.iter().map(value))
            .collect()
    };
    let projections = (usize::from(plain.is_empty())..=sets.len()).map(projection).collect();
    let expanded_keys: Vec<Attribute> = keys.iter().map(|key| renewed(&key.attribute)).collect();
    let mut columns = [&expanded_keys[..], std::slice::from_ref(&set)].concat();
    let mut lower_keys: Vec<Named> = columns.iter().map(Named::pass).collect();
    columns.extend(owned.iter().map(|(_, column)| column.attribute.clone()));
    lower_keys.extend(owned.iter().filter(|(owner, _)| *owner > 0).map(|(_, column)| Named::pass(&column.attribute)));
    let upper_keys =
        keys.iter().zip(&expanded_keys).map(|(key, expanded)| Named::new(&key.attribute, expanded.expr())).collect();
    input
        .then(Operator::Expand { columns, projections })
        .then(Operator::Aggregate { keys: lower_keys, calls: lower })
        .then(Operator::Aggregate { keys: upper_keys, calls: upper })
        .extend(outputs)
}
