//! Decides which plans run once for several readers.

use sinter_core::with_stack;
use sinter_functions::{Attribute, Expr};

use super::infer::out_of_disjunction;
use super::pushdown::push_into;
use super::simplify::Simplifier;
use super::tree::{Replacements, by_position, deduplicated, renewed, replace};
use crate::logical::{Named, Operator, Plan, Query};

/// A new reader of the shared plan at `index`, with columns of its own.
pub(crate) fn reader(index: usize, plan: &Plan) -> Plan {
    let columns = plan.output().iter().map(renewed).enumerate().collect();
    Plan::new(Operator::Shared { index, columns }, Vec::new())
}

/// Gives `plan`'s rows again and again, each time under new ids and in the order of its columns.
pub(crate) struct Source {
    plan: Plan,
    index: Option<usize>,
}

impl Source {
    pub fn new(plan: &Plan, shared: &mut Vec<Plan>) -> Self {
        let index = (!is_cheap(plan) && plan.is_closed()).then(|| {
            shared.push(plan.copy());
            shared.len() - 1
        });
        Self { plan: plan.clone(), index }
    }

    pub fn read(&self) -> Plan {
        self.index.map_or_else(|| self.plan.copy(), |index| reader(index, &self.plan))
    }

    /// With what stands for each of the plan's columns.
    pub fn read_renamed(&self) -> (Plan, Replacements) {
        let rows = self.read();
        let renames = by_position(self.plan.output(), rows.output());
        (rows, renames)
    }

    /// The rows under the plan's own ids, which can be done once.
    pub fn read_as_original(&self) -> Plan {
        if self.index.is_none() { self.plan.clone() } else { renamed(self.read(), self.plan.output()) }
    }
}

pub(crate) fn renamed(plan: Plan, columns: &[Attribute]) -> Plan {
    let columns = columns.iter().zip(plan.output()).map(|(to, from)| Named::new(to, from.expr())).collect();
    plan.project(columns)
}

/// Whether reading its table again costs less than keeping its rows.
fn is_cheap(mut plan: &Plan) -> bool {
    let mut is_filtered = false;
    for _ in 0..8 {
        is_filtered |= matches!(plan.operator(), Operator::Filter(_));
        let mut is_light = true;
        plan.operator()
            .for_each_expr(|expr| is_light &= expr.is_deterministic() && !expr.is_costly() && expr.size() < 100);
        match plan.operator() {
            operator @ Operator::Scan { .. } => return !(is_filtered && operator.scans_files()),
            Operator::Values { .. } | Operator::Shared { .. } => return true,
            Operator::Project(_) | Operator::Filter(_) if is_light => plan = plan.input(),
            _ => break,
        }
    }
    false
}

/// Inlines the shared plans that are cheap or have one reader, and drops those that have none.
/// Each of the others ends up after those that it reads.
pub(crate) fn inline_shared(query: Query) -> Query {
    inline_shared_if(query, |_, _| false)
}

/// Inlines those that pass `is_copied` as well.
pub(crate) fn inline_shared_if(query: Query, is_copied: fn(&Plan, &Query) -> bool) -> Query {
    if query.shared.is_empty() {
        return query;
    }
    let mut readers = vec![0; query.shared.len()];
    let mut pending: Vec<&Plan> = query.scalars.iter().chain([&query.root]).collect();
    while let Some(plan) = pending.pop() {
        plan.for_each_node(|node| {
            if let Operator::Shared { index, .. } = node.operator() {
                readers[*index] += 1;
                pending.extend((readers[*index] == 1).then_some(&query.shared[*index]));
            }
        });
    }
    let mut inliner =
        Inliner { query: &query, is_copied, readers, done: vec![None; query.shared.len()], kept: Vec::new() };
    let scalars = query.scalars.iter().map(|plan| inliner.tree(plan)).collect();
    let root = inliner.tree(&query.root);
    Query { root, scalars, shared: inliner.kept }
}

struct Inliner<'a> {
    query: &'a Query,
    is_copied: fn(&Plan, &Query) -> bool,
    readers: Vec<usize>,
    /// Each plan as rewritten, with its new index if it stays shared.
    done: Vec<Option<(Plan, Option<usize>)>>,
    kept: Vec<Plan>,
}

impl Inliner<'_> {
    fn tree(&mut self, plan: &Plan) -> Plan {
        plan.transform_up(&mut |node| {
            let Operator::Shared { index, columns } = node.operator() else { return None };
            let body = match self.resolve(*index) {
                (_, Some(new)) if new == *index => return None,
                (_, Some(index)) => {
                    return Some(Plan::new(Operator::Shared { index, columns: columns.clone() }, Vec::new()));
                }
                (body, None) if self.readers[*index] == 1 => body,
                (body, None) => body.copy(),
            };
            let columns = columns.iter().map(|(at, column)| Named::new(column, body.output()[*at].expr())).collect();
            Some(body.project(columns))
        })
    }

    fn resolve(&mut self, index: usize) -> (Plan, Option<usize>) {
        if let Some(done) = &self.done[index] {
            return done.clone();
        }
        let plan = with_stack(|| self.tree(&self.query.shared[index]));
        let is_copied = || is_cheap(&plan) || (self.is_copied)(&self.query.shared[index], self.query);
        let new = (self.readers[index] > 1 && !is_copied()).then(|| {
            self.kept.push(plan.clone());
            self.kept.len() - 1
        });
        self.done[index].insert((plan, new)).clone()
    }
}

/// Filters each shared plan by what all of its readers test, column by column.
pub(crate) fn filter_shared(mut query: Query, simplifier: Simplifier) -> Query {
    if query.shared.is_empty() {
        return query;
    }
    let mut wanted = vec![Vec::new(); query.shared.len()];
    query.scalars.iter().chain([&query.root]).for_each(|plan| gather_filters(plan, &query.shared, &mut wanted));
    for index in (0..query.shared.len()).rev() {
        let (plan, branches) = (&query.shared[index], deduplicated(std::mem::take(&mut wanted[index])));
        let tests = match &branches[..] {
            [only] => only.conjuncts().iter().filter(|term| !term.can_fail()).cloned().collect(),
            _ => out_of_disjunction(&Expr::or(branches), &|id| plan.position(id))
                .into_iter()
                .map(|(_, test)| test)
                .collect::<Vec<_>>(),
        };
        if !tests.is_empty() {
            query.shared[index] = push_into(plan, tests, simplifier).select(plan.output());
        }
        gather_filters(&query.shared[index], &query.shared, &mut wanted);
    }
    query
}

/// Notes the rows that each reader within `plan` wants, in terms of the shared plan's columns.
fn gather_filters(plan: &Plan, shared: &[Plan], wanted: &mut [Vec<Expr>]) {
    let mut filter = None;
    plan.for_each_node(|node| {
        if let Operator::Shared { index, columns } = node.operator() {
            let sources = columns.iter().map(|(at, column)| (column.id, shared[*index].output()[*at].expr())).collect();
            let terms =
                filter.filter(|predicate: &&Expr| predicate.is_deterministic()).map_or(&[][..], Expr::conjuncts);
            // A parameter may be computed from this very plan.
            let terms = terms.iter().filter(|term| !term.has_parameters());
            wanted[*index].push(Expr::and(terms.map(|term| replace(term, &sources))));
        }
        filter = if let Operator::Filter(predicate) = node.operator() { Some(predicate) } else { None };
    });
}
