//! DStreams.

use std::fmt::Debug;
use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use sinter::Error;
use sinter::streaming::{DStream, RddQueue};

use crate::support::{Home, condition, session};

const BATCH: Duration = Duration::from_millis(5);

/// Gives each batch's values in order.
fn watch<T: Debug + Ord + Send + 'static>(stream: &DStream<T>) -> Receiver<String> {
    let (sender, batches) = mpsc::channel();
    let send = move |rdd: sinter::rdd::Rdd<T>, _| {
        let mut values = rdd.collect()?;
        values.sort_unstable();
        sender.send(format!("{values:?}").replace(['[', ']', '(', ')', '\'', '"', ',', ' '], "")).ok();
        Ok(())
    };
    stream.foreach_rdd(send).unwrap();
    batches
}

fn first(count: usize, batches: &Receiver<String>) -> String {
    batches.iter().take(count).collect::<Vec<_>>().join(" ")
}

fn ones(lines: &DStream<String>) -> DStream<(char, i32)> {
    lines.flat_map(|line| line.chars().collect::<Vec<_>>()).map(|letter| (letter, 1))
}

fn totals(ones: &DStream<(char, i32)>) -> DStream<(char, usize)> {
    ones.update_state_by_key(|new, total| Some(total.unwrap_or(0) + new.len()))
}

#[test]
fn windows_and_states_follow_the_batches() {
    let (session, queue) = (session(), RddQueue::default());
    let context = session.streaming_context(BATCH).unwrap();
    ["aba", "bc", "ccd", "a"]
        .into_iter()
        .for_each(|line| queue.push(session.context().parallelize([line.to_string()], 1)));
    let (ones, add, remove) =
        (ones(&context.queue_stream(&queue, true)), |a: i32, b: i32| a + b, |a: i32, b: i32| a - b);
    let inverse = |keeps_zeros: bool, length: u32, slide: u32| {
        let keep = move |count: &(char, i32)| keeps_zeros || count.1 > 0;
        ones.reduce_by_key_and_window_with_inverse(add, remove, keep, length * BATCH, slide * BATCH).unwrap()
    };
    let expected = [
        (watch(&ones.reduce_by_key(add)), "a2b1 b1c1 c2d1 a1 "),
        (watch(&ones.reduce_by_key_and_window(add, 2 * BATCH, BATCH).unwrap()), "a2b1 a2b2c1 b1c3d1 a1c2d1 a1 "),
        (watch(&inverse(false, 2, 1)), "a2b1 a2b2c1 b1c3d1 a1c2d1 a1 "),
        (watch(&inverse(true, 3, 2)), "a2b2c1 a1b1c3d1 a1b0c0d0"),
        (watch(&inverse(false, 1, 3)), "c2d1 "),
        (watch(&totals(&ones)), "a2b1 a2b2c1 a2b2c3d1 a3b2c3d1 a3b2c3d1"),
        (watch(&ones.count_by_window(3 * BATCH, 2 * BATCH).unwrap()), "5 6 1 0"),
        (watch(&ones.filter(|one| one.0 == 'b').join(&totals(&ones)).unwrap()), "b11 b12 "),
        (watch(&ones.union(&ones).unwrap().map(|one| one.1).reduce(add)), "6 4 6 2 "),
    ];
    assert_eq!(condition(ones.window(BATCH * 3 / 2, BATCH)), "INVALID_PARAMETER_VALUE");
    context.start().unwrap();
    expected.iter().for_each(|(batches, expected)| assert_eq!(first(expected.split(' ').count(), batches), *expected));
    assert_eq!(condition(ones.print(1)), "UNSUPPORTED_CALL");
    context.stop(false);
}

/// Runs one batch after `add` has added files or streams, and returns its window and its totals.
fn resume(home: &Home, add: impl FnOnce(&DStream<(char, i32)>)) -> (sinter::Result<bool>, String) {
    let (context, day) =
        (session().streaming_context(Duration::from_secs(86_400 * 40)).unwrap(), Duration::from_secs(86_400));
    let ones = ones(&context.text_file_stream(&home.path("input")).unwrap());
    let outputs =
        [watch(&ones.reduce_by_key_and_window(|a, b| a + b, 80 * day, 40 * day).unwrap()), watch(&totals(&ones))];
    add(&ones);
    let outcome = context.checkpoint(home.path("checkpoint")).and_then(|()| context.start());
    context.stop(true);
    (
        outcome.and_then(|()| context.await_termination(None)),
        outputs.map(|batches| batches.try_iter().collect::<String>()).join(" "),
    )
}

#[test]
fn a_checkpoint_keeps_windows_states_and_files() {
    let home = Home::new();
    home.add("old", "z");
    assert_eq!(resume(&home, |_| home.add("1", "aab")).1, "a2b1 a2b1");
    home.add("2", "bc");
    let (failure, _) = resume(&home, |ones| ones.foreach_rdd(|_, _| Err(Error::internal("down"))).unwrap());
    assert_eq!(failure.unwrap_err().message(), "down");
    assert_eq!(resume(&home, |_| {}).1, "a2b2c1 a2b2c1");
    assert_eq!(resume(&home, |_| home.add("3", "c")).1, "b1c2 a2b2c2");
    assert_eq!(condition(resume(&home, |ones| drop(totals(ones))).0), "STATE_STORE_SCHEMA_NOT_COMPATIBLE");
}

#[test]
fn a_socket_gives_its_lines() {
    let (server, context) = (TcpListener::bind("127.0.0.1:0").unwrap(), session().streaming_context(BATCH).unwrap());
    let batches =
        watch(&totals(&ones(&context.socket_text_stream("127.0.0.1", server.local_addr().unwrap().port()).unwrap())));
    server.accept().unwrap().0.write_all(b"ab\nb").unwrap();
    context.start().unwrap();
    assert!(batches.iter().take(10_000).any(|totals| totals == "a1b2"));
    context.stop(true);
}
