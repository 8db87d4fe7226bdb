//! Variance, correlation and regression, from running means and central moments.

use sinter_core::{DataType as T, Result};
use sinter_jit::{Bool, Builder, Float};

use super::one;
use crate::accumulator::{Accumulator, Fold};

use crate::emit::Value;
use crate::real::{Real, formula};
use crate::registry::{Accumulate, Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::aggregate(&["var_samp", "variance"], 1..=1, "x", "The sample variance.", |call, group| {
        statistic(call, group, &VARIANCE, |s| ((s[2] / (s[0] - 1.0)).into(), s[0].equals(1.0)))
    }),
    Definition::aggregate(&["var_pop"], 1..=1, "x", "The population variance.", |call, group| {
        statistic(call, group, &VARIANCE, |s| ((s[2] / s[0]).into(), Bool::FALSE))
    }),
    Definition::aggregate(
        &["stddev_samp", "stddev", "std"],
        1..=1,
        "x",
        "The sample standard deviation.",
        |call, group| statistic(call, group, &VARIANCE, |s| ((s[2] / (s[0] - 1.0)).sqrt().into(), s[0].equals(1.0))),
    ),
    Definition::aggregate(&["stddev_pop"], 1..=1, "x", "The population standard deviation.", |call, group| {
        statistic(call, group, &VARIANCE, |s| ((s[2] / s[0]).sqrt().into(), Bool::FALSE))
    }),
    Definition::aggregate(&["skewness"], 1..=1, "x", "The skewness.", |call, group| {
        statistic(call, group, &MOMENTS, |s| {
            ((s[0].sqrt() * s[3] / (s[2] * s[2] * s[2]).sqrt()).into(), s[2].equals(0.0))
        })
    }),
    Definition::aggregate(&["kurtosis"], 1..=1, "x", "The excess kurtosis.", |call, group| {
        statistic(call, group, &MOMENTS, |s| ((s[0] * s[4] / (s[2] * s[2]) - 3.0).into(), s[2].equals(0.0)))
    }),
    Definition::aggregate(&["covar_samp"], 2..=2, "y, x", "The sample covariance.", |call, group| {
        statistic(call, group, &PAIRS, |s| ((s[XY] / (s[0] - 1.0)).into(), s[0].equals(1.0)))
    }),
    Definition::aggregate(&["covar_pop"], 2..=2, "y, x", "The population covariance.", |call, group| {
        statistic(call, group, &PAIRS, |s| ((s[XY] / s[0]).into(), Bool::FALSE))
    }),
    Definition::aggregate(&["corr"], 2..=2, "y, x", "Pearson's correlation coefficient.", |call, group| {
        statistic(call, group, &PAIRS, |s| {
            let spread = (s[YY] * s[XX]).sqrt();
            ((s[XY] / spread).into(), spread.equals(0.0))
        })
    }),
    Definition::aggregate(
        &["regr_count"],
        2..=2,
        "y, x",
        "The number of rows in which neither is NULL.",
        |call, group| Ok(one(group, Accumulator::Count, call.args_as(&[T::Double])?)),
    ),
    Definition::aggregate(&["regr_avgx"], 2..=2, "y, x", "The mean of `x` where `y` is not NULL.", |call, group| {
        paired_mean(call, group, 1)
    }),
    Definition::aggregate(&["regr_avgy"], 2..=2, "y, x", "The mean of `y` where `x` is not NULL.", |call, group| {
        paired_mean(call, group, 0)
    }),
    Definition::aggregate(&["regr_sxx"], 2..=2, "y, x", "The sum of the squared deviations of `x`.", |call, group| {
        statistic(call, group, &PAIRS, |s| (s[XX].into(), Bool::FALSE))
    }),
    Definition::aggregate(&["regr_syy"], 2..=2, "y, x", "The sum of the squared deviations of `y`.", |call, group| {
        statistic(call, group, &PAIRS, |s| (s[YY].into(), Bool::FALSE))
    }),
    Definition::aggregate(&["regr_sxy"], 2..=2, "y, x", "The sum of the products of the deviations.", |call, group| {
        statistic(call, group, &PAIRS, |s| (s[XY].into(), Bool::FALSE))
    }),
    Definition::aggregate(&["regr_slope"], 2..=2, "y, x", "The slope of the least-squares line.", |call, group| {
        statistic(call, group, &PAIRS, |s| ((s[XY] / s[XX]).into(), s[XX].equals(0.0)))
    }),
    Definition::aggregate(
        &["regr_intercept"],
        2..=2,
        "y, x",
        "The intercept of the least-squares line.",
        |call, group| statistic(call, group, &PAIRS, |s| ((s[Y] - s[XY] / s[XX] * s[X]).into(), s[XX].equals(0.0))),
    ),
    Definition::aggregate(&["regr_r2"], 2..=2, "y, x", "The coefficient of determination.", |call, group| {
        statistic(call, group, &PAIRS, |s| {
            let correlation = s[XY] / (s[YY] * s[XX]).sqrt();
            ((correlation * correlation).unless(s[YY].equals(0.0), 1.0).into(), s[XX].equals(0.0))
        })
    }),
];

/// The count, the mean and the sum of squared deviations.
pub(crate) static VARIANCE: Fold = Fold { name: "variance", width: 3, update: update_moments, merge: merge_moments };
/// As [`VARIANCE`], and the sums of the deviations' third and fourth powers.
pub(crate) static MOMENTS: Fold = Fold { name: "moments", width: 5, update: update_moments, merge: merge_moments };
/// The count, the two means and the sums of the deviations' products.
pub(crate) static PAIRS: Fold = Fold { name: "comoments", width: 6, update: update_pairs, merge: merge_pairs };
const Y: usize = 1;
const X: usize = 2;
const XY: usize = 3;
const YY: usize = 4;
const XX: usize = 5;

fn floats<const N: usize>(values: [Real<'_, '_>; N]) -> Vec<Float> {
    values.map(Float::from).into()
}

fn update_moments(b: &mut Builder, state: &[Float], args: &[Float]) -> Vec<Float> {
    formula(b, [args, state].concat(), |inputs| {
        let (x, s) = (inputs[0], &inputs[1..]);
        let (count, delta) = (s[0] + 1.0, x - s[1]);
        let step = delta / count;
        let (mean, m2) = (s[1] + step, s[2] + delta * (delta - step));
        if s.len() == 3 {
            return floats([count, mean, m2]);
        }
        let (delta2, step2) = (delta * delta, step * step);
        let m3 = s[3] - step * 3.0 * m2 + delta * (delta2 - step2);
        let m4 = s[4] - step * 4.0 * m3 - step2 * 6.0 * m2 + delta * (delta * delta2 - step * step2);
        floats([count, mean, m2, m3, m4])
    })
}

fn merge_moments(b: &mut Builder, first: &[Float], second: &[Float]) -> Vec<Float> {
    formula(b, [first, second].concat(), |inputs| {
        let (a, b) = inputs.split_at(first.len());
        let (n1, n2, delta) = (a[0], b[0], b[1] - a[1]);
        let count = n1 + n2;
        let step = (delta / count).unless(count.equals(0.0), 0.0);
        let spread = delta * step * n1 * n2;
        let mut merged = floats([count, a[1] + step * n2, a[2] + b[2] + spread]);
        if a.len() > 3 {
            let m3 = a[3] + b[3] + spread * step * (n1 - n2) + step * 3.0 * (n1 * b[2] - n2 * a[2]);
            let m4 = a[4]
                + b[4]
                + spread * step * step * (n1 * n1 - n1 * n2 + n2 * n2)
                + step * step * 6.0 * (n1 * n1 * b[2] + n2 * n2 * a[2])
                + step * 4.0 * (n1 * b[3] - n2 * a[3]);
            merged.extend(floats([m3, m4]));
        }
        merged
    })
}

fn update_pairs(b: &mut Builder, state: &[Float], args: &[Float]) -> Vec<Float> {
    formula(b, [args, state].concat(), |inputs| {
        let (y, x, s) = (inputs[0], inputs[1], &inputs[2..]);
        let (count, dy, dx) = (s[0] + 1.0, y - s[Y], x - s[X]);
        let (mean_y, mean_x) = (s[Y] + dy / count, s[X] + dx / count);
        floats([count, mean_y, mean_x, s[XY] + dy * (x - mean_x), s[YY] + dy * (y - mean_y), s[XX] + dx * (x - mean_x)])
    })
}

fn merge_pairs(b: &mut Builder, first: &[Float], second: &[Float]) -> Vec<Float> {
    formula(b, [first, second].concat(), |inputs| {
        let (a, b) = inputs.split_at(first.len());
        let (count, dy, dx) = (a[0] + b[0], b[Y] - a[Y], b[X] - a[X]);
        let [step_y, step_x] = [dy, dx].map(|delta| (delta / count).unless(count.equals(0.0), 0.0));
        let [xy, yy, xx] = [(XY, dy, step_x), (YY, dy, step_y), (XX, dx, step_x)]
            .map(|(at, delta, step)| a[at] + b[at] + delta * step * a[0] * b[0]);
        floats([count, a[Y] + step_y * b[0], a[X] + step_x * b[0], xy, yy, xx])
    })
}

/// `finish` gives the result and whether it is undefined. It is NULL for no rows too.
fn statistic(
    call: Call<'_>,
    group: &mut dyn Accumulate,
    fold: &'static Fold,
    finish: fn(&[Real<'_, '_>]) -> (Float, Bool),
) -> Result<Expr> {
    let state = group.accumulate(Accumulator::Fold(fold), call.args_as(&[T::Double])?);
    let function = Function::inline(call.name, move |e, args| {
        let ((result, undefined), empty) = formula(e, args.iter().map(Value::float), |s| (finish(s), s[0].equals(0.0)));
        Value::from(result).or_null(e.or(undefined, empty))
    });
    Ok(function.can_fail(false).apply(state, T::Double))
}

fn paired_mean(call: Call<'_>, group: &mut dyn Accumulate, index: usize) -> Result<Expr> {
    let operand = |index| call.arg_in(index, &[crate::coercion::Expected::Numeric]);
    let value = operand(index)?;
    let paired = Expr::case([(operand(1 - index)?.is_null(), Expr::null(value.data_type().clone()))], value);
    super::sum::average(call.with_args(vec![paired]), group)
}
