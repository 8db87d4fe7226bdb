//! Joins.

use std::rc::Rc;

use sinter_core::{HashSet, Result, bail, error, nearest_names};
use sinter_functions::{ColumnId, Expr};

use super::Analyzer;
use super::column::Names;
use super::deferred::extend;
use super::expression::Clause;
use super::scope::{Column, Relation, Scope};
use super::subquery::Outer;
use crate::ast::{self, Join, JoinConstraint, Name};
use crate::logical::{JoinKind, Named, Operator, Plan};

impl Analyzer<'_> {
    pub(super) fn join(&mut self, join: &Join) -> Result<Relation> {
        let before = self.recursive_reads;
        let left = self.relation(&join.left)?;
        let between = self.recursive_reads;
        let mut outer = join.lateral.then(|| Outer::new(Names::of(&left.scope)));
        let right = if join.lateral { self.correlated(&join.right, &mut outer) } else { self.relation(&join.right) }?;
        let dependent = outer.is_some_and(|outer| !outer.references.is_empty());
        let kind = match join.kind {
            ast::JoinKind::Inner | ast::JoinKind::Cross => JoinKind::Inner,
            ast::JoinKind::LeftOuter => JoinKind::Left,
            ast::JoinKind::RightOuter => JoinKind::Right,
            ast::JoinKind::FullOuter => JoinKind::Full,
            ast::JoinKind::LeftSemi => JoinKind::Semi,
            ast::JoinKind::LeftAnti => JoinKind::Anti,
        };
        super::recursion::check_join(&kind, between > before, self.recursive_reads > between)?;
        let condition = match &join.constraint {
            JoinConstraint::None => Expr::boolean(true),
            JoinConstraint::On(condition) => {
                let both = Rc::new(left.scope.beside(&right.scope));
                self.resolver(&both, Clause::Join).condition(condition, "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE")?
            }
            JoinConstraint::Using(names) => return self.join_using(left, right, kind, names),
            JoinConstraint::Natural => {
                let mut seen = HashSet::default();
                let names = left.scope.attributes().map(|column| column.name.clone());
                let shared = names.filter(|name| right.scope.named(name, self.case).next().is_some());
                let names: Vec<_> = shared.filter(|name| seen.insert(name.clone())).collect();
                return self.join_using(left, right, kind, &names);
            }
        };
        let scope = match kind {
            JoinKind::Inner => Rc::new(left.scope.beside(&right.scope)),
            JoinKind::Left => Rc::new(left.scope.beside(&right.scope.nullable())),
            JoinKind::Right => Rc::new(left.scope.nullable().beside(&right.scope)),
            JoinKind::Full => Rc::new(left.scope.beside(&right.scope).nullable()),
            _ => left.clone().sealed().scope,
        };
        Ok(Relation { plan: self.join_on([left.plan, right.plan], kind, condition, dependent)?, scope })
    }

    /// A subquery in the condition goes above an inner join, and otherwise on the side whose columns it mentions.
    fn join_on(&mut self, mut sides: [Plan; 2], kind: JoinKind, condition: Expr, dependent: bool) -> Result<Plan> {
        let join =
            |sides: [Plan; 2], kind, condition| Plan::new(Operator::Join { kind, condition, dependent }, sides.into());
        if !self.deferred.is_needed_by(&condition) {
            return Ok(join(sides, kind, condition));
        } else if kind == JoinKind::Inner {
            let (late, early) = self.deferred.split(&condition);
            return Ok(self.deferred.place(join(sides, kind, early), [&late]).filter(late));
        }
        let mut subqueries = Vec::new();
        condition.walk(&mut |part| {
            subqueries.extend(part.as_column().and_then(|column| self.deferred.get(column)).map(|_| part));
            part.has_columns()
        });
        for subquery in subqueries {
            let mut mentioned = HashSet::default();
            self.deferred.for_each_column([subquery], |column, _| mentioned.extend([column]));
            let [left, right] =
                sides.each_ref().map(|side| side.output().iter().any(|own| mentioned.contains(&own.id)));
            if left && right && !dependent {
                let condition =
                    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION";
                bail!(condition, "A subquery in this join's condition cannot mention the columns of both sides.");
            }
            let side = &mut sides[usize::from(right)];
            *side = self.deferred.place(side.clone(), [subquery]);
        }
        Ok(join(sides, kind, condition))
    }

    /// Each pair of keys becomes one column, and these come first.
    fn join_using(&mut self, left: Relation, right: Relation, kind: JoinKind, names: &[Name]) -> Result<Relation> {
        let (mut tests, mut keys) = (Vec::new(), Vec::new());
        for name in names {
            let pair = [self.using_key(&left.scope, name, "left")?, self.using_key(&right.scope, name, "right")?];
            let mut operands = pair.map(|key| key.attribute.expr());
            self.pad_operands("=", &mut operands)?;
            tests.push(self.apply("=", operands.into())?);
            keys.push(pair);
        }
        let padded =
            [matches!(kind, JoinKind::Right | JoinKind::Full), matches!(kind, JoinKind::Left | JoinKind::Full)];
        let after = |side: usize, column: &Column| if padded[side] { column.nullable() } else { column.clone() };
        let (mut columns, mut hidden, mut merged) = (Vec::new(), Vec::new(), Vec::new());
        for pair in &keys {
            let [left, right] = [0, 1].map(|side| after(side, pair[side]));
            match kind {
                JoinKind::Full => {
                    let value = self.apply("coalesce", vec![left.attribute.expr(), right.attribute.expr()])?;
                    let key = Named::fresh(left.attribute.name.clone(), value);
                    columns.push(key.attribute.clone().into());
                    merged.push(key);
                    hidden.extend([left, right]);
                }
                JoinKind::Semi | JoinKind::Anti => columns.push(left),
                _ => {
                    let (shown, other) = if kind == JoinKind::Right { (right, left) } else { (left, right) };
                    columns.push(shown);
                    hidden.push(other);
                }
            }
        }
        let key_ids: HashSet<ColumnId> = keys.iter().flatten().map(|key| key.attribute.id).collect();
        let sides = if matches!(kind, JoinKind::Semi | JoinKind::Anti) { 1 } else { 2 };
        for (side, scope) in [&left.scope, &right.scope].into_iter().take(sides).enumerate() {
            let others = scope.columns().iter().filter(|column| !key_ids.contains(&column.attribute.id));
            columns.extend(others.map(|column| after(side, column)));
            hidden.extend(scope.hidden.iter().map(|column| after(side, column)));
        }
        let plan = self.join_on([left.plan.clone(), right.plan.clone()], kind, Expr::and(tests), false)?;
        Ok(Relation::new(if merged.is_empty() { plan } else { extend(plan, merged) }, Scope::new(columns, hidden)))
    }

    fn using_key<'s>(&self, scope: &'s Scope, name: &Name, side: &str) -> Result<&'s Column> {
        scope.named(name, self.case).next().ok_or_else(|| {
            let nearest = nearest_names(name, scope.attributes().map(|column| &*column.name)).join("`, `");
            error!("UNRESOLVED_USING_COLUMN_FOR_JOIN", "The {side} side has no column `{name}`. It has `{nearest}`.")
        })
    }
}
