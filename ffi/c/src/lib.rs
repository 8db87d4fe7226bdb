//! The C ABI and the ADBC driver. `include/sinter.h` is generated from this crate, comments and all.
//!
//! Entry points are safe functions: a handle arrives as a reference or a box, and each other pointer as one of the
//! types in `argument`, which only C can make. What the header asks of a caller is what makes those valid.

/// cbindgen:ignore
mod adbc;
mod argument;
mod batch;
mod column;
mod error;
/// cbindgen:ignore
mod foreign;
mod frame;
mod function;
mod io;
/// cbindgen:ignore
mod jni;
mod log;
mod partitions;
mod rows;
mod session;
mod stream;
mod streaming;
mod value;

use std::ffi::c_char;

/// The library's version, such as "0.1.0". The text is static.
#[unsafe(no_mangle)]
extern "C" fn sinter_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
