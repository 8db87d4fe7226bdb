//! Removes the columns that nothing reads, and the operators that only add such columns.

use sinter_core::{HashSet, HashSetExt, with_stack};
use sinter_functions::{Attribute, Expr};

use super::dependencies::has_one_match_at_most;
use super::tree::Columns;
use crate::logical::{JoinKind, Named, Operator, Plan, Query};

/// Estimates survive. Each shared plan must come after those that it reads.
pub(crate) fn prune(query: Query) -> Query {
    let read = vec![HashSet::default(); query.shared.len()];
    let mut pruner = Pruner { needed: Columns::with_capacity(64), read, shared: &query.shared };
    let root = pruner.exactly(&query.root, query.root.output());
    let scalars = query.scalars.iter().map(|plan| pruner.exactly(plan, plan.output())).collect();
    let (mut shared, mut kept) = (query.shared.clone(), vec![Vec::new(); query.shared.len()]);
    for (index, plan) in query.shared.iter().enumerate().rev() {
        kept[index] = (0..plan.output().len()).filter(|position| pruner.read[index].contains(position)).collect();
        shared[index] = pruner.exactly(plan, &pick(plan.output(), &kept[index]));
    }
    let is_narrowed = shared.iter().zip(&query.shared).any(|(new, old)| new.output().len() < old.output().len());
    let query = Query { root, shared, scalars };
    if is_narrowed { query.map_plans(|plan, _| renumber(plan, &kept)) } else { query }
}

fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|position| items[*position].clone()).collect()
}

fn renumber(plan: &Plan, kept: &[Vec<usize>]) -> Plan {
    let new = if let Operator::Shared { index, columns } = plan.operator() {
        let moved = |(old, column): &(usize, Attribute)| (kept[*index].partition_point(|at| at < old), column.clone());
        Plan::new(Operator::Shared { index: *index, columns: columns.iter().map(moved).collect() }, Vec::new())
    } else {
        plan.map_inputs(|input| renumber(input, kept))
    };
    new.with_rows_of(plan)
}

struct Pruner<'a> {
    /// Only grows, since all that mention a column are visited before the operator that defines it.
    needed: Columns,
    /// The positions that are read of each shared plan.
    read: Vec<HashSet<usize>>,
    shared: &'a [Plan],
}

impl Pruner<'_> {
    fn exactly(&mut self, plan: &Plan, columns: &[Attribute]) -> Plan {
        self.needed.extend(columns.iter().map(|column| column.id));
        self.node(plan).select(columns).with_rows_of(plan)
    }

    fn is_needed(&self, column: &Attribute) -> bool {
        self.needed.contains(&column.id)
    }

    fn any_needed(&self, columns: &[Attribute]) -> bool {
        columns.iter().any(|column| self.is_needed(column))
    }

    fn needed_positions(&self, columns: &[Attribute]) -> Vec<usize> {
        (0..columns.len()).filter(|position| self.is_needed(&columns[*position])).collect()
    }

    fn needed_of(&self, columns: &[(usize, Attribute)]) -> Vec<(usize, Attribute)> {
        columns.iter().filter(|(_, column)| self.is_needed(column)).cloned().collect()
    }

    fn node(&mut self, plan: &Plan) -> Plan {
        with_stack(|| self.prune(plan)).with_rows_of(plan)
    }

    fn prune(&mut self, plan: &Plan) -> Plan {
        if self.is_superfluous(plan) {
            return self.node(plan.input());
        }
        if let Operator::Union { columns } | Operator::Recursive { columns, .. } = plan.operator() {
            let is_union = matches!(plan.operator(), Operator::Union { .. });
            let kept = if is_union { self.needed_positions(columns) } else { (0..columns.len()).collect() };
            let inputs = plan.inputs().iter().map(|input| self.exactly(input, &pick(input.output(), &kept))).collect();
            let is_narrowed = kept.len() < columns.len();
            return if is_narrowed {
                Plan::new(Operator::Union { columns: pick(columns, &kept) }, inputs)
            } else {
                plan.over(inputs)
            };
        }
        let narrowed = self.narrowed(plan);
        let operator = narrowed.as_ref().unwrap_or(plan.operator());
        operator.for_each_column(|id| self.needed.extend([id]));
        if let Operator::Shared { index, columns } = operator {
            self.read[*index].extend(columns.iter().map(|(position, _)| *position));
        }
        // The right input of a dependent join needs columns of the left one.
        let mut inputs: Vec<Plan> = plan.inputs().iter().rev().map(|input| self.node(input)).collect();
        inputs.reverse();
        match narrowed {
            Some(operator) => Plan::new(operator, inputs),
            None => plan.over(inputs),
        }
    }

    fn is_superfluous(&self, plan: &Plan) -> bool {
        match plan.operator() {
            Operator::Project(columns) => {
                columns.iter().all(|column| column.is_passed() || !self.is_needed(&column.attribute))
            }
            Operator::Window { calls, .. } => !calls.iter().any(|call| self.any_needed(&call.outputs)),
            Operator::Join { kind: JoinKind::Mark { column, .. }, .. } => !self.is_needed(column),
            Operator::Join { kind: JoinKind::Single, .. } => !self.any_needed(plan.right().output()),
            Operator::Join { kind: JoinKind::Left, condition, dependent: false } => {
                !self.any_needed(plan.right().output()) && has_one_match_at_most(plan.right(), condition, self.shared)
            }
            _ => false,
        }
    }

    /// The operator without the columns that it defines in vain, if there are any.
    fn narrowed(&self, plan: &Plan) -> Option<Operator> {
        if matches!(plan.operator(), Operator::Join { .. } | Operator::Filter(_))
            || plan.output().iter().all(|column| self.is_needed(column))
        {
            return None;
        }
        Some(match plan.operator() {
            Operator::Scan { table, columns } => {
                Operator::Scan { table: table.clone(), columns: self.needed_of(columns) }
            }
            Operator::Shared { index, columns } => Operator::Shared { index: *index, columns: self.needed_of(columns) },
            Operator::Previous { id, columns } => Operator::Previous { id: *id, columns: self.needed_of(columns) },
            Operator::Values { columns, rows } => {
                let kept = self.needed_positions(columns);
                Operator::Values {
                    columns: pick(columns, &kept),
                    rows: rows.iter().map(|row| pick(row, &kept)).collect(),
                }
            }
            Operator::Expand { columns, projections } => {
                let kept = self.needed_positions(columns);
                let projections: Vec<Vec<Expr>> = projections.iter().map(|row| pick(row, &kept)).collect();
                Operator::Expand { columns: pick(columns, &kept), projections }
            }
            Operator::Project(columns) => {
                let is_needed = |column: &&Named| self.is_needed(&column.attribute);
                Operator::Project(columns.iter().filter(is_needed).cloned().collect())
            }
            Operator::Aggregate { keys, calls } => Operator::Aggregate {
                keys: keys.clone(),
                calls: calls.iter().filter(|call| self.any_needed(&call.outputs)).cloned().collect(),
            },
            Operator::Window { partition, order, calls, limit } => Operator::Window {
                partition: partition.clone(),
                order: order.clone(),
                calls: calls.iter().filter(|call| self.any_needed(&call.outputs)).cloned().collect(),
                limit: *limit,
            },
            _ => return None,
        })
    }
}
