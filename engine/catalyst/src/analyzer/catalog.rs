//! What the analyzer asks of a session.

use std::sync::Arc;

use sinter_core::Result;
use sinter_core::table::Table;

use crate::ast::{Name, Options, Plan};

pub trait Catalog {
    /// The table or view of this name, which may be a format and a path, as in ``parquet.`/data/people` ``.
    fn lookup(&self, name: &[Name], options: &Options) -> Result<Option<CatalogEntry>>;

    /// The names of tables and views, to suggest in place of an unknown one.
    fn names(&self) -> Vec<String>;

    /// The host's function of this name, which is in lower case.
    fn function(&self, _name: &str) -> Option<Arc<dyn super::UserFunction>> {
        None
    }

    /// A table of one `bigint` column named `id`. `step` is not zero.
    fn range(&self, start: i64, end: i64, step: i64, partitions: Option<usize>) -> Result<Arc<dyn Table>>;
}

#[derive(Clone)]
pub struct CatalogEntry {
    /// What qualifies the columns: `[spark_catalog, default, t]` for a table, and `[v]` for a temporary view.
    pub qualifier: Vec<Name>,
    /// A view's query, or a [`PlanKind::Table`](crate::ast::PlanKind::Table).
    pub plan: Plan,
}
