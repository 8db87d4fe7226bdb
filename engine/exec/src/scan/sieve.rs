//! Runs a scan's criteria on each batch, the most useful first.
//!
//! While many rows are left, a test looks at all of them and clears their bytes in a mask. Once few are, it goes
//! through a list of those.

use sinter_core::table::BATCH_ROWS;
use sinter_core::{Range, Result, SimdLevel};

use super::Columns;
use super::criteria::{Criterion, Test};
use super::vector::{SLACK, list_marked};

/// An optional test that passes more than this share of a batch rests until the next morsel.
const MOST_PASSING: f32 = 0.92;
const MOST_PASSING_IF_COSTLY: f32 = 0.6;
const COSTLY: f32 = 5.0;

static EVERY_ROW: [u16; BATCH_ROWS] = {
    let (mut rows, mut row) = ([0; BATCH_ROWS], 0);
    while row < BATCH_ROWS {
        rows[row] = row as u16;
        row += 1;
    }
    rows
};

pub(super) struct Sieve {
    order: Vec<Record>,
    mask: Vec<u8>,
    selection: Vec<u16>,
    batches: usize,
    batches_in_morsel: usize,
    simd: SimdLevel,
}

/// How a criterion has fared with one worker.
struct Record {
    criterion: usize,
    cost: f32,
    passing: f32,
    is_resting: bool,
}

impl Sieve {
    pub fn new(criteria: &[Criterion], max_rows: u64, simd: SimdLevel) -> Self {
        let cost = |criterion: &Criterion| match &criterion.test {
            Test::Cells(test) => test.cost(),
            Test::Text(test) => test.cost(),
        };
        let record = |(criterion, cost)| Record { criterion, cost, passing: 0.5, is_resting: false };
        let room = if criteria.is_empty() { 0 } else { max_rows.min(BATCH_ROWS as u64) as usize + SLACK };
        let order = criteria.iter().map(cost).enumerate().map(record).collect();
        Self { order, mask: vec![0; room], selection: vec![0; room], batches: 0, batches_in_morsel: 0, simd }
    }

    /// Prepares for a morsel whose columns have these bounds, and returns whether any of its rows may pass.
    pub fn open(&mut self, criteria: &[Criterion], bounds_of: impl Fn(usize) -> Option<Range>) -> bool {
        self.batches_in_morsel = 0;
        self.order.iter_mut().all(|record| {
            let criterion = &criteria[record.criterion];
            record.is_resting = false;
            let Some(wanted) = criterion.bounds else { return true };
            let present = bounds_of(criterion.column).unwrap_or(Range::ALL);
            record.is_resting = !criterion.is_optional
                && present.is_within(wanted)
                && criterion.keys().is_none()
                && !criterion.is_nullable;
            let common = present.intersect(wanted);
            !common.is_empty() && criterion.keys().is_none_or(|keys| keys.meets(common))
        })
    }

    /// The rows of the batch that pass, in order.
    pub fn select(&mut self, criteria: &[Criterion], rows: usize, batch: &mut Columns) -> Result<&[u16]> {
        if self.batches < 4 || self.batches.is_multiple_of(8) {
            let price = |record: &Record| record.cost / (1.001 - record.passing);
            self.order.sort_by(|a, b| price(a).total_cmp(&price(b)));
        }
        self.batches += 1;
        self.batches_in_morsel += 1;
        let batches_in_morsel = self.batches_in_morsel;
        let (mut left, mut is_listed) = (rows, false);
        for record in self.order.iter_mut().filter(|record| !record.is_resting) {
            let Criterion { column, test, is_optional, .. } = &criteria[record.criterion];
            let wants_list = match test {
                Test::Cells(test) => test.prefers_list(left, rows, self.simd),
                Test::Text(test) => test.prefers_list(left, rows),
            };
            if wants_list && !is_listed {
                match left == rows {
                    true => self.selection[..rows].copy_from_slice(&EVERY_ROW[..rows]),
                    false => list_marked(&mut self.mask, rows, &mut self.selection, self.simd),
                }
                is_listed = true;
            } else if left == rows && !is_listed {
                self.mask[..rows].fill(1);
            }
            let wanted = (is_listed && left < rows).then(|| &self.selection[..left]);
            let data = batch.get(*column, wanted)?;
            let other = match test {
                Test::Cells(test) => batch.get(test.other_column().unwrap_or(*column), wanted)?,
                Test::Text(_) => data,
            };
            // SAFETY: the reader vouches for the cells of the listed rows, or of all when there is no list yet.
            let passed = unsafe {
                match (test, is_listed) {
                    (Test::Cells(test), true) => {
                        test.keep(data.cells, other.cells, &mut self.selection[..left], self.simd)
                    }
                    (Test::Cells(test), false) => test.mark(data.cells, other.cells, &mut self.mask, rows, self.simd),
                    (Test::Text(test), true) => test.keep(data, rows, &mut self.selection[..left]),
                    (Test::Text(test), false) => test.mark(data, &mut self.mask[..rows]),
                }
            };
            let passing = passed as f32 / left as f32;
            record.passing += (passing - record.passing) * if self.batches < 4 { 0.8 } else { 0.2 };
            record.is_resting = *is_optional
                && batches_in_morsel > 1
                && passing > if record.cost < COSTLY { MOST_PASSING } else { MOST_PASSING_IF_COSTLY }
                && left >= 64;
            left = passed;
            if left == 0 {
                return Ok(&[]);
            }
        }
        if left == rows {
            return Ok(&EVERY_ROW[..rows]);
        }
        if !is_listed {
            list_marked(&mut self.mask, rows, &mut self.selection, self.simd);
        }
        Ok(&self.selection[..left])
    }
}
