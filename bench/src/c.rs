//! Compiles the programs in `bench/c`, and finds what `cargo build` makes.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::peers::{Python, cache_folder, finish};

/// DuckDB's C API is in its Python module, which loads only into Python.
const LOAD_INTO_PYTHON: &str = "\
import ctypes, sys, _duckdb
ctypes.CDLL(_duckdb.__file__, ctypes.RTLD_GLOBAL)
arguments = [argument.encode() for argument in sys.argv[1:]]
sys.exit(ctypes.CDLL(sys.argv[1]).main(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments)))";

/// The library or the shell, which lie beside this program. Under cargo, they are built first.
pub fn built(name: &str) -> Result<PathBuf> {
    if let Some(cargo) = env::var_os("CARGO") {
        let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
        finish(Command::new(cargo).args([
            "build",
            "--quiet",
            "--profile",
            profile,
            "-p",
            "sinter-c",
            "-p",
            "sinter-cli",
        ]))?;
    }
    Ok(env::current_exe()?.with_file_name(name))
}

pub fn on_sinter(source: &str) -> Result<Command> {
    let folder = built("")?;
    let mut program = Command::new(compile(source, &[&format!("-L{}", folder.display()), "-lsinter"])?);
    program.env("LD_LIBRARY_PATH", folder);
    Ok(program)
}

pub fn on_duckdb(source: &str) -> Result<Command> {
    let mut program = Python::install()?.program("python");
    program.args(["-c", LOAD_INTO_PYTHON]).arg(compile(source, &["-shared", "-fPIC"])?);
    Ok(program)
}

fn compile(source: &str, linking: &[&str]) -> Result<PathBuf> {
    let (variable, usual) = if source.ends_with(".cpp") { ("CXX", "c++") } else { ("CC", "cc") };
    let folder = cache_folder().join("c");
    fs::create_dir_all(&folder)?;
    let output = folder.join(source).with_added_extension("out");
    let mut compiler = Command::new(env::var_os(variable).unwrap_or(usual.into()));
    compiler.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/c"));
    // Checksums wrap around.
    compiler.args(["-O3", "-fwrapv", "-Wall", "-Wextra", "-Werror", "-I../../include", source, "-o"]);
    finish(compiler.arg(&output).args(linking)).map(|()| output)
}
