//! The suites of SQL queries, whose answers are checked against DuckDB's.

use crate::peers::{self, Python};
use crate::suite::{self, Suite};
use crate::timing::{self, Outcome, Workload};
use crate::{Options, Result, answers, report};

/// The peer whose answers count as right.
pub const REFERENCE: &str = "duckdb";

pub fn run(options: &Options) -> Result<bool> {
    let (suite, &Options { scale, cached, memory, runs, .. }) = (options.suite.parse::<Suite>()?, options);
    let mut queries = suite.queries(options.queries.as_deref(), scale)?;
    if let Some(only) = &options.only {
        queries = suite::select(queries, only)?;
    }
    let peers = peers::parse_names(options.peers.as_deref().unwrap_or(suite.peers()))?;
    let python = Python::install()?;
    let workload = Workload { tables: suite.tables(scale, &python)?, queries, cached, memory, runs };

    let mut engines = vec![("sinter", timing::time_sinter(&workload)?)];
    for peer in peers {
        engines.push((peer, python.time(peer, &workload, peer == REFERENCE)?));
    }
    let reference = match engines.iter().find(|(name, _)| *name == REFERENCE) {
        Some((_, outcomes)) => outcomes.clone(),
        None => python.time(REFERENCE, &Workload { cached: false, memory: None, runs: 1, ..workload.clone() }, true)?,
    };
    judge(options, &workload, &engines, REFERENCE, &reference)
}

/// Prints the table, in which Sinter comes first. Returns whether its answers are the reference's.
pub fn judge(
    options: &Options,
    workload: &Workload,
    engines: &[report::Engine<'_>],
    name: &str,
    reference: &[Outcome],
) -> Result<bool> {
    let mut all_right = true;
    for ((query, ours), theirs) in workload.queries.iter().zip(&engines[0].1).zip(reference) {
        let fault = match (ours, theirs) {
            (Ok(ours), Ok(theirs)) => answers::difference(&ours.rows, &theirs.rows),
            (Err(error), _) => Some(error.clone()),
            (_, Err(error)) => Some(format!("{name} gave no answer: {error}")),
        };
        if let Some(fault) = fault {
            println!("WRONG {}: {fault}", query.name);
            all_right = false;
        }
    }
    let names: Vec<_> = workload.queries.iter().map(|query| query.name.as_str()).collect();
    report::conclude(options, &names, engines, all_right)
}
