//! Keeps a row from what can fail, if a NULL in it makes a later filter or join drop it.
//!
//! Spark infers `IS NOT NULL` from each condition and tests it as early as it can, so such a row raises no error there.

use sinter_functions::Expr;

use crate::logical::{JoinKind, Named, Operator, Plan, Query};
use crate::optimizer::nulls::{gives_null, is_never_null, rejects_nulls};
use crate::optimizer::tree::{Columns, Replacements, deduplicated, definitions, is_within, mentioned, replace};

/// Bounds on what is handed down a plan, in expressions and in the nodes of each.
const MOST_REQUIRED: usize = 64;
const LARGEST_REQUIRED: usize = 32;

pub(super) fn add_shields(mut query: Query) -> Query {
    if !query.any_operator(Operator::can_fail) {
        return query;
    }
    let shared = query.shared.clone();
    let mut shielder = Shielder { shared: &shared, readers: vec![Vec::new(); shared.len()] };
    let mut reader_counts = vec![0; shared.len()];
    query.for_each_node(|plan| {
        if let Operator::Shared { index, .. } = plan.operator() {
            reader_counts[*index] += 1;
        }
    });
    for plan in query.scalars.iter_mut().chain([&mut query.root]) {
        *plan = shielder.shield(plan, Vec::new());
    }
    for (index, plan) in query.shared.iter_mut().enumerate().rev() {
        let readers = &shielder.readers[index];
        let is_required = |at: &usize| readers.iter().filter(|own| own.contains(at)).count() == reader_counts[index];
        let required = (0..plan.output().len()).filter(is_required).map(|at| plan.output()[at].expr()).collect();
        *plan = shielder.shield(plan, required);
    }
    query
}

struct Shielder<'a> {
    shared: &'a [Plan],
    /// For each shared plan, the positions that each of its readers so far requires.
    readers: Vec<Vec<Vec<usize>>>,
}

impl Shielder<'_> {
    /// Nothing above wants a row in which one of `required` is NULL. They are cheap, and cannot fail.
    fn shield(&mut self, plan: &Plan, required: Vec<Expr>) -> Plan {
        let operator = plan.operator();
        if let Operator::Shared { index, columns } = operator {
            let positions =
                columns.iter().filter(|(_, column)| required.iter().any(|expr| expr.as_column() == Some(column.id)));
            self.readers[*index].push(positions.map(|(position, _)| *position).collect());
        }
        let mut sides = 0..;
        let shielded = plan.map_inputs(|input| {
            let side = sides.next().unwrap_or_default();
            if !operator.is_deterministic() {
                return self.shield(input, Vec::new());
            }
            let mut inherited = inherited(plan, side, &required);
            let mut below = deduplicated([inherited.clone(), rejected(plan, side)].concat());
            below.truncate(MOST_REQUIRED);
            let input = self.shield(input, below);
            inherited
                .retain(|expr| operator.can_fail() && expr.nullable() && !is_never_null(expr, &input, self.shared));
            match inherited.into_iter().map(Expr::is_not_null).collect::<Vec<_>>() {
                tests if tests.is_empty() => input,
                tests => as_one_filter(input.filter(Expr::and(tests))),
            }
        });
        if shielded.identity() == plan.identity() { shielded } else { as_one_filter(shielded) }
    }
}

/// Only the lowest filter goes to a scan.
fn as_one_filter(plan: Plan) -> Plan {
    match (plan.operator(), plan.inputs().first().map(Plan::operator)) {
        (Operator::Filter(second), Some(Operator::Filter(first))) if second.is_deterministic() => {
            plan.input().input().clone().filter(Expr::and([first.clone(), second.clone()])).with_rows_of(&plan)
        }
        _ => plan,
    }
}

/// What `required` of an operator's rows requires of one of its inputs.
fn inherited(plan: &Plan, side: usize, required: &[Expr]) -> Vec<Expr> {
    if required.is_empty() {
        return Vec::new();
    }
    let input = &plan.inputs()[side];
    let within = |columns: Columns| required.iter().filter(move |expr| is_within(expr, &columns));
    let through = |columns: &[Named]| {
        let (given, definitions) = (columns.iter().map(|column| column.attribute.id).collect(), definitions(columns));
        within(given).flat_map(|expr| cheap_parts(replace(expr, &definitions))).collect()
    };
    match plan.operator() {
        Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => through(columns),
        Operator::Window { partition, .. } => {
            within(partition.iter().filter_map(Expr::as_column).collect()).cloned().collect()
        }
        Operator::Union { columns } => {
            let renames: Replacements =
                columns.iter().zip(input.output()).map(|(to, from)| (to.id, from.expr())).collect();
            required.iter().map(|expr| replace(expr, &renames)).collect()
        }
        Operator::Join { kind: JoinKind::Right | JoinKind::Full, .. } => Vec::new(),
        Operator::Join { kind, .. } if side == 1 && *kind != JoinKind::Inner => Vec::new(),
        Operator::Join { .. }
        | Operator::Filter(_)
        | Operator::Generate { .. }
        | Operator::Sort { limit: None, .. } => within(input.ids()).cloned().collect(),
        _ => Vec::new(),
    }
}

/// An expression that may be tested anywhere, or else those of its columns that make it NULL.
fn cheap_parts(expr: Expr) -> Vec<Expr> {
    if !expr.can_fail() && !expr.is_costly() && expr.size() <= LARGEST_REQUIRED {
        return if expr.has_columns() { vec![expr] } else { Vec::new() };
    }
    let columns = mentioned([&expr]).into_iter().take(MOST_REQUIRED);
    columns.filter(|column| gives_null(&expr, &|id| id == column.id)).map(|column| column.expr()).collect()
}

/// The columns of an input whose rows the operator's own condition drops if they are NULL.
fn rejected(plan: &Plan, side: usize) -> Vec<Expr> {
    let condition = match plan.operator() {
        Operator::Filter(condition) | Operator::Join { kind: JoinKind::Inner | JoinKind::Semi, condition, .. } => {
            condition
        }
        Operator::Join { kind, condition, .. } if side == 1 && !matches!(kind, JoinKind::Right | JoinKind::Full) => {
            condition
        }
        _ => return Vec::new(),
    };
    let own = plan.inputs()[side].ids();
    let of_term = |term: &Expr| {
        let columns = mentioned([term]).into_iter().filter(|column| own.contains(&column.id)).take(MOST_REQUIRED);
        columns
            .filter(|column| rejects_nulls(term, &|id| id == column.id))
            .map(|column| column.expr())
            .collect::<Vec<_>>()
    };
    condition.conjuncts().iter().flat_map(of_term).collect()
}
