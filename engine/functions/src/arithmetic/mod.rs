//! The arithmetic operators, on numbers, dates and intervals.

mod decimal;
mod interval;
mod number;
mod temporal;

use sinter_core::{DataType, DataType as T, Error, Result, error};

use crate::call::sql_name;
use crate::cast::convert;
use crate::checked::Mode;
use crate::coercion::{Expected, is_ansi_interval, operand_type, wider_type};
use crate::registry::{Call, Definition};
use crate::{Expr, fold};

pub(crate) use decimal::quotient as decimal_quotient;

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["+"], 1..=2, "a, b", "The sum of two numbers or intervals, or a time moved later.", |call| {
        if call.args.len() == 1 { signed_operand(&call) } else { binary(call, Operator::Add) }
    }),
    Definition::scalar(
        &["-"],
        1..=2,
        "a, b",
        "The difference of two numbers, intervals or times, or a time moved earlier.",
        |call| {
            if call.args.len() == 1 { negative(call) } else { binary(call, Operator::Subtract) }
        },
    ),
    Definition::scalar(&["*"], 2..=2, "a, b", "The product of two numbers, or of an interval and a number.", |call| {
        binary(call, Operator::Multiply)
    }),
    Definition::scalar(
        &["/"],
        2..=2,
        "a, b",
        "The quotient, which is a double unless decimals or intervals are divided.",
        |call| binary(call, Operator::Divide),
    ),
    Definition::scalar(&["div"], 2..=2, "a, b", "The quotient rounded toward zero, as a BIGINT.", |call| {
        binary(call, Operator::Div)
    }),
    Definition::scalar(&["%", "mod"], 2..=2, "a, b", "The remainder, with the sign of `a`.", |call| {
        binary(call, Operator::Remainder)
    }),
    Definition::scalar(&["pmod"], 2..=2, "a, b", "The remainder, not negative if `b` is positive.", |call| {
        binary(call, Operator::Pmod)
    }),
    Definition::scalar(&["try_add"], 2..=2, "a, b", "As `+`, but NULL on overflow.", |call| {
        binary(call, Operator::Add)
    }),
    Definition::scalar(&["try_subtract"], 2..=2, "a, b", "As `-`, but NULL on overflow.", |call| {
        binary(call, Operator::Subtract)
    }),
    Definition::scalar(&["try_multiply"], 2..=2, "a, b", "As `*`, but NULL on overflow.", |call| {
        binary(call, Operator::Multiply)
    }),
    Definition::scalar(&["try_divide"], 2..=2, "a, b", "As `/`, but NULL on overflow or if `b` is zero.", |call| {
        binary(call, Operator::Divide)
    }),
    Definition::scalar(&["try_mod"], 2..=2, "a, b", "As `%`, but NULL if `b` is zero.", |call| {
        binary(call, Operator::Remainder)
    }),
    Definition::scalar(&["positive"], 1..=1, "x", "The number or interval itself.", |call| signed_operand(&call)),
    Definition::scalar(&["negative"], 1..=1, "x", "The number or interval with the other sign.", negative),
    Definition::scalar(&["abs"], 1..=1, "x", "The number or interval without its sign.", |call| {
        let value = call.arg_in(0, &[Expected::Numeric, Expected::DayTime, Expected::YearMonth])?;
        Ok(number::absolute(value, Mode::of(call.context)))
    }),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Div,
    Remainder,
    Pmod,
}

/// An operator in a mode.
#[derive(Clone, Copy)]
struct Operation {
    operator: Operator,
    mode: Mode,
}

impl Operation {
    fn name(self) -> &'static str {
        let names = match self.mode {
            Mode::Try => ["try_add", "try_subtract", "try_multiply", "try_divide", "div", "try_mod", "pmod"],
            _ => ["+", "-", "*", "/", "div", "%", "pmod"],
        };
        names[self.operator as usize]
    }

    /// Of the first three operators.
    fn arithmetic(self) -> sinter_jit::Arithmetic {
        use sinter_jit::Arithmetic::{Add, Multiply, Subtract};
        [Add, Subtract, Multiply][self.operator as usize]
    }

    fn divides(self) -> bool {
        !matches!(self.operator, Operator::Add | Operator::Subtract | Operator::Multiply)
    }

    fn by_zero(self) -> Error {
        match self.operator {
            Operator::Divide | Operator::Div => {
                error!("DIVIDE_BY_ZERO", "Division by zero. `try_divide` gives NULL instead.")
            }
            _ => error!("REMAINDER_BY_ZERO", "Remainder by zero. `try_mod` gives NULL instead."),
        }
    }
}

fn signed_operand(call: &Call<'_>) -> Result<Expr> {
    call.arg_in(0, &[Expected::Numeric, Expected::DayTime, Expected::YearMonth, Expected::Type(T::CalendarInterval)])
}

fn negative(call: Call<'_>) -> Result<Expr> {
    Ok(negated(signed_operand(&call)?, Mode::of(call.context)))
}

fn negated(value: Expr, mode: Mode) -> Expr {
    if *value.data_type() == T::CalendarInterval {
        interval::negate_calendar(value, mode)
    } else {
        number::negate(value, mode)
    }
}

fn binary(call: Call<'_>, operator: Operator) -> Result<Expr> {
    let operation = Operation { operator, mode: Mode::of_call(&call) };
    if let Some(result) = temporal::resolve(&call, operation)? {
        return Ok(result);
    }
    let cast = |index: usize, to: &DataType| convert(call.context, call.args[index].clone(), to, operation.mode);
    let [left, right] = operand_types(&call, operator)?;
    if let (T::Decimal(p1, s1), T::Decimal(p2, s2)) = (&left, &right) {
        // An integer is its own unscaled value.
        let operand = |index: usize, to| {
            if *call.data_type(index) == T::Null { cast(index, to) } else { Ok(call.args[index].clone()) }
        };
        return Ok(decimal::binary(operation, operand(0, &left)?, (*p1, *s1), operand(1, &right)?, (*p2, *s2)));
    }
    let (a, b) = (cast(0, &left)?, cast(1, &right)?);
    Ok(match left {
        T::CalendarInterval => interval::add_calendar(operation, a, b),
        T::Float | T::Double => number::floating(operation, a, b),
        _ => number::integral(operation, a, b),
    })
}

/// The same type twice, unless both are decimals.
fn operand_types(call: &Call<'_>, operator: Operator) -> Result<[DataType; 2]> {
    let promoted = |index: usize| match operand_type(&call.args[index], call.data_type(1 - index)) {
        T::Null if operator == Operator::Divide && call.data_type(1 - index) == &T::String && call.ansi() => T::Null,
        T::Null if operator == Operator::Divide && !matches!(call.data_type(0), T::Decimal(..)) => T::Double,
        T::String if !call.ansi() && !is_ansi_interval(call.data_type(1 - index)) => T::Double,
        other => other,
    };
    let (left, right) = (promoted(0), promoted(1));
    let describe = || {
        format!(
            "`{}` does not apply to {} and {}.",
            call.name,
            sql_name(call.data_type(0)),
            sql_name(call.data_type(1))
        )
    };
    let Some(common) = wider_type(&left, &right, call.ansi()) else {
        return Err(Error::new("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", describe()));
    };
    let common = match (operator, common) {
        (_, common @ T::Decimal(..)) => {
            return Ok([left, right].map(|own| {
                let (precision, scale) = crate::coercion::decimal_digits(if own == T::Null { &common } else { &own });
                T::Decimal(precision, scale)
            }));
        }
        (Operator::Div, common) if common.is_integral() || common == T::Null => T::Long,
        (Operator::Add | Operator::Subtract | Operator::Div, common) if is_ansi_interval(&common) => common,
        (Operator::Add | Operator::Subtract, T::CalendarInterval) => T::CalendarInterval,
        (_, T::Null) => T::Double,
        (Operator::Divide, common) if common.is_numeric() => T::Double,
        (_, common) if common.is_numeric() && operator != Operator::Div => common,
        _ => return Err(Error::new("DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE", describe())),
    };
    Ok([common.clone(), common])
}

/// Whether a divisor is known to be neither zero nor -1.
fn is_safe_divisor(divisor: &Expr) -> bool {
    use sinter_core::Scalar;
    fold(divisor).is_some_and(|value| match value {
        Scalar::Float(value) => value != 0.0,
        Scalar::Null => true,
        exact => !(-1..=0).contains(&exact.datum().exact()),
    })
}
