//! Dispatch over operators, and those that need little.

use std::rc::Rc;
use std::sync::Arc;

use sinter_core::table::Table;
use sinter_core::{HashSet, Result, bail, with_stack};
use sinter_functions::Attribute;

use super::expression::Clause;
use super::scope::{Column, Relation, Scope};
use super::{Analyzer, Surroundings};
use crate::ast::{self, ExprKind, Name, Partitioning, PlanKind, Select, SelectSyntax, WindowSpec};
use crate::logical::{Operator, Plan};

impl Analyzer<'_> {
    pub(super) fn relation(&mut self, plan: &ast::Plan) -> Result<Relation> {
        self.depth += 1;
        let relation =
            with_stack(|| self.in_plan(plan, |this| this.operator(plan))).map_err(|error| error.at(plan.span()));
        self.depth -= 1;
        self.deferred.size.check()?;
        relation.inspect(|relation| {
            self.deferred.size.add(&relation.plan);
            self.remember_frame(plan, relation);
        })
    }

    pub(super) fn remember_frame(&mut self, plan: &ast::Plan, relation: &Relation) {
        if plan.is_shared() {
            self.frames.entry(plan.identity()).or_default().push((self.depth, Rc::clone(&relation.scope)));
        }
    }

    fn operator(&mut self, plan: &ast::Plan) -> Result<Relation> {
        match plan.kind() {
            PlanKind::OneRow => Ok(Plan::one_row().into()),
            PlanKind::Table(table) => self.table(table, &[]),
            PlanKind::Named(name, options) => self.named(name, options),
            PlanKind::Bound { input, catalog, is_sql_view } => {
                let (catalog, mention) =
                    (Some(Arc::clone(catalog)), if *is_sql_view { self.surroundings.mention } else { 0 });
                self.within(Surroundings { catalog, mention, ..Surroundings::default() }, |this| this.relation(input))
            }
            PlanKind::Values(rows) => self.values(rows),
            PlanKind::TableFunction(name, args) => self.table_function(name, args),
            PlanKind::Alias { input, qualifier, columns } => {
                let mismatch = match input.kind() {
                    PlanKind::Values(_) => "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                    PlanKind::TableFunction(..) => "NUM_TABLE_VALUE_ALIASES_MISMATCH",
                    _ => "ASSIGNMENT_ARITY_MISMATCH",
                };
                Ok(renamed(self.relation(input)?, columns, mismatch)?.qualified(qualifier.as_slice()))
            }
            PlanKind::With { recursive, tables, input } => self.with(*recursive, tables, input),
            PlanKind::WithWindows { windows, input } => self.with_windows(windows, |this| this.relation(input)),
            PlanKind::Select(select) => self.select(select, &[]),
            PlanKind::Filter { input, condition } => self.filter(input, condition),
            PlanKind::Join(join) => self.join(join),
            PlanKind::LateralView { input, generator, outer, qualifier, columns } => {
                let input = self.relation(input)?;
                let generated =
                    self.generate(&input, generator, *outer, columns)?.qualified(std::slice::from_ref(qualifier));
                Ok(Relation::new(generated.plan, input.scope.beside(&generated.scope)))
            }
            PlanKind::SetOperation { .. } => self.set_operation(plan),
            PlanKind::UnionByName { left, right, allow_missing } => self.union_by_name(left, right, *allow_missing),
            PlanKind::Distinct { input, on } => self.relation(input).and_then(|input| self.distinct(input, on)),
            PlanKind::Sort { input, keys, .. } => self.sort(input, keys),
            PlanKind::Limit { input, count } => match input.kind() {
                PlanKind::Offset { input, count: offset } => self.limit(input, Some(offset), Some(count)),
                _ => self.limit(input, None, Some(count)),
            },
            PlanKind::Offset { input, count } => self.limit(input, Some(count), None),
            PlanKind::Hint { input, name, args } => self.relation(input).and_then(|input| self.hint(input, name, args)),
            PlanKind::LimitAll(input) => Ok(self.relation(input)?.map(|plan| self.limit_recursions(plan, None))),
            PlanKind::Stored { input, table } => Ok(stored(&self.relation(input)?.scope, table)),
            PlanKind::Piped(input) => {
                let windows = std::mem::take(&mut self.surroundings.windows);
                let input = self.relation(input);
                self.surroundings.windows = windows;
                Ok(input?.sealed())
            }
            PlanKind::Sample { input, lower, upper, seed } => {
                let Relation { plan, scope } = self.relation(input)?;
                Ok(Relation { plan: self.sample(plan, *lower, *upper, *seed)?, scope })
            }
            PlanKind::Repartition { input, how, .. } => {
                self.relation(input).and_then(|input| self.repartition(input, how))
            }
            PlanKind::Pivot(pivot) => self.pivot(pivot),
            PlanKind::Unpivot(unpivot) => self.unpivot(unpivot),
            PlanKind::WithColumns { input, columns, must_exist } => self.with_columns(input, columns, *must_exist),
            PlanKind::Rename { input, names } => self.rename(input, names),
            PlanKind::Drop { input, columns } => self.drop_columns(input, columns),
        }
    }

    pub(super) fn with_windows(
        &mut self,
        windows: &[(Name, Arc<WindowSpec>)],
        body: impl FnOnce(&mut Self) -> Result<Relation>,
    ) -> Result<Relation> {
        let enclosing = self.surroundings.windows.len();
        self.surroundings.windows.extend_from_slice(windows);
        let relation = body(self);
        self.surroundings.windows.truncate(enclosing);
        relation
    }

    fn filter(&mut self, input: &ast::Plan, condition: &ast::Expr) -> Result<Relation> {
        let Relation { mut plan, scope } = self.relation(input)?;
        let mut resolver = self.resolver(&scope, Clause::Where);
        resolver.names.reach_below = true;
        let condition = resolver.condition(condition, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN")?;
        if resolver.seen.columns_below > 0 {
            plan = self.exposing(plan, [&condition]);
        }
        Ok(Relation { plan: self.deferred.filter(plan, condition), scope })
    }

    /// Join hints and unknown ones are ignored.
    pub(super) fn hint(&mut self, input: Relation, name: &str, args: &[ast::Expr]) -> Result<Relation> {
        if !["REPARTITION", "REPARTITION_BY_RANGE", "REBALANCE"].iter().any(|known| known.eq_ignore_ascii_case(name)) {
            return Ok(input);
        }
        self.repartition(input, &Partitioning::Hash(args.to_vec()))
    }

    /// The executor chooses its own partitions, so the keys are only checked.
    fn repartition(&mut self, input: Relation, how: &Partitioning) -> Result<Relation> {
        let mut resolver = self.resolver(&input.scope, Clause::OrderBy);
        resolver.names.reach_below = true;
        match how {
            Partitioning::Hash(keys) => drop(resolver.exprs(keys)?),
            Partitioning::Range(keys) => drop(resolver.order_by(keys, &input.scope)?),
            Partitioning::Coalesce | Partitioning::RoundRobin => {}
        }
        Ok(input)
    }

    fn with_columns(
        &mut self,
        source: &ast::Plan,
        columns: &[(Name, ast::Expr)],
        must_exist: bool,
    ) -> Result<Relation> {
        let input = self.relation(source)?;
        let mut items = positions(&input.scope);
        for (index, (name, value)) in columns.iter().enumerate() {
            if columns[..index].iter().any(|(other, _)| self.case.same(name, other)) {
                bail!("COLUMN_ALREADY_EXISTS", "The column `{name}` is given twice.");
            } else if must_exist {
                input.scope.require(name, self.case)?;
            }
            let item = value.clone().alias(name.clone());
            let replaced =
                items.iter_mut().zip(input.scope.attributes()).filter(|(_, own)| self.case.same(&own.name, name));
            if replaced.map(|(old, _)| *old = item.clone()).count() == 0 {
                items.push(item);
            }
        }
        let syntax = if must_exist { SelectSyntax::Pipe } else { SelectSyntax::Plain };
        self.select_from(input, &Select { syntax, ..Select::new(source.clone(), items) }, &[], false)
    }

    fn rename(&mut self, source: &ast::Plan, names: &[(Name, Name)]) -> Result<Relation> {
        let input = self.relation(source)?;
        let mut items = positions(&input.scope);
        for (item, attribute) in items.iter_mut().zip(input.scope.attributes()) {
            let rename = |name, (old, new): &'_ (Name, Name)| {
                if self.case.same(&Name::clone(&name), old) { new.clone() } else { name }
            };
            let name = names.iter().fold(attribute.name.clone(), rename);
            if name != attribute.name {
                *item = item.clone().alias(name);
            }
        }
        self.select_from(input, &Select::new(source.clone(), items), &[], false)
    }

    fn drop_columns(&mut self, source: &ast::Plan, columns: &[ast::Expr]) -> Result<Relation> {
        let input = self.relation(source)?;
        let (case, mut dropped) = (self.case, HashSet::default());
        for column in columns {
            match column.kind() {
                ExprKind::Column(path) if path.len() == 1 => {
                    dropped.extend(input.scope.named(&path[0], case).map(|column| column.attribute.id));
                }
                _ => dropped
                    .extend(self.resolver(&input.scope, Clause::Select).expr(column).ok().and_then(|c| c.as_column())),
            }
        }
        let items = positions(&input.scope).into_iter().zip(input.scope.attributes());
        let items = items.filter(|(_, attribute)| !dropped.contains(&attribute.id)).map(|(item, _)| item).collect();
        self.select_from(input, &Select::new(source.clone(), items), &[], false)
    }
}

fn positions(scope: &Scope) -> Vec<ast::Expr> {
    (1..=scope.columns().len()).map(|place| ExprKind::Position(place as i64).into()).collect()
}

/// `input` with new names for its columns, unless there are none. `mismatch` is the condition for a wrong number.
pub(super) fn renamed(input: Relation, names: &[Name], mismatch: &'static str) -> Result<Relation> {
    let (given, wanted) = (names.len(), input.scope.columns().len());
    if given == 0 {
        return Ok(input);
    } else if given != wanted {
        bail!(mismatch, "There are {given} column names for {wanted} columns.");
    }
    let plan = input.into_plan();
    let columns = plan.output().iter().zip(names).map(|(own, name)| Attribute { name: name.clone(), ..own.clone() });
    let scope = columns.map(Column::from).collect();
    Ok(Relation::new(plan, scope))
}

fn stored(scope: &Scope, table: &Arc<dyn Table>) -> Relation {
    let mut seen = HashSet::default();
    let columns = scope.attributes().cloned().enumerate();
    let columns = columns.filter(|(_, attribute)| seen.insert(attribute.id)).collect();
    let scan = Plan::new(Operator::Scan { table: Arc::clone(table), columns }, Vec::new());
    Relation::new(scan, scope.columns().iter().cloned().collect())
}
