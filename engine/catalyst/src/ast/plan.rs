//! Unresolved relational operators.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use sinter_core::table::Table;
use sinter_core::{Span, with_stack};

use super::{Expr, Name, Options, Path, SortKey, WindowSpec};
use crate::analyzer::Catalog;

#[derive(Clone)]
pub struct Plan(Arc<Node>);

struct Node {
    kind: PlanKind,
    span: Span,
    serial: usize,
}

impl Drop for Node {
    fn drop(&mut self) {
        with_stack(|| drop(mem::replace(&mut self.kind, PlanKind::OneRow)));
    }
}

#[derive(Clone)]
pub enum PlanKind {
    /// What a `SELECT` without `FROM` reads.
    OneRow,
    Table(Arc<dyn Table>),
    /// A common table expression, or a name in the catalog.
    Named(Path, Options),
    /// Names below are looked up in this catalog, and common tables above are hidden.
    Bound {
        input: Plan,
        catalog: Arc<dyn Catalog + Send + Sync>,
        /// Whether this is a view that was defined in SQL, each mention of which has random seeds of its own.
        is_sql_view: bool,
    },
    /// Columns are named `col1`, `col2` and so on.
    Values(Vec<Vec<Expr>>),
    /// `range`, or a generator in `FROM`.
    TableFunction(Name, Vec<Expr>),
    /// Gives the columns one qualifier, or none, and if `columns` is not empty, new names.
    Alias {
        input: Plan,
        qualifier: Option<Name>,
        columns: Vec<Name>,
    },
    With {
        recursive: bool,
        tables: Vec<CommonTable>,
        input: Plan,
    },
    /// A `WINDOW` clause.
    WithWindows {
        windows: Vec<(Name, Arc<WindowSpec>)>,
        input: Plan,
    },
    Select(Box<Select>),
    Filter {
        input: Plan,
        condition: Expr,
    },
    Join(Box<Join>),
    /// `LATERAL VIEW [OUTER] generator qualifier AS columns`
    LateralView {
        input: Plan,
        generator: Expr,
        outer: bool,
        qualifier: Name,
        columns: Vec<Name>,
    },
    SetOperation {
        operator: SetOperator,
        all: bool,
        left: Plan,
        right: Plan,
    },
    UnionByName {
        left: Plan,
        right: Plan,
        allow_missing: bool,
    },
    /// Keeps one row for each value of the named columns, or of all columns if none is named.
    Distinct {
        input: Plan,
        on: Vec<Name>,
    },
    /// Integer literals are ordinals. Unless `global`, each partition is sorted apart.
    Sort {
        input: Plan,
        keys: Vec<SortKey>,
        global: bool,
    },
    Limit {
        input: Plan,
        count: Expr,
    },
    /// `LIMIT ALL`, which lifts the bound on the rows of a recursive common table.
    LimitAll(Plan),
    /// The left side of `|>`. The operator after it sees only its output.
    Piped(Plan),
    /// The rows of `input`, which `table` holds. Its columns keep their names, qualifiers and frames.
    Stored {
        input: Plan,
        table: Arc<dyn Table>,
    },
    Offset {
        input: Plan,
        count: Expr,
    },
    /// Keeps the rows whose random number is at least `lower` and below `upper`.
    Sample {
        input: Plan,
        lower: f64,
        upper: f64,
        seed: Option<i64>,
    },
    Repartition {
        input: Plan,
        partitions: Option<usize>,
        how: Partitioning,
    },
    Hint {
        input: Plan,
        name: Name,
        args: Vec<Expr>,
    },
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
    /// Replaces columns in place. Other names are appended, or with `must_exist` are an error.
    WithColumns {
        input: Plan,
        columns: Vec<(Name, Expr)>,
        must_exist: bool,
    },
    /// Pairs of an old and a new name. An old name that no column has is ignored.
    Rename {
        input: Plan,
        names: Vec<(Name, Name)>,
    },
    /// Leaves out every column that one of these refers to. One that refers to none is ignored.
    Drop {
        input: Plan,
        columns: Vec<Expr>,
    },
}

#[derive(Clone)]
pub struct CommonTable {
    pub name: Name,
    pub columns: Vec<Name>,
    pub query: Plan,
    pub max_recursion: Option<u32>,
}

/// A projection. It aggregates if it has a grouping, a `HAVING` or an aggregate function.
#[derive(Clone)]
pub struct Select {
    pub input: Plan,
    pub items: Vec<Expr>,
    pub distinct: bool,
    pub grouping: Option<Grouping>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub syntax: SelectSyntax,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SelectSyntax {
    /// SQL's `SELECT`, or a DataFrame's `select` or `agg`.
    Plain,
    /// `|> EXTEND` or `|> DROP`, which may not aggregate and leave qualified names in reach.
    Pipe,
    /// `|> AGGREGATE`: the items after the first `keys` must aggregate.
    PipeAggregate { keys: usize },
}

#[derive(Clone)]
pub enum Grouping {
    /// `GROUP BY ALL`
    All,
    /// Integer literals are ordinals.
    By(Vec<GroupingItem>),
}

#[derive(Clone)]
pub enum GroupingItem {
    Key(Expr),
    Rollup(Vec<Vec<Expr>>),
    Cube(Vec<Vec<Expr>>),
    /// One grouping set: all of these keys.
    Set(Vec<Expr>),
    /// The sets of each item in turn.
    Sets(Vec<GroupingItem>),
    /// `keys GROUPING SETS (…)`: the sets may use only these keys, which are all in the output.
    SetsOver(Vec<Expr>, Vec<GroupingItem>),
}

#[derive(Clone)]
pub struct Join {
    pub left: Plan,
    pub right: Plan,
    pub kind: JoinKind,
    pub constraint: JoinConstraint,
    /// Whether the right side sees the left side's columns.
    pub lateral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Cross,
    LeftOuter,
    RightOuter,
    FullOuter,
    LeftSemi,
    LeftAnti,
}

#[derive(Clone)]
pub enum JoinConstraint {
    None,
    On(Expr),
    Using(Vec<Name>),
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone)]
pub enum Partitioning {
    /// Merges neighbouring partitions.
    Coalesce,
    RoundRobin,
    Hash(Vec<Expr>),
    Range(Vec<SortKey>),
}

#[derive(Clone)]
pub struct Pivot {
    pub input: Plan,
    /// If absent, every column that neither `column` nor an aggregate uses.
    pub group_by: Option<Vec<Expr>>,
    pub column: Expr,
    /// Constants, perhaps with aliases.
    pub values: Vec<Expr>,
    pub aggregates: Vec<Expr>,
}

#[derive(Clone)]
pub struct Unpivot {
    pub input: Plan,
    /// The columns to keep. If absent, every column that `groups` does not use.
    pub ids: Option<Vec<Expr>>,
    /// For each output row, its values and perhaps its label. If empty, every column that `ids` does not use.
    pub groups: Vec<(Vec<Expr>, Option<Name>)>,
    pub name_column: Name,
    pub value_columns: Vec<Name>,
    pub include_nulls: bool,
}

impl Select {
    pub fn new(input: Plan, items: Vec<Expr>) -> Self {
        Self { input, items, distinct: false, grouping: None, having: None, qualify: None, syntax: SelectSyntax::Plain }
    }
}

impl From<PlanKind> for Plan {
    fn from(kind: PlanKind) -> Self {
        Self::new(kind, Span::default())
    }
}

impl From<Select> for Plan {
    fn from(select: Select) -> Self {
        PlanKind::Select(Box::new(select)).into()
    }
}

impl Plan {
    pub fn new(kind: PlanKind, span: Span) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(Arc::new(Node { kind, span, serial: NEXT.fetch_add(1, Relaxed) }))
    }

    pub fn kind(&self) -> &PlanKind {
        &self.0.kind
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    /// The same for all clones of a plan, and for no other plan ever.
    pub fn identity(&self) -> usize {
        self.0.serial
    }

    /// Whether anything but its parent holds this plan, as a column of its frame would.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub fn named(path: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        PlanKind::Named(path.into_iter().map(Into::into).collect(), Options::new()).into()
    }

    pub fn select(self, items: Vec<Expr>) -> Self {
        Select::new(self, items).into()
    }

    pub fn filter(self, condition: Expr) -> Self {
        PlanKind::Filter { input: self, condition }.into()
    }

    /// The operators that this one reads, common tables first.
    pub fn inputs(&self) -> Vec<&Plan> {
        use PlanKind::*;
        match self.kind() {
            OneRow | Table(_) | Named(..) | Values(_) | TableFunction(..) => Vec::new(),
            With { tables, input, .. } => tables.iter().map(|table| &table.query).chain([input]).collect(),
            Select(select) => vec![&select.input],
            Join(join) => vec![&join.left, &join.right],
            Pivot(pivot) => vec![&pivot.input],
            Unpivot(unpivot) => vec![&unpivot.input],
            SetOperation { left, right, .. } | UnionByName { left, right, .. } => vec![left, right],
            Alias { input, .. }
            | WithWindows { input, .. }
            | Filter { input, .. }
            | LateralView { input, .. }
            | Distinct { input, .. }
            | Sort { input, .. }
            | Limit { input, .. }
            | Offset { input, .. }
            | Bound { input, .. }
            | LimitAll(input)
            | Piped(input)
            | Stored { input, .. }
            | Sample { input, .. }
            | Repartition { input, .. }
            | Hint { input, .. }
            | WithColumns { input, .. }
            | Rename { input, .. }
            | Drop { input, .. } => vec![input],
        }
    }
}
