//! Parquet files. Only their footers are kept between queries.

mod calendar;
mod codec;
mod codes;
mod convert;
mod decoder;
#[cfg(target_arch = "x86_64")]
mod entries;
mod flat;
mod footer;
mod header;
mod hybrid;
mod leaf;
mod nested;
mod pages;
mod scan;
mod schema;
mod snappy;
pub(crate) mod spark_schema;
mod statistics;
mod thrift;
mod transcode;
mod unpack;

use std::sync::{Arc, OnceLock};

use jiff::tz::TimeZone;
use sinter_core::memory::Budget;
use sinter_core::table::{ColumnStatistics, ScanRequest};
use sinter_core::{DataType, Error, Result, Schema, bail, error, with_stack};

use self::convert::Conversion;
use self::footer::{Chunk, Footer, RowGroup};
use self::nested::Assembly;
use self::schema::{Node, Shape, find_field};
use crate::Context;
use crate::members::Member;
use crate::simd::Simd;
use crate::source::{DataFile, FileScan, Files, Options, merge_schemas, with_settings};

pub(crate) struct ParquetFiles {
    files: Arc<[DataFile]>,
    footers: Vec<Footer>,
    /// Every row group, in order.
    groups: Vec<GroupId>,
    schema: Schema,
    /// The schema's columns, and then the members of its structs.
    columns: Vec<Column>,
    case_sensitive: bool,
    time_zone: TimeZone,
    /// For the reading that estimates need.
    budget: Budget,
    simd: Simd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct GroupId {
    file: usize,
    group: usize,
}

struct Column {
    member: Member,
    /// How each file holds it.
    bindings: OnceLock<Result<Arc<[Binding]>>>,
}

/// How one file holds one column.
enum Binding {
    Missing,
    Flat { leaf: usize, conversion: Arc<Conversion> },
    Nested(Assembly),
}

impl ParquetFiles {
    pub fn open(
        files: Arc<[DataFile]>,
        options: &Options,
        declared: Option<Schema>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let options = with_settings(options, &[("mergeSchema", "spark.sql.parquet.mergeSchema")], context.settings);
        let is_legacy = |name: &&str| options.get(name).is_some_and(|mode| !mode.eq_ignore_ascii_case("corrected"));
        if let Some(name) = ["datetimeRebaseMode", "int96RebaseMode"].into_iter().find(is_legacy) {
            return Err(Error::unsupported(format_args!("the option `{name}` at any value but CORRECTED")));
        }
        let (footers, settings) = (context.parallel.map(files.iter(), Footer::read)?, context.settings);
        let schema_of = |file: usize| {
            let Footer { schema, spark_schema, .. } = &footers[file];
            let stored = schema.to_spark(&schema.fields).map_err(|error| files[file].blame(error))?;
            spark_schema.as_ref().map_or(Ok(stored.clone()), |json| spark_schema::restore_intervals(stored, json))
        };
        let schema = match declared {
            Some(schema) => schema,
            None if files.is_empty() => {
                bail!("UNABLE_TO_INFER_SCHEMA", "There are no Parquet files to take a schema from.")
            }
            None if options.flag("mergeSchema", false)? => {
                (1..files.len()).try_fold(schema_of(0)?, |merged, file| {
                    merge_schemas(&merged, &schema_of(file)?, settings.case_sensitive)
                        .map_err(|error| files[file].blame(error))
                })?
            }
            None => schema_of(0)?,
        };
        let groups_of =
            |(file, footer): (usize, &Footer)| (0..footer.groups.len()).map(move |group| GroupId { file, group });
        Ok(Self {
            files,
            groups: footers.iter().enumerate().flat_map(groups_of).collect(),
            footers,
            columns: Member::all(&schema)
                .into_iter()
                .map(|member| Column { member, bindings: OnceLock::new() })
                .collect(),
            schema,
            case_sensitive: settings.case_sensitive,
            time_zone: settings.time_zone.clone(),
            budget: context.budget.clone(),
            simd: Simd::new(settings.simd),
        })
    }

    /// Leaves each file the row groups whose middle lies in its range of bytes.
    pub fn keep_groups_within(&mut self, ranges: &[std::ops::Range<u64>]) {
        self.groups.retain(|id| {
            let chunks = &self.footers[id.file].groups[id.group].chunks;
            let middle =
                chunks.first().map_or(0, |first| first.start) + chunks.iter().map(|chunk| chunk.len).sum::<u64>() / 2;
            ranges[id.file].contains(&middle.min(self.files[id.file].len - 1))
        });
    }

    fn group(&self, id: GroupId) -> &RowGroup {
        &self.footers[id.file].groups[id.group]
    }

    /// A flat column's chunk of a row group.
    fn chunk<'a>(&'a self, bindings: &'a [Binding], id: GroupId) -> Option<(&'a Chunk, &'a Arc<Conversion>)> {
        let Binding::Flat { leaf, conversion } = &bindings[id.file] else { return None };
        Some((&self.group(id).chunks[*leaf], conversion))
    }

    fn data_type(&self, column: usize) -> &DataType {
        &self.columns[column].member.field.data_type
    }

    fn bindings(&self, column: usize) -> Result<Arc<[Binding]>> {
        self.columns[column].bindings.get_or_init(|| self.bind_all(column, self.data_type(column))).clone()
    }

    fn bind_all(&self, column: usize, data_type: &DataType) -> Result<Arc<[Binding]>> {
        let bind = |(footer, file): (&Footer, &DataFile)| {
            self.bind(footer, column, data_type).map_err(|error| file.blame(error))
        };
        self.footers.iter().zip(self.files.iter()).map(bind).collect()
    }

    fn bind(&self, footer: &Footer, column: usize, data_type: &DataType) -> Result<Binding> {
        let Some(node) = self.node(footer, column)? else { return Ok(Binding::Missing) };
        if data_type.is_nested() {
            return Assembly::new(self, footer, node, data_type).map(Binding::Nested);
        }
        Ok(Binding::Flat { leaf: node.leaves.start, conversion: self.conversion(footer, node, data_type)? })
    }

    fn node<'a>(&self, footer: &'a Footer, column: usize) -> Result<Option<&'a Node>> {
        let Member { field, owner } = &self.columns[column].member;
        let Some((owner, _)) = *owner else {
            return find_field(&footer.schema.fields, &field.name, self.case_sensitive);
        };
        match with_stack(|| self.node(footer, owner))? {
            Some(Node { shape: Shape::Struct(fields), .. }) => find_field(fields, &field.name, self.case_sensitive),
            Some(other) => Err(type_mismatch(footer, other, self.data_type(owner))),
            None => Ok(None),
        }
    }

    fn conversion(&self, footer: &Footer, node: &Node, target: &DataType) -> Result<Arc<Conversion>> {
        let leaf = matches!(node.shape, Shape::Leaf).then(|| footer.schema.leaves[node.leaves.start]);
        let conversion = leaf.and_then(|leaf| Conversion::new(leaf, target, &footer.calendars, &self.time_zone));
        conversion.map(Arc::new).ok_or_else(|| type_mismatch(footer, node, target))
    }
}

fn type_mismatch(footer: &Footer, node: &Node, target: &DataType) -> Error {
    match footer.schema.data_type(node) {
        Ok(stored) => error!(
            "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
            "Column `{}` is stored as {stored}, which cannot be read as {target}.", node.name
        ),
        Err(error) => error,
    }
}

impl Files for ParquetFiles {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.groups.iter().map(|id| self.group(*id).rows).sum()
    }

    fn owners(&self) -> Vec<(usize, usize)> {
        self.columns.iter().filter_map(|column| column.member.owner).collect()
    }

    fn statistics(&self, column: usize) -> ColumnStatistics {
        // The scan reports a column that cannot be read.
        self.bindings(column)
            .map(|bindings| statistics::estimate(self, &bindings, self.data_type(column)))
            .unwrap_or_default()
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<FileScan> {
        self.scan_fields(request, &vec![None; request.columns.len()])
    }

    fn scan_fields(self: Arc<Self>, request: &ScanRequest<'_>, types: &[Option<&DataType>]) -> Result<FileScan> {
        scan::open(self, request, types)
    }
}
