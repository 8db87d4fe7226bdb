//! A table with more columns, which a host's functions compute from its own, a batch at a time.

use std::ops;
use std::sync::Arc;

use arrow_array::ArrayRef;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{BATCH_ROWS, ColumnData, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Cell, DataType, Domain, Field, Format, Range, Result, Schema, SimdLevel};

use super::BatchFunction;
use super::function::Argument;
use super::lent::Lent;
use crate::cells::{Lane, map, or_try_insert, plain_column, with_lane};
use crate::cursor::Cells;

#[derive(Clone)]
pub struct Computation {
    pub function: Arc<BatchFunction>,
    /// Positions in the input.
    pub arguments: Vec<usize>,
}

/// The input's columns, and then two for each computation: its values, and whether each is NULL.
///
/// Where room for NULL would double the width of a type's cells, as for BIGINT, only the second tells.
pub struct ComputedTable {
    input: Arc<dyn Table>,
    computations: Vec<Computation>,
    schema: Schema,
}

impl ComputedTable {
    pub fn new(input: Arc<dyn Table>, computations: Vec<Computation>) -> Self {
        let flags = Field::new("is_null", DataType::Boolean, false);
        let results = computations.iter().flat_map(|computation| [computation.function.result.clone(), flags.clone()]);
        let schema = input.schema().iter().cloned().chain(results).collect();
        Self { input, computations, schema }
    }
}

impl Table for ComputedTable {
    fn describe(&self) -> String {
        format!("{} with {} computed in batches", self.input.describe(), self.computations.len())
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.input.rows()
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let mut read = Vec::new();
        let mut place = |position: usize| {
            read.iter().position(|other| *other == position).unwrap_or_else(|| {
                read.push(position);
                read.len() - 1
            })
        };
        let mut computations = vec![None; self.computations.len()];
        let origin = |&column: &usize| match column.checked_sub(self.input.schema().len()) {
            None => Origin::Input(place(column)),
            Some(at) => {
                let own = self.computations[at / 2].clone();
                let arguments = own.arguments.iter().map(|position| place(*position)).collect();
                computations[at / 2] = Some(Computation { arguments, ..own });
                if at % 2 == 0 { Origin::Values(at / 2) } else { Origin::Nulls(at / 2) }
            }
        };
        let origins: Vec<_> = request.columns.iter().map(origin).collect();
        let input = Arc::clone(&self.input).scan(&ScanRequest { columns: &read, ..*request })?;
        let table = |own: &Option<Computation>| {
            let Computation { function, arguments } = own.as_ref().filter(|own| own.arguments.len() == 1)?;
            let Format { domain: Domain::Coded(dictionary), nullable } = &input.columns()[arguments[0]].format else {
                return None;
            };
            let results = function.tabulate(dictionary, *nullable, self.input.rows().min(input.max_rows()))?;
            let (format, cells) = results.cells(&function.result.data_type)?;
            Some(Lookup { argument: arguments[0], format, cells })
        };
        let lookups: Vec<_> = computations.iter().map(table).collect();
        let column = |origin: &Origin| match origin {
            Origin::Input(at) => input.columns()[*at].clone(),
            Origin::Values(at) if let Some(lookup) = &lookups[*at] => plain_column(lookup.format.clone()),
            Origin::Values(at) => {
                let [bare, nullable] = [false, true]
                    .map(|nullable| Format::of_type(&self.computations[*at].function.result.data_type, nullable));
                plain_column(if bare.cell().width < nullable.cell().width { bare } else { nullable })
            }
            Origin::Nulls(_) => plain_column(Format::of_type(&DataType::Boolean, false)),
        };
        let (columns, budget) = (origins.iter().map(column).collect(), request.budget.clone());
        Ok(Arc::new(ComputedScan { input, computations, lookups, origins, columns, budget, simd: request.simd }))
    }
}

enum Origin {
    /// A position in the input's scan.
    Input(usize),
    Values(usize),
    Nulls(usize),
}

/// The results of a function of a coded column: for NULL, and then for each code.
struct Lookup {
    argument: usize,
    format: Format,
    cells: Vec<u8>,
}

impl Lookup {
    fn apply(&self, codes: Cells<'_>, room: &mut Buffer) {
        let (Cell { width, base }, nullable) = (codes.format().cell(), codes.format().nullable);
        with_lane!(width, S => with_lane!(self.format.cell().width, T => {
            let cells = self.cells.as_chunks::<{ size_of::<T>() }>().0;
            map(codes.bytes(), room, |code: S| cells[if nullable && code == S::MIN { 0 } else { (code.wide() as i64 + base) as usize + 1 }])
        }))
    }
}

struct ComputedScan {
    input: Arc<dyn Scan>,
    /// Those that are read, with positions in the input's scan.
    computations: Vec<Option<Computation>>,
    lookups: Vec<Option<Lookup>>,
    origins: Vec<Origin>,
    columns: Vec<ScanColumn>,
    budget: Budget,
    simd: SimdLevel,
}

impl Scan for ComputedScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.input.max_rows()
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.input.partitions()
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<Range> {
        if let Origin::Input(at) = self.origins[column] { self.input.bounds(morsel, at) } else { None }
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ComputedReader {
            input: Arc::clone(&self.input).reader()?,
            rows: 0,
            fetched: vec![None; self.input.columns().len()],
            views: self.input.columns().iter().map(|_| None).collect(),
            results: self.computations.iter().map(|_| None).collect(),
            rooms: self.columns.iter().map(|_| None).collect(),
            scan: self,
        }))
    }
}

struct ComputedReader {
    scan: Arc<ComputedScan>,
    input: Box<dyn Reader>,
    rows: usize,
    /// The addresses of the input's columns that this batch has asked for.
    fetched: Vec<Option<[usize; 2]>>,
    views: Vec<Option<Buffer>>,
    results: Vec<Option<Lent>>,
    rooms: Vec<Option<Buffer>>,
}

impl ComputedReader {
    fn fetch(&mut self, at: usize) -> Result<ColumnData> {
        if let Some([cells, heap]) = self.fetched[at] {
            return Ok(ColumnData { cells: cells as _, heap: heap as _ });
        }
        let data = self.input.column(at, None)?;
        self.fetched[at] = Some([data.cells as usize, data.heap as usize]);
        Ok(data)
    }

    fn cells<'a>(&mut self, scan: &'a ComputedScan, at: usize) -> Result<Cells<'a>> {
        let data = self.fetch(at)?;
        // SAFETY: callers use the cells only within the input's current batch, for which the views are not replaced.
        unsafe { Cells::of_reader(&scan.input.columns()[at], data, self.rows, &mut self.views[at], &scan.budget) }
    }

    fn compute(&mut self, scan: &ComputedScan, own: &Computation) -> Result<Lent> {
        let arguments = own.arguments.iter().enumerate().map(|(position, &at)| {
            let lent = self.input.lent(at).and_then(|array| array.downcast::<ArrayRef>().ok());
            if let Some(array) = lent.filter(|array| own.function.takes(position, array)) {
                return Ok(Argument::Array(*array));
            }
            self.cells(scan, at).map(Argument::Cells)
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        own.function.call(self.rows, &arguments, scan.simd, &scan.budget)
    }
}

// SAFETY: the input's reader vouches for its columns, and each result is checked against its type and kept.
unsafe impl Reader for ComputedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.input.open(morsel)
    }

    fn advance(&mut self) -> Result<usize> {
        self.fetched.fill(None);
        self.results.fill_with(|| None);
        self.rows = self.input.advance()?;
        Ok(self.rows)
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let (scan, rows) = (Arc::clone(&self.scan), self.rows);
        let at = match scan.origins[column] {
            Origin::Input(at) => return self.fetch(at),
            Origin::Values(at) | Origin::Nulls(at) => at,
        };
        let is_values = matches!(scan.origins[column], Origin::Values(_));
        if let Some(lookup) = &scan.lookups[at] {
            let codes = self.cells(&scan, lookup.argument)?;
            let room = or_try_insert(&mut self.rooms[column], || {
                Buffer::zeroed(&scan.budget, BATCH_ROWS * size_of::<i128>())
            })?;
            if is_values {
                lookup.apply(codes, room);
            }
            return Ok(ColumnData { cells: room.as_ptr(), heap: std::ptr::null() });
        }
        let result = match self.results[at].take() {
            Some(result) => result,
            None => self.compute(&scan, scan.computations[at].as_ref().expect("a computation that is read"))?,
        };
        let (result, room) = (self.results[at].insert(result), &mut self.rooms[column]);
        if is_values {
            return result.read(0..rows, &scan.columns[column], room, &scan.budget);
        }
        let flags = or_try_insert(room, || Buffer::new(&scan.budget, BATCH_ROWS))?;
        flags[..rows].fill(0);
        if let Some(nulls) = result.nulls(rows) {
            (!nulls.inner()).set_indices().for_each(|row| flags[row] = 1);
        }
        Ok(ColumnData { cells: flags.as_ptr(), heap: std::ptr::null() })
    }
}
