//! Parquet files, as Spark writes them.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use sinter_core::{DataType, Field, Result, Schema, bail, with_stack};

use super::output::Output;
use super::staging::failed;
use super::{Encoder, Sink};
use crate::Options;
use crate::arrow::{cells_to_record_batch, to_arrow_schema};
use crate::cursor::Cells;

/// Small enough that each worker of a later scan gets many row groups.
const GROUP_ROWS: usize = 256 << 10;

pub(super) struct ParquetEncoder {
    schema: Schema,
    arrow_schema: SchemaRef,
    properties: WriterProperties,
    codec_extension: &'static str,
}

impl ParquetEncoder {
    pub fn new(schema: &Schema, options: &Options) -> Result<Self> {
        let codec = options.get("compression").or(options.get("parquet.compression")).unwrap_or("snappy");
        let (compression, codec_extension) = match codec.to_lowercase().as_str() {
            "none" | "uncompressed" => (Compression::UNCOMPRESSED, ""),
            "snappy" => (Compression::SNAPPY, ".snappy"),
            "gzip" => (Compression::GZIP(Default::default()), ".gz"),
            "brotli" => (Compression::BROTLI(Default::default()), ".br"),
            "lz4" => (Compression::LZ4, ".lz4hadoop"),
            "lz4_raw" => (Compression::LZ4_RAW, ".lz4raw"),
            "zstd" => (Compression::ZSTD(Default::default()), ".zstd"),
            _ => bail!(
                "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
                "The codec {codec} is not available. Parquet has none, snappy, gzip, brotli, lz4, lz4_raw and zstd."
            ),
        };
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_created_by(concat!("Sinter version ", env!("CARGO_PKG_VERSION")).into())
            .build();
        let schema = stored_fields(schema);
        Ok(Self { arrow_schema: to_arrow_schema(&schema), schema, properties, codec_extension })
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
    fn extension(&self) -> String {
        format!("{}.parquet", self.codec_extension)
    }

    fn start(&self, output: Output) -> Result<Box<dyn Sink + '_>> {
        let options = ArrowWriterOptions::new().with_properties(self.properties.clone()).with_skip_arrow_metadata(true);
        let writer =
            ArrowWriter::try_new_with_options(output, Arc::clone(&self.arrow_schema), options).map_err(failed)?;
        Ok(Box::new(ParquetSink { encoder: self, writer }))
    }
}

struct ParquetSink<'a> {
    encoder: &'a ParquetEncoder,
    writer: ArrowWriter<Output>,
}

impl Sink for ParquetSink<'_> {
    fn write(&mut self, rows: usize, columns: &[Cells<'_>]) -> Result<()> {
        let batch =
            cells_to_record_batch(rows, columns.iter().copied(), &self.encoder.schema, &self.encoder.arrow_schema)?;
        self.writer.write(&batch).map_err(failed)
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(failed)?;
        self.writer.sync().map_err(failed)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        std::io::Write::flush(&mut self.writer.into_inner().map_err(failed)?).map_err(failed)
    }
}
