//! Writing a table to a folder of files, all at once or not at all.

mod arrow;
mod job;
mod output;
mod parquet;
mod records;
mod staging;

use sinter_core::{DataType, Field, Options, Result, Scalar, Schema, bail, error};

use self::arrow::ArrowEncoder;
use self::job::Job;
use self::output::Output;
use self::parquet::ParquetEncoder;
use self::records::RecordEncoder;
use self::staging::{Keep, Staging};
use crate::cursor::Cells;
use crate::source::{FileFormat, check_unique_names, local_path, same_name, with_settings};
use crate::{Context, Waves, text};

/// What to do if the destination exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SaveMode {
    #[default]
    ErrorIfExists,
    Append,
    Overwrite,
    Ignore,
}

#[derive(Clone, Debug, Default)]
pub struct Destination {
    pub format: String,
    pub path: String,
    pub options: Options,
    pub mode: SaveMode,
    /// Columns that become folders.
    pub partition_by: Vec<String>,
    /// If not empty, overwriting replaces only the folders that have these partition values.
    pub overwrite_only: Vec<(String, Scalar)>,
}

/// Options that have a setting for their default.
const SETTINGS: [(&str, &str); 3] = [
    ("maxRecordsPerFile", "spark.sql.files.maxRecordsPerFile"),
    ("parquet.compression", "spark.sql.parquet.compression.codec"),
    ("partitionOverwriteMode", "spark.sql.sources.partitionOverwriteMode"),
];

/// A file format, with its options applied.
trait Encoder: Sync {
    const CHUNK_ROWS: usize;
    type Chunk: Send;
    type File: Send;

    /// Such as `.snappy.parquet`.
    fn extension(&self) -> &str;

    fn encode(&self, slices: &[Slice<'_>]) -> Result<Self::Chunk>;

    fn start(&self, output: Output) -> Result<Self::File>;

    /// Holds on to no rows, since thousands of files may be unfinished at once.
    fn append(&self, file: &mut Self::File, chunk: Self::Chunk) -> Result<()>;

    fn finish(&self, file: Self::File) -> Result<()>;
}

struct Slice<'a> {
    rows: usize,
    columns: Vec<Cells<'a>>,
}

/// Writes the rows in order, to one file in each partition folder that there are rows for.
pub fn write(rows: Waves<'_>, destination: &Destination, context: &Context<'_>) -> Result<()> {
    let (schema, settings) = (&rows.schema().clone(), context.settings);
    check_unique_names(schema, settings.case_sensitive)?;
    let position = |name: &String| {
        let found = schema.iter().position(|field| same_name(&field.name, name, settings.case_sensitive));
        found.ok_or_else(|| {
            error!("PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", "There is no column `{name}` to partition by.")
        })
    };
    let keys: Vec<usize> = destination.partition_by.iter().map(position).collect::<Result<_>>()?;
    let stored: Vec<usize> = (0..schema.len()).filter(|column| !keys.contains(column)).collect();
    let select = |columns: &[usize]| columns.iter().map(|&column| schema[column].clone()).collect::<Schema>();
    check_layout(&select(&keys), &stored)?;
    let (format, fields, options) = (
        FileFormat::named(&destination.format)?,
        select(&stored),
        &with_settings(&destination.options, &SETTINGS, settings),
    );
    format.check_types(&fields)?;
    let file_rows = match options.get("maxRecordsPerFile").map(str::parse::<i64>) {
        Some(Err(_)) => return Err(options.invalid("maxRecordsPerFile", "a count")),
        Some(Ok(most @ 1..)) => most as usize,
        _ => usize::MAX,
    };
    // Whether overwriting replaces only the partition folders that get new rows.
    let is_dynamic = match options.get("partitionOverwriteMode").unwrap_or_default().to_uppercase().as_str() {
        "STATIC" => false,
        "DYNAMIC" => !keys.is_empty(),
        _ => return Err(options.invalid("partitionOverwriteMode", "STATIC or DYNAMIC")),
    };
    let folder = |(name, value): &(String, Scalar)| {
        Ok((name.clone(), text::print(value.datum(), &schema[position(name)?].data_type, settings)))
    };
    let keep = match destination.mode {
        SaveMode::Append => Keep::All,
        SaveMode::Overwrite if is_dynamic => Keep::Unwritten,
        SaveMode::Overwrite if destination.overwrite_only.is_empty() => Keep::Nothing,
        SaveMode::Overwrite => Keep::Unlike(destination.overwrite_only.iter().map(folder).collect::<Result<_>>()?),
        SaveMode::ErrorIfExists | SaveMode::Ignore => Keep::MustBeNew,
    };
    let path = local_path(&destination.path)?;
    match destination.mode {
        SaveMode::Ignore if path.exists() => return Ok(()),
        SaveMode::ErrorIfExists if path.exists() => return Err(staging::already_exists(&path)),
        SaveMode::Overwrite if !is_dynamic && rows.reads_from(&path) => {
            bail!("UNSUPPORTED_OVERWRITE.PATH", "Cannot overwrite {}, which the query reads.", path.display())
        }
        _ => {}
    }
    let (keys, stored, staging) = (&keys[..], &stored[..], &Staging::new(&path)?);
    macro_rules! run {
        ($encoder:expr) => {
            Job { schema, keys, stored, file_rows, encoder: $encoder?, staging, context }.run(rows)?
        };
    }
    match format {
        FileFormat::Parquet => run!(ParquetEncoder::new(&fields, options, context)),
        FileFormat::Arrow => run!(ArrowEncoder::new(&fields, options)),
        FileFormat::Csv | FileFormat::Json | FileFormat::Text => {
            run!(RecordEncoder::new(format, &fields, options, settings))
        }
    }
    staging.commit(&keep)
}

fn check_layout(keys: &[Field], stored: &[usize]) -> Result<()> {
    check_unique_names(keys, true)?;
    let is_atomic = |data_type: &DataType| {
        !data_type.is_nested() && !matches!(data_type, DataType::Null | DataType::CalendarInterval)
    };
    match keys.iter().find(|key| !is_atomic(&key.data_type)) {
        Some(key) => bail!(
            "INVALID_PARTITION_COLUMN_DATA_TYPE",
            "Cannot use {} for the partition column `{}`.",
            key.data_type,
            key.name
        ),
        None if !stored.is_empty() => Ok(()),
        None if keys.is_empty() => {
            bail!("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "A file needs at least one column.")
        }
        None => bail!("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "Cannot use all columns for partition columns."),
    }
}
