//! `aggregate`: a loop that carries a state.

use sinter_core::{Range, Repr};
use sinter_jit::{Bool, Float, Int, Ptr, Var};

use super::each::{Closure, id_of, looping};
use crate::Expr;
use crate::emit::{Bytes, Emitter, Value};
use crate::registry::Lambda;

/// What a call of `transform` or `zip_with` does to its first arguments, as it was resolved.
pub(crate) struct Mapping {
    pub arrays: Vec<Expr>,
    pub lambda: Lambda,
}

/// The arrays to go through and a `merge` of their elements, which does what a mapping would so that it builds no array.
fn fused(array: Expr, merge: Lambda) -> (Vec<Expr>, Lambda) {
    let is_unchanged = |mapping: &&Mapping| array.args().starts_with(&mapping.arrays) && array.is_deterministic();
    let mapping = array.as_call().and_then(|function| function.mapping.as_deref()).filter(is_unchanged);
    let (Some(Mapping { arrays, lambda }), [state, element]) = (mapping, &merge.parameters[..]) else {
        return (vec![array], merge);
    };
    if Closure::new(vec![lambda.clone()]).captured != array.args()[arrays.len()..] {
        return (vec![array], merge);
    }
    let body = merge.body.substitute(&mut |node| (id_of(node) == Some(element.id)).then(|| lambda.body.clone()));
    (arrays.clone(), Lambda { parameters: [std::slice::from_ref(state), &lambda.parameters].concat(), body })
}

/// `finish` of what `merge` makes of `start` and each element in turn.
pub(super) fn reduce(array: Expr, start: Expr, merge: Lambda, finish: Lambda) -> Expr {
    let (repr, range) = (start.data_type().repr(), start.data_type().range().unwrap_or(Range::ALL));
    let (function, traits) = (("aggregate", finish.body.data_type().clone()), (false, finish.body.nullable()));
    let (mut inputs, merge) = fused(array, merge);
    let count = inputs.len();
    inputs.push(start);
    looping(function, (inputs, count), vec![merge, finish], traits, move |e, closure, arrays, args| {
        let state = Carried::new(e, repr, range);
        state.set(e, &args[count]);
        arrays.for_each(e, |e, mut values, index, _| {
            values.insert(0, state.get(e));
            values.push(index.into());
            let merged = closure.emit(e, 0, values, args);
            state.set(e, &merged);
        });
        let merged = state.get(e);
        closure.emit(e, 1, vec![merged], args)
    })
}

/// A value that goes from one turn of a loop to the next.
struct Carried {
    is_null: Var<Bool>,
    data: Variables,
}

enum Variables {
    Int(Var<Int>, Range),
    Float(Var<Float>),
    Bytes(Var<Ptr>, Var<Int>),
}

impl Carried {
    fn new(e: &mut Emitter, repr: Repr, range: Range) -> Self {
        let data = match repr {
            Repr::Int | Repr::Decimal => Variables::Int(e.declare_int(range), range),
            Repr::Float => Variables::Float(e.declare(Float::from(0.0))),
            Repr::Bytes => Variables::Bytes(e.declare(Ptr::NULL), e.declare_int(Bytes::LENGTHS)),
        };
        Self { is_null: e.declare(Bool::FALSE), data }
    }

    fn set(&self, e: &mut Emitter, value: &Value) {
        e.set(self.is_null, value.is_null);
        match self.data {
            Variables::Int(int, range) => e.set(int, value.int().assume(range)),
            Variables::Float(float) => e.set(float, value.float()),
            Variables::Bytes(address, len) => {
                e.set(address, value.bytes().address);
                e.set(len, value.bytes().len.assume(Bytes::LENGTHS));
            }
        }
    }

    fn get(&self, e: &mut Emitter) -> Value {
        let value: Value = match self.data {
            Variables::Int(int, _) => e.get(int).into(),
            Variables::Float(float) => e.get(float).into(),
            Variables::Bytes(address, len) => Bytes { address: e.get(address), len: e.get(len), stable: false }.into(),
        };
        value.or_null(e.get(self.is_null))
    }
}
