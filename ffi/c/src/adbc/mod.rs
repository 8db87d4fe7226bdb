//! The ADBC driver. A database is a session, which its connections share.

mod cancel;
mod metadata;
mod statement;

use std::collections::HashSet;

use adbc_core::error::{Error, Result, Status};
use adbc_core::options::{InfoCode, ObjectDepth, OptionConnection, OptionDatabase, OptionValue};
use adbc_core::{CancelHandle, Connection, Database, Driver, Optionable};
use arrow_array::RecordBatchReader;
use arrow_schema::Schema;
use cancel::Switches;
use engine::{Session, Settings};
use metadata::Filter;
use statement::SinterStatement;

type Reader = Box<dyn RecordBatchReader + Send>;

const CATALOG: &str = "spark_catalog";

adbc_ffi::export_driver!(AdbcSinterInit, SinterDriver);

#[derive(Default)]
pub struct SinterDriver;

/// A database or a connection.
pub struct Handle<Role>(Session, Role);

pub struct AsDatabase;

pub struct AsConnection(Switches);

/// Runs a call into the engine. A panic that reached the exporter would disable the driver for the whole process.
fn engine<T>(call: impl FnOnce() -> engine::Result<T>) -> Result<T> {
    engine::Error::catch(call).map_err(|error| {
        let has = |parts: &[&str]| parts.iter().any(|part| error.condition().contains(part));
        let status = match () {
            () if has(&["NOT_FOUND"]) => Status::NotFound,
            () if has(&["ALREADY_EXISTS"]) => Status::AlreadyExists,
            () if has(&["CANCELLED"]) => Status::Cancelled,
            () if has(&["INTERNAL_ERROR", "UNABLE_TO_ACQUIRE_MEMORY"]) => Status::Internal,
            () if has(&["UNSUPPORTED_FEATURE"]) => Status::NotImplemented,
            () if has(&["FAILED_READ_FILE", "FAILED_FILE_OPERATION"]) => Status::IO,
            () => Status::InvalidArguments,
        };
        Error::with_message_and_status(error.to_string(), status)
    })
}

fn unsupported<T>(feature: impl std::fmt::Display) -> Result<T> {
    engine(|| Err(engine::Error::unsupported(feature)))
}

fn no_such_option<T>(key: impl AsRef<str>) -> Result<T> {
    Err(Error::with_message_and_status(format!("The option {} has no such value.", key.as_ref()), Status::NotFound))
}

fn option_text(value: OptionValue) -> Result<String> {
    match value {
        OptionValue::String(text) => Ok(text),
        OptionValue::Int(number) => Ok(number.to_string()),
        OptionValue::Double(number) => Ok(number.to_string()),
        _ => unsupported("options of this type"),
    }
}

/// A name as SQL text, whatever it holds.
fn quoted<'a>(parts: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
    parts.map(|part| format!("`{}`", part.replace('`', "``"))).collect::<Vec<_>>().join(".")
}

/// Every option is text.
macro_rules! text_options {
    () => {
        fn get_option_bytes(&self, key: Self::Option) -> Result<Vec<u8>> {
            self.get_option_string(key).map(String::into_bytes)
        }

        fn get_option_int(&self, key: Self::Option) -> Result<i64> {
            self.get_option_string(key.clone())?.parse().or_else(|_| $crate::adbc::no_such_option(key))
        }

        fn get_option_double(&self, key: Self::Option) -> Result<f64> {
            self.get_option_string(key.clone())?.parse().or_else(|_| $crate::adbc::no_such_option(key))
        }
    };
}
use text_options;

/// The URI is the warehouse's folder, and any other option is a setting.
fn setting(key: &OptionDatabase) -> &str {
    if *key == OptionDatabase::Uri { "spark.sql.warehouse.dir" } else { key.as_ref() }
}

impl Driver for SinterDriver {
    type DatabaseType = Handle<AsDatabase>;

    fn new_database(&mut self) -> Result<Self::DatabaseType> {
        self.new_database_with_opts([])
    }

    fn new_database_with_opts(
        &mut self,
        options: impl IntoIterator<Item = (OptionDatabase, OptionValue)>,
    ) -> Result<Self::DatabaseType> {
        let mut settings = engine(Settings::from_environment)?;
        for (key, value) in options {
            let value = option_text(value)?;
            engine(|| settings.set(setting(&key), &value))?;
        }
        Ok(Handle(Session::with_settings(settings), AsDatabase))
    }
}

impl Optionable for Handle<AsDatabase> {
    type Option = OptionDatabase;

    fn set_option(&mut self, key: OptionDatabase, value: OptionValue) -> Result<()> {
        option_text(value).and_then(|value| engine(|| self.0.set(setting(&key), &value)))
    }

    fn get_option_string(&self, key: OptionDatabase) -> Result<String> {
        self.0.get(setting(&key)).map_or_else(|| no_such_option(key), Ok)
    }

    text_options!();
}

impl Database for Handle<AsDatabase> {
    type ConnectionType = Handle<AsConnection>;

    fn new_connection(&self) -> Result<Self::ConnectionType> {
        Ok(Handle(self.0.clone(), AsConnection(Switches::default())))
    }

    fn new_connection_with_opts(
        &self,
        options: impl IntoIterator<Item = (OptionConnection, OptionValue)>,
    ) -> Result<Self::ConnectionType> {
        let mut connection = self.new_connection()?;
        options.into_iter().try_for_each(|(key, value)| connection.set_option(key, value)).map(|()| connection)
    }
}

impl Optionable for Handle<AsConnection> {
    type Option = OptionConnection;

    fn set_option(&mut self, key: OptionConnection, value: OptionValue) -> Result<()> {
        match (key, option_text(value)?.as_str()) {
            (OptionConnection::AutoCommit, "true") | (OptionConnection::CurrentCatalog, CATALOG) => Ok(()),
            (OptionConnection::CurrentSchema, name) => {
                engine(|| self.0.sql(&format!("USE {}", quoted([Some(name)]))).map(drop))
            }
            (key, value) => unsupported(format_args!("{} = {value}", key.as_ref())),
        }
    }

    fn get_option_string(&self, key: OptionConnection) -> Result<String> {
        match key {
            OptionConnection::AutoCommit => Ok("true".into()),
            OptionConnection::CurrentCatalog => Ok(CATALOG.into()),
            OptionConnection::CurrentSchema => Ok(self.0.current_database()),
            key => no_such_option(key),
        }
    }

    text_options!();
}

impl Connection for Handle<AsConnection> {
    type StatementType = SinterStatement;

    fn new_statement(&mut self) -> Result<SinterStatement> {
        Ok(SinterStatement::new(self.0.clone(), self.1.0.add()))
    }

    fn get_cancel_handle(&self) -> Box<dyn CancelHandle> {
        Box::new(self.1.0.clone())
    }

    fn get_info(&self, codes: Option<HashSet<InfoCode>>) -> Result<Reader> {
        engine(|| metadata::info(codes.as_ref()))
    }

    fn get_objects(
        &self,
        depth: ObjectDepth,
        catalog: Option<&str>,
        database: Option<&str>,
        table: Option<&str>,
        kinds: Option<Vec<&str>>,
        column: Option<&str>,
    ) -> Result<Reader> {
        engine(|| Filter { session: &self.0, depth, catalog, database, table, kinds, column }.objects())
    }

    fn get_table_schema(&self, catalog: Option<&str>, database: Option<&str>, table: &str) -> Result<Schema> {
        let name = quoted([catalog.filter(|_| database.is_some()), database, Some(table)]);
        engine(|| Ok(Schema::clone(&*self.0.table(&name)?.arrow_schema()?)))
    }

    fn get_table_types(&self) -> Result<Reader> {
        engine(metadata::table_types)
    }

    fn get_statistic_names(&self) -> Result<Reader> {
        unsupported("statistics through ADBC")
    }

    fn get_statistics(&self, _: Option<&str>, _: Option<&str>, _: Option<&str>, _: bool) -> Result<Reader> {
        self.get_statistic_names()
    }

    fn commit(&mut self) -> Result<()> {
        Err(Error::with_message_and_status("Sinter has no transactions.", Status::InvalidState))
    }

    fn rollback(&mut self) -> Result<()> {
        self.commit()
    }

    fn read_partition(&self, _: impl AsRef<[u8]>) -> Result<Reader> {
        unsupported("partitioned results")
    }
}
