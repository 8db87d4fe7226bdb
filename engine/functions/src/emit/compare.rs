//! Comparisons.

use std::sync::Arc;

use sinter_core::{Dictionary, Range, Scalar};
use sinter_jit::{Bool, Comparison, Float, Int};

use super::{Data, Emitter, Value};
use crate::Expr;

impl Emitter {
    pub(super) fn comparison(&mut self, op: Comparison, left: &Expr, right: &Expr) -> Value {
        let a = self.evaluate(left);
        if a.is_always_null() {
            return Value::from(Bool::FALSE).or_null(Bool::TRUE);
        }
        let present = self.not(a.is_null);
        let mut b = self.evaluate_if(present, right);
        // A literal becomes a parameter, so that the kernel serves other literals too.
        if let (Some(Scalar::Int(_) | Scalar::Decimal(_)), Data::Int(other)) = (right.as_literal(), &a.data) {
            b.data = Data::Int(self.parameter_within(b.int(), other.range()));
        }
        let is_null = self.or(a.is_null, b.is_null);
        Value::from(self.compare_values(op, &a, &b)).or_null(is_null)
    }

    fn parameter_within(&mut self, value: Int, range: Range) -> Int {
        match value.known().and_then(|known| i64::try_from(known).ok()) {
            Some(known) if range.contains(known.into()) && range.count() > 1 => {
                self.parameter(known, range.intersect(Range::I64))
            }
            _ => value,
        }
    }

    /// Compares in Spark's order. The result is arbitrary where either is NULL.
    pub fn compare_values(&mut self, op: Comparison, a: &Value, b: &Value) -> Bool {
        match (&a.data, &b.data) {
            (Data::Int(a), Data::Int(b)) => return self.compare(op, *a, *b),
            (Data::Float(a), Data::Float(b)) => return self.compare_in_total_order(op, *a, *b),
            (Data::Coded(a, first), Data::Coded(b, second)) if Arc::ptr_eq(first, second) => {
                return self.compare(op, *a, *b);
            }
            _ => {}
        }
        match (self.known_bytes(a), self.known_bytes(b), &a.data) {
            (Some(a), Some(b), _) => Bool::Known(op.holds(a.cmp(b))),
            (Some(_), None, _) => self.compare_values(op.swapped(), b, a),
            (_, Some(literal), Data::Coded(code, dictionary)) => {
                let position = dictionary.find(literal);
                self.compare_code(op, *code, position, dictionary)
            }
            _ => {
                let (a, b) = (self.decoded(a.clone()), self.decoded(b.clone()));
                let is_null = self.or(a.is_null, b.is_null);
                let present = self.not(is_null);
                self.if_present(present, |e| e.compare_bytes(op, &a, &b).into()).bool()
            }
        }
    }

    fn compare_code(
        &mut self,
        op: Comparison,
        code: Int,
        position: Result<usize, usize>,
        dictionary: &Dictionary,
    ) -> Bool {
        let (op, bound) = match (position, op) {
            (Ok(found), _) => (op, found),
            (Err(_), Comparison::Equal | Comparison::NotEqual) => return Bool::Known(op == Comparison::NotEqual),
            (Err(next), Comparison::Less | Comparison::LessOrEqual) => (Comparison::Less, next),
            (Err(next), _) => (Comparison::GreaterOrEqual, next),
        };
        let bound = self.parameter_within(bound.into(), Range::new(0, dictionary.len() as i128 - 1));
        self.compare(op, code, bound)
    }

    fn compare_in_total_order(&mut self, op: Comparison, a: Float, b: Float) -> Bool {
        match op {
            Comparison::Equal => {
                let (equal, a_nan, b_nan) = (self.compare_floats(op, a, b), self.is_nan(a), self.is_nan(b));
                let both_nan = self.and(a_nan, b_nan);
                self.or(equal, both_nan)
            }
            Comparison::LessOrEqual => {
                let (at_most, b_nan) = (self.compare_floats(op, a, b), self.is_nan(b));
                self.or(at_most, b_nan)
            }
            Comparison::GreaterOrEqual => self.compare_in_total_order(op.swapped(), b, a),
            _ => {
                let opposite = self.compare_in_total_order(op.negated(), a, b);
                self.not(opposite)
            }
        }
    }

    /// Equality in which NULL equals NULL.
    pub fn are_same(&mut self, a: &Value, b: &Value) -> Bool {
        let (either, both) = (self.or(a.is_null, b.is_null), self.and(a.is_null, b.is_null));
        if either.known() == Some(true) {
            return both;
        }
        let equal = self.compare_values(Comparison::Equal, a, b);
        self.select(either, both, equal)
    }
}
