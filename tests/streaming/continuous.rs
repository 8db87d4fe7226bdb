//! Continuous processing.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use sinter::streaming::{DataStreamWriter, Trigger};
use sinter::{DataFrame, Udf};

use crate::support::{Home, condition, eventually, lines, number_input, numbers, session};

const CONTINUOUSLY: Trigger = Trigger::Continuous(Duration::from_millis(5));

/// The sink waits for each number to be taken.
fn handing_over(frame: &DataFrame) -> (DataStreamWriter, Receiver<i64>) {
    let (sender, receiver) = mpsc::sync_channel(0);
    let writer = frame.write_stream().trigger(CONTINUOUSLY).foreach_arrow(move |rows, _| {
        rows.column(0).as_primitive::<Int64Type>().values().iter().for_each(|number| _ = sender.send(*number));
        Ok(())
    });
    (writer, receiver)
}

#[test]
fn rows_flow_as_they_come_and_epochs_acknowledge_them() {
    let (session, home) = (session(), Home::new());
    session.register("twice", &Udf::new(|n: i64| 2 * n)).unwrap();
    for run in 1..=2 {
        let input = number_input(&session);
        let (writer, output) =
            handing_over(&input.frame().filter("n % 3 != 0").select_expr(["twice(n) + length(string(n))"]));
        let query = home.start(writer).unwrap();
        for n in [1, 1 << 40, -7] {
            input.push(&numbers([3, n])).unwrap();
            assert_eq!(output.recv().unwrap(), 2 * n + n.to_string().len() as i64);
        }
        eventually(|| input.acknowledged() == 6 * run);
        query.stop();
        assert_eq!(query.recent_progress().iter().map(|epoch| epoch.sink.num_output_rows).sum::<u64>(), 3);
    }
}

#[test]
fn a_slow_sink_holds_the_host_back_but_no_batch_query() {
    let session = session();
    let input = number_input(&session);
    let (writer, output) = handing_over(&input.frame());
    let query = writer.start().unwrap();
    let host = std::thread::spawn(move || (0..9000).try_for_each(|n| input.push(&numbers([n]))));
    assert_eq!(session.range(0..1_000_000).unwrap().filter("id % 2 = 0").count().unwrap(), 500_000);
    std::thread::sleep(Duration::from_millis(300));
    assert!(!host.is_finished());
    assert!(output.iter().take(9000).eq(0..9000));
    host.join().unwrap().unwrap();
    query.stop();
}

#[test]
fn random_numbers_do_not_repeat_from_row_to_row() {
    let session = session();
    let input = number_input(&session);
    let query = input
        .frame()
        .select_expr(["uuid()"])
        .write_stream()
        .trigger(CONTINUOUSLY)
        .format("memory")
        .query_name("ids")
        .start()
        .unwrap();
    (0..100).try_for_each(|n| input.push(&numbers([n])).and_then(|()| query.process_all_available())).unwrap();
    query.stop();
    assert_eq!(BTreeSet::from_iter(lines(&session.table("ids").unwrap()).unwrap()).len(), 100);
}

#[test]
fn rows_that_fail_stay_in_the_input() {
    let session = session();
    let input = number_input(&session);
    let start = |sql| {
        input
            .frame()
            .select_expr([sql])
            .write_stream()
            .trigger(CONTINUOUSLY)
            .format("memory")
            .query_name("out")
            .start()
            .unwrap()
    };
    input.push(&numbers([0, 5])).unwrap();
    assert!(start("10 DIV n").await_termination(None).unwrap_err().message().contains("[DIVIDE_BY_ZERO]"));
    start("n").process_all_available().unwrap();
    session.streams().stop_all();
    assert_eq!(lines(&session.table("out").unwrap()).unwrap(), ["0", "5"]);
}

#[test]
fn what_spark_does_not_run_continuously_is_refused() {
    let (session, home) = (session(), Home::new());
    let rows = number_input(&session).frame();
    let refused = [
        rows.group_by(["n"]).count(),
        rows.distinct(),
        rows.select_expr(["current_timestamp()"]),
        home.csv(&session, "n INT"),
    ];
    for writer in refused
        .iter()
        .map(|frame| frame.write_stream().format("noop"))
        .chain([rows.write_stream().foreach_batch(|_, _| Ok(()))])
    {
        assert_eq!(condition(writer.trigger(CONTINUOUSLY).start()), "UNSUPPORTED_STREAMING_OPERATION");
    }
}
