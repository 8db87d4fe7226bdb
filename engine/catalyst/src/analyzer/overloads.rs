//! The names of calls that Spark turns into other calls, according to the types of their arguments.

use sinter_core::{DataType as T, DayTimeField, Scalar};
use sinter_functions::Expr;

use super::expression::Resolver;
use crate::ast::{self, Call};

impl Resolver<'_, '_> {
    /// While a name is being made, has the call shown as what Spark makes of it.
    pub fn spell_overload(&mut self, source: &ast::Expr, call: &Call, args: &[Expr]) {
        if self.spellings.is_none() || call.args.len() != args.len() {
            return;
        }
        let shown = |index: usize| self.print(&call.args[index]);
        let text = match (&*call.name, args) {
            (name @ ("+" | "-" | "*" | "/"), [a, b]) => temporal_operation(name, [a, b].map(Expr::data_type), &shown),
            (name @ ("<" | "<=" | ">" | ">="), [a, b]) => integer_comparison(name, [a, b], &shown),
            (name @ ("lpad" | "rpad"), [text, _]) if *text.data_type() == T::Binary => {
                Some(format!("{name}({}, {}, X'00')", shown(0), shown(1)))
            }
            (name @ ("to_char" | "to_varchar"), [value, format]) => Some(formatting(name, value, format, &shown)),
            ("time_bucket", [_, time]) => {
                let kind = if *time.data_type() == T::TimestampNtz { "TIMESTAMP_NTZ" } else { "TIMESTAMP" };
                Some(format!("time_bucket({}, {}, {kind} '1970-01-01 00:00:00')", shown(0), shown(1)))
            }
            _ => None,
        };
        if let Some(text) = text {
            self.spell(source, || text);
        }
    }
}

fn is_interval(data_type: &T) -> bool {
    matches!(data_type, T::YearMonthInterval(..) | T::DayTimeInterval(..) | T::CalendarInterval)
}

fn is_time(data_type: &T) -> bool {
    matches!(data_type, T::Date | T::Timestamp | T::TimestampNtz)
}

/// A time goes first in a sum, and an interval in a product.
fn temporal_operation(name: &str, [a, b]: [&T; 2], shown: &dyn Fn(usize) -> String) -> Option<String> {
    let swaps = match name {
        "+" => is_time(b) || is_interval(a) && *b == T::String,
        _ => name == "*" && is_interval(b),
    };
    let (a, b) = if swaps { (b, a) } else { (a, b) };
    let (left, right) = (|| shown(swaps.into()), || shown((!swaps).into()));
    Some(match (name, a, b) {
        ("*", T::CalendarInterval, _) => format!("multiply_interval({}, {})", left(), right()),
        ("/", T::CalendarInterval, _) => format!("divide_interval({}, {})", left(), right()),
        ("*", ..) if swaps => format!("({} * {})", left(), right()),
        ("*" | "/", ..) => return None,
        ("+", T::Date, T::DayTimeInterval(_, DayTimeField::Day)) => {
            format!("date_add({}, extractansiintervaldays({}))", left(), right())
        }
        (_, T::Date, T::DayTimeInterval(_, DayTimeField::Day)) => {
            format!("date_add({}, (- extractansiintervaldays({})))", left(), right())
        }
        (_, T::Date, _) if b.is_integral() => {
            format!("date_{}({}, {})", if name == "+" { "add" } else { "sub" }, left(), right())
        }
        _ if is_interval(b) && (is_time(a) || *a == T::String) || is_time(a) && *b == T::Null && name == "+" => {
            format!("{} {name} {}", left(), right())
        }
        _ => return None,
    })
}

/// Beside an integer, a decimal literal is rounded in the direction that keeps the comparison's meaning.
fn integer_comparison(name: &str, operands: [&Expr; 2], shown: &dyn Fn(usize) -> String) -> Option<String> {
    let place = operands.iter().position(|other| other.data_type().is_integral()).map(|other| 1 - other)?;
    let (Scalar::Decimal(unscaled), T::Decimal(_, scale)) =
        (operands[place].as_literal()?, operands[place].data_type())
    else {
        return None;
    };
    let (unit, rounds_up) = (10i128.pow((*scale).into()), matches!(name, "<" | ">=") == (place == 1));
    let whole =
        i64::try_from(if rounds_up { -(-unscaled).div_euclid(unit) } else { unscaled.div_euclid(unit) }).ok()?;
    let [left, right] = [0, 1].map(|index| if index == place { whole.to_string() } else { shown(index) });
    Some(format!("({left} {name} {right})"))
}

fn formatting(name: &str, value: &Expr, format: &Expr, shown: &dyn Fn(usize) -> String) -> String {
    let is_format = |word: &str| matches!(format.as_literal(), Some(Scalar::Bytes(text)) if text.eq_ignore_ascii_case(word.as_bytes()));
    let function = match value.data_type() {
        T::Binary if is_format("utf-8") => "decode",
        T::Binary if name == "to_varchar" => return format!("{name}({})", shown(0)),
        T::Binary => return format!("{}({})", if is_format("hex") { "hex" } else { "base64" }, shown(0)),
        data_type if is_time(data_type) => "date_format",
        _ => "to_char",
    };
    format!("{function}({}, {})", shown(0), shown(1))
}
