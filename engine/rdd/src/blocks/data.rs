//! Values that blocks can hold: their bytes, and a guess at their size.

use std::cell::Cell;

use postcard::ser_flavors::Size;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sinter_core::{Result, error};

/// What an RDD's elements must be to get shuffled or persisted. Derive serde's two traits and `Clone`.
pub trait Data: Clone + Send + Sync + Serialize + DeserializeOwned + 'static {}

impl<T: Clone + Send + Sync + Serialize + DeserializeOwned + 'static> Data for T {}

thread_local! {
    static IS_MEASURING: Cell<bool> = const { Cell::new(false) };
}

/// Whether only the length of what is being serialized will be used, so that a value which is costly to serialize may
/// write any bytes of about its size.
pub fn is_measuring() -> bool {
    IS_MEASURING.get()
}

const SAMPLES: usize = 8;
const ALLOCATION_OVERHEAD: usize = 16;

/// About the memory that `count` values of `T` take, judged by the first few of `samples`.
pub(crate) fn estimate_bytes<T>(count: usize, samples: impl Iterator<Item: Serialize>) -> usize {
    if !std::mem::needs_drop::<T>() {
        return count * size_of::<T>().max(1);
    }
    let sizes =
        samples.take(SAMPLES).map(|value| postcard::serialize_with_flavor(&value, Size::default()).unwrap_or(0));
    IS_MEASURING.set(true);
    let measure = || Ok(sizes.fold((0, 0), |(taken, total), size| (taken + 1, total + size)));
    let (taken, serialized) = sinter_core::Error::catch(measure).unwrap_or_default();
    IS_MEASURING.set(false);
    // Numbers are shorter when serialized, and collections have room to spare.
    count * (size_of::<T>() + ALLOCATION_OVERHEAD + 2 * serialized / usize::max(taken, 1))
}

pub(crate) fn slice_bytes<T: Serialize>(values: &[T]) -> usize {
    estimate_bytes::<T>(values.len(), values.iter().step_by(values.len().div_ceil(SAMPLES).max(1)))
}

pub(super) fn serialize<T: Serialize>(values: &[T]) -> Result<Vec<u8>> {
    postcard::to_allocvec(values).map_err(unserializable::<T>)
}

pub(super) fn deserialize<T: DeserializeOwned>(bytes: &[u8]) -> Result<Vec<T>> {
    postcard::from_bytes(bytes).map_err(unserializable::<T>)
}

fn unserializable<T>(cause: postcard::Error) -> sinter_core::Error {
    error!("NOT_SERIALIZABLE", "A {} cannot be stored as bytes and read back: {cause}.", std::any::type_name::<T>())
}
