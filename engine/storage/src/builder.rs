//! Columns made one value at a time.

use std::sync::Arc;

use sinter_core::memory::{Arena, Budget, Buffer};
use sinter_core::{Column, DataType, Datum, Domain, Format, Range, Result};

use crate::cells::{EMPTY_RANGE, null_cell, recode, view_cell, with_lane};

/// Collects values of one type, and copies their bytes.
pub struct ColumnBuilder {
    /// Holds any value of the type. Its cells have no base.
    format: Format,
    width: usize,
    null: i128,
    cells: Buffer,
    rows: usize,
    bytes: Arena,
    range: Range,
    has_null: bool,
    budget: Budget,
}

impl ColumnBuilder {
    pub fn new(data_type: &DataType, budget: &Budget) -> Result<Self> {
        Self::with_capacity(data_type, 16, budget)
    }

    pub fn with_capacity(data_type: &DataType, rows: usize, budget: &Budget) -> Result<Self> {
        let format = Format::of_type(data_type, true);
        let width = format.cell().width;
        Ok(Self {
            null: null_cell(&format),
            format,
            width,
            cells: Buffer::new(budget, rows.max(1) * width)?,
            rows: 0,
            bytes: Arena::new(budget),
            range: EMPTY_RANGE,
            has_null: false,
            budget: budget.clone(),
        })
    }

    /// `value` must be NULL or of the builder's type.
    #[inline]
    pub fn push(&mut self, value: Datum<'_>) -> Result<()> {
        let cell = match (value, &self.format.domain) {
            (Datum::Null, _) => {
                self.has_null = true;
                self.null
            }
            (_, Domain::Int(range)) => {
                let value = value.exact();
                assert!(range.contains(value), "a value outside its type");
                self.range = self.range.hull(Range::point(value));
                value
            }
            (_, Domain::Float) if value.float().is_nan() => f32::NAN.to_bits().into(),
            (_, Domain::Float) => (value.float() as f32).to_bits().into(),
            (_, Domain::Double) if value.float().is_nan() => f64::NAN.to_bits().into(),
            (_, Domain::Double) => value.float().to_bits().into(),
            _ => view_cell(self.bytes.copy(value.bytes())?),
        };
        if self.rows * self.width == self.cells.len() {
            self.grow()?;
        }
        let slot = &mut self.cells[self.rows * self.width..];
        with_lane!(self.width, T => slot[..size_of::<T>()].copy_from_slice(&(cell as T).to_le_bytes()));
        self.rows += 1;
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let mut larger = Buffer::new(&self.budget, self.cells.len() * 4)?;
        larger[..self.cells.len()].copy_from_slice(&self.cells);
        self.cells = larger;
        Ok(())
    }

    /// The column, in the narrowest format that holds its values.
    pub fn finish(self) -> Result<Column> {
        let domain = match self.format.domain {
            Domain::Int(_) => Domain::Int(if self.range.is_empty() { Range::point(0) } else { self.range }),
            Domain::Bytes { .. } => Domain::Bytes { stable: true },
            ref other => other.clone(),
        };
        let format = Format { domain, nullable: self.has_null };
        let mut cells = Buffer::new(&self.budget, self.rows * format.cell().width)?;
        recode(&self.format, &self.cells[..self.rows * self.width], &format, &mut cells);
        // SAFETY: the format holds every value that was pushed, and the arena holds their bytes.
        Ok(unsafe { Column::new(format, cells, Arc::new(self.bytes)) })
    }
}
