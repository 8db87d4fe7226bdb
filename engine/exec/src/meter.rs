//! Counts that a host shows for the operators of a query.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use sinter_catalyst::logical::Plan;

use crate::pipeline::Flow;

pub struct Meter {
    rows: Vec<(Plan, Arc<AtomicU64>)>,
    spilled_bytes: AtomicU64,
}

impl Meter {
    /// Will count the rows that each of `plans`, which are parts of the query, gives.
    pub fn new(plans: Vec<Plan>) -> Self {
        Self { rows: plans.into_iter().map(|plan| (plan, Arc::default())).collect(), spilled_bytes: 0.into() }
    }

    pub fn rows(&self) -> impl Iterator<Item = u64> {
        self.rows.iter().map(|(_, counter)| counter.load(Relaxed))
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes.load(Relaxed)
    }

    pub(crate) fn add_spill(&self, bytes: u64) {
        self.spilled_bytes.fetch_add(bytes, Relaxed);
    }

    /// An operator that is opened again, because one above it spilled, starts again from zero.
    pub(crate) fn count(&self, plan: &Plan, flow: &mut Flow) {
        for (_, counter) in self.rows.iter().filter(|(metered, _)| metered.identity() == plan.identity()) {
            counter.store(0, Relaxed);
            flow.pipelines.iter_mut().for_each(|pipeline| pipeline.count_in(counter));
        }
    }
}
