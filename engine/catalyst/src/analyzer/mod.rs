//! Resolves names and types, turning an unresolved plan into a logical one.

mod catalog;

pub use catalog::{Catalog, CatalogEntry};

/// Checks `plan` against `catalog`, and gives every column an id and a type.
pub fn analyze(
    _: &crate::ast::Plan,
    _: &dyn Catalog,
    _: &sinter_functions::Context,
) -> sinter_core::Result<crate::logical::Query> {
    Err(sinter_core::Error::unsupported("queries"))
}
