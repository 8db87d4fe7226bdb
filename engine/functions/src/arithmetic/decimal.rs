//! Arithmetic on decimals: inline while the intermediate values have 38 digits or fewer, and beyond that in 256 bits.

use ethnum::I256;
use sinter_core::{DataType as T, Datum, MAX_PRECISION, Range, Repr};
use sinter_jit::{Arithmetic, Bool, Comparison, Int};

use super::number::positive_remainder;
use super::{Operation, Operator, is_safe_divisor};
use crate::cast::out_of_range;
use crate::checked::Mode;
use crate::emit::{Emitter, Value};
use crate::exact::{divide_half_up, narrow, power_of_ten, rescale};
use crate::{Expr, Function};

/// A precision and a scale.
type Digits = (u8, u8);

const WORKING: Range = Range::digits(MAX_PRECISION);

/// The result's digits if there were no limit.
fn exact_digits(operator: Operator, (p1, s1): Digits, (p2, s2): Digits) -> Digits {
    let scale = s1.max(s2);
    match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + scale + 1, scale),
        Operator::Multiply => (p1 + p2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2 + (s1 + p2 + 1).max(6), (s1 + p2 + 1).max(6)),
        Operator::Div => ((p1 - s1 + s2).max(1), 0),
        Operator::Remainder | Operator::Pmod => ((p1 - s1).min(p2 - s2) + scale, scale),
    }
}

/// Gives up digits after the point, but keeps six of them.
fn limited((precision, scale): Digits) -> Digits {
    let excess = precision.saturating_sub(MAX_PRECISION);
    (precision - excess, scale.saturating_sub(excess).max(scale.min(6)))
}

/// Each operand is multiplied by a power of ten, the operator is applied, and the last digits are rounded off.
#[derive(Clone, Copy)]
struct Plan {
    operation: Operation,
    shifts: [u8; 2],
    dropped: u8,
    allowed: Range,
}

pub(super) fn binary(operation: Operation, a: Expr, a_digits: Digits, b: Expr, b_digits: Digits) -> Expr {
    let exact = exact_digits(operation.operator, a_digits, b_digits);
    let is_settled = exact.0 <= MAX_PRECISION && operation.operator != Operator::Pmod;
    let is_safe = is_settled && (!operation.divides() || is_safe_divisor(&b));
    with_result(operation, [a, b], [a_digits.1, b_digits.1], limited(exact), is_safe)
}

/// `a / b` rounded to the given digits. The divisor is an integer, and the result is NULL if `a` is.
pub(crate) fn quotient(a: Expr, scale: u8, b: Expr, result: Digits, mode: Mode) -> Expr {
    with_result(Operation { operator: Operator::Divide, mode }, [a, b], [scale, 0], result, false)
}

fn with_result(
    operation: Operation,
    operands: [Expr; 2],
    [s1, s2]: [u8; 2],
    (precision, scale): Digits,
    is_safe: bool,
) -> Expr {
    let (shifts, dropped) = match operation.operator {
        Operator::Multiply => ([0, 0], s1 + s2 - scale),
        Operator::Divide | Operator::Div => ([(scale + s2).saturating_sub(s1), s1.saturating_sub(scale + s2)], 0),
        _ => ([s1.max(s2) - s1, s1.max(s2) - s2], s1.max(s2) - scale),
    };
    let (plan, data_type) =
        (Plan { operation, shifts, dropped, allowed: Range::digits(precision) }, T::Decimal(precision, scale));
    let is_whole = operation.operator == Operator::Div;
    let function = Function::inline(operation.name(), move |e, args| {
        let (mode, b) = (operation.mode, args[1].int());
        let by_zero = if operation.divides() { e.compare(Comparison::Equal, b, 0) } else { Bool::FALSE };
        let (result, overflowed) = plan.emit(e, args[0].int(), b);
        let result = if is_whole { e.wrap(result, 8) } else { result };
        let result = mode.check(e, result, by_zero, &[], move |_| operation.by_zero());
        let error = move |_: &[Datum<'_>]| {
            out_of_range(format_args!("The result of `{}`", operation.name()), &T::Decimal(precision, scale))
        };
        mode.check(e, result, overflowed, &[], error)
    });
    operation.mode.declare(function, !is_safe).apply(operands.into(), if is_whole { T::Long } else { data_type })
}

impl Plan {
    /// The result, and whether it has too many digits.
    fn emit(self, e: &mut Emitter, a: Int, b: Int) -> (Int, Bool) {
        let (quick, too_wide) = self.emit_in_128_bits(e, a, b);
        let (quick, overflowed) = narrow(e, quick, self.allowed);
        if too_wide.known() == Some(false) {
            return (quick, overflowed);
        }
        let slowly = Function::native(self.operation.name(), move |_, args| {
            Ok(self.in_256_bits(args[0].exact(), args[1].exact()).map_or(Datum::Null, Datum::Decimal))
        });
        let operands = [a, b].map(|operand| (Value::from(operand), Repr::Decimal));
        let slow = e.call_native_if(too_wide, &slowly.within(self.allowed), &operands, &T::Decimal(MAX_PRECISION, 0));
        (e.select(too_wide, slow.int(), quick), e.select(too_wide, slow.is_null, overflowed))
    }

    /// The result, and whether it is meaningless because something on the way had too many digits.
    fn emit_in_128_bits(self, e: &mut Emitter, a: Int, b: Int) -> (Int, Bool) {
        if self.shifts[0].max(self.shifts[1]).max(self.dropped) > MAX_PRECISION {
            return (0.into(), Bool::TRUE);
        }
        let [(a, a_wide), (b, b_wide)] = [(a, self.shifts[0]), (b, self.shifts[1])]
            .map(|(value, shift)| e.checked(Arithmetic::Multiply, value, power_of_ten(shift).into(), WORKING));
        let (result, wide) = match self.operation.operator {
            Operator::Divide => (divide_half_up(e, a, b), Bool::FALSE),
            Operator::Div => (e.divide(a, b), Bool::FALSE),
            Operator::Remainder => (e.remainder(a, b), Bool::FALSE),
            Operator::Pmod => (positive_remainder(e, a, b, None), narrow(e, b, Range::signed(126)).1),
            _ => e.checked(self.operation.arithmetic(), a, b, WORKING),
        };
        let operand_wide = e.or(a_wide, b_wide);
        (rescale(e, result, self.dropped, 0, WORKING).0, e.or(operand_wide, wide))
    }

    fn in_256_bits(self, a: i128, b: i128) -> Option<i128> {
        let power = |exponent: u8| I256::new(10).checked_pow(exponent.into());
        let half_up =
            |value: I256, divisor: I256| value.checked_add(value.signum() * (divisor.abs() / 2))?.checked_div(divisor);
        let (a, b) = (power(self.shifts[0])?.checked_mul(a.into())?, power(self.shifts[1])?.checked_mul(b.into())?);
        let result = match self.operation.operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Divide => half_up(a, b)?,
            Operator::Div => a.checked_div(b)?,
            Operator::Pmod if a.checked_rem(b)? < 0 => (a % b + b) % b,
            Operator::Remainder | Operator::Pmod => a.checked_rem(b)?,
        };
        i128::try_from(half_up(result, power(self.dropped)?)?).ok().filter(|result| self.allowed.contains(*result))
    }
}
