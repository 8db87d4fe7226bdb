//! Percentiles, found by selection among a group's values.

use bumpalo::Bump;
use sinter_core::nested::{Array, array_in};
use sinter_core::{DataType, DataType as T, Datum, Result, Scalar, bail};

use super::collected::{Rows, within_group};
use super::one;
use crate::accumulator::Accumulator;
use crate::coercion::{Expected, is_ansi_interval};
use crate::registry::{Accumulate, Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::aggregate(
        &["median"],
        1..=1,
        "x",
        "The middle value, or the mean of the middle two.",
        |mut call, group| {
            call.args.push(Expr::double(0.5));
            exact(call, group, Method::Interpolated, false)
        },
    ),
    Definition::aggregate(
        &["percentile"],
        2..=3,
        "x, fraction[, frequency]",
        "The value at a fraction, or at each of an array of them, interpolated.",
        |call, group| exact(call, group, Method::Interpolated, false),
    ),
    Definition::aggregate(
        &["percentile_cont"],
        1..=1,
        "fraction",
        "The key of `WITHIN GROUP` at a fraction, interpolated.",
        |call, group| of_key(call, group, Method::Interpolated),
    ),
    Definition::aggregate(
        &["percentile_disc"],
        1..=1,
        "fraction",
        "The first key of `WITHIN GROUP` at or past a fraction.",
        |call, group| of_key(call, group, Method::Nearest),
    ),
    Definition::aggregate(
        &["percentile_approx", "approx_percentile"],
        2..=3,
        "x, fraction[, accuracy]",
        "The first value at or past a fraction. Sinter finds it exactly.",
        approximate,
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Interpolated,
    Nearest,
}

#[derive(Clone, Debug)]
struct Request {
    fractions: Vec<f64>,
    as_array: bool,
    method: Method,
    descending: bool,
    input: DataType,
    output: DataType,
}

fn of_key(call: Call<'_>, group: &mut dyn Accumulate, method: Method) -> Result<Expr> {
    let key = within_group(&call)?;
    exact(call.with_args(vec![key.expr.clone(), call.args[0].clone()]), group, method, key.descending)
}

fn exact(call: Call<'_>, group: &mut dyn Accumulate, method: Method, descending: bool) -> Result<Expr> {
    let value = call.arg_in(0, &[Expected::Numeric, Expected::YearMonth, Expected::DayTime])?;
    let value = if matches!(value.data_type(), T::Decimal(..)) { call.cast(value, &T::Double)? } else { value };
    let output = match value.data_type() {
        T::YearMonthInterval(..) => T::YEAR_TO_MONTH,
        T::DayTimeInterval(..) => T::DAY_TO_SECOND,
        _ => T::Double,
    };
    let request = Request { method, descending, output, ..Request::new(&call, &value)? };
    if call.args.len() < 3 {
        return Ok(request.over_values(call.name, group, value));
    }
    let (rows, collected) = Rows::collect(group, vec![value, call.arg_in(2, &[Expected::Integral])?], Some(0), false);
    let (detail, data_type) = (format!("{request:?}"), request.data_type());
    let function = Function::native(call.name, move |arena, args| {
        let mut entries: Vec<_> =
            rows.read(args[0]).iter().map(|row| (row.get(0), row.get(1))).filter(|entry| !entry.1.is_null()).collect();
        entries.sort_unstable_by(|a, b| a.0.compare(b.0));
        let (mut total, mut ends) = (0u64, Vec::new());
        for (_, frequency) in &entries {
            let Ok(frequency) = u64::try_from(frequency.int()) else {
                bail!("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", "A frequency of `percentile` is {}.", frequency.int());
            };
            total = total.saturating_add(frequency);
            ends.push(total);
        }
        Ok(request.answer(arena, total, |rank| entries[ends.partition_point(|end| *end <= rank)].0))
    });
    Ok(function.detail(detail).apply(vec![collected], data_type))
}

fn approximate(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let choices =
        [Expected::Numeric, Expected::Type(T::Date), Expected::Timestamp, Expected::YearMonth, Expected::DayTime];
    let value = call.arg_in(0, &choices)?;
    if call.args.len() == 3 {
        call.arg_in(2, &[Expected::Integral])?;
        if !matches!(call.constant(2, &T::Long)?, Scalar::Int(1..=0x7fff_ffff)) {
            bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The accuracy of `{}` must be a positive INT.", call.name);
        }
    }
    Ok(Request::new(&call, &value)?.over_values(call.name, group, value))
}

impl Request {
    /// For the values nearest to the fractions in the call's second argument.
    fn new(call: &Call<'_>, value: &Expr) -> Result<Self> {
        let as_array = matches!(call.data_type(1), T::Array(..));
        let given = call.constant(1, &if as_array { T::array(T::Double, true) } else { T::Double })?;
        let fractions = match given.datum() {
            Datum::Bytes(bytes) => Array::new(bytes, &T::Double).iter().collect(),
            single => vec![single],
        };
        let checked = fractions.into_iter().map(|fraction| match fraction {
            Datum::Float(fraction @ 0.0..=1.0) => Ok(fraction),
            Datum::Null => bail!("DATATYPE_MISMATCH.UNEXPECTED_NULL", "The fraction of `{}` is NULL.", call.name),
            _ => bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The fraction of `{}` must be from 0 to 1.", call.name),
        });
        let (fractions, input) = (checked.collect::<Result<_>>()?, value.data_type().clone());
        Ok(Self { fractions, as_array, method: Method::Nearest, descending: false, output: input.clone(), input })
    }

    fn data_type(&self) -> DataType {
        if self.as_array { T::array(self.output.clone(), false) } else { self.output.clone() }
    }

    fn over_values(self, name: &'static str, group: &mut dyn Accumulate, value: Expr) -> Expr {
        let (detail, data_type) = (format!("{self:?}"), self.data_type());
        let function = Function::native(name, move |arena, args| {
            let values = Array::new(args[0].bytes(), &self.input);
            Ok(match self.input {
                T::Decimal(..) => self.select(arena, values.iter().map(Datum::exact).collect(), Datum::Decimal),
                T::Float | T::Double => {
                    // Flipping the low bits of a negative number orders floats as integers, and is its own inverse.
                    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
                    let key = |value: f64| flip(if value.is_nan() { f64::NAN } else { value }.to_bits() as i64);
                    let keys = values.doubles().map(|values| values.map(key).collect());
                    let keys = keys.unwrap_or_else(|| values.iter().map(Datum::float).map(key).collect());
                    self.select(arena, keys, |key| Datum::Float(f64::from_bits(flip(key) as u64)))
                }
                _ if let Some(values) = values.ints() => {
                    self.select(arena, values.collect(), |key| Datum::Int(key.into()))
                }
                _ if let Some(values) = values.longs() => self.select(arena, values.collect(), Datum::Int),
                _ => self.select(arena, values.iter().map(Datum::int).collect(), Datum::Int),
            })
        });
        function
            .can_fail(false)
            .detail(detail)
            .apply(vec![one(group, Accumulator::list(false), vec![value])], data_type)
    }

    fn select<'a, K: Ord + Copy>(
        &self,
        arena: &'a Bump,
        mut keys: Vec<K>,
        value: impl Fn(K) -> Datum<'a>,
    ) -> Datum<'a> {
        let is_sorted = self.fractions.len() > 8;
        if is_sorted {
            keys.sort_unstable();
        }
        let mut last = None;
        self.answer(arena, keys.len() as u64, |rank| {
            let rank = rank as usize;
            let key = match last {
                _ if is_sorted => keys[rank],
                // Everything after the last selection is at least as great.
                Some(last) if last + 1 == rank => keys[rank..].iter().copied().min().unwrap_or(keys[rank]),
                _ => {
                    last = Some(rank);
                    *keys.select_nth_unstable(rank).1
                }
            };
            value(key)
        })
    }

    /// `at` gives the value of a rank in ascending order, counted from 0.
    fn answer<'a>(&self, arena: &'a Bump, count: u64, mut at: impl FnMut(u64) -> Datum<'a>) -> Datum<'a> {
        if count == 0 || self.fractions.is_empty() {
            return Datum::Null;
        }
        let mut at = |rank: f64| {
            at(if self.descending { (count - 1).saturating_sub(rank as u64) } else { (rank as u64).min(count - 1) })
        };
        let number = |value: Datum<'_>| match value {
            Datum::Float(value) => value,
            Datum::Int(value) => value as f64,
            _ => value.exact() as f64,
        };
        let results = self.fractions.iter().map(|fraction| {
            let result = if self.method == Method::Nearest {
                let value = at((fraction * count as f64).ceil() - 1.0);
                if self.input == self.output {
                    return value;
                }
                number(value)
            } else {
                let position = (count - 1) as f64 * fraction;
                let (below, above) = (position.floor(), position.ceil());
                let low = number(at(below));
                let high = if above == below { low } else { number(at(above)) };
                if low == high { low } else { (above - position) * low + (position - below) * high }
            };
            if is_ansi_interval(&self.output) { Datum::Int(result as i64) } else { Datum::Float(result) }
        });
        let results = arena.alloc_slice_fill_iter(results);
        if self.as_array { Datum::Bytes(array_in(arena, &self.output, results.iter().copied())) } else { results[0] }
    }
}
