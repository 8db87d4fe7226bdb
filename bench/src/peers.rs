//! The other engines, which run in a Python environment of the benchmark's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::timing::{Outcome, Timing, Workload};
use crate::{Result, java};

const NAMES: [&str; 4] = ["duckdb", "hyper", "polars", "datafusion"];
const SPARK: &str = "pyspark==4.3.0";
const REQUIREMENTS: &str = include_str!("../requirements.txt");

pub fn parse_names(list: &str) -> Result<Vec<&'static str>> {
    let find = |name| NAMES.into_iter().find(|known| *known == name).ok_or(format!("{name} is not among {NAMES:?}."));
    Ok(list.split(',').filter(|name| *name != "none").map(find).collect::<std::result::Result<_, _>>()?)
}

pub fn cache_folder() -> PathBuf {
    let folder = env::var_os("SINTER_BENCH_CACHE").and_then(|folder| std::path::absolute(folder).ok());
    folder.unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../target/bench").into())
}

pub struct Python(PathBuf);

impl Python {
    pub fn install() -> Result<Self> {
        let python = Self(cache_folder().join("python"));
        let installed = python.0.join("requirements.txt");
        if fs::read_to_string(&installed).ok().as_deref() != Some(REQUIREMENTS) {
            eprintln!("Installing the peers in {}", python.0.display());
            finish(Command::new("python3").args(["-m", "venv"]).arg(&python.0))?;
            finish(python.program("pip").args(["install", "--quiet"]).args(REQUIREMENTS.lines()))?;
            fs::write(installed, REQUIREMENTS)?;
        }
        Ok(python)
    }

    /// Installs Apache Spark, which only some suites need, and returns the folder of its jars.
    pub fn spark_jars(&self) -> Result<PathBuf> {
        finish(self.program("pip").args(["install", "--quiet", "--disable-pip-version-check", SPARK]))?;
        self.file_of("pyspark", "jars")
    }

    /// The program itself, without the script that wraps it.
    pub fn duckdb_shell(&self) -> Result<PathBuf> {
        self.file_of("duckdb_cli", "duckdb")
    }

    fn file_of(&self, package: &str, name: &str) -> Result<PathBuf> {
        let find = format!("import importlib.util as u; print(u.find_spec('{package}').origin, end='')");
        let module = String::from_utf8(self.program("python").args(["-c", &find]).output()?.stdout)?;
        Ok(Path::new(&module).with_file_name(name))
    }

    pub fn program(&self, name: &str) -> Command {
        Command::new(self.0.join("bin").join(name))
    }

    pub fn generate_tpc(&self, suite: &str, scale: f64, folder: &Path) -> Result<()> {
        finish(
            self.program("tpcgen-cli").args([suite, "parquet", "-s", &scale.to_string(), "--output-dir"]).arg(folder),
        )
    }

    /// Writes the rows of each of DuckDB's queries to its path.
    pub fn write_tables(&self, queries: &BTreeMap<PathBuf, String>) -> Result<()> {
        self.run_job(&json!({ "write": queries })).map(drop)
    }

    /// Runs the workload in a new process.
    pub fn time(&self, peer: &str, workload: &Workload, with_rows: bool) -> Result<Vec<Outcome>> {
        eprintln!("Running {peer}");
        let results = self.run_job(&json!({
            "engine": peer,
            "threads": thread::available_parallelism()?.get(),
            "tables": workload.tables,
            "cached": workload.cached,
            "memory": workload.memory,
            "queries": workload.queries.iter().map(|query| &query.peers).collect::<Vec<_>>(),
            "runs": workload.runs,
            "with_rows": with_rows,
            "plugin_jar": (peer == "plugin").then(java::plugin_jar).transpose()?,
        }))?;
        let outcome = |mut result: Value| -> Result<Outcome> {
            if let Some(error) = result["error"].as_str() {
                return Ok(Err(error.into()));
            }
            let seconds = serde_json::from_value(result["seconds"].take())?;
            Ok(Ok(Timing { seconds, rows: serde_json::from_value(result["rows"].take())? }))
        };
        serde_json::from_value::<Vec<Value>>(results)?.into_iter().map(outcome).collect()
    }

    fn run_job(&self, job: &Value) -> Result<Value> {
        self.run_script(include_str!("../peers.py"), job)
    }

    /// The script reads its job and writes its result as JSON.
    pub fn run_script(&self, script: &str, job: &Value) -> Result<Value> {
        let mut command = self.program("python");
        command.args(["-c", script]).env("TZ", "UTC");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        serde_json::to_writer(child.stdin.take().ok_or("no pipe to Python")?, job)?;
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(format!("A peer failed: {}", output.status).into());
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

pub fn finish(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().map_err(|error| format!("Cannot run {name}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{name} failed: {status}").into()) }
}
