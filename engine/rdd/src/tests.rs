use std::ops::Range;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use parking_lot::Mutex;
use sinter_core::{Parallel, Result, bail};

use super::*;

struct Computed<'a> {
    partitions: Vec<Range<usize>>,
    locations: Vec<Option<usize>>,
    compute: Box<dyn Fn(Split) -> Result<usize> + Send + Sync + 'a>,
}

fn computed<'a>(compute: impl Fn(Split) -> Result<usize> + Send + Sync + 'a) -> Computed<'a> {
    let (partitions, locations) = (vec![0..2, 2..2, 2..5], vec![None; 3]);
    Computed { partitions, locations, compute: Box::new(compute) }
}

impl Rdd for Computed<'_> {
    type Output = usize;

    fn partitions(&self) -> &[Range<usize>] {
        &self.partitions
    }

    fn compute(&self, split: Split, _: &TaskContext<'_>) -> Result<usize> {
        (self.compute)(split)
    }

    fn location(&self, partition: usize) -> Option<usize> {
        self.locations[partition]
    }
}

#[test]
fn splits_know_their_partition() {
    let rdd = computed(|split| Ok(10 * split.partition + split.index));
    let scheduler = Scheduler::new(3);
    assert_eq!(scheduler.run_all(&rdd).unwrap(), [0, 1, 22, 23, 24]);
    assert_eq!(scheduler.run_splits(&rdd, &[4, 1]).unwrap(), [24, 1]);
    assert!(scheduler.run_splits(&rdd, &[5]).is_err());
}

#[test]
fn a_worker_starts_with_the_partitions_located_on_it() {
    let order = Mutex::new(Vec::new());
    let mut rdd = computed(|split| {
        order.lock().push(split.index);
        Ok(split.index)
    });
    rdd.locations[2] = Some(0);
    assert_eq!(Scheduler::new(1).run_all(&rdd).unwrap(), [0, 1, 2, 3, 4]);
    assert_eq!(*order.lock(), [2, 3, 4, 0, 1]);
}

#[test]
fn every_worker_takes_part() {
    let (scheduler, all_running, workers) = (Scheduler::new(4), Barrier::new(4), Mutex::new(Vec::new()));
    let task = |_, worker| {
        workers.lock().push(worker);
        all_running.wait();
        Ok(())
    };
    scheduler.run(4, &task).unwrap();
    workers.lock().sort_unstable();
    assert_eq!(*workers.lock(), [0, 1, 2, 3]);
}

#[test]
fn concurrent_and_nested_jobs_keep_their_workers_apart() {
    fn job(scheduler: &Scheduler, depth: usize, leaves: &AtomicUsize) -> Result<()> {
        let busy = [const { AtomicBool::new(false) }; 3];
        scheduler.run(6, &|_, worker| {
            assert!(!busy[worker].swap(true, SeqCst));
            if depth == 0 {
                leaves.fetch_add(1, SeqCst);
            } else {
                job(scheduler, depth - 1, leaves)?;
            }
            busy[worker].store(false, SeqCst);
            Ok(())
        })
    }
    let (scheduler, leaves) = (Scheduler::new(3), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|_| job(&scheduler, 2, &leaves).unwrap()));
        }
    });
    assert_eq!(leaves.load(SeqCst), 4 * 20 * 216);
}

#[test]
fn the_lowest_failure_is_reported_and_stops_the_job() {
    let (both_running, started) = (Barrier::new(2), AtomicUsize::new(0));
    let task = |index, _| {
        started.fetch_add(1, SeqCst);
        both_running.wait();
        bail!("FAILED", "task {index}")
    };
    assert_eq!(Scheduler::new(2).run(100, &task).unwrap_err().message(), "task 0");
    assert_eq!(started.load(SeqCst), 2);
}

#[test]
fn a_panic_fails_only_its_job() {
    let scheduler = Scheduler::new(2);
    let error = scheduler.run(8, &|index, _| if index == 5 { panic!("boom") } else { Ok(()) }).unwrap_err();
    assert_eq!(error.to_string(), "[INTERNAL_ERROR] panic: boom");
    assert!(scheduler.run(8, &|_, _| Ok(())).is_ok());
}

#[test]
fn cancellation_stops_only_the_jobs_that_carry_it() {
    let (scheduler, cancellation) = (Scheduler::new(2), Cancellation::default());
    let task = |_, _| {
        cancellation.cancel();
        Ok(())
    };
    let error = scheduler.with_cancellation(cancellation.clone()).run(usize::MAX / 2, &task).unwrap_err();
    assert_eq!(error.condition(), "SPARK_JOB_CANCELLED");
    assert!(scheduler.run(4, &task).is_ok());
}
