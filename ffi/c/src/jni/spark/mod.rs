//! The native side of the Spark plugin. `ffi/spark/README.md` tells how the two sides divide the work.

mod bloom;
mod expression;
mod memory;
mod output;
mod plan;
mod task;
mod term;

use std::sync::Arc;

use sinter_core::table::Table;
use sinter_core::{Error, Result, Schema, Settings};
use sinter_exec::Broadcast;
use sinter_storage::MemoryTable;
use sinter_storage::blocks::BlockStore;

use super::wire::{Reader, malformed};
use super::{Reply, handles};
use plan::Planner;
use task::Task;

/// Of the plans and requests. `Engine.scala` has the same number.
const VERSION: i64 = 1;

/// All its blocks are added before a task reads it.
struct Shared {
    store: Arc<BlockStore>,
    broadcast: Arc<Broadcast>,
}

pub fn serve(operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    Ok(match operation {
        "check" => {
            let no_rows = |_, schema: Schema| Ok(Arc::new(MemoryTable::new(schema, Vec::new())) as Arc<dyn Table>);
            Planner::new(&settings(args)?, &no_rows).query(args).map(drop)?.into()
        }
        "share" => {
            let store = Arc::new(BlockStore::new(args.schema()?, &memory::EXECUTOR, &Settings::default()));
            let broadcast = Arc::new(Broadcast::new(store.clone(), &memory::EXECUTOR));
            Reply::of(handles::insert(None, Shared { store, broadcast })?)
        }
        "extend" => args.handle::<Shared>()?.store.add(args.bytes()?).map(drop)?.into(),
        "start" => Reply::of(handles::insert(None, Task::new(settings(args)?, args)?)?),
        "feedBlocks" => args.handle::<Task>()?.feed_blocks(args.count()?, args.bytes()?)?.into(),
        "feedRows" => args.handle::<Task>()?.feed_rows(args.count()?, args.bytes()?)?.into(),
        "open" => args.handle::<Task>()?.open(args)?.into(),
        "next" => args.handle::<Task>()?.next()?.map_or(Reply::Nothing, Reply::Bytes),
        "spill" => Reply::of(args.handle::<Task>()?.spill()? as i64),
        "cancel" => {
            args.handle::<Task>()?.cancel();
            Reply::Nothing
        }
        "measure" => Reply::of(args.handle::<Task>()?.measure()),
        _ => return Err(malformed()),
    })
}

fn settings(args: &mut Reader<'_>) -> Result<Settings> {
    if args.int()? != VERSION {
        return Err(Error::internal("the driver and the executor have different versions of the plugin"));
    }
    let mut settings = Settings { threads: 1, ..Settings::default() };
    args.options()?.into_iter().try_for_each(|(key, value)| settings.set(key, value))?;
    Ok(settings)
}
