use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sinter_core::Error;

use super::*;
use crate::Cancellation;

fn task() -> Task {
    Task::current().expect("a running task")
}

#[test]
fn only_a_lost_partition_runs_again() -> Result<()> {
    let (context, runs) = (context(), Runs::default());
    let pairs = runs.watch(&context.range(0..5000, 6).map(|n| (n % 97, n)));
    for rdd in [pairs.cache(), pairs.reduce_by_key(|a, b| a + b), pairs.sort_by_key(true, 3)] {
        let expected = rdd.collect()?;
        assert_eq!((rdd.collect()?, runs.take()), (expected.clone(), 6));
        context.block_manager().remove(context.block_manager().blocks().last().unwrap().id);
        assert_eq!((rdd.collect()?, runs.take()), (expected, 1));
    }
    Ok(())
}

#[test]
fn of_blocks_and_tasks_lost_at_random_only_those_run_again() -> Result<()> {
    const PARTITIONS: usize = 12;
    for seed in 0..20 {
        let (context, runs, mut random) = (context(), Runs::default(), fastrand::Rng::with_seed(seed));
        let failing = random.choose_multiple(0..PARTITIONS, seed as usize % 4);
        let (failures, is_armed) = (failing.len(), Arc::new(AtomicBool::new(true)));
        let armed = Arc::clone(&is_armed);
        let pairs = runs.watch(&context.range(0..120, PARTITIONS)).map(move |n| {
            if armed.load(Relaxed) && task().attempt() == 0 && failing.contains(&task().partition()) {
                task().fail(Error::new("INJECTED", "a fault"));
            }
            (n % 7, n)
        });
        // Either way, each partition of `pairs` leaves one block.
        let kept = if seed % 2 == 0 { pairs.cache() } else { pairs.partition_by(1) };
        let expected: Vec<_> = (0..120).map(|n| (n % 7, n)).collect();
        assert_eq!((&kept.collect()?, runs.take()), (&expected, PARTITIONS + failures));
        is_armed.store(false, Relaxed);
        let count = random.usize(..=PARTITIONS);
        let lost = random.choose_multiple(context.block_manager().blocks(), count);
        lost.iter().for_each(|block| context.block_manager().remove(block.id));
        assert_eq!((kept.collect()?, runs.take()), (expected, count));
    }
    Ok(())
}

#[test]
fn an_erased_shuffle_file_costs_only_its_own_stage() -> Result<()> {
    let (context, early, late) = (context_with(100_000, Settings::default()), Runs::default(), Runs::default());
    let cached = early.watch(&context.range(0..4, 4)).cache();
    let shuffled = late.watch(&cached).flat_map(|n| ["x".repeat(60_000 + n as usize)]).repartition(1);
    let expected = shuffled.collect()?;
    assert_eq!((early.take(), late.take()), (4, 4));
    context.block_manager().erase_disk();
    assert_eq!((shuffled.collect()? == expected, early.take(), late.take()), (true, 0, 4));
    Ok(())
}

#[test]
fn a_damaged_block_is_computed_again() -> Result<()> {
    let (context, runs) = (context_with(0, Settings { task_max_failures: 1, ..Settings::default() }), Runs::default());
    let numbers = runs.watch(&context.range(0..5000, 6));
    for rdd in [numbers.persist(StorageLevel::DiskOnly), numbers.repartition(4)] {
        let expected = rdd.collect()?;
        runs.take();
        context.block_manager().damage_disk(0);
        assert_eq!((rdd.collect()?, runs.take()), (expected, 1));
    }
    Ok(())
}

#[test]
fn random_faults_change_neither_answers_nor_accumulators() -> Result<()> {
    let answer = |seed: Option<u64>| -> Result<_> {
        let (context, seen) = (context_with(400_000, Settings::default()), Accumulator::new(0));
        let disturb = |salt: u64| {
            let blocks = context.block_manager().clone();
            move |n: i64| {
                let Some(seed) = seed.filter(|_| n % 64 == 0 && task().attempt() < 2) else { return };
                let mut random =
                    fastrand::Rng::with_seed(seed << 40 ^ salt << 32 ^ (n as u64) << 2 ^ task().attempt() as u64);
                match random.u8(..40) {
                    0 => task().fail(Error::new("INJECTED", "a fault")),
                    1 => random.choice(blocks.blocks()).into_iter().for_each(|block| blocks.remove(block.id)),
                    2 => std::thread::sleep(Duration::from_millis(1)),
                    _ => {}
                }
            }
        };
        let (first, second, third, counter) = (disturb(1), disturb(2), disturb(3), seen.clone());
        let pairs = context.range(0..8000, 8).map(move |n| (first(n), (n * 31 % 2000, n)).1).cache();
        let sums = pairs.map(move |pair| (counter.add(1), pair).1).reduce_by_key(|a, b| a + b);
        let joined = sums.join(&pairs).map(move |(_, (sum, n))| (second(n), (n, sum)).1);
        Ok((joined.sort_by_key(false, 5).map(move |pair| (third(pair.0), pair).1).collect()?, seen.value()))
    };
    let undisturbed = answer(None)?;
    assert_eq!((undisturbed.0.len(), undisturbed.1), (8000, 8000));
    (0..10).try_for_each(|seed| answer(Some(seed)).map(|answer| assert!(answer == undisturbed, "seed {seed}")))
}

#[test]
fn a_panic_fails_its_job_with_its_message_and_partition() {
    let (numbers, runs) = (context().range(0..40, 4), Runs::default());
    let faulty = numbers.map(|n| if n == 25 { panic!("no {n}") } else { n });
    let error = faulty.repartition(2).count().unwrap_err();
    assert_eq!(error.to_string(), "[TASK_FAILED] Partition 2 of `map` failed 4 times: panic: no 25");
    assert_eq!((runs.watch(&numbers).count().unwrap(), runs.take()), (40, 4));
}

#[test]
fn a_speculative_copy_overtakes_a_straggler() -> Result<()> {
    let (context, seen) =
        (context_with(usize::MAX, Settings { speculation: true, ..Settings::default() }), Accumulator::new(0));
    context.range(0..40, 4).foreach(|n| {
        seen.add(1);
        while n == 35 && task().attempt() == 0 && task().check().is_ok() {
            std::thread::sleep(Duration::from_millis(1));
        }
    })?;
    assert_eq!(seen.value(), 40);
    Ok(())
}

#[test]
fn cancelling_stops_an_endless_job() {
    let cancellation = Cancellation::default();
    let current = (Scheduler::new(2).with_cancellation(cancellation.clone()), Arc::default());
    let context = Context::new(BlockManager::new(Budget::unlimited()), move || current.clone());
    let endless = context.range(0..i64::MAX, 4).foreach(|_| cancellation.cancel());
    assert_eq!(endless.unwrap_err().condition(), "SPARK_JOB_CANCELLED");
}
