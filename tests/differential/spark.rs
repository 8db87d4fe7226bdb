//! Apache Spark, in a process of its own that `spark.py` drives.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use sinter::{Error, Result};

pub struct Spark {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Spark {
    pub fn start(python: &str) -> Self {
        let mut command = Command::new(python);
        command.args(["-c", include_str!("spark.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().expect("a Python with pyspark");
        Self { answers: BufReader::new(process.stdout.take().expect("a pipe")).lines(), process }
    }

    /// The types of a query's columns, and then its rows.
    pub fn run(&mut self, statement: &str) -> Result<Vec<Vec<String>>> {
        writeln!(self.process.stdin.as_ref().expect("a pipe"), "{statement}").expect("Spark is running");
        let mut line = || self.answers.next().and_then(std::io::Result::ok).expect("Spark's answer");
        let first = line();
        let count: usize = first.parse().map_err(|_| Error::new("FAILED_IN_SPARK", first))?;
        Ok((0..count).map(|_| line().split('\t').map(String::from).collect()).collect())
    }
}

impl Drop for Spark {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.process.wait().expect("Spark's end");
    }
}
