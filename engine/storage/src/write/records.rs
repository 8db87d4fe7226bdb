//! Files of text: CSV, JSON and plain lines.

use std::io::{self, Write};

use encoding_rs::{Encoding, UTF_8};
use sinter_core::{DataType, Datum, Error, Field, Options, Result, Schema, Settings, bail};
use sinter_functions::csv::CsvWriter;
use sinter_functions::json::JsonWriter;

use super::output::Output;
use super::staging::failed;
use super::{Encoder, Sink};
use crate::cursor::Cells;
use crate::source::FileFormat;

enum Syntax {
    Csv(CsvWriter),
    Json(JsonWriter),
    Lines,
}

#[derive(Clone, Copy)]
enum Codec {
    None,
    Gzip,
    Deflate,
    Bzip2,
    Zstd,
}

pub(super) struct RecordEncoder {
    schema: Schema,
    syntax: Syntax,
    header: Vec<u8>,
    line_end: Vec<u8>,
    encoding: &'static Encoding,
    codec: Codec,
    extension: String,
}

impl RecordEncoder {
    pub fn new(format: FileFormat, schema: &Schema, options: &Options, settings: &Settings) -> Result<Self> {
        let (syntax, extension) = match format {
            FileFormat::Csv => (Syntax::Csv(CsvWriter::new(options, settings)?), "csv"),
            FileFormat::Json => (Syntax::Json(JsonWriter::new(options, settings)?), "json"),
            _ if schema.len() == 1 => (Syntax::Lines, "txt"),
            _ => bail!("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "The text format has one column, not {}.", schema.len()),
        };
        let (codec, suffix) =
            match options.get("compression").or(options.get("codec")).unwrap_or("none").to_lowercase().as_str() {
                "none" | "uncompressed" => (Codec::None, ""),
                "gzip" => (Codec::Gzip, ".gz"),
                "deflate" => (Codec::Deflate, ".deflate"),
                "bzip2" => (Codec::Bzip2, ".bz2"),
                "zstd" => (Codec::Zstd, ".zst"),
                other => bail!(
                    "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
                    "The codec {other} is not available. Text has none, gzip, deflate, bzip2 and zstd."
                ),
            };
        let label = options.get("encoding").or(options.get("charset")).unwrap_or("UTF-8");
        let encoding = Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.output_encoding() == *encoding);
        let encoding = encoding.ok_or_else(|| Error::unsupported(format_args!("writing text in {label}")))?;
        let (line_end, mut header) = (options.get("lineSep").unwrap_or("\n").as_bytes().to_vec(), Vec::new());
        if let Syntax::Csv(writer) = &syntax
            && options.flag("header", false)?
        {
            let names: Vec<Field> =
                schema.iter().map(|field| Field { data_type: DataType::String, ..field.clone() }).collect();
            writer.write_row(&mut header, &names, names.iter().map(|field| Datum::Bytes(field.name.as_bytes())))?;
            header.extend(&line_end);
        }
        Ok(Self {
            schema: schema.clone(),
            syntax,
            header,
            line_end,
            encoding,
            codec,
            extension: format!(".{extension}{suffix}"),
        })
    }
}

impl Encoder for RecordEncoder {
    fn extension(&self) -> String {
        self.extension.clone()
    }

    fn start(&self, output: Output) -> Result<Box<dyn Sink + '_>> {
        let stream = match self.codec {
            Codec::None => Stream::Plain(output),
            Codec::Gzip => Stream::Gzip(flate2::write::GzEncoder::new(output, Default::default())),
            Codec::Deflate => Stream::Deflate(flate2::write::ZlibEncoder::new(output, Default::default())),
            Codec::Bzip2 => Stream::Bzip2(bzip2::write::BzEncoder::new(output, Default::default())),
            Codec::Zstd => Stream::Zstd(zstd::Encoder::new(output, 0).map_err(failed)?),
        };
        let mut sink = RecordSink { encoder: self, stream };
        sink.put(&self.header)?;
        Ok(Box::new(sink))
    }
}

enum Stream {
    Plain(Output),
    Gzip(flate2::write::GzEncoder<Output>),
    Deflate(flate2::write::ZlibEncoder<Output>),
    Bzip2(bzip2::write::BzEncoder<Output>),
    Zstd(zstd::Encoder<'static, Output>),
}

impl Stream {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(writer) => writer,
            Self::Gzip(writer) => writer,
            Self::Deflate(writer) => writer,
            Self::Bzip2(writer) => writer,
            Self::Zstd(writer) => writer,
        }
    }

    fn finish(self) -> io::Result<Output> {
        match self {
            Self::Plain(output) => Ok(output),
            Self::Gzip(writer) => writer.finish(),
            Self::Deflate(writer) => writer.finish(),
            Self::Bzip2(writer) => writer.finish(),
            Self::Zstd(writer) => writer.finish(),
        }
    }
}

struct RecordSink<'a> {
    encoder: &'a RecordEncoder,
    stream: Stream,
}

impl RecordSink<'_> {
    fn put(&mut self, text: &[u8]) -> Result<()> {
        let encoding = self.encoder.encoding;
        if encoding == UTF_8 {
            return self.stream.writer().write_all(text).map_err(failed);
        }
        match encoding.encode(&String::from_utf8_lossy(text)) {
            (bytes, _, false) => self.stream.writer().write_all(&bytes).map_err(failed),
            _ => Err(failed(format_args!("a character has no code in {}", encoding.name()))),
        }
    }
}

impl Sink for RecordSink<'_> {
    fn write(&mut self, rows: usize, columns: &[Cells<'_>]) -> Result<()> {
        let (RecordEncoder { schema, syntax, line_end, .. }, mut text) = (self.encoder, Vec::new());
        let columns: Vec<Vec<Datum<'_>>> =
            columns.iter().zip(schema.iter()).map(|(cells, field)| cells.datums(field.data_type.repr())).collect();
        for row in 0..rows {
            let values = columns.iter().map(|column| column[row]);
            match syntax {
                Syntax::Csv(writer) => writer.write_row(&mut text, schema, values)?,
                Syntax::Json(writer) => writer.write_row(&mut text, schema, values)?,
                Syntax::Lines => values.filter(|value| !value.is_null()).for_each(|value| text.extend(value.bytes())),
            }
            text.extend(line_end);
        }
        self.put(&text)
    }

    fn flush(&mut self) -> Result<()> {
        self.stream.writer().flush().map_err(failed)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.stream.finish().and_then(|mut output| output.flush()).map_err(failed)
    }
}
