//! State that has outgrown memory: a B-tree in a nameless file. The checkpoint is what lasts, so it is never committed.

use std::fmt::Display;
use std::path::Path;

use redb::backends::FileBackend;
use redb::{Database, ReadableTable, Table, TableDefinition, WriteTransaction};
use sinter_core::{Error, Result, error};

use super::Visit;

type Bytes = &'static [u8];

const ENTRIES: TableDefinition<'_, Bytes, Bytes> = TableDefinition::new("entries");
const SMALLEST_CACHE: usize = 1 << 20;

pub(super) struct Disk {
    transaction: WriteTransaction,
    _database: Database,
}

fn failed(cause: impl Display) -> Error {
    error!("SPILL_FAILED", "Could not keep a query's state on disk: {cause}. `spark.local.dir` names the folder.")
}

impl Disk {
    pub fn new(folder: &Path, cache_bytes: usize) -> Result<Self> {
        let file = FileBackend::new(tempfile::tempfile_in(folder).map_err(failed)?);
        let database = Database::builder()
            .set_cache_size(cache_bytes.max(SMALLEST_CACHE))
            .create_with_backend(file)
            .map_err(failed)?;
        Ok(Self { transaction: database.begin_write().map_err(failed)?, _database: database })
    }

    fn table(&self) -> Result<Table<'_, Bytes, Bytes>> {
        self.transaction.open_table(ENTRIES).map_err(failed)
    }

    pub fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        Ok(self.table()?.get(key).map_err(failed)?.map(|found| value.extend_from_slice(found.value())).is_some())
    }

    /// Returns the length of the value that was there.
    pub fn change(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<Option<usize>> {
        let mut table = self.table()?;
        let old = if let Some(value) = value { table.insert(key, value) } else { table.remove(key) };
        Ok(old.map_err(failed)?.map(|old| old.value().len()))
    }

    pub fn scan(&self, start: &[u8], visit: &mut Visit<'_>) -> Result<()> {
        for entry in self.table()?.range(start..).map_err(failed)? {
            let (key, value) = entry.map_err(failed)?;
            if !visit(key.value(), value.value())? {
                break;
            }
        }
        Ok(())
    }
}
