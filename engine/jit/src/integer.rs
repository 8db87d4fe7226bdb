//! Integer and boolean operations.

use sinter_core::Range;

use crate::builder::{Bool, Builder, Int, Register};
use crate::tape::{Binary, Bitwise, Comparison, Type, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
}

impl Arithmetic {
    /// Not [exact](Range::is_exact) if the result may not fit 128 bits.
    pub fn range(self, a: Range, b: Range) -> Range {
        match self {
            Self::Add => a.plus(b),
            Self::Subtract => a.minus(b),
            Self::Multiply => a.times(b),
        }
    }

    pub(crate) fn evaluate(self, a: i128, b: i128) -> (i128, bool) {
        match self {
            Self::Add => a.overflowing_add(b),
            Self::Subtract => a.overflowing_sub(b),
            Self::Multiply => a.overflowing_mul(b),
        }
    }
}

impl Bitwise {
    fn evaluate(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::MultiplyHigh => ((u128::from(a as u64) * u128::from(b as u64)) >> 64) as i64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b as u32),
            Self::ShiftRight => a.wrapping_shr(b as u32),
            Self::ShiftRightUnsigned => (a as u64).wrapping_shr(b as u32) as i64,
        }
    }

    fn range(self, a: Range, b: Range) -> Range {
        let shift = (b.min == b.max).then_some(b.min as u32 % 64);
        let bits = |range: Range| 129 - (range.magnitude() | 1).leading_zeros();
        let range = match (self, shift) {
            (Self::And, _) if a.min >= 0 && b.min >= 0 => Range::new(0, a.max.min(b.max)),
            (Self::And, _) if a.min >= 0 => Range::new(0, a.max),
            (Self::And, _) if b.min >= 0 => Range::new(0, b.max),
            (Self::Or | Self::Xor, _) if a.min >= 0 && b.min >= 0 => Range::new(0, Range::signed(bits(a.hull(b))).max),
            (Self::And | Self::Or | Self::Xor, _) => Range::signed(bits(a.hull(b)).min(64)),
            (Self::ShiftLeft, Some(shift)) => a.times(Range::point(1 << shift)),
            (Self::ShiftRight, Some(shift)) => Range::new(a.min >> shift, a.max >> shift),
            (Self::ShiftRight, None) => a.hull(Range::point(0)),
            (Self::ShiftRightUnsigned, Some(shift)) if a.min >= 0 => Range::new(a.min >> shift, a.max >> shift),
            (Self::ShiftRightUnsigned, Some(shift)) => Range::new(0, (u64::MAX >> shift).into()),
            _ => Range::I64,
        };
        if range.is_within(Range::I64) && a.hull(b).is_within(Range::I64) { range } else { Range::I64 }
    }
}

impl Builder {
    pub fn add(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        self.arithmetic(Arithmetic::Add, a.into(), b.into())
    }

    pub fn subtract(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        self.arithmetic(Arithmetic::Subtract, a.into(), b.into())
    }

    pub fn multiply(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        self.arithmetic(Arithmetic::Multiply, a.into(), b.into())
    }

    /// Exact as long as the result fits 128 bits; beyond that it wraps. See [`Self::checked`].
    pub fn arithmetic(&mut self, op: Arithmetic, a: Int, b: Int) -> Int {
        self.arithmetic_within(op, a, b, Range::ALL)
    }

    /// For a result that the caller knows to lie in `known`, which may save the upper half.
    pub fn arithmetic_within(&mut self, op: Arithmetic, a: Int, b: Int, known: Range) -> Int {
        let neutral = Some(i128::from(op == Arithmetic::Multiply));
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => return op.evaluate(a, b).0.into(),
            (_, right) if right == neutral => return a.assume(known),
            (left, _) if left == neutral && op != Arithmetic::Subtract => return b.assume(known),
            _ => {}
        }
        let range = op.range(a.range, b.range);
        let result = Int { id: 0, range: if range.is_exact() { range } else { Range::ALL } }.assume(known);
        let bits = [Bitwise::Add, Bitwise::Subtract, Bitwise::Multiply][op as usize];
        self.apply(Binary::Bits(bits), a, b, result.machine_type(), result.range)
    }

    /// The result, and whether it falls outside `allowed`, in which case the result is arbitrary.
    pub fn checked(&mut self, op: Arithmetic, a: Int, b: Int, allowed: Range) -> (Int, Bool) {
        let range = op.range(a.range, b.range);
        let (result, wrapped) = if let (Some(a), Some(b)) = (a.known(), b.known()) {
            let (result, wrapped) = op.evaluate(a, b);
            (result.into(), Bool::Known(wrapped))
        } else if !range.is_exact() {
            self.overflowing_wide(op, a, b)
        } else if allowed.is_within(Range::I64) && !range.is_within(Range::I64) && !a.is_wide() && !b.is_wide() {
            self.overflowing_word(op, a, b)
        } else {
            (self.arithmetic(op, a, b), Bool::FALSE)
        };
        let inside = self.is_within(result, allowed);
        let outside = self.not(inside);
        (result.assume(allowed), self.or(wrapped, outside))
    }

    fn overflowing_word(&mut self, op: Arithmetic, a: Int, b: Int) -> (Int, Bool) {
        if op == Arithmetic::Multiply {
            let low = self.bitwise(Bitwise::Multiply, a, b);
            let high = self.apply(Binary::MultiplyHighSigned, a, b, Type::I64, Range::I64);
            let sign = self.bitwise(Bitwise::ShiftRight, low, 63);
            return (low, self.compare(Comparison::NotEqual, high, sign));
        }
        let result = self.bitwise(if op == Arithmetic::Add { Bitwise::Add } else { Bitwise::Subtract }, a, b);
        (result, self.sum_wrapped(op, a, b, result))
    }

    /// Whether a sum or difference wrapped, from the words that hold the three signs.
    pub(crate) fn sum_wrapped(&mut self, op: Arithmetic, a: Int, b: Int, result: Int) -> Bool {
        let changed = self.bitwise(Bitwise::Xor, a, result);
        let possible = self.bitwise(Bitwise::Xor, b, if op == Arithmetic::Add { result } else { a });
        let both = self.bitwise(Bitwise::And, changed, possible);
        self.compare(Comparison::Less, both, 0)
    }

    /// Rounds toward zero. A zero divisor gives an arbitrary result.
    pub fn divide(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        let (a, b) = (a.into(), b.into());
        let largest = i128::try_from(a.range.magnitude()).unwrap_or(i128::MAX);
        let range = match (a.known(), b.known()) {
            (_, Some(0)) => return 0.into(),
            (_, Some(1)) => return a,
            (Some(a), Some(b)) => return a.wrapping_div(b).into(),
            _ if b.range.min > 0 => {
                let quotients = |a: i128| [a / b.range.min, a / b.range.max];
                let (low, high) = (quotients(a.range.min), quotients(a.range.max));
                Range::new(low[0].min(low[1]), high[0].max(high[1]))
            }
            _ if a.range.min >= 0 && b.range.min >= 0 => Range::new(0, a.range.max),
            _ => Range::new(-largest, largest),
        };
        self.division(true, a, b, range)
    }

    /// Has the sign of `a`. A zero divisor gives an arbitrary result.
    pub fn remainder(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        let (a, b) = (a.into(), b.into());
        match (a.known(), b.known()) {
            (_, Some(-1..=1)) => return 0.into(),
            (Some(a), Some(b)) => return (a % b).into(),
            _ => {}
        }
        let largest = (b.range.magnitude() - 1) as i128;
        self.division(false, a, b, Range::new(-largest, largest).intersect(a.range.hull(Range::point(0))))
    }

    fn division(&mut self, quotient: bool, a: Int, b: Int, range: Range) -> Int {
        const SMALL: i128 = 1 << 31;
        if a.is_wide() || b.is_wide() {
            return self.divide_wide(quotient, a, b).assume(range);
        }
        // Below 2^31, the product with a rounded-up reciprocal fits a word and errs too little to matter.
        if let Some(divisor @ 3..SMALL) = b.known()
            && divisor.count_ones() > 1
            && a.range.is_within(Range::new(0, SMALL - 1))
        {
            let shift = (a.range.max | 1).ilog2() + divisor.ilog2() + 2;
            let scaled = self.bitwise(Bitwise::Multiply, a, (1i128 << shift) / divisor + 1);
            let whole = self.bitwise(Bitwise::ShiftRightUnsigned, scaled, shift as i32);
            if quotient {
                return whole.assume(range);
            }
            let taken = self.bitwise(Bitwise::Multiply, whole, divisor);
            return self.bitwise(Bitwise::Subtract, a, taken).assume(range);
        }
        let signed = a.range.min < 0 || b.range.min < 0;
        let op = if quotient { Binary::Divide { signed } } else { Binary::Remainder { signed } };
        if b.known().is_some_and(|divisor| divisor != -1) {
            return self.apply(op, a, b, Type::I64, range);
        }
        // A NULL slot holds anything, so the guards do not go by the ranges.
        let divisor = Int { id: b.materialize(self, Type::I64), range: Range::I64 };
        let shifted = self.bitwise(Bitwise::Add, divisor, i64::from(signed));
        let traps = self.is_below(shifted, 1 + i64::from(signed));
        let safe = self.select(traps, 1.into(), divisor);
        let result = self.apply(op, a, safe, Type::I64, Range::I64);
        if !quotient || !b.range.contains(-1) {
            return result.assume(range);
        }
        let negated = self.subtract(0, a);
        self.select(traps, negated, result).assume(range)
    }

    /// Works on the low 64 bits of each operand.
    pub fn bitwise(&mut self, op: Bitwise, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        let (a, b) = (a.into(), b.into());
        match (a.known(), b.known(), op) {
            (Some(a), Some(b), _) => op.evaluate(a as i64, b as i64).into(),
            (_, Some(0), Bitwise::And | Bitwise::Multiply | Bitwise::MultiplyHigh) => 0.into(),
            (_, Some(0), _) if !a.is_wide() => a,
            (Some(0), _, Bitwise::Add | Bitwise::Or | Bitwise::Xor) if !b.is_wide() => b,
            _ => self.apply(Binary::Bits(op), a, b, Type::I64, op.range(a.range, b.range)),
        }
    }

    /// The low `bytes` (1, 2, 4 or 8) of `a`, as a signed integer.
    pub fn wrap(&mut self, a: Int, bytes: usize) -> Int {
        let (range, unused) = (Range::signed(8 * bytes as u32), 128 - 8 * bytes);
        match a.known() {
            _ if a.range.is_within(range) => a,
            Some(value) => (value << unused >> unused).into(),
            None => {
                let word = a.materialize(self, Type::I64);
                Int {
                    id: if bytes == 8 { word } else { self.unary_op(Unary::Wrap(bytes as u8), word, Type::I64) },
                    range,
                }
            }
        }
    }

    pub fn count_ones(&mut self, a: Int) -> Int {
        self.on_word(Unary::CountOnes, a, |word| word.count_ones().into(), Range::new(0, 64))
    }

    pub fn leading_zeros(&mut self, a: Int) -> Int {
        self.on_word(Unary::LeadingZeros, a, |word| word.leading_zeros().into(), Range::new(0, 64))
    }

    pub fn trailing_zeros(&mut self, a: Int) -> Int {
        self.on_word(Unary::TrailingZeros, a, |word| word.trailing_zeros().into(), Range::new(0, 64))
    }

    pub fn swap_bytes(&mut self, a: Int) -> Int {
        self.on_word(Unary::SwapBytes, a, i64::swap_bytes, Range::I64)
    }

    fn on_word(&mut self, op: Unary, a: Int, evaluate: fn(i64) -> i64, range: Range) -> Int {
        if let Some(value) = a.known() {
            return evaluate(value as i64).into();
        }
        let word = a.materialize(self, Type::I64);
        Int { id: self.unary_op(op, word, Type::I64), range }
    }

    pub fn min(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        let (a, b) = (a.into(), b.into());
        let first = self.compare(Comparison::LessOrEqual, a, b);
        self.select(first, a, b).assume(Range::new(i128::MIN, a.range.max.min(b.range.max)))
    }

    pub fn max(&mut self, a: impl Into<Int>, b: impl Into<Int>) -> Int {
        let (a, b) = (a.into(), b.into());
        let first = self.compare(Comparison::GreaterOrEqual, a, b);
        self.select(first, a, b).assume(Range::new(a.range.min.max(b.range.min), i128::MAX))
    }

    pub fn compare(&mut self, op: Comparison, a: impl Into<Int>, b: impl Into<Int>) -> Bool {
        let (a, b) = (a.into(), b.into());
        let (least, most) = (a.range.min.cmp(&b.range.max), a.range.max.cmp(&b.range.min));
        let may_be_equal = least.is_le() && most.is_ge();
        let outcome = op.holds(least);
        if op.holds(most) == outcome && (!may_be_equal || op.holds(std::cmp::Ordering::Equal) == outcome) {
            return Bool::Known(outcome);
        }
        self.test(Binary::Compare(op), a, b)
    }

    /// Whether `a < b` as unsigned words, so that one test covers both ends of a range.
    pub fn is_below(&mut self, a: Int, b: impl Into<Int>) -> Bool {
        let b = b.into();
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => Bool::Known((a as u64) < b as u64),
            _ if a.range.min >= 0 && a.range.max < b.range.min => Bool::TRUE,
            _ => self.test(Binary::BelowUnsigned, a, b),
        }
    }

    pub fn is_within(&mut self, a: Int, range: Range) -> Bool {
        let common = a.range.intersect(range);
        if common.is_empty() {
            return Bool::FALSE;
        }
        if !a.is_wide() && a.range.min < common.min && common.max < a.range.max {
            let distance = self.bitwise(Bitwise::Subtract, a, common.min);
            return self.is_below(distance, common.count() as i64);
        }
        let above = self.compare(Comparison::GreaterOrEqual, a, common.min);
        let below = self.compare(Comparison::LessOrEqual, a, common.max);
        self.and(above, below)
    }

    pub fn and(&mut self, a: Bool, b: Bool) -> Bool {
        match (a, b) {
            (Bool::Known(true), other) | (other, Bool::Known(true)) => other,
            (Bool::Known(false), _) | (_, Bool::Known(false)) => Bool::FALSE,
            _ => self.logical(Bitwise::And, a, b),
        }
    }

    pub fn or(&mut self, a: Bool, b: Bool) -> Bool {
        match (a, b) {
            (Bool::Known(false), other) | (other, Bool::Known(false)) => other,
            (Bool::Known(true), _) | (_, Bool::Known(true)) => Bool::TRUE,
            _ => self.logical(Bitwise::Or, a, b),
        }
    }

    pub fn not(&mut self, a: Bool) -> Bool {
        let id = match a {
            Bool::Known(value) => return Bool::Known(!value),
            Bool::Computed(id) => id,
        };
        match self.tape.instructions[id as usize].op {
            crate::tape::Op::Binary(Binary::Compare(op), a, b) => {
                Bool::Computed(self.binary_op(Binary::Compare(op.negated()), a, b, Type::I8))
            }
            _ => self.logical(Bitwise::Xor, a, Bool::TRUE),
        }
    }

    /// `a` and not `b`.
    pub fn and_not(&mut self, a: Bool, b: Bool) -> Bool {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    fn logical(&mut self, op: Bitwise, a: Bool, b: Bool) -> Bool {
        self.apply(Binary::Bits(op), a.as_int(), b.as_int(), Type::I8, Range::new(0, 1)).as_bool()
    }

    fn test(&mut self, op: Binary, a: Int, b: Int) -> Bool {
        let operands = a.widen(b).machine_type();
        let [a, b] = [a, b].map(|operand| operand.materialize(self, operands));
        Bool::Computed(self.binary_op(op, a, b, Type::I8))
    }

    fn apply(&mut self, op: Binary, a: Int, b: Int, width: Type, range: Range) -> Int {
        let [a, b] = [a, b].map(|operand| operand.materialize(self, width));
        Int { id: self.binary_op(op, a, b, width), range }
    }
}
