//! The limits on the sizes of plans and types.

use sinter_core::{DataType, Result, bail};

use crate::logical::Plan;
use crate::parser::MAX_TYPE_DEPTH;

const MOST_COLUMNS: usize = 3_000_000;
/// What an operator counts as, besides its columns.
const COLUMNS_AN_OPERATOR: usize = 10;
/// A type that holds another twice takes little memory, but doubles the time to walk it.
const MOST_TYPE_PARTS: usize = 1_000_000;

pub(super) fn check_type(data_type: &DataType) -> Result<()> {
    fn fits(data_type: &DataType, levels: usize, parts: &mut usize) -> bool {
        *parts += 1;
        let mut holds = |inner: &DataType| levels > 0 && *parts < MOST_TYPE_PARTS && fits(inner, levels - 1, parts);
        match data_type {
            DataType::Array(element, _) => holds(element),
            DataType::Map(key, value, _) => holds(key) && holds(value),
            DataType::Struct(fields) => fields.iter().all(|field| holds(&field.data_type)),
            _ => true,
        }
    }
    if !fits(data_type, MAX_TYPE_DEPTH, &mut 0) {
        bail!(
            "UNSUPPORTED_FEATURE.TYPE_TOO_LARGE",
            "The value's type has more than {MAX_TYPE_DEPTH} levels or {MOST_TYPE_PARTS} parts."
        );
    }
    Ok(())
}

/// The columns of all operators so far. Each lists its own, so a long chain that keeps adding some is quadratic.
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
