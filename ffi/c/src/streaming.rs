//! Structured Streaming: sources, and queries that run until they are stopped.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use engine::streaming::{StreamInput, StreamingQuery, Trigger, parse_duration};
use engine::{DataFrame, Result, Session};

use crate::argument::{self, HostData, Text, Texts, hand_over, invalid, required, store};
use crate::error::{SinterError, guard, outcome};
use crate::frame::{SinterDataFrame, derive, usable_frame};
use crate::io::OwnedText;
use crate::session::{SinterSession, usable};
use crate::stream;

/// A stream of the rows that the host pushes, for one query at a time.
pub struct SinterInput(StreamInput, Session);

/// A streaming query that has been started.
pub struct SinterQuery(StreamingQuery, Session);

/// Takes the rows of one batch, in a frame that lasts for the call. An error that it returns ends the query. After a
/// restart from a checkpoint, the last batch may come again, under the same number.
pub type SinterSinkFunction =
    Option<extern "C" fn(data: *mut c_void, rows: &SinterDataFrame, batch: u64) -> Option<Box<SinterError>>>;

/// As `sinter_read`, for the files that appear under `path`; or, with a NULL `path`, for "kafka", "socket" or "rate".
#[unsafe(no_mangle)]
extern "C" fn sinter_read_stream(
    session: Option<&SinterSession>,
    format: Text,
    path: Text,
    schema: Text,
    options: Texts,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    let read = || {
        let mut reader = usable(session)?.read_stream().format(format.get("format")?);
        for [key, value] in options.pairs("options")? {
            reader = reader.option(key, value);
        }
        schema
            .optional("schema")?
            .into_iter()
            .fold(reader, |reader, schema| reader.schema(schema))
            .load(path.optional("path")?)
    };
    guard(|| hand_over(out, || read().map(SinterDataFrame)))
}

/// Makes an input whose columns are `schema`, such as "at TIMESTAMP, word STRING".
#[unsafe(no_mangle)]
extern "C" fn sinter_input_new(
    session: Option<&SinterSession>,
    schema: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterInput>>>>,
) -> Option<Box<SinterError>> {
    let open = || {
        let (session, schema) = (usable(session)?, engine::parse_schema(schema.get("schema")?)?);
        Ok(SinterInput(session.stream_input(&engine::to_arrow_schema(&schema))?, session.clone()))
    };
    guard(|| hand_over(out, open))
}

fn usable_input(input: Option<&SinterInput>) -> Result<&StreamInput> {
    required(input, "input").and_then(|SinterInput(input, session)| session.check_process().map(|()| input))
}

/// The streaming frame of the input's rows.
#[unsafe(no_mangle)]
extern "C" fn sinter_input_frame(
    input: Option<&SinterInput>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    guard(|| hand_over(out, || Ok(SinterDataFrame(usable_input(input)?.frame()))))
}

/// Queues a copy of the stream's rows, and releases the stream, even if the call fails. While the queue is full it waits
/// for the query, and fails if there is none.
#[unsafe(no_mangle)]
extern "C" fn sinter_input_push(
    input: Option<&SinterInput>,
    rows: Option<&mut FFI_ArrowArrayStream>,
) -> Option<Box<SinterError>> {
    let rows = stream::take(rows);
    guard(|| {
        let input = usable_input(input)?;
        stream::read_all(stream::import(required(rows, "rows")?)?)?.iter().try_for_each(|batch| input.push(batch))
    })
}

/// How many rows the query's checkpoint accounts for, over all its runs. After a crash, push again from there.
#[unsafe(no_mangle)]
extern "C" fn sinter_input_acknowledged(
    input: Option<&SinterInput>,
    out: Option<&mut MaybeUninit<u64>>,
) -> Option<Box<SinterError>> {
    guard(|| store(out, 0, || usable_input(input).map(StreamInput::acknowledged)))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_input_free(input: Option<Box<SinterInput>>) {
    argument::free_unless_inherited(input, |input| &input.1);
}

/// Says that no row is more than `delay`, such as "10 minutes", behind the latest time in `column`.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_with_watermark(
    frame: Option<&SinterDataFrame>,
    column: Text,
    delay: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    derive(frame, out, |frame| Ok(frame.with_watermark(column.get("column")?, delay.get("delay")?)))
}

fn parse_trigger(text: &str) -> Result<Trigger> {
    match text.strip_prefix("continuous ") {
        Some(interval) => parse_duration(interval).map(Trigger::Continuous),
        None if text == "available now" => Ok(Trigger::AvailableNow),
        None if text == "once" => Ok(Trigger::Once),
        None => parse_duration(text).map(Trigger::ProcessingTime),
    }
}

/// Starts a streaming frame's query on a thread of its own. `mode` is "append", "update" or "complete". `trigger` is
/// NULL for as soon as there are rows, an interval such as "5 seconds", "continuous " and an interval, "available now"
/// or "once". The list `options` has Spark's keys and values in turn, such as "checkpointLocation" and "path". The rows
/// go to the sink `format`, or to `function` if that is NULL.
#[unsafe(no_mangle)]
extern "C" fn sinter_query_start(
    frame: Option<&SinterDataFrame>,
    mode: Text,
    trigger: Text,
    options: Texts,
    format: Text,
    function: SinterSinkFunction,
    data: *mut c_void,
    release: Option<extern "C" fn(data: *mut c_void)>,
    out: Option<&mut MaybeUninit<Option<Box<SinterQuery>>>>,
) -> Option<Box<SinterError>> {
    let data = HostData { pointer: data, release };
    let start = move || {
        let (frame, trigger) =
            (usable_frame(frame, "frame")?, trigger.optional("trigger")?.map(parse_trigger).transpose()?);
        let writer = frame.write_stream().output_mode(mode.get("mode")?.parse()?).trigger(trigger.unwrap_or_default());
        let writer =
            options.pairs("options")?.into_iter().fold(writer, |writer, [key, value]| writer.option(key, value));
        let (session, format) = (frame.session().clone(), format.optional("format")?);
        let call = move |rows: DataFrame, batch: u64| {
            let data = &data;
            outcome(function.and_then(|function| function(data.pointer, &SinterDataFrame(rows), batch)))
        };
        let writer = match (format, function, trigger) {
            (Some(format), None, _) => writer.format(format),
            (None, Some(_), Some(Trigger::Continuous(_))) => {
                writer.foreach_arrow(move |rows, epoch| call(session.from_arrow(&rows.schema(), &[rows])?, epoch))
            }
            (None, Some(_), _) => writer.foreach_batch(call),
            _ => return Err(invalid("A query takes either a format or a function.")),
        };
        Ok(SinterQuery(writer.start()?, frame.session().clone()))
    };
    guard(|| hand_over(out, start))
}

fn usable_query(query: Option<&SinterQuery>) -> Result<&StreamingQuery> {
    required(query, "query").and_then(|SinterQuery(query, session)| session.check_process().map(|()| query))
}

/// Waits until all that the sources hold has reached the sink. If the query has failed, returns its error.
#[unsafe(no_mangle)]
extern "C" fn sinter_query_process_all(query: Option<&SinterQuery>) -> Option<Box<SinterError>> {
    guard(|| usable_query(query)?.process_all_available())
}

/// Waits for the query to end, without limit if `milliseconds` is negative, and stores whether it has. If the query has
/// failed, returns its error.
#[unsafe(no_mangle)]
extern "C" fn sinter_query_await(
    query: Option<&SinterQuery>,
    milliseconds: i64,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<SinterError>> {
    let limit = milliseconds.try_into().ok().map(Duration::from_millis);
    guard(|| store(out, false, || usable_query(query)?.await_termination(limit)))
}

/// The last batch's progress in Spark's JSON, or "null" before the first, as text for `sinter_text_free`.
#[unsafe(no_mangle)]
extern "C" fn sinter_query_progress(
    query: Option<&SinterQuery>,
    out: Option<&mut MaybeUninit<OwnedText>>,
) -> Option<Box<SinterError>> {
    OwnedText::store(out, || Ok(usable_query(query)?.last_progress().map_or("null".into(), |progress| progress.json())))
}

/// Cancels the batch that is running, and waits for the query to end.
#[unsafe(no_mangle)]
extern "C" fn sinter_query_stop(query: Option<&SinterQuery>) -> Option<Box<SinterError>> {
    guard(|| usable_query(query).map(StreamingQuery::stop))
}

/// Stops the query first.
#[unsafe(no_mangle)]
extern "C" fn sinter_query_free(query: Option<Box<SinterQuery>>) {
    sinter_query_stop(query.as_deref());
    argument::free_unless_inherited(query, |query| &query.1);
}
