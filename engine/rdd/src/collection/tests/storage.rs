use itertools::Itertools;

use super::*;

fn locations(context: &Context) -> Vec<Location> {
    context.block_manager().blocks().iter().map(|block| block.location).dedup().collect()
}

#[test]
fn each_level_keeps_partitions_until_the_rdd_is_dropped() -> Result<()> {
    let (context, runs) = (context(), Runs::default());
    for (level, location) in [
        (StorageLevel::MemoryOnly, Location::Memory),
        (StorageLevel::MemoryOnlySer, Location::OffHeap),
        (StorageLevel::MemoryAndDisk, Location::Memory),
        (StorageLevel::MemoryAndDiskSer, Location::OffHeap),
        (StorageLevel::DiskOnly, Location::Disk),
    ] {
        let kept = runs.watch(&context.range(0..20_000, 4).map(|n| n.to_string())).persist(level);
        assert_eq!(kept.take(1)?, ["0"]);
        runs.take();
        assert_eq!(kept.collect()?, kept.collect()?);
        assert_eq!((kept.count()?, runs.take(), locations(&context)), (20_000, 4, vec![location]));
        drop(kept);
        assert_eq!((locations(&context), context.block_manager().budget().used()), (vec![], 0));
    }
    let kept = runs.watch(&context.range(0..10, 4)).cache();
    kept.count()?;
    kept.unpersist();
    assert_eq!((kept.count()?, runs.take(), locations(&context)), (10, 8, vec![]));
    Ok(())
}

#[test]
fn the_least_recently_used_blocks_make_room() -> Result<()> {
    let (context, runs) = (context_with(2_000_000, Settings::default()), Runs::default());
    let [a, b, c] = [(); 3].map(|()| runs.watch(&context.range(0..50_000, 1)).cache());
    let computed = [&a, &b, &a, &c, &a, &c, &b].map(|rdd| (rdd.count().unwrap(), runs.take()).1);
    assert_eq!(computed, [1, 1, 0, 1, 0, 0, 1]);

    let large = context.range(0..1_000_000, 2);
    for kept in [large.cache(), large.persist(StorageLevel::MemoryAndDisk)] {
        assert_eq!([kept.reduce(|a, b| a + b)?, kept.reduce(|a, b| a + b)?], [499_999_500_000; 2]);
    }
    assert!(context.block_manager().budget().take_peak() < 1_500_000);
    Ok(())
}

#[test]
fn shuffles_of_ten_times_the_memory_spill() -> Result<()> {
    const COUNT: i64 = 160_000;
    let context = context_with(COUNT as usize * 16 / 10, Settings::default());
    let pairs = context.range(0..COUNT, 3).map(|n| (n * 7919 % (COUNT / 2), n));
    let by_key = pairs.sort_by_key(true, 2);
    assert!(by_key.keys().collect()?.into_iter().eq((0..COUNT).map(|n| n / 2)));
    assert!(locations(&context).contains(&Location::Disk));
    let gaps = pairs.reduce_by_key(|a, b| (a - b).abs());
    assert_eq!(gaps.values().count_by_value()?, [(COUNT / 2, COUNT as u64 / 2)].into());
    assert_eq!(gaps.join(&pairs).count()?, COUNT as u64);
    assert_eq!(pairs.map(|(_, n)| (0, n)).group_by_key().map(|(_, group)| group.len()).collect()?, [COUNT as usize]);
    Ok(())
}

#[test]
fn a_checkpoint_has_no_ancestors() -> Result<()> {
    let (context, runs) = (context(), Runs::default());
    let saved = runs.watch(&context.range(0..100, 4)).repartition(2).checkpoint()?;
    assert_eq!((saved.count()?, runs.take(), saved.to_debug_string().lines().count()), (100, 4, 1));
    assert_eq!(locations(&context), [Location::Disk]);
    context.block_manager().damage_disk(0);
    assert_eq!(saved.count().unwrap_err().condition(), "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND");
    Ok(())
}
