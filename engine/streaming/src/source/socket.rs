//! Lines from a TCP server, which are queued and logged as pushed rows are.

use std::sync::Arc;
use std::time::Duration;

use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{DataType, Datum, Field, Options, Result, Schema};

use super::lines::Lines;
use super::push::{Inlet, Pushed};
use super::{Source, Step};
use crate::Stream;
use crate::rows::TableBuilder;

struct Socket {
    lines: Lines,
    queue: Pushed,
    has_end: bool,
    budget: Budget,
    patience: Duration,
}

pub(super) fn stream(options: &Options) -> Result<Stream> {
    let host = options.required("host")?.to_string();
    let port: u16 = options.required("port")?.trim().parse().map_err(|_| options.invalid("port", "a port's number"))?;
    let time = options.flag("includeTimestamp", false)?.then(|| Field::new("timestamp", DataType::Timestamp, true));
    let schema: Schema = [Field::new("value", DataType::String, true)].into_iter().chain(time).collect();
    let description = format!("TextSocket{}", crate::rows::describe_types(&schema));
    Ok(Stream::of_source(description, schema.clone(), move |attachment| {
        Ok(Socket {
            lines: Lines::connect(&host, port)?,
            queue: Pushed::new(&Inlet::new(schema.clone()), attachment)?,
            has_end: false,
            budget: attachment.runtime.budget.clone(),
            patience: attachment.polling_delay(),
        })
    }))
}

impl Socket {
    /// While the queue is full, TCP holds the sender back.
    fn receive(&mut self) -> Result<()> {
        let inlet = &self.queue.inlet;
        if self.has_end || inlet.is_full() {
            return Ok(());
        }
        let (mut table, time) = (TableBuilder::new(inlet.schema(), &self.budget), Datum::Int(crate::now() * 1000));
        self.lines.take()?.iter().try_for_each(|line| table.push([Datum::Bytes(line.as_bytes()), time]))?;
        table.into_batches()?.into_iter().for_each(|batch| inlet.enqueue(batch));
        Ok(())
    }
}

impl Source for Socket {
    fn fix_end(&mut self) -> Result<()> {
        self.receive().map(|()| self.has_end = true)
    }

    fn next(&mut self, heeds_limits: bool) -> Result<Option<Step>> {
        self.receive().and_then(|()| self.queue.next(heeds_limits))
    }

    fn logged(&mut self, step: &Step) -> Result<()> {
        self.queue.logged(step)
    }

    fn read(&mut self, step: &Step) -> Result<Arc<dyn Table>> {
        self.queue.read(step)
    }

    fn advance(&mut self, step: &Step) -> Result<()> {
        self.queue.advance(step)
    }

    fn position(&self) -> Result<Step> {
        self.queue.position()
    }

    fn offset(&self) -> serde_json::Value {
        self.queue.offset()
    }

    fn patience(&self) -> Duration {
        self.patience
    }
}
