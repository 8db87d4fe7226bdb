//! `Dataset.cache`, which is lazy, and can be undone after other frames have been built on it.

use std::sync::{Arc, OnceLock};

use engine::{DataFrame, Session, host};
use parking_lot::Mutex;
use sinter_catalyst::ast::Plan;
use sinter_core::table::{ASSUMED_ROWS, ColumnStatistics, Scan, ScanRequest, Table};
use sinter_core::{Result, Schema};

use super::handles;

pub struct LazyCache {
    /// A number, because the session's views may hold this table.
    session: i64,
    plan: Plan,
    schema: Schema,
    state: Mutex<State>,
    statistics: Vec<OnceLock<ColumnStatistics>>,
    unknown: ColumnStatistics,
}

enum State {
    Empty,
    Filled(Arc<dyn Table>),
    /// The optimizer cannot fail, so the error waits for the scan.
    Failed(sinter_core::Error),
    Released,
}

impl LazyCache {
    pub fn new(session: i64, frame: &DataFrame) -> Result<Self> {
        let (plan, schema, state) = (host::plan(frame)?, frame.schema()?, Mutex::new(State::Empty));
        let statistics = schema.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { session, plan, schema, state, statistics, unknown: ColumnStatistics::default() })
    }

    pub fn release(&self) {
        *self.state.lock() = State::Released;
    }

    fn frame(&self) -> Result<DataFrame> {
        host::bind(&*handles::get::<Session>(self.session)?, self.plan.clone())
    }

    fn filled(&self) -> Option<Arc<dyn Table>> {
        let mut state = self.state.lock();
        if matches!(*state, State::Empty) {
            *state = self.frame().and_then(|frame| host::cache(&frame)).map_or_else(State::Failed, State::Filled);
        }
        if let State::Filled(table) = &*state { Some(Arc::clone(table)) } else { None }
    }
}

impl Table for LazyCache {
    fn describe(&self) -> String {
        "cache".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.filled().map_or(ASSUMED_ROWS, |table| table.rows())
    }

    fn statistics(&self, column: usize) -> &ColumnStatistics {
        let copy = |table: Arc<dyn Table>| self.statistics[column].get_or_init(|| table.statistics(column).clone());
        self.filled().map_or(&self.unknown, copy)
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        if let Some(table) = self.filled() {
            return table.scan(request);
        }
        let mut state = self.state.lock();
        if let State::Failed(error) = &*state {
            let error = error.clone();
            *state = State::Empty;
            return Err(error);
        }
        drop(state);
        Arc::new(host::materialize(&self.frame()?)?).scan(request)
    }
}
