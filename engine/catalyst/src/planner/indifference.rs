//! Spares operators the work of giving an order, or duplicates, that nothing above them can see.

use sinter_core::with_stack;
use sinter_functions::accumulator::Accumulator;

use crate::logical::{AggregateCall, JoinKind, Operator, Plan};
use crate::optimizer::tree::Columns;

#[derive(Clone, Copy, Default)]
struct Ignores {
    order: bool,
    duplicates: bool,
}

/// Drops sorts, and makes a semi join of an inner join that only tests one input against the other.
pub(super) fn relax(plan: &Plan) -> Plan {
    Relaxer { needed: plan.ids() }.node(plan, Ignores::default())
}

pub(super) fn ignores_duplicates(call: &AggregateCall) -> bool {
    use Accumulator::*;
    matches!(call.accumulator, Min | Max | MinBy | MaxBy | Any | BitAnd | BitOr | First { .. })
}

struct Relaxer {
    /// The columns that the operators above mention.
    needed: Columns,
}

impl Relaxer {
    fn node(&mut self, plan: &Plan, above: Ignores) -> Plan {
        if above.order && matches!(plan.operator(), Operator::Sort { .. }) {
            return with_stack(|| self.node(plan.input(), above));
        }
        let semi_join = if above.duplicates { self.as_semi_join(plan) } else { None };
        let plan = semi_join.as_ref().unwrap_or(plan);
        plan.operator().for_each_column(|id| self.needed.extend([id]));
        if plan.operator().reads_by_position() {
            self.needed.extend(plan.inputs().iter().flat_map(Plan::output).map(|column| column.id));
        }
        let mut index = 0;
        plan.map_inputs(|input| {
            index += 1;
            self.node(input, of_input(plan.operator(), index - 1, above))
        })
    }

    fn as_semi_join(&self, plan: &Plan) -> Option<Plan> {
        let Operator::Join { kind: JoinKind::Inner, condition, .. } = plan.operator() else { return None };
        let is_unread = |side: &Plan| !side.output().iter().any(|column| self.needed.contains(&column.id));
        let (left, right) = (plan.input(), plan.right());
        let (kept, tested) = [(left, right), (right, left)].into_iter().find(|(_, tested)| is_unread(tested))?;
        let rows = plan.rows()?.min(kept.rows()?);
        condition
            .is_deterministic()
            .then(|| kept.clone().join(JoinKind::Semi, tested.clone(), condition.clone()).with_rows(rows))
    }
}

fn of_input(operator: &Operator, index: usize, above: Ignores) -> Ignores {
    match operator {
        _ if !operator.is_deterministic() => Ignores::default(),
        Operator::Project(_)
        | Operator::Filter(_)
        | Operator::Union { .. }
        | Operator::Generate { .. }
        | Operator::Expand { .. } => above,
        Operator::Aggregate { calls, .. } => Ignores {
            // The order also shows in a list, and in how floats round.
            order: calls.iter().all(|call| {
                let is_float = call.outputs[0].data_type.is_floating();
                !call.accumulator.depends_on_order()
                    && !is_float
                    && !matches!(call.accumulator, Accumulator::Collect { .. })
            }),
            duplicates: calls.iter().all(ignores_duplicates),
        },
        Operator::Join { kind: JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. }, .. } if index == 1 => {
            Ignores { order: true, duplicates: true }
        }
        Operator::Join { kind: JoinKind::Single, .. } if index == 1 => Ignores { order: true, duplicates: false },
        Operator::Join { .. } => above,
        _ => Ignores::default(),
    }
}
