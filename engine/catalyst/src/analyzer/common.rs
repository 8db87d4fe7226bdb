//! Common table expressions.

use std::rc::Rc;

use sinter_core::Result;
use sinter_functions::Attribute;

use super::Analyzer;
use super::column::Names;
use super::relation::renamed;
use super::scope::{Relation, Scope};
use super::subquery::Outer;
use crate::ast::{self, Name};
use crate::logical::{Operator, Plan};

pub(super) struct CommonTable {
    pub name: Name,
    pub reading: Reading,
}

/// What a mention of a common table becomes.
pub(super) enum Reading {
    Shared(usize, Rc<Scope>),
    /// It mentions outer columns or an enclosing recursion, so each mention analyses it anew.
    Inline {
        definition: ast::CommonTable,
        recursive: bool,
        outer: Option<Names>,
    },
    Recursion(super::recursion::SelfReference),
}

impl Analyzer<'_> {
    pub(super) fn with(&mut self, recursive: bool, tables: &[ast::CommonTable], input: &ast::Plan) -> Result<Relation> {
        self.with_tables(recursive, tables, |this| this.relation(input))
    }

    pub(super) fn with_tables<T>(
        &mut self,
        recursive: bool,
        tables: &[ast::CommonTable],
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let enclosing = self.surroundings.common_tables.len();
        let result = tables.iter().try_for_each(|table| self.define(table, recursive)).and_then(|()| body(self));
        self.surroundings.common_tables.truncate(enclosing);
        result
    }

    fn define(&mut self, table: &ast::CommonTable, recursive: bool) -> Result<()> {
        let dependencies = |this: &Self| (this.outer_references(), this.recursive_reads);
        let before = dependencies(self);
        let relation = self.common_table(table, recursive)?;
        let reading = if dependencies(self) == before {
            self.shared.push(relation.clone().into_plan());
            Reading::Shared(self.shared.len() - 1, relation.scope)
        } else {
            let outer = self.surroundings.outer.as_mut().map(|outer| {
                outer.references.truncate(before.0);
                outer.names.clone()
            });
            Reading::Inline { definition: table.clone(), recursive, outer }
        };
        self.surroundings.common_tables.push(Rc::new(CommonTable { name: table.name.clone(), reading }));
        Ok(())
    }

    fn common_table(&mut self, table: &ast::CommonTable, recursive: bool) -> Result<Relation> {
        let relation = if recursive { self.recursive(table)? } else { self.relation(&table.query)? };
        renamed(relation, &table.columns, "ASSIGNMENT_ARITY_MISMATCH")
    }

    /// Reads the table at `place` among those in reach.
    pub(super) fn read_common_table(&mut self, place: usize) -> Result<Relation> {
        match &Rc::clone(&self.surroundings.common_tables[place]).reading {
            Reading::Shared(index, scope) => {
                let columns = fresh_columns(self.shared[*index].output());
                let plan = Plan::new(Operator::Shared { index: *index, columns }, Vec::new());
                self.inherit_lengths(plan.output(), scope.attributes());
                Ok(Relation::named_like(plan, scope))
            }
            Reading::Recursion(reference) => self.read_recursion(reference),
            Reading::Inline { definition, recursive, outer } => {
                let later = self.surroundings.common_tables.split_off(place);
                let own = std::mem::replace(&mut self.surroundings.outer, outer.clone().map(Outer::new));
                let relation = self.common_table(definition, *recursive);
                let used = std::mem::replace(&mut self.surroundings.outer, own);
                if let Some((own, used)) = self.surroundings.outer.as_mut().zip(used) {
                    own.references.extend(used.references);
                }
                self.surroundings.common_tables.extend(later);
                relation
            }
        }
    }
}

pub(super) fn fresh_columns(columns: &[Attribute]) -> Vec<(usize, Attribute)> {
    columns
        .iter()
        .map(|own| Attribute::fresh(own.name.clone(), own.data_type.clone(), own.nullable))
        .enumerate()
        .collect()
}
