//! Keeps what is made of a window's collected values for as long as the frame stays the same.

use std::cell::Cell;

use sinter_core::{Format, Range};
use sinter_functions::{ColumnId, Comparison};
use sinter_jit::{Bool, Int};

use super::pick::{Pick, PickKey};
use crate::pipeline::Pipeline;
use crate::rows::Layout;

/// Further expressions over one column are computed in each row.
const MOST_MEMOS: usize = 8;
/// The two ends of a frame, and then a pick.
const FRAME: usize = 16;
const MEMO: usize = FRAME + 24;

/// `column` must be bound already, to the values of the rows from `start` up to `end`.
pub(crate) fn remember_results(pipeline: &mut Pipeline, column: ColumnId, (start, end): (Int, Int)) {
    let (first, taken) = (pipeline.reserve(MOST_MEMOS * MEMO), Cell::new(0));
    pipeline.e.bind_memo(column, move |e, data_type, compute| {
        let index = taken.replace(taken.get() + 1);
        if index >= MOST_MEMOS {
            return compute(e);
        }
        e.if_present(Bool::TRUE, |e| {
            // A state of zeros is thus of no frame.
            let (state, after, ready) = (e.state(), e.add(end, 1), e.label());
            let memo = e.offset(state, first + index * MEMO);
            let [same_start, same_end] = [(0, start), (8, after)].map(|(offset, position)| {
                let known = e.load_int(memo, offset, 8);
                e.compare(Comparison::Equal, known, position)
            });
            let is_known = e.and(same_start, same_end);
            e.jump_if(is_known, ready);
            let pick = e.scoped(|e| {
                let (value, always) = (compute(e), PickKey::Ordinal(Format::int(Range::point(0), false)));
                let format = value.format(data_type);
                let pick = Pick::new(&mut Layout { size: FRAME }, &format, always, Comparison::GreaterOrEqual, true);
                pick.update(e, memo, &[value], 0.into());
                pick
            });
            [(0, start), (8, after)].into_iter().for_each(|(offset, position)| e.store_int(memo, offset, 8, position));
            e.bind(ready);
            pick.result(e, memo)
        })
    });
}
