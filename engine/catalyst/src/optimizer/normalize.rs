//! Simplifies expressions, turns right joins around, and calls each column by the id it had first.

use sinter_core::with_stack;
use sinter_functions::{Attribute, Expr};

use super::simplify::Simplifier;
use super::tree::{Columns, Replacements, attribute, replace_columns};
use crate::logical::{JoinKind, Named, Operator, Plan, Query};

pub(crate) fn normalize(query: Query, simplifier: Simplifier) -> Query {
    query.map_plans(|plan, _| {
        Normalizer { simplifier, aliases: Replacements::default(), is_correlated: false }.positional(plan)
    })
}

struct Normalizer {
    simplifier: Simplifier,
    aliases: Replacements,
    /// Within the right input of a dependent join, where an alias may stand for an outer column.
    is_correlated: bool,
}

impl Normalizer {
    fn expr(&self, expr: &Expr) -> Expr {
        if self.aliases.is_empty() {
            return self.simplifier.value(expr);
        }
        self.simplifier.value(&replace_columns(expr, |id, alias| {
            self.aliases.get(&id).map(|column| Attribute { nullable: alias.nullable(), ..attribute(column) }.expr())
        }))
    }

    /// Keeps the output's ids and order.
    fn positional(&mut self, plan: &Plan) -> Plan {
        if let Operator::Project(_) = plan.operator() {
            return plan.map_inputs(|input| self.node(input)).map_exprs(|expr| self.expr(expr));
        }
        let new = self.node(plan);
        let columns: Vec<_> =
            plan.output().iter().map(|column| Named::new(column, self.expr(&column.expr()))).collect();
        if columns.iter().all(Named::is_passed) { new.select(plan.output()) } else { new.project(columns) }
    }

    fn node(&mut self, plan: &Plan) -> Plan {
        let is_positional = plan.operator().reads_by_position();
        let (was_correlated, mut inputs) = (self.is_correlated, Vec::with_capacity(plan.inputs().len()));
        for input in plan.inputs() {
            inputs.push(with_stack(|| if is_positional { self.positional(input) } else { self.node(input) }));
            self.is_correlated |= matches!(plan.operator(), Operator::Join { dependent: true, .. });
        }
        self.is_correlated = was_correlated;
        let plan = plan.over(inputs);
        match plan.operator() {
            Operator::Project(columns) => {
                let columns = self.without_aliases(columns, plan.input());
                let input = plan.input().clone();
                if columns.iter().all(Named::is_passed) { input } else { input.project(columns) }
            }
            Operator::Aggregate { keys, calls } if !keys.is_empty() => {
                let operator =
                    Operator::Aggregate { keys: self.without_aliases(keys, plan.input()), calls: calls.clone() };
                plan.input().clone().then(operator).map_exprs(|expr| self.expr(expr))
            }
            Operator::Join { kind: JoinKind::Right, condition, .. } => {
                plan.right().clone().join(JoinKind::Left, plan.input().clone(), self.expr(condition))
            }
            _ => plan.map_exprs(|expr| self.expr(expr)),
        }
    }

    fn without_aliases(&mut self, columns: &[Named], input: &Plan) -> Vec<Named> {
        let (mut kept, mut passed) = (Vec::with_capacity(columns.len()), Columns::default());
        let local = self.is_correlated.then(|| input.ids());
        for column in columns {
            let expr = self.expr(&column.expr);
            let id = expr.as_column().filter(|id| local.as_ref().is_none_or(|local| local.contains(id)));
            let Some(id) = id.filter(|_| *expr.data_type() == column.attribute.data_type) else {
                kept.push(Named::new(&column.attribute, expr));
                continue;
            };
            if id != column.attribute.id {
                self.aliases.insert(column.attribute.id, expr.clone());
            }
            if passed.insert(id) {
                kept.push(Named { attribute: attribute(&expr), expr });
            }
        }
        kept
    }
}
