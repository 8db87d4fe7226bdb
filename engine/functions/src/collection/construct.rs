//! Arrays and structs of given values.

use std::sync::Arc;

use sinter_core::nested::struct_in;
use sinter_core::{DataType as T, Datum, Field, Result, Scalar, Schema, bail};

use super::access::name_of;
use super::array_of;
use crate::registry::{ANY, Call, Definition};
use crate::{Expr, Function, evaluate};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["array"], 0..=ANY, "expr, …", "An array of the given elements.", |call| {
        let elements = call.unify(&call.args)?;
        let element = elements.first().map_or(T::Null, |first| first.data_type().clone());
        Ok(make_array(elements, element))
    }),
    Definition::scalar(&["struct"], 0..=ANY, "expr, …", "A struct of the given fields.", |call| {
        let named = |(index, value)| (name_of(&value).unwrap_or_else(|| format!("col{}", index + 1).into()), value);
        Ok(make_struct(call.args.into_iter().enumerate().map(named).collect()))
    }),
    Definition::scalar(&["named_struct"], 0..=ANY, "name, value, …", "A struct of the named fields.", named_struct),
];

/// `elements` must have the type `element`.
pub fn make_array(elements: Vec<Expr>, element: T) -> Expr {
    let result = T::array(element.clone(), elements.iter().any(Expr::nullable));
    let function = Function::native("array", move |arena, args| Ok(array_of(arena, &element, args.iter().copied())));
    function.total().sees_nulls().apply(elements, result)
}

/// A call named `struct`, whose arguments are the fields' values.
pub fn make_struct(fields: Vec<(Arc<str>, Expr)>) -> Expr {
    let field = |(name, value): (_, Expr)| (Field::new(name, value.data_type().clone(), value.nullable()), value);
    let (fields, values): (Vec<_>, Vec<_>) = fields.into_iter().map(field).unzip();
    let fields = Schema::from(fields);
    let result = T::Struct(Arc::clone(&fields));
    let function = Function::native("struct", move |arena, args| Ok(Datum::Bytes(struct_in(arena, &fields, args))));
    function.total().sees_nulls().apply(values, result)
}

/// The arguments two by two.
pub(super) fn pairs<'a>(call: &'a Call<'_>) -> Result<&'a [[Expr; 2]]> {
    let (pairs, []) = call.args.as_chunks() else {
        let (name, count) = (call.name, call.args.len());
        bail!("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{name}` takes an even number of arguments, not {count}.");
    };
    Ok(pairs)
}

fn named_struct(call: Call<'_>) -> Result<Expr> {
    let field = |[name, value]: &[Expr; 2]| {
        if !name.is_constant() || *name.data_type() != T::String {
            bail!(
                "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
                "The names in `named_struct` must be constant strings."
            );
        }
        let Scalar::Bytes(name) = evaluate(name)? else {
            bail!("DATATYPE_MISMATCH.UNEXPECTED_NULL", "The names in `named_struct` cannot be NULL.");
        };
        Ok((String::from_utf8_lossy(&name).into(), value.clone()))
    };
    Ok(make_struct(pairs(&call)?.iter().map(field).collect::<Result<_>>()?))
}
