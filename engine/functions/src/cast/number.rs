//! Casts among numbers and booleans.

use sinter_core::{DataType, DataType as T, Datum, Error, Range, Repr, error};
use sinter_jit::{Comparison, Float, FloatBinary, FloatUnary, Int};

use super::{Cast, parse, shown};
use crate::Function;
use crate::call::sql_name;
use crate::checked::Mode;
use crate::emit::Emitter;
use crate::exact::{clamp, narrow, power_of_ten, rescale, width};

pub(crate) fn out_of_range(value: impl std::fmt::Display, data_type: &DataType) -> Error {
    error!("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "{value} cannot be represented as {}.", sql_name(data_type))
}

fn scale_of(data_type: &DataType) -> u8 {
    if let T::Decimal(_, scale) = data_type { *scale } else { 0 }
}

fn nearest<F: std::str::FromStr + Default>(unscaled: i128, scale: u8) -> F {
    format!("{unscaled}e-{scale}").parse().unwrap_or_default()
}

/// The nearest double.
pub(crate) fn decimal_to_double(e: &mut Emitter, unscaled: Int, scale: u8) -> Float {
    // Dividing two doubles that are exact rounds once.
    let is_exact = if scale <= 22 { e.is_within(unscaled, Range::signed(54)) } else { sinter_jit::Bool::FALSE };
    if scale == 0 {
        return e.int_to_double(unscaled);
    }
    let word = e.wrap(unscaled, 8);
    let whole = e.int_to_double(word);
    let quick = e.float(FloatBinary::Divide, whole, power_of_ten(scale) as f64);
    let slowly = Function::native("cast", move |_, args| Ok(Datum::Float(nearest(args[0].exact(), scale)))).total();
    let inexact = e.not(is_exact);
    let slow = e.call_native_if(inexact, &slowly, &[(unscaled.into(), Repr::Decimal)], &T::Double);
    e.select(is_exact, quick, slow.float())
}

/// Rounds the digits that the double prints as.
pub(crate) fn double_to_decimal(value: f64, precision: u8, scale: u8) -> Option<i128> {
    // Away from a half, the error of one multiplication cannot change the rounding.
    if scale <= 18 {
        let scaled = value * 10i64.pow(scale.into()) as f64;
        let rounded = (scaled + 0.5f64.copysign(scaled)) as i64;
        if scaled.abs() < 1e12 && (scaled - rounded as f64).abs() < 0.499 {
            return Some(rounded.into()).filter(|rounded| Range::digits(precision).contains(*rounded));
        }
    }
    super::text::with_double_digits(value, |digits| parse::decimal(digits.as_bytes(), precision, scale))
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
            (_, T::Float) => {
                Function::native(name, move |_, args| Ok(Datum::Float(nearest::<f32>(args[0].exact(), scale).into())))
            }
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

    fn float_to_decimal(&self, precision: u8, scale: u8) -> Function {
        let cast = self.clone();
        let body = move |value: f64| {
            if value.is_finite() {
                double_to_decimal(value, precision, scale).map(Datum::Decimal)
            } else {
                Some(Datum::Null)
            }
        };
        let error = move |args: &[Datum<'_>]| out_of_range(shown(args[0], &cast.from), &cast.to);
        self.mode.native(self.name(), move |_, args| body(args[0].float()), error).may_be_null(true)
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
