//! Writing a table to a folder of files, all at once or not at all.

mod arrow;
mod output;
mod parquet;
mod records;
mod staging;

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sinter_core::memory::Buffer;
use sinter_core::table::{BATCH_ROWS, Scan, Table};
use sinter_core::{DataType, Field, HashMap, Result, Scalar, Schema, bail, error};

use self::arrow::ArrowEncoder;
use self::output::Output;
use self::parquet::ParquetEncoder;
use self::records::RecordEncoder;
use self::staging::{Keep, Staging};
use crate::cursor::{Cells, Cursor, with_full_scan};
use crate::source::{FileFormat, check_unique_names, folder_name, local_path, same_name};
use crate::{Context, Options, text};

/// How many rows a task holds back in all its files before it writes them out.
const MOST_HELD_ROWS: usize = 1 << 20;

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

/// A file format, with its options applied.
trait Encoder: Sync {
    /// Such as `.snappy.parquet`.
    fn extension(&self) -> String;

    fn start(&self, output: Output) -> Result<Box<dyn Sink + '_>>;
}

/// One file being written.
trait Sink {
    fn write(&mut self, rows: usize, columns: &[Cells<'_>]) -> Result<()>;

    /// Gives up the memory that holds rows.
    fn flush(&mut self) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Writes a file for each of the table's partitions, in each partition folder that it has rows for.
pub fn write(table: Arc<dyn Table>, destination: &Destination, context: &Context<'_>) -> Result<()> {
    let (schema, settings) = (table.schema(), context.settings);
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
    let (format, fields, options) = (FileFormat::named(&destination.format)?, select(&stored), &destination.options);
    format.check_types(&fields)?;
    let encoder: Box<dyn Encoder> = match format {
        FileFormat::Parquet => Box::new(ParquetEncoder::new(&fields, options)?),
        FileFormat::Arrow => Box::new(ArrowEncoder::new(&fields, options)?),
        FileFormat::Csv | FileFormat::Json | FileFormat::Text => {
            Box::new(RecordEncoder::new(format, &fields, options, settings)?)
        }
    };
    let folder = |(name, value): &(String, Scalar)| {
        Ok((name.clone(), text::print(value.datum(), &schema[position(name)?].data_type, settings)))
    };
    let dynamic =
        destination.options.get("partitionOverwriteMode").is_some_and(|mode| mode.eq_ignore_ascii_case("dynamic"));
    let keep = match destination.mode {
        SaveMode::Append => Keep::All,
        SaveMode::Overwrite if dynamic && !keys.is_empty() => Keep::Unwritten,
        SaveMode::Overwrite if destination.overwrite_only.is_empty() => Keep::Nothing,
        SaveMode::Overwrite => Keep::Unlike(destination.overwrite_only.iter().map(folder).collect::<Result<_>>()?),
        SaveMode::ErrorIfExists | SaveMode::Ignore => Keep::MustBeNew,
    };
    let path = local_path(&destination.path)?;
    match destination.mode {
        SaveMode::Ignore if path.exists() => return Ok(()),
        SaveMode::ErrorIfExists if path.exists() => return Err(staging::already_exists(&path)),
        _ => {}
    }
    with_full_scan(&table, context, |scan| {
        let staging = Staging::new(&path)?;
        let job = Job { scan, schema, keys: &keys, stored: &stored, encoder: &*encoder, staging: &staging, context };
        let partitions = job.scan.partitions().into_iter().enumerate();
        let files: usize =
            context.parallel.map(partitions, |(task, morsels)| job.run(task, morsels))?.into_iter().sum();
        if files == 0 && keys.is_empty() {
            // A file without rows still tells the schema.
            job.create(0, Path::new(""))?.finish()?;
        }
        staging.commit(&keep)
    })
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

struct Job<'a> {
    scan: Arc<dyn Scan>,
    schema: &'a Schema,
    keys: &'a [usize],
    stored: &'a [usize],
    encoder: &'a dyn Encoder,
    staging: &'a Staging,
    context: &'a Context<'a>,
}

impl Job<'_> {
    /// Returns how many files it wrote.
    fn run(&self, task: usize, morsels: std::ops::Range<usize>) -> Result<usize> {
        let budget = self.context.budget;
        let room = |_| Buffer::new(budget, if self.keys.is_empty() { 0 } else { BATCH_ROWS * size_of::<i128>() });
        let mut rooms: Vec<Buffer> = self.stored.iter().map(room).collect::<Result<_>>()?;
        let (mut cursor, mut sinks, mut held) = (Cursor::new(&self.scan, budget)?, HashMap::default(), 0);
        for morsel in morsels {
            cursor.read(morsel, |rows, columns| {
                for (key, chosen) in self.split(rows, columns) {
                    let sink = match sinks.entry(self.folder(&key)) {
                        Entry::Occupied(entry) => entry.into_mut(),
                        Entry::Vacant(entry) => {
                            let sink = self.create(task, entry.key())?;
                            entry.insert(sink)
                        }
                    };
                    let stored = self.stored.iter().zip(&mut rooms).map(|(&column, room)| match chosen.len() == rows {
                        true => columns[column],
                        false => columns[column].gather(&chosen, room),
                    });
                    sink.write(chosen.len(), &stored.collect::<Vec<_>>())?;
                }
                held += rows;
                if held >= MOST_HELD_ROWS {
                    held = 0;
                    sinks.values_mut().try_for_each(|sink| sink.flush())?;
                }
                Ok(())
            })?;
        }
        let files = sinks.len();
        sinks.into_values().try_for_each(|sink| sink.finish()).map(|()| files)
    }

    /// The rows of a batch by their partition values.
    fn split(&self, rows: usize, columns: &[Cells<'_>]) -> HashMap<Vec<Scalar>, Vec<u16>> {
        if self.keys.is_empty() {
            return HashMap::from_iter([(Vec::new(), (0..rows as u16).collect())]);
        }
        let mut groups = HashMap::<_, Vec<u16>>::default();
        for row in 0..rows {
            let key = self.keys.iter().map(|&key| columns[key].get(row, self.schema[key].data_type.repr()).to_scalar());
            groups.entry(key.collect()).or_default().push(row as u16);
        }
        groups
    }

    fn folder(&self, key: &[Scalar]) -> PathBuf {
        let name = |(&column, value): (&usize, &Scalar)| {
            let Field { name, data_type, .. } = &self.schema[column];
            folder_name(name, text::print(value.datum(), data_type, self.context.settings).as_deref())
        };
        self.keys.iter().zip(key).map(name).collect()
    }

    fn create(&self, task: usize, folder: &Path) -> Result<Box<dyn Sink + '_>> {
        self.encoder.start(self.staging.create(folder, task, &self.encoder.extension())?)
    }
}
