//! Functions of real numbers. Those that Java takes from fdlibm come from its Rust port, and so give the same bits.

mod radix;
mod rounding;

use std::f64::consts::{E, LN_2, LOG10_E, PI};

use sinter_core::{DataType as T, Datum, Result};
use sinter_jit::{Builder, Comparison, Float, FloatBinary, FloatUnary, Ptr};

use crate::coercion::{Expected, is_ansi_interval};
use crate::emit::Value;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

macro_rules! unary {
    ($names:expr, $summary:literal, $function:expr) => {
        Definition::scalar(&$names, 1..=1, "x", $summary, |call| called(&call, None, $function))
    };
}

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["e"], 0..=0, "", "Euler's number.", |_| Ok(Expr::double(E))),
    Definition::scalar(&["pi"], 0..=0, "", "The number π.", |_| Ok(Expr::double(PI))),
    Definition::scalar(&["sqrt"], 1..=1, "x", "The square root.", |call| {
        emitted(&call, |b, x| b.float_unary(FloatUnary::Sqrt, x[0]))
    }),
    Definition::scalar(&["rint"], 1..=1, "x", "The nearest whole number, or the even one of two.", |call| {
        emitted(&call, |b, x| b.float_unary(FloatUnary::Nearest, x[0]))
    }),
    Definition::scalar(&["degrees"], 1..=1, "x", "Radians as degrees.", |call| {
        emitted(&call, |b, x| b.float(FloatBinary::Multiply, x[0], 180.0 / PI))
    }),
    Definition::scalar(&["radians"], 1..=1, "x", "Degrees as radians.", |call| {
        emitted(&call, |b, x| b.float(FloatBinary::Multiply, x[0], PI / 180.0))
    }),
    Definition::scalar(
        &["sign", "signum"],
        1..=1,
        "x",
        "-1, 0 or 1, as a number or interval is negative, zero or positive.",
        sign,
    ),
    unary!(["cbrt"], "The cube root.", libm::cbrt),
    unary!(["exp"], "Euler's number to the power `x`.", libm::exp),
    unary!(["expm1"], "`exp(x) - 1`, accurate near zero.", libm::expm1),
    unary!(["sin"], "The sine.", f64::sin),
    unary!(["cos"], "The cosine.", f64::cos),
    unary!(["tan"], "The tangent.", f64::tan),
    unary!(["sec"], "The secant.", |x| 1.0 / x.cos()),
    unary!(["csc"], "The cosecant.", |x| 1.0 / x.sin()),
    unary!(["cot"], "The cotangent.", |x| 1.0 / x.tan()),
    unary!(["asin"], "The inverse sine.", libm::asin),
    unary!(["acos"], "The inverse cosine.", libm::acos),
    unary!(["atan"], "The inverse tangent.", libm::atan),
    unary!(["sinh"], "The hyperbolic sine.", libm::sinh),
    unary!(["cosh"], "The hyperbolic cosine.", libm::cosh),
    unary!(["tanh"], "The hyperbolic tangent.", tanh),
    unary!(["asinh"], "The inverse hyperbolic sine.", libm::asinh),
    unary!(["acosh"], "The inverse hyperbolic cosine.", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    unary!(["atanh"], "The inverse hyperbolic tangent.", |x| 0.5 * (libm::log1p(x) - libm::log1p(-x))),
    Definition::scalar(&["ln"], 1..=1, "x", "The natural logarithm. NULL unless `x` is positive.", |call| {
        called(&call, Some(0.0), libm::log)
    }),
    Definition::scalar(&["log10"], 1..=1, "x", "The logarithm to base 10.", |call| called(&call, Some(0.0), log10)),
    Definition::scalar(&["log2"], 1..=1, "x", "The logarithm to base 2.", |call| {
        called(&call, Some(0.0), |x| libm::log(x) / LN_2)
    }),
    Definition::scalar(&["log1p"], 1..=1, "x", "`ln(1 + x)`, accurate near zero.", |call| {
        called(&call, Some(-1.0), libm::log1p)
    }),
    Definition::scalar(&["log"], 1..=2, "[base, ]x", "The logarithm, natural unless a base is given.", logarithm),
    Definition::scalar(&["pow", "power"], 2..=2, "x, y", "`x` to the power `y`.", |call| {
        emitted(&call, |b, x| match x[1].known() {
            Some(2.0) => b.float(FloatBinary::Multiply, x[0], x[0]),
            _ => call_binary(b, power, x[0], x[1]),
        })
    }),
    Definition::scalar(&["atan2"], 2..=2, "y, x", "The angle of the point (x, y).", |call| {
        emitted(&call, |b, x| call_binary(b, |y, x| libm::atan2(y + 0.0, x + 0.0), x[0], x[1]))
    }),
    Definition::scalar(&["hypot"], 2..=2, "x, y", "The distance from the origin to (x, y).", |call| {
        emitted(&call, |b, x| call_binary(b, libm::hypot, x[0], x[1]))
    }),
    Definition::scalar(&["factorial"], 1..=1, "n", "The factorial of 0 to 20, and otherwise NULL.", |call| {
        let factorial = |n: i64| if (0..=20).contains(&n) { Datum::Int((1..=n).product()) } else { Datum::Null };
        let function = Function::native("factorial", move |_, args| Ok(factorial(args[0].int())));
        Ok(function.can_fail(false).apply(call.args_as(&[T::Int])?, T::Long))
    }),
    Definition::scalar(
        &["width_bucket"],
        4..=4,
        "x, first, last, count",
        "Which of `count` equal buckets from `first` to `last` holds `x`.",
        width_bucket,
    ),
    Definition::scalar(
        &["round"],
        1..=2,
        "x[, places]",
        "Rounds to `places` decimals, with halves away from zero.",
        rounding::round,
    ),
    Definition::scalar(
        &["bround"],
        1..=2,
        "x[, places]",
        "Rounds to `places` decimals, with halves to even.",
        rounding::round,
    ),
    Definition::scalar(&["floor"], 1..=2, "x[, places]", "Rounds down.", rounding::floor_or_ceil),
    Definition::scalar(&["ceil", "ceiling"], 1..=2, "x[, places]", "Rounds up.", rounding::floor_or_ceil),
    Definition::scalar(&["bin"], 1..=1, "n", "The binary digits of a BIGINT.", radix::binary),
    Definition::scalar(
        &["conv"],
        3..=3,
        "digits, from, to",
        "Converts between bases 2 to 36. A negative `to` keeps the sign.",
        radix::convert,
    ),
];

/// Calls a function, which must not panic, straight from generated code.
pub(crate) fn call_binary(b: &mut Builder, function: fn(f64, f64) -> f64, x: Float, y: Float) -> Float {
    #[expect(improper_ctypes_definitions, reason = "the pointer only passes through generated code")]
    extern "C" fn apply(function: fn(f64, f64) -> f64, x: u64, y: u64) -> u64 {
        function(f64::from_bits(x), f64::from_bits(y)).to_bits()
    }
    if let (Some(x), Some(y)) = (x.known(), y.known()) {
        return function(x, y).into();
    }
    let [x, y] = [x, y].map(|operand| b.float_to_bits(operand).into());
    let result = b.call(apply as _, &[Ptr::to(function as *const ()).into(), x, y]);
    b.bits_to_float(result)
}

fn call_unary(b: &mut Builder, function: fn(f64) -> f64, x: Float) -> Float {
    #[expect(improper_ctypes_definitions, reason = "the pointer only passes through generated code")]
    extern "C" fn apply(function: fn(f64) -> f64, x: u64) -> u64 {
        function(f64::from_bits(x)).to_bits()
    }
    if let Some(x) = x.known() {
        return function(x).into();
    }
    let x = b.float_to_bits(x);
    let result = b.call(apply as _, &[Ptr::to(function as *const ()).into(), x.into()]);
    b.bits_to_float(result)
}

fn emitted(call: &Call<'_>, body: fn(&mut Builder, &[Float]) -> Float) -> Result<Expr> {
    let function =
        Function::inline(call.name, move |e, args| body(e, &args.iter().map(Value::float).collect::<Vec<_>>()).into());
    Ok(function.total().apply(call.args_as(&[T::Double])?, T::Double))
}

/// NULL at and below `floor`.
fn called(call: &Call<'_>, floor: Option<f64>, function: fn(f64) -> f64) -> Result<Expr> {
    let body = Function::inline(call.name, move |e, args| {
        let result = Value::from(call_unary(e, function, args[0].float()));
        let Some(floor) = floor else { return result };
        result.or_null(e.compare_floats(Comparison::LessOrEqual, args[0].float(), floor))
    });
    Ok(body.total().may_be_null(floor.is_some()).costly().apply(call.args_as(&[T::Double])?, T::Double))
}

/// As fdlibm: the exponent of two and the rest are converted apart.
fn log10(x: f64) -> f64 {
    const LOG10_2_HIGH: f64 = f64::from_bits(0x3fd3_4413_509f_6000);
    const LOG10_2_LOW: f64 = f64::from_bits(0x3d59_fef3_11f1_2b36);
    let (fraction, exponent) = libm::frexp(x);
    let (fraction, exponent) =
        if exponent > 0 { (2.0 * fraction, f64::from(exponent - 1)) } else { (fraction, exponent.into()) };
    exponent * LOG10_2_LOW + LOG10_E * libm::log(fraction) + exponent * LOG10_2_HIGH
}

/// As fdlibm, whose ranges differ from its port's.
fn tanh(x: f64) -> f64 {
    let size = match x.abs() {
        22.0.. => 1.0,
        size @ 1.0.. => 1.0 - 2.0 / (libm::expm1(2.0 * size) + 2.0),
        size => {
            let shrunk = libm::expm1(-2.0 * size);
            -shrunk / (shrunk + 2.0)
        }
    };
    size.copysign(x)
}

fn power(x: f64, y: f64) -> f64 {
    if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { libm::pow(x, y) }
}

fn logarithm(call: Call<'_>) -> Result<Expr> {
    let mut logarithms =
        call.args.iter().map(|arg| call.resolve("ln", vec![arg.clone()])).collect::<Result<Vec<_>>>()?;
    if logarithms.len() == 1 {
        return Ok(logarithms.remove(0));
    }
    emitted(&call.with_args(logarithms), |b, x| b.float(FloatBinary::Divide, x[1], x[0]))
}

fn sign(call: Call<'_>) -> Result<Expr> {
    let value = call.arg_in(0, &[Expected::Type(T::Double), Expected::YearMonth, Expected::DayTime])?;
    let is_exact = is_ansi_interval(value.data_type());
    let function = Function::inline("signum", move |e, args| {
        let x = if is_exact { e.int_to_double(args[0].int()) } else { args[0].float() };
        let (above, below) =
            (e.compare_floats(Comparison::Greater, x, 0.0), e.compare_floats(Comparison::Less, x, 0.0));
        let [own, one, minus_one] = [x, 1.0.into(), (-1.0).into()].map(|value| e.float_to_bits(value));
        let bits = e.select(above, one, own);
        let bits = e.select(below, minus_one, bits);
        e.bits_to_float(bits).into()
    });
    Ok(function.total().apply(vec![value], T::Double))
}

fn width_bucket(call: Call<'_>) -> Result<Expr> {
    let family = [Expected::YearMonth, Expected::DayTime].into_iter().find(|family| family.accepts(call.data_type(0)));
    let family = [family.unwrap_or(Expected::Type(T::Double))];
    let args =
        vec![call.arg_in(0, &family)?, call.arg_in(1, &family)?, call.arg_in(2, &family)?, call.arg(3, &T::Long)?];
    let function = Function::native("width_bucket", |_, args| {
        let [x, first, last] =
            [0, 1, 2].map(|at| if let Datum::Float(value) = args[at] { value } else { args[at].int() as f64 });
        let count = args[3].int();
        if !(1..i64::MAX).contains(&count) || x.is_nan() || first == last || !first.is_finite() || !last.is_finite() {
            return Ok(Datum::Null);
        }
        let [x, first, last] = [x, first, last].map(|value| if first < last { value } else { -value });
        Ok(Datum::Int(match x {
            _ if x < first => 0,
            _ if x >= last => count + 1,
            _ => ((count as f64 * (x - first) / (last - first)) as i64).saturating_add(1),
        }))
    });
    Ok(function.can_fail(false).apply(args, T::Long))
}
