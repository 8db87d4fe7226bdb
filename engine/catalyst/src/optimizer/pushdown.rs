//! Moves each predicate as far down as it can go.
//!
//! Predicates that end in one place keep their order, since an earlier one may shield a later one from an error.
//! One that can fail goes no further than it does in Spark.

use std::collections::BTreeSet;

use sinter_core::{HashMap, with_stack};
use sinter_functions::{Attribute, ColumnId, Expr, Kind};

use super::empty::{padded, propagate_empty};
use super::infer::{across_equalities, out_of_disjunction, sole_group};
use super::nulls::rejects_nulls;
use super::scalars::as_expressions;
use super::simplify::{Simplifier, is_never_true};
use super::tree::{
    Columns, LARGE_EXPR, as_equality, by_position, deduplicated, definitions, is_within, mentions, replace,
};
use crate::logical::{JoinKind, Named, Operator, Plan, Query};

pub(crate) fn push_predicates(query: Query, simplifier: Simplifier) -> Query {
    query.map_plans(|plan, _| push_into(plan, Vec::new(), simplifier))
}

/// `plan` filtered by `predicates`, which are deterministic.
pub(crate) fn push_into(plan: &Plan, predicates: Vec<Expr>, simplifier: Simplifier) -> Plan {
    Pusher { simplifier, is_correlated: false }.push(plan, predicates)
}

#[derive(Clone, Copy)]
struct Pusher {
    simplifier: Simplifier,
    /// Within the right input of a dependent join. What mentions an outer column stays where unnesting can reach it.
    is_correlated: bool,
}

fn filtered(plan: Plan, predicates: Vec<Expr>) -> Plan {
    let plan = propagate_empty(&plan).unwrap_or(plan);
    if predicates.is_empty() {
        return plan;
    }
    let plan = plan.filter(Expr::and(deduplicated(predicates)));
    propagate_empty(&plan).unwrap_or(plan)
}

fn take(predicates: &mut Vec<Expr>, mut test: impl FnMut(&Expr) -> bool) -> Vec<Expr> {
    predicates.extract_if(.., |predicate| test(predicate)).collect()
}

/// Drops the padding of each side whose padded rows `predicates` reject. Says too whether the inputs change places.
fn narrowed_kind(plan: &Plan, kind: &JoinKind, predicates: &[Expr]) -> (JoinKind, bool) {
    let rejects = |side: &Plan| {
        let columns = side.ids();
        predicates.iter().any(|predicate| rejects_nulls(predicate, &|id| columns.contains(&id)))
    };
    match kind {
        JoinKind::Left if rejects(plan.right()) => (JoinKind::Inner, false),
        JoinKind::Full => match (rejects(plan.input()), rejects(plan.right())) {
            (false, false) => (JoinKind::Full, false),
            (true, true) => (JoinKind::Inner, false),
            (_, keeps_right) => (JoinKind::Left, keeps_right),
        },
        _ => (kind.clone(), false),
    }
}

/// The place of a predicate that only the padded rows of a left join pass.
fn padding_test(right: &Plan, condition: &Expr, predicates: &[Expr]) -> Option<usize> {
    predicates.iter().position(|predicate| {
        let column = (*predicate.kind() == Kind::IsNull).then(|| predicate.args()[0].as_column()).flatten();
        column.is_some_and(|id| right.position(id).is_some() && rejects_nulls(condition, &|other| other == id))
    })
}

fn leaf_of_columns(leaves: &[&Plan]) -> HashMap<ColumnId, usize> {
    leaves.iter().enumerate().flat_map(|(at, leaf)| leaf.output().iter().map(move |column| (column.id, at))).collect()
}

/// As near to the given order as leaves no needless cross join.
fn in_connected_order<'a>(leaves: Vec<&'a Plan>, predicates: &[Expr]) -> Vec<&'a Plan> {
    if leaves.len() <= 2 {
        return leaves;
    }
    let (leaf_of, mut neighbours) = (leaf_of_columns(&leaves), vec![Vec::new(); leaves.len()]);
    for predicate in predicates.iter().filter(|predicate| as_equality(predicate).is_some()) {
        let mut first = None;
        predicate.for_each_column(|id| {
            if let Some(&leaf) = leaf_of.get(&id) {
                let first = *first.get_or_insert(leaf);
                neighbours[first].push(leaf);
                neighbours[leaf].push(first);
            }
        });
    }
    let (mut waiting, mut ordered): (Vec<_>, _) = (leaves.into_iter().map(Some).collect(), Vec::new());
    for start in 0..waiting.len() {
        let mut reached = BTreeSet::from([start]);
        while let Some(leaf) = reached.pop_first() {
            ordered.extend(waiting[leaf].take());
            reached.extend(neighbours[leaf].drain(..));
        }
    }
    ordered
}

impl Pusher {
    fn push(self, plan: &Plan, predicates: Vec<Expr>) -> Plan {
        if predicates.iter().any(is_never_true) {
            return Plan::empty(plan.output());
        }
        with_stack(|| self.node(plan, predicates))
    }

    fn node(self, plan: &Plan, mut predicates: Vec<Expr>) -> Plan {
        let below = match plan.operator() {
            Operator::Filter(predicate) => return self.filter(plan, predicate, predicates),
            Operator::Join { kind, condition, dependent } => {
                return self.join(plan, kind, condition, *dependent, predicates);
            }
            Operator::Union { columns } if !predicates.is_empty() => return self.union(plan, columns, &predicates),
            _ if predicates.is_empty() || !plan.operator().is_deterministic() => Vec::new(),
            Operator::Project(columns) => self.through(&mut predicates, columns, plan),
            Operator::Aggregate { keys, .. } if !keys.is_empty() => self.through(&mut predicates, keys, plan),
            Operator::Window { partition, .. } => {
                let keys = partition.iter().filter_map(Expr::as_column).collect();
                take(&mut predicates, |predicate| is_within(predicate, &keys))
            }
            Operator::Generate { position, element, .. } => {
                let generated = Columns::from_iter([position.id, element.id]);
                take(&mut predicates, |predicate| !mentions(predicate, &generated) && !predicate.can_fail())
            }
            Operator::Sort { limit: None, .. } => std::mem::take(&mut predicates),
            _ => Vec::new(),
        };
        let mut below = Some(below);
        filtered(plan.map_inputs(|input| self.push(input, below.take().unwrap_or_default())), predicates)
    }

    /// Takes the predicates over `columns` alone, in terms of the input.
    fn through(self, predicates: &mut Vec<Expr>, columns: &[Named], plan: &Plan) -> Vec<Expr> {
        let (given, definitions) = (columns.iter().map(|column| column.attribute.id).collect(), definitions(columns));
        let local = self.is_correlated.then(|| plan.input().ids());
        let (mut below, mut is_shielded, mut grown) = (Vec::new(), false, 0);
        predicates.retain(|predicate| {
            let inlined = is_within(predicate, &given).then(|| replace(predicate, &definitions)).filter(|inlined| {
                let is_local = local.as_ref().is_none_or(|local| is_within(inlined, local));
                let grows = inlined.size() > predicate.size();
                grown += usize::from(grows) * inlined.size();
                is_local && !(grows && grown > LARGE_EXPR) && !(is_shielded && inlined.can_fail())
            });
            match &inlined {
                Some(inlined) if inlined.is_same_node(predicate) => below.push(inlined.clone()),
                Some(inlined) => below.extend_from_slice(self.simplifier.predicate(inlined).conjuncts()),
                None => is_shielded = true,
            }
            inlined.is_none()
        });
        below
    }

    /// The conjuncts that may move, and those that must stay at `plan`.
    fn movable(self, plan: &Plan, predicate: &Expr) -> (Vec<Expr>, Vec<Expr>) {
        let mut staying = self.simplifier.predicate(predicate).conjuncts().to_vec();
        let local = self.is_correlated.then(|| plan.inputs().iter().flat_map(Plan::ids).collect());
        // Outside a join, the rows that a seeded function sees are part of the answer.
        let keeps_order = ![plan, plan.input()].iter().any(|plan| matches!(plan.operator(), Operator::Join { .. }));
        let mut is_blocked = false;
        let moving = take(&mut staying, |term| {
            is_blocked |= keeps_order && !term.is_deterministic();
            !is_blocked && term.is_deterministic() && local.as_ref().is_none_or(|local| is_within(term, local))
        });
        (moving, staying)
    }

    fn filter(self, plan: &Plan, predicate: &Expr, above: Vec<Expr>) -> Plan {
        let (mut moving, mut staying) = self.movable(plan, predicate);
        if predicate.is_deterministic() { &mut moving } else { &mut staying }.extend(above);
        filtered(self.push(plan.input(), moving), staying)
    }

    fn union(self, plan: &Plan, columns: &[Attribute], predicates: &[Expr]) -> Plan {
        let plan = plan.map_inputs(|input| {
            let renames = by_position(columns, input.output());
            self.push(input, predicates.iter().map(|predicate| replace(predicate, &renames)).collect())
        });
        filtered(plan, Vec::new())
    }

    fn join(self, plan: &Plan, kind: &JoinKind, condition: &Expr, dependent: bool, mut above: Vec<Expr>) -> Plan {
        if let JoinKind::Mark { column, test } = kind {
            let is_mark = |expr: &Expr| expr.as_column() == Some(column.id);
            let is_negation = |expr: &Expr| test.is_none() && *expr.kind() == Kind::Not && is_mark(&expr.args()[0]);
            if let Some(at) = above.iter().position(|term| is_mark(term) || is_negation(term)) {
                let holds = is_mark(&above.remove(at));
                let kind = if holds { JoinKind::Semi } else { JoinKind::Anti };
                let condition = Expr::and([condition.clone()].into_iter().chain(test.clone()));
                let join = Plan::new(Operator::Join { kind, condition, dependent }, plan.inputs().to_vec());
                return self.push(&join.extend([Named::new(column, Expr::boolean(holds))]), above);
            }
        }
        if *kind == JoinKind::Inner
            && let Some(values) = as_expressions(plan.right())
        {
            let columns = plan.right().output().iter().zip(values).map(|(column, value)| Named::new(column, value));
            return self.push(&plan.input().clone().extend(columns).filter(condition.clone()), above);
        }
        if *kind == JoinKind::Left
            && !dependent
            && let Some(at) = padding_test(plan.right(), condition, &above)
        {
            above.remove(at);
            let unmatched = plan.input().clone().join(JoinKind::Anti, plan.right().clone(), condition.clone());
            return self.push(&padded(unmatched, plan.right().output()), above);
        }
        let (kind, is_turned) = narrowed_kind(plan, kind, &above);
        if kind == JoinKind::Inner && !dependent && condition.is_deterministic() {
            return self.inner_joins(plan, above);
        }
        let (left, right) = (&plan.inputs()[usize::from(is_turned)], &plan.inputs()[usize::from(!is_turned)]);
        let (mut on, staying) = self.movable(plan, condition);
        let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
        if kind != JoinKind::Full && !(on.is_empty() && above.is_empty()) {
            let (left_ids, right_ids) = (left.ids(), right.ids());
            to_left = take(&mut above, |term| is_within(term, &left_ids));
            for term in &above {
                let implied = out_of_disjunction(term, &|id| left_ids.contains(&id).then_some(0));
                to_left.extend(implied.into_iter().map(|(_, test)| test));
            }
            let inferred = across_equalities(&on, to_left.iter().chain(&on));
            if kind == JoinKind::Semi {
                to_left.extend(take(&mut on, |term| is_within(term, &left_ids) && !term.can_fail()));
                to_left.extend(inferred.iter().filter(|term| is_within(term, &left_ids)).cloned());
            }
            to_right = take(&mut on, |term| is_within(term, &right_ids));
            to_right.extend(inferred.into_iter().filter(|term| is_within(term, &right_ids)));
        }
        let within_right = Self { is_correlated: self.is_correlated || dependent, ..self };
        let inputs = vec![self.push(left, to_left), within_right.push(right, to_right)];
        let condition = Expr::and(on.into_iter().chain(staying));
        filtered(Plan::new(Operator::Join { kind, condition, dependent }, inputs), above)
    }

    /// Treats a tree of inner joins as one, and leaves it left-deep for the planner to order.
    fn inner_joins(self, plan: &Plan, mut predicates: Vec<Expr>) -> Plan {
        let (mut pending, mut leaves, mut staying) = (vec![plan], Vec::new(), Vec::new());
        // Reversed while they are gathered, since those lower in the tree come first.
        predicates.reverse();
        while let Some(plan) = pending.pop() {
            let predicate = match plan.operator() {
                Operator::Join { kind, condition, dependent: false } => {
                    (narrowed_kind(plan, kind, &predicates).0 == JoinKind::Inner).then_some(condition)
                }
                Operator::Filter(predicate) => Some(predicate),
                _ => None,
            };
            let Some(predicate) = predicate.filter(|predicate| predicate.is_deterministic()) else {
                leaves.push(plan);
                continue;
            };
            let (moving, correlated) = self.movable(plan, predicate);
            predicates.extend(moving.into_iter().rev());
            staying.extend(correlated);
            pending.extend(plan.inputs().iter().rev());
        }
        predicates.reverse();
        predicates.extend(across_equalities(&predicates, &predicates));

        let leaves = in_connected_order(leaves, &predicates);
        let leaf_of = leaf_of_columns(&leaves);
        let leaf_of = |id| leaf_of.get(&id).copied();
        let (mut filters, mut conditions) = (vec![Vec::new(); leaves.len()], vec![Vec::new(); leaves.len()]);
        for predicate in deduplicated(predicates) {
            if let Some(leaf) = sole_group(&predicate, leaf_of) {
                filters[leaf.unwrap_or(0)].push(predicate);
                continue;
            }
            for (leaf, test) in out_of_disjunction(&predicate, &leaf_of) {
                filters[leaf].extend_from_slice(self.simplifier.predicate(&test).conjuncts());
            }
            let mut last = 1;
            predicate.for_each_column(|id| last = last.max(leaf_of(id).unwrap_or(0)));
            // All that came before it must shield it.
            conditions[if predicate.can_fail() { leaves.len() - 1 } else { last }].push(predicate);
        }
        let mut inputs = leaves.into_iter().zip(filters).map(|(leaf, filters)| self.push(leaf, filters));
        let first = inputs.next().unwrap_or_else(Plan::one_row);
        let joined = inputs.zip(conditions.into_iter().skip(1)).fold(first, |left, (right, condition)| {
            filtered(left.join(JoinKind::Inner, right, Expr::and(condition)), Vec::new())
        });
        filtered(joined, staying)
    }
}
