use std::sync::{Barrier, mpsc};
use std::{fs, thread};

use sinter::functions::lit;
use sinter::rdd::Location;
use sinter::{Result, Session, Settings, Udf};

use crate::{condition, lines, run, session, session_in};

#[test]
fn parameters_stay_values() -> Result<()> {
    let (session, _folder) = session();
    assert_eq!(lines(&session.sql_with("SELECT ?, ? + 1", [lit("'; DROP TABLE t"), lit(1)])?), ["'; DROP TABLE t 2"]);
    assert_eq!(lines(&session.sql_with_named("SELECT :n * :n", [("n", lit(3))])?), ["9"]);
    assert_eq!(condition(session.sql("SELECT :n")), "UNBOUND_SQL_PARAMETER");
    Ok(())
}

#[test]
fn the_warehouse_outlasts_its_session() -> Result<()> {
    let (first, folder) = session();
    run(&first, "CREATE TABLE t (`select` INT DEFAULT 1 + 1, `a b` ARRAY<STRING>); CREATE VIEW v AS SELECT * FROM t")?;
    let second = session_in(&folder);
    run(&second, "INSERT INTO t (`a b`) VALUES (array('x'))")?;
    assert_eq!(lines(&second.table("v")?), ["2 [x]"]);

    fs::write(folder.path().join(".sinter/t.sql"), "-- Sinter catalog, format 2\n").unwrap();
    assert_eq!(condition(session_in(&folder).table("t")), "FAILED_READ_FILE.CATALOG");
    Ok(())
}

#[test]
fn an_object_store_is_not_taken_for_a_local_folder() -> Result<()> {
    let (session, _folder) = session();
    let create = |location| run(&session, &format!("CREATE TABLE t USING parquet LOCATION '{location}' AS SELECT 1"));
    assert_eq!(condition(create("s3://bucket/t")), "UNSUPPORTED_FEATURE");
    assert_eq!(condition(create("")), "INVALID_EMPTY_LOCATION");

    let mut settings = Settings::default();
    settings.set("spark.sql.warehouse.dir", "s3://bucket/warehouse")?;
    let remote = Session::with_settings(settings);
    for command in ["CREATE DATABASE d", "CREATE VIEW v AS SELECT 1", "CREATE TABLE t (a INT)"] {
        assert_eq!(condition(run(&remote, command)), "UNSUPPORTED_FEATURE");
    }
    assert!(!fs::exists("s3:").unwrap());
    Ok(())
}

#[test]
fn a_frame_keeps_the_view_that_it_was_made_from() -> Result<()> {
    let (session, _folder) = session();
    session.range(0..3)?.create_temp_view("v")?;
    let before = session.table("v")?;
    session.range(0..5)?.create_or_replace_temp_view("v")?;
    assert_eq!((before.count()?, session.table("v")?.count()?), (3, 5));
    Ok(())
}

#[test]
fn unread_results_stall_no_other_query() -> Result<()> {
    let (session, _folder) = session();
    session.set("sinter.threads", "2")?;
    let mut open = (0..8).map(|_| session.range(0..1 << 40)?.rows()).collect::<Result<Vec<_>>>()?;
    for rows in &mut open {
        assert_eq!(rows.next().unwrap()?.get::<i64>(0)?, 0);
    }
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(lines(&session.sql("SELECT sum(id) FROM range(1000001)").unwrap()), ["500000500000"])
            });
        }
    });
    Ok(())
}

#[test]
fn an_endless_query_leaves_room_for_short_ones() -> Result<()> {
    let ((session, _folder), (started, has_started)) = (session(), mpsc::sync_channel(1));
    session.set("sinter.threads", "2")?;
    session.register("signal", &Udf::new(move |id: i64| started.try_send(()).map_or(id, |()| id)))?;
    let endless = session.sql("SELECT max(signal(id)) FROM range(10000000000)")?;
    thread::scope(|scope| {
        let endless = scope.spawn(|| endless.collect());
        has_started.recv().unwrap();
        // Each task waits for the other, so this ends only if the pool's one thread leaves the endless query for it.
        let both_running = Barrier::new(2);
        session.context().range(0..2, 2).foreach(|_| _ = both_running.wait())?;
        assert_eq!(lines(&session.sql("SELECT sum(id) FROM range(1000001)")?), ["500000500000"]);
        session.interrupt();
        assert_eq!(condition(endless.join().unwrap()), "SPARK_JOB_CANCELLED");
        Ok(())
    })
}

#[test]
fn memory_is_returned() -> Result<()> {
    let (session, _folder) = session();
    run(&session, "CACHE TABLE t AS SELECT id, string(id) AS text FROM range(200000)")?;
    assert!(session.memory_used() > 200_000);
    assert_eq!(session.sql("SELECT text, count(*) FROM t GROUP BY text")?.count()?, 200_000);
    for rereads_its_own_rows in [
        "SELECT * FROM (SELECT text FROM t LIMIT 5) WHERE text <> ''",
        "WITH u AS (SELECT text, rand() FROM t) SELECT * FROM u JOIN u AS v USING (text)",
        "WITH RECURSIVE r(s) AS (SELECT 'a' UNION ALL SELECT s || 'a' FROM r WHERE length(s) < 3) SELECT * FROM r",
    ] {
        assert!(session.sql(rereads_its_own_rows)?.count()? > 0);
    }
    run(&session, "UNCACHE TABLE t")?;
    assert_eq!(session.memory_used(), 0);
    Ok(())
}

#[test]
fn cached_tables_and_rdds_evict_each_other_by_last_use() -> Result<()> {
    let (session, _folder) = session();
    session.set("sinter.threads", "1")?;
    session.set("sinter.memory.limit", "64m")?;
    let places = || session.context().block_manager().blocks().into_iter().map(|block| (block.rdd, block.location));
    let cache =
        |name: &str| session.sql(&format!("CACHE TABLE {name} AS SELECT xxhash64(id) AS x FROM range(1500000)"));
    let digest = |name: &str| session.sql(&format!("SELECT bit_xor(x) FROM {name}")).map(|frame| lines(&frame));
    drop((cache("a")?, cache("b")?));
    let expected = digest("a")?;
    assert_eq!(places().collect::<Vec<_>>(), [(None, Location::OffHeap); 2]);

    let numbers = session.context().range(0..1_500_000, 4).cache();
    assert_eq!(numbers.count()?, 1_500_000);
    assert_eq!(places().take(2).collect::<Vec<_>>(), [(None, Location::OffHeap), (None, Location::Disk)]);
    assert!(places().skip(2).all(|(rdd, location)| rdd.is_some() && location == Location::Memory));

    drop((cache("c")?, cache("d")?));
    assert_eq!(places().next(), Some((None, Location::Disk)));
    assert_eq!(places().next_back(), Some((None, Location::OffHeap)));
    for name in ["a", "b", "c", "d"] {
        assert_eq!(digest(name)?, expected);
    }
    drop((numbers, session.sql("CLEAR CACHE")?));
    assert_eq!(places().count(), 0);
    Ok(())
}
