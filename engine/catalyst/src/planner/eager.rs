//! Aggregates below joins, where that leaves them and the final aggregate far fewer rows.

use sinter_core::{HashMap, HashSet};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{Attribute, Expr, Kind};

use super::cost::{aggregate_cost, build_side, join_cost};
use super::estimate::Estimator;
use super::grouping::{drop_determined_keys, essential_keys};
use super::partial::{is_mergeable, merge, or_zero, partials, results};
use crate::logical::{AggregateCall, JoinKind, Named, Operator, Plan, Side};
use crate::optimizer::dependencies::Dependencies;
use crate::optimizer::nulls::gives_null;
use crate::optimizer::tree::{
    Columns, LARGE_EXPR, definitions, is_within, mentioned, nullable, replace, split_equality,
};

/// A further stage must be compiled and started.
const STAGE_COST: f64 = 300_000.0;
/// The estimates must promise this much of the cost to be saved.
const LEAST_SAVING: f64 = 0.2;
/// With more filtered calls than this, it may pay to group by what they test, and to filter the groups.
const MOST_FILTERS: usize = 3;
const DEEPEST: usize = 12;

/// A join on the way down, and the input that the way takes.
type Step<'a> = (&'a Plan, usize);

pub(super) fn aggregate_early(plan: &Plan, estimator: Estimator<'_>) -> Option<Plan> {
    let plan = without_projections(plan)?;
    let Operator::Aggregate { keys, calls } = plan.operator() else { return None };
    let calls: Vec<AggregateCall> = calls.iter().map(with_case_as_filter).collect();
    let rows = estimator.rows(plan.input());
    // The arguments would be evaluated for rows that the joins drop.
    if rows * 10.0 < STAGE_COST || !calls.iter().all(|call| is_mergeable(call) && !call.args.iter().any(Expr::can_fail))
    {
        return None;
    }
    let filters = calls.iter().filter(|call| call.filter.is_some()).count();
    if filters <= MOST_FILTERS && !matches!(plan.input().operator(), Operator::Join { .. }) {
        return None;
    }
    let dependencies = Dependencies::of(plan.input(), estimator.shared);
    let top_cost = aggregate_cost(
        &essential_keys(keys, &dependencies).0,
        keys.len() + calls.len() + filters,
        rows,
        estimator.rows(&plan),
    );
    let mut search = Search { estimator, keys, calls: &calls, top_cost, best: None };
    if filters > MOST_FILTERS {
        search.consider(plan.input(), &plan.input().ids(), &[]);
    }
    search.descend(plan.input(), &mut Vec::new());
    let (_, path, lower_keys, groups) = search.best?;

    let source = path.last().map_or(plan.input(), |(join, side)| &join.inputs()[*side]);
    let (ids, is_under_join) = (source.ids(), !path.is_empty());
    let is_early =
        |call: &AggregateCall| call.filter.as_ref().is_none_or(|filter| is_under_join && is_early_filter(filter, &ids));
    let mut lower = partials(&calls);
    lower.iter_mut().filter(|call| !is_early(call)).for_each(|call| call.filter = None);
    let (lower, partial) = without_repeats(lower);
    let early = source.clone().then(Operator::Aggregate { keys: lower_keys, calls: lower }).with_rows(groups);
    let mut joined = drop_determined_keys(&early, estimator.shared).map_or(early, |plan| estimator.annotate(plan));
    let share = groups / estimator.rows(source);
    for (join, side) in path.into_iter().rev() {
        let mut inputs = join.inputs().to_vec();
        inputs[side] = joined;
        let kept = if side == 1 && *kind_of(join) == JoinKind::Left { estimator.rows(join.input()) } else { 1.0 };
        joined = join.with_inputs(inputs).with_rows((estimator.rows(join) * share).max(kept));
    }
    let partial: Vec<Attribute> = partial.iter().map(nullable).collect();
    let is_grouped = !keys.is_empty()
        && calls.iter().all(is_early)
        && Dependencies::of(&joined, estimator.shared).is_key(keys.iter().filter_map(|key| key.expr.as_column()));
    if is_grouped {
        let result = |(call, partial): (&AggregateCall, &Attribute)| {
            Named::new(
                &call.outputs[0],
                if call.accumulator == Accumulator::Count { or_zero(partial.expr()) } else { partial.expr() },
            )
        };
        return Some(joined.project(keys.iter().cloned().chain(calls.iter().zip(&partial).map(result)).collect()));
    }
    let (mut upper, outputs) = merge(&calls, &partial);
    upper
        .iter_mut()
        .zip(&calls)
        .filter(|(_, call)| !is_early(call))
        .for_each(|(upper, call)| upper.filter = call.filter.clone());
    let late = joined.then(Operator::Aggregate { keys: keys.clone(), calls: upper }).with_rows_of(&plan);
    Some(drop_determined_keys(&late, estimator.shared).unwrap_or(late).extend(outputs))
}

/// The aggregate with the projections under it inlined.
fn without_projections(plan: &Plan) -> Option<Plan> {
    let Operator::Aggregate { .. } = plan.operator() else { return None };
    let (mut operator, mut input) = (plan.operator().clone(), plan.input());
    while let Operator::Project(columns) = input.operator() {
        let definitions = definitions(columns);
        operator = operator.map_exprs(|expr| replace(expr, &definitions));
        input = input.input();
    }
    let mut is_plain = true;
    operator.for_each_expr(|expr| is_plain &= expr.is_deterministic() && expr.size() <= LARGE_EXPR);
    is_plain.then(|| input.clone().then(operator).with_rows_of(plan))
}

/// `sum(CASE WHEN c THEN x END)` is `sum(x) FILTER (WHERE c)`, and `c` may then be left for after the join.
fn with_case_as_filter(call: &AggregateCall) -> AggregateCall {
    if let [arg] = &call.args[..]
        && let (Kind::Case, [condition, value, otherwise]) = (arg.kind(), arg.args())
        && otherwise.as_literal().is_some_and(|value| value.is_null())
        && value.data_type() == arg.data_type()
        && call.accumulator != Accumulator::Any
    {
        let filter = Some(Expr::and(call.filter.iter().cloned().chain([condition.clone()])));
        return AggregateCall { args: vec![value.clone()], filter, ..call.clone() };
    }
    call.clone()
}

fn is_early_filter(filter: &Expr, columns: &Columns) -> bool {
    is_within(filter, columns) && !filter.can_fail()
}

/// The different calls, and the result of each of the given ones.
fn without_repeats(mut calls: Vec<AggregateCall>) -> (Vec<AggregateCall>, Vec<Attribute>) {
    let (mut outputs, mut known) = (results(&calls), HashMap::default());
    let mut output = outputs.iter_mut();
    calls.retain(|call| {
        let first =
            known.entry(AggregateCall { outputs: Vec::new(), ..call.clone() }).or_insert(call.outputs[0].clone());
        output.next().into_iter().for_each(|output| *output = first.clone());
        *first == call.outputs[0]
    });
    (calls, outputs)
}

fn kind_of(join: &Plan) -> &JoinKind {
    if let Operator::Join { kind, .. } = join.operator() { kind } else { &JoinKind::Inner }
}

struct Search<'a> {
    estimator: Estimator<'a>,
    keys: &'a [Named],
    calls: &'a [AggregateCall],
    top_cost: f64,
    /// The saving, the way down, and the keys and groups of the early aggregate.
    best: Option<(f64, Vec<Step<'a>>, Vec<Named>, f64)>,
}

impl<'a> Search<'a> {
    fn descend(&mut self, join: &'a Plan, path: &mut Vec<Step<'a>>) {
        let Operator::Join { kind, condition, .. } = join.operator() else { return };
        if path.len() == DEEPEST || !condition.is_deterministic() || *kind == JoinKind::Full {
            return;
        }
        for (side, input) in join.inputs().iter().enumerate() {
            let ids = input.ids();
            let has_args = self.calls.iter().flat_map(|call| &call.args).all(|arg| is_within(arg, &ids));
            let is_allowed = side == 0 || matches!(kind, JoinKind::Inner | JoinKind::Left);
            if has_args && is_allowed && self.estimator.rows(input) * 10.0 > STAGE_COST {
                path.push((join, side));
                self.consider(input, &ids, path);
                self.descend(input, path);
                path.pop();
            }
        }
    }

    fn consider(&mut self, source: &Plan, ids: &Columns, path: &[Step<'a>]) {
        // A padded row has no partial results, so it must count for nothing.
        let is_padded = path.iter().any(|(join, side)| *side == 1 && *kind_of(join) == JoinKind::Left);
        let skips_padding = |call: &AggregateCall| {
            call.args.iter().any(|arg| arg.size() <= LARGE_EXPR && gives_null(arg, &|id| ids.contains(&id)))
        };
        if is_padded && !self.calls.iter().all(skips_padding) {
            return;
        }
        let is_late = |filter: &&Expr| path.is_empty() || !is_early_filter(filter, ids);
        let mut later: Vec<&Expr> = Vec::new();
        path.iter().for_each(|(join, _)| join.operator().for_each_expr(|condition| later.push(condition)));
        later.extend(self.keys.iter().map(|key| &key.expr));
        later.extend(self.calls.iter().flat_map(|call| &call.filter).filter(is_late));
        let keys: Vec<Named> =
            mentioned(later).iter().filter(|column| ids.contains(&column.id)).map(Named::pass).collect();
        // The two zeros would fall into one group.
        if keys.is_empty()
            || keys.iter().any(|key| key.attribute.data_type.any(&|part| part.is_floating() || !part.is_orderable()))
        {
            return;
        }
        let rows = self.estimator.rows(source);
        let essential = essential_keys(&keys, &Dependencies::of(source, self.estimator.shared)).0;
        let groups = self.estimator.distinct(source, essential.iter().map(|key| &key.expr));
        let share = groups / rows;
        let (mut before, mut after, mut reaching) = (self.top_cost, self.top_cost * share, 1.0);
        for (join, side) in path {
            let (kind, out) = (kind_of(join), self.estimator.rows(join));
            let old = [0, 1].map(|at| self.estimator.rows(&join.inputs()[at]));
            let mut new = old;
            new[*side] *= share;
            before += join_cost(kind, old[0], old[1], out, true);
            after += join_cost(kind, new[0], new[1], out * share, true);
            // The filter that a build sends sideways passes through the keys.
            let is_probe = (build_side(kind, new[0], new[1]) == Side::Left) == (*side == 1);
            if is_probe && (*side == 1 || matches!(kind, JoinKind::Inner | JoinKind::Semi)) && has_key_in(join, ids) {
                reaching *= (out / old[*side]).min(1.0);
            }
        }
        let early: HashSet<_> = self
            .calls
            .iter()
            .map(|call| (call.accumulator, &call.args, call.filter.as_ref().filter(|filter| !is_late(filter))))
            .collect();
        after += STAGE_COST + aggregate_cost(&essential, keys.len() + early.len(), rows * reaching, groups * reaching);
        let saving = before - after;
        if saving > before * LEAST_SAVING && self.best.as_ref().is_none_or(|(best, ..)| saving > *best) {
            self.best = Some((saving, path.to_vec(), keys, groups));
        }
    }
}

fn has_key_in(join: &Plan, columns: &Columns) -> bool {
    let mut found = false;
    join.operator().for_each_expr(|condition| {
        found |= condition.conjuncts().iter().any(|term| split_equality(term, columns).is_some())
    });
    found
}
