//! Formulas over doubles, written with operators.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use sinter_jit::{Bool, Builder, Comparison, Float, FloatBinary, FloatUnary};

/// A double in generated code, with the builder that its operators emit to.
#[derive(Clone, Copy)]
pub(crate) struct Real<'f, 'b> {
    builder: &'f RefCell<&'b mut Builder>,
    value: Float,
}

/// Runs a formula on `inputs`.
pub(crate) fn formula<T>(
    builder: &mut Builder,
    inputs: impl IntoIterator<Item = Float>,
    body: impl FnOnce(&[Real<'_, '_>]) -> T,
) -> T {
    let builder = RefCell::new(builder);
    body(&inputs.into_iter().map(|value| Real { builder: &builder, value }).collect::<Vec<_>>())
}

impl Real<'_, '_> {
    fn with(self, compute: impl FnOnce(&mut Builder) -> Float) -> Self {
        Self { value: compute(&mut self.builder.borrow_mut()), ..self }
    }

    pub fn sqrt(self) -> Self {
        self.with(|b| b.float_unary(FloatUnary::Sqrt, self.value))
    }

    pub fn equals(self, other: f64) -> Bool {
        self.builder.borrow_mut().compare_floats(Comparison::Equal, self.value, other)
    }

    /// This value, or `other` where `condition` holds.
    pub fn unless(self, condition: Bool, other: impl Into<Float>) -> Self {
        self.with(|b| b.select(condition, other.into(), self.value))
    }
}

impl From<Real<'_, '_>> for Float {
    fn from(real: Real<'_, '_>) -> Self {
        real.value
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $instruction:ident),*) => {$(
        impl<T: Into<Float>> $operator<T> for Real<'_, '_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(|b| b.float(FloatBinary::$instruction, self.value, other))
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
