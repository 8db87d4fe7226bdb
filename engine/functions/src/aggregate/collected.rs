//! Aggregates that keep every value of a group.

use std::cmp::Ordering;

use bumpalo::Bump;
use sinter_core::nested::{Array, Struct, array_in, compare, struct_in, write_sort_key};
use sinter_core::{DataType, DataType as T, Datum, Field, HashMap, Result, Scalar, Schema, bail};

use super::one;
use crate::accumulator::Accumulator;
use crate::cast::written_in;
use crate::coercion::Expected;
use crate::registry::{Accumulate, Call, Definition, Order};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::aggregate(
        &["collect_list", "array_agg"],
        1..=1,
        "x",
        "An array of the values that are not NULL.",
        |call, group| Ok(collect(&call, group, true)),
    ),
    Definition::aggregate(
        &["collect_set"],
        1..=1,
        "x",
        "An array of the different values that are not NULL.",
        collect_set,
    ),
    Definition::aggregate(
        &["collect_union"],
        1..=1,
        "array",
        "An array of the different elements of the arrays.",
        |call, group| {
            let arrays = collect(&call.with_args(vec![call.arg_in(0, &[Expected::Array])?]), group, true);
            let elements = call.resolve("array_compact", vec![call.resolve("flatten", vec![arrays])?])?;
            call.resolve("array_distinct", vec![elements])
        },
    ),
    Definition::aggregate(
        &["approx_count_distinct"],
        1..=2,
        "x[, error]",
        "The number of different values. Sinter counts them exactly.",
        count_distinct,
    ),
    Definition::aggregate(
        &["listagg", "string_agg"],
        1..=2,
        "x[, delimiter]",
        "The values joined, in the order of `WITHIN GROUP`.",
        join,
    ),
    Definition::aggregate(
        &["mode"],
        0..=2,
        "x[, deterministic]",
        "The most frequent value. Ties go to the first in order.",
        mode,
    ),
];

/// Several values a row, collected as one.
#[derive(Clone)]
pub(super) struct Rows(Schema);

impl Rows {
    /// Leaves out the rows in which `required` is NULL.
    pub fn collect(
        group: &mut dyn Accumulate,
        values: Vec<Expr>,
        required: Option<usize>,
        ordered: bool,
    ) -> (Self, Expr) {
        let fields: Schema = values.iter().map(|value| Field::new("", value.data_type().clone(), true)).collect();
        let rows = Self(fields.clone());
        let pack = Function::native("row", move |arena, args| {
            Ok(if required.is_some_and(|at| args[at].is_null()) {
                Datum::Null
            } else {
                Datum::Bytes(struct_in(arena, &fields, args))
            })
        });
        let row = pack
            .sees_nulls()
            .can_fail(false)
            .detail(format_args!("{required:?}"))
            .apply(values, T::Struct(rows.0.clone()));
        (rows, one(group, Accumulator::Collect { ordered }, vec![row]))
    }

    pub fn read<'a>(&self, collected: Datum<'a>) -> Vec<Struct<'a, '_>> {
        Array::new(collected.bytes(), &T::Binary).iter().map(|row| Struct::new(row.bytes(), &self.0)).collect()
    }

    /// Sorts by the values after the first. Each direction is whether it descends and whether NULL comes first.
    fn sorted<'a>(&self, collected: Datum<'a>, directions: &[(bool, bool)]) -> Vec<Struct<'a, '_>> {
        let mut rows = self.read(collected);
        rows.sort_by(|a, b| {
            let mut orders = directions.iter().zip(1..).map(|(&(descending, nulls_first), at)| {
                let (a, b) = (a.get(at), b.get(at));
                let reverses = if a.is_null() || b.is_null() { !nulls_first } else { descending };
                let order = compare(a, b, &self.0[at].data_type);
                if reverses { order.reverse() } else { order }
            });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        rows
    }
}

fn collect(call: &Call<'_>, group: &mut dyn Accumulate, ordered: bool) -> Expr {
    if call.ignore_nulls != Some(false) {
        return one(group, Accumulator::Collect { ordered }, vec![call.args[0].clone()]);
    }
    let ((rows, collected), element) =
        (Rows::collect(group, vec![call.args[0].clone()], None, ordered), call.data_type(0).clone());
    let data_type = T::array(element.clone(), true);
    let unpack = Function::native(call.name, move |arena, args| {
        Ok(Datum::Bytes(array_in(arena, &element, rows.read(args[0]).iter().map(|row| row.get(0)))))
    });
    unpack.total().apply(vec![collected], data_type)
}

/// Each different value with its count, in the order of their first appearances.
fn tally<'a>(collected: Datum<'a>, element: &DataType) -> Vec<(Datum<'a>, u64)> {
    #[derive(PartialEq, Eq, Hash)]
    enum Key<'a> {
        Null,
        Number(i128),
        Bytes(&'a [u8]),
    }
    let (arena, has_floats) = (Bump::new(), element.any(&DataType::is_floating) && element.is_orderable());
    let (mut places, mut counts) = (HashMap::default(), Vec::new());
    for value in Array::new(collected.bytes(), element).iter() {
        let key = match value {
            Datum::Null => Key::Null,
            _ if has_floats => Key::Bytes(written_in(&arena, |out| write_sort_key(out, value, element))),
            Datum::Bytes(bytes) => Key::Bytes(bytes),
            exact => Key::Number(exact.exact()),
        };
        let place = *places.entry(key).or_insert(counts.len());
        if place == counts.len() {
            counts.push((value, 0));
        }
        counts[place].1 += 1;
    }
    counts
}

fn collect_set(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let element = call.data_type(0).clone();
    if element.any(&|part| matches!(part, T::Map(..))) {
        bail!("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", "`collect_set` cannot compare maps.");
    }
    let collected = collect(&call, group, true);
    let data_type = collected.data_type().clone();
    let function = Function::native("collect_set", move |arena, args| {
        Ok(Datum::Bytes(array_in(arena, &element, tally(args[0], &element).iter().map(|entry| entry.0))))
    });
    Ok(function.total().apply(vec![collected], data_type))
}

fn count_distinct(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    if call.args.len() == 2 && !matches!(call.constant(1, &T::Double)?, Scalar::Float(0.0..=0.39)) {
        bail!(
            "INVALID_PARAMETER_VALUE.DOUBLE",
            "The error of `approx_count_distinct` must be a constant of at most 0.39."
        );
    }
    let (value, element) = (call.args[0].clone(), call.data_type(0).clone());
    if let Some(count) = group.count_distinct(&value) {
        return Ok(count);
    }
    let function = Function::native(call.name, move |_, args| Ok(Datum::Int(tally(args[0], &element).len() as i64)));
    Ok(function.total().apply(vec![one(group, Accumulator::Collect { ordered: false }, vec![value])], T::Long))
}

fn mode(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let (value, descending) = match (&call.args[..], &call.order[..]) {
        ([], _) => within_group(&call).map(|key| (key.expr.clone(), key.descending))?,
        (_, [_, ..]) => bail!(
            "INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
            "`mode` takes an argument or `WITHIN GROUP`, not both."
        ),
        ([_, flag], _) if !flag.is_constant() => {
            bail!("NON_FOLDABLE_ARGUMENT", "The second argument of `mode` must be a constant.")
        }
        ([_, flag], _) if crate::evaluate(flag)?.is_null() => {
            bail!("DATATYPE_MISMATCH.UNEXPECTED_NULL", "The second argument of `mode` is NULL.")
        }
        ([_, flag], _) if *flag.data_type() != T::Boolean => {
            bail!("UNEXPECTED_INPUT_TYPE", "The second argument of `mode` must be a boolean.")
        }
        ([value, ..], _) => (value.clone(), false),
    };
    let (data_type, element) = (value.data_type().clone(), value.data_type().clone());
    let is_orderable = element.is_orderable();
    let function = Function::native("mode", move |_, args| {
        let order = |a, b| if is_orderable { compare(a, b, &element) } else { Ordering::Equal };
        let best = tally(args[0], &element)
            .into_iter()
            .min_by(|a, b| b.1.cmp(&a.1).then_with(|| if descending { order(b.0, a.0) } else { order(a.0, b.0) }));
        Ok(best.map_or(Datum::Null, |entry| entry.0))
    });
    Ok(function
        .can_fail(false)
        .detail(descending)
        .apply(vec![one(group, Accumulator::Collect { ordered: false }, vec![value])], data_type))
}

/// The one key of a function that needs `WITHIN GROUP`.
pub(super) fn within_group<'c>(call: &'c Call<'_>) -> Result<&'c Order> {
    let name = call.name;
    match &call.order[..] {
        [] => {
            bail!("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING", "`{name}` needs `WITHIN GROUP (ORDER BY …)`.")
        }
        [key] => Ok(key),
        _ => bail!("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS", "`{name}` takes one sort key."),
    }
}

fn join(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let value = call.arg_in(0, &[Expected::Type(T::String), Expected::Type(T::Binary)])?;
    let data_type = value.data_type().clone();
    let delimiter = match call.args.get(1).map(Expr::data_type) {
        None | Some(T::Null) => Scalar::Null,
        Some(other) if (*other == T::Binary) != (data_type == T::Binary) => {
            return Err(call.differing_types(&call.args));
        }
        Some(_) => call.constant(1, &data_type)?,
    };
    call.order.iter().try_for_each(|key| call.require_orderable(key.expr.data_type()))?;
    let directions: Vec<_> = call.order.iter().map(|key| (key.descending, key.nulls_first)).collect();
    let values = std::iter::once(value).chain(call.order.iter().map(|key| key.expr.clone())).collect();
    let (rows, collected) = Rows::collect(group, values, Some(0), true);
    let detail = format!("{directions:?}");
    let function = Function::native("listagg", move |arena, args| {
        let delimiter = if args[1].is_null() { &[] } else { args[1].bytes() };
        let pieces: Vec<_> = rows.sorted(args[0], &directions).iter().map(|row| row.get(0).bytes()).collect();
        Ok(if pieces.is_empty() { Datum::Null } else { Datum::Bytes(arena.alloc_slice_copy(&pieces.join(delimiter))) })
    });
    Ok(function
        .sees_nulls()
        .can_fail(false)
        .detail(detail)
        .apply(vec![collected, Expr::literal(delimiter, data_type.clone())], data_type))
}

/// `min_by` and `max_by` with a count.
pub(super) fn top(call: &Call<'_>, group: &mut dyn Accumulate, descending: bool) -> Result<Expr> {
    let Scalar::Int(count @ 1..=100_000) = call.constant(2, &T::Int)? else {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The count of `{}` must be from 1 to 100000.", call.name);
    };
    let ((rows, collected), element) =
        (Rows::collect(group, call.args[..2].to_vec(), Some(1), false), call.data_type(0).clone());
    let data_type = T::array(element.clone(), true);
    let function = Function::native(call.name, move |arena, args| {
        let best = rows.sorted(args[0], &[(descending, false)]);
        let values = best.iter().take(count as usize).map(|row| row.get(0));
        Ok(if best.is_empty() { Datum::Null } else { Datum::Bytes(array_in(arena, &element, values)) })
    });
    Ok(function.can_fail(false).detail(count).apply(vec![collected], data_type))
}
