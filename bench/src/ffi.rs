//! The C API beside DuckDB's. Each side is a C program in `bench/c`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::peers::{Python, cache_folder, finish};
use crate::{Options, Result, programs};

const WORKLOADS: [&str; 7] =
    ["prepared", "rows-in", "rows-in-scanned", "rows-in-cached", "rows-out", "rows-out-cached", "batch-function"];

const SOURCES: [(&str, &str); 4] = [
    ("sinter.h", include_str!("../../include/sinter.h")),
    ("workloads.h", include_str!("../c/workloads.h")),
    ("sinter.c", include_str!("../c/sinter.c")),
    ("duckdb.c", include_str!("../c/duckdb.c")),
];

/// DuckDB's C API is in its Python module, which loads only into Python.
const LOAD_INTO_PYTHON: &str = "\
import ctypes, sys, _duckdb
ctypes.CDLL(_duckdb.__file__, ctypes.RTLD_GLOBAL)
arguments = [argument.encode() for argument in sys.argv[1:]]
sys.exit(ctypes.CDLL(sys.argv[1]).main(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments)))";

pub fn run(options: &Options) -> Result<bool> {
    let (names, work, library) = (options.choose(WORKLOADS)?, cache_folder().join("c"), library_folder()?);
    fs::create_dir_all(&work)?;
    SOURCES.iter().try_for_each(|(name, text)| fs::write(work.join(name), text))?;
    let settings = [options.runs.to_string(), format!("{:.0}", 1e7 * options.scale)];

    finish(compiler(&work, "sinter").arg("-L").arg(&library).arg("-lsinter"))?;
    let mut ours = Command::new(work.join("sinter"));
    let mut engines = vec![("sinter", programs::run(ours.env("LD_LIBRARY_PATH", &library).args(&settings), &names)?)];
    if options.wants_peer("duckdb") {
        finish(compiler(&work, "duckdb").args(["-shared", "-fPIC"]))?;
        let mut theirs = Python::install()?.program("python");
        theirs.args(["-c", LOAD_INTO_PYTHON]).arg(work.join("duckdb")).args(&settings);
        engines.push(("duckdb", programs::run(&mut theirs, &names)?));
    }
    Ok(programs::compare(&names, &engines))
}

fn compiler(work: &Path, name: &str) -> Command {
    let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    command.current_dir(work).args(["-O3", "-Wall", "-Wextra", "-Werror", "-I.", "-o", name, &format!("{name}.c")]);
    command
}

/// The library lies beside this program. Under cargo, it is built first.
fn library_folder() -> Result<PathBuf> {
    if let Some(cargo) = env::var_os("CARGO") {
        let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
        finish(Command::new(cargo).args(["build", "--profile", profile, "-p", "sinter-c"]))?;
    }
    Ok(env::current_exe()?.with_file_name(""))
}
