//! Orders joins by their cost, and gives every node an estimate.
//!
//! A tree of inner joins is taken apart into relations and predicates. The right input of a left, semi, anti or mark
//! join within it is a relation too, which is attached to any part that has the columns of its condition.

mod graph;
mod search;

use sinter_core::with_stack;
use sinter_functions::Expr;

use self::graph::{Graph, Relation, Set};
use super::estimate::Estimator;
use crate::logical::{JoinKind, Named, Operator, Plan};
use crate::optimizer::tree::Columns;

pub(super) fn order_joins(plan: &Plan, estimator: Estimator<'_>) -> Plan {
    if !is_reorderable(plan) {
        return estimator.annotate(plan.map_inputs(|input| order_joins(input, estimator)));
    }
    let mut region = Region {
        estimator,
        relations: Vec::new(),
        predicates: Vec::new(),
        projections: Vec::new(),
        tested: Columns::default(),
        joins_left: Set::BITS - 1,
    };
    region.collect(plan);
    let graph = Graph::new(region.relations, region.predicates, estimator);
    estimator.annotate(region.projections.into_iter().fold(graph.build(&search::best_tree(&graph)), Plan::extend))
}

fn is_reorderable(plan: &Plan) -> bool {
    match plan.operator() {
        Operator::Join { kind: JoinKind::Inner, condition, .. } => condition.is_deterministic(),
        Operator::Join { kind: JoinKind::Full | JoinKind::Single, .. } => false,
        Operator::Join { condition, .. } => condition.is_deterministic() && !condition.can_fail(),
        Operator::Filter(predicate) => {
            predicate.is_deterministic()
                && matches!(plan.input().operator(), Operator::Join { .. })
                && is_reorderable(plan.input())
        }
        _ => false,
    }
}

struct Region<'a> {
    estimator: Estimator<'a>,
    relations: Vec<Relation>,
    /// Those lower in the tree come first.
    predicates: Vec<Expr>,
    /// What is computed between the joins and not tested by them, and so can wait until after them.
    projections: Vec<Vec<Named>>,
    tested: Columns,
    joins_left: u32,
}

impl Region<'_> {
    fn add(&mut self, plan: &Plan, attachment: Option<(JoinKind, Expr)>) {
        let plan = with_stack(|| order_joins(plan, self.estimator));
        self.relations.push(Relation { plan, attachment });
    }

    fn collect(&mut self, plan: &Plan) {
        if let Operator::Join { condition: test, .. } | Operator::Filter(test) = plan.operator() {
            test.for_each_column(|id| self.tested.extend([id]));
        }
        match plan.operator() {
            Operator::Project(columns) if self.joins_left > 0 && is_reorderable(plan.input()) => {
                let computed: Vec<Named> = columns.iter().filter(|column| !column.is_passed()).cloned().collect();
                if !plan.operator().is_deterministic()
                    || computed.iter().any(|column| self.tested.contains(&column.attribute.id))
                {
                    return self.add(plan, None);
                }
                self.collect(plan.input());
                self.projections.push(computed);
            }
            _ if self.joins_left == 0 || !is_reorderable(plan) => self.add(plan, None),
            Operator::Join { kind, condition, .. } => {
                self.joins_left -= 1;
                self.collect(plan.input());
                if *kind == JoinKind::Inner {
                    self.collect(plan.right());
                    self.predicates.extend_from_slice(condition.conjuncts());
                } else {
                    self.add(plan.right(), Some((kind.clone(), condition.clone())));
                }
            }
            operator => {
                self.collect(plan.input());
                operator.for_each_expr(|predicate| self.predicates.extend_from_slice(predicate.conjuncts()));
            }
        }
    }
}
