//! The keys and grouping sets of `GROUP BY`.

use sinter_core::{Result, bail, error, with_stack};
use sinter_functions::Expr;

use super::column::{Precedence, as_ordinal, ordinal, own_name};
use super::expression::{Clause, Resolver};
use super::grouping::Groups;
use super::select::{Outputs, exprs};
use crate::ast::{self, ExprKind, Grouping, GroupingItem, Select};
use crate::logical::{Named, Operator, Plan};

/// As many as a cube of sixteen keys has.
const MOST_SETS: usize = 1 << 16;

type Sets = Vec<Vec<Expr>>;

pub(super) fn has_sets(grouping: &Grouping) -> bool {
    matches!(grouping, Grouping::By(items) if items.iter().any(|item| !matches!(item, GroupingItem::Key(_))))
}

/// A select list with the keys found so far, in the order in which they were written.
struct Keys<'s> {
    select: &'s Select,
    outputs: &'s Outputs,
    has_sets: bool,
    found: Vec<Expr>,
}

impl Resolver<'_, '_> {
    pub fn groups(&mut self, input: Plan, select: &Select, outputs: &Outputs) -> Result<Groups> {
        let mut keys =
            Keys { select, outputs, has_sets: select.grouping.as_ref().is_some_and(has_sets), found: Vec::new() };
        let mut sets = None;
        match &select.grouping {
            None => {}
            Some(Grouping::All) => {
                self.clause = Clause::GroupBy;
                keys.found = self.all_keys(outputs)?;
            }
            Some(Grouping::By(items)) => {
                self.enter(Clause::GroupBy, outputs, Precedence::InputOrFirstOutput);
                let mut product: Sets = vec![Vec::new()];
                for item in items {
                    let factor = self.sets(item, &mut keys)?;
                    if keys.has_sets {
                        check_count(product.len().saturating_mul(factor.len()))?;
                        let extended = |set: Vec<Expr>| factor.iter().map(move |more| [&set[..], more].concat());
                        product = product.into_iter().flat_map(extended).collect();
                    }
                }
                sets = keys.has_sets.then_some(product);
            }
        }
        Groups::new(self.analyzer.deferred.place(input, &keys.found), &keys.found, sets)
    }

    /// The outputs that aggregate nothing, unless the input has a column named `all`.
    fn all_keys(&mut self, outputs: &Outputs) -> Result<Vec<Expr>> {
        let named = self.names.input.find(&["all".into()], self.analyzer.case)?.map(|found| found.column);
        if let Some(column) =
            named.or_else(|| outputs.columns.iter().find(|c| c.attribute.name.eq_ignore_ascii_case("all")))
        {
            return Ok(vec![self.analyzer.deferred.inlined(&column.attribute.expr())]);
        }
        let values: Vec<_> =
            exprs(&outputs.columns).iter().map(|output| self.analyzer.deferred.inlined(output)).collect();
        let keys: Vec<_> = values.iter().filter(|value| !self.aggregates_anything(value)).cloned().collect();
        let mut has_bare_column = false;
        self.analyzer.deferred.for_each_column(values.iter().filter(|_| keys.is_empty()), |column, _| {
            has_bare_column |= self.names.input.by_id(column).is_some();
        });
        if has_bare_column {
            bail!("UNRESOLVED_ALL_IN_GROUP_BY", "GROUP BY ALL finds no keys in the select list. Name them.");
        }
        keys.iter().try_for_each(|key| self.check_key(key))?;
        Ok(keys)
    }

    fn aggregates_anything(&self, value: &Expr) -> bool {
        let mut found = false;
        self.analyzer.deferred.for_each_column([value], |column, _| found |= self.aggregates.defines(column));
        found
    }

    fn check_key(&self, key: &Expr) -> Result<()> {
        if self.analyzer.deferred.has_window(key) {
            bail!("UNSUPPORTED_EXPR_FOR_OPERATOR", "A window function is not allowed in GROUP BY.");
        }
        Ok(())
    }

    fn key(&mut self, source: &ast::Expr, keys: &mut Keys) -> Result<Expr> {
        let place = as_ordinal(source);
        let value = match place {
            None if keys.has_sets && own_name(source).is_none() => {
                // Later clauses can name such a key by its text.
                let (value, name) = self.named(source)?;
                let alias = Named::fresh(name, value.clone());
                if self.lateral_aliases.named(&alias.attribute.name, self.analyzer.case).next().is_none() {
                    self.lateral_aliases.push(alias.attribute.clone().into());
                    self.analyzer.deferred.add(Operator::Project(vec![alias]));
                }
                value
            }
            None => self.expr(source)?,
            Some(_) if keys.select.items.iter().any(|item| matches!(item.kind(), ExprKind::Star(_))) => {
                bail!("STAR_GROUP_BY_POS", "GROUP BY cannot use positions when the select list has a star.")
            }
            Some(place) => {
                let count = keys.outputs.columns.len();
                let missing = || error!("GROUP_BY_POS_OUT_OF_RANGE", "Position {place} is not from 1 to {count}.");
                ordinal(&keys.outputs.columns, place).ok_or_else(missing)?.attribute.expr()
            }
        };
        let is_input = value
            .as_column()
            .is_some_and(|id| self.analyzer.deferred.get(id).is_none() && !self.aggregates.defines(id));
        let key = if is_input { value } else { self.analyzer.deferred.inlined(&value) };
        if !is_input {
            if self.aggregates_anything(&key) {
                let condition = if place.is_some() && keys.select.syntax == ast::SelectSyntax::Plain {
                    "GROUP_BY_POS_AGGREGATE"
                } else {
                    "GROUP_BY_AGGREGATE"
                };
                bail!(condition, "GROUP BY {source} refers to an aggregate function.");
            }
            self.check_key(&key)?;
        }
        keys.found.push(key.clone());
        Ok(key)
    }

    fn set(&mut self, sources: &[ast::Expr], keys: &mut Keys) -> Result<Vec<Expr>> {
        sources.iter().map(|source| self.key(source, keys).map_err(|error| error.at(source.span()))).collect()
    }

    fn sets(&mut self, item: &GroupingItem, keys: &mut Keys) -> Result<Sets> {
        Ok(match item {
            GroupingItem::Key(key) => vec![self.set(std::slice::from_ref(key), keys)?],
            GroupingItem::Set(set) => vec![self.set(set, keys)?],
            GroupingItem::Rollup(parts) => {
                let parts = parts.iter().map(|part| self.set(part, keys)).collect::<Result<Sets>>()?;
                (0..=parts.len()).rev().map(|count| parts[..count].concat()).collect()
            }
            GroupingItem::Cube(parts) => {
                let parts = parts.iter().map(|part| self.set(part, keys)).collect::<Result<Sets>>()?;
                let mut sets: Sets = vec![Vec::new()];
                for part in parts.iter().rev() {
                    check_count(2 * sets.len())?;
                    sets = sets.iter().map(|set| [&part[..], set].concat()).chain(sets.iter().cloned()).collect();
                }
                sets
            }
            GroupingItem::Sets(items) => {
                let mut sets = Sets::new();
                for item in items {
                    sets.extend(with_stack(|| self.sets(item, keys))?);
                    check_count(sets.len())?;
                }
                sets
            }
            GroupingItem::SetsOver(listed, items) => {
                self.set(listed, keys)?;
                self.sets(&GroupingItem::Sets(items.clone()), keys)?
            }
        })
    }
}

fn check_count(sets: usize) -> Result<()> {
    if sets > MOST_SETS {
        bail!("GROUPING_SIZE_LIMIT_EXCEEDED", "A query can have at most {MOST_SETS} grouping sets.");
    }
    Ok(())
}
