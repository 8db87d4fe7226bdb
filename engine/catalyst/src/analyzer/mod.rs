//! Resolves names and types, turning an unresolved plan into a logical one in a single pass.
//!
//! Each operator becomes a [`Relation`](scope::Relation): a plan, and the names by which its columns go. A
//! [`Resolver`](expression::Resolver) types the expressions of one clause. Where it meets what a typed expression
//! cannot hold (a subquery, a window, a generator, an aggregate) it returns a new column and puts the operator that
//! defines it aside, to be [placed](deferred) under whichever operator uses the column.

mod aggregation;
mod call;
mod catalog;
mod chars;
mod column;
mod common;
mod deferred;
mod expression;
mod grouping;
mod join;
mod keys;
mod lambda;
mod named_arguments;
mod order;
mod overloads;
mod pivot;
mod recursion;
mod relation;
mod scope;
mod seeds;
mod select;
mod set;
mod size;
mod source;
mod star;
mod subquery;
mod time_window;
mod user;
mod window;

use std::rc::Rc;
use std::sync::Arc;

use sinter_core::{Case, DataType, HashMap, Result};
use sinter_functions::{ColumnId, Context, Expr, cast, registry};

pub use catalog::{Catalog, CatalogEntry};
pub use user::UserFunction;

use self::common::CommonTable;
use self::deferred::Deferred;
use self::scope::Scope;
use self::subquery::Outer;
use crate::ast::{self, Name, WindowSpec};
use crate::logical::{Plan, Query};

/// Checks `plan` against `catalog`, and gives every column an id and a type.
pub fn analyze(plan: &ast::Plan, catalog: &dyn Catalog, context: &Context) -> Result<Query> {
    let mut analyzer = Analyzer {
        catalog,
        context,
        case: Case::of(&context.settings),
        surroundings: Surroundings::default(),
        deferred: Deferred::default(),
        shared: Vec::new(),
        frames: HashMap::default(),
        depth: 0,
        current_plan: 0,
        recursive_reads: 0,
        has_recursion: false,
        char_lengths: HashMap::default(),
    };
    let root = analyzer.relation(plan)?.into_plan();
    Ok(Query { root, shared: analyzer.shared, scalars: Vec::new() })
}

struct Analyzer<'a> {
    catalog: &'a dyn Catalog,
    context: &'a Context,
    case: Case,
    surroundings: Surroundings,
    deferred: Deferred,
    /// The plans of common tables.
    shared: Vec<Plan>,
    /// By a plan's identity, the depth and the columns of each place where it stands.
    frames: HashMap<usize, Vec<(usize, Rc<Scope>)>>,
    depth: usize,
    /// The identity of the operator whose expressions are being resolved.
    current_plan: usize,
    /// How often a recursive common table has read itself.
    recursive_reads: usize,
    has_recursion: bool,
    /// Of the columns that were declared `CHAR`.
    char_lengths: HashMap<ColumnId, u32>,
}

/// What the enclosing query lets an operator see. A view sees none of it.
#[derive(Default)]
struct Surroundings {
    catalog: Option<Arc<dyn Catalog + Send + Sync>>,
    /// The innermost last.
    common_tables: Vec<Rc<CommonTable>>,
    windows: Vec<(Name, Arc<WindowSpec>)>,
    outer: Option<Outer>,
    /// Tells apart the mentions of the enclosing SQL view.
    mention: i64,
}

impl Analyzer<'_> {
    fn catalog(&self) -> &dyn Catalog {
        self.surroundings.catalog.as_deref().map_or(self.catalog, |catalog| catalog)
    }

    fn within<T>(&mut self, surroundings: Surroundings, body: impl FnOnce(&mut Self) -> T) -> T {
        let saved = std::mem::replace(&mut self.surroundings, surroundings);
        let result = body(self);
        self.surroundings = saved;
        result
    }

    fn ansi(&self) -> bool {
        self.context.settings.ansi
    }

    /// Applies a scalar function or an operator.
    fn apply(&self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        registry::resolve(self.context, name, args)
    }

    fn coerce(&self, value: Expr, to: &DataType) -> Result<Expr> {
        cast::coerce(self.context, value, to)
    }
}
