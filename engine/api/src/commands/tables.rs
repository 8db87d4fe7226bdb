//! Creating, dropping and renaming.

use sinter_catalyst::ast::{CreateTable, IfExists, Lifetime, Name, Object, Options, Plan, PlanKind};
use sinter_core::{Error, Field, Result, bail, error};
use sinter_storage::{SaveMode, Source, Waves, local_path};

use super::insert::{default_value, overwrites_input, take_path};
use super::{Runner, database_name};
use crate::catalog::{DEFAULT_DATABASE, Definition, GLOBAL_DATABASE, Key, TableDefinition, not_found};

pub(super) fn already_exists(key: &Key) -> Error {
    error!("TABLE_OR_VIEW_ALREADY_EXISTS", "The table or view {key} already exists.")
}

impl Runner<'_> {
    pub(super) fn create_table(&self, create: &CreateTable, sql: &str) -> Result<()> {
        let key = self.resolver().stored_key(&create.name)?;
        self.warehouse.check(&key)?;
        let replaced = self.warehouse.read(&key)?;
        match (&replaced, create.existing) {
            (None, _) | (Some(Definition::Table(_)), IfExists::Replace) => {}
            (_, IfExists::Ignore) => return Ok(()),
            _ => return Err(already_exists(&key)),
        }
        let rows = create.query.as_ref().map(|query| self.waves_of(query)).transpose()?;
        let mut table = TableDefinition::declared(create, sql);
        if let Some(model) = &create.like {
            table = self.table_like(model, table)?;
        }
        let table = self.complete(table, rows.as_ref().map(|rows| &rows.schema()[..]))?;
        let rows = rows.map(|rows| in_table_order(rows, &table));
        match (replaced, rows) {
            (Some(Definition::Table(old)), Some(rows)) => self.replace_table(&key, &old, table, rows),
            (Some(replaced), None) => {
                self.catalog.replace(&key, None);
                self.warehouse.remove(&key, &replaced)?;
                self.fill_table(&key, table, None, SaveMode::Append)
            }
            (_, rows) if create.existing == IfExists::Replace => {
                self.fill_table(&key, table, rows, SaveMode::Overwrite)
            }
            (_, rows) => self.fill_table(&key, table, rows, SaveMode::Append),
        }
    }

    fn fill_table(&self, key: &Key, table: TableDefinition, rows: Option<Waves<'_>>, mode: SaveMode) -> Result<()> {
        let location = self.warehouse.create_location(key, &table)?;
        let filled = match rows {
            Some(rows) => self.write_table(key, &table, rows, mode, Vec::new()),
            None => self.environment.open(&table.source(&location, &Options::new())).map(drop),
        };
        let definition = Definition::Table(table);
        filled.and_then(|()| self.warehouse.write(key, &definition)).inspect_err(|_| {
            // The first error is the one to report.
            self.warehouse.remove(key, &definition).ok();
        })
    }

    /// The old table stays whole until all the new rows are written.
    fn replace_table(&self, key: &Key, old: &TableDefinition, mut new: TableDefinition, rows: Waves<'_>) -> Result<()> {
        if rows.reads_from(&self.warehouse.location(key, old)) {
            return Err(overwrites_input(key));
        }
        let has_moved = self.warehouse.location(key, old) != self.warehouse.location(key, &new);
        if has_moved || old.location.is_some() {
            self.warehouse.create_location(key, &new)?;
        }
        // No old partition may stay, whatever the session's mode.
        new.options.push(("partitionOverwriteMode".into(), "static".into()));
        self.write_table(key, &new, rows, SaveMode::Overwrite, Vec::new())?;
        new.options.pop();
        self.warehouse.write(key, &Definition::Table(new))?;
        self.catalog.replace(key, None);
        if has_moved { self.warehouse.remove_files(key, old) } else { Ok(()) }
    }

    fn table_like(&self, model: &[Name], declared: TableDefinition) -> Result<TableDefinition> {
        Ok(match self.warehouse.read(&self.resolver().require(model)?)? {
            Some(Definition::Table(model)) if declared.format.is_empty() => {
                TableDefinition { location: declared.location, ..model }
            }
            Some(Definition::Table(TableDefinition { columns, defaults, partitioned_by, .. })) => {
                TableDefinition { columns, defaults, partitioned_by, ..declared }
            }
            _ => TableDefinition { columns: self.columns_of(model)?, ..declared },
        })
    }

    /// Fills in what a declaration leaves open.
    fn complete(&self, mut table: TableDefinition, query_columns: Option<&[Field]>) -> Result<TableDefinition> {
        if table.format.is_empty() {
            table.format = self.environment.default_format();
        }
        if let Some(location) = table.location.take().or(take_path(&mut table.options)) {
            if location.is_empty() {
                bail!("INVALID_EMPTY_LOCATION", "A location may not be empty.");
            }
            table.location = Some(local_path(&location)?.to_string_lossy().into());
        }
        match (query_columns, &table.location) {
            (Some(columns), _) => table.columns = columns.to_vec(),
            _ if !table.columns.is_empty() => {}
            (None, Some(location)) => {
                let source = Source { schema: None, ..table.source(location.as_ref(), &Options::new()) };
                table.columns = self.environment.open(&source)?.schema().to_vec();
            }
            (None, None) => bail!("UNABLE_TO_INFER_SCHEMA", "A table needs columns, a query or a location."),
        }
        self.check_distinct(table.columns.iter().map(|field| &field.name))?;
        self.put_partition_columns_last(&mut table)?;
        table.columns.iter_mut().for_each(|field| field.nullable = true);
        for field in table.columns.iter().filter(|field| table.default_of(&field.name).is_some()) {
            let default = Plan::from(PlanKind::OneRow).select(vec![default_value(&table, field)?]);
            self.rows_of(&default).map_err(|error| {
                error!("INVALID_DEFAULT_VALUE.DATA_TYPE", "The default of `{}` fails: {}", field.name, error.message())
            })?;
        }
        Ok(table)
    }

    fn put_partition_columns_last(&self, table: &mut TableDefinition) -> Result<()> {
        self.check_distinct(&table.partitioned_by)?;
        for name in &mut table.partitioned_by {
            let Some(position) = table.columns.iter().position(|field| self.same_name(&field.name, name)) else {
                bail!("COLUMN_NOT_DEFINED_IN_TABLE", "The partition column `{name}` is not among the table's columns.")
            };
            let field = table.columns.remove(position);
            if field.data_type.is_nested() {
                bail!("INVALID_PARTITION_COLUMN_DATA_TYPE", "A partition column cannot be {}.", field.data_type);
            }
            *name = field.name.clone();
            table.columns.push(field);
        }
        if table.partitioned_by.len() == table.columns.len() {
            bail!("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "A table cannot be partitioned by all of its columns.");
        }
        Ok(())
    }

    pub(super) fn create_database(&self, name: &[Name], if_not_exists: bool) -> Result<()> {
        let name = database_name(name)?;
        match self.warehouse.has_database(&name) || *name == *GLOBAL_DATABASE {
            true if if_not_exists => Ok(()),
            true => bail!("SCHEMA_ALREADY_EXISTS", "The schema `{name}` already exists."),
            false => self.warehouse.create_database(&name),
        }
    }

    pub(super) fn remove(&self, object: Object, name: &[Name], if_exists: bool, cascade: bool) -> Result<()> {
        if object == Object::Database {
            let is_skipped = if_exists && !self.warehouse.has_database(&database_name(name)?);
            return if is_skipped { Ok(()) } else { self.remove_database(&self.database(Some(name))?, cascade) };
        }
        match self.resolver().find(name)? {
            Some(key) => self.remove_relation(&key, Some(object)),
            None if if_exists => Ok(()),
            None => Err(not_found(name)),
        }
    }

    fn remove_relation(&self, key: &Key, expected: Option<Object>) -> Result<()> {
        if let Some(definition) = self.warehouse.read(key)? {
            expected.map_or(Ok(()), |object| check_object(key, &definition, object, "DROP"))?;
            self.warehouse.remove(key, &definition)?;
        }
        self.catalog.replace(key, None);
        Ok(())
    }

    fn remove_database(&self, database: &Name, cascade: bool) -> Result<()> {
        if **database == *DEFAULT_DATABASE {
            bail!("UNSUPPORTED_FEATURE.DROP_DATABASE", "The default database cannot be dropped.");
        }
        for key in self.warehouse.relations(database)? {
            if !cascade {
                bail!("SCHEMA_NOT_EMPTY", "The schema `{database}` holds {key}. Drop it with CASCADE.");
            }
            self.remove_relation(&key, None)?;
        }
        self.warehouse.drop_database(database)
    }

    pub(super) fn rename(&self, object: Object, from: &[Name], to: &[Name]) -> Result<()> {
        let from = self.resolver().require(from)?;
        let was_cached = self.catalog.is_cached(&from);
        let to = if let Some(definition) = self.warehouse.read(&from)? {
            if object == Object::View {
                check_object(&from, &definition, object, "ALTER")?;
            }
            let named = self.resolver().stored_key(to)?;
            let to = if to.len() == 1 { Key { database: from.database.clone(), ..named } } else { named };
            if self.warehouse.contains(&to) {
                return Err(already_exists(&to));
            }
            self.warehouse.rename(&from, &to, &definition)?;
            self.catalog.replace(&from, None);
            to
        } else {
            let to = match from.database {
                Some(_) => self.new_temporary_key(&to[to.len() - 1..], Lifetime::GlobalTemporary, IfExists::Fail)?,
                None => self.new_temporary_key(to, Lifetime::Temporary, IfExists::Fail)?,
            };
            self.catalog.replace(&to, self.catalog.replace(&from, None));
            to
        };
        if was_cached {
            self.catalog.cache(&to);
        }
        Ok(())
    }

    /// The stored table of this name, for a command that works on no view.
    pub(super) fn stored_table(&self, name: &[Name], command: &str) -> Result<(Key, TableDefinition)> {
        let key = self.resolver().require(name)?;
        match self.warehouse.read(&key)? {
            Some(Definition::Table(table)) => Ok((key, table)),
            _ => bail!("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", "{command} expects a table, but {key} is a view."),
        }
    }
}

fn in_table_order<'w>(rows: Waves<'w>, table: &TableDefinition) -> Waves<'w> {
    let position = |field: &Field| rows.schema().iter().position(|other| other.name == field.name);
    let positions = table.columns.iter().filter_map(position).collect();
    rows.select(positions, table.columns.as_slice().into())
}

fn check_object(key: &Key, definition: &Definition, object: Object, verb: &str) -> Result<()> {
    let actual = match (definition, object) {
        (Definition::Table(_), Object::View) => "TABLE",
        (Definition::View(_), Object::Table) => "VIEW",
        _ => return Ok(()),
    };
    bail!("WRONG_COMMAND_FOR_OBJECT_TYPE", "{key} is a {}. Use {verb} {actual}.", actual.to_lowercase())
}
