//! What a plan's nodes do.

use std::sync::Arc;

use sinter_core::Scalar;
use sinter_core::table::Table;
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::{Attribute, ColumnId, Expr};

use super::Plan;

/// In a physical plan, keys of every kind are of flat types or compare bytewise: the planner wraps nested ones in
/// their sort keys. Floats need no care: the executor treats all NaNs as one value, and the two zeros as one.
#[derive(Clone)]
pub enum Operator {
    /// Each column with its position in the table's schema.
    Scan {
        table: Arc<dyn Table>,
        columns: Vec<(usize, Attribute)>,
    },
    Values {
        columns: Vec<Attribute>,
        rows: Arc<[Vec<Scalar>]>,
    },
    /// Reads the query's shared plan at `index`. Each column has its position in that plan's output.
    Shared {
        index: usize,
        columns: Vec<(usize, Attribute)>,
    },
    Project(Vec<Named>),
    Filter(Expr),
    /// Never physical. If `dependent`, the right input may mention the left one's columns anywhere within it: a lateral
    /// join, or a subquery that the analyzer took out of an expression.
    Join {
        kind: JoinKind,
        condition: Expr,
        dependent: bool,
    },
    /// Only physical. With no keys it pairs every row with every other.
    HashJoin {
        kind: JoinKind,
        build: Side,
        keys: Vec<JoinKey>,
        residual: Expr,
    },
    /// Gives the keys and then the calls' outputs. With no keys it gives one row, even for no input.
    Aggregate {
        keys: Vec<Named>,
        calls: Vec<AggregateCall>,
    },
    /// Gives one row for each of `projections` for each input row.
    Expand {
        columns: Vec<Attribute>,
        projections: Vec<Vec<Expr>>,
    },
    /// Adds the calls' outputs. `limit` is only physical: rows whose rank exceeds it may be left out.
    Window {
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        calls: Vec<WindowCall>,
        limit: Option<u64>,
    },
    /// Adds an array's elements, a row each; see [`sinter_functions::registry::Generator`].
    Generate {
        array: Expr,
        position: Attribute,
        element: Attribute,
        outer: bool,
    },
    /// Stable. Projections, filters, generators and limits above it keep the order. `limit` is only physical.
    Sort {
        keys: Vec<SortKey>,
        limit: Option<u64>,
    },
    Limit {
        offset: u64,
        limit: Option<u64>,
    },
    /// `UNION ALL` of any number of inputs, whose types are those of `columns`.
    Union {
        columns: Vec<Attribute>,
    },
    /// The rows of the first input, and then of the second again and again until it gives none. It fails after
    /// `most_steps` or `most_rows`, and may stop once it has `limit` rows.
    Recursive {
        id: ColumnId,
        columns: Vec<Attribute>,
        most_steps: u64,
        most_rows: u64,
        limit: Option<u64>,
    },
    /// The rows that the enclosing recursion `id` gave in its last step, with their positions in its output.
    Previous {
        id: ColumnId,
        columns: Vec<(usize, Attribute)>,
    },
}

/// Defines `attribute`, or passes it on if `expr` is that very column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Named {
    pub attribute: Attribute,
    pub expr: Expr,
}

impl Named {
    pub fn fresh(name: impl Into<Arc<str>>, expr: Expr) -> Self {
        Self { attribute: Attribute::fresh(name, expr.data_type().clone(), expr.nullable()), expr }
    }

    pub fn pass(attribute: &Attribute) -> Self {
        Self { attribute: attribute.clone(), expr: attribute.expr() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    Inner,
    Left,
    /// Never physical.
    Right,
    Full,
    Semi,
    Anti,
    /// A left join that fails on a second match: a scalar subquery. If physical, it builds the right side.
    Single,
    /// Adds a boolean to each left row. Without `test` it is `EXISTS`: whether any right row meets the condition.
    /// With `test`, which is never physical, it is `IN`: the three-valued `OR` of `test` over those rows.
    Mark {
        column: Attribute,
        test: Option<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinKey {
    pub left: Expr,
    pub right: Expr,
    pub nulls_equal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AggregateCall {
    pub accumulator: Accumulator,
    pub args: Vec<Expr>,
    /// Never physical.
    pub distinct: bool,
    pub filter: Option<Expr>,
    /// As [`Accumulator::outputs`] has them.
    pub outputs: Vec<Attribute>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub args: Vec<Expr>,
    pub filter: Option<Expr>,
    pub start: Bound,
    pub end: Bound,
    /// As [`WindowFunction::outputs`] has them.
    pub outputs: Vec<Attribute>,
}

/// One end of a window frame, which the frame includes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Unbounded,
    /// So many rows after the current one; negative before it.
    Rows(i64),
    /// The current row's first or last peer.
    Peers,
    /// A value of the one order key, computed from the current row, such as `key - 5`. It compares with the key.
    Value(Expr),
}

impl Operator {
    pub(super) fn output(&self, inputs: &[Plan]) -> Arc<[Attribute]> {
        let input = |index: usize| inputs[index].output().iter().cloned();
        let padded = |index: usize| input(index).map(|column| Attribute { nullable: true, ..column });
        let defined = |columns: &[Named]| columns.iter().map(|column| column.attribute.clone()).collect::<Vec<_>>();
        match self {
            Self::Scan { columns, .. } | Self::Shared { columns, .. } | Self::Previous { columns, .. } => {
                columns.iter().map(|(_, column)| column.clone()).collect()
            }
            Self::Values { columns, .. }
            | Self::Expand { columns, .. }
            | Self::Union { columns }
            | Self::Recursive { columns, .. } => columns[..].into(),
            Self::Project(columns) => defined(columns).into(),
            Self::Filter(_) | Self::Sort { .. } | Self::Limit { .. } => Arc::clone(&inputs[0].0.output),
            Self::Join { kind, .. } | Self::HashJoin { kind, .. } => match kind {
                JoinKind::Inner => input(0).chain(input(1)).collect(),
                JoinKind::Left | JoinKind::Single => input(0).chain(padded(1)).collect(),
                JoinKind::Right => padded(0).chain(input(1)).collect(),
                JoinKind::Full => padded(0).chain(padded(1)).collect(),
                JoinKind::Semi | JoinKind::Anti => Arc::clone(&inputs[0].0.output),
                JoinKind::Mark { column, .. } => input(0).chain([column.clone()]).collect(),
            },
            Self::Aggregate { keys, calls } => {
                defined(keys).into_iter().chain(calls.iter().flat_map(|call| call.outputs.iter().cloned())).collect()
            }
            Self::Window { calls, .. } => {
                input(0).chain(calls.iter().flat_map(|call| call.outputs.iter().cloned())).collect()
            }
            Self::Generate { position, element, .. } => input(0).chain([position.clone(), element.clone()]).collect(),
        }
    }

    /// Calls `visit` on each expression that the operator evaluates.
    pub fn for_each_expr<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match self {
            Self::Project(columns) => columns.iter().for_each(|column| visit(&column.expr)),
            Self::Filter(expr) | Self::Generate { array: expr, .. } => visit(expr),
            Self::Join { kind, condition, .. } => {
                visit(condition);
                if let JoinKind::Mark { test: Some(test), .. } = kind {
                    visit(test);
                }
            }
            Self::HashJoin { keys, residual, .. } => {
                keys.iter().flat_map(|key| [&key.left, &key.right]).chain([residual]).for_each(visit)
            }
            Self::Aggregate { keys, calls } => {
                keys.iter().for_each(|key| visit(&key.expr));
                calls.iter().flat_map(|call| call.args.iter().chain(&call.filter)).for_each(visit);
            }
            Self::Expand { projections, .. } => projections.iter().flatten().for_each(visit),
            Self::Window { partition, order, calls, .. } => {
                partition.iter().chain(order.iter().map(|key| &key.expr)).for_each(&mut visit);
                for call in calls {
                    call.args.iter().chain(&call.filter).for_each(&mut visit);
                    for bound in [&call.start, &call.end] {
                        if let Bound::Value(expr) = bound {
                            visit(expr);
                        }
                    }
                }
            }
            Self::Sort { keys, .. } => keys.iter().for_each(|key| visit(&key.expr)),
            _ => {}
        }
    }

    /// The operator with each of its expressions replaced.
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Operator {
        let mut operator = self.clone();
        let mut update = |expr: &mut Expr| *expr = map(expr);
        match &mut operator {
            Self::Project(columns) => columns.iter_mut().for_each(|column| update(&mut column.expr)),
            Self::Filter(expr) | Self::Generate { array: expr, .. } => update(expr),
            Self::Join { kind, condition, .. } => {
                update(condition);
                if let JoinKind::Mark { test: Some(test), .. } = kind {
                    update(test);
                }
            }
            Self::HashJoin { keys, residual, .. } => {
                keys.iter_mut().flat_map(|key| [&mut key.left, &mut key.right]).chain([residual]).for_each(update);
            }
            Self::Aggregate { keys, calls } => {
                keys.iter_mut().for_each(|key| update(&mut key.expr));
                calls.iter_mut().flat_map(|call| call.args.iter_mut().chain(&mut call.filter)).for_each(update);
            }
            Self::Expand { projections, .. } => projections.iter_mut().flatten().for_each(update),
            Self::Window { partition, order, calls, .. } => {
                partition.iter_mut().chain(order.iter_mut().map(|key| &mut key.expr)).for_each(&mut update);
                for call in calls {
                    call.args.iter_mut().chain(&mut call.filter).for_each(&mut update);
                    for bound in [&mut call.start, &mut call.end] {
                        if let Bound::Value(expr) = bound {
                            update(expr);
                        }
                    }
                }
            }
            Self::Sort { keys, .. } => keys.iter_mut().for_each(|key| update(&mut key.expr)),
            _ => {}
        }
        operator
    }
}
