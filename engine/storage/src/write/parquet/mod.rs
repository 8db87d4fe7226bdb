//! Parquet files. Numbers and strings are encoded straight from their cells, and other types by way of Arrow.

mod hybrid;
mod pages;
mod values;

use std::io::Write;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Type};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::{DataType, Field, Options, Result, Schema, bail, with_stack};

use self::values::Values;
use super::output::Output;
use super::staging::failed;
use super::{Encoder, Slice};
use crate::Context;
use crate::arrow::{to_array, to_arrow_schema};
use crate::cursor::Cells;
use crate::parquet::spark_schema::{SPARK_SCHEMA_KEY, to_json};
use crate::simd::Simd;

pub(super) struct ParquetEncoder {
    schema: Schema,
    arrow_schema: SchemaRef,
    leaves: SchemaDescriptor,
    properties: Arc<WriterProperties>,
    library: ArrowRowGroupWriterFactory,
    compression: Compression,
    extension: String,
    budget: Budget,
    simd: Simd,
    /// What the workers that are not encoding have left, with room for a column's pages.
    spares: Mutex<Vec<(Values, Vec<u8>)>>,
}

pub(super) enum ColumnChunk {
    Direct(Bytes, ColumnCloseResult),
    Arrow(ArrowColumnChunk),
}

impl ParquetEncoder {
    pub fn new(schema: &Schema, options: &Options, context: &Context<'_>) -> Result<Self> {
        let codec = options.get("compression").or(options.get("parquet.compression")).unwrap_or("snappy");
        let (compression, codec_extension) = match codec.to_lowercase().as_str() {
            "none" | "uncompressed" => (Compression::UNCOMPRESSED, ""),
            "snappy" => (Compression::SNAPPY, ".snappy"),
            "gzip" => (Compression::GZIP(Default::default()), ".gz"),
            "brotli" => (Compression::BROTLI(Default::default()), ".br"),
            // The format deprecates its older LZ4 codec, on whose frames readers disagree.
            "lz4" | "lz4_raw" => (Compression::LZ4_RAW, ".lz4raw"),
            "zstd" => (Compression::ZSTD(Default::default()), ".zstd"),
            _ => bail!(
                "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
                "The codec {codec} is not available. Parquet has none, snappy, gzip, brotli, lz4, lz4_raw and zstd."
            ),
        };
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(to_json(schema)?.map(|json| vec![KeyValue::new(SPARK_SCHEMA_KEY.into(), json)]))
            .set_created_by(concat!("Sinter version ", env!("CARGO_PKG_VERSION")).into());
        let (properties, schema) = (Arc::new(properties.build()), stored_fields(schema));
        let arrow_schema = to_arrow_schema(&schema);
        let leaves = ArrowSchemaConverter::new().convert(&arrow_schema).map_err(failed)?;
        let model =
            SerializedFileWriter::new(std::io::sink(), leaves.root_schema_ptr(), properties.clone()).map_err(failed)?;
        let library = ArrowRowGroupWriterFactory::try_new(&model, arrow_schema.clone()).map_err(failed)?;
        let extension = format!("{codec_extension}.parquet");
        Ok(Self {
            schema,
            arrow_schema,
            leaves,
            properties,
            library,
            compression,
            extension,
            budget: context.budget.clone(),
            simd: Simd::new(context.settings.simd),
            spares: Mutex::default(),
        })
    }

    fn through_arrow(
        &self,
        column: usize,
        slices: &[Cells<'_>],
        mut writers: Vec<ArrowColumnWriter>,
    ) -> Result<Vec<ColumnChunk>> {
        let field = self.arrow_schema.field(column);
        for cells in slices {
            let leaves = compute_leaves(field, &to_array(*cells, &self.schema[column].data_type, field.data_type())?)
                .map_err(failed)?;
            writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf)).map_err(failed)?;
        }
        writers.into_iter().map(|writer| writer.close().map(ColumnChunk::Arrow).map_err(failed)).collect()
    }
}

fn stored_fields(fields: &Schema) -> Schema {
    fields.iter().map(|field| Field { data_type: stored_type(&field.data_type), ..field.clone() }).collect()
}

/// Intervals are stored as their integers.
fn stored_type(data_type: &DataType) -> DataType {
    with_stack(|| match data_type {
        DataType::YearMonthInterval(..) => DataType::Int,
        DataType::DayTimeInterval(..) => DataType::Long,
        DataType::Array(element, nullable) => DataType::array(stored_type(element), *nullable),
        DataType::Map(key, value, nullable) => DataType::map(stored_type(key), stored_type(value), *nullable),
        DataType::Struct(fields) => DataType::Struct(stored_fields(fields)),
        other => other.clone(),
    })
}

impl Encoder for ParquetEncoder {
    /// Small enough that each worker of a later scan gets many row groups.
    const CHUNK_ROWS: usize = 1 << 17;
    type Chunk = Vec<ColumnChunk>;
    type File = SerializedFileWriter<Output>;

    fn extension(&self) -> &str {
        &self.extension
    }

    fn encode(&self, slices: &[Slice<'_>]) -> Result<Self::Chunk> {
        let (mut chunks, mut writers) = (Vec::new(), Vec::new());
        let (mut values, mut pages) = self.spares.lock().pop().unwrap_or_default();
        for (column, field) in self.schema.iter().enumerate() {
            let (first, cells) = (chunks.len(), slices.iter().map(|slice| slice.columns[column]).collect::<Vec<_>>());
            let leaf = self.leaves.column(first);
            let statistics = match leaf.physical_type() {
                Type::BYTE_ARRAY if !field.data_type.is_nested() => {
                    Some(values::strings(&cells, &self.budget, &mut values)?)
                }
                Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE if !field.data_type.is_nested() => {
                    Some(values::numbers(&cells, leaf.physical_type(), self.simd, &mut values))
                }
                _ => None,
            };
            if let Some(statistics) = statistics {
                let summary = pages::encode(&values, statistics, leaf, self.compression, &mut pages).map_err(failed)?;
                chunks.push(ColumnChunk::Direct(Bytes::from_owner(Buffer::copy_of(&self.budget, &pages)?), summary));
                continue;
            }
            if writers.is_empty() {
                writers = self.library.create_column_writers(0).map_err(failed)?.into_iter().map(Some).collect();
            }
            let own = (first..writers.len()).take_while(|leaf| self.leaves.get_column_root_idx(*leaf) == column);
            chunks.extend(self.through_arrow(column, &cells, own.filter_map(|leaf| writers[leaf].take()).collect())?);
        }
        self.spares.lock().push((values, pages));
        Ok(chunks)
    }

    fn start(&self, output: Output) -> Result<Self::File> {
        SerializedFileWriter::new(output, self.leaves.root_schema_ptr(), self.properties.clone()).map_err(failed)
    }

    fn append(&self, file: &mut Self::File, chunk: Self::Chunk) -> Result<()> {
        let mut group = file.next_row_group().map_err(failed)?;
        let append = |chunk| match chunk {
            ColumnChunk::Direct(bytes, summary) => group.append_column(&bytes, summary),
            ColumnChunk::Arrow(chunk) => chunk.append_to_row_group(&mut group),
        };
        chunk.into_iter().try_for_each(append).and_then(|()| group.close()).map_err(failed)?;
        file.flush().map_err(failed)
    }

    fn finish(&self, file: Self::File) -> Result<()> {
        file.into_inner().map_err(failed)?.flush().map_err(failed)
    }
}
