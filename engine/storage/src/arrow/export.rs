//! Batches as Arrow arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, IntervalMonthDayNanoArray, ListArray, MapArray, NullArray, PrimitiveArray,
    RecordBatch, RecordBatchOptions, StringArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, IntervalMonthDayNano, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as Arrow, FieldRef, SchemaRef};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use sinter_core::memory::Budget;
use sinter_core::nested::{Array, CalendarInterval, Map, Struct};
use sinter_core::{Batch, Cell, DataType, Datum, Domain, Error, Format, Result, Schema, bail, copy_short, with_stack};

use super::invalid;
use super::recycler::{Recycler, filled};
use crate::builder::TypeCells;
use crate::cells::{Lane, cell_view, null_cell, rebase, recode, with_lane};
use crate::cursor::Cells;

/// `arrow_schema` must be [`to_arrow_schema`](super::to_arrow_schema) of `schema`. The result shares no memory with
/// the batch, so it outlives the session and counts against no budget.
pub fn to_record_batch(batch: &Batch, schema: &Schema, arrow_schema: &SchemaRef) -> Result<RecordBatch> {
    to_record_batch_in((batch, 0..batch.rows), schema, arrow_schema, None)
}

pub fn to_record_batch_in(
    (batch, rows): (&Batch, Range<usize>),
    schema: &Schema,
    arrow_schema: &SchemaRef,
    recycler: Option<&Recycler>,
) -> Result<RecordBatch> {
    let columns = batch.columns.iter().map(|column| Cells::of(column, batch.rows).slice(rows.clone()));
    assemble(rows.len(), columns, schema, arrow_schema, recycler)
}

/// Cuts the rows into pieces of a few megabytes. A batch only views its strings, so those may be of any size.
pub fn pieces(batch: &Batch) -> Vec<Range<usize>> {
    const PIECE_BYTES: usize = 2 << 20;
    const STEP: usize = 16;
    const LONG_ENTRY: usize = 64;
    let mut sizes = vec![0; batch.rows.div_ceil(STEP)];
    for cells in batch.columns.iter().map(|column| Cells::of(column, batch.rows)) {
        match &cells.format().domain {
            Domain::Bytes { .. } => {
                let steps = cast_slice::<u8, i128>(cells.bytes()).chunks(STEP);
                let len = |cell: &i128| cell_view(*cell).len.max(0) as usize;
                sizes.iter_mut().zip(steps).for_each(|(size, step)| *size += step.iter().map(len).sum::<usize>());
            }
            Domain::Coded(dictionary) if dictionary.size_in_bytes() > LONG_ENTRY * dictionary.len() => {
                sizes.iter_mut().for_each(|size| *size += STEP * dictionary.size_in_bytes() / dictionary.len());
            }
            _ => {}
        }
    }
    let (mut pieces, mut start, mut total) = (Vec::new(), 0, 0);
    for (step, size) in sizes.into_iter().enumerate() {
        let end = batch.rows.min(STEP * (step + 1));
        total += size;
        if total >= PIECE_BYTES || end == batch.rows {
            pieces.push(start..end);
            (start, total) = (end, 0);
        }
    }
    pieces
}

pub(crate) fn cells_to_record_batch<'a>(
    rows: usize,
    columns: impl Iterator<Item = Cells<'a>>,
    schema: &Schema,
    arrow_schema: &SchemaRef,
) -> Result<RecordBatch> {
    assemble(rows, columns, schema, arrow_schema, None)
}

fn assemble<'a>(
    rows: usize,
    columns: impl Iterator<Item = Cells<'a>>,
    schema: &Schema,
    arrow_schema: &SchemaRef,
    recycler: Option<&Recycler>,
) -> Result<RecordBatch> {
    let columns = columns.zip(schema.iter()).zip(arrow_schema.fields());
    let arrays =
        columns.map(|((cells, field), arrow)| to_array_in(cells, &field.data_type, arrow.data_type(), recycler));
    record_batch(rows, arrow_schema, arrays)
}

pub(super) fn record_batch(
    rows: usize,
    schema: &SchemaRef,
    arrays: impl Iterator<Item = Result<ArrayRef>>,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), arrays.collect::<Result<_>>()?, &options).map_err(invalid)
}

pub(crate) fn to_array(source: Cells<'_>, data_type: &DataType, arrow: &Arrow) -> Result<ArrayRef> {
    to_array_in(source, data_type, arrow, None)
}

fn to_array_in(
    source: Cells<'_>,
    data_type: &DataType,
    arrow: &Arrow,
    recycler: Option<&Recycler>,
) -> Result<ArrayRef> {
    let rows = source.rows();
    Ok(match data_type {
        DataType::Null => Arc::new(NullArray::new(rows)),
        DataType::Boolean => {
            let mut values = vec![0i8; rows];
            source.write_numbers(&mut values);
            Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(rows, |row| values[row] == 1), source.nulls()))
        }
        DataType::Byte => source.primitive::<Int8Type>(arrow, recycler)?,
        DataType::Short => source.primitive::<Int16Type>(arrow, recycler)?,
        DataType::Int => source.primitive::<Int32Type>(arrow, recycler)?,
        DataType::Long => source.primitive::<Int64Type>(arrow, recycler)?,
        DataType::Float => source.primitive::<Float32Type>(arrow, recycler)?,
        DataType::Double => source.primitive::<Float64Type>(arrow, recycler)?,
        DataType::Decimal(..) => source.primitive::<Decimal128Type>(arrow, recycler)?,
        DataType::Date => source.primitive::<Date32Type>(arrow, recycler)?,
        DataType::Timestamp | DataType::TimestampNtz => {
            source.primitive::<TimestampMicrosecondType>(arrow, recycler)?
        }
        DataType::YearMonthInterval(..) => source.primitive::<IntervalYearMonthType>(arrow, recycler)?,
        DataType::DayTimeInterval(..) => source.primitive::<DurationMicrosecondType>(arrow, recycler)?,
        DataType::String | DataType::Char(_) | DataType::Varchar(_) => Arc::new(to_text(source.binary(recycler)?)?),
        DataType::Binary => Arc::new(source.binary(recycler)?),
        DataType::CalendarInterval => {
            let values = source.values().into_iter().map(|value| value.map(to_month_day_nano).transpose());
            Arc::new(values.collect::<Result<IntervalMonthDayNanoArray>>()?)
        }
        DataType::Array(..) | DataType::Map(..) | DataType::Struct(_) => {
            with_stack(|| to_nested(source, data_type, arrow, recycler))?
        }
    })
}

fn to_nested(source: Cells<'_>, data_type: &DataType, arrow: &Arrow, recycler: Option<&Recycler>) -> Result<ArrayRef> {
    let (values, nulls) = (source.values(), source.nulls());
    let lists = |arrays: Vec<Option<Array<'_>>>, element: &DataType, field: &FieldRef| {
        let lens = arrays.iter().map(|array| array.map_or(0, |array| array.len()));
        let count = lens.clone().sum();
        check_offset(count)?;
        let items = child(count, element, field, recycler, |cells| {
            arrays.iter().flatten().fold(0, |at, array| cells.set_elements(at, *array));
        })?;
        Result::<_>::Ok((OffsetBuffer::from_lengths(lens), items))
    };
    Ok(match (data_type, arrow) {
        (DataType::Array(element, _), Arrow::List(field)) => {
            let (offsets, items) =
                lists(values.iter().map(|value| Some(Array::new((*value)?, element))).collect(), element, field)?;
            Arc::new(ListArray::try_new(field.clone(), offsets, items, nulls).map_err(invalid)?)
        }
        (DataType::Map(key, value, _), Arrow::Map(field, _)) if let Arrow::Struct(parts) = field.data_type() => {
            let maps = values.iter().map(|bytes| bytes.map(|bytes| Map::new(bytes, key, value)));
            let (keys, items) = maps.map(|map| map.map(|map| (map.keys, map.values)).unzip()).unzip();
            let ((offsets, keys), (_, items)) = (lists(keys, key, &parts[0])?, lists(items, value, &parts[1])?);
            let entries = StructArray::try_new(parts.clone(), vec![keys, items], None).map_err(invalid)?;
            Arc::new(MapArray::try_new(field.clone(), offsets, entries, nulls, false).map_err(invalid)?)
        }
        (DataType::Struct(fields), Arrow::Struct(parts)) => {
            let column = |index: usize| {
                child(values.len(), &fields[index].data_type, &parts[index], recycler, |cells| {
                    for (at, value) in values.iter().enumerate() {
                        match value {
                            Some(bytes) => cells.set(at, Struct::new(bytes, fields).get(index)),
                            None => cells.set(at, Datum::Null),
                        }
                    }
                })
            };
            let columns = (0..fields.len()).map(column).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(parts.clone(), columns, nulls, values.len()).map_err(invalid)?)
        }
        _ => return Err(Error::internal(format_args!("{data_type} as Arrow's {arrow}"))),
    })
}

/// `fill` must set `count` cells, to values that outlive the call.
fn child(
    count: usize,
    data_type: &DataType,
    field: &FieldRef,
    recycler: Option<&Recycler>,
    fill: impl FnOnce(&mut TypeCells),
) -> Result<ArrayRef> {
    let budget = recycler.map_or_else(Budget::unlimited, Recycler::budget);
    let (mut cells, format) = (TypeCells::new(data_type, count, &budget)?, Format::of_type(data_type, true));
    fill(&mut cells);
    // SAFETY: these are cells of the type, and what they view is still there.
    to_array_in(unsafe { Cells::new(&format, cells.bytes()) }, data_type, field.data_type(), recycler)
}

impl<'a> Cells<'a> {
    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        let valid = self.format().nullable.then(|| match self.format().domain {
            Domain::Bytes { .. } => {
                let cells = cast_slice::<u8, i128>(self.bytes());
                BooleanBuffer::collect_bool(self.rows(), |row| cells[row] >= 0)
            }
            _ => with_lane!(self.format().cell().width, T => {
                let (cells, null) = (cast_slice::<u8, T>(self.bytes()), T::wrap(null_cell(self.format())));
                BooleanBuffer::collect_bool(self.rows(), |row| cells[row] != null)
            }),
        });
        valid.map(NullBuffer::new).filter(|nulls| nulls.null_count() > 0)
    }

    fn write_numbers<T: Pod>(&self, values: &mut [T]) {
        let (target, width) = (cast_slice_mut(values), size_of::<T>());
        match self.format().domain {
            Domain::Int(_) => rebase(self.format().cell(), false, self.bytes(), Cell { width, base: 0 }, target),
            _ => {
                let domain = if width == size_of::<f32>() { Domain::Float } else { Domain::Double };
                recode(self.format(), self.bytes(), &Format { domain, nullable: self.format().nullable }, target)
            }
        }
    }

    fn primitive<T: ArrowPrimitiveType<Native: Pod>>(
        &self,
        arrow: &Arrow,
        recycler: Option<&Recycler>,
    ) -> Result<ArrayRef> {
        let nulls = self.nulls();
        let values = filled(recycler, self.rows(), |values: &mut [T::Native]| {
            self.write_numbers(values);
            if let Some(nulls) = &nulls {
                (!nulls.inner()).set_indices().for_each(|row| values[row] = T::Native::default());
            }
        })?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values, nulls).with_data_type(arrow.clone())))
    }

    fn binary(&self, recycler: Option<&Recycler>) -> Result<BinaryArray> {
        let (values, mut end) = (self.values(), 0);
        let offsets = filled(recycler, values.len() + 1, |offsets: &mut [i32]| {
            offsets[0] = 0;
            for (offset, value) in offsets[1..].iter_mut().zip(&values) {
                end += value.map_or(0, <[u8]>::len);
                *offset = end as i32;
            }
        })?;
        check_offset(end)?;
        let heap = filled(recycler, end, |heap: &mut [u8]| {
            for (value, start) in values.iter().zip(offsets.iter()) {
                let value = value.unwrap_or_default();
                copy_short(value, &mut heap[*start as usize..][..value.len()]);
            }
        })?;
        // SAFETY: they are running totals of lengths, whose last fits.
        let offsets = unsafe { OffsetBuffer::new_unchecked(offsets) };
        BinaryArray::try_new(offsets, heap.into_inner(), self.nulls()).map_err(invalid)
    }
}

fn check_offset(end: usize) -> Result<()> {
    if end > i32::MAX as usize {
        bail!("EXCEED_LIMIT_LENGTH", "A column of one Arrow batch cannot hold more than {} bytes or items.", i32::MAX);
    }
    Ok(())
}

/// Each invalid sequence becomes the replacement character.
fn to_text(binary: BinaryArray) -> Result<StringArray> {
    if binary.values().is_ascii() {
        let (offsets, heap, nulls) = binary.into_parts();
        // SAFETY: the parts are those of a valid array, and any run of ASCII is UTF-8.
        return Ok(unsafe { StringArray::new_unchecked(offsets, heap, nulls) });
    }
    StringArray::try_from_binary(binary.clone()).or_else(|_| {
        let repaired: Vec<_> = binary.iter().map(|value| value.map(String::from_utf8_lossy)).collect();
        check_offset(repaired.iter().flatten().map(|text| text.len()).sum())?;
        Ok(repaired.into_iter().collect())
    })
}

fn to_month_day_nano(interval: &[u8]) -> Result<IntervalMonthDayNano> {
    let CalendarInterval { months, days, micros } = CalendarInterval::from_bytes(interval);
    let Some(nanos) = micros.checked_mul(1000) else {
        bail!("ARITHMETIC_OVERFLOW", "An interval's microseconds overflow Arrow's nanoseconds.");
    };
    Ok(IntervalMonthDayNano::new(months, days, nanos))
}
