//! Join tables that many queries probe, as the tasks of a stage do with a broadcast.

use std::sync::Arc;

use parking_lot::Mutex;
use sinter_catalyst::logical::Operator;
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{HashMap, KeepAlive, Result};
use sinter_functions::{Attribute, Expr};

use super::Join;
use super::build::Built;
use crate::Runtime;
use crate::demand::Demand;
use crate::execution::Execution;

/// A table that never changes, with what joins have built of it.
pub struct Broadcast {
    table: Arc<dyn Table>,
    /// Stand for the table's columns in every query.
    columns: Vec<Attribute>,
    budget: Budget,
    builds: Mutex<HashMap<Recipe, Kept>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Recipe {
    keys: Vec<Expr>,
    columns: Vec<Expr>,
    nulls_equal: Vec<bool>,
    needs_rows: bool,
    keeps_unmatched_probes: bool,
}

struct Kept {
    /// With the broadcast's own columns.
    built: Built,
    strings: KeepAlive,
}

impl Broadcast {
    /// What is built is charged to `budget`, and not to any query's.
    pub fn new(table: Arc<dyn Table>, budget: &Budget) -> Self {
        let columns = table.schema().iter().map(|field| Attribute::fresh("broadcast", field.data_type.clone(), true));
        Self { columns: columns.collect(), table, budget: budget.clone(), builds: Mutex::default() }
    }

    pub fn table(&self) -> &Arc<dyn Table> {
        &self.table
    }
}

impl Execution<'_> {
    /// The join's table, if its build side is a broadcast that probing leaves as it is.
    pub(super) fn broadcast_build(&self, join: &mut Join<'_>, demand: &Demand) -> Result<Option<Built>> {
        let Operator::Scan { table, columns } = join.build.plan.operator() else { return Ok(None) };
        let is_shareable = !join.marks_build && join.build.keys.iter().all(Expr::is_deterministic);
        let broadcast = self.broadcasts.iter().find(|broadcast| is_shareable && Arc::ptr_eq(&broadcast.table, table));
        let Some(broadcast) = broadcast else { return Ok(None) };
        let pairs = || columns.iter().map(|(at, own)| (own, &broadcast.columns[*at]));
        let to_common: HashMap<_, _> = pairs().map(|(own, common)| (own.id, common)).collect();
        let common = |expr: &Expr| expr.substitute(&mut |part| Some(to_common.get(&part.as_column()?)?.expr()));
        let recipe = Recipe {
            keys: join.build.keys.iter().map(common).collect(),
            columns: demand.columns_of(join.build.plan).iter().map(|own| to_common[&own.id].expr()).collect(),
            nulls_equal: join.nulls_equal.clone(),
            needs_rows: join.needs_rows(),
            keeps_unmatched_probes: join.probe.keeps_unmatched,
        };
        let mut builds = broadcast.builds.lock();
        let kept = match builds.get(&recipe) {
            Some(kept) => kept,
            None => {
                // Another query may keep the rows that this one's hints would drop.
                join.build.hints.clear();
                let runtime = Runtime { budget: broadcast.budget.clone(), ..self.runtime.clone() };
                let mut apart = Execution::new(self.query, &runtime, None);
                let built = Built::new(&mut apart, join, demand, &[], usize::MAX)?.renamed(&to_common);
                builds.entry(recipe).or_insert(Kept { built, strings: apart.strings })
            }
        };
        self.strings.lock().push(kept.strings.clone());
        Ok(Some(kept.built.renamed(&pairs().map(|(own, common)| (common.id, own)).collect())))
    }
}
