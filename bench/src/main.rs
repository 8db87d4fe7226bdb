//! Times Sinter beside other engines on the same files and cores, and checks its answers against DuckDB's.

mod answers;
mod files;
mod peers;
mod report;
mod suite;
mod timing;
mod tpch;

use std::path::PathBuf;
use std::process::ExitCode;

use lexopt::prelude::*;
use peers::Python;
use suite::Suite;
use timing::Workload;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: sinter-bench SUITE [OPTIONS]

Suites:
  tpch, tpcds      the TPC's queries
  h2o              grouping and joins, on 10 million rows a unit of scale
  general          shuffled rows, sparse keys, NULLs, skew and long strings, on 10 million rows a unit
  functions        each family of functions, on a million rows a unit
  files            reading CSV and JSON and writing Parquet, on 1 GB a unit

Options:
  --scale N        the size of the data (1)
  --mode MODE      cached (the default) or parquet
  --peers NAMES    some of duckdb, hyper, polars and datafusion, with commas between them
  --only NAMES     the queries or families to run, with commas between them
  --runs N         how often each query runs (3)
  --queries FILE   other queries, each after a line `-- name: NAME`

Data and peers are kept in $SINTER_BENCH_CACHE, or else in target/bench.";

/// The peer whose answers count as right.
const REFERENCE: &str = "duckdb";

struct Options {
    suite: String,
    scale: f64,
    cached: bool,
    peers: Option<String>,
    only: Option<String>,
    runs: usize,
    queries: Option<PathBuf>,
}

fn main() -> ExitCode {
    match parse_options().and_then(|options| options.map_or(Ok(true), run)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

/// `None` after printing the help.
fn parse_options() -> Result<Option<Options>> {
    let (mut suite, mut scale, mut cached, mut runs) = (None, 1.0, true, 3);
    let (mut peers, mut only, mut queries) = (None, None, None);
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
            Long("peers") => peers = Some(parser.value()?.string()?),
            Long("only") => only = Some(parser.value()?.string()?),
            Long("runs") => runs = parser.value()?.parse::<std::num::NonZeroUsize>()?.get(),
            Long("queries") => queries = Some(parser.value()?.into()),
            Short('h') | Long("help") => {
                println!("{USAGE}");
                return Ok(None);
            }
            Value(name) if suite.is_none() => suite = Some(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    if !(0.001..=1e5).contains(&scale) {
        return Err("The scale must be from 0.001 to 100000.".into());
    }
    Ok(Some(Options { suite: suite.ok_or(USAGE)?, scale, cached, peers, only, runs, queries }))
}

/// Returns whether every answer was right.
fn run(options: Options) -> Result<bool> {
    let suite: Suite = match options.suite.as_str() {
        "files" => return files::run(&options),
        name => name.parse()?,
    };
    let Options { scale, cached, runs, .. } = options;
    let mut queries = suite.queries(options.queries.as_deref(), scale)?;
    if let Some(only) = &options.only {
        queries = suite::select(queries, only)?;
    }
    let peers = peers::parse_names(options.peers.as_deref().unwrap_or(suite.peers()))?;
    let python = Python::install()?;
    let workload = Workload { tables: suite.tables(scale, &python)?, queries, cached, runs };

    let mut engines = vec![("sinter", timing::time_sinter(&workload)?)];
    for peer in peers {
        engines.push((peer, python.time(peer, &workload, peer == REFERENCE)?));
    }
    let reference = match engines.iter().find(|(name, _)| *name == REFERENCE) {
        Some((_, outcomes)) => outcomes.clone(),
        None => python.time(REFERENCE, &Workload { cached: false, runs: 1, ..workload.clone() }, true)?,
    };
    let mut all_right = true;
    for ((query, ours), theirs) in workload.queries.iter().zip(&engines[0].1).zip(&reference) {
        let fault = match (ours, theirs) {
            (Ok(ours), Ok(theirs)) => answers::difference(&ours.rows, &theirs.rows),
            (Err(error), _) => Some(error.clone()),
            (_, Err(error)) => Some(format!("{REFERENCE} gave no answer: {error}")),
        };
        if let Some(fault) = fault {
            println!("WRONG {}: {fault}", query.name);
            all_right = false;
        }
    }
    report::print(&workload.queries, &engines);
    Ok(all_right)
}
