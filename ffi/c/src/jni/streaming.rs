//! Requests about streaming queries. Reports travel as Spark's JSON.

use std::sync::Arc;
use std::time::Duration;

use engine::DataFrame;
use engine::streaming::{GroupFunction, GroupState, GroupStateSpec, GroupStateTimeout, StreamingQuery, Trigger};
use sinter_core::{DataType, Result};

use super::vm::{Action, Global};
use super::wire::{Bytes, Reader, Write, malformed};
use super::{Caller, Reply, handles};

struct JavaGroups(Global);

// SAFETY: `GroupStates` writes each row with the encoder of the output's schema.
unsafe impl GroupFunction for JavaGroups {
    fn call(
        &self,
        key: &[u8],
        rows: &[&[u8]],
        state: &mut GroupState<Vec<u8>>,
        output: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let facts =
            (state.has_timed_out(), state.processing_time(), state.watermark(), state.get().map(|old| Bytes(old)));
        let rows: Vec<_> = rows.iter().copied().map(Bytes).collect();
        let reply = self.0.call_for_bytes(Action::Apply, Some(&(Bytes(key), rows, facts).encoded()))?;
        Reader::plain(&reply).tuple(|reply| {
            sinter_storage::unsafe_rows::each_row(reply.bytes()?).for_each(output);
            match reply.optional(Reader::bytes)? {
                Some(value) => state.update(value.to_vec()),
                None => drop(state.remove()),
            }
            reply
                .optional(Reader::count)?
                .map_or(Ok(()), |span| state.set_timeout_duration(Duration::from_millis(span as u64)))?;
            reply.optional(Reader::int)?.map_or(Ok(()), |time| state.set_timeout_timestamp(time))
        })
    }
}

pub fn with_state(frame: &DataFrame, args: &mut Reader<'_>) -> Result<DataFrame> {
    let (output, mode) = (args.schema()?, args.text()?.parse()?);
    let timeout = match args.text()? {
        "ProcessingTimeTimeout" => GroupStateTimeout::ProcessingTime,
        "EventTimeTimeout" => GroupStateTimeout::EventTime,
        _ => GroupStateTimeout::NoTimeout,
    };
    let (is_map, function) = (args.flag()?, Arc::new(JavaGroups(args.object()?)));
    Ok(frame.flat_map_groups_with_state(GroupStateSpec { keys: 1, output, mode, timeout, is_map, function }))
}

fn millis(args: &mut Reader<'_>) -> Result<Duration> {
    Ok(Duration::from_millis(args.count()? as u64))
}

fn start(caller: &Caller, args: &mut Reader<'_>) -> Result<StreamingQuery> {
    let mut writer = args.handle::<DataFrame>()?.write_stream().format(args.text()?).output_mode(args.text()?.parse()?);
    writer = args.options()?.into_iter().fold(writer, |writer, (key, value)| writer.option(key, value));
    writer = args.optional(Reader::text)?.into_iter().fold(writer, |writer, name| writer.query_name(name));
    writer = writer.partition_by(args.list(Reader::text)?).trigger(match (args.text()?, millis(args)?) {
        ("AvailableNow", _) => Trigger::AvailableNow,
        ("Once", _) => Trigger::Once,
        ("Continuous", interval) => Trigger::Continuous(interval),
        (_, interval) => Trigger::ProcessingTime(interval),
    });
    if let Some(callback) = args.optional(Reader::object)? {
        let session = caller.id;
        writer = writer.foreach_batch(move |batch: DataFrame, epoch| {
            let facts = (DataType::Struct(batch.schema()?), handles::insert(Some(session), batch)?, epoch as i64);
            callback.call(Action::Apply, Some(&facts.encoded())).map(drop)
        });
    }
    writer.start()
}

pub fn serve(caller: &Caller, operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    let streams = caller.session.streams();
    Ok(match operation {
        "read" => {
            let mut reader = caller.session.read_stream().format(args.text()?);
            reader = args.options()?.into_iter().fold(reader, |reader, (key, value)| reader.option(key, value));
            reader = args.optional(Reader::text)?.into_iter().fold(reader, |reader, schema| reader.schema(schema));
            caller.frame(reader.load(args.optional(Reader::text)?)?)?
        }
        "start" => {
            let query = start(caller, args)?;
            Reply::of((handles::insert(Some(caller.id), query.clone())?, query.id(), query.run_id()))
        }
        "listen" => {
            let callback = args.object()?;
            streams.add_listener(move |event| drop(callback.call(Action::Apply, Some(event.json().as_bytes()))));
            Reply::Nothing
        }
        "stopAll" => Reply::after(|| streams.stop_all()),
        _ => ask(operation, &*args.handle()?, args)?,
    })
}

fn ask(operation: &str, query: &StreamingQuery, args: &mut Reader<'_>) -> Result<Reply> {
    Ok(match operation {
        "isActive" => Reply::of(query.is_active()),
        "status" => Reply::of(query.status().json()),
        "lastProgress" => Reply::of(query.last_progress().map(|progress| progress.json())),
        "recentProgress" => {
            Reply::of(query.recent_progress().iter().map(|progress| progress.json()).collect::<Vec<_>>())
        }
        "explain" => Reply::of(query.explain()),
        "stop" => Reply::after(|| query.stop()),
        "await" => Reply::of(query.await_termination(Some(millis(args)?))?),
        "processAll" => query.process_all_available()?.into(),
        _ => return Err(malformed()),
    })
}
