//! The parts of aggregate functions, for a host that runs them in steps and has its own buffers between the steps.

use sinter_core::{DataType, Result, bail};

use crate::accumulator::Fold;
use crate::aggregate::statistics::{MOMENTS, PAIRS, VARIANCE};
use crate::arithmetic::decimal_quotient;
use crate::checked::Mode;
use crate::{Context, Expr};

static MERGED: [Fold; 3] = [
    Fold { name: "merged variance", update: VARIANCE.merge, ..VARIANCE },
    Fold { name: "merged moments", update: MOMENTS.merge, ..MOMENTS },
    Fold { name: "merged comoments", update: PAIRS.merge, ..PAIRS },
];

/// The fold whose state is Spark's buffer of `width` doubles. One that `merges` takes such buffers as its arguments.
pub fn moments(width: usize, merges: bool) -> Option<&'static Fold> {
    let folds = if merges { MERGED.each_ref() } else { [&VARIANCE, &MOMENTS, &PAIRS] };
    folds.into_iter().find(|fold| fold.width == width)
}

/// The mean of decimals from their sum and count, rounded once.
pub fn decimal_mean(context: &Context, sum: Expr, count: Expr, result: &DataType) -> Result<Expr> {
    let (&DataType::Decimal(_, scale), DataType::Long, &DataType::Decimal(digits, places)) =
        (sum.data_type(), count.data_type(), result)
    else {
        bail!("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "A mean of decimals needs a decimal sum and a BIGINT count.");
    };
    Ok(decimal_quotient(sum, scale, count, (digits, places), Mode::of(context)))
}
