//! Gives one side its tables, and times entries of statements there.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use regex::Regex;
use tempfile::TempDir;

use super::driver::{Action, Answer, Dialect, Driver};
use super::sides::{Side, Tables};
use crate::Result;
use crate::suite::Query;
use crate::timing::Timing;

const FEED_BATCHES: usize = 4;
/// For each run that is asked for, a short entry is repeated at most this often.
const REPEATS: usize = 100;

pub struct Runner {
    side: Side,
    driver: Box<dyn Driver>,
    /// Each table's Parquet file.
    tables: BTreeMap<String, PathBuf>,
    scratch: TempDir,
}

impl Runner {
    pub fn start(side: Side) -> Result<Self> {
        eprintln!("Running {}", side.name);
        let scratch = tempfile::tempdir()?;
        Ok(Self { side, driver: (side.start)(scratch.path())?, tables: BTreeMap::new(), scratch })
    }

    /// Loads those of the tables that the queries name, in place of any before them.
    pub fn load(&mut self, tables: &BTreeMap<String, PathBuf>, queries: &[&Query]) -> Result<()> {
        self.tables = tables.clone();
        for (name, path) in tables.iter().filter(|(name, _)| queries.iter().any(|query| query.spark.contains(*name))) {
            let rows = format!("{name} AS SELECT * FROM {}", self.side.dialect.file(path));
            let view = format!("CREATE OR REPLACE TEMP VIEW {rows}");
            let commands = match (self.side.tables, self.side.dialect) {
                (Tables::Files, _) => vec![],
                (Tables::Views, _) => vec![view],
                (Tables::Cached, Dialect::Spark) => vec![view, format!("CACHE TABLE {name}")],
                (Tables::Cached, Dialect::DuckDb) => vec![format!("CREATE OR REPLACE TABLE {rows}")],
            };
            commands.iter().try_for_each(|sql| self.driver.run(Action::Query, sql).map(drop))?;
        }
        Ok(())
    }

    pub fn time(&mut self, query: &Query, runs: usize) -> Result<Timing> {
        let mut text = if self.side.dialect == Dialect::Spark { &query.spark } else { &query.peers }.clone();
        for (name, path) in self.tables.iter().filter(|_| self.side.tables == Tables::Files) {
            let file = format!("$1 {}", self.side.dialect.file(path));
            text = Regex::new(&format!(r"(FROM|JOIN) {name}\b"))?.replace_all(&text, file).into();
        }
        let (mut timing, start) = (Timing { seconds: Vec::new(), rows: Vec::new() }, Instant::now());
        let patience = self.side.patience;
        let is_short = |done: usize| done < REPEATS * runs && start.elapsed() < patience * runs as u32;
        while timing.seconds.len() < runs || is_short(timing.seconds.len()) {
            let Answer { seconds, rows, checksum } = self.run_entry(&text)?;
            let answer = vec![vec![Some(format!("{rows} rows, checksum {checksum}"))]];
            if !timing.rows.is_empty() && timing.rows != answer {
                return Err(format!("one run gave {:?}, and the next {answer:?}", timing.rows).into());
            }
            timing.rows = answer;
            timing.seconds.push(seconds);
        }
        Ok(timing)
    }

    fn run_entry(&mut self, text: &str) -> Result<Answer> {
        let home = tempfile::tempdir_in(&self.scratch)?;
        let [out, feed, checkpoint] = ["out", "feed", "checkpoint"].map(|name| home.path().join(name));
        let mut total = Answer { seconds: 0.0, rows: 0, checksum: 0 };
        for statement in text.replace("$OUT", &out.to_string_lossy()).split(";\n").map(str::trim) {
            let marked = statement.strip_prefix("/* ").and_then(|rest| rest.split_once(" */ "));
            let (mark, sql) = marked.unwrap_or(("", statement));
            let action = match mark {
                "insert" => Action::Insert,
                "stream" => {
                    fs::create_dir(&feed)?;
                    for batch in 0..FEED_BATCHES {
                        fs::copy(&self.tables["visits"], feed.join(format!("{batch}.parquet")))?;
                    }
                    Action::Stream { feed: &feed, checkpoint: &checkpoint }
                }
                _ => Action::Query,
            };
            let answer = self.driver.run(action, sql)?;
            total = Answer { seconds: total.seconds + if mark == "untimed" { 0.0 } else { answer.seconds }, ..answer };
        }
        Ok(total)
    }
}
