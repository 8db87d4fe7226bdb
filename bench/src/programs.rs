//! Programs that time themselves, and print for each workload its name, milliseconds and checksum, with tabs between.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::peers::{Python, cache_folder, finish};
use crate::timing::{Outcome, Timing};
use crate::{Options, Result, report};

/// Java programs that run on Spark.
pub const SPARK_WORKLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/acceptance/Bench.java");

/// What Spark's own launcher opens.
const OPENED_PACKAGES: &str = "java.lang java.lang.invoke java.lang.reflect java.io java.net java.nio java.util \
    java.util.concurrent java.util.concurrent.atomic jdk.internal.ref sun.nio.ch sun.nio.cs sun.security.action \
    sun.util.calendar";

/// Without an appender, Spark would put its own settings in place of these.
const LOGGING: &str = "rootLogger = error, errors
appender.errors.type = Console
appender.errors.name = errors
appender.errors.target = SYSTEM_ERR
";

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

/// Compiles a Java file against Apache Spark, and runs it there.
pub fn run_on_spark(source: &Path, names: &[&str]) -> Result<Vec<Outcome>> {
    let class = source.file_stem().filter(|_| source.exists());
    let class = class.ok_or_else(|| format!("There is no {}. Name a Java file with --queries.", source.display()))?;
    let (jars, work) = (Python::install()?.spark_jars()?.join("*"), cache_folder().join("spark"));
    eprintln!("Running spark");
    fs::create_dir_all(&work)?;
    fs::write(work.join("log4j2.properties"), LOGGING)?;
    finish(Command::new("javac").args(["-proc:none", "-nowarn", "-cp"]).arg(&jars).arg("-d").arg(&work).arg(source))?;
    let scratch = tempfile::tempdir()?;
    let mut java = Command::new("java");
    java.args(OPENED_PACKAGES.split_whitespace().map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
    java.args(["-Xmx3g", "-Duser.timezone=UTC", &format!("-Djava.io.tmpdir={}", scratch.path().display()), "-cp"]);
    java.arg(std::env::join_paths([work, jars])?).arg(class);
    run(java.env("SPARK_LOCAL_IP", "127.0.0.1").current_dir(&scratch), names)
}

/// Prints Sinter's outcomes beside those of the same workloads on Spark, unless that peer is left out.
pub fn compare_with_spark(options: &Options, names: &[&str], ours: Vec<Outcome>) -> Result<bool> {
    let mut engines = vec![("sinter", ours)];
    if !names.is_empty() && options.wants_peer("spark") {
        let source = options.queries.as_deref().unwrap_or(SPARK_WORKLOADS.as_ref());
        engines.push(("spark", run_on_spark(source, names)?));
    }
    Ok(compare(names, &engines))
}

/// Prints the table, in which Sinter comes first. Returns whether every engine gave Sinter's checksums.
pub fn compare(names: &[&str], engines: &[report::Engine<'_>]) -> bool {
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
    report::print(names, engines);
    all_right
}
