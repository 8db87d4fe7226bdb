//! Loops over whole runs of cells.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{Layout, ScanColumn};
use sinter_core::{
    Cell, DataType, Domain, Format, NULL_DOUBLE_BITS, NULL_FLOAT_BITS, Range, Repr, Result, Scalar, View,
};

use crate::simd::Simd;

/// An integer cell of some width.
pub(crate) trait Lane: Pod + Ord + Send + Sync {
    /// Also NULL, in a nullable column.
    const MIN: Self;
    const MAX: Self;
    fn wrap(value: i128) -> Self;
    fn wide(self) -> i128;
}

macro_rules! lanes {
    ($($lane:ty),+) => {$(
        impl Lane for $lane {
            const MIN: Self = <$lane>::MIN;
            const MAX: Self = <$lane>::MAX;
            #[inline(always)]
            fn wrap(value: i128) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> i128 {
                self as i128
            }
        }
    )+};
}
lanes!(i8, i16, i32, i64, i128);

/// Evaluates `$body` with `$lane` naming the integer type of `$width` bytes.
macro_rules! with_lane {
    ($width:expr, $lane:ident => $body:expr) => {
        match $width {
            1 => {
                type $lane = i8;
                $body
            }
            2 => {
                type $lane = i16;
                $body
            }
            4 => {
                type $lane = i32;
                $body
            }
            8 => {
                type $lane = i64;
                $body
            }
            _ => {
                type $lane = i128;
                $body
            }
        }
    };
}
pub(crate) use with_lane;

pub(crate) const EMPTY_RANGE: Range = Range::new(i128::MAX, i128::MIN);

/// More rows than any file holds, for scans that cannot count theirs.
pub(crate) const UNKNOWN_ROWS: u64 = 1 << 44;

/// A view as the bits of its cell.
#[inline(always)]
pub(crate) fn view_cell(view: View) -> i128 {
    i128::from(view.len) << 64 | view.address.expose_provenance() as i128
}

#[inline(always)]
pub(crate) fn cell_view(cell: i128) -> View {
    View { address: std::ptr::with_exposed_provenance(cell as usize), len: (cell >> 64) as i64 }
}

/// The bits that mark NULL in a nullable format's cell.
pub(crate) fn null_cell(format: &Format) -> i128 {
    match format.domain {
        Domain::Int(_) | Domain::Coded(_) => format.cell().null(),
        Domain::Float => NULL_FLOAT_BITS.into(),
        Domain::Double => NULL_DOUBLE_BITS.into(),
        Domain::Bytes { .. } => view_cell(View::NULL),
    }
}

/// A scan's column of cells, of which nothing more than the format is proven.
pub(crate) fn plain_column(format: Format) -> ScanColumn {
    ScanColumn { format, layout: Layout::Cells, sorted: false, unique: false }
}

/// The two ends of a range of integers, as values of `data_type`.
pub(crate) fn scalar_bounds(range: Range, data_type: &DataType) -> Option<(Scalar, Scalar)> {
    let scalar =
        |value| if data_type.repr() == Repr::Decimal { Scalar::Decimal(value) } else { Scalar::Int(value as i64) };
    (!range.is_empty()).then(|| (scalar(range.min), scalar(range.max)))
}

/// Whether cells of format `from` also obey `to`, which holds all its values, and mean the same.
pub(crate) fn same_cells(from: &Format, to: &Format) -> bool {
    match (&from.domain, &to.domain) {
        (Domain::Int(_), Domain::Int(_)) | (Domain::Coded(_), Domain::Coded(_)) => from.cell() == to.cell(),
        (Domain::Float, Domain::Float) | (Domain::Double, Domain::Double) => from.nullable == to.nullable,
        (Domain::Bytes { .. }, Domain::Bytes { .. }) => true,
        _ => false,
    }
}

/// Rewrites cells in a format that holds all their values. `target` must have room for as many.
pub(crate) fn recode(from: &Format, source: &[u8], to: &Format, target: &mut [u8]) {
    let target = &mut target[..source.len() / from.cell().width * to.cell().width];
    match (&from.domain, &to.domain) {
        _ if same_cells(from, to) => target.copy_from_slice(source),
        (Domain::Coded(dictionary), Domain::Bytes { .. }) => {
            let (base, views) = (i128::from(from.cell().base), dictionary.views());
            with_lane!(from.cell().width, S => map(source, target, |code: S| {
                view_cell(if from.nullable && code == S::MIN { View::NULL } else { views[(code.wide() + base) as usize] })
            }))
        }
        (Domain::Float, Domain::Float) if !from.nullable => {
            map(source, target, |bits| if bits == NULL_FLOAT_BITS { f32::NAN.to_bits() } else { bits })
        }
        (Domain::Double, Domain::Double) if !from.nullable => {
            map(source, target, |bits| if bits == NULL_DOUBLE_BITS { f64::NAN.to_bits() } else { bits })
        }
        (Domain::Float, Domain::Double) => map(source, target, |value: f32| match value.to_bits() {
            NULL_FLOAT_BITS if from.nullable => NULL_DOUBLE_BITS,
            NULL_FLOAT_BITS => f64::NAN.to_bits(),
            _ => f64::from(value).to_bits(),
        }),
        (Domain::Float | Domain::Double, _) => target.copy_from_slice(source),
        _ => rebase(from.cell(), from.nullable, source, to.cell(), target),
    }
}

/// Moves integers to cells of another width or base, where they must fit.
pub(crate) fn rebase(from: Cell, nullable: bool, source: &[u8], to: Cell, target: &mut [u8]) {
    rebase_inline(from, nullable, source, to, target)
}

/// For a caller that is compiled for vector instructions.
#[inline(always)]
pub(crate) fn rebase_inline(from: Cell, nullable: bool, source: &[u8], to: Cell, target: &mut [u8]) {
    #[inline(always)]
    fn convert<S: Lane, T: Lane>(source: &[u8], target: &mut [u8], shift: i128, nullable: bool) {
        let moved = |value: S| T::wrap(value.wide().wrapping_add(shift));
        if nullable {
            map(source, target, |value| if value == S::MIN { T::MIN } else { moved(value) })
        } else {
            map(source, target, moved)
        }
    }
    let shift = i128::from(from.base) - i128::from(to.base);
    with_lane!(from.width, S => with_lane!(to.width, T => convert::<S, T>(source, target, shift, nullable)))
}

/// Writes `convert` of each item of `source` to `target`.
#[inline(always)]
pub(crate) fn map<S: Pod, T: Pod>(source: &[u8], target: &mut [u8], mut convert: impl FnMut(S) -> T) {
    for (cell, value) in cast_slice_mut::<u8, T>(target).iter_mut().zip(cast_slice::<u8, S>(source)) {
        *cell = convert(*value);
    }
}

/// Morsel numbers for partitions of the given sizes.
pub(crate) fn consecutive(counts: impl IntoIterator<Item = usize>) -> Vec<std::ops::Range<usize>> {
    let mut end = 0;
    let ranges = counts.into_iter().map(|count| {
        end += count;
        end - count..end
    });
    ranges.collect()
}

/// Shares morsels among `most` partitions, or among fewer so that none is empty. There is always one.
pub(crate) fn even_partitions(morsels: usize, most: usize) -> Vec<std::ops::Range<usize>> {
    let count = most.min(morsels).max(1);
    (0..count).map(|partition| morsels * partition / count..morsels * (partition + 1) / count).collect()
}

/// `rows` copies of one cell.
pub(crate) fn repeated(width: usize, cell: i128, rows: usize, budget: &Budget) -> Result<Buffer> {
    let mut cells = Buffer::new(budget, rows * width)?;
    with_lane!(width, T => cells.items_mut().fill(T::wrap(cell)));
    Ok(cells)
}

/// What `slot` holds, made first if it is empty.
pub(crate) fn or_try_insert<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match slot {
        Some(value) => Ok(value),
        None => Ok(slot.insert(make()?)),
    }
}

/// The range of the integers or codes among `cells`, and how many are NULL. The cells must not be views.
pub(crate) fn summarize(format: &Format, cells: &[u8], simd: Simd) -> (Range, usize) {
    let Cell { width, base } = format.cell();
    with_lane!(width, T => {
        let (cells, null) = (cast_slice::<u8, T>(cells), T::wrap(null_cell(format)));
        let (min, max, nulls) = simd.run(#[inline(always)] || {
            cells.iter().fold((T::MAX, T::MIN, 0u32), |(min, max, nulls), &cell| {
                let is_null = format.nullable & (cell == null);
                (min.min(if is_null { T::MAX } else { cell }), max.max(cell), nulls + u32::from(is_null))
            })
        });
        let has_range = format.range().is_some() && (nulls as usize) < cells.len();
        let range = Range::new(min.wide(), max.wide()).plus(Range::point(base.into()));
        (if has_range { range } else { EMPTY_RANGE }, nulls as usize)
    })
}
