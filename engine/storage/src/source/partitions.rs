//! Columns whose values are the names of folders, such as `year=2024`.

use std::fmt::Write;
use std::sync::Arc;

use sinter_core::table::ColumnStatistics;
use sinter_core::{
    DataType, Datum, Dictionary, Domain, Field, Format, HashSet, MAX_PRECISION, Range, Repr, Result, Scalar, Schema,
    Settings, bail,
};

use super::{DataFile, check_unique_names, same_name};
use crate::cells::{EMPTY_RANGE, scalar_bounds};
use crate::text;

const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct PartitionColumn {
    pub field: Field,
    pub format: Format,
    /// One for each file.
    pub values: Vec<Scalar>,
}

impl PartitionColumn {
    /// `folders` has each file's partition folders.
    pub fn discover(
        files: &[DataFile],
        folders: &[Vec<String>],
        declared: Option<&Schema>,
        settings: &Settings,
    ) -> Result<Vec<Self>> {
        let split = |folders: &Vec<String>| folders.iter().map(|folder| split_folder(folder)).collect::<Vec<_>>();
        let rows: Vec<_> = folders.iter().map(split).collect();
        let Some(first) = rows.first() else { return Ok(Vec::new()) };
        let same = |a: &str, b: &str| same_name(a, b, settings.case_sensitive);
        let agrees =
            |row: &Vec<(String, _)>| row.len() == first.len() && row.iter().zip(first).all(|(a, b)| same(&a.0, &b.0));
        if let Some(odd) = rows.iter().position(|row| !agrees(row)) {
            let [a, b] = [0, odd].map(|file| files[file].path.display());
            bail!(
                "CONFLICTING_PARTITION_COLUMN_NAMES",
                "The folders of {a} and of {b} name different partition columns."
            );
        }
        let column = |(level, (name, _)): (usize, &(String, _))| {
            let texts: Vec<Option<&str>> = rows.iter().map(|row| row[level].1.as_deref()).collect();
            let field = match declared.and_then(|schema| schema.iter().find(|field| same(&field.name, name))) {
                Some(field) => Field { nullable: true, ..field.clone() },
                None => {
                    let types = texts.iter().flatten().map(|text| infer_type(text, settings));
                    Field::new(name.as_str(), types.reduce(wider_type).unwrap_or(DataType::Null), true)
                }
            };
            Self::new(field, &texts, settings)
        };
        let columns: Vec<Self> = first.iter().enumerate().map(column).collect::<Result<_>>()?;
        check_unique_names(
            &columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>(),
            settings.case_sensitive,
        )?;
        Ok(columns)
    }

    fn new(field: Field, texts: &[Option<&str>], settings: &Settings) -> Result<Self> {
        let Field { name, data_type, .. } = &field;
        let parse = |text: &Option<&str>| match text.map(|text| (text, text::parse(text, data_type, settings))) {
            None => Ok(Scalar::Null),
            Some((_, Some(value))) => Ok(value),
            Some((text, None)) => bail!(
                "INVALID_PARTITION_VALUE",
                "The folder value '{text}' of the column `{name}` is not a {data_type}."
            ),
        };
        let values = texts.iter().map(parse).collect::<Result<_>>()?;
        Ok(Self::of_values(field, values))
    }

    pub fn of_values(field: Field, values: Vec<Scalar>) -> Self {
        let data_type = &field.data_type;
        let present = || values.iter().filter(|value| !value.is_null()).map(Scalar::datum);
        let mut format = Format::of_type(data_type, present().count() < values.len());
        match data_type.repr() {
            _ if present().next().is_none() => {}
            Repr::Bytes => format.domain = Domain::Coded(Arc::new(Dictionary::new(present().map(Datum::bytes)))),
            Repr::Int | Repr::Decimal => {
                format.domain =
                    Domain::Int(present().map(|value| Range::point(value.exact())).fold(EMPTY_RANGE, Range::hull))
            }
            Repr::Float => {}
        }
        Self { field, format, values }
    }

    /// The integer or code of a file's value.
    pub fn bounds(&self, file: usize) -> Option<Range> {
        match (&self.format.domain, self.values[file].datum()) {
            (Domain::Int(_) | Domain::Coded(_), Datum::Null) => Some(EMPTY_RANGE),
            (Domain::Int(_), value) => Some(Range::point(value.exact())),
            (Domain::Coded(dictionary), value) => {
                dictionary.find(value.bytes()).ok().map(|code| Range::point(code as i128))
            }
            _ => None,
        }
    }

    pub fn statistics(&self) -> ColumnStatistics {
        let present: Vec<&Scalar> = self.values.iter().filter(|value| !value.is_null()).collect();
        ColumnStatistics {
            never_null: !self.format.nullable,
            distinct: Some(present.iter().collect::<HashSet<_>>().len() as f64),
            null_fraction: 1.0 - present.len() as f64 / self.values.len() as f64,
            bounds: if let Domain::Int(range) = self.format.domain {
                scalar_bounds(range, &self.field.data_type)
            } else {
                None
            },
            ..ColumnStatistics::default()
        }
    }
}

fn infer_type(text: &str, settings: &Settings) -> DataType {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let candidates = match shape.as_str() {
        _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            let precision = digits.trim_start_matches('0').len().clamp(1, MAX_PRECISION.into());
            vec![DataType::Int, DataType::Long, DataType::Decimal(precision as u8, 0), DataType::Double]
        }
        "0000-00-00" => vec![DataType::Date],
        "0000-00-00 00:00:00" | "0000-00-00 00:00:00.0" => vec![DataType::Timestamp],
        _ if shape.contains('0') || matches!(digits, "NaN" | "Infinity") => vec![DataType::Double],
        _ => Vec::new(),
    };
    candidates
        .into_iter()
        .find(|candidate| text::parse(text, candidate, settings).is_some())
        .unwrap_or(DataType::String)
}

/// A type that loses nothing of either.
fn wider_type(a: DataType, b: DataType) -> DataType {
    use DataType::*;
    match (a, b) {
        (a, b) if a == b => a,
        (Int, Long) | (Long, Int) => Long,
        (Int, Double) | (Double, Int) => Double,
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        (Decimal(a, _), Decimal(b, _)) => Decimal(a.max(b), 0),
        (Decimal(digits, _), Int) | (Int, Decimal(digits, _)) => Decimal(digits, 0),
        (Decimal(digits, _), Long) | (Long, Decimal(digits, _)) => Decimal(digits.max(20), 0),
        _ => String,
    }
}

fn split_folder(folder: &str) -> (String, Option<String>) {
    let (name, value) = folder.split_once('=').unwrap_or((folder, ""));
    (unescape(name), (value != NULL_FOLDER && !value.is_empty()).then(|| unescape(value)))
}

/// The value that a folder gives the named column, if it is that column's.
pub(crate) fn folder_value(folder: &str, column: &str) -> Option<Option<String>> {
    let (name, value) = split_folder(folder);
    (folder.contains('=') && same_name(&name, column, false)).then_some(value)
}

/// The folder for a column's value. No name or value can lead out of its parent.
pub(crate) fn folder_name(column: &str, value: Option<&str>) -> String {
    format!("{}={}", escape(column), value.filter(|value| !value.is_empty()).map_or(NULL_FOLDER.into(), escape))
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) {
            _ = write!(escaped, "%{:02X}", c as u8);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('%');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => plain.extend([char::from(code)].into_iter().chain(part[2..].chars())),
            None => plain.extend(["%", part]),
        }
    }
    plain
}
