//! Structured Streaming: a stream is a table without an end, and a query over it runs batch by batch.
//!
//! ```
//! use sinter::Session;
//! use sinter::streaming::{OutputMode, Trigger};
//!
//! let session = Session::new()?;
//! let numbers = session.read_stream().format("rate-micro-batch").option("rowsPerBatch", 10).load(None)?;
//! let total = numbers.select_expr(["sum(value) AS total"]).write_stream().output_mode(OutputMode::Complete);
//! total.format("memory").query_name("totals").trigger(Trigger::AvailableNow).start()?.await_termination(None)?;
//! assert_eq!(session.table("totals")?.collect()?[0].get::<i64>("total")?, 45);
//! # Ok::<(), sinter::Error>(())
//! ```

mod reader;
mod sinks;
mod writer;

use std::sync::Arc;

pub use reader::{DataStreamReader, StreamInput};
pub use sinks::ForeachWriter;
use sinter_catalyst::analyzer;
use sinter_catalyst::ast::{Call, ExprKind, PlanKind};
use sinter_core::{Error, Result};
pub use sinter_streaming::dstream::{DStream, RddQueue, StreamingContext};
use sinter_streaming::{Analysis, Marker, Stream};
pub use sinter_streaming::{
    GroupFunction, GroupState, GroupStateSpec, GroupStateTimeout, OperatorProgress, OutputMode, Progress, QueryEvent,
    SinkProgress, SourceProgress, Status, StreamingQuery, StreamingQueryManager, Trigger, parse_duration,
};
pub use writer::DataStreamWriter;

use crate::DataFrame;
use crate::catalog::{Catalog, Resolver};
use crate::column::{expressions, names};

impl DataFrame {
    /// Whether it reads a stream. If so, only [`Self::write_stream`] can run it.
    pub fn is_streaming(&self) -> bool {
        self.analyzed().is_ok_and(|analyzed| sinter_streaming::is_streaming(&analyzed.query))
    }

    /// Says that no row is more than `delay` behind the latest time in `column`. Stateful operators drop the rows that
    /// are, and forget what only those could change. A batch query ignores it.
    pub fn with_watermark(&self, column: &str, delay: &str) -> Self {
        let marked =
            parse_duration(delay).map(|delay| self.marked(Marker::Watermark(delay.as_millis() as i64), &[column]));
        match marked.and_then(|marked| marked.schema().map(|_| marked)) {
            Ok(marked) if self.is_streaming() => marked,
            checked => self.then(|input| checked.map(|_| input)),
        }
    }

    /// As [`Self::drop_duplicates`], but a key is remembered only for the watermark's delay. No columns means all.
    pub fn drop_duplicates_within_watermark(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let distinct = self.then(|input| match self.analyzed().map(|_| self.is_streaming())? {
            true => Ok(PlanKind::Distinct { input, on: names(columns) }),
            false => Err(Error::new(
                "UNSUPPORTED_STREAMING_OPERATION",
                "Only a stream has a watermark to drop duplicates in.",
            )),
        });
        distinct.marked(Marker::DeduplicateWithinWatermark, &[])
    }

    /// Calls a function, which keeps a state of its own, for each group of a stream that has new rows or times out.
    pub fn flat_map_groups_with_state(&self, spec: GroupStateSpec) -> Self {
        self.then(|_| match self.analyzed().map(|_| self.is_streaming())? {
            true => Ok(PlanKind::Table(Arc::new(Stream::of_groups(self.analysis()?, spec)))),
            false => Err(Error::unsupported("untyped groups with state in a batch query")),
        })
    }

    pub fn write_stream(&self) -> DataStreamWriter {
        DataStreamWriter::new(self)
    }

    /// This frame, which keeps one row of each key, as a stream would do that: by giving the first row at once.
    pub(crate) fn deduplicating(self) -> Self {
        if self.is_streaming() { self.marked(Marker::Deduplicate, &[]) } else { self }
    }

    fn marked(&self, marker: Marker, columns: &[&str]) -> Self {
        self.then(|input| {
            let args = expressions(columns.iter().copied())?;
            let call = Call { name: marker.name().into(), args, user: Some(Arc::new(marker)), ..Call::default() };
            Ok(input.filter(ExprKind::Call(Box::new(call)).into()))
        })
    }

    /// Every name keeps the meaning that it has at present.
    fn analysis(&self) -> Result<Analysis> {
        let (environment, plan) = (self.session().environment(), self.plan()?);
        let resolver = Resolver::new(self.session().catalog(), &environment);
        resolver.analyze(&plan)?;
        let bound = resolver.into_bound(plan);
        Ok(Arc::new(move |context| {
            analyzer::analyze(&bound, &Resolver::new(&Catalog::default(), &environment), context)
        }))
    }
}
