//! Equality of elements and keys, in which NULL equals NULL, NaN equals NaN, and the two zeros are equal.

use std::hash::{Hash, Hasher};

use sinter_core::nested::{Array, compare, write_sort_key};
use sinter_core::{DataType, Datum, HashMap};

use super::Datums;
use crate::text::short::are_same;

/// Up to this many values are searched one by one.
const MOST_SCANNED: usize = 16;

#[inline]
pub(super) fn are_equal(a: Datum<'_>, b: Datum<'_>, data_type: &DataType) -> bool {
    match (a, b) {
        (Datum::Int(a), Datum::Int(b)) => a == b,
        (Datum::Bytes(a), Datum::Bytes(b)) if !data_type.is_nested() => are_same(a, b),
        _ => compare(a, b, data_type).is_eq(),
    }
}

/// The index of the first element that equals `value`, which is not NULL.
#[inline(always)]
pub(super) fn find(array: Array<'_>, value: Datum<'_>, element: &DataType) -> Option<usize> {
    match value {
        Datum::Int(value) if let Some(mut ints) = array.ints() => ints.position(|own| i64::from(own) == value),
        Datum::Int(value) if let Some(mut longs) = array.longs() => longs.position(|own| own == value),
        Datum::Bytes(text)
            if !element.is_nested()
                && let Some(mut texts) = array.texts() =>
        {
            texts.position(|own| are_same(own, text))
        }
        _ => array.iter().position(|own| are_equal(own, value, element)),
    }
}

struct Key<'a, 't>(Datum<'a>, &'t DataType);

impl PartialEq for Key<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        are_equal(self.0, other.0, self.1)
    }
}

impl Eq for Key<'_, '_> {}

impl Hash for Key<'_, '_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Datum::Null => {}
            Datum::Int(value) => value.hash(state),
            Datum::Decimal(value) => value.hash(state),
            Datum::Float(value) => (!value.is_nan()).then(|| (value + 0.0).to_bits()).hash(state),
            Datum::Bytes(bytes) if !self.1.is_nested() => bytes.hash(state),
            nested => {
                let mut key = Vec::new();
                write_sort_key(&mut key, nested, self.1);
                key.hash(state);
            }
        }
    }
}

/// Values without repeats, in the order in which they came.
pub(super) struct Distinct<'a, 't> {
    data_type: &'t DataType,
    values: Datums<'a>,
    positions: Option<HashMap<Key<'a, 't>, usize>>,
}

impl<'a, 't> Distinct<'a, 't> {
    #[inline]
    pub fn new(data_type: &'t DataType) -> Self {
        Self { data_type, values: Datums::new(), positions: None }
    }

    #[inline]
    pub fn extend(&mut self, values: impl IntoIterator<Item = Datum<'a>>) {
        for value in values {
            self.insert(value);
        }
    }

    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Datum<'a>> + Clone {
        self.values.iter().copied()
    }

    #[inline]
    pub fn position(&self, value: Datum<'a>) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(&Key(value, self.data_type)).copied(),
            None => self.values.iter().position(|known| are_equal(*known, value, self.data_type)),
        }
    }

    /// Adds a new value, or gives the position of an equal one.
    #[inline]
    pub fn insert(&mut self, value: Datum<'a>) -> Option<usize> {
        if let Some(position) = self.position(value) {
            return Some(position);
        }
        self.values.push(if let Datum::Float(value) = value { Datum::Float(value + 0.0) } else { value });
        if self.values.len() > MOST_SCANNED {
            let positions = self.positions.get_or_insert_default();
            let unindexed = self.values.iter().enumerate().skip(positions.len());
            positions.extend(unindexed.map(|(position, value)| (Key(*value, self.data_type), position)));
        }
        None
    }
}
