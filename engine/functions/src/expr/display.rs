//! Expressions as plans show them.

use std::fmt;

use sinter_core::{DataType, Scalar, with_stack};

use super::{Attribute, ColumnId, Expr, Kind};
use crate::collection::as_field;

/// Larger expressions are cut short.
const MOST_NODES_SHOWN: usize = 2000;

impl fmt::Display for ColumnId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.id)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer { f, nodes_left: MOST_NODES_SHOWN }.expr(self)
    }
}

struct Printer<'a, 'f> {
    f: &'a mut fmt::Formatter<'f>,
    nodes_left: usize,
}

impl Printer<'_, '_> {
    fn expr(&mut self, expr: &Expr) -> fmt::Result {
        let args = expr.args();
        match expr.kind() {
            Kind::Literal(value) => self.literal(value, expr.data_type()),
            Kind::Column(id, name) => write!(self.f, "{name}{id}"),
            Kind::Parameter(id) => write!(self.f, "subquery{id}"),
            Kind::And => self.list("(", args, " AND ", ")"),
            Kind::Or => self.list("(", args, " OR ", ")"),
            Kind::Not => self.list("NOT ", args, "", ""),
            Kind::IsNull => self.list("(", args, "", " IS NULL)"),
            Kind::Compare(op) => self.list("(", args, &format!(" {} ", op.symbol()), ")"),
            Kind::NullSafeEqual => self.list("(", args, " <=> ", ")"),
            Kind::In => self.list("", &args[..1], "", "").and_then(|()| self.list(" IN (", &args[1..], ", ", ")")),
            Kind::Case => {
                self.f.write_str("CASE")?;
                for branch in args.chunks(2).take(self.nodes_left) {
                    self.list(if branch.len() == 2 { " WHEN " } else { " ELSE " }, branch, " THEN ", "")?;
                }
                self.f.write_str(" END")
            }
            Kind::Coalesce => self.list("coalesce(", args, ", ", ")"),
            Kind::Call(_)
                if let Some((whole, index)) = as_field(expr)
                    && let DataType::Struct(fields) = whole.data_type() =>
            {
                self.list("", args, "", &format!(".{}", fields[index].name))
            }
            Kind::Call(function) => match function.name() {
                name if name.ends_with("cast") => {
                    self.list(&format!("{name}("), args, "", &format!(" AS {})", expr.data_type()))
                }
                name if args.len() == 2 && !name.starts_with(char::is_alphabetic) => {
                    self.list("(", args, &format!(" {name} "), ")")
                }
                name => self.list(&format!("{name}("), args, ", ", ")"),
            },
        }
    }

    fn list(&mut self, open: &str, items: &[Expr], separator: &str, close: &str) -> fmt::Result {
        self.f.write_str(open)?;
        for (index, item) in items.iter().enumerate() {
            self.f.write_str(if index > 0 { separator } else { "" })?;
            if self.nodes_left == 0 {
                self.f.write_str("…")?;
                break;
            }
            self.nodes_left -= 1;
            with_stack(|| self.expr(item))?;
        }
        self.f.write_str(close)
    }

    fn literal(&mut self, value: &Scalar, data_type: &DataType) -> fmt::Result {
        match (value, data_type) {
            (Scalar::Null, _) => self.f.write_str("NULL"),
            (Scalar::Int(value), DataType::Boolean) => write!(self.f, "{}", *value != 0),
            (Scalar::Int(days), DataType::Date) => match jiff::Timestamp::from_second(days * 86_400) {
                Ok(midnight) => write!(self.f, "DATE '{}'", midnight.strftime("%F")),
                Err(_) => write!(self.f, "{data_type}({days})"),
            },
            (Scalar::Int(value), _) if data_type.is_integral() => write!(self.f, "{value}"),
            (Scalar::Int(value), _) => write!(self.f, "{data_type}({value})"),
            (Scalar::Decimal(value), DataType::Decimal(_, scale @ 1..)) => {
                let (unit, width, sign) =
                    (10u128.pow((*scale).into()), usize::from(*scale), if *value < 0 { "-" } else { "" });
                write!(self.f, "{sign}{}.{:0width$}", value.unsigned_abs() / unit, value.unsigned_abs() % unit)
            }
            (Scalar::Decimal(value), _) => write!(self.f, "{value}"),
            (Scalar::Float(value), _) => write!(self.f, "{value:?}"),
            (Scalar::Bytes(text), DataType::String) => {
                write!(self.f, "'{}'", String::from_utf8_lossy(text).escape_debug())
            }
            (Scalar::Bytes(bytes), _) => write!(self.f, "{data_type}({} bytes)", bytes.len()),
        }
    }
}
