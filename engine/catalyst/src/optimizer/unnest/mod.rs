//! Turns subqueries into plain joins.
//!
//! The innermost go first, and take the columns of queries further out for constants. Where the correlated predicates
//! can be lifted into the join, that is all. Otherwise the subquery runs once for the set of distinct outer values.

mod domain;
mod lift;
mod membership;

use sinter_core::{DataType, Result, Scalar, nested, with_stack};
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::{Attribute, Comparison, Expr};

use super::dependencies::has_one_match_at_most;
use super::tree::{Columns, Replacements, nullable, renewed, replace};
use crate::logical::{AggregateCall, Bound, JoinKind, Named, Operator, Plan, Query, SortKey, WindowCall};

pub(crate) fn is_subquery(operator: &Operator) -> bool {
    matches!(
        operator,
        Operator::Join { dependent: true, .. }
            | Operator::Join { kind: JoinKind::Single | JoinKind::Mark { test: Some(_), .. }, .. }
    )
}

pub(crate) fn unnest(query: Query, may_lift: bool) -> Result<Query> {
    let mut unnester = Unnester { shared: query.shared.clone(), scalars: Vec::new(), may_lift };
    for (index, plan) in query.shared.iter().enumerate() {
        unnester.shared[index] = unnester.tree(plan)?;
    }
    for plan in &query.scalars {
        let plan = unnester.tree(plan)?;
        unnester.scalars.push(plan);
    }
    let root = unnester.tree(&query.root)?;
    Ok(Query { root, shared: unnester.shared, scalars: unnester.scalars })
}

struct Unnester {
    shared: Vec<Plan>,
    scalars: Vec<Plan>,
    may_lift: bool,
}

impl Unnester {
    fn tree(&mut self, plan: &Plan) -> Result<Plan> {
        let mut failure = None;
        let unnested = plan.transform_up(&mut |node| match node.operator() {
            Operator::Join { kind, condition, .. } if is_subquery(node.operator()) => {
                let joined = self.join(node.input(), kind, node.right(), condition);
                joined.map(|joined| joined.select(node.output())).map_err(|error| failure = Some(error)).ok()
            }
            _ => None,
        });
        failure.map_or(Ok(unnested), Err)
    }

    fn join(&mut self, left: &Plan, kind: &JoinKind, right: &Plan, condition: &Expr) -> Result<Plan> {
        let outer = outer_columns(left, right);
        let is_unconditional = condition.conjuncts().is_empty();
        if outer.is_empty() {
            if *kind == JoinKind::Single && is_unconditional && right.is_closed() {
                return Ok(self.scalar(left, right));
            }
            return Ok(self.plain_join(left.clone(), kind, right.clone(), condition.clone()));
        }
        let ids: Columns = outer.iter().map(|column| column.id).collect();
        if self.may_lift
            && (*kind == JoinKind::Inner || is_unconditional && matches!(kind, JoinKind::Single | JoinKind::Left))
            && let Some(joined) = join_one_row(left, right, &ids)
        {
            return Ok(joined.filter(condition.clone()));
        }
        let (left, (right, predicates)) = match self.may_lift.then(|| lift::lift(right, &ids)).flatten() {
            Some(lifted) => (left.clone(), lifted),
            None => domain::decorrelate(left, right, &outer, &mut self.shared)?,
        };
        Ok(self.plain_join(left, kind, right, Expr::and(predicates.into_iter().chain([condition.clone()]))))
    }

    fn plain_join(&mut self, left: Plan, kind: &JoinKind, right: Plan, condition: Expr) -> Plan {
        match kind {
            JoinKind::Single if has_one_match_at_most(&right, &condition, &self.shared) => {
                left.join(JoinKind::Left, right, condition)
            }
            JoinKind::Mark { column, test: Some(test) } => {
                membership::lower(left, right, &condition, test, column, &mut self.shared)
            }
            _ => left.join(kind.clone(), right, condition),
        }
    }

    fn scalar(&mut self, left: &Plan, right: &Plan) -> Plan {
        let scalar = right.copy();
        let values = right.output().iter().zip(scalar.output());
        let joined = left.clone().extend(values.map(|(to, from)| Named::new(&nullable(to), Expr::parameter(from))));
        self.scalars.push(scalar);
        joined
    }
}

/// The columns of `left` that `right` mentions.
fn outer_columns(left: &Plan, right: &Plan) -> Vec<Attribute> {
    let mut mentioned = Columns::default();
    right.for_each_node(|node| node.operator().for_each_column(|id| mentioned.extend([id])));
    left.output().iter().filter(|column| mentioned.remove(&column.id)).cloned().collect()
}

/// Joins a subquery that has exactly one row: projections over no table, or over an aggregate without keys.
fn join_one_row(left: &Plan, right: &Plan, outer: &Columns) -> Option<Plan> {
    let (mut base, mut projections) = (right, Vec::new());
    while let Operator::Project(columns) = base.operator() {
        projections.push(columns);
        base = base.input();
    }
    let joined = match base.operator() {
        Operator::Values { columns, rows } if rows.len() == 1 => {
            let literal = |(column, value): (&Attribute, &Scalar)| {
                Named::new(column, Expr::literal(value.clone(), column.data_type.clone()))
            };
            left.clone().extend(columns.iter().zip(&rows[0]).map(literal))
        }
        Operator::Aggregate { keys, calls } if keys.is_empty() && !base.operator().mentions(outer) => {
            let (input, predicates) = lift::lift(base.input(), outer)?;
            let (keys, predicates) = lift::as_keys(predicates, outer)?;
            let (calls, outputs) = with_empty_values(calls);
            let grouped = input.then(Operator::Aggregate { keys, calls });
            left.clone().join(JoinKind::Left, grouped, Expr::and(predicates)).extend(outputs)
        }
        _ => return None,
    };
    let computed =
        |columns: &Vec<Named>| columns.iter().filter(|column| !column.is_passed()).cloned().collect::<Vec<_>>();
    Some(projections.into_iter().rev().fold(joined, |plan, columns| plan.extend(computed(columns))))
}

/// Renames the outputs that are not NULL for no rows, and defines the old names for when the new ones are padded.
pub(crate) fn with_empty_values(calls: &[AggregateCall]) -> (Vec<AggregateCall>, Vec<Named>) {
    let (mut calls, mut outputs) = (calls.to_vec(), Vec::new());
    for call in &mut calls {
        for output in &mut call.outputs {
            let empty = match (call.accumulator, &output.data_type) {
                (Accumulator::Count, _) => Scalar::Int(0),
                (Accumulator::Fold(_), _) => Scalar::Float(0.0),
                (Accumulator::Collect { .. }, DataType::Array(element, _)) => {
                    let mut bytes = Vec::new();
                    nested::write_array(&mut bytes, element, []);
                    Scalar::Bytes(bytes.into())
                }
                _ => continue,
            };
            let (old, empty) = (output.clone(), Expr::literal(empty, output.data_type.clone()));
            *output = renewed(&old);
            outputs.push(Named::new(&old, Expr::coalesce(vec![nullable(output).expr(), empty])));
        }
    }
    (calls, outputs)
}

/// Applies a limit within each set of rows that agree on `partition`, which are columns of `input`.
fn limit_each(input: &Plan, partition: Vec<Expr>, offset: u64, limit: Option<u64>) -> Plan {
    match input.operator() {
        Operator::Sort { keys, .. } => numbered(input.input().clone(), partition, keys.clone(), offset, limit),
        Operator::Project(columns) if is_sorted(input) => {
            let sources: Replacements =
                columns.iter().map(|column| (column.attribute.id, column.expr.clone())).collect();
            let partition = partition.iter().map(|key| replace(key, &sources)).collect();
            with_stack(|| limit_each(input.input(), partition, offset, limit)).project(columns.clone())
        }
        _ => numbered(input.clone(), partition, Vec::new(), offset, limit),
    }
}

fn is_sorted(mut plan: &Plan) -> bool {
    while let Operator::Project(_) = plan.operator() {
        plan = plan.input();
    }
    matches!(plan.operator(), Operator::Sort { .. })
}

fn numbered(input: Plan, partition: Vec<Expr>, order: Vec<SortKey>, offset: u64, limit: Option<u64>) -> Plan {
    let number = Attribute::fresh("row_number", DataType::Long, false);
    let bound = |op, rows: u64| Expr::compare(op, number.expr(), Expr::long(rows.try_into().unwrap_or(i64::MAX)));
    let after = (offset > 0).then(|| bound(Comparison::Greater, offset));
    let until = limit.map(|limit| bound(Comparison::LessOrEqual, offset.saturating_add(limit)));
    let call = WindowCall {
        function: WindowFunction::RowNumber,
        args: Vec::new(),
        filter: None,
        start: Bound::Unbounded,
        end: Bound::Rows(0),
        outputs: vec![number.clone()],
    };
    let sort = (!order.is_empty()).then(|| Operator::Sort { keys: order.clone(), limit: None });
    let window = input.then(Operator::Window { partition, order, calls: vec![call], limit: None });
    let limited = window.filter(Expr::and(after.into_iter().chain(until)));
    // A limit or an aggregate above may depend on the order.
    sort.filter(|_| limit != Some(1)).into_iter().fold(limited, Plan::then)
}
