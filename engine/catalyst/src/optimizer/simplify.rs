//! Constant folding and the algebra of predicates.

use sinter_core::{HashSet, Scalar};
use sinter_functions::collection::field_source;
use sinter_functions::{Comparison, Context, Expr, Kind, fold};

use super::invert::as_bounds;
use super::tree::{LARGE_EXPR, deduplicated, equal};

#[derive(Clone, Copy)]
pub(crate) struct Simplifier {
    fold_constants: bool,
}

impl Simplifier {
    pub fn of(context: &Context) -> Self {
        Self { fold_constants: context.settings.fold_constants }
    }

    pub fn value(self, expr: &Expr) -> Expr {
        if expr.args().is_empty() {
            return expr.clone();
        }
        expr.transform_up(&mut |node| {
            let folded = if self.fold_constants { fold_node(node) } else { None };
            folded.or_else(|| normalize_node(node)).filter(|new| new.data_type() == node.data_type())
        })
    }

    /// For a place where NULL and FALSE have one effect.
    pub fn predicate(self, expr: &Expr) -> Expr {
        let expr = self.value(expr);
        if !self.fold_constants || expr.size() > LARGE_EXPR {
            return expr;
        }
        let tested = as_test(&expr);
        if tested.is_same_node(&expr) { expr } else { self.value(&tested) }
    }
}

fn is_null(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(Scalar::is_null)
}

fn is_boolean(expr: &Expr, value: bool) -> bool {
    expr.as_literal() == Some(&Scalar::Int(value.into()))
}

pub(crate) fn is_never_true(expr: &Expr) -> bool {
    is_null(expr) || is_boolean(expr, false)
}

pub(crate) fn disjuncts(expr: &Expr) -> &[Expr] {
    if *expr.kind() == Kind::Or { expr.args() } else { std::slice::from_ref(expr) }
}

fn as_test(expr: &Expr) -> Expr {
    match (expr.kind(), expr.args()) {
        (Kind::And | Kind::Or, _) => expr.map_args(as_test),
        (Kind::Literal(Scalar::Null), _) => Expr::boolean(false),
        (Kind::Compare(_), _) => as_bounds(expr).unwrap_or_else(|| expr.clone()),
        (Kind::Coalesce, [value, otherwise]) if is_never_true(otherwise) => as_test(value),
        (Kind::NullSafeEqual, [value, truth]) if *value.data_type() == *expr.data_type() && is_boolean(truth, true) => {
            as_test(value)
        }
        _ => expr.clone(),
    }
}

fn fold_node(expr: &Expr) -> Option<Expr> {
    let args = expr.args();
    if args.is_empty() && expr.as_call().is_none() {
        return None;
    }
    let literal = |value| Expr::literal(value, expr.data_type().clone());
    if args.iter().all(|arg| arg.as_literal().is_some()) {
        return fold(expr).map(literal);
    }
    match expr.kind() {
        Kind::And => args.iter().find(|arg| is_boolean(arg, false)).cloned(),
        Kind::Or => args.iter().find(|arg| is_boolean(arg, true)).cloned(),
        Kind::Compare(_) if args.iter().any(is_null) => Some(literal(Scalar::Null)),
        Kind::Call(function) if function.is_strict() && args.iter().any(is_null) => Some(literal(Scalar::Null)),
        Kind::Coalesce if args[0].as_literal().is_some() => {
            let rest = &args[args.iter().position(|arg| !is_null(arg))?..];
            Some(if rest.len() == 1 || rest[0].as_literal().is_some() {
                rest[0].clone()
            } else {
                expr.with_args(rest.to_vec())
            })
        }
        Kind::Case if args.chunks_exact(2).any(|branch| branch[0].as_literal().is_some()) => {
            let mut kept = Vec::new();
            for branch in args.chunks(2) {
                if branch.len() == 1 || is_boolean(&branch[0], true) {
                    kept.push(branch[branch.len() - 1].clone());
                    break;
                } else if !is_never_true(&branch[0]) {
                    kept.extend_from_slice(branch);
                }
            }
            if kept.len() == 1 { kept.pop() } else { Some(expr.with_args(kept)) }
        }
        _ => None,
    }
}

fn normalize_node(expr: &Expr) -> Option<Expr> {
    match (expr.kind(), expr.args()) {
        (Kind::Not, [operand]) if operand.size() <= LARGE_EXPR => negated(operand),
        (Kind::Compare(op), [left, right]) if !left.has_columns() && !left.can_fail() && right.has_columns() => {
            Some(Expr::compare(op.swapped(), right.clone(), left.clone()))
        }
        (Kind::Call(_), [_]) => field_source(expr, &|_| None).cloned(),
        (Kind::In, [value, only]) => Some(equal(value.clone(), only.clone())),
        (Kind::NullSafeEqual, [value, null]) if is_null(null) => Some(value.clone().is_null()),
        (Kind::Or, args) if expr.is_deterministic() => factor_common(args).or_else(|| equalities_as_list(args)),
        _ => None,
    }
}

fn negated(expr: &Expr) -> Option<Expr> {
    let each = || expr.args().iter().map(|arg| negated(arg).unwrap_or_else(|| arg.clone().negate()));
    match (expr.kind(), expr.args()) {
        (Kind::Not, [operand]) => Some(operand.clone()),
        (Kind::Literal(Scalar::Null), _) => Some(expr.clone()),
        (Kind::Compare(op), [left, right]) => Some(Expr::compare(op.negated(), left.clone(), right.clone())),
        (Kind::And, _) => Some(Expr::or(each())),
        (Kind::Or, _) => Some(Expr::and(each())),
        _ => None,
    }
}

/// `(a AND b) OR (a AND c)` is `a AND (b OR c)`. What can fail moves only from the head of the first branch.
fn factor_common(branches: &[Expr]) -> Option<Expr> {
    let first = branches[0].conjuncts().iter().enumerate();
    let mut common: Vec<&Expr> =
        first.filter(|(at, term)| *at == 0 || !term.can_fail()).map(|(_, term)| term).collect();
    for branch in &branches[1..] {
        let terms: HashSet<&Expr> = branch.conjuncts().iter().collect();
        common.retain(|term| terms.contains(term));
        if common.is_empty() {
            return None;
        }
    }
    let factored: HashSet<&Expr> = common.iter().copied().collect();
    let rest = |branch: &Expr| Expr::and(branch.conjuncts().iter().filter(|term| !factored.contains(term)).cloned());
    let rests: Vec<Expr> = branches.iter().map(rest).collect();
    let open = rests.iter().all(|rest| !is_boolean(rest, true));
    let rest = open.then(|| equalities_as_list(&rests).unwrap_or_else(|| Expr::or(rests)));
    Some(Expr::and(common.into_iter().cloned().chain(rest)))
}

/// `a = 1 OR a = 2` is `a IN (1, 2)`.
pub(crate) fn equalities_as_list(branches: &[Expr]) -> Option<Expr> {
    let value = branches[0].args().first()?;
    let mut list = Vec::new();
    for branch in branches {
        let is_test = matches!(branch.kind(), Kind::In | Kind::Compare(Comparison::Equal));
        if !is_test || branch.args()[0] != *value || branch.args()[1..].iter().any(|item| item.as_literal().is_none()) {
            return None;
        }
        list.extend_from_slice(&branch.args()[1..]);
    }
    let mut list = deduplicated(list);
    Some(if list.len() == 1 { equal(value.clone(), list.remove(0)) } else { value.clone().is_in(list) })
}
