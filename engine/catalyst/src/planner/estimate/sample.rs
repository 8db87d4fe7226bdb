//! The share of a table's rows that pass a predicate, by its sample.

use sinter_core::Scalar;
use sinter_core::table::Table;
use sinter_functions::{Attribute, ColumnId, Comparison, Expr, Kind, fold};

use crate::optimizer::tree::replace_columns;

/// Fewer hits than this say only that the share is small.
const FEWEST_HITS: usize = 8;
const ENOUGH_HITS: usize = 30;
const ROUNDS: usize = 7;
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
    let (mut plain, mut tests, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for term in predicate.conjuncts() {
        match (predicate.size() <= LARGEST_PREDICATE).then(|| sample.test(term)).flatten() {
            Some(test) => {
                tests.push(test);
                plain.push(term.clone());
            }
            None => others.push(term.clone()),
        }
    }
    let mut share = 1.0;
    if !plain.is_empty() {
        let (size, test, mut tried, mut hits) = (sample.size(&plain), Test::All(tests), 0, 0);
        // Each round spans the table.
        for round in 0..ROUNDS {
            for row in (round..size).step_by(ROUNDS) {
                tried += 1;
                hits += usize::from(test.passes(row));
            }
            if hits >= ENOUGH_HITS {
                break;
            }
        }
        share =
            if size == 0 { by_statistics(&plain) } else { blend(hits, tried, table.rows(), || by_statistics(&plain)) };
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

/// An unknown result counts as false, which is near enough for an estimate.
enum Test<'a> {
    All(Vec<Test<'a>>),
    Any(Vec<Test<'a>>),
    Not(Box<Test<'a>>),
    IsNull(&'a [Scalar]),
    Among(&'a [Scalar], Vec<&'a Scalar>),
    Bound(&'a [Scalar], Comparison, &'a Scalar),
    Pair(&'a [Scalar], Comparison, &'a [Scalar]),
}

impl Test<'_> {
    fn passes(&self, row: usize) -> bool {
        match self {
            Self::All(tests) => tests.iter().all(|test| test.passes(row)),
            Self::Any(tests) => tests.iter().any(|test| test.passes(row)),
            Self::Not(test) => !test.passes(row),
            Self::IsNull(column) => column[row].is_null(),
            Self::Among(column, items) => items.iter().any(|item| column[row].datum() == item.datum()),
            Self::Bound(column, op, value) => holds(&column[row], *op, value),
            Self::Pair(left, op, right) => holds(&left[row], *op, &right[row]),
        }
    }
}

#[inline]
fn holds(left: &Scalar, op: Comparison, right: &Scalar) -> bool {
    !left.is_null() && !right.is_null() && op.holds(left.datum().compare(right.datum()))
}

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

    /// For an expression that only compares columns and literals.
    fn test(&self, expr: &'a Expr) -> Option<Test<'a>> {
        let column = |expr: &Expr| Some(self.values(expr.without_widening().as_column()?));
        let each = || expr.args().iter().map(|arg| self.test(arg)).collect::<Option<Vec<_>>>();
        let literals = |items: &'a [Expr]| {
            items.iter().map(|item| item.as_literal().filter(|item| !item.is_null())).collect::<Option<Vec<_>>>()
        };
        Some(match (expr.kind(), expr.args()) {
            (Kind::And, _) => Test::All(each()?),
            (Kind::Or, _) => Test::Any(each()?),
            (Kind::Not, [operand]) => Test::Not(Box::new(self.test(operand)?)),
            (Kind::IsNull, [operand]) => Test::IsNull(column(operand)?),
            (Kind::In | Kind::Compare(Comparison::Equal), [value, items @ ..]) if literals(items).is_some() => {
                Test::Among(column(value)?, literals(items)?)
            }
            (Kind::Compare(op), [left, right]) => match right.as_literal() {
                Some(value) => Test::Bound(column(left)?, *op, value),
                None => Test::Pair(column(left)?, *op, column(right)?),
            },
            _ => return None,
        })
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
            fold(&replace_columns(term, literal)).map(|verdict| hits + usize::from(verdict == Scalar::Int(1)))
        })
    }
}
