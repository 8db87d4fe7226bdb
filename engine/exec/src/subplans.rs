//! Plans that run whole before their consumers: scalar subqueries, shared plans, limits and recursions.

use std::sync::Arc;

use sinter_catalyst::logical::{Operator, Plan};
use sinter_core::memory::OUT_OF_MEMORY;
use sinter_core::table::Table;
use sinter_core::{Batch, Error, Result, Scalar, error};
use sinter_functions::{Attribute, ColumnId, Expr, Kind, fold};
use sinter_storage::MemoryTable;

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::Flow;

pub(crate) fn too_many_rows() -> Error {
    error!("SCALAR_SUBQUERY_TOO_MANY_ROWS", "More than one row returned by a subquery used as an expression.")
}

pub(crate) fn table_of(columns: &[Attribute], batches: Vec<Batch>) -> Arc<dyn Table> {
    Arc::new(MemoryTable::new(columns.iter().map(Attribute::field).collect(), batches))
}

fn row_of(batch: &Batch, row: usize, columns: &[Attribute]) -> Vec<Scalar> {
    columns.iter().enumerate().map(|(at, column)| batch.get(row, at, column.data_type.repr()).to_scalar()).collect()
}

impl Execution<'_> {
    /// The same node with literals in place of its parameters.
    pub fn with_parameters(&mut self, plan: &Plan) -> Result<Plan> {
        let mut wanted = Vec::new();
        plan.operator().for_each_expr(|expr| {
            expr.walk(&mut |node| {
                if let Kind::Parameter(id) = node.kind() {
                    wanted.push(*id);
                }
                node.has_parameters()
            });
        });
        if wanted.is_empty() {
            return Ok(plan.clone());
        }
        wanted.into_iter().try_for_each(|id| self.run_scalar(id))?;
        let operator = plan.operator().map_exprs(|expr| {
            expr.transform_up(&mut |node| match node.kind() {
                Kind::Parameter(id) => self.parameters.get(id).cloned(),
                _ if node.is_constant() && self.runtime.settings.fold_constants => {
                    Some(Expr::literal(fold(node)?, node.data_type().clone()))
                }
                _ => None,
            })
        });
        let resolved = Plan::new(operator, plan.inputs().to_vec());
        Ok(if let Some(rows) = plan.rows() { resolved.with_rows(rows) } else { resolved })
    }

    fn run_scalar(&mut self, id: ColumnId) -> Result<()> {
        if self.parameters.contains_key(&id) {
            return Ok(());
        }
        let plan = self.query.scalars.iter().find(|plan| plan.output().iter().any(|column| column.id == id));
        let plan = plan.ok_or_else(|| Error::internal(format_args!("no subquery gives {id}")))?;
        let values = match &self.stream(plan, plan.output(), Some(2))?.collect()?[..] {
            [] => vec![Scalar::Null; plan.output().len()],
            [batch] if batch.rows == 1 => row_of(batch, 0, plan.output()),
            _ => return Err(too_many_rows()),
        };
        for (column, value) in plan.output().iter().zip(values) {
            self.parameters.insert(column.id, Expr::literal(value, column.data_type.clone()));
        }
        Ok(())
    }

    pub fn shared_table(&mut self, index: usize) -> Result<Arc<dyn Table>> {
        if !self.shared.contains_key(&index) {
            let plan = &self.query.shared[index];
            let table = self.materialize(plan, plan.output())?;
            self.shared.insert(index, table);
        }
        Ok(Arc::clone(&self.shared[&index]))
    }

    /// The rows of `plan`, in memory if they fit.
    fn materialize(&mut self, plan: &Plan, columns: &[Attribute]) -> Result<Arc<dyn Table>> {
        let collect = |execution: &mut Self| {
            let mut stream = execution.stream(plan, columns, None)?;
            stream.charge_to(execution.budget());
            stream.collect()
        };
        match self.attempt(collect) {
            Err(error) if error.condition() == OUT_OF_MEMORY => {
                let stream = self.stream(plan, columns, None)?;
                Ok(self.spill_stream(stream, columns)?)
            }
            batches => Ok(table_of(columns, batches?)),
        }
    }

    pub fn open_limit(&mut self, plan: &Plan, demand: Demand) -> Result<Flow> {
        let columns = demand.columns_of(plan);
        let table = self.materialize(plan, &columns)?;
        self.open_whole(&columns, table, demand)
    }

    fn open_whole(&mut self, columns: &[Attribute], table: Arc<dyn Table>, demand: Demand) -> Result<Flow> {
        let positions: Vec<_> = columns.iter().cloned().enumerate().collect();
        self.open_table(table, &positions, &[], demand)
    }

    pub fn open_recursion(&mut self, plan: &Plan, demand: Demand) -> Result<Flow> {
        let &Operator::Recursive { id, most_steps, most_rows, limit, .. } = plan.operator() else {
            return Err(Error::internal("not a recursion"));
        };
        let (columns, mut all, mut rows) = (plan.output(), Vec::new(), 0);
        let enclosing_round = self.round;
        for step in 0.. {
            let input = &plan.inputs()[usize::from(step > 0)];
            self.round = if step == 0 { enclosing_round } else { step as usize - 1 };
            // Batches own the strings of their attempt, so they must not share them with the scan that reads them.
            let batches = self.attempt(|step| step.stream(input, input.output(), None)?.collect())?;
            if batches.is_empty() {
                break;
            }
            if step >= most_steps {
                return Err(error!(
                    "RECURSION_LEVEL_LIMIT_EXCEEDED",
                    "Recursion level limit {most_steps} reached but query has not exhausted, try increasing it like \
                     'WITH RECURSIVE t(col) MAX RECURSION LEVEL 200'."
                ));
            }
            all.extend_from_slice(&batches);
            rows += batches.iter().map(|batch| batch.rows as u64).sum::<u64>();
            if limit.is_some_and(|limit| rows >= limit) {
                break;
            } else if rows > most_rows {
                return Err(error!(
                    "RECURSION_ROW_LIMIT_EXCEEDED",
                    "The recursion gave more than {most_rows} rows. Add a LIMIT, or LIMIT ALL."
                ));
            }
            self.previous.insert(id, table_of(columns, batches));
        }
        self.previous.remove(&id);
        self.round = enclosing_round;
        self.open_whole(columns, table_of(columns, all), demand)
    }
}
