//! Results as an Arrow C stream. The `arrow` crate's own exporter would reword messages and let panics through.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, StructArray};
use engine::{ArrowBatches, Error, Result};

use crate::argument;
use crate::error::c_string;

struct State {
    batches: ArrowBatches,
    /// Once set, every later `get_next` fails too, so that a short result never passes for a whole one.
    failure: Option<(c_int, CString)>,
}

pub fn export(batches: ArrowBatches) -> FFI_ArrowArrayStream {
    let state = Box::into_raw(Box::new(State { batches, failure: None }));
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
    unsafe fn answer<T>(&mut self, out: *mut T, produce: impl FnOnce(&mut ArrowBatches) -> Result<T>) -> c_int {
        let result = if out.is_null() { Err(argument::null("out")) } else { Error::catch(|| produce(&mut self.batches)) };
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
    let produce = |batches: &mut ArrowBatches| {
        FFI_ArrowSchema::try_from(&**batches.schema())
            .map_err(|error| Error::unsupported(format_args!("this result in Arrow's C interface ({error})")))
    };
    // SAFETY: the stream interface demands both of the consumer.
    unsafe { state(stream).answer(out, produce) }
}

unsafe extern "C" fn get_next(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowArray) -> c_int {
    let produce = |batches: &mut ArrowBatches| {
        let batch = batches.next().transpose()?;
        Ok(batch.map_or_else(FFI_ArrowArray::empty, |batch| FFI_ArrowArray::new(&StructArray::from(batch).into_data())))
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
        argument::free((*stream).private_data().cast::<State>());
        stream.write(FFI_ArrowArrayStream::empty());
    }
}
