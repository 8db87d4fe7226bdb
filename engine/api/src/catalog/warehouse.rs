//! The folder that holds databases, managed tables' files, and the definitions of tables and views.
//!
//! ```text
//! spark-warehouse/                 the database `default`
//!     .sinter/people.sql           a version line, a line with the current database, and a CREATE statement
//!     people/part-….parquet
//!     sales.db/                    the database `sales`, laid out in the same way
//! ```

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sinter_catalyst::ast::Name;
use sinter_core::{Error, Result, Settings, bail, error};
use sinter_storage::local_path;

use super::{DEFAULT_DATABASE, Definition, Key, TableDefinition, quote_name};

const VERSION_LINE: &str = "-- Sinter catalog, format 1";
const DATABASE_PREFIX: &str = "-- database ";
const DEFINITIONS: &str = ".sinter";
const DATABASE_SUFFIX: &str = ".db";

pub(crate) struct Warehouse(PathBuf);

impl Warehouse {
    pub fn of(settings: &Settings) -> Self {
        let root = settings.get("spark.sql.warehouse.dir").unwrap_or_default();
        Self(root.strip_prefix("file:").unwrap_or(&root).into())
    }

    pub fn has_database(&self, database: &str) -> bool {
        database == DEFAULT_DATABASE || is_valid_name(database) && self.database_folder(database).is_dir()
    }

    pub fn require_database(&self, database: &str) -> Result<()> {
        if !self.has_database(database) {
            bail!("SCHEMA_NOT_FOUND", "The schema `{database}` cannot be found.");
        }
        Ok(())
    }

    pub fn create_database(&self, database: &str) -> Result<()> {
        self.check_new_name(database)?;
        let folder = self.database_folder(database);
        fs::create_dir_all(&folder).map_err(failed("create", &folder))
    }

    /// The database must hold no table or view. A folder with other files in it is an error.
    pub fn drop_database(&self, database: &str) -> Result<()> {
        let folder = self.database_folder(database);
        let removed = ignore_absent(fs::remove_dir(folder.join(DEFINITIONS))).and_then(|()| fs::remove_dir(&folder));
        removed.map_err(failed("remove", &folder))
    }

    pub fn databases(&self) -> Result<Vec<Name>> {
        let mut names = names_in(&self.0, DATABASE_SUFFIX)?;
        names.push(DEFAULT_DATABASE.into());
        names.sort_unstable();
        Ok(names)
    }

    /// In order of their names.
    pub fn relations(&self, database: &Name) -> Result<Vec<Key>> {
        let names = names_in(&self.database_folder(database).join(DEFINITIONS), ".sql")?;
        Ok(names.into_iter().map(|name| Key { database: Some(database.clone()), name }).collect())
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.definition_file(key).is_some_and(|file| file.is_file())
    }

    pub fn read(&self, key: &Key) -> Result<Option<Definition>> {
        let Some(file) = self.definition_file(key).filter(|file| file.is_file()) else { return Ok(None) };
        let text = fs::read_to_string(&file).map_err(failed("read", &file))?;
        let damaged =
            |why: &str| error!("FAILED_READ_FILE.CATALOG", "Cannot read {key} from {}: {why}", file.display());
        let mut lines = text.lines();
        if lines.next() != Some(VERSION_LINE) {
            return Err(damaged(&format!("it does not start with \"{VERSION_LINE}\".")));
        }
        let database = lines.next().and_then(|line| line.strip_prefix(DATABASE_PREFIX));
        let database = database.ok_or_else(|| damaged("it names no database."))?;
        Definition::from_sql(&text, database).map(Some).map_err(|error| damaged(error.message()))
    }

    /// Fails if [`Self::write`] could not take this name.
    pub fn check(&self, key: &Key) -> Result<()> {
        self.require_database(key.database.as_deref().unwrap_or_default())?;
        self.check_new_name(&key.name)
    }

    /// A reader sees the old definition or the new one, never a part.
    pub fn write(&self, key: &Key, definition: &Definition) -> Result<()> {
        self.check(key)?;
        let file = self.definition_file(key).ok_or_else(|| Error::internal("a checked name has no file"))?;
        let database = match definition {
            Definition::View(view) => &view.database,
            Definition::Table(_) => key.database.as_deref().unwrap_or_default(),
        };
        let text =
            format!("{VERSION_LINE}\n{DATABASE_PREFIX}{database}\n{}", definition.to_sql(&quote_name(&key.name)));
        let partial = file.with_extension(format!("{}.partial", std::process::id()));
        fs::create_dir_all(file.parent().unwrap_or(&self.0))
            .and_then(|()| fs::write(&partial, text))
            .and_then(|()| fs::rename(&partial, &file))
            .map_err(failed("write", &file))
    }

    /// Removes the definition, and the files of a managed table.
    pub fn remove(&self, key: &Key, definition: &Definition) -> Result<()> {
        self.forget(key)?;
        if let Definition::Table(table) = definition { self.remove_files(key, table) } else { Ok(()) }
    }

    /// Removes a managed table's folder. An external table's stays.
    pub fn remove_files(&self, key: &Key, table: &TableDefinition) -> Result<()> {
        let folder = self.location(key, table);
        if table.location.is_none() {
            ignore_absent(fs::remove_dir_all(&folder)).map_err(failed("remove", &folder))?;
        }
        Ok(())
    }

    /// Removes the files of a managed table.
    pub fn clear(&self, key: &Key, table: &TableDefinition) -> Result<()> {
        let folder = self.location(key, table);
        ignore_absent(fs::remove_dir_all(&folder))
            .and_then(|()| fs::create_dir(&folder))
            .map_err(failed("clear", &folder))
    }

    pub fn rename(&self, from: &Key, to: &Key, definition: &Definition) -> Result<()> {
        self.check(to)?;
        if let Definition::Table(table @ TableDefinition { location: None, .. }) = definition {
            let folder = self.location(from, table);
            fs::rename(&folder, self.create_location(to, table)?).map_err(failed("move", &folder))?;
        }
        self.write(to, definition)?;
        self.forget(from)
    }

    /// The folder of a table's files.
    pub fn location(&self, key: &Key, table: &TableDefinition) -> PathBuf {
        let managed = || self.database_folder(key.database.as_deref().unwrap_or_default()).join(&*key.name);
        table.location.as_ref().map_or_else(managed, PathBuf::from)
    }

    /// Makes the folder of a new table. A managed table may not take over files, since dropping it deletes them.
    pub fn create_location(&self, key: &Key, table: &TableDefinition) -> Result<PathBuf> {
        let folder = self.location(key, table);
        let is_occupied = folder.is_file() || fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
        if table.location.is_none() && is_occupied {
            bail!("LOCATION_ALREADY_EXISTS", "Cannot create the managed table {key}: {} is in use.", folder.display());
        }
        if !folder.exists() {
            fs::create_dir_all(&folder).map_err(failed("create", &folder))?;
        }
        Ok(folder)
    }

    /// The `column=value` paths of a table's partitions, in order.
    pub fn partitions(&self, key: &Key, table: &TableDefinition) -> Result<Vec<String>> {
        let (root, mut paths) = (self.location(key, table), vec![PathBuf::new()]);
        for _ in &table.partitioned_by {
            for path in std::mem::take(&mut paths) {
                let names = names_in(&root.join(&path), "")?;
                paths.extend(names.iter().filter(|name| name.contains('=')).map(|name| path.join(&**name)));
            }
        }
        Ok(paths.iter().map(|path| path.to_string_lossy().into()).collect())
    }

    fn check_new_name(&self, name: &str) -> Result<()> {
        if !is_valid_name(name) {
            bail!("INVALID_SCHEMA_OR_RELATION_NAME", "`{name}` is not a valid name: use only letters, digits and `_`.");
        }
        // The address of an object store must not become a local folder.
        local_path(&self.0.join(name).to_string_lossy()).map(drop)
    }

    fn forget(&self, key: &Key) -> Result<()> {
        let Some(file) = self.definition_file(key) else { return Ok(()) };
        ignore_absent(fs::remove_file(&file)).map_err(failed("remove", &file))
    }

    fn database_folder(&self, database: &str) -> PathBuf {
        if database == DEFAULT_DATABASE { self.0.clone() } else { self.0.join(format!("{database}{DATABASE_SUFFIX}")) }
    }

    /// `None` for a name that could lead out of the warehouse.
    fn definition_file(&self, key: &Key) -> Option<PathBuf> {
        let database =
            key.database.as_deref().filter(|database| is_valid_name(database) && is_valid_name(&key.name))?;
        Some(self.database_folder(database).join(DEFINITIONS).join(format!("{}.sql", key.name)))
    }
}

fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The sorted names in `folder` that end in `suffix`, without it.
fn names_in(folder: &Path, suffix: &str) -> Result<Vec<Name>> {
    let mut names = Vec::new();
    let listed = fs::read_dir(folder).and_then(|mut entries| {
        entries.try_for_each(|entry| {
            names.extend(entry?.file_name().to_str().and_then(|name| name.strip_suffix(suffix)).map(Name::from));
            Ok(())
        })
    });
    ignore_absent(listed).map_err(failed("list", folder))?;
    names.sort_unstable();
    Ok(names)
}

fn ignore_absent(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| Error::of_file(action, path, cause)
}
