//! Spark's rules for the types that values are cast to without being asked. ANSI mode has its own.

use std::fmt;

use sinter_core::nested::write_sort_key;
use sinter_core::{DataType, DataType as T, Datum, Field, MAX_PRECISION, Result, Scalar, bail};

use crate::call::sql_name;
use crate::cast::coerce;
use crate::{Context, Expr, Function};

/// A type, or a family of types, that a parameter takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    Type(DataType),
    Numeric,
    Integral,
    Decimal,
    /// With or without a time zone.
    Timestamp,
    YearMonth,
    DayTime,
    Array,
    Map,
    Struct,
}

impl Expected {
    pub fn accepts(&self, data_type: &DataType) -> bool {
        match self {
            Self::Type(expected) => same_type(expected, data_type),
            Self::Numeric => data_type.is_numeric(),
            Self::Integral => data_type.is_integral(),
            Self::Decimal => matches!(data_type, T::Decimal(..)),
            Self::Timestamp => matches!(data_type, T::Timestamp | T::TimestampNtz),
            Self::YearMonth => matches!(data_type, T::YearMonthInterval(..)),
            Self::DayTime => matches!(data_type, T::DayTimeInterval(..)),
            Self::Array => matches!(data_type, T::Array(..)),
            Self::Map => matches!(data_type, T::Map(..)),
            Self::Struct => matches!(data_type, T::Struct(_)),
        }
    }

    fn default_type(&self) -> DataType {
        match self {
            Self::Type(data_type) => data_type.clone(),
            Self::Numeric => T::Double,
            Self::Integral => T::Int,
            Self::Decimal => T::Decimal(MAX_PRECISION, 18),
            Self::Timestamp => T::Timestamp,
            Self::YearMonth => T::YEAR_TO_MONTH,
            Self::DayTime => T::DAY_TO_SECOND,
            Self::Array => T::array(T::Null, true),
            Self::Map => T::map(T::Null, T::Null, true),
            Self::Struct => T::Struct([].into()),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Type(data_type) => return f.write_str(&sql_name(data_type)),
            Self::Numeric => "a number",
            Self::Integral => "an integer",
            Self::Decimal => "a decimal",
            Self::Timestamp => "a timestamp",
            Self::YearMonth => "a year-month interval",
            Self::DayTime => "a day-time interval",
            Self::Array => "an array",
            Self::Map => "a map",
            Self::Struct => "a struct",
        })
    }
}

pub(crate) fn is_datetime(data_type: &DataType) -> bool {
    matches!(data_type, T::Date | T::Timestamp | T::TimestampNtz)
}

pub(crate) fn is_ansi_interval(data_type: &DataType) -> bool {
    matches!(data_type, T::YearMonthInterval(..) | T::DayTimeInterval(..))
}

fn is_atomic(data_type: &DataType) -> bool {
    !data_type.is_nested() && !matches!(data_type, T::Null | T::CalendarInterval)
}

/// Equal but for what may be NULL, and for the case of field names.
pub fn same_type(a: &DataType, b: &DataType) -> bool {
    alike(a, b, &|a, b| a.name.eq_ignore_ascii_case(&b.name))
}

/// Equal but for what may be NULL, and for field names.
pub fn same_structure(a: &DataType, b: &DataType) -> bool {
    alike(a, b, &|_, _| true)
}

fn alike(a: &DataType, b: &DataType, names_match: &dyn Fn(&Field, &Field) -> bool) -> bool {
    match (a, b) {
        (T::Array(a, _), T::Array(b, _)) => alike(a, b, names_match),
        (T::Map(a, x, _), T::Map(b, y, _)) => alike(a, b, names_match) && alike(x, y, names_match),
        (T::Struct(a), T::Struct(b)) => {
            let fields_match =
                |(a, b): (&Field, &Field)| names_match(a, b) && alike(&a.data_type, &b.data_type, names_match);
            a.len() == b.len() && a.iter().zip(b.iter()).all(fields_match)
        }
        _ => a == b,
    }
}

/// The precision and scale of the decimal that stands for a numeric type.
pub(crate) fn decimal_digits(data_type: &DataType) -> (u8, u8) {
    match data_type {
        T::Decimal(precision, scale) => (*precision, *scale),
        T::Byte => (3, 0),
        T::Short => (5, 0),
        T::Int => (10, 0),
        T::Long => (20, 0),
        T::Float => (14, 7),
        _ => (30, 15),
    }
}

/// The type that a value of type `from` is cast to for a parameter, if it can be.
pub fn implicit_type(from: &DataType, expected: &Expected, ansi: bool) -> Option<DataType> {
    let allowed = match (from, expected) {
        _ if expected.accepts(from) => return Some(from.clone()),
        (_, Expected::Decimal) if from.is_numeric() => {
            let (precision, scale) = decimal_digits(from);
            return Some(T::Decimal(precision, scale));
        }
        (T::Null, _) => *expected != Expected::Struct,
        (T::String, Expected::Numeric | Expected::Decimal | Expected::Timestamp) | (T::Date, Expected::Timestamp) => {
            true
        }
        (T::String, Expected::Type(to)) if ansi => is_atomic(to),
        (T::String, Expected::Type(to)) => to.is_numeric() || is_datetime(to) || *to == T::Binary,
        (T::CalendarInterval, _) if !ansi => false,
        (_, Expected::Type(to)) if ansi || !to.is_nested() => can_store(from, to),
        (T::Array(from, _), Expected::Type(T::Array(to, _))) => {
            implicit_type(from, &Expected::Type((**to).clone()), ansi).is_some()
        }
        (T::Map(key, value, _), Expected::Type(T::Map(to_key, to_value, _))) => [(key, to_key), (value, to_value)]
            .iter()
            .all(|(from, to)| implicit_type(from, &Expected::Type(DataType::clone(to)), ansi).is_some()),
        _ => false,
    };
    allowed.then(|| expected.default_type())
}

/// Whether `INSERT` may put a value of type `from` in a column of type `to`.
pub fn can_store(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (T::Null, _) => true,
        (_, T::String | T::Char(_) | T::Varchar(_)) => !from.is_nested(),
        (T::YearMonthInterval(..), T::YearMonthInterval(..)) | (T::DayTimeInterval(..), T::DayTimeInterval(..)) => true,
        (T::Array(from, _), T::Array(to, _)) => can_store(from, to),
        (T::Map(key, value, _), T::Map(to_key, to_value, _)) => can_store(key, to_key) && can_store(value, to_value),
        (T::Struct(from), T::Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to.iter()).all(|(a, b)| can_store(&a.data_type, &b.data_type))
        }
        _ => from == to || from.is_numeric() && to.is_numeric() || is_datetime(from) && is_datetime(to),
    }
}

/// The narrowest type that holds both, without turning to strings or to new decimals.
pub fn tightest_type(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    const NUMBERS: [DataType; 6] = [T::Byte, T::Short, T::Int, T::Long, T::Float, T::Double];
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (T::Null, other) | (other, T::Null) => other.clone(),
        (decimal @ T::Decimal(precision, scale), other) | (other, decimal @ T::Decimal(precision, scale)) => {
            (other.is_integral() && precision - scale >= decimal_digits(other).0).then(|| decimal.clone())?
        }
        _ if a.is_numeric() && b.is_numeric() => match NUMBERS.into_iter().rfind(|t| t == a || t == b)? {
            T::Float if ansi => T::Double,
            wider => wider,
        },
        (T::Date, T::TimestampNtz) | (T::TimestampNtz, T::Date) => T::TimestampNtz,
        _ if is_datetime(a) && is_datetime(b) => T::Timestamp,
        (T::YearMonthInterval(a, x), T::YearMonthInterval(b, y)) => T::YearMonthInterval(*a.min(b), *x.max(y)),
        (T::DayTimeInterval(a, x), T::DayTimeInterval(b, y)) => T::DayTimeInterval(*a.min(b), *x.max(y)),
        _ => return nested_type(a, b, &|a, b| tightest_type(a, b, ansi)),
    })
}

fn nested_type(
    a: &DataType,
    b: &DataType,
    join: &dyn Fn(&DataType, &DataType) -> Option<DataType>,
) -> Option<DataType> {
    let part = |a: &DataType, b: &DataType, nullable: bool| {
        let common = join(a, b)?;
        let nullable = nullable || may_become_null(a, &common) || may_become_null(b, &common);
        Some((common, nullable))
    };
    match (a, b) {
        (T::Array(a, first), T::Array(b, second)) => {
            part(a, b, *first || *second).map(|(element, nullable)| T::array(element, nullable))
        }
        (T::Map(a, x, first), T::Map(b, y, second)) => {
            let (key, (value, nullable)) = (part(a, b, false).filter(|key| !key.1)?.0, part(x, y, *first || *second)?);
            Some(T::map(key, value, nullable))
        }
        (T::Struct(a), T::Struct(b)) if a.len() == b.len() => {
            let fields = a.iter().zip(b.iter()).map(|(a, b)| {
                let (data_type, nullable) = part(&a.data_type, &b.data_type, a.nullable || b.nullable)?;
                a.name.eq_ignore_ascii_case(&b.name).then(|| Field::new(a.name.clone(), data_type, nullable))
            });
            fields.collect::<Option<_>>().map(T::Struct)
        }
        _ => None,
    }
}

/// Whether a cast outside ANSI mode can turn a value into NULL.
pub(crate) fn may_become_null(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        _ if from == to => false,
        (T::Null, _) | (T::String, T::Binary) | (_, T::String) => false,
        (T::String, _) | (T::Float | T::Double, T::Timestamp) => true,
        (T::Timestamp, T::Byte | T::Short | T::Int) => true,
        (_, T::Date) => !is_datetime(from),
        (T::Date, _) => !is_datetime(to),
        (T::Boolean, T::Decimal(precision, scale)) => precision == scale,
        (_, T::Decimal(precision, scale)) if from.is_numeric() && !from.is_floating() => {
            let (from_precision, from_scale) = decimal_digits(from);
            precision - scale < from_precision - from_scale + u8::from(*scale < from_scale)
        }
        (_, T::Decimal(..)) => true,
        _ => to.is_integral() && from.is_numeric() && !from.is_integral(),
    }
}

/// When the digits do not fit, those after the point give way.
fn wider_decimal(a: &DataType, b: &DataType) -> Option<DataType> {
    let has_decimal = matches!(a, T::Decimal(..)) || matches!(b, T::Decimal(..));
    if !has_decimal || !a.is_numeric() || !b.is_numeric() {
        return None;
    }
    if a.is_floating() || b.is_floating() {
        return Some(T::Double);
    }
    let ((p1, s1), (p2, s2)) = (decimal_digits(a), decimal_digits(b));
    let whole = (p1 - s1).max(p2 - s2);
    let scale = s1.max(s2).min(MAX_PRECISION - whole);
    Some(T::Decimal(whole + scale, scale))
}

fn string_promotion(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    let ((T::String, other) | (other, T::String)) = (a, b) else { return None };
    match other {
        _ if !is_atomic(other) => None,
        _ if !ansi => (!matches!(other, T::Binary | T::Boolean)).then_some(T::String),
        _ if other.is_integral() => Some(T::Long),
        _ if other.is_numeric() => Some(T::Double),
        _ => (!is_ansi_interval(other)).then(|| other.clone()),
    }
}

pub fn wider_without_strings(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    tightest_type(a, b, ansi)
        .or_else(|| wider_decimal(a, b))
        .or_else(|| nested_type(a, b, &|a, b| wider_without_strings(a, b, ansi)))
}

pub fn wider_type(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    tightest_type(a, b, ansi)
        .or_else(|| wider_decimal(a, b))
        .or_else(|| string_promotion(a, b, ansi))
        .or_else(|| nested_type(a, b, &|a, b| wider_type(a, b, ansi)))
}

/// The type of a column of a union or a list of values, an array's elements, or a `CASE`.
pub fn common_type<'a>(types: impl IntoIterator<Item = &'a DataType>, ansi: bool) -> Option<DataType> {
    // Outside ANSI mode a string joins types that have nothing else in common, so strings go first.
    fn holds_strings(data_type: &DataType) -> bool {
        *data_type == T::String || matches!(data_type, T::Array(element, _) if holds_strings(element))
    }
    let (strings, others): (Vec<_>, Vec<_>) = types.into_iter().partition(|t| !ansi && holds_strings(t));
    strings.into_iter().chain(others).try_fold(T::Null, |common, next| wider_type(&common, next, ansi))
}

/// Beside a decimal, an integer literal counts only the digits that it has.
pub(crate) fn operand_type(operand: &Expr, other: &DataType) -> DataType {
    match (operand.as_literal(), operand.data_type(), other) {
        (Some(Scalar::Int(value)), T::Short | T::Int | T::Long, T::Decimal(..)) => {
            T::Decimal(value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0)
        }
        (_, own, _) => own.clone(),
    }
}

/// The type in which two values are compared.
pub(crate) fn comparison_type(a: &DataType, b: &DataType, ansi: bool) -> Option<DataType> {
    match (a, b) {
        (T::String, other) | (other, T::String) if !ansi && is_ansi_interval(other) => None,
        (T::String, other) | (other, T::String) if !ansi && is_atomic(other) => {
            Some(if matches!(other, T::Decimal(..)) { T::Double } else { other.clone() })
        }

        _ if same_structure(a, b) => Some(a.clone()),
        _ => tightest_type(a, b, ansi).or_else(|| wider_decimal(a, b)).or_else(|| string_promotion(a, b, ansi)),
    }
}

/// The operands of a comparison, ready for [`Expr::compare`].
pub fn comparable(context: &Context, left: Expr, right: Expr) -> Result<(Expr, Expr)> {
    let (a, b) = (operand_type(&left, right.data_type()), operand_type(&right, left.data_type()));
    let Some(common) = comparison_type(&a, &b, context.settings.ansi) else {
        let (a, b) = (sql_name(left.data_type()), sql_name(right.data_type()));
        bail!("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", "Cannot compare {a} with {b}.");
    };
    if !common.is_orderable() {
        bail!("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "Cannot compare values of the type {}.", sql_name(&common));
    }
    Ok((comparison_operand(context, left, &common)?, comparison_operand(context, right, &common)?))
}

pub(crate) fn comparison_operand(context: &Context, operand: Expr, common: &DataType) -> Result<Expr> {
    let is_ready = same_structure(operand.data_type(), common);
    Ok(sort_key(if is_ready { operand } else { coerce(context, operand, common)? }))
}

/// A flat value as it is, and a nested one as bytes that order as it does.
pub fn sort_key(value: Expr) -> Expr {
    if !value.data_type().is_nested() {
        return value;
    }
    let data_type = value.data_type().clone();
    let function = Function::native("sort_key", move |arena, args| {
        Ok(Datum::Bytes(crate::cast::written_in(arena, |out| write_sort_key(out, args[0], &data_type))))
    });
    function.total().apply(vec![value], T::Binary)
}
