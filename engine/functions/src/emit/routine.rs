//! Evaluating an expression from Rust.

use std::sync::OnceLock;

use bumpalo::Bump;
use sinter_core::{Datum, Error, Range, Result, Scalar};
use sinter_jit::{Effort, Frame, Kernel};

use super::Emitter;
use super::native::DATUM;
use crate::{Attribute, Expr};

/// The value of a constant expression, if the builder reaches it without emitting code.
/// It does not for one that fails, so the error is left to the rows that meet it.
pub fn fold(expr: &Expr) -> Option<Scalar> {
    if let Some(value) = expr.as_literal() {
        return Some(value.clone());
    }
    expr.is_constant().then(|| Emitter::default().fold(expr)).flatten()
}

/// The value of an expression without columns, or its error.
pub fn evaluate(expr: &Expr) -> Result<Scalar> {
    match fold(expr) {
        Some(value) => Ok(value),
        None => Routine::new(Vec::new(), expr.clone()).call(&Bump::new(), &[]).map(Datum::to_scalar),
    }
}

impl Emitter {
    pub(super) fn fold(&mut self, expr: &Expr) -> Option<Scalar> {
        let value = self.evaluate(expr);
        self.known_value(&value, expr.data_type().repr()).filter(|_| self.size() == 0)
    }
}

/// An expression as a function that Rust can call, such as the body of a lambda. It is compiled at the first call.
pub struct Routine {
    parameters: Vec<Attribute>,
    body: Expr,
    kernel: OnceLock<Result<Kernel>>,
}

impl Routine {
    /// `parameters` must include every column that `body` mentions. Any of them may be NULL.
    pub fn new(parameters: Vec<Attribute>, body: Expr) -> Self {
        Self { parameters, body, kernel: OnceLock::new() }
    }

    pub fn call<'a>(&self, arena: &'a Bump, args: &[Datum<'a>]) -> Result<Datum<'a>> {
        thread_local! {
            /// Kept for their arenas. Routines nest, so there are several.
            static SPARE_FRAMES: std::cell::RefCell<Vec<Frame>> = const { std::cell::RefCell::new(Vec::new()) };
        }
        let kernel = self.kernel.get_or_init(|| self.compile()).as_ref().map_err(Error::clone)?;
        assert!(args.len() == self.parameters.len(), "a routine was called with {args:?}");
        let mut frame = SPARE_FRAMES.with_borrow_mut(Vec::pop).unwrap_or_default();
        let mut state = State { result: Datum::Null, args: args.as_ptr() };
        // SAFETY: the kernel reads one datum for each parameter, of its type, and writes the result.
        let outcome = unsafe { kernel.run(&mut frame, (&raw mut state).cast()) }.map(|_| match state.result {
            // The bytes may lie in the frame or the kernel.
            Datum::Bytes(bytes) => Datum::Bytes(arena.alloc_slice_copy(bytes)),
            fixed => fixed,
        });
        frame.arena.reset();
        SPARE_FRAMES.with_borrow_mut(|spare| spare.push(frame));
        outcome
    }

    fn compile(&self) -> Result<Kernel> {
        let mut e = Emitter::default();
        let state = e.state();
        let args = e.load_ptr(state, std::mem::offset_of!(State<'_>, args));
        for (index, parameter) in self.parameters.iter().enumerate() {
            let (repr, range) = (parameter.data_type.repr(), parameter.data_type.range().unwrap_or(Range::ALL));
            e.bind_load(parameter.id, move |e| e.load_datum(args, index * DATUM, repr, range, true));
        }
        let result = e.evaluate(&self.body);
        let result = e.decoded(result);
        e.store_datum(state, 0, &result, self.body.data_type().repr());
        e.into_builder().finish(if self.parameters.is_empty() { Effort::Quick } else { Effort::Full })
    }
}

#[repr(C)]
struct State<'a> {
    result: Datum<'a>,
    args: *const Datum<'a>,
}
