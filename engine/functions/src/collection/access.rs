//! Fields, elements, map values and sizes.

use std::sync::Arc;

use sinter_core::nested::{Array, Map, Struct};
use sinter_core::{DataType as T, Datum, Field, Repr, Result, Scalar, bail, error, with_stack};
use sinter_jit::Comparison;

use super::distinct::find;
use super::{array_of, element_type, entry_types};
use crate::call::sql_name;
use crate::coercion::{tightest_type, wider_without_strings};
use crate::registry::{Call, Definition, Expected};
use crate::{ColumnId, Context, Expr, Function, Kind};

const GET_FIELD: &str = "get_field";

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["element_at"],
        2..=2,
        "array | map, index | key",
        "An element, counted from 1 or from the end if `index` is negative, or the value of a key.",
        element_at,
    ),
    Definition::scalar(
        &["try_element_at"],
        2..=2,
        "array | map, index | key",
        "As `element_at`, but NULL past the end of the array.",
        element_at,
    ),
    Definition::scalar(
        &["get"],
        2..=2,
        "array, index",
        "An element counted from 0, or NULL if there is none.",
        |call| {
            if !matches!(call.data_type(0), T::Array(..)) {
                return Err(call.wrong_type(0, Expected::Array));
            }
            Ok(item(call.args[0].clone(), call.arg(1, &T::Int)?, false))
        },
    ),
    Definition::scalar(&["size", "cardinality"], 1..=1, "expr", "The number of elements or entries.", |call| {
        let size = size(call.arg_in(0, &[Expected::Array, Expected::Map])?);
        Ok(if call.ansi() { size } else { Expr::coalesce(vec![size, Expr::int(-1)]) })
    }),
    Definition::scalar(&["array_size"], 1..=1, "expr", "The number of elements.", |call| Ok(size(call.array(0)?))),
    Definition::scalar(&["map_contains_key"], 2..=2, "map, key", "Whether the map has the key.", |call| {
        call.refuse_untyped_nulls()?;
        let (map, key) = map_and_key(&call, wider_without_strings)?;
        call.resolve("array_contains", vec![call.resolve("map_keys", vec![map])?, key])
    }),
];

/// `base[key]` or `base.key`: a struct's field, that field of each struct in an array, an element, or a map's value.
pub fn extract(base: Expr, key: Expr, context: &Context) -> Result<Expr> {
    let name = match (key.as_literal(), key.data_type()) {
        (Some(Scalar::Bytes(name)), T::String) => Some(String::from_utf8_lossy(name).into_owned()),
        _ => None,
    };
    let call = Call::new("[]", vec![base.clone(), key], context);
    match (base.data_type(), name) {
        (T::Struct(fields), Some(name)) => Ok(struct_field(base.clone(), find_field(fields, &name, context)?)),
        (T::Struct(_), None) => bail!("INVALID_EXTRACT_FIELD_TYPE", "A struct's field is named by a string literal."),
        (T::Array(element, _), Some(name)) if let T::Struct(fields) = &**element => {
            Ok(field_of_each(base.clone(), Arc::clone(fields), find_field(fields, &name, context)?))
        }
        (T::Array(..), _) => {
            let index = call.arg_in(1, &[Expected::Integral])?;
            Ok(item(base, index, call.ansi()))
        }
        (T::Map(key_type, ..), _) => {
            call.require_orderable(key_type)?;
            Ok(map_value(base.clone(), call.arg(1, key_type)?))
        }
        (T::Null, _) => Ok(Expr::null(T::Null)),
        (other, _) => bail!(
            "INVALID_EXTRACT_BASE_FIELD_TYPE",
            "Only a struct, an array or a map has parts to extract, and this is {}.",
            sql_name(other)
        ),
    }
}

fn find_field(fields: &[Field], name: &str, context: &Context) -> Result<usize> {
    let is_named = |field: &Field| match context.settings.case_sensitive {
        true => *field.name == *name,
        false => field.name.to_lowercase() == name.to_lowercase(),
    };
    let Some(index) = fields.iter().position(is_named) else {
        let names: Vec<_> = fields.iter().map(|field| format!("`{}`", field.name)).collect();
        bail!("FIELD_NOT_FOUND", "There is no struct field `{name}` among {}.", names.join(", "));
    };
    if fields[index + 1..].iter().any(is_named) {
        bail!("AMBIGUOUS_REFERENCE_TO_FIELDS", "More than one field of the struct is named `{name}`.");
    }
    Ok(index)
}

/// A call named `get_field`, whose detail is `index`.
pub fn struct_field(base: Expr, index: usize) -> Expr {
    let T::Struct(fields) = base.data_type().clone() else { panic!("{base} is not a struct") };
    let Field { data_type, nullable, .. } = fields[index].clone();
    let function = Function::inline(GET_FIELD, move |e, args| e.struct_field(args[0].bytes(), &fields, index));
    function.detail(index).total().may_be_null(nullable).apply(vec![base], data_type)
}

/// The struct and the index, if `expr` is a [`struct_field`].
pub fn as_field(expr: &Expr) -> Option<(&Expr, usize)> {
    let function = expr.as_call().filter(|function| function.name() == GET_FIELD)?;
    Some((&expr.args()[0], function.details().parse().ok()?))
}

/// What a field was made of, if `expr` takes it from a struct that is built in sight. `definition` tells what a column
/// stands for.
pub fn field_source<'a>(expr: &'a Expr, definition: &impl Fn(ColumnId) -> Option<&'a Expr>) -> Option<&'a Expr> {
    let (mut base, index) = as_field(expr)?;
    while let Some(source) =
        base.as_column().and_then(definition).or_else(|| with_stack(|| field_source(base, definition)))
    {
        base = source;
    }
    base.args().get(index).filter(|_| base.as_call().is_some_and(|function| function.name() == "struct"))
}

/// The name of a column or of a struct's field.
pub(super) fn name_of(value: &Expr) -> Option<Arc<str>> {
    match (value.kind(), value.args().first().map(Expr::data_type)) {
        (Kind::Column(_, name), _) => Some(Arc::clone(name)),
        (Kind::Call(function), Some(T::Struct(fields))) if function.name() == GET_FIELD => {
            Some(Arc::clone(&fields[function.details().parse::<usize>().ok()?].name))
        }
        (Kind::Call(function), Some(T::Array(element, _))) if function.name() == "get_fields" => {
            let T::Struct(fields) = &**element else { return None };
            Some(Arc::clone(&fields[function.details().parse::<usize>().ok()?].name))
        }
        _ => None,
    }
}

fn field_of_each(array: Expr, fields: Arc<[Field]>, index: usize) -> Expr {
    let (element, nullable) = element_type(&array);
    let result = T::array(fields[index].data_type.clone(), nullable || fields[index].nullable);
    let function = Function::native("get_fields", move |arena, args| {
        let values = Array::new(args[0].bytes(), &element).iter().map(|row| match row {
            Datum::Bytes(row) => Struct::new(row, &fields).get(index),
            _ => Datum::Null,
        });
        Ok(array_of(arena, &fields[index].data_type, values))
    });
    function.detail(index).total().apply(vec![array], result)
}

fn size(collection: Expr) -> Expr {
    let is_map = matches!(collection.data_type(), T::Map(..));
    let function = Function::inline("size", move |e, args| {
        let array = if is_map { e.map_arrays(args[0].bytes())[0] } else { args[0].bytes() };
        e.array_len(array).into()
    });
    function.total().apply(vec![collection], T::Int)
}

fn item(array: Expr, index: Expr, strict_bounds: bool) -> Expr {
    let (element, _) = element_type(&array);
    let result = element.clone();
    let function = Function::inline("get", move |e, args| {
        let (array, index) = (args[0].bytes(), e.wrap(args[1].int(), 4));
        let len = e.array_len(array);
        let is_inside = e.is_below(index, len);
        if strict_bounds {
            let is_outside = e.not(is_inside);
            e.fail_if(is_outside, &[(index.into(), Repr::Int), (len.into(), Repr::Int)], |args| {
                let (index, len) = (args[0].int(), args[1].int());
                error!(
                    "INVALID_ARRAY_INDEX",
                    "The index {index} is outside an array of {len}. `get` gives NULL instead."
                )
            });
        }
        e.element_if(is_inside, array, index, &element)
    });
    function.can_fail(strict_bounds).apply(vec![array, index], result)
}

fn element_at(call: Call<'_>) -> Result<Expr> {
    match (call.data_type(0), call.data_type(1)) {
        (T::Map(..), _) => return map_and_key(&call, tightest_type).map(|(map, key)| map_value(map, key)),
        (T::Array(..), T::Byte | T::Short | T::Int) => {}
        (T::Array(..), _) => return Err(call.wrong_type(1, sql_name(&T::Int))),
        _ => return Err(call.wrong_type(0, "an array or a map")),
    }
    let (element, _) = element_type(&call.args[0]);
    let (result, strict_bounds) = (element.clone(), call.ansi() && call.name == "element_at");
    let can_fail = strict_bounds || call.args[1].as_literal().is_none_or(|number| *number == Scalar::Int(0));
    let function = Function::inline("element_at", move |e, args| {
        let (array, number) = (args[0].bytes(), args[1].int());
        let is_zero = e.compare(Comparison::Equal, number, 0);
        e.fail_if(is_zero, &[], |_| error!("INVALID_INDEX_OF_ZERO", "The index cannot be 0: the first element is 1."));
        let (len, is_negative) = (e.array_len(array), e.compare(Comparison::Less, number, 0));
        let origin = e.select(is_negative, len, (-1).into());
        let index = e.add(origin, number);
        let is_inside = e.is_below(index, len);
        if strict_bounds {
            let is_outside = e.not(is_inside);
            e.fail_if(is_outside, &[(number.into(), Repr::Int), (len.into(), Repr::Int)], |args| {
                let (index, len) = (args[0].int(), args[1].int());
                error!(
                    "INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
                    "The index {index} is outside an array of {len}. `try_element_at` gives NULL instead."
                )
            });
        }
        e.element_if(is_inside, array, index, &element)
    });
    Ok(function.detail(strict_bounds).can_fail(can_fail).apply(call.args, result))
}

fn map_and_key(call: &Call<'_>, join: fn(&T, &T, bool) -> Option<T>) -> Result<(Expr, Expr)> {
    let T::Map(key, value, nullable) = call.data_type(0) else { return Err(call.wrong_type(0, Expected::Map)) };
    let Some(common) = join(key, call.data_type(1), false) else {
        let (name, map, key) = (call.name, sql_name(call.data_type(0)), sql_name(call.data_type(1)));
        bail!("DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES", "`{name}` cannot take {key} as a key of {map}.");
    };
    call.require_orderable(&common)?;
    let key = call.cast(call.args[1].clone(), &common)?;
    Ok((call.cast(call.args[0].clone(), &T::Map(common.into(), Arc::clone(value), *nullable))?, key))
}

fn map_value(map: Expr, key: Expr) -> Expr {
    let (key_type, value_type, _) = entry_types(&map);
    let result = value_type.clone();
    let function = Function::native("map_value", move |_, args| {
        let map = Map::new(args[0].bytes(), &key_type, &value_type);
        let index = find(map.keys, args[1], &key_type);
        Ok(index.map_or(Datum::Null, |index| map.values.get(index)))
    });
    function.can_fail(false).apply(vec![map, key], result)
}
