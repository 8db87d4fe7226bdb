//! The share of a table's rows that pass a predicate, by its sample.

use sinter_core::table::Table;
use sinter_core::{Datum, Scalar};
use sinter_functions::{Attribute, ColumnId, Expr, Kind, fold};

use crate::optimizer::tree::replace_columns;

/// Fewer hits than this say only that the share is small.
const FEWEST_HITS: usize = 8;
const LARGEST_PREDICATE: usize = 200;
/// Folding a call costs about as much as scanning so many rows.
const ROWS_PER_FOLD: u64 = 2000;
const MOST_FOLDS: u64 = 200;

pub(super) fn selectivity(
    table: &dyn Table,
    columns: &[(usize, Attribute)],
    predicate: &Expr,
    by_statistics: &dyn Fn(&[Expr]) -> f64,
) -> f64 {
    let sample = Sample { table, columns };
    let (mut plain, mut others): (Vec<_>, Vec<_>) =
        predicate.conjuncts().iter().cloned().partition(|term| sample.is_plain(term));
    let size = sample.size(&plain);
    if size == 0 || predicate.size() > LARGEST_PREDICATE {
        others.append(&mut plain);
    }
    let mut share = 1.0;
    if !plain.is_empty() {
        let mut rows: Vec<usize> = (0..size).collect();
        for term in &plain {
            let verdicts = sample.evaluate(term, &rows);
            rows = rows.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict == TRUE).map(|(row, _)| row).collect();
        }
        share = blend(rows.len(), size, table.rows(), || by_statistics(&plain));
    }
    let folds = (table.rows() / ROWS_PER_FOLD).min(MOST_FOLDS) as usize / others.len().max(1);
    others.retain(|term| {
        let hits = sample.count_by_folding(term, folds);
        hits.map(|hits| share *= blend(hits, folds, table.rows(), || 1.0 / folds as f64)).is_none()
    });
    share * by_statistics(&others)
}

fn blend(hits: usize, size: usize, table_rows: u64, prior: impl Fn() -> f64) -> f64 {
    let share = |hits: f64| hits / size as f64;
    if hits >= FEWEST_HITS || size as u64 >= table_rows {
        return share(hits as f64);
    }
    prior().clamp(share(hits.saturating_sub(1) as f64 / 2.0), share(2.0 * hits as f64 + 2.0))
}

const TRUE: Datum<'static> = Datum::Int(1);

struct Sample<'a> {
    table: &'a dyn Table,
    columns: &'a [(usize, Attribute)],
}

impl<'a> Sample<'a> {
    fn values(&self, id: ColumnId) -> &'a [Scalar] {
        let position = self.columns.iter().find(|(_, column)| column.id == id).map(|(position, _)| *position);
        position.map_or(&[], |position| &self.table.statistics(position).sample)
    }

    /// How many rows are known of all the columns that `terms` mention.
    fn size(&self, terms: &[Expr]) -> usize {
        let mut size = None;
        for term in terms {
            term.for_each_column(|id| size = Some(self.values(id).len().min(size.unwrap_or(usize::MAX))));
        }
        size.unwrap_or(0)
    }

    /// Whether it only compares columns and literals.
    fn is_plain(&self, expr: &Expr) -> bool {
        let expr = expr.without_widening();
        match expr.kind() {
            Kind::Literal(_) | Kind::Column(..) => true,
            Kind::And | Kind::Or | Kind::Not | Kind::IsNull | Kind::Compare(_) | Kind::In => {
                expr.size() <= LARGEST_PREDICATE && expr.args().iter().all(|arg| self.is_plain(arg))
            }
            _ => false,
        }
    }

    /// An unknown result counts as false, which is near enough for an estimate.
    fn evaluate<'e>(&self, expr: &'e Expr, rows: &[usize]) -> Vec<Datum<'e>>
    where
        'a: 'e,
    {
        let expr = expr.without_widening();
        let args: Vec<Vec<Datum<'e>>> = expr.args().iter().map(|arg| self.evaluate(arg, rows)).collect();
        let each = |test: &dyn Fn(usize) -> bool| (0..rows.len()).map(|at| test(at).into()).collect();
        let order = |at: usize, other: &[Datum<'_>]| {
            (!args[0][at].is_null() && !other[at].is_null()).then(|| args[0][at].compare(other[at]))
        };
        match expr.kind() {
            Kind::Literal(value) => vec![value.datum(); rows.len()],
            Kind::Column(id, _) => {
                let values = self.values(*id);
                rows.iter().map(|row| values[*row].datum()).collect()
            }
            Kind::And => each(&|at| args.iter().all(|arg| arg[at] == TRUE)),
            Kind::Or => each(&|at| args.iter().any(|arg| arg[at] == TRUE)),
            Kind::Not => each(&|at| args[0][at] != TRUE),
            Kind::IsNull => each(&|at| args[0][at].is_null()),
            Kind::Compare(op) => each(&|at| order(at, &args[1]).is_some_and(|order| op.holds(order))),
            _ => each(&|at| args[1..].iter().any(|item| order(at, item).is_some_and(|order| order.is_eq()))),
        }
    }

    /// How many of `count` rows pass `term`, if that can be told.
    fn count_by_folding(&self, term: &Expr, count: usize) -> Option<usize> {
        let is_foldable = term.is_deterministic() && !term.has_parameters() && term.size() <= LARGEST_PREDICATE;
        let size = self.size(std::slice::from_ref(term));
        if !is_foldable || count < FEWEST_HITS || size < count {
            return None;
        }
        (0..count).try_fold(0, |hits, index| {
            let literal = |id, column: &Expr| {
                Some(Expr::literal(self.values(id)[index * size / count].clone(), column.data_type().clone()))
            };
            fold(&replace_columns(term, literal)).map(|verdict| hits + usize::from(verdict.datum() == TRUE))
        })
    }
}
