//! What every layer of Sinter shares: types, values, formats, errors, settings, memory and the table trait.
//!
//! ```
//! use sinter_core::{Format, Range};
//!
//! // A nullable column known to hold 1990 to 2020 takes one byte a row.
//! let years = Format::int(Range::new(1990, 2020), true);
//! assert_eq!(years.cell().width, 1);
//! ```

mod batch;
mod case;
mod dictionary;
mod error;
mod format;
pub mod memory;
pub mod nested;
mod options;
mod parallel;
mod range;
mod settings;
mod simd;
pub mod table;
mod types;
mod value;
mod view;

pub use batch::{Batch, Column, KeepAlive};
pub use case::Case;
pub use dictionary::Dictionary;
pub use error::{Error, Result, Span, nearest_names};
pub use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
pub use format::{Cell, Domain, Format, NULL_DOUBLE_BITS, NULL_FLOAT_BITS};
pub use options::Options;
pub use parallel::{Parallel, Serial, with_stack, with_stack_for};
pub use range::Range;
pub use settings::{Settings, parse_time_zone};
pub use simd::SimdLevel;
pub use types::{DataType, DayTimeField, Field, MAX_PRECISION, Repr, Schema, YearMonthField};
pub use value::{Datum, Scalar};
pub use view::{View, copy_short, prefetch};

/// Writes a line to standard output. Unlike `println!`, it does not panic if that is closed.
pub fn print(text: &str) -> Result<()> {
    use std::io::{Write, stdout};
    writeln!(stdout(), "{text}").map_err(|cause| error!("FAILED_FILE_OPERATION", "Cannot print: {cause}."))
}
