//! Starting a streaming query.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use sinter_catalyst::ast::quote_path;
use sinter_core::{Error, Options, Result, Schema, bail};
use sinter_exec::Runtime;
use sinter_storage::{Destination, MemoryTable, arrow, local_path};
use sinter_streaming::sink::{FileSink, KafkaSink, MemorySink, Sink};
use sinter_streaming::{Job, OutputMode, StreamingQuery, Trigger};

use super::sinks::{Calling, ForeachWriter, RowSink, console};
use crate::DataFrame;
use crate::catalog::Resolver;

type Callback<T> = Box<dyn FnMut(T, u64) -> Result<()> + Send>;

#[must_use = "a query runs only when it is started"]
pub struct DataStreamWriter {
    frame: DataFrame,
    target: Target,
    options: Options,
    mode: OutputMode,
    trigger: Trigger,
    partition_by: Vec<String>,
}

enum Target {
    Format(String),
    Frames(Callback<DataFrame>),
    Arrow(Callback<RecordBatch>),
    Rows(Box<dyn ForeachWriter>),
}

impl DataStreamWriter {
    pub(super) fn new(frame: &DataFrame) -> Self {
        let (target, frame) = (Target::Format(frame.session().environment().default_format()), frame.clone());
        let (options, mode, trigger, partition_by) = Default::default();
        Self { frame, target, options, mode, trigger, partition_by }
    }

    /// A format of files, or `kafka`, `memory`, `console` or `noop`.
    pub fn format(self, format: &str) -> Self {
        Self { target: Target::Format(format.to_lowercase()), ..self }
    }

    /// Such as `checkpointLocation`, or the `path` of files.
    pub fn option(mut self, key: &str, value: impl ToString) -> Self {
        self.options.set(key, value.to_string());
        self
    }

    pub fn output_mode(self, mode: OutputMode) -> Self {
        Self { mode, ..self }
    }

    pub fn trigger(self, trigger: Trigger) -> Self {
        Self { trigger, ..self }
    }

    /// No two active queries share a name. The memory sink's view has it too.
    pub fn query_name(self, name: &str) -> Self {
        self.option("queryName", name)
    }

    pub fn partition_by(self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { partition_by: columns.into_iter().map(|name| name.as_ref().into()).collect(), ..self }
    }

    /// Calls `function` with each batch's rows and number. After a crash, the last batch may come again.
    pub fn foreach_batch(self, function: impl FnMut(DataFrame, u64) -> Result<()> + Send + 'static) -> Self {
        Self { target: Target::Frames(Box::new(function)), ..self }
    }

    /// Calls `function` with some rows at a time, and the number of their batch or epoch.
    pub fn foreach_arrow(self, function: impl FnMut(RecordBatch, u64) -> Result<()> + Send + 'static) -> Self {
        Self { target: Target::Arrow(Box::new(function)), ..self }
    }

    pub fn foreach(self, writer: impl ForeachWriter) -> Self {
        Self { target: Target::Rows(Box::new(writer)), ..self }
    }

    /// Fails here if the query cannot run or does not fit its checkpoint. Later errors come from the query's handle.
    pub fn start(self) -> Result<StreamingQuery> {
        Error::catch(|| self.start_job())
    }

    fn start_job(self) -> Result<StreamingQuery> {
        let (session, mode, trigger) = (self.frame.session().clone(), self.mode, self.trigger);
        let environment = session.environment();
        let (analysis, runtime) = (self.frame.analysis()?, environment.streaming_runtime());
        let analyzed = Resolver::new(session.catalog(), &environment).analyze(&self.frame.plan()?)?;
        if !sinter_streaming::is_streaming(&analyzed.query) {
            bail!("WRITE_STREAM_NOT_ALLOWED", "`writeStream` can be called only on a streaming DataFrame.");
        }
        let (name, checkpoint) = (self.options.get("queryName").map(String::from), self.checkpoint(&runtime)?);
        let (sink, view): (Box<dyn Sink>, _) = match (&self.target, &name) {
            (Target::Format(format), Some(name)) if format == "memory" => {
                let sink = MemorySink::new(analyzed.schema.clone(), mode, &runtime.budget);
                let view = (DataFrame::of_table(&session, sink.table()), quote_path(&[name.as_str().into()]));
                (Box::new(sink), Some(view))
            }
            _ => (self.into_sink(analyzed.schema.clone(), &runtime, checkpoint.is_some())?, None),
        };
        let job = Job { analysis, context: analyzed.context, runtime, mode, trigger, sink, name, checkpoint };
        let query = job.start(session.streams())?;
        view.map_or(Ok(()), |(rows, name)| rows.create_or_replace_temp_view(&name)).inspect_err(|_| query.stop())?;
        Ok(query)
    }

    fn checkpoint(&self, runtime: &Runtime) -> Result<Option<PathBuf>> {
        if let Some(folder) = self.options.get("checkpointLocation") {
            return local_path(folder).map(Some);
        }
        let Some(root) = runtime.settings.get("spark.sql.streaming.checkpointLocation") else { return Ok(None) };
        match self.options.get("queryName") {
            Some(name) if name.contains('/') || name.trim_matches('.').is_empty() => {
                Err(self.options.invalid("queryName", "the name of a folder"))
            }
            name => {
                Ok(Some(local_path(&root)?.join(name.map_or_else(sinter_streaming::new_id, |name| Ok(name.into()))?)))
            }
        }
    }

    fn into_sink(self, schema: Schema, runtime: &Runtime, has_checkpoint: bool) -> Result<Box<dyn Sink>> {
        let (session, is_continuous) = (self.frame.session().clone(), matches!(self.trigger, Trigger::Continuous(_)));
        let frames = |name, schema: Schema, mut function: Callback<DataFrame>| -> Box<dyn Sink> {
            let frame = move |rows| DataFrame::of_rows(&session, MemoryTable::new(schema.clone(), rows));
            Box::new(Calling(name, move |batch, rows| function(frame(rows), batch)))
        };
        let refused =
            |what| Error::new("UNSUPPORTED_STREAMING_OPERATION", format!("Continuous processing cannot {what}."));
        let format = match self.target {
            Target::Frames(_) if is_continuous => return Err(refused("call `foreachBatch`")),
            Target::Frames(function) => return Ok(frames("ForeachBatchSink", schema, function)),
            Target::Arrow(mut function) => {
                let types = arrow::to_arrow_schema(&schema);
                return Ok(Box::new(Calling("ForeachArrowSink", move |batch, rows: Vec<_>| {
                    rows.iter().try_for_each(|rows| function(arrow::to_record_batch(rows, &schema, &types)?, batch))
                })));
            }
            Target::Rows(writer) => {
                return Ok(Box::new(RowSink {
                    writer,
                    schema,
                    zone: runtime.settings.time_zone.clone(),
                    wants_rows: None,
                }));
            }
            Target::Format(format) => format,
        };
        Ok(match format.as_str() {
            "console" => frames("ConsoleSink", schema, Box::new(console(&self.options)?)),
            "noop" => Box::new(Calling("NoopSink", |_, _| Ok(()))),
            "memory" => bail!("INVALID_OPTIONS", "The memory sink needs a `queryName`, which names its view."),
            _ if !has_checkpoint => {
                bail!("INVALID_OPTIONS", "Writing a stream as {format} needs a `checkpointLocation`.")
            }
            "kafka" => Box::new(KafkaSink::new(&self.options, schema, runtime)?),
            _ if is_continuous => return Err(refused("write files")),
            _ if self.mode != OutputMode::Append => {
                bail!("STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE", "Files can be written only in append mode.")
            }
            _ => {
                let Some(path) = self.options.get("path").map(String::from) else {
                    bail!("INVALID_OPTIONS", "Writing a stream as {format} needs a `path`.")
                };
                let (options, partition_by) = (self.options, self.partition_by);
                let destination = Destination { format, path, options, partition_by, ..Destination::default() };
                Box::new(FileSink::new(destination, schema, runtime)?)
            }
        })
    }
}
