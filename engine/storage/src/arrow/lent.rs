//! An Arrow array as a scan's column, read where it lies if its layout allows.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::{DataType as Arrow, IntervalUnit, TimeUnit};
use bytemuck::cast_slice;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, Layout, NULL_OFFSET_FLAG, ScanColumn};
use sinter_core::{Cell, Column, Datum, Domain, Field, Format, Range, Repr, Result, SimdLevel, bail};

use super::import::{check_type, to_checked_column};
use crate::cells::{
    EMPTY_RANGE, Lane, null_cell, or_try_insert, plain_column, rebase_inline, recode, same_cells, with_lane,
};
use crate::cursor::Cells;
use crate::simd::Simd;

pub(super) struct Lent {
    /// Holds every value.
    pub format: Format,
    values: Values,
    nulls: Option<NullBuffer>,
}

enum Values {
    /// Integers or floats of this many bytes.
    Numbers(arrow_buffer::Buffer, usize, Simd),
    Strings(Strings),
    Copied(Column),
}

struct Strings {
    offsets: ScalarBuffer<i32>,
    heap: arrow_buffer::Buffer,
    /// Kernels read past a string's end, so the batches from this row on, which end too near the heap's, have a copy.
    tail: (usize, Buffer),
}

/// Whether strings of this type are laid out as [`Layout::Offsets`].
pub(super) fn has_offsets(data_type: &Arrow) -> bool {
    matches!(data_type, Arrow::Utf8 | Arrow::Binary)
}

/// The width of a type whose values are held as Sinter holds them.
fn native_width(data_type: &Arrow) -> Option<usize> {
    use Arrow::*;
    let is_native = matches!(
        data_type,
        Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Decimal32(..) | Decimal64(..) | Decimal128(..) | Date32
    ) || matches!(data_type, Timestamp(TimeUnit::Microsecond, _) | Duration(TimeUnit::Microsecond))
        || *data_type == Interval(IntervalUnit::YearMonth);
    data_type.primitive_width().filter(|_| is_native)
}

impl Lent {
    /// Checks the array against `field`. With [`Layout::Offsets`], it must [have offsets](has_offsets).
    pub fn new(array: &ArrayRef, field: &Field, layout: Layout, simd: SimdLevel, budget: &Budget) -> Result<Self> {
        Self::checked(array, field, layout, true, simd, budget)
    }

    /// As [`Self::new`], without the pass that finds the range of integers, where their type needs no check.
    pub fn unmeasured(array: &ArrayRef, field: &Field, simd: SimdLevel, budget: &Budget) -> Result<Self> {
        let is_safe =
            |width| field.data_type.range().is_some_and(|range| Range::signed(8 * width as u32).is_within(range));
        Self::checked(array, field, Layout::Cells, !native_width(array.data_type()).is_some_and(is_safe), simd, budget)
    }

    fn checked(
        array: &ArrayRef,
        field: &Field,
        layout: Layout,
        measures: bool,
        simd: SimdLevel,
        budget: &Budget,
    ) -> Result<Self> {
        check_type(array, field)?;
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        let mut format = Format::of_type(&field.data_type, nulls.is_some());
        let values = if layout == Layout::Offsets {
            format.domain = Domain::Bytes { stable: true };
            Values::Strings(Strings::new(array, budget)?)
        } else if let Some(width) = native_width(array.data_type()) {
            let data = array.to_data();
            let bytes = data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width);
            if let (Domain::Int(allowed), true) = (&mut format.domain, measures) {
                let found = with_lane!(width, T => range_of::<T>(cast_slice(&bytes), nulls.as_ref(), Simd::new(simd)));
                if !found.is_empty() && !found.is_within(*allowed) {
                    let (arrow, own) = (array.data_type(), &field.data_type);
                    bail!("NUMERIC_VALUE_OUT_OF_RANGE", "An Arrow {arrow} cannot be held exactly as {own}.");
                }
                *allowed = if found.is_empty() { Range::point(0) } else { found };
            }
            Values::Numbers(bytes, width, Simd::new(simd))
        } else {
            return to_checked_column(array, field, budget).map(Self::of_column);
        };
        Ok(Self { format, values, nulls })
    }

    pub fn of_column(column: Column) -> Self {
        Self { format: column.format().clone(), values: Values::Copied(column), nulls: None }
    }

    pub fn is_numbers(&self) -> bool {
        matches!(self.values, Values::Numbers(..))
    }

    /// Which of the first rows are not NULL, unless all are.
    pub fn nulls(&self, rows: usize) -> Option<NullBuffer> {
        if let Values::Copied(column) = &self.values { Cells::of(column, rows).nulls() } else { self.nulls.clone() }
    }

    /// What `read` makes of the first rows. The layout must be [`Layout::Cells`].
    pub fn with_values<T>(
        &self,
        rows: usize,
        repr: Repr,
        budget: &Budget,
        read: impl FnOnce(Vec<Datum<'_>>) -> T,
    ) -> Result<T> {
        let (own, mut room) = (plain_column(self.format.clone()), None);
        let data = self.read(0..rows, &own, &mut room, budget)?;
        // SAFETY: the cells were just read, and this and `room` keep them.
        Ok(read(unsafe { Cells::of_reader(&own, data, rows, &mut None, budget) }?.datums(repr)))
    }

    /// A batch's rows as `target` has them, whose format must hold this one. They last as long as this and `room` do.
    pub fn read(
        &self,
        rows: std::ops::Range<usize>,
        target: &ScanColumn,
        room: &mut Option<Buffer>,
        budget: &Budget,
    ) -> Result<ColumnData> {
        let (to, mut heap) = (&target.format, std::ptr::null());
        let room = or_try_insert(room, || Buffer::new(budget, (BATCH_ROWS + 1) * to.cell().width))?;
        let absent = self.nulls.as_ref().map(|nulls| !&nulls.inner().slice(rows.start, rows.len()));
        let absent = absent.iter().flat_map(|absent| absent.set_indices());
        match &self.values {
            Values::Copied(column) => {
                let width = self.format.cell().width;
                let cells = &column.cells()[rows.start * width..rows.end * width];
                if same_cells(&self.format, to) {
                    return Ok(ColumnData { cells: cells.as_ptr(), heap });
                }
                recode(&self.format, cells, to, room);
            }
            Values::Numbers(bytes, width, simd) => {
                let (cells, Cell { width: narrow, .. }) = (&bytes[rows.start * width..rows.end * width], to.cell());
                let is_same = to.cell() == Cell { width: *width, base: 0 } && !to.nullable;
                let readable = bytes.len().max(bytes.capacity().saturating_sub(bytes.ptr_offset()));
                if is_same && rows.end * width + Buffer::PADDING <= readable {
                    return Ok(ColumnData { cells: cells.as_ptr(), heap });
                }
                match to.domain {
                    Domain::Int(_) => simd.run(
                        #[inline(always)]
                        || {
                            rebase_inline(
                                Cell { width: *width, base: 0 },
                                false,
                                cells,
                                to.cell(),
                                &mut room[..rows.len() * narrow],
                            )
                        },
                    ),
                    _ => recode(&self.format.with_nullable(false), cells, to, room),
                }
                with_lane!(narrow, T => {
                    let (cells, null) = (room.items_mut::<T>(), T::wrap(null_cell(to)));
                    absent.for_each(|row| cells[row] = null)
                });
            }
            Values::Strings(Strings { offsets, heap: whole, tail: (first, tail) }) => {
                let (is_in_tail, own) = (rows.start >= *first, room.items_mut::<u32>());
                let base = if is_in_tail { offsets[*first] } else { 0 };
                own.iter_mut().zip(&offsets[rows.start..=rows.end]).for_each(|(own, at)| *own = (at - base) as u32);
                absent.for_each(|row| own[row + 1] |= NULL_OFFSET_FLAG);
                heap = if is_in_tail { tail.as_ptr() } else { whole.as_ptr() };
            }
        }
        Ok(ColumnData { cells: room.as_ptr(), heap })
    }
}

impl Strings {
    fn new(array: &dyn Array, budget: &Budget) -> Result<Self> {
        let (offsets, heap) = match array.as_string_opt::<i32>() {
            Some(texts) => (texts.offsets().inner().clone(), texts.values().clone()),
            None => (array.as_binary::<i32>().offsets().inner().clone(), array.as_binary::<i32>().values().clone()),
        };
        let padded = offsets[1..].partition_point(|end| *end as usize + Buffer::PADDING <= heap.len());
        let first = if padded == array.len() { padded } else { padded - padded % BATCH_ROWS };
        let tail = Buffer::copy_of(budget, &heap[offsets[first] as usize..offsets[array.len()] as usize])?;
        Ok(Self { offsets, heap, tail: (first, tail) })
    }
}

fn range_of<T: Lane>(values: &[T], nulls: Option<&NullBuffer>, simd: Simd) -> Range {
    let widen = |(min, max): (T, T), value: T| (min.min(value), max.max(value));
    let (min, max) = match nulls {
        Some(nulls) => nulls.valid_indices().map(|row| values[row]).fold((T::MAX, T::MIN), widen),
        None => simd.run(
            #[inline(always)]
            || values.iter().copied().fold((T::MAX, T::MIN), widen),
        ),
    };
    if min <= max { Range::new(min.wide(), max.wide()) } else { EMPTY_RANGE }
}
