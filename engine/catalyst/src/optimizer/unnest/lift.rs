//! Lifts correlated predicates out of a subquery.

use sinter_core::with_stack;
use sinter_functions::Expr;

use super::limit_each;
use crate::logical::{JoinKind, Named, Operator, Plan};
use crate::optimizer::tree::{Columns, is_within, mentioned, mentions, split_equality};

/// A plan that mentions no `outer` column, and the predicates that make it equal to `plan`.
pub(super) fn lift(plan: &Plan, outer: &Columns) -> Option<(Plan, Vec<Expr>)> {
    let operator = plan.operator();
    let (mut inputs, mut predicates) = (Vec::new(), Vec::new());
    for (index, input) in plan.inputs().iter().enumerate() {
        let (input, lifted) = with_stack(|| lift(input, outer))?;
        if index > 0 && !lifted.is_empty() && !matches!(operator, Operator::Join { kind: JoinKind::Inner, .. }) {
            return None;
        }
        inputs.push(input);
        predicates.extend(lifted);
    }
    let is_correlated = operator.mentions(outer);
    if predicates.is_empty() && !is_correlated {
        return Some((plan.clone(), predicates));
    }
    // Each outer row must see its own random values.
    if !operator.is_deterministic() {
        return None;
    }
    let lifted = match operator {
        Operator::Filter(predicate) | Operator::Join { kind: JoinKind::Inner, condition: predicate, .. } => {
            let (correlated, local): (Vec<_>, _) =
                predicate.conjuncts().iter().cloned().partition(|term| mentions(term, outer));
            predicates.extend(correlated);
            match &inputs[..] {
                [left, right] => left.clone().join(JoinKind::Inner, right.clone(), Expr::and(local)),
                _ => inputs.remove(0).filter(Expr::and(local)),
            }
        }
        _ if is_correlated => return None,
        Operator::Join { kind: JoinKind::Full, .. } => return None,
        Operator::Join { .. } | Operator::Sort { .. } | Operator::Generate { .. } => plan.with_inputs(inputs),
        Operator::Project(columns) => {
            let (given, available) = (plan.ids(), inputs[0].ids());
            let mut needed = mentioned(&predicates);
            needed.retain(|column| available.contains(&column.id) && !given.contains(&column.id));
            inputs.remove(0).project(columns.iter().cloned().chain(needed.iter().map(Named::pass)).collect())
        }
        Operator::Aggregate { keys, calls } if !keys.is_empty() => {
            let mut added;
            (added, predicates) = as_keys(predicates, outer)?;
            added.retain(|key| !keys.contains(key));
            inputs.remove(0).then(Operator::Aggregate { keys: [&keys[..], &added].concat(), calls: calls.clone() })
        }
        Operator::Window { partition, order, calls, limit } => {
            let partition = [&partition[..], &inner_operands(&predicates, outer)?].concat();
            inputs.remove(0).then(Operator::Window {
                partition,
                order: order.clone(),
                calls: calls.clone(),
                limit: *limit,
            })
        }
        Operator::Limit { offset, limit } => {
            limit_each(&inputs[0], inner_operands(&predicates, outer)?, *offset, *limit)
        }
        _ => return None,
    };
    Some((lifted, predicates))
}

/// What the predicates set equal to outer values, if they test nothing else of the subquery.
fn inner_operands(predicates: &[Expr], outer: &Columns) -> Option<Vec<Expr>> {
    let tests = predicates.iter().filter(|predicate| !is_within(predicate, outer));
    tests.map(|predicate| split_equality(predicate, outer).map(|(_, inner)| inner.clone())).collect()
}

/// Grouping keys that keep apart the rows of different outer values, and the predicates over those keys.
pub(super) fn as_keys(predicates: Vec<Expr>, outer: &Columns) -> Option<(Vec<Named>, Vec<Expr>)> {
    let (mut keys, mut rewritten) = (Vec::<Named>::new(), Vec::new());
    for predicate in predicates {
        if is_within(&predicate, outer) {
            rewritten.push(predicate);
            continue;
        }
        let (outer_value, inner) = split_equality(&predicate, outer)?;
        let at = keys.iter().position(|key| key.expr == *inner).unwrap_or_else(|| {
            keys.push(Named::of("key", inner));
            keys.len() - 1
        });
        rewritten.push(predicate.with_args(vec![outer_value.clone(), keys[at].attribute.expr()]));
    }
    Some((keys, rewritten))
}
