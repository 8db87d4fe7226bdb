//! `IN` over a list.

use std::sync::Arc;

use sinter_core::{DataType, Datum, HashSet, Range, Scalar};
use sinter_jit::{Bitwise, Bool, Comparison, Int, Ptr};

use super::{Bytes, Data, Emitter, Value};
use crate::{Expr, Function};

/// Shorter lists are compared item by item.
const SHORTEST_SET: usize = 5;
const WIDEST_BITMAP: u128 = 1 << 20;

impl Emitter {
    pub(super) fn membership(&mut self, needle: &Expr, list: &[Expr]) -> Value {
        if list.is_empty() {
            return Bool::FALSE.into();
        }
        let value = self.evaluate(needle);
        let literals: Option<Vec<&Scalar>> = list.iter().map(Expr::as_literal).collect();
        let (mut found, mut saw_null) = (Bool::FALSE, Bool::FALSE);
        if let Some(mut literals) = literals.filter(|literals| literals.len() >= SHORTEST_SET) {
            literals.retain(|literal| !literal.is_null());
            saw_null = Bool::Known(literals.len() < list.len());
            found = self.is_in_set(&value, needle.data_type(), &literals);
        } else {
            for item in list {
                let settled = self.or(found, value.is_null);
                let open = self.not(settled);
                let item = self.evaluate_if(open, item);
                let equal = self.guarded(open, |e| e.compare_values(Comparison::Equal, &value, &item));
                let equal = self.and_not(equal, item.is_null);
                (found, saw_null) = (self.or(found, equal), self.or(saw_null, item.is_null));
            }
        }
        let unknown = self.and_not(saw_null, found);
        Value::from(found).or_null(self.or(value.is_null, unknown))
    }

    /// `literals` are not NULL.
    pub(crate) fn is_in_set(&mut self, value: &Value, data_type: &DataType, literals: &[&Scalar]) -> Bool {
        let ints: Option<Vec<i128>> = match &value.data {
            Data::Int(_) => Some(literals.iter().map(|literal| literal.datum().exact()).collect()),
            Data::Coded(_, dictionary) => Some(
                literals
                    .iter()
                    .filter_map(|literal| Some(dictionary.find(literal.datum().bytes()).ok()? as i128))
                    .collect(),
            ),
            _ => None,
        };
        if let Some(found) = ints.and_then(|ints| self.is_in_bitmap(value.int(), ints)) {
            return found;
        }
        if let (Data::Bytes(text), None) = (&value.data, self.known_bytes(value)) {
            let (len, literals) = (self.select(value.is_null, (-1).into(), text.len), literals.iter());
            let literals = literals.map(|literal| literal.datum().bytes()).collect();
            if let Some(found) = self.is_among(Bytes { len, ..*text }, literals) {
                return found;
            }
        }
        let function = if matches!(value.data, Data::Int(_) | Data::Float(_)) {
            let key = |datum: Datum<'_>| match datum {
                Datum::Float(float) if float.is_nan() => -1,
                Datum::Float(float) => (float + 0.0).to_bits().into(),
                exact => exact.exact(),
            };
            let set: HashSet<i128> = literals.iter().map(|literal| key(literal.datum())).collect();
            Function::native("in", move |_, args| Ok(set.contains(&key(args[0])).into()))
        } else {
            let set: HashSet<Box<[u8]>> = literals.iter().map(|literal| literal.datum().bytes().into()).collect();
            Function::native("in", move |_, args| Ok(set.contains(args[0].bytes()).into()))
        };
        self.call_native(&function.total(), &[(value.clone(), data_type.repr())], &DataType::Boolean).bool()
    }

    fn is_in_bitmap(&mut self, value: Int, mut members: Vec<i128>) -> Option<Bool> {
        members.retain(|member| value.range().contains(*member));
        let Some(span) = members.iter().map(|member| Range::point(*member)).reduce(Range::hull) else {
            return Some(Bool::FALSE);
        };
        if value.known().is_some() {
            return Some(Bool::TRUE);
        }
        if value.is_wide() || span.count() > WIDEST_BITMAP {
            return None;
        }
        // The bit after the last stands for everything outside.
        let outside = span.count() as i64;
        let mut bits = vec![0u8; outside as usize / 8 + 1];
        members.iter().map(|member| (member - span.min) as usize).for_each(|bit| bits[bit / 8] |= 1 << (bit % 8));
        let [first, outside] = [span.min as i64, outside].map(|bound| self.parameter(bound, Range::I64));
        let distance = self.bitwise(Bitwise::Subtract, value, first);
        let inside = self.is_below(distance, outside);
        let bit = self.select(inside, distance, outside);
        let found = self.test_bit(Ptr::to(bits.as_ptr()), bit);
        self.keep(Arc::new(bits));
        Some(found)
    }

    pub fn test_bit(&mut self, bitmap: Ptr, bit: Int) -> Bool {
        let (index, shift) = (self.bitwise(Bitwise::ShiftRightUnsigned, bit, 3), self.bitwise(Bitwise::And, bit, 7));
        let address = self.offset(bitmap, index);
        let byte = self.load_unsigned(address, 0, 1);
        let shifted = self.bitwise(Bitwise::ShiftRightUnsigned, byte, shift);
        self.bitwise(Bitwise::And, shifted, 1).as_bool()
    }
}
