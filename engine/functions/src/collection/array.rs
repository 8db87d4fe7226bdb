//! Arrays made from other arrays.

use std::cmp::Ordering;
use std::iter::{once, repeat_n};

use bumpalo::Bump;
use sinter_core::nested::{Array, compare, element_width, splice_in, struct_in};
use sinter_core::{DataType as T, Datum, Field, Repr, Result, Scalar, Schema, bail};
use smallvec::SmallVec;

use super::access::name_of;
use super::{Datums, array_of, element_type};
use crate::coercion::tightest_type;
use crate::output::Room;
use crate::registry::{ANY, Call, Definition};
use crate::{Expr, Function};

/// The most elements that a JVM's array has.
const MOST_ELEMENTS: i64 = i32::MAX as i64 - 15;

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["array_append"], 2..=2, "array, element", "The array with `element` at its end.", |call| {
        insert(&call, Expr::int(-1))
    }),
    Definition::scalar(&["array_prepend"], 2..=2, "array, element", "The array with `element` at its start.", |call| {
        insert(&call, Expr::int(1))
    }),
    Definition::scalar(
        &["array_insert"],
        3..=3,
        "array, pos, element",
        "The array with `element` at `pos`, counted from 1 or from the end, and NULLs in any gap.",
        |call| match call.data_type(1) {
            T::Byte | T::Short | T::Int => insert(&call, call.args[1].clone()),
            _ => Err(call.wrong_type(1, "\"INT\"")),
        },
    ),
    Definition::scalar(&["array_compact"], 1..=1, "array", "The array without its NULLs.", |call| {
        let array = call.array(0)?;
        let result = T::array(element_type(&array).0, false);
        let function = on_array("array_compact", &array, |arena, array, element, args| {
            Ok(if array.has_null() { array_of(arena, element, array.iter().filter(|x| !x.is_null())) } else { args[0] })
        });
        Ok(function.total().apply(vec![array], result))
    }),
    Definition::scalar(&["array_max"], 1..=1, "array", "The largest element.", |call| extreme(call, Ordering::Greater)),
    Definition::scalar(&["array_min"], 1..=1, "array", "The smallest element.", |call| extreme(call, Ordering::Less)),
    Definition::scalar(&["array_repeat"], 2..=2, "element, count", "An array of `count` times `element`.", repeat),
    Definition::scalar(&["arrays_zip"], 0..=ANY, "array, …", "An array of structs of the elements in step.", zip),
    Definition::scalar(&["flatten"], 1..=1, "arrayOfArrays", "The elements of the inner arrays, in one.", flatten),
    Definition::scalar(
        &["slice"],
        3..=3,
        "array, start, length",
        "Up to `length` elements from `start`, counted from 1 or from the end.",
        slice,
    ),
    Definition::scalar(
        &["sort_array"],
        1..=2,
        "array[, ascending]",
        "The array in order, with NULLs first if it is ascending and last if not.",
        sort_array,
    ),
];

/// A function whose first argument is `array`. `body` is given it, its element type, and all the arguments.
pub(crate) fn on_array(
    name: &'static str,
    array: &Expr,
    body: impl for<'a> Fn(&'a Bump, Array<'a>, &T, &[Datum<'a>]) -> Result<Datum<'a>> + Send + Sync + 'static,
) -> Function {
    let (element, _) = element_type(array);
    Function::native(name, move |arena, args| body(arena, Array::new(args[0].bytes(), &element), &element, args))
}

impl Room {
    /// Refuses an array of `count` elements that take `size` bytes each.
    pub(super) fn check_elements(self, arena: &Bump, count: i64, size: usize) -> Result<usize> {
        if count > MOST_ELEMENTS {
            bail!("COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER", "An array cannot have {count} elements.");
        }
        let count = count.max(0) as usize;
        self.check(arena, count * size).map(|()| count)
    }
}

pub(crate) fn concat(call: &Call<'_>) -> Result<Expr> {
    if let Some(index) = call.args.iter().position(|arg| !matches!(arg.data_type(), T::Array(..))) {
        return Err(call.wrong_type(index, "an array, as the others are"));
    }
    let (arrays, room) = (call.unify(&call.args)?, Room::new(call.context));
    let (element, result) = (element_type(&arrays[0]).0, arrays[0].data_type().clone());
    let function = Function::native("concat", move |arena, args| {
        room.check(arena, args.iter().map(|array| array.bytes().len()).sum())?;
        Ok(flattened(arena, &element, args.iter().copied()))
    });
    Ok(function.total().apply(arrays, result))
}

#[inline]
fn flattened<'a>(arena: &'a Bump, element: &T, arrays: impl Iterator<Item = Datum<'a>> + Clone) -> Datum<'a> {
    Datum::Bytes(splice_in(arena, element, arrays.map(|array| Array::new(array.bytes(), element).iter())))
}

fn flatten(call: Call<'_>) -> Result<Expr> {
    let T::Array(inner, nullable) = call.data_type(0) else { return Err(call.wrong_type(0, "an array of arrays")) };
    let T::Array(element, _) = T::clone(inner) else { return Err(call.wrong_type(0, "an array of arrays")) };
    let function = on_array("flatten", &call.args[0], move |arena, arrays, _, _| {
        Ok(if arrays.has_null() { Datum::Null } else { flattened(arena, &element, arrays.iter()) })
    });
    Ok(function.total().may_be_null(*nullable).apply(call.args.clone(), T::clone(inner)))
}

pub(crate) fn reverse(array: Expr) -> Expr {
    let function =
        on_array("reverse", &array, |arena, array, element, _| Ok(array_of(arena, element, array.iter().rev())));
    function.total().apply(vec![array.clone()], array.data_type().clone())
}

fn insert(call: &Call<'_>, position: Expr) -> Result<Expr> {
    let (array, value) = call.array_and_element(tightest_type)?;
    let (element, room) = (element_type(&array).0, Room::new(call.context));
    let (result, nullable) = (T::array(element.clone(), true), array.nullable() || position.nullable());
    let can_fail = !matches!(position.as_literal(), Some(Scalar::Int(-1 | 1)));
    let function = Function::native("array_insert", move |arena, args| {
        let (Datum::Bytes(array), Datum::Int(position)) = (args[0], args[1]) else { return Ok(Datum::Null) };
        if position == 0 {
            bail!("INVALID_INDEX_OF_ZERO", "The position in `array_insert` cannot be 0: the first element is 1.");
        }
        let array = Array::new(array, &element);
        let gap = room.check_elements(arena, position.abs(), element_width(&element))?.saturating_sub(array.len() + 1);
        let passed = position.unsigned_abs() as usize - 1 - gap;
        let (split, before, after) = if position > 0 { (passed, gap, 0) } else { (array.len() - passed, 0, gap) };
        let added = repeat_n(Datum::Null, before).chain(once(args[2])).chain(repeat_n(Datum::Null, after));
        Ok(array_of(arena, &element, array.range(0..split).chain(added).chain(array.range(split..array.len()))))
    });
    Ok(function.sees_nulls().can_fail(can_fail).may_be_null(nullable).apply(vec![array, position, value], result))
}

fn extreme(call: Call<'_>, wanted: Ordering) -> Result<Expr> {
    let array = call.array(0)?;
    let (result, _) = element_type(&array);
    call.require_orderable(&result)?;
    if result.repr() == Repr::Int {
        return Ok(super::each::extreme(call.name, array, wanted.is_gt()));
    }
    let function = on_array(call.name, &array, move |_, array, element, _| {
        let better = |best, next| if compare(next, best, element) == wanted { next } else { best };
        Ok(array.iter().filter(|value| !value.is_null()).reduce(better).unwrap_or(Datum::Null))
    });
    Ok(function.can_fail(false).apply(vec![array], result))
}

fn repeat(call: Call<'_>) -> Result<Expr> {
    let (value, count, room) = (call.args[0].clone(), call.exact_arg(1, &T::Int)?, Room::new(call.context));
    let (element, result) = (value.data_type().clone(), T::array(value.data_type().clone(), value.nullable()));
    let function = Function::native("array_repeat", move |arena, args| {
        let Datum::Int(count) = args[1] else { return Ok(Datum::Null) };
        let pointed_to = if let Datum::Bytes(bytes) = args[0] { bytes.len().next_multiple_of(8) } else { 0 };
        let count = room.check_elements(arena, count, element_width(&element) + pointed_to)?;
        Ok(array_of(arena, &element, repeat_n(args[0], count)))
    });
    Ok(function.sees_nulls().total().may_be_null(count.nullable()).apply(vec![value, count], result))
}

fn zip(call: Call<'_>) -> Result<Expr> {
    let arrays = (0..call.args.len()).map(|index| call.array(index)).collect::<Result<Vec<_>>>()?;
    let field = |(index, array): (usize, &Expr)| {
        Field::new(name_of(array).unwrap_or_else(|| index.to_string().into()), element_type(array).0, true)
    };
    let fields: Schema = arrays.iter().enumerate().map(field).collect();
    let row_type = T::Struct(fields.clone());
    let result = T::array(row_type.clone(), false);
    let function = Function::native("arrays_zip", move |arena, args| {
        let arrays = args.iter().zip(fields.iter()).map(|(array, field)| Array::new(array.bytes(), &field.data_type));
        let row = |index| {
            let values: Datums = arrays.clone().map(|array| array.iter().nth(index).unwrap_or(Datum::Null)).collect();
            Datum::Bytes(struct_in(arena, &fields, &values))
        };
        let rows: Datums = (0..arrays.clone().map(|array| array.len()).max().unwrap_or(0)).map(row).collect();
        Ok(array_of(arena, &row_type, rows.iter().copied()))
    });
    Ok(function.total().apply(arrays, result))
}

fn slice(call: Call<'_>) -> Result<Expr> {
    let array = call.array(0)?;
    let function = on_array("slice", &array, |arena, array, element, args| {
        let (start, length) = (args[1].int(), args[2].int());
        if start == 0 {
            bail!("INVALID_PARAMETER_VALUE.START", "The start in `slice` cannot be 0: the first element is 1.");
        }
        if length < 0 {
            bail!("INVALID_PARAMETER_VALUE.LENGTH", "The length in `slice` cannot be negative, and is {length}.");
        }
        let start =
            usize::try_from(if start > 0 { start - 1 } else { array.len() as i64 + start }).unwrap_or(array.len());
        Ok(Datum::Bytes(splice_in(arena, element, once(array.range(start..array.len().min(start + length as usize))))))
    });
    let result = array.data_type().clone();
    Ok(function.may_be_null(false).apply(vec![array, call.arg(1, &T::Int)?, call.arg(2, &T::Int)?], result))
}

fn sort_array(call: Call<'_>) -> Result<Expr> {
    let ascending = if call.args.len() == 2 { call.exact_arg(1, &T::Boolean)? } else { Expr::boolean(true) };
    if !ascending.is_constant() {
        return Err(call.wrong_type(1, "a constant"));
    }
    sorted(&call, ascending, false)
}

#[inline]
fn sort_integers(values: &mut [i64]) {
    let mut few = [i64::MAX; 8];
    if values.len() > few.len() {
        return values.sort_unstable();
    }
    // Rounds of exchanges between neighbors have no branch to mispredict.
    few[..values.len()].copy_from_slice(values);
    for round in 0..few.len() {
        for [a, b] in few[round % 2..].as_chunks_mut().0 {
            (*a, *b) = ((*a).min(*b), (*a).max(*b));
        }
    }
    values.copy_from_slice(&few[..values.len()]);
}

/// The first argument in order. NULLs are the smallest values, unless they are `nulls_last`.
pub(super) fn sorted(call: &Call<'_>, ascending: Expr, nulls_last: bool) -> Result<Expr> {
    let array = call.array(0)?;
    call.require_orderable(array.data_type())?;
    let function = on_array(call.name, &array, move |arena, array, element, args| {
        let ascending = args[1].bool();
        let integers = array.ints().map(|ints| ints.map(i64::from).collect::<SmallVec<[i64; 32]>>());
        if let Some(mut integers) = integers.or_else(|| Some(array.longs()?.collect())) {
            sort_integers(&mut integers);
            if !ascending {
                integers.reverse();
            }
            return Ok(array_of(arena, element, integers.iter().copied().map(Datum::Int)));
        }
        let mut values: Datums = array.iter().filter(|value| !value.is_null()).collect();
        values.sort_by(|a, b| if ascending { compare(*a, *b, element) } else { compare(*b, *a, element) });
        let nulls = array.len() - values.len();
        let before = if ascending && !nulls_last { nulls } else { 0 };
        let elements = repeat_n(Datum::Null, before).chain(values.iter().copied());
        Ok(array_of(arena, element, elements.chain(repeat_n(Datum::Null, nulls - before))))
    });
    let result = array.data_type().clone();
    Ok(function.total().apply(vec![array, ascending], result))
}
