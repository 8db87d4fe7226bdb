mod faults;
mod operations;
mod storage;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sinter_core::Settings;
use sinter_core::memory::Budget;

use super::*;
use crate::Scheduler;

fn context() -> Context {
    context_with(usize::MAX, Settings::default())
}

fn context_with(memory: usize, settings: Settings) -> Context {
    let current = (Scheduler::new(3), Arc::new(settings));
    Context::new(BlockManager::new(Budget::new(memory)), move || current.clone())
}

#[track_caller]
fn sorted<T: Ord + Send + 'static>(rdd: &Rdd<T, impl Compute<Item = T>>) -> Vec<T> {
    let mut values = rdd.collect().unwrap();
    values.sort();
    values
}

/// Counts how often partitions are computed.
#[derive(Clone, Default)]
struct Runs(Arc<AtomicUsize>);

impl Runs {
    fn watch<T: 'static>(&self, rdd: &Rdd<T, impl Compute<Item = T>>) -> Rdd<T> {
        let runs = self.clone();
        rdd.per_partition("watch", true, move |_, values, _| {
            runs.0.fetch_add(1, Relaxed);
            Ok(values)
        })
    }

    fn take(&self) -> usize {
        self.0.swap(0, Relaxed)
    }
}
