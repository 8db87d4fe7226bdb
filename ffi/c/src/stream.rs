//! Arrow C streams. The `arrow` crate's own exporter would reword messages and let panics through.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{self, NonNull};

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, StructArray};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use engine::{DataFrame, Error, Result, Session};
use sinter_core::with_stack_for;

use crate::error::c_string;
use crate::{argument, foreign};

/// The `arrow` crate recurses through types, and the deepest take it this much.
const ARROW_STACK: usize = 400 << 10;

struct State {
    schema: SchemaRef,
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    /// Once set, every later `get_next` fails too, so that a short result never passes for a whole one.
    failure: Option<(c_int, CString)>,
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new("INVALID_ARROW_DATA", format!("Cannot read the Arrow stream: {cause}"))
}

/// The `arrow` crate panics on some malformed input.
pub fn catching<T>(read: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    Error::catch(|| Ok(read())).map_err(|panic| malformed(panic.message()))?.map_err(malformed)
}

/// Moves a caller's stream, which is left released.
pub fn take(stream: Option<&mut FFI_ArrowArrayStream>) -> Option<FFI_ArrowArrayStream> {
    stream.map(|stream| std::mem::replace(stream, FFI_ArrowArrayStream::empty()))
}

pub fn import(stream: FFI_ArrowArrayStream) -> Result<impl RecordBatchReader> {
    catching(|| foreign::import_stream(stream))
}

/// Checks offsets, keys and text, which the C interface takes on trust.
pub fn validate(arrays: &[ArrayRef]) -> Result<()> {
    catching(|| arrays.iter().try_for_each(|array| validate_array(array)))
}

fn validate_array(array: &dyn Array) -> Result<(), ArrowError> {
    let data = array.to_data();
    let Some(texts) = array.as_string_opt::<i32>() else { return data.validate_full() };
    // The `arrow` crate would check all of a heap for each slice of it.
    data.validate().and_then(|()| data.validate_nulls())?;
    let (offsets, invalid) = (texts.value_offsets(), |what: &str| Err(ArrowError::InvalidArgumentError(what.into())));
    if !offsets.windows(2).fold(true, |ascends, pair| ascends & (pair[0] <= pair[1])) {
        return invalid("the offsets of a string column fall");
    }
    let bytes = &texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize];
    let is_whole = |text: &str| offsets.iter().all(|offset| text.is_char_boundary((offset - offsets[0]) as usize));
    if bytes.is_ascii() || str::from_utf8(bytes).is_ok_and(is_whole) {
        Ok(())
    } else {
        invalid("a string is not UTF-8")
    }
}

pub fn read_all(reader: impl RecordBatchReader) -> Result<Vec<RecordBatch>> {
    let batches: Vec<_> = catching(|| reader.collect())?;
    batches.iter().try_for_each(|batch: &RecordBatch| validate(batch.columns())).map(|()| batches)
}

pub fn view(session: &Session, reader: impl RecordBatchReader) -> Result<DataFrame> {
    session.view_arrow(&reader.schema(), &read_all(reader)?)
}

pub fn copy(session: &Session, reader: impl RecordBatchReader) -> Result<DataFrame> {
    session.from_arrow(&reader.schema(), &read_all(reader)?)
}

pub fn export_schema(schema: &Schema) -> Result<FFI_ArrowSchema> {
    with_stack_for(ARROW_STACK, || schema.try_into())
        .map_err(|error| Error::unsupported(format_args!("these columns in Arrow's C interface ({error})")))
}

pub fn export_batch(batch: RecordBatch) -> FFI_ArrowArray {
    with_stack_for(ARROW_STACK, || FFI_ArrowArray::new(&StructArray::from(batch).into_data()))
}

pub fn export(
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> FFI_ArrowArrayStream {
    let state = Box::into_raw(Box::new(State { schema, batches: Box::new(batches), failure: None }));
    // SAFETY: the callbacks below follow the stream interface, and expect this private data.
    unsafe {
        FFI_ArrowArrayStream::new_unchecked(
            Some(get_schema),
            Some(get_next),
            Some(get_last_error),
            Some(release),
            state.cast(),
        )
    }
}

/// # Safety
/// `stream` must come from [`export`], not be released, and be in use by no other thread.
unsafe fn state<'a>(stream: *mut FFI_ArrowArrayStream) -> &'a mut State {
    // SAFETY: by the caller's word.
    unsafe { &mut *(*stream).private_data().cast() }
}

impl State {
    /// # Safety
    /// `out` must be NULL or writable.
    unsafe fn answer<T>(&mut self, out: *mut T, produce: impl FnOnce(&mut Self) -> Result<T>) -> c_int {
        let result = argument::required(NonNull::new(out), "out").and_then(|_| Error::catch(|| produce(self)));
        match result {
            Ok(value) => {
                // SAFETY: by the caller's word.
                unsafe { out.write(value) };
                0
            }
            Err(error) => {
                let code = if error.condition() == "UNABLE_TO_ACQUIRE_MEMORY" { libc::ENOMEM } else { libc::EIO };
                self.failure = Some((code, c_string(&error.to_string())));
                code
            }
        }
    }
}

unsafe extern "C" fn get_schema(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowSchema) -> c_int {
    let produce = |state: &mut State| export_schema(&state.schema);
    // SAFETY: the stream interface demands both of the consumer.
    unsafe { state(stream).answer(out, produce) }
}

unsafe extern "C" fn get_next(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowArray) -> c_int {
    let produce = |state: &mut State| {
        let batch = state.batches.next().transpose()?;
        Ok(batch.map_or_else(FFI_ArrowArray::empty, export_batch))
    };
    // SAFETY: the stream interface demands both of the consumer.
    unsafe {
        let state = state(stream);
        match state.failure {
            Some((code, _)) => code,
            None => state.answer(out, produce),
        }
    }
}

unsafe extern "C" fn get_last_error(stream: *mut FFI_ArrowArrayStream) -> *const c_char {
    // SAFETY: the stream interface demands it of the consumer.
    unsafe { state(stream) }.failure.as_ref().map_or(ptr::null(), |(_, message)| message.as_ptr())
}

unsafe extern "C" fn release(stream: *mut FFI_ArrowArrayStream) {
    // SAFETY: the consumer releases a stream once. `write` marks it as released without calling this again.
    unsafe {
        argument::free(Box::from_raw((*stream).private_data().cast::<State>()));
        stream.write(FFI_ArrowArrayStream::empty());
    }
}
