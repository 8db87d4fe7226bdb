//! The C API beside DuckDB's. Each side is a C program in `bench/c`.

use crate::{Options, Result, c, programs};

const WORKLOADS: [&str; 7] =
    ["prepared", "rows-in", "rows-in-scanned", "rows-in-cached", "rows-out", "rows-out-cached", "batch-function"];

pub fn run(options: &Options) -> Result<bool> {
    let names = options.choose(WORKLOADS)?;
    let settings = [options.runs.to_string(), format!("{:.0}", 1e7 * options.scale)];
    let mut engines = vec![("sinter", programs::run(c::on_sinter("sinter.c")?.args(&settings), &names)?)];
    if options.wants_peer("duckdb") {
        engines.push(("duckdb", programs::run(c::on_duckdb("duckdb.c")?.args(&settings), &names)?));
    }
    programs::compare(options, &names, &engines)
}
