//! Files in Arrow's IPC file format.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use arrow_schema::SchemaRef;
use sinter_core::{Options, Result, Schema};

use super::output::Output;
use super::staging::failed;
use super::{Encoder, Slice};
use crate::arrow::{cells_to_record_batch, to_arrow_schema};

pub(super) struct ArrowEncoder {
    schema: Schema,
    arrow_schema: SchemaRef,
    options: IpcWriteOptions,
}

impl ArrowEncoder {
    pub fn new(schema: &Schema, options: &Options) -> Result<Self> {
        let compression = match options.get("compression").unwrap_or("none").to_lowercase().as_str() {
            "none" | "uncompressed" => None,
            "lz4" => Some(CompressionType::LZ4_FRAME),
            "zstd" => Some(CompressionType::ZSTD),
            _ => return Err(options.invalid("compression", "none, lz4 or zstd")),
        };
        let options = IpcWriteOptions::default().try_with_compression(compression).map_err(failed)?;
        Ok(Self { schema: schema.clone(), arrow_schema: to_arrow_schema(schema), options })
    }
}

impl Encoder for ArrowEncoder {
    const CHUNK_ROWS: usize = 1 << 16;
    type Chunk = Vec<RecordBatch>;
    type File = FileWriter<Output>;

    fn extension(&self) -> &str {
        ".arrow"
    }

    fn encode(&self, slices: &[Slice<'_>]) -> Result<Self::Chunk> {
        slices
            .iter()
            .map(|slice| {
                cells_to_record_batch(slice.rows, slice.columns.iter().copied(), &self.schema, &self.arrow_schema)
            })
            .collect()
    }

    fn start(&self, output: Output) -> Result<Self::File> {
        FileWriter::try_new_with_options(output, &self.arrow_schema, self.options.clone()).map_err(failed)
    }

    fn append(&self, file: &mut Self::File, chunk: Self::Chunk) -> Result<()> {
        chunk.iter().try_for_each(|batch| file.write(batch)).and_then(|()| file.flush()).map_err(failed)
    }

    fn finish(&self, file: Self::File) -> Result<()> {
        file.into_inner().map_err(failed)?.flush().map_err(failed)
    }
}
