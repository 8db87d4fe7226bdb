//! Murmur3 of integers in generated code, since every shuffled row pays for it. Only the low half of each word counts.

use sinter_core::DataType as T;
use sinter_jit::Bitwise::{Add, And, Multiply, Or, ShiftLeft, ShiftRightUnsigned, Xor};
use sinter_jit::{Builder, Int};

use super::SEED;
use crate::Function;

/// `None` unless each of `types` is hashed as an INT or a BIGINT.
pub(super) fn murmur3(types: &[T]) -> Option<Function> {
    let words = |data_type: &T| match data_type {
        T::Boolean | T::Byte | T::Short | T::Int | T::Date => Some(1),
        T::Long | T::Timestamp | T::TimestampNtz | T::Decimal(..=18, _) => Some(2),
        _ => None,
    };
    let words: Vec<i64> = types.iter().map(words).collect::<Option<_>>()?;
    let function = Function::inline("hash", move |e, args| {
        let hash = args.iter().zip(&words).fold(Int::from(SEED), |seed, (value, words)| {
            let hash = of_value(e, value.int(), *words, seed);
            e.select(value.is_null, seed, hash)
        });
        e.wrap(hash, 4).into()
    });
    Some(function.costly())
}

fn of_value(b: &mut Builder, value: Int, words: i64, seed: Int) -> Int {
    let mixed = (0..words).fold(seed, |hash, at| {
        let word = b.bitwise(ShiftRightUnsigned, value, 32 * at);
        let word = b.bitwise(Multiply, word, 0xcc9e_2d51_i64);
        let word = rotated(b, word, 15);
        let word = b.bitwise(Multiply, word, 0x1b87_3593);
        let hash = b.bitwise(Xor, hash, word);
        let hash = rotated(b, hash, 13);
        let hash = b.bitwise(Multiply, hash, 5);
        b.bitwise(Add, hash, 0xe654_6b64_i64)
    });
    let hash = b.bitwise(Xor, mixed, 4 * words);
    [(16, 0x85eb_ca6b_i64), (13, 0xc2b2_ae35), (16, 1)].into_iter().fold(hash, |hash, (bits, factor)| {
        let upper = shifted_down(b, hash, bits);
        let hash = b.bitwise(Xor, hash, upper);
        b.bitwise(Multiply, hash, factor)
    })
}

fn shifted_down(b: &mut Builder, word: Int, bits: i64) -> Int {
    let low = b.bitwise(And, word, i64::from(u32::MAX));
    b.bitwise(ShiftRightUnsigned, low, bits)
}

fn rotated(b: &mut Builder, word: Int, bits: i64) -> Int {
    let (up, down) = (b.bitwise(ShiftLeft, word, bits), shifted_down(b, word, 32 - bits));
    b.bitwise(Or, up, down)
}
