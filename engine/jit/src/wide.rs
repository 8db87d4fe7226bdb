//! The 128-bit operations that Cranelift lacks.

use sinter_core::Range;

use crate::builder::{Bool, Builder, Int, Register};
use crate::integer::Arithmetic;
use crate::tape::{Comparison, Type, Unary};

extern "C" fn multiply(operands: &mut [i128; 2]) -> i64 {
    let wrapped;
    (operands[0], wrapped) = operands[0].overflowing_mul(operands[1]);
    wrapped.into()
}

extern "C" fn divide(operands: &mut [i128; 2]) {
    operands[0] = operands[0].checked_div(operands[1]).unwrap_or(0);
}

extern "C" fn remainder(operands: &mut [i128; 2]) {
    operands[0] = operands[0].checked_rem(operands[1]).unwrap_or(0);
}

impl Builder {
    /// The lower and upper 64 bits.
    pub fn halves(&mut self, a: Int) -> (Int, Int) {
        if let Some(value) = a.known() {
            return ((value as i64).into(), ((value >> 64) as i64).into());
        }
        let whole = a.materialize(self, Type::I128);
        let [low, high] = [Unary::Resize, Unary::UpperHalf].map(|half| self.unary_op(half, whole, Type::I64));
        (Int { id: low, range: Range::I64 }, Int { id: high, range: Range::I64 })
    }

    pub(crate) fn overflowing_wide(&mut self, op: Arithmetic, a: Int, b: Int) -> (Int, Bool) {
        if op != Arithmetic::Multiply {
            let result = self.arithmetic(op, a, b);
            let [a, b, sum] = [a, b, result].map(|value| self.halves(value).1);
            return (result, self.sum_wrapped(op, a, b, sum));
        }
        let wrapped = self.variable(Bool::FALSE);
        let product = self.narrow_if_possible(a, b, Self::multiply, |builder| {
            let (product, status) = builder.call_wide(multiply as _, a, b);
            let flag = builder.compare(Comparison::NotEqual, status, 0);
            builder.set(wrapped, flag);
            product
        });
        (product, self.get(wrapped))
    }

    pub(crate) fn divide_wide(&mut self, quotient: bool, a: Int, b: Int) -> Int {
        let narrow: fn(&mut Self, Int, Int) -> Int = if quotient { Self::divide } else { Self::remainder };
        let wide = if quotient { divide as *const () } else { remainder as _ };
        self.narrow_if_possible(a, b, narrow, |builder| builder.call_wide(wide, a, b).0)
    }

    /// Values that may need 128 bits seldom do.
    fn narrow_if_possible(
        &mut self,
        a: Int,
        b: Int,
        narrow: fn(&mut Self, Int, Int) -> Int,
        wide: impl FnOnce(&mut Self) -> Int,
    ) -> Int {
        let [fits_a, fits_b] = [a, b].map(|operand| self.fits_word(operand));
        let fits = self.and(fits_a, fits_b);
        self.branch(fits, |builder| narrow(builder, a.assume(Range::I64), b.assume(Range::I64)), wide)
    }

    pub(crate) fn fits_word(&mut self, a: Int) -> Bool {
        if !a.is_wide() || a.range.intersect(Range::I64).is_empty() {
            return Bool::Known(!a.is_wide());
        }
        let (low, high) = self.halves(a);
        let sign = self.bitwise(crate::Bitwise::ShiftRight, low, 63);
        self.compare(Comparison::Equal, high, sign)
    }

    /// The first operand after the call, and what the call returned.
    pub(crate) fn call_wide(&mut self, function: *const (), a: Int, b: Int) -> (Int, Int) {
        let operands = self.scratch(32);
        self.store_int(operands, 0, 16, a);
        self.store_int(operands, 16, 16, b);
        let returned = self.call(function, &[operands.into()]);
        (self.load_int(operands, 0, 16), returned)
    }
}
