//! `IN` over a subquery, as tests for existence.
//!
//! It is true if some row passes the test, and otherwise NULL if the test is NULL for some row. That takes a NULL on
//! one side or the other, so the second search has few rows to look at.

use sinter_core::DataType;
use sinter_functions::{Attribute, Expr, Kind};

use crate::logical::{JoinKind, Named, Plan};
use crate::optimizer::nulls::is_never_null;
use crate::optimizer::sharing::Source;
use crate::optimizer::tree::{replace, split_equality};

pub(super) fn lower(
    left: Plan,
    right: Plan,
    condition: &Expr,
    test: &Expr,
    mark: &Attribute,
    shared: &mut Vec<Plan>,
) -> Plan {
    let left_ids = left.ids();
    let pairs: Option<Vec<_>> = test.conjuncts().iter().map(|term| split_equality(term, &left_ids)).collect();
    let unknown = test.clone().is_null();
    let suspects: Vec<Expr> = match &pairs {
        None => vec![unknown],
        Some(pairs) => {
            let any_null = |operands: Vec<&Expr>, plan: &Plan| {
                let nullable: Vec<_> =
                    operands.into_iter().filter(|operand| !is_never_null(operand, plan, shared)).collect();
                (!nullable.is_empty()).then(|| Expr::or(nullable.into_iter().map(|operand| operand.clone().is_null())))
            };
            let (lefts, rights) = pairs.iter().copied().unzip();
            let is_one_equality = pairs.len() == 1 && *test.kind() != Kind::NullSafeEqual;
            let guards = any_null(rights, &right).into_iter().chain(any_null(lefts, &left));
            guards.map(|guard| if is_one_equality { guard } else { Expr::and([guard, unknown.clone()]) }).collect()
        }
    };
    let exists = |left: Plan, right: Plan, condition: Expr, column: &Attribute| {
        left.join(JoinKind::Mark { column: column.clone(), test: None }, right, condition)
    };
    let passes = Expr::and([condition.clone(), test.clone()]);
    if suspects.is_empty() {
        return exists(left, right, passes, mark);
    }
    let (source, found) = (Source::new(&right, shared), Attribute::fresh("found", DataType::Boolean, false));
    let (mut joined, mut doubts) = (exists(left, source.read_as_original(), passes, &found), Vec::new());
    for suspect in suspects {
        let ((again, renames), doubt) = (source.read_renamed(), Attribute::fresh("unknown", DataType::Boolean, false));

        joined = exists(joined, again, replace(&Expr::and([condition.clone(), suspect]), &renames), &doubt);
        doubts.push(doubt.expr());
    }
    let verdict = Expr::or([found.expr(), Expr::and([Expr::or(doubts), Expr::null(DataType::Boolean)])]);
    joined.extend([Named::new(mark, verdict)])
}
