//! A function with its types already resolved, and how to run it.

use std::fmt;
use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::{DataType, Datum, KeepAlive, Range, Result};

use super::{Expr, Kind};
use crate::collection::reduce::Mapping;
use crate::emit::{Emitter, Native, Value};

pub(crate) type Inline = dyn Fn(&mut Emitter, &[Value]) -> Value + Send + Sync;
/// What a [stateful](Function::stateful) function runs on the rows of one partition.
pub type PerPartition = Box<dyn for<'a> FnMut(&'a Bump, &[Datum<'a>]) -> Result<Datum<'a>> + Send>;

/// Which rows a [stateful](Function::stateful) function is started on.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub partition: usize,
    /// How often a recursion has run its step before.
    pub round: usize,
}

#[derive(Clone)]
pub(crate) enum Body {
    Identity,
    Inline(Arc<Inline>),
    Native(Native),
    Stateful(Arc<dyn Fn(Position) -> PerPartition + Send + Sync>),
}

/// Unless told otherwise, a function is strict (NULL if any argument is, without running), may fail, and may return
/// NULL. Saying that it does neither makes for better plans and code.
///
/// Two calls are the same expression if their name, [detail](Self::detail), arguments and type are.
#[derive(Clone)]
pub struct Function {
    name: &'static str,
    detail: String,
    pub(crate) body: Body,
    pub(crate) strict: bool,
    pub(crate) can_fail: bool,
    pub(crate) may_be_null: bool,
    /// For schemas alone: the generated code does not look for a NULL that cannot come.
    pub(super) declared_nullable: bool,
    pub(crate) deterministic: bool,
    pub(crate) range: Range,
    pub(crate) mapping: Option<Arc<Mapping>>,
    costly: bool,
    batch_body: Option<KeepAlive>,
}

impl Function {
    fn new(name: &'static str, body: Body) -> Self {
        let detail = String::new();
        Self {
            name,
            detail,
            body,
            strict: true,
            can_fail: true,
            may_be_null: true,
            declared_nullable: false,
            deterministic: true,
            range: Range::ALL,
            mapping: None,
            costly: false,
            batch_body: None,
        }
    }

    /// Emits its own code. Strings arrive as bytes, never as codes.
    ///
    /// On numbers alone, the code also runs for rows that do not count (a NULL argument, an untaken branch), on
    /// arbitrary bits: [`Emitter::fail_if`] and [`Emitter::call_native`] skip those, and anything else that needs the
    /// ranges to be true, such as a table lookup or a loop, belongs in [`Emitter::if_present`].
    pub fn inline(name: &'static str, body: impl Fn(&mut Emitter, &[Value]) -> Value + Send + Sync + 'static) -> Self {
        Self::new(name, Body::Inline(Arc::new(body)))
    }

    /// Is called for each row. The result may borrow from the arguments or from the batch's arena.
    pub fn native(
        name: &'static str,
        body: impl for<'a> Fn(&'a Bump, &[Datum<'a>]) -> Result<Datum<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, Body::Native(Native::new(body)))
    }

    /// Is not deterministic. What `start` returns sees the rows of one partition.
    pub fn stateful(name: &'static str, start: impl Fn(Position) -> PerPartition + Send + Sync + 'static) -> Self {
        Self::new(name, Body::Stateful(Arc::new(start))).nondeterministic()
    }

    /// Changes only the type of its argument, and keeps equality and order: INT to BIGINT, or a decimal to more digits
    /// at the same scale. Filters, joins and estimates see through it.
    pub fn identity(name: &'static str) -> Self {
        Self::new(name, Body::Identity).total()
    }

    /// Whatever the body captured that its arguments and type do not show, such as a mode or a time zone.
    pub fn detail(mut self, detail: impl fmt::Display) -> Self {
        self.detail = detail.to_string();
        self
    }

    pub fn can_fail(mut self, can_fail: bool) -> Self {
        self.can_fail = can_fail;
        self
    }

    /// Whether the body itself may return NULL.
    pub fn may_be_null(mut self, may_be_null: bool) -> Self {
        self.may_be_null = may_be_null;
        self
    }

    /// The body neither fails nor returns NULL.
    pub fn total(self) -> Self {
        self.can_fail(false).may_be_null(false)
    }

    /// The body runs on NULL arguments too.
    pub fn sees_nulls(mut self) -> Self {
        self.strict = false;
        self
    }

    /// An inline function that costs as much as a call, such as one with a loop.
    pub fn costly(mut self) -> Self {
        self.costly = true;
        self
    }

    /// Gives a native function a second body, which the executor may call on whole batches.
    pub fn batched(mut self, body: KeepAlive) -> Self {
        self.batch_body = Some(body);
        self
    }

    pub fn batch_body(&self) -> Option<&KeepAlive> {
        self.batch_body.as_ref()
    }

    pub fn nondeterministic(mut self) -> Self {
        self.deterministic = false;
        self
    }

    /// Narrows the range of a native function's results, which is otherwise its type's.
    pub fn within(mut self, range: Range) -> Self {
        self.range = range;
        self
    }

    pub fn apply(self, args: Vec<Expr>, data_type: DataType) -> Expr {
        Expr::derive(Kind::Call(Arc::new(self)), args, data_type)
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn details(&self) -> &str {
        &self.detail
    }

    pub fn is_strict(&self) -> bool {
        self.strict
    }

    pub fn is_identity(&self) -> bool {
        matches!(self.body, Body::Identity)
    }

    pub(super) fn is_costly(&self) -> bool {
        self.costly || matches!(self.body, Body::Native(_) | Body::Stateful(_))
    }

    pub(super) fn is_same_as(&self, other: &Function) -> bool {
        self.name == other.name && self.detail == other.detail && self.can_fail == other.can_fail
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.name, self.detail)
    }
}
