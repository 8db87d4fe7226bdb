//! Which part each spilled row goes to. It goes by values, so tables of different formats agree.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use sinter_core::memory::Budget;
use sinter_core::{Batch, Datum, Repr, Result, Scalar};
use sinter_functions::Expr;

use super::table::SpillTable;

const SAMPLES_PER_PART: usize = 32;

pub(super) struct Key {
    column: usize,
    repr: Repr,
    descending: bool,
    nulls_first: bool,
}

pub(super) enum Router {
    Single,
    Hash { keys: Vec<Key>, seed: u64, parts: usize },
    /// Each bound has a part of its own, between the parts for the keys before and after it.
    Range { keys: Vec<Key>, bounds: Vec<Vec<Scalar>> },
}

impl Key {
    /// `None` for a constant.
    pub fn new(table: &SpillTable, expr: &Expr, descending: bool, nulls_first: bool) -> Option<Self> {
        let column = table.columns().iter().position(|column| Some(column.id) == expr.as_column())?;
        Some(Self { column, repr: expr.data_type().repr(), descending, nulls_first })
    }

    fn compare(&self, a: Datum<'_>, b: Datum<'_>) -> Ordering {
        let is_reversed = if a.is_null() || b.is_null() { !self.nulls_first } else { self.descending };
        if is_reversed { b.compare(a) } else { a.compare(b) }
    }
}

fn compare<'a>(keys: &[Key], a: &[Scalar], b: impl Iterator<Item = Datum<'a>>) -> Ordering {
    let mut orders = keys.iter().zip(a).zip(b).map(|((key, a), b)| key.compare(a.datum(), b));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl Router {
    pub fn by_range(keys: Vec<Key>, table: &SpillTable, parts: usize, budget: &Budget) -> Result<Self> {
        let columns: Vec<_> = keys.iter().map(|key| key.column).collect();
        let mut sample = table.sample(&columns, SAMPLES_PER_PART * parts, budget)?;
        sample.sort_by(|a, b| compare(&keys, a, b.iter().map(Scalar::datum)));
        let step = sample.len().div_ceil(parts).max(1);
        let mut bounds: Vec<_> = sample.into_iter().skip(step / 2).step_by(step).collect();
        bounds.dedup_by(|a, b| compare(&keys, a, b.iter().map(Scalar::datum)).is_eq());
        Ok(Self::Range { keys, bounds })
    }

    pub fn holds_equal_keys(part: usize) -> bool {
        part % 2 == 1
    }

    pub fn parts(&self) -> usize {
        match self {
            Self::Single => 1,
            Self::Hash { parts, .. } => *parts,
            Self::Range { bounds, .. } => 2 * bounds.len() + 1,
        }
    }

    pub fn part_of(&self, batch: &Batch, row: usize) -> usize {
        let value = |key: &Key| batch.get(row, key.column, key.repr);
        match self {
            Self::Single => 0,
            Self::Hash { keys, seed, parts } => {
                let mut hasher = foldhash::quality::FixedState::with_seed(*seed).build_hasher();
                for datum in keys.iter().map(value) {
                    match datum {
                        Datum::Null => hasher.write_u8(1),
                        Datum::Float(float) if float.is_nan() => hasher.write_u8(2),
                        Datum::Float(float) => (float + 0.0).to_bits().hash(&mut hasher),
                        Datum::Bytes(bytes) => bytes.hash(&mut hasher),
                        exact => exact.exact().hash(&mut hasher),
                    }
                }
                hasher.finish() as usize % parts
            }
            Self::Range { keys, bounds } => match bounds.binary_search_by(|bound| compare(keys, bound, keys.iter().map(value))) {
                Ok(equal) => 2 * equal + 1,
                Err(next) => 2 * next,
            },
        }
    }
}
