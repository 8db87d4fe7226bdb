//! Groups by no more keys than it takes to tell the groups apart.

use sinter_core::{DataType, Repr};
use sinter_functions::accumulator::Accumulator;

use super::partial::call_of;
use crate::logical::{Named, Operator, Plan};
use crate::optimizer::dependencies::Dependencies;
use crate::optimizer::tree::{Replacements, any_column, is_within, mentioned, replace};

/// Each key costs a search of the dependencies.
const MOST_KEYS: usize = 64;

/// The keys that are needed, and those that they determine. Wide keys are the first to go.
pub(super) fn essential_keys(keys: &[Named], dependencies: &Dependencies) -> (Vec<Named>, Vec<Named>) {
    let mut is_kept = vec![true; keys.len()];
    let mut candidates: Vec<usize> = (0..keys.len().min(MOST_KEYS)).rev().collect();
    candidates.sort_by_key(|at| keys[*at].expr.data_type().repr() == Repr::Int && keys[*at].expr.as_column().is_some());
    // One must stay, or an empty input would give a row.
    for at in candidates {
        let others = (0..keys.len()).filter(|other| *other != at && is_kept[*other]);
        let known = dependencies.closure(others.clone().filter_map(|other| keys[other].expr.as_column()));
        let key = &keys[at].expr;
        let is_exact = key.as_column().is_some()
            || !mentioned([key]).iter().any(|column| column.data_type.any(&DataType::is_floating));
        is_kept[at] = others.count() == 0 || !(key.is_deterministic() && is_exact && is_within(key, &known));
    }
    let those = |wanted: bool| {
        keys.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept == wanted).map(|(key, _)| key.clone()).collect()
    };
    (those(true), those(false))
}

pub(super) fn drop_determined_keys(plan: &Plan, shared: &[Plan]) -> Option<Plan> {
    let Operator::Aggregate { keys, calls } = plan.operator() else { return None };
    if keys.len() < 2 && (keys.is_empty() || !calls.is_empty()) {
        return None;
    }
    let dependencies = Dependencies::of(plan.input(), shared);
    if calls.is_empty() && dependencies.is_key(keys.iter().filter_map(|key| key.expr.as_column())) {
        return Some(plan.input().clone().project(keys.clone()));
    }
    let (keys, determined) = essential_keys(keys, &dependencies);
    if determined.is_empty() {
        return None;
    }
    let (mut calls, mut outputs) = (calls.clone(), Vec::new());
    let mut columns = Replacements::default();
    columns.extend(keys.iter().filter_map(|key| Some((key.expr.as_column()?, key.attribute.expr()))));
    for key in determined {
        // Once for each group is cheaper than once for each row.
        if !any_column(&key.expr, |id| !columns.contains_key(&id)) {
            outputs.push(Named::new(&key.attribute, replace(&key.expr, &columns)));
        } else {
            calls.push(call_of(Accumulator::Any, key.expr, &key.attribute));
        }
    }
    Some(plan.input().clone().then(Operator::Aggregate { keys, calls }).with_rows_of(plan).extend(outputs))
}
