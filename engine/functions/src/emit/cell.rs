//! Values to and from the cells of columns and rows.

use std::sync::Arc;

use sinter_core::{DataType, Datum, Dictionary, Domain, Format, HashMap, NULL_DOUBLE_BITS, Range, Repr};
use sinter_jit::{Arithmetic, Bool, Comparison, Float, Int, Ptr};

use super::{Bytes, Data, Emitter, Value};
use crate::Function;

impl Emitter {
    pub fn load_cell(&mut self, format: &Format, base: Ptr, offset: usize) -> Value {
        let cell = format.cell();
        let marks_null = |e: &mut Self, raw: Int, null: i128| match format.nullable {
            true => e.compare(Comparison::Equal, raw, null),
            false => Bool::FALSE,
        };
        match (&format.domain, format.range()) {
            (domain, Some(range)) => {
                let raw = self.load_int(base, offset, cell.width);
                let is_null = marks_null(self, raw, cell.null());
                let value = self.arithmetic_within(Arithmetic::Add, raw, cell.base.into(), range);
                let data = match domain {
                    Domain::Coded(dictionary) => Data::Coded(value, Arc::clone(dictionary)),
                    _ => Data::Int(value),
                };
                Value { data, is_null }
            }
            (Domain::Bytes { stable }, _) => {
                let (address, len) = (self.load_ptr(base, offset), self.load_int(base, offset + 8, 8));
                let is_null = if format.nullable { self.compare(Comparison::Less, len, 0) } else { Bool::FALSE };
                Value::from(Bytes { address, len: len.assume(Bytes::LENGTHS), stable: *stable }).or_null(is_null)
            }
            _ => {
                let value = self.load_float(base, offset, cell.width);
                let bits = self.float_to_bits(value);
                Value::from(value).or_null(marks_null(self, bits, NULL_DOUBLE_BITS.into()))
            }
        }
    }

    /// `value` must fit `format`. A view is stored as it is, without copying its bytes.
    pub fn store_cell(&mut self, format: &Format, base: Ptr, offset: usize, value: &Value) {
        let (cell, value) = (format.cell(), self.converted(value, format));
        match value.data {
            Data::Int(int) | Data::Coded(int, _) => {
                let room = Range::signed(8 * cell.width as u32);
                let raw = self.arithmetic_within(Arithmetic::Subtract, int, cell.base.into(), room);
                let raw = self.select(value.is_null, cell.null().into(), raw);
                self.store_int(base, offset, cell.width, raw);
            }
            Data::Float(mut float) => {
                if format.nullable {
                    let is_nan = self.is_nan(float);
                    float = self.select(is_nan, f64::NAN.into(), float);
                    float = self.select(value.is_null, Float::Known(f64::from_bits(NULL_DOUBLE_BITS)), float);
                }
                self.store_float(base, offset, cell.width, float);
            }
            Data::Bytes(bytes) => {
                let len = self.select(value.is_null, (-1).into(), bytes.len);
                self.store_ptr(base, offset, bytes.address);
                self.store_int(base, offset + 8, 8, len);
            }
        }
    }

    /// The same value as bytes, or as a code into the dictionary of `format`, which must hold it.
    pub fn converted(&mut self, value: &Value, format: &Format) -> Value {
        let Domain::Coded(target) = &format.domain else { return self.decoded(value.clone()) };
        let code = if value.is_always_null() { 0.into() } else { self.recoded(value, target) };
        Value {
            data: Data::Coded(code.assume(Range::new(0, target.len() as i128 - 1)), Arc::clone(target)),
            is_null: value.is_null,
        }
    }

    /// The code in `target` of a string, or -1 if it has none.
    pub fn recoded(&mut self, value: &Value, target: &Arc<Dictionary>) -> Int {
        if let Some(bytes) = self.known_bytes(value) {
            return target.find(bytes).map_or(-1, |code| code as i32).into();
        }
        let range = Range::new(-1, target.len() as i128 - 1);
        match &value.data {
            Data::Coded(code, source) if Arc::ptr_eq(source, target) => *code,
            Data::Coded(code, source) if source.len() as u64 / 8 <= self.expected_rows.max(8) => {
                let codes = Arc::new(source.codes_in(target));
                let index = self.select(value.is_null, 0.into(), *code);
                let entry = self.element(Ptr::to(codes.as_ptr()), index, 4);
                self.keep(codes);
                self.load_int(entry, 0, 4).assume(range)
            }
            _ => {
                let finder = code_finder(Arc::clone(target), self.expected_rows).total().within(range);
                self.call_native(&finder, &[(value.clone(), Repr::Bytes)], &DataType::Int).int()
            }
        }
    }
}

fn code_finder(dictionary: Arc<Dictionary>, rows: u64) -> Function {
    if rows < dictionary.len() as u64 {
        return Function::native("code", move |_, args| {
            Ok(Datum::Int(dictionary.find(args[0].bytes()).map_or(-1, |code| code as i64)))
        });
    }
    let codes: HashMap<Box<[u8]>, i64> = dictionary.iter().map(Box::from).zip(0..).collect();
    Function::native("code", move |_, args| Ok(Datum::Int(codes.get(args[0].bytes()).map_or(-1, |code| *code))))
}
