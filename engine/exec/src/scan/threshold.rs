//! What a sort with a limit tells the scan under it: how good its first key must be by now.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use sinter_core::table::Scan;
use sinter_core::{Domain, Format, NULL_DOUBLE_BITS, Range};
use sinter_functions::emit::{Emitter, Value};
use sinter_functions::{ColumnId, Expr};
use sinter_jit::{Bitwise, Int};

use super::criteria::{Criterion, Test};
use super::vector::{CellTest, Operand, ordered_bits};
use crate::rows::{Order, ordered_word};

/// It goes by *merits*: words that ascend in the order of the sort, with NULL at its end.
#[derive(Clone)]
pub(crate) struct Threshold {
    pub column: ColumnId,
    order: Order,
    /// Enough rows are known whose merits are no greater.
    merit: Arc<AtomicI64>,
}

impl Threshold {
    pub fn new(key: &Expr, order: Order) -> Option<Self> {
        Some(Self { column: key.without_widening().as_column()?, order, merit: Arc::new(i64::MAX.into()) })
    }

    /// The same threshold for the column that `expr` is, if it is one.
    pub fn moved_to(&self, expr: &Expr) -> Option<Self> {
        Some(Self { column: expr.without_widening().as_column()?, ..self.clone() })
    }

    /// A value that has no merit gets the greatest, which tells the scan nothing.
    pub fn emit_merit(&self, e: &mut Emitter, value: &Value) -> Int {
        let Some(word) = ordered_word(e, value) else { return i64::MAX.into() };
        let merit = e.bitwise(Bitwise::Xor, word, -i64::from(self.order.descending));
        e.select(value.is_null, if self.order.nulls_last { i64::MAX } else { i64::MIN }.into(), merit)
    }

    pub fn lower_to(&self, merit: i64) {
        self.merit.fetch_min(merit, Relaxed);
    }

    /// A test of the scan's column that passes at least the rows that may still be among the first.
    pub(super) fn criterion(&self, column: usize, format: &Format) -> Option<Criterion> {
        let (Order { descending, nulls_last }, merit, cell) = (self.order, self.merit.load(Relaxed), format.cell());
        let (worst, keeps_nulls) =
            (merit ^ -i64::from(descending), format.nullable && (!nulls_last || merit == i64::MAX));
        let (operand, low, high, bounds) = match format.domain {
            Domain::Int(all) if cell.width <= 8 => {
                let worst = i128::from(worst).clamp(all.min, all.max);
                let wanted = if descending { Range::new(worst, all.max) } else { Range::new(all.min, worst) };
                let [low, high] = [wanted.min, wanted.max].map(|end| (end as i64).wrapping_sub(cell.base));
                let null = keeps_nulls.then_some(cell.null() as i64);
                let (low, high) = if descending { (low, null.unwrap_or(high)) } else { (null.unwrap_or(low), high) };
                (Operand::Cell, low, high, (!keeps_nulls).then_some(wanted))
            }
            // The NaNs, NULL among them, lie at both ends and always pass. One more step takes in the other zero.
            Domain::Double => {
                let [least, most] = [f64::NEG_INFINITY, f64::INFINITY].map(|end| ordered_bits(end.to_bits() as i64));
                debug_assert!(NULL_DOUBLE_BITS as i64 > most);
                let worst = worst.clamp(least + 1, most - 1);
                let (low, high) = if descending { (worst - 1, least - 1) } else { (most + 1, worst + 1) };
                (Operand::Double, low, high, None)
            }
            _ => return None,
        };
        let test = Test::Cells(CellTest { operand, cell, low, high, keys: None });
        Some(Criterion { column, test, is_optional: true, bounds, is_nullable: format.nullable })
    }

    /// The scan's morsels with the most promising first, so that the threshold soon rules out the others.
    pub(super) fn morsel_order(&self, scan: &dyn Scan, column: usize) -> Vec<usize> {
        let mut morsels: Vec<_> = scan.partitions().into_iter().flatten().collect();
        let best = |range: Range| if self.order.descending { !range.max } else { range.min };
        morsels.sort_by_cached_key(|morsel| scan.bounds(*morsel, column).map(best));
        morsels
    }
}
