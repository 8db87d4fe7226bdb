//! Every built-in function, with the arguments that it has in SQL.
//!
//! A string argument names a column, so pass text through [`lit`]. A function of any number of arguments takes a list,
//! as in `coalesce(["a", "b"])`. One with optional arguments has a twin that takes all of them as a list:
//! `round("price")`, or `round_with([col("price"), lit(2)])`.

#[rustfmt::skip]
mod generated;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use generated::*;
use sinter_catalyst::ast::{Expr, ExprKind, Name};

use crate::{Column, IntoColumn, IntoCondition};

/// A column by its name, which may be qualified, lead into a struct, or be `*`.
pub fn col(name: &str) -> Column {
    name.into_column()
}

pub fn lit(value: impl Into<Column>) -> Column {
    value.into()
}

/// A SQL expression.
pub fn expr(text: &str) -> Column {
    text.into_condition()
}

/// A function or operator by its name in SQL.
pub fn call_function(name: &str, args: impl IntoIterator<Item = impl IntoColumn>) -> Column {
    Column::call(&name.to_lowercase(), args)
}

/// Starts a `CASE`, which [`Column::when`] and [`Column::otherwise`] continue.
pub fn when(condition: Column, value: impl Into<Column>) -> Column {
    Column::call("when", [condition, value.into()])
}

/// An argument for a higher-order function, as in `transform(col("xs"), lambda(|[x]| x + 1))`.
pub fn lambda<const N: usize>(body: impl FnOnce([Column; N]) -> Column) -> Column {
    // Fresh names keep an inner lambda from hiding an outer one's parameters.
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let names: [Name; N] = std::array::from_fn(|_| format!("x_{}", NEXT.fetch_add(1, Relaxed)).into());
    let body = body(names.clone().map(|name| Column::new(Ok(Expr::column(name)))));
    Column::new(body.into_expr().map(|body| ExprKind::Lambda(names.into(), body).into()))
}

/// Declares a function with fixed parameters, with `[..]` for a list of them, or under two names with both.
macro_rules! function {
    ($rust:ident, $twin:ident = $sql:literal $parameters:tt $doc:literal) => {
        function!($rust = $sql $parameters $doc);
        function!($twin = $sql [..] $doc);
    };
    ($rust:ident = $sql:literal [..] $doc:literal) => {
        #[doc = $doc]
        pub fn $rust(args: impl IntoIterator<Item = impl $crate::IntoColumn>) -> $crate::Column {
            $crate::Column::call($sql, args)
        }
    };
    ($rust:ident = $sql:literal ($($parameter:ident),*) $doc:literal) => {
        #[doc = $doc]
        pub fn $rust($($parameter: impl $crate::IntoColumn),*) -> $crate::Column {
            $crate::Column::call::<$crate::Column>($sql, [$($parameter.into_column()),*])
        }
    };
}
use function;
