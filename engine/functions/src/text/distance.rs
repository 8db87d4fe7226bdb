//! How far apart two strings are.

use sinter_core::{DataType as T, Datum};
use smallvec::SmallVec;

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
                Ok(Datum::Int(if args.get(2).is_some_and(|threshold| distance > threshold.int()) {
                    -1
                } else {
                    distance
                }))
            });
            Ok(function.total().apply(call.args_as(&[T::String, T::String, T::Int])?, T::Int))
        },
    ),
    Definition::scalar(&["jaro_winkler_similarity"], 2..=2, "str1, str2", "A similarity from 0 to 1.", |call| {
        let function = Function::native("jaro_winkler_similarity", |arena, args| {
            let [a, b] = [0, 1].map(|at| utf8::valid(arena, args[at].bytes()));
            Ok(Datum::Float(match a.is_ascii() && b.is_ascii() {
                true => jaro_winkler(a.as_bytes(), b.as_bytes()),
                false => jaro_winkler(&a.encode_utf16().collect::<Vec<_>>(), &b.encode_utf16().collect::<Vec<_>>()),
            }))
        });
        Ok(function.total().apply(call.args_as(&[T::String])?, T::Double))
    }),
];

/// Spark's variant counts half transpositions, and rewards a common prefix however low the similarity is.
fn jaro_winkler<U: PartialEq>(a: &[U], b: &[U]) -> f64 {
    if a == b {
        return 1.0;
    }
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (reach, mut is_taken) =
        ((long.len() / 2).saturating_sub(1), SmallVec::<[bool; 64]>::from_elem(false, long.len()));
    let take = |(at, unit): &(usize, &U)| {
        let mut near = at.saturating_sub(reach)..long.len().min(at + reach + 1);
        near.find(|other| !is_taken[*other] && long[*other] == **unit).map(|other| is_taken[other] = true).is_some()
    };
    let matched: SmallVec<[_; 32]> = short.iter().enumerate().filter(take).collect();
    if matched.is_empty() {
        return 0.0;
    }
    let partners = long.iter().zip(&is_taken).filter(|(_, is_taken)| **is_taken);
    let displaced = matched.iter().zip(partners).filter(|(own, partner)| own.1 != partner.0).count() as f64;
    let (count, prefix) = (matched.len() as f64, a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count() as f64);
    let jaro = (count / a.len() as f64 + count / b.len() as f64 + (count - displaced / 2.0) / count) / 3.0;
    jaro + prefix * 0.1 * (1.0 - jaro)
}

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
