//! Columns made one value at a time.

use std::sync::Arc;

use sinter_core::memory::{Arena, Budget, Buffer};
use sinter_core::nested::Array;
use sinter_core::{Column, DataType, Datum, Domain, Format, Range, Result, View};

use crate::cells::{EMPTY_RANGE, Lane, null_cell, recode, view_cell, with_lane};

/// Room for cells in a type's own nullable format, which has no base.
pub(crate) struct TypeCells {
    width: usize,
    null: i128,
    cells: Buffer,
}

impl TypeCells {
    pub fn new(data_type: &DataType, rows: usize, budget: &Budget) -> Result<Self> {
        let format = Format::of_type(data_type, true);
        let width = format.cell().width;
        Ok(Self { width, null: null_cell(&format), cells: Buffer::new(budget, rows * width)? })
    }

    /// `value` must be NULL or of the type. Its bytes are not copied.
    #[inline(always)]
    pub fn set(&mut self, row: usize, value: Datum<'_>) {
        let cell = match value {
            Datum::Null => self.null,
            Datum::Int(value) => value.into(),
            Datum::Decimal(value) => value,
            Datum::Float(value) => {
                let value = if value.is_nan() { f64::NAN } else { value };
                if self.width == size_of::<f32>() { (value as f32).to_bits().into() } else { value.to_bits().into() }
            }
            Datum::Bytes(bytes) => view_cell(View::of(bytes)),
        };
        with_lane!(self.width, T => self.cells.as_chunks_mut::<{ size_of::<T>() }>().0[row] = (cell as T).to_le_bytes());
    }

    /// Sets the cells from `first` on to an array's elements, and returns where they end.
    #[inline]
    pub fn set_elements(&mut self, first: usize, array: Array<'_>) -> usize {
        if let Some(texts) = array.texts() {
            self.lanes().0[first..].iter_mut().zip(texts).for_each(|(cell, text)| *cell = view_cell(View::of(text)));
        } else if let Some(doubles) = array.doubles() {
            self.lanes().0[first..].iter_mut().zip(doubles).for_each(|(cell, value)| *cell = value.to_bits() as i64);
        } else {
            array.iter().zip(first..).for_each(|(element, at)| self.set(at, element));
        }
        first + array.len()
    }

    /// The cells and their NULL, as integers of their own width.
    #[inline]
    pub fn lanes<T: Lane>(&mut self) -> (&mut [T], T) {
        assert_eq!(size_of::<T>(), self.width);
        (self.cells.items_mut(), T::wrap(self.null))
    }

    /// Keeps the cells that have been set.
    #[inline]
    pub fn reserve(&mut self, rows: usize, budget: &Budget) -> Result<()> {
        if rows * self.width > self.cells.len() {
            let mut larger = Buffer::new(budget, (rows * self.width).max(4 * self.cells.len()))?;
            larger[..self.cells.len()].copy_from_slice(&self.cells);
            self.cells = larger;
        }
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.cells
    }

    pub fn address(&self, row: usize) -> *const u8 {
        self.cells[row * self.width..].as_ptr()
    }
}

/// Collects values of one type, and copies their bytes.
pub struct ColumnBuilder {
    /// Holds any value of the type.
    format: Format,
    cells: TypeCells,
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
        Ok(Self {
            format: Format::of_type(data_type, true),
            cells: TypeCells::new(data_type, rows, budget)?,
            rows: 0,
            bytes: Arena::new(budget),
            range: EMPTY_RANGE,
            has_null: false,
            budget: budget.clone(),
        })
    }

    /// `value` must be NULL or of the builder's type.
    #[inline(always)]
    pub fn push(&mut self, mut value: Datum<'_>) -> Result<()> {
        match (value, &self.format.domain) {
            (Datum::Null, _) => self.has_null = true,
            (_, Domain::Int(range)) => {
                assert!(range.contains(value.exact()), "a value outside its type");
                self.range = self.range.hull(Range::point(value.exact()));
            }
            (_, Domain::Float | Domain::Double) => value = Datum::Float(value.float()),
            // SAFETY: the arena holds the copy for as long as the cells are kept.
            _ => value = Datum::Bytes(unsafe { self.bytes.copy(value.bytes())?.get() }.unwrap_or_default()),
        }
        self.cells.reserve(self.rows + 1, &self.budget)?;
        self.cells.set(self.rows, value);
        self.rows += 1;
        Ok(())
    }

    /// As [`Self::push`], for a type whose values are integers or decimals.
    #[inline(always)]
    pub(crate) fn push_integers(&mut self, values: impl ExactSizeIterator<Item = Option<i64>>) -> Result<()> {
        let (count, mut min, mut max, mut has_null) = (values.len(), i64::MAX, i64::MIN, false);
        self.cells.reserve(self.rows + count, &self.budget)?;
        with_lane!(self.cells.width, T => {
            let (cells, null) = self.cells.lanes::<T>();
            for (cell, value) in cells[self.rows..self.rows + count].iter_mut().zip(values) {
                *cell = value.map_or(null, |value| T::wrap(value.into()));
                (min, max) = value.map_or((min, max), |value| (min.min(value), max.max(value)));
                has_null |= value.is_none();
            }
        });
        if min <= max {
            let found = Range::new(min.into(), max.into());
            assert!(self.format.range().is_some_and(|range| found.is_within(range)), "a value outside its type");
            self.range = self.range.hull(found);
        }
        (self.rows, self.has_null) = (self.rows + count, self.has_null | has_null);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.rows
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
        recode(&self.format, &self.cells.cells[..self.rows * self.cells.width], &format, &mut cells);
        // SAFETY: the format holds every value that was pushed, and the arena holds their bytes.
        Ok(unsafe { Column::new(format, cells, Arc::new(self.bytes)) })
    }
}
