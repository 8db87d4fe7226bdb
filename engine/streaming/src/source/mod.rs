//! Where a stream's rows come from.

mod files;
pub(crate) mod lines;
mod push;
mod rate;
mod socket;

use std::sync::Arc;
use std::time::Duration;

pub use push::Inlet;
use sinter_core::table::Table;
use sinter_core::{Options, Result, bail};
use sinter_exec::Runtime;

use crate::Stream;
use crate::query::Bell;

/// How long a query waits before it asks an idle source again.
const POLLING_DELAY: Duration = Duration::from_millis(10);
const CONTINUOUS_POLLING_DELAY: Duration = Duration::from_millis(2);

/// The way from one position of a source to a later one, in the source's own bytes. It is all that is logged of a batch.
pub(crate) type Step = Vec<u8>;

/// What a source is told of the query that opens it.
pub(crate) struct Attachment {
    pub runtime: Runtime,
    /// Wakes the query.
    pub bell: Arc<Bell>,
    pub is_continuous: bool,
    /// Whether steps are logged before they are read.
    pub logs_steps: bool,
}

pub(crate) trait Source: Send {
    /// Chooses where to start, for a query without a checkpoint.
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    /// Makes the source end with what it holds at present.
    fn fix_end(&mut self) -> Result<()>;

    /// The step to the rows that are next, if there are any. The source stays where it is.
    fn next(&mut self, heeds_limits: bool) -> Result<Option<Step>>;

    /// Says that the checkpoint has this step or position.
    fn logged(&mut self, _step: &Step) -> Result<()> {
        Ok(())
    }

    /// The step's rows, which are the same after a restart. A continuous query needs them in the widest formats.
    fn read(&mut self, step: &Step) -> Result<Arc<dyn Table>>;

    fn advance(&mut self, step: &Step) -> Result<()>;

    /// A step that takes a new source to where this one is.
    fn position(&self) -> Result<Step>;

    /// The position, for progress reports.
    fn offset(&self) -> serde_json::Value;

    /// How long the query may sleep, unless its bell rings, while there is nothing new.
    fn patience(&self) -> Duration;
}

impl Attachment {
    fn polling_delay(&self) -> Duration {
        if self.is_continuous { CONTINUOUS_POLLING_DELAY } else { POLLING_DELAY }
    }
}

/// The stream that a reader's format, options and schema describe.
pub fn open(source: sinter_storage::Source, runtime: &Runtime) -> Result<Stream> {
    let format = source.format.to_lowercase();
    let open: fn(&Options) -> Result<Stream> = match format.as_str() {
        "rate" => rate::by_the_clock,
        "rate-micro-batch" => rate::by_the_batch,
        "kafka" => crate::kafka::stream,
        "socket" => socket::stream,
        _ => return files::stream(source, runtime),
    };
    if source.schema.is_some() {
        bail!("INVALID_OPTIONS", "The {format} source has a schema of its own, and takes no other.");
    }
    open(&source.options)
}
