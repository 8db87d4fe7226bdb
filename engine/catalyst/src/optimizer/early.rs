//! Takes the small part that is wanted of a large value where that value is made, so that no operator carries the rest.

use std::hash::Hash;

use sinter_core::{DataType, HashMap, HashSet};
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::collection::as_field;
use sinter_functions::{Attribute, ColumnId, Expr};

use super::tree::Columns;
use crate::logical::{Named, Operator, Plan, Query, WindowCall};

/// Reads a struct's field as a column of its own where the table has one, so that it is filtered, estimated and coded
/// like any other. `None` if no table has a struct.
pub(super) fn read_members(query: &Query) -> Option<Query> {
    let is_struct = |(_, column): &(usize, Attribute)| matches!(column.data_type, DataType::Struct(_));
    let reads_structs =
        |operator: &Operator| matches!(operator, Operator::Scan { columns, .. } if columns.iter().any(is_struct));
    let define = |plan: &Plan, parts: &mut Parts<Vec<usize>>| {
        let Operator::Scan { table, columns } = plan.operator() else { return None };
        let mut all = columns.clone();
        for (position, column) in columns {
            for (indexes, expr) in parts.wanted.remove(&column.id).unwrap_or_default() {
                if let Some(position) = indexes.iter().try_fold(*position, |at, index| table.member(at, *index)) {
                    all.push((position, parts.add(column, &name_of(column, &indexes), indexes, &expr)));
                }
            }
        }
        Some(Plan::new(Operator::Scan { table: table.clone(), columns: all }, Vec::new()))
    };
    query.any_operator(reads_structs).then(|| query.clone().map_plans(|tree, _| Parts::take(tree, path_of, define)))
}

/// A column, and the index of a field in each struct on the way down from it.
fn path_of(mut expr: &Expr) -> Option<(ColumnId, Vec<usize>)> {
    let mut indexes = Vec::new();
    while let Some((base, index)) = as_field(expr) {
        indexes.insert(0, index);
        expr = base;
    }
    Some((expr.as_column()?, indexes)).filter(|(_, indexes)| !indexes.is_empty())
}

fn name_of(column: &Attribute, indexes: &[usize]) -> String {
    let (mut name, mut data_type) = (column.name.to_string(), &column.data_type);
    for index in indexes {
        let DataType::Struct(fields) = data_type else { break };
        (name, data_type) = (format!("{name}.{}", fields[*index].name), &fields[*index].data_type);
    }
    name
}

/// Computes a median or the like right after the window that collects its values, of which each row would otherwise
/// carry a copy. `None` if no window collects.
pub(super) fn finish_windows(query: &Query) -> Option<Query> {
    fn collected(operator: &Operator) -> impl Iterator<Item = &Attribute> {
        let calls: &[WindowCall] = if let Operator::Window { calls, .. } = operator { calls } else { &[] };
        let collects =
            |call: &&WindowCall| matches!(call.function, WindowFunction::Accumulate(Accumulator::Collect { .. }));
        calls.iter().filter(collects).map(|call| &call.outputs[0])
    }
    let define = |plan: &Plan, parts: &mut Parts<Expr>| {
        let mut results = Vec::new();
        for column in collected(plan.operator()) {
            for (key, expr) in parts.wanted.remove(&column.id).unwrap_or_default() {
                results.push(Named { attribute: parts.add(column, "result", key, &expr), expr });
            }
        }
        (!results.is_empty()).then(|| plan.clone().extend(results))
    };
    let collects = query.any_operator(|operator| collected(operator).next().is_some());
    collects.then(|| query.clone().map_plans(|tree, _| Parts::take(tree, call_on_column, define)))
}

/// Calls that cannot fail, each on the one before and on constants, down to a column.
fn call_on_column(expr: &Expr) -> Option<(ColumnId, Expr)> {
    let mut inner = expr;
    while let (Some(_), [first, rest @ ..]) = (inner.as_call(), inner.args()) {
        inner = rest.iter().all(Expr::is_constant).then_some(first)?;
    }
    Some((inner.as_column()?, expr.clone()))
        .filter(|_| expr.as_call().is_some() && expr.is_deterministic() && !expr.can_fail())
}

/// The parts of columns that a tree asks for, each known by a key.
struct Parts<K> {
    wanted: HashMap<ColumnId, Vec<(K, Expr)>>,
    defined: HashMap<(ColumnId, K), Attribute>,
    /// The column that each part is of.
    owners: HashMap<ColumnId, ColumnId>,
}

impl<K: Clone + Eq + Hash> Parts<K> {
    /// `define` makes an operator give the wanted parts of its columns too. Those that go unused are left for pruning.
    fn take(
        tree: &Plan,
        part_of: fn(&Expr) -> Option<(ColumnId, K)>,
        define: impl Fn(&Plan, &mut Self) -> Option<Plan>,
    ) -> Plan {
        let (wanted, defined, owners, mut seen) = <(_, _, _, HashSet<_>)>::default();
        let mut parts = Self { wanted, defined, owners };
        let mut note = |node: &Expr| {
            if let Some((column, key)) = part_of(node).filter(|part| seen.insert(part.clone())) {
                parts.wanted.entry(column).or_default().push((key, node.clone()));
            }
            node.has_columns()
        };
        tree.for_each_node(|plan| plan.operator().for_each_expr(|expr| expr.walk(&mut note)));
        tree.transform_up(&mut |plan| {
            let plan = parts.use_in(plan, part_of);
            Some(define(&plan, &mut parts).unwrap_or(plan))
        })
    }

    fn add(&mut self, owner: &Attribute, name: &str, key: K, expr: &Expr) -> Attribute {
        let part = Attribute::fresh(name, expr.data_type().clone(), true);
        self.owners.insert(part.id, owner.id);
        self.defined.insert((owner.id, key), part.clone());
        part
    }

    /// The inputs of `plan` may give parts beside their own columns.
    fn use_in(&self, plan: &Plan, part_of: fn(&Expr) -> Option<(ColumnId, K)>) -> Plan {
        let is_part = |column: &&Attribute| self.owners.contains_key(&column.id);
        let given: Vec<_> = plan.inputs().iter().flat_map(Plan::output).filter(is_part).collect();
        if given.is_empty() {
            return plan.clone();
        }
        if plan.operator().reads_by_position() {
            let own =
                |input: &Plan| input.output().iter().filter(|column| !is_part(column)).cloned().collect::<Vec<_>>();
            return plan.map_inputs(|input| input.clone().select(&own(input)));
        }
        let available: Columns = given.iter().map(|part| part.id).collect();
        let mut part_for = |node: &Expr| {
            self.defined.get(&part_of(node)?).filter(|part| available.contains(&part.id)).map(Attribute::expr)
        };
        let plan = plan.map_exprs(|expr| expr.substitute(&mut part_for));
        let Operator::Project(columns) = plan.operator() else { return plan };
        let own = plan.ids();
        let passed = given.into_iter().filter(|part| own.contains(&self.owners[&part.id])).map(Named::pass);
        plan.input().clone().project(columns.iter().cloned().chain(passed).collect())
    }
}
