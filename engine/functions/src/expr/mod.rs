//! Resolved, typed expressions. Aggregates, windows and subqueries are plan operators, never expressions.

mod build;
mod display;
pub(crate) mod function;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sinter_core::{DataType, Field, HashSet, Scalar, with_stack};
use sinter_jit::Comparison;

pub use function::{Function, PerPartition, Position};

/// Names a column for as long as the process runs, whatever happens to the plan around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(u64);

impl ColumnId {
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// A column that a plan produces. An outer join keeps the id and makes it nullable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub id: ColumnId,
    pub name: Arc<str>,
    pub data_type: DataType,
    pub nullable: bool,
}

impl Attribute {
    pub fn fresh(name: impl Into<Arc<str>>, data_type: DataType, nullable: bool) -> Self {
        Self { id: ColumnId::fresh(), name: name.into(), data_type, nullable }
    }

    pub fn expr(&self) -> Expr {
        Expr::new(Kind::Column(self.id, Arc::clone(&self.name)), Vec::new(), self.data_type.clone(), self.nullable)
    }

    pub fn field(&self) -> Field {
        Field::new(Arc::clone(&self.name), self.data_type.clone(), self.nullable)
    }
}

/// Operands that are compared or chosen between have one type, except that integers may differ in width and compared
/// decimals in precision. Nested values compare as their bytes, so resolution wraps them in their sort keys first.
#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Scalar),
    /// The name is only for display.
    Column(ColumnId, Arc<str>),
    /// The column of an uncorrelated scalar subquery: a constant that is not known until the query runs.
    Parameter(ColumnId),
    /// Of any number of arguments, each evaluated only if those before it leave the answer open.
    And,
    Or,
    Not,
    IsNull,
    /// NaN equals NaN and exceeds everything else; the two zeros are equal.
    Compare(Comparison),
    /// `<=>`
    NullSafeEqual,
    /// The first argument among the others.
    In,
    /// Pairs of a condition and a result, and then the result of `ELSE`.
    Case,
    Coalesce,
    Call(Arc<Function>),
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Literal(a), Self::Literal(b)) => a == b,
            (Self::Column(a, _), Self::Column(b, _)) | (Self::Parameter(a), Self::Parameter(b)) => a == b,
            (Self::Compare(a), Self::Compare(b)) => a == b,
            (Self::Call(a), Self::Call(b)) => Arc::ptr_eq(a, b) || a.is_same_as(b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Literal(value) => value.hash(state),
            Self::Column(id, _) | Self::Parameter(id) => id.hash(state),
            Self::Compare(op) => op.hash(state),
            Self::Call(function) => function.name().hash(state),
            _ => {}
        }
    }
}

/// An immutable tree that is cheap to clone, hash and compare. Equality ignores names and nullability.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: Kind,
    args: Vec<Expr>,
    data_type: DataType,
    nullable: bool,
    hash: u64,
    size: u32,
    flags: u8,
}

const CAN_FAIL: u8 = 1;
const VARIES: u8 = 2;
const HAS_COLUMN: u8 = 4;
const HAS_PARAMETER: u8 = 8;
const COSTLY: u8 = 16;

impl Expr {
    fn new(kind: Kind, args: Vec<Expr>, data_type: DataType, nullable: bool) -> Self {
        let own = match &kind {
            Kind::Column(..) => HAS_COLUMN,
            Kind::Parameter(_) => HAS_PARAMETER,
            Kind::Call(function) => {
                u8::from(function.can_fail) * CAN_FAIL
                    + u8::from(!function.deterministic) * VARIES
                    + u8::from(function.is_costly()) * COSTLY
            }
            _ => 0,
        };
        let flags = args.iter().fold(own, |flags, arg| flags | arg.0.flags);
        let size = args.iter().fold(1u32, |size, arg| size.saturating_add(arg.0.size));
        let hash = foldhash::fast::FixedState::default().hash_one((&kind, &args));
        Self(Arc::new(Node { kind, args, data_type, nullable, hash, size, flags }))
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn args(&self) -> &[Expr] {
        &self.0.args
    }

    pub fn data_type(&self) -> &DataType {
        &self.0.data_type
    }

    /// By the attributes that the expression was built from. Kernels go by the data instead.
    pub fn nullable(&self) -> bool {
        self.0.nullable
    }

    /// The number of nodes, counting shared ones each time.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    pub fn can_fail(&self) -> bool {
        self.0.flags & CAN_FAIL != 0
    }

    pub fn is_deterministic(&self) -> bool {
        self.0.flags & VARIES == 0
    }

    pub fn has_columns(&self) -> bool {
        self.0.flags & HAS_COLUMN != 0
    }

    pub fn has_parameters(&self) -> bool {
        self.0.flags & HAS_PARAMETER != 0
    }

    /// Spark's `foldable`: [`evaluate`](crate::evaluate) gives its one value.
    pub fn is_constant(&self) -> bool {
        self.0.flags & (VARIES | HAS_COLUMN | HAS_PARAMETER) == 0
    }

    /// Whether it calls out of generated code.
    pub fn is_costly(&self) -> bool {
        self.0.flags & COSTLY != 0
    }

    /// Whether it pays to compute it once ahead of a loop, and does no harm if the loop never needs it.
    pub fn is_worth_hoisting(&self) -> bool {
        self.is_costly() && self.has_columns() && self.is_deterministic() && !self.can_fail()
    }

    pub fn as_literal(&self) -> Option<&Scalar> {
        if let Kind::Literal(value) = self.kind() { Some(value) } else { None }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let Kind::Column(id, _) = self.kind() { Some(*id) } else { None }
    }

    pub fn as_call(&self) -> Option<&Function> {
        if let Kind::Call(function) = self.kind() { Some(function) } else { None }
    }

    /// What lies under any casts that leave the held value as it is, such as from INT to BIGINT.
    pub fn without_widening(&self) -> &Expr {
        let mut expr = self;
        while expr.as_call().is_some_and(Function::is_identity) {
            expr = &expr.args()[0];
        }
        expr
    }

    /// The operands of an `AND`, none for `TRUE`, or else the expression itself.
    pub fn conjuncts(&self) -> &[Expr] {
        match self.kind() {
            Kind::And => self.args(),
            Kind::Literal(Scalar::Int(1)) => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn is_same_node(&self, other: &Expr) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Calls `visit` on each node, parents first, and skips the arguments of those for which it returns false.
    /// A large subtree that is shared is entered once.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr) -> bool) {
        if self.size() <= 32 {
            if visit(self) {
                self.args().iter().for_each(|arg| arg.walk(visit));
            }
            return;
        }
        let (mut pending, mut entered) = (vec![self], HashSet::default());
        while let Some(expr) = pending.pop() {
            if (!expr.is_large_and_shared() || entered.insert(Arc::as_ptr(&expr.0))) && visit(expr) {
                pending.extend(expr.args().iter().rev());
            }
        }
    }

    fn is_large_and_shared(&self) -> bool {
        self.size() > 32 && Arc::strong_count(&self.0) > 1
    }

    /// Calls `visit` on each mention of a column.
    pub fn for_each_column(&self, mut visit: impl FnMut(ColumnId)) {
        self.walk(&mut |expr| {
            if let Some(id) = expr.as_column() {
                visit(id);
            }
            expr.has_columns()
        });
    }

    /// Replaces the outermost nodes for which `replace` gives something. Unchanged subtrees are shared.
    pub fn substitute(&self, replace: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Expr {
        self.rebuild(&mut Rebuild { before: replace, after: &mut |_| None, done: Default::default() })
    }

    /// Applies `rule` once to each node, arguments first.
    pub fn transform_up(&self, rule: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Expr {
        self.rebuild(&mut Rebuild { before: &mut |_| None, after: rule, done: Default::default() })
    }

    fn rebuild(&self, rebuild: &mut Rebuild<'_>) -> Expr {
        let key = self.is_large_and_shared().then_some(Arc::as_ptr(&self.0));
        if let Some(done) = key.and_then(|key| rebuild.done.get(&key)) {
            return done.clone();
        }
        let result = (rebuild.before)(self).unwrap_or_else(|| {
            let expr = self.map_args(|arg| arg.rebuild(rebuild));
            (rebuild.after)(&expr).unwrap_or(expr)
        });
        rebuild.done.extend(key.map(|key| (key, result.clone())));
        result
    }

    /// The same node if no argument changes.
    pub fn map_args(&self, mut map: impl FnMut(&Expr) -> Expr) -> Expr {
        if self.args().is_empty() {
            return self.clone();
        }
        with_stack(|| {
            for (at, arg) in self.args().iter().enumerate() {
                let new = map(arg);
                if !new.is_same_node(arg) {
                    let (before, after) = (&self.args()[..at], &self.args()[at + 1..]);
                    return self
                        .with_args(before.iter().cloned().chain([new]).chain(after.iter().map(&mut map)).collect());
                }
            }
            self.clone()
        })
    }
}

struct Rebuild<'a> {
    before: &'a mut dyn FnMut(&Expr) -> Option<Expr>,
    after: &'a mut dyn FnMut(&Expr) -> Option<Expr>,
    done: sinter_core::HashMap<*const Node, Expr>,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&*self.0, &*other.0);
        self.is_same_node(other)
            || a.hash == b.hash && a.kind == b.kind && a.data_type == b.data_type && with_stack(|| a.args == b.args)
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.size > 64 {
            with_stack(|| self.args.clear());
        }
    }
}
