//! The few things that the executor can keep for a group or a window.
//! Each of Spark's aggregate and window functions is an expression over these.

use sinter_core::{DataType, MAX_PRECISION};
use sinter_jit::{Builder, Float};

use crate::Expr;

/// All give NULL for no rows, except where they say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accumulator {
    /// The rows in which no argument is NULL, of which there may be none. Never NULL.
    Count,
    /// Of doubles, a double. Of anything held as an integer, the exact sum, typed as a decimal of 38 digits with the
    /// argument's scale (or none). It never fails: a sum that overflows 128 bits reads as more than 38 digits, so the
    /// caller must test the value against the range it wants, even if that is the type's own.
    Sum,
    /// Of a flat type, or bytewise.
    Min,
    Max,
    /// The first argument at the least second argument that is not NULL.
    MinBy,
    MaxBy,
    First {
        ignore_nulls: bool,
    },
    Last {
        ignore_nulls: bool,
    },
    /// The argument in any one row, for a value that the group's keys determine.
    Any,
    BitAnd,
    BitOr,
    BitXor,
    /// An array of the values that are not NULL, in the order of the rows if `ordered`. Never NULL.
    Collect {
        ordered: bool,
        /// If not, any value that came before may be left out.
        keeps_repeats: bool,
    },
    /// Gives each double of its state. Never NULL.
    Fold(&'static Fold),
}

/// A state of doubles that start at zero, updated by each row in which none of the arguments, all doubles, is NULL.
#[derive(Debug)]
pub struct Fold {
    pub name: &'static str,
    pub width: usize,
    /// From the state and the arguments to the new state.
    pub update: fn(&mut Builder, &[Float], &[Float]) -> Vec<Float>,
    /// From two states, either of which may be all zeros, to one.
    pub merge: fn(&mut Builder, &[Float], &[Float]) -> Vec<Float>,
}

impl PartialEq for Fold {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Fold {}

impl std::hash::Hash for Fold {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Accumulator {
    pub const fn list(ordered: bool) -> Self {
        Self::Collect { ordered, keeps_repeats: true }
    }

    /// The type and nullability of each column that it gives.
    pub fn outputs(self, args: &[Expr]) -> Vec<(DataType, bool)> {
        let argument = || args[0].data_type().clone();
        match self {
            Self::Count => vec![(DataType::Long, false)],
            Self::Sum => match argument() {
                DataType::Float | DataType::Double => vec![(DataType::Double, true)],
                DataType::Decimal(_, scale) => vec![(DataType::Decimal(MAX_PRECISION, scale), true)],
                _ => vec![(DataType::Decimal(MAX_PRECISION, 0), true)],
            },
            Self::Collect { .. } => vec![(DataType::array(argument(), false), false)],
            Self::Fold(fold) => vec![(DataType::Double, false); fold.width],
            _ => vec![(argument(), true)],
        }
    }

    pub fn depends_on_order(self) -> bool {
        matches!(self, Self::First { .. } | Self::Last { .. } | Self::Collect { ordered: true, .. })
    }
}

/// Those that count rows give a BIGINT that is never NULL. Only `Accumulate` and `Nth` look at the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    /// The row number of the current row's last peer.
    LastPeer,
    PartitionRows,
    /// The first argument `rows` further on (or back), or else the second argument, taken in the current row.
    Shift {
        rows: i64,
        ignore_nulls: bool,
    },
    /// The argument in the frame's row at `position`, counted from 1.
    Nth {
        position: u64,
        ignore_nulls: bool,
    },
    Accumulate(Accumulator),
}

impl WindowFunction {
    /// The type and nullability of each column that it gives.
    pub fn outputs(self, args: &[Expr]) -> Vec<(DataType, bool)> {
        match self {
            Self::Shift { .. } | Self::Nth { .. } => vec![(args[0].data_type().clone(), true)],
            Self::Accumulate(accumulator) => accumulator.outputs(args),
            _ => vec![(DataType::Long, false)],
        }
    }
}
