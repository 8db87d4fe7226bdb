//! Each suite's queries and tables.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use regex::Regex;

use crate::peers::{Python, cache_folder};
use crate::{Result, tpch};

const TPCDS_QUERIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/yardstick/queries/tpcds.sql");

#[derive(Clone, Copy)]
pub struct Suite {
    name: &'static str,
    peers: &'static str,
    /// `None` for the TPC's suites.
    files: Option<Files>,
}

#[derive(Clone, Copy)]
struct Files {
    queries: &'static str,
    /// DuckDB's queries that make the tables, with `$ROWS` for the size.
    tables: &'static str,
    rows: f64,
}

macro_rules! suite {
    ($name:literal, $peers:literal, $rows:literal) => {{
        let queries = include_str!(concat!("../queries/", $name, ".sql"));
        let tables = include_str!(concat!("../tables/", $name, ".sql"));
        Suite { name: $name, peers: $peers, files: Some(Files { queries, tables, rows: $rows }) }
    }};
}

const SUITES: [Suite; 7] = [
    Suite { name: "tpch", peers: "duckdb,hyper,polars", files: None },
    Suite { name: "tpcds", peers: "duckdb,hyper,polars", files: None },
    suite!("h2o", "duckdb,hyper,polars,datafusion", 1e7),
    suite!("general", "duckdb,hyper,polars", 1e7),
    suite!("functions", "duckdb", 1e6),
    suite!("corners", "duckdb", 2e6),
    suite!("interfaces", "duckdb", 1e6),
];

#[derive(Clone)]
pub struct Query {
    /// `FAMILY.NAME`, or just a name.
    pub name: String,
    pub spark: String,
    pub peers: String,
}

impl FromStr for Suite {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let unknown = || format!("There is no suite {name}. Try `sinter-bench --help`.");
        SUITES.into_iter().find(|suite| suite.name == name).ok_or_else(unknown)
    }
}

impl Suite {
    pub fn peers(self) -> &'static str {
        self.peers
    }

    pub fn queries(self, file: Option<&Path>, scale: f64) -> Result<Vec<Query>> {
        let file = match (file, self.files) {
            (None, Some(files)) => return parse(files.queries),
            (None, None) if self.name == "tpch" => return tpch::queries(scale),
            (file, _) => file.unwrap_or(TPCDS_QUERIES.as_ref()),
        };
        let unreadable = |error| format!("Cannot read {}: {error}. Name a file with --queries.", file.display());
        parse(&fs::read_to_string(file).map_err(unreadable)?)
    }

    /// Each table's file, generated on first use.
    pub fn tables(self, scale: f64, python: &Python) -> Result<BTreeMap<String, PathBuf>> {
        let folder = generated(&format!("{}-{scale}", self.name), |folder| {
            let Some(Files { tables, rows, .. }) = self.files else {
                return python.generate_tpc(self.name, scale, folder);
            };
            let tables = parse(&tables.replace("$ROWS", &format!("{:.0}", rows * scale)))?;
            let job = |table: Query| (folder.join(table.name).with_extension("parquet"), table.peers);
            python.write_tables(&tables.into_iter().map(job).collect())
        })?;
        let mut tables = BTreeMap::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            tables.insert(path.file_stem().unwrap_or_default().display().to_string(), path);
        }
        // The generator's note of itself, which has a column of a type that Spark lacks.
        tables.remove("dbgen_version");
        Ok(tables)
    }
}

/// The cache's folder of this name, which `fill` fills on first use.
pub fn generated(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = cache_folder().join(name);
    if !folder.exists() {
        eprintln!("Generating {}", folder.display());
        let partial = folder.with_added_extension("partial");
        if partial.exists() {
            fs::remove_dir_all(&partial)?;
        }
        fs::create_dir_all(&partial)?;
        fill(&partial)?;
        fs::rename(partial, &folder)?;
    }
    Ok(folder)
}

impl Query {
    /// In `text`, `{{a => b}}` stands for `a` in Spark's dialect and `b` in the peers'.
    pub fn new(name: &str, text: &str) -> Result<Self> {
        let (choice, text) = (Regex::new(r"(?s)\{\{(.*?) => (.*?)\}\}")?, text.trim().trim_end_matches(';'));
        let [spark, peers] = ["$1", "$2"].map(|side| choice.replace_all(text, side).into_owned());
        Ok(Self { name: name.trim().into(), spark, peers })
    }
}

pub fn family(name: &str) -> Option<&str> {
    Some(name.split_once('.')?.0)
}

fn parse(text: &str) -> Result<Vec<Query>> {
    let entries = text.split("-- name: ").skip(1).map(|entry| entry.split_once('\n').unwrap_or((entry, "")));
    let queries = entries.map(|(name, text)| Query::new(name, text)).collect::<Result<Vec<_>>>()?;
    if queries.is_empty() { Err("Each query must follow a line `-- name: NAME`.".into()) } else { Ok(queries) }
}

/// The queries whose name or family is in the list.
pub fn select(mut queries: Vec<Query>, list: &str) -> Result<Vec<Query>> {
    let goes_by = |query: &Query, name: &str| query.name == name || family(&query.name) == Some(name);
    if let Some(unknown) = list.split(',').find(|name| !queries.iter().any(|query| goes_by(query, name))) {
        return Err(format!("There is no query or family named {unknown}.").into());
    }
    queries.retain(|query| list.split(',').any(|name| goes_by(query, name)));
    Ok(queries)
}
