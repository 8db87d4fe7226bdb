//! What the builder records, and the kernel cache compares.

use std::cmp::Ordering;

/// The result of the instruction at this position.
pub type Id = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I8,
    I64,
    I128,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
        }
    }

    pub fn symbol(self) -> &'static str {
        ["=", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

/// Operations on 64 bits that wrap. Shifts count modulo 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bitwise {
    Add,
    Subtract,
    Multiply,
    /// The upper half of the unsigned product.
    MultiplyHigh,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatBinary {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatUnary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Truncate,
    /// To the nearest integer, ties to even.
    Nearest,
    /// To the nearest `f32`. After one of the four basic operations, this gives what `f32` arithmetic would.
    ToSingle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Sign-extends or truncates to the instruction's type. A boolean is zero-extended.
    Resize,
    /// Sign-extends the low bytes.
    Wrap(u8),
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    UpperHalf,
    /// Between `I64` and `F64`.
    Reinterpret,
    IntToDouble,
    IntToSingle,
    FloatToInt,
    Float(FloatUnary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Bits(Bitwise),
    Divide {
        signed: bool,
    },
    Remainder {
        signed: bool,
    },
    MultiplyHighSigned,
    /// Joins a lower and an upper half.
    Concatenate,
    Compare(Comparison),
    BelowUnsigned,
    Float(FloatBinary),
    CompareFloats(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Signed(u8),
    Unsigned(u8),
    Float(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(i64),
    Parameter(u32),
    Frame,
    State,
    Stack(u32),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
    /// `invariant` loads may be moved anywhere.
    Load {
        access: Access,
        address: Id,
        offset: i32,
        invariant: bool,
    },
    Store {
        access: Access,
        address: Id,
        offset: i32,
        value: Id,
    },
    Prefetch(Id),
    Get(u32),
    Set(u32, Id),
    /// The target and then the arguments are `count` entries of [`Tape::operands`].
    Call {
        first: u32,
        count: u8,
        preserving: bool,
    },
    Jump(u32),
    Branch(Id, u32, u32),
    Return(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    pub result: Type,
    pub block: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    /// Blocks are laid out in the order in which they were first entered.
    pub position: Option<u32>,
    pub cold: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tape {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
    pub variables: Vec<Type>,
    pub stack_slots: Vec<u32>,
    pub operands: Vec<Id>,
}
