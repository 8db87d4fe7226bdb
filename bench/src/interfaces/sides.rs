//! Each interface of Sinter, and the peer that a user would pick instead, through its matching interface.

use std::path::Path;
use std::time::Duration;

use sinter::Session;

use super::driver::{Dialect, Driver, Program};
use super::shell::Shell;
use crate::java::{self, Platform};
use crate::peers::Python;
use crate::{Result, c};

/// Where a side's statements find their tables.
#[derive(Clone, Copy, PartialEq)]
pub enum Tables {
    Cached,
    /// Views of the Parquet files.
    Views,
    /// Each statement names the files.
    Files,
}

/// An engine, through one interface.
#[derive(Clone, Copy)]
pub struct Side {
    pub name: &'static str,
    pub dialect: Dialect,
    pub tables: Tables,
    /// For each run that is asked for, a short entry is repeated for this long.
    pub patience: Duration,
    /// Is given a folder to work in.
    pub start: fn(&Path) -> Result<Box<dyn Driver>>,
}

pub struct Interface {
    pub ours: Side,
    pub peer: Side,
    pub inserts: bool,
    /// Streams run beside [`SPARK`].
    pub streams: bool,
}

const fn side(name: &'static str, dialect: Dialect, start: fn(&Path) -> Result<Box<dyn Driver>>) -> Side {
    Side { name, dialect, tables: Tables::Cached, patience: Duration::from_millis(100), start }
}

/// Spark takes long to warm up.
const fn spark_side(name: &'static str, tables: Tables, start: fn(&Path) -> Result<Box<dyn Driver>>) -> Side {
    Side { name, dialect: Dialect::Spark, tables, patience: Duration::from_millis(400), start }
}

pub const RUST: Side = side("rust", Dialect::Spark, |_| Ok(Box::new(Session::new()?)));
pub const C: Side = side("c", Dialect::Spark, |at| Program::start(&mut c::on_sinter("sinter_driver.c")?, at));
const CPP: Side = side("cpp", Dialect::Spark, |at| Program::start(&mut c::on_sinter("sinter_driver.cpp")?, at));
const DUCKDB: Side = side("duckdb", Dialect::DuckDb, |at| Program::start(&mut c::on_duckdb("duckdb_driver.c")?, at));
pub const JAVA: Side = spark_side("java", Tables::Cached, |at| spark_api(Platform::Sinter, at));
pub const SPARK: Side = spark_side("spark", Tables::Cached, |at| spark_api(Platform::Spark, at));
const JDBC: Side = side("jdbc", Dialect::Spark, |at| jdbc(Platform::Sinter, "jdbc:sinter:", at));
const DUCKDB_JDBC: Side = side("duckdb jdbc", Dialect::DuckDb, |at| jdbc(Platform::DuckDb, "jdbc:duckdb:", at));
const ADBC: Side = side("adbc", Dialect::Spark, |at| adbc(Some(&c::built("libsinter.so")?), at));
const DUCKDB_ADBC: Side = side("duckdb adbc", Dialect::DuckDb, |at| adbc(None, at));
pub const SHELL: Side = Side {
    tables: Tables::Files,
    ..side("shell", Dialect::Spark, |at| Shell::start(c::built("sinter")?, &["--format", "csv", "-e"], at))
};
const DUCKDB_SHELL: Side = Side {
    tables: Tables::Files,
    ..side("duckdb shell", Dialect::DuckDb, |at| Shell::start(Python::install()?.duckdb_shell()?, &["-csv", "-c"], at))
};
/// Spark's cache stays in Spark, so the plugin is for files.
const PLUGIN: Side = spark_side("plugin", Tables::Views, |at| spark_api(Platform::SparkWithPlugin, at));
const SPARK_ON_FILES: Side = Side { name: "spark on files", tables: Tables::Views, ..SPARK };

pub const INTERFACES: [Interface; 8] = [
    Interface { ours: RUST, peer: DUCKDB, inserts: false, streams: true },
    Interface { ours: C, peer: DUCKDB, inserts: false, streams: true },
    Interface { ours: CPP, peer: DUCKDB, inserts: false, streams: true },
    Interface { ours: JAVA, peer: SPARK, inserts: true, streams: true },
    Interface { ours: JDBC, peer: DUCKDB_JDBC, inserts: true, streams: false },
    Interface { ours: ADBC, peer: DUCKDB_ADBC, inserts: true, streams: false },
    Interface { ours: SHELL, peer: DUCKDB_SHELL, inserts: false, streams: false },
    Interface { ours: PLUGIN, peer: SPARK_ON_FILES, inserts: false, streams: false },
];

fn spark_api(platform: Platform, scratch: &Path) -> Result<Box<dyn Driver>> {
    Program::start(&mut java::program(platform, &java::source("SparkDriver"), scratch)?, scratch)
}

fn jdbc(platform: Platform, url: &str, scratch: &Path) -> Result<Box<dyn Driver>> {
    Program::start(java::program(platform, &java::source("JdbcDriver"), scratch)?.arg(url), scratch)
}

fn adbc(library: Option<&Path>, scratch: &Path) -> Result<Box<dyn Driver>> {
    let mut python = Python::install()?.program("python");
    Program::start(python.args(["-c", include_str!("../../adbc.py")]).args(library), scratch)
}
