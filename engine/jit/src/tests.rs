//! Generated code must agree with evaluation on constants, whatever ranges its operands claim.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sinter_core::Range;

use crate::*;

type Operation = fn(&mut Builder, Int, Int) -> Int;

fn checked(b: &mut Builder, op: Arithmetic, x: Int, y: Int, allowed: Range) -> Int {
    let (result, outside) = b.checked(op, x, y, allowed);
    b.select(outside, 7.into(), result)
}

fn unless_zero(b: &mut Builder, divisor: Int, result: Int) -> Int {
    let zero = b.compare(Comparison::Equal, divisor, 0);
    b.select(zero, 0.into(), result)
}

const OPERATIONS: &[Operation] = &[
    |b, x, y| b.add(x, y),
    |b, x, y| b.multiply(x, y),
    |b, x, y| checked(b, Arithmetic::Add, x, y, Range::I64),
    |b, x, y| checked(b, Arithmetic::Subtract, x, y, Range::I64),
    |b, x, y| checked(b, Arithmetic::Multiply, x, y, Range::digits(18)),
    |b, x, y| checked(b, Arithmetic::Subtract, x, y, Range::digits(38)),
    |b, x, y| checked(b, Arithmetic::Multiply, x, y, Range::digits(38)),
    |b, x, y| {
        let quotient = b.divide(x, y);
        unless_zero(b, y, quotient)
    },
    |b, x, y| {
        let remainder = b.remainder(x, y);
        unless_zero(b, y, remainder)
    },
    |b, x, y| b.min(x, y),
    |b, x, y| b.compare(Comparison::NotEqual, x, y).as_int(),
    |b, x, _| b.is_within(x, Range::new(-3, 1000)).as_int(),
    |b, x, y| b.bitwise(Bitwise::And, x, y),
    |b, x, y| b.bitwise(Bitwise::Xor, x, y),
    |b, x, y| b.bitwise(Bitwise::ShiftLeft, x, y),
    |b, x, y| b.bitwise(Bitwise::ShiftRightUnsigned, x, y),
    |b, x, _| b.wrap(x, 2),
    |b, x, _| {
        let double = b.int_to_double(x);
        b.float_to_bits(double)
    },
];

/// A value, and a range that holds it.
fn operand() -> impl Strategy<Value = (i128, Range)> {
    let bits = prop::sample::select(vec![1u32, 2, 8, 32, 63, 64, 65, 127]);
    (bits, any::<i128>(), 0..6).prop_map(|(bits, random, shape)| {
        let (range, value) = (Range::signed(bits), random >> (128 - bits));
        match shape {
            0 => (value, Range::point(value)),
            1 => (range.min, range),
            2 => (value & range.max, Range::new(0, range.max)),
            3 => (-1, range),
            _ => (value, range),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..ProptestConfig::default() })]

    #[test]
    fn kernels_agree_with_constants(x in operand(), y in operand(), which in 0..OPERATIONS.len(), quick: bool) {
        let expected = OPERATIONS[which](&mut Builder::new(), x.0.into(), y.0.into()).known();
        let mut b = Builder::new();
        let state = b.state();
        let (left, right) = (b.load_int(state, 0, 16).assume(x.1), b.load_int(state, 16, 16).assume(y.1));
        let result = OPERATIONS[which](&mut b, left, right);
        b.store_int(state, 0, 16, result);
        let kernel = b.finish(if quick { Effort::Quick } else { Effort::Full }).unwrap();
        let mut words = [x.0, y.0];
        // SAFETY: the kernel touches the two words.
        unsafe { kernel.run(&mut Frame::default(), words.as_mut_ptr().cast()).unwrap() };
        prop_assert_eq!(Some(words[0]), expected);
        prop_assert!(result.range().contains(words[0]));
    }
}

#[test]
fn rare_calls_and_prefetches_leave_a_loop_intact() {
    extern "C" fn double(value: i64) -> i64 {
        2 * value
    }
    for effort in [Effort::Quick, Effort::Full] {
        let numbers: Vec<i64> = (0..10).collect();
        let mut b = Builder::new();
        let total = b.int_variable(Range::I64, 0);
        b.for_each(0.into(), numbers.len().into(), |b, index| {
            let address = b.element(Ptr::to(numbers.as_ptr()), index, 8);
            b.prefetch(address);
            let number = b.load_int(address, 0, 8);
            let (doubled, before) = (b.call_rarely(double as _, &[number.into()]), b.get(total));
            let after = b.bitwise(Bitwise::Add, before, doubled);
            b.set(total, after);
        });
        let total = b.get(total);
        b.leave(total);
        // SAFETY: the kernel reads only `numbers`.
        assert_eq!(unsafe { b.finish(effort).unwrap().run(&mut Frame::default(), std::ptr::null_mut()) }.unwrap(), 90);
    }
}
