//! Rewrites an analyzed query into a cheaper one with the same rows. What depends on estimates is the planner's work.
//!
//! Each pass walks the query once, in a fixed order. A rewrite may leave out an error, but never adds one.

mod constants;
pub(crate) mod dependencies;
mod early;
mod empty;
mod fuse;
pub(crate) mod infer;
mod invert;
mod normalize;
pub(crate) mod nulls;
pub(crate) mod prune;
mod pushdown;
mod scalars;
pub(crate) mod sharing;
pub(crate) mod simplify;
mod time_windows;
pub(crate) mod tree;
pub(crate) mod unnest;

use sinter_core::Result;
use sinter_functions::Context;

use self::normalize::normalize;
use self::prune::prune;
use self::pushdown::push_predicates;
use self::scalars::trim_scalars;
use self::sharing::{filter_shared, inline_shared, inline_shared_if};
use self::simplify::Simplifier;
pub use self::time_windows::session_key;
use crate::logical::{Plan, Query};

pub fn optimize(query: Query, context: &Context) -> Result<Query> {
    let is_enabled = |name| context.settings.is_enabled(name);
    let tidy = |query| tidy(query, context);
    let mut query = tidy(time_windows::rewrite(query));
    constants::check_constants(&query)?;
    if query.any_operator(unnest::is_subquery) {
        query = tidy(unnest::unnest(query, is_enabled("lift_correlations"))?);
    }
    if is_enabled("filter_shared") {
        query = filter_shared(query, Simplifier::of(context));
    }
    query = inline_shared(prune(query));
    if let Some(split) = is_enabled("members").then(|| early::read_members(&query)).flatten() {
        query = prune(tidy(split));
    }
    if let Some(fused) = is_enabled("fuse_aggregates").then(|| fuse::fuse_aggregates(&query)).flatten() {
        query = prune(tidy(fused));
    }
    query = early::finish_windows(&query).map_or(query, prune);
    Ok(inline_shared(trim_scalars(query)))
}

fn tidy(query: Query, context: &Context) -> Query {
    let simplifier = Simplifier::of(context);
    let query = normalize(prune(inline_shared(query)), simplifier);
    if context.settings.is_enabled("push_predicates") { push_predicates(query, simplifier) } else { query }
}

/// Gives each reader of the shared plans that pass `is_copied` a copy, and optimizes that in its place.
pub(crate) fn copy_shared(query: Query, context: &Context, is_copied: fn(&Plan, &Query) -> bool) -> Query {
    let count = query.shared.len();
    let query = inline_shared_if(query, is_copied);
    if query.shared.len() == count { query } else { prune(tidy(query, context)) }
}
