//! Transformations. Each only adds to the plan.

use sinter_catalyst::ast::{Expr, ExprKind, Join, JoinConstraint, JoinKind, Partitioning, Plan, PlanKind};
use sinter_catalyst::ast::{SetOperator, Star, Unpivot};
use sinter_catalyst::parser;
use sinter_core::{Result, bail};

use super::{DataFrame, GroupedData};
use crate::column::{expressions, names, sort_keys};
use crate::{Column, IntoColumn, IntoCondition};

impl DataFrame {
    /// This frame's column, told apart from columns of the same name in a join.
    pub fn col(&self, name: &str) -> Column {
        let bind = |frame: Plan| {
            Ok(Expr::from(match parser::parse_column_name(name)?.kind().clone() {
                ExprKind::Column(path) => ExprKind::FrameColumn(frame, path),
                ExprKind::Star(star) => ExprKind::Star(Box::new(Star { frame: Some(frame), ..*star })),
                other => other,
            }))
        };
        Column::new(self.plan().and_then(bind))
    }

    pub fn select(&self, columns: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        self.then(|input| Ok(input.select(expressions(columns)?)))
    }

    /// Selects SQL expressions, such as `"age + 1 AS next"`.
    pub fn select_expr(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.select(texts.into_iter().map(|text| text.as_ref().into_condition()))
    }

    pub fn filter(&self, condition: impl IntoCondition) -> Self {
        self.then(|input| Ok(input.filter(condition.into_condition().into_expr()?)))
    }

    /// Replaces the column of this name, or else adds one.
    pub fn with_column(&self, name: &str, column: Column) -> Self {
        self.with_columns([(name, column)])
    }

    pub fn with_columns(&self, columns: impl IntoIterator<Item = (impl AsRef<str>, Column)>) -> Self {
        let columns = columns.into_iter().map(|(name, column)| Ok((name.as_ref().into(), column.into_expr()?)));
        self.then(|input| {
            Ok(PlanKind::WithColumns { input, columns: columns.collect::<Result<_>>()?, must_exist: false })
        })
    }

    pub fn with_column_renamed(&self, old: &str, new: &str) -> Self {
        self.then(|input| Ok(PlanKind::Rename { input, names: vec![(old.into(), new.into())] }))
    }

    /// Names that no column has are ignored.
    pub fn drop(&self, columns: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        self.then(|input| Ok(PlanKind::Drop { input, columns: expressions(columns)? }))
    }

    /// Renames every column.
    pub fn to_df(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.then(|input| Ok(PlanKind::Alias { input, qualifier: None, columns: names(columns) }))
    }

    pub fn alias(&self, name: &str) -> Self {
        self.then(|input| Ok(PlanKind::Alias { input, qualifier: Some(name.into()), columns: Vec::new() }))
    }

    pub fn join(&self, right: &DataFrame, on: impl IntoCondition, kind: JoinKind) -> Self {
        self.join_with(right, on.into_condition().into_expr().map(JoinConstraint::On), kind)
    }

    /// Joins on columns that both sides have, and keeps each of them once.
    pub fn join_using(&self, right: &DataFrame, on: impl IntoIterator<Item = impl AsRef<str>>, kind: JoinKind) -> Self {
        self.join_with(right, Ok(JoinConstraint::Using(names(on))), kind)
    }

    pub fn cross_join(&self, right: &DataFrame) -> Self {
        self.join_with(right, Ok(JoinConstraint::None), JoinKind::Cross)
    }

    fn join_with(&self, right: &DataFrame, constraint: Result<JoinConstraint>, kind: JoinKind) -> Self {
        self.then(|left| {
            let join = Join { left, right: right.plan()?, kind, constraint: constraint?, lateral: false };
            Ok(PlanKind::Join(Box::new(join)))
        })
    }

    pub fn group_by(&self, keys: impl IntoIterator<Item = impl IntoColumn>) -> GroupedData {
        GroupedData::by(self, expressions(keys))
    }

    pub fn rollup(&self, keys: impl IntoIterator<Item = impl IntoColumn>) -> GroupedData {
        self.group_by(keys).rollup()
    }

    pub fn cube(&self, keys: impl IntoIterator<Item = impl IntoColumn>) -> GroupedData {
        self.group_by(keys).cube()
    }

    /// Aggregates all rows into one.
    pub fn agg(&self, aggregates: impl IntoIterator<Item = Column>) -> Self {
        GroupedData::by(self, Ok(Vec::new())).agg(aggregates)
    }

    /// Turns the `values` columns into rows of a name and a value.
    pub fn unpivot(
        &self,
        ids: impl IntoIterator<Item = impl IntoColumn>,
        values: impl IntoIterator<Item = impl IntoColumn>,
        name_column: &str,
        value_column: &str,
    ) -> Self {
        self.then(|input| {
            Ok(PlanKind::Unpivot(Box::new(Unpivot {
                input,
                ids: Some(expressions(ids)?),
                groups: expressions(values)?.into_iter().map(|value| (vec![value], None)).collect(),
                name_column: name_column.into(),
                value_columns: vec![value_column.into()],
                include_nulls: true,
            })))
        })
    }

    pub fn sort(&self, keys: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        self.then(|input| Ok(PlanKind::Sort { input, keys: sort_keys(keys)?, global: true }))
    }

    pub fn sort_within_partitions(&self, keys: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        self.then(|input| Ok(PlanKind::Sort { input, keys: sort_keys(keys)?, global: false }))
    }

    pub fn limit(&self, rows: usize) -> Self {
        self.then(|input| Ok(PlanKind::Limit { input, count: row_count(rows)? }))
    }

    pub fn offset(&self, rows: usize) -> Self {
        self.then(|input| Ok(PlanKind::Offset { input, count: row_count(rows)? }))
    }

    pub fn distinct(&self) -> Self {
        self.then(|input| Ok(PlanKind::Distinct { input, on: Vec::new() })).deduplicating()
    }

    /// Keeps one row for each value of `columns`.
    pub fn drop_duplicates(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.then(|input| Ok(PlanKind::Distinct { input, on: names(columns) })).deduplicating()
    }

    /// Matches columns by position, and keeps duplicates.
    pub fn union(&self, other: &DataFrame) -> Self {
        self.set_operation(SetOperator::Union, true, other)
    }

    /// With `allow_missing`, a column that one side lacks is NULL there.
    pub fn union_by_name(&self, other: &DataFrame, allow_missing: bool) -> Self {
        self.then(|left| Ok(PlanKind::UnionByName { left, right: other.plan()?, allow_missing }))
    }

    pub fn intersect(&self, other: &DataFrame) -> Self {
        self.set_operation(SetOperator::Intersect, false, other)
    }

    pub fn intersect_all(&self, other: &DataFrame) -> Self {
        self.set_operation(SetOperator::Intersect, true, other)
    }

    pub fn except(&self, other: &DataFrame) -> Self {
        self.set_operation(SetOperator::Except, false, other)
    }

    pub fn except_all(&self, other: &DataFrame) -> Self {
        self.set_operation(SetOperator::Except, true, other)
    }

    fn set_operation(&self, operator: SetOperator, all: bool, other: &DataFrame) -> Self {
        self.then(|left| Ok(PlanKind::SetOperation { operator, all, left, right: other.plan()? }))
    }

    /// Keeps each row with the probability `fraction`.
    pub fn sample(&self, fraction: f64, seed: Option<i64>) -> Self {
        self.then(|input| {
            if !(0.0..=1.0).contains(&fraction) {
                bail!("INVALID_FRACTION_VALUE", "The sampling fraction must be from 0 to 1, but is {fraction}.");
            }
            Ok(PlanKind::Sample { input, lower: 0.0, upper: fraction, seed })
        })
    }

    pub fn repartition(&self, partitions: usize) -> Self {
        self.partitioned(partitions, Ok(Partitioning::RoundRobin))
    }

    pub fn repartition_by(&self, partitions: usize, keys: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        self.partitioned(partitions, expressions(keys).map(Partitioning::Hash))
    }

    pub fn repartition_by_range(&self, partitions: usize, keys: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        self.partitioned(partitions, sort_keys(keys).map(Partitioning::Range))
    }

    pub fn coalesce(&self, partitions: usize) -> Self {
        self.partitioned(partitions, Ok(Partitioning::Coalesce))
    }

    fn partitioned(&self, partitions: usize, how: Result<Partitioning>) -> Self {
        self.then(|input| {
            if partitions == 0 {
                bail!("INVALID_PARAMETER_VALUE", "The number of partitions must be above zero.");
            }
            Ok(PlanKind::Repartition { input, partitions: Some(partitions), how: how? })
        })
    }

    pub fn hint(&self, name: &str, args: impl IntoIterator<Item = Column>) -> Self {
        self.then(|input| Ok(PlanKind::Hint { input, name: name.into(), args: expressions(args)? }))
    }

    /// Leaves out the rows with NULL in any of `columns`.
    pub fn drop_nulls(&self, columns: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        columns.into_iter().fold(self.clone(), |frame, column| frame.filter(column.into_column().is_not_null()))
    }

    /// The one value of this frame, as a subquery in another.
    pub fn scalar(&self) -> Column {
        Column::new(self.plan().map(|plan| ExprKind::ScalarSubquery(plan).into()))
    }

    /// Whether this frame has a row, as a subquery in another.
    pub fn exists(&self) -> Column {
        Column::new(self.plan().map(|plan| ExprKind::Exists(plan).into()))
    }
}

fn row_count(rows: usize) -> Result<Expr> {
    let Ok(count) = i32::try_from(rows) else {
        bail!("INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE", "A limit or offset must fit an int, but is {rows}.")
    };
    Ok(Expr::int(count))
}
