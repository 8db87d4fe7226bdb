//! From expressions to code.
//!
//! Expressions are emitted without branches. Where Spark would not evaluate something, such as an untaken `CASE`
//! branch, it is evaluated under a *guard* that is false for that row: errors and calls obey the guard, and the
//! result is thrown away.

mod bytes;
mod cell;
mod compare;
mod logic;
mod membership;
mod native;
mod routine;
mod shortcuts;
mod tabulate;
mod value;

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use sinter_core::{HashMap, HashSet, Repr, with_stack};
use sinter_jit::{Bool, Builder, Label};

pub use bytes::covering_words;
pub(crate) use native::Native;
pub use routine::{Routine, evaluate, fold};
pub use tabulate::Tabulated;
pub use value::{Bytes, Data, Merge, Value};

use crate::collection::field_source;
use crate::expr::function::Body;
use crate::{ColumnId, Expr, Function, Kind, Position};

#[derive(Clone)]
enum Binding {
    Value(Value),
    Load(Rc<dyn Fn(&mut Emitter) -> Value>),
    Expr(Expr),
}

/// A [`Builder`] that knows SQL values and the columns of the current row.
pub struct Emitter {
    builder: Builder,
    columns: HashMap<ColumnId, Binding>,
    shortcuts: HashMap<ColumnId, shortcuts::Shortcuts>,
    has_memos: bool,
    /// What has been computed on every path to here, and in what order.
    computed: HashMap<Subject, Value>,
    computed_order: Vec<Subject>,
    guard: Bool,
    /// How many rows the kernel may see, which decides what is worth preparing.
    pub expected_rows: u64,
    /// When false, literals are hidden from the builder, so that they take the path that columns take.
    pub fold_constants: bool,
    /// Set once a function has been emitted that must see each partition whole and in order.
    pub needs_whole_partitions: bool,
    /// Where the kernel's first partition stands among those of the operator that is being emitted.
    pub position: Position,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Column(ColumnId),
    Expr(Expr),
}

impl Deref for Emitter {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Default for Emitter {
    fn default() -> Self {
        Self {
            builder: Builder::new(),
            columns: HashMap::default(),
            shortcuts: HashMap::default(),
            has_memos: false,
            computed: HashMap::default(),
            computed_order: Vec::new(),
            guard: Bool::TRUE,
            expected_rows: 0,
            fold_constants: true,
            needs_whole_partitions: false,
            position: Position::default(),
        }
    }
}

impl Emitter {
    pub fn into_builder(self) -> Builder {
        self.builder
    }

    pub fn bind_value(&mut self, column: ColumnId, value: Value) {
        self.rebind(column, Binding::Value(value));
    }

    /// `load` runs where the column is first needed, if it ever is.
    pub fn bind_load(&mut self, column: ColumnId, load: impl Fn(&mut Emitter) -> Value + 'static) {
        self.rebind(column, Binding::Load(Rc::new(load)));
    }

    /// A deterministic `expr` is evaluated where the column is first needed, if it ever is.
    pub fn bind_expr(&mut self, column: ColumnId, expr: &Expr) {
        if expr.as_column() != Some(column) {
            let binding =
                if expr.is_deterministic() { Binding::Expr(expr.clone()) } else { Binding::Value(self.evaluate(expr)) };
            self.rebind(column, binding);
        }
    }

    fn rebind(&mut self, column: ColumnId, binding: Binding) {
        if self.columns.insert(column, binding).is_some() {
            self.computed.remove(&Subject::Column(column));
            self.shortcuts.remove(&column);
        }
    }

    /// The expression that a column stands for, if it is computed on demand.
    pub fn definition(&self, column: ColumnId) -> Option<&Expr> {
        if let Some(Binding::Expr(expr)) = self.columns.get(&column) { Some(expr) } else { None }
    }

    /// Whether its [definition](Self::definition) can, or that of any column which it needs.
    pub fn can_fail(&self, column: ColumnId) -> bool {
        let (mut open, mut seen) = (vec![column], HashSet::default());
        while let Some(column) = open.pop() {
            match self.definition(column) {
                Some(expr) if expr.can_fail() => return true,
                Some(expr) => expr.for_each_column(|id| open.extend(seen.insert(id).then_some(id))),
                None => {}
            }
        }
        false
    }

    /// Forgets what `body` computes, for code that does not run on every path to what follows.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let result = body(self);
        self.forget_since(mark);
        result
    }

    pub fn mark(&self) -> usize {
        self.computed_order.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for subject in self.computed_order.drain(mark..) {
            self.computed.remove(&subject);
        }
    }

    /// Runs `body` with nothing computed yet, and undoes its bindings: for evaluating in another row.
    pub fn isolated<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let saved =
            (self.columns.clone(), std::mem::take(&mut self.computed), std::mem::take(&mut self.computed_order));
        let shortcuts = self.shortcuts.clone();
        let result = body(self);
        self.shortcuts = shortcuts;
        (self.columns, self.computed, self.computed_order) = saved;
        result
    }

    /// Runs `body` for the rows where `condition` holds; in the others its result is arbitrary.
    pub fn guarded<T>(&mut self, condition: Bool, body: impl FnOnce(&mut Self) -> T) -> T {
        if condition.known() == Some(true) {
            return body(self);
        }
        let outer = self.guard;
        self.guard = self.builder.and(outer, condition);
        let result = self.scoped(body);
        self.guard = outer;
        result
    }

    /// Really branches around `body`, which runs only in rows that count and where `present` holds.
    /// The result is NULL where `present` does not hold.
    pub fn if_present(&mut self, present: Bool, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = self.guard;
        let runs = self.builder.and(outer, present);
        if runs.known() == Some(true) {
            return body(self);
        }
        let (skipped, mut merge) = (self.label(), Merge::default());
        self.jump_unless(runs, skipped);
        self.guard = Bool::TRUE;
        let value = self.scoped(body);
        self.guard = outer;
        let placeholder = Value { data: value.data.placeholder(), is_null: Bool::FALSE };
        merge.arrive(self, vec![value]);
        self.bind(skipped);
        merge.arrive(self, vec![placeholder]);
        let mut value = merge.finish(self).remove(0);
        let absent = self.not(present);
        value.is_null = self.or(value.is_null, absent);
        value
    }

    /// Jumps to `rejected` unless `predicate` is true.
    pub fn filter(&mut self, predicate: &Expr, rejected: Label) {
        for conjunct in predicate.conjuncts() {
            let verdict = self.evaluate(conjunct);
            let keep = self.is_true(&verdict);
            self.jump_unless(keep, rejected);
        }
    }

    pub fn column(&mut self, column: ColumnId) -> Value {
        if let Some(value) = self.computed.get(&Subject::Column(column)) {
            return value.clone();
        }
        let value = match self.columns.get(&column).unwrap_or_else(|| panic!("column {column} is not bound")).clone() {
            Binding::Value(value) => return value,
            Binding::Load(load) => load(self),
            Binding::Expr(expr) => with_stack(|| self.evaluate(&expr)),
        };
        self.remember(Subject::Column(column), value)
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            Kind::Literal(value) if self.fold_constants => return self.constant(value, expr.data_type().repr()),
            Kind::Literal(value) => return self.hidden_constant(value, expr.data_type()),
            Kind::Column(id, _) | Kind::Parameter(id) => {
                return self.recall(expr, &|e| e.column(*id)).unwrap_or_else(|| self.column(*id));
            }
            _ => {}
        }
        let subject = Subject::Expr(expr.clone());
        if let Some(value) = self.computed.get(&subject) {
            return value.clone();
        }
        let value = with_stack(|| {
            let shortcut = self.recall(expr, &|e| e.compute(expr)).or_else(|| self.look_up_in_table(expr));
            shortcut.unwrap_or_else(|| self.compute(expr))
        });
        if expr.is_deterministic() { self.remember(subject, value) } else { value }
    }

    fn remember(&mut self, subject: Subject, value: Value) -> Value {
        self.computed_order.push(subject.clone());
        self.computed.insert(subject, value.clone());
        value
    }

    fn compute(&mut self, expr: &Expr) -> Value {
        let args = expr.args();
        match expr.kind() {
            Kind::And => self.connective(args, false),
            Kind::Or => self.connective(args, true),
            Kind::Not => {
                let value = self.evaluate(&args[0]);
                Value::from(self.not(value.bool())).or_null(value.is_null)
            }
            Kind::IsNull => self.evaluate(&args[0]).is_null.into(),
            Kind::Compare(op) => self.comparison(*op, &args[0], &args[1]),
            Kind::NullSafeEqual => {
                let (left, right) = (self.evaluate(&args[0]), self.evaluate(&args[1]));
                self.are_same(&left, &right).into()
            }
            Kind::In => self.membership(&args[0], &args[1..]),
            Kind::Case => self.case(args, expr.data_type()),
            Kind::Coalesce => self.coalesce(args, expr.data_type()),
            Kind::Call(function) => match field_source(expr, &|column| self.definition(column)).cloned() {
                Some(source) => self.evaluate(&source),
                None => self.apply(function, expr),
            },
            Kind::Literal(_) | Kind::Column(..) | Kind::Parameter(_) => self.evaluate(expr),
        }
    }

    /// Evaluates `expr` if `condition` holds, or regardless where that cannot be told from the outside.
    fn evaluate_if(&mut self, condition: Bool, expr: &Expr) -> Value {
        let is_plain = |e: &Self, id| !matches!(e.columns.get(&id), Some(Binding::Expr(_)));
        if expr.as_literal().is_some() || expr.as_column().is_some_and(|id| is_plain(self, id)) {
            return self.evaluate(expr);
        }
        self.guarded(condition, |e| e.evaluate(expr))
    }

    fn apply(&mut self, function: &Function, call: &Expr) -> Value {
        let repr = call.data_type().repr();
        let (mut args, mut present) = (Vec::with_capacity(call.args().len()), Bool::TRUE);
        for arg in call.args() {
            // As in Spark, the first NULL spares the arguments after it.
            let value = self.evaluate_if(present, arg);
            if function.is_identity() {
                return value;
            }
            if function.strict {
                present = self.and_not(present, value.is_null);
                if present.known() == Some(false) {
                    return Value::null(repr);
                }
            }
            let value = self.decoded(value);
            args.push(if function.strict { Value { is_null: Bool::FALSE, ..value } } else { value });
        }
        let Body::Inline(body) = &function.body else {
            let types: Vec<_> = call.args().iter().map(|arg| arg.data_type().repr()).collect();
            return self.if_present(present, |e| e.call_function(function, &args, &types, call.data_type()));
        };
        if repr == Repr::Bytes || args.iter().any(|arg| matches!(arg.data, Data::Bytes(_))) {
            return self.if_present(present, |e| body(e, &args));
        }
        let mut value = self.guarded(present, |e| body(e, &args));
        let absent = self.not(present);
        value.is_null = self.or(value.is_null, absent);
        value
    }
}
