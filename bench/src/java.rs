//! Compiles Java programs, and makes the commands that run them on Sinter, Spark or DuckDB.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use regex::Regex;

use crate::peers::{Python, cache_folder, finish};
use crate::{Result, c};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/java");
const BINDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../ffi");
const DUCKDB_JDBC: &str = "org.duckdb:duckdb_jdbc:2.0.0.1";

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

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    /// A program for Spark has its imports changed.
    Sinter,
    Spark,
    SparkWithPlugin,
    /// Sinter and DuckDB's JDBC driver.
    DuckDb,
}

/// A file of `bench/java`.
pub fn source(class: &str) -> PathBuf {
    Path::new(SOURCES).join(class).with_extension("java")
}

/// The command that runs `source` in the folder `scratch`. The program may use the classes of `bench/java`.
pub fn program(platform: Platform, source: &Path, scratch: &Path) -> Result<Command> {
    let missing = |error| format!("Cannot read {}: {error}. Name a Java file with --queries.", source.display());
    let (mut text, mut java) = (fs::read_to_string(source).map_err(missing)?, Command::new("java"));
    let mut jars = Vec::new();
    if matches!(platform, Platform::Sinter | Platform::DuckDb) {
        let imports = Regex::new(r"(?m)^(import (?:static )?)(?:org\.apache\.spark|scala)\.")?;
        text = imports.replace_all(&text, "${1}dev.sinter.").into();
        jars.push(built_jar("java", "sinter.jar")?);
    } else {
        jars.push(Python::install()?.spark_jars()?.join("*"));
        java.args(OPENED_PACKAGES.split_whitespace().map(|name| format!("--add-opens=java.base/{name}=ALL-UNNAMED")));
        java.arg("-Dspark.ui.enabled=false").env("SPARK_LOCAL_IP", "127.0.0.1");
    }
    if platform != Platform::Spark {
        java.arg(format!("-Dsinter.library={}", c::built("libsinter.so")?.display()));
    }
    if platform == Platform::SparkWithPlugin {
        jars.push(plugin_jar()?);
        java.arg("-Dspark.plugins=dev.sinter.spark.SinterPlugin");
    } else if platform == Platform::DuckDb {
        jars.push(duckdb_jar()?);
    }
    let classes = scratch.join("classes");
    let copy = classes.join(source.file_name().unwrap_or_default());
    fs::create_dir_all(&classes)?;
    fs::write(&copy, text)?;
    fs::write(classes.join("log4j2.properties"), LOGGING)?;
    let path = env::join_paths([&classes].into_iter().chain(&jars))?;
    let mut javac = Command::new("javac");
    javac.args(["-proc:none", "-Werror", "-sourcepath", SOURCES, "-cp"]).arg(&path);
    finish(javac.arg("-d").arg(&classes).arg(copy))?;
    java.args(["-Xmx3g", "-Duser.timezone=UTC", &format!("-Djava.io.tmpdir={}", scratch.display()), "-cp"]);
    java.arg(path).arg(source.file_stem().unwrap_or_default()).current_dir(scratch);
    Ok(java)
}

pub fn plugin_jar() -> Result<PathBuf> {
    built_jar("spark", "sinter-spark.jar")
}

/// It is built first under cargo, or if it is missing.
fn built_jar(module: &str, name: &str) -> Result<PathBuf> {
    let (jar, library) = (Path::new(BINDINGS).join(module).join("target").join(name), c::built("libsinter.so")?);
    if !jar.exists() || env::var_os("CARGO").is_some() {
        let folder = format!("-Dsinter.library.folder={}", library.with_file_name("").display());
        finish(maven().args(["package", "-DskipTests", &folder, "--also-make", "-pl", module]).current_dir(BINDINGS))?;
    }
    Ok(jar)
}

fn duckdb_jar() -> Result<PathBuf> {
    let folder = crate::suite::generated(&DUCKDB_JDBC.replace(':', "-"), |folder| {
        let (artifact, output) =
            (format!("-Dartifact={DUCKDB_JDBC}"), format!("-DoutputDirectory={}", folder.display()));
        finish(maven().args(["dependency:copy", &artifact, &output]).current_dir(cache_folder()))
    })?;
    Ok(folder.join("*"))
}

fn maven() -> Command {
    let mut maven = Command::new("mvn");
    maven.args(["--quiet", "--batch-mode"]);
    maven
}
