//! Files in Arrow's IPC file format.

use std::io::Write;

use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use arrow_schema::SchemaRef;
use sinter_core::{Options, Result, Schema};

use super::output::Output;
use super::staging::failed;
use super::{Encoder, Sink};
use crate::arrow::{cells_to_record_batch, to_arrow_schema};
use crate::cursor::Cells;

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
    fn extension(&self) -> String {
        ".arrow".into()
    }

    fn start(&self, output: Output) -> Result<Box<dyn Sink + '_>> {
        let writer =
            FileWriter::try_new_with_options(output, &self.arrow_schema, self.options.clone()).map_err(failed)?;
        Ok(Box::new(ArrowSink { encoder: self, writer }))
    }
}

struct ArrowSink<'a> {
    encoder: &'a ArrowEncoder,
    writer: FileWriter<Output>,
}

impl Sink for ArrowSink<'_> {
    fn write(&mut self, rows: usize, columns: &[Cells<'_>]) -> Result<()> {
        let batch =
            cells_to_record_batch(rows, columns.iter().copied(), &self.encoder.schema, &self.encoder.arrow_schema)?;
        self.writer.write(&batch).map_err(failed)
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(failed)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.into_inner().map_err(failed)?.flush().map_err(failed)
    }
}
