//! Reads the trees that Java's `Column` builds.

use std::sync::Arc;

use engine::{Column, DataFrame, host};
use sinter_catalyst::ast::{Bound, Call, Expr, ExprKind, Frame, Plan, SortKey, Star, Window, WindowSpec};
use sinter_catalyst::parser;
use sinter_core::nested::Struct;
use sinter_core::{Field, Result, bail};

use super::function;
use super::wire::{Reader, malformed};

impl Reader<'_> {
    pub fn plan(&mut self) -> Result<Plan> {
        host::plan(&*self.handle::<DataFrame>()?)
    }

    pub fn column(&mut self) -> Result<Column> {
        self.expr().map(host::column)
    }

    pub fn columns(&mut self) -> Result<Vec<Column>> {
        self.list(Self::column)
    }

    pub fn exprs(&mut self) -> Result<Vec<Expr>> {
        self.list(Self::expr)
    }

    pub fn sort_keys(&mut self) -> Result<Vec<SortKey>> {
        self.list(|keys| {
            keys.tuple(|key| Ok(SortKey { expr: key.expr()?, descending: key.flag()?, nulls_first: key.flag()? }))
        })
    }

    pub fn expr(&mut self) -> Result<Expr> {
        self.tuple(|parts| match parts.text()? {
            "name" => parser::parse_column_name(parts.text()?),
            "sql" => parser::parse_expression(parts.text()?),
            "over" => parts.over(),
            "outer" => parts.expr(),
            kind => parts.expr_kind(kind).map(Expr::from),
        })
    }

    fn expr_kind(&mut self, kind: &str) -> Result<ExprKind> {
        Ok(match kind {
            "literal" => {
                let fields = [Field::new("", self.data_type()?, true)];
                ExprKind::Literal(Struct::new(self.bytes()?, &fields).get(0).to_scalar(), fields[0].data_type.clone())
            }
            "member" => match (self.optional(Self::plan)?, parser::parse_column_name(self.text()?)?.kind().clone()) {
                (Some(frame), ExprKind::Column(path)) => ExprKind::FrameColumn(frame, path),
                (frame, ExprKind::Star(star)) => ExprKind::Star(Box::new(Star { frame, ..*star })),
                (_, other) => other,
            },
            "position" => ExprKind::Position(self.int()? + 1),
            "call" => {
                let (name, args, distinct) = (self.name()?, self.exprs()?, self.flag()?);
                let (ignore_nulls, user) = (self.optional(Self::flag)?, self.optional(function::read)?);
                ExprKind::Call(Box::new(Call { name, args, distinct, ignore_nulls, user, ..Call::default() }))
            }
            "cast" => ExprKind::Cast { value: self.expr()?, to: self.data_type()?, is_try: self.flag()? },
            "extract" => ExprKind::Extract { base: self.expr()?, key: self.expr()? },
            "update" => {
                let (base, field) = (self.expr()?, parser::parse_path(self.text()?)?);
                ExprKind::UpdateField { base, field, value: self.optional(Self::expr)? }
            }
            "alias" => ExprKind::Alias(self.expr()?, self.list(Self::name)?),
            "lambda" => ExprKind::Lambda(self.list(Self::name)?, self.expr()?),
            "scalar" => ExprKind::ScalarSubquery(self.plan()?),
            "exists" => ExprKind::Exists(self.plan()?),
            "in" => ExprKind::InSubquery(self.exprs()?, self.plan()?),
            _ => return Err(malformed()),
        })
    }

    fn over(&mut self) -> Result<Expr> {
        let ExprKind::Call(mut call) = self.expr()?.kind().clone() else {
            bail!("UNSUPPORTED_EXPR_FOR_WINDOW", "`over` applies only to an aggregate or a window function.")
        };
        let (partition_by, order_by) = (self.exprs()?, self.sort_keys()?);
        let ends = |ends: &mut Self| Ok(Frame { rows: ends.flag()?, start: ends.bound()?, end: ends.bound()? });
        let frame = self.optional(|frame| frame.tuple(ends))?;
        call.over = Some(Window::Spec(Arc::new(WindowSpec { partition_by, order_by, frame })));
        Ok(ExprKind::Call(call).into())
    }

    fn bound(&mut self) -> Result<Bound> {
        host::window_bound(self.int()?)
    }
}
