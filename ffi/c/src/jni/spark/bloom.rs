//! The Bloom filters that Spark builds from one side of a large join, for the scans of the other.

use sinter_core::DataType;
use sinter_functions::{Expr, Function, murmur3};

const VERSION: i32 = 2;

/// Takes the serialized filter, and a BIGINT.
pub fn might_contain(args: Vec<Expr>) -> Expr {
    // The filter only spares the join some rows, so one that cannot be read keeps them all.
    let function =
        Function::native("might_contain", |_, args| Ok(test(args[0].bytes(), args[1].int()).unwrap_or(true).into()));
    function.total().apply(args, DataType::Boolean)
}

/// A filter is its version, the number of hashes, their seed, the number of words, and the words, all big-endian.
fn test(filter: &[u8], item: i64) -> Option<bool> {
    let (header, words) = filter.split_first_chunk::<16>()?;
    let [version, hashes, seed] = [0, 1, 2].map(|at| i32::from_be_bytes(header.as_chunks().0[at]));
    let words = Some(words.as_chunks::<8>().0).filter(|words| version == VERSION && !words.is_empty())?;
    let first = murmur3(&item.to_le_bytes(), seed as u32) as i32;
    let step = i64::from(murmur3(&item.to_le_bytes(), first as u32) as i32);
    Some((1..=i64::from(hashes)).all(|count| {
        let hash = (i64::from(first) * i64::from(i32::MAX)).wrapping_add(count * step);
        let bit = (hash ^ hash >> 63) as usize % (64 * words.len());
        u64::from_be_bytes(words[bit / 64]) >> (bit % 64) & 1 != 0
    }))
}
