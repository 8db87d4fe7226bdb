//! Spilled rows, read back as a table.

use std::ops;
use std::sync::Arc;

use sinter_catalyst::logical::{Operator, Plan};
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::{ColumnData, Layout, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Domain, Format, Range, Result, Scalar, Schema};
use sinter_functions::Attribute;

use super::file::{Block, SpillFile, column_starts};

const BLOCKS_IN_MORSEL: usize = 16;

pub(crate) struct SpillTable {
    file: Arc<SpillFile>,
    columns: Arc<[Attribute]>,
    schema: Schema,
    formats: Vec<Format>,
    blocks: Vec<Block>,
}

impl SpillTable {
    pub(super) fn new(file: Arc<SpillFile>, columns: Arc<[Attribute]>, formats: &[Format], blocks: Vec<Block>) -> Self {
        let transient = |format: &Format| match format.domain {
            Domain::Bytes { .. } => Format { domain: Domain::Bytes { stable: false }, ..*format },
            _ => format.clone(),
        };
        let (schema, formats) =
            (columns.iter().map(Attribute::field).collect(), formats.iter().map(transient).collect());
        Self { file, columns, schema, formats, blocks }
    }

    pub fn columns(&self) -> &[Attribute] {
        &self.columns
    }

    /// Each row counts for at least a byte.
    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(|block| block.size.max(block.rows) as u64).sum()
    }

    pub fn plan(self: &Arc<Self>) -> Plan {
        let scan = Operator::Scan { table: self.clone(), columns: self.columns.iter().cloned().enumerate().collect() };
        Plan::new(scan, Vec::new()).with_rows(self.rows() as f64)
    }

    pub fn halves(&self) -> Option<[Arc<Self>; 2]> {
        let halves = <[_; 2]>::from(self.blocks.split_at(self.blocks.len() / 2));
        let table = |blocks: &[Block]| {
            Arc::new(Self::new(self.file.clone(), self.columns.clone(), &self.formats, blocks.to_vec()))
        };
        (self.blocks.len() > 1).then(|| halves.map(table))
    }

    /// Some columns of about `count` rows, spread evenly.
    pub fn sample(&self, columns: &[usize], count: usize, budget: &Budget) -> Result<Vec<Vec<Scalar>>> {
        let blocks = self.blocks.iter().step_by(self.blocks.len().div_ceil(count / 4).max(1));
        let (per_block, mut sample) = (count.div_ceil(blocks.len().max(1)), Vec::new());
        for block in blocks {
            let buffer = self.file.read(*block, &self.formats, budget)?;
            let starts = column_starts(self.formats.iter(), block.rows);
            for row in (0..block.rows).step_by(block.rows.div_ceil(per_block)) {
                let value = |&column: &usize| {
                    let (format, repr) = (&self.formats[column], self.columns[column].data_type.repr());
                    // SAFETY: the views point into the buffer, which outlives the copy.
                    unsafe { format.read(&buffer[starts[column] + row * format.cell().width..], repr) }.to_scalar()
                };
                sample.push(columns.iter().map(value).collect());
            }
        }
        Ok(sample)
    }
}

impl Table for SpillTable {
    fn describe(&self) -> String {
        "spilled rows".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.blocks.iter().map(|block| block.rows as u64).sum()
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let column = |at: &usize| ScanColumn {
            format: self.formats[*at].clone(),
            layout: Layout::Cells,
            sorted: false,
            unique: false,
        };
        let (columns, positions) = (request.columns.iter().map(column).collect(), request.columns.to_vec());
        Ok(Arc::new(SpillScan { table: self, positions, columns, budget: request.budget.clone() }))
    }
}

struct SpillScan {
    table: Arc<SpillTable>,
    positions: Vec<usize>,
    columns: Vec<ScanColumn>,
    budget: Budget,
}

impl Scan for SpillScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.table.rows()
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        std::iter::once(0..self.table.blocks.len().div_ceil(BLOCKS_IN_MORSEL)).collect()
    }

    fn bounds(&self, _: usize, _: usize) -> Option<Range> {
        None
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(SpillReader { scan: self, blocks: 0..0, current: None }))
    }
}

struct SpillReader {
    scan: Arc<SpillScan>,
    blocks: ops::Range<usize>,
    current: Option<(Buffer, Vec<usize>)>,
}

// SAFETY: the blocks were written from batches of the table's formats, to a file that only this process can reach.
unsafe impl Reader for SpillReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.blocks = morsel * BLOCKS_IN_MORSEL..self.scan.table.blocks.len().min((morsel + 1) * BLOCKS_IN_MORSEL);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        let table = &self.scan.table;
        self.current = None;
        let Some(block) = self.blocks.next().map(|at| table.blocks[at]) else { return Ok(0) };
        let buffer = table.file.read(block, &table.formats, &self.scan.budget)?;
        self.current = Some((buffer, column_starts(table.formats.iter(), block.rows)));
        Ok(block.rows)
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let (buffer, starts) = self.current.as_ref().expect("a current batch");
        Ok(ColumnData { cells: buffer[starts[self.scan.positions[column]]..].as_ptr(), heap: std::ptr::null() })
    }
}
