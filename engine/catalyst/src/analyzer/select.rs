//! `SELECT`: its list, and the clauses that are resolved with it.

use std::rc::Rc;

use sinter_core::{Error, HashSet, Result, bail, error};
use sinter_functions::{Attribute, Expr};

use super::Analyzer;
use super::column::{Precedence, own_name};
use super::expression::{Clause, Resolver};

use super::scope::{Column, Relation, Scope};
use super::star::Item;
use crate::ast::{self, ExprKind, Select, SelectSyntax};
use crate::logical::{Named, Operator, Plan};

/// The columns of a select list. Those that are not the input's are deferred values.
#[derive(Default)]
pub(super) struct Outputs {
    pub columns: Vec<Column>,
    /// For each column, the index of the item that gave it.
    pub origins: Vec<usize>,
    /// Columns that call for the list's generators.
    pub anchors: Vec<Expr>,
}

impl Analyzer<'_> {
    /// `order` is the `ORDER BY` right above, which may use the aggregates and keys.
    pub(super) fn select(&mut self, select: &Select, order: &[ast::SortKey]) -> Result<Relation> {
        let (references, recursive_reads) = (self.outer_references(), self.recursive_reads);
        let input = self.relation(&select.input)?;
        let in_input = self.outer_references() - references;
        let relation = self.select_from(input, select, order, self.recursive_reads > recursive_reads)?;
        // A subquery's name lists its outer columns from the top operator down.
        if let Some(outer) = &mut self.surroundings.outer {
            outer.references[references..].rotate_left(in_input);
        }
        Ok(relation)
    }

    /// `is_recursive` if the input reads the last step of a recursion.
    pub(super) fn select_from(
        &mut self,
        input: Relation,
        select: &Select,
        order: &[ast::SortKey],
        is_recursive: bool,
    ) -> Result<Relation> {
        if let Some((input, select)) = self.with_time_window(&input, select)? {
            return self.select_from(input, &select, order, is_recursive);
        }
        let has_sets = select.grouping.as_ref().is_some_and(super::keys::has_sets);
        let scope = if has_sets { Rc::new(input.scope.nullable()) } else { Rc::clone(&input.scope) };
        let clause = if select.syntax == SelectSyntax::Pipe { Clause::Pipe } else { Clause::Select };
        let mut resolver = self.resolver(&scope, clause);

        let outputs = resolver.select_list(select)?;

        let qualify = select.qualify.as_ref().map(|condition| resolver.qualify(condition, &outputs)).transpose()?;
        let is_aggregated = select.grouping.is_some() || select.having.is_some() || !resolver.aggregates.is_empty();
        if is_recursive && (is_aggregated || resolver.seen.windows > 0) {
            return Err(super::recursion::misplaced("under an aggregate or a window"));
        }
        let (relation, order) = if is_aggregated {
            resolver.grouped(input.plan, select, outputs, qualify, order)?
        } else {
            let hidden = if clause == Clause::Pipe { input.scope.hidden.clone() } else { Vec::new() };
            (self.project(input.plan, outputs, qualify, hidden, input.scope), order)
        };
        let relation = if select.distinct { self.distinct(relation, &[])? } else { relation };
        self.sort_relation(relation, order)
    }

    pub(super) fn project(
        &mut self,
        mut plan: Plan,
        outputs: Outputs,
        qualify: Option<Expr>,
        hidden: Vec<Column>,
        below: Rc<Scope>,
    ) -> Relation {
        plan = self.deferred.place(plan, &outputs.anchors);
        if let Some(condition) = qualify {
            // Every window sees all rows, so none is left for after the filter.
            let mut windows = vec![condition.clone()];
            self.deferred.for_each_column(&exprs(&outputs.columns), |_, step| {
                if let Some(Operator::Window { calls, .. }) = step.map(|step| &step.operator) {
                    windows.push(calls[0].outputs[0].expr());
                }
            });
            plan = self.deferred.place(plan, &windows).filter(condition);
        }
        let values: Vec<_> =
            outputs.columns.iter().filter_map(|c| self.deferred.value(c.attribute.id).cloned()).collect();
        plan = self.deferred.place(plan, &values);
        let mut seen = HashSet::default();
        let unique = outputs.columns.iter().chain(&hidden).filter(|column| seen.insert(column.attribute.id));
        let columns = unique.map(|Column { attribute, .. }| match self.deferred.take(attribute.id) {
            Some(super::deferred::Step { operator: Operator::Project(mut columns), .. }) => columns.remove(0),
            _ => Named::pass(attribute),
        });
        let plan = plan.project(columns.collect());
        let mut scope = Scope::new(outputs.columns, hidden);
        scope.below = Some(below);
        Relation::new(plan, scope)
    }
}

impl Resolver<'_, '_> {
    fn select_list(&mut self, select: &Select) -> Result<Outputs> {
        let mut outputs = Outputs::default();
        for (index, source) in select.items.iter().enumerate() {
            let aggregates = self.seen.aggregates;
            let items = self.items(source, &mut outputs.anchors).map_err(|error| error.at(source.span()))?;
            if let SelectSyntax::PipeAggregate { keys } = select.syntax
                && index >= keys
                && self.seen.aggregates == aggregates
            {
                let condition = "PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION";
                return Err(
                    error!(condition, "\"{source}\" aggregates nothing. Move it to GROUP BY.").at(source.span())
                );
            }
            for Item { name, value, column } in items {
                outputs.origins.push(index);
                if let Some(Column { attribute, qualifier, .. }) = column {
                    outputs.columns.push(Column::new(Attribute { name, ..attribute }, qualifier));
                    continue;
                }
                let defined = Named::fresh(name, value);
                self.analyzer.inherit_length(&defined.attribute, &defined.expr);
                outputs.columns.push(defined.attribute.clone().into());
                if matches!(source.kind(), ExprKind::Alias(..) | ExprKind::Column(_)) {
                    self.lateral_aliases.push(defined.attribute.clone().into());
                }
                self.analyzer.deferred.add(Operator::Project(vec![defined]));
            }
        }
        self.lateral_aliases = Scope::default();
        Ok(outputs)
    }

    /// What one item of a select list stands for.
    fn items(&mut self, source: &ast::Expr, anchors: &mut Vec<Expr>) -> Result<Vec<Item>> {
        let aliases = if let ExprKind::Alias(_, names) = source.kind() { &names[..] } else { &[] };
        if let Some(generated) = self.generator(source.unaliased(), false)? {
            let generated = generated.renamed(aliases)?;
            anchors.push(generated.anchor);
            return Ok(generated.outputs.into_iter().map(|(name, value)| Item::computed(name, value)).collect());
        }
        Ok(vec![match source.kind() {
            ExprKind::Star(star) => return self.star(star),
            ExprKind::Position(place) => Item::of_column(&self.position(*place)?),
            ExprKind::Column(path) => {
                let name = path[path.len() - 1].clone();
                match self.qualified_column(source, path)? {
                    (value, column) if value.has_columns() => Item { name, value, column: column.cloned() },
                    (value, _) => Item::computed(format!("{}()", name.to_lowercase()).into(), value),
                }
            }
            ExprKind::FrameColumn(frame, path) => {
                let (column, parts) = self.find_in_frame(frame, path)?;
                let (name, value) = (path[path.len() - 1].clone(), self.frame_column(frame, path)?);
                Item { name, value, column: (parts == path.len()).then_some(column) }
            }
            ExprKind::Alias(..) if aliases.len() > 1 => {
                bail!("MULTI_ALIAS_WITHOUT_GENERATOR", "Only a generator takes several aliases.")
            }
            _ => {
                let (value, name) = self.named(source)?;
                Item::computed(name, value)
            }
        }])
    }

    /// An expression, with its alias or the name that Spark makes for it.
    pub fn named(&mut self, source: &ast::Expr) -> Result<(Expr, ast::Name)> {
        let own = match source.kind() {
            ExprKind::Cast { value, .. } if !matches!(value.kind(), ExprKind::Column(path) if path.len() > 1 && self.is_field(path)) => {
                own_name(value)
            }
            _ => own_name(source),
        };
        match own {
            Some(name) => Ok((self.expr(source)?, name.clone())),
            None => self.naming(source, |this| this.expr(source)),
        }
    }

    fn is_field(&self, path: &[ast::Name]) -> bool {
        matches!(self.names.input.find(path, self.analyzer.case), Ok(Some(found)) if found.parts < path.len())
    }

    /// Goes on to a clause that sees the select list too.
    pub fn enter(&mut self, clause: Clause, outputs: &Outputs, precedence: Precedence) -> Rc<Scope> {
        let scope = Rc::new(Scope::new(outputs.columns.clone(), Vec::new()));
        self.clause = clause;
        self.names.outputs = Some((Rc::clone(&scope), precedence));
        scope
    }

    fn qualify(&mut self, condition: &ast::Expr, outputs: &Outputs) -> Result<Expr> {
        self.enter(Clause::Qualify, outputs, Precedence::Output);
        let value = self.condition(condition, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN")?;
        if self.seen.windows == 0 {
            let message = "QUALIFY needs a window function, in its condition or in the select list.";
            return Err(Error::new("QUALIFY_REQUIRES_WINDOW_FUNCTION", message).at(condition.span()));
        }
        Ok(value)
    }
}

pub(super) fn exprs(columns: &[Column]) -> Vec<Expr> {
    columns.iter().map(|column| column.attribute.expr()).collect()
}
