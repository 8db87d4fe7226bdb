//! Arrays of floats as vectors. One with a NULL element gives NULL.

use sinter_core::nested::Array;
use sinter_core::{DataType as T, Datum, Result, bail};

use super::array::on_array;
use super::array_of;
use crate::Expr;
use crate::registry::{Call, Definition};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["vector_inner_product"], 2..=2, "array1, array2", "The dot product.", |call| {
        of_two(&call, |a, b| Some(sum(a, b, |x, y| x * y)))
    }),
    Definition::scalar(&["vector_l2_distance"], 2..=2, "array1, array2", "The Euclidean distance.", |call| {
        of_two(&call, |a, b| Some(sum(a, b, |x, y| (x - y) * (x - y)).sqrt()))
    }),
    Definition::scalar(&["vector_cosine_similarity"], 2..=2, "array1, array2", "The cosine of the angle.", |call| {
        of_two(&call, |a, b| {
            let lengths = (sum(a, a, |x, y| x * y) * sum(b, b, |x, y| x * y)).sqrt();
            (lengths != 0.0).then(|| sum(a, b, |x, y| x * y) / lengths)
        })
    }),
    Definition::scalar(&["vector_norm"], 1..=2, "vector[, degree]", "The norm of degree 1, 2 or infinity.", norm),
    Definition::scalar(&["vector_normalize"], 1..=2, "vector[, degree]", "The vector divided by its norm.", norm),
];

fn vector(call: &Call<'_>, index: usize) -> Result<Expr> {
    match call.data_type(index) {
        T::Array(element, _) if **element == T::Float => Ok(call.args[index].clone()),
        _ => Err(call.wrong_type(index, "\"ARRAY<FLOAT>\"")),
    }
}

#[inline]
fn sum(a: Array<'_>, b: Array<'_>, term: impl Fn(f64, f64) -> f64) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (x, y)| sum + term(x.float(), y.float()))
}

fn single<'a>(value: f64) -> Datum<'a> {
    Datum::Float((value as f32).into())
}

fn of_two(call: &Call<'_>, measure: fn(Array<'_>, Array<'_>) -> Option<f64>) -> Result<Expr> {
    let args = vec![vector(call, 0)?, vector(call, 1)?];
    let function = on_array(call.name, &args[0], move |_, a, element, args| {
        let b = Array::new(args[1].bytes(), element);
        if a.len() != b.len() {
            bail!("VECTOR_DIMENSION_MISMATCH", "One vector has {} elements and the other has {}.", a.len(), b.len());
        }
        Ok(if a.has_null() || b.has_null() { Datum::Null } else { measure(a, b).map_or(Datum::Null, single) })
    });
    Ok(function.apply(args, T::Float))
}

fn norm(call: Call<'_>) -> Result<Expr> {
    let (mut args, normalizes) = (vec![vector(&call, 0)?], call.name == "vector_normalize");
    args.extend((call.args.len() == 2).then(|| call.exact_arg(1, &T::Float)).transpose()?);
    let function = on_array(call.name, &args[0], move |arena, vector, element, args| {
        let norm = match args.get(1).map_or(2.0, |degree| degree.float()) {
            1.0 | 2.0 | f64::INFINITY if vector.has_null() => return Ok(Datum::Null),
            1.0 => sum(vector, vector, |x, _| x.abs()),
            2.0 => sum(vector, vector, |x, y| x * y).sqrt(),
            f64::INFINITY => vector.iter().fold(0.0, |largest, x| x.float().abs().max(largest)),
            other => bail!("INVALID_VECTOR_NORM_DEGREE", "A norm has the degree 1, 2 or infinity, not {other}."),
        };
        Ok(match single(norm) {
            norm if !normalizes => norm,
            Datum::Float(0.0) if !vector.is_empty() => Datum::Null,
            norm => array_of(arena, element, vector.iter().map(|x| single(x.float() / norm.float()))),
        })
    });
    let result = if normalizes { args[0].data_type().clone() } else { T::Float };
    Ok(function.apply(args, result))
}
