//! Errors as C sees them.

use std::ffi::{CString, c_char};

use engine::{Error, Result};

use crate::argument::{self, Text};

/// Why a call failed. Immutable.
pub struct SinterError {
    error: Error,
    message: CString,
    condition: CString,
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of an entry point, so that no panic reaches C.
#[inline]
pub fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<SinterError>> {
    let error = Error::catch(body).err()?;
    Some(Box::new(SinterError { message: c_string(&error.to_string()), condition: c_string(error.condition()), error }))
}

/// What a callback returned.
#[inline]
pub fn outcome(error: Option<Box<SinterError>>) -> Result<()> {
    error.map_or(Ok(()), |error| Err(error.error))
}

/// An error for a callback to return, with the condition FAILED_EXECUTE_UDF.
#[unsafe(no_mangle)]
extern "C" fn sinter_error_new(message: Text) -> Option<Box<SinterError>> {
    guard(|| Err(Error::new("FAILED_EXECUTE_UDF", message.get("message")?)))
}

/// The message, which starts with Spark's error condition in brackets. It lives as long as `error`, and is empty for
/// NULL.
#[unsafe(no_mangle)]
extern "C" fn sinter_error_message(error: Option<&SinterError>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// Spark's error condition alone, such as "DIVIDE_BY_ZERO". It lives as long as `error`, and is empty for NULL.
#[unsafe(no_mangle)]
extern "C" fn sinter_error_condition(error: Option<&SinterError>) -> *const c_char {
    error.map_or(c"", |error| &error.condition).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn sinter_error_free(error: Option<Box<SinterError>>) {
    argument::free(error);
}
