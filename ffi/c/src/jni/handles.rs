//! Native objects by number. A number is never used twice, so a stale one is an error and not a crash.

use std::any::Any;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use sinter_core::{Error, HashMap, Result};

/// Each object, with the number of the session that owns it.
type Table = HashMap<i64, (i64, Arc<dyn Any + Send + Sync>)>;

static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);

/// An object without an owner owns itself.
pub fn insert(owner: Option<i64>, object: impl Any + Send + Sync) -> Result<i64> {
    static NEXT: AtomicI64 = AtomicI64::new(1);
    let (id, mut table) = (NEXT.fetch_add(1, Relaxed), TABLE.write());
    if owner.is_some_and(|owner| !table.contains_key(&owner)) {
        drop(table);
        return Err(closed());
    }
    table.insert(id, (owner.unwrap_or(id), Arc::new(object)));
    Ok(id)
}

pub fn get<T: Any + Send + Sync>(id: i64) -> Result<Arc<T>> {
    let object = TABLE.read().get(&id).map(|(_, object)| Arc::clone(object)).ok_or_else(closed)?;
    object.downcast().map_err(|_| Error::internal("a handle of another type"))
}

/// Frees an object, and all that it owns. Calls that are using one of them keep it until they return.
pub fn remove(id: i64) {
    let mut table = TABLE.write();
    let removed = table.remove(&id);
    let is_owner = removed.as_ref().is_some_and(|(owner, _)| *owner == id);
    let _owned: Vec<_> = if is_owner { table.extract_if(|_, (owner, _)| *owner == id).collect() } else { Vec::new() };
    // Dropping an object may wait for threads that need the table.
    drop(table);
}

fn closed() -> Error {
    Error::new("INVALID_HANDLE.SESSION_CLOSED", "The session has been stopped, or the result has been closed.")
}
