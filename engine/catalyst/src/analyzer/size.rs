//! The limit on a plan's size. Each operator lists its columns, so a long chain that keeps adding some is quadratic.

use sinter_core::{Result, bail};

use crate::logical::Plan;

const MOST_COLUMNS: usize = 3_000_000;
/// What an operator counts as, besides its columns.
const COLUMNS_AN_OPERATOR: usize = 10;

/// The columns of all operators so far.
#[derive(Default)]
pub(super) struct Size(usize);

impl Size {
    pub fn add(&mut self, plan: &Plan) {
        self.0 += plan.output().len() + COLUMNS_AN_OPERATOR;
    }

    /// `plan` under one more operator, unless the limit has been passed.
    pub fn grown(&mut self, plan: Plan, grow: impl FnOnce(Plan) -> Plan) -> Plan {
        let plan = if self.0 > MOST_COLUMNS { plan } else { grow(plan) };
        self.add(&plan);
        plan
    }

    pub fn check(&self) -> Result<()> {
        if self.0 > MOST_COLUMNS {
            bail!(
                "UNSUPPORTED_FEATURE.PLAN_TOO_LARGE",
                "The query's operators have more than {MOST_COLUMNS} columns in all. Compute more in each step, or cache a part."
            );
        }
        Ok(())
    }
}
