//! The scheduler, which runs stages, and the [RDDs](collection) and blocks over it.
//!
//! ```
//! use std::ops::Range;
//! use sinter_core::Result;
//! use sinter_rdd::{Rdd, Scheduler, Split, TaskContext};
//!
//! struct Squares([Range<usize>; 2]);
//!
//! impl Rdd for Squares {
//!     type Output = usize;
//!
//!     fn partitions(&self) -> &[Range<usize>] {
//!         &self.0
//!     }
//!
//!     fn compute(&self, split: Split, _: &TaskContext<'_>) -> Result<usize> {
//!         Ok(split.index * split.index)
//!     }
//! }
//!
//! let scheduler = Scheduler::new(4);
//! let squares = Squares([0..3, 3..5]);
//! assert_eq!(scheduler.run_splits(&squares, &[1, 4])?, [1, 16]);
//! assert_eq!(scheduler.run_all(&squares)?, [0, 1, 4, 9, 16]);
//! # Ok::<(), sinter_core::Error>(())
//! ```

mod blocks;
pub mod collection;
mod job;
mod pool;
pub mod profile;
mod progress;
mod rdd;
mod scheduler;
#[cfg(test)]
mod tests;

pub use blocks::{BlockManager, Lease, Location, Tenant};
pub use job::{Cancellation, TaskContext};
pub use progress::{Progress, Tally};
pub use rdd::{Rdd, Split};
pub use scheduler::Scheduler;
