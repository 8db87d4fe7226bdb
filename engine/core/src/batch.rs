//! Owned columns, as queries return them and temporary tables hold them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::memory::{Budget, Buffer};
use crate::{Cell, Datum, Domain, Field, Format, Repr, Result, prefetch};

/// Rows are decoded column by column: enough at a time for cache misses to overlap, and few enough to stay cached.
const BLOCK_VALUES: usize = 512;
const FEWEST_BLOCK_ROWS: usize = 32;

/// Owns memory that something else points into.
pub type KeepAlive = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Column>,
}

/// A run of cells, with whatever their views point into.
#[derive(Clone)]
pub struct Column {
    format: Format,
    cells: Arc<Buffer>,
    _owner: KeepAlive,
}

impl Column {
    /// # Safety
    /// For each row of its batch, `cells` must hold a cell that obeys `format`, and `owner` must own any viewed bytes.
    pub unsafe fn new(format: Format, cells: Buffer, owner: KeepAlive) -> Self {
        Self { format, cells: Arc::new(cells), _owner: owner }
    }

    pub fn format(&self) -> &Format {
        &self.format
    }

    pub fn cells(&self) -> &Arc<Buffer> {
        &self.cells
    }

    /// # Safety
    /// `row` must be below the batch's row count.
    pub unsafe fn get(&self, row: usize, repr: Repr) -> Datum<'_> {
        // SAFETY: the cell is valid by the caller's word, and the column owns what it views.
        unsafe { self.format.read(&self.cells[row * self.format.cell().width..], repr) }
    }
}

impl Batch {
    /// Copies the cells, unless all rows are wanted.
    pub fn slice(self, rows: Range<usize>, budget: &Budget) -> Result<Batch> {
        assert!(rows.end <= self.rows);
        if rows.len() == self.rows {
            return Ok(self);
        }
        let columns = self.columns.into_iter().map(|column| {
            let width = column.format.cell().width;
            let cells = Buffer::copy_of(budget, &column.cells[rows.start * width..rows.end * width])?;
            Ok(Column { cells: Arc::new(cells), ..column })
        });
        Ok(Batch { rows: rows.len(), columns: columns.collect::<Result<_>>()? })
    }

    /// The rows from `first` on that are best decoded together.
    pub fn block(&self, first: usize) -> Range<usize> {
        first..self.rows.min(first + (BLOCK_VALUES / self.columns.len().max(1)).max(FEWEST_BLOCK_ROWS))
    }

    /// Puts what `convert` makes of a column's values in `rows` at their places in `out`, which holds row after row.
    #[inline(always)]
    pub fn decode_column<'a, T>(
        &'a self,
        (column, repr): (usize, Repr),
        rows: Range<usize>,
        out: &mut [T],
        convert: impl Fn(Datum<'a>) -> T,
    ) {
        assert!(rows.end <= self.rows);
        let (Column { format, cells, .. }, out) =
            (&self.columns[column], out.iter_mut().skip(column).step_by(self.columns.len()));
        let Cell { width, base } = format.cell();
        macro_rules! decode {
            ($width:literal) => {{
                let cells = &cells.as_chunks::<$width>().0[rows];
                if let Domain::Coded(dictionary) = &format.domain {
                    let codes =
                        cells.iter().map(|cell| cell.iter().rfold(0i64, |code, byte| code << 8 | i64::from(*byte)));
                    let shift = 64usize.saturating_sub(8 * $width);
                    codes.for_each(|code| {
                        prefetch(
                            dictionary
                                .views()
                                .as_ptr()
                                .wrapping_offset(((code << shift >> shift) + base) as isize)
                                .addr(),
                        )
                    });
                }
                for (cell, value) in cells.iter().zip(out) {
                    // SAFETY: the row is one of the batch's, whose columns own what they view.
                    let datum = unsafe { format.read_in(Cell { width: $width, base }, cell, repr) };
                    if let Datum::Bytes(bytes) = datum {
                        prefetch(bytes.as_ptr().addr());
                    }
                    *value = convert(datum);
                }
            }};
        }
        match width {
            1 => decode!(1),
            2 => decode!(2),
            4 => decode!(4),
            8 => decode!(8),
            _ => decode!(16),
        }
    }

    /// Makes `values` those of `rows`, row after row.
    pub fn decode<'a>(&'a self, rows: Range<usize>, fields: &[Field], values: &mut Vec<Datum<'a>>) {
        values.resize(rows.len() * self.columns.len(), Datum::Null);
        for (column, field) in fields.iter().enumerate() {
            self.decode_column((column, field.data_type.repr()), rows.clone(), values, |datum| datum);
        }
    }

    /// Shows `visit` the values of `fields`, which are the first columns, in each of `rows`.
    #[inline]
    pub fn for_each_row<'a>(
        &'a self,
        mut rows: Range<usize>,
        fields: &[Field],
        mut visit: impl FnMut(&[Datum<'a>]) -> Result<()>,
    ) -> Result<()> {
        let mut values = Vec::new();
        while !rows.is_empty() {
            let block = rows.start..self.block(rows.start).end.min(rows.end);
            self.decode(block.clone(), fields, &mut values);
            (0..block.len()).try_for_each(|row| visit(&values[row * self.columns.len()..][..fields.len()]))?;
            rows.start = block.end;
        }
        Ok(())
    }

    pub fn get(&self, row: usize, column: usize, repr: Repr) -> Datum<'_> {
        assert!(row < self.rows);
        // SAFETY: just checked.
        unsafe { self.columns[column].get(row, repr) }
    }
}
