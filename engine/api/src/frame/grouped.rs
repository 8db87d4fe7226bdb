//! Aggregation by groups.

use sinter_catalyst::ast::{Expr, ExprKind, Grouping, GroupingItem, Pivot, Plan, PlanKind, Select};
use sinter_core::{Error, Result};

use super::DataFrame;
use crate::column::expressions;
use crate::{Column, IntoColumn};

/// A frame with its grouping keys, waiting for aggregates.
#[derive(Clone)]
pub struct GroupedData {
    input: DataFrame,
    keys: Result<Vec<Expr>>,
    /// Makes a rollup or a cube of the keys.
    sets: Option<Sets>,
    pivot: Option<(Column, Vec<Column>)>,
}

type Sets = fn(Vec<Vec<Expr>>) -> GroupingItem;

impl GroupedData {
    pub(super) fn by(input: &DataFrame, keys: Result<Vec<Expr>>) -> Self {
        Self { input: input.clone(), keys, sets: None, pivot: None }
    }

    pub(super) fn rollup(self) -> Self {
        Self { sets: Some(GroupingItem::Rollup), ..self }
    }

    pub(super) fn cube(self) -> Self {
        Self { sets: Some(GroupingItem::Cube), ..self }
    }

    /// Gives each of `values` its own column of each aggregate.
    pub fn pivot(self, column: impl IntoColumn, values: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        Self { pivot: Some((column.into_column(), values.into_iter().map(Into::into).collect())), ..self }
    }

    /// The keys, and then the aggregates.
    pub fn agg(self, aggregates: impl IntoIterator<Item = Column>) -> DataFrame {
        self.input.then(|input| -> Result<Plan> {
            let (keys, aggregates) = (self.keys?, expressions(aggregates)?);
            if let Some((column, values)) = self.pivot {
                if self.sets.is_some() {
                    return Err(Error::unsupported("a pivot of a rollup or cube"));
                }
                let (column, values) = (column.into_expr()?, expressions(values)?);
                let pivot = Pivot { input, group_by: Some(keys), column, values, aggregates };
                return Ok(PlanKind::Pivot(Box::new(pivot)).into());
            }
            let bare_keys = keys.iter().map(|key| match key.kind() {
                ExprKind::Alias(value, _) => value.clone(),
                _ => key.clone(),
            });
            let items = match self.sets {
                Some(sets) => vec![sets(bare_keys.map(|key| vec![key]).collect())],
                None => bare_keys.map(GroupingItem::Key).collect(),
            };
            let select = Select::new(input, [keys, aggregates].concat());
            Ok(Select { grouping: Some(Grouping::By(items)), ..select }.into())
        })
    }

    pub fn count(self) -> DataFrame {
        self.agg([Column::call("count", [1]).alias("count")])
    }
}
