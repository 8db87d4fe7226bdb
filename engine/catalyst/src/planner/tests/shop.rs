//! Tables that have statistics but no rows.

use std::sync::Arc;

use sinter_core::table::{ColumnStatistics, Scan, ScanRequest, Table};
use sinter_core::{DataType, Field, Result, Scalar, Schema, Span, bail};

use crate::analyzer::{Catalog, CatalogEntry};
use crate::ast::{Name, Options, Plan, PlanKind};

/// Each table's rows, and each column's distinct values. A name that ends in `?` is of a column with NULLs.
type Outline = (&'static str, u64, &'static [(&'static str, u64)]);

const TABLES: &[Outline] = &[
    ("sales", 10_000_000, &[("item", 100_000), ("buyer", 200_000), ("shop", 100), ("units", 10), ("coupon?", 50)]),
    ("items", 100_000, &[("id", 100_000), ("name", 90_000), ("brand", 1000), ("size", 50)]),
    ("buyers", 200_000, &[("id", 200_000), ("name", 150_000), ("city?", 500)]),
    ("shops", 100, &[("id", 100), ("name", 100), ("city", 20)]),
];

pub struct Shop(Vec<Arc<Outlined>>);

struct Outlined {
    name: &'static str,
    rows: u64,
    schema: Schema,
    statistics: Vec<ColumnStatistics>,
}

impl Shop {
    pub fn new() -> Self {
        let table = |&(name, rows, columns): &Outline| {
            let data_type = |name| if name == "name" { DataType::String } else { DataType::Int };
            let schema = columns.iter().map(|(name, _)| Field::new(name.trim_end_matches('?'), data_type(*name), true));
            let statistics = columns.iter().map(|&(name, distinct)| ColumnStatistics {
                unique: distinct == rows,
                never_null: !name.ends_with('?'),
                distinct: Some(distinct as f64),
                bounds: (name != "name").then_some((Scalar::Int(1), Scalar::Int(distinct as i64))),
                ..ColumnStatistics::default()
            });
            Arc::new(Outlined { name, rows, schema: schema.collect(), statistics: statistics.collect() })
        };
        Self(TABLES.iter().map(table).collect())
    }
}

impl Catalog for Shop {
    fn lookup(&self, name: &[Name], _: &Options) -> Result<Option<CatalogEntry>> {
        let table = self.0.iter().find(|table| table.name == &*name[0]);
        let plan = table.map(|table| Plan::new(PlanKind::Table(table.clone()), Span::default()));
        Ok(plan.map(|plan| CatalogEntry { qualifier: name.to_vec(), plan }))
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|table| table.name.into()).collect()
    }

    fn range(&self, _: i64, _: i64, _: i64, _: Option<usize>) -> Result<Arc<dyn Table>> {
        bail!("UNSUPPORTED_FEATURE", "The shop has no ranges.")
    }
}

impl Table for Outlined {
    fn describe(&self) -> String {
        self.name.into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> &ColumnStatistics {
        &self.statistics[column]
    }

    fn scan(self: Arc<Self>, _: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        bail!("UNSUPPORTED_FEATURE", "{} has no rows to scan.", self.name)
    }
}
