//! Programs that time themselves, and print for each workload its name, milliseconds and checksum, with tabs between.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::java::{self, Platform};
use crate::timing::{Outcome, Timing};
use crate::{Options, Result, report};

/// Java programs that run on Spark.
const SPARK_WORKLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/acceptance/Bench.java");

/// Times a workload that gives a checksum.
pub fn time(runs: usize, mut workload: impl FnMut() -> Result<i64>) -> Outcome {
    let mut timing = Timing { seconds: Vec::new(), rows: Vec::new() };
    for _ in 0..runs {
        let start = Instant::now();
        let checksum = workload().map_err(|error| error.to_string())?;
        timing.seconds.push(start.elapsed().as_secs_f64());
        timing.rows = vec![vec![Some(checksum.to_string())]];
    }
    Ok(timing)
}

/// Each workload's outcome, with a time for each line that names it. The names are the program's last arguments.
pub fn run(program: &mut Command, names: &[&str]) -> Result<Vec<Outcome>> {
    let output = program.args(names).stderr(Stdio::inherit()).output()?;
    let text = String::from_utf8(output.stdout)?;
    let outcome = |name: &&str| {
        let mut timing = Timing { seconds: Vec::new(), rows: Vec::new() };
        for (millis, checksum) in
            text.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('\t')?.split_once('\t'))
        {
            timing.seconds.push(millis.parse::<f64>().map_err(|error| error.to_string())? / 1e3);
            timing.rows = vec![vec![Some(checksum.into())]];
        }
        if timing.seconds.is_empty() { Err(format!("no result; {}", output.status)) } else { Ok(timing) }
    };
    Ok(names.iter().map(outcome).collect())
}

fn run_java(platform: Platform, source: &Path, names: &[&str]) -> Result<Vec<Outcome>> {
    let scratch = tempfile::tempdir()?;
    run(&mut java::program(platform, source, scratch.path())?, names)
}

/// Prints the outcomes in Rust, and then those of the Java program on Sinter, beside that program's on Spark.
pub fn compare_with_spark(options: &Options, names: &[&str], ours: Vec<Outcome>) -> Result<bool> {
    if names.is_empty() || !options.wants_peer("spark") {
        return compare(options, names, &[("sinter", ours)]);
    }
    let source = options.queries.as_deref().unwrap_or(SPARK_WORKLOADS.as_ref());
    eprintln!("Running java and spark");
    let java = ("java on sinter", run_java(Platform::Sinter, source, names)?);
    let spark = ("spark", run_java(Platform::Spark, source, names)?);
    Ok(compare(options, names, &[("sinter", ours), spark.clone()])? & compare(options, names, &[java, spark])?)
}

/// Prints the table, in which Sinter comes first. Returns whether every engine gave Sinter's checksums.
pub fn compare(options: &Options, names: &[&str], engines: &[report::Engine<'_>]) -> Result<bool> {
    let mut all_right = true;
    for (index, name) in names.iter().enumerate() {
        for (engine, outcomes) in engines {
            match (&outcomes[index], &engines[0].1[index]) {
                (Err(error), _) => println!("WRONG {name}: {engine} failed: {error}"),
                (Ok(theirs), Ok(ours)) if theirs.rows != ours.rows => {
                    println!("WRONG {name}: {:?}, but {engine} gave {:?}", ours.rows, theirs.rows)
                }
                _ => continue,
            }
            all_right = false;
        }
    }
    report::conclude(options, names, engines, all_right)
}
