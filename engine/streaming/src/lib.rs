//! Queries over tables that have no end.
//!
//! A query's analyzed plan is cut at its stateful operators. Each piece is an ordinary query, planned once, whose
//! leaves are slots: before a batch runs, the sources and the operators below fill them with that batch's rows.
//!
//! ```
//! use std::time::Duration;
//!
//! assert_eq!(sinter_streaming::parse_duration("1 minute 30 seconds")?, Duration::from_secs(90));
//! # Ok::<(), sinter_core::Error>(())
//! ```

mod checkpoint;
pub mod dstream;
mod folder;
mod kafka;
mod operators;
mod plan;
mod query;
mod rows;
pub mod sink;
pub mod source;
mod state;

use std::str::FromStr;
use std::time::Duration;

pub use operators::{GroupFunction, GroupState, GroupStateSpec, GroupStateTimeout};
pub use plan::{Analysis, Marker, Stream, is_streaming};
pub use query::{
    Job, OperatorProgress, Progress, QueryEvent, SinkProgress, SourceProgress, Status, StreamingQuery,
    StreamingQueryManager, new_id,
};
use sinter_core::{Error, Result, error};

/// Which rows of the result each batch writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputMode {
    /// Those that will not change again.
    #[default]
    Append,
    /// Those that changed.
    Update,
    /// All of them.
    Complete,
}

/// When batches run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// At each multiple of the interval, or with zero as soon as there are rows.
    ProcessingTime(Duration),
    /// Over what the sources hold at the start, in as many batches as their limits ask for. Then the query ends.
    AvailableNow,
    /// Likewise, in one batch.
    Once,
    /// Each row as it arrives. The sources' offsets are logged at this interval.
    Continuous(Duration),
}

impl Default for Trigger {
    fn default() -> Self {
        Self::ProcessingTime(Duration::ZERO)
    }
}

impl FromStr for OutputMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "append" => Ok(Self::Append),
            "update" => Ok(Self::Update),
            "complete" => Ok(Self::Complete),
            _ => Err(error!("STREAMING_OUTPUT_MODE.INVALID", "'{text}' is not append, update or complete.")),
        }
    }
}

/// A length of time such as `10 minutes`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let micros = sinter_functions::datetime::window::parse_length(text)?.try_into();
    micros.map(Duration::from_micros).map_err(|_| error!("CANNOT_PARSE_INTERVAL", "'{text}' must not be negative."))
}

/// In milliseconds since the epoch.
fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// For what Spark does not run either.
fn refused(reason: impl std::fmt::Display) -> Error {
    error!("UNSUPPORTED_STREAMING_OPERATION", "{reason}.")
}

fn storage(runtime: &sinter_exec::Runtime) -> sinter_storage::Context<'_> {
    sinter_storage::Context { settings: &runtime.settings, budget: &runtime.budget, parallel: &runtime.scheduler }
}
