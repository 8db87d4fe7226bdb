//! Views and cached copies.

use sinter_catalyst::ast::{IfExists, Lifetime, Name, Options, Plan, PlanKind, quote_path};
use sinter_core::{Field, Result, bail};
use sinter_storage::Source;

use super::Runner;
use super::tables::already_exists;
use crate::catalog::{Definition, GLOBAL_DATABASE, Key, Relation, ViewDefinition};

impl Runner<'_> {
    /// `text` is empty for a DataFrame.
    pub(super) fn create_view(
        &self,
        name: &[Name],
        lifetime: Lifetime,
        existing: IfExists,
        columns: Vec<Name>,
        query: Plan,
        text: String,
    ) -> Result<()> {
        let resolver = self.resolver();
        let schema = resolver.analyze(&query)?.schema;
        if !columns.is_empty() && columns.len() != schema.len() {
            let condition = if columns.len() < schema.len() {
                "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
            } else {
                "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS"
            };
            let (name, named, actual) = (quote_path(name), columns.len(), schema.len());
            bail!(condition, "The view {name} names {named} columns, but its query has {actual}.");
        }
        let is_renamed = !columns.is_empty();
        let columns = if is_renamed { columns } else { schema.iter().map(|field| field.name.clone()).collect() };
        if !text.is_empty() {
            self.check_distinct(&columns)?;
        }
        let key = match lifetime {
            Lifetime::Permanent => resolver.stored_key(name)?,
            _ => self.new_temporary_key(name, lifetime, existing)?,
        };
        let sources = resolver.sources();
        if existing == IfExists::Replace && sources.contains(&key) {
            bail!("RECURSIVE_VIEW", "The view {key} would read itself.");
        }
        if lifetime != Lifetime::Permanent {
            let plan =
                if is_renamed { PlanKind::Alias { input: query, qualifier: None, columns }.into() } else { query };
            self.catalog.replace(&key, Some(resolver.into_view(plan, !text.is_empty())));
            return Ok(());
        }
        if let Some(temporary) = sources.iter().find(|source| source.is_temporary()) {
            bail!("INVALID_TEMP_OBJ_REFERENCE", "The stored view {key} cannot read the temporary view {temporary}.");
        }
        match (self.warehouse.read(&key)?, existing) {
            (None, _) | (Some(Definition::View(_)), IfExists::Replace) => {}
            (Some(_), IfExists::Ignore) => return Ok(()),
            (Some(Definition::View(_)), IfExists::Fail) => return Err(already_exists(&key)),
            (Some(Definition::Table(_)), _) => bail!("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", "{key} is a table."),
        }
        let view = ViewDefinition { database: self.environment.database.clone(), columns, text };
        // Fails for what cannot be stored as text, such as a parameter marker.
        view.plan()?;
        self.warehouse.write(&key, &Definition::View(view))?;
        self.catalog.replace(&key, None);
        Ok(())
    }

    pub(super) fn create_view_using(
        &self,
        name: &[Name],
        lifetime: Lifetime,
        existing: IfExists,
        schema: Option<Vec<Field>>,
        format: String,
        options: Options,
    ) -> Result<()> {
        let key = self.new_temporary_key(name, lifetime, existing)?;
        let (options, schema) = (options.into_iter().collect(), schema.map(Into::into));
        let table = self.environment.open(&Source { format, paths: Vec::new(), options, schema })?;
        self.catalog.replace(&key, Some(Relation::Fixed(PlanKind::Table(table).into())));
        Ok(())
    }

    pub(super) fn new_temporary_key(&self, name: &[Name], lifetime: Lifetime, existing: IfExists) -> Result<Key> {
        let Some(key) = self.resolver().temporary_key(name).filter(|_| name.len() == 1) else {
            let name = quote_path(name);
            bail!("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", "A temporary view's name has one part, unlike {name}.")
        };
        let key = Key { database: (lifetime == Lifetime::GlobalTemporary).then(|| GLOBAL_DATABASE.into()), ..key };
        if existing != IfExists::Replace && self.catalog.is_temporary_view(&key) {
            bail!("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", "The temporary view {key} already exists.");
        }
        Ok(key)
    }

    /// Leaves the catalog as it was if loading fails.
    pub(super) fn cache(&self, name: &[Name], lazy: bool, query: Option<Plan>) -> Result<()> {
        let creates_view = query.is_some();
        if let Some(query) = query {
            self.create_view(name, Lifetime::Temporary, IfExists::Fail, Vec::new(), query, String::new())?;
        }
        let key = self.resolver().require(name)?;
        let was_cached = self.catalog.is_cached(&key);
        self.catalog.cache(&key);
        let loaded = if lazy { Ok(None) } else { self.resolver().plan(&key, &Options::new()) };
        if loaded.is_err() && creates_view {
            self.catalog.replace(&key, None);
        } else if loaded.is_err() && !was_cached {
            self.catalog.uncache(Some(&key));
        }
        loaded.map(drop)
    }

    pub(super) fn uncache(&self, name: &[Name], if_exists: bool) -> Result<()> {
        let key = if if_exists { self.resolver().find(name)? } else { Some(self.resolver().require(name)?) };
        if key.is_some() {
            self.catalog.uncache(key.as_ref());
            self.environment.budget.release_idle();
        }
        Ok(())
    }
}
