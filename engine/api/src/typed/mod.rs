//! Rust's own types and closures in queries.

mod dataset;
mod encoder;
mod from_rdd;
mod state;
mod to_rdd;
mod udf;

pub use dataset::{Dataset, KeyedDataset};
pub use encoder::Encoder;
pub(crate) use from_rdd::import;
pub use udf::{Arguments, Udf, UdfBody, UdfResult};

/// What `#[derive(Encoder)]` calls.
#[doc(hidden)]
pub mod derived {
    pub use super::encoder::{Encoded, Shape, Slot, declare};
    pub use crate::row::{check_field, field};
}

/// Calls a macro with the type parameters and positions of each size of tuple.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!(A 0);
        $implement!(A 0 B 1);
        $implement!(A 0 B 1 C 2);
        $implement!(A 0 B 1 C 2 D 3);
        $implement!(A 0 B 1 C 2 D 3 E 4);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
        $implement!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
    };
}
pub(crate) use for_each_tuple;
