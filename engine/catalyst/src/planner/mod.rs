//! Turns an optimized query into one that the executor runs, choosing between plans by their estimated cost.

mod cost;
mod distinct;
mod estimate;
mod join_order;
mod lower;
mod partial;

use sinter_core::Result;
use sinter_functions::Context;

use self::estimate::Estimator;
use crate::logical::{Plan, Query};
use crate::optimizer::prune::prune;

pub fn plan(query: Query, context: &Context) -> Result<Query> {
    let is_enabled = |name| context.settings.is_enabled(name);
    let query = query.map_plans(|original, shared| {
        let estimator = Estimator { shared };
        let mut plan = original.transform_up(&mut distinct::rewrite_distinct);
        if is_enabled("join_order") {
            plan = join_order::order_joins(&plan, estimator);
        }
        estimator.annotate(plan.select(original.output()))
    });
    let lower = |plan: &Plan, shared: &[Plan]| lower::lower(&Estimator { shared }.annotate(plan.clone()));
    Ok(prune(query).map_plans(lower))
}
