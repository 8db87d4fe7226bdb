//! What a query costs beside its work: starting, planning, compiling, its serial parts, and the way through Java.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use regex::Regex;
use sinter::{ExplainMode, Session};

use crate::interfaces::{Runner, sides};
use crate::java::{self, Platform};
use crate::peers::{Python, finish};
use crate::suite::Suite;
use crate::{Options, Result, c, report};

type Measure = fn(&Options) -> Result<String>;

const ALL: [(&str, Measure); 6] = [
    ("small-query", small_query),
    ("shell-start", shell_start),
    ("java-start", java_start),
    ("library-size", library_size),
    ("serial-time", serial_time),
    ("tpch-through-java", tpch_through_java),
];

pub fn run(options: &Options) -> Result<bool> {
    let chosen = options.choose(ALL.map(|(name, _)| name))?;
    for (name, measure) in ALL.iter().filter(|(name, _)| chosen.contains(name)) {
        println!("{name}: {}", measure(options)?);
    }
    Ok(true)
}

fn median_millis(runs: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<String> {
    let time = |run| {
        let start = Instant::now();
        work(run).map(|()| start.elapsed())
    };
    let mut times = (0..runs).map(time).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(report::digits(1e3 * times[runs / 2].as_secs_f64(), 3))
}

/// A filter and group-by on 25 cached rows, from its text to Arrow.
fn small_query(_: &Options) -> Result<String> {
    let session = Session::new()?;
    drop(session.sql("CACHE TABLE t AS SELECT id, id % 5 AS k, id * 3 AS v, id / 25 AS x FROM range(25)")?);
    let query = |value: &str, least: usize| {
        let frame = session.sql(&format!("SELECT k, max({value}) FROM t WHERE x > 0.{least:04} GROUP BY k"))?;
        Ok(frame.to_arrow()?.try_for_each(|batch| batch.map(drop))?)
    };
    let shape = |run: usize| {
        let operator = |place: usize| ["+", "-", "&", "|"][run >> (2 * place) & 3];
        (0..4).fold("v".to_string(), |value, place| format!("({value} {} id)", operator(place)))
    };
    let (literal, shape) =
        (median_millis(999, |run| query("v", run))?, median_millis(255, |run| query(&shape(run), 1))?);
    Ok(format!("{literal} ms with a new literal, and {shape} ms with a new shape (medians)"))
}

fn time_process(command: &mut Command, runs: usize) -> Result<String> {
    command.stdout(Stdio::null());
    Ok(format!("{} ms from its start to its exit (median)", median_millis(runs, |_| finish(command))?))
}

fn shell_start(_: &Options) -> Result<String> {
    time_process(Command::new(c::built("sinter")?).args(["-e", "SELECT 1"]), 51)
}

fn java_start(_: &Options) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    time_process(&mut java::program(Platform::Sinter, &java::source("FirstRow"), scratch.path())?, 11)
}

fn library_size(_: &Options) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let stripped = folder.path().join("libsinter.so");
    finish(Command::new("strip").arg(c::built("libsinter.so")?).arg("-o").arg(&stripped))?;
    Ok(format!("{} MB once stripped", fs::metadata(stripped)?.len() / 1_000_000))
}

/// By `EXPLAIN ANALYZE` of TPC-H's queries on cached tables, with their kernels cached.
fn serial_time(options: &Options) -> Result<String> {
    let (suite, session) = ("tpch".parse::<Suite>()?, Session::new()?);
    for (name, path) in suite.tables(options.scale, &Python::install()?)? {
        session.read().parquet(path)?.cache()?.create_temp_view(&name)?;
    }
    let (summary, mut total, mut serial) = (Regex::new(r"Total (\S+) ms, outside parallel stages (\S+) ms")?, 0.0, 0.0);
    for query in suite.queries(None, options.scale)? {
        let analyze = || session.sql(&query.spark)?.explain(ExplainMode::Analyze);
        let text = analyze().and_then(|_| analyze())?;
        let times = summary.captures(&text).ok_or("EXPLAIN ANALYZE gave no total.")?;
        (total, serial) = (total + times[1].parse::<f64>()?, serial + times[2].parse::<f64>()?);
    }
    Ok(format!("{serial:.0} of {total:.0} ms outside parallel stages"))
}

/// The sum of the best times of TPC-H's queries on cached tables.
fn tpch_through_java(options: &Options) -> Result<String> {
    let suite = "tpch".parse::<Suite>()?;
    let (tables, queries) = (suite.tables(options.scale, &Python::install()?)?, suite.queries(None, options.scale)?);
    let total = |side| -> Result<f64> {
        let mut runner = Runner::start(side)?;
        runner.load(&tables, &queries.iter().collect::<Vec<_>>())?;
        queries.iter().map(|query| Ok(1e3 * report::best(&runner.time(query, options.runs)?))).sum()
    };
    Ok(format!("{:.0} ms, and {:.0} ms through C", total(sides::JAVA)?, total(sides::C)?))
}
