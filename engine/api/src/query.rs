//! A query's way through the analyzer, optimizer, planner and executor.

use std::borrow::Borrow;
use std::sync::Arc;

use sinter_catalyst::analyzer::{self, Catalog, UserFunction};
use sinter_catalyst::ast::{ExplainMode, Name, Plan, PlanKind};
use sinter_catalyst::logical::{Operator, Query};
use sinter_catalyst::{optimizer, parser, planner};
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{HashMap, HashSet, Parallel, Result, Schema, Settings};
use sinter_exec::{Cursor, Runtime};
use sinter_functions::{Attribute, Context};
use sinter_rdd::{BlockManager, Cancellation, Scheduler};
use sinter_storage::{CachedTable, Destination, MemoryTable, Source, Waves};

use crate::profile::Recording;

/// What a statement sees of its session, fixed when it starts.
#[derive(Clone)]
pub(crate) struct Environment {
    pub settings: Arc<Settings>,
    pub scheduler: Scheduler,
    pub cancellation: Cancellation,
    pub budget: Budget,
    pub blocks: BlockManager,
    pub database: Name,
    pub functions: Functions,
}

/// The host's functions, by their names in lower case.
pub(crate) type Functions = Arc<HashMap<Name, Arc<dyn UserFunction>>>;

pub(crate) struct Analyzed {
    pub schema: Schema,
    pub query: Query,
    pub context: Context,
}

impl Analyzed {
    /// The table whose columns the query gives just as they are, if that is all it does.
    fn whole_table(&self) -> Option<&Arc<dyn Table>> {
        let mut plan = &self.query.root;
        while let Operator::Project(columns) = plan.operator() {
            plan = plan.input();
            let inputs = plan.output().iter().map(|column| Some(column.id));
            columns.iter().map(|column| column.expr.as_column()).eq(inputs).then_some(())?;
        }
        let Operator::Scan { table, columns } = plan.operator() else { return None };
        let is_whole = columns.iter().map(|(position, _)| *position).eq(0..table.schema().len());
        (is_whole && *table.schema() == self.schema && table.as_stream().is_none()).then_some(table)
    }
}

impl Environment {
    pub fn analyze(&self, plan: &Plan, catalog: &dyn Catalog) -> Result<Analyzed> {
        let now = jiff::Timestamp::now().as_microsecond();
        let context = Context {
            settings: Arc::clone(&self.settings),
            now,
            ignores_seeds: false,
            database: Arc::clone(&self.database),
            parse_type: parser::parse_schema,
        };
        let query = analyzer::analyze(plan, catalog, &context)?;
        Ok(Analyzed { schema: query.root.output().iter().map(Attribute::field).collect(), query, context })
    }

    pub fn execute(&self, analyzed: &Analyzed) -> Result<Cursor> {
        let optimized = optimizer::optimize(analyzed.query.clone(), &analyzed.context)?;
        Ok(sinter_exec::execute(planner::plan(optimized, &analyzed.context)?, self.runtime(analyzed)))
    }

    /// The query's rows, which are computed as they are taken.
    pub fn waves(&self, analyzed: &Analyzed) -> Result<Waves<'static>> {
        let mut cursor = self.execute(analyzed)?;
        Ok(Waves::new(analyzed.schema.clone(), tables_of(&analyzed.query), move || cursor.next_batches()))
    }

    pub fn materialize(&self, analyzed: &Analyzed) -> Result<MemoryTable> {
        self.waves(analyzed)?.collect()
    }

    pub fn explain(&self, parsed: &Plan, analyzed: &Analyzed, mode: ExplainMode) -> Result<String> {
        let optimized = optimizer::optimize(analyzed.query.clone(), &analyzed.context)?;
        let physical = planner::plan(optimized.clone(), &analyzed.context)?;
        let mut sections = Vec::new();
        if mode == ExplainMode::Extended {
            let columns: Vec<_> =
                analyzed.schema.iter().map(|field| format!("{}: {}", field.name, field.data_type)).collect();
            sections.push(("Parsed Logical Plan", parsed.to_string()));
            sections.push(("Analyzed Logical Plan", format!("{}\n{}", columns.join(", "), analyzed.query)));
        }
        if matches!(mode, ExplainMode::Extended | ExplainMode::Cost) {
            sections.push(("Optimized Logical Plan", optimized.to_string()));
        }
        let with_estimates = matches!(mode, ExplainMode::Cost | ExplainMode::Analyze);
        sections.push(("Physical Plan", if with_estimates { format!("{physical:#}") } else { physical.to_string() }));
        if matches!(mode, ExplainMode::Codegen | ExplainMode::Analyze) {
            let with_code = mode == ExplainMode::Codegen;
            sections.push(("Pipelines", sinter_exec::profile(physical, self.runtime(analyzed), with_code)?));
        }
        let sections: Vec<_> =
            sections.iter().map(|(title, text)| format!("== {title} ==\n{}\n", text.trim_end())).collect();
        Ok(sections.join("\n"))
    }

    fn runtime(&self, analyzed: &Analyzed) -> Runtime {
        let settings = Arc::clone(&analyzed.context.settings);
        let scheduler = match self.settings.timeout {
            Some(timeout) => self.scheduler.with_cancellation(self.cancellation.with_timeout(timeout)),
            None => self.scheduler.clone(),
        };
        Runtime { scheduler, budget: self.budget.clone(), settings }
    }

    pub fn streaming_runtime(&self) -> Runtime {
        Runtime { scheduler: self.scheduler.clone(), budget: self.budget.clone(), settings: Arc::clone(&self.settings) }
    }

    pub fn record_in(&mut self, recording: Option<&Recording>) {
        if let Some(recording) = recording {
            self.scheduler = self.scheduler.with_profile(&recording.profile);
        }
    }

    /// For work outside any query that a profile should show.
    fn for_run(&self, plan: &str) -> Self {
        Self { scheduler: self.scheduler.for_run(|| plan.into()), ..self.clone() }
    }

    pub fn parallel(&self) -> &dyn Parallel {
        &self.scheduler
    }

    pub fn default_format(&self) -> String {
        self.settings.get("spark.sql.sources.default").unwrap_or_default()
    }

    pub fn open(&self, source: &Source) -> Result<Arc<dyn Table>> {
        sinter_storage::open(source, &self.storage())
    }

    /// The rows of `plan` in the cached column format. `analyze` is called unless it is just a table.
    pub fn cache<A: Borrow<Analyzed>>(
        &self,
        plan: &Plan,
        analyze: impl FnOnce() -> Result<A>,
    ) -> Result<Arc<dyn Table>> {
        let copy = |table: &Arc<dyn Table>| {
            CachedTable::build(Arc::clone(table), &self.blocks, &self.for_run("Cache").storage())
        };
        if let PlanKind::Table(table) = plan.kind() {
            return Ok(Arc::new(copy(table)?));
        }
        let analyzed = analyze()?;
        Ok(Arc::new(match analyzed.borrow().whole_table() {
            Some(table) => copy(table)?,
            None => CachedTable::collect(self.waves(analyzed.borrow())?, &self.blocks, &self.storage())?,
        }))
    }

    pub fn write(&self, rows: Waves<'_>, destination: &Destination) -> Result<()> {
        sinter_storage::write(rows, destination, &self.for_run("Write").storage())
    }

    pub fn storage(&self) -> sinter_storage::Context<'_> {
        sinter_storage::Context { settings: &self.settings, budget: &self.budget, parallel: &self.scheduler }
    }
}

fn tables_of(query: &Query) -> Vec<Arc<dyn Table>> {
    let mut unvisited: Vec<_> = query.shared.iter().chain(&query.scalars).chain([&query.root]).collect();
    let (mut seen, mut tables) = (HashSet::default(), Vec::new());
    while let Some(plan) = unvisited.pop() {
        if let Operator::Scan { table, .. } = plan.operator() {
            tables.push(Arc::clone(table));
        }
        unvisited.extend(plan.inputs().iter().filter(|input| seen.insert(input.identity())));
    }
    tables
}
