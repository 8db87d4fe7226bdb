//! `window` and `session_window` in a `SELECT`: each becomes a column of its input.

use sinter_core::{DataType, Result, bail, with_stack};
use sinter_functions::datetime::window::{SESSION_WINDOW, TimeWindow, WINDOW};
use sinter_functions::{Attribute, Expr, registry};

use super::Analyzer;
use super::deferred::extend;
use super::expression::Clause;
use super::scope::{Relation, Scope};
use crate::ast::{self, Call, ExprKind, Grouping, GroupingItem, Name, Select, Star};
use crate::logical::{Named, Operator, Plan};

impl Analyzer<'_> {
    /// If `select` calls for a window, `input` with a column for it, and `select` with that column for the calls.
    pub(super) fn with_time_window(&mut self, input: &Relation, select: &Select) -> Result<Option<(Relation, Select)>> {
        let mut calls = Vec::new();
        for_each_expr(select, &mut |expr| find_calls(expr, &mut calls));
        let Some((first, others)) = calls.split_first() else { return Ok(None) };
        let mut resolver = self.resolver(&input.scope, Clause::Where);
        let args = resolver.exprs(&first.args)?;
        for other in others {
            if other.name != first.name || resolver.exprs(&other.args)? != args {
                bail!("MULTIPLE_TIME_WINDOWS", "A SELECT can have only one window of time.");
            }
        }
        let (name, definition) =
            registry::lookup(&first.name).ok_or_else(|| registry::unknown_function(&first.name))?;
        let plan = self.deferred.place(input.plan.clone(), &args);
        let (plan, window) = match name {
            WINDOW => windows(plan, &TimeWindow::new(&definition.call(name, args, self.context)?)?),
            _ => present(plan, name, self.apply(name, args)?),
        };
        let is_taken = input.scope.named(name, self.case).next().is_some();
        let column: Name = if is_taken { format!("new {name}").into() } else { name.into() };
        let mut scope = Scope::new(input.scope.columns().to_vec(), input.scope.hidden.clone());
        scope.push(Attribute { name: column.clone(), ..window }.into());
        Ok(Some((Relation::new(plan, scope), with_column(select, name, &column))))
    }
}

fn windows(mut plan: Plan, window: &TimeWindow) -> (Plan, Attribute) {
    let (time, mut step_back) = (Named::fresh("time", window.time.clone()), Expr::long(0));
    plan = extend(plan, vec![time.clone()]);
    if let Some(array) = window.steps_back() {
        let [position, element] = [DataType::Int, DataType::Long].map(|own| Attribute::fresh("step", own, false));
        step_back = element.expr();
        plan = plan.then(Operator::Generate { array, position, element, outer: false });
    }
    let (plan, start) = present(plan, "start", window.start(time.attribute.expr(), step_back));
    let window = Named::fresh(WINDOW, window.window(start.expr()));
    (extend(plan, vec![window.clone()]), window.attribute)
}

/// Adds a column, and keeps the rows in which it is not NULL.
fn present(plan: Plan, name: &str, value: Expr) -> (Plan, Attribute) {
    let column = Named::fresh(name, value);
    let plan = extend(plan, vec![column.clone()]).filter(column.attribute.expr().is_not_null());
    (plan, Attribute { nullable: false, ..column.attribute })
}

fn as_window(expr: &ast::Expr) -> Option<&Call> {
    let ExprKind::Call(call) = expr.kind() else { return None };
    (matches!(&*call.name, WINDOW | SESSION_WINDOW) && call.user.is_none()).then_some(call)
}

fn for_each_expr<'a>(select: &'a Select, visit: &mut dyn FnMut(&'a ast::Expr)) {
    select.items.iter().for_each(&mut *visit);
    let Some(Grouping::By(items)) = &select.grouping else { return };
    for item in items {
        match item {
            GroupingItem::Key(key) => visit(key),
            GroupingItem::Rollup(sets) | GroupingItem::Cube(sets) => sets.iter().flatten().for_each(&mut *visit),
            _ => {}
        }
    }
}

fn find_calls<'a>(expr: &'a ast::Expr, calls: &mut Vec<&'a Call>) {
    let (mut next, mut pending) = (Some(expr), Vec::new());
    while let Some(expr) = next.take().or_else(|| pending.pop()) {
        match (as_window(expr), expr.kind()) {
            (Some(call), _) => calls.push(call),
            (_, ExprKind::Alias(inner, _) | ExprKind::Extract { base: inner, .. }) => next = Some(inner),
            (_, ExprKind::Cast { value, .. }) => next = Some(value),
            // An operand that stands twice is shared, and must not be searched once for each path to it.
            (_, ExprKind::Call(call)) if &*call.name != "when" => pending.extend(&call.args),
            _ => {}
        }
    }
}

fn with_column(select: &Select, name: &str, column: &Name) -> Select {
    let mut select = select.clone();
    for item in &mut select.items {
        *item = match item.kind() {
            ExprKind::Star(star) if star.target.is_empty() && star.frame.is_none() => {
                let except = star.except.iter().cloned().chain([vec![column.clone()]]).collect();
                ExprKind::Star(Box::new(Star { except, ..Star::default() })).into()
            }
            _ if as_window(item).is_some() && name != &**column => replaced(item, column).alias(name),
            _ => replaced(item, column),
        };
    }
    if let Some(Grouping::By(items)) = &mut select.grouping {
        for item in items {
            match item {
                GroupingItem::Key(key) => *key = replaced(key, column),
                GroupingItem::Rollup(sets) | GroupingItem::Cube(sets) => {
                    sets.iter_mut().flatten().for_each(|key| *key = replaced(key, column))
                }
                _ => {}
            }
        }
    }
    select
}

fn replaced(expr: &ast::Expr, column: &Name) -> ast::Expr {
    let mut kind = expr.kind().clone();
    with_stack(|| match &mut kind {
        _ if as_window(expr).is_some() => kind = ExprKind::Column(vec![column.clone()]),
        ExprKind::Alias(inner, _) | ExprKind::Extract { base: inner, .. } | ExprKind::Cast { value: inner, .. } => {
            *inner = replaced(inner, column)
        }
        ExprKind::Call(call) if &*call.name != "when" => {
            call.args.iter_mut().for_each(|arg| *arg = replaced(arg, column))
        }
        _ => {}
    });
    ast::Expr::new(kind, expr.span())
}
