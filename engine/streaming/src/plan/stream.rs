//! What stands for streams and their operations in an analyzed plan.

use std::any::Any;
use std::sync::Arc;

use sinter_catalyst::analyzer::UserFunction;
use sinter_catalyst::logical::{Operator, Plan, Query};
use sinter_core::table::{ASSUMED_ROWS, Scan, ScanRequest, Table};
use sinter_core::{DataType, Result, Schema, bail, with_stack};
use sinter_functions::datetime::window::is_window;
use sinter_functions::{Context, Expr, Function};

use crate::GroupStateSpec;
use crate::source::{Attachment, Source};

/// Analyses a query, at the time that the context gives.
pub type Analysis = Arc<dyn Fn(&Context) -> Result<Query> + Send + Sync>;

type Open = dyn Fn(&Attachment) -> Result<Box<dyn Source>> + Send + Sync;

/// A table that has no end. Only a streaming query can read it.
pub struct Stream {
    /// A checkpoint is resumed only over sources that are described as its own were.
    description: String,
    schema: Schema,
    pub(crate) origin: Origin,
}

pub(crate) enum Origin {
    Source(Box<Open>),
    Groups(Analysis, GroupStateSpec),
}

impl Stream {
    pub(crate) fn of_source<S: Source + 'static>(
        description: String,
        schema: Schema,
        open: impl Fn(&Attachment) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        let origin = Origin::Source(Box::new(move |attachment| Ok(Box::new(open(attachment)?))));
        Self { description, schema, origin }
    }

    /// What the function of `spec` makes of the groups of `input`.
    pub fn of_groups(input: Analysis, spec: GroupStateSpec) -> Self {
        let (description, schema) = ("groups with state".into(), spec.output.clone());
        Self { description, schema, origin: Origin::Groups(input, spec) }
    }

    pub(crate) fn of(table: &dyn Table) -> Option<&Self> {
        table.as_stream()?.downcast_ref()
    }
}

impl Table for Stream {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        ASSUMED_ROWS
    }

    fn scan(self: Arc<Self>, _: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        Err(crate::refused("Queries with streaming sources must be executed with writeStream.start()"))
    }

    fn as_stream(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

pub fn is_streaming(query: &Query) -> bool {
    fn reads_stream(plan: &Plan) -> bool {
        matches!(plan.operator(), Operator::Scan { table, .. } if table.as_stream().is_some())
            || with_stack(|| plan.inputs().iter().any(reads_stream))
    }
    query.shared.iter().chain([&query.root]).any(reads_stream)
}

/// A predicate that every row passes. A filter by it tells a streaming query what to make of the filter's input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    /// Its argument is the event time, and may be this many milliseconds late.
    Watermark(i64),
    /// The input is `drop_duplicates`, and no aggregate.
    Deduplicate,
    /// Likewise, and a key is remembered only for the watermark's delay.
    DeduplicateWithinWatermark,
}

impl Marker {
    pub fn name(self) -> &'static str {
        match self {
            Self::Watermark(_) => "$watermark",
            Self::Deduplicate => "$deduplicate",
            Self::DeduplicateWithinWatermark => "$deduplicate_within_watermark",
        }
    }

    pub(super) fn of(predicate: &Expr) -> Option<Self> {
        let call = predicate.as_call()?;
        let all = [Self::Watermark(call.details().parse().ok()?), Self::Deduplicate, Self::DeduplicateWithinWatermark];
        all.into_iter().find(|marker| marker.name() == call.name())
    }
}

impl UserFunction for Marker {
    fn aggregates(&self) -> bool {
        false
    }

    fn apply(&self, _: &Context, args: Vec<Expr>) -> Result<Expr> {
        let is_time = |time: &&Expr| *time.data_type() == DataType::Timestamp || is_window(time.data_type());
        if let Some(time) = args.iter().find(|time| !is_time(time) || time.as_column().is_none()) {
            let condition = "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE";
            bail!(condition, "An event time must be a column of timestamps, but {time} is {}.", time.data_type());
        }
        let delay = if let Self::Watermark(delay) = self { *delay } else { 0 };
        let function = Function::native(self.name(), |_, _| Ok(true.into()));
        Ok(function.detail(delay).sees_nulls().total().apply(args, DataType::Boolean))
    }
}
