//! A table with more columns, which a host's functions compute from its own, a batch at a time.

use std::ops;
use std::sync::Arc;

use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{ColumnData, ColumnStatistics, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Format, Range, Result, Schema, SimdLevel};

use super::BatchFunction;
use super::lent::Lent;
use crate::cells::plain_column;
use crate::cursor::Cells;

#[derive(Clone)]
pub struct Computation {
    pub function: Arc<BatchFunction>,
    /// Positions in the input.
    pub arguments: Vec<usize>,
}

/// The input's columns, and then one for each computation.
pub struct ComputedTable {
    input: Arc<dyn Table>,
    computations: Vec<Computation>,
    schema: Schema,
    unknown: ColumnStatistics,
}

impl ComputedTable {
    pub fn new(input: Arc<dyn Table>, computations: Vec<Computation>) -> Self {
        let results = computations.iter().map(|computation| computation.function.result.clone());
        let schema = input.schema().iter().cloned().chain(results).collect();
        Self { input, computations, schema, unknown: ColumnStatistics::default() }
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

    fn statistics(&self, _: usize) -> &ColumnStatistics {
        &self.unknown
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let mut read = Vec::new();
        let mut place = |position: usize| {
            read.iter().position(|other| *other == position).unwrap_or_else(|| {
                read.push(position);
                read.len() - 1
            })
        };
        let origin = |&column: &usize| match column.checked_sub(self.input.schema().len()) {
            None => Origin::Input(place(column)),
            Some(at) => {
                let own = self.computations[at].clone();
                let arguments = own.arguments.iter().map(|position| place(*position)).collect();
                Origin::Computed(Computation { arguments, ..own })
            }
        };
        let origins: Vec<_> = request.columns.iter().map(origin).collect();
        let input = Arc::clone(&self.input).scan(&ScanRequest { columns: &read, ..*request })?;
        let column = |origin: &Origin| match origin {
            Origin::Input(at) => input.columns()[*at].clone(),
            Origin::Computed(own) => plain_column(Format::of_type(&own.function.result.data_type, true)),
        };
        let (columns, budget) = (origins.iter().map(column).collect(), request.budget.clone());
        Ok(Arc::new(ComputedScan { input, origins, columns, budget, simd: request.simd }))
    }
}

/// Positions are those of the input's scan.
enum Origin {
    Input(usize),
    Computed(Computation),
}

struct ComputedScan {
    input: Arc<dyn Scan>,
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
            results: self.columns.iter().map(|_| (None, None)).collect(),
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
    results: Vec<(Option<Lent>, Option<Buffer>)>,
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
}

// SAFETY: the input's reader vouches for its columns, and each result is checked against its type and kept.
unsafe impl Reader for ComputedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.input.open(morsel)
    }

    fn advance(&mut self) -> Result<usize> {
        self.fetched.fill(None);
        self.rows = self.input.advance()?;
        Ok(self.rows)
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let (scan, rows) = (Arc::clone(&self.scan), self.rows);
        let own = match &scan.origins[column] {
            Origin::Input(at) => return self.fetch(*at),
            Origin::Computed(own) => own,
        };
        let arguments = own.arguments.iter().map(|&at| {
            let data = self.fetch(at)?;
            // SAFETY: the cells are the input's current batch, and the views are not replaced while they are read.
            unsafe { Cells::of_reader(&scan.input.columns()[at], data, rows, &mut self.views[at], &scan.budget) }
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let (result, room) = &mut self.results[column];
        let result = result.insert(own.function.call(rows, &arguments, scan.simd, &scan.budget)?);
        result.read(0..rows, &scan.columns[column], room, &scan.budget)
    }
}
