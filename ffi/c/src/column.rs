//! Expressions.

use std::mem::MaybeUninit;

use engine::{Column, Result, Window, functions};

use crate::argument::{self, Columns, Text, hand_over, required};
use crate::error::{SinterError, guard};
use crate::frame::SinterDataFrame;
use crate::value::SinterValue;

/// An expression. Immutable. A mistake in it is reported when a frame that uses it is analysed.
pub struct SinterColumn(pub(crate) Column);

fn make(
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
    build: impl FnOnce() -> Result<Column>,
) -> Option<Box<SinterError>> {
    guard(|| hand_over(out, || build().map(SinterColumn)))
}

pub fn given(column: Option<&SinterColumn>, name: &str) -> Result<Column> {
    Ok(required(column, name)?.0.clone())
}

/// A column by its name, which may be qualified, lead into a struct, or be `*`. Unless `frame` is NULL, it is that
/// frame's column, told apart from others of its name in a join.
#[unsafe(no_mangle)]
extern "C" fn sinter_column_named(
    frame: Option<&SinterDataFrame>,
    name: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(out, || name.get("name").map(|name| frame.map_or_else(|| functions::col(name), |frame| frame.0.col(name))))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_column_literal(
    value: Option<&SinterValue>,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(out, || required(value, "value")?.to_column())
}

/// A SQL expression, such as "age + 1 AS next".
#[unsafe(no_mangle)]
extern "C" fn sinter_column_sql(
    sql: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(out, || sql.get("sql").map(functions::expr))
}

/// A built-in function, or an operator by its symbol or word: "+", "<=>", "and", "not", "in", "isnull", or "when" with
/// conditions and values in turn. If `distinct`, an aggregate sees each value once.
#[unsafe(no_mangle)]
extern "C" fn sinter_column_call(
    function: Text,
    arguments: Columns,
    distinct: bool,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(out, || {
        let call = functions::call_function(function.get("function")?, arguments.get());
        Ok(if distinct { call.distinct() } else { call })
    })
}

#[unsafe(no_mangle)]
extern "C" fn sinter_column_alias(
    column: Option<&SinterColumn>,
    name: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(out, || Ok(given(column, "column")?.alias(name.get("name")?)))
}

/// `data_type` is as in SQL, such as "decimal(10, 2)".
#[unsafe(no_mangle)]
extern "C" fn sinter_column_cast(
    column: Option<&SinterColumn>,
    data_type: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(out, || Ok(given(column, "column")?.cast(data_type.get("data_type")?)))
}

/// The column as a sort key. A plain column ascends, with NULL first.
#[unsafe(no_mangle)]
extern "C" fn sinter_column_order(
    column: Option<&SinterColumn>,
    descending: bool,
    nulls_first: bool,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    let order = match (descending, nulls_first) {
        (false, true) => Column::asc,
        (false, false) => Column::asc_nulls_last,
        (true, false) => Column::desc,
        (true, true) => Column::desc_nulls_first,
    };
    make(out, || given(column, "column").map(order))
}

/// A call over a window with SQL's default frame. For another frame, use `sinter_column_sql`.
#[unsafe(no_mangle)]
extern "C" fn sinter_column_over(
    call: Option<&SinterColumn>,
    partition_by: Columns,
    order_by: Columns,
    out: Option<&mut MaybeUninit<Option<Box<SinterColumn>>>>,
) -> Option<Box<SinterError>> {
    make(
        out,
        || Ok(given(call, "call")?.over(&Window::new().partition_by(partition_by.get()).order_by(order_by.get()))),
    )
}

#[unsafe(no_mangle)]
extern "C" fn sinter_column_free(column: Option<Box<SinterColumn>>) {
    argument::free(column);
}
