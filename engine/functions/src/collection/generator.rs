//! Functions that give rows.

use std::sync::Arc;

use sinter_core::{DataType as T, Result, Scalar, bail};

use super::{element_type, make_array, make_struct, map, struct_field};
use crate::call::sql_name;
use crate::registry::{ANY, Call, Definition, Generator};
use crate::{Attribute, Expr};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::generator(&["explode"], 1..=1, "collection", "A row for each element or entry.", explode),
    Definition::generator(
        &["explode_outer"],
        1..=1,
        "collection",
        "As `explode`, with NULLs if there is none.",
        explode,
    ),
    Definition::generator(&["posexplode"], 1..=1, "collection", "As `explode`, with positions from 0.", explode),
    Definition::generator(&["posexplode_outer"], 1..=1, "collection", "As `explode_outer`, with positions.", explode),
    Definition::generator(&["inline"], 1..=1, "input", "A row for each struct in an array.", inline),
    Definition::generator(&["inline_outer"], 1..=1, "input", "As `inline`, with NULLs if there is none.", inline),
    Definition::generator(&["stack"], 2..=ANY, "n, expr, …", "The values, laid out in `n` rows.", stack),
];

/// A row for each element of `array`. The columns are its fields if it `is_row`, and else the element itself.
pub(crate) fn rows_of(array: Expr, is_row: bool, outer: bool) -> Generator {
    let (data_type, nullable) = element_type(&array);
    let element = Attribute::fresh("col", data_type, nullable || outer);
    let outputs = match &element.data_type {
        T::Struct(fields) if is_row => {
            let output = |index: usize| (Arc::clone(&fields[index].name), struct_field(element.expr(), index));
            (0..fields.len()).map(output).collect()
        }
        _ => vec![(Arc::clone(&element.name), element.expr())],
    };
    Generator { array, position: Attribute::fresh("pos", T::Int, outer), element, outputs, outer }
}

fn explode(call: Call<'_>) -> Result<Generator> {
    let (collection, outer) = (call.args[0].clone(), call.name.ends_with("_outer"));
    let mut generator = match collection.data_type() {
        T::Array(..) => rows_of(collection, false, outer),
        T::Map(..) => rows_of(map::entries(collection), true, outer),
        _ => return Err(call.wrong_type(0, "an array or a map")),
    };
    if call.name.starts_with("pos") {
        generator.outputs.insert(0, (Arc::clone(&generator.position.name), generator.position.expr()));
    }
    Ok(generator)
}

fn inline(call: Call<'_>) -> Result<Generator> {
    if !matches!(call.data_type(0), T::Array(element, _) if matches!(**element, T::Struct(_))) {
        return Err(call.wrong_type(0, "an array of structs"));
    }
    Ok(rows_of(call.args[0].clone(), true, call.name.ends_with("_outer")))
}

fn stack(call: Call<'_>) -> Result<Generator> {
    call.exact_arg(0, &T::Int)?;
    let Scalar::Int(count @ 1..) = call.constant(0, &T::Int)? else {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The number of rows in `stack` must be positive.");
    };
    let values = &call.args[1..];
    let width = values.len().div_ceil(count as usize);
    let column_type = |column: usize| {
        let mut types = values[column..].iter().step_by(width).map(Expr::data_type).filter(|found| **found != T::Null);
        let first = types.next().unwrap_or(&T::Null);
        if let Some(other) = types.find(|other| !crate::coercion::same_type(first, other)) {
            let (first, other) = (sql_name(first), sql_name(other));
            bail!(
                "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES",
                "Column {column} of `stack` has both {first} and {other}."
            );
        }
        Ok(super::all_nullable(first))
    };
    let types = (0..width).map(column_type).collect::<Result<Vec<_>>>()?;
    let name = |column: usize| Arc::from(format!("col{column}"));
    let row_type = T::Struct((0..width).map(|at| sinter_core::Field::new(name(at), types[at].clone(), true)).collect());
    let row = |values: &[Expr]| {
        let cell = |at: usize| values.get(at).filter(|value| *value.data_type() != T::Null).cloned();
        make_struct(
            (0..width).map(|at| (name(at), cell(at).unwrap_or_else(|| Expr::null(types[at].clone())))).collect(),
        )
    };
    let mut rows: Vec<_> = values.chunks(width).map(row).collect();
    let missing = count as i32 - rows.len() as i32;
    if missing == 0 {
        return Ok(rows_of(make_array(rows, row_type), true, false));
    }
    let blanks = call.resolve("array_repeat", vec![Expr::null(row_type.clone()), Expr::int(missing)])?;
    rows = vec![make_array(rows, row_type), blanks];
    Ok(rows_of(call.resolve("concat", rows)?, true, false))
}
