//! Arrow arrays as batches.

use std::slice::from_ref;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType as Arrow, IntervalUnit, TimeUnit};
use sinter_core::memory::{Arena, Budget, Buffer};
use sinter_core::nested::{CalendarInterval, Level};
use sinter_core::{Batch, Column, DataType, Datum, Domain, Error, Field, Format, Repr, Result, Schema, View, bail};

use super::types::from_arrow_type;
use crate::ColumnBuilder;
use crate::cells::view_cell;

const MILLIS_PER_DAY: i64 = 86_400_000;

/// Copies the rows. `schema` must be [`from_arrow_schema`](super::from_arrow_schema) of the batch's.
pub fn from_record_batch(batch: &RecordBatch, schema: &Schema, budget: &Budget) -> Result<Batch> {
    check_width(batch, schema)?;
    let columns =
        batch.columns().iter().zip(schema.iter()).map(|(array, field)| to_checked_column(array, field, budget));
    Ok(Batch { rows: batch.num_rows(), columns: columns.collect::<Result<_>>()? })
}

pub(super) fn check_width(batch: &RecordBatch, schema: &Schema) -> Result<()> {
    if batch.num_columns() != schema.len() {
        bail!("ARROW_TYPE_MISMATCH", "Expected {} Arrow columns, but got {}.", schema.len(), batch.num_columns());
    }
    Ok(())
}

pub(super) fn check_type(array: &dyn Array, field: &Field) -> Result<()> {
    let found = from_arrow_type(array.data_type())?;
    if found != field.data_type && found.to_string() != field.data_type.to_string() {
        bail!("ARROW_TYPE_MISMATCH", "Expected {} for `{}`, but got {found}.", field.data_type, field.name);
    }
    Ok(())
}

pub(super) fn to_checked_column(array: &dyn Array, field: &Field, budget: &Budget) -> Result<Column> {
    check_type(array, field)?;
    to_column(array, &field.data_type, budget)
}

fn to_column(array: &dyn Array, data_type: &DataType, budget: &Budget) -> Result<Column> {
    let mut builder = ColumnBuilder::with_capacity(data_type, array.len(), budget)?;
    let nulls = array.logical_nulls();
    // Pushes each row by calling `push_row`, unless the row is NULL.
    let mut each = |push_row: &mut dyn FnMut(usize, &mut ColumnBuilder) -> Result<()>| {
        (0..array.len()).try_for_each(|row| match &nulls {
            Some(nulls) if nulls.is_null(row) => builder.push(Datum::Null),
            _ => push_row(row, &mut builder),
        })
    };
    let (range, repr) = (data_type.range(), data_type.repr());
    let exact = |value: Option<i128>| match value.filter(|value| range.is_some_and(|range| range.contains(*value))) {
        Some(value) if repr == Repr::Decimal => Ok(Datum::Decimal(value)),
        Some(value) => Ok(Datum::Int(value as i64)),
        None => {
            bail!("NUMERIC_VALUE_OUT_OF_RANGE", "An Arrow {} cannot be held exactly as {data_type}.", array.data_type())
        }
    };
    macro_rules! exact {
        ($arrow:ty) => {
            exact!($arrow, |value| Some(i128::from(value)))
        };
        ($arrow:ty, $convert:expr) => {{
            let values = array.as_primitive::<$arrow>().values();
            each(&mut |row, builder| builder.push(exact($convert(values[row]))?))
        }};
    }
    macro_rules! each {
        ($values:expr, $datum:expr) => {{
            let values = $values;
            each(&mut |row, builder| builder.push($datum(values.value(row))))
        }};
    }
    fn text(value: &str) -> Datum<'_> {
        Datum::Bytes(value.as_bytes())
    }
    let micros = |unit: TimeUnit| move |value: i64| to_micros(value, unit);
    match array.data_type() {
        Arrow::Null => each(&mut |_, builder| builder.push(Datum::Null)),
        Arrow::Boolean => each!(array.as_boolean(), Datum::from),
        Arrow::Int8 => exact!(Int8Type),
        Arrow::Int16 => exact!(Int16Type),
        Arrow::Int32 => exact!(Int32Type),
        Arrow::Int64 => exact!(Int64Type),
        Arrow::UInt8 => exact!(UInt8Type),
        Arrow::UInt16 => exact!(UInt16Type),
        Arrow::UInt32 => exact!(UInt32Type),
        Arrow::UInt64 => exact!(UInt64Type),
        Arrow::Decimal32(..) => exact!(Decimal32Type),
        Arrow::Decimal64(..) => exact!(Decimal64Type),
        Arrow::Decimal128(..) => exact!(Decimal128Type, Some),
        Arrow::Decimal256(..) => exact!(Decimal256Type, arrow_buffer::i256::to_i128),
        Arrow::Date32 => exact!(Date32Type),
        Arrow::Date64 => exact!(Date64Type, |millis: i64| Some(millis.div_euclid(MILLIS_PER_DAY).into())),
        Arrow::Timestamp(unit @ TimeUnit::Second, _) => exact!(TimestampSecondType, micros(*unit)),
        Arrow::Timestamp(unit @ TimeUnit::Millisecond, _) => exact!(TimestampMillisecondType, micros(*unit)),
        Arrow::Timestamp(TimeUnit::Microsecond, _) => exact!(TimestampMicrosecondType),
        Arrow::Timestamp(unit, _) => exact!(TimestampNanosecondType, micros(*unit)),
        Arrow::Duration(unit @ TimeUnit::Second) => exact!(DurationSecondType, micros(*unit)),
        Arrow::Duration(unit @ TimeUnit::Millisecond) => exact!(DurationMillisecondType, micros(*unit)),
        Arrow::Duration(TimeUnit::Microsecond) => exact!(DurationMicrosecondType),
        Arrow::Duration(unit) => exact!(DurationNanosecondType, micros(*unit)),
        Arrow::Interval(IntervalUnit::YearMonth) => exact!(IntervalYearMonthType),
        Arrow::Interval(IntervalUnit::MonthDayNano) => each(&mut |row, builder| {
            let value = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            let interval =
                CalendarInterval { months: value.months, days: value.days, micros: value.nanoseconds / 1000 };
            builder.push(Datum::Bytes(&interval.to_bytes()))
        }),
        Arrow::Float16 => each!(array.as_primitive::<Float16Type>(), |value| Datum::Float(f64::from(value))),
        Arrow::Float32 => each!(array.as_primitive::<Float32Type>(), |value| Datum::Float(f64::from(value))),
        Arrow::Float64 => each!(array.as_primitive::<Float64Type>(), Datum::Float),
        Arrow::Utf8 => each!(array.as_string::<i32>(), text),
        Arrow::LargeUtf8 => each!(array.as_string::<i64>(), text),
        Arrow::Utf8View => each!(array.as_string_view(), text),
        Arrow::Binary => each!(array.as_binary::<i32>(), Datum::Bytes),
        Arrow::LargeBinary => each!(array.as_binary::<i64>(), Datum::Bytes),
        Arrow::BinaryView => each!(array.as_binary_view(), Datum::Bytes),
        Arrow::FixedSizeBinary(_) => each!(array.as_fixed_size_binary(), Datum::Bytes),
        Arrow::Dictionary(..) => {
            let array = array.as_any_dictionary();
            let entries = to_batch(array.values(), data_type, budget)?;
            let keys = if entries.rows == 0 { Vec::new() } else { array.normalized_keys() };
            each(&mut |row, builder| builder.push(entries.get(keys[row], 0, repr)))
        }
        _ => return Children::new(array, data_type, budget)?.assemble(array, data_type, budget),
    }?;
    builder.finish()
}

/// The items of a nested array: its elements, its keys and values, or its fields.
struct Children {
    columns: Vec<Batch>,
    /// Where each row's items start among them, and where the last row's end.
    offsets: Vec<usize>,
}

impl Children {
    fn new(array: &dyn Array, data_type: &DataType, budget: &Budget) -> Result<Self> {
        fn widened<O: ArrowNativeType>(offsets: &[O]) -> Vec<usize> {
            offsets.iter().map(|offset| offset.as_usize()).collect()
        }
        let every = |step: usize| (0..=array.len()).map(|row| row * step).collect();
        let (arrays, offsets): (&[ArrayRef], Vec<usize>) = match array.data_type() {
            Arrow::List(_) => (from_ref(array.as_list::<i32>().values()), widened(array.as_list::<i32>().offsets())),
            Arrow::LargeList(_) => {
                (from_ref(array.as_list::<i64>().values()), widened(array.as_list::<i64>().offsets()))
            }
            Arrow::FixedSizeList(_, len) => (from_ref(array.as_fixed_size_list().values()), every(*len as usize)),
            Arrow::Map(..) => (array.as_map().entries().columns(), widened(array.as_map().offsets())),
            Arrow::Struct(_) => (array.as_struct().columns(), every(1)),
            other => return Err(Error::unsupported(format_args!("the Arrow type {other}"))),
        };
        let types: Vec<&DataType> = match data_type {
            DataType::Array(element, _) => vec![element],
            DataType::Map(key, value, _) => vec![key, value],
            DataType::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
            _ => Vec::new(),
        };
        // A slice of a long array shares its children, of which it needs only a part.
        let (start, end) = (offsets[0], offsets[array.len()]);
        let columns = arrays
            .iter()
            .zip(types)
            .map(|(items, data_type)| to_batch(&items.slice(start, end - start), data_type, budget));
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            offsets: offsets.iter().map(|offset| offset - start).collect(),
        })
    }

    fn assemble(self, array: &dyn Array, data_type: &DataType, budget: &Budget) -> Result<Column> {
        let nulls: Vec<_> = (0..array.len()).map(|row| array.is_null(row)).collect();
        let items = |child: usize, data_type: &DataType| {
            let (batch, repr) = (&self.columns[child], data_type.repr());
            let (column, cell) = (&batch.columns[0], batch.columns[0].format().cell());
            // SAFETY: the batch has a cell for each item, and owns what they view.
            let get =
                |item: usize| unsafe { column.format().read_in(cell, &column.cells()[item * cell.width..], repr) };
            let nulls: Vec<_> = (0..batch.rows).map(|item| column.format().nullable && get(item).is_null()).collect();
            let present: Vec<_> = (0..batch.rows).filter(|item| !nulls[*item]).collect();
            Level::of_values(data_type, nulls, present.into_iter().map(get))
        };
        let level = match data_type {
            DataType::Array(element, _) => Level::of_arrays(nulls, self.offsets.clone(), items(0, element)),
            DataType::Map(key, value, _) => match items(0, key) {
                keys if keys.has_null() => bail!("NULL_MAP_KEY", "An Arrow map has a NULL key."),
                keys => Level::of_maps(nulls, self.offsets.clone(), keys, items(1, value)),
            },
            DataType::Struct(fields) => Level::of_structs(
                nulls,
                fields.iter().enumerate().map(|(at, field)| items(at, &field.data_type)).collect(),
            ),
            _ => None,
        };
        let level = level.ok_or_else(|| Error::internal(format_args!("the children of an Arrow {data_type}")))?;
        let (mut cells, mut values) = (Buffer::new(budget, array.len() * size_of::<View>())?, Arena::new(budget));
        level.assemble(0..array.len(), &mut values, |row, view| cells.items_mut()[row] = view_cell(view))?;
        let format = Format { domain: Domain::Bytes { stable: true }, nullable: level.has_null() };
        // SAFETY: each row has a view into the arena, or is NULL.
        Ok(unsafe { Column::new(format, cells, Arc::new(values)) })
    }
}

/// A batch of one column.
fn to_batch(array: &dyn Array, data_type: &DataType, budget: &Budget) -> Result<Batch> {
    let column = sinter_core::with_stack(|| to_column(array, data_type, budget))?;
    Ok(Batch { rows: array.len(), columns: vec![column] })
}

/// `None` if the value has a part finer than a microsecond.
fn to_micros(value: i64, unit: TimeUnit) -> Option<i128> {
    let value = i128::from(value);
    match unit {
        TimeUnit::Second => Some(value * 1_000_000),
        TimeUnit::Millisecond => Some(value * 1000),
        TimeUnit::Microsecond => Some(value),
        TimeUnit::Nanosecond => (value % 1000 == 0).then_some(value / 1000),
    }
}
