//! Unresolved expressions.

use std::mem;
use std::sync::Arc;

use sinter_core::{DataType, Scalar, Span, with_stack};

use super::{Name, Path, Plan};

#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    span: Span,
}

impl Drop for Node {
    fn drop(&mut self) {
        if !matches!(self.kind, ExprKind::Literal(..) | ExprKind::Column(_)) {
            with_stack(|| drop(mem::replace(&mut self.kind, ExprKind::Position(0))));
        }
    }
}

#[derive(Clone)]
pub enum ExprKind {
    Literal(Scalar, DataType),
    /// A literal whose text the function library reads, since its value may depend on the session.
    Temporal(Temporal),
    /// Qualifiers, a column and struct fields, told apart by the analyzer.
    Column(Path),
    /// A name looked up in the output of one frame, as in `people.col("id")`. The frame is known by its identity, so
    /// it must be a clone of a [`Plan`] below the operator that uses the column.
    FrameColumn(Plan, Path),
    /// The input's column at this place, counted from one.
    Position(i64),
    Star(Box<Star>),
    /// A function, or an operator under the name that Spark's registry gives it: `+`, `-` (unary too), `and`, `not`, `=`,
    /// `<=>`, `isnull`, `like`, `in`, `between`, and `when` with conditions and values in turn, then perhaps a default.
    Call(Box<Call>),
    Cast {
        value: Expr,
        to: DataType,
        is_try: bool,
    },
    /// A struct's field, an array's element or a map's value: `base[key]` or `base.key`.
    Extract {
        base: Expr,
        key: Expr,
    },
    /// Replaces or adds a struct's field, or drops it if there is no value.
    UpdateField {
        base: Expr,
        field: Path,
        value: Option<Expr>,
    },
    /// A parenthesized list, which is a struct unless it stands where a row is wanted.
    Row(Vec<Expr>),
    /// Only a generator takes several names.
    Alias(Expr, Vec<Name>),
    /// `name => value`
    NamedArgument(Name, Expr),
    Lambda(Vec<Name>, Expr),
    ScalarSubquery(Plan),
    Exists(Plan),
    InSubquery(Vec<Expr>, Plan),
}

#[derive(Clone)]
pub enum Temporal {
    /// `DATE '…'`, `TIMESTAMP '…'` or `TIMESTAMP_NTZ '…'`.
    Typed(DataType, String),
    /// `TIMESTAMP_LTZ '…'`
    LocalTimestamp(String),
    /// `INTERVAL '1 year 2 months'`
    IntervalText(String),
    /// `INTERVAL 1 YEAR '2' MONTHS`: each signed value with its unit, in lower case and singular.
    IntervalUnits(Vec<(String, String)>),
    /// `INTERVAL -'1-2' YEAR TO MONTH`: the text with the outer sign folded in, and the two units.
    IntervalRange(String, String, String),
}

#[derive(Clone, Default)]
pub struct Star {
    /// The table or struct before `.*`; empty for a bare star.
    pub target: Path,
    /// For `frame.col("*")`.
    pub frame: Option<Plan>,
    pub except: Vec<Path>,
}

#[derive(Clone, Default)]
pub struct Call {
    /// In lower case.
    pub name: Name,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    /// `IGNORE NULLS` or `RESPECT NULLS`.
    pub ignore_nulls: Option<bool>,
    pub within_group: Vec<SortKey>,
    pub over: Option<Window>,
    /// The function itself, if it is the host's and has no name in the catalog.
    pub user: Option<Arc<dyn crate::analyzer::UserFunction>>,
}

#[derive(Clone)]
pub enum Window {
    Named(Name),
    Spec(Arc<WindowSpec>),
}

#[derive(Clone, Default)]
pub struct WindowSpec {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Clone)]
pub struct Frame {
    /// `ROWS`, as opposed to `RANGE`.
    pub rows: bool,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone)]
pub enum Bound {
    UnboundedPreceding,
    Preceding(Expr),
    CurrentRow,
    /// The offset may be negative.
    Following(Expr),
    UnboundedFollowing,
}

#[derive(Clone)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    /// With NULL as the least value.
    pub fn new(expr: Expr, descending: bool) -> Self {
        Self { expr, descending, nulls_first: !descending }
    }
}

impl From<ExprKind> for Expr {
    fn from(kind: ExprKind) -> Self {
        Self::new(kind, Span::default())
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self(Arc::new(Node { kind, span }))
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    /// The same for all clones of an expression, and for no other while one of them lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The column of exactly this name, dots and all.
    pub fn column(name: impl Into<Name>) -> Self {
        ExprKind::Column(vec![name.into()]).into()
    }

    pub fn star() -> Self {
        ExprKind::Star(Box::default()).into()
    }

    pub fn int(value: i32) -> Self {
        ExprKind::Literal(Scalar::Int(value.into()), DataType::Int).into()
    }

    pub fn string(text: &str) -> Self {
        ExprKind::Literal(Scalar::Bytes(text.as_bytes().into()), DataType::String).into()
    }

    /// `name` must be in lower case.
    pub fn call(name: &str, args: Vec<Expr>) -> Self {
        ExprKind::call(name, args).into()
    }

    pub fn alias(self, name: impl Into<Name>) -> Self {
        let span = self.span();
        Self::new(ExprKind::Alias(self, vec![name.into()]), span)
    }

    pub fn unaliased(&self) -> &Expr {
        let mut expr = self;
        while let ExprKind::Alias(inner, _) = expr.kind() {
            expr = inner;
        }
        expr
    }

    /// The text of a string literal.
    pub fn as_str(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::Literal(Scalar::Bytes(bytes), DataType::String) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// Whether this expression or a part of it passes `test`. Subqueries' plans are not entered.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        if test(self) {
            return true;
        }
        let mut visit = |part: &Expr| with_stack(|| part.any(test));
        match self.kind() {
            ExprKind::Call(call) => {
                let spec = match &call.over {
                    Some(Window::Spec(spec)) => Some(spec),
                    _ => None,
                };
                let keys = call.within_group.iter().chain(spec.iter().flat_map(|spec| &spec.order_by));
                let partitions = spec.iter().flat_map(|spec| &spec.partition_by);
                call.args.iter().chain(&call.filter).chain(partitions).chain(keys.map(|key| &key.expr)).any(visit)
            }
            ExprKind::Cast { value, .. }
            | ExprKind::Alias(value, _)
            | ExprKind::NamedArgument(_, value)
            | ExprKind::Lambda(_, value) => visit(value),
            ExprKind::Extract { base, key } => visit(base) || visit(key),
            ExprKind::UpdateField { base, value, .. } => visit(base) || value.iter().any(visit),
            ExprKind::Row(values) | ExprKind::InSubquery(values, _) => values.iter().any(visit),
            _ => false,
        }
    }
}

impl ExprKind {
    pub fn call(name: &str, args: Vec<Expr>) -> Self {
        Self::Call(Box::new(Call { name: name.into(), args, ..Call::default() }))
    }
}
