//! Off-heap memory, charged to a session's budget.

mod arena;
mod budget;
mod buffer;
mod pages;
mod pool;

pub use arena::Arena;
pub use budget::{Backing, Budget, OUT_OF_MEMORY, Reservation};
pub use buffer::Buffer;
pub use pages::Temporaries;
