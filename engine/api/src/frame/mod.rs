//! DataFrames: lazy plans, and the actions that run them.

mod grouped;
mod io;
mod relational;
mod results;
mod show;

use std::sync::{Arc, OnceLock};

pub use grouped::GroupedData;
pub use io::{DataFrameReader, DataFrameWriter, parse_schema};
pub(crate) use results::Batches;
pub use results::{ArrowBatches, RowCursor, Rows};
use sinter_catalyst::ast::{Command, ExplainMode, IfExists, Lifetime, Plan, PlanKind};
use sinter_catalyst::parser;
use sinter_core::table::Table;
use sinter_core::{Error, Result, Schema};
use sinter_storage::MemoryTable;

use crate::catalog::Resolver;
use crate::query::Analyzed;
use crate::{Column, Row, Session, commands};

/// A query. Transformations only build a plan; a mistake in one is reported by [`Self::schema`] or the first action.
///
/// A frame keeps the tables that its names stood for when it was made. Clones are cheap.
#[derive(Clone)]
#[must_use = "a query runs only when an action is called"]
pub struct DataFrame(Arc<Frame>);

struct Frame {
    session: Session,
    plan: Result<Plan>,
    analyzed: OnceLock<Result<Analyzed>>,
    /// The text that errors point into, for a frame that came straight from SQL.
    sql: Option<Arc<str>>,
    /// The whole answer, where there is nothing to compute.
    rows: Option<Arc<MemoryTable>>,
}

impl Frame {
    fn new(session: &Session, plan: Result<Plan>) -> Self {
        Self { session: session.clone(), plan, analyzed: OnceLock::new(), sql: None, rows: None }
    }
}

impl DataFrame {
    /// Analyses `plan` against the session's catalog as it is at present.
    pub(crate) fn bind(session: &Session, plan: Plan, sql: Option<&str>) -> Result<Self> {
        let environment = session.environment();
        let resolver = Resolver::new(session.catalog(), &environment);
        let analyzed = OnceLock::from(Ok(resolver.analyze(&plan)?));
        let frame = Frame::new(session, Ok(resolver.into_bound(plan)));
        Ok(Self(Arc::new(Frame { analyzed, sql: sql.map(Arc::from), ..frame })))
    }

    pub(crate) fn of_table(session: &Session, table: Arc<dyn Table>) -> Self {
        Self(Arc::new(Frame::new(session, Ok(PlanKind::Table(table).into()))))
    }

    pub(crate) fn of_rows(session: &Session, rows: MemoryTable) -> Self {
        let rows = Arc::new(rows);
        let frame = Frame::new(session, Ok(PlanKind::Table(rows.clone()).into()));
        Self(Arc::new(Frame { rows: Some(rows), ..frame }))
    }

    pub(crate) fn then<P: Into<Plan>>(&self, build: impl FnOnce(Plan) -> Result<P>) -> Self {
        Self(Arc::new(Frame::new(self.session(), self.plan().and_then(build).map(Into::into))))
    }

    pub(crate) fn plan(&self) -> Result<Plan> {
        self.0.plan.clone()
    }

    pub(crate) fn analyzed(&self) -> Result<&Analyzed> {
        let analyze = || Resolver::new(self.session().catalog(), &self.session().environment()).analyze(&self.plan()?);
        self.0.analyzed.get_or_init(|| Error::catch(analyze)).as_ref().map_err(Error::clone)
    }

    pub(crate) fn batches(&self) -> Result<Batches> {
        match &self.0.rows {
            Some(rows) => Ok(Batches::of_table(rows)),
            None => Batches::of_query(&self.session().environment(), self.analyzed()?, self.0.sql.clone()),
        }
    }

    pub(crate) fn materialize(&self) -> Result<MemoryTable> {
        self.session().environment().materialize(self.analyzed()?)
    }

    pub(crate) fn is_local(&self) -> bool {
        self.0.rows.is_some()
    }

    pub fn session(&self) -> &Session {
        &self.0.session
    }

    pub fn schema(&self) -> Result<Schema> {
        Ok(self
            .0
            .rows
            .as_ref()
            .map_or_else(|| self.analyzed().map(|query| &query.schema), |rows| Ok(rows.schema()))?
            .clone())
    }

    /// The schema of [`Self::to_arrow`].
    pub fn arrow_schema(&self) -> Result<arrow_schema::SchemaRef> {
        Ok(sinter_storage::arrow::to_arrow_schema(&self.schema()?))
    }

    pub fn columns(&self) -> Result<Vec<String>> {
        Ok(self.schema()?.iter().map(|field| field.name.to_string()).collect())
    }

    /// Runs the query, computing rows as they are asked for.
    pub fn rows(&self) -> Result<Rows> {
        Ok(Rows::new(RowCursor::of(self)?, self.schema()?, self.session().environment().settings.time_zone.clone()))
    }

    /// Runs the query, computing batches as they are asked for. Their types are those of Spark's `toArrow()`.
    pub fn to_arrow(&self) -> Result<ArrowBatches> {
        Ok(ArrowBatches::new(self.batches()?, self.schema()?, self.session().environment().scheduler.clone()))
    }

    pub fn collect(&self) -> Result<Vec<Row>> {
        self.rows()?.collect()
    }

    pub fn take(&self, rows: usize) -> Result<Vec<Row>> {
        if self.0.rows.is_some() || i32::try_from(rows).is_err() {
            return self.rows()?.take(rows).collect();
        }
        let limited = Frame::new(self.session(), self.limit(rows).plan());
        Self(Arc::new(Frame { sql: self.0.sql.clone(), ..limited })).collect()
    }

    pub fn first(&self) -> Result<Option<Row>> {
        Ok(self.take(1)?.pop())
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.first()?.is_none())
    }

    pub fn count(&self) -> Result<i64> {
        self.agg([Column::call("count", [1])]).collect()?[0].get(0)
    }

    /// What `EXPLAIN` would say. [`ExplainMode::Codegen`] and [`ExplainMode::Analyze`] run the query.
    pub fn explain(&self, mode: ExplainMode) -> Result<String> {
        Error::catch(|| self.session().environment().explain(&self.plan()?, self.analyzed()?, mode))
    }

    /// Runs the query, and returns a frame over its rows in the cached column format.
    pub fn cache(&self) -> Result<Self> {
        Ok(Self::of_table(self.session(), crate::host::cache(self)?))
    }

    pub fn write(&self) -> DataFrameWriter {
        DataFrameWriter::new(self)
    }

    pub fn create_temp_view(&self, name: &str) -> Result<()> {
        self.create_view(name, IfExists::Fail)
    }

    pub fn create_or_replace_temp_view(&self, name: &str) -> Result<()> {
        self.create_view(name, IfExists::Replace)
    }

    fn create_view(&self, name: &str, existing: IfExists) -> Result<()> {
        let (name, query, lifetime) = (parser::parse_path(name)?, self.plan()?, Lifetime::Temporary);
        let command = Command::CreateView { name, lifetime, existing, columns: Vec::new(), query, text: String::new() };
        commands::run(self.session(), command, "").map(drop)
    }
}
