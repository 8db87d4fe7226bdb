//! Sources, sinks, triggers, and the life of a query.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use sinter::streaming::{ForeachWriter, GroupState, GroupStateTimeout, OutputMode, QueryEvent, Trigger};
use sinter::{Error, Result, Row};

use crate::support::{Batches, Home, condition, eventually, lines, number_input, numbers, session};

#[test]
fn streams_and_tables_are_not_mistaken_for_each_other() {
    let session = session();
    let (stream, table) = (number_input(&session).frame(), session.range(0..3).unwrap());
    assert!(stream.filter("n > 1").is_streaming() && !table.is_streaming());
    assert_eq!(condition(stream.collect()), "UNSUPPORTED_STREAMING_OPERATION");
    assert_eq!(condition(table.write_stream().format("noop").start()), "WRITE_STREAM_NOT_ALLOWED");
    assert_eq!(condition(stream.with_watermark("n", "1 second").schema()), "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE");
    let times = table.select_expr(["timestamp_seconds(id) t"]);
    assert_eq!(times.with_watermark("t", "1 second").count().unwrap(), 3);
    assert_eq!(condition(times.with_watermark("t", "-1 second").schema()), "CANNOT_PARSE_INTERVAL");
    assert_eq!(condition(stream.write_stream().format("csv").start()), "INVALID_OPTIONS");
}

#[test]
fn files_are_read_once_in_order_with_their_folders_values() {
    let (session, home, batches) = (session(), Home::new(), Batches::default());
    let reader = session.read_stream().format("json").schema("day INT, word STRING").option("maxFilesPerTrigger", 2);
    let words = reader.load(Some(&home.path("input"))).unwrap();
    for (name, word) in [("day=1/a", "one"), ("day=1/_b", "hidden"), ("day=2/c", "two"), ("day=3/d", "three")] {
        home.add(name, &format!(r#"{{"word": "{word}"}}"#));
    }
    for _ in 0..2 {
        home.run(batches.of(&words)).unwrap();
    }
    assert_eq!(batches.take(), [(0, vec!["1 one".into(), "2 two".into()]), (1, vec!["3 three".into()])]);
}

#[test]
fn a_malformed_record_stops_the_query_and_is_not_skipped() {
    let (session, home, batches) = (session(), Home::new(), Batches::default());
    let rows = |mode| {
        session
            .read_stream()
            .format("csv")
            .schema("n INT")
            .option("mode", mode)
            .load(Some(&home.path("input")))
            .unwrap()
    };
    home.add("bad.csv", "1\nx\n");
    for _ in 0..2 {
        let error = home.run(batches.of(&rows("FAILFAST"))).map(drop).unwrap_err();
        assert!(error.message().contains("bad.csv"), "{error}");
    }
    home.run(batches.of(&rows("PERMISSIVE"))).unwrap();
    assert_eq!(batches.rows(), ["-", "1"]);
}

#[test]
fn one_query_reads_what_another_writes() {
    let (session, home, batches) = (session(), Home::new(), Batches::default());
    let input = number_input(&session);
    let writing = home.start(input.frame().write_stream().format("json").option("path", home.path("input"))).unwrap();
    let written = session.read_stream().format("json").schema("n BIGINT").load(Some(&home.path("input"))).unwrap();
    let reading = batches.of(&written).start().unwrap();
    for n in 0..3 {
        input
            .push(&numbers([n]))
            .and_then(|()| writing.process_all_available())
            .and_then(|()| reading.process_all_available())
            .unwrap();
    }
    session.streams().stop_all();
    assert_eq!(batches.rows(), ["0", "1", "2"]);
}

#[test]
fn a_socket_gives_whole_lines() {
    let (server, batches) = (TcpListener::bind("127.0.0.1:0").unwrap(), Batches::default());
    let reader = session().read_stream().format("socket").option("host", "127.0.0.1");
    let text = reader.option("port", server.local_addr().unwrap().port()).load(None).unwrap();
    let query = batches.of(&text).start().unwrap();
    let (mut client, _) = server.accept().unwrap();
    client.write_all(b"a\r\nb").unwrap();
    eventually(|| batches.rows() == ["a"]);
    client.write_all(b"c\nd\xff").unwrap();
    drop((client, server));
    eventually(|| batches.rows() == ["a", "bc", "d\u{fffd}"]);
    query.stop();
}

#[test]
fn each_batch_has_its_own_time_and_random_numbers() {
    let session = session();
    for column in ["unix_micros(current_timestamp())", "uuid()", "rand(1)"] {
        let (input, batches) = (number_input(&session), Batches::default());
        let query = batches
            .of(&input.frame().select_expr([column]))
            .trigger(Trigger::ProcessingTime(Duration::from_millis(5)))
            .start()
            .unwrap();
        (0..3).try_for_each(|n| input.push(&numbers([n])).and_then(|()| query.process_all_available())).unwrap();
        query.stop();
        assert_eq!(BTreeSet::from_iter(batches.rows()).len(), 3, "{column}");
    }
}

#[test]
fn common_tables_and_subqueries_read_streams() {
    let (session, batches) = (session(), Batches::default());
    let input = number_input(&session);
    input.frame().create_temp_view("s").unwrap();
    let sql = "WITH small AS (SELECT n FROM s WHERE n IN (SELECT id FROM range(3)))
        SELECT sum(n) + (SELECT max(id) FROM range(101)) FROM (SELECT * FROM small UNION ALL SELECT * FROM small)";
    let query = batches.of(&session.sql(sql).unwrap()).output_mode(OutputMode::Complete).start().unwrap();
    [[1, 7], [2, 8]]
        .into_iter()
        .try_for_each(|values| input.push(&numbers(values)).and_then(|()| query.process_all_available()))
        .unwrap();
    query.stop();
    assert_eq!(batches.rows(), ["102", "106"]);
}

#[test]
fn groups_time_out_by_the_clock() {
    let (session, batches) = (session(), Batches::default());
    let input = number_input(&session);
    let groups = input.frame().as_dataset::<i64>().unwrap().group_by_key(|n| n % 2);
    let report = |key: i64, rows: Vec<i64>, state: &mut GroupState<usize>| {
        if state.has_timed_out() {
            return Ok(state.remove().map(|count| format!("{key} had {count}")));
        }
        state.update(rows.len());
        state.set_timeout_duration(Duration::from_millis(20)).map(|()| None)
    };
    let ended =
        groups.flat_map_groups_with_state(OutputMode::Update, GroupStateTimeout::ProcessingTime, report).unwrap();
    let query = batches.of(&ended).output_mode(OutputMode::Update).start().unwrap();
    input.push(&numbers([1, 2, 3])).unwrap();
    eventually(|| query.last_progress().is_some_and(|progress| progress.state_operators[0].num_rows_removed == 2));
    query.stop();
    assert_eq!(batches.rows(), ["0 had 1", "1 had 2"]);
}

struct Calls(Sender<String>);

impl ForeachWriter for Calls {
    fn open(&mut self, _: usize, epoch: u64) -> Result<bool> {
        self.0.send(format!("open {epoch}")).unwrap();
        Ok(epoch != 1)
    }

    fn process(&mut self, row: Row) -> Result<()> {
        assert!(row.get::<i64>(0)? < 2, "too large");
        self.0.send(format!("{row:?}")).map_err(Error::internal)
    }

    fn close(&mut self, error: Option<&Error>) -> Result<()> {
        self.0.send(format!("close {}", error.is_some())).map_err(Error::internal)
    }
}

#[test]
fn writers_and_listeners_hear_of_each_batch_and_of_a_failure() {
    let (session, (sender, heard)) = (session(), mpsc::channel());
    let (input, events) = (number_input(&session), sender.clone());
    session.streams().add_listener(move |event| {
        let text = match event {
            QueryEvent::Started { name, .. } => format!("started {name:?}"),
            QueryEvent::Progress(progress) => {
                format!("read {} to {}", progress.num_input_rows, progress.sources[0].end_offset)
            }
            QueryEvent::Terminated { exception, .. } => {
                format!("failed {}", exception.as_ref().unwrap().message().contains("too large"))
            }
        };
        events.send(text).unwrap();
    });
    let query = input.frame().write_stream().query_name("calls").foreach(Calls(sender)).start().unwrap();
    assert_eq!(
        condition(input.frame().write_stream().query_name("calls").format("noop").start()),
        "STREAMING_QUERY_NAME_IN_USE"
    );
    assert_eq!(condition(input.frame().write_stream().format("noop").start()), "STREAM_INPUT_IN_USE");
    assert!(!query.await_termination(Some(Duration::from_millis(1))).unwrap());
    assert_eq!(
        condition((0..3).try_for_each(|n| input.push(&numbers([n])).and_then(|()| query.process_all_available()))),
        "STREAM_FAILED"
    );
    assert_eq!(condition(session.streams().await_any_termination(None)), "STREAM_FAILED");
    session.streams().reset_terminated();
    assert!(!session.streams().await_any_termination(Some(Duration::ZERO)).unwrap());
    assert!(!query.is_active() && session.streams().active().is_empty());
    assert_eq!(
        heard.iter().take(11).collect::<Vec<_>>().join(", "),
        "started Some(\"calls\"), open 0, [0], close false, read 1 to 1, open 1, close false, read 1 to 2, open 2, close true, failed true"
    );
    assert!(query.last_progress().unwrap().json().contains(r#""numInputRows":1"#));
}

#[test]
fn stopping_cancels_a_long_batch() {
    let session = session();
    let input = number_input(&session);
    let endless =
        input.frame().cross_join(&session.range(0..1 << 60).unwrap()).filter("hash(n, id) = 1 AND hash(id, n) = 2");
    let query = endless.write_stream().format("memory").query_name("nothing").start().unwrap();
    input.push(&numbers([1])).unwrap();
    eventually(|| query.status().is_trigger_active);
    query.stop();
    assert_eq!(
        (query.exception().map(|error| error.to_string()), lines(&session.table("nothing").unwrap()).unwrap()),
        (None, Vec::new())
    );
}

#[test]
fn an_input_that_nobody_reads_fills_up() {
    let input = number_input(&session());
    assert_eq!(condition((0..5000).try_for_each(|n| input.push(&numbers([n])))), "STREAM_INPUT_FULL");
}
