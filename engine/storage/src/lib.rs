//! Sources of rows: ranges, batches in memory, files, and the cached column format.
//!
//! ```
//! use sinter_core::table::Table;
//! use sinter_storage::RangeTable;
//!
//! assert_eq!(RangeTable::new(0, 10, 3, 2)?.rows(), 4);
//! # Ok::<(), sinter_core::Error>(())
//! ```

pub mod arrow;
mod builder;
mod cells;
mod memory;
mod range;

pub use builder::ColumnBuilder;
pub use memory::MemoryTable;
pub use range::RangeTable;
