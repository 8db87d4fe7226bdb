//! Checked views of what a C caller passes.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use engine::{Column, Error, Result, Session};

use crate::column::SinterColumn;

/// NULL, or text that ends in NUL and lasts for the call.
#[repr(transparent)]
pub struct Text(*const c_char);

/// NULL for none, or texts with a NULL after them.
#[repr(transparent)]
pub struct Texts(*const Text);

/// NULL for none, or columns with a NULL after them.
#[repr(transparent)]
pub struct Columns(*const *const SinterColumn);

/// What a host gave with a callback, released when this is dropped.
pub struct HostData {
    pub pointer: *mut c_void,
    pub release: Option<extern "C" fn(*mut c_void)>,
}

// SAFETY: the header says that callbacks and their `release` run on any thread, several at once.
unsafe impl Send for HostData {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostData {}

impl Drop for HostData {
    fn drop(&mut self) {
        self.release.inspect(|release| release(self.pointer));
    }
}

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument
        .ok_or_else(|| Error::new("INVALID_PARAMETER_VALUE.NULL", format!("The argument `{name}` must not be NULL.")))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new("INVALID_PARAMETER_VALUE", message)
}

impl Text {
    pub fn get(&self, name: &str) -> Result<&str> {
        required(self.optional(name)?, name)
    }

    pub fn optional(&self, name: &str) -> Result<Option<&str>> {
        // SAFETY: by this type's contract.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) });
        text.map(CStr::to_str).transpose().map_err(|error| {
            let valid = error.valid_up_to();
            Error::new("INVALID_UTF8_STRING", format!("The argument `{name}` is not UTF-8 after byte {valid}."))
        })
    }

    /// The choice that the text names, in any case.
    pub fn choose<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let text = self.get(name)?;
        choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(text)).map(|(_, choice)| *choice).ok_or_else(|| {
            let known: Vec<_> = choices.iter().map(|(known, _)| *known).collect();
            invalid(format!("The argument `{name}` must be one of {known:?}, not {text:?}."))
        })
    }
}

impl Texts {
    pub fn get(&self, name: &str) -> Result<Vec<&str>> {
        // SAFETY: by this type's contract, the list goes on up to a NULL.
        let texts = (0..).take_while(|_| !self.0.is_null()).map(|index| unsafe { &*self.0.add(index) });
        texts.map_while(|text| text.optional(name).transpose()).collect()
    }

    /// Keys and values in turn.
    pub fn pairs(&self, name: &str) -> Result<Vec<[&str; 2]>> {
        match self.get(name)?.as_chunks() {
            (pairs, []) => Ok(pairs.to_vec()),
            (_, [key, ..]) => Err(invalid(format!("The key {key:?} in `{name}` has no value."))),
        }
    }
}

impl Columns {
    pub fn get(&self) -> Vec<Column> {
        // SAFETY: by this type's contract, the list holds valid handles up to a NULL.
        let columns =
            (0..).take_while(|_| !self.0.is_null()).map_while(|index| unsafe { (*self.0.add(index)).as_ref() });
        columns.map(|column| column.0.clone()).collect()
    }
}

/// Stores a result in `*out`, or `empty` if `create` fails.
pub fn store<T>(out: Option<&mut MaybeUninit<T>>, empty: T, create: impl FnOnce() -> Result<T>) -> Result<()> {
    let out = required(out, "out")?.write(empty);
    *out = create()?;
    Ok(())
}

/// Stores a new handle in `*out`, or NULL if `create` fails.
pub fn hand_over<T>(out: Option<&mut MaybeUninit<Option<Box<T>>>>, create: impl FnOnce() -> Result<T>) -> Result<()> {
    store(out, None, || create().map(|handle| Some(Box::new(handle))))
}

/// A destructor has no way to report a panic, and must not pass it on.
pub fn free<T>(handle: T) {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(handle))).ok();
}

/// In the child of a `fork`, dropping a session could wait for a lock that no thread is left to release.
pub fn free_unless_inherited<T>(handle: Option<Box<T>>, session_of: impl FnOnce(&T) -> &Session) {
    match handle {
        Some(handle) if session_of(&handle).check_process().is_err() => std::mem::forget(handle),
        handle => free(handle),
    }
}
