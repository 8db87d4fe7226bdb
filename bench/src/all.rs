//! Every run behind docs/performance.md, each in a process of its own, and then the README's chart.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;

use crate::peers::finish;
use crate::{Options, Result, chart};

/// What comes before this program on a command line, and what comes after it.
const RUNS: &[(&str, &str)] = &[
    ("", "tpch --scale 10"),
    ("", "tpch"),
    ("", "tpcds"),
    ("", "h2o"),
    ("", "general --runs 2"),
    ("", "functions"),
    ("", "corners"),
    ("", "tpch --scale 10 --mode parquet"),
    ("", "tpch --mode parquet"),
    ("", "tpcds --mode parquet"),
    ("taskset -c 0", "tpch --scale 10 --peers duckdb --runs 1"),
    ("env SINTER_SIMD=avx2", "tpch --scale 10 --peers duckdb --runs 1"),
    ("", "tpch --scale 10 --mode parquet --memory 512 --peers duckdb"),
    ("", "overheads --scale 10"),
    ("", "cancel"),
    ("", "interfaces"),
    ("", "rdd"),
    ("", "ffi"),
    ("", "files --only csv,json"),
    ("", "files --only parquet --runs 6"),
    ("", "plugin --scale 10 --runs 1"),
    ("", "stream"),
];

/// `--only` names suites. A run that fails, or lacks an input, is named again at the end.
pub fn run(options: &Options) -> Result<bool> {
    let suite = |arguments: &'static str| arguments.split(' ').next().unwrap_or_default();
    let suites: BTreeSet<_> = RUNS.iter().map(|(_, arguments)| suite(arguments)).collect();
    let (chosen, mut failed) = (options.choose(suites)?, Vec::new());
    for (before, arguments) in RUNS.iter().filter(|(_, arguments)| chosen.contains(&suite(arguments))) {
        let line = format!("{before} sinter-bench {arguments}").trim().to_string();
        println!("\n== {line}");
        let mut command = Command::new("env");
        command.args(before.split_whitespace()).arg(env::current_exe()?).args(arguments.split(' '));
        if finish(&mut command).is_err() {
            failed.push(line);
        }
    }
    println!("\n== sinter-bench chart");
    if let Err(error) = chart::run(options) {
        eprintln!("{error}");
        failed.push("sinter-bench chart".into());
    }
    failed.iter().for_each(|line| println!("FAILED, for the reason under its heading: {line}"));
    Ok(failed.is_empty())
}
