//! Which part each spilled row goes to. It goes by values, so tables of different formats agree.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use sinter_core::memory::Budget;
use sinter_core::{Batch, Datum, Domain, Repr, Result, Scalar};
use sinter_functions::Expr;

use super::table::SpillTable;
use crate::rows::{Field, Segment};

const SAMPLES_PER_PART: usize = 32;

pub(super) struct Key {
    column: usize,
    repr: Repr,
    descending: bool,
    nulls_first: bool,
}

pub(super) enum Router {
    Single,
    Hash {
        keys: Vec<Key>,
        seed: u64,
        parts: usize,
    },
    /// Each bound has a part of its own, between the parts for the keys before and after it.
    Range {
        keys: Vec<Key>,
        bounds: Vec<Vec<Scalar>>,
    },
}

impl Key {
    /// `None` for a constant.
    pub fn new(table: &SpillTable, expr: &Expr, descending: bool, nulls_first: bool) -> Option<Self> {
        let column = table.columns().iter().position(|column| Some(column.id) == expr.as_column())?;
        Some(Self { column, repr: expr.data_type().repr(), descending, nulls_first })
    }

    /// A word for each row, which is the same for equal values.
    fn words(&self, batch: &Batch) -> Vec<i64> {
        let (column, mut words) = (&batch.columns[self.column], Vec::new());
        let (format, cell) = (column.format(), column.format().cell());
        if matches!(format.domain, Domain::Int(_)) && cell.width <= 8 {
            let field = Field { format: format.clone(), offset: 0 };
            Segment::new(column.cells().address(), batch.rows).read_ints(&field, cell.width, &mut words);
            let null = (cell.null() as i64).wrapping_add(cell.base);
            words.iter_mut().filter(|word| format.nullable && **word == null).for_each(|word| *word = i64::MIN);
            return words;
        }
        let word = |row| match batch.get(row, self.column, self.repr) {
            Datum::Null => i64::MIN,
            Datum::Float(float) if float.is_nan() => 1,
            Datum::Float(float) => (float + 0.0).to_bits() as i64,
            Datum::Bytes(bytes) => FixedState::default().hash_one(bytes) as i64,
            exact => match i64::try_from(exact.exact()) {
                Ok(word) => word,
                Err(_) => FixedState::default().hash_one(exact.exact()) as i64,
            },
        };
        (0..batch.rows).map(word).collect()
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

    /// For each row.
    pub fn parts_of(&self, batch: &Batch) -> Vec<usize> {
        match self {
            Self::Single => vec![0; batch.rows],
            Self::Hash { keys, seed, parts } => {
                let (hasher, mut hashes) = (FixedState::with_seed(*seed), vec![0; batch.rows]);
                for key in keys {
                    hashes
                        .iter_mut()
                        .zip(key.words(batch))
                        .for_each(|(hash, word)| *hash = hasher.hash_one((*hash, word)));
                }
                hashes.into_iter().map(|hash| ((hash >> 32) as usize * parts) >> 32).collect()
            }
            Self::Range { keys, bounds } => (0..batch.rows)
                .map(|row| {
                    let values = || keys.iter().map(|key| batch.get(row, key.column, key.repr));
                    bounds
                        .binary_search_by(|bound| compare(keys, bound, values()))
                        .map_or_else(|next| 2 * next, |equal| 2 * equal + 1)
                })
                .collect(),
        }
    }
}
