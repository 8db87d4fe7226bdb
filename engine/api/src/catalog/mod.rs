//! The names that a session knows: temporary views, the warehouse's tables and views, and their cached copies.

mod definition;
mod resolver;
mod warehouse;

use std::fmt;
use std::sync::Arc;

pub(crate) use definition::{Definition, TableDefinition, ViewDefinition, quote_name};
use parking_lot::RwLock;
pub(crate) use resolver::{Resolver, View};
use sinter_catalyst::ast::{Name, Plan, quote_path};
use sinter_core::{Error, HashMap, error};
pub(crate) use warehouse::Warehouse;

pub(crate) const CATALOG_NAME: &str = "spark_catalog";
pub(crate) const DEFAULT_DATABASE: &str = "default";
pub(crate) const GLOBAL_DATABASE: &str = "global_temp";

/// A relation's full name, in lower case where case does not matter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    /// `None` for a temporary view that is not global.
    pub database: Option<Name>,
    pub name: Name,
}

impl Key {
    pub fn is_temporary(&self) -> bool {
        self.database.as_deref().is_none_or(|database| database == GLOBAL_DATABASE)
    }

    pub fn path(&self) -> Vec<Name> {
        let catalog = (!self.is_temporary()).then(|| CATALOG_NAME.into());
        catalog.into_iter().chain(self.database.clone()).chain([self.name.clone()]).collect()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote_path(&self.path()))
    }
}

pub(crate) fn not_found(name: &[Name]) -> Error {
    error!("TABLE_OR_VIEW_NOT_FOUND", "The table or view {} cannot be found.", quote_path(name))
}

#[derive(Clone)]
pub(crate) enum Relation {
    /// A table, which needs no name looked up.
    Fixed(Plan),
    View(Arc<View>),
}

#[derive(Clone, Default)]
struct Cache {
    /// `None` until the next use loads it.
    copy: Option<Plan>,
    /// Everything that the copy was computed from.
    sources: Vec<Key>,
}

#[derive(Default)]
pub(crate) struct Catalog(RwLock<Entries>);

#[derive(Default)]
struct Entries {
    /// All temporary views, and what has been opened of the warehouse.
    relations: HashMap<Key, Relation>,
    caches: HashMap<Key, Cache>,
    /// Rises with each change, so that what was loaded before a change is not kept after it.
    version: u64,
}

impl Catalog {
    pub fn is_temporary_view(&self, key: &Key) -> bool {
        key.is_temporary() && self.0.read().relations.contains_key(key)
    }

    /// In order of their names.
    pub fn temporary_views(&self) -> Vec<Key> {
        let mut keys: Vec<_> = self.0.read().relations.keys().filter(|key| key.is_temporary()).cloned().collect();
        keys.sort_unstable();
        keys
    }

    /// Makes `key` stand for something else, or for nothing that is in memory. Returns what it stood for.
    pub fn replace(&self, key: &Key, relation: Option<Relation>) -> Option<Relation> {
        let mut entries = self.0.write();
        entries.caches.remove(key);
        entries.invalidate(key);
        match relation {
            Some(relation) => entries.relations.insert(key.clone(), relation),
            None => entries.relations.remove(key),
        }
    }

    /// Notes that a table's files have changed. It stays cached if it was, and is loaded again when next used.
    pub fn refresh(&self, key: &Key) {
        let mut entries = self.0.write();
        entries.invalidate(key);
        if !key.is_temporary() {
            entries.relations.remove(key);
        }
    }

    /// Marks a relation to be loaded into memory when next used.
    pub fn cache(&self, key: &Key) {
        self.0.write().caches.entry(key.clone()).or_default();
    }

    pub fn is_cached(&self, key: &Key) -> bool {
        self.0.read().caches.contains_key(key)
    }

    /// Drops the copy of one relation, or of all.
    pub fn uncache(&self, key: Option<&Key>) {
        self.0.write().caches.retain(|cached, _| key.is_some_and(|key| key != cached));
    }
}

impl Entries {
    fn invalidate(&mut self, changed: &Key) {
        self.version += 1;
        for (key, cache) in &mut self.caches {
            if key == changed || cache.sources.contains(changed) {
                *cache = Cache::default();
            }
        }
    }
}
