//! Puts each stateful operator in its place, if Spark allows it there.

use sinter_catalyst::logical::{JoinKind, Named, Operator, Plan};
use sinter_core::{Error, Result};
use sinter_functions::{Attribute, Expr};

use super::{Branch, Cutter, EventTimes, Marker, Node, Slot};
use crate::operators::{Aggregate, Deduplicate, Groups, Join, Limit, Stateful};
use crate::{GroupStateSpec, OutputMode, refused};

impl Cutter<'_> {
    /// Returns `input` with a plan that reads what the operator gives, as `columns`.
    fn add(&mut self, operator: impl Stateful + 'static, columns: &[Attribute], input: &Branch) -> Result<Branch> {
        let number = self.operators.len();
        if number > usize::from(u8::MAX) {
            return Err(Error::unsupported("more than 256 stateful operators in a query"));
        }
        let (output, plan) = Slot::of_columns(&format!("{} {number}", operator.name()), columns);
        let first = input.first_operator.unwrap_or(number);
        self.operators.push(Node { operator: Box::new(operator), output, lag: input.lag, first });
        Ok(Branch { plan, first_operator: Some(first), ..input.clone() })
    }

    fn require_timely(&self, input: &Branch) -> Result<()> {
        const CHECK: &str = "spark.sql.streaming.statefulOperator.checkCorrectness.enabled";
        if input.gives_late_rows && self.context.settings.is_on(CHECK) {
            return Err(refused(format_args!(
                "A stateful operator follows one that can give rows behind the watermark, and would drop them. \
                 To run the query all the same, set {CHECK} to false"
            )));
        }
        Ok(())
    }

    /// The branch's plan is the aggregate.
    pub(super) fn aggregate(&mut self, branch: Branch) -> Result<Branch> {
        self.require_timely(&branch)?;
        let (aggregate, columns, results) = Aggregate::new(self, &branch.plan, &branch.times)?;
        let branch = self.add(aggregate, &columns, &branch)?;
        let plan = branch.plan.clone().project(results);
        Ok(Branch { plan, has_aggregate: true, gives_late_rows: self.mode != OutputMode::Append, ..branch })
    }

    /// `distinct` groups by the keys, and takes the first of each other column.
    pub(super) fn deduplicate(&mut self, distinct: &Plan, marker: Marker) -> Result<Branch> {
        let Operator::Aggregate { keys, calls } = distinct.operator() else { return self.visit(distinct, &[]) };
        let input = self.visit(distinct.input(), &[])?;
        let exprs = keys.iter().map(|key| &key.expr).chain(calls.iter().map(|call| &call.args[0]));
        let columns: Vec<_> = exprs.map(|expr| Named::fresh("column", expr.clone())).collect();
        let time = input.times.among(columns.iter().map(|column| &column.expr));
        if time.is_some_and(|(at, _)| at < keys.len() || marker == Marker::DeduplicateWithinWatermark) {
            self.require_timely(&input)?;
        }
        let delay = |(output, column): (&Attribute, &Named)| Some((output.id, input.times.delay(&column.expr)?));
        let times = EventTimes(distinct.output().iter().zip(&columns).filter_map(delay).collect());
        let piece = self.piece(input.plan.clone().project(columns))?;
        let operator = Deduplicate::new(piece, keys.len(), time, marker == Marker::DeduplicateWithinWatermark)?;
        Ok(Branch { times, ..self.add(operator, distinct.output(), &input)? })
    }

    /// The branch's plan is the join.
    pub(super) fn join(
        &mut self,
        branch: Branch,
        kind: &JoinKind,
        condition: &Expr,
        sides: [&Branch; 2],
    ) -> Result<Branch> {
        let may_update = self.mode == OutputMode::Update && matches!(kind, JoinKind::Inner | JoinKind::Semi);
        if self.mode != OutputMode::Append && !may_update {
            return Err(self.wrong_mode("this join of two streams"));
        }
        self.require_timely(&branch)?;
        let join = Join::new(self, kind, condition, sides)?;
        let lag = branch.lag.map(|lag| lag.saturating_add(join.lag()));
        Ok(Branch { lag, ..self.add(join, branch.plan.output(), &branch)? })
    }

    /// The branch's plan is the limit.
    pub(super) fn limit(&mut self, branch: Branch, most: u64) -> Result<Branch> {
        if self.mode == OutputMode::Update {
            return Err(self.wrong_mode("a limit"));
        }
        let limit = Limit { input: self.piece(branch.plan.input().clone())?, most };
        self.add(limit, branch.plan.output(), &branch)
    }

    pub(super) fn groups(&mut self, input: Branch, spec: &GroupStateSpec, columns: &[Attribute]) -> Result<Branch> {
        if self.is_continuous {
            return Err(refused("Continuous processing keeps no state"));
        } else if input.has_aggregate {
            return Err(refused("Groups with state cannot follow an aggregation"));
        } else if spec.mode != self.mode
            || spec.mode == OutputMode::Complete
            || input.has_groups && spec.mode != OutputMode::Append
        {
            return Err(self.wrong_mode(&format!("these groups with state, which are in {:?} mode", spec.mode)));
        }
        self.require_timely(&input)?;
        let exprs: Vec<_> = input.plan.output().iter().map(Attribute::expr).collect();
        let time = input.times.among(&exprs).map(|(position, _)| position);
        let groups = Groups::new(self.piece(input.plan.clone())?, spec.clone(), time)?;
        let input = self.add(groups, columns, &input)?;
        Ok(Branch { times: EventTimes::default(), lag: None, has_groups: true, gives_late_rows: true, ..input })
    }
}
