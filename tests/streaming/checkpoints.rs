//! What a checkpoint keeps, and what it refuses.

use std::fs;
use std::sync::mpsc;

use sinter::functions::{col, count, expr};
use sinter::streaming::{GroupState, GroupStateTimeout, OutputMode, QueryEvent, StreamInput};
use sinter::{DataFrame, Error, Session};

use crate::support::{Batches, Home, condition, lines, number_input, numbers, scale, session};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/streaming/checkpoint-1.log");

/// Has each kind of state.
fn everything(session: &Session, input: &StreamInput) -> DataFrame {
    let events = input
        .frame()
        .select_expr(["timestamp_seconds(n) t", "concat('k', n % 2) k", "n"])
        .with_watermark("t", "5 seconds");
    events.create_or_replace_temp_view("e").unwrap();
    events.drop_duplicates(["t"]).create_or_replace_temp_view("d").unwrap();
    events.drop_duplicates_within_watermark(["k"]).create_or_replace_temp_view("w").unwrap();
    let total = |_: bool, rows: Vec<(i64,)>, state: &mut GroupState<i64>| {
        let total = state.remove().unwrap_or(0) + rows.iter().map(|row| row.0).sum::<i64>();
        state.update(total);
        Ok([total])
    };
    let groups = events.select(["n"]).as_dataset().unwrap().group_by_key(|_| true);
    groups
        .flat_map_groups_with_state(OutputMode::Append, GroupStateTimeout::NoTimeout, total)
        .unwrap()
        .create_or_replace_temp_view("g")
        .unwrap();
    let sql = "SELECT concat_ws(' ', 'window', count(*), sum(n), min(k), avg(n), first(n)) FROM d GROUP BY window(t, '20 seconds')
        UNION ALL SELECT concat_ws(' ', 'session', k, count(*)) FROM e GROUP BY k, session_window(t, '3 seconds')
        UNION ALL SELECT concat_ws(' ', 'pair', a.n, b.n) FROM e a LEFT JOIN e b
            ON a.k = b.k AND b.t > a.t AND b.t < a.t + INTERVAL 3 SECONDS
        UNION ALL SELECT concat('first ', n) FROM w UNION ALL SELECT concat('total ', value) FROM g
        UNION ALL (SELECT concat('early ', n) FROM e LIMIT 4)";
    session.sql(sql).unwrap()
}

/// Commits two batches, and logs a third that the sink fails.
fn write_unfinished_checkpoint(home: &Home) {
    let session = session();
    let input = number_input(&session);
    let sink = |_, batch| if batch < 2 { Ok(()) } else { Err(Error::internal("the sink is down")) };
    let query = home.start(everything(&session, &input).write_stream().foreach_batch(sink)).unwrap();
    input.push(&numbers([101, 102, 104])).unwrap();
    query.process_all_available().unwrap();
    input.push(&numbers([104, 106])).unwrap();
    assert_eq!(condition(query.process_all_available()), "STREAM_FAILED");
    assert_eq!(input.acknowledged(), 5);
}

fn resume(home: &Home) -> sinter::Result<Vec<String>> {
    let (session, batches) = (session(), Batches::default());
    let input = number_input(&session);
    input.push(&numbers([200]))?;
    home.run(batches.of(&everything(&session, &input)))?;
    Ok(batches.take().iter().map(|(batch, rows)| format!("{batch}: {}", rows.join(", "))).collect())
}

const RESUMED: [&str; 3] = [
    "2: early 104, pair 102 104, pair 104 106, pair 104 106, total 517",
    "3: total 717",
    "4: pair 101, pair 106, session k0 4, session k1 1, window 4 413 k0 103.25 101",
];

#[test]
fn a_checkpoint_of_the_first_version_resumes() {
    let home = Home::new();
    fs::create_dir(home.path("checkpoint")).unwrap();
    fs::copy(FIXTURE, home.path("checkpoint/log")).unwrap();
    assert_eq!(resume(&home).unwrap(), RESUMED);
}

#[test]
fn any_damaged_byte_is_noticed() {
    let home = Home::new();
    write_unfinished_checkpoint(&home);
    let log = fs::read(home.path("checkpoint/log")).unwrap();
    for at in (0..log.len()).step_by(scale("SINTER_FAULT_STRIDE", 97) as usize).chain([log.len() - 1]) {
        let mut damaged = log.clone();
        damaged[at] ^= 4;
        fs::write(home.path("checkpoint/log"), &damaged).unwrap();
        let error = resume(&home).unwrap_err();
        assert!(
            error.message().starts_with("The checkpoint is damaged")
                && error.message().contains(&home.path("checkpoint")),
            "{error}"
        );
        assert_eq!(fs::read(home.path("checkpoint/log")).unwrap(), damaged);
    }
    fs::write(home.path("checkpoint/log"), log).unwrap();
    assert_eq!(resume(&home).unwrap(), RESUMED);
}

#[test]
fn a_changed_query_is_told_what_changed() {
    let (session, home) = (session(), Home::new());
    let words = home.csv(&session, "word STRING, n INT");
    let run = |frame: DataFrame| home.run(frame.write_stream().output_mode(OutputMode::Update).format("noop"));
    let id = run(words.group_by(["word"]).count()).unwrap().id().to_string();
    assert_eq!(run(words.filter("n > 1").group_by(["word"]).count().select(["count"])).unwrap().id(), id);
    assert_eq!(
        run(words.group_by(["n"]).count()).map(drop).unwrap_err().message(),
        "The query has changed since its checkpoint: stateful operator 1 was an aggregation by (string) keeping \
         (count bigint), but is an aggregation by (int) keeping (count bigint)."
    );
    assert_eq!(condition(run(words.clone())), "STATE_STORE_SCHEMA_NOT_COMPATIBLE");
    let other = Home::new();
    assert_eq!(
        condition(run(other.csv(&session, "word STRING").group_by(["word"]).count())),
        "STREAMING_SOURCES_NOT_MATCH_CHECKPOINT"
    );
}

#[test]
fn two_queries_share_neither_a_checkpoint_nor_an_output() {
    let (home, other) = (Home::new(), Home::new());
    home.add("a", "1");
    let writer = || home.csv(&session(), "n INT").write_stream().option("path", home.path("output"));
    let query = home.start(writer()).unwrap();
    assert_eq!(condition(home.start(writer().format("noop"))), "CONCURRENT_STREAM_LOG_UPDATE");
    assert_eq!(condition(other.start(writer())), "CONCURRENT_STREAM_LOG_UPDATE");
    query.process_all_available().unwrap();
    query.stop();
    assert_eq!(condition(other.start(writer())), "STREAMING_OUTPUT_NOT_MATCH_CHECKPOINT");
    assert_eq!(condition(home.start(writer().format("memory").query_name("rows"))), "UNSUPPORTED_STREAMING_OPERATION");
    home.run(writer()).unwrap();
    assert_eq!(lines(&session().read().parquet(home.path("output")).unwrap()).unwrap(), ["1"]);
}

#[test]
fn state_outgrows_memory() {
    let home = Home::new();
    let run = |values: std::ops::Range<i64>| {
        let (session, batches) = (session(), Batches::default());
        session.set("sinter.memory.limit", "8m").unwrap();
        let input = number_input(&session);
        let keys =
            input.frame().select_expr(["n", "repeat(string(n), 500) key"]).drop_duplicates(["key"]).select(["n"]);
        let query = home.start(batches.of(&keys)).unwrap();
        for first in values.step_by(250) {
            input.push(&numbers(first..first + 250)).and_then(|()| query.process_all_available()).unwrap();
        }
        query.stop();
        (batches.rows().len(), query.last_progress().unwrap().state_operators[0].memory_used_bytes >> 20)
    };
    assert_eq!(run(1000..6000), (5000, 9));
    assert_eq!(run(5500..6500), (500, 10));
}

#[test]
fn state_on_disk_is_joined_and_evicted() {
    let (session, batches) = (session(), Batches::default());
    session.set("sinter.memory.limit", "16m").unwrap();
    let input = number_input(&session);
    let events = input.frame().select_expr(["n", "timestamp_seconds(n + 1) t", "repeat('x', 2000) padding"]);
    events.with_watermark("t", "1 hour").create_temp_view("e").unwrap();
    let sql =
        "SELECT b.n IS NULL FROM e a LEFT JOIN e b ON a.n + 1000 = b.n AND b.t > a.t AND b.t < a.t + INTERVAL 1 HOUR";
    let query = batches.of(&session.sql(sql).unwrap()).start().unwrap();
    for values in (0..16).map(|step| 100 * step..100 * step + 100).chain(std::iter::once(99_000..99_001)) {
        input.push(&numbers(values)).and_then(|()| query.process_all_available()).unwrap();
    }
    query.stop();
    let (states, rows) = (query.recent_progress().into_iter().flat_map(|batch| batch.state_operators), batches.rows());
    assert!(states.map(|state| state.memory_used_bytes).max() > Some(5 << 20));
    assert_eq!(["false", "true"].map(|kind| rows.iter().filter(|row| *row == kind).count()), [600, 1000]);
    assert_eq!(query.last_progress().unwrap().state_operators[0].num_rows_total, 2);
}

#[test]
fn memory_and_the_checkpoint_stay_flat() {
    let (session, home, (sender, sizes)) = (session(), Home::new(), mpsc::sync_channel(0));
    let (batches, log, watched) =
        (scale("SINTER_STREAM_BATCHES", 400) as usize, home.path("checkpoint/log"), session.clone());
    let listener = session.streams().add_listener(move |event| {
        if let QueryEvent::Progress(_) = event {
            sender.send([watched.memory_used() as u64, fs::metadata(&log).unwrap().len()]).ok();
        }
    });
    let rows = session.read_stream().format("rate-micro-batch").option("rowsPerBatch", 20).load(None).unwrap();
    let keys = [expr("window(timestamp, '3 seconds')"), expr("repeat(string(value % 20), 200)")];
    let counts = rows.with_watermark("timestamp", "2 seconds").group_by(keys).agg([count(col("value"))]);
    let query = home.start(counts.write_stream().format("noop")).unwrap();
    let sizes: Vec<_> = sizes.into_iter().take(batches).collect();
    query.stop();
    session.streams().remove_listener(listener);
    for at in [0, 1] {
        let [early, late] =
            [&sizes[..200], &sizes[200..]].map(|sizes| sizes.iter().map(|size| size[at]).max().unwrap());
        assert!(late <= early + early / 4, "{early} bytes became {late}");
    }
}
