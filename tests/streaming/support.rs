//! Sessions, folders and sinks for the tests.

use std::fs;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use sinter::streaming::{DataStreamWriter, StreamInput, StreamingQuery, Trigger};
use sinter::{DataFrame, DataType, Datum, Result, Row, Session, Settings};
use tempfile::TempDir;

pub fn session() -> Session {
    Session::with_settings(Settings { threads: 2, ..Settings::default() })
}

/// A count that `tests/run --long` raises.
pub fn scale(variable: &str, quick: u64) -> u64 {
    std::env::var(variable).map_or(quick, |count| count.parse().unwrap())
}

#[track_caller]
pub fn condition<T>(result: Result<T>) -> &'static str {
    result.map(drop).unwrap_err().condition()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The rows in order of their text, with times in seconds and a dash for NULL.
pub fn lines(frame: &DataFrame) -> Result<Vec<String>> {
    let line = |row: &Row| {
        let texts = row.values().map(|value| match (value.datum(), value.data_type()) {
            (Datum::Null, _) => "-".into(),
            (Datum::Int(micros), DataType::Timestamp) => (micros / 1_000_000).to_string(),
            _ => value.text(),
        });
        texts.collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<_> = frame.collect()?.iter().map(line).collect();
    lines.sort_unstable();
    Ok(lines)
}

/// One column named `n`.
pub fn numbers(values: impl IntoIterator<Item = i64>) -> RecordBatch {
    RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from_iter_values(values)) as ArrayRef)]).unwrap()
}

pub fn number_input(session: &Session) -> StreamInput {
    session.stream_input(&numbers([]).schema()).unwrap()
}

/// A folder with room for a query's input, checkpoint and output.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::create_dir(home.path("input")).unwrap();
        home
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Makes a file appear in the input all at once.
    pub fn add(&self, name: &str, text: &str) {
        let path = self.0.path().join("input").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(self.path("draft"), text).unwrap();
        fs::rename(self.path("draft"), path).unwrap();
    }

    pub fn csv(&self, session: &Session, schema: &str) -> DataFrame {
        session.read_stream().format("csv").schema(schema).load(Some(&self.path("input"))).unwrap()
    }

    pub fn start(&self, writer: DataStreamWriter) -> Result<StreamingQuery> {
        writer.option("checkpointLocation", self.path("checkpoint")).start()
    }

    /// Resumes the checkpoint, and reads what there is.
    pub fn run(&self, writer: DataStreamWriter) -> Result<StreamingQuery> {
        let query = self.start(writer.trigger(Trigger::AvailableNow))?;
        query.await_termination(None).map(|_| query)
    }
}

pub type Batch = (u64, Vec<String>);

/// Keeps the number and the lines of each batch that it is given.
#[derive(Clone, Default)]
pub struct Batches(Arc<Mutex<Vec<Batch>>>);

impl Batches {
    pub fn of(&self, frame: &DataFrame) -> DataStreamWriter {
        let batches = self.clone();
        frame
            .write_stream()
            .foreach_batch(move |rows, batch| lines(&rows).map(|rows| batches.0.lock().unwrap().push((batch, rows))))
    }

    pub fn take(&self) -> Vec<Batch> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn rows(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().flat_map(|(_, rows)| rows.clone()).collect()
    }
}

/// Is killed when it is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
