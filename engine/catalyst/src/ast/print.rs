//! Expressions as Spark prints them in the names of result columns.

use std::fmt::{self, Write};

use sinter_core::{DataType, HashMap, Scalar, with_stack};

use super::{Bound, Call, Expr, ExprKind, SortKey, Temporal, Window, WindowSpec};

/// What to print in place of the expressions of these identities. The analyzer fills it with what only it knows.
pub(crate) type Spellings = HashMap<usize, Expr>;

const UPPER_CASE: [&str; 40] = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "cos",
    "cosh",
    "cot",
    "csc",
    "degrees",
    "dense_rank",
    "e",
    "exp",
    "expm1",
    "floor",
    "hypot",
    "log",
    "log10",
    "log1p",
    "log2",
    "percent_rank",
    "pi",
    "power",
    "radians",
    "rank",
    "regexp",
    "regexp_like",
    "rlike",
    "sec",
    "signum",
    "sin",
    "sinh",
    "spark_partition_id",
    "sqrt",
    "tan",
    "tanh",
];

/// Functions that are casts, which Spark leaves out of names.
const CASTS: [&str; 12] = [
    "bigint",
    "binary",
    "boolean",
    "date",
    "decimal",
    "double",
    "float",
    "int",
    "smallint",
    "string",
    "timestamp",
    "tinyint",
];

/// The number of required arguments, and how the others print when they are left out.
fn defaults(function: &str) -> (usize, &'static [&'static str]) {
    match function {
        "aes_decrypt" | "try_aes_decrypt" => (2, &["GCM", "DEFAULT", ""]),
        "aes_encrypt" => (2, &["GCM", "DEFAULT", "", ""]),
        "aggregate" | "reduce" => (3, &["lambdafunction(namedlambdavariable(), namedlambdavariable())"]),
        "approx_percentile" | "percentile_approx" => (2, &["10000"]),
        "array_sort" => (1, &[DEFAULT_COMPARATOR]),
        "bround" | "round" => (1, &["0"]),
        "from_unixtime" | "to_unix_timestamp" => (1, &["yyyy-MM-dd HH:mm:ss"]),
        "hmac" => (2, &["SHA-256"]),
        "lag" | "lead" => (1, &["1", "NULL"]),
        "listagg" | "string_agg" => (1, &["NULL"]),
        "locate" | "position" | "percentile" | "regexp_extract" | "regexp_extract_all" => (2, &["1"]),
        "lpad" | "rpad" => (2, &[" "]),
        "make_dt_interval" => (0, &["0", "0", "0", "0.000000"]),
        "make_interval" | "try_make_interval" => (0, &["0", "0", "0", "0", "0", "0", "0.000000"]),
        "make_ym_interval" => (0, &["0", "0"]),
        "mask" => (1, &["X", "x", "n", "NULL"]),
        "months_between" => (2, &["true"]),
        "ntile" => (0, &["1"]),
        "overlay" => (3, &["-1"]),
        "regexp_instr" => (2, &["0"]),
        "regexp_replace" => (3, &["1"]),
        "replace" => (2, &[""]),
        "sentences" => (1, &["", ""]),
        "sort_array" => (1, &["true"]),
        "split" => (2, &["-1"]),
        "str_to_map" => (1, &[",", ":"]),
        "substr" | "substring" => (2, &["2147483647"]),
        "unix_timestamp" => (0, &["current_timestamp()", "yyyy-MM-dd HH:mm:ss"]),
        _ => (0, &[]),
    }
}

const DEFAULT_COMPARATOR: &str = "lambdafunction((IF(((namedlambdavariable() IS NULL) AND (namedlambdavariable() IS \
    NULL)), 0, (IF((namedlambdavariable() IS NULL), 1, (IF((namedlambdavariable() IS NULL), -1, (IF((namedlambdavariable() \
    < namedlambdavariable()), -1, (IF((namedlambdavariable() > namedlambdavariable()), 1, 0)))))))))), \
    namedlambdavariable(), namedlambdavariable())";

/// How many of a call's arguments Spark prints.
fn printed_arguments(function: &str) -> usize {
    match function {
        "dense_rank" | "percent_rank" | "rank" => 0,
        "any_value"
        | "approx_count_distinct"
        | "first"
        | "first_value"
        | "from_csv"
        | "from_json"
        | "last"
        | "last_value"
        | "mode"
        | "schema_of_csv"
        | "schema_of_json"
        | "to_csv"
        | "to_json" => 1,
        "like" | "ilike" | "nth_value" => 2,
        "try_make_timestamp" => 6,
        _ => usize::MAX,
    }
}

/// Prints an expression, or a part of one.
#[derive(Clone, Copy)]
pub(crate) struct Printed<'a, T: ?Sized>(pub &'a T, pub &'a Spellings);

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            ExprKind::Alias(value, names) => write!(f, "{value} AS {}", names.join(", ")),
            _ => Printed(self, &Spellings::default()).fmt(f),
        }
    }
}

impl<'a, T> fmt::Display for Printed<'a, [T]>
where
    Printed<'a, T>: fmt::Display,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { ", " }, Printed(item, self.1))?;
        }
        Ok(())
    }
}

impl fmt::Display for Printed<'_, SortKey> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.0.descending { "DESC" } else { "ASC" };
        let nulls = if self.0.nulls_first { "FIRST" } else { "LAST" };
        write!(f, "{} {direction} NULLS {nulls}", Printed(&self.0.expr, self.1))
    }
}

impl fmt::Display for Printed<'_, Expr> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spellings = self.1;
        let show = |expr| Printed(expr, spellings);
        with_stack(|| match spellings.get(&self.0.identity()).unwrap_or(self.0).kind() {
            ExprKind::Literal(value, data_type) => write_literal(f, value, data_type),
            ExprKind::Temporal(literal) => write_temporal(f, literal),
            ExprKind::Column(path) | ExprKind::FrameColumn(_, path) => f.write_str(&path.join(".")),
            ExprKind::Position(place) => write!(f, "#{place}"),
            ExprKind::Star(star) => {
                star.target.iter().try_for_each(|part| write!(f, "{part}."))?;
                let except: Vec<_> = star.except.iter().map(|path| path.join(".")).collect();
                if except.is_empty() { f.write_char('*') } else { write!(f, "* EXCEPT ({})", except.join(", ")) }
            }
            ExprKind::Call(call) => Printed(&**call, spellings).fmt(f),
            ExprKind::Cast { value, to, .. } if to.is_nested() => show(value).fmt(f),
            ExprKind::Cast { value, to, is_try } => {
                write!(f, "{}CAST({} AS {})", if *is_try { "TRY_" } else { "" }, show(value), SqlType(to))
            }
            ExprKind::Extract { base, key } => write!(f, "{}[{}]", show(base), show(key)),
            ExprKind::UpdateField { base, value: Some(value), .. } => {
                write!(f, "update_fields({}, WithField({}))", show(base), show(value))
            }
            ExprKind::UpdateField { base, .. } => write!(f, "update_fields({}, dropfield())", show(base)),
            ExprKind::Row(values) => write!(f, "({})", Printed(&values[..], spellings)),
            ExprKind::Alias(value, names) => write!(f, "{} AS {}", show(value), names.join(", ")),
            ExprKind::NamedArgument(name, value) => write!(f, "{name} => {}", show(value)),
            ExprKind::Lambda(parameters, body) => {
                write!(f, "lambdafunction({}{})", show(body), ", namedlambdavariable()".repeat(parameters.len()))
            }
            ExprKind::ScalarSubquery(_) => f.write_str("scalarsubquery()"),
            ExprKind::Exists(_) => f.write_str("exists()"),
            ExprKind::InSubquery(values, _) => write!(f, "({} IN (listquery()))", Printed(&values[..], spellings)),
        })
    }
}

impl fmt::Display for Printed<'_, Call> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(call, spellings) = *self;
        write_function(f, call, spellings)?;
        match &call.within_group[..] {
            [] => {}
            keys if matches!(&*call.name, "listagg" | "string_agg") => {
                write!(f, " WITHIN GROUP (ORDER BY {})", Printed(keys, spellings))?;
            }
            [key, ..] => {
                let direction = if key.descending != (&*call.name == "mode") { " DESC" } else { "" };
                write!(f, " WITHIN GROUP (ORDER BY {}{direction})", Printed(&key.expr, spellings))?;
            }
        }
        if let Some(filter) = &call.filter {
            write!(f, " FILTER (WHERE {})", Printed(filter, spellings))?;
        }
        if call.ignore_nulls == Some(true) && &*call.name == "nth_value" {
            f.write_str(" ignore nulls")?;
        }
        match &call.over {
            Some(Window::Named(name)) => write!(f, " OVER {name}"),
            Some(Window::Spec(spec)) => write!(f, " OVER ({})", Printed(&**spec, spellings)),
            None => Ok(()),
        }
    }
}

fn write_function(f: &mut fmt::Formatter<'_>, call: &Call, spellings: &Spellings) -> fmt::Result {
    let show = |expr| Printed(expr, spellings);
    let list = |exprs| Printed::<[Expr]>(exprs, spellings);
    let name = &*call.name;
    let is_symbol = !name.starts_with(|letter: char| letter.is_ascii_alphabetic());
    match (name, &call.args[..]) {
        ("~", [value]) => write!(f, "~{}", show(value)),
        ("not" | "!", [value]) => write!(f, "(NOT {})", show(value)),
        ("positive", [value]) => write!(f, "(+ {})", show(value)),
        (_, [value]) if is_symbol => write!(f, "({name} {})", show(value)),
        (_, [value]) if CASTS.contains(&name) => write!(f, "{}", show(value)),
        ("and" | "or", [left, right]) => write!(f, "({} {} {})", show(left), name.to_uppercase(), show(right)),
        (_, [left, right]) if is_symbol || name == "div" => write!(f, "({} {name} {})", show(left), show(right)),
        ("isnull", [value]) => write!(f, "({} IS NULL)", show(value)),
        ("isnotnull", [value]) => write!(f, "({} IS NOT NULL)", show(value)),
        ("isunknown", [value]) => write!(f, "({} IS UNKNOWN)", show(value)),
        ("isnotunknown", [value]) => write!(f, "({} IS NOT UNKNOWN)", show(value)),
        ("like", [value, pattern, escape]) if escape.as_str() != Some("\\") => {
            write!(f, "{} LIKE {} ESCAPE '{}'", show(value), show(pattern), show(escape))
        }
        ("like", [value, pattern, ..]) => write!(f, "{} LIKE {}", show(value), show(pattern)),
        ("likeany" | "likeall" | "notlikeany" | "notlikeall", [value, ..]) => write!(f, "{name}({})", show(value)),
        ("in", [value, items @ ..]) => write!(f, "({} IN ({}))", show(value), list(items)),
        ("if", args) => write!(f, "(IF({}))", list(args)),
        ("when", args) => {
            f.write_str("CASE")?;
            args.chunks(2).try_for_each(|arm| match arm {
                [test, value] => write!(f, " WHEN {} THEN {}", show(test), show(value)),
                default => write!(f, " ELSE {}", list(default)),
            })?;
            f.write_str(" END")
        }
        ("extract" | "datepart", [field, source]) => write!(f, "{name}({} FROM {})", show(field), show(source)),
        ("trim" | "ltrim" | "rtrim", [letters, text]) => {
            let side = [("ltrim", "LEADING"), ("rtrim", "TRAILING")].iter().find(|(known, _)| *known == name);
            write!(f, "TRIM({} {} FROM {})", side.map_or("BOTH", |(_, side)| side), show(letters), show(text))
        }
        ("instr", args @ [_, _, _]) => write!(f, "instr({}, 1)", list(args)),
        ("mode", [value, flag]) if matches!(flag.kind(), ExprKind::Literal(Scalar::Int(1), _)) => {
            write!(f, "mode() WITHIN GROUP (ORDER BY {} DESC)", show(value))
        }
        ("log", [value]) => write!(f, "LOG(E(), {})", show(value)),
        ("assert_true", [test]) => write!(f, "assert_true({0}, '{0}' is not true!)", show(test)),
        ("convert_timezone", args @ [_, _]) => write!(f, "convert_timezone(current_timezone(), {})", list(args)),
        (_, args) => {
            let shown_name = match name {
                "array_agg" => "collect_list".into(),
                "curdate" => "current_date".into(),
                "dateadd" => "date_add".into(),
                "string_agg" if !call.within_group.is_empty() => "listagg".into(),
                "ceil" | "floor" if args.len() == 2 => name.into(),

                _ if UPPER_CASE.contains(&name) => name.to_uppercase(),
                _ => name.to_owned(),
            };
            let args = &args[..args.len().min(printed_arguments(name))];
            write!(f, "{shown_name}({}{}", if call.distinct { "DISTINCT " } else { "" }, list(args))?;
            let (required, defaults) = defaults(name);
            for (index, default) in defaults.iter().enumerate().skip(args.len().saturating_sub(required)) {
                write!(f, "{}{default}", if required + index == 0 { "" } else { ", " })?;
            }
            f.write_char(')')
        }
    }
}

impl fmt::Display for Printed<'_, WindowSpec> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(spec, spellings) = *self;
        let mut clauses = Vec::new();
        if !spec.partition_by.is_empty() {
            clauses.push(format!("PARTITION BY {}", Printed(&spec.partition_by[..], spellings)));
        }
        if !spec.order_by.is_empty() {
            clauses.push(format!("ORDER BY {}", Printed(&spec.order_by[..], spellings)));
        }
        let bound = |bound: &Bound| match bound {
            Bound::UnboundedPreceding => "UNBOUNDED PRECEDING".into(),
            Bound::Preceding(offset) => format!("{} PRECEDING", Printed(offset, spellings)),
            Bound::CurrentRow => "CURRENT ROW".into(),
            Bound::Following(offset) => format!("{} FOLLOWING", Printed(offset, spellings)),
            Bound::UnboundedFollowing => "UNBOUNDED FOLLOWING".into(),
        };
        if let Some(frame) = &spec.frame {
            let unit = if frame.rows { "ROWS" } else { "RANGE" };
            clauses.push(format!("{unit} BETWEEN {} AND {}", bound(&frame.start), bound(&frame.end)));
        }
        f.write_str(&clauses.join(" "))
    }
}

fn write_literal(f: &mut fmt::Formatter<'_>, value: &Scalar, data_type: &DataType) -> fmt::Result {
    match (value, data_type) {
        (Scalar::Null, _) => f.write_str("NULL"),
        (Scalar::Int(value), DataType::Boolean) => write!(f, "{}", *value != 0),
        (Scalar::Int(value), _) => write!(f, "{value}"),
        (Scalar::Decimal(value), DataType::Decimal(_, scale @ 1..)) => {
            let digits = format!("{:01$}", value.unsigned_abs(), usize::from(*scale) + 1);
            let (whole, fraction) = digits.split_at(digits.len() - usize::from(*scale));
            write!(f, "{}{whole}.{fraction}", if *value < 0 { "-" } else { "" })
        }
        (Scalar::Decimal(value), _) => write!(f, "{value}"),
        (Scalar::Float(value), _) => write!(f, "{value:?}"),
        (Scalar::Bytes(bytes), DataType::String) => f.write_str(&String::from_utf8_lossy(bytes)),
        (Scalar::Bytes(bytes), _) => {
            f.write_str("X'")?;
            bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}"))?;
            f.write_char('\'')
        }
    }
}

fn write_temporal(f: &mut fmt::Formatter<'_>, literal: &Temporal) -> fmt::Result {
    match literal {
        Temporal::Typed(data_type, text) => write!(f, "{} '{text}'", SqlType(data_type)),
        Temporal::LocalTimestamp(text) => write!(f, "TIMESTAMP_LTZ '{text}'"),
        Temporal::IntervalText(text) => write!(f, "INTERVAL '{text}'"),
        Temporal::IntervalUnits(parts) => {
            f.write_str("INTERVAL")?;
            parts.iter().try_for_each(|(value, unit)| write!(f, " '{value}' {}", unit.to_uppercase()))
        }
        Temporal::IntervalRange(text, first, last) => {
            write!(f, "INTERVAL '{text}' {} TO {}", first.to_uppercase(), last.to_uppercase())
        }
    }
}

/// A type as SQL spells it, such as `MAP<STRING, INT>`.
pub(crate) struct SqlType<'a>(pub &'a DataType);

impl fmt::Display for SqlType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.without_lengths().to_sql(str::to_owned))
    }
}
