//! Expressions for DataFrame calls.

use std::ops;
use std::sync::Arc;

use sinter_catalyst::ast::{self, Call, Expr, ExprKind, SortKey};
use sinter_catalyst::parser;
use sinter_core::{Result, bail};

use crate::Window;
use crate::literal::Operand;

/// An expression. A mistake in it is reported by the first action on a frame that uses it.
///
/// Numbers and booleans convert to literals. Text converts to a literal as an operand, as in `col("city").eq("Oslo")`,
/// and names a column where Spark takes a name, as in `select(["city"])` or `max("age")`.
#[derive(Clone)]
pub struct Column {
    expr: Result<Expr>,
    /// Whether a sort descends, and whether it puts NULL first.
    order: (bool, bool),
}

/// A [`Column`], or the name of one.
pub trait IntoColumn {
    fn into_column(self) -> Column;
}

/// A [`Column`], or a SQL expression.
pub trait IntoCondition {
    fn into_condition(self) -> Column;
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $method:ident = $function:literal;)*) => {$(
        $(#[$doc])*
        pub fn $method(self, other: impl Into<Column>) -> Column {
            Column::call($function, [self, other.into()])
        }
    )*};
}

impl Column {
    pub(crate) fn new(expr: Result<Expr>) -> Self {
        Self { expr, order: (false, true) }
    }

    pub(crate) fn call<C: IntoColumn>(function: &str, args: impl IntoIterator<Item = C>) -> Self {
        Self::new(expressions(args).map(|args| Expr::call(function, args)))
    }

    pub(crate) fn into_expr(self) -> Result<Expr> {
        self.expr
    }

    pub(crate) fn into_sort_key(self) -> Result<SortKey> {
        Ok(SortKey { expr: self.expr?, descending: self.order.0, nulls_first: self.order.1 })
    }

    fn map(self, build: impl FnOnce(Expr) -> Result<ExprKind>) -> Self {
        Self::new(self.expr.and_then(build).map(Expr::from))
    }

    fn change_call(self, method: &str, change: impl FnOnce(&mut Call) -> Result<()>) -> Self {
        self.map(|expr| {
            let ExprKind::Call(mut call) = expr.kind().clone() else {
                bail!("INVALID_PARAMETER_VALUE", "`{method}` applies only to a function call.")
            };
            change(&mut call)?;
            Ok(ExprKind::Call(call))
        })
    }

    fn extend_when(self, method: &str, more: Vec<Column>) -> Self {
        self.change_call(method, |call| {
            if &*call.name != "when" || call.args.len() % 2 == 1 {
                bail!("INVALID_PARAMETER_VALUE", "`{method}` must follow `when`, and may not follow `otherwise`.");
            }
            call.args.extend(expressions(more)?);
            Ok(())
        })
    }

    binary_methods! {
        eq = "=";
        /// Equality that takes NULL for a value like any other.
        eq_null_safe = "<=>";
        lt = "<";
        le = "<=";
        gt = ">";
        ge = ">=";
        and = "and";
        or = "or";
        like = "like";
        ilike = "ilike";
        rlike = "rlike";
        contains = "contains";
        starts_with = "startswith";
        ends_with = "endswith";
        bitwise_and = "&";
        bitwise_or = "|";
        bitwise_xor = "^";
    }

    pub fn ne(self, other: impl Into<Column>) -> Self {
        !self.eq(other)
    }

    pub fn between(self, lower: impl Into<Column>, upper: impl Into<Column>) -> Self {
        Self::call("between", [self, lower.into(), upper.into()])
    }

    pub fn isin(self, values: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        Self::call("in", [self].into_iter().chain(values.into_iter().map(Into::into)))
    }

    pub fn is_null(self) -> Self {
        Self::call("isnull", [self])
    }

    pub fn is_not_null(self) -> Self {
        Self::call("isnotnull", [self])
    }

    pub fn is_nan(self) -> Self {
        Self::call("isnan", [self])
    }

    pub fn substr(self, start: impl Into<Column>, length: impl Into<Column>) -> Self {
        Self::call("substring", [self, start.into(), length.into()])
    }

    pub fn alias(self, name: &str) -> Self {
        self.aliases([name])
    }

    /// Names each of a generator's columns.
    pub fn aliases(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.map(|expr| Ok(ExprKind::Alias(expr, self::names(names))))
    }

    /// `data_type` is as in SQL, such as `decimal(10, 2)`.
    pub fn cast(self, data_type: &str) -> Self {
        self.map(|value| Ok(ExprKind::Cast { value, to: parser::parse_data_type(data_type)?, is_try: false }))
    }

    /// Gives NULL where [`Self::cast`] would fail.
    pub fn try_cast(self, data_type: &str) -> Self {
        self.map(|value| Ok(ExprKind::Cast { value, to: parser::parse_data_type(data_type)?, is_try: true }))
    }

    /// An array's element, a map's value or a struct's field.
    pub fn get(self, key: impl Into<Column>) -> Self {
        self.map(|base| Ok(ExprKind::Extract { base, key: key.into().expr? }))
    }

    pub fn with_field(self, name: &str, value: Column) -> Self {
        self.map(|base| Ok(ExprKind::UpdateField { base, field: parser::parse_path(name)?, value: Some(value.expr?) }))
    }

    pub fn drop_field(self, name: &str) -> Self {
        self.map(|base| Ok(ExprKind::UpdateField { base, field: parser::parse_path(name)?, value: None }))
    }

    /// Adds a branch to [`when`](crate::functions::when).
    pub fn when(self, condition: Column, value: impl Into<Column>) -> Self {
        self.extend_when("when", vec![condition, value.into()])
    }

    pub fn otherwise(self, value: impl Into<Column>) -> Self {
        self.extend_when("otherwise", vec![value.into()])
    }

    /// Makes an aggregate see each value once, as in `count("id").distinct()`.
    pub fn distinct(self) -> Self {
        self.change_call("distinct", |call| {
            call.distinct = true;
            Ok(())
        })
    }

    /// Makes an aggregate see only some rows, as SQL's `FILTER (WHERE …)` does.
    pub fn filter(self, condition: impl IntoCondition) -> Self {
        self.change_call("filter", |call| condition.into_condition().expr.map(|filter| call.filter = Some(filter)))
    }

    pub fn over(self, window: &Window) -> Self {
        self.change_call("over", |call| window.spec().map(|spec| call.over = Some(ast::Window::Spec(Arc::new(spec)))))
    }

    pub fn asc(self) -> Self {
        Self { order: (false, true), ..self }
    }

    pub fn desc(self) -> Self {
        Self { order: (true, false), ..self }
    }

    pub fn asc_nulls_last(self) -> Self {
        Self { order: (false, false), ..self }
    }

    pub fn desc_nulls_first(self) -> Self {
        Self { order: (true, true), ..self }
    }
}

pub(crate) fn expressions(columns: impl IntoIterator<Item = impl IntoColumn>) -> Result<Vec<Expr>> {
    columns.into_iter().map(|column| column.into_column().expr).collect()
}

pub(crate) fn sort_keys(columns: impl IntoIterator<Item = impl IntoColumn>) -> Result<Vec<SortKey>> {
    columns.into_iter().map(|column| column.into_column().into_sort_key()).collect()
}

pub(crate) fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<ast::Name> {
    names.into_iter().map(|name| name.as_ref().into()).collect()
}

impl<T: Into<Column> + Operand> IntoColumn for T {
    fn into_column(self) -> Column {
        self.into()
    }
}

impl IntoColumn for &str {
    fn into_column(self) -> Column {
        Column::new(parser::parse_column_name(self))
    }
}

impl IntoColumn for String {
    fn into_column(self) -> Column {
        self.as_str().into_column()
    }
}

impl IntoCondition for Column {
    fn into_condition(self) -> Column {
        self
    }
}

impl IntoCondition for &str {
    fn into_condition(self) -> Column {
        Column::new(parser::parse_expression(self))
    }
}

macro_rules! operators {
    ($($operator:ident, $method:ident = $function:literal;)*) => {$(
        impl<T: Into<Column>> ops::$operator<T> for Column {
            type Output = Column;

            fn $method(self, other: T) -> Column {
                Column::call($function, [self, other.into()])
            }
        }
    )*};
}

operators! {
    Add, add = "+";
    Sub, sub = "-";
    Mul, mul = "*";
    Div, div = "/";
    Rem, rem = "%";
    BitAnd, bitand = "and";
    BitOr, bitor = "or";
}

impl ops::Neg for Column {
    type Output = Column;

    fn neg(self) -> Column {
        Column::call("negative", [self])
    }
}

impl ops::Not for Column {
    type Output = Column;

    fn not(self) -> Column {
        Column::call("not", [self])
    }
}
