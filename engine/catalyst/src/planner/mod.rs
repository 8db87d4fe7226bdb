//! Turns an optimized query into one that the executor runs, choosing between plans by their estimated cost.

mod cost;
mod disjunction;
mod distinct;
mod eager;
mod estimate;
mod fields;
mod grouping;
mod indifference;
mod join_order;
mod lower;
mod partial;
mod reuse;
mod rollup;
mod shields;
#[cfg(test)]
mod tests;
mod totals;

use sinter_core::{Result, Settings};
use sinter_functions::Context;

use self::estimate::Estimator;
pub use self::lower::with_flat_keys;
use self::rollup::GroupingSets;
use crate::logical::{Operator, Plan, Query};
use crate::optimizer::copy_shared;
use crate::optimizer::prune::prune;
use crate::optimizer::sharing::inline_shared;

pub fn plan(query: Query, context: &Context) -> Result<Query> {
    let query = copy_shared(query, context, reuse::is_better_copied);
    let mut planner = Planner { settings: &context.settings, shared: query.shared.clone() };
    for (index, plan) in query.shared.iter().enumerate() {
        planner.shared[index] = planner.tree(plan);
    }
    let scalars = query.scalars.iter().map(|plan| planner.tree(plan)).collect();
    let query = Query { root: planner.tree(&query.root), scalars, shared: planner.shared };
    let query = shields::add_shields(prune(inline_shared(query)));
    Ok(fields::narrow_scans(query.map_plans(|plan, shared| lower::lower(plan, Estimator { shared }))))
}

struct Planner<'a> {
    settings: &'a Settings,
    shared: Vec<Plan>,
}

impl Planner<'_> {
    fn estimator(&self) -> Estimator<'_> {
        Estimator { shared: &self.shared }
    }

    fn tree(&mut self, original: &Plan) -> Plan {
        // Several sets of distinct arguments wait for the estimates.
        let mut plan = original.transform_up(&mut |node| {
            distinct::distinct_sets(node).is_none().then(|| distinct::rewrite_distinct(node))?
        });
        if self.settings.is_enabled("join_order") {
            plan = join_order::order_joins(&plan, self.estimator());
        }
        plan = self.estimator().annotate(plan.select(original.output()));
        if self.settings.is_enabled("relax") {
            plan = indifference::relax(&plan);
        }
        let plan = plan.transform_up(&mut |node| {
            let may_read_again = self.settings.is_enabled("reading_again");
            let improved = match node.operator() {
                Operator::Aggregate { calls, .. } if calls.iter().any(|call| call.distinct) => may_read_again
                    .then(|| distinct::split_sets(node, &mut self.shared))
                    .flatten()
                    .or_else(|| distinct::rewrite_distinct(node)),
                Operator::Aggregate { .. } => self.grouping_sets(node).or_else(|| self.aggregate(node)),
                Operator::Join { .. } if may_read_again => disjunction::split_join(node, &mut self.shared),
                Operator::Window { .. } if may_read_again => totals::join_totals(node, &mut self.shared),
                _ => None,
            }?;
            Some(self.estimator().annotate(improved.select(node.output())))
        });
        self.estimator().annotate(plan.select(original.output()))
    }

    fn grouping_sets(&mut self, plan: &Plan) -> Option<Plan> {
        let sets = GroupingSets::of(plan).filter(|_| self.settings.is_enabled("grouping_sets"))?;
        let finest = self.estimator().annotate(sets.finest());
        let improved = self.aggregate(&finest).map(|improved| improved.select(finest.output()));
        Some(sets.compute(improved.unwrap_or(finest), &mut self.shared))
    }

    fn aggregate(&self, plan: &Plan) -> Option<Plan> {
        let is_enabled = |name| self.settings.is_enabled(name);
        let early = is_enabled("eager_aggregation").then(|| eager::aggregate_early(plan, self.estimator())).flatten();
        early.or_else(|| is_enabled("determined_keys").then(|| grouping::drop_determined_keys(plan, &self.shared))?)
    }
}
