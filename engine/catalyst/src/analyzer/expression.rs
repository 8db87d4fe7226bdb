//! Types the expressions of one clause.

use std::rc::Rc;

use sinter_core::{DataType, Error, HashMap, Result, Scalar, bail, error, with_stack};
use sinter_functions::{Attribute, Expr, cast, collection, literal};

use super::Analyzer;
use super::column::Names;
use super::grouping::Aggregates;
use super::scope::Scope;
use super::subquery::{Polarity, Signature};
use crate::ast::print::{Printed, Spellings, SqlType};
use crate::ast::{self, ExprKind, Name, Temporal};

/// Where an expression stands, which decides what it may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    Select,
    /// `|> EXTEND` and `|> SET`
    Pipe,
    Where,
    Join,
    GroupBy,
    Having,
    Qualify,
    OrderBy,
    /// Anywhere that takes only row-by-row expressions. The text names it in messages.
    Other(&'static str),
}

/// The innermost call around an expression that restricts it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    Nothing,
    Aggregate,
    AggregateFilter,
    Window,
}

pub(super) struct Resolver<'r, 'a> {
    pub analyzer: &'r mut Analyzer<'a>,
    pub names: Names,
    pub clause: Clause,
    pub within: Within,
    pub aggregates: Aggregates,
    /// The select list's aliases so far.
    pub lateral_aliases: Scope,
    /// Of the enclosing lambdas, the innermost last.
    pub parameters: Vec<Attribute>,
    /// Present while an expression's name is being made.
    pub spellings: Option<Spellings>,
    pub seen: Seen,
    pub polarity: Polarity,
    /// By its query's identity and its operands, each subquery that may turn out to be a grouping key, or is one.
    pub subqueries: HashMap<Signature, (Expr, Clause)>,
}

/// Counts of what the expressions so far have held.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub local_columns: usize,
    pub outer_columns: usize,
    pub columns_below: usize,
    pub aggregates: usize,
    pub windows: usize,
}

impl<'a> Analyzer<'a> {
    pub(super) fn resolver(&mut self, scope: &Rc<Scope>, clause: Clause) -> Resolver<'_, 'a> {
        Resolver {
            analyzer: self,
            names: Names::of(scope),
            clause,
            within: Within::Nothing,
            aggregates: Aggregates::default(),
            lateral_aliases: Scope::default(),
            parameters: Vec::new(),
            spellings: None,
            seen: Seen::default(),
            polarity: Polarity::Positive,
            subqueries: HashMap::default(),
        }
    }
}

impl Resolver<'_, '_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match expr.kind() {
            ExprKind::Literal(value, data_type) => self.literal(expr, Expr::literal(value.clone(), data_type.clone())),
            ExprKind::Column(path) => self.column(expr, path),
            kind => {
                let own = self.polarity;
                self.polarity = own.under(kind);
                let value = with_stack(|| self.compound(expr));
                self.polarity = own;
                value.and_then(|value| super::size::check_type(value.data_type()).map(|()| value))
            }
        }
        .map_err(|error| error.at(expr.span()))
    }

    pub fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn compound(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let context = self.analyzer.context;
        match expr.kind() {
            ExprKind::Literal(..) | ExprKind::Column(_) => self.expr(expr),
            ExprKind::Temporal(temporal) => {
                let value = match temporal {
                    Temporal::Typed(data_type, text) => literal::typed(context, data_type, text),
                    Temporal::LocalTimestamp(text) => literal::local_timestamp(context, text),
                    Temporal::IntervalText(text) => literal::interval_text(text),
                    Temporal::IntervalUnits(parts) => literal::interval_units(parts),
                    Temporal::IntervalRange(text, first, last) => literal::interval_range(text, first, last),
                };
                self.literal(expr, value?)
            }
            ExprKind::FrameColumn(frame, path) => self.frame_column(frame, path),
            ExprKind::Position(place) => Ok(self.position(*place)?.attribute.expr()),
            ExprKind::Call(call) => self.call(expr, call),
            ExprKind::Cast { value, to, is_try: false } => cast::cast(context, self.expr(value)?, to),
            ExprKind::Cast { value, to, is_try: true } => cast::try_cast(context, self.expr(value)?, to),
            ExprKind::Extract { base, key } if self.clause == Clause::OrderBy => {
                self.or_shadowed(|this| this.extract(expr, base, key))
            }
            ExprKind::Extract { base, key } => self.extract(expr, base, key),
            ExprKind::UpdateField { base, field, value } => {
                let base = self.expr(base)?;
                let value = value.as_ref().map(|value| self.expr(value)).transpose()?;
                self.analyzer.update_field(base, field, value)
            }
            ExprKind::Row(values) => self.row(expr, values),
            ExprKind::Alias(value, _) => self.expr(value),
            ExprKind::ScalarSubquery(query) => {
                self.once((query.identity(), None), |this| this.scalar_subquery(expr, query))
            }
            ExprKind::Exists(query) => self.once((query.identity(), Some(Vec::new())), |this| this.exists(expr, query)),
            ExprKind::InSubquery(values, query) => {
                let operands = self.exprs(values)?;
                self.once((query.identity(), Some(operands.clone())), |this| {
                    this.in_subquery(expr, values, operands, query)
                })
            }
            ExprKind::Star(_) => bail!("INVALID_USAGE_OF_STAR_OR_REGEX", "Invalid usage of '*' in this expression."),
            ExprKind::NamedArgument(name, _) => {
                bail!("NAMED_PARAMETERS_NOT_SUPPORTED", "This function takes no named argument such as `{name}`.")
            }
            ExprKind::Lambda(..) => bail!(
                "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION",
                "A lambda function can only be an argument of a higher-order function."
            ),
        }
    }

    fn extract(&mut self, source: &ast::Expr, base: &ast::Expr, key: &ast::Expr) -> Result<Expr> {
        let (value, index) = (self.expr(base)?, self.expr(key)?);
        if self.spellings.is_some() && key.as_str().is_some() && has_fields(value.data_type()) {
            let text = format!("{}.{}", self.print(base), self.print(key));
            self.spell(source, || text);
        }
        collection::extract(value, index, self.analyzer.context)
    }

    fn literal(&mut self, source: &ast::Expr, value: Expr) -> Result<Expr> {
        if self.spellings.is_some() {
            let prints_itself = matches!(source.kind(), ExprKind::Literal(Scalar::Null | Scalar::Bytes(_), _))
                || value.data_type().is_integral();
            if let Some(scalar) = value.as_literal().filter(|_| !prints_itself) {
                let zone = &self.analyzer.context.settings.time_zone;
                self.spell(source, || literal::sql(scalar, value.data_type(), zone));
            }
        }
        Ok(value)
    }

    /// A boolean. `mismatch` is the condition of the error for any other type.
    pub fn condition(&mut self, expr: &ast::Expr, mismatch: &'static str) -> Result<Expr> {
        self.polarity = Polarity::Condition;
        let value = self.expr(expr)?;
        self.polarity = Polarity::Positive;
        match value.data_type() {
            DataType::Boolean => Ok(value),
            _ if self.clause == Clause::Having => cast::cast(self.analyzer.context, value, &DataType::Boolean),
            other => Err(error!(mismatch, "The condition \"{expr}\" is of type \"{}\", not BOOLEAN.", SqlType(other))),
        }
        .map_err(|error| error.at(expr.span()))
    }

    /// Resolves `expr` with `resolve`, and returns the name that Spark would give it too.
    pub fn naming<T>(&mut self, expr: &ast::Expr, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Name)> {
        let saved = self.spellings.replace(Spellings::default());
        let named = resolve(self).map(|value| (value, self.print(expr).into()));
        self.spellings = saved;
        named
    }

    /// While a name is being made, has `expr` shown in it as `text`.
    pub fn spell(&mut self, expr: &ast::Expr, text: impl FnOnce() -> String) {
        if let Some(spellings) = &mut self.spellings {
            spellings.insert(expr.identity(), ast::Expr::column(text()));
        }
    }

    pub fn print(&self, expr: &ast::Expr) -> String {
        Printed(expr, self.spellings.as_ref().unwrap_or(&Spellings::default())).to_string()
    }

    pub fn inside<T>(&mut self, within: Within, body: impl FnOnce(&mut Self) -> T) -> T {
        let saved = std::mem::replace(&mut self.within, within);
        let result = body(self);
        self.within = saved;
        result
    }

    /// The error for an expression that this clause has no room for.
    pub fn misplaced(&self, expr: &ast::Expr) -> Error {
        let place = match self.clause {
            Clause::Select | Clause::Pipe => "the select list",
            Clause::Where => "WHERE",
            Clause::Join => "a join's condition",
            Clause::GroupBy => "GROUP BY",
            Clause::Having => "HAVING",
            Clause::Qualify => "QUALIFY",
            Clause::OrderBy => "ORDER BY",
            Clause::Other(place) => place,
        };
        error!("UNSUPPORTED_EXPR_FOR_OPERATOR", "\"{expr}\" is not allowed in {place}.")
    }
}

/// Whether a name after a dot picks a field, as opposed to a map's value.
pub(super) fn has_fields(data_type: &DataType) -> bool {
    match data_type {
        DataType::Array(element, _) => matches!(**element, DataType::Struct(_)),
        other => matches!(other, DataType::Struct(_)),
    }
}
