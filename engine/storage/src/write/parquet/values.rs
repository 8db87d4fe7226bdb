//! A column's values for one row group: a dictionary and indices if they repeat, and otherwise plain.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use parquet::basic::Type;
use parquet::file::statistics::{Statistics, ValueStatistics};
use sinter_core::memory::Budget;
use sinter_core::{Cell, Domain, HashMap, Result};

use crate::cells::{Lane, null_cell, rebase, with_lane};
use crate::cursor::Cells;
use crate::interner::Interner;
use crate::simd::Simd;

/// Integers that span no more than this find their entries in an array.
const LARGEST_SPAN: u64 = 1 << 17;
/// After this many values, a column that has hardly repeated itself is given no dictionary.
const TRIAL: usize = 4096;
const LARGEST_DICTIONARY: usize = 1 << 20;
const LONGEST_BOUND: usize = 64;
const UNSEEN: u32 = u32::MAX;

pub(super) struct Values {
    /// A byte for each row, which is zero for NULL.
    pub levels: Vec<u8>,
    /// The plain values: those that are not NULL, or else the dictionary's.
    pub plain: Vec<u8>,
    pub dictionary: Option<Indices>,
    pub statistics: Statistics,
}

pub(super) struct Indices {
    pub entries: usize,
    pub indices: Vec<u32>,
}

fn is_too_varied(entries: usize, seen: usize, rows: usize) -> bool {
    entries > rows / 2 || (seen >= TRIAL && entries > seen - seen / 32)
}

/// Floats are handled as their bits.
pub(super) fn numbers(slices: &[Cells<'_>], physical: Type, simd: Simd) -> Values {
    let rows = slices.iter().map(|cells| cells.rows()).sum();
    let (mut values, mut levels, mut count) = (vec![0i64; rows], Vec::with_capacity(rows), 0);
    for cells in slices {
        let (format, start, room) = (cells.format(), levels.len(), &mut values[count..count + cells.rows()]);
        rebase(format.cell(), false, cells.bytes(), Cell { width: 8, base: 0 }, cast_slice_mut(room));
        with_lane!(format.cell().width, T => {
            let null = T::wrap(null_cell(format));
            levels.extend(cast_slice::<u8, T>(cells.bytes()).iter().map(|cell| u8::from(!format.nullable | (*cell != null))))
        });
        let mut kept = if format.nullable { 0 } else { room.len() };
        for (row, level) in levels[start..].iter().enumerate().skip(kept) {
            room[kept] = room[row];
            kept += usize::from(*level);
        }
        // Kernels may hold a float in a double's cell.
        if physical == Type::FLOAT && matches!(format.domain, Domain::Double) {
            room.iter_mut().for_each(|bits| *bits = (f64::from_bits(*bits as u64) as f32).to_bits() as i32 as i64);
        }
        count += kept;
    }
    values.truncate(count);
    let bounds = simd.run(
        #[inline(always)]
        || {
            let mut bounds = (i64::MAX, i64::MIN);
            for value in &values {
                bounds = (bounds.0.min(*value), bounds.1.max(*value));
            }
            bounds
        },
    );
    let (entries, dictionary) = number_dictionary(&values, bounds).unzip();
    let values = entries.unwrap_or(values);
    let (bounds, nulls) = ((count > 0).then_some(bounds), Some((rows - count) as u64));
    let statistics = match physical {
        Type::INT32 => Statistics::Int32(statistics(bounds.map(|(min, max)| (min as i32, max as i32)), nulls)),
        Type::INT64 => Statistics::Int64(statistics(bounds, nulls)),
        Type::FLOAT => {
            let bounds = float_bounds(values.iter().map(|bits| f32::from_bits(*bits as u32).into()));
            Statistics::Float(statistics(bounds.map(|(min, max)| (min as f32, max as f32)), nulls))
        }
        _ => {
            Statistics::Double(statistics(float_bounds(values.iter().map(|bits| f64::from_bits(*bits as u64))), nulls))
        }
    };
    let plain = match physical {
        Type::INT32 | Type::FLOAT => {
            values.iter().map(|value| (*value as i32).to_le_bytes()).collect::<Vec<_>>().into_flattened()
        }
        _ => values.into_iter().map(i64::to_le_bytes).collect::<Vec<_>>().into_flattened(),
    };
    Values { levels, plain, dictionary, statistics }
}

fn statistics<T>(bounds: Option<(T, T)>, nulls: Option<u64>) -> ValueStatistics<T> {
    let (min, max) = bounds.unzip();
    ValueStatistics::new(min, max, None, nulls, false)
}

/// Readers disagree on where NaN stands, so with one there are no bounds. A zero takes the sign that holds both zeros.
fn float_bounds(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let widen =
        |(min, max, has_nan): (f64, f64, bool), value: f64| (min.min(value), max.max(value), has_nan | value.is_nan());
    let (min, max, has_nan) = values.fold((f64::INFINITY, f64::NEG_INFINITY, false), widen);
    (!has_nan && min <= max).then_some((if min == 0.0 { -0.0 } else { min }, if max == 0.0 { 0.0 } else { max }))
}

fn number_dictionary(values: &[i64], (min, max): (i64, i64)) -> Option<(Vec<i64>, Indices)> {
    let (mut entries, mut indices) = (Vec::new(), Vec::with_capacity(values.len()));
    let is_dense = max.abs_diff(min) < LARGEST_SPAN.min(16 * values.len() as u64);
    let (mut array, mut map) =
        (vec![UNSEEN; if is_dense { max.abs_diff(min) as usize + 1 } else { 0 }], HashMap::default());
    for block in values.chunks(TRIAL) {
        let mut number = |slot: &mut u32, value: i64| {
            if *slot == UNSEEN {
                *slot = entries.len() as u32;
                entries.push(value);
            }
            *slot
        };
        match is_dense {
            true => indices.extend(block.iter().map(|&value| number(&mut array[(value - min) as usize], value))),
            false => indices.extend(block.iter().map(|&value| number(map.entry(value).or_insert(UNSEEN), value))),
        }
        if is_too_varied(entries.len(), indices.len(), values.len()) {
            return None;
        }
    }
    let indices = Indices { entries: entries.len(), indices };
    (!entries.is_empty()).then_some((entries, indices))
}

pub(super) fn strings(slices: &[Cells<'_>], budget: &Budget) -> Result<Values> {
    let rows = slices.iter().map(|cells| cells.rows()).sum();
    let (mut levels, mut plain, mut bounds) = (Vec::with_capacity(rows), Vec::new(), None::<(&[u8], &[u8])>);
    let coded = string_dictionary(slices, rows, &mut levels, budget)?;
    if coded.is_none() {
        let mut len = 0;
        slices.iter().for_each(|cells| cells.for_each_value(|value| len += value.map_or(0, |value| 4 + value.len())));
        plain.reserve_exact(len);
    }
    let mut push = |value| {
        let (min, max) = bounds.get_or_insert((value, value));
        // The first bytes settle most comparisons without a call.
        if value.first() <= min.first() && value < *min {
            *min = value;
        } else if value.first() >= max.first() && value > *max {
            *max = value;
        }
        plain.extend((value.len() as u32).to_le_bytes());
        plain.extend_from_slice(value);
    };
    if let Some((interner, _)) = &coded {
        (0..interner.len() as u32).for_each(|number| push(interner.get(number)));
    } else {
        levels.clear();
        for cells in slices {
            cells.for_each_value(|value| {
                levels.push(value.is_some().into());
                if let Some(value) = value {
                    push(value)
                }
            });
        }
    }
    let bounds = bounds
        .filter(|(min, max)| min.len().max(max.len()) <= LONGEST_BOUND)
        .map(|(min, max)| (min.to_vec().into(), max.to_vec().into()));
    let statistics =
        Statistics::ByteArray(statistics(bounds, Some(levels.iter().filter(|level| **level == 0).count() as u64)));
    let dictionary = coded.map(|(interner, indices)| Indices { entries: interner.len(), indices });
    Ok(Values { levels, plain, dictionary, statistics })
}

fn string_dictionary(
    slices: &[Cells<'_>],
    rows: usize,
    levels: &mut Vec<u8>,
    budget: &Budget,
) -> Result<Option<(Interner, Vec<u32>)>> {
    let (mut interner, mut indices, mut outcome) = (Interner::new(budget), Vec::with_capacity(rows), Ok(()));
    // The numbers of the codes of the last dictionary.
    let (mut numbers, mut numbered) = (Vec::new(), std::ptr::null());
    let blocks = slices.iter().flat_map(|cells| {
        (0..cells.rows()).step_by(TRIAL).map(|start| cells.slice(start..cells.rows().min(start + TRIAL)))
    });
    for cells in blocks {
        let mut intern = |value: &[u8]| interner.intern(value).map_err(|error| outcome = Err(error)).unwrap_or(0);
        match (&cells.format().domain, cells.format()) {
            (Domain::Coded(dictionary), format) if dictionary.len() <= rows => {
                if std::mem::replace(&mut numbered, Arc::as_ptr(dictionary)) != Arc::as_ptr(dictionary) {
                    numbers = vec![UNSEEN; dictionary.len()];
                }
                let Cell { width, base } = format.cell();
                with_lane!(width, T => {
                    let (codes, is_present) = (cast_slice::<u8, T>(cells.bytes()), |cell: &&T| !format.nullable | (**cell != T::MIN));
                    levels.extend(codes.iter().map(|cell| u8::from(is_present(&cell))));
                    for code in codes.iter().filter(is_present).map(|cell| (cell.wide() as i64 + base) as usize) {
                        if numbers[code] == UNSEEN {
                            numbers[code] = intern(dictionary.get(code));
                        }
                        indices.push(numbers[code]);
                    }
                })
            }
            _ => cells.for_each_value(|value| {
                levels.push(value.is_some().into());
                indices.extend(value.map(&mut intern));
            }),
        }
        if outcome.is_err()
            || is_too_varied(interner.len(), indices.len(), rows)
            || interner.total_len() > LARGEST_DICTIONARY
        {
            return outcome.map(|()| None);
        }
    }
    Ok((interner.len() > 0).then_some((interner, indices)))
}
