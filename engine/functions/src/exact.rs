//! Integer operations that round.

use sinter_core::Range;
use sinter_jit::{Arithmetic, Bool, Builder, Comparison, Float, FloatBinary, FloatUnary, Int};

#[inline]
pub(crate) fn power_of_ten(exponent: u8) -> i128 {
    static POWERS: [i128; 39] = {
        let (mut powers, mut at) = ([1; 39], 1);
        while at < powers.len() {
            powers[at] = 10 * powers[at - 1];
            at += 1;
        }
        powers
    };
    POWERS[usize::from(exponent)]
}

/// The whole number nearest to `scaled`, the product of a double and a power of ten, and whether it is in doubt:
/// near a half, the digits that the double prints as may round the other way.
pub(crate) fn nearest_whole(b: &mut Builder, scaled: Float) -> (Float, Bool) {
    let whole = b.float_unary(FloatUnary::Nearest, scaled);
    let distance = b.float(FloatBinary::Subtract, scaled, whole);
    let [distance, size] = [distance, scaled].map(|value| b.float_unary(FloatUnary::Abs, value));
    let error = b.float(FloatBinary::Multiply, size, 4.0 * f64::EPSILON);
    let reach = b.float(FloatBinary::Add, distance, error);
    let is_clear = b.compare_floats(Comparison::Less, reach, 0.5);
    (whole, b.not(is_clear))
}

pub(crate) fn absolute(b: &mut Builder, value: Int) -> Int {
    let negative = b.compare(Comparison::Less, value, 0);
    negated_if(b, negative, value).assume(Range::new(0, i128::MAX))
}

pub(crate) fn negated_if(b: &mut Builder, condition: Bool, value: Int) -> Int {
    if condition.known() == Some(false) {
        return value;
    }
    let negated = b.subtract(0, value);
    b.select(condition, negated, value)
}

/// `divisor` must be positive.
pub(crate) fn floor_divide(b: &mut Builder, value: Int, divisor: impl Into<i128>) -> Int {
    let (divisor, range) = (divisor.into(), value.range());
    let (quotient, remainder) = (b.divide(value, divisor), b.remainder(value, divisor));
    let borrows = b.compare(Comparison::Less, remainder, 0);
    let known = Range::new(range.min.div_euclid(divisor), range.max.div_euclid(divisor));
    b.arithmetic_within(Arithmetic::Subtract, quotient, borrows.as_int(), known)
}

/// From zero up to `divisor`, which must be positive.
pub(crate) fn floor_remainder(b: &mut Builder, value: Int, divisor: impl Into<i128>) -> Int {
    let divisor = divisor.into();
    let remainder = b.remainder(value, divisor);
    let negative = b.compare(Comparison::Less, remainder, 0);
    let correction = b.select(negative, divisor.into(), Int::from(0));
    b.arithmetic_within(Arithmetic::Add, remainder, correction, Range::new(0, divisor - 1))
}

/// Rounds halves away from zero. Neither operand may have more than 38 digits.
pub(crate) fn divide_half_up(b: &mut Builder, value: Int, divisor: Int) -> Int {
    let size = absolute(b, divisor);
    let (half, negative) = (b.divide(size, 2), b.compare(Comparison::Less, value, 0));
    let nudge = negated_if(b, negative, half);
    let nudged = b.add(value, nudge);
    b.divide(nudged, divisor)
}

/// An unscaled decimal at another scale, and whether it falls outside `allowed`.
pub(crate) fn rescale(b: &mut Builder, value: Int, from: u8, to: u8, allowed: Range) -> (Int, Bool) {
    if to > from {
        return b.checked(Arithmetic::Multiply, value, power_of_ten(to - from).into(), allowed);
    }
    let rounded = if to == from { value } else { divide_half_up(b, value, power_of_ten(from - to).into()) };
    narrow(b, rounded, allowed)
}

/// The value, and whether it falls outside `allowed`.
pub(crate) fn narrow(b: &mut Builder, value: Int, allowed: Range) -> (Int, Bool) {
    let inside = b.is_within(value, allowed);
    (value.assume(allowed), b.not(inside))
}

pub(crate) fn clamp(b: &mut Builder, value: Int, range: Range) -> Int {
    let raised = b.max(value, range.min);
    b.min(raised, range.max)
}

/// How many bytes an integer type of this range has.
pub(crate) fn width(range: Range) -> usize {
    (range.max.ilog2() as usize + 2) / 8
}
