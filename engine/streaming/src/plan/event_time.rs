//! Which columns hold event times, and what times a batch saw in them.

use std::sync::Arc;

use parking_lot::Mutex;
use sinter_catalyst::logical::{Operator, Plan};
use sinter_core::{DataType, HashMap};
use sinter_functions::datetime::window::{SESSION_WINDOW, WINDOW, WINDOW_START, WINDOW_TIME};
use sinter_functions::{ColumnId, Expr, Function};

use crate::rows::event_time;

/// The columns that a watermark applies to, each with its delay in milliseconds.
#[derive(Clone, Default)]
pub(crate) struct EventTimes(pub HashMap<ColumnId, i64>);

impl EventTimes {
    /// The delay of an expression that is such a column, or a window over one.
    pub fn delay(&self, expr: &Expr) -> Option<i64> {
        match expr.as_call().map(Function::name) {
            None => self.0.get(&expr.as_column()?).copied(),
            Some(WINDOW | WINDOW_START | SESSION_WINDOW) => self.delay(&expr.args()[0]),
            // Its argument is the field `end` of a window.
            Some(WINDOW_TIME) => self.delay(expr.args()[0].args().first()?),
            Some(_) => None,
        }
    }

    /// The first of `exprs` that is an event time, with its delay.
    pub fn among<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Option<(usize, i64)> {
        exprs.into_iter().enumerate().find_map(|(position, expr)| Some((position, self.delay(expr)?)))
    }

    /// Adds the columns that `plan` defines as event times.
    pub fn pass_through(&mut self, plan: &Plan) {
        let definitions = match plan.operator() {
            Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => {
                columns.iter().map(|column| column.expr.clone()).collect()
            }
            Operator::Expand { projections, .. } => projections.first().cloned().unwrap_or_default(),
            Operator::Union { .. } => plan.input().output().iter().map(|column| column.expr()).collect(),
            _ => Vec::new(),
        };
        for (column, expr) in plan.output().iter().zip(&definitions) {
            if let Some(delay) = self.delay(expr) {
                self.0.insert(column.id, delay);
            }
        }
    }
}

/// In milliseconds since the epoch.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub least: i64,
    pub greatest: i64,
    pub sum: i128,
    pub count: u64,
}

impl Default for Seen {
    fn default() -> Self {
        Self { least: i64::MAX, greatest: i64::MIN, sum: 0, count: 0 }
    }
}

impl Seen {
    fn add(&mut self, other: Seen) {
        (self.least, self.greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }
}

pub(crate) struct Watermark {
    /// In milliseconds.
    pub delay: i64,
    seen: Arc<Mutex<Seen>>,
}

/// One task's times, which join the others' when it ends.
struct Observer {
    own: Seen,
    all: Arc<Mutex<Seen>>,
}

impl Observer {
    fn note(&mut self, time: i64) {
        self.own.add(Seen { least: time, greatest: time, sum: time.into(), count: 1 });
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.all.lock().add(self.own);
    }
}

impl Watermark {
    /// With a predicate that notes each row's time and passes it. No filter moves past that, as it has state.
    pub fn observing(time: &Expr, delay: i64) -> (Self, Expr) {
        let (seen, data_type) = (Arc::<Mutex<Seen>>::default(), time.data_type().clone());
        let all = Arc::clone(&seen);
        let function = Function::stateful("observe_event_time", move |_| {
            let (mut observer, data_type) =
                (Observer { own: Seen::default(), all: Arc::clone(&all) }, data_type.clone());
            Box::new(move |_, args| {
                event_time(args[0], &data_type).into_iter().for_each(|micros| observer.note(micros.div_euclid(1000)));
                Ok(true.into())
            })
        });
        (Self { delay, seen }, function.sees_nulls().total().apply(vec![time.clone()], DataType::Boolean))
    }

    /// The times since the last call, if there were any.
    pub fn take(&self) -> Option<Seen> {
        Some(std::mem::take(&mut *self.seen.lock())).filter(|seen| seen.count > 0)
    }
}
