//! A typed builder over Cranelift, with code memory and a kernel cache. No other crate imports Cranelift.
//!
//! The builder records a tape. An operation on constants is evaluated at once and records nothing, and every integer
//! carries its range, so checks that cannot fire fold away. The tape is the cache's key: addresses and
//! [parameters](Builder::parameter) are not part of it. Generated code never traps.
//!
//! ```
//! use sinter_core::Range;
//! use sinter_jit::{Builder, Effort, Frame};
//!
//! let mut b = Builder::new();
//! let state = b.state();
//! let x = b.load_int(state, 0, 8).assume(Range::new(0, 100));
//! let square = b.multiply(x, x);
//! assert_eq!(b.is_within(square, Range::signed(16)).known(), Some(true));
//! b.store_int(state, 0, 8, square);
//! let kernel = b.finish(Effort::Full)?;
//!
//! let mut word = 12i64;
//! // SAFETY: the kernel reads and writes one word of state.
//! unsafe { kernel.run(&mut Frame::default(), (&raw mut word).cast())? };
//! assert_eq!(word, 144);
//! # Ok::<(), sinter_core::Error>(())
//! ```

mod builder;
mod control;
mod float;
mod integer;
mod kernel;
mod lower;
mod machine;
mod memory;
mod tape;
#[cfg(test)]
mod tests;
mod wide;

pub use builder::{Bool, Builder, Float, Int, Ptr, Register, Word};
pub use control::{Label, Place, Var};
pub use integer::Arithmetic;
pub use kernel::{Effort, Frame, Kernel};
pub use tape::{Bitwise, Comparison, FloatBinary, FloatUnary};
