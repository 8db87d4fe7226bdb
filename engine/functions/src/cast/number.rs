//! Casts among numbers and booleans.

use sinter_core::{DataType, DataType as T, Datum, Error, Range, Repr, error};
use sinter_jit::{Bitwise, Bool, Comparison, Float, FloatBinary, FloatUnary, Int};

use super::text::with_double_digits;
use super::{Cast, parse, shown};
use crate::Function;
use crate::call::sql_name;
use crate::checked::Mode;
use crate::emit::Emitter;
use crate::exact::{clamp, narrow, nearest_whole, power_of_ten, rescale, width};

/// A double holds the powers of ten exactly up to this one.
const MOST_EXACT_ZEROS: u8 = 22;

pub(crate) fn out_of_range(value: impl std::fmt::Display, data_type: &DataType) -> Error {
    error!("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "{value} cannot be represented as {}.", sql_name(data_type))
}

fn scale_of(data_type: &DataType) -> u8 {
    if let T::Decimal(_, scale) = data_type { *scale } else { 0 }
}

fn nearest<F: std::str::FromStr + Default>(unscaled: i128, scale: u8) -> F {
    format!("{unscaled}e-{scale}").parse().unwrap_or_default()
}

/// For any decimal. Up to the scale at which a power of five fits a word, one division gives enough bits.
pub(super) fn nearest_double(unscaled: i128, scale: u8) -> f64 {
    if scale > 27 || unscaled == 0 {
        return nearest(unscaled, scale);
    }
    let (shift, divisor) = (unscaled.unsigned_abs().leading_zeros(), (power_of_ten(scale) >> scale) as u128);
    let dividend = unscaled.unsigned_abs() << shift;
    let quotient = dividend / divisor;
    let size = (quotient | u128::from(quotient * divisor != dividend)) as f64;
    let step = f64::from_bits(u64::from(1023 - shift - u32::from(scale)) << 52);
    if unscaled < 0 { -size * step } else { size * step }
}

/// The nearest double.
fn decimal_to_double(e: &mut Emitter, unscaled: Int, scale: u8) -> Float {
    if scale == 0 {
        return e.int_to_double(unscaled);
    }
    // Dividing two doubles that are exact rounds once.
    let is_exact = if scale <= MOST_EXACT_ZEROS { e.is_within(unscaled, Range::signed(54)) } else { Bool::FALSE };
    let word = e.wrap(unscaled, 8);
    let whole = e.int_to_double(word);
    let quick = e.float(FloatBinary::Divide, whole, power_of_ten(scale) as f64);
    let inexact = e.not(is_exact);
    unless_doubtful(e, quick, inexact, unscaled, move |unscaled| nearest_double(unscaled, scale))
}

/// Rounding twice goes wrong only if the double lies halfway between two floats.
fn decimal_to_float(e: &mut Emitter, unscaled: Int, scale: u8) -> Float {
    const HALFWAY: i64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1);
    let double = decimal_to_double(e, unscaled, scale);
    let (bits, quick) = (e.float_to_bits(double), e.float_unary(FloatUnary::ToSingle, double));
    let dropped = e.bitwise(Bitwise::And, bits, 2 * HALFWAY - 1);
    let is_halfway = e.compare(Comparison::Equal, dropped, HALFWAY);
    unless_doubtful(e, quick, is_halfway, unscaled, move |unscaled| nearest::<f32>(unscaled, scale).into())
}

fn unless_doubtful(
    e: &mut Emitter,
    quick: Float,
    doubtful: Bool,
    unscaled: Int,
    slowly: impl Fn(i128) -> f64 + Send + Sync + 'static,
) -> Float {
    let slowly = Function::native("cast", move |_, args| Ok(Datum::Float(slowly(args[0].exact())))).total();
    let slow = e.call_native_if(doubtful, &slowly, &[(unscaled.into(), Repr::Decimal)], &T::Double);
    e.select(doubtful, slow.float(), quick)
}

impl Cast {
    pub(super) fn of_number(&self) -> Function {
        let (name, scale) = (self.name(), scale_of(&self.from));
        let function = match (&self.from, &self.to) {
            (T::Float | T::Double, T::Boolean) => {
                Function::inline(name, |e, args| e.compare_floats(Comparison::NotEqual, args[0].float(), 0.0).into())
            }
            (_, T::Boolean) => {
                Function::inline(name, |e, args| e.compare(Comparison::NotEqual, args[0].int(), 0).into())
            }
            (T::Float, T::Double) => Function::inline(name, |_, args| args[0].clone()),
            (T::Double, T::Float) => {
                Function::inline(name, |e, args| e.float_unary(FloatUnary::ToSingle, args[0].float()).into())
            }
            (_, T::Double) => Function::inline(name, move |e, args| decimal_to_double(e, args[0].int(), scale).into()),
            (_, T::Float) if scale == 0 => Function::inline(name, |e, args| e.int_to_single(args[0].int()).into()),
            (_, T::Float) => Function::inline(name, move |e, args| decimal_to_float(e, args[0].int(), scale).into()),
            (from, T::Binary) => {
                let width = from.range().map_or(8, width);
                Function::native(name, move |arena, args| {
                    Ok(Datum::Bytes(arena.alloc_slice_copy(&args[0].int().to_be_bytes()[8 - width..])))
                })
            }
            (T::Float | T::Double, &T::Decimal(precision, scale)) => return self.float_to_decimal(precision, scale),
            (T::Float | T::Double, _) => return self.float_to_integer(),
            (_, T::Decimal(..)) => return self.exact_to_decimal(),
            _ => return self.exact_to_integer(),
        };
        function.total()
    }

    fn ranges(&self) -> (Range, Range) {
        (self.from.range().unwrap_or(Range::ALL), self.to.range().unwrap_or(Range::ALL))
    }

    /// Rounds the digits that the value prints as. One that is not finite gives NULL.
    fn float_to_decimal(&self, precision: u8, scale: u8) -> Function {
        let (cast, range, to) = (self.clone(), Range::digits(precision), self.to.clone());
        let body = move |value: f64| match with_double_digits(value, |digits| {
            parse::decimal(digits.as_bytes(), precision, scale)
        }) {
            _ if !value.is_finite() => Some(Datum::Null),
            unscaled => unscaled.map(Datum::Decimal),
        };
        let error = move |args: &[Datum<'_>]| out_of_range(shown(args[0], &cast.from), &cast.to);
        let slowly = self.mode.native(self.name(), move |_, args| body(args[0].float()), error).may_be_null(true);
        let function = Function::inline(self.name(), move |e, args| {
            let scaled = e.float(FloatBinary::Multiply, args[0].float(), power_of_ten(scale) as f64);
            let (whole, doubtful) = nearest_whole(e, scaled);
            let whole = e.float_to_int(whole);
            let (quick, outside) = narrow(e, whole, range);
            let doubtful = e.or(doubtful, outside);
            let slow = e.call_native_if(doubtful, &slowly, &[(args[0].clone(), Repr::Float)], &to);
            e.choose(doubtful, &slow, &quick.into())
        });
        function.can_fail(self.mode == Mode::Ansi)
    }

    fn float_to_integer(&self) -> Function {
        let (cast, (_, range)) = (self.clone(), self.ranges());
        let function = Function::inline(self.name(), move |e, args| {
            let whole = e.float_to_int(args[0].float());
            if cast.mode == Mode::Legacy {
                let saturated = clamp(e, whole, range.hull(Range::signed(32)));
                return e.wrap(saturated, width(range)).into();
            }
            let truncated = e.float_unary(FloatUnary::Truncate, args[0].float());
            let above = e.compare_floats(Comparison::GreaterOrEqual, truncated, range.min as f64);
            let below = e.compare_floats(Comparison::LessOrEqual, truncated, range.max as f64);
            let inside = e.and(above, below);
            let (outside, cast) = (e.not(inside), cast.clone());
            let operand = [(args[0].clone(), Repr::Float)];
            cast.mode.check(e, whole.assume(range), outside, &operand, move |args| cast.overflow(args[0]))
        });
        self.mode.declare(function, self.mode != Mode::Legacy)
    }

    fn exact_to_decimal(&self) -> Function {
        let (cast, (source, range)) = (self.clone(), self.ranges());
        let (from, to) = (scale_of(&self.from), scale_of(&self.to));
        if self.from.repr() == Repr::Decimal && from == to && source.is_within(range) {
            return Function::identity(self.name());
        }
        let fits = |bound: i128| {
            rescale(&mut sinter_jit::Builder::new(), bound.into(), from, to, range).1.known() == Some(false)
        };
        let function = Function::inline(self.name(), move |e, args| {
            let (result, outside) = rescale(e, args[0].int(), from, to, range);
            let (cast, operand) = (cast.clone(), [(args[0].clone(), cast.from.repr())]);
            cast.mode
                .check(e, result, outside, &operand, move |args| out_of_range(shown(args[0], &cast.from), &cast.to))
        });
        self.mode.declare(function, !fits(source.min) || !fits(source.max))
    }

    fn exact_to_integer(&self) -> Function {
        let (cast, (source, range), unit) = (self.clone(), self.ranges(), power_of_ten(scale_of(&self.from)));
        let fits = Range::new(source.min / unit, source.max / unit).is_within(range);
        if fits && self.from.is_integral() {
            return Function::identity(self.name());
        }
        let function = Function::inline(self.name(), move |e, args| {
            let whole = e.divide(args[0].int(), unit);
            if cast.mode == Mode::Legacy {
                return e.wrap(whole, width(range)).into();
            }
            let (result, outside) = narrow(e, whole, range);
            let (cast, operand) = (cast.clone(), [(args[0].clone(), cast.from.repr())]);
            cast.mode.check(e, result, outside, &operand, move |args| cast.overflow(args[0]))
        });
        self.mode.declare(function, !fits && self.mode != Mode::Legacy)
    }
}
