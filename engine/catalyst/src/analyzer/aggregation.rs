//! A `SELECT` that aggregates, with its `HAVING` and `ORDER BY`.

use std::mem;
use std::rc::Rc;

use sinter_core::{Error, HashMap, HashSet, Result, error};
use sinter_functions::{Attribute, ColumnId, Expr, Kind};

use super::column::Precedence;
use super::expression::{Clause, Resolver};
use super::grouping::{Groups, Unlifted};
use super::order::aggregate_in_order;
use super::scope::{Column, Relation, Scope, unresolved_column};
use super::select::{Outputs, exprs};
use crate::ast::{self, Select};
use crate::logical::{Plan, SortKey};

impl Resolver<'_, '_> {
    /// Also returns `order`, unless it was applied.
    pub fn grouped<'k>(
        mut self,
        input: Plan,
        select: &Select,
        mut outputs: Outputs,
        qualify: Option<Expr>,
        order: &'k [ast::SortKey],
    ) -> Result<(Relation, &'k [ast::SortKey])> {
        let mut groups = self.groups(input, select, &outputs)?;
        let having = select.having.as_ref().map(|having| self.having(having, &outputs, &mut groups)).transpose()?;
        let mut keys =
            if select.distinct { Vec::new() } else { self.order_groups(order, &outputs, &groups, having.as_ref())? };
        for (column, origin) in outputs.columns.iter_mut().zip(&outputs.origins) {
            let lifted = self.lift_output(&mut groups, &column.attribute.expr());
            let lifted = lifted.map_err(|error| error.at(select.items[*origin].span()))?;
            column.attribute.id = lifted.as_column().unwrap_or(column.attribute.id);
            column.attribute.nullable = lifted.nullable();
        }
        for anchor in &mut outputs.anchors {
            *anchor = self.lift_output(&mut groups, anchor)?;
        }
        let qualify = qualify.map(|condition| self.lift_output(&mut groups, &condition)).transpose()?;
        for (key, source) in keys.iter_mut().zip(order.iter().cycle()) {
            let lifted = groups.lift(self.analyzer, &self.aggregates, &key.expr);
            key.expr = lifted.map_err(|why| out_of_reach(why, &outputs).at(source.expr.span()))?;
        }
        let below = self.grouped_columns(&groups, |key, _| key.clone());
        let mut plan = groups.build(self.analyzer, mem::take(&mut self.aggregates))?;
        if let Some(condition) = having {
            plan = self.analyzer.deferred.filter(plan, condition);
        }
        let relation = self.analyzer.project(plan, outputs, qualify, Vec::new(), below);
        if keys.is_empty() {
            return Ok((relation, order));
        }
        Ok((relation.map(|plan| self.analyzer.sort_plan(plan, keys, true)), &[]))
    }

    /// The input's columns that are keys, each as `choose` picks from the key's output and the input.
    fn grouped_columns(&self, groups: &Groups, choose: fn(&Attribute, &Attribute) -> Attribute) -> Rc<Scope> {
        let input = &self.names.input;
        let by_id: HashMap<_, _> =
            input.columns().iter().chain(&input.hidden).map(|own| (own.attribute.id, own)).collect();
        let columns = groups.keys.iter().filter_map(|key| {
            let column = by_id.get(&key.expr.as_column()?)?;
            Some(Column::new(choose(&key.attribute, &column.attribute), column.qualifier.clone()))
        });
        Rc::new(columns.collect())
    }

    /// As in Spark, `ORDER BY` sees only grouped columns through a window, or a `HAVING` that needs more than the list.
    fn order_groups(
        &mut self,
        order: &[ast::SortKey],
        outputs: &Outputs,
        groups: &Groups,
        having: Option<&Expr>,
    ) -> Result<Vec<SortKey>> {
        if order.is_empty() {
            return Ok(Vec::new());
        }
        let scope = self.enter(Clause::OrderBy, outputs, Precedence::Output);
        if self.seen.windows == 0 && having.is_none_or(|condition| self.is_over_outputs(condition, outputs, groups)) {
            return self.order_by(order, &scope);
        }
        let grouped = self.grouped_columns(groups, |_, input| input.clone());
        let (input, aggregates) = (mem::replace(&mut self.names.input, grouped), self.seen.aggregates);
        let keys = self.order_by(order, &scope)?;
        self.names.input = input;
        if self.seen.aggregates > aggregates { Err(aggregate_in_order()) } else { Ok(keys) }
    }

    /// Whether each key and aggregate in `condition` is part of a whole item of the select list.
    fn is_over_outputs(&self, condition: &Expr, outputs: &Outputs, groups: &Groups) -> bool {
        let columns = exprs(&outputs.columns);
        let values = columns.iter().map(|column| self.analyzer.deferred.inlined(&groups.lifted_column(column)));
        let (values, mut is_over) = (values.collect::<HashSet<_>>(), true);
        condition.walk(&mut |part| {
            let is_output = values.contains(part);
            let is_grouped = |column| self.aggregates.defines(column) || groups.defines(column);
            is_over &= is_output || !part.as_column().is_some_and(is_grouped);
            !is_output
        });
        is_over
    }

    fn lift_output(&mut self, groups: &mut Groups, expr: &Expr) -> Result<Expr> {
        groups.lift(self.analyzer, &self.aggregates, expr).map_err(|why| match why {
            Unlifted::Invalid(error) => error,
            Unlifted::Reference(column) | Unlifted::Column(column) if groups.keys.is_empty() => {
                error!("MISSING_GROUP_BY", "The query aggregates, so `{}` needs a GROUP BY.", name_of(&column))
            }
            Unlifted::Reference(column) | Unlifted::Column(column) => error!(
                "MISSING_AGGREGATION",
                "`{}` is not grouped by. Add it to GROUP BY, or put it in an aggregate such as any_value.",
                name_of(&column)
            ),
        })
    }

    /// A name means the input's column wherever that is valid over the groups, and otherwise the select list's.
    fn having(&mut self, condition: &ast::Expr, outputs: &Outputs, groups: &mut Groups) -> Result<Expr> {
        // A fault in the select list is reported as such, even if HAVING is what reaches it.
        for column in &outputs.columns {
            self.lift_output(groups, &column.attribute.expr())?;
        }
        let is_known =
            |column: &&Column| self.seen.windows == 0 || !self.analyzer.deferred.has_window(&column.attribute.expr());
        let before_windows =
            Outputs { columns: outputs.columns.iter().filter(is_known).cloned().collect(), ..Outputs::default() };
        let mut grouped = HashSet::<ColumnId>::default();
        groups.keys.iter().for_each(|key| key.expr.for_each_column(|column| grouped.extend([column])));
        loop {
            self.enter(Clause::Having, &before_windows, Precedence::InputIfAmong(Rc::new(grouped.clone())));
            let value = self.condition(condition, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN")?;
            match groups.lift(self.analyzer, &self.aggregates, &value) {
                Err(Unlifted::Column(column)) if column.as_column().is_some_and(|id| grouped.remove(&id)) => {}
                lifted => return lifted.map_err(|why| out_of_reach(why, outputs).at(condition.span())),
            }
        }
    }
}

fn name_of(column: &Expr) -> ast::Name {
    if let Kind::Column(_, name) = column.kind() { name.clone() } else { column.to_string().into() }
}

fn out_of_reach(why: Unlifted, outputs: &Outputs) -> Error {
    match why {
        Unlifted::Invalid(error) => error,
        Unlifted::Reference(column) => error!(
            "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT",
            "A subquery mentions `{}`, which is not grouped by.",
            name_of(&column)
        ),
        Unlifted::Column(column) => unresolved_column(&[name_of(&column)], outputs.columns.iter()),
    }
}
