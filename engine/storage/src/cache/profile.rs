//! What is proven or estimated of a cached column: order, uniqueness, distinct values and a sample.

use std::hash::BuildHasher;

use bytemuck::cast_slice;
use foldhash::quality::FixedState;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{ColumnStatistics, Layout};
use sinter_core::{DataType, Datum, Domain, HashSet, Range, Repr, Scalar};

use super::{Segment, Stored};
use crate::cells::{Lane, null_cell, scalar_bounds, with_lane};

const SAMPLE_ROWS: u64 = 1024;
const MOST_SAMPLE_BYTES: usize = 1 << 20;
/// A sketch of this many hashes errs by about a hundredth.
const SKETCH_HASHES: usize = 1 << 14;

/// The block and row of each sampled row: one from each of as many equal stretches of the table.
pub(super) fn sample_rows(block_rows: &[usize]) -> Vec<(usize, usize)> {
    let rows = block_rows.iter().sum::<usize>() as u64;
    let (count, mut block, mut start) = (rows.min(SAMPLE_ROWS), 0, 0);
    let locate = |stretch: u64| {
        let (first, end) = (rows * stretch / count, rows * (stretch + 1) / count);
        let row = (first + FixedState::default().hash_one(stretch) % (end - first)) as usize;
        while row >= start + block_rows[block] {
            (block, start) = (block + 1, start + block_rows[block]);
        }
        (block, row - start)
    };
    (0..count).map(locate).collect()
}

/// `ascending` is proven too.
pub(super) fn profile(
    column: &Stored,
    data_type: &DataType,
    sampled: &[(usize, usize)],
    budget: &Budget,
) -> ColumnStatistics {
    let rows = column.segments.iter().map(|segment| segment.rows).sum::<usize>();
    let present = rows - column.segments.iter().map(|segment| segment.nulls).sum::<usize>();
    let mut statistics = ColumnStatistics {
        never_null: present == rows,
        null_fraction: (rows - present) as f64 / rows.max(1) as f64,
        ..ColumnStatistics::default()
    };
    if data_type.is_nested() || *data_type == DataType::CalendarInterval {
        return statistics;
    }
    let runs = (present == rows).then(|| ascending_runs(column)).flatten();
    let (distinct, unique) = match runs.or_else(|| count_in_bitmap(column, present, budget)) {
        Some(distinct) => (distinct as f64, distinct == present),
        None => {
            let (distinct, saw_repeat) = sketch(column);
            // Equal floats may differ in their bits.
            let unique = !saw_repeat && !data_type.is_floating() && hashes_differ(column, present, budget);
            (if unique { present as f64 } else { distinct.min(present as f64) }, unique)
        }
    };
    let values = || sampled.iter().map(|&(block, row)| value(column, &column.segments[block], row, data_type.repr()));
    let size = |value: Datum<'_>| if let Datum::Bytes(bytes) = value { bytes.len() } else { 0 };
    if values().map(size).sum::<usize>() <= MOST_SAMPLE_BYTES {
        statistics.sample = values().map(Datum::to_scalar).collect();
    }
    let bounds = match &column.format.domain {
        _ if present == 0 => None,
        Domain::Int(range) => scalar_bounds(*range, data_type),
        Domain::Coded(dictionary) => {
            Some([0, dictionary.len() - 1].map(|code| Scalar::Bytes(dictionary.get(code).into())).into())
        }
        _ => {
            let present = || statistics.sample.iter().filter(|value| !value.is_null()).cloned();
            let order = |a: &Scalar, b: &Scalar| a.datum().compare(b.datum());
            present().min_by(order).zip(present().max_by(order))
        }
    };
    ColumnStatistics { unique, ascending: runs.is_some(), distinct: Some(distinct), bounds, ..statistics }
}

fn value<'a>(column: &'a Stored, segment: &'a Segment, row: usize, repr: Repr) -> Datum<'a> {
    segment.run.release();
    match column.layout {
        Layout::Offsets => segment.string(row).map_or(Datum::Null, Datum::Bytes),
        // SAFETY: cached cells are never views.
        Layout::Cells => unsafe { column.format.read(&segment.run.bytes()[row * column.format.cell().width..], repr) },
    }
}

/// How many runs of equal integers or codes there are, if none is less than the one before.
fn ascending_runs(column: &Stored) -> Option<usize> {
    column.format.range()?;
    with_lane!(column.format.cell().width, T => {
        let (mut last, mut runs) = (None, 0);
        for segment in column.walk() {
            let cells = cast_slice::<u8, T>(segment.run.bytes());
            (last <= cells.first() && cells.is_sorted()).then_some(())?;
            runs += usize::from(last != cells.first()) + cells.iter().zip(&cells[1..]).filter(|(a, b)| a != b).count();
            last = cells.last();
        }
        Some(runs)
    })
}

/// The exact number of distinct integers or codes, if their range is dense enough.
fn count_in_bitmap(column: &Stored, present: usize, budget: &Budget) -> Option<usize> {
    let (range, cell) = (column.format.range()?, column.format.cell());
    let possible = usize::try_from(range.count()).ok().filter(|count| *count <= (64 * present).max(1 << 16))?;
    // Setting bits makes each row wait for the one before if they share a word; bytes are only written.
    let per_byte = if possible <= 1 << 18 { 1 } else { 8 };
    let mut seen = Buffer::zeroed(budget, possible.div_ceil(per_byte)).ok()?;
    let (seen, nullable) = (&mut seen[..], column.format.nullable);
    let count = |seen: &[u8]| seen.iter().map(|byte| byte.count_ones() as usize).sum::<usize>();
    let Range { min, .. } = range.minus(Range::point(cell.base.into()));
    for segment in column.walk() {
        with_lane!(cell.width, T => {
            let cells = cast_slice::<u8, T>(segment.run.bytes()).iter().filter(|cell| !nullable || **cell != T::MIN);
            let positions = cells.map(|cell| (cell.wide() as usize).wrapping_sub(min as usize));
            match per_byte {
                1 => positions.for_each(|position| seen[position] = 1),
                _ => positions.for_each(|position| seen[position / 8] |= 1 << (position % 8)),
            }
        });
        if possible <= segment.rows && count(seen) == possible {
            break;
        }
    }
    Some(count(seen))
}

#[inline(always)]
fn for_each_hash(column: &Stored, mut visit: impl FnMut(u64)) {
    let hasher = FixedState::default();
    for segment in column.walk() {
        match column.layout {
            Layout::Offsets => {
                (0..segment.rows).filter_map(|row| segment.string(row)).for_each(|value| visit(hasher.hash_one(value)))
            }
            Layout::Cells => with_lane!(column.format.cell().width, T => {
                let null = column.format.nullable.then(|| T::wrap(null_cell(&column.format)));
                let cells = cast_slice::<u8, T>(segment.run.bytes()).iter();
                cells.filter(|cell| Some(**cell) != null).for_each(|cell| visit(hasher.hash_one(cell)))
            }),
        }
    }
}

/// Counts the hashes below a limit that halves whenever they grow too many. Also tells whether one came twice.
fn sketch(column: &Stored) -> (f64, bool) {
    let (mut hashes, mut limit, mut saw_repeat) = (HashSet::<u64>::default(), u64::MAX, false);
    for_each_hash(column, |hash| {
        if hash <= limit {
            saw_repeat |= !hashes.insert(hash);
            if hashes.len() > SKETCH_HASHES {
                limit /= 2;
                hashes.retain(|hash| *hash <= limit);
            }
        }
    });
    (hashes.len() as f64 * (u64::MAX as f64 / limit as f64), saw_repeat)
}

/// Proves that no value stands twice, if there is memory for it.
fn hashes_differ(column: &Stored, present: usize, budget: &Budget) -> bool {
    let Ok(mut room) = Buffer::new(budget, present * size_of::<u64>()) else { return false };
    let (hashes, mut count) = (room.items_mut::<u64>(), 0);
    for_each_hash(column, |hash| {
        hashes[count] = hash;
        count += 1;
    });
    hashes.sort_unstable();
    hashes.windows(2).all(|pair| pair[0] != pair[1])
}
