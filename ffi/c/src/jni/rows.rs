//! Rows on their way to and from Java. A block of them is each UnsafeRow in turn, after its length in four bytes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use engine::DataFrame;
use engine::host::{self, Waves};
use parking_lot::Mutex;
use sinter_core::memory::Budget;
use sinter_core::nested::{Slot, Struct, null_bitmap_size, write_struct};
use sinter_core::table::{BATCH_ROWS, ColumnStatistics, Scan, ScanRequest, Table};
use sinter_core::{Batch, DataType, Datum, Field, Parallel, Repr, Result, Schema};
use sinter_rdd::Scheduler;
use sinter_storage::{ColumnBuilder, MemoryTable};

use super::cache::LazyCache;
use super::vm::{Action, Global};
use super::wire::{Reader, malformed};
use super::{Caller, Reply, handles};

/// What the optimizer is told of an RDD, whose size is not known until it has run.
pub const ASSUMED_ROWS: u64 = 1_000_000;

fn push_row(block: &mut Vec<u8>, fields: &[Field], values: &[Datum<'_>]) {
    let start = block.len();
    block.extend([0; 4]);
    write_struct(block, fields, values);
    let len = (block.len() - start - 4) as u32;
    block[start..start + 4].copy_from_slice(&len.to_le_bytes());
}

/// As [`encode`], but byte for byte as Spark writes rows, since it hashes and compares their bytes.
pub fn encode_canonical(batch: &Batch, rows: Range<usize>, fields: &[Field]) -> Vec<u8> {
    let reprs: Vec<_> = fields.iter().map(|field| field.data_type.repr()).collect();
    let (mut block, mut values) = (Vec::with_capacity(rows.len() * (12 + 12 * fields.len())), Vec::new());
    for row in rows {
        values.clear();
        values.extend(reprs.iter().enumerate().map(|(column, repr)| batch.get(row, column, *repr)));
        push_row(&mut block, fields, &values);
    }
    block
}

/// Fills `block` with some rows of `columns`.
pub fn write_rows(block: &mut Vec<u8>, fields: &[Field], columns: &[Vec<Datum<'_>>], rows: Range<usize>) {
    block.clear();
    if fields.iter().any(|field| matches!(Slot::of(&field.data_type), Slot::Wide | Slot::Interval)) {
        let mut values = Vec::with_capacity(fields.len());
        for row in rows {
            values.clear();
            values.extend(columns.iter().map(|column| column[row]));
            push_row(block, fields, &values);
        }
        return;
    }
    // Java needs no canonical form, so rows of plain slots can be written a column at a time, without padding.
    let bitmap = null_bitmap_size(fields.len());
    let mut sizes = vec![bitmap + 8 * fields.len(); rows.len()];
    for (column, _) in columns.iter().zip(fields).filter(|(_, field)| field.data_type.repr() == Repr::Bytes) {
        for (size, value) in sizes.iter_mut().zip(&column[rows.clone()]) {
            *size += if let Datum::Bytes(bytes) = value { bytes.len() } else { 0 };
        }
    }
    block.resize(sizes.iter().sum::<usize>() + 4 * rows.len(), 0);
    let (mut rest, mut targets) = (&mut block[..], Vec::with_capacity(rows.len()));
    for size in sizes {
        let (prefix, row);
        (prefix, rest) = rest.split_at_mut(4);
        (row, rest) = rest.split_at_mut(size);
        prefix.copy_from_slice(&(size as u32).to_le_bytes());
        targets.push((row, bitmap + 8 * fields.len()));
    }
    for (at, (column, field)) in columns.iter().zip(fields).enumerate() {
        let is_single = field.data_type == DataType::Float;
        for ((row, end), value) in targets.iter_mut().zip(&column[rows.clone()]) {
            let word = match *value {
                Datum::Null => {
                    row[at / 8] |= 1 << (at % 8);
                    continue;
                }
                Datum::Int(value) => value as u64,
                Datum::Decimal(value) => value as u64,
                Datum::Float(value) if is_single => (value as f32).to_bits().into(),
                Datum::Float(value) => value.to_bits(),
                Datum::Bytes(bytes) => {
                    row[*end..][..bytes.len()].copy_from_slice(bytes);
                    *end += bytes.len();
                    ((*end - bytes.len()) as u64) << 32 | bytes.len() as u64
                }
            };
            row[bitmap + 8 * at..][..8].copy_from_slice(&word.to_le_bytes());
        }
    }
}

pub fn each_row(mut block: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (len, rest) = block.split_first_chunk()?;
        let row;
        (row, block) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        Some(row)
    })
}

pub fn encode(batch: &Batch, rows: Range<usize>, fields: &[Field]) -> Vec<u8> {
    let column = |(column, field): (usize, &Field)| {
        let repr = field.data_type.repr();
        rows.clone().map(|row| batch.get(row, column, repr)).collect()
    };
    let columns: Vec<Vec<Datum<'_>>> = fields.iter().enumerate().map(column).collect();
    let mut block = Vec::with_capacity(rows.len() * (12 + 12 * fields.len()));
    write_rows(&mut block, fields, &columns, 0..rows.len());
    block
}

pub fn decode(block: &[u8], fields: &[Field], budget: &Budget) -> Result<Batch> {
    let rows = each_row(block).count();
    let builders = fields.iter().map(|field| ColumnBuilder::with_capacity(&field.data_type, rows, budget));
    let mut builders = builders.collect::<Result<Vec<_>>>()?;
    for row in each_row(block) {
        builders
            .iter_mut()
            .zip(Struct::new(row, fields).iter())
            .try_for_each(|(builder, value)| builder.push(value))?;
    }
    Ok(Batch { rows, columns: builders.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()? })
}

/// Reads the numbers of each partition's batches.
pub fn table(schema: Schema, args: &mut Reader<'_>) -> Result<MemoryTable> {
    let parts = args.list(|parts| parts.list(|batches| batches.handle().map(Arc::<Batch>::unwrap_or_clone)))?;
    Ok(MemoryTable::partitioned(schema, parts))
}

/// A table that Java computes for each query.
pub struct Deferred {
    schema: Schema,
    compute: Global,
    statistics: ColumnStatistics,
}

impl Deferred {
    pub fn new(schema: Schema, compute: Global) -> Self {
        Self { schema, compute, statistics: ColumnStatistics::default() }
    }
}

impl Table for Deferred {
    fn describe(&self) -> String {
        "Java RDD".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        ASSUMED_ROWS
    }

    fn statistics(&self, _: usize) -> &ColumnStatistics {
        &self.statistics
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let id = Reader::plain(&self.compute.call_for_bytes(Action::Apply, None)?).int()?;
        let rows = handles::get::<MemoryTable>(id)?;
        handles::remove(id);
        rows.scan(request)
    }
}

struct Cursor {
    waves: Waves,
    schema: Schema,
    scheduler: Scheduler,
    /// Batches, or as much of one as a block should hold.
    pieces: VecDeque<(Batch, Range<usize>)>,
    blocks: VecDeque<Vec<u8>>,
}

impl Cursor {
    fn next_block(&mut self) -> Result<Option<Vec<u8>>> {
        if self.blocks.is_empty() {
            if self.pieces.is_empty() {
                self.pieces.extend(self.waves.advance()?.iter().flat_map(pieces));
            }
            let (parallel, fields): (&dyn Parallel, _) = (&self.scheduler, &self.schema);
            let due = self.pieces.drain(..self.pieces.len().min(8 * parallel.workers()));
            self.blocks = parallel.map(due, |(batch, rows)| Ok(encode(&batch, rows, fields)))?.into();
        }
        Ok(self.blocks.pop_front())
    }
}

fn pieces(batch: &Batch) -> impl Iterator<Item = (Batch, Range<usize>)> {
    (0..batch.rows).step_by(BATCH_ROWS).map(|start| (batch.clone(), start..batch.rows.min(start + BATCH_ROWS)))
}

/// A whole result, for the partitions of an RDD to read.
struct Held {
    schema: Schema,
    pieces: Vec<(Batch, Range<usize>)>,
}

pub fn serve(caller: &Caller, operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    match operation {
        "open" => {
            let frame = args.handle::<DataFrame>()?;
            let (waves, schema, scheduler) = (Waves::of(&frame)?, frame.schema()?, host::scheduler(&caller.session));
            caller.keep(Mutex::new(Cursor {
                waves,
                schema,
                scheduler,
                pieces: VecDeque::new(),
                blocks: VecDeque::new(),
            }))
        }
        "next" => Ok(args.handle::<Mutex<Cursor>>()?.lock().next_block()?.map_or(Reply::Nothing, Reply::Bytes)),
        "hold" => {
            let frame = args.handle::<DataFrame>()?;
            let (mut waves, mut held) = (Waves::of(&frame)?, Held { schema: frame.schema()?, pieces: Vec::new() });
            while let wave @ [_, ..] = &*waves.advance()? {
                held.pieces.extend(wave.iter().flat_map(pieces));
            }
            caller.keep(held)
        }
        "sizes" => {
            Ok(Reply::of(args.handle::<Held>()?.pieces.iter().map(|(_, rows)| rows.len() as i64).collect::<Vec<_>>()))
        }
        "piece" => {
            let held = args.handle::<Held>()?;
            let (batch, rows) = held.pieces.get(args.count()?).ok_or_else(malformed)?;
            let wanted = rows.start + args.count()?..rows.start + args.count()?;
            Ok(Reply::Bytes(encode(batch, wanted, &held.schema)))
        }
        "cache" => caller.keep(LazyCache::new(caller.id, &*args.handle()?)?),
        "uncache" => args.handle::<LazyCache>().map(|cache| Reply::after(|| cache.release())),
        "table" => caller.keep(table(args.schema()?, args)?),
        "batch" => {
            let schema = args.schema()?;
            caller.keep(decode(args.bytes()?, &schema, &host::budget(&caller.session))?)
        }
        _ => Err(malformed()),
    }
}
