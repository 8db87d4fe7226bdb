//! Functions that compare the elements of arrays for equality.

use sinter_core::nested::Array;
use sinter_core::{DataType as T, Datum, Result, bail};

use super::array::on_array;
use super::distinct::{Distinct, are_equal, find};
use super::{array_of, element_type};
use crate::Expr;
use crate::call::sql_name;
use crate::coercion::{tightest_type, wider_without_strings};
use crate::registry::{Call, Definition};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["array_contains"], 2..=2, "array, value", "Whether an element equals `value`.", contains),
    Definition::scalar(
        &["array_position"],
        2..=2,
        "array, element",
        "The position of the first equal element, counted from 1, or 0.",
        position,
    ),
    Definition::scalar(&["array_remove"], 2..=2, "array, element", "The elements that differ from `element`.", remove),
    Definition::scalar(&["array_distinct"], 1..=1, "array", "The elements without repeats.", distinct),
    Definition::scalar(&["array_union"], 2..=2, "array1, array2", "The distinct elements of either.", union),
    Definition::scalar(&["array_intersect"], 2..=2, "array1, array2", "The distinct elements of both.", |call| {
        sift(call, true)
    }),
    Definition::scalar(
        &["array_except"],
        2..=2,
        "array1, array2",
        "The distinct elements of only the first.",
        |call| sift(call, false),
    ),
    Definition::scalar(&["arrays_overlap"], 2..=2, "array1, array2", "Whether they share an element.", overlap),
];

fn contains(call: Call<'_>) -> Result<Expr> {
    call.refuse_untyped_nulls()?;
    let (array, value) = call.array_and_element(wider_without_strings)?;
    call.require_orderable(value.data_type())?;
    if !(value.data_type().is_nested() || array.is_constant() && value.is_constant()) {
        return Ok(super::each::contains(array, value));
    }
    let function = on_array("array_contains", &array, |_, array, element, args| {
        let is_found = find(array, args[1], element).is_some();
        Ok(if !is_found && array.has_null() { Datum::Null } else { is_found.into() })
    });
    Ok(function.total().may_be_null(element_type(&array).1).apply(vec![array, value], T::Boolean))
}

fn position(call: Call<'_>) -> Result<Expr> {
    let (array, value) = call.array_and_element(tightest_type)?;
    call.require_orderable(value.data_type())?;
    let function = on_array("array_position", &array, |_, array, element, args| {
        let index = find(array, args[1], element);
        Ok(Datum::Int(index.map_or(0, |index| index as i64 + 1)))
    });
    Ok(function.total().apply(vec![array, value], T::Long))
}

fn remove(call: Call<'_>) -> Result<Expr> {
    let (array, value) = call.array_and_element(tightest_type)?;
    call.require_orderable(value.data_type())?;
    let function = on_array("array_remove", &array, |arena, array, element, args| {
        Ok(array_of(arena, element, array.iter().filter(|item| !are_equal(*item, args[1], element))))
    });
    let result = array.data_type().clone();
    Ok(function.total().apply(vec![array, value], result))
}

fn distinct(call: Call<'_>) -> Result<Expr> {
    let array = call.array(0)?;
    call.require_orderable(array.data_type())?;
    let result = array.data_type().clone();
    Ok(distinct_of_all(vec![array], result))
}

fn union(call: Call<'_>) -> Result<Expr> {
    let (arrays, element, [first, second]) = two_arrays(&call)?;
    Ok(distinct_of_all(arrays, T::array(element, first || second)))
}

/// Flat elements are put right one by one.
fn without_negative_zeros(array: Expr) -> Expr {
    if element_type(&array).0.is_nested() { super::sort_maps(array) } else { array }
}

fn distinct_of_all(arrays: Vec<Expr>, result: T) -> Expr {
    let arrays: Vec<_> = arrays.into_iter().map(without_negative_zeros).collect();
    let function = on_array("array_distinct", &arrays[0], |arena, _, element, args| {
        let mut distinct = Distinct::new(element);
        args.iter().for_each(|array| distinct.extend(Array::new(array.bytes(), element)));
        Ok(array_of(arena, element, distinct.values()))
    });
    function.total().apply(arrays, result)
}

/// The arguments with one element type, that type, and whether each may hold NULLs.
fn two_arrays(call: &Call<'_>) -> Result<(Vec<Expr>, T, [bool; 2])> {
    let common = match (call.data_type(0), call.data_type(1)) {
        (T::Array(a, first), T::Array(b, second)) => {
            tightest_type(a, b, false).map(|common| (common, [*first, *second]))
        }
        _ => None,
    };
    let Some((element, nullable)) = common else {
        let (name, a, b) = (call.name, sql_name(call.data_type(0)), sql_name(call.data_type(1)));
        bail!("DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES", "`{name}` takes arrays of one type, not {a} and {b}.");
    };
    call.require_orderable(&element)?;
    let arrays = call.args.iter().map(|array| call.with_elements(array.clone(), &element)).collect::<Result<_>>()?;
    Ok((arrays, element, nullable))
}

/// The distinct elements of the first array that the second has, or that it lacks.
fn sift(call: Call<'_>, keeps_shared: bool) -> Result<Expr> {
    let (arrays, element, [first, second]) = two_arrays(&call)?;
    let function = on_array(call.name, &arrays[0], move |arena, array, element, args| {
        let (mut others, mut kept) = (Distinct::new(element), Distinct::new(element));
        others.extend(Array::new(args[1].bytes(), element));
        kept.extend(array.iter().filter(|item| others.position(*item).is_some() == keeps_shared));
        Ok(array_of(arena, element, kept.values()))
    });
    Ok(function.total().apply(arrays, T::array(element, first && (second || !keeps_shared))))
}

fn overlap(call: Call<'_>) -> Result<Expr> {
    let (arrays, _, nullable) = two_arrays(&call)?;
    let function = on_array("arrays_overlap", &arrays[0], |_, first, element, args| {
        let (second, mut others) = (Array::new(args[1].bytes(), element), Distinct::new(element));
        others.extend(second);
        let is_shared = first.iter().any(|item| !item.is_null() && others.position(item).is_some());
        let is_open = !first.is_empty() && !second.is_empty() && (first.has_null() || second.has_null());
        Ok(if !is_shared && is_open { Datum::Null } else { is_shared.into() })
    });
    Ok(function.total().may_be_null(nullable.contains(&true)).apply(arrays, T::Boolean))
}
