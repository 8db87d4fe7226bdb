//! What every engine is given, and what comes back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use sinter::{DataFrame, Session};

use crate::answers::Row;
use crate::suite::Query;
use crate::{Result, memory};

#[derive(Clone)]
pub struct Workload {
    /// Each table's Parquet file.
    pub tables: BTreeMap<String, PathBuf>,
    pub queries: Vec<Query>,
    /// Whether tables are loaded into memory before the clock starts.
    pub cached: bool,
    /// A limit, in bytes.
    pub memory: Option<usize>,
    pub runs: usize,
}

#[derive(Clone)]
pub struct Timing {
    /// For each run, from the query's text to its last batch of Arrow.
    pub seconds: Vec<f64>,
    pub rows: Vec<Row>,
}

/// A query's timing, or the engine's error.
pub type Outcome = std::result::Result<Timing, String>;

pub fn time_sinter(workload: &Workload) -> Result<Vec<Outcome>> {
    eprintln!("Running sinter");
    let session = Session::new()?;
    session.set("spark.sql.session.timeZone", "UTC")?;
    workload.memory.iter().try_for_each(|limit| session.set("sinter.memory.limit", &limit.to_string()))?;
    let start = Instant::now();
    for (name, path) in &workload.tables {
        let table = session.read().parquet(path)?;
        if workload.cached { table.cache()? } else { table }.create_temp_view(name)?;
    }
    let (loading, loaded) = (start.elapsed().as_secs_f64(), memory::resident()? >> 20);
    let time = |sql: &str| -> sinter::Result<Timing> {
        let mut seconds = Vec::new();
        for _ in 0..workload.runs {
            let start = Instant::now();
            let _batches = session.sql(sql)?.to_arrow()?.collect::<sinter::Result<Vec<_>>>()?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        Ok(Timing { seconds, rows: rows_of(&session.sql(sql)?)? })
    };
    let outcomes = workload.queries.iter().map(|query| time(&query.spark).map_err(|error| error.to_string())).collect();
    eprintln!(
        "Loaded in {loading:.1} s, to {loaded} MiB of resident memory; its peak was {} MiB",
        memory::peak()? >> 20
    );
    Ok(outcomes)
}

pub fn rows_of(frame: &DataFrame) -> sinter::Result<Vec<Row>> {
    let texts = |row: &sinter::Row| row.values().map(|value| (!value.is_null()).then(|| value.text())).collect();
    Ok(frame.collect()?.iter().map(texts).collect())
}
