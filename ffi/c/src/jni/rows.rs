//! Rows on their way to and from Java.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use engine::DataFrame;
use engine::host::{self, Waves};
use parking_lot::Mutex;

use sinter_core::table::{ASSUMED_ROWS, BATCH_ROWS, Scan, ScanRequest, Table};
use sinter_core::{Batch, Parallel, Result, Schema};
use sinter_rdd::Scheduler;
use sinter_storage::MemoryTable;
use sinter_storage::blocks::{Spool, Spooled};
use sinter_storage::unsafe_rows::{decode, encode};

use super::cache::LazyCache;
use super::vm::{Action, Global};
use super::wire::{Reader, malformed};
use super::{Caller, Reply, handles};

/// Reads the numbers of each partition's batches.
pub fn table(schema: Schema, args: &mut Reader<'_>) -> Result<MemoryTable> {
    let parts = args.list(|parts| parts.list(|batches| batches.handle().map(Arc::<Batch>::unwrap_or_clone)))?;
    Ok(MemoryTable::partitioned(schema, parts))
}

/// A table that Java computes for each query.
pub struct Deferred {
    schema: Schema,
    compute: Global,
}

impl Deferred {
    pub fn new(schema: Schema, compute: Global) -> Self {
        Self { schema, compute }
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
    spool: Spool,
    pieces: Vec<(Spooled, Range<usize>)>,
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
            let (mut waves, mut held) =
                (Waves::of(&frame)?, Held { schema: frame.schema()?, spool: host::spool(&frame)?, pieces: Vec::new() });
            while let wave @ [_, ..] = &*waves.advance()? {
                for batch in wave {
                    let kept = held.spool.keep(batch.clone())?;
                    held.pieces.extend(pieces(batch).map(|(_, rows)| (kept.clone(), rows)));
                }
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
            Ok(Reply::Bytes(encode(&held.spool.read(batch)?, wanted, &held.schema)))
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
