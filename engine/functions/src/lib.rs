//! Typed expressions, their emitter, and Spark's functions and casts.
//!
//! A function is defined once: as an emitter over the typed builder when it is a few instructions, and otherwise as a
//! Rust closure that kernels call. Constant folding runs the same definition.
//!
//! ```
//! use sinter_core::{DataType, Scalar};
//! use sinter_functions::{Expr, Function, evaluate};
//!
//! let square = Function::inline("square", |e, args| e.multiply(args[0].int(), args[0].int()).into()).total();
//! let call = square.apply(vec![Expr::int(12)], DataType::Long);
//! assert_eq!(evaluate(&call)?, Scalar::Int(144));
//! # Ok::<(), sinter_core::Error>(())
//! ```

pub mod accumulator;
mod aggregate;
mod arithmetic;
mod bitwise;
mod call;
pub mod cast;
mod checked;
pub mod coercion;
pub mod collection;
mod conditional;
pub mod csv;
pub mod datetime;
pub mod emit;
mod exact;
mod expr;
mod format;
mod hash;
pub mod json;
pub mod literal;
mod math;
mod misc;
mod output;
mod predicate;
mod prepared;
pub mod random;
mod real;
pub mod record;
mod regexp;
pub mod registry;
pub mod stepwise;
mod text;
mod url;
mod window;

pub use emit::{Routine, evaluate, fold};
pub use expr::{Attribute, ColumnId, Expr, Function, Kind, PerPartition, Position};
pub use hash::murmur3;
pub use registry::Context;
pub use sinter_jit::Comparison;
pub use text::like::LikePattern;
