//! A shell that is started for each statement, and prints CSV into a file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::driver::{Action, Answer, Driver};
use crate::Result;
use crate::peers::finish;

pub struct Shell {
    program: PathBuf,
    /// The statement follows these.
    arguments: &'static [&'static str],
    output: PathBuf,
}

impl Shell {
    pub fn start(program: PathBuf, arguments: &'static [&'static str], scratch: &Path) -> Result<Box<dyn Driver>> {
        Ok(Box::new(Self { program, arguments, output: scratch.join("output.csv") }))
    }
}

impl Driver for Shell {
    fn run(&mut self, _: Action<'_>, sql: &str) -> Result<Answer> {
        let mut command = Command::new(&self.program);
        command.args(self.arguments).arg(sql).stdout(File::create_new(&self.output)?);
        let start = Instant::now();
        let status = finish(&mut command);
        let (seconds, text) = (start.elapsed().as_secs_f64(), fs::read(&self.output)?);
        fs::remove_file(&self.output)?;
        status?;
        // The shells differ in quotes, brackets, fields' names and trailing zeros, but not in the other digits.
        let lines = text.split(|byte| *byte == b'\n').skip(1).filter(|line| !line.is_empty());
        let digest = |line: &[u8]| line.iter().filter_map(|byte| char::from(*byte).to_digit(10)).map(i64::from).sum();
        let (rows, checksum) = lines.map(digest).fold((0, 0), |(rows, sum), line: i64| (rows + 1, sum + line * line));
        Ok(Answer { seconds, rows, checksum })
    }
}
