//! Each stateful operator in each mode gives what Apache Spark gave, batch by batch.

use std::collections::HashMap;

use sinter::jiff::Timestamp;
use sinter::streaming::{GroupState, GroupStateTimeout, OutputMode, Progress};
use sinter::{DataFrame, Result, Session};

use crate::support::{Batches, Home, session};

type Event = (Option<Timestamp>, String, Option<String>, Option<i32>);

fn files() -> impl Iterator<Item = (String, String)> {
    let lines = include_str!("events.txt").lines().filter(|line| !line.starts_with('#'));
    lines.enumerate().map(|(number, events)| (format!("{number}.csv"), events.replace(", ", "\n")))
}

/// Counts a key's rows, until the watermark has passed the last of them.
fn totals(key: Option<String>, rows: Vec<Event>, state: &mut GroupState<usize>) -> Result<[String; 1]> {
    let (key, count) = (key.unwrap_or_default(), state.remove().unwrap_or(0) + rows.len());
    if state.has_timed_out() {
        return Ok([format!("{key} ended with {count}")]);
    }
    state.update(count);
    let times = rows.iter().filter_map(|row| row.0).map(Timestamp::as_millisecond);
    state.set_timeout_timestamp(times.chain(state.watermark()).max().unwrap())?;
    Ok([format!("{key} has {count}")])
}

fn frame(session: &Session, home: &Home, lines: &[&str]) -> Result<DataFrame> {
    let reader = session.read_stream().format("csv").schema("t BIGINT, side STRING, k STRING, v INT");
    let events = reader.option("sep", " ").option("nullValue", "-").load(Some(&home.path("input")))?;
    events.select_expr(["timestamp_seconds(t) t", "side", "k", "v"]).create_or_replace_temp_view("events")?;
    let (views, query) = lines.split_at(lines.iter().take_while(|line| line.contains(" | ")).count());
    for view in views {
        let ((name, operation), sql) =
            view.split_once(" | ").map(|(head, sql)| (head.split_once(": ").unwrap(), sql)).unwrap();
        let rows = session.sql(sql)?;
        match operation.split_once(' ').unwrap() {
            ("watermark", delay) => rows.with_watermark(&rows.columns()?[0], delay),
            ("distinct", keys) => rows.drop_duplicates(keys.split(',')),
            ("within", keys) => rows.drop_duplicates_within_watermark(keys.split(',')),
            (_, mode) => {
                let groups = rows.as_dataset::<Event>()?.group_by_key(|row| row.2.clone());
                groups.flat_map_groups_with_state(mode.parse()?, GroupStateTimeout::EventTime, totals)?.frame()
            }
        }
        .create_or_replace_temp_view(name)?;
    }
    session.sql(&query.join("\n"))
}

fn answers(lines: &[&str], restarts: bool) -> Result<Vec<String>> {
    let (session, home, batches) = (session(), Home::new(), Batches::default());
    let mode: OutputMode = lines[0].rsplit(' ').next().unwrap().parse()?;
    let writer = || frame(&session, &home, &lines[1..]).map(|frame| batches.of(&frame).output_mode(mode));
    let (running, mut reports) = ((!restarts).then(|| home.start(writer()?)).transpose()?, Vec::new());
    for (name, events) in files() {
        home.add(&name, &events);
        match &running {
            Some(query) => query.process_all_available()?,
            None => reports.extend(home.run(writer()?)?.recent_progress()),
        }
    }
    session.streams().stop_all();
    reports.extend(running.iter().flat_map(|query| query.recent_progress()));
    let rows: HashMap<_, _> = batches.take().into_iter().collect();
    let line = |batch: &Progress| {
        let watermark =
            batch.event_time.get("watermark").map_or(0, |time| time.parse::<Timestamp>().unwrap().as_second());
        let state = batch
            .state_operators
            .iter()
            .map(|own| format!(" {}/{}", own.num_rows_total, own.num_rows_dropped_by_watermark));
        let line = format!(
            "> {} at {watermark}{}: {}",
            batch.batch_id,
            state.collect::<String>(),
            rows[&batch.batch_id].join("; ")
        );
        line.trim_end().to_string()
    };
    Ok(reports.iter().map(line).collect())
}

fn check(restarts: bool) {
    let mut differences = String::new();
    for scenario in include_str!("scenarios.txt").split("\n\n").skip(1) {
        let (expected, lines): (Vec<_>, Vec<_>) = scenario.lines().partition(|line| line.starts_with("> "));
        match answers(&lines, restarts) {
            Ok(ours) if ours == expected => {}
            Err(error) if expected == ["> refused"] && error.condition().contains("STREAMING") => {}
            Ok(ours) => differences += &format!("{scenario}\nbut Sinter gave\n{}\n\n", ours.join("\n")),
            Err(error) => differences += &format!("{scenario}\nbut Sinter gave {error}\n\n"),
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn batches_are_as_in_spark() {
    check(false);
}

#[test]
fn restarts_change_no_batch() {
    check(true);
}
