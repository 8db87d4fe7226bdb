//! Reading CSV and JSON, and writing Parquet. The rows are TPC-H's line items, and each text file has 1 GB a unit.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, thread};

use serde_json::json;
use sinter::{SaveMode, Session};

use crate::answers::{self, Row};
use crate::peers::{self, Python, cache_folder};
use crate::sql::REFERENCE;
use crate::suite::{self, Query};
use crate::timing::{Timing, rows_of};
use crate::{Options, Result, memory, report};

/// The TPC-H scale whose line items take 1 GB as CSV, and how many of them take as much as JSON.
const TPCH_SCALE: f64 = 1.33;
const JSON_ROWS: f64 = 2.7e6;

const COLUMNS: [(&str, &str); 16] = [
    ("l_orderkey", "BIGINT"),
    ("l_partkey", "BIGINT"),
    ("l_suppkey", "BIGINT"),
    ("l_linenumber", "BIGINT"),
    ("l_quantity", "DOUBLE"),
    ("l_extendedprice", "DOUBLE"),
    ("l_discount", "DOUBLE"),
    ("l_tax", "DOUBLE"),
    ("l_returnflag", "STRING"),
    ("l_linestatus", "STRING"),
    ("l_shipdate", "DATE"),
    ("l_commitdate", "DATE"),
    ("l_receiptdate", "DATE"),
    ("l_shipinstruct", "STRING"),
    ("l_shipmode", "STRING"),
    ("l_comment", "STRING"),
];
const NAMES: [&str; 5] = ["csv.declared", "csv.inferred", "json.declared", "json.inferred", "parquet.write"];

/// A query over the file `t`. Opening the file is timed too.
#[derive(Clone)]
struct Task {
    format: String,
    path: PathBuf,
    /// None if the engine is to find them.
    columns: &'static [(&'static str, &'static str)],
    query: String,
    /// Where the rows are written, in the format of its extension.
    output: Option<PathBuf>,
}

/// A timing, and the most kilobytes that were resident.
type Measured = (Timing, usize);

impl Task {
    /// Sums up every column.
    fn read(path: PathBuf, format: &str) -> Self {
        let total = |(name, kind)| {
            format!("{}({name}) AS {name}", if matches!(kind, "BIGINT" | "DOUBLE") { "sum" } else { "max" })
        };
        let query = format!("SELECT count(*) AS n, {} FROM t", COLUMNS.map(total).join(", "));
        Self { format: format.into(), path, columns: &[], query, output: None }
    }

    fn copy(from: &Path, to: PathBuf) -> Self {
        Self { query: "SELECT * FROM t".into(), output: Some(to), ..Self::read(from.into(), "parquet") }
    }

    fn named(name: &str, folder: &Path, output: &Path) -> Self {
        let (format, kind) = name.split_once('.').unwrap_or_default();
        let path = folder.join("lineitem").with_extension(format);
        match kind {
            "write" => Self::copy(&path, output.into()),
            "declared" => Self { columns: &COLUMNS, ..Self::read(path, format) },
            _ => Self::read(path, format),
        }
    }

    fn on_peer(&self, peer: &str, runs: usize, python: &Python) -> Result<Measured> {
        let Self { format, path, columns, query, output } = self;
        let job = json!({
            "engine": peer, "threads": thread::available_parallelism()?.get(), "runs": runs,
            "format": format, "path": path, "columns": columns, "query": query, "output": output,
        });
        let mut result = python.run_script(include_str!("../files.py"), &job)?;
        let (seconds, rows) =
            (serde_json::from_value(result["seconds"].take())?, serde_json::from_value(result["rows"].take())?);
        Ok((Timing { seconds, rows }, serde_json::from_value(result["peak"].take())?))
    }

    fn on_sinter(&self, runs: usize) -> Result<Measured> {
        memory::forget_peak()?;
        let (session, mut timing) = (Session::new()?, Timing { seconds: Vec::new(), rows: Vec::new() });
        for _ in 0..runs {
            let start = Instant::now();
            timing.rows = self.run(&session)?;
            timing.seconds.push(start.elapsed().as_secs_f64());
        }
        Ok((timing, memory::peak()? >> 10))
    }

    fn run(&self, session: &Session) -> sinter::Result<Vec<Row>> {
        let mut reader = session.read().format(&self.format).option("header", true).option("inferSchema", true);
        if !self.columns.is_empty() {
            reader = reader.schema(
                &self.columns.iter().map(|(name, kind)| format!("{name} {kind}")).collect::<Vec<_>>().join(", "),
            );
        }
        reader.load([&self.path])?.create_or_replace_temp_view("t")?;
        let frame = session.sql(&self.query)?;
        match &self.output {
            Some(output) => frame.write().mode(SaveMode::Overwrite).parquet(output).map(|()| Vec::new()),
            None => rows_of(&frame),
        }
    }
}

/// The folder of the three files, generated on first use.
fn generate(scale: f64, python: &Python) -> Result<PathBuf> {
    suite::generated(&format!("files-{scale}"), |folder| {
        let tables = folder.join("tpch");
        python.generate_tpc("tpch", TPCH_SCALE * scale, &tables)?;
        let source = folder.join("lineitem.parquet");
        fs::rename(tables.join("lineitem.parquet"), &source)?;
        fs::remove_dir_all(tables)?;
        let [csv, mut json] = ["csv", "json"].map(|format| Task::copy(&source, source.with_extension(format)));
        json.query += &format!(" LIMIT {:.0}", JSON_ROWS * scale);
        [csv, json].iter().try_for_each(|task| task.on_peer(REFERENCE, 1, python).map(drop))
    })
}

/// Returns whether every answer was right.
pub fn run(options: &Options) -> Result<bool> {
    let mut queries = NAMES.iter().map(|name| Query::new(name, "")).collect::<Result<Vec<_>>>()?;
    if let Some(only) = &options.only {
        queries = suite::select(queries, only)?;
    }
    let (python, peers) =
        (Python::install()?, peers::parse_names(options.peers.as_deref().unwrap_or("duckdb,polars"))?);
    if let Some(other) = peers.iter().find(|peer| !["duckdb", "polars"].contains(peer)) {
        return Err(format!("The files suite runs duckdb and polars, not {other}.").into());
    }
    let (folder, outputs) = (generate(options.scale, &python)?, cache_folder().join("written"));
    let mut engines: Vec<_> = ["sinter"].into_iter().chain(peers).map(|name| (name, Vec::new())).collect();
    let mut all_right = true;
    for Query { name, .. } in &queries {
        fs::create_dir_all(&outputs)?;
        let (task, mut peaks) =
            (|engine: &str| Task::named(name, &folder, &outputs.join(engine).with_extension("parquet")), Vec::new());
        for (engine, outcomes) in &mut engines {
            let (timing, peak) = match *engine {
                "sinter" => task(engine).on_sinter(options.runs)?,
                peer => task(peer).on_peer(peer, options.runs, &python)?,
            };
            peaks.push(format!("{engine} {} MB", peak >> 10));
            outcomes.push(Ok(timing));
        }
        println!("peak memory in {name}: {}", peaks.join(", "));
        let (task, last) =
            (task("sinter"), |engine: usize| engines[engine].1.last().cloned().and_then(|outcome| outcome.ok()));
        let reference = |task: Task| task.on_peer(REFERENCE, 1, &python).map(|(timing, _)| timing);
        let (ours, theirs) =
            match (&task.output, engines.iter().position(|engine| engine.0 == REFERENCE).and_then(last)) {
                (Some(output), _) => {
                    let [written, source] =
                        [output.join("*.parquet"), task.path].map(|path| reference(Task::read(path, "parquet")));
                    (written?, source?)
                }
                (None, theirs) => (last(0).ok_or("no answer")?, theirs.map_or_else(|| reference(task), Ok)?),
            };
        if let Some(fault) = answers::difference(&ours.rows, &theirs.rows) {
            println!("WRONG {name}: {fault}");
            all_right = false;
        }
        fs::remove_dir_all(&outputs)?;
    }
    report::conclude(options, &queries.iter().map(|query| query.name.as_str()).collect::<Vec<_>>(), &engines, all_right)
}
