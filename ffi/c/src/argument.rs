//! Checked views of what a C caller passes.

use std::ffi::{CStr, c_char};
use std::ptr;

use engine::{Error, Result};

pub fn null(name: &str) -> Error {
    Error::new("INVALID_PARAMETER_VALUE.NULL", format!("The argument `{name}` must not be NULL."))
}

/// # Safety
/// `handle` must be NULL, or valid for `'a`.
pub unsafe fn shared<'a, T>(handle: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: by the caller's word.
    unsafe { handle.as_ref() }.ok_or_else(|| null(name))
}

/// # Safety
/// `text` must be NULL, or end in NUL and be valid for `'a`.
pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    if text.is_null() {
        return Err(null(name));
    }
    // SAFETY: by the caller's word.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|error| {
        let valid = error.valid_up_to();
        Error::new("INVALID_UTF8_STRING", format!("The argument `{name}` is not UTF-8 after byte {valid}."))
    })
}

/// Stores a new handle in `*out`, or NULL if `create` fails.
///
/// # Safety
/// `out` must be NULL or writable.
pub unsafe fn hand_over<T>(out: *mut *mut T, create: impl FnOnce() -> Result<T>) -> Result<()> {
    if out.is_null() {
        return Err(null("out"));
    }
    // SAFETY: by the caller's word.
    unsafe {
        out.write(ptr::null_mut());
        out.write(Box::into_raw(Box::new(create()?)));
    }
    Ok(())
}

/// # Safety
/// `handle` must be NULL, or come from `Box::into_raw` and not be used again.
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: by the caller's word.
        let owned = unsafe { Box::from_raw(handle) };
        // A destructor has no way to report a panic, and must not pass it on.
        Error::catch(|| {
            drop(owned);
            Ok(())
        })
        .ok();
    }
}
