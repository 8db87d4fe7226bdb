//! Computes aggregates over the same rows once.
//!
//! Those with keys must have equal inputs. Those without may differ in their filters: the fused input keeps the rows
//! that any of them wants, and each call tests what was particular to it.

mod fuser;
mod groups;

use sinter_core::{HashMap, HashSet};
use sinter_functions::{Attribute, Expr};

use self::fuser::Fuser;
use self::groups::Groups;
use super::sharing::reader;
use super::tree::{Replacements, by_position, replace};
use crate::logical::{Named, Operator, Plan, Query};

const MOST_FUSED: usize = 32;

/// Leaves the shared plans out of order. Gives `None` if there is nothing to fuse.
pub(crate) fn fuse_aggregates(query: &Query) -> Option<Query> {
    let mut aggregates = 0;
    query.for_each_node(|plan| aggregates += usize::from(matches!(plan.operator(), Operator::Aggregate { .. })));
    if aggregates < 2 {
        return None;
    }
    let mut groups = Groups::default();
    query.shared.iter().chain(&query.scalars).chain([&query.root]).for_each(|plan| _ = groups.shape(plan));
    let mut fusion = Fusion { shared: query.shared.clone(), scalars: Vec::new(), replacements: HashMap::default() };
    let mut covered = HashSet::default();
    for group in groups.members.iter_mut().rev() {
        group.retain(|member| !covered.contains(&member.identity()));
        for members in group.chunks(MOST_FUSED).filter(|members| members.len() > 1) {
            let has_distinct = members.iter().any(|member| is_global(member) && has_distinct_calls(member));
            let replacements = if has_distinct { fusion.share_input(members) } else { fusion.fuse(members) };
            for (member, replacement) in members.iter().zip(replacements.into_iter().flatten()) {
                member.for_each_node(|node| _ = covered.insert(node.identity()));
                fusion.replacements.insert(member.identity(), replacement);
            }
        }
    }
    (!fusion.replacements.is_empty()).then(|| {
        let scalars = [&fusion.scalars[..], &query.scalars].concat();
        let fused = Query { root: query.root.clone(), shared: fusion.shared, scalars };
        fused.map_plans(|plan, _| substituted(plan, &fusion.replacements))
    })
}

struct Fusion {
    shared: Vec<Plan>,
    scalars: Vec<Plan>,
    /// By a member's identity.
    replacements: HashMap<usize, Plan>,
}

impl Fusion {
    /// One aggregate for all of `members`, and a plan that reads it for each.
    fn fuse(&mut self, members: &[Plan]) -> Option<Vec<Plan>> {
        let mut fuser = Fuser::new(members.len());
        let fused = fuser.fuse(members)?;
        let read = |member: &Plan| {
            let (source, columns) = if is_global(&fused) {
                (Plan::one_row(), fused.output().iter().map(|column| (column.id, Expr::parameter(column))).collect())
            } else {
                self.next_reader(&fused)
            };
            let value = |column: &Attribute| Named::new(column, replace(&fuser.rename(&column.expr()), &columns));
            source.project(member.output().iter().map(value).collect())
        };
        let readers = members.iter().map(read).collect();
        if is_global(&fused) { &mut self.scalars } else { &mut self.shared }.push(fused);
        Some(readers)
    }

    /// Distinct values of different rows gain nothing from one aggregate, so these only share the rows.
    fn share_input(&mut self, members: &[Plan]) -> Option<Vec<Plan>> {
        let mut fuser = Fuser::new(members.len());
        let fused = fuser.fuse(&members.iter().map(|member| member.input().clone()).collect::<Vec<_>>())?;
        let read = |(member, tests): (&Plan, &Vec<Expr>)| {
            let (rows, columns) = self.next_reader(&fused);
            let aggregate = member.operator().map_exprs(|expr| replace(&fuser.rename(expr), &columns));
            rows.filter(replace(&Expr::and(tests.iter().cloned()), &columns)).then(aggregate)
        };
        let readers = members.iter().zip(&fuser.tests).map(read).collect();
        self.shared.push(fused);
        Some(readers)
    }

    /// A reader of the plan that is about to be shared, and its column for each of the plan's.
    fn next_reader(&self, plan: &Plan) -> (Plan, Replacements) {
        let rows = reader(self.shared.len(), plan);
        let columns = by_position(plan.output(), rows.output());
        (rows, columns)
    }
}

fn has_distinct_calls(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Aggregate { calls, .. } if calls.iter().any(|call| call.distinct))
}

fn substituted(plan: &Plan, replacements: &HashMap<usize, Plan>) -> Plan {
    replacements
        .get(&plan.identity())
        .cloned()
        .unwrap_or_else(|| plan.map_inputs(|input| substituted(input, replacements)))
}

fn is_global(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Aggregate { keys, .. } if keys.is_empty())
}
