//! A host's Arrow structs, checked before the `arrow` crate follows their pointers and lengths, which it takes on trust.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader};
use arrow_array::{cast::AsArray, downcast_primitive_array, make_array};
use arrow_schema::{ArrowError, DataType, Schema};
use smallvec::SmallVec;

type Checked<T = ()> = Result<T, ArrowError>;

const MOST_DEPTH: usize = 128;
/// No sum or product of lengths that are below this overflows.
const LENGTHS: std::ops::Range<i64> = 0..1 << 40;

#[repr(C)]
struct RawSchema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    child_count: i64,
    children: *const *const RawSchema,
    dictionary: *const RawSchema,
}

#[repr(C)]
struct RawArray {
    length: i64,
    null_count: i64,
    offset: i64,
    buffer_count: i64,
    child_count: i64,
    buffers: *const *const c_void,
    children: *const *const RawArray,
    dictionary: *const RawArray,
    release: Option<extern "C" fn(&mut RawArray)>,
    private_data: *const c_void,
}

impl RawArray {
    /// Without NULLs, and owning nothing.
    fn borrowed(rows: usize, buffers: &[*const c_void], children: &[*const RawArray]) -> Self {
        extern "C" fn release(array: &mut RawArray) {
            array.release = None;
        }
        Self {
            length: rows as i64,
            null_count: 0,
            offset: 0,
            buffer_count: buffers.len() as i64,
            child_count: children.len() as i64,
            buffers: buffers.as_ptr(),
            children: children.as_ptr(),
            dictionary: ptr::null(),
            release: Some(release),
            private_data: ptr::null(),
        }
    }
}

/// Shows `read` a batch of numbers without NULLs in place. An export would take longer than most functions of it.
pub fn lend_numbers<T>(batch: &RecordBatch, read: impl FnOnce(&FFI_ArrowArray) -> T) -> Option<T> {
    let buffers = |array: &ArrayRef| {
        let values = downcast_primitive_array!(array => array.values().as_ptr().cast(), _ => return None);
        array.nulls().is_none().then_some([ptr::null(), values])
    };
    let buffers: SmallVec<[_; 8]> = batch.columns().iter().map(buffers).collect::<Option<_>>()?;
    let columns: SmallVec<[_; 8]> = buffers.iter().map(|own| RawArray::borrowed(batch.num_rows(), own, &[])).collect();
    let (children, no_nulls): (SmallVec<[_; 8]>, _) = (columns.iter().map(ptr::from_ref).collect(), [ptr::null()]);
    let all = RawArray::borrowed(batch.num_rows(), &no_nulls, &children);
    // SAFETY: both structs are the C interface's, and all that this one points to outlives the call.
    Some(read(unsafe { &*ptr::from_ref(&all).cast() }))
}

fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(ArrowError::CDataInterface(fault.into())) }
}

/// # Safety
/// `start` must be NULL, or hold `count` items if that is not negative.
unsafe fn list<'a, T>(start: *const T, count: i64) -> Checked<&'a [T]> {
    require(count == 0 || LENGTHS.contains(&count) && !start.is_null(), "a list of children or buffers is missing")?;
    // SAFETY: by the caller's word.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count as usize) } })
}

/// # Safety
/// Each pointer under `schema` must be NULL, or lead to what the C interface says.
unsafe fn check_schema(schema: *const RawSchema, depth: usize) -> Checked {
    require(!schema.is_null() && depth < MOST_DEPTH, "a schema is NULL or nested too deeply")?;
    // SAFETY: by the caller's word, and each pointer is followed only if it is not NULL.
    unsafe {
        let RawSchema { format, name, child_count, children, dictionary, .. } = *schema;
        let is_text = |text| CStr::from_ptr(text).to_str().is_ok();
        require(
            !format.is_null() && is_text(format) && (name.is_null() || is_text(name)),
            "a format or name is no text",
        )?;
        let needs_child =
            matches!(CStr::from_ptr(format).to_bytes(), [b'+', b'l' | b'L' | b'w' | b'm' | b'v' | b'r', ..]);
        require(child_count > 0 || !needs_child, "a nested type has no child")?;
        let parts = list(children, child_count)?.iter().copied().chain((!dictionary.is_null()).then_some(dictionary));
        parts.into_iter().try_for_each(|part| check_schema(part, depth + 1))
    }
}

/// # Safety
/// As for [`check_schema`], and each buffer must be as long as its array says.
unsafe fn check_array(array: *const RawArray, data_type: &DataType) -> Checked {
    require(!array.is_null(), "an array is NULL")?;
    // SAFETY: by the caller's word, and each pointer is followed only if it is not NULL.
    unsafe {
        let RawArray { length, offset, buffer_count, child_count, buffers, children, dictionary, .. } = *array;
        require(LENGTHS.contains(&length) && LENGTHS.contains(&offset), "a length or offset is out of range")?;
        let (layout, buffers) = (arrow_data::layout(data_type), list(buffers, buffer_count)?);
        let least = layout.buffers.len() + usize::from(layout.can_contain_null_mask) + usize::from(layout.variadic);
        let is_open = layout.variadic || *data_type == DataType::Null;
        require(
            buffers.len() == least || is_open && buffers.len() > least,
            "an array has the wrong number of buffers",
        )?;
        let end = (offset + length) as usize;
        let sizes = match data_type {
            DataType::Utf8 | DataType::Binary if !buffers[1].is_null() && end > 0 => {
                vec![buffers[1].cast::<i32>().add(end).read_unaligned().into()]
            }
            DataType::LargeUtf8 | DataType::LargeBinary if !buffers[1].is_null() && end > 0 => {
                vec![buffers[1].cast::<i64>().add(end).read_unaligned()]
            }
            _ if layout.variadic => list(buffers[buffers.len() - 1].cast(), buffer_count - least as i64)?.to_vec(),
            _ => Vec::new(),
        };
        require(sizes.iter().all(|size| LENGTHS.contains(size)), "the size of a string column is out of range")?;
        let types = match data_type {
            DataType::Struct(fields) => fields.iter().collect(),
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => vec![item],
            DataType::Map(entry, _) => vec![entry],
            DataType::Dictionary(_, values) => return check_array(dictionary, values),
            _ => Vec::new(),
        };
        let children = list(children, child_count)?;
        require(
            children.len() == types.len(),
            "an array has the wrong number of children, or a type that Sinter lacks",
        )?;
        children.iter().zip(types).try_for_each(|(child, field)| check_array(*child, field.data_type()))
    }
}

/// The array with its structure checked, but not yet its offsets, keys and text.
pub fn import_array(array: FFI_ArrowArray, data_type: &DataType) -> Checked<ArrayRef> {
    // SAFETY: the raw struct is the start of the C interface's, and the header asks for an array of this type.
    let data = unsafe {
        check_array(ptr::from_ref(&array).cast(), data_type)?;
        from_ffi_and_data_type(array, data_type.clone())?
    };
    data.validate().map(|()| make_array(data))
}

/// Calls one of the stream's functions.
fn call<T>(
    stream: &mut FFI_ArrowArrayStream,
    function: Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> i32>,
    mut out: T,
) -> Checked<T> {
    let unusable = || ArrowError::CDataInterface("the stream is released, or lacks a function".into());
    let function = function.filter(|_| stream.release().is_some()).ok_or_else(unusable)?;
    // SAFETY: the stream is not released, and its last error is NULL or text.
    unsafe {
        let code = function(stream, &mut out);
        if code == 0 {
            return Ok(out);
        }
        let message = stream.get_last_error().map(|last_error| last_error(stream)).filter(|text| !text.is_null());
        let message = message.map_or_else(Default::default, |text| CStr::from_ptr(text).to_string_lossy());
        Err(ArrowError::CDataInterface(format!("the stream failed with code {code}. {message}")))
    }
}

pub fn import_stream(mut stream: FFI_ArrowArrayStream) -> Checked<impl RecordBatchReader> {
    let (get_schema, get_next) = (stream.get_schema(), stream.get_next());
    let schema = call(&mut stream, get_schema, FFI_ArrowSchema::empty())?;
    // SAFETY: the raw struct is the start of the C interface's.
    unsafe { check_schema(ptr::from_ref(&schema).cast(), 0) }?;
    let schema = Arc::new(Schema::try_from(&schema)?);
    let (own, row_type) = (Arc::clone(&schema), DataType::Struct(schema.fields().clone()));
    let mut next = move || {
        let array = call(&mut stream, get_next, FFI_ArrowArray::empty())?;
        if array.is_released() {
            return Ok(None);
        }
        let rows = import_array(array, &row_type)?;
        require(rows.null_count() == 0, "a whole row is NULL")?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        RecordBatch::try_new_with_options(Arc::clone(&own), rows.as_struct().columns().into(), &options).map(Some)
    };
    Ok(RecordBatchIterator::new(std::iter::from_fn(move || next().transpose()), schema))
}
