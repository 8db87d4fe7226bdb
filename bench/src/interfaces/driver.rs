//! What runs a statement through one interface of one engine.
//!
//! A driver in another language is a program. It reads a line for each request: `query`, `insert` or `stream`, and
//! the SQL; for a stream also its folder of files, their columns, and a folder for the checkpoint. It answers with a
//! line: the milliseconds, the number of rows, and a checksum of their values. Tabs lie between the words.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::Result;

/// The columns of the table `visits`, whose copies a stream reads.
pub const FEED_COLUMNS: &str = "visitor STRING, seconds BIGINT";

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Query,
    Insert,
    Stream { feed: &'a Path, checkpoint: &'a Path },
}

pub struct Answer {
    pub seconds: f64,
    pub rows: u64,
    pub checksum: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Spark,
    DuckDb,
}

impl Dialect {
    /// A Parquet file, as `FROM` takes it.
    pub fn file(self, path: &Path) -> String {
        match self {
            Self::Spark => format!("parquet.`{}`", path.display()),
            Self::DuckDb => format!("read_parquet('{}')", path.display()),
        }
    }
}

pub trait Driver {
    fn run(&mut self, action: Action<'_>, sql: &str) -> Result<Answer>;
}

pub struct Program {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Program {
    pub fn start(command: &mut Command, scratch: &Path) -> Result<Box<dyn Driver>> {
        command.current_dir(scratch).env("TZ", "UTC");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or("no pipe from the driver")?);
        Ok(Box::new(Self { process, answers }))
    }
}

impl Driver for Program {
    fn run(&mut self, action: Action<'_>, sql: &str) -> Result<Answer> {
        let lines = sql.lines().filter(|line| !line.starts_with("--"));
        let sql = lines.collect::<Vec<_>>().join(" ").replace('\t', " ");
        let request = match action {
            Action::Query => format!("query\t{sql}\n"),
            Action::Insert => format!("insert\t{sql}\n"),
            Action::Stream { feed, checkpoint } => {
                format!("stream\t{sql}\t{}\t{FEED_COLUMNS}\t{}\n", feed.display(), checkpoint.display())
            }
        };
        self.process.stdin.as_ref().ok_or("no pipe to the driver")?.write_all(request.as_bytes())?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        let [millis, rows, checksum] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!("The driver answered {line:?}.").into());
        };
        Ok(Answer { seconds: millis.parse::<f64>()? / 1e3, rows: rows.parse()?, checksum: checksum.parse()? })
    }
}

impl Drop for Program {
    /// The end of its input ends the program.
    fn drop(&mut self) {
        self.process.wait().ok();
    }
}
