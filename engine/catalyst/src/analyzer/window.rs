//! Calls with an `OVER` clause.

use std::sync::Arc;

use sinter_core::{DataType, DayTimeField, Result, Scalar, bail, error};
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::registry::{Accumulate, Over, Resolver as Kind};
use sinter_functions::{Attribute, Expr, cast, evaluate};

use super::call::Function;
use super::deferred::Deferred;
use super::expression::{Clause, Resolver, Within};

use crate::ast::print::SqlType;
use crate::ast::{self, Call, ExprKind, Frame, Window, WindowSpec};
use crate::logical::{Bound, Operator, SortKey, WindowCall};

impl Resolver<'_, '_> {
    pub fn window(&mut self, source: &ast::Expr, call: &Call, function: Function, window: &Window) -> Result<Expr> {
        self.check_place(source)?;
        let spec = self.specification(window)?;
        if call.distinct {
            bail!("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", "The window function \"{source}\" cannot be DISTINCT.");
        }
        let (typed, filter, partition, order) = self.inside(Within::Window, |this| {
            let (typed, filter) = (this.typed_call(source, call, function)?, this.aggregate_filter(call)?);
            let partition = this.exprs(&spec.partition_by)?;
            let order = spec.order_by.iter().map(|key| this.sort_key(key)).collect::<Result<Vec<_>>>()?;
            Result::<_>::Ok((typed, filter, partition, order))
        })?;
        if let Some((_, key)) =
            partition.iter().zip(&spec.partition_by).find(|(key, _)| !key.data_type().is_orderable())
        {
            bail!(
                "EXPRESSION_TYPE_IS_NOT_ORDERABLE",
                "A window cannot be partitioned by \"{key}\", which has no order."
            );
        }
        let frame = frame_of(call, &spec, matches!(function.1.resolver, Kind::Window(_)))?;
        let (start, end) = match &*call.name {
            "lead" | "lag" => (Bound::Unbounded, Bound::Unbounded),
            _ => self.bounds(&frame, &order)?,
        };
        if self.spellings.is_some() {
            self.spell_window(source, call, &spec, frame, &typed.args);
        }
        self.seen.windows += 1;
        let mut window = Windowed { deferred: &mut self.analyzer.deferred, partition, order, filter, start, end };
        match function.1.resolver {
            Kind::Aggregate(resolve) => resolve(typed, &mut window),
            Kind::Window(resolve) => resolve(typed, &mut window),
            _ => Err(self.misplaced(source)),
        }
    }

    fn check_place(&self, source: &ast::Expr) -> Result<()> {
        match (self.within, self.clause) {
            (Within::AggregateFilter, _) => {
                bail!("INVALID_AGGREGATE_FILTER.CONTAINS_WINDOW_FUNCTION", "A FILTER condition holds \"{source}\".")
            }
            (Within::Aggregate, _) => {
                bail!(
                    "_LEGACY_ERROR_TEMP_1033",
                    "A window function cannot be in an aggregate's argument. Use a subquery."
                )
            }
            (_, Clause::Where | Clause::Having) => {
                bail!(
                    "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE",
                    "WHERE and HAVING cannot hold \"{source}\". Use QUALIFY."
                )
            }
            (_, Clause::Select | Clause::Pipe | Clause::Qualify) => Ok(()),
            _ => Err(self.misplaced(source)),
        }
    }

    fn specification(&self, window: &Window) -> Result<Arc<WindowSpec>> {
        let name = match window {
            Window::Spec(spec) => return Ok(Arc::clone(spec)),
            Window::Named(name) => name,
        };
        let found = self.analyzer.surroundings.windows.iter().rfind(|(own, _)| own == name);
        let missing = || error!("MISSING_WINDOW_SPECIFICATION", "No WINDOW clause defines the window `{name}`.");
        found.map(|(_, spec)| Arc::clone(spec)).ok_or_else(missing)
    }

    /// A name shows the frame that applies, whether or not it was written.
    fn spell_window(&mut self, source: &ast::Expr, call: &Call, spec: &WindowSpec, mut frame: Frame, args: &[Expr]) {
        if let name @ ("lead" | "lag") = &*call.name {
            let rows =
                args.get(1).filter(|rows| rows.is_constant()).map_or(Ok(Scalar::Int(1)), evaluate).map_or(0, |rows| {
                    match rows {
                        Scalar::Int(rows) => rows,
                        _ => 0,
                    }
                });
            let rows = ast::Expr::column(if name == "lag" { rows.wrapping_neg() } else { rows }.to_string());
            frame = Frame { rows: true, start: ast::Bound::Following(rows.clone()), end: ast::Bound::Following(rows) };
        }
        for bound in [&mut frame.start, &mut frame.end] {
            // Spark keeps the sign of an offset that it has to cast to the type of the key.
            if let ast::Bound::Preceding(offset) = bound
                && !frame.rows
                && self.is_cast_offset(spec, offset)
            {
                *bound = ast::Bound::Following(ast::Expr::call("-", vec![offset.clone()]));
            }
        }
        let over = Some(Window::Spec(Arc::new(WindowSpec { frame: Some(frame), ..spec.clone() })));
        if let Some(spellings) = &mut self.spellings {
            spellings.insert(source.identity(), ExprKind::Call(Box::new(Call { over, ..call.clone() })).into());
        }
    }

    fn is_cast_offset(&mut self, spec: &WindowSpec, offset: &ast::Expr) -> bool {
        let Ok((key, offset)) = self.expr(&spec.order_by[0].expr).and_then(|key| Ok((key, self.expr(offset)?))) else {
            return false;
        };
        key.data_type().is_numeric() && key.data_type() != offset.data_type()
    }

    fn bounds(&mut self, frame: &Frame, order: &[SortKey]) -> Result<(Bound, Bound)> {
        use ast::Bound::{CurrentRow, Following, Preceding, UnboundedFollowing, UnboundedPreceding};
        if matches!(frame.start, UnboundedFollowing) || matches!(frame.end, UnboundedPreceding) {
            let condition = "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND";
            bail!(condition, "A frame cannot start at UNBOUNDED FOLLOWING or end at UNBOUNDED PRECEDING.");
        }
        let mut offsets = Vec::new();
        let mut resolve = |bound: &ast::Bound| {
            let (offset, precedes) = match bound {
                UnboundedPreceding | UnboundedFollowing => return Ok(Bound::Unbounded),
                _ if !frame.rows && order.is_empty() => {
                    bail!("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", "A bounded RANGE frame needs an ORDER BY.")
                }
                CurrentRow => return Ok(if frame.rows { Bound::Rows(0) } else { Bound::Peers }),
                Preceding(offset) => (self.expr(offset)?, true),
                Following(offset) => (self.expr(offset)?, false),
            };
            if !offset.is_constant() {
                bail!("INVALID_SQL_SYNTAX.INVALID_WINDOW_FRAME_BOUND", "A frame's offset must be constant.");
            }
            let (bound, offset) = if frame.rows {
                (row_bound(&offset, precedes)?, offset)
            } else {
                self.range_bound(order, offset, precedes)?
            };
            offsets.push(if precedes { self.analyzer.apply("-", vec![offset])? } else { offset });
            Ok(bound)
        };
        let bounds = (resolve(&frame.start)?, resolve(&frame.end)?);
        if offsets.len() == 2 && evaluate(&self.analyzer.apply(">", offsets)?)? == Scalar::Int(1) {
            let condition = "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON";
            bail!(condition, "A frame's lower bound must not exceed its upper bound.");
        }
        Ok(bounds)
    }

    /// The bound, and its offset in the type that is added to the key.
    fn range_bound(&self, order: &[SortKey], offset: Expr, precedes: bool) -> Result<(Bound, Expr)> {
        use DataType::{CalendarInterval, Date, DayTimeInterval, Int, Timestamp, TimestampNtz, YearMonthInterval};
        let [key] = order else {
            bail!("DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER", "A RANGE frame with an offset needs one ORDER BY key.");
        };
        let (context, key_type) = (self.analyzer.context, key.expr.data_type());
        let offset = match (key_type, offset.data_type()) {
            (Date, Int | YearMonthInterval(..) | DayTimeInterval(DayTimeField::Day, DayTimeField::Day))
            | (Timestamp | TimestampNtz, YearMonthInterval(..) | DayTimeInterval(..) | CalendarInterval) => offset,
            (YearMonthInterval(..), YearMonthInterval(..)) | (DayTimeInterval(..), DayTimeInterval(..)) => offset,
            (_, own)
                if (key_type.is_numeric() || matches!(key_type, YearMonthInterval(..) | DayTimeInterval(..)))
                    && (own.is_numeric() || matches!(own, DataType::String | DataType::Null)) =>
            {
                cast::cast(context, offset, key_type)?
            }
            (_, own) => {
                let (condition, key, own) =
                    ("DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE", SqlType(key_type), SqlType(own));
                bail!(condition, "A RANGE frame over \"{key}\" cannot have an offset of type \"{own}\".");
            }
        };
        let operator = if precedes == key.descending { "+" } else { "-" };
        let value = self.analyzer.apply(operator, vec![key.expr.clone(), offset.clone()])?;
        let value = match (value.data_type(), key_type) {
            (DataType::Decimal(_, own), DataType::Decimal(_, scale)) if own == scale => value,
            (YearMonthInterval(..) | DayTimeInterval(..), _) => value,
            _ => self.analyzer.coerce(value, key_type)?,
        };
        Ok((Bound::Value(value), offset))
    }
}

fn row_bound(offset: &Expr, precedes: bool) -> Result<Bound> {
    match evaluate(offset)? {
        Scalar::Int(rows) if *offset.data_type() == DataType::Int => {
            Ok(Bound::Rows(if precedes { -rows } else { rows }))
        }
        _ => bail!("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", "A ROWS frame's offset must be an INT."),
    }
}

/// The frame that was written, or else the function's own, or else the default.
fn frame_of(call: &Call, spec: &WindowSpec, is_window_function: bool) -> Result<Frame> {
    use ast::Bound::{CurrentRow, UnboundedFollowing, UnboundedPreceding};
    let (name, is_ordered) = (&*call.name, !spec.order_by.is_empty());
    if is_window_function && !is_ordered {
        bail!("WINDOW_FUNCTION_FRAME_NOT_ORDERED", "The window of `{name}` needs an ORDER BY.");
    }
    let running = |rows| Frame { rows, start: UnboundedPreceding, end: CurrentRow };
    if is_window_function && name != "nth_value" {
        let own = running(name != "cume_dist");
        let is_own = |frame: &Frame| matches!(frame, Frame { start: UnboundedPreceding, end: CurrentRow, rows } if *rows == own.rows);
        if spec.frame.as_ref().is_some_and(|frame| !is_own(frame) || matches!(name, "lead" | "lag")) {
            bail!("WINDOW_FUNCTION_AND_FRAME_MISMATCH", "`{name}` has a frame of its own, and takes no other.");
        }
        return Ok(own);
    }
    let whole = Frame { rows: true, start: UnboundedPreceding, end: UnboundedFollowing };
    let frame = spec.frame.clone().unwrap_or(if is_ordered { running(false) } else { whole });
    let is_whole = matches!((&frame.start, &frame.end), (UnboundedPreceding, UnboundedFollowing));
    let wants_whole = matches!(name, "percentile_cont" | "percentile_disc" | "median")
        || matches!(name, "listagg" | "string_agg") && !call.within_group.is_empty();
    if wants_whole && (is_ordered || !is_whole) {
        bail!("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", "The window of `{name}` can have no ORDER BY and no frame.");
    }
    Ok(frame)
}

struct Windowed<'a> {
    deferred: &'a mut Deferred,
    partition: Vec<Expr>,
    order: Vec<SortKey>,
    filter: Option<Expr>,
    start: Bound,
    end: Bound,
}

impl Windowed<'_> {
    fn add(&mut self, function: WindowFunction, args: Vec<Expr>) -> Vec<Expr> {
        let call = WindowCall { filter: self.filter.clone(), ..window_call(function, args, &self.start, &self.end) };
        let outputs = call.outputs.iter().map(Attribute::expr).collect();
        let (partition, order) = (self.partition.clone(), self.order.clone());
        self.deferred.add(Operator::Window { partition, order, calls: vec![call], limit: None });
        outputs
    }
}

pub(super) fn window_call(function: WindowFunction, args: Vec<Expr>, start: &Bound, end: &Bound) -> WindowCall {
    let output = |(data_type, nullable)| Attribute::fresh("window", data_type, nullable);
    let outputs = function.outputs(&args).into_iter().map(output).collect();
    WindowCall { function, args, filter: None, start: start.clone(), end: end.clone(), outputs }
}

impl Accumulate for Windowed<'_> {
    fn accumulate(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr> {
        self.add(WindowFunction::Accumulate(accumulator), args)
    }
}

impl Over for Windowed<'_> {
    fn over(&mut self, function: WindowFunction, args: Vec<Expr>) -> Expr {
        self.add(function, args).remove(0)
    }
}
