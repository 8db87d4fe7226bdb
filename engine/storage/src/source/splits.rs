//! Tables over the parts of Parquet files that a host has listed and assigned.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use sinter_core::table::Table;
use sinter_core::{Field, Result, Scalar, Schema};

use super::file::Fetch;
use super::partitions::PartitionColumn;
use super::table::FileTable;
use super::{DataFile, Options, unreadable};
use crate::Context;
use crate::parquet::ParquetFiles;

pub struct Split {
    pub path: PathBuf,
    /// For a file that is not local: its length, and how to read it.
    pub remote: Option<(u64, Fetch)>,
    /// A row group belongs to the split that holds its middle.
    pub bytes: Range<u64>,
    pub partition_values: Vec<Scalar>,
}

/// The table has the `stored` columns and then the `partitioning` ones, whose names must differ from those.
pub fn open_splits(
    splits: &[Split],
    stored: Schema,
    partitioning: &[Field],
    context: &Context<'_>,
) -> Result<Arc<dyn Table>> {
    let file = |split: &Split| match &split.remote {
        Some((len, fetch)) => Ok(DataFile::fetched(split.path.clone(), *len, Arc::clone(fetch))),
        None => split.path.metadata().map(|metadata| DataFile::new(split.path.clone(), &metadata)).map_err(|cause| {
            let cause = unreadable(cause);
            sinter_core::error!(
                cause.condition(),
                "Encountered error while reading file {}. {}",
                split.path.display(),
                cause.message()
            )
        }),
    };
    let files: Arc<[DataFile]> = splits.iter().map(file).collect::<Result<_>>()?;
    let mut parquet = ParquetFiles::open(Arc::clone(&files), &Options::default(), Some(stored), context)?;
    parquet.keep_groups_within(&splits.iter().map(|split| split.bytes.clone()).collect::<Vec<_>>());
    let column = |(at, field): (usize, &Field)| {
        PartitionColumn::of_values(
            field.clone(),
            splits.iter().map(|split| split.partition_values[at].clone()).collect(),
        )
    };
    let partitions = partitioning.iter().enumerate().map(column).collect();
    Ok(Arc::new(FileTable::new("parquet splits".into(), files, Arc::new(parquet), partitions, true)))
}
