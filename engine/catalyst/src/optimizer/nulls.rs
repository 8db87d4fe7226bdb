//! Proofs about NULL.

use sinter_core::{Scalar, with_stack};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{ColumnId, Expr, Kind};

use super::simplify::is_never_true;
use super::tree::LARGE_EXPR;
use crate::logical::{JoinKind, Operator, Plan};

/// Whether `predicate` cannot be true while all the columns that pass `is_null` are NULL.
pub(crate) fn rejects_nulls(predicate: &Expr, is_null: &dyn Fn(ColumnId) -> bool) -> bool {
    predicate.conjuncts().iter().any(|term| {
        term.size() <= LARGE_EXPR
            && match (term.kind(), term.args()) {
                (Kind::Or, branches) => branches.iter().all(|branch| rejects_nulls(branch, is_null)),
                (Kind::Not, [test]) if *test.kind() == Kind::IsNull => gives_null(&test.args()[0], is_null),
                _ => is_never_true(term) || gives_null(term, is_null),
            }
    })
}

/// Whether `expr` must be NULL while those columns are.
pub(crate) fn gives_null(expr: &Expr, is_null: &dyn Fn(ColumnId) -> bool) -> bool {
    let null = |arg: &Expr| with_stack(|| gives_null(arg, is_null));
    match expr.kind() {
        Kind::Literal(value) => value.is_null(),
        Kind::Column(id, _) => is_null(*id),
        Kind::Not | Kind::Compare(_) => expr.args().iter().any(null),
        Kind::Call(function) => function.is_strict() && expr.args().iter().any(null),
        Kind::In => expr.args().len() > 1 && null(&expr.args()[0]),
        Kind::And | Kind::Or | Kind::Coalesce => expr.args().iter().all(null),
        Kind::Case => expr.args().chunks(2).all(|branch| match branch {
            [condition, result] => null(result) || rejects_nulls(condition, is_null),
            _ => null(&branch[0]),
        }),
        Kind::Parameter(_) | Kind::IsNull | Kind::NullSafeEqual => false,
    }
}

/// Whether `expr` is NULL in no row of `plan`.
pub(crate) fn is_never_null(expr: &Expr, plan: &Plan, shared: &[Plan]) -> bool {
    Search { shared, steps_left: 500 }.expr(expr, plan)
}

struct Search<'a> {
    shared: &'a [Plan],
    /// Shared plans and projections let paths multiply.
    steps_left: usize,
}

impl Search<'_> {
    fn expr(&mut self, expr: &Expr, plan: &Plan) -> bool {
        match expr.without_widening().kind() {
            Kind::Literal(value) => !value.is_null(),
            Kind::Column(id, _) => with_stack(|| self.column(*id, plan)),
            Kind::IsNull | Kind::NullSafeEqual => true,
            Kind::Coalesce => expr.without_widening().args().last().is_some_and(|last| self.expr(last, plan)),
            _ => false,
        }
    }

    fn column(&mut self, id: ColumnId, plan: &Plan) -> bool {
        let (Some(at), Some(steps_left)) = (plan.position(id), self.steps_left.checked_sub(1)) else { return false };
        self.steps_left = steps_left;
        let rejects = |predicate: &Expr| rejects_nulls(predicate, &|other| other == id);
        match plan.operator() {
            Operator::Scan { table, columns } => table.statistics(columns[at].0).never_null,
            Operator::Values { rows, .. } => !rows.iter().map(|row| &row[at]).any(Scalar::is_null),
            Operator::Shared { index, columns } => {
                let source = &self.shared[*index];
                self.expr(&source.output()[columns[at].0].expr(), source)
            }
            Operator::Union { .. } => plan.inputs().iter().all(|input| self.expr(&input.output()[at].expr(), input)),
            Operator::Project(columns) => self.expr(&columns[at].expr, plan.input()),
            Operator::Aggregate { keys, calls } => match keys.get(at) {
                Some(key) => self.expr(&key.expr, plan.input()),
                None => calls.iter().any(|call| call.accumulator == Accumulator::Count && call.outputs[0].id == id),
            },
            Operator::Filter(predicate)
            | Operator::Join { kind: JoinKind::Inner | JoinKind::Semi, condition: predicate, .. } => {
                rejects(predicate) || plan.inputs().iter().any(|input| with_stack(|| self.column(id, input)))
            }
            Operator::Join { kind: JoinKind::Right | JoinKind::Full, .. } => false,
            Operator::Join { .. } | Operator::Sort { .. } | Operator::Limit { .. } | Operator::Window { .. } => {
                with_stack(|| self.column(id, plan.input()))
            }
            _ => false,
        }
    }
}
