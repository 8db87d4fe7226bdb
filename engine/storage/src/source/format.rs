//! The formats of files, and the types that each can hold.

use sinter_core::{DataType, Field, Result, bail};

use super::{DataFile, NO_HINT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileFormat {
    Parquet,
    Csv,
    Json,
    Text,
    Arrow,
}

/// The names by which formats are asked for.
pub const FILE_FORMATS: [&str; 5] = ["parquet", "csv", "json", "text", "arrow"];
const COMPRESSED: [&str; 6] = ["gz", "bz2", "zst", "deflate", "lz4", "snappy"];

impl FileFormat {
    pub fn named(name: &str) -> Result<Self> {
        match FILE_FORMATS.iter().position(|known| known.eq_ignore_ascii_case(name)) {
            Some(position) => Ok([Self::Parquet, Self::Csv, Self::Json, Self::Text, Self::Arrow][position]),
            None => bail!(
                "DATA_SOURCE_NOT_FOUND",
                "There is no data source `{name}`. Sinter has {}.",
                FILE_FORMATS.join(", ")
            ),
        }
    }

    pub fn name(self) -> &'static str {
        FILE_FORMATS[self as usize]
    }

    /// By the file's extension, or else by its first bytes.
    pub fn of(file: &DataFile) -> Result<Self> {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match name.rsplit('.').find(|extension| !COMPRESSED.contains(extension)) {
            Some("parquet" | "parq" | "pq") => Self::Parquet,
            Some("csv" | "tsv" | "tab" | "psv" | "txt" | "tbl" | "dat") => Self::Csv,
            Some("json" | "jsonl" | "ndjson") => Self::Json,
            Some("arrow" | "arrows" | "feather" | "ipc") => Self::Arrow,
            _ => {
                let mut head = vec![0; file.len.min(6) as usize];
                file.open()?.read_at(0, &mut head)?;
                match head[..] {
                    [b'P', b'A', b'R', b'1', ..] => Self::Parquet,
                    [b'A', b'R', b'R', b'O', b'W', b'1'] | [0xff, 0xff, 0xff, 0xff, ..] => Self::Arrow,
                    [b'O', b'R', b'C', ..] | [b'O', b'b', b'j', 1, ..] => {
                        bail!(NO_HINT, "Sinter reads neither ORC nor Avro.")
                    }
                    [b'{' | b'[', ..] => Self::Json,
                    _ => Self::Csv,
                }
            }
        })
    }

    pub fn check_types(self, fields: &[Field]) -> Result<()> {
        let is_refused = |part: &DataType| match (self, part) {
            (Self::Arrow, _) => false,
            (Self::Text, _) => !matches!(part, DataType::String | DataType::Char(_) | DataType::Varchar(_)),
            (_, DataType::CalendarInterval) | (Self::Parquet, DataType::Null) => true,
            (Self::Csv, _) => part.is_nested(),
            (Self::Parquet, DataType::Struct(fields)) => fields.is_empty(),
            _ => false,
        };
        match fields.iter().find(|field| field.data_type.any(&is_refused)) {
            Some(Field { name, data_type, .. }) => {
                bail!(
                    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                    "The {} format cannot hold the column `{name}` of type {data_type}.",
                    self.name()
                )
            }
            None => Ok(()),
        }
    }
}
