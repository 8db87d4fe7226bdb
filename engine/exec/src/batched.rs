//! Functions that a host computes for many rows at once.
//!
//! A pipeline is cut at such a call: the kernel before it is read as a table, to which the results are added as columns.
//! A call that only some rows reach, as in a branch of `CASE`, stays in its kernel, and gets one row at a time.

use std::sync::Arc;

use sinter_catalyst::logical::{Named, Operator, Plan};
use sinter_core::table::Table;
use sinter_core::{HashSet, Result};
use sinter_functions::{Attribute, Expr, Kind};
use sinter_storage::arrow::{BatchFunction, Computation, ComputedTable};

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::Flow;

fn function_of(expr: &Expr) -> Option<Arc<BatchFunction>> {
    Arc::clone(expr.as_call()?.batch_body()?).downcast().ok()
}

/// Adds the outermost calls that each row of `input` reaches.
fn find_calls(expr: &Expr, input: &Plan, calls: &mut Vec<Named>) {
    if !expr.is_costly() {
        return;
    }
    if function_of(expr).is_some() {
        let mut reads_only_input = expr.has_columns();
        expr.for_each_column(|id| reads_only_input &= input.output().iter().any(|column| column.id == id));
        if reads_only_input && calls.iter().all(|known| known.expr != *expr) {
            calls.push(Named::fresh("batched", expr.clone()));
        }
        return;
    }
    let is_lazy = matches!(expr.kind(), Kind::And | Kind::Or | Kind::Case | Kind::Coalesce | Kind::In);
    let reached = expr.args().iter().take(if is_lazy { 1 } else { usize::MAX });
    sinter_core::with_stack(|| reached.for_each(|arg| find_calls(arg, input, calls)));
}

/// Whether a projection has batched calls, and beside them only columns.
pub(crate) fn is_batched(columns: &[Named], input: &Plan) -> bool {
    let mut computed = columns.iter().filter(|column| column.expr.as_column() != Some(column.attribute.id)).peekable();
    let is_call = |column: &Named| {
        let mut calls = Vec::new();
        find_calls(&column.expr, input, &mut calls);
        calls.first().is_some_and(|call| call.expr == column.expr)
    };
    computed.peek().is_some() && computed.all(is_call)
}

/// Moves an operator's batched calls into a projection under it.
pub(crate) fn hoist(plan: Plan) -> Plan {
    let (mut calls, mut operator) = (Vec::new(), None);
    let [input] = plan.inputs() else { return plan };
    let (mut find, mut before) = (|expr: &Expr| find_calls(expr, input, &mut calls), &[][..]);
    match plan.operator() {
        Operator::Project(columns) if is_batched(columns, input) => {}
        Operator::Aggregate { keys, calls: aggregates } => {
            let unfiltered = aggregates.iter().filter(|call| call.filter.is_none()).flat_map(|call| &call.args);
            keys.iter().map(|key| &key.expr).chain(unfiltered).for_each(find);
        }
        Operator::Filter(predicate) => {
            for (at, conjunct) in predicate.conjuncts().iter().enumerate() {
                find_calls(conjunct, input, &mut calls);
                if !calls.is_empty() {
                    before = &predicate.conjuncts()[..at];
                    operator = Some(Operator::Filter(Expr::and(predicate.conjuncts()[at..].iter().cloned())));
                    break;
                }
            }
        }
        own @ (Operator::Project(_) | Operator::Generate { .. }) => own.for_each_expr(&mut find),
        _ => {}
    }
    if calls.is_empty() {
        return plan;
    }
    let result_of = |expr: &Expr| calls.iter().find(|call| call.expr == *expr).map(|call| call.attribute.expr());
    let operator =
        operator.as_ref().unwrap_or(plan.operator()).map_exprs(|expr| expr.substitute(&mut |part| result_of(part)));
    let columns = input.output().iter().map(Named::pass).chain(calls).collect();
    let hoisted = input.clone().filter(Expr::and(before.iter().cloned())).project(columns).then(operator);
    plan.rows().into_iter().fold(hoisted, Plan::with_rows)
}

impl Execution<'_> {
    /// Opens a projection that [is batched](is_batched).
    pub fn open_batched(&mut self, plan: &Plan, columns: &[Named], demand: Demand) -> Result<Flow> {
        let mut seen = HashSet::default();
        let needed =
            columns.iter().filter(|column| demand.needs(&column.attribute) && seen.insert(column.attribute.id));
        let (calls, mut inputs): (Vec<Named>, Vec<Named>) =
            needed.cloned().partition(|column| column.expr.as_column().is_none());
        if calls.is_empty() {
            return self.open(plan.input(), demand);
        }
        let passed = inputs.len();
        for argument in calls.iter().flat_map(|call| call.expr.args()) {
            if inputs.iter().all(|input| input.expr != *argument) {
                inputs.push(Named::fresh("argument", argument.clone()));
            }
        }
        let (tables, positions): (Vec<Arc<dyn Table>>, Vec<usize>) = match stored_positions(plan.input(), &inputs) {
            Some((table, positions)) => (vec![table], positions),
            None => (self.relay(&plan.input().clone().project(inputs.clone()))?, (0..inputs.len()).collect()),
        };
        let computation = |call: &Named| {
            let position =
                |argument: &Expr| inputs.iter().position(|input| input.expr == *argument).map(|at| positions[at]);
            let arguments = call.expr.args().iter().map(position).collect::<Option<_>>()?;
            Some(Computation { function: function_of(&call.expr)?, arguments })
        };
        let (computations, mut pipelines): (Vec<_>, Vec<_>) =
            (calls.iter().filter_map(computation).collect(), Vec::new());
        let parts = |call: &Named| {
            [call.expr.clone(), Expr::boolean(false)].map(|like| Named::fresh("batched", like).attribute)
        };
        let parts: Vec<_> = calls.iter().map(parts).collect();
        let demand = demand.with_hints([]).reading(&parts.iter().flatten().map(Attribute::expr).collect::<Vec<_>>());
        for table in tables {
            let passed = positions.iter().copied().zip(inputs[..passed].iter().map(|input| &input.attribute));
            let read = passed.chain((table.schema().len()..).zip(parts.iter().flatten()));
            let read: Vec<(usize, Attribute)> = read.map(|(at, column)| (at, column.clone())).collect();
            let table = Arc::new(ComputedTable::new(table, computations.clone()));
            pipelines.extend(self.open_table(table, &read, &[], demand.clone())?.pipelines);
        }
        for pipeline in &mut pipelines {
            for (call, parts) in calls.iter().zip(&parts) {
                let [value, is_null] = parts.each_ref().map(|part| part.id);
                pipeline
                    .e
                    .bind_load(call.attribute.id, move |e| e.column(value).or_null(e.column(is_null).int().as_bool()));
            }
        }
        Ok(Flow { pipelines })
    }
}

/// The table that `plan` scans and where it has each of `inputs`, if they need no kernel.
fn stored_positions(plan: &Plan, inputs: &[Named]) -> Option<(Arc<dyn Table>, Vec<usize>)> {
    let Operator::Scan { table, columns } = plan.operator() else { return None };
    let position =
        |input: &Named| Some(columns.iter().find(|(_, column)| input.expr.as_column() == Some(column.id))?.0);
    Some((Arc::clone(table), inputs.iter().map(position).collect::<Option<_>>()?))
}
