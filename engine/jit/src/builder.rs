//! The builder and the values that it computes with.

use std::any::Any;
use std::sync::Arc;

use sinter_core::{KeepAlive, Range};

use crate::control::Label;
use crate::tape::{Binary, Block, Id, Instruction, Op, Tape, Type, Unary};

/// A mathematical integer within a known range, held in 64 or 128 bits as the range needs.
/// It is a constant when the range holds one value.
#[derive(Clone, Copy, Debug)]
pub struct Int {
    pub(crate) id: Id,
    pub(crate) range: Range,
}

#[derive(Clone, Copy, Debug)]
pub enum Bool {
    Known(bool),
    #[doc(hidden)]
    Computed(Id),
}

#[derive(Clone, Copy, Debug)]
pub enum Float {
    Known(f64),
    #[doc(hidden)]
    Computed(Id),
}

/// An address. A known one reaches the kernel as a parameter, so it does not spoil caching.
#[derive(Clone, Copy, Debug)]
pub enum Ptr {
    Known(usize),
    #[doc(hidden)]
    Computed(Id),
}

/// An argument of a call.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Int(Int),
    Ptr(Ptr),
}

impl Int {
    pub fn constant(value: i128) -> Self {
        Self { id: Id::MAX, range: Range::point(value) }
    }

    pub fn range(self) -> Range {
        self.range
    }

    pub fn known(self) -> Option<i128> {
        (self.range.min == self.range.max).then_some(self.range.min)
    }

    /// The same integer, known by the caller to lie in `range` wherever it is used.
    pub fn assume(self, range: Range) -> Self {
        let narrowed = self.range.intersect(range);
        // No value can get here, so any will do.
        if narrowed.is_empty() { Self::constant(range.min) } else { Self { id: self.id, range: narrowed } }
    }

    /// Whether both are the result of one instruction.
    pub fn is_same_as(self, other: Int) -> bool {
        self.id == other.id && self.id != Id::MAX
    }

    /// An integer that is 0 or 1, as a condition.
    pub fn as_bool(self) -> Bool {
        self.known().map_or(Bool::Computed(self.id), |value| Bool::Known(value != 0))
    }

    pub fn is_wide(self) -> bool {
        !self.range.is_within(Range::I64)
    }
}

impl Bool {
    pub const TRUE: Self = Self::Known(true);
    pub const FALSE: Self = Self::Known(false);

    pub fn known(self) -> Option<bool> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn as_int(self) -> Int {
        match self {
            Self::Known(value) => Int::constant(value.into()),
            Self::Computed(id) => Int { id, range: Range::new(0, 1) },
        }
    }
}

impl Float {
    pub fn known(self) -> Option<f64> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }
}

impl Ptr {
    pub const NULL: Self = Self::Known(0);

    pub fn to<T>(address: *const T) -> Self {
        Self::Known(address as usize)
    }
}

macro_rules! int_from {
    ($($primitive:ty),*) => {$(
        impl From<$primitive> for Int {
            fn from(value: $primitive) -> Self {
                Self::constant(value as i128)
            }
        }
    )*};
}
int_from!(i32, i64, i128, usize);

impl From<f64> for Float {
    fn from(value: f64) -> Self {
        Self::Known(value)
    }
}

impl From<Int> for Word {
    fn from(value: Int) -> Self {
        Self::Int(value)
    }
}

impl From<Ptr> for Word {
    fn from(value: Ptr) -> Self {
        Self::Ptr(value)
    }
}

/// What variables and [`Builder::select`] can hold.
pub trait Register: Copy {
    /// A value that says nothing but what is known of both.
    #[doc(hidden)]
    fn widen(self, _other: Self) -> Self {
        self
    }
    #[doc(hidden)]
    fn machine_type(self) -> Type;
    #[doc(hidden)]
    fn materialize(self, b: &mut Builder, as_type: Type) -> Id;
    #[doc(hidden)]
    fn held_in(self, id: Id) -> Self;
    #[doc(hidden)]
    fn is_same_constant(self, other: Self) -> bool;
}

impl Register for Int {
    fn widen(self, other: Self) -> Self {
        Self { id: Id::MAX, range: self.range.hull(other.range) }
    }

    fn machine_type(self) -> Type {
        if self.is_wide() { Type::I128 } else { Type::I64 }
    }

    fn materialize(self, b: &mut Builder, as_type: Type) -> Id {
        match self.known() {
            Some(value) if as_type == Type::I128 => {
                let [low, high] = [value, value >> 64].map(|half| b.push(Op::Constant(half as i64), Type::I64));
                b.binary_op(Binary::Concatenate, low, high, Type::I128)
            }
            Some(value) => b.push(Op::Constant(value as i64), as_type),
            None => b.resize(self.id, as_type),
        }
    }

    fn held_in(self, id: Id) -> Self {
        Self { id, range: self.range }
    }

    fn is_same_constant(self, other: Self) -> bool {
        self.known().is_some() && self.known() == other.known()
    }
}

impl Register for Bool {
    fn machine_type(self) -> Type {
        Type::I8
    }

    fn materialize(self, b: &mut Builder, as_type: Type) -> Id {
        self.as_int().materialize(b, as_type)
    }

    fn held_in(self, id: Id) -> Self {
        Self::Computed(id)
    }

    fn is_same_constant(self, other: Self) -> bool {
        self.as_int().is_same_constant(other.as_int())
    }
}

impl Register for Float {
    fn machine_type(self) -> Type {
        Type::F64
    }

    fn materialize(self, b: &mut Builder, _: Type) -> Id {
        match self {
            Self::Known(value) => b.push(Op::Constant(value.to_bits() as i64), Type::F64),
            Self::Computed(id) => id,
        }
    }

    fn held_in(self, id: Id) -> Self {
        Self::Computed(id)
    }

    fn is_same_constant(self, other: Self) -> bool {
        matches!((self, other), (Self::Known(a), Self::Known(b)) if a.to_bits() == b.to_bits())
    }
}

impl Register for Ptr {
    fn machine_type(self) -> Type {
        Type::I64
    }

    fn materialize(self, b: &mut Builder, _: Type) -> Id {
        match self {
            Self::Known(0) => b.push(Op::Constant(0), Type::I64),
            Self::Known(address) => b.push_parameter(address as i64),
            Self::Computed(id) => id,
        }
    }

    fn held_in(self, id: Id) -> Self {
        Self::Computed(id)
    }

    fn is_same_constant(self, _: Self) -> bool {
        // Whether two addresses happen to be equal must not shape the tape.
        false
    }
}

/// Records one kernel.
pub struct Builder {
    pub(crate) tape: Tape,
    pub(crate) parameters: Vec<i64>,
    pub(crate) kept: Vec<KeepAlive>,
    /// Where instructions go.
    pub(crate) block: u32,
    pub(crate) blocks_entered: u32,
    pub(crate) failure: Option<Label>,
    pub(crate) scratch_slot: Option<usize>,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    pub fn new() -> Self {
        let tape = Tape { blocks: vec![Block { position: Some(0), cold: false }], ..Tape::default() };
        Self {
            tape,
            parameters: Vec::new(),
            kept: Vec::new(),
            block: 0,
            blocks_entered: 1,
            failure: None,
            scratch_slot: None,
        }
    }

    /// How many instructions are recorded. None are while everything has been constant.
    pub fn size(&self) -> usize {
        self.tape.instructions.len()
    }

    /// The [`Frame`](crate::Frame) that the kernel is run with.
    pub fn frame(&mut self) -> Ptr {
        Ptr::Computed(self.push(Op::Frame, Type::I64))
    }

    /// The state that the kernel is run with.
    pub fn state(&mut self) -> Ptr {
        Ptr::Computed(self.push(Op::State, Type::I64))
    }

    /// A value that may change without a new compilation. The code relies only on `range`, which holds it.
    pub fn parameter(&mut self, value: i64, range: Range) -> Int {
        debug_assert!(range.contains(value.into()) && range.is_within(Range::I64));
        Int { id: self.push_parameter(value), range }
    }

    /// Keeps `owner` for as long as the kernel, and returns its address.
    pub fn keep<T: Any + Send + Sync>(&mut self, owner: Arc<T>) -> Ptr {
        let address = Ptr::to(Arc::as_ptr(&owner));
        self.kept.push(owner);
        address
    }

    /// Both sides are computed; [`Builder::branch`] computes one.
    pub fn select<T: Register>(&mut self, condition: Bool, then: T, otherwise: T) -> T {
        match condition {
            Bool::Known(true) => then,
            Bool::Known(false) => otherwise,
            Bool::Computed(_) if then.is_same_constant(otherwise) => then,
            Bool::Computed(condition) => {
                let result = then.widen(otherwise);
                let result_type = result.machine_type();
                let [then, otherwise] = [then, otherwise].map(|side| side.materialize(self, result_type));
                result.held_in(self.push(Op::Select(condition, then, otherwise), result_type))
            }
        }
    }

    pub(crate) fn push(&mut self, op: Op, result: Type) -> Id {
        self.tape.instructions.push(Instruction { op, result, block: self.block });
        self.tape.instructions.len() as Id - 1
    }

    fn push_parameter(&mut self, value: i64) -> Id {
        self.parameters.push(value);
        self.push(Op::Parameter(self.parameters.len() as u32 - 1), Type::I64)
    }

    pub(crate) fn unary_op(&mut self, op: Unary, operand: Id, result: Type) -> Id {
        self.push(Op::Unary(op, operand), result)
    }

    pub(crate) fn binary_op(&mut self, op: Binary, left: Id, right: Id, result: Type) -> Id {
        self.push(Op::Binary(op, left, right), result)
    }

    fn resize(&mut self, id: Id, to: Type) -> Id {
        if self.tape.instructions[id as usize].result == to { id } else { self.unary_op(Unary::Resize, id, to) }
    }
}
