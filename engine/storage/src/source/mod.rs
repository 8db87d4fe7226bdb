//! Tables over files: which files, in which format, and with which options.

mod file;
mod listing;
mod partitions;
mod schemas;
mod table;

use std::sync::Arc;

pub(crate) use file::{DataFile, OpenFile, damaged};
pub(crate) use listing::local_path;
pub use sinter_core::Options;
pub(crate) use partitions::{folder_name, folder_value};
pub(crate) use schemas::{check_unique_names, merge_schemas, same_name};
use sinter_core::table::Table;
use sinter_core::{Field, Result, Schema, bail};
pub(crate) use table::{FileScan, Files};

use self::listing::Listing;
use self::partitions::PartitionColumn;
use self::table::FileTable;
use crate::Context;
use crate::parquet::ParquetFiles;

/// What `USING format OPTIONS (…)` or a `DataFrameReader` says.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// If empty, the files' names decide.
    pub format: String,
    /// Files, folders or globs, beside the `path` option.
    pub paths: Vec<String>,
    pub options: Options,
    pub schema: Option<Schema>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileFormat {
    Parquet,
}

impl FileFormat {
    const NAMES: [(&str, Self); 1] = [("parquet", Self::Parquet)];

    pub fn named(name: &str) -> Result<Self> {
        match Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, format)) => Ok(*format),
            None => bail!(
                "DATA_SOURCE_NOT_FOUND",
                "There is no data source `{name}`. Sinter has {}.",
                Self::NAMES.map(|(name, _)| name).join(", ")
            ),
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// Lists the files and finds their schema. Rows are read only by scans.
pub fn open(source: &Source, context: &Context<'_>) -> Result<Arc<dyn Table>> {
    let (options, case_sensitive) = (&source.options, context.settings.case_sensitive);
    let paths: Vec<&str> = source.paths.iter().map(String::as_str).chain(options.get("path")).collect();
    let format = if source.format.is_empty() { FileFormat::Parquet } else { FileFormat::named(&source.format)? };
    let Listing { files, folders } = Listing::new(&paths, options)?;
    let partitions = PartitionColumn::discover(&files, &folders, source.schema.as_ref(), context.settings)?;
    let is_stored =
        |field: &&Field| !partitions.iter().any(|column| same_name(&column.field.name, &field.name, case_sensitive));
    let declared =
        source.schema.as_ref().map(|schema| schema.iter().filter(is_stored).map(schemas::nullable).collect());
    let files: Arc<[DataFile]> = files.into();
    let stored: Arc<dyn Files> = match format {
        FileFormat::Parquet => Arc::new(ParquetFiles::open(files.clone(), options, declared, context)?),
    };
    check_unique_names(stored.schema(), case_sensitive)?;
    let description = format!("{} {}", format.name(), paths.join(", "));
    Ok(Arc::new(FileTable::new(description, files, stored, partitions, case_sensitive)))
}
