//! Branches, loops, variables and calls.

use std::ops::DerefMut;

use crate::Frame;
use sinter_core::Range;

use crate::builder::{Bool, Builder, Int, Ptr, Register, Word};
use crate::kernel::FAILED;
use crate::tape::{Bitwise, Block, Comparison, Op, Type};

/// A place to jump to. It must be [bound](Builder::bind) once if anything does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

/// The end of a path that was [suspended](Builder::suspend).
#[derive(Debug)]
pub struct Place(u32);

#[derive(Clone, Copy, Debug)]
pub struct Var<T> {
    index: u32,
    like: T,
}

/// The block that instructions go to after a jump, until a label is bound. It is never lowered.
const NOWHERE: u32 = u32::MAX;

impl Builder {
    pub fn label(&mut self) -> Label {
        let cold = self.tape.blocks.get(self.block as usize).is_some_and(|block| block.cold);
        self.tape.blocks.push(Block { position: None, cold });
        Label(self.tape.blocks.len() as u32 - 1)
    }

    /// A label for code that rarely runs, which is laid out apart.
    pub fn cold_label(&mut self) -> Label {
        let label = self.label();
        self.tape.blocks[label.0 as usize].cold = true;
        label
    }

    /// Continues at `label`, which the current path, if it has not ended, falls into.
    pub fn bind(&mut self, label: Label) {
        self.jump(label);
        self.tape.blocks[label.0 as usize].position = Some(self.blocks_entered);
        self.blocks_entered += 1;
        self.block = label.0;
    }

    /// Whether the code since `label` was bound only computes values: it does not branch, call or change anything.
    pub fn is_pure_since(&self, label: Label) -> bool {
        let has_effect = |op| matches!(op, Op::Store { .. } | Op::Set(..) | Op::Call { .. });
        self.block == label.0 && !self.tape.instructions.iter().any(|own| own.block == label.0 && has_effect(own.op))
    }

    /// Ends the current path.
    pub fn jump(&mut self, target: Label) {
        self.end_path(Op::Jump(target.0));
    }

    pub fn jump_if(&mut self, condition: Bool, target: Label) {
        if condition.known() != Some(false) {
            let next = self.label();
            self.fork(condition, target, next);
            self.bind(next);
        }
    }

    pub fn jump_unless(&mut self, condition: Bool, target: Label) {
        if condition.known() != Some(true) {
            let next = self.label();
            self.fork(condition, next, target);
            self.bind(next);
        }
    }

    /// Ends the current path.
    pub fn fork(&mut self, condition: Bool, then: Label, otherwise: Label) {
        let condition = match condition {
            Bool::Computed(id) => id,
            known => known.materialize(self, Type::I8),
        };
        self.end_path(Op::Branch(condition, then.0, otherwise.0));
    }

    /// Ends the current path by returning `status`, which must not be negative, from the kernel.
    pub fn leave(&mut self, status: impl Into<Int>) {
        let status = status.into().materialize(self, Type::I64);
        self.end_path(Op::Return(status));
    }

    /// Where to jump once an error is in the frame.
    pub fn failure(&mut self) -> Label {
        if let Some(label) = self.failure {
            return label;
        }
        let label = self.cold_label();
        *self.failure.insert(label)
    }

    /// Runs `body`, whose errors are dropped: it then goes on at `failed`.
    pub fn attempt<B: DerefMut<Target = Self>, T>(owner: &mut B, failed: Label, body: impl FnOnce(&mut B) -> T) -> T {
        extern "C" fn forget(frame: &mut Frame) -> i64 {
            frame.error.take().is_some().into()
        }
        let outer = owner.failure.take();
        let result = body(owner);
        if let Some(failure) = std::mem::replace(&mut owner.failure, outer) {
            let (here, frame) = (owner.suspend(), owner.frame());
            owner.bind(failure);
            owner.call(forget as _, &[frame.into()]);
            owner.jump(failed);
            owner.resume(here);
        }
        result
    }

    /// Sets the current path aside, to be [resumed](Self::resume) when it is known how it ends.
    pub fn suspend(&mut self) -> Place {
        Place(std::mem::replace(&mut self.block, NOWHERE))
    }

    /// The current path must have ended or been suspended.
    pub fn resume(&mut self, place: Place) {
        debug_assert_eq!(self.block, NOWHERE);
        self.block = place.0;
    }

    /// Adds to a suspended path, and comes back.
    pub fn at<T>(&mut self, place: &mut Place, body: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.block, &mut place.0);
        let result = body(self);
        std::mem::swap(&mut self.block, &mut place.0);
        result
    }

    pub(crate) fn end_all_paths(&mut self) {
        self.leave(0);
        if let Some(failure) = self.failure {
            self.bind(failure);
            self.leave(FAILED);
        }
    }

    fn end_path(&mut self, op: Op) {
        if self.block != NOWHERE {
            self.push(op, Type::I8);
            self.block = NOWHERE;
        }
    }

    pub fn when(&mut self, condition: Bool, body: impl FnOnce(&mut Self)) {
        self.when_at(condition, Self::label, body);
    }

    pub fn rarely(&mut self, condition: Bool, body: impl FnOnce(&mut Self)) {
        self.when_at(condition, Self::cold_label, body);
    }

    fn when_at(&mut self, condition: Bool, label: fn(&mut Self) -> Label, body: impl FnOnce(&mut Self)) {
        match condition {
            Bool::Known(true) => body(self),
            Bool::Known(false) => {}
            Bool::Computed(_) => {
                let (inside, after) = (label(self), self.label());
                self.fork(condition, inside, after);
                self.bind(inside);
                body(self);
                self.bind(after);
            }
        }
    }

    /// Computes only the side that is taken.
    pub fn branch<T: Register>(
        &mut self,
        condition: Bool,
        then: impl FnOnce(&mut Self) -> T,
        otherwise: impl FnOnce(&mut Self) -> T,
    ) -> T {
        match condition {
            Bool::Known(true) => return then(self),
            Bool::Known(false) => return otherwise(self),
            Bool::Computed(_) => {}
        }
        let (first, second, after) = (self.label(), self.label(), self.label());
        self.fork(condition, first, second);
        self.bind(first);
        let (a, first_end) = (then(self), self.suspend());
        self.bind(second);
        let (b, second_end) = (otherwise(self), self.suspend());
        let result = self.declare(a.widen(b));
        for (value, end) in [(a, first_end), (b, second_end)] {
            self.resume(end);
            self.set(result, value);
            self.jump(after);
        }
        self.bind(after);
        self.get(result)
    }

    /// Runs `body` for each index from `start` up to `end`, which is left out.
    pub fn for_each(&mut self, start: Int, end: Int, body: impl FnOnce(&mut Self, Int)) {
        let (head, after) = (self.label(), self.label());
        let counter = self.int_variable(Range::I64, start);
        let any = self.compare(Comparison::Less, start, end);
        self.fork(any, head, after);
        self.bind(head);
        let index = self.get(counter);
        body(self, index.assume(Range::new(start.range.min, (end.range.max - 1).max(start.range.min))));
        let next = self.bitwise(Bitwise::Add, index, 1);
        self.set(counter, next);
        let more = self.compare(Comparison::Less, next, end);
        self.fork(more, head, after);
        self.bind(after);
    }

    /// A variable that is not yet set, for values of the kind and range of `like`.
    pub fn declare<T: Register>(&mut self, like: T) -> Var<T> {
        self.tape.variables.push(like.machine_type());
        Var { index: self.tape.variables.len() as u32 - 1, like }
    }

    /// For anything but integers, which need [`Self::int_variable`].
    pub fn variable<T: Register>(&mut self, initial: T) -> Var<T> {
        let variable = self.declare(initial);
        self.set(variable, initial);
        variable
    }

    /// Whatever is assigned must lie in `range`.
    pub fn declare_int(&mut self, range: Range) -> Var<Int> {
        self.declare(Int::constant(range.min).widen(Int::constant(range.max)))
    }

    pub fn int_variable(&mut self, range: Range, initial: impl Into<Int>) -> Var<Int> {
        let variable = self.declare_int(range);
        self.set(variable, initial.into());
        variable
    }

    pub fn get<T: Register>(&mut self, variable: Var<T>) -> T {
        variable.like.held_in(self.push(Op::Get(variable.index), variable.like.machine_type()))
    }

    pub fn set<T: Register>(&mut self, variable: Var<T>, value: T) {
        let value = value.materialize(self, variable.like.machine_type());
        self.push(Op::Set(variable.index, value), Type::I8);
    }

    /// Calls an `extern "C"` function of up to six words that returns a word or nothing, and never unwinds.
    pub fn call(&mut self, function: *const (), arguments: &[Word]) -> Int {
        Int { id: self.push_call(function, arguments, false), range: Range::I64 }
    }

    /// As [`Self::call`] for up to three words, but slower, and with no cost to the loop around it.
    pub fn call_rarely(&mut self, function: *const (), arguments: &[Word]) -> Int {
        let result = self.stack(8);
        let mut words = [Word::Int(0.into()); 5];
        words[..arguments.len()].copy_from_slice(arguments);
        words[3..].copy_from_slice(&[Ptr::to(function).into(), result.into()]);
        self.push_call(crate::machine::preserving_trampoline(), &words, true);
        self.load_int(result, 0, 8)
    }

    fn push_call(&mut self, function: *const (), arguments: &[Word], preserving: bool) -> u32 {
        let first = self.tape.operands.len() as u32;
        for word in std::iter::once(&Word::Ptr(Ptr::to(function))).chain(arguments) {
            let id = match *word {
                Word::Int(value) => value.materialize(self, Type::I64),
                Word::Ptr(value) => value.materialize(self, Type::I64),
            };
            self.tape.operands.push(id);
        }
        self.push(Op::Call { first, count: arguments.len() as u8 + 1, preserving }, Type::I64)
    }
}
