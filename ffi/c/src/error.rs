//! Errors as C sees them.

use std::ffi::{CString, c_char};
use std::ptr;

use engine::{Error, Result};

use crate::argument;

/// Why a call failed. Immutable, so any thread may read it.
pub struct SinterError {
    message: CString,
    condition: CString,
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of an entry point, so that no panic reaches C.
pub fn guard(body: impl FnOnce() -> Result<()>) -> *mut SinterError {
    let Err(error) = Error::catch(body) else { return ptr::null_mut() };
    Box::into_raw(Box::new(SinterError { message: c_string(&error.to_string()), condition: c_string(error.condition()) }))
}

/// The message, which starts with Spark's error condition in brackets. It lives as long as `error`.
///
/// # Safety
/// `error` must be valid, or NULL for an empty text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_error_message(error: *const SinterError) -> *const c_char {
    // SAFETY: by the caller's word.
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// Spark's error condition alone, such as "DIVIDE_BY_ZERO". It lives as long as `error`.
///
/// # Safety
/// `error` must be valid, or NULL for an empty text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_error_condition(error: *const SinterError) -> *const c_char {
    // SAFETY: by the caller's word.
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.condition.as_ptr())
}

/// Frees an error.
///
/// # Safety
/// `error` must be valid or NULL, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_error_free(error: *mut SinterError) {
    // SAFETY: by the caller's word.
    unsafe { argument::free(error) }
}
