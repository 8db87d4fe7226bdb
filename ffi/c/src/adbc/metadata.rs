//! What the driver says of itself and of the catalog, in ADBC's schemas.

use std::collections::HashSet;
use std::sync::Arc;

use adbc_core::options::{InfoCode, ObjectDepth};
use adbc_core::schemas::{GET_INFO_SCHEMA, GET_OBJECTS_SCHEMA, GET_TABLE_TYPES_SCHEMA};
use arrow_array::{ArrayRef, Int32Array, ListArray, RecordBatch, RecordBatchIterator, StringArray, StructArray};
use arrow_array::{UInt32Array, UnionArray, new_empty_array, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Fields, SchemaRef};
use engine::functions::lit;
use engine::{Error, Result, Session};

use super::{CATALOG, Reader, quoted};

const TABLE: &str = "TABLE";
const VIEW: &str = "VIEW";
const TEMPORARY: &str = "LOCAL TEMPORARY";

/// A field's name and value. Fields that a record lacks are NULL.
type Record = Vec<(&'static str, Cell)>;

enum Cell {
    Text(String),
    Number(i32),
    List(Vec<Record>),
}

pub struct Filter<'a> {
    pub session: &'a Session,
    pub depth: ObjectDepth,
    pub catalog: Option<&'a str>,
    pub database: Option<&'a str>,
    pub table: Option<&'a str>,
    pub kinds: Option<Vec<&'a str>>,
    pub column: Option<&'a str>,
}

pub fn info(codes: Option<&HashSet<InfoCode>>) -> Result<Reader> {
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    let known = [
        (InfoCode::VendorName, "Sinter"),
        (InfoCode::VendorVersion, VERSION),
        (InfoCode::DriverName, "Sinter"),
        (InfoCode::DriverVersion, VERSION),
    ];
    let wanted = known.iter().filter(|(code, _)| codes.is_none_or(|codes| codes.contains(code)));
    let (codes, texts): (Vec<u32>, Vec<_>) = wanted.map(|(code, text)| (u32::from(code), *text)).unzip();
    let DataType::Union(variants, _) = GET_INFO_SCHEMA.field(1).data_type() else {
        return Err(Error::internal("no union"));
    };
    let mut children: Vec<_> = variants.iter().map(|(_, field)| new_empty_array(field.data_type())).collect();
    children[0] = Arc::new(StringArray::from(texts));
    let (kinds, offsets) = (vec![0; codes.len()].into(), (0..codes.len() as i32).collect());
    let values = UnionArray::try_new(variants.clone(), kinds, Some(offsets), children).map_err(Error::internal)?;
    reader(&GET_INFO_SCHEMA, vec![Arc::new(UInt32Array::from(codes)), Arc::new(values)])
}

pub fn table_types() -> Result<Reader> {
    reader(&GET_TABLE_TYPES_SCHEMA, vec![Arc::new(StringArray::from(vec![TABLE, VIEW, TEMPORARY]))])
}

impl Filter<'_> {
    pub fn objects(&self) -> Result<Reader> {
        let mut catalogs = Vec::new();
        if self.matches(CATALOG, self.catalog)? {
            let mut catalog = vec![("catalog_name", Cell::Text(CATALOG.into()))];
            if !matches!(self.depth, ObjectDepth::Catalogs) {
                catalog.push(("catalog_db_schemas", Cell::List(self.databases()?)));
            }
            catalogs.push(catalog);
        }
        reader(&GET_OBJECTS_SCHEMA, columns(GET_OBJECTS_SCHEMA.fields(), &catalogs.iter().collect::<Vec<_>>())?)
    }

    fn matches(&self, name: &str, pattern: Option<&str>) -> Result<bool> {
        pattern.map_or(Ok(true), |pattern| {
            self.session.sql_with("SELECT ? LIKE ?", [lit(name), lit(pattern)])?.collect()?[0].get(0)
        })
    }

    fn databases(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for row in self.session.sql("SHOW DATABASES")?.collect()? {
            let name: String = row.get(0)?;
            if self.matches(&name, self.database)? {
                let tables = (!matches!(self.depth, ObjectDepth::Schemas)).then(|| self.tables(&name)).transpose()?;
                let tables = tables.map(|tables| ("db_schema_tables", Cell::List(tables)));
                records.push([("db_schema_name", Cell::Text(name))].into_iter().chain(tables).collect());
            }
        }
        Ok(records)
    }

    /// Temporary views count as the current database's.
    fn tables(&self, database: &str) -> Result<Vec<Record>> {
        let list = |what| {
            self.session
                .sql(&format!("SHOW {what} IN {}", quoted([Some(database)])))?
                .as_dataset::<(String, String, bool)>()?
                .collect()
        };
        let (views, mut records) = (list("VIEWS")?, Vec::new());
        for entry @ (namespace, name, is_temporary) in &list("TABLES")? {
            let kind = if *is_temporary {
                TEMPORARY
            } else if views.contains(entry) {
                VIEW
            } else {
                TABLE
            };
            let is_here = !is_temporary || database == self.session.current_database();
            if is_here
                && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
                && self.matches(name, self.table)?
            {
                let mut record =
                    vec![("table_name", Cell::Text(name.clone())), ("table_type", Cell::Text(kind.into()))];
                if !matches!(self.depth, ObjectDepth::Tables) {
                    let columns = self.columns(&quoted([Some(namespace.as_str()), Some(name)]))?;
                    record.extend([
                        ("table_columns", Cell::List(columns)),
                        ("table_constraints", Cell::List(Vec::new())),
                    ]);
                }
                records.push(record);
            }
        }
        Ok(records)
    }

    fn columns(&self, table: &str) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for (position, field) in (1..).zip(self.session.table(table)?.schema()?.iter()) {
            if self.matches(&field.name, self.column)? {
                records.push(vec![
                    ("column_name", Cell::Text(field.name.to_string())),
                    ("ordinal_position", Cell::Number(position)),
                    ("xdbc_type_name", Cell::Text(field.data_type.to_string())),
                    ("xdbc_is_nullable", Cell::Text(if field.nullable { "YES" } else { "NO" }.into())),
                ]);
            }
        }
        Ok(records)
    }
}

fn columns(fields: &Fields, records: &[&Record]) -> Result<Vec<ArrayRef>> {
    let column = |name: &str, data_type: &DataType| -> Result<ArrayRef> {
        let cells = records.iter().map(|record| record.iter().find(|(own, _)| *own == name).map(|(_, cell)| cell));
        Ok(match data_type {
            DataType::Utf8 => Arc::new(StringArray::from_iter(
                cells.map(|cell| if let Cell::Text(text) = cell? { Some(text) } else { None }),
            )),
            DataType::Int32 => Arc::new(Int32Array::from_iter(
                cells.map(|cell| if let Cell::Number(n) = cell? { Some(*n) } else { None }),
            )),
            DataType::List(item) if let DataType::Struct(parts) = item.data_type() => {
                let lists: Vec<_> =
                    cells.map(|cell| if let Cell::List(list) = cell? { Some(list) } else { None }).collect();
                let items = columns(parts, &lists.iter().flatten().copied().flatten().collect::<Vec<_>>())?;
                let items = StructArray::try_new(parts.clone(), items, None).map_err(Error::internal)?;
                let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.map_or(0, Vec::len)));
                Arc::new(ListArray::new(
                    item.clone(),
                    offsets,
                    Arc::new(items),
                    Some(lists.iter().map(Option::is_some).collect()),
                ))
            }
            _ => new_null_array(data_type, records.len()),
        })
    };
    fields.iter().map(|field| column(field.name(), field.data_type())).collect()
}

fn reader(schema: &SchemaRef, columns: Vec<ArrayRef>) -> Result<Reader> {
    let batch = RecordBatch::try_new(schema.clone(), columns).map_err(Error::internal)?;
    Ok(Box::new(RecordBatchIterator::new([Ok(batch)], schema.clone())))
}
