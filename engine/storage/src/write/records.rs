//! Files of text: CSV, JSON and plain lines.

use std::io::{self, Read, Write};

use encoding_rs::{Encoding, UTF_8};
use sinter_core::{DataType, Datum, Error, Field, Options, Result, Schema, Settings, bail};
use sinter_functions::csv::CsvWriter;
use sinter_functions::json::JsonWriter;

use super::output::Output;
use super::staging::failed;
use super::{Encoder, Slice};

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

                "bzip2" => (Codec::Bzip2, ".bz2"),
                "zstd" => (Codec::Zstd, ".zst"),
                other => bail!(
                    "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
                    "The codec {other} is not available. Text has none, gzip, bzip2 and zstd."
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

impl RecordEncoder {
    /// Each codec allows a file to be several compressed streams end to end.
    fn pack(&self, mut text: Vec<u8>) -> io::Result<Vec<u8>> {
        if self.encoding != UTF_8 {
            text = match self.encoding.encode(&String::from_utf8_lossy(&text)) {
                (bytes, _, false) => bytes.into_owned(),
                _ => return Err(io::Error::other(format!("a character has no code in {}", self.encoding.name()))),
            };
        }
        let mut packed = Vec::new();
        match self.codec {
            Codec::None => return Ok(text),
            Codec::Gzip => flate2::bufread::GzEncoder::new(&text[..], Default::default()).read_to_end(&mut packed),
            Codec::Bzip2 => bzip2::bufread::BzEncoder::new(&text[..], Default::default()).read_to_end(&mut packed),
            Codec::Zstd => return zstd::bulk::compress(&text, 0),
        }?;
        Ok(packed)
    }
}

impl Encoder for RecordEncoder {
    const CHUNK_ROWS: usize = 1 << 14;
    type Chunk = Vec<u8>;
    type File = Output;

    fn extension(&self) -> &str {
        &self.extension
    }

    fn encode(&self, slices: &[Slice<'_>]) -> Result<Vec<u8>> {
        /// Few enough that their values stay in the processor's cache.
        const ROWS: usize = 256;
        let (schema, mut text) = (&self.schema, Vec::new());
        for (slice, start) in
            slices.iter().flat_map(|slice| (0..slice.rows).step_by(ROWS).map(move |start| (slice, start)))
        {
            let rows = start..slice.rows.min(start + ROWS);
            let columns = slice.columns.iter().zip(schema.iter());
            let columns: Vec<_> =
                columns.map(|(cells, field)| cells.slice(rows.clone()).datums(field.data_type.repr())).collect();
            for row in 0..rows.len() {
                let values = columns.iter().map(|column| column[row]);
                match &self.syntax {
                    Syntax::Csv(writer) => writer.write_row(&mut text, schema, values)?,
                    Syntax::Json(writer) => writer.write_row(&mut text, schema, values)?,
                    Syntax::Lines => {
                        values.filter(|value| !value.is_null()).for_each(|value| text.extend(value.bytes()))
                    }
                }
                text.extend(&self.line_end);
            }
        }
        self.pack(text).map_err(failed)
    }

    fn start(&self, mut output: Output) -> Result<Output> {
        self.append(&mut output, self.pack(self.header.clone()).map_err(failed)?)?;
        Ok(output)
    }

    fn append(&self, file: &mut Output, chunk: Vec<u8>) -> Result<()> {
        file.write_all(&chunk).and_then(|()| file.flush()).map_err(failed)
    }

    fn finish(&self, _: Output) -> Result<()> {
        Ok(())
    }
}
