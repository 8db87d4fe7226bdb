//! Statements that are not queries. Each runs at once, and its result is a small table in memory.

mod insert;
mod settings;
mod show;
mod tables;
mod views;

use std::sync::Arc;

use sinter_catalyst::ast::{Command, ExplainMode, Name, Plan, Statement, quote_path};
use sinter_core::memory::Budget;
use sinter_core::{Case, DataType, Error, Field, HashSet, Result, Scalar, Settings, bail};
use sinter_storage::{MemoryTable, Waves};

use crate::catalog::{CATALOG_NAME, Catalog, Resolver, Warehouse};
use crate::query::Environment;
use crate::{DataFrame, Session};

/// What a command works with.
struct Runner<'a> {
    session: &'a Session,
    catalog: &'a Catalog,
    environment: Arc<Environment>,
    warehouse: Warehouse,
}

/// A command's result.
#[derive(Default)]
struct Answer {
    fields: Vec<Field>,
    rows: Vec<Vec<Scalar>>,
}

impl Answer {
    fn texts<const N: usize>(names: [&str; N], rows: impl IntoIterator<Item = [Scalar; N]>) -> Self {
        let fields = names.map(|name| Field::new(name, DataType::String, true)).into();
        Self { fields, rows: rows.into_iter().map(Vec::from).collect() }
    }

    fn list(name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::texts([name], values.into_iter().map(|value| [text(value)]))
    }
}

fn text(value: impl AsRef<str>) -> Scalar {
    Scalar::Bytes(value.as_ref().as_bytes().into())
}

/// `sql` is the text that the command's spans refer to.
pub(crate) fn run(session: &Session, command: Command, sql: &str) -> Result<DataFrame> {
    let _turn = session.command_turn();
    let environment = session.environment();
    let warehouse = Warehouse::of(&environment.settings);
    let runner = Runner { session, catalog: session.catalog(), warehouse, environment };
    let Answer { fields, rows } = Error::catch(|| runner.run(command, sql))?;
    // Outside the budget, so that a limit that is too low can be raised again.
    Ok(DataFrame::of_rows(session, MemoryTable::from_rows(fields.into(), &rows, &Budget::unlimited())?))
}

impl Runner<'_> {
    fn run(&self, command: Command, sql: &str) -> Result<Answer> {
        match command {
            Command::CreateView { name, lifetime, existing, columns, query, text } => {
                self.create_view(&name, lifetime, existing, columns, query, text)?;
            }
            Command::CreateViewUsing { name, lifetime, existing, schema, format, options } => {
                self.create_view_using(&name, lifetime, existing, schema, format, options)?;
            }
            Command::CreateTable(create) => self.create_table(&create, sql)?,
            Command::CreateDatabase { name, if_not_exists } => self.create_database(&name, if_not_exists)?,
            Command::Insert(insert) => self.insert(&insert)?,
            Command::Sequence(commands) => commands.into_iter().try_for_each(|one| self.run(one, sql).map(drop))?,
            Command::InsertDirectory { format, options, query } => self.insert_directory(format, options, &query)?,
            Command::Truncate { table } => self.truncate(&table)?,
            Command::Drop { object, name, if_exists, cascade } => self.remove(object, &name, if_exists, cascade)?,
            Command::Rename { object, from, to } => self.rename(object, &from, &to)?,
            Command::Cache { name, lazy, query } => self.cache(&name, lazy, query)?,
            Command::Uncache { name, if_exists } => self.uncache(&name, if_exists)?,
            Command::ClearCache => self.catalog.uncache(None),
            Command::Refresh { table } => self.catalog.refresh(&self.resolver().require(&table)?),
            // Statistics are gathered when a query first needs them.
            Command::Analyze { table } => drop(self.resolver().require(&table)?),
            Command::Use { database } => self.session.use_database(self.database(Some(&database))?),
            Command::Reset { key } => self.session.reset(key.as_deref())?,
            Command::Set { key, value } => return self.set(key.as_deref(), value.as_deref()),
            Command::SetLocalTimeZone => return self.set_time_zone(&Settings::local_time_zone()),
            Command::SetTimeZoneOffset(interval) => return self.set_time_zone(&self.zone_offset(interval)?),
            Command::ShowTables { database, pattern } => return self.show_relations(database, pattern, false),
            Command::ShowViews { database, pattern } => return self.show_relations(database, pattern, true),
            Command::ShowDatabases { pattern } => return self.show_databases(pattern),
            Command::ShowFunctions { pattern } => return Ok(show::functions(pattern)),
            Command::ShowColumns { table } => return self.show_columns(&table),
            Command::ShowPartitions { table } => return self.show_partitions(&table),
            Command::ShowCreateTable { table } => return self.show_create(&table),
            Command::DescribeTable { table, extended, column } => return self.describe(&table, extended, column),
            Command::DescribeQuery(query) => return self.describe_query(&query),
            Command::DescribeFunction { name } => return show::function(&name),
            Command::Explain { mode, statement } => return self.explain(mode, statement),
        }
        Ok(Answer::default())
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver::new(self.catalog, &self.environment)
    }

    fn rows_of(&self, query: &Plan) -> Result<MemoryTable> {
        self.environment.materialize(&self.resolver().analyze(query)?)
    }

    fn waves_of(&self, query: &Plan) -> Result<Waves<'static>> {
        self.environment.waves(&self.resolver().analyze(query)?)
    }

    /// The database of this name, which must exist, or else the current one.
    fn database(&self, name: Option<&[Name]>) -> Result<Name> {
        let name = name.map_or_else(|| Ok(self.environment.database.clone()), database_name)?;
        self.warehouse.require_database(&name)?;
        Ok(name)
    }

    fn same_name(&self, a: &str, b: &str) -> bool {
        Case::of(&self.environment.settings).same(a, b)
    }

    fn check_distinct<'n>(&self, names: impl IntoIterator<Item = &'n Name>) -> Result<()> {
        let (case, mut seen) = (Case::of(&self.environment.settings), HashSet::default());
        match names.into_iter().find(|name| !seen.insert(case.fold(name))) {
            Some(name) => bail!("COLUMN_ALREADY_EXISTS", "The column `{name}` already exists. Choose another name."),
            None => Ok(()),
        }
    }

    fn explain(&self, mode: ExplainMode, statement: Statement) -> Result<Answer> {
        let Statement::Query(plan) = statement else { return Err(Error::unsupported("EXPLAIN of a command")) };
        let analyzed = self.resolver().analyze(&plan)?;
        Ok(Answer::list("plan", [self.environment.explain(&plan, &analyzed, mode)?]))
    }
}

fn database_name(path: &[Name]) -> Result<Name> {
    match path {
        [name] => Ok(name.to_lowercase().into()),
        [catalog, name] if catalog.eq_ignore_ascii_case(CATALOG_NAME) => Ok(name.to_lowercase().into()),
        _ => bail!("SCHEMA_NOT_FOUND", "The schema {} cannot be found.", quote_path(path)),
    }
}
