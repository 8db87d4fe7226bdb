//! What happens when an operator's state does not fit in memory.
//!
//! The attempt is dropped, and the operator's inputs are written to a temporary file. They are cut into pieces whose
//! results are independent, each piece goes through the same operator, and one that is still too large is cut again.
//! So kernels and their tables know nothing of spilling.

mod file;
mod paging;
mod pieces;
mod router;
mod table;

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use sinter_catalyst::logical::{Named, Operator, Plan, SortKey};
use sinter_core::memory::OUT_OF_MEMORY;
use sinter_core::{Format, HashMap, KeepAlive, Result};
use sinter_functions::{Attribute, Expr};

use crate::demand::Demand;
use crate::execution::Execution;
use crate::output::Stream;
use crate::pipeline::Flow;
use file::SpillFile;
pub(crate) use file::Writer;
use pieces::{Piece, Pieces};
use router::Router;
use table::SpillTable;

/// The expressions by which each input of a breaker is cut.
fn keys_of(operator: &Operator) -> Vec<Vec<Expr>> {
    let sorting = |keys: &[SortKey]| keys.iter().map(|key| key.expr.clone()).collect::<Vec<_>>();
    match operator {
        Operator::HashJoin { keys, .. } => {
            <[_; 2]>::from(keys.iter().map(|key| (key.left.clone(), key.right.clone())).unzip()).into()
        }
        Operator::Aggregate { keys, .. } => vec![keys.iter().map(|key| key.expr.clone()).collect()],
        Operator::Sort { keys, .. } => vec![sorting(keys)],
        Operator::Window { partition, order, .. } => vec![[partition.clone(), sorting(order)].concat()],
        _ => Vec::new(),
    }
}

impl Execution<'_> {
    /// Runs `body`, and frees all that it kept if it fails.
    pub fn attempt<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (outcome, strings) = self.with_own_strings(body);
        match Arc::try_unwrap(strings) {
            _ if outcome.is_err() => {}
            Ok(strings) => self.strings.lock().append(&mut strings.into_inner()),
            Err(shared) => self.strings.lock().push(shared),
        }
        outcome
    }

    fn with_own_strings<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> (T, Arc<Mutex<Vec<KeepAlive>>>) {
        let outer = std::mem::take(&mut self.strings);
        let outcome = body(self);
        (outcome, std::mem::replace(&mut self.strings, outer))
    }

    /// Opens an operator that keeps rows: in memory if they fit, and otherwise piece by piece.
    pub fn open_breaker(&mut self, original: &Plan, plan: &Plan, demand: Demand) -> Result<Flow> {
        let can_spill = !matches!(plan.operator(), Operator::Aggregate { keys, .. } if keys.is_empty());
        if !can_spill || !self.spilled.contains_key(&original.identity()) && self.is_enabled("staying_in_memory") {
            match self.attempt(|execution| execution.open_operator(original, plan, demand.clone())) {
                Err(error) if can_spill && error.condition() == OUT_OF_MEMORY => {}
                outcome => return outcome,
            }
            // An operator above may give up too, and open this one again.
            self.spilled.insert(original.identity(), original.clone());
        }
        if let Operator::Sort { keys, limit: limit @ Some(_) } = plan.operator() {
            let sorted = plan.input().clone().then(Operator::Sort { keys: keys.clone(), limit: None });
            return self.open(&sorted.then(Operator::Limit { offset: 0, limit: *limit }), demand);
        }
        log::info!("An operator does not fit in memory, and spills to disk.");
        let columns = demand.columns_of(plan);
        let results = self.with_own_strings(|execution| execution.run_in_pieces(plan, &columns)).0?;
        let (positions, mut pipelines) = (columns.into_iter().enumerate().collect::<Vec<_>>(), Vec::new());
        for result in results {
            pipelines.extend(self.open_table(result, &positions, &[], demand.clone())?.pipelines);
        }
        Ok(if pipelines.is_empty() { self.open_nothing(plan) } else { Flow { pipelines } })
    }

    fn run_in_pieces(&mut self, plan: &Plan, columns: &[Attribute]) -> Result<Vec<Arc<SpillTable>>> {
        // Keys become columns, so that they are computed once.
        let (keys, mut named) = (keys_of(plan.operator()), HashMap::default());
        let mut computed = vec![Vec::new(); keys.len()];
        for (side, key) in keys.iter().enumerate().flat_map(|(side, keys)| keys.iter().map(move |key| (side, key))) {
            if key.as_column().is_none() && key.has_columns() && !named.contains_key(key) {
                let column = Named::fresh("key", key.clone());
                named.insert(key.clone(), column.attribute.expr());
                computed[side].push(column);
            }
        }
        // So do random numbers, which would start again in each piece.
        let operator = plan.operator().map_exprs(|expr| match (named.get(expr), &mut computed[..]) {
            (Some(column), _) => column.clone(),
            (None, [computed]) if !expr.is_deterministic() => {
                computed.push(Named::fresh("random", expr.clone()));
                computed[computed.len() - 1].attribute.expr()
            }
            _ => expr.clone(),
        });
        let mut exprs = Vec::new();
        operator.for_each_expr(|expr| exprs.push(expr));
        let (needed, mut inputs) = (Demand::of(columns).reading(exprs), Vec::new());
        for (input, computed) in plan.inputs().iter().zip(computed) {
            let projected =
                input.clone().project(needed.columns_of(input).iter().map(Named::pass).chain(computed).collect());
            inputs.push(self.spill(&projected)?);
        }
        Pieces::new(self, operator, columns)?.run(self, Piece::whole(inputs))
    }

    /// All that a stream gives, in a file.
    pub fn spill_stream(&self, mut stream: Stream, columns: &[Attribute]) -> Result<Arc<SpillTable>> {
        let writer =
            Writer::new(SpillFile::new(&self.runtime.settings)?, columns, Router::Single, &self.runtime.budget);
        while let batches @ [_, ..] = &stream.next_batches()?[..] {
            batches.iter().try_for_each(|batch| writer.write(batch, 0))?;
        }
        Ok(self.spilled_tables(&writer, stream.formats()).remove(0))
    }

    /// All of `plan`, in a file.
    pub fn spill(&mut self, plan: &Plan) -> Result<Arc<SpillTable>> {
        let file = SpillFile::new(&self.runtime.settings)?;
        Ok(self
            .write(plan.output(), Router::Single, file, |execution| execution.open(plan, Demand::of(plan.output())))?
            .remove(0))
    }

    /// Writes the rows of a flow to a table for each of the router's destinations.
    fn write(
        &mut self,
        columns: &[Attribute],
        router: Router,
        file: Arc<SpillFile>,
        open: impl FnOnce(&mut Self) -> Result<Flow>,
    ) -> Result<Vec<Arc<SpillTable>>> {
        let writer = Arc::new(Writer::new(file, columns, router, &self.runtime.budget));
        let drain = |execution: &mut Self| open(execution).and_then(|flow| execution.drain(flow, columns, &writer));
        let formats = self.with_own_strings(drain).0?;
        Ok(self.spilled_tables(&writer, &formats))
    }

    /// Also reports them.
    fn spilled_tables(&self, writer: &Writer, formats: &[Format]) -> Vec<Arc<SpillTable>> {
        let (started, tables) = (Instant::now(), writer.tables(formats));
        let bytes: u64 = tables.iter().map(|table| table.bytes()).sum();
        self.meter.iter().for_each(|meter| meter.add_spill(bytes));
        self.note_phase(started, false, || format!("Spilled {bytes} bytes in {} parts", tables.len()));
        tables
    }
}
