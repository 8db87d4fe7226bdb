//! Functions that a host computes for many rows at once.
//!
//! A pipeline is cut at such a call: the kernel before it is read as a table, to which the results are added as columns.
//! A call that only some rows reach, as in a branch of `CASE`, gets a guard that tells which. Where there can be none,
//! the call stays in its kernel, and gets one row at a time.

use std::sync::Arc;

use sinter_catalyst::logical::{Named, Operator, Plan};
use sinter_core::table::Table;
use sinter_core::{HashSet, Result};
use sinter_functions::emit::Value;
use sinter_functions::{Attribute, Expr, Kind};
use sinter_storage::arrow::{BatchFunction, Computation, ComputedTable};

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::Flow;

/// A guard's own calls get guards in their turn, so each more would double the work.
const MOST_CALLS_IN_GUARD: usize = 3;
const LARGEST_GUARD: usize = 500;

fn function_of(expr: &Expr) -> Option<Arc<BatchFunction>> {
    Arc::clone(expr.as_call()?.batch_body()?).downcast().ok()
}

fn is_lazy(expr: &Expr) -> bool {
    matches!(expr.kind(), Kind::And | Kind::Or | Kind::Case | Kind::Coalesce | Kind::In)
}

fn count_calls(expr: &Expr) -> usize {
    let mut count = 0;
    expr.walk(&mut |part| {
        count += usize::from(function_of(part).is_some());
        part.is_costly()
    });
    count
}

/// Guards the outermost calls in `expr`, which is reached where all of `path` hold.
fn guard_calls(expr: &Expr, path: &[Expr]) -> Expr {
    if !expr.is_costly() || path.iter().map(Expr::size).sum::<usize>() > LARGEST_GUARD {
        return expr.clone();
    }
    if let Some((call, function)) = expr.as_call().zip(function_of(expr)) {
        let guard = Expr::and(path.iter().cloned());
        if path.is_empty()
            || function.is_guarded()
            || !guard.is_deterministic()
            || count_calls(&guard) > MOST_CALLS_IN_GUARD
        {
            return expr.clone();
        }
        let spare = |arg: &Expr| match arg.can_fail() || arg.is_costly() {
            true => Expr::case([(guard.clone(), arg.clone())], Expr::null(arg.data_type().clone())),
            false => arg.clone(),
        };
        let args = std::iter::once(guard.clone()).chain(expr.args().iter().map(spare)).collect();
        let guarded = function.guarded().into_function().detail(format_args!("guarded {}", call.details()));
        return if expr.is_deterministic() { guarded } else { guarded.nondeterministic() }
            .apply(args, expr.data_type().clone());
    }
    let is = |test: &Expr, value: bool| Expr::null_safe_equal(test.clone(), Expr::boolean(value));
    let (mut path, mut at) = (path.to_vec(), 0);
    let guard_arg = |arg: &Expr| {
        let guarded = guard_calls(arg, &path);
        match expr.kind() {
            Kind::And | Kind::Or => path.push(is(arg, *expr.kind() == Kind::Or).negate()),
            Kind::Coalesce => path.push(arg.clone().is_null()),
            Kind::Case if at % 2 == 1 => path.last_mut().into_iter().for_each(|taken| *taken = taken.clone().negate()),
            Kind::Case if at + 1 < expr.args().len() => path.push(is(arg, true)),
            _ => {}
        }
        at += 1;
        guarded
    };
    sinter_core::with_stack(|| match expr.kind() {
        Kind::In => expr.clone(),
        _ => expr.map_args(guard_arg),
    })
}

/// Adds the outermost calls that are guarded, or that each row of `input` reaches if `expr` `is_reached` by each.
fn find_calls(expr: &Expr, is_reached: bool, input: &Plan, calls: &mut Vec<Named>) {
    if !expr.is_costly() {
        return;
    }
    if let Some(function) = function_of(expr) {
        let mut is_movable = expr.has_columns() && (is_reached || function.is_guarded());
        expr.for_each_column(|id| is_movable &= input.output().iter().any(|column| column.id == id));
        if is_movable && calls.iter().all(|known| known.expr != *expr) {
            calls.push(Named::fresh("batched", expr.clone()));
        }
        return;
    }
    let mut find = |(at, arg)| find_calls(arg, is_reached && (at == 0 || !is_lazy(expr)), input, calls);
    sinter_core::with_stack(|| expr.args().iter().enumerate().for_each(&mut find));
}

/// Whether a projection has batched calls, and beside them only columns.
pub(crate) fn is_batched(columns: &[Named], input: &Plan) -> bool {
    let mut computed = columns.iter().filter(|column| column.expr.as_column() != Some(column.attribute.id)).peekable();
    let is_call = |column: &Named| {
        let mut calls = Vec::new();
        find_calls(&column.expr, true, input, &mut calls);
        calls.first().is_some_and(|call| call.expr == column.expr)
    };
    computed.peek().is_some() && computed.all(is_call)
}

/// Moves an operator's batched calls into a projection under it.
pub(crate) fn hoist(plan: Plan) -> Plan {
    let ([input], mut has_calls, mut before) = (plan.inputs(), false, &[][..]) else { return plan };
    plan.operator().for_each_expr(|expr| has_calls |= expr.is_costly() && count_calls(expr) > 0);
    let guard_all = |operator: &Operator| operator.map_exprs(|expr| guard_calls(expr, &[]));
    let operator = match plan.operator() {
        _ if !has_calls => return plan,
        Operator::Project(columns) if is_batched(columns, input) => return plan,
        Operator::Filter(predicate) => {
            let rest;
            (before, rest) = predicate
                .conjuncts()
                .split_at(predicate.conjuncts().iter().take_while(|test| count_calls(test) == 0).count());
            guard_all(&Operator::Filter(Expr::and(rest.iter().cloned())))
        }
        own @ (Operator::Project(_) | Operator::Generate { .. } | Operator::Aggregate { .. }) => guard_all(own),
        _ => return plan,
    };
    let mut calls = Vec::new();
    let find = |expr: &Expr| find_calls(expr, true, input, &mut calls);
    match &operator {
        Operator::Aggregate { keys, calls: aggregates } => {
            let unfiltered = aggregates.iter().filter(|call| call.filter.is_none()).flat_map(|call| &call.args);
            keys.iter().map(|key| &key.expr).chain(unfiltered).for_each(find);
        }
        _ => operator.for_each_expr(find),
    }
    if calls.is_empty() {
        return plan;
    }
    let result_of = |expr: &Expr| calls.iter().find(|call| call.expr == *expr).map(|call| call.attribute.expr());
    let operator = operator.map_exprs(|expr| expr.substitute(&mut |part| result_of(part)));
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
                pipeline.e.bind_load(call.attribute.id, move |e| {
                    let (value, is_flagged) = (e.column(value), e.column(is_null).int().as_bool());
                    Value { is_null: e.or(value.is_null, is_flagged), ..value }
                });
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
