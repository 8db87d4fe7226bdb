//! A column's values for one row group: a dictionary and indices if they repeat, and otherwise plain.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use parquet::basic::Type;
use parquet::file::statistics::{Statistics, ValueStatistics};
use sinter_core::memory::Budget;
use sinter_core::{Cell, Domain, HashMap, Result};

use crate::cells::{Lane, null_cell, rebase, with_lane};
use crate::cursor::Cells;
use crate::interner::{Interner, prefix};
use crate::simd::Simd;

/// Integers that span no more than this find their entries in an array.
const LARGEST_SPAN: u64 = 1 << 17;
/// After this many values, a column that has hardly repeated itself is given no dictionary.
const TRIAL: usize = 4096;
const LARGEST_DICTIONARY: usize = 1 << 20;
const LONGEST_BOUND: usize = 64;
const UNSEEN: u32 = u32::MAX;

/// Each column reuses the last one's vectors, since fresh memory would cost a page fault for every few hundred values.
#[derive(Default)]
pub(super) struct Values {
    /// A byte for each row, which is zero for NULL.
    pub levels: Vec<u8>,
    /// The plain values: those that are not NULL, or else the dictionary's.
    pub plain: Vec<u8>,
    /// How many entries the dictionary has, if there is one.
    pub entries: Option<usize>,
    pub indices: Vec<u32>,
    numbers: Vec<i64>,
    slots: Vec<u32>,
}

fn is_too_varied(entries: usize, seen: usize, rows: usize) -> bool {
    entries > rows / 2 || (seen >= TRIAL && entries > seen - seen / 32)
}

/// Floats are handled as their bits.
pub(super) fn numbers(slices: &[Cells<'_>], physical: Type, simd: Simd, out: &mut Values) -> Statistics {
    let (rows, mut count) = (slices.iter().map(|cells| cells.rows()).sum(), 0);
    let Values { levels, plain, indices, numbers: values, slots, .. } = out;
    values.resize(rows, 0);
    levels.clear();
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
            for value in values.iter() {
                bounds = (bounds.0.min(*value), bounds.1.max(*value));
            }
            bounds
        },
    );
    let entries = number_dictionary(values, bounds, indices, slots);
    let values = entries.as_ref().unwrap_or(values);
    plain.clear();
    match physical {
        Type::INT32 | Type::FLOAT => plain.extend(values.iter().flat_map(|value| (*value as i32).to_le_bytes())),
        _ => plain.extend_from_slice(cast_slice(values)),
    }
    out.entries = entries.as_ref().map(Vec::len);
    let (bounds, nulls) = ((count > 0).then_some(bounds), Some((rows - count) as u64));
    match physical {
        Type::INT32 => Statistics::Int32(statistics(bounds.map(|(min, max)| (min as i32, max as i32)), nulls)),
        Type::INT64 => Statistics::Int64(statistics(bounds, nulls)),
        Type::FLOAT => {
            let bounds = float_bounds(values.iter().map(|bits| f32::from_bits(*bits as u32).into()));
            Statistics::Float(statistics(bounds.map(|(min, max)| (min as f32, max as f32)), nulls))
        }
        _ => {
            Statistics::Double(statistics(float_bounds(values.iter().map(|bits| f64::from_bits(*bits as u64))), nulls))
        }
    }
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

fn number_dictionary(
    values: &[i64],
    (min, max): (i64, i64),
    indices: &mut Vec<u32>,
    array: &mut Vec<u32>,
) -> Option<Vec<i64>> {
    let (mut entries, mut map) = (Vec::new(), HashMap::default());
    let is_dense = max.abs_diff(min) < LARGEST_SPAN.min(16 * values.len() as u64);
    indices.clear();
    array.clear();
    array.resize(if is_dense { max.abs_diff(min) as usize + 1 } else { 0 }, UNSEEN);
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
    (!entries.is_empty()).then_some(entries)
}

pub(super) fn strings(slices: &[Cells<'_>], budget: &Budget, out: &mut Values) -> Result<Statistics> {
    let rows = slices.iter().map(|cells| cells.rows()).sum();
    let (Values { levels, plain, indices, entries, .. }, mut bounds) = (out, None::<(&[u8], &[u8])>);
    levels.clear();
    plain.clear();
    indices.clear();
    let coded = string_dictionary(slices, rows, levels, indices, budget)?;
    *entries = coded.as_ref().map(Interner::len);
    let mut heads = (u64::MAX, 0);
    let mut push = |value| {
        let (min, max) = bounds.get_or_insert((value, value));
        // The first bytes settle most comparisons without a call.
        if value
            .first_chunk()
            .map(|head| u64::from_be_bytes(*head))
            .is_none_or(|head| head <= heads.0 || head >= heads.1)
        {
            (*min, *max) = (value.min(*min), value.max(*max));
            heads = ((prefix(min) >> 64) as u64, (prefix(max) >> 64) as u64);
        }
        plain.extend((value.len() as u32).to_le_bytes());
        plain.extend_from_slice(value);
    };
    if let Some(interner) = &coded {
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
    Ok(Statistics::ByteArray(statistics(bounds, Some(levels.iter().filter(|level| **level == 0).count() as u64))))
}

fn string_dictionary(
    slices: &[Cells<'_>],
    rows: usize,
    levels: &mut Vec<u8>,
    indices: &mut Vec<u32>,
    budget: &Budget,
) -> Result<Option<Interner>> {
    let (mut interner, mut outcome) = (Interner::new(budget), Ok(()));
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
    Ok((interner.len() > 0).then_some(interner))
}
