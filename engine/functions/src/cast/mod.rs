//! `CAST` and `TRY_CAST`.

pub(crate) mod digits;
mod nested;
mod number;
pub mod parse;
mod string;
pub mod text;
mod time;

use sinter_core::{DataType, DataType as T, Datum, Error, Result, bail, error, with_stack};

pub(crate) use number::out_of_range;
pub(crate) use text::written_in;
pub use text::{pretty_text, write_text};

use crate::call::sql_name;
use crate::checked::Mode;
use crate::coercion::{is_ansi_interval, is_datetime, may_become_null};
use crate::emit::Value;
use crate::registry::{Call, Definition};
use crate::{Context, Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[Definition::scalar(
    &[
        "boolean",
        "tinyint",
        "smallint",
        "int",
        "bigint",
        "float",
        "double",
        "decimal",
        "date",
        "timestamp",
        "binary",
        "string",
    ],
    1..=1,
    "expr",
    "Casts `expr` to the type that the function is named after.",
    |Call { name, mut args, context, .. }| cast(context, args.remove(0), &(context.parse_type)(name)?),
)];

/// `CAST`, in the session's mode.
pub fn cast(context: &Context, value: Expr, to: &DataType) -> Result<Expr> {
    explicit(context, value, to, Mode::of(context))
}

pub fn try_cast(context: &Context, value: Expr, to: &DataType) -> Result<Expr> {
    explicit(context, value, to, Mode::Try)
}

/// As [`cast`], but leaves alone a value that has the type already.
pub fn coerce(context: &Context, value: Expr, to: &DataType) -> Result<Expr> {
    convert(context, value, to, Mode::of(context))
}

fn explicit(context: &Context, value: Expr, to: &DataType, mode: Mode) -> Result<Expr> {
    // A literal that was cast has all the digits of its type when it meets a decimal.
    if value.data_type() == to && to.is_integral() && value.as_literal().is_some() {
        return Ok(Function::identity("cast").apply(vec![value], to.clone()));
    }
    convert(context, value, to, mode)
}

pub(crate) fn convert(context: &Context, value: Expr, to: &DataType, mode: Mode) -> Result<Expr> {
    let (from, to) = (value.data_type().clone(), to.without_lengths());
    if from == to {
        return Ok(value);
    }
    if !can_cast(&from, &to, mode) {
        let (from, to) = (sql_name(&from), sql_name(&to));
        bail!("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "Cannot cast {from} to {to}.");
    }
    let is_nullable_in_spark = !from.is_nested() && may_become_null(&from, &to);
    let cast = Cast { from, to, mode };
    let converted = match (&cast.from, &cast.to) {
        (T::Null, _) if value.as_literal().is_some() => Expr::null(cast.to),
        (T::Null, _) => cast.to_null(value),
        (_, T::String) => cast.to_text(context, value),
        (T::String, _) => cast.of_text(context, value),
        (from, _) if from.is_nested() => with_stack(|| cast.of_nested(context, value))?,
        (from, to) if is_datetime(from) || is_datetime(to) => cast.of_datetime(context, value)?,
        (from, to) if is_ansi_interval(from) || is_ansi_interval(to) => cast.of_interval(context, value)?,
        _ => cast.of_number().apply(vec![value], cast.to.clone()),
    };
    Ok(if is_nullable_in_spark { converted.declared_nullable() } else { converted })
}

fn can_cast(from: &DataType, to: &DataType, mode: Mode) -> bool {
    let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == T::Boolean;
    let is_exact = |data_type: &DataType| data_type.is_numeric() && !data_type.is_floating();
    match (from, to) {
        _ if from == to => true,
        (T::Null, _) | (_, T::String) => true,
        (T::String, _) => !to.is_nested() && *to != T::Null,
        (T::Array(from, _), T::Array(to, _)) => can_cast(from, to, mode),
        (T::Map(key, value, _), T::Map(to_key, to_value, _)) => {
            (mode == Mode::Ansi || !may_become_null(key, to_key))
                && can_cast(key, to_key, mode)
                && can_cast(value, to_value, mode)
        }
        (T::Struct(from), T::Struct(to)) => {
            from.len() == to.len()
                && from.iter().zip(to.iter()).all(|(a, b)| can_cast(&a.data_type, &b.data_type, mode))
        }
        (T::YearMonthInterval(..), T::YearMonthInterval(..)) | (T::DayTimeInterval(..), T::DayTimeInterval(..)) => true,
        _ if is_datetime(from) && is_datetime(to) => true,
        (T::Timestamp, other) | (other, T::Timestamp) => other.is_numeric() || mode == Mode::Legacy && is_number(other),
        (T::Date, _) => mode == Mode::Legacy && is_number(to),
        (_, T::Binary) => mode == Mode::Legacy && from.is_integral(),
        _ if is_ansi_interval(from) || is_ansi_interval(to) => is_exact(from) || is_exact(to),
        _ => is_number(from) && is_number(to),
    }
}

/// A cast that is allowed, between different types.
#[derive(Clone)]
struct Cast {
    from: DataType,
    to: DataType,
    mode: Mode,
}

impl Cast {
    fn name(&self) -> &'static str {
        if self.mode == Mode::Try { "try_cast" } else { "cast" }
    }

    fn to_null(&self, value: Expr) -> Expr {
        let repr = self.to.repr();
        Function::inline(self.name(), move |_, _| Value::null(repr)).can_fail(false).apply(vec![value], self.to.clone())
    }

    fn overflow(&self, value: Datum<'_>) -> Error {
        let (value, from, to) = (shown(value, &self.from), sql_name(&self.from), sql_name(&self.to));
        error!(
            "CAST_OVERFLOW",
            "The value {value} of the type {from} does not fit {to}. `try_cast` gives NULL instead."
        )
    }

    fn malformed(&self, value: Datum<'_>) -> Error {
        let (value, from, to) = (shown(value, &self.from), sql_name(&self.from), sql_name(&self.to));
        error!(
            "CAST_INVALID_INPUT",
            "The value {value} of the type {from} cannot be cast to {to} because it is malformed. `try_cast` gives NULL instead."
        )
    }
}

/// A value as messages show it.
pub(crate) fn shown(value: Datum<'_>, data_type: &DataType) -> String {
    const MOST_CHARACTERS: usize = 200;
    let mut text = crate::literal::sql(&value.to_scalar(), data_type, &jiff::tz::TimeZone::UTC);
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    if *data_type == T::String { format!("'{text}'") } else { text }
}
