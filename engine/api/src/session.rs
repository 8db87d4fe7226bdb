//! The entry point.

use std::sync::Arc;

use arrow_array::RecordBatch;
use parking_lot::{Mutex, MutexGuard, RwLock};
use sinter_catalyst::analyzer::UserFunction;
use sinter_catalyst::ast::{Name, Plan, PlanKind, Statement};
use sinter_catalyst::parser::{self, Parameters};
use sinter_core::memory::Budget;
use sinter_core::{Error, Result, Settings, bail};
use sinter_rdd::{Cancellation, Progress, Scheduler};
use sinter_storage::{MemoryTable, arrow, leave_room_for_queries};

use crate::catalog::{Catalog, DEFAULT_DATABASE};
use crate::column::expressions;
use crate::profile::Recording;
use crate::query::Environment;
use crate::streaming::StreamingQueryManager;
use crate::{Column, DataFrame, DataFrameReader, Udf, commands, host, rdd, typed};

/// Settings, a catalog, a memory budget and threads. Clones are the same session, and any thread may use it.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    /// What `RESET` returns to.
    initial: Settings,
    environment: Arc<RwLock<Arc<Environment>>>,
    context: rdd::Context,
    catalog: Catalog,
    streams: StreamingQueryManager,
    /// Commands take turns. Queries never wait for one.
    command: Mutex<()>,
    recording: Mutex<Option<Recording>>,
    process: u32,
}

pub(crate) fn check_process(owner: u32) -> Result<()> {
    if owner != std::process::id() {
        bail!("INVALID_HANDLE.SESSION_CHANGED", "A session cannot be used after a fork. Open a new one in the child.");
    }
    Ok(())
}

impl Session {
    /// A session with [`Settings::from_environment`].
    pub fn new() -> Result<Self> {
        Settings::from_environment().map(Self::with_settings)
    }

    pub fn with_settings(settings: Settings) -> Self {
        let (cancellation, budget) = (Cancellation::default(), Budget::new(settings.memory_limit));
        let blocks = rdd::BlockManager::new(budget.clone());
        let mut environment = Environment {
            scheduler: Scheduler::new(settings.threads).with_cancellation(cancellation.clone()),
            cancellation,
            budget,
            blocks: blocks.clone(),
            settings: Arc::new(settings.clone()),
            database: DEFAULT_DATABASE.into(),
            functions: Arc::default(),
        };
        let recording = Recording::new(&settings.profile);
        environment.record_in(recording.as_ref());

        let environment = Arc::new(RwLock::new(Arc::new(environment)));
        let current = Arc::clone(&environment);
        let context = rdd::Context::new(blocks, move || {
            let current = host::with_switch(&current.read());
            (current.scheduler.clone(), Arc::clone(&current.settings))
        });
        let (catalog, streams, command) = Default::default();
        Self(Arc::new(Shared {
            initial: settings,
            environment,
            context,
            catalog,
            streams,
            command,
            recording: recording.into(),
            process: std::process::id(),
        }))
    }

    /// Runs a command at once, or analyses a query.
    pub fn sql(&self, sql: &str) -> Result<DataFrame> {
        self.statement(sql, &Parameters::default())
    }

    /// Like [`Self::sql`], with a value for each `?`.
    pub fn sql_with(&self, sql: &str, values: impl IntoIterator<Item = Column>) -> Result<DataFrame> {
        self.statement(sql, &Parameters { positional: expressions(values)?, ..Parameters::default() })
    }

    /// Like [`Self::sql`], with a value for each `:name`.
    pub fn sql_with_named<'a>(
        &self,
        sql: &str,
        values: impl IntoIterator<Item = (&'a str, Column)>,
    ) -> Result<DataFrame> {
        let named = values.into_iter().map(|(name, value)| Ok((name.into(), value.into_expr()?)));
        self.statement(sql, &Parameters { named: named.collect::<Result<_>>()?, ..Parameters::default() })
    }

    fn statement(&self, sql: &str, parameters: &Parameters) -> Result<DataFrame> {
        log::info!("{sql}");
        Error::catch(|| {
            let sql = &*self.environment().settings.substitute(sql);
            let result = match parser::parse_statement(sql, parameters)? {
                Statement::Query(plan) => DataFrame::bind(self, plan, Some(sql)),
                Statement::Command(command) => {
                    self.environment().scheduler.titled(Some(sql), || commands::run(self, *command, sql))
                }
            };
            result.map_err(|error| error.quoting(sql))
        })
    }

    /// The table or view of this name, which may be qualified.
    pub fn table(&self, name: &str) -> Result<DataFrame> {
        DataFrame::bind(self, Plan::named(parser::parse_path(name)?), None)
    }

    /// One `bigint` column named `id`.
    pub fn range(&self, range: std::ops::Range<i64>) -> Result<DataFrame> {
        let ends = expressions([range.start, range.end])?;
        DataFrame::bind(self, PlanKind::TableFunction("range".into(), ends).into(), None)
    }

    /// Where RDDs come from. They share the session's threads, settings and memory.
    pub fn context(&self) -> &rdd::Context {
        &self.0.context
    }

    /// Lets SQL call `function`, in place of any other of the user's with that name. A built-in name is refused.
    pub fn register(&self, name: &str, function: &Udf) -> Result<()> {
        let name: Name = name.to_lowercase().into();
        if sinter_functions::registry::lookup(&name).is_some() {
            bail!("ROUTINE_ALREADY_EXISTS", "`{name}` is a built-in function.");
        }
        self.define(name.clone(), function.named(name));
        Ok(())
    }

    pub(crate) fn define(&self, name: Name, function: Arc<dyn UserFunction>) {
        // Outlives the lock, because dropping a function runs the user's code.
        let _replaced = self.environment();
        let mut environment = self.0.environment.write();
        Arc::make_mut(&mut Arc::make_mut(&mut environment).functions).insert(name, function);
    }

    /// The session's streaming queries. Each keeps the session alive until it ends.
    pub fn streams(&self) -> &StreamingQueryManager {
        &self.0.streams
    }

    pub fn read(&self) -> DataFrameReader {
        DataFrameReader::new(self)
    }

    /// A frame with a copy of `batches`, each of which must have the types of `schema`.
    pub fn from_arrow(&self, schema: &arrow_schema::Schema, batches: &[RecordBatch]) -> Result<DataFrame> {
        let (fields, environment) = (arrow::from_arrow_schema(schema)?, self.environment());
        let batches =
            environment.parallel().map(batches, |batch| typed::import(batch, &fields, &environment.budget))?;
        Ok(DataFrame::of_rows(self, MemoryTable::new(fields, batches)))
    }

    /// As [`Self::from_arrow`], but numbers, dates, timestamps and strings are read where they lie, so the frame keeps
    /// the batches. They do not count against the memory limit.
    pub fn view_arrow(&self, schema: &arrow_schema::Schema, batches: &[RecordBatch]) -> Result<DataFrame> {
        let table = arrow::ArrowTable::new(arrow::from_arrow_schema(schema)?, batches, &self.environment().storage())?;
        Ok(DataFrame::of_table(self, Arc::new(table)))
    }

    /// Fails in the child of a `fork`, which has none of the session's threads, and may find its locks held for good.
    pub fn check_process(&self) -> Result<()> {
        check_process(self.0.process)
    }

    /// As `SET key = value`. Queries that are running keep the settings that they started with.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        if key == "spark.sql.warehouse.dir" {
            bail!("CANNOT_MODIFY_STATIC_CONFIG", "\"{key}\" can be set only before the session starts.");
        }
        self.change_settings(|settings| settings.set(key, value))
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.environment().settings.get(key)
    }

    /// Gives one key, or all, the value that the session started with.
    pub fn reset(&self, key: Option<&str>) -> Result<()> {
        self.change_settings(|settings| {
            match key {
                Some(key) => settings.reset(key, &self.0.initial)?,
                None => settings.clone_from(&self.0.initial),
            }
            Ok(())
        })
    }

    /// Makes running queries and unfinished results fail with `SPARK_JOB_CANCELLED`. Later ones run as usual.
    pub fn interrupt(&self) {
        let mut environment = self.0.environment.write();
        let environment = Arc::make_mut(&mut environment);
        std::mem::take(&mut environment.cancellation).cancel();
        environment.scheduler = environment.scheduler.with_cancellation(environment.cancellation.clone());
    }

    /// How far the stages that are running have come. Any thread may ask.
    pub fn progress(&self) -> Progress {
        self.environment().scheduler.progress()
    }

    /// The bytes that cached tables, running queries and unread results hold against `sinter.memory.limit`.
    pub fn memory_used(&self) -> usize {
        self.environment().budget.used()
    }

    /// Writes what has run so far to the file that `sinter.profile` names, if it names one.
    pub fn save_profile(&self) -> Result<()> {
        self.0.recording.lock().iter().try_for_each(Recording::save)
    }

    fn change_settings(&self, change: impl FnOnce(&mut Settings) -> Result<()>) -> Result<()> {
        // Outlives the lock, because the last holder of a scheduler joins its threads.
        let replaced = self.environment();
        let (mut recording, mut lock) = (self.0.recording.lock(), self.0.environment.write());
        let (mut settings, mut finished) = (Settings::clone(&lock.settings), None);
        change(&mut settings)?;
        if settings.profile != lock.settings.profile {
            let started = Recording::new(&settings.profile);
            started.iter().try_for_each(Recording::save)?;
            finished = std::mem::replace(&mut *recording, started);
        }
        let has_less_memory = settings.memory_limit < replaced.settings.memory_limit;
        let environment = Arc::make_mut(&mut lock);
        if settings.threads != environment.settings.threads {
            environment.scheduler =
                Scheduler::new(settings.threads).with_cancellation(environment.cancellation.clone());
        }
        if settings.memory_limit != environment.settings.memory_limit {
            environment.budget.set_limit(settings.memory_limit);
        }
        environment.record_in(recording.as_ref());
        environment.settings = Arc::new(settings);
        drop((lock, recording));
        finished.map_or(Ok(()), Recording::finish)?;
        if has_less_memory { leave_room_for_queries(&replaced.blocks, &replaced.budget) } else { Ok(()) }
    }

    /// Where unqualified names are looked up, which `USE` changes.
    pub fn current_database(&self) -> String {
        self.environment().database.to_string()
    }

    pub(crate) fn use_database(&self, database: Name) {
        Arc::make_mut(&mut self.0.environment.write()).database = database;
    }

    pub(crate) fn environment(&self) -> Arc<Environment> {
        host::with_switch(&self.0.environment.read())
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    pub(crate) fn command_turn(&self) -> MutexGuard<'_, ()> {
        self.0.command.lock()
    }
}
