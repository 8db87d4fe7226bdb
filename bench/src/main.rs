//! Times Sinter beside other engines on the same files and cores, and checks that they give the same answers.

mod all;
mod answers;
mod c;
mod cancel;
mod chart;
mod ffi;
mod files;
mod interfaces;
mod java;
mod memory;
mod overheads;
mod peers;
mod plugin;
mod programs;
mod rdd;
mod report;
mod results;
mod sql;
mod stream;
mod suite;
mod timing;
mod tpch;

use std::path::PathBuf;
use std::process::ExitCode;

use lexopt::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Returns whether every answer was right.
type Run = fn(&Options) -> Result<bool>;

const SUITES: &[(&str, &str, Run)] = &[
    ("tpch", "TPC-H", sql::run),
    ("tpcds", "TPC-DS", sql::run),
    ("h2o", "grouping and joins, on 10 million rows a unit of scale", sql::run),
    ("general", "shuffled rows, sparse keys, NULLs, skew and long strings, on 10 million rows a unit", sql::run),
    ("functions", "each family of functions, on a million rows a unit", sql::run),
    ("corners", "statements that other suites lack, on 2 million rows a unit", sql::run),
    ("interfaces", "each feature through each interface, on 100 rows and on a million a unit", interfaces::run),
    ("files", "reading CSV and JSON and writing Parquet, on 1 GB a unit", files::run),
    ("cancel", "how soon an interrupt ends a query, on 20 million rows a unit", cancel::run),
    ("rdd", "RDDs and typed Datasets, beside Spark's Java API", rdd::run),
    ("stream", "streaming queries, beside Spark's", stream::run),
    ("ffi", "the C API beside DuckDB's, on 10 million rows a unit", ffi::run),
    ("plugin", "TPC-H from Parquet on Spark, with the plugin and without", plugin::run),
    ("overheads", "starting, planning and compiling, and TPC-H through Java beside C", overheads::run),
    ("all", "every run behind docs/performance.md, and then the chart; --only names suites", all::run),
    ("chart", "draws docs/speed.svg from the SQL suites' latest whole runs", chart::run),
];

const OPTIONS: &str = "\
Options:
  --scale N        the size of the data (1)
  --mode MODE      cached (the default) or parquet
  --memory MIB     a limit on the memory of Sinter and DuckDB, in the SQL suites
  --peers NAMES    some of the suite's peers, such as duckdb,hyper,polars,datafusion, or none
  --only NAMES     the queries, families or interfaces to run, with commas between them
  --runs N         how often each query runs (3)
  --queries FILE   other queries, each after a line `-- name: NAME`, or another Java program for Spark

Data, peers and results are kept in $SINTER_BENCH_CACHE, or else in target/bench.";

struct Options {
    suite: String,
    scale: f64,
    cached: bool,
    memory: Option<usize>,
    peers: Option<String>,
    only: Option<String>,
    runs: usize,
    queries: Option<PathBuf>,
}

fn main() -> ExitCode {
    match parse_options().and_then(|options| options.as_ref().map_or(Ok(true), run)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

fn usage() -> String {
    let suites: String = SUITES.iter().map(|(name, about, _)| format!("  {name:17}{about}\n")).collect();
    format!("Usage: sinter-bench SUITE [OPTIONS]\n\nSuites:\n{suites}\n{OPTIONS}")
}

fn run(options: &Options) -> Result<bool> {
    let (.., run) = SUITES.iter().find(|(name, ..)| *name == options.suite).ok_or_else(usage)?;
    run(options)
}

/// `None` after printing the help.
fn parse_options() -> Result<Option<Options>> {
    let (mut suite, mut scale, mut cached, mut runs) = (None, 1.0, true, 3);
    let (mut peers, mut only, mut queries, mut memory) = (None, None, None, None);
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("scale") => scale = parser.value()?.parse()?,
            Long("mode") => {
                cached = match parser.value()?.to_str() {
                    Some("cached") => true,
                    Some("parquet") => false,
                    _ => return Err("The modes are cached and parquet.".into()),
                }
            }
            Long("memory") => memory = Some(parser.value()?.parse::<usize>()? << 20),
            Long("peers") => peers = Some(parser.value()?.string()?),
            Long("only") => only = Some(parser.value()?.string()?),
            Long("runs") => runs = parser.value()?.parse::<std::num::NonZeroUsize>()?.get(),
            Long("queries") => queries = Some(parser.value()?.into()),
            Short('h') | Long("help") => {
                println!("{}", usage());
                return Ok(None);
            }
            Value(name) if suite.is_none() => suite = Some(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    if !(0.001..=1e5).contains(&scale) {
        return Err("The scale must be from 0.001 to 100000.".into());
    }
    Ok(Some(Options { suite: suite.ok_or_else(usage)?, scale, cached, memory, peers, only, runs, queries }))
}

impl Options {
    /// Those of `names` that `--only` lists, or else all.
    fn choose(&self, names: impl IntoIterator<Item = &'static str>) -> Result<Vec<&'static str>> {
        let names: Vec<_> = names.into_iter().collect();
        let Some(only) = &self.only else { return Ok(names) };
        let find =
            |name| names.iter().copied().find(|known| *known == name).ok_or(format!("{name} is not among {names:?}."));
        Ok(only.split(',').map(find).collect::<std::result::Result<_, _>>()?)
    }

    /// Whether this is all of the suite's own work, with nothing to hold Sinter back.
    fn is_standard(&self) -> bool {
        let has_one_core = std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
        let is_held_back = has_one_core || self.memory.is_some() || std::env::var_os("SINTER_SIMD").is_some();
        self.only.is_none() && self.queries.is_none() && !is_held_back
    }

    fn wants_peer(&self, peer: &str) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.split(',').any(|name| name == peer))
    }
}
