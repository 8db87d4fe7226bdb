//! `approx_count_distinct`, by the HyperLogLog++ of Heule, Nunkesser and Hall, with Spark's hash and so its estimates.

use std::sync::LazyLock;

use sinter_core::nested::Array;
use sinter_core::{DataType as T, Datum, Range, Result, Scalar, bail};

use crate::accumulator::Accumulator;
use crate::registry::{Accumulate, Call};
use crate::{Expr, Function};

const LEAST_BITS: u32 = 4;
/// No more registers are kept, however small an error is asked for.
const MOST_BITS: u32 = 24;
const RANK_BITS: u32 = 6;
/// For each precision from [`LEAST_BITS`], the count up to which empty registers tell more than the others.
const LINEAR_LIMITS: [u32; 15] =
    [10, 20, 40, 80, 220, 400, 900, 1800, 3100, 6500, 15_500, 20_000, 50_000, 120_000, 350_000];

/// The paper's measurements. For each precision, a line of raw estimates and a line of their biases.
static BIASES: LazyLock<Vec<Vec<f64>>> = LazyLock::new(|| {
    let numbers = |line: &str| line.split(' ').map(|number| number.parse().expect("a number")).collect();
    include_str!("estimate_bias.txt").lines().map(numbers).collect()
});

pub(super) fn count_distinct(call: Call<'_>, group: &mut dyn Accumulate) -> Result<Expr> {
    let error = if call.args.len() == 2 { call.constant(1, &T::Double)? } else { Scalar::Float(0.05) };
    let bits = if let Scalar::Float(error) = error { (2.0 * (1.106 / error).log2()).ceil() as u32 } else { 0 };
    if !(LEAST_BITS..=MOST_BITS).contains(&bits) {
        bail!("FAILED_FUNCTION_CALL", "The error of `approx_count_distinct` must be from 0.0003 to 0.39.");
    }
    let value = call.args[0].clone();
    let hashed = if value.data_type().any(&|part| matches!(part, T::Map(..))) {
        call.cast(value.clone(), &T::String)?
    } else {
        value.clone()
    };
    let hash = Expr::case([(value.is_null(), Expr::null(T::Long))], call.resolve("xxhash64", vec![hashed])?);
    // A hash leaves only its register and its rank, of which a group has few that differ.
    let mark = Function::native("register", move |_, args| {
        let hash = args[0].int() as u64;
        let rank = (hash << bits | 1 << (bits - 1)).leading_zeros() + 1;
        Ok(Datum::Int((hash >> (64 - bits) << RANK_BITS) as i64 | i64::from(rank)))
    });
    let mark = mark.total().within(Range::new(0, (1 << (bits + RANK_BITS)) - 1)).detail(bits).apply(vec![hash], T::Int);
    let marks = group.accumulate_distinct(Accumulator::Collect { ordered: false, keeps_repeats: false }, vec![mark]);
    let function = Function::native(call.name, move |_, args| {
        let marks = Array::new(args[0].bytes(), &T::Int).iter().map(Datum::int);
        let estimate = if marks.len() < (1 << bits) / 8 {
            let mut marks: Vec<_> = marks.collect();
            marks.sort_unstable();
            let registers = marks.chunk_by(|a, b| a >> RANK_BITS == b >> RANK_BITS);
            estimate(bits, registers.map(|marks| marks[marks.len() - 1] % (1 << RANK_BITS)))
        } else {
            let mut ranks = vec![0; 1 << bits];
            for mark in marks {
                let rank = &mut ranks[(mark >> RANK_BITS) as usize];
                *rank = (mark % (1 << RANK_BITS)).max(*rank);
            }
            estimate(bits, ranks.into_iter().filter(|rank| *rank > 0))
        };
        Ok(Datum::Int(estimate.round() as i64))
    });
    Ok(function.total().detail(bits).apply(marks, T::Long))
}

/// `ranks` has the greatest rank of each register that is not empty.
fn estimate(bits: u32, ranks: impl Iterator<Item = i64>) -> f64 {
    let (size, precision) = (f64::from(1 << bits), (bits - LEAST_BITS) as usize);
    let (empty, sum) = ranks.fold((size, 0.0), |(empty, sum), rank| (empty - 1.0, sum + 1.0 / (1u64 << rank) as f64));
    let alpha = [0.673, 0.697, 0.709].get(precision).copied().unwrap_or(0.7213 / (1.0 + 1.079 / size));
    let (raw, linear) = (alpha * size * size / (sum + empty), size * (size / empty).ln());
    match LINEAR_LIMITS.get(precision) {
        Some(limit) if linear <= f64::from(*limit) => linear,
        _ if empty > 0.0 && raw <= 2.5 * size => linear,
        Some(_) if raw < 5.0 * size => raw - bias(raw, &BIASES[2 * precision], &BIASES[2 * precision + 1]),
        _ => raw,
    }
}

/// The mean bias of the nearest measurements.
fn bias(raw: f64, estimates: &[f64], biases: &[f64]) -> f64 {
    const NEAREST: usize = 6;
    let mut low = (estimates.partition_point(|estimate| *estimate < raw) + 1).saturating_sub(NEAREST);
    while estimates.get(low + NEAREST).is_some_and(|next| (raw - next).abs() < (raw - estimates[low]).abs()) {
        low += 1;
    }
    let nearest = &biases[low..estimates.len().min(low + NEAREST)];
    nearest.iter().sum::<f64>() / nearest.len() as f64
}
