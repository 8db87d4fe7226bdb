//! TPC-H from Parquet on Apache Spark, with the plugin and without, on the same cores and memory.

use crate::peers::Python;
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
    sql::judge(options, &workload, &engines, "spark", &engines[1].1)
}
