//! `SHOW` and `DESCRIBE`.

use regex::RegexBuilder;
use sinter_catalyst::ast::{Name, Path, Plan, quote_path};
use sinter_core::{DataType, Field, Result, Scalar, bail};
use sinter_functions::registry;

use super::{Answer, Runner, database_name, text};
use crate::catalog::{CATALOG_NAME, Definition, GLOBAL_DATABASE, Key, quote_name};

const COLUMN_HEADINGS: [&str; 3] = ["col_name", "data_type", "comment"];

impl Runner<'_> {
    pub(super) fn show_relations(
        &self,
        database: Option<Path>,
        pattern: Option<String>,
        views: bool,
    ) -> Result<Answer> {
        let is_global = database.as_deref().map(database_name).transpose()?.as_deref() == Some(GLOBAL_DATABASE);
        let mut keys = Vec::new();
        if !is_global {
            for key in self.warehouse.relations(&self.database(database.as_deref())?)? {
                if !views || matches!(self.warehouse.read(&key)?, Some(Definition::View(_))) {
                    keys.push(key);
                }
            }
        }
        let temporary = self.catalog.temporary_views();
        let (global, local): (Vec<Key>, _) = temporary.into_iter().partition(|key| key.database.is_some());
        keys.extend(global.into_iter().filter(|_| is_global).chain(local));
        let matches = matcher(pattern);
        let row = |key: &Key| {
            [text(key.database.as_deref().unwrap_or_default()), text(&key.name), Scalar::Int(key.is_temporary().into())]
        };
        let headings = ["namespace", if views { "viewName" } else { "tableName" }, "isTemporary"];
        let mut answer = Answer::texts(headings, keys.iter().filter(|key| matches(&key.name)).map(row));
        answer.fields[2].data_type = DataType::Boolean;
        Ok(answer)
    }

    pub(super) fn show_databases(&self, pattern: Option<String>) -> Result<Answer> {
        let matches = matcher(pattern);
        Ok(Answer::list("namespace", self.warehouse.databases()?.iter().filter(|name| matches(name))))
    }

    pub(super) fn show_columns(&self, name: &[Name]) -> Result<Answer> {
        Ok(Answer::list("col_name", self.columns_of(name)?.iter().map(|field| &field.name)))
    }

    pub(super) fn show_partitions(&self, name: &[Name]) -> Result<Answer> {
        let (key, table) = self.stored_table(name, "SHOW PARTITIONS")?;
        if table.partitioned_by.is_empty() {
            bail!("INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY", "The table {key} is not partitioned.");
        }
        Ok(Answer::list("partition", self.warehouse.partitions(&key, &table)?))
    }

    pub(super) fn show_create(&self, name: &[Name]) -> Result<Answer> {
        let key = self.resolver().require(name)?;
        let Some(definition) = self.warehouse.read(&key)? else {
            bail!("EXPECT_PERMANENT_VIEW_NOT_TEMP", "SHOW CREATE TABLE expects no temporary view, but {key} is one.")
        };
        let parts: Vec<_> = key.path().iter().map(|part| quote_name(part)).collect();
        let name = parts[usize::from(matches!(definition, Definition::View(_)))..].join(".");
        Ok(Answer::list("createtab_stmt", [definition.to_sql(&name)]))
    }

    /// As declared, so with `CHAR` and `VARCHAR`.
    pub(super) fn columns_of(&self, name: &[Name]) -> Result<Vec<Field>> {
        match self.warehouse.read(&self.resolver().require(name)?)? {
            Some(Definition::Table(table)) => Ok(table.columns),
            _ => Ok(self.resolver().analyze(&Plan::named(name.to_vec()))?.schema.to_vec()),
        }
    }

    pub(super) fn describe_query(&self, query: &Plan) -> Result<Answer> {
        Ok(Answer::texts(COLUMN_HEADINGS, self.resolver().analyze(query)?.schema.iter().map(describe_field)))
    }

    pub(super) fn describe(&self, name: &[Name], extended: bool, column: Option<Path>) -> Result<Answer> {
        let (key, columns) = (self.resolver().require(name)?, self.columns_of(name)?);
        if let Some(path) = column {
            let Some(field) = columns.iter().find(|field| path.len() == 1 && self.same_name(&field.name, &path[0]))
            else {
                bail!("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", "{key} has no column {}.", quote_path(&path))
            };
            let values = [text(&field.name), text(field.data_type.to_string()), text("NULL")];
            let rows = COLUMN_HEADINGS.map(text).into_iter().zip(values).map(Into::into);
            return Ok(Answer::texts(["info_name", "info_value"], rows));
        }
        let definition = self.warehouse.read(&key)?;
        let line = |name: &str, value: &str| [name, value, ""].map(text);
        let mut rows: Vec<_> = columns.iter().map(describe_field).collect();
        if let Some(Definition::Table(table)) = &definition
            && !table.partitioned_by.is_empty()
        {
            rows.extend([line("# Partition Information", ""), ["# col_name", "data_type", "comment"].map(text)]);
            rows.extend(columns[columns.len() - table.partitioned_by.len()..].iter().map(describe_field));
        }
        if let Some(definition) = definition.filter(|_| extended) {
            rows.extend([line("", ""), line("# Detailed Table Information", ""), line("Catalog", CATALOG_NAME)]);
            rows.extend([line("Database", key.database.as_deref().unwrap_or_default()), line("Table", &key.name)]);
            match definition {
                Definition::View(view) => rows.extend([line("Type", "VIEW"), line("View Text", &view.text)]),
                Definition::Table(table) => rows.extend([
                    line("Type", if table.location.is_some() { "EXTERNAL" } else { "MANAGED" }),
                    line("Provider", &table.format),
                    line("Location", &self.warehouse.location(&key, &table).to_string_lossy()),
                ]),
            }
        }
        Ok(Answer::texts(COLUMN_HEADINGS, rows))
    }
}

pub(super) fn functions(pattern: Option<String>) -> Answer {
    let matches = matcher(pattern);
    let definitions = registry::FAMILIES.iter().flat_map(|(_, definitions)| definitions.iter());
    let mut names: Vec<_> = definitions.flat_map(|definition| definition.names).filter(|name| matches(name)).collect();
    names.sort_unstable();
    Answer::list("function", names)
}

pub(super) fn function(name: &str) -> Result<Answer> {
    let Some((name, definition)) = registry::lookup(&name.to_lowercase()) else {
        bail!("UNRESOLVED_ROUTINE", "The function `{name}` cannot be found.")
    };
    let usage = format!("Usage: {name}({}) - {}", definition.parameters, definition.summary);
    Ok(Answer::list("function_desc", [format!("Function: {name}"), usage]))
}

fn describe_field(field: &Field) -> [Scalar; 3] {
    [text(&field.name), text(field.data_type.to_string()), Scalar::Null]
}

/// As in Spark, each alternative is a regular expression with `*` for any text, and a bad one matches nothing.
fn matcher(pattern: Option<String>) -> impl Fn(&str) -> bool {
    let compile = |part: &str| {
        RegexBuilder::new(&format!("^(?:{})$", part.replace('*', ".*"))).case_insensitive(true).build().ok()
    };
    let alternatives = pattern.map(|pattern| pattern.trim().split('|').filter_map(compile).collect::<Vec<_>>());
    move |name| alternatives.as_ref().is_none_or(|alternatives| alternatives.iter().any(|regex| regex.is_match(name)))
}
