//! The host's functions in SQL.

use std::ffi::c_void;
use std::ptr;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::make_array;
use arrow_buffer::MutableBuffer;
use arrow_data::ArrayData;
use bumpalo::Bump;
use engine::{Arguments, DataType, Datum, Field, Result, Udf};
use sinter_core::memory::Buffer;
use smallvec::SmallVec;

use crate::argument::{HostData, Text, Texts, invalid, required};
use crate::error::{SinterError, guard, outcome};
use crate::session::{SinterSession, usable};
use crate::value::SinterValue;
use crate::{foreign, stream};

/// The function is given the rows of a whole group or window frame, perhaps none, rather than one row.
pub const SINTER_AGGREGATE: u32 = 1;
/// The function runs just once for each row. Otherwise it may run more or less often.
pub const SINTER_NONDETERMINISTIC: u32 = 2;

/// Takes the result of one call of a function.
pub struct SinterResult<'a, 't> {
    arena: &'a Bump,
    data_type: &'t DataType,
    value: Datum<'a>,
}

/// A function's body. It is given the arguments of `rows` rows, one row after another, and NULLs too. It calls
/// `sinter_return`, or else gives NULL. An error that it returns fails the query. The pointers last for the call.
pub type SinterFunction = Option<
    extern "C" fn(
        data: *mut c_void,
        arguments: *const SinterValue,
        rows: usize,
        result: &mut SinterResult<'_, '_>,
    ) -> Option<Box<SinterError>>,
>;

/// Lets SQL call `function` by `name`, from inside the query's generated code. `parameters` lists SQL types, which the
/// arguments are cast to. `result` is a type that is not nested. `flags` are SINTER_AGGREGATE, SINTER_NONDETERMINISTIC,
/// both or 0.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_register(
    session: Option<&SinterSession>,
    name: Text,
    parameters: Texts,
    result: Text,
    flags: u32,
    function: SinterFunction,
    data: *mut c_void,
    release: Option<extern "C" fn(data: *mut c_void)>,
) -> Option<Box<SinterError>> {
    let data = HostData { pointer: data, release };
    register(session, name, parameters, result, flags, move |parameters, data_type| {
        let (function, aggregates) = (required(function, "function")?, flags & SINTER_AGGREGATE != 0);
        let udf = Udf::untyped(parameters, data_type.clone(), move |arena, arguments| {
            let (mut values, mut rows, data) = (SmallVec::<[SinterValue; 8]>::new(), 0, &data);
            let mut add = |row: Arguments<'_, '_>| {
                values.extend(row.values().map(SinterValue::of));
                rows += 1;
                Ok(())
            };
            if aggregates { arguments.for_each_row(add) } else { add(arguments) }?;
            let mut result = SinterResult { arena, data_type: &data_type, value: Datum::Null };
            outcome(function(data.pointer, values.as_ptr(), rows, &mut result)).map(|()| result.value)
        })?;
        Ok(if aggregates { udf.untyped_aggregate() } else { udf })
    })
}

fn register(
    session: Option<&SinterSession>,
    name: Text,
    parameters: Texts,
    result: Text,
    flags: u32,
    define: impl FnOnce(&[DataType], DataType) -> Result<Udf>,
) -> Option<Box<SinterError>> {
    guard(move || {
        if flags & !(SINTER_AGGREGATE | SINTER_NONDETERMINISTIC) != 0 {
            return Err(invalid(format!("{flags} is not a set of known flags.")));
        }
        let parameters = parameters.get("parameters")?.into_iter().map(engine::parse_data_type);
        let udf = define(&parameters.collect::<Result<Vec<_>>>()?, engine::parse_data_type(result.get("result")?)?)?;
        let udf = if flags & SINTER_NONDETERMINISTIC != 0 { udf.nondeterministic() } else { udf };
        usable(session)?.register(name.get("name")?, &udf)
    })
}

/// Takes the results of one batch, in Arrow's layout.
#[repr(C)]
pub struct SinterBatchResult {
    /// If the type is boolean or of a fixed width, room for a value for each row, all zero. Otherwise NULL.
    values: *mut c_void,
    /// A bit for each row of `values`, all set. To give NULL, clear it.
    validity: *mut u8,
    /// Released. For a result of any type, the function may store an array here, which Sinter takes instead.
    array: FFI_ArrowArray,
}

/// A function's body for up to 4,096 rows at once. `arguments` is a struct array with a child for each parameter, in the
/// types of `sinter_dataframe_to_arrow`, and every offset is 0. The pointers last for the call.
pub type SinterBatchFunction = Option<
    extern "C" fn(
        data: *mut c_void,
        arguments: &FFI_ArrowArray,
        result: &mut SinterBatchResult,
    ) -> Option<Box<SinterError>>,
>;

/// As `sinter_session_register`, for a scalar function of batches. `result` may be any type. The function may see rows
/// whose result is not used. In a few places, such as a join's condition, it is given one row at a time.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_register_batched(
    session: Option<&SinterSession>,
    name: Text,
    parameters: Texts,
    result: Text,
    flags: u32,
    function: SinterBatchFunction,
    data: *mut c_void,
    release: Option<extern "C" fn(data: *mut c_void)>,
) -> Option<Box<SinterError>> {
    let data = HostData { pointer: data, release };
    register(session, name, parameters, result, flags, move |parameters, data_type| {
        if flags & SINTER_AGGREGATE != 0 {
            return Err(invalid("An aggregate is registered with `sinter_session_register`."));
        }
        let (function, fields) = (required(function, "function")?, [Field::new("", data_type.clone(), true)].into());
        let arrow_type = engine::to_arrow_schema(&fields).field(0).data_type().clone();
        let bits =
            arrow_type.primitive_width().map(|bytes| 8 * bytes).or((data_type == DataType::Boolean).then_some(1));
        Ok(Udf::batched(parameters, data_type, move |batch| {
            let (rows, data) = (batch.num_rows(), &data);
            let mut values = MutableBuffer::from_len_zeroed((rows * bits.unwrap_or(0)).div_ceil(8) + Buffer::PADDING);
            let mut validity = vec![u8::MAX; rows.div_ceil(8)];
            let mut result = SinterBatchResult {
                values: bits.map_or(ptr::null_mut(), |_| values.as_mut_ptr().cast()),
                validity: validity.as_mut_ptr(),
                array: FFI_ArrowArray::empty(),
            };
            let mut call = |arguments: &FFI_ArrowArray| function(data.pointer, arguments, &mut result);
            outcome(
                foreign::lend_numbers(batch, &mut call).unwrap_or_else(|| call(&stream::export_batch(batch.clone()))),
            )?;
            if result.array.is_released() && bits.is_none() {
                return Err(invalid("The function stored no array."));
            }
            if result.array.is_released() {
                let nulls = (validity.iter().fold(u8::MAX, |all, bits| all & bits) != u8::MAX).then(|| validity.into());
                let own =
                    ArrayData::builder(arrow_type.clone()).len(rows).add_buffer(values.into()).null_bit_buffer(nulls);
                return stream::catching(|| own.align_buffers(true).build().map(make_array));
            }
            let array = stream::catching(|| foreign::import_array(result.array, &arrow_type))?;
            stream::validate(std::slice::from_ref(&array)).map(|()| array)
        }))
    })
}

/// Copies `value` as a function's result. It must be NULL, or of the kind and scale of the declared type.
#[unsafe(no_mangle)]
extern "C" fn sinter_return(
    result: Option<&mut SinterResult<'_, '_>>,
    value: Option<&SinterValue>,
) -> Option<Box<SinterError>> {
    guard(|| {
        let result = required(result, "result")?;
        result.value = match required(value, "value")?.to_datum(result.data_type)? {
            Datum::Null => Datum::Null,
            Datum::Int(value) => Datum::Int(value),
            Datum::Decimal(value) => Datum::Decimal(value),
            Datum::Float(value) => Datum::Float(value),
            Datum::Bytes(bytes) => Datum::Bytes(result.arena.alloc_slice_copy(bytes)),
        };
        Ok(())
    })
}
