//! Functions that exist only with `OVER`.

use sinter_core::{DataType as T, Error, Range, Result, Scalar, bail};
use sinter_jit::{Builder, Comparison, FloatBinary, Int};

use crate::accumulator::WindowFunction as W;
use crate::registry::{ANY, Call, Definition, Expected, Over};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::window(&["row_number"], 0..=0, "", "The row's place in its partition, from 1.", |_, over| {
        Ok(count(over, W::RowNumber))
    }),
    Definition::window(
        &["rank"],
        0..=ANY,
        "",
        "One more than the number of rows that sort before this one.",
        |_, over| Ok(count(over, W::Rank)),
    ),
    Definition::window(&["dense_rank"], 0..=ANY, "", "As `rank`, but without gaps after ties.", |_, over| {
        Ok(count(over, W::DenseRank))
    }),
    Definition::window(
        &["percent_rank"],
        0..=ANY,
        "",
        "The share of the other rows that sort before this one.",
        |call, over| Ok(share(call.name, over, W::Rank, 1)),
    ),
    Definition::window(
        &["cume_dist"],
        0..=0,
        "",
        "The share of the rows that do not sort after this one.",
        |call, over| Ok(share(call.name, over, W::LastPeer, 0)),
    ),
    Definition::window(
        &["ntile"],
        0..=1,
        "n",
        "Which of `n` groups of nearly equal size the row falls in, from 1.",
        ntile,
    ),
    Definition::window(
        &["lead"],
        1..=4,
        "x[, offset[, default]]",
        "`x` in the row `offset` rows later.",
        |call, over| shift(call, over, 1),
    ),
    Definition::window(
        &["lag"],
        1..=4,
        "x[, offset[, default]]",
        "`x` in the row `offset` rows earlier.",
        |call, over| shift(call, over, -1),
    ),
    Definition::window(
        &["counter_diff"],
        1..=2,
        "counter[, start]",
        "How much a counter grew since its last value, or NULL if it was reset.",
        counter_diff,
    ),
    Definition::window(&["nth_value"], 2..=3, "x, n", "`x` in the frame's row number `n`, from 1.", |call, over| {
        let function = W::Nth { position: positive(&call, 1)? as u64, ignore_nulls: call.ignores_nulls(2)? };
        Ok(over.over(function, vec![call.args[0].clone()]))
    }),
];

const ROWS: Range = Range::new(1, i64::MAX as i128);

fn count(over: &mut dyn Over, function: W) -> Expr {
    let narrowed = Function::inline("cast", |e, args| e.wrap(args[0].int(), 4).into());
    narrowed.total().apply(vec![over.over(function, Vec::new())], T::Int)
}

/// A count over the partition's size, each less `excluded`.
fn share(name: &'static str, over: &mut dyn Over, function: W, excluded: i64) -> Expr {
    let ratio = Function::inline(name, move |e, args| {
        let [part, whole] = [0, 1].map(|index| e.subtract(args[index].int().assume(ROWS), excluded));
        let whole = e.max(whole, 1);
        let [part, whole] = [part, whole].map(|count| e.int_to_double(count));
        e.float(FloatBinary::Divide, part, whole).into()
    });
    ratio.total().apply(vec![over.over(function, Vec::new()), over.over(W::PartitionRows, Vec::new())], T::Double)
}

fn positive(call: &Call<'_>, index: usize) -> Result<i64> {
    match call.constant(index, &T::Int)? {
        Scalar::Int(count @ 1..) => Ok(count),
        _ => {
            bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "Argument {} of `{}` must be positive.", index + 1, call.name)
        }
    }
}

fn ntile(call: Call<'_>, over: &mut dyn Over) -> Result<Expr> {
    let groups = match call.args.first().map(Expr::data_type) {
        None => 1,
        Some(T::Int) => positive(&call, 0)?,
        Some(_) => return Err(call.wrong_type(0, "\"INT\"")),
    };
    // The first groups have one row more than the rest.
    let group = move |b: &mut Builder, row: Int, rows: Int| {
        let (size, larger, before) = (b.divide(rows, groups), b.remainder(rows, groups), b.subtract(row, 1));
        let larger_size = b.add(size, 1).assume(ROWS);
        let among_larger = b.divide(before, larger_size);
        let is_in_larger = b.compare(Comparison::Less, among_larger, larger);
        let evened = b.subtract(before, larger);
        let among_rest = b.divide(evened, size);
        let index = b.select(is_in_larger, among_larger, among_rest).assume(Range::new(0, i128::from(groups) - 1));
        b.add(index, 1)
    };
    let function = Function::inline("ntile", move |e, args| {
        group(e, args[0].int().assume(ROWS), args[1].int().assume(ROWS)).into()
    });
    let counts = [W::RowNumber, W::PartitionRows].map(|function| over.over(function, Vec::new()));
    Ok(function.total().detail(groups).apply(counts.into(), T::Int))
}

/// A counter was reset if it fell, or if the time of its start moved on.
fn counter_diff(call: Call<'_>, over: &mut dyn Over) -> Result<Expr> {
    let mut previous = |value: &Expr| {
        over.over(W::Shift { rows: -1, ignore_nulls: true }, vec![value.clone(), Expr::null(value.data_type().clone())])
    };
    let less = |a: &Expr, b: &Expr| call.resolve("<", vec![a.clone(), b.clone()]);
    let counter = call.arg_in(0, &[Expected::Numeric])?;
    let last = previous(&counter);
    let growth = call.resolve("-", vec![counter.clone(), last.clone()])?;
    let null = Expr::null(growth.data_type().clone());
    let failure = |condition: &'static str, message: &'static str| {
        let raise = Function::native("raise", move |_, _| Err(Error::new(condition, message)));
        raise.detail(condition).apply(Vec::new(), growth.data_type().clone())
    };
    let negative = failure("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE", "A counter is negative.");
    let mut branches = vec![(counter.clone().is_null(), null.clone()), (less(&counter, &Expr::int(0))?, negative)];
    if call.args.len() == 2 {
        let start = call.arg_in(1, &[Expected::Timestamp])?;
        // An array is not NULL where its element is, so the row is the one that the last value came from.
        let held = call.resolve("array", vec![start.clone()])?;
        let held = previous(&Expr::case([(counter.clone().is_null(), Expr::null(held.data_type().clone()))], held));
        let last_start = call.resolve("get", vec![held, Expr::int(0)])?;
        let backward = failure("COUNTER_DIFF_START_TIME_DECREASED", "The start time of a counter went back.");
        branches.extend([(less(&start, &last_start)?, backward), (less(&last_start, &start)?, null.clone())]);
    }
    branches.push((less(&counter, &last)?, null));
    Ok(Expr::case(branches, growth))
}

fn shift(call: Call<'_>, over: &mut dyn Over, direction: i64) -> Result<Expr> {
    if call.args.len() > 1 && !call.data_type(1).is_integral() {
        return Err(call.wrong_type(1, "\"INT\""));
    }
    let rows = match if call.args.len() > 1 { call.constant(1, &T::Int)? } else { Scalar::Int(1) } {
        Scalar::Int(rows) => rows * direction,
        _ => 0,
    };
    let data_type = call.data_type(0);
    let default = if call.args.len() > 2 { call.arg(2, data_type)? } else { Expr::null(data_type.clone()) };
    Ok(over.over(W::Shift { rows, ignore_nulls: call.ignores_nulls(3)? }, vec![call.args[0].clone(), default]))
}
