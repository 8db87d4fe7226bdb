//! Statements: SQL with parameters, and bulk loads.

use std::iter;

use adbc_core::error::{Error, Result, Status};
use adbc_core::options::{OptionStatement, OptionValue};
use adbc_core::{CancelHandle, Optionable, PartitionedResult, Statement, constants};
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, Schema};
use engine::host::cancellable;
use engine::{Column, DataFrame, SaveMode, Session};

use super::cancel::Switch;
use super::{Reader, engine, no_such_option, option_text, quoted, text_options, unsupported};
use crate::{batch, stream};

const BIND_BY_NAME: &str = "adbc.statement.bind_by_name";

pub struct SinterStatement {
    session: Session,
    switch: Switch,
    sql: Option<String>,
    /// A row for each run of the SQL, or the rows to load.
    bound: Option<DataFrame>,
    options: Vec<(OptionStatement, String)>,
}

impl SinterStatement {
    pub fn new(session: Session, switch: Switch) -> Self {
        Self { session, switch, sql: None, bound: None, options: Vec::new() }
    }

    fn run<T>(&self, call: impl FnOnce() -> engine::Result<T>) -> Result<T> {
        engine(|| cancellable(Some(self.switch.current()), call))
    }

    fn option(&self, key: &OptionStatement) -> Option<&str> {
        self.options.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }

    fn binds_by_name(&self) -> bool {
        self.option(&BIND_BY_NAME.into()) == Some("true")
    }

    /// A frame for each bound row. Commands run at once.
    fn frames(&self) -> Result<Vec<DataFrame>> {
        let no_sql = || Error::with_message_and_status("The statement has no SQL.", Status::InvalidState);
        let sql = self.sql.as_deref().ok_or_else(no_sql)?;
        self.run(|| {
            let Some(bound) = &self.bound else { return Ok(vec![self.session.sql(sql)?]) };
            let (names, is_named) = (bound.columns()?, self.binds_by_name());
            let run = |row: engine::Row| match row.values().map(Column::from) {
                values if is_named => self.session.sql_with_named(sql, names.iter().map(String::as_str).zip(values)),
                values => self.session.sql_with(sql, values),
            };
            bound.collect()?.into_iter().map(run).collect()
        })
    }

    fn ingest(&self, table: &str) -> Result<i64> {
        let no_rows = || Error::with_message_and_status("The statement has no rows to load.", Status::InvalidState);
        let rows = self.bound.as_ref().ok_or_else(no_rows)?;
        let (mode, must_exist) = match self.option(&OptionStatement::IngestMode) {
            None | Some(constants::ADBC_INGEST_OPTION_MODE_CREATE) => (SaveMode::ErrorIfExists, false),
            Some(constants::ADBC_INGEST_OPTION_MODE_APPEND) => (SaveMode::Append, true),
            Some(constants::ADBC_INGEST_OPTION_MODE_CREATE_APPEND) => (SaveMode::Append, false),
            Some(constants::ADBC_INGEST_OPTION_MODE_REPLACE) => (SaveMode::Overwrite, false),
            Some(other) => return unsupported(format_args!("the mode {other}")),
        };
        let name = quoted([
            self.option(&OptionStatement::TargetCatalog),
            self.option(&OptionStatement::TargetDbSchema),
            Some(table),
        ]);
        self.run(|| {
            let existing = if must_exist { Some(self.session.table(&name)?) } else { self.session.table(&name).ok() };
            match (self.option(&OptionStatement::Temporary) == Some("true"), mode, existing) {
                (false, ..) => rows.write().mode(mode).save_as_table(&name),
                (true, SaveMode::Append, Some(old)) => {
                    old.union_by_name(rows, false).cache()?.create_or_replace_temp_view(&name)
                }
                (true, SaveMode::Overwrite, _) => rows.create_or_replace_temp_view(&name),
                (true, ..) => rows.create_temp_view(&name),
            }?;
            rows.count()
        })
    }
}

impl Optionable for SinterStatement {
    type Option = OptionStatement;

    fn set_option(&mut self, key: OptionStatement, value: OptionValue) -> Result<()> {
        use OptionStatement::{IngestMode, TargetCatalog, TargetDbSchema, TargetTable, Temporary};
        if !matches!(key, IngestMode | TargetCatalog | TargetDbSchema | TargetTable | Temporary)
            && key.as_ref() != BIND_BY_NAME
        {
            return unsupported(format_args!("the option {}", key.as_ref()));
        }
        self.options.retain(|(other, _)| *other != key);
        self.options.push((key, option_text(value)?));
        Ok(())
    }

    fn get_option_string(&self, key: OptionStatement) -> Result<String> {
        self.option(&key).map_or_else(|| no_such_option(key.as_ref()), |value| Ok(value.into()))
    }

    text_options!();
}

impl Statement for SinterStatement {
    fn bind(&mut self, batch: RecordBatch) -> Result<()> {
        let schema = batch.schema();
        self.bind_stream(Box::new(RecordBatchIterator::new([Ok(batch)], schema)))
    }

    fn bind_stream(&mut self, reader: Reader) -> Result<()> {
        self.bound = Some(engine(|| stream::copy(&self.session, reader))?);
        Ok(())
    }

    fn execute(&mut self) -> Result<Reader> {
        let (switch, frames) = (self.switch.current(), self.frames()?);
        let schemas = engine(|| frames.iter().map(DataFrame::arrow_schema).collect::<engine::Result<Vec<_>>>())?;
        // A NULL parameter makes only some of the results nullable.
        let merged = Schema::try_merge(schemas.iter().map(|schema| Schema::clone(schema)));
        let schema = match &schemas[..] {
            [only] => only.clone(),
            _ => merged.or_else(|_| unsupported("results whose types depend on their parameters"))?.into(),
        };
        let batches =
            frames.into_iter().flat_map(move |frame| -> Box<dyn Iterator<Item = engine::Result<RecordBatch>> + Send> {
                match cancellable(Some(switch.clone()), || frame.to_arrow()) {
                    Ok(batches) => Box::new(batches),
                    Err(error) => Box::new(iter::once(Err(error))),
                }
            });
        Ok(Box::new(RecordBatchIterator::new(
            batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into()))),
            schema,
        )))
    }

    fn execute_update(&mut self) -> Result<Option<i64>> {
        if let Some(table) = self.option(&OptionStatement::TargetTable) {
            return self.ingest(table).map(Some);
        }
        if let (Some(sql), Some(bound)) = (&self.sql, &self.bound)
            && !self.binds_by_name()
            && self.run(|| batch::insert_all(sql, bound))?
        {
            return Ok(None);
        }
        let frames = self.frames()?;
        self.run(|| frames.iter().try_for_each(|frame| frame.to_arrow()?.try_for_each(|batch| batch.map(drop))))
            .map(|()| None)
    }

    /// Finding a statement's columns would run it, were it a command.
    fn execute_schema(&mut self) -> Result<Schema> {
        unsupported("ExecuteSchema; use DESCRIBE QUERY")
    }

    fn execute_partitions(&mut self) -> Result<PartitionedResult> {
        unsupported("partitioned results")
    }

    fn get_parameter_schema(&self) -> Result<Schema> {
        unsupported("inferring the types of parameters")
    }

    /// A statement is planned for its parameters' values, and its compiled code is cached anyway.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    fn set_sql_query(&mut self, sql: impl AsRef<str>) -> Result<()> {
        (self.sql, self.bound) = (Some(sql.as_ref().into()), None);
        self.options.retain(|(key, _)| key.as_ref() == BIND_BY_NAME);
        Ok(())
    }

    fn set_substrait_plan(&mut self, _: impl AsRef<[u8]>) -> Result<()> {
        unsupported("Substrait")
    }

    fn get_cancel_handle(&self) -> Box<dyn CancelHandle> {
        Box::new(self.switch.clone())
    }
}
