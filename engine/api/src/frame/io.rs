//! Reading files into frames, and writing frames to files and tables.

use std::path::Path;

use sinter_catalyst::ast::{Command, CreateTable, IfExists, Insert, Name, Options};
use sinter_catalyst::parser;
use sinter_core::{DataType, Error, Result, Schema, bail};
use sinter_storage::{Destination, SaveMode, Source};

use super::DataFrame;
use crate::catalog::Resolver;
use crate::column::names;
use crate::{Session, commands};

#[derive(Clone)]
#[must_use]
pub struct DataFrameReader {
    session: Session,
    format: Option<String>,
    options: Options,
    schema: Option<String>,
}

impl DataFrameReader {
    pub(crate) fn new(session: &Session) -> Self {
        Self { session: session.clone(), format: None, options: Options::new(), schema: None }
    }

    pub fn format(self, format: &str) -> Self {
        Self { format: Some(format.into()), ..self }
    }

    pub fn option(mut self, key: &str, value: impl ToString) -> Self {
        self.options.push((key.into(), value.to_string()));
        self
    }

    /// Declares the columns, as in `"id INT, name STRING"`.
    pub fn schema(self, columns: &str) -> Self {
        Self { schema: Some(columns.into()), ..self }
    }

    /// Each path is a file, a folder or a glob.
    pub fn load(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<DataFrame> {
        let (session, mut source) = self.into_source()?;
        source.paths = paths.into_iter().map(|path| path_text(path.as_ref())).collect::<Result<_>>()?;
        Ok(DataFrame::of_table(&session, Error::catch(|| session.environment().open(&source))?))
    }

    pub(crate) fn into_source(self) -> Result<(Session, Source)> {
        let source = Source {
            format: self.format.unwrap_or_else(|| self.session.environment().default_format()),
            paths: Vec::new(),
            options: self.options.into_iter().collect(),
            schema: self.schema.as_deref().map(parse_schema).transpose()?,
        };
        Ok((self.session, source))
    }

    pub fn parquet(self, path: impl AsRef<Path>) -> Result<DataFrame> {
        self.format("parquet").load([path])
    }

    pub fn csv(self, path: impl AsRef<Path>) -> Result<DataFrame> {
        self.format("csv").load([path])
    }

    pub fn json(self, path: impl AsRef<Path>) -> Result<DataFrame> {
        self.format("json").load([path])
    }
}

#[derive(Clone)]
#[must_use]
pub struct DataFrameWriter {
    frame: DataFrame,
    format: Option<String>,
    options: Options,
    mode: SaveMode,
    partition_by: Vec<Name>,
}

impl DataFrameWriter {
    pub(super) fn new(frame: &DataFrame) -> Self {
        Self {
            frame: frame.clone(),
            format: None,
            options: Options::new(),
            mode: SaveMode::ErrorIfExists,
            partition_by: Vec::new(),
        }
    }

    pub fn format(self, format: &str) -> Self {
        Self { format: Some(format.into()), ..self }
    }

    pub fn option(mut self, key: &str, value: impl ToString) -> Self {
        self.options.push((key.into(), value.to_string()));
        self
    }

    pub fn mode(self, mode: SaveMode) -> Self {
        Self { mode, ..self }
    }

    pub fn partition_by(self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { partition_by: names(columns), ..self }
    }

    /// Writes files into the folder `path`.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        let environment = self.frame.session().environment();
        let destination = Destination {
            format: self.format.unwrap_or_else(|| environment.default_format()),
            path: path_text(path.as_ref())?,
            options: self.options.into_iter().collect(),
            mode: self.mode,
            partition_by: self.partition_by.iter().map(Name::to_string).collect(),
            overwrite_only: Vec::new(),
        };
        Error::catch(|| environment.write(environment.waves(self.frame.analyzed()?)?, &destination))
    }

    pub fn parquet(self, path: impl AsRef<Path>) -> Result<()> {
        self.format("parquet").save(path)
    }

    pub fn csv(self, path: impl AsRef<Path>) -> Result<()> {
        self.format("csv").save(path)
    }

    pub fn json(self, path: impl AsRef<Path>) -> Result<()> {
        self.format("json").save(path)
    }

    /// Creates a table in the warehouse. Appending to one that exists matches columns by name.
    pub fn save_as_table(self, name: &str) -> Result<()> {
        let (session, path) = (self.frame.session(), parser::parse_path(name)?);
        let existing = match self.mode {
            SaveMode::Append if Resolver::new(session.catalog(), &session.environment()).find(&path)?.is_some() => {
                return self.insert(name, true);
            }
            SaveMode::Append | SaveMode::ErrorIfExists => IfExists::Fail,
            SaveMode::Overwrite => IfExists::Replace,
            SaveMode::Ignore => IfExists::Ignore,
        };
        let create = CreateTable {
            name: path,
            existing,
            columns: Vec::new(),
            defaults: Vec::new(),
            format: self.format.map(|format| format.to_lowercase()),
            options: self.options,
            partitioned_by: self.partition_by,
            location: None,
            query: Some(self.frame.plan()?),
            like: None,
        };
        commands::run(session, Command::CreateTable(create), "").map(drop)
    }

    /// Adds the rows to a table, or with [`SaveMode::Overwrite`] replaces its rows. Columns match by position.
    pub fn insert_into(self, name: &str) -> Result<()> {
        self.insert(name, false)
    }

    fn insert(&self, name: &str, by_name: bool) -> Result<()> {
        let insert = Insert {
            table: parser::parse_path(name)?,
            overwrite: self.mode == SaveMode::Overwrite,
            partition: Vec::new(),
            columns: Vec::new(),
            by_name,
            query: self.frame.plan()?,
        };
        commands::run(self.frame.session(), Command::Insert(insert), "").map(drop)
    }
}

/// Columns as SQL declares them, such as `"id INT, name STRING"`.
pub fn parse_schema(columns: &str) -> Result<Schema> {
    match parser::parse_schema(columns)? {
        DataType::Struct(fields) => Ok(fields),
        other => bail!("INVALID_SCHEMA.NON_STRUCT_TYPE", "A schema must list columns, but is {other}."),
    }
}

fn path_text(path: &Path) -> Result<String> {
    path.to_str()
        .map(String::from)
        .ok_or_else(|| Error::unsupported(format_args!("{path:?}, a path that is not UTF-8")))
}
