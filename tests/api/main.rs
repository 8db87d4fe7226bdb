//! The Rust API, as a user calls it.

mod arrow;
mod files;
mod frames;
mod fuzz;
mod limits;
mod profile;
mod random;
mod registry;
mod sessions;
mod typed;

use sinter::{DataFrame, Result, Session, Settings};
use tempfile::TempDir;

/// A session on three threads, whose warehouse is the folder.
fn session() -> (Session, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (session_in(&folder), folder)
}

fn session_in(folder: &TempDir) -> Session {
    let mut settings = Settings { threads: 3, ..Settings::default() };
    settings.set("spark.sql.warehouse.dir", folder.path().to_str().unwrap()).unwrap();
    Session::with_settings(settings)
}

fn run(session: &Session, script: &str) -> Result<()> {
    sinter::split_script(script).into_iter().try_for_each(|statement| session.sql(statement).map(drop))
}

/// Each row's values with spaces between them.
#[track_caller]
fn lines(frame: &DataFrame) -> Vec<String> {
    frame.collect().unwrap().iter().map(|row| row.texts().join(" ")).collect()
}

#[track_caller]
fn condition<T>(result: Result<T>) -> &'static str {
    result.map(drop).unwrap_err().condition()
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}
