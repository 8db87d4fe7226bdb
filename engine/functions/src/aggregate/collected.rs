//! Aggregates that keep every value of a group.

use std::cmp::Ordering;
use std::hash::Hash;

use bumpalo::Bump;
use sinter_core::nested::{Array, Struct, array_in, compare, struct_in, write_sort_key};
use sinter_core::{DataType, DataType as T, Datum, Field, HashMap, Repr, Result, Scalar, Schema, bail};
use smallvec::SmallVec;

use super::hash_order::{place_in_map, place_in_set};
use super::one;
use crate::accumulator::Accumulator;
use crate::cast::written_in;
use crate::coercion::Expected;
use crate::output::Room;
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
            let arrays = collect(&call.with_args(vec![call.arg_in(0, &[Expected::Array])?]), group, false);
            let elements = call.resolve("array_compact", vec![call.resolve("flatten", vec![arrays])?])?;
            call.resolve("array_distinct", vec![elements])
        },
    ),
    Definition::aggregate(
        &["approx_count_distinct"],
        1..=2,
        "x[, error]",
        "An estimate of the number of different values, by HyperLogLog++.",
        super::estimate::count_distinct,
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
        "The most frequent value. With `deterministic`, ties go to the least.",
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
        (rows, one(group, Accumulator::list(ordered), vec![row]))
    }

    pub fn read<'a>(&self, collected: Datum<'a>) -> Vec<Struct<'a, '_>> {
        Array::new(collected.bytes(), &T::Binary).iter().map(|row| Struct::new(row.bytes(), &self.0)).collect()
    }

    /// Orders by the values after the first. Each direction is whether it descends and whether NULL comes first.
    fn order(&self, a: &Struct<'_, '_>, b: &Struct<'_, '_>, directions: &[(bool, bool)]) -> Ordering {
        for (&(descending, nulls_first), at) in directions.iter().zip(1..) {
            let (a, b) = (a.get(at), b.get(at));
            let reverses = if a.is_null() || b.is_null() { !nulls_first } else { descending };
            match compare(a, b, &self.0[at].data_type) {
                Ordering::Equal => {}
                order => return if reverses { order.reverse() } else { order },
            }
        }
        Ordering::Equal
    }

    /// The first `count` in that order. Equal rows keep theirs.
    fn first<'a>(&self, collected: Datum<'a>, directions: &[(bool, bool)], count: usize) -> Vec<Struct<'a, '_>> {
        let (mut rows, mut last) = (Vec::new(), None);
        let trim = |rows: &mut Vec<Struct<'_, '_>>| {
            rows.sort_by(|a, b| self.order(a, b, directions));
            rows.truncate(count);
        };
        for row in self.read(collected) {
            if last.is_none_or(|last| self.order(&row, &last, directions).is_lt()) {
                rows.push(row);
            }
            if rows.len() / 2 > count {
                trim(&mut rows);
                last = rows.last().copied();
            }
        }
        trim(&mut rows);
        rows
    }
}

fn collect(call: &Call<'_>, group: &mut dyn Accumulate, keeps_repeats: bool) -> Expr {
    if call.ignore_nulls != Some(false) {
        return one(group, Accumulator::Collect { ordered: true, keeps_repeats }, vec![call.args[0].clone()]);
    }
    let ((rows, collected), element) =
        (Rows::collect(group, vec![call.args[0].clone()], None, true), call.data_type(0).clone());
    let data_type = T::array(element.clone(), true);
    let unpack = Function::native(call.name, move |arena, args| {
        Ok(Datum::Bytes(array_in(arena, &element, rows.read(args[0]).iter().map(|row| row.get(0)))))
    });
    unpack.total().apply(vec![collected], data_type)
}

/// Each different value with its count, in the order of their first appearances.
fn tally<'a>(collected: Datum<'a>, element: &DataType) -> Vec<(Datum<'a>, u32)> {
    fn by_key<'a, K: Hash + Eq>(values: Array<'a>, key: impl Fn(Datum<'a>) -> K) -> Vec<(Datum<'a>, u32)> {
        const MOST_SEARCHED: usize = 16;
        let mut counts: Vec<(Datum<'a>, u32)> = Vec::with_capacity(values.len().min(MOST_SEARCHED));
        let (mut few, mut many) = (SmallVec::<[K; MOST_SEARCHED]>::new(), HashMap::default());
        for value in values {
            let (key, next) = (key(value), counts.len());
            let place = match values.len() {
                ..=MOST_SEARCHED => few.iter().position(|known| *known == key).unwrap_or_else(|| {
                    few.push(key);
                    next
                }),
                _ => *many.entry(key).or_insert(next),
            };
            match counts.get_mut(place) {
                Some(entry) => entry.1 += 1,
                None => counts.push((value, 1)),
            }
        }
        counts
    }
    let (values, arena) = (Array::new(collected.bytes(), element), Bump::new());
    match element.repr() {
        _ if values.has_null() || element.is_nested() && element.is_orderable() => by_key(values, |value| {
            (!value.is_null()).then(|| written_in(&arena, |out| write_sort_key(out, value, element)))
        }),
        Repr::Int => by_key(values, Datum::int),
        Repr::Decimal => by_key(values, Datum::exact),
        // An array holds one NaN, and adding zero leaves one zero.
        Repr::Float => by_key(values, |value| (value.float() + 0.0).to_bits()),
        Repr::Bytes => by_key(values, Datum::bytes),
    }
}

fn collect_set(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let element = call.data_type(0).clone();
    if element.any(&|part| matches!(part, T::Map(..))) {
        bail!("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", "`collect_set` cannot compare maps.");
    }
    let collected = collect(&call, group, false);
    let data_type = collected.data_type().clone();
    let function = Function::native("collect_set", move |arena, args| {
        let mut entries = tally(args[0], &element);
        let size = entries.len();
        entries.sort_by_cached_key(|entry| place_in_set(entry.0, &element, size));
        let one_zero = |value| if let Datum::Float(number) = value { Datum::Float(number + 0.0) } else { value };
        Ok(Datum::Bytes(array_in(arena, &element, entries.iter().map(|entry| one_zero(entry.0)))))
    });
    Ok(function.total().apply(vec![collected], data_type))
}

fn mode(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let (value, descending) = match (&call.args[..], &call.order[..]) {
        ([], _) => within_group(&call).map(|key| (key.expr.clone(), Some(key.descending)))?,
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
        ([value, ..], _) => (value.clone(), call.ignores_nulls(1)?.then_some(false)),
    };
    let (data_type, element) = (value.data_type().clone(), value.data_type().clone());
    let descending = descending.filter(|_| element.is_orderable());
    let function = Function::native("mode", move |_, args| {
        let entries = tally(args[0], &element);
        let place = |value| place_in_map(value, &element, entries.len());
        let order = |a, b| match descending {
            Some(true) => compare(b, a, &element),
            Some(false) => compare(a, b, &element),
            None => place(a).cmp(&place(b)),
        };
        let best = entries.iter().min_by(|a, b| b.1.cmp(&a.1).then_with(|| order(a.0, b.0)));
        Ok(best.map_or(Datum::Null, |entry| entry.0))
    });
    Ok(function
        .can_fail(false)
        .detail(format_args!("{descending:?}"))
        .apply(vec![one(group, Accumulator::list(false), vec![value])], data_type))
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
    let values: Vec<_> = std::iter::once(value).chain(call.order.iter().map(|key| key.expr.clone())).collect();
    let (rows, collected) = match <[Expr; 1]>::try_from(values) {
        Ok(value) => (None, one(group, Accumulator::list(true), value.into())),
        Err(values) => {
            let (rows, collected) = Rows::collect(group, values, Some(0), true);
            (Some(rows), collected)
        }
    };
    let (detail, room) = (format!("{directions:?}"), Room::new(call.context));
    let function = Function::native("listagg", move |arena, args| {
        let delimiter = if args[1].is_null() { &[] } else { args[1].bytes() };
        let pieces: Vec<_> = match &rows {
            Some(rows) => rows.first(args[0], &directions, usize::MAX).iter().map(|row| row.get(0).bytes()).collect(),
            None => Array::new(args[0].bytes(), &T::Binary).iter().map(Datum::bytes).collect(),
        };
        room.check(arena, pieces.iter().map(|piece| piece.len() + delimiter.len()).sum())?;
        Ok(if pieces.is_empty() { Datum::Null } else { Datum::Bytes(arena.alloc_slice_copy(&pieces.join(delimiter))) })
    });
    Ok(function
        .sees_nulls()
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
        let best = rows.first(args[0], &[(descending, false)], count as usize);
        let values = best.iter().map(|row| row.get(0));
        Ok(if best.is_empty() { Datum::Null } else { Datum::Bytes(array_in(arena, &element, values)) })
    });
    Ok(function.can_fail(false).detail(count).apply(vec![collected], data_type))
}
