//! The C ABI. `include/sinter.h` is generated from this crate, comments and all.

mod argument;
mod error;
mod frame;
mod session;
mod stream;

use std::ffi::c_char;

/// The library's version, such as "0.1.0". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn sinter_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
