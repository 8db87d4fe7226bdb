//! Window specifications for [`Column::over`](crate::Column::over).

use sinter_catalyst::ast::{Bound, Frame, WindowSpec};
use sinter_core::Result;

use crate::column::{expressions, sort_keys};
use crate::{Column, IntoColumn};

#[derive(Clone, Default)]
pub struct Window {
    partition_by: Vec<Column>,
    order_by: Vec<Column>,
    /// Whether the frame counts rows, and its two ends.
    frame: Option<(bool, i64, i64)>,
}

impl Window {
    pub const UNBOUNDED_PRECEDING: i64 = i64::MIN;
    pub const CURRENT_ROW: i64 = 0;
    pub const UNBOUNDED_FOLLOWING: i64 = i64::MAX;

    /// A window over all rows.
    pub fn new() -> Self {
        Self::default()
    }

    pub fn partition_by(self, columns: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        Self { partition_by: columns.into_iter().map(IntoColumn::into_column).collect(), ..self }
    }

    pub fn order_by(self, columns: impl IntoIterator<Item = impl IntoColumn>) -> Self {
        Self { order_by: columns.into_iter().map(IntoColumn::into_column).collect(), ..self }
    }

    /// Both ends are included, and count from the current row.
    pub fn rows_between(self, start: i64, end: i64) -> Self {
        Self { frame: Some((true, start, end)), ..self }
    }

    /// Both ends are included, and count from the current row's sort key.
    pub fn range_between(self, start: i64, end: i64) -> Self {
        Self { frame: Some((false, start, end)), ..self }
    }

    pub(crate) fn spec(&self) -> Result<WindowSpec> {
        let frame = self.frame.map(|(rows, start, end)| Ok(Frame { rows, start: bound(start)?, end: bound(end)? }));
        Ok(WindowSpec {
            partition_by: expressions(self.partition_by.clone())?,
            order_by: sort_keys(self.order_by.clone())?,
            frame: frame.transpose()?,
        })
    }
}

pub(crate) fn bound(offset: i64) -> Result<Bound> {
    Ok(match offset {
        Window::UNBOUNDED_PRECEDING => Bound::UnboundedPreceding,
        Window::CURRENT_ROW => Bound::CurrentRow,
        Window::UNBOUNDED_FOLLOWING => Bound::UnboundedFollowing,
        _ => Bound::Following(i32::try_from(offset).map_or(Column::from(offset), Column::from).into_expr()?),
    })
}
