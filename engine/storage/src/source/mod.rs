//! Tables over files: which files, in which format, and with which options.

mod file;
mod format;
mod listing;
mod manifest;
mod partitions;
mod schemas;
mod splits;
mod table;

use std::sync::Arc;

pub use file::Fetch;
pub(crate) use file::{DataFile, NO_HINT, OpenFile, damaged, unreadable};
pub use format::FILE_FORMATS;
pub(crate) use format::FileFormat;
pub use listing::{list_files, local_path};
pub use manifest::Manifest;
pub(crate) use partitions::{folder_name, folder_value};
pub(crate) use schemas::{check_unique_names, merge_schemas, nullable, same_name};
pub use sinter_core::Options;
use sinter_core::table::Table;
use sinter_core::{Field, Result, Schema, Settings, bail};
pub use splits::{Split, open_splits};
pub(crate) use table::{FileScan, Files};

use self::listing::Listing;
use self::partitions::PartitionColumn;
use self::table::FileTable;
use crate::arrow::ArrowFiles;
use crate::parquet::ParquetFiles;
use crate::{Context, records};

/// What `USING format OPTIONS (…)` or a `DataFrameReader` says.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// If empty, the first file decides, and also settles the options that are not given.
    pub format: String,
    /// Files, folders or globs, beside the `path` option.
    pub paths: Vec<String>,
    pub options: Options,
    pub schema: Option<Schema>,
}

/// `options`, and for each of `names` that they lack, the value of its setting.
pub(crate) fn with_settings(options: &Options, names: &[(&str, &str)], settings: &Settings) -> Options {
    let mut complete = options.clone();
    for (name, key) in names.iter().filter(|(name, _)| options.get(name).is_none()) {
        complete.set(name, settings.get(key).unwrap_or_default());
    }
    complete
}

/// Lists the files and finds their schema. Rows are read only by scans.
pub fn open(source: &Source, context: &Context<'_>) -> Result<Arc<dyn Table>> {
    let (options, case_sensitive) = (&source.options, context.settings.case_sensitive);
    let paths: Vec<&str> = source.paths.iter().map(String::as_str).chain(options.get("path")).collect();
    let named = Some(&source.format).filter(|name| !name.is_empty()).map(|name| FileFormat::named(name)).transpose()?;
    if paths.is_empty() && source.schema.is_none() {
        bail!("UNABLE_TO_INFER_SCHEMA", "No file was named: give the `path` option.");
    }
    let Listing { files, folders } = Listing::new(&paths, options)?;
    let format = match (named, files.first()) {
        (Some(format), _) => format,
        (None, Some(file)) => FileFormat::of(file).map_err(|error| file.blame(error))?,
        (None, None) => bail!("UNABLE_TO_INFER_SCHEMA", "There are no files in {}.", paths.join(", ")),
    };
    let partitions = PartitionColumn::discover(&files, &folders, source.schema.as_ref(), context.settings)?;
    let is_stored =
        |field: &&Field| !partitions.iter().any(|column| same_name(&column.field.name, &field.name, case_sensitive));
    let declared = source.schema.as_ref().map(|schema| schema.iter().filter(is_stored).map(nullable).collect());
    let files: Arc<[DataFile]> = files.into();
    let stored: Arc<dyn Files> = match format {
        FileFormat::Parquet => Arc::new(ParquetFiles::open(files.clone(), options, declared, context)?),
        FileFormat::Csv => records::open_csv(&files, options, declared, named.is_none(), context)?,
        FileFormat::Json => records::open_json(&files, options, declared, named.is_none(), context)?,
        FileFormat::Text => records::open_lines(&files, options, declared, context)?,
        FileFormat::Arrow => Arc::new(ArrowFiles::open(files.clone(), declared, context)?),
    };
    check_unique_names(stored.schema(), case_sensitive)?;
    let description = format!("{} {}", format.name(), paths.join(", "));
    Ok(Arc::new(FileTable::new(description, files, stored, partitions, case_sensitive)))
}
