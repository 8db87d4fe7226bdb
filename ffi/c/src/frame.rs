//! DataFrames and their transformations.

use std::mem::MaybeUninit;

use engine::{DataFrame, JoinKind, Result};

use crate::argument::{self, Columns, Text, Texts, hand_over, invalid, required};
use crate::column::{SinterColumn, given};
use crate::error::{SinterError, guard};

/// An analysed query, or the result of a command. Immutable.
pub struct SinterDataFrame(pub(crate) DataFrame);

const JOINS: [(&str, JoinKind); 7] = [
    ("inner", JoinKind::Inner),
    ("cross", JoinKind::Cross),
    ("left", JoinKind::LeftOuter),
    ("right", JoinKind::RightOuter),
    ("full", JoinKind::FullOuter),
    ("semi", JoinKind::LeftSemi),
    ("anti", JoinKind::LeftAnti),
];

type Combine = fn(&DataFrame, &DataFrame) -> DataFrame;

const SET_OPERATIONS: [(&str, Combine); 7] = [
    ("union", |left, right| left.union(right).distinct()),
    ("union all", DataFrame::union),
    ("union by name", |left, right| left.union_by_name(right, false)),
    ("intersect", DataFrame::intersect),
    ("intersect all", DataFrame::intersect_all),
    ("except", DataFrame::except),
    ("except all", DataFrame::except_all),
];

pub fn usable_frame<'a>(frame: Option<&'a SinterDataFrame>, name: &str) -> Result<&'a DataFrame> {
    let frame = &required(frame, name)?.0;
    frame.session().check_process().map(|()| frame)
}

/// As in Spark, the call that makes a mistake is the one that fails.
pub fn derive(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
    transform: impl FnOnce(&DataFrame) -> Result<DataFrame>,
) -> Option<Box<SinterError>> {
    guard(|| {
        hand_over(out, || {
            let derived = transform(usable_frame(frame, "frame")?)?;
            derived.schema().map(|_| SinterDataFrame(derived))
        })
    })
}

/// Another handle to the same frame.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_clone(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.clone()))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_select(
    frame: Option<&SinterDataFrame>,
    columns: Columns,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.select(columns.get())))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_filter(
    frame: Option<&SinterDataFrame>,
    condition: Option<&SinterColumn>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.filter(given(condition, "condition")?)))
}

/// Replaces the column of this name, or else adds one.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_with_column(
    frame: Option<&SinterDataFrame>,
    name: Text,
    column: Option<&SinterColumn>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.with_column(name.get("name")?, given(column, "column")?)))
}

/// Names that no column has are ignored.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_drop(
    frame: Option<&SinterDataFrame>,
    columns: Columns,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.drop(columns.get())))
}

/// Qualifies the columns by `name`.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_alias(
    frame: Option<&SinterDataFrame>,
    name: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.alias(name.get("name")?)))
}

/// `kind` is "inner", "cross", "left", "right", "full", "semi" or "anti". Rows match by the `condition`, or by the list
/// `shared` of columns that both sides have, or always if both are NULL.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_join(
    frame: Option<&SinterDataFrame>,
    right: Option<&SinterDataFrame>,
    kind: Text,
    condition: Option<&SinterColumn>,
    shared: Texts,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| {
        let (right, kind) = (usable_frame(right, "right")?, kind.choose("kind", &JOINS)?);
        match (condition, shared.get("shared")?) {
            (None, names) if names.is_empty() => Ok(frame.join(right, "true", kind)),
            (None, names) => Ok(frame.join_using(right, names, kind)),
            (Some(condition), names) if names.is_empty() => Ok(frame.join(right, condition.0.clone(), kind)),
            _ => Err(invalid("A join takes a condition or shared columns, not both.")),
        }
    })
}

/// The keys, and then the aggregates, of each group. With no keys there is one group.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_aggregate(
    frame: Option<&SinterDataFrame>,
    keys: Columns,
    aggregates: Columns,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.group_by(keys.get()).agg(aggregates.get())))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_sort(
    frame: Option<&SinterDataFrame>,
    keys: Columns,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.sort(keys.get())))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_limit(
    frame: Option<&SinterDataFrame>,
    rows: usize,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.limit(rows)))
}

/// One row for each value of the named columns, or of all columns if the list is empty.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_distinct(
    frame: Option<&SinterDataFrame>,
    names: Texts,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.drop_duplicates(names.get("names")?)))
}

/// `operation` is "union", "intersect" or "except", perhaps followed by " all", as in SQL; or "union by name".
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_combine(
    frame: Option<&SinterDataFrame>,
    operation: Text,
    other: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| {
        Ok(operation.choose("operation", &SET_OPERATIONS)?(frame, usable_frame(other, "other")?))
    })
}

/// Runs the query, and makes a frame over its rows in memory.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_cache(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, DataFrame::cache)
}

/// Lets SQL read the frame under `name`, in place of any temporary view of that name.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_create_temp_view(
    frame: Option<&SinterDataFrame>,
    name: Text,
) -> Option<Box<SinterError>> {
    guard(|| usable_frame(frame, "frame")?.create_or_replace_temp_view(name.get("name")?))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_free(frame: Option<Box<SinterDataFrame>>) {
    argument::free_unless_inherited(frame, |frame| frame.0.session());
}
