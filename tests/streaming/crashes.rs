//! Queries in processes that are killed, or whose writes fail. Such a process is a test that runs again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use sinter::Result;
use sinter::streaming::Trigger;

use crate::support::{Home, Process, eventually, lines, scale, session};

const KILLED: &str = "killed_batches_give_each_row_once";
const KILLED_CONTINUOUS: &str = "a_killed_continuous_query_loses_nothing";
const CHILD_HOME: &str = "SINTER_TEST_HOME";

struct Random(u64);

impl Random {
    fn up_to(&mut self, limit: Duration) -> Duration {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        limit.mul_f64((self.0 >> 40) as f64 / f64::from(1 << 24))
    }
}

fn child(test: &str, home: &Home) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("crashes::{test}"), "--nocapture"]);
    command.env(CHILD_HOME, home.path("")).stdout(Stdio::null());
    command
}

/// Files of events that repeat and come late. Their long keys make the log ask for snapshots.
fn home_with_events(files: u64) -> Home {
    let home = Home::new();
    for file in 0..files {
        let event = |n: u64| format!("{},{:0900},{}\n", 1000 + 10 * file + n * 7 % 45, n * n % 97, n % 2);
        home.add(&format!("{file:03}.csv"), &(0..200).map(event).collect::<String>());
    }
    home
}

fn count_distinct_events(home: &str) -> Result<bool> {
    let session = session();
    let reader =
        session.read_stream().format("csv").schema("t BIGINT, key STRING, side INT").option("maxFilesPerTrigger", 1);
    let events = reader.load(Some(&format!("{home}/input")))?.select_expr(["timestamp_seconds(t) t", "key", "side"]);
    events.with_watermark("t", "15 seconds").drop_duplicates(["t", "key"]).create_temp_view("events")?;
    let counts =
        session.sql("SELECT window.end, count(*) n, side FROM events GROUP BY window(t, '5 seconds'), side")?;
    let writer = counts.write_stream().partition_by(["side"]).option("path", format!("{home}/output"));
    writer
        .option("checkpointLocation", format!("{home}/checkpoint"))
        .trigger(Trigger::AvailableNow)
        .start()?
        .await_termination(None)
}

fn output(home: &Home) -> Vec<String> {
    session()
        .read()
        .schema("end TIMESTAMP, n BIGINT, side INT")
        .parquet(home.path("output"))
        .and_then(|rows| lines(&rows))
        .unwrap()
}

/// The output of a run that nothing disturbs, and how long that takes.
fn undisturbed(files: u64) -> (Vec<String>, Duration) {
    let (home, started) = (home_with_events(files), Instant::now());
    assert!(child(KILLED, &home).status().unwrap().success());
    let (elapsed, rows) = (started.elapsed(), output(&home));
    assert!(rows.len() as u64 > 3 * files);
    (rows, elapsed)
}

/// Readers must see whole batches at any time, and batches give their windows in order.
#[track_caller]
fn assert_prefix(home: &Home, expected: &[String]) {
    if fs::exists(home.path("output")).unwrap() {
        let rows = output(home);
        assert!(expected.starts_with(&rows) && rows.len().is_multiple_of(2), "{rows:?}");
    }
}

#[test]
fn killed_batches_give_each_row_once() {
    if let Ok(home) = std::env::var(CHILD_HOME) {
        return assert!(count_distinct_events(&home).unwrap());
    }
    let ((expected, duration), mut random, mut kills) = (undisturbed(12), Random(1), 0);
    while kills < scale("SINTER_STREAM_KILLS", 10) {
        let (home, mut limit) = (home_with_events(12), duration / 2);
        loop {
            let mut process = Process::start(&mut child(KILLED, &home));
            std::thread::sleep(random.up_to(limit));
            if let Some(status) = process.0.try_wait().unwrap() {
                break assert!(status.success());
            }
            drop(process);
            assert_prefix(&home, &expected);
            // On a machine that has become busy, a run must still get somewhere.
            (kills, limit) = (kills + 1, limit.mul_f64(1.05));
        }
        assert_eq!(output(&home), expected);
    }
    println!("{kills} kills");
}

#[test]
fn a_fault_at_any_write_loses_and_repeats_nothing() {
    let (tools, (expected, _)) = (Home::new(), undisturbed(4));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/streaming/faults.c");
    let flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", source, "-o", &tools.path("faults.so")];
    assert!(Command::new("cc").args(flags).status().unwrap().success());
    let mut faults = 0;
    for kind in ["FAULT_CRASH", "FAULT_FULL"] {
        for write in (1..).step_by(scale("SINTER_FAULT_STRIDE", 17) as usize) {
            let home = home_with_events(4);
            let run = child(KILLED, &home)
                .env("LD_PRELOAD", tools.path("faults.so"))
                .env(kind, write.to_string())
                .output()
                .unwrap();
            if run.status.success() {
                assert_eq!(output(&home), expected, "{kind} {write}");
                break;
            }
            let said = String::from_utf8_lossy(&run.stderr);
            assert!(run.status.code() == Some(9) || said.contains("No space left on device"), "{kind} {write}: {said}");
            assert_prefix(&home, &expected);
            assert!(child(KILLED, &home).status().unwrap().success(), "{kind} {write}");
            assert_eq!(output(&home), expected, "{kind} {write}");
            faults += 1;
        }
    }
    println!("{faults} faults");
    assert!(faults >= 6);
}

fn append_numbers(home: &str) -> Result<bool> {
    let mut file = File::options().create(true).append(true).open(format!("{home}/numbers")).unwrap();
    let numbers = session().read_stream().format("rate").option("rowsPerSecond", 2000).load(None)?.select(["value"]);
    let writer = numbers.write_stream().foreach_arrow(move |rows, _| {
        file.write_all(rows.column(0).as_primitive::<Int64Type>().values().inner()).unwrap();
        Ok(())
    });
    let writer = writer.option("checkpointLocation", format!("{home}/checkpoint"));
    writer.trigger(Trigger::Continuous(Duration::from_millis(2))).start()?.await_termination(None)
}

#[test]
fn a_killed_continuous_query_loses_nothing() {
    if let Ok(home) = std::env::var(CHILD_HOME) {
        return assert!(!append_numbers(&home).unwrap());
    }
    let (home, mut random) = (Home::new(), Random(2));
    let (size, kills) =
        (|| fs::metadata(home.path("numbers")).map_or(0, |file| file.len()), scale("SINTER_STREAM_KILLS", 10));
    for _ in 0..kills {
        let (before, _process) = (size(), Process::start(&mut child(KILLED_CONTINUOUS, &home)));
        eventually(|| size() > before);
        std::thread::sleep(random.up_to(Duration::from_millis(60)));
    }
    let bytes = fs::read(home.path("numbers")).unwrap();
    let numbers: Vec<_> = bytes.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes)).collect();
    assert!(BTreeSet::from_iter(&numbers).into_iter().zip(0..).all(|(number, expected)| *number == expected));
    assert!((numbers.iter().filter(|number| **number == 0).count() as u64) < kills, "no run resumed");
}
