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
pub mod blocks;
mod builder;
mod cache;
mod cells;
mod cursor;
mod interner;
mod members;
mod memory;
mod parquet;
mod range;
mod records;
mod scratch;
mod simd;
mod source;
mod text;
pub mod unsafe_rows;
mod waves;
mod write;

pub use builder::ColumnBuilder;
pub use cache::{CachedTable, leave_room_for_queries};
pub use memory::MemoryTable;
pub use range::RangeTable;
use sinter_core::memory::Budget;
use sinter_core::{Parallel, Settings};
pub use source::{FILE_FORMATS, Fetch, Manifest, Options, Source, Split, list_files, local_path, open, open_splits};
pub use waves::Waves;
pub use write::{Destination, SaveMode, write};

/// What a session lends for opening, caching or writing a table.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub budget: &'a Budget,
    pub parallel: &'a dyn Parallel,
}
