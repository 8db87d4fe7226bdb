//! DataFrames and their results.

use std::ffi::c_char;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use engine::DataFrame;

use crate::error::{SinterError, guard};
use crate::{argument, stream};

/// An analysed query, or the result of a command. Immutable, so any number of threads may use it at once.
pub struct SinterDataFrame(pub(crate) DataFrame);

/// Starts the query and streams its rows. Each call runs it anew.
///
/// Errors that arise while rows are computed come from the stream's `get_next`, with their message in
/// `get_last_error`. One thread at a time may use the stream. It outlives the frame, and its arrays outlive it.
/// If this call fails, `out` is marked as released.
///
/// # Safety
/// `frame` must be valid, and `out` writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_dataframe_to_arrow(
    frame: *const SinterDataFrame,
    out: *mut FFI_ArrowArrayStream,
) -> *mut SinterError {
    guard(|| {
        if out.is_null() {
            return Err(argument::null("out"));
        }
        // SAFETY: by the caller's word. `write` reads nothing of what was there.
        unsafe {
            out.write(FFI_ArrowArrayStream::empty());
            out.write(stream::export(argument::shared(frame, "frame")?.0.to_arrow()?));
        }
        Ok(())
    })
}

/// Lets SQL read the frame under `name`, in place of any temporary view of that name.
///
/// # Safety
/// `frame` must be valid, and `name` must end in NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_dataframe_create_temp_view(
    frame: *const SinterDataFrame,
    name: *const c_char,
) -> *mut SinterError {
    // SAFETY: by the caller's word.
    guard(|| unsafe { argument::shared(frame, "frame")?.0.create_or_replace_temp_view(argument::text(name, "name")?) })
}

/// Frees a frame.
///
/// # Safety
/// `frame` must be valid or NULL, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_dataframe_free(frame: *mut SinterDataFrame) {
    // SAFETY: by the caller's word.
    unsafe { argument::free(frame) }
}
