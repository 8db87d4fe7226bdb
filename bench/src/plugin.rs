//! TPC-H from Parquet on Apache Spark, with the plugin and without, on the same cores and memory.

use std::path::Path;
use std::process::Command;

use crate::peers::{PLUGIN_JAR, Python, finish};
use crate::suite::{self, Query, Suite};
use crate::timing::Workload;
use crate::{Options, Result, sql};

pub fn run(options: &Options) -> Result<bool> {
    let (suite, python) = ("tpch".parse::<Suite>()?, Python::install()?);
    let mut queries = suite.queries(options.queries.as_deref(), options.scale)?;
    if let Some(only) = &options.only {
        queries = suite::select(queries, only)?;
    }
    python.spark_jars()?;
    if !Path::new(PLUGIN_JAR).exists() {
        let pom = concat!(env!("CARGO_MANIFEST_DIR"), "/../ffi/pom.xml");
        finish(Command::new("mvn").args(["--quiet", "--batch-mode", "-f", pom, "package", "-DskipTests"]))?;
    }
    let queries = queries.into_iter().map(|query| Query { peers: query.spark.clone(), ..query }).collect();
    let workload = Workload {
        tables: suite.tables(options.scale, &python)?,
        queries,
        cached: false,
        memory: None,
        runs: options.runs,
    };
    let engines =
        [("sinter", python.time("plugin", &workload, true)?), ("spark", python.time("spark", &workload, true)?)];
    Ok(sql::judge(&workload, &engines, "spark", &engines[1].1))
}
