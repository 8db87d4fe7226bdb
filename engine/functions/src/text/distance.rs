//! How far apart two strings are.

use sinter_core::{DataType as T, Datum};

use super::utf8;
use crate::Function;
use crate::registry::Definition;

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["levenshtein"],
        2..=3,
        "str1, str2[, threshold]",
        "The number of characters to insert, delete or replace, or -1 if it is over `threshold`.",
        |call| {
            let function = Function::native("levenshtein", |_, args| {
                let distance = levenshtein(args[0].bytes(), args[1].bytes()) as i64;
                Ok(Datum::Int(if args.get(2).is_some_and(|threshold| distance > threshold.int()) { -1 } else { distance }))
            });
            Ok(function.total().apply(call.args_as(&[T::String, T::String, T::Int])?, T::Int))
        },
    ),
    Definition::scalar(&["jaro_winkler_similarity"], 2..=2, "str1, str2", "A similarity from 0 to 1.", |call| {
        let function = Function::native("jaro_winkler_similarity", |arena, args| {
            let [a, b] = [0, 1].map(|at| utf8::valid(arena, args[at].bytes()));
            Ok(Datum::Float(strsim::jaro_winkler(a, b)))
        });
        Ok(function.total().apply(call.args_as(&[T::String])?, T::Double))
    }),
];

fn levenshtein(a: &[u8], b: &[u8]) -> usize {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if (1..=64).contains(&short.len()) && utf8::is_ascii(short) && utf8::is_ascii(long) {
        return in_one_word(short, long);
    }
    let [a, b] = [a, b].map(|text| utf8::characters(text).collect::<Vec<_>>());
    strsim::generic_levenshtein::<Vec<&[u8]>, Vec<&[u8]>, _, _>(&a, &b)
}

/// Myers' algorithm: a column of the table is two words, which mark where it rises and where it falls.
fn in_one_word(short: &[u8], long: &[u8]) -> usize {
    let mut positions = [0u64; 128];
    short.iter().enumerate().for_each(|(at, byte)| positions[usize::from(byte & 0x7f)] |= 1 << at);
    let (mut rises, mut falls, mut distance, last) = (u64::MAX, 0, short.len(), 1 << (short.len() - 1));
    for byte in long {
        let matches = positions[usize::from(byte & 0x7f)] | falls;
        let level = (matches & rises).wrapping_add(rises) ^ rises | matches;
        let (up, down) = (falls | !(level | rises), rises & level);
        distance = distance + usize::from(up & last != 0) - usize::from(down & last != 0);
        let up = up << 1 | 1;
        (rises, falls) = (down << 1 | !(level | up), up & level);
    }
    distance
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn one_word_gives_what_the_table_does(a in "[abc]{0,70}", b in "[abc]{0,70}") {
            prop_assert_eq!(super::levenshtein(a.as_bytes(), b.as_bytes()), strsim::levenshtein(&a, &b));
        }
    }
}
