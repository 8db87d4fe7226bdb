//! Rounding to a number of decimal places.

use sinter_core::{DataType as T, Datum, MAX_PRECISION, Range, Repr, Result, Scalar, bail, error};
use sinter_jit::{Arithmetic, Bitwise, Bool, Builder, Comparison, Float, FloatBinary, FloatUnary, Int};

use crate::cast::out_of_range;
use crate::cast::parse::Digits;
use crate::checked::Mode;
use crate::coercion::Expected;
use crate::emit::{Emitter, Value};
use crate::exact::{absolute, divide_half_up, floor_divide, nearest_whole, negated_if, power_of_ten, width};
use crate::registry::Call;
use crate::{Expr, Function};

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    HalfUp,
    HalfEven,
    Down,
    Up,
}

impl Direction {
    fn of(call: &Call<'_>) -> Self {
        match call.name {
            "round" => Self::HalfUp,
            "bround" => Self::HalfEven,
            "floor" => Self::Down,
            _ => Self::Up,
        }
    }

    /// `value` without its last `digits`.
    fn drop_digits(self, b: &mut Builder, value: Int, digits: i64) -> Int {
        if digits > MAX_PRECISION.into() {
            let sign = crate::exact::clamp(b, value, Range::new(-1, 1));
            return self.drop_digits(b, sign, 1);
        }
        let unit = power_of_ten(digits as u8);
        match self {
            _ if digits == 0 => value,
            Self::HalfUp => divide_half_up(b, value, unit.into()),
            Self::HalfEven => {
                let (size, negative) = (absolute(b, value), b.compare(Comparison::Less, value, 0));
                let truncated = b.divide(size, unit);
                let odd = b.bitwise(Bitwise::And, truncated, 1);
                let nudge = b.add(odd, unit / 2 - 1);
                let nudged = b.add(size, nudge);
                let rounded = b.divide(nudged, unit);
                negated_if(b, negative, rounded)
            }
            Self::Down => floor_divide(b, value, unit),
            Self::Up => {
                let negated = b.subtract(0, value);
                let rounded = floor_divide(b, negated, unit);
                b.subtract(0, rounded)
            }
        }
    }
}

pub(super) fn round(call: Call<'_>) -> Result<Expr> {
    let value = call.arg_in(0, &[Expected::Numeric])?;
    match if call.args.len() == 2 { call.constant(1, &T::Int)? } else { Scalar::Int(0) } {
        Scalar::Int(places) if value.data_type().is_floating() => Ok(round_float(&call, value, places)),
        Scalar::Int(places) => Ok(round_exact(&call, value, places)),
        _ => Ok(Expr::null(round_exact(&call, value, 0).data_type().clone())),
    }
}

pub(super) fn floor_or_ceil(call: Call<'_>) -> Result<Expr> {
    if let Some(places) = call.args.get(1) {
        let is_valid = places.is_constant() && *places.data_type() == T::Int;
        let Scalar::Int(places) = (if is_valid { crate::evaluate(places)? } else { Scalar::Null }) else {
            bail!("NON_FOLDABLE_ARGUMENT", "The second argument of `{}` must be a constant INT.", call.name);
        };
        return Ok(round_exact(&call, call.arg_in(0, &[Expected::Decimal])?, places));
    }
    let step = if Direction::of(&call) == Direction::Down { FloatUnary::Floor } else { FloatUnary::Ceil };
    match call.data_type(0) {
        T::Decimal(_, 0) => Ok(call.args[0].clone()),
        T::Decimal(..) => Ok(round_exact(&call, call.args[0].clone(), 0)),
        data_type if data_type.is_integral() => call.arg(0, &T::Long),
        _ => {
            let (name, ansi) = (call.name, call.ansi());
            let function = Function::inline(name, move |e, args| {
                if ansi {
                    let size = e.float_unary(FloatUnary::Abs, args[0].float());
                    let overflows = e.compare_floats(Comparison::Greater, size, i64::MAX as f64);
                    e.fail_if(overflows, &[], move |_| {
                        error!("ARITHMETIC_OVERFLOW", "The result of `{name}` overflows \"BIGINT\".")
                    });
                }
                let whole = e.float_unary(step, args[0].float());
                e.float_to_int(whole).into()
            });
            Ok(function.total().can_fail(ansi).apply(vec![call.arg(0, &T::Double)?], T::Long))
        }
    }
}

fn round_exact(call: &Call<'_>, value: Expr, places: i64) -> Expr {
    let (direction, name, is_integral) = (Direction::of(call), call.name, value.data_type().is_integral());
    let (data_type, scale, mode) = match *value.data_type() {
        T::Decimal(precision, scale) => {
            let (whole, kept) = (i64::from(precision - scale) + 1, places.clamp(0, scale.into()));
            (T::Decimal((whole.max(1 - places) + kept).min(MAX_PRECISION.into()) as u8, kept as u8), scale, Mode::Ansi)
        }
        _ if places >= 0 => return value,
        _ => (value.data_type().clone(), 0, Mode::of(call.context)),
    };
    let range = data_type.range().unwrap_or(Range::ALL);
    let error = if is_integral {
        error!("ARITHMETIC_OVERFLOW", "The result of `{name}` overflows {}.", crate::call::sql_name(&data_type))
    } else {
        out_of_range(format_args!("The result of `{name}`"), &data_type)
    };
    let function = Function::inline(name, move |e, args| {
        let rounded = direction.drop_digits(e, args[0].int(), (i64::from(scale) - places).max(0));
        let unit = power_of_ten((-places).clamp(0, MAX_PRECISION.into()) as u8).into();
        if mode == Mode::Legacy {
            let result = e.multiply(rounded, unit);
            return e.wrap(result, width(range)).into();
        }
        let ((result, overflowed), error) = (e.checked(Arithmetic::Multiply, rounded, unit, range), error.clone());
        mode.check(e, result, overflowed, &[], move |_| error.clone())
    });
    mode.declare(function, places < 0 && mode == Mode::Ansi).detail(places).apply(vec![value], data_type)
}

fn round_float(call: &Call<'_>, value: Expr, places: i64) -> Expr {
    let (name, to_even, data_type) = (call.name, Direction::of(call) == Direction::HalfEven, value.data_type().clone());
    let is_single = data_type == T::Float;
    let slowly =
        Function::native(name, move |_, args| Ok(Datum::Float(round_digits(args[0].float(), places, to_even)))).total();
    let function = Function::inline(name, move |e, args| {
        let (quick, doubtful) = round_away_from_ties(e, args[0].float(), places);
        let slow = e.call_native_if(doubtful, &slowly, &[(args[0].clone(), Repr::Float)], &T::Double);
        let result = e.select(doubtful, slow.float(), quick);
        Value::from(if is_single { e.float_unary(FloatUnary::ToSingle, result) } else { result })
    });
    function.total().detail(places).apply(vec![value], data_type)
}

/// The rounded value, and whether it is in doubt.
fn round_away_from_ties(e: &mut Emitter, value: Float, places: i64) -> (Float, Bool) {
    if places.abs() > 22 {
        return (value, Bool::TRUE);
    }
    let unit = power_of_ten(places.unsigned_abs() as u8) as f64;
    let [scale, unscale] = if places < 0 {
        [FloatBinary::Divide, FloatBinary::Multiply]
    } else {
        [FloatBinary::Multiply, FloatBinary::Divide]
    };
    let scaled = e.float(scale, value, unit);
    let (whole, doubtful) = nearest_whole(e, scaled);
    let result = e.float(unscale, whole, unit);
    (e.float(FloatBinary::Add, result, 0.0), doubtful)
}

/// Rounds the digits that the double prints as.
fn round_digits(value: f64, places: i64, to_even: bool) -> f64 {
    let mut buffer = zmij::Buffer::new();
    let Some(number) = Digits::parse(buffer.format(value).as_bytes()) else { return value };
    let (digits, point) = number.significant();
    let (count, mantissa) =
        digits.fold((0, 0u64), |(count, mantissa), digit| (count + 1, mantissa * 10 + u64::from(digit - b'0')));
    let unit = match count - point - places {
        ..=0 => return value + 0.0,
        dropped @ ..=19 => 10u64.pow(dropped as u32),
        _ => return 0.0,
    };
    let (kept, rest) = (mantissa / unit, mantissa % unit);
    let kept = kept + u64::from(rest > unit / 2 || rest == unit / 2 && (!to_even || kept % 2 == 1));
    let size = match places {
        0..=22 if kept < 1 << 53 => kept as f64 / power_of_ten(places as u8) as f64,
        _ => format!("{kept}e{}", -places).parse().unwrap_or(value),
    };
    size.copysign(value) + 0.0
}
