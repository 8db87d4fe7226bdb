//! Reading tables: a vector stage picks each batch's rows, and the kernel loads what it needs of those.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod criteria;
mod ends;
mod screen;
mod sieve;
mod text;
mod threshold;
mod vector;

use std::ops::Range;
use std::sync::Arc;

use sinter_catalyst::logical::{Operator, Plan};
use sinter_core::table::{ColumnData, Layout, NULL_OFFSET_FLAG, Reader, Scan, ScanColumn, ScanRequest, Table};
use sinter_core::{Domain, Result, SimdLevel};
use sinter_functions::emit::{Bytes, Emitter, Value};
use sinter_functions::{Attribute, Comparison, Expr};
use sinter_jit::{Bitwise, Bool, Int};
use sinter_storage::MemoryTable;

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{Feed, Flow, INDEXES, Pipeline, Source, state_pointer, word};
use criteria::{Criteria, Criterion};
use screen::{Screen, Screening};
use sieve::Sieve;
pub(crate) use threshold::Threshold;

const SELECTION: usize = word::SOURCE;
/// Each column has two words from here on: its cells and its heap.
const COLUMNS: usize = word::SOURCE + 1;

struct TableSource {
    scan: Arc<dyn Scan>,
    criteria: Vec<Criterion>,
    /// It renews the last criterion, and has put the morsels in this order.
    threshold: Option<(Threshold, Vec<usize>)>,
    screen: Option<Arc<Screen>>,
    /// The columns that the kernel may read.
    loaded: Vec<usize>,
    simd: SimdLevel,
}

struct TableFeed {
    source: Arc<TableSource>,
    criteria: Vec<Criterion>,
    batch: Columns,
    sieve: Sieve,
    screening: Option<Screening>,
    /// The rows of the morsel that are wanted, and how many have been read.
    wanted: Range<usize>,
    read: usize,
}

/// The columns of a reader's current batch, each fetched when it is first needed.
struct Columns {
    reader: Box<dyn Reader>,
    fetched: Vec<Option<[usize; 2]>>,
}

impl Columns {
    fn get(&mut self, column: usize, wanted: Option<&[u16]>) -> Result<ColumnData> {
        let [cells, heap] = match self.fetched[column] {
            Some(addresses) => addresses,
            None => {
                let data = self.reader.column(column, wanted)?;
                *self.fetched[column].insert([data.cells as usize, data.heap as usize])
            }
        };
        Ok(ColumnData { cells: cells as *const u8, heap: heap as *const u8 })
    }

    /// Tells a kernel's `state` of the selected rows, and where their `columns` are.
    fn describe(&mut self, columns: &[usize], selection: &[u16], rows: usize, state: &mut [usize]) -> Result<()> {
        state[SELECTION] = selection.as_ptr() as usize;
        columns.iter().try_for_each(|&column| {
            let data = self.get(column, (selection.len() < rows).then_some(selection))?;
            state[COLUMNS + 2 * column..][..2].copy_from_slice(&[data.cells as usize, data.heap as usize]);
            Ok(())
        })
    }
}

impl Execution<'_> {
    /// The rows of an operator with no inputs for which all of `conjuncts` hold.
    pub fn open_leaf(&mut self, plan: &Plan, conjuncts: &[Expr], demand: Demand) -> Result<Flow> {
        match plan.operator() {
            Operator::Scan { table, columns } => self.open_table(Arc::clone(table), columns, conjuncts, demand),
            Operator::Shared { index, columns } => {
                let table = self.shared_table(*index)?;
                self.open_table(table, columns, conjuncts, demand)
            }
            Operator::Previous { id, columns } => {
                self.open_table(Arc::clone(&self.previous[id]), columns, conjuncts, demand)
            }
            Operator::Values { columns, rows } => {
                let table =
                    MemoryTable::from_rows(columns.iter().map(Attribute::field).collect(), rows, &self.runtime.budget)?;
                let columns: Vec<_> = columns.iter().cloned().enumerate().collect();
                self.open_table(Arc::new(table), &columns, conjuncts, demand)
            }
            _ => Ok(self.open_nothing(plan)),
        }
    }

    pub fn open_table(
        &mut self,
        table: Arc<dyn Table>,
        columns: &[(usize, Attribute)],
        conjuncts: &[Expr],
        demand: Demand,
    ) -> Result<Flow> {
        let everything = demand.clone().reading(conjuncts);
        let (mut positions, columns): (Vec<_>, Vec<_>) =
            columns.iter().filter(|(_, column)| everything.needs(column)).cloned().unzip();
        let (owners, texts): (Vec<_>, Vec<_>) =
            (0..columns.len()).filter_map(|at| Some((at, table.texts(positions[at])?))).unzip();
        positions.extend(texts);
        let (simd, name) = (self.runtime.settings.simd.supported(), self.report.as_ref().map(|_| table.describe()));
        let scan = Arc::clone(&table).scan(&ScanRequest {
            columns: &positions,
            trust_statistics: self.trust_statistics,
            budget: &self.runtime.budget,
            simd,
            parallel: self.parallel(),
        })?;
        self.strings.lock().push(Arc::new(Arc::clone(&scan)));
        let Criteria { mut criteria, mut rest, passing } = Criteria::new(self, &*scan, &columns, conjuncts, &demand)?;
        let threshold = demand.threshold.clone().and_then(|threshold| {
            let at = columns.iter().position(|column| column.id == threshold.column)?;
            criteria.push(threshold.criterion(at, &scan.columns()[at].format)?);
            let order = threshold.morsel_order(&*scan, at);
            Some((threshold, order))
        });
        let screen = Screen::new(self, (&*scan, table.rows()), &columns, &mut rest, &demand)?.map(Arc::new);
        let demand = demand.reading(&rest);
        let owner_of = |at: usize| at.checked_sub(columns.len()).map(|extra| owners[extra]);
        let is_needed = |at: &usize| demand.needs(&columns[owner_of(*at).unwrap_or(*at)]);
        let loaded: Vec<_> = (0..positions.len()).filter(is_needed).collect();
        let source = Arc::new(TableSource { scan, criteria, threshold, screen, loaded, simd });
        let mut pipeline = Pipeline::new(self, source.clone(), 1 + 2 * positions.len(), source.scan.max_rows());
        // The estimate may be far off, and a slow kernel costs more than a slow compilation.
        pipeline.e.expected_rows = (pipeline.max_rows as f64 * passing.max(1.0 / 32.0)) as u64;
        let (index, selects) = (pipeline.index, !source.criteria.is_empty() || source.screen.is_some());
        let row = row_at(&mut pipeline.e, index, selects);
        for &at in &source.loaded {
            let (stored, first_word) = (source.scan.columns()[at].clone(), COLUMNS + 2 * at);
            if let Some(owner) = owner_of(at) {
                pipeline.e.bind_text(columns[owner].id, move |e| load(e, &stored, first_word, row));
                continue;
            }
            let is_sorted =
                stored.sorted || demand.wants_sorted(&columns[at]) && table.statistics(positions[at]).ascending;
            pipeline.sorted.extend(is_sorted.then_some(columns[at].id));
            let own = stored.clone();
            pipeline.e.bind_load(columns[at].id, move |e| load(e, &own, first_word, row));
            if matches!(stored.format.domain, Domain::Coded(_)) && !is_sorted {
                pipeline.e.bind_lookahead(columns[at].id, move |e, distance| {
                    let state = e.state();
                    let end = e.load_int(state, 8 * word::END, 8).assume(INDEXES);
                    let (later, last) = (e.add(index, distance), e.subtract(end, 1));
                    let later = e.min(later, last);
                    let row = row_at(e, later, selects);
                    load(e, &stored, first_word, row)
                });
            }
        }
        pipeline.step(|| {
            let tests = source.criteria.iter().map(|criterion| format!(", {}", criterion.describe(&columns)));
            let screened = source.screen.iter().flat_map(|screen| &screen.columns);
            let tests = tests.chain(screened.map(|at| format!(", test of {}", columns[*at].name)));
            format!("Scan {} of {}{}", name.unwrap_or_default(), source.scan.max_rows(), tests.collect::<String>())
        });
        if !rest.is_empty() {
            rest.iter().for_each(|conjunct| pipeline.e.filter(conjunct, pipeline.skip));
            pipeline.step(|| "Filter".into());
        }
        Ok(pipeline.into())
    }
}

/// The batch's row that the kernel's loop stands at.
fn row_at(e: &mut Emitter, index: Int, selects: bool) -> Int {
    if !selects {
        return index;
    }
    let selection = state_pointer(e, SELECTION);
    let entry = e.element(selection, index, 2);
    e.load_unsigned(entry, 0, 2)
}

fn load(e: &mut Emitter, column: &ScanColumn, first_word: usize, row: Int) -> Value {
    let cells = state_pointer(e, first_word);
    if column.layout == Layout::Cells {
        let cell = e.element(cells, row, column.format.cell().width);
        return e.load_cell(&column.format, cell, 0);
    }
    let (offsets, heap) = (e.element(cells, row, 4), state_pointer(e, first_word + 1));
    let (mut start, mut end, mut is_null) =
        (e.load_unsigned(offsets, 0, 4), e.load_unsigned(offsets, 4, 4), Bool::FALSE);
    if column.format.nullable {
        is_null = e.compare(Comparison::GreaterOrEqual, end, i64::from(NULL_OFFSET_FLAG));
        [start, end] = [start, end].map(|offset| e.bitwise(Bitwise::And, offset, i64::from(!NULL_OFFSET_FLAG)));
    }
    let (address, len) = (e.offset(heap, start), e.subtract(end, start).assume(Bytes::LENGTHS));
    Value::from(Bytes { address, len, stable: column.format.is_stable() }).or_null(is_null)
}

impl Source for TableSource {
    fn partitions(&self) -> Vec<Range<usize>> {
        self.scan.partitions()
    }

    fn divisible_rows(&self) -> Option<u64> {
        self.scan.can_skip().then(|| self.scan.max_rows())
    }

    fn morsel_at(&self, turn: usize) -> usize {
        self.threshold.as_ref().map_or(turn, |(_, order)| order[turn])
    }

    fn feed(self: Arc<Self>) -> Result<Box<dyn Feed>> {
        let batch =
            Columns { reader: Arc::clone(&self.scan).reader()?, fetched: vec![None; self.scan.columns().len()] };
        let sieve = Sieve::new(&self.criteria, self.scan.max_rows(), self.simd);
        let (criteria, screening) = (self.criteria.clone(), self.screen.clone().map(Screening::new));
        Ok(Box::new(TableFeed { criteria, source: self, batch, sieve, screening, wanted: 0..0, read: 0 }))
    }
}

impl TableFeed {
    fn renew_threshold(&mut self) {
        if let (Some((threshold, _)), Some(last)) = (&self.source.threshold, self.criteria.last_mut())
            && let Some(renewed) = threshold.criterion(last.column, &self.source.scan.columns()[last.column].format)
        {
            *last = renewed;
        }
    }
}

impl Feed for TableFeed {
    fn open(&mut self, morsel: usize, rows: Range<usize>) -> Result<()> {
        self.renew_threshold();
        let may_pass = self.sieve.open(&self.criteria, |column| self.source.scan.bounds(morsel, column));
        (self.wanted, self.read) = (if may_pass { rows } else { 0..0 }, 0);
        if may_pass { self.batch.reader.open(morsel) } else { Ok(()) }
    }

    fn next(&mut self, state: &mut [usize]) -> Result<bool> {
        while let rows @ 1.. = if self.read < self.wanted.end { self.batch.reader.advance()? } else { 0 } {
            let [start, end] = [self.wanted.start, self.wanted.end].map(|row| row.saturating_sub(self.read));
            self.read += rows;
            if start >= rows {
                continue;
            }
            self.batch.fetched.fill(None);
            self.renew_threshold();
            let mut selection = self.sieve.select(&self.criteria, rows, &mut self.batch)?;
            if let Some(screening) = &mut self.screening {
                selection = screening.select(selection, rows, &mut self.batch)?;
            }
            let place = |row: usize| {
                if row < rows {
                    selection.partition_point(|selected| usize::from(*selected) < row)
                } else {
                    selection.len()
                }
            };
            let (start, end) = (if start > 0 { place(start) } else { 0 }, place(end));
            if start == end {
                continue;
            }
            self.batch.describe(&self.source.loaded, selection, rows, state)?;
            (state[word::START], state[word::END]) = (start, end);
            return Ok(true);
        }
        Ok(false)
    }
}
