//! Looks names up for one statement, and remembers what they stood for.

use std::cell::RefCell;
use std::sync::Arc;

use sinter_catalyst::analyzer::{self, CatalogEntry, UserFunction};
use sinter_catalyst::ast::{Name, Options, Path, Plan, PlanKind, quote_path};
use sinter_core::table::Table;
use sinter_core::{Result, bail, with_stack};
use sinter_storage::{FILE_FORMATS, RangeTable, Source};

use super::{CATALOG_NAME, Cache, Catalog, Definition, GLOBAL_DATABASE, Key, Relation, Warehouse, not_found};
use crate::query::{Analyzed, Environment, Functions};

/// Spark's `spark.sql.view.maxNestedViewDepth`.
const MAX_VIEW_DEPTH: usize = 100;

/// A query whose names keep the meaning that they had when it was defined, but follow changes to what they name.
pub(crate) struct View {
    plan: Plan,
    references: Vec<Reference>,
    /// Whether it was defined in SQL, and not by a DataFrame.
    is_sql: bool,
}

#[derive(Clone)]
struct Reference {
    name: Path,
    options: Options,
    /// `None` for files that are named by their format and path.
    key: Option<Key>,
}

pub(crate) struct Resolver<'a> {
    catalog: &'a Catalog,
    environment: &'a Environment,
    /// The database of the stored view that is being read. Such a view sees no temporary views.
    view_database: Option<Name>,
    depth: usize,
    found: RefCell<Vec<(Reference, CatalogEntry)>>,
    /// Every relation that was reached, through views too.
    sources: RefCell<Vec<Key>>,
}

impl<'a> Resolver<'a> {
    pub fn new(catalog: &'a Catalog, environment: &'a Environment) -> Self {
        Self {
            catalog,
            environment,
            view_database: None,
            depth: 0,
            found: RefCell::default(),
            sources: RefCell::default(),
        }
    }

    pub fn analyze(&self, plan: &Plan) -> Result<Analyzed> {
        self.environment.analyze(plan, self)
    }

    /// The plan that was analysed, tied for good to the tables that its names stood for.
    pub fn into_bound(self, plan: Plan) -> Plan {
        bind(plan, false, self.found.into_inner(), self.environment)
    }

    /// The plan that was analysed, as a view.
    pub fn into_view(self, plan: Plan, is_sql: bool) -> Relation {
        if let PlanKind::Table(_) = plan.kind() {
            return Relation::Fixed(plan);
        }
        let references = self.found.into_inner().into_iter().map(|(reference, _)| reference).collect();
        Relation::View(Arc::new(View { plan, references, is_sql }))
    }

    pub fn sources(&self) -> Vec<Key> {
        self.sources.borrow().clone()
    }

    /// Where a temporary view of this name would be.
    pub fn temporary_key(&self, name: &[Name]) -> Option<Key> {
        let (database, name) = match name {
            [name] => (None, name),
            [database, name] if database.eq_ignore_ascii_case(GLOBAL_DATABASE) => (Some(GLOBAL_DATABASE.into()), name),
            _ => return None,
        };
        Some(Key { database, name: if self.environment.settings.case_sensitive { name.clone() } else { lower(name) } })
    }

    /// Where the warehouse would keep a table or view of this name.
    pub fn stored_key(&self, name: &[Name]) -> Result<Key> {
        let (database, name) = match name {
            [name] => (self.view_database.as_ref().unwrap_or(&self.environment.database), name),
            [database, name] => (database, name),
            [catalog, database, name] if catalog.eq_ignore_ascii_case(CATALOG_NAME) => (database, name),
            _ => {
                bail!("REQUIRES_SINGLE_PART_NAMESPACE", "Databases do not nest, as they would in {}.", quote_path(name))
            }
        };
        Ok(Key { database: Some(lower(database)), name: lower(name) })
    }

    /// The key of the table or view that `name` stands for, if there is one.
    pub fn find(&self, name: &[Name]) -> Result<Option<Key>> {
        let temporary = self.temporary_key(name).filter(|_| self.view_database.is_none());
        if let Some(key) = temporary.filter(|key| self.catalog.is_temporary_view(key)) {
            return Ok(Some(key));
        }
        let is_stored = |key: &Key| {
            !key.is_temporary() && (self.catalog.0.read().relations.contains_key(key) || self.warehouse().contains(key))
        };
        Ok(Some(self.stored_key(name)?).filter(is_stored))
    }

    pub fn require(&self, name: &[Name]) -> Result<Key> {
        self.find(name)?.ok_or_else(|| not_found(name))
    }

    fn warehouse(&self) -> Warehouse {
        Warehouse::of(&self.environment.settings)
    }

    fn entry(&self, reference: &Reference) -> Result<Option<CatalogEntry>> {
        if let Some(key) = &reference.key {
            return Ok(self.plan(key, &reference.options)?.map(|plan| CatalogEntry { qualifier: key.path(), plan }));
        }
        let [format, path] = &reference.name[..] else { return Ok(None) };
        // Spark's other formats get the error that lists Sinter's.
        let known =
            FILE_FORMATS.into_iter().chain(["orc", "avro", "xml"]).find(|known| known.eq_ignore_ascii_case(format));
        let Some(format) = known.or(format.eq_ignore_ascii_case("file").then_some("")) else {
            return Ok(None);
        };
        let options = reference.options.iter().cloned().collect();
        let source = Source { format: format.to_string(), paths: vec![path.to_string()], options, schema: None };
        Ok(Some(CatalogEntry { qualifier: Vec::new(), plan: PlanKind::Table(self.environment.open(&source)?).into() }))
    }

    /// What a relation holds at present: its cached copy, which is loaded if need be, or else its plan.
    pub fn plan(&self, key: &Key, options: &Options) -> Result<Option<Plan>> {
        self.sources.borrow_mut().push(key.clone());
        // Options change how a stored table is read, so nothing that was kept applies.
        if !options.is_empty() && !key.is_temporary() {
            return self
                .open_stored(key, options)?
                .map(|relation| self.expand(relation).map(|(plan, _)| plan))
                .transpose();
        }
        let entries = self.catalog.0.read();
        if let Some(Cache { copy: Some(copy), sources }) = entries.caches.get(key) {
            self.sources.borrow_mut().extend_from_slice(sources);
            return Ok(Some(copy.clone()));
        }
        let (known, is_cached, version) =
            (entries.relations.get(key).cloned(), entries.caches.contains_key(key), entries.version);
        drop(entries);
        if self.depth > MAX_VIEW_DEPTH {
            bail!("VIEW_EXCEED_MAX_NESTED_DEPTH", "The view {key} lies more than {MAX_VIEW_DEPTH} views deep.");
        }
        let unchanged = || Some(self.catalog.0.write()).filter(|entries| entries.version == version);
        let relation = match known {
            Some(relation) => relation,
            None => {
                let Some(relation) = with_stack(|| self.open_stored(key, options))? else { return Ok(None) };
                if let Some(mut entries) = unchanged() {
                    entries.relations.insert(key.clone(), relation.clone());
                }
                relation
            }
        };
        let (mut plan, sources) = with_stack(|| self.expand(relation))?;
        if is_cached {
            plan = self.load(&plan)?;
            if let Some(cache) = unchanged().as_mut().and_then(|entries| entries.caches.get_mut(key)) {
                *cache = Cache { copy: Some(plan.clone()), sources };
            }
        }
        Ok(Some(plan))
    }

    fn nested(&self, view_database: Option<Name>) -> Self {
        Self { view_database, depth: self.depth + 1, ..Self::new(self.catalog, self.environment) }
    }

    /// The relation's plan, and the relations that it reads.
    fn expand(&self, relation: Relation) -> Result<(Plan, Vec<Key>)> {
        let view = match relation {
            Relation::Fixed(plan) => return Ok((plan, Vec::new())),
            Relation::View(view) => view,
        };
        let (inner, mut found) = (self.nested(None), Vec::new());
        for reference in &view.references {
            found.extend(inner.entry(reference)?.map(|entry| (reference.clone(), entry)));
        }
        let sources = inner.sources.into_inner();
        self.sources.borrow_mut().extend_from_slice(&sources);
        Ok((bind(view.plan.clone(), view.is_sql, found, self.environment), sources))
    }

    fn open_stored(&self, key: &Key, options: &Options) -> Result<Option<Relation>> {
        let warehouse = self.warehouse();
        Ok(match warehouse.read(key)? {
            None => None,
            Some(Definition::Table(table)) => {
                let source = table.source(&warehouse.location(key, &table), options);
                Some(Relation::Fixed(PlanKind::Table(self.environment.open(&source)?).into()))
            }
            Some(Definition::View(view)) => {
                let (resolver, plan) = (self.nested(Some(view.database.clone())), view.plan()?);
                resolver.analyze(&plan)?;
                Some(resolver.into_view(plan, true))
            }
        })
    }

    fn load(&self, plan: &Plan) -> Result<Plan> {
        Ok(PlanKind::Table(self.environment.cache(plan, || self.nested(None).analyze(plan))?).into())
    }
}

impl analyzer::Catalog for Resolver<'_> {
    fn lookup(&self, name: &[Name], options: &Options) -> Result<Option<CatalogEntry>> {
        if let Some(entry) = recall(&self.found.borrow(), name, options) {
            return Ok(Some(entry));
        }
        let reference = Reference { name: name.to_vec(), options: options.clone(), key: self.find(name)? };
        let entry = self.entry(&reference)?;
        self.found.borrow_mut().extend(entry.as_ref().map(|entry| (reference, entry.clone())));
        Ok(entry)
    }

    fn function(&self, name: &str) -> Option<Arc<dyn UserFunction>> {
        self.environment.functions.get(name).cloned()
    }

    fn names(&self) -> Vec<String> {
        let stored = self.warehouse().relations(&self.environment.database).unwrap_or_default();
        self.catalog.temporary_views().iter().chain(&stored).map(|key| key.name.to_string()).collect()
    }

    fn range(&self, start: i64, end: i64, step: i64, partitions: Option<usize>) -> Result<Arc<dyn Table>> {
        Ok(Arc::new(RangeTable::new(start, end, step, partitions.unwrap_or(self.environment.settings.threads))?))
    }
}

/// The answers that a [`Resolver`] gave.
struct Snapshot {
    found: Vec<(Reference, CatalogEntry)>,
    default_partitions: usize,
    functions: Functions,
}

impl analyzer::Catalog for Snapshot {
    fn lookup(&self, name: &[Name], options: &Options) -> Result<Option<CatalogEntry>> {
        Ok(recall(&self.found, name, options))
    }

    fn function(&self, name: &str) -> Option<Arc<dyn UserFunction>> {
        self.functions.get(name).cloned()
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn range(&self, start: i64, end: i64, step: i64, partitions: Option<usize>) -> Result<Arc<dyn Table>> {
        Ok(Arc::new(RangeTable::new(start, end, step, partitions.unwrap_or(self.default_partitions))?))
    }
}

fn bind(input: Plan, is_sql_view: bool, found: Vec<(Reference, CatalogEntry)>, environment: &Environment) -> Plan {
    let (default_partitions, functions) = (environment.settings.threads, Arc::clone(&environment.functions));
    let catalog = Arc::new(Snapshot { found, default_partitions, functions });
    PlanKind::Bound { input, catalog, is_sql_view }.into()
}

fn recall(found: &[(Reference, CatalogEntry)], name: &[Name], options: &Options) -> Option<CatalogEntry> {
    let same = found.iter().find(|(reference, _)| reference.name == name && reference.options == *options);
    same.map(|(_, entry)| entry.clone())
}

fn lower(name: &Name) -> Name {
    if name.chars().any(char::is_uppercase) { name.to_lowercase().into() } else { name.clone() }
}
