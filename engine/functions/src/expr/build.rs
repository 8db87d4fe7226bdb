//! Constructors. They neither coerce nor check: SQL's operators are resolved through the registry.

use sinter_core::{DataType, Scalar};
use sinter_jit::Comparison;

use super::{Attribute, Expr, Kind};

impl Expr {
    pub fn literal(value: Scalar, data_type: DataType) -> Self {
        let nullable = value.is_null();
        Self::new(Kind::Literal(value), Vec::new(), data_type, nullable)
    }

    pub fn null(data_type: DataType) -> Self {
        Self::literal(Scalar::Null, data_type)
    }

    pub fn boolean(value: bool) -> Self {
        Self::literal(Scalar::Int(value.into()), DataType::Boolean)
    }

    pub fn int(value: i32) -> Self {
        Self::literal(Scalar::Int(value.into()), DataType::Int)
    }

    pub fn long(value: i64) -> Self {
        Self::literal(Scalar::Int(value), DataType::Long)
    }

    pub fn double(value: f64) -> Self {
        Self::literal(Scalar::Float(value), DataType::Double)
    }

    pub fn string(value: &str) -> Self {
        Self::literal(Scalar::Bytes(value.as_bytes().into()), DataType::String)
    }

    pub fn parameter(column: &Attribute) -> Self {
        Self::new(Kind::Parameter(column.id), Vec::new(), column.data_type.clone(), true)
    }

    /// Flattens nested `AND`s and drops `TRUE`.
    pub fn and(operands: impl IntoIterator<Item = Expr>) -> Self {
        Self::connect(Kind::And, true, operands)
    }

    /// Flattens nested `OR`s and drops `FALSE`.
    pub fn or(operands: impl IntoIterator<Item = Expr>) -> Self {
        Self::connect(Kind::Or, false, operands)
    }

    fn connect(kind: Kind, neutral: bool, operands: impl IntoIterator<Item = Expr>) -> Self {
        let mut args = Vec::new();
        for operand in operands {
            if *operand.kind() == kind {
                args.extend_from_slice(operand.args());
            } else if operand.as_literal() != Some(&Scalar::Int(neutral.into())) {
                args.push(operand);
            }
        }
        if args.len() > 1 { Self::predicate(kind, args) } else { args.pop().unwrap_or_else(|| Self::boolean(neutral)) }
    }

    pub fn negate(self) -> Self {
        Self::predicate(Kind::Not, vec![self])
    }

    pub fn is_null(self) -> Self {
        Self::predicate(Kind::IsNull, vec![self])
    }

    pub fn is_not_null(self) -> Self {
        self.is_null().negate()
    }

    pub fn compare(op: Comparison, left: Expr, right: Expr) -> Self {
        Self::predicate(Kind::Compare(op), vec![left, right])
    }

    pub fn null_safe_equal(left: Expr, right: Expr) -> Self {
        Self::predicate(Kind::NullSafeEqual, vec![left, right])
    }

    pub fn is_in(self, list: impl IntoIterator<Item = Expr>) -> Self {
        Self::predicate(Kind::In, std::iter::once(self).chain(list).collect())
    }

    fn predicate(kind: Kind, args: Vec<Expr>) -> Self {
        Self::derive(kind, args, DataType::Boolean)
    }

    /// Has the type of `otherwise`.
    pub fn case(branches: impl IntoIterator<Item = (Expr, Expr)>, otherwise: Expr) -> Self {
        let data_type = otherwise.data_type().clone();
        let args = branches.into_iter().flat_map(|(condition, result)| [condition, result]).chain([otherwise]);
        Self::derive(Kind::Case, args.collect(), data_type)
    }

    /// Has the type of the first of `args`.
    pub fn coalesce(args: Vec<Expr>) -> Self {
        let data_type = args[0].data_type().clone();
        Self::derive(Kind::Coalesce, args, data_type)
    }

    /// The same operation on other arguments of the same types.
    pub fn with_args(&self, args: Vec<Expr>) -> Self {
        match self.kind() {
            Kind::Literal(_) | Kind::Column(..) | Kind::Parameter(_) => self.clone(),
            Kind::And => Self::and(args),
            Kind::Or => Self::or(args),
            kind => Self::derive(kind.clone(), args, self.data_type().clone()),
        }
    }

    /// The same call, with a result that schemas show as nullable.
    pub(crate) fn declared_nullable(self) -> Self {
        let Some(mut function) = self.as_call().filter(|_| !self.nullable()).cloned() else { return self };
        function.declared_nullable = true;
        function.apply(self.args().to_vec(), self.data_type().clone())
    }

    pub(super) fn derive(kind: Kind, args: Vec<Expr>, data_type: DataType) -> Self {
        let any_nullable = args.iter().any(Expr::nullable);
        let nullable = match &kind {
            Kind::IsNull | Kind::NullSafeEqual => false,
            Kind::Case => args.chunks(2).any(|branch| branch[branch.len() - 1].nullable()),
            Kind::Coalesce => args.iter().all(Expr::nullable),
            Kind::Call(function) => {
                function.may_be_null || function.declared_nullable || function.strict && any_nullable
            }
            _ => any_nullable,
        };
        Self::new(kind, args, data_type, nullable)
    }
}
