//! Resolves names and types, turning an unresolved plan into a logical one.

mod catalog;

pub use catalog::{Catalog, CatalogEntry};
