//! What a binding for another language needs below the public API: plans, batches and a switch for one call.

use std::cell::RefCell;
use std::sync::Arc;

use sinter_catalyst::analyzer::UserFunction;
use sinter_catalyst::ast::{Command, Expr, Plan};
use sinter_catalyst::parser;
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{Batch, Error, Result};
use sinter_rdd::{Cancellation, Scheduler};
use sinter_storage::MemoryTable;
use sinter_storage::blocks::Spool;

use crate::catalog::{Definition, Resolver, Warehouse};
use crate::frame::Batches;
pub use crate::frame::RowCursor;
use crate::query::Environment;
use crate::{Column, DataFrame, Session, commands};

thread_local! {
    static SWITCH: RefCell<Option<Cancellation>> = const { RefCell::new(None) };
}

/// The queries and jobs that `body` starts obey `switch`, in place of [`Session::interrupt`].
pub fn cancellable<T>(switch: Option<Cancellation>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = SWITCH.replace(switch);
    let result = Error::catch(body);
    SWITCH.set(outer);
    result
}

pub(crate) fn with_switch(environment: &Arc<Environment>) -> Arc<Environment> {
    match SWITCH.try_with(|switch| switch.borrow().clone()).ok().flatten() {
        Some(cancellation) => {
            let scheduler = environment.scheduler.with_cancellation(cancellation.clone());
            Arc::new(Environment { scheduler, cancellation, ..Environment::clone(environment) })
        }
        None => Arc::clone(environment),
    }
}

pub fn column(expr: Expr) -> Column {
    Column::new(Ok(expr))
}

pub fn plan(frame: &DataFrame) -> Result<Plan> {
    frame.plan()
}

pub fn then<P: Into<Plan>>(frame: &DataFrame, build: impl FnOnce(Plan) -> Result<P>) -> DataFrame {
    frame.then(build)
}

pub fn bind(session: &Session, plan: Plan) -> Result<DataFrame> {
    DataFrame::bind(session, plan, None)
}

pub fn of_table(session: &Session, table: Arc<dyn Table>) -> DataFrame {
    DataFrame::of_table(session, table)
}

pub fn of_rows(session: &Session, rows: MemoryTable) -> DataFrame {
    DataFrame::of_rows(session, rows)
}

/// Runs a query into the cached column format.
pub fn cache(frame: &DataFrame) -> Result<Arc<dyn Table>> {
    frame.session().environment().cache(&frame.plan()?, || frame.analyzed())
}

pub fn materialize(frame: &DataFrame) -> Result<MemoryTable> {
    frame.materialize()
}

/// An empty spool for the frame's batches.
pub fn spool(frame: &DataFrame) -> Result<Spool> {
    let environment = frame.session().environment();
    Ok(Spool::new(frame.schema()?, &environment.budget, &environment.settings))
}

pub fn run(session: &Session, command: Command) -> Result<DataFrame> {
    commands::run(session, command, "")
}

/// Unlike [`Session::register`], this may hide a built-in function.
pub fn register(session: &Session, name: &str, function: Arc<dyn UserFunction>) {
    session.define(name.to_lowercase().into(), function);
}

pub fn has_function(session: &Session, name: &str) -> bool {
    let name = name.to_lowercase();
    sinter_functions::registry::lookup(&name).is_some() || session.environment().functions.contains_key(&*name)
}

/// A relation's kind as Spark's catalog names it, its partition columns, and whether it is cached.
pub fn table_facts(session: &Session, name: &str) -> Result<Option<(&'static str, Vec<String>, bool)>> {
    let environment = session.environment();
    let Some(key) = Resolver::new(session.catalog(), &environment).find(&parser::parse_path(name)?)? else {
        return Ok(None);
    };
    let stored = if key.is_temporary() { None } else { Warehouse::of(&environment.settings).read(&key)? };
    let (kind, partitioning) = match stored {
        Some(Definition::Table(table)) if table.location.is_some() => ("EXTERNAL", table.partitioned_by),
        Some(Definition::Table(table)) => ("MANAGED", table.partitioned_by),
        Some(Definition::View(_)) => ("VIEW", Vec::new()),
        None => ("TEMPORARY", Vec::new()),
    };
    Ok(Some((kind, partitioning.iter().map(ToString::to_string).collect(), session.catalog().is_cached(&key))))
}

pub fn is_local(frame: &DataFrame) -> bool {
    frame.is_local()
}

pub fn budget(session: &Session) -> Budget {
    session.environment().budget.clone()
}

pub fn scheduler(session: &Session) -> Scheduler {
    session.environment().scheduler.clone()
}

/// A running query.
pub struct Waves(Batches);

impl Waves {
    pub fn of(frame: &DataFrame) -> Result<Self> {
        frame.batches().map(Self)
    }

    /// The next few batches, or none at the end.
    pub fn advance(&mut self) -> Result<Vec<Batch>> {
        self.0.next_wave()
    }
}

/// One end of a window's frame, as [`Window::rows_between`](crate::Window::rows_between) takes it.
pub fn window_bound(offset: i64) -> Result<sinter_catalyst::ast::Bound> {
    crate::window::bound(offset)
}
