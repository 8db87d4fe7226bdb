//! Rewrites an analyzed query into a cheaper one with the same rows. What depends on estimates is the planner's work.
//!
//! Each pass walks the query once, in a fixed order. A rewrite may leave out an error, but never adds one.

pub(crate) mod dependencies;
mod empty;
pub(crate) mod infer;
mod normalize;
pub(crate) mod nulls;
pub(crate) mod prune;
mod pushdown;
pub(crate) mod sharing;
pub(crate) mod simplify;
pub(crate) mod tree;
pub(crate) mod unnest;

use sinter_core::Result;
use sinter_functions::Context;

use self::normalize::normalize;
use self::prune::prune;
use self::pushdown::push_predicates;
use self::sharing::inline_shared;
use self::simplify::Simplifier;
use crate::logical::Query;

pub fn optimize(query: Query, context: &Context) -> Result<Query> {
    let simplifier = Simplifier { fold_constants: context.settings.fold_constants };
    let tidy = |query| push_predicates(normalize(prune(inline_shared(query)), simplifier), simplifier);
    let mut query = tidy(query);
    if query.any_operator(unnest::is_subquery) {
        query = tidy(unnest::unnest(query)?);
    }
    Ok(inline_shared(prune(query)))
}
