use std::fs;

use itertools::Itertools;

use super::*;

#[test]
fn narrow_operations_keep_order() -> Result<()> {
    let numbers = context().range(0..10, 3);
    assert_eq!(numbers.glom().collect()?, [vec![0, 1, 2], vec![3, 4, 5], vec![6, 7, 8, 9]]);
    assert_eq!(numbers.filter(|n| n % 4 == 0).flat_map(|n| [n, -n]).map(|n| n + 1).collect()?, [1, 1, 5, -3, 9, -7]);
    assert_eq!(numbers.map_partitions(|values| [values.sum::<i64>()]).collect()?, [3, 12, 30]);
    assert_eq!(numbers.union(&numbers).coalesce(2).glom().collect()?, [(0..10).collect_vec(), (0..10).collect_vec()]);
    assert_eq!(numbers.filter(|n| n % 5 == 2).zip_with_index().collect()?, [(2, 0), (7, 1)]);
    assert_eq!(numbers.zip(&numbers.map(|n| n * n)).take(3)?, [(0, 0), (1, 1), (2, 4)]);
    assert_eq!(numbers.zip(&numbers.filter(|n| *n != 9)).count().unwrap_err().condition(), "CANNOT_ZIP_RDDS");
    assert_eq!(sorted(&numbers.cartesian(&numbers)), (0..10).cartesian_product(0..10).collect_vec());
    assert_eq!(context().range(i64::MAX - 2..i64::MAX, 5).count()?, 2);
    Ok(())
}

#[test]
fn actions() -> Result<()> {
    let (context, runs) = (context(), Runs::default());
    let numbers = runs.watch(&context.parallelize(1..=100, 7));
    assert_eq!(runs.take(), 0);
    assert_eq!((numbers.take(3)?, runs.take()), (vec![1, 2, 3], 1));
    assert_eq!((numbers.count()?, numbers.reduce(i32::max)?, numbers.top(2)?), (100, 100, vec![100, 99]));
    assert_eq!(numbers.fold(1, |a, b| a + b)?, 5050 + 8, "the zero counts once a partition, and once more");
    let digits = numbers.tree_aggregate(String::new(), |text, n| format!("{text}{n}"), |a, b| a + &b)?;
    assert_eq!(digits, (1..=100).join(""));
    assert_eq!(numbers.map(|n| n % 3).count_by_value()?, [(0, 33), (1, 34), (2, 33)].into());
    assert_eq!(numbers.key_by(|n| n % 3).count_by_key()?, [(0, 33), (1, 34), (2, 33)].into());
    let nothing = numbers.filter(|_| false);
    assert_eq!(
        (nothing.first()?, nothing.reduce(i32::max).unwrap_err().condition()),
        (None, "EMPTY_COLLECTION_NOT_ALLOWED")
    );
    Ok(())
}

#[test]
fn samples_follow_their_seed_and_fraction() -> Result<()> {
    let numbers = context().range(0..10_000, 4);
    assert_eq!(numbers.sample(false, 0.1, 7).collect()?, numbers.sample(false, 0.1, 7).collect()?);
    assert_ne!(numbers.sample(false, 0.1, 7).collect()?, numbers.sample(false, 0.1, 8).collect()?);
    assert!((900..1100).contains(&numbers.sample(false, 0.1, 7).count()?));
    assert!((24_000..26_000).contains(&numbers.sample(true, 2.5, 7).count()?));
    assert_eq!(numbers.sample(false, 2.5, 7).count().unwrap_err().condition(), "INVALID_FRACTION_VALUE");
    Ok(())
}

#[test]
fn keyed_operations() -> Result<()> {
    let context = context();
    let left = context.parallelize([(1, 'a'), (2, 'b'), (1, 'c')], 2);
    let right = context.parallelize([(1, 10), (3, 30)], 3);
    assert_eq!(sorted(&left.group_by_key()), [(1, vec!['a', 'c']), (2, vec!['b'])]);
    assert_eq!(sorted(&left.aggregate_by_key(0, |count, _| count + 1, |a, b| a + b)), [(1, 2), (2, 1)]);
    assert_eq!(sorted(&left.join(&right)), [(1, ('a', 10)), (1, ('c', 10))]);
    assert_eq!(sorted(&left.left_outer_join(&right))[2], (2, ('b', None)));
    assert_eq!(sorted(&left.right_outer_join(&right))[2], (3, (None, 30)));
    assert_eq!(sorted(&left.full_outer_join(&right))[2..], [(2, (Some('b'), None)), (3, (None, Some(30)))]);
    assert_eq!(sorted(&left.keys().distinct()), [1, 2]);
    assert_eq!(sorted(&left.keys().intersection(&right.keys())), [1]);
    assert_eq!(sorted(&left.keys().subtract(&context.parallelize([2], 1))), [1, 1]);
    assert_eq!(context.range(0..12, 1).repartition(4).glom().map(|part| part.len()).collect()?, [3; 4]);
    Ok(())
}

#[test]
fn a_known_partitioner_saves_shuffles_and_partitions() -> Result<()> {
    let (pairs, runs) = (context().range(0..1000, 5).map(|n| (n % 100, n)), Runs::default());
    for partitioner in [4.into(), Partitioner::range(&pairs, 4)?, Partitioner::custom(4, |key| *key as usize % 4)] {
        let placed = runs.watch(&pairs.partition_by(partitioner));
        assert!(placed.glom().collect()?.iter().all(|part| (100..400).contains(&part.len())));
        runs.take();
        assert_eq!((placed.lookup(&7)?.len(), runs.take()), (10, 1));
        let joined = placed.reduce_by_key(i64::max).join(&placed.map_values(|n| -n));
        assert_eq!(joined.count()?, 1000);
        assert_eq!(joined.to_debug_string().matches("(5)").count(), 1, "{}", joined.to_debug_string());
    }
    let stray = pairs.partition_by(Partitioner::custom(2, |_| 2));
    assert_eq!(stray.count().unwrap_err().condition(), "INVALID_PARTITION_VALUE");
    Ok(())
}

#[test]
fn sorting_agrees_with_a_plain_sort() -> Result<()> {
    for (count, keys, partitions) in [(0, 1, 3), (5, 100, 8), (3000, 2, 4), (40_000, 30_000, 5)] {
        let mut random = fastrand::Rng::with_seed(count);
        let mut values = (0..count).map(|_| random.u32(..keys)).collect_vec();
        let rdd = context().parallelize(values.clone(), 3);
        values.sort_unstable();
        assert_eq!(rdd.sort_by(|n| *n, true, partitions).collect()?, values);
        values.reverse();
        let parts = rdd.sort_by(|n| *n, false, partitions).glom().collect()?;
        assert_eq!(parts.concat(), values);
        assert!(count < 40_000 || parts.iter().all(|part| (7000..9000).contains(&part.len())));
    }
    Ok(())
}

#[test]
fn lines_do_not_depend_on_where_a_file_is_cut() -> Result<()> {
    let (context, folder) = (context(), tempfile::tempdir().unwrap());
    let (file, copy) = (folder.path().join("lines.txt"), folder.path().join("copy"));
    fs::write(&file, b"\xef\xbb\xbfone\r\n\ntw\xc3\xb6\rthree\n\xff\nlast").unwrap();
    let expected = ["one", "", "twö", "three", "\u{fffd}", "last"];
    for partitions in 1..30 {
        assert_eq!(context.text_file(&file, partitions)?.collect()?, expected, "{partitions}");
    }
    let lines = context.text_file(&file, 3)?;
    lines.save_as_text_file(&copy)?;
    assert_eq!(context.text_file(&copy, 1)?.collect()?, expected);
    assert_eq!(lines.save_as_text_file(&copy).unwrap_err().condition(), "PATH_ALREADY_EXISTS");
    assert_eq!(context.text_file(copy.join("absent"), 1).err().unwrap().condition(), "PATH_NOT_FOUND");
    Ok(())
}

#[test]
fn a_source_of_ones_own_reads_its_parents() -> Result<()> {
    struct Reversed(Rdd<i64>);

    impl Source for Reversed {
        type Item = i64;

        fn partitions(&self) -> usize {
            self.0.num_partitions()
        }

        fn compute(self: Arc<Self>, partition: usize, task: &Task) -> Result<impl Iterator<Item = i64> + use<>> {
            Ok(self.0.iterator(self.partitions() - 1 - partition, task)?.collect_vec().into_iter().rev())
        }

        fn dependencies(&self) -> Vec<&Lineage> {
            vec![self.0.lineage()]
        }
    }

    let context = context();
    assert_eq!(context.rdd(Reversed(context.range(0..6, 2).sort_by(|n| -n, true, 3))).collect()?, [0, 1, 2, 3, 4, 5]);
    Ok(())
}

#[test]
fn a_deep_lineage_fits_a_small_stack() {
    let run = || {
        let mut rdd = context().parallelize([(0, 0), (1, 0)], 2);
        for step in 0..10_000 {
            rdd = rdd.map(|(key, count)| (key, count + 1)).boxed();
            rdd = if step >= 5000 { rdd.reduce_by_key_with(1, |a, b| a + b) } else { rdd };
        }
        assert_eq!(sorted(&rdd), [(0, 10_000), (1, 10_000)]);
        assert_eq!(rdd.to_debug_string().lines().count(), 20_001);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}
