//! Floating-point operations, all on doubles and as IEEE 754 defines them.

use sinter_core::Range;

use crate::builder::{Bool, Builder, Float, Int, Register};
use crate::tape::{Binary, Comparison, FloatBinary, FloatUnary, Type, Unary};

fn convert(value: i128, single: bool) -> f64 {
    if single { (value as f32).into() } else { value as f64 }
}

extern "C" fn convert_wide(operands: &mut [i128; 2]) -> u64 {
    convert(operands[0], operands[1] != 0).to_bits()
}

impl Builder {
    pub fn float(&mut self, op: FloatBinary, a: impl Into<Float>, b: impl Into<Float>) -> Float {
        match (a.into(), b.into()) {
            (Float::Known(a), Float::Known(b)) => Float::Known(match op {
                FloatBinary::Add => a + b,
                FloatBinary::Subtract => a - b,
                FloatBinary::Multiply => a * b,
                FloatBinary::Divide => a / b,
            }),
            (a, b) => {
                let [a, b] = [a, b].map(|operand| operand.materialize(self, Type::F64));
                Float::Computed(self.binary_op(Binary::Float(op), a, b, Type::F64))
            }
        }
    }

    pub fn float_unary(&mut self, op: FloatUnary, a: Float) -> Float {
        match a {
            Float::Known(a) => Float::Known(match op {
                FloatUnary::Negate => -a,
                FloatUnary::Abs => a.abs(),
                FloatUnary::Sqrt => a.sqrt(),
                FloatUnary::Floor => a.floor(),
                FloatUnary::Ceil => a.ceil(),
                FloatUnary::Truncate => a.trunc(),
                FloatUnary::Nearest => a.round_ties_even(),
                FloatUnary::ToSingle => (a as f32).into(),
            }),
            Float::Computed(a) => Float::Computed(self.unary_op(Unary::Float(op), a, Type::F64)),
        }
    }

    /// Only `NotEqual` holds of a NaN.
    pub fn compare_floats(&mut self, op: Comparison, a: impl Into<Float>, b: impl Into<Float>) -> Bool {
        match (a.into(), b.into()) {
            (Float::Known(a), Float::Known(b)) => {
                Bool::Known(a.partial_cmp(&b).map_or(op == Comparison::NotEqual, |order| op.holds(order)))
            }
            (a, b) => {
                let [a, b] = [a, b].map(|operand| operand.materialize(self, Type::F64));
                Bool::Computed(self.binary_op(Binary::CompareFloats(op), a, b, Type::I8))
            }
        }
    }

    pub fn is_nan(&mut self, a: Float) -> Bool {
        self.compare_floats(Comparison::NotEqual, a, a)
    }

    /// The nearest double.
    pub fn int_to_double(&mut self, a: Int) -> Float {
        self.int_to_float(a, false)
    }

    /// The nearest `f32`.
    pub fn int_to_single(&mut self, a: Int) -> Float {
        self.int_to_float(a, true)
    }

    fn int_to_float(&mut self, a: Int, single: bool) -> Float {
        if let Some(value) = a.known() {
            return Float::Known(convert(value, single));
        }
        let fits = self.fits_word(a);
        let narrow = |b: &mut Self| {
            let word = a.materialize(b, Type::I64);
            Float::Computed(b.unary_op(if single { Unary::IntToSingle } else { Unary::IntToDouble }, word, Type::F64))
        };
        self.branch(fits, narrow, |b| {
            let bits = b.call_wide(convert_wide as _, a, i64::from(single).into()).1;
            b.bits_to_float(bits)
        })
    }

    /// As Java's `(long)`: toward zero, saturating, and 0 for NaN.
    pub fn float_to_int(&mut self, a: Float) -> Int {
        match a {
            Float::Known(a) => (a as i64).into(),
            Float::Computed(a) => Int { id: self.unary_op(Unary::FloatToInt, a, Type::I64), range: Range::I64 },
        }
    }

    pub fn float_to_bits(&mut self, a: Float) -> Int {
        match a {
            Float::Known(a) => (a.to_bits() as i64).into(),
            Float::Computed(a) => Int { id: self.unary_op(Unary::Reinterpret, a, Type::I64), range: Range::I64 },
        }
    }

    pub fn bits_to_float(&mut self, bits: Int) -> Float {
        if let Some(bits) = bits.known() {
            return Float::Known(f64::from_bits(bits as u64));
        }
        let word = bits.materialize(self, Type::I64);
        Float::Computed(self.unary_op(Unary::Reinterpret, word, Type::F64))
    }
}
