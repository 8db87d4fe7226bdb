//! A session's cached tables, which move to disk when its memory limit falls.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sinter_core::Result;

use super::CachedTable;
use crate::Context;

#[derive(Default)]
pub struct Caches(Mutex<Vec<Weak<CachedTable>>>);

impl Caches {
    pub fn add(&self, table: CachedTable) -> Arc<CachedTable> {
        let (mut tables, table) = (self.0.lock(), Arc::new(table));
        tables.retain(|table| table.strong_count() > 0);
        tables.push(Arc::downgrade(&table));
        table
    }

    /// Evicts columns, those of the oldest tables first, until queries have their part of the memory.
    pub fn shrink(&self, context: &Context<'_>) -> Result<()> {
        let tables: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        tables.iter().try_for_each(|table| table.evict(context))
    }
}
