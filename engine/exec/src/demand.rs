//! What an operator's consumer wants of it.

use std::sync::Arc;

use sinter_catalyst::logical::Plan;
use sinter_core::{Dictionary, Domain, Format, HashSet, Range};
use sinter_functions::{Attribute, ColumnId, Expr};

use crate::keyset::KeySet;
use crate::scan::Threshold;

#[derive(Clone, Default)]
pub(crate) struct Demand {
    /// The columns that will be read. It may name others than the operator's.
    columns: HashSet<ColumnId>,
    pub hints: Vec<Hint>,
    pub threshold: Option<Threshold>,
    /// A column of which it is worth finding out whether it is sorted.
    pub grouped_by: Option<ColumnId>,
    /// A limit above is content with any rows, if they are this many.
    pub enough_rows: Option<u64>,
}

/// A join above will drop each row in which `column` is NULL or not among `keys`, so it may be dropped early.
#[derive(Clone)]
pub(crate) struct Hint {
    pub column: ColumnId,
    pub keys: Arc<KeySet>,
    /// What the keys are codes into, if they stand for strings.
    pub dictionary: Option<Arc<Dictionary>>,
}

impl Hint {
    pub fn format(&self) -> Format {
        Format { domain: self.dictionary.clone().map_or(Domain::Int(Range::I64), Domain::Coded), nullable: false }
    }

    /// The same hint for the column that `expr` is, if it is one.
    pub fn moved_to(&self, expr: &Expr) -> Option<Hint> {
        Some(Hint { column: expr.without_widening().as_column()?, ..self.clone() })
    }
}

impl Demand {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Attribute>) -> Self {
        Self { columns: columns.into_iter().map(|column| column.id).collect(), ..Self::default() }
    }

    pub fn needs(&self, column: &Attribute) -> bool {
        self.columns.contains(&column.id)
    }

    pub fn wants_sorted(&self, column: &Attribute) -> bool {
        self.grouped_by == Some(column.id)
    }

    /// The columns of `plan` that are needed, each once.
    pub fn columns_of(&self, plan: &Plan) -> Vec<Attribute> {
        let mut seen = HashSet::default();
        plan.output().iter().filter(|column| self.needs(column) && seen.insert(column.id)).cloned().collect()
    }

    pub fn reading<'a>(mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        for expr in exprs {
            expr.for_each_column(|column| self.columns.extend([column]));
        }
        self
    }

    pub fn with_hints(mut self, hints: impl IntoIterator<Item = Hint>) -> Self {
        self.hints = hints.into_iter().collect();
        self
    }

    pub fn hints_on(&self, column: ColumnId) -> impl Iterator<Item = &Hint> {
        self.hints.iter().filter(move |hint| hint.column == column)
    }

    /// The hints on `column`, for the input of the operator that defines it as `expr`.
    pub fn hints_through<'a>(&'a self, column: ColumnId, expr: &'a Expr) -> impl Iterator<Item = Hint> + 'a {
        self.hints_on(column).filter_map(|hint| hint.moved_to(expr))
    }
}
