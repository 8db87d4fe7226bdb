//! Operators over an input that has no rows.

use sinter_functions::{Attribute, Expr};

use super::simplify::is_never_true;
use super::tree::nullable;
use crate::logical::{JoinKind, Named, Operator, Plan};

pub(crate) fn propagate_empty(plan: &Plan) -> Option<Plan> {
    let nothing = || Some(Plan::empty(plan.output()));
    match plan.operator() {
        Operator::Filter(predicate) if predicate.conjuncts().iter().any(is_never_true) => nothing(),
        Operator::Limit { limit: Some(0), .. } => nothing(),
        _ if !plan.inputs().iter().any(Plan::is_empty) => None,
        Operator::Aggregate { keys, .. } if keys.is_empty() => None,
        Operator::Join { kind: JoinKind::Full, .. } | Operator::Recursive { .. } => None,
        Operator::Union { columns } => {
            let inputs: Vec<Plan> = plan.inputs().iter().filter(|input| !input.is_empty()).cloned().collect();
            match &inputs[..] {
                [] => nothing(),
                [only] => {
                    let renamed = columns.iter().zip(only.output()).map(|(to, from)| Named::new(to, from.expr()));
                    Some(only.clone().project(renamed.collect()))
                }
                _ => Some(plan.with_inputs(inputs)),
            }
        }
        Operator::Join { kind, .. } if !plan.input().is_empty() => {
            let left = plan.input().clone();
            match kind {
                JoinKind::Inner | JoinKind::Semi => nothing(),
                JoinKind::Mark { column, .. } => Some(left.extend([Named::new(column, Expr::boolean(false))])),
                JoinKind::Anti => Some(left),
                _ => Some(padded(left, plan.right().output())),
            }
        }
        _ => nothing(),
    }
}

/// `plan`, with NULL in each of `columns`.
pub(super) fn padded(plan: Plan, columns: &[Attribute]) -> Plan {
    plan.extend(columns.iter().map(|column| Named::new(&nullable(column), Expr::null(column.data_type.clone()))))
}
