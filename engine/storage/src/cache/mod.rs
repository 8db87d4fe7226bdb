//! Tables held in memory in the narrowest cells that their values allow, which kernels read in place.

mod copies;
mod disk;
mod load;
mod profile;
mod resident;
mod slabs;
mod strings;
mod unify;

use std::ops;
use std::sync::Arc;

use sinter_core::memory::{Budget, Reservation};
use sinter_core::table::{
    BATCH_ROWS, ColumnData, ColumnStatistics, Layout, Reader, Scan, ScanColumn, ScanRequest, Table,
};
use sinter_core::{Batch, DataType, Format, HashMap, Range, Repr, Result, Schema};
use sinter_rdd::BlockManager;

use self::disk::Disk;
use self::load::{Loaded, Loader};
use self::resident::Resident;
use self::slabs::{Run, share_of};
use crate::cursor::{full_scan, with_full_scan};
use crate::{Context, MemoryTable, Waves};

/// How much of a query's result waits in memory to be cached.
const MOST_WAITING_BYTES: usize = 256 << 20;

pub struct CachedTable {
    description: String,
    schema: Schema,
    rows: u64,
    /// A block is a morsel.
    block_rows: Vec<usize>,
    partitions: Vec<ops::Range<usize>>,
    columns: Vec<Resident>,
    statistics: Vec<ColumnStatistics>,
    /// Positions in `columns`, after the schema's own, as [`Table::member`] and [`Table::texts`] give them.
    members: HashMap<(usize, usize), usize>,
    texts: HashMap<usize, usize>,
}

struct Stored {
    format: Format,
    layout: Layout,
    /// One for each block.
    segments: Vec<Segment>,
    dictionary_charge: Arc<Reservation>,
}

impl Stored {
    /// The segments, for reading one after another without all becoming resident.
    fn walk(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().scan(None::<&Segment>, |previous, segment| {
            previous.replace(segment).inspect(|previous| previous.run.release());
            Some(segment)
        })
    }
}

/// One column of one block.
struct Segment {
    run: Run,
    rows: usize,
    nulls: usize,
    /// Of the integers or codes.
    range: Range,
}

impl CachedTable {
    /// Reads all of `source`, and keeps the order of its rows and its partitions.
    pub fn build(source: Arc<dyn Table>, blocks: &BlockManager, context: &Context<'_>) -> Result<Self> {
        let disk = Disk::new(context.settings, blocks);
        let loaded = with_full_scan(&source, context, |scan| {
            let rows = source.rows().min(scan.max_rows());
            let mut loader = Loader::new(source.schema(), scan.columns(), rows, scan.max_rows(), &disk, context);
            loader.add(&scan, rows).map(|()| loader.finish())
        })?;
        Self::finish(&source.describe(), source.schema(), loaded, &disk, context)
    }

    /// Takes all the rows, as one partition.
    pub fn collect(mut rows: Waves<'_>, blocks: &BlockManager, context: &Context<'_>) -> Result<Self> {
        let schema = rows.schema().clone();
        let (mut batches, mut is_last) = next_stretch(&mut rows, context)?;
        if is_last {
            drop(rows);
            return Self::build(Arc::new(MemoryTable::new(schema, batches)), blocks, context);
        }
        let (disk, mut loader) = (Disk::new(context.settings, blocks), None);
        loop {
            // Later batches may have other ranges and dictionaries.
            let part = Arc::new(MemoryTable::new(schema.clone(), batches).with_widest_formats());
            let (count, scan) = (part.rows(), full_scan(part, true, context)?);
            let mut started =
                loader.unwrap_or_else(|| Loader::new(&schema, scan.columns(), 2 * count, u64::MAX, &disk, context));
            started.add(&scan, count)?;
            drop(scan);
            if is_last {
                drop(rows);
                return Self::finish("memory", &schema, started.finish(), &disk, context);
            }
            ((batches, is_last), loader) = (next_stretch(&mut rows, context)?, Some(started));
        }
    }

    fn finish(source: &str, schema: &Schema, loaded: Loaded, disk: &Arc<Disk>, context: &Context<'_>) -> Result<Self> {
        let Loaded { block_rows, partitions, columns } = loaded;
        let rows = block_rows.iter().sum::<usize>() as u64;
        let unify = |column| {
            let stored = unify::unify(column, rows, disk, context);
            context.budget.release_idle();
            stored
        };
        let mut columns: Vec<Stored> = columns.into_iter().map(unify).collect::<Result<_>>()?;
        let (mut types, mut members): (Vec<_>, HashMap<_, _>) =
            (schema.iter().map(|field| &field.data_type).collect(), HashMap::default());
        for (position, column) in schema.iter().enumerate() {
            let DataType::Struct(fields) = &column.data_type else { continue };
            for index in (0..fields.len()).filter(|index| fields[*index].data_type.repr() != Repr::Bytes) {
                members.insert((position, index), columns.len());
                columns.push(copies::field(&columns[position], (fields, index), disk, context)?);
                types.push(&fields[index].data_type);
            }
        }
        let sampled = profile::sample_rows(&block_rows);
        let statistics = context.parallel.map(columns.iter().zip(types), |(column, data_type)| {
            let statistics = profile::profile(column, data_type, &sampled, context.budget);
            column.segments.iter().for_each(|segment| segment.run.release());
            Ok(statistics)
        })?;
        let mut texts = HashMap::default();
        for position in 0..schema.len() {
            if let Some(copy) = copies::texts(&columns[position], disk, context)? {
                texts.insert(position, columns.len());
                columns.push(copy);
            }
        }
        let columns = columns.into_iter().map(|column| Resident::new(column, disk, context.budget)).collect();
        let (description, schema) = (format!("cached {source}"), schema.clone());
        Ok(Self { description, schema, rows, block_rows, partitions, columns, statistics, members, texts })
    }

    /// In memory and on disk.
    pub fn size_in_bytes(&self) -> usize {
        self.columns.iter().map(Resident::size_in_bytes).sum()
    }
}

/// Evicts blocks until queries have their share of the memory.
pub fn leave_room_for_queries(blocks: &BlockManager, budget: &Budget) -> Result<()> {
    blocks.evict_until(|| (share_of(budget).available() > 0).then_some(()))?;
    budget.release_idle();
    Ok(())
}

/// As many batches as may wait in memory, and whether they are the last.
fn next_stretch(rows: &mut Waves<'_>, context: &Context<'_>) -> Result<(Vec<Batch>, bool)> {
    let (budget, mut batches, mut before) = (context.budget, Vec::new(), None);
    while let Some(wave) = rows.next()? {
        batches.extend(wave);
        // The first wave also builds the query's own tables.
        let grown = budget.used().saturating_sub(*before.get_or_insert(budget.used()));
        if grown > MOST_WAITING_BYTES.min(budget.limit() / 16) {
            return Ok((batches, false));
        }
    }
    Ok((batches, true))
}

impl Table for CachedTable {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> &ColumnStatistics {
        &self.statistics[column]
    }

    fn member(&self, column: usize, field: usize) -> Option<usize> {
        self.members.get(&(column, field)).copied()
    }

    fn texts(&self, column: usize) -> Option<usize> {
        self.texts.get(&column).copied()
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let stored: Vec<_> = request.columns.iter().map(|&column| self.columns[column].read()).collect();
        let column = |(stored, &column): (&Arc<Stored>, &usize)| {
            let proven = self.statistics.get(column);
            let (sorted, unique) = proven.map_or((false, false), |proven| (proven.ascending, proven.unique));
            ScanColumn { format: stored.format.clone(), layout: stored.layout, sorted, unique }
        };
        let columns: Vec<ScanColumn> = stored.iter().zip(request.columns).map(column).collect();
        let stride = |column: &ScanColumn| {
            if column.layout == Layout::Cells { column.format.cell().width } else { size_of::<u32>() }
        };
        let strides = columns.iter().map(stride).collect();
        Ok(Arc::new(CachedScan { table: self, stored, columns, strides }))
    }
}

struct CachedScan {
    table: Arc<CachedTable>,
    stored: Vec<Arc<Stored>>,
    columns: Vec<ScanColumn>,
    /// The bytes of each column's cell or offset.
    strides: Vec<usize>,
}

impl CachedScan {
    fn segment(&self, block: usize, column: usize) -> &Segment {
        &self.stored[column].segments[block]
    }
}

impl Scan for CachedScan {
    fn columns(&self) -> &[ScanColumn] {
        &self.columns
    }

    fn max_rows(&self) -> u64 {
        self.table.rows
    }

    fn partitions(&self) -> Vec<ops::Range<usize>> {
        self.table.partitions.clone()
    }

    fn bounds(&self, morsel: usize, column: usize) -> Option<Range> {
        self.columns[column].format.range().map(|_| self.segment(morsel, column).range)
    }

    fn can_skip(&self) -> bool {
        true
    }

    fn reader(self: Arc<Self>) -> Result<Box<dyn Reader>> {
        Ok(Box::new(CachedReader { scan: self, block: 0, batch: 0..0, end: 0 }))
    }
}

struct CachedReader {
    scan: Arc<CachedScan>,
    block: usize,
    batch: ops::Range<usize>,
    end: usize,
}

impl CachedReader {
    fn release_block(&self) {
        if self.end > 0 {
            self.scan.stored.iter().for_each(|column| column.segments[self.block].run.release());
        }
    }
}

impl Drop for CachedReader {
    fn drop(&mut self) {
        self.release_block();
    }
}

// SAFETY: each format was made from its column's values, which the scan owns and never changes.
unsafe impl Reader for CachedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.release_block();
        (self.block, self.batch, self.end) = (morsel, 0..0, self.scan.table.block_rows[morsel]);
        Ok(())
    }

    fn advance(&mut self) -> Result<usize> {
        self.batch = self.batch.end..self.end.min(self.batch.end + BATCH_ROWS);
        Ok(self.batch.len())
    }

    fn column(&mut self, column: usize, _: Option<&[u16]>) -> Result<ColumnData> {
        let segment = self.scan.segment(self.block, column);
        let cells = segment.run.bytes()[self.batch.start * self.scan.strides[column]..].as_ptr();
        let has_heap = self.scan.columns[column].layout == Layout::Offsets;
        Ok(ColumnData { cells, heap: if has_heap { segment.heap().as_ptr() } else { std::ptr::null() } })
    }
}
