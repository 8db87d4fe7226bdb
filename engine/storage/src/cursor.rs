//! Reading every column of a scan, for those who store its rows.

use std::sync::Arc;

use bytemuck::cast_slice;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::prefetch;
use sinter_core::table::{
    BATCH_ROWS, ColumnData, FALSE_STATISTICS, Layout, NULL_OFFSET_FLAG, Reader, Scan, ScanColumn, ScanRequest, Table,
};
use sinter_core::{Cell, Column, Datum, Domain, Format, Repr, Result, View};

use crate::Context;
use crate::cells::{Lane, cell_view, or_try_insert, view_cell, with_lane};

const PREFETCHED_ROWS: usize = 256;

/// A run of cells that obey their format. The bytes that they view live as long as the run is borrowed.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    format: &'a Format,
    bytes: &'a [u8],
}

impl<'a> Cells<'a> {
    /// # Safety
    /// `bytes` must be cells that obey `format`, and what they view must live for `'a`.
    pub unsafe fn new(format: &'a Format, bytes: &'a [u8]) -> Self {
        Self { format, bytes }
    }

    /// `rows` must be the row count of the column's batch.
    pub fn of(column: &'a Column, rows: usize) -> Self {
        Self { format: column.format(), bytes: &column.cells()[..rows * column.format().cell().width] }
    }

    /// Offsets become views, which are kept in `views`.
    ///
    /// # Safety
    /// `data` must be `rows` rows that a reader gave for `column`. It and `views` must stay as they are for `'a`.
    pub unsafe fn of_reader(
        column: &'a ScanColumn,
        mut data: ColumnData,
        rows: usize,
        views: &mut Option<Buffer>,
        budget: &Budget,
    ) -> Result<Self> {
        if column.layout == Layout::Offsets {
            let views = or_try_insert(views, || Buffer::new(budget, BATCH_ROWS * size_of::<View>()))?;
            // SAFETY: a reader gives one offset more than there are rows.
            let offsets = unsafe { std::slice::from_raw_parts(data.cells.cast::<u32>(), rows + 1) };
            for (cell, pair) in views.items_mut().iter_mut().zip(offsets.windows(2)) {
                let start = pair[0] & !NULL_OFFSET_FLAG;
                let len = if pair[1] & NULL_OFFSET_FLAG == 0 { i64::from(pair[1] - start) } else { -1 };
                *cell = view_cell(View { address: data.heap.wrapping_add(start as usize), len });
            }
            data.cells = views.address();
        }
        // SAFETY: by the caller's word.
        let bytes = unsafe { std::slice::from_raw_parts(data.cells, rows * column.format.cell().width) };
        Ok(Self { format: &column.format, bytes })
    }

    pub fn format(self) -> &'a Format {
        self.format
    }

    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    pub fn rows(self) -> usize {
        self.bytes.len() / self.format.cell().width
    }

    pub fn get(self, row: usize, repr: Repr) -> Datum<'a> {
        // SAFETY: the viewed bytes outlive the borrow.
        unsafe { self.format.read(&self.bytes[row * self.format.cell().width..], repr) }
    }

    pub fn datums(self, repr: Repr) -> Vec<Datum<'a>> {
        let (mut datums, Cell { width, base }) = (Vec::with_capacity(self.rows()), self.format.cell());
        match repr {
            Repr::Bytes => self.for_each_value(|value| datums.push(value.map_or(Datum::Null, Datum::Bytes))),
            Repr::Float => datums.extend((0..self.rows()).map(|row| self.get(row, repr))),
            Repr::Int | Repr::Decimal => with_lane!(width, T => {
                datums.extend(cast_slice::<u8, T>(self.bytes).iter().map(|&cell| match cell.wide().wrapping_add(base.into()) {
                    _ if self.format.nullable && cell == T::MIN => Datum::Null,
                    value if repr == Repr::Int => Datum::Int(value as i64),
                    value => Datum::Decimal(value),
                }))
            }),
        }
        datums
    }

    /// Visits each string, binary or nested value.
    #[inline(always)]
    pub fn for_each_value(self, mut visit: impl FnMut(Option<&'a [u8]>)) {
        let cell = self.format.cell();
        if let Domain::Coded(dictionary) = &self.format.domain {
            with_lane!(cell.width, T => for &code in cast_slice::<u8, T>(self.bytes) {
                let is_null = self.format.nullable && code == T::MIN;
                visit((!is_null).then(|| dictionary.get((code.wide() as i64 + cell.base) as usize)));
            })
        } else {
            assert!(matches!(self.format.domain, Domain::Bytes { .. }));
            // SAFETY: the cells are views, whose bytes outlive the borrow.
            cast_slice::<u8, i128>(self.bytes).iter().for_each(|&cell| visit(unsafe { cell_view(cell).get() }))
        }
    }

    /// Each string, binary or nested value. Those of a dictionary are prefetched.
    pub fn values(self) -> Vec<Option<&'a [u8]>> {
        let (mut values, Cell { width, base }) = (Vec::with_capacity(self.rows()), self.format.cell());
        let Domain::Coded(dictionary) = &self.format.domain else {
            self.for_each_value(|value| values.push(value));
            return values;
        };
        for start in (0..self.rows()).step_by(PREFETCHED_ROWS) {
            let (cells, views) =
                (self.slice(start..self.rows().min(start + PREFETCHED_ROWS)), dictionary.views().as_ptr());
            with_lane!(width, T => for code in cast_slice::<u8, T>(cells.bytes) {
                prefetch(views.wrapping_add((code.wide() as i64 + base) as usize).addr());
            });
            cells.for_each_value(|value| values.push(value.inspect(|value| prefetch(value.as_ptr().addr()))));
        }
        values
    }

    pub fn slice(self, rows: std::ops::Range<usize>) -> Self {
        let width = self.format.cell().width;
        Self { format: self.format, bytes: &self.bytes[rows.start * width..rows.end * width] }
    }

    /// The given rows, copied to `room`.
    pub fn gather(self, rows: &[u32], room: &'a mut Buffer) -> Self {
        let width = self.format.cell().width;
        with_lane!(width, T => {
            let cells = cast_slice::<u8, T>(self.bytes);
            room.items_mut::<T>().iter_mut().zip(rows).for_each(|(slot, &row)| *slot = cells[row as usize])
        });
        Self { format: self.format, bytes: &room[..rows.len() * width] }
    }
}

pub(crate) fn full_scan(table: Arc<dyn Table>, trust_statistics: bool, context: &Context<'_>) -> Result<Arc<dyn Scan>> {
    let (columns, Context { settings, budget, parallel }) = ((0..table.schema().len()).collect::<Vec<_>>(), *context);
    table.scan(&ScanRequest { columns: &columns, trust_statistics, budget, simd: settings.simd, parallel })
}

/// Runs `consume` on a scan of all columns, and once more if a file's statistics prove false.
pub(crate) fn with_full_scan<T>(
    table: &Arc<dyn Table>,
    context: &Context<'_>,
    consume: impl Fn(Arc<dyn Scan>) -> Result<T>,
) -> Result<T> {
    let attempt = |trust_statistics| consume(full_scan(table.clone(), trust_statistics, context)?);
    attempt(true).or_else(|error| if error.condition() == FALSE_STATISTICS { attempt(false) } else { Err(error) })
}

/// A reader whose columns are all cells.
pub(crate) struct Cursor {
    scan: Arc<dyn Scan>,
    reader: Box<dyn Reader>,
    /// For columns that come as offsets.
    views: Vec<Option<Buffer>>,
    budget: Budget,
}

impl Cursor {
    pub fn new(scan: &Arc<dyn Scan>, budget: &Budget) -> Result<Self> {
        let views = scan.columns().iter().map(|_| None).collect();
        Ok(Self { scan: scan.clone(), reader: scan.clone().reader()?, views, budget: budget.clone() })
    }

    /// Calls `visit` with the row count and columns of each batch of a morsel.
    pub fn read(&mut self, morsel: usize, mut visit: impl FnMut(usize, &[Cells<'_>]) -> Result<()>) -> Result<()> {
        self.reader.open(morsel)?;
        while let rows @ 1.. = self.reader.advance()? {
            let mut columns = Vec::with_capacity(self.views.len());
            for (position, (column, views)) in self.scan.columns().iter().zip(&mut self.views).enumerate() {
                let data = self.reader.column(position, None)?;
                // SAFETY: the cells and what they view stay valid until the reader advances.
                columns.push(unsafe { Cells::of_reader(column, data, rows, views, &self.budget) }?);
            }
            visit(rows, &columns)?;
        }
        Ok(())
    }
}
