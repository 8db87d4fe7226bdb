//! Owned columns, as queries return them and temporary tables hold them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::memory::{Budget, Buffer};
use crate::{Datum, Format, Repr, Result};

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

    pub fn get(&self, row: usize, column: usize, repr: Repr) -> Datum<'_> {
        assert!(row < self.rows);
        // SAFETY: just checked.
        unsafe { self.columns[column].get(row, repr) }
    }
}
