//! Runs each `.slt` file under this folder in a new session, once for each of [`MODES`].
//!
//! A test is named `FILE::MODE`. Values print as `show` prints them, with `(empty)` for an empty string and `\n` for
//! a line break. `$TMP` in a statement is a folder of the test's own. The letters after `query` are not checked.

use std::fs;
use std::path::{Path, PathBuf};

use sinter::{Error, Session, Settings};
use sqllogictest::harness::{self, Arguments, Failed, Trial};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};

/// Each must give the same answers. There are several threads even on a machine with one core.
const MODES: [(&str, &[(&str, &str)]); 6] = [
    ("default", &[("sinter.threads", "3")]),
    ("unfolded", &[("sinter.threads", "3"), ("sinter.debug.fold", "false")]),
    ("serial", &[("sinter.threads", "1")]),
    ("portable", &[("sinter.threads", "3"), ("sinter.simd", "portable")]),
    ("general", &[("sinter.simd", "avx2"), ("sinter.debug.disable", "dense_keys,sorted_runs")]),
    ("spilled", &[("sinter.threads", "3"), ("sinter.debug.disable", "staying_in_memory")]),
];

struct Connection {
    session: Session,
    folder: String,
}

impl DB for Connection {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let frame = self.session.sql(&sql.replace("$TMP", &self.folder))?;
        let types = vec![DefaultColumnType::Any; frame.schema()?.len()];
        if types.is_empty() {
            return Ok(DBOutput::StatementComplete(0));
        }
        let cell = |text: String| if text.is_empty() { "(empty)".into() } else { text.replace('\n', "\\n") };
        let rows = frame.rows()?.map(|row| row.map(|row| row.texts().into_iter().map(cell).collect()));
        Ok(DBOutput::Rows { types, rows: rows.collect::<Result<_, _>>()? })
    }
}

/// Reports every record that fails, not only the first.
fn run_file(file: &Path, mode: &[(&str, &str)]) -> Result<(), Failed> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path().to_string_lossy().into_owned();
    let mut settings = Settings::default();
    settings.set("spark.sql.warehouse.dir", &format!("{folder}/warehouse"))?;
    mode.iter().try_for_each(|(key, value)| settings.set(key, value))?;
    let connect = || Connection { session: Session::with_settings(settings.clone()), folder: folder.clone() };
    let mut runner = Runner::new(|| std::future::ready(Ok(connect())));
    let records = sqllogictest::parse_file(file)?.into_iter();
    let failures: Vec<_> = records.filter_map(|record| Some(runner.run(record).err()?.to_string())).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn find_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).expect("a folder of tests") {
        let path = entry.expect("a readable entry").path();
        if path.is_dir() {
            find_files(&path, files);
        } else if path.extension().is_some_and(|extension| extension == "slt") {
            files.push(path);
        }
    }
}

fn main() {
    // Cargo starts a test in its package's folder.
    let (root, mut files) = (Path::new("sql"), Vec::new());
    find_files(root, &mut files);
    files.sort();
    assert!(!files.is_empty(), "no .slt file under {}", root.display());
    let trials = files.iter().flat_map(|file| {
        let name = file.strip_prefix(root).unwrap_or(file).with_extension("");
        MODES.map(|(mode, settings)| {
            let file = file.clone();
            Trial::test(format!("{}::{mode}", name.display()), move || run_file(&file, settings))
        })
    });
    harness::run(&Arguments::from_args(), trials.collect()).exit();
}
