//! Finds the aggregates that look alike.

use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;
use std::sync::Arc;

use sinter_core::{HashMap, with_stack};
use sinter_functions::{Expr, Kind};

use super::{has_distinct_calls, is_global};
use crate::logical::{JoinKind, Operator, Plan};

/// Hashes that are equal for plans that may be fused. They ignore what the plans compute for their parents.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    with_filters: u64,
    without_filters: u64,
}

#[derive(Default)]
pub(super) struct Groups {
    /// An aggregate's group comes after the groups of those under it.
    pub members: Vec<Vec<Plan>>,
    by_shape: HashMap<u64, usize>,
}

impl Groups {
    fn hash(&self, value: impl Hash) -> u64 {
        self.by_shape.hasher().hash_one(value)
    }

    pub fn shape(&mut self, plan: &Plan) -> Option<Shape> {
        let inputs: Vec<_> = plan.inputs().iter().map(|input| with_stack(|| self.shape(input))).collect();
        let inputs: Vec<Shape> = inputs.into_iter().collect::<Option<_>>()?;
        let mut is_fixed = true;
        // A parameter could be the result of another member.
        plan.operator().for_each_expr(|expr| is_fixed &= expr.is_deterministic() && !expr.has_parameters());
        let own = match plan.operator() {
            _ if !is_fixed => return None,
            Operator::Project(_) => return Some(inputs[0]),
            Operator::Filter(predicate) => {
                let with_filters = self.hash((inputs[0].with_filters, self.expr_shape(predicate)));
                return Some(Shape {
                    with_filters,
                    without_filters: if predicate.can_fail() { with_filters } else { inputs[0].without_filters },
                });
            }
            Operator::Scan { table, .. } => Arc::as_ptr(table).cast::<()>() as u64,
            Operator::Shared { index, .. } => *index as u64,
            Operator::Join { kind: JoinKind::Mark { .. }, .. } => return None,
            Operator::Join { kind, condition, .. } => self.hash((kind, self.expr_shape(condition))),
            Operator::Aggregate { keys, .. } => {
                keys.iter().fold(0, |hash, key| self.hash((hash, self.expr_shape(&key.expr))))
            }
            _ => return None,
        };
        let over = |part: fn(&Shape) -> u64| {
            inputs
                .iter()
                .fold(self.hash((discriminant(plan.operator()), own)), |hash, input| self.hash((hash, part(input))))
        };
        let (exact, loose) = (over(|shape| shape.with_filters), over(|shape| shape.without_filters));
        if let Operator::Aggregate { .. } = plan.operator() {
            let is_loose = is_global(plan) && !is_table_in_memory(plan.input());
            // Only rows that have been filtered are worth keeping.
            let is_filtered = matches!(plan.input().operator(), Operator::Filter(_));
            if is_global(plan) && has_distinct_calls(plan) && !(is_loose && is_filtered) {
                return None;
            }
            let group = *self
                .by_shape
                .entry(if is_loose { !loose ^ u64::from(has_distinct_calls(plan)) } else { exact })
                .or_insert(self.members.len());
            self.members.resize_with(self.members.len().max(group + 1), Vec::new);
            self.members[group].push(plan.clone());
        }
        let passes_tests =
            matches!(plan.operator(), Operator::Join { kind: JoinKind::Inner, condition, .. } if !condition.can_fail());
        Some(Shape { with_filters: exact, without_filters: if passes_tests { loose } else { exact } })
    }

    fn expr_shape(&self, expr: &Expr) -> u64 {
        let mut hash = 0;
        expr.walk(&mut |node| {
            hash = match node.kind() {
                Kind::Column(_, name) => self.hash((hash, name)),
                kind => self.hash((hash, kind)),
            };
            true
        });
        hash
    }
}

/// Whether reading the rows again takes less than testing each of them once more.
fn is_table_in_memory(mut plan: &Plan) -> bool {
    while let Operator::Project(_) | Operator::Filter(_) = plan.operator() {
        plan = plan.input();
    }
    plan.inputs().is_empty() && !plan.operator().scans_files()
}
