//! Aggregates that merge a group's values into a vector, a bitmap or a histogram.

use sinter_core::nested::{Array, Elements, array_in, struct_in};
use sinter_core::{DataType, DataType as T, Datum, Field, Result, Scalar, Schema, bail};

use super::one;
use crate::accumulator::Accumulator;
use crate::coercion::{Expected, same_type};
use crate::registry::{Accumulate, Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::aggregate(
        &["vector_sum"],
        1..=1,
        "vector",
        "The sum of arrays of floats, element by element.",
        vectors,
    ),
    Definition::aggregate(
        &["vector_avg"],
        1..=1,
        "vector",
        "The mean of arrays of floats, element by element.",
        vectors,
    ),
    Definition::aggregate(
        &["bitmap_construct_agg"],
        1..=1,
        "position",
        "A bitmap with these bits set.",
        construct_bitmap,
    ),
    Definition::aggregate(&["bitmap_or_agg"], 1..=1, "bitmap", "The bits that any bitmap has.", |call, group| {
        merge_bitmaps(call, group, 0, |a, b| a | b)
    }),
    Definition::aggregate(&["bitmap_and_agg"], 1..=1, "bitmap", "The bits that every bitmap has.", |call, group| {
        merge_bitmaps(call, group, u8::MAX, |a, b| a & b)
    }),
    Definition::aggregate(
        &["histogram_numeric"],
        2..=2,
        "x, bins",
        "The centres and heights of an approximate histogram.",
        histogram,
    ),
];

const BITMAP_BYTES: usize = 4096;

/// Runs `body` on the values that are not NULL.
fn over_values(
    name: &'static str,
    group: &mut dyn Accumulate,
    value: Expr,
    data_type: DataType,
    body: impl for<'a> Fn(&'a bumpalo::Bump, Elements<'a>) -> Result<Datum<'a>> + Send + Sync + 'static,
) -> Expr {
    let element = value.data_type().clone();
    let function = Function::native(name, move |arena, args| body(arena, Array::new(args[0].bytes(), &element).iter()));
    function.apply(vec![one(group, Accumulator::list(true), vec![value])], data_type)
}

fn vectors(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let (name, data_type) = (call.name, T::array(T::Float, false));
    if !same_type(call.data_type(0), &data_type) {
        return Err(call.wrong_type(0, Expected::Type(data_type)));
    }
    Ok(over_values(name, group, call.args[0].clone(), data_type, move |arena, values| {
        let mut state: Option<Vec<f32>> = None;
        let complete = values.map(|vector| Array::new(vector.bytes(), &T::Float)).filter(|vector| !vector.has_null());
        for (vector, count) in complete.zip(1u64..) {
            let state = state.get_or_insert_with(|| vec![0.0; vector.len()]);
            if state.len() != vector.len() {
                bail!(
                    "VECTOR_DIMENSION_MISMATCH",
                    "`{name}` was given vectors of {} and {} elements.",
                    state.len(),
                    vector.len()
                );
            }
            for (total, element) in state.iter_mut().zip(vector.iter()) {
                let element = element.float() as f32;
                *total += if name == "vector_sum" { element } else { (element - *total) / count as f32 };
            }
        }
        Ok(state.map_or(Datum::Null, |state| {
            Datum::Bytes(array_in(arena, &T::Float, state.iter().map(|total| Datum::Float((*total).into()))))
        }))
    }))
}

fn construct_bitmap(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    Ok(over_values(call.name, group, call.arg(0, &T::Long)?, T::Binary, |arena, positions| {
        let bitmap = arena.alloc([0u8; BITMAP_BYTES]);
        for position in positions.map(Datum::int) {
            let Some(byte) = usize::try_from(position).ok().and_then(|position| bitmap.get_mut(position / 8)) else {
                bail!(
                    "INVALID_BITMAP_POSITION",
                    "A bitmap has the positions 0 to {}, not {position}.",
                    8 * BITMAP_BYTES - 1
                );
            };
            *byte |= 1 << (position % 8);
        }
        Ok(Datum::Bytes(bitmap))
    }))
}

fn merge_bitmaps(call: Call<'_>, group: &mut dyn Accumulate, neutral: u8, merge: fn(u8, u8) -> u8) -> Result<Expr> {
    if *call.data_type(0) != T::Binary {
        return Err(call.wrong_type(0, Expected::Type(T::Binary)));
    }
    Ok(over_values(call.name, group, call.args[0].clone(), T::Binary, move |arena, bitmaps| {
        let merged = arena.alloc([neutral; BITMAP_BYTES]);
        for bitmap in bitmaps {
            let padded = bitmap.bytes().iter().copied().chain(std::iter::repeat(0));
            merged.iter_mut().zip(padded).for_each(|(byte, other)| *byte = merge(*byte, other));
        }
        Ok(Datum::Bytes(merged))
    }))
}

/// Ben-Haim and Tom-Tov's streaming histogram: each value is a bin, and the two nearest bins merge when there are too many.
fn histogram(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let value = call.arg_in(
        0,
        &[Expected::Numeric, Expected::Type(T::Date), Expected::Timestamp, Expected::YearMonth, Expected::DayTime],
    )?;
    let Scalar::Int(most @ 2..) = call.constant(1, &T::Int)? else {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "`histogram_numeric` needs at least 2 bins.");
    };
    let input = value.data_type().clone();
    let fields: Schema = [Field::new("x", input.clone(), true), Field::new("y", T::Double, true)].into();
    let (bin_type, data_type) = (T::Struct(fields.clone()), T::array(T::Struct(fields.clone()), true));
    let function = Function::native(call.name, move |arena, args| {
        let mut bins: Vec<(f64, f64)> = Vec::new();
        for value in Array::new(args[0].bytes(), &input).iter() {
            let x = if let Datum::Float(x) = value { x } else { value.exact() as f64 };
            match bins.binary_search_by(|bin| bin.0.total_cmp(&x)) {
                Ok(at) => bins[at].1 += 1.0,
                Err(at) => bins.insert(at, (x, 1.0)),
            }
            if bins.len() > most as usize {
                let gap = |at: usize| bins[at + 1].0 - bins[at].0;
                let at = (0..bins.len() - 1).min_by(|a, b| gap(*a).total_cmp(&gap(*b))).unwrap_or(0);
                let (right, left) = (bins.remove(at + 1), bins[at]);
                let height = left.1 + right.1;
                bins[at] = (left.0 * (left.1 / height) + right.0 / height * right.1, height);
            }
        }
        let range = input.range().unwrap_or(sinter_core::Range::ALL);
        let centre = |x: f64| match input {
            T::Double => Datum::Float(x),
            T::Float => Datum::Float((x as f32).into()),
            T::Decimal(..) => Datum::Decimal((x.round() as i128).clamp(range.min, range.max)),
            _ => Datum::Int(x as i64),
        };
        let bins: Vec<_> = bins
            .iter()
            .map(|(x, y)| Datum::Bytes(struct_in(arena, &fields, &[centre(*x), Datum::Float(*y)])))
            .collect();
        Ok(if bins.is_empty() { Datum::Null } else { Datum::Bytes(array_in(arena, &bin_type, bins)) })
    });
    Ok(function.can_fail(false).detail(most).apply(vec![one(group, Accumulator::list(true), vec![value])], data_type))
}
