//! `WITH RECURSIVE`

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use sinter_core::{Error, Result, bail, error, with_stack};
use sinter_functions::{Attribute, ColumnId, coercion, collection};

use super::Analyzer;
use super::common::{CommonTable, Reading, fresh_columns};
use super::relation::renamed;
use super::scope::Relation;
use super::set::types_of;
use crate::ast::print::SqlType;
use crate::ast::{self, PlanKind, SetOperator};
use crate::logical::{JoinKind, Operator, Plan};

const LEVEL_LIMIT: &str = "spark.sql.cteRecursionLevelLimit";
const ROW_LIMIT: &str = "spark.sql.cteRecursionRowLimit";
/// How many common tables a limit passes through on its way to a recursion. Each is copied.
const MOST_COPIES: usize = 4;

/// A recursive table as its own definition sees it.
#[derive(Clone)]
pub(super) struct SelfReference(Rc<State>);

struct State {
    id: ColumnId,
    /// Unknown until the first side of the union has been analysed.
    columns: OnceCell<Vec<Attribute>>,
    reads: Cell<usize>,
}

impl Analyzer<'_> {
    pub(super) fn recursive(&mut self, table: &ast::CommonTable) -> Result<Relation> {
        let state = Rc::new(State { id: ColumnId::fresh(), columns: OnceCell::new(), reads: Cell::new(0) });
        let reading = Reading::Recursion(SelfReference(Rc::clone(&state)));
        self.surroundings.common_tables.push(Rc::new(CommonTable { name: table.name.clone(), reading }));
        let relation = match table.query.kind() {
            PlanKind::With { recursive, tables, input } => {
                self.with_tables(*recursive, tables, |this| this.recursive_union(table, input, &state))
            }
            _ => self.recursive_union(table, &table.query, &state),
        };
        self.surroundings.common_tables.pop();
        self.recursive_reads -= state.reads.get();
        relation
    }

    fn recursive_union(&mut self, table: &ast::CommonTable, query: &ast::Plan, state: &State) -> Result<Relation> {
        let PlanKind::SetOperation { operator: SetOperator::Union, all, left, right } = query.kind() else {
            return self.relation(query);
        };
        let anchor = renamed(self.relation(left)?, &table.columns, "ASSIGNMENT_ARITY_MISMATCH")?.into_plan();
        let widest =
            |own: &Attribute| Attribute::fresh(own.name.clone(), collection::all_nullable(&own.data_type), true);
        let columns = state.columns.get_or_init(|| anchor.output().iter().map(widest).collect());
        let step = self.relation(right)?.into_plan();
        if state.reads.get() == 0 {
            return Ok(self.union(anchor, step, *all)?.into());
        } else if !all {
            bail!("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "A recursive common table needs UNION ALL, not UNION.");
        }

        let wider = self.widen(&types_of(&anchor), &step, SetOperator::Union)?;
        if let Some((own, wider)) = columns.iter().zip(&wider).find(|(a, b)| !coercion::same_structure(&a.data_type, b))
        {
            let (name, own, wider) = (&own.name, SqlType(&own.data_type), SqlType(wider));
            bail!("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", "`{name}` starts as \"{own}\", but goes on as \"{wider}\".");
        }
        let types: Vec<_> = columns.iter().map(|column| column.data_type.clone()).collect();
        let inputs = vec![self.cast_columns(anchor, &types)?, self.cast_columns(step, &types)?];
        let most_steps = table.max_recursion.map_or_else(|| self.bound(LEVEL_LIMIT), u64::from);
        let (id, columns, most_rows) = (state.id, columns.clone(), self.bound(ROW_LIMIT));
        self.has_recursion = true;
        Ok(Plan::new(Operator::Recursive { id, columns, most_steps, most_rows, limit: None }, inputs).into())
    }

    /// A negative setting means no bound.
    fn bound(&self, setting: &str) -> u64 {
        let read = |settings: &sinter_core::Settings| settings.get(setting)?.parse::<i64>().ok();
        let bound = read(&self.context.settings).or_else(|| read(&Default::default()));
        bound.and_then(|bound| u64::try_from(bound).ok()).unwrap_or(u64::MAX)
    }

    /// Lets the recursions whose rows `plan` passes on stop at `limit`, which also lifts their bound on rows.
    pub(super) fn limit_recursions(&self, plan: Plan, limit: Option<u64>) -> Plan {
        self.has_recursion.then(|| self.limited(&plan, limit, MOST_COPIES)).flatten().unwrap_or(plan)
    }

    /// `None` if no recursion is in reach.
    fn limited(&self, plan: &Plan, rows: Option<u64>, copies: usize) -> Option<Plan> {
        match plan.operator() {
            Operator::Recursive { .. } => {
                let mut operator = plan.operator().clone();
                if let Operator::Recursive { most_rows, limit, .. } = &mut operator {
                    (*most_rows, *limit) = (u64::MAX, rows);
                }
                Some(Plan::new(operator, plan.inputs().to_vec()))
            }
            Operator::Shared { index, .. } => {
                let own = self.limited(&self.shared[*index], rows, copies.checked_sub(1)?)?;
                Some(crate::optimizer::sharing::renamed(own.copy(), plan.output()))
            }
            Operator::Project(_) | Operator::Union { .. } => {
                let inputs: Vec<_> =
                    plan.inputs().iter().map(|input| with_stack(|| self.limited(input, rows, copies))).collect();
                inputs.iter().any(Option::is_some).then_some(())?;
                let inputs = inputs.into_iter().zip(plan.inputs()).map(|(new, old)| new.unwrap_or_else(|| old.clone()));
                Some(plan.with_inputs(inputs.collect()))
            }
            _ => None,
        }
    }

    pub(super) fn read_recursion(&mut self, SelfReference(state): &SelfReference) -> Result<Relation> {
        let Some(columns) = state.columns.get() else {
            bail!(
                "INVALID_RECURSIVE_CTE",
                "A table can read itself only in the last part of a UNION ALL that defines it."
            );
        };
        state.reads.set(state.reads.get() + 1);
        self.recursive_reads += 1;
        Ok(Plan::new(Operator::Previous { id: state.id, columns: fresh_columns(columns) }, Vec::new()).into())
    }
}

pub(super) fn misplaced(place: &str) -> Error {
    error!("INVALID_RECURSIVE_REFERENCE.PLACE", "A recursive common table cannot read itself {place}.")
}

/// `left` and `right` say which sides read a recursive table's last step.
pub(super) fn check_join(kind: &JoinKind, left: bool, right: bool) -> Result<()> {
    match kind {
        JoinKind::Right | JoinKind::Full if left => Err(misplaced("on the padded side of an outer join")),
        JoinKind::Inner | JoinKind::Right => Ok(()),
        _ if right => Err(misplaced("on the right side of an outer, semi or anti join")),
        _ => Ok(()),
    }
}
