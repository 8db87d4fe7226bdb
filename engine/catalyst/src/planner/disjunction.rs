//! Makes a hash join for each branch of `a = b OR c = d`, in place of a loop over all pairs.

use sinter_functions::{Expr, Kind};

use super::estimate::Estimator;
use crate::logical::{JoinKind, Operator, Plan};
use crate::optimizer::sharing::Source;
use crate::optimizer::tree::{Columns, replace, split_equality};

const MOST_BRANCHES: usize = 8;
/// A loop over a side with fewer rows costs less than reading the other again.
const FEWEST_ROWS: f64 = 30.0;

pub(super) fn split_join(plan: &Plan, shared: &mut Vec<Plan>) -> Option<Plan> {
    let Operator::Join { kind: JoinKind::Inner, condition, .. } = plan.operator() else { return None };
    let is_large = |input: &Plan| Estimator { shared }.rows(input) >= FEWEST_ROWS && input.is_closed();
    if !condition.conjuncts().iter().any(|term| *term.kind() == Kind::Or) || !plan.inputs().iter().all(is_large) {
        return None;
    }
    let left_ids = plan.input().ids();
    if has_key(condition, &left_ids) || !condition.is_deterministic() || condition.can_fail() {
        return None;
    }
    let mut rest = condition.conjuncts().to_vec();
    let splits = |term: &Expr| {
        let branches = term.args();
        *term.kind() == Kind::Or
            && branches.len() <= MOST_BRANCHES
            && branches.iter().all(|branch| has_key(branch, &left_ids))
    };
    let disjunction = rest.remove(rest.iter().position(splits)?);
    let sources = [plan.input(), plan.right()].map(|input| Source::new(input, shared));
    let join = |branch: &Expr| {
        let [(left, mut renames), (right, more)] = sources.each_ref().map(Source::read_renamed);
        renames.extend(more);
        let condition = replace(&Expr::and([branch].into_iter().chain(&rest).cloned()), &renames);
        // A pair belongs to the first branch that it passes.
        rest.push(Expr::coalesce(vec![branch.clone(), Expr::boolean(false)]).negate());
        left.join(JoinKind::Inner, right, condition)
    };
    Some(Plan::new(Operator::Union { columns: plan.output().to_vec() }, disjunction.args().iter().map(join).collect()))
}

fn has_key(condition: &Expr, left: &Columns) -> bool {
    condition.conjuncts().iter().any(|term| split_equality(term, left).is_some())
}
