//! Expressions as the plugin sends them. `Term.scala` is the other end.

use sinter_core::nested::Struct;
use sinter_core::{DataType, Field, Result, Scalar};

use crate::jni::wire::{Reader, malformed};

pub enum Term {
    /// By its position in the operator's input.
    Column(usize),
    Literal(DataType, Scalar),
    /// A parameter of an enclosing lambda.
    Variable(i64),
    Lambda(Vec<i64>, Box<Term>),
    /// Any function of the registry.
    Call {
        name: String,
        ansi: bool,
        args: Vec<Term>,
    },
    /// An operation that SQL does not spell as a call.
    Operation(Operation, Vec<Term>),
}

pub enum Operation {
    /// Refuses an argument whose type is not the one that Spark gave it.
    Expect(DataType),
    Cast {
        to: DataType,
        ansi: bool,
    },
    TryCast(DataType),
    Field(usize),
    Extract {
        ansi: bool,
    },
    /// The same integer as another type: a decimal's unscaled value, or the reverse.
    Reinterpret(DataType),
    DecimalMean {
        result: DataType,
        ansi: bool,
    },
    /// Raises the error of a sum of decimals that overflowed.
    Overflow(DataType),
    /// One double of the buffer of a variance or the like.
    Moment {
        width: usize,
        merges: bool,
        index: usize,
    },
    /// The aggregates in the first argument take only the rows in which the second holds.
    Filtered,
    MightContain,
    /// How many of the ascending `bounds` come before the arguments.
    RangeOf {
        directions: Vec<Direction>,
        bounds: Vec<Vec<Scalar>>,
    },
}

#[derive(Clone, Copy)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Direction {
    pub fn read(args: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { descending: args.flag()?, nulls_first: args.flag()? })
    }
}

/// The values of an UnsafeRow.
pub fn values(row: &[u8], fields: &[Field]) -> Vec<Scalar> {
    Struct::new(row, fields).iter().map(|value| value.to_scalar()).collect()
}

impl Term {
    pub fn read(args: &mut Reader<'_>) -> Result<Self> {
        args.tuple(|parts| {
            let operation = match parts.text()? {
                "column" => return Ok(Self::Column(parts.count()?)),
                "literal" => {
                    let fields = [Field::new("", parts.data_type()?, true)];
                    return Ok(Self::Literal(fields[0].data_type.clone(), values(parts.bytes()?, &fields).remove(0)));
                }
                "variable" => return Ok(Self::Variable(parts.int()?)),
                "lambda" => return Ok(Self::Lambda(parts.list(Reader::int)?, Box::new(Self::read(parts)?))),
                "call" => {
                    return Ok(Self::Call {
                        name: parts.text()?.into(),
                        ansi: parts.flag()?,
                        args: parts.list(Self::read)?,
                    });
                }
                "expect" => Operation::Expect(parts.data_type()?),
                "cast" => Operation::Cast { to: parts.data_type()?, ansi: parts.flag()? },
                "tryCast" => Operation::TryCast(parts.data_type()?),
                "field" => Operation::Field(parts.count()?),
                "extract" => Operation::Extract { ansi: parts.flag()? },
                "reinterpret" => Operation::Reinterpret(parts.data_type()?),
                "decimalMean" => Operation::DecimalMean { result: parts.data_type()?, ansi: parts.flag()? },
                "overflow" => Operation::Overflow(parts.data_type()?),
                "moment" => Operation::Moment { width: parts.count()?, merges: parts.flag()?, index: parts.count()? },
                "mightContain" => Operation::MightContain,
                "filtered" => Operation::Filtered,
                "rangeOf" => {
                    let (directions, fields) = (parts.list(|keys| keys.tuple(Direction::read))?, parts.schema()?);
                    Operation::RangeOf {
                        directions,
                        bounds: parts.list(|bounds| Ok(values(bounds.bytes()?, &fields)))?,
                    }
                }
                _ => return Err(malformed()),
            };
            Ok(Self::Operation(operation, parts.list(Self::read)?))
        })
    }
}
