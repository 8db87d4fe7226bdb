//! The names by which a relation's columns go.

use std::cell::OnceCell;
use std::rc::Rc;

use sinter_core::{Case, Error, HashMap, HashSet, Result, error, nearest_names, with_stack};
use sinter_functions::{Attribute, ColumnId};

use crate::ast::{Name, quote_path};
use crate::logical::{Named, Plan};

/// A scope of more columns is searched through an index.
const MOST_SCANNED: usize = 48;
/// A catalog, a database and a table.
const MOST_QUALIFIERS: usize = 3;

#[derive(Clone)]
pub(super) struct Column {
    pub attribute: Attribute,
    pub qualifier: Option<Rc<[Name]>>,
    /// A query gave the same column earlier under the same name, so the name is not ambiguous.
    is_repeat: bool,
}

impl From<Attribute> for Column {
    fn from(attribute: Attribute) -> Self {
        Self::new(attribute, None)
    }
}

impl Column {
    pub fn new(attribute: Attribute, qualifier: Option<Rc<[Name]>>) -> Self {
        Self { attribute, qualifier, is_repeat: false }
    }

    pub fn is_qualified_by(&self, parts: &[Name], case: Case) -> bool {
        let own = self.qualifier.as_deref().unwrap_or_default();
        parts.len() <= own.len() && parts.iter().rev().zip(own.iter().rev()).all(|(a, b)| case.same(a, b))
    }

    pub fn path(&self) -> Vec<Name> {
        self.qualifier.iter().flat_map(|parts| parts.iter()).chain([&self.attribute.name]).cloned().collect()
    }

    pub fn nullable(&self) -> Self {
        Self { attribute: Attribute { nullable: true, ..self.attribute.clone() }, ..self.clone() }
    }
}

#[derive(Default)]
pub(super) struct Scope {
    columns: Vec<Column>,
    /// Columns that only a qualified name reaches, such as the keys that a `USING` join merged.
    pub hidden: Vec<Column>,
    /// What a projection left out. A filter or a sort above it may still use these.
    pub below: Option<Rc<Scope>>,
    by_name: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Drop for Scope {
    fn drop(&mut self) {
        if self.below.is_some() {
            with_stack(|| self.below = None);
        }
    }
}

impl FromIterator<Column> for Scope {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self::new(columns.into_iter().collect(), Vec::new())
    }
}

/// A column, and how many parts of a dotted name it took. The others are fields.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub column: &'a Column,
    pub parts: usize,
}

impl Scope {
    pub fn new(columns: Vec<Column>, hidden: Vec<Column>) -> Self {
        Self { columns, hidden, below: None, by_name: OnceCell::new() }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn attributes(&self) -> impl ExactSizeIterator<Item = &Attribute> + Clone {
        self.columns.iter().map(|column| &column.attribute)
    }

    pub fn push(&mut self, column: Column) {
        if let Some(by_name) = self.by_name.get_mut() {
            by_name.entry(column.attribute.name.to_lowercase()).or_default().push(self.columns.len());
        }
        self.columns.push(column);
    }

    /// As on the padded side of an outer join.
    pub fn nullable(&self) -> Self {
        let nullable = |columns: &[Column]| columns.iter().map(Column::nullable).collect();
        Self::new(nullable(&self.columns), nullable(&self.hidden))
    }

    pub fn beside(&self, right: &Scope) -> Self {
        Self::new([&self.columns[..], &right.columns].concat(), [&self.hidden[..], &right.hidden].concat())
    }

    /// This scope and those below it.
    pub fn layers(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.below.as_deref())
    }

    pub fn by_id(&self, id: ColumnId) -> Option<&Column> {
        self.columns.iter().chain(&self.hidden).find(|column| column.attribute.id == id)
    }

    /// The visible columns of this name, in order.
    pub fn named<'a>(&'a self, name: &str, case: Case) -> impl Iterator<Item = &'a Column> + Clone {
        let (scanned, indexed): (&[Column], &[usize]) = if self.columns.len() <= MOST_SCANNED {
            (&self.columns, &[])
        } else {
            let by_name = self.by_name.get_or_init(|| {
                let mut by_name = HashMap::<String, Vec<usize>>::default();
                for (place, column) in self.columns.iter().enumerate() {
                    by_name.entry(column.attribute.name.to_lowercase()).or_default().push(place);
                }
                by_name
            });
            (&[], by_name.get(&name.to_lowercase()).map_or(&[], Vec::as_slice))
        };
        let candidates = scanned.iter().chain(indexed.iter().map(|place| &self.columns[*place]));
        candidates.filter(move |column| case.same(&column.attribute.name, name))
    }

    /// The column with which `path` starts, under as many qualifiers as fit.
    pub fn find(&self, path: &[Name], case: Case) -> Result<Option<Found<'_>>> {
        for qualifiers in (0..path.len().min(MOST_QUALIFIERS + 1)).rev() {
            let (qualifier, name) = (&path[..qualifiers], &path[qualifiers]);
            let hidden = self.hidden.iter().filter(|column| qualifiers > 0 && case.same(&column.attribute.name, name));
            let mut matches = self.named(name, case).chain(hidden).filter(|c| c.is_qualified_by(qualifier, case));
            let Some(column) = matches.next() else { continue };
            if let Some(other) = matches.find(|other| other.attribute.id != column.attribute.id && !other.is_repeat) {
                let (name, one, other) = (quote_path(path), quote_path(&column.path()), quote_path(&other.path()));
                return Err(error!(
                    "AMBIGUOUS_REFERENCE",
                    "Reference {name} is ambiguous, could be: [{one}, {other}]."
                ));
            }
            return Ok(Some(Found { column, parts: qualifiers + 1 }));
        }
        Ok(None)
    }

    /// The column that has exactly this one name.
    pub fn require(&self, name: &Name, case: Case) -> Result<&Column> {
        let path = std::slice::from_ref(name);
        Ok(self.find(path, case)?.ok_or_else(|| unresolved_column(path, self.columns.iter()))?.column)
    }
}

pub(super) fn unresolved_column<'a>(path: &[Name], columns: impl Iterator<Item = &'a Column>) -> Error {
    let (name, mut seen) = (quote_path(path), HashSet::default());
    let spelled = columns.map(|column| {
        let own = column.path();
        quote_path(&own[own.len().saturating_sub(path.len())..])
    });
    let nearest = nearest_names(&name, spelled.filter(|candidate| seen.insert(candidate.clone())));
    let message = format!("A column, variable, or function parameter with name {name} cannot be resolved.");
    if nearest.is_empty() {
        return Error::new("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message);
    }
    error!("UNRESOLVED_COLUMN.WITH_SUGGESTION", "{message} Did you mean one of these? [{}].", nearest.join(", "))
}

/// An analysed operator. Its plan may give more columns than its scope names, and in another order.
#[derive(Clone)]
pub(super) struct Relation {
    pub plan: Plan,
    pub scope: Rc<Scope>,
}

impl From<Plan> for Relation {
    fn from(plan: Plan) -> Self {
        let scope = plan.output().iter().cloned().map(Column::from).collect();
        Self::new(plan, scope)
    }
}

impl Relation {
    pub fn new(plan: Plan, scope: Scope) -> Self {
        Self { plan, scope: Rc::new(scope) }
    }

    /// The columns of `plan`, each qualified as the one in its place in `like`.
    pub fn named_like(plan: Plan, like: &Scope) -> Self {
        let mut seen = HashSet::default();
        let columns = plan.output().iter().zip(&like.columns).map(|(attribute, own)| Column {
            attribute: attribute.clone(),
            qualifier: own.qualifier.clone(),
            is_repeat: own.is_repeat || !seen.insert(own.attribute.id),
        });
        let scope = columns.collect();
        Self::new(plan, scope)
    }

    pub fn map(self, change: impl FnOnce(Plan) -> Plan) -> Self {
        Self { plan: change(self.plan), scope: self.scope }
    }

    pub fn qualified(self, qualifier: &[Name]) -> Self {
        let qualifier: Option<Rc<[Name]>> = (!qualifier.is_empty()).then(|| qualifier.into());
        let columns = self.scope.columns.iter().map(|column| Column { qualifier: qualifier.clone(), ..column.clone() });
        Self::new(self.plan, columns.collect())
    }

    /// The same columns, with nothing below them in reach.
    pub fn sealed(self) -> Self {
        if self.scope.below.is_none() {
            return self;
        }
        Self::new(self.plan, Scope::new(self.scope.columns.clone(), self.scope.hidden.clone()))
    }

    /// A plan that gives the visible columns in order, each under its own name and id.
    pub fn into_plan(self) -> Plan {
        if self.scope.attributes().eq(self.plan.output()) {
            return self.plan;
        }
        let mut seen = HashSet::default();
        let columns = self.scope.attributes().map(|attribute| match seen.insert(attribute.id) {
            true => Named::pass(attribute),
            false => Named::fresh(attribute.name.clone(), attribute.expr()),
        });
        self.plan.project(columns.collect())
    }
}
