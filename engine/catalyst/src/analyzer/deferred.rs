//! Operators that expressions call for, kept until it is known what they go over.

use sinter_core::{HashMap, HashSet, with_stack};
use sinter_functions::{Attribute, ColumnId, Expr};

use super::size::Size;
use crate::logical::{JoinKind, Named, Operator, Plan};

/// An operator that adds columns to its input: a projection of one value, a window, a generator or a join.
pub(super) struct Step {
    pub operator: Operator,
    /// The right input of a join.
    pub subquery: Option<Plan>,
    /// The columns from outside that the subquery mentions.
    pub references: Vec<Expr>,
}

impl From<Operator> for Step {
    fn from(operator: Operator) -> Self {
        Self { operator, subquery: None, references: Vec::new() }
    }
}

impl Step {
    fn exprs(&self) -> Vec<Expr> {
        let mut exprs = self.references.clone();
        self.operator.for_each_expr(|expr| exprs.push(expr.clone()));
        exprs
    }

    fn defined(&self) -> Vec<&Attribute> {
        match &self.operator {
            Operator::Project(columns) => vec![&columns[0].attribute],
            Operator::Window { calls, .. } => calls[0].outputs.iter().collect(),
            Operator::Generate { position, element, .. } => vec![position, element],
            Operator::Join { kind: JoinKind::Mark { column, .. }, .. } => vec![column],
            _ => self.subquery.iter().flat_map(Plan::output).collect(),
        }
    }

    /// The columns that the step defines besides `column`.
    pub fn siblings(&self, column: ColumnId) -> Vec<&Attribute> {
        self.defined().into_iter().filter(|own| own.id != column).collect()
    }

    /// Among steps that do not depend on each other, generators come first, so that windows see their rows.
    fn rank(&self) -> u8 {
        match self.operator {
            Operator::Project(_) => 0,
            Operator::Join { .. } => 1,
            Operator::Generate { .. } => 2,
            _ => 3,
        }
    }
}

#[derive(Default)]
pub(super) struct Deferred {
    /// `None` once placed.
    steps: Vec<Option<Step>>,
    by_column: HashMap<ColumnId, usize>,
    waiting: usize,
    /// Of all that has been built. Once it is too large, steps are left out, and the analysis must fail.
    pub size: Size,
}

impl Deferred {
    pub fn add(&mut self, step: impl Into<Step>) {
        let step = step.into();
        self.by_column.extend(step.defined().into_iter().map(|column| (column.id, self.steps.len())));
        self.steps.push(Some(step));
        self.waiting += 1;
    }

    pub fn get(&self, column: ColumnId) -> Option<&Step> {
        self.steps[*self.by_column.get(&column)?].as_ref()
    }

    pub fn take(&mut self, column: ColumnId) -> Option<Step> {
        let step = self.steps[*self.by_column.get(&column)?].take()?;
        self.waiting -= 1;
        Some(step)
    }

    /// The expression that defines `column`, if that is a value that still waits.
    pub fn value(&self, column: ColumnId) -> Option<&Expr> {
        if let Operator::Project(columns) = &self.get(column)?.operator { Some(&columns[0].expr) } else { None }
    }

    /// `expr` with the definitions of waiting values in their place.
    pub fn inlined(&self, expr: &Expr) -> Expr {
        self.inline(expr, &mut HashMap::default())
    }

    fn inline(&self, expr: &Expr, done: &mut HashMap<ColumnId, Expr>) -> Expr {
        expr.substitute(&mut |part| {
            let column = part.as_column()?;
            if !done.contains_key(&column) {
                let value = self.value(column)?;
                let value = with_stack(|| self.inline(value, done));
                done.insert(column, value);
            }
            done.get(&column).cloned()
        })
    }

    /// Calls `visit` once on each column that `exprs` mention, themselves or through waiting steps, with its step.
    pub fn for_each_column<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        mut visit: impl FnMut(ColumnId, Option<&Step>),
    ) {
        let mut pending: Vec<Expr> = exprs.into_iter().cloned().collect();
        let mut seen = HashSet::default();
        while let Some(expr) = pending.pop() {
            expr.for_each_column(|column| {
                if seen.insert(column) {
                    let step = self.get(column);
                    pending.extend(step.into_iter().flat_map(Step::exprs));
                    visit(column, step);
                }
            });
        }
    }

    pub fn has_window(&self, expr: &Expr) -> bool {
        let mut found = false;
        self.for_each_column([expr], |_, step| {
            found |= step.is_some_and(|step| matches!(step.operator, Operator::Window { .. }));
        });
        found
    }

    pub fn is_needed_by(&self, expr: &Expr) -> bool {
        let mut needed = false;
        if self.waiting > 0 {
            expr.for_each_column(|column| needed |= self.get(column).is_some());
        }
        needed
    }

    /// `plan` under the waiting steps that `exprs` need.
    pub fn place<'a>(&mut self, mut plan: Plan, exprs: impl IntoIterator<Item = &'a Expr>) -> Plan {
        if self.waiting == 0 {
            return plan;
        }
        let mut placement = Placement::default();
        for expr in exprs {
            self.gather(expr, &mut placement);
        }
        placement.steps.sort_by_key(|(level, step)| (*level, step.rank()));
        let mut steps = placement.steps.into_iter().peekable();
        while let Some((level, first)) = steps.next() {
            let mut peers = vec![first];
            while let Some((_, step)) = steps.next_if(|(at, step)| *at == level && step.rank() == peers[0].rank()) {
                peers.push(step);
            }
            plan = add_peers(plan, peers, &mut self.size);
        }
        plan
    }

    /// Returns how many levels of steps must lie under `expr`.
    fn gather(&mut self, expr: &Expr, placement: &mut Placement) -> usize {
        let mut levels = 0;
        expr.for_each_column(|column| {
            let Some(&index) = self.by_column.get(&column) else { return };
            if let Some(step) = self.take(column) {
                let below = step.exprs().iter().map(|expr| with_stack(|| self.gather(expr, placement))).max();
                placement.levels.insert(index, below.unwrap_or(0) + 1);
                placement.steps.push((below.unwrap_or(0), step));
            }
            levels = levels.max(placement.levels.get(&index).copied().unwrap_or(0));
        });
        levels
    }

    /// Filters `plan`. Conjuncts that need no step go first, so that the steps see fewer rows.
    pub fn filter(&mut self, plan: Plan, condition: Expr) -> Plan {
        if !self.is_needed_by(&condition) {
            return plan.filter(condition);
        }
        let (late, early) = self.split(&condition);
        self.place(plan.filter(early), [&late]).filter(late)
    }

    /// The conjuncts that need steps, and the others.
    pub fn split(&self, condition: &Expr) -> (Expr, Expr) {
        let (late, early): (Vec<_>, Vec<_>) =
            condition.conjuncts().iter().cloned().partition(|part| self.is_needed_by(part) || !part.is_deterministic());
        (Expr::and(late), Expr::and(early))
    }
}

#[derive(Default)]
struct Placement {
    steps: Vec<(usize, Step)>,
    levels: HashMap<usize, usize>,
}

/// Adds steps of one kind, none of which needs another, in as few operators as can hold them.
fn add_peers(mut plan: Plan, peers: Vec<Step>, size: &mut Size) -> Plan {
    let mut values = Vec::new();
    let mut windows: Vec<Operator> = Vec::new();
    let mut window_places = HashMap::default();
    for step in peers {
        match step.operator {
            Operator::Project(columns) => values.extend(columns),
            Operator::Window { partition, order, calls, limit } => {
                let place = *window_places.entry((partition.clone(), order.clone())).or_insert(windows.len());
                match windows.get_mut(place) {
                    Some(Operator::Window { calls: earlier, .. }) => earlier.extend(calls),
                    _ => windows.push(Operator::Window { partition, order, calls, limit }),
                }
            }
            operator => {
                plan = size.grown(plan, |plan| Plan::new(operator, [plan].into_iter().chain(step.subquery).collect()))
            }
        }
    }
    if !values.is_empty() {
        plan = size.grown(plan, |plan| extend(plan, values));
    }
    windows.into_iter().fold(plan, |plan, window| size.grown(plan, |plan| plan.then(window)))
}

/// `plan` with more columns.
pub(super) fn extend(plan: Plan, columns: Vec<Named>) -> Plan {
    let columns = plan.output().iter().map(Named::pass).chain(columns).collect();
    plan.project(columns)
}

/// `plan` giving `column` too, if projections are all that keep it from doing so.
pub(super) fn expose(plan: &Plan, column: ColumnId) -> Option<(Plan, Attribute)> {
    if let Some(attribute) = plan.output().iter().find(|output| output.id == column) {
        return Some((plan.clone(), attribute.clone()));
    }
    if let Operator::Aggregate { .. } | Operator::Expand { .. } | Operator::Union { .. } = plan.operator() {
        return None;
    }
    let (first, attribute) = with_stack(|| expose(plan.inputs().first()?, column))?;
    let mut operator = plan.operator().clone();
    if let Operator::Project(columns) = &mut operator {
        columns.push(Named::pass(&attribute));
    }
    let inputs = [first].into_iter().chain(plan.inputs()[1..].iter().cloned()).collect();
    Some((Plan::new(operator, inputs), attribute))
}

/// `plan` with `replacements` made in every expression.
pub(super) fn substitute(plan: &Plan, replacements: &HashMap<Expr, Expr>) -> Plan {
    let operator = plan.operator().map_exprs(|expr| expr.substitute(&mut |part| replacements.get(part).cloned()));
    Plan::new(operator, plan.inputs().iter().map(|input| with_stack(|| substitute(input, replacements))).collect())
}
