//! Queries, errors, abandoned results and interrupts from several threads on one session.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use sinter::Session;

use crate::choices::Choices;
use crate::data::{self, Table};
use crate::engines::{Storage, answer, is_avoidable};
use crate::{queries, variable};

const THREADS: u64 = 8;
/// A shorter soak is still filling caches, and may share its process with other tests.
const STEADY_AFTER: Duration = Duration::from_secs(120);

/// Each with the condition that it fails with.
const FAILING: [(&str, &str); 5] = [
    ("SELECT (", "PARSE_SYNTAX_ERROR"),
    ("SELECT nothing FROM t0", "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
    ("SELECT id % 5000, sum(1 div (id - 90000)) FROM range(100000) GROUP BY 1", "DIVIDE_BY_ZERO"),
    ("SELECT (SELECT id FROM range(2))", "SCALAR_SUBQUERY_TOO_MANY_ROWS"),
    ("SELECT size(collect_list(repeat('x', 100000 + int(id % 2)))) FROM range(100000)", "UNABLE_TO_ACQUIRE_MEMORY"),
];
const ENDLESS: &str = "SELECT max(xxhash64(id)) FROM range(1000000000000)";
const SPILLING: &str = "SELECT count(DISTINCT repeat(string(id), 200)) FROM range(60000)";

fn step(session: &Session, tables: &[Table], choices: &mut Choices) -> sinter::Result<()> {
    match choices.below(64) {
        0 => {
            thread::scope(|scope| {
                let endless = scope.spawn(|| session.sql(ENDLESS)?.collect().map(drop));
                while !endless.is_finished() {
                    thread::sleep(Duration::from_millis(20));
                    session.interrupt();
                }
                endless.join().expect("no panic")
            })?;
            panic!("an endless query ended");
        }
        1 => assert_eq!(session.sql(SPILLING)?.collect()?[0].texts(), ["60000"]),
        2..6 => drop(session.sql("SELECT id, string(id) FROM range(1000000000)")?.rows()?.next().transpose()?),
        6..12 => {
            let (sql, condition) = choices.pick(&FAILING);
            let error = session.sql(sql).and_then(|frame| frame.collect()).map(drop).expect_err(sql);
            return if error.condition() == condition { Ok(()) } else { Err(error) };
        }
        _ => {
            let query = queries::query(choices, tables);
            assert_eq!(answer(session, &query)?, answer(session, &query)?, "{}", query.text);
        }
    }
    Ok(())
}

/// Resident megabytes that are not a file's, and open descriptors.
fn footprint() -> (u64, usize) {
    let status = fs::read_to_string("/proc/self/status").expect("the process's status");
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    (kilobytes.expect("the resident size") >> 10, fs::read_dir("/proc/self/fd").expect("the descriptors").count())
}

#[test]
fn a_soak_leaves_nothing_behind() {
    let length = Duration::from_secs(variable("SINTER_SOAK_SECONDS", 2));
    let tables = data::tables(&mut Choices::seeded(5), 600);
    let (session, _warehouse) = Storage::Parquet.session(&tables).unwrap();
    for statement in ["CACHE TABLE t0", "SET sinter.memory.limit = 64m", "SET sinter.threads = 3"] {
        drop(session.sql(statement).unwrap());
    }
    let (steps, finished) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = |end: Instant| {
        while Instant::now() < end {
            match step(&session, &tables, &mut Choices::seeded(steps.fetch_add(1, Relaxed) << 32)) {
                Ok(()) => drop(finished.fetch_add(1, Relaxed)),
                Err(error) => {
                    let is_by_others = ["SPARK_JOB_CANCELLED", "UNABLE_TO_ACQUIRE_MEMORY"].contains(&error.condition());
                    assert!(is_by_others || is_avoidable(&error), "{error}");
                }
            }
        }
    };
    let rounds = if length >= STEADY_AFTER { 10 } else { 1 };
    let round = |_| {
        let end = Instant::now() + length / rounds;
        thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(|| work(end)))));
        assert_eq!(session.progress().tasks, 0);
        let (megabytes, descriptors) = footprint();
        println!("# {steps:?} steps, {finished:?} not cut short, {megabytes} MB, {descriptors} descriptors");
        (megabytes, descriptors)
    };
    let (megabytes, descriptors): (Vec<_>, Vec<_>) = (0..rounds).map(round).unzip();
    assert!(steps.into_inner() >= THREADS);
    tables.iter().for_each(|table| drop(session.sql(&format!("DROP TABLE {}", table.name)).unwrap()));
    assert_eq!(session.memory_used(), 0);
    if rounds > 1 {
        // The first rounds fill the kernel cache.
        let [middle, late] = [&megabytes[4..7], &megabytes[7..]].map(|rounds| rounds.iter().sum::<u64>());
        assert!(late <= middle + middle / 10, "{megabytes:?}");
        assert_eq!(descriptors.first(), descriptors.last());
    }
}
