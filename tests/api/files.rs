//! Files under faults and limits. Some tests run themselves again as a child process, to be killed or confined.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use sinter::{Result, SaveMode, Session, Settings};

use crate::{Random, condition, lines, run, session};

const CHILD_FOLDER: &str = "SINTER_TEST_CHILD";

/// The current test in a new process, after some shell commands.
fn child(limits: &str, folder: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{limits} exec \"$0\" \"$@\"")]).arg(env::current_exe().unwrap());
    command
        .args(["--exact", thread::current().name().unwrap(), "--nocapture", "--test-threads=2"])
        .env(CHILD_FOLDER, folder);
    command
}

/// In a child, a session whose warehouse is the parent's folder.
fn as_child() -> Option<(Session, PathBuf)> {
    let (folder, mut settings) = (env::var(CHILD_FOLDER).ok()?, Settings { threads: 3, ..Settings::default() });
    settings.set("spark.sql.warehouse.dir", &folder).unwrap();
    Some((Session::with_settings(settings), folder.into()))
}

#[track_caller]
fn assert_passes(mut child: Command) {
    let output = child.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(text.contains("1 passed"), "{text}");
}

fn hidden_folders(folder: &Path) -> usize {
    folder
        .read_dir()
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().contains("staging"))
        .count()
}

/// Every third step overwrites the table, and the others append to it.
fn write_step(session: &Session, step: i64) -> Result<()> {
    let verb = if step % 3 == 0 { "OVERWRITE" } else { "INTO" };
    run(session, &format!("INSERT {verb} t SELECT {step}, id, string(id), id % 4 FROM range(5000)"))
}

/// The latest step, after checking that each since the last overwrite is whole.
fn last_step(session: &Session) -> Result<i64> {
    run(session, "REFRESH TABLE t")?;
    let found = lines(&session.sql("SELECT step, count(text), sum(id) FROM t GROUP BY step ORDER BY step")?);
    let last = session.sql("SELECT max(step) FROM t")?.collect()?[0].get::<i64>(0)?;
    assert_eq!(found, (last - last % 3..=last).map(|step| format!("{step} 5000 12497500")).collect::<Vec<_>>());
    Ok(last)
}

/// `SINTER_KILLS` says how often.
#[test]
fn a_killed_write_shows_all_of_its_rows_or_none() -> Result<()> {
    if let Some((session, _)) = as_child() {
        return (last_step(&session)? + 1..)
            .try_for_each(|step| write_step(&session, step).map(|()| println!("wrote {step}")));
    }
    let ((session, folder), mut random) = (session(), Random(1));
    run(&session, "CREATE TABLE t (step BIGINT, id BIGINT, text STRING, part BIGINT) PARTITIONED BY (part)")?;
    write_step(&session, 0)?;
    for _ in 0..env::var("SINTER_KILLS").map_or(10, |count| count.parse().unwrap()) {
        let mut writer = child("", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(writer.stdout.take().unwrap()).lines();
        let mut written = output.filter_map(|line| line.ok()?.strip_prefix("wrote ")?.parse::<i64>().ok());
        // The kill falls anywhere within two steps, however long they take.
        let start = written.next().map(|_| Instant::now()).expect("a writer that works");
        let first = written.next().expect("a writer that goes on");
        thread::sleep(start.elapsed() * random.below(2000) as u32 / 1000);
        writer.kill().and_then(|()| writer.wait()).unwrap();
        let acknowledged = written.last().unwrap_or(first);
        assert!((acknowledged..=acknowledged + 1).contains(&last_step(&session)?));
    }
    write_step(&session, 0)?;
    assert_eq!(hidden_folders(folder.path()), 0);
    Ok(())
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_write_without_room_fails_and_keeps_the_old_rows() -> Result<()> {
    let Some((session, folder)) = as_child() else {
        assert_passes(child("trap '' XFSZ; ulimit -f 64;", tempfile::tempdir().unwrap().path()));
        return Ok(());
    };
    let many = session.sql("SELECT xxhash64(id) AS id FROM range(50000)")?;
    for format in ["parquet", "csv", "json", "arrow"] {
        session.range(0..3)?.write().format(format).save_as_table(format)?;
        for mode in [SaveMode::Append, SaveMode::Overwrite] {
            assert_eq!(condition(many.write().format(format).mode(mode).save_as_table(format)), "TASK_WRITE_FAILED");
            assert_eq!(lines(&session.table(format)?), ["0", "1", "2"]);
        }
    }
    assert_eq!(hidden_folders(&folder), 0);
    session.set("sinter.memory.limit", "32m")?;
    assert_eq!(condition(session.sql("SELECT xxhash64(id) FROM range(4000000)")?.cache()), "SPILL_FAILED");
    Ok(())
}

#[test]
fn many_files_need_few_descriptors() -> Result<()> {
    let Some((session, folder)) = as_child() else {
        assert_passes(child("ulimit -n 256;", tempfile::tempdir().unwrap().path()));
        return Ok(());
    };
    for (format, files) in [("parquet", 10_000), ("csv", 600), ("json", 600), ("arrow", 600)] {
        let (path, rows) = (folder.join(format), session.sql(&format!("SELECT id, id AS part FROM range({files})"))?);
        rows.write().format(format).partition_by(["part"]).save(&path)?;
        assert_eq!(fs::read_dir(&path).unwrap().count(), files + 1);
        session.read().format(format).schema("id BIGINT").load([&path])?.create_or_replace_temp_view("t")?;
        assert_eq!(lines(&session.sql("SELECT count(*) FROM t WHERE id = part")?), [files.to_string()]);
    }
    Ok(())
}

#[test]
fn a_cache_moves_to_disk_what_memory_has_no_room_for() -> Result<()> {
    const LIMIT: usize = 24 << 20;
    let rows = "SELECT id, xxhash64(id) AS hash, CAST(id AS FLOAT) AS float, nullif(string(id % 50), '7') AS kind,
        repeat(string(id), 8) AS text FROM range(500000)";
    let totals = |from: &str| {
        format!("SELECT sum(id), bit_xor(hash), max(float), count(kind), max(kind), sum(length(text)) FROM {from}")
    };
    let (session, _folder) = session();
    let expected = lines(&session.sql(&totals(&format!("({rows})")))?);
    run(&session, &format!("CACHE TABLE before AS {rows}"))?;
    assert!(session.memory_used() > LIMIT);
    run(&session, &format!("SET sinter.memory.limit = {LIMIT}; CACHE TABLE after AS {rows}"))?;
    assert!(session.memory_used() < LIMIT * 2 / 3);
    for table in ["before", "after"] {
        assert_eq!(lines(&session.sql(&totals(table))?), expected);
    }
    Ok(())
}

#[test]
fn long_strings_are_read_in_little_memory() -> Result<()> {
    let (session, _folder) = session();
    run(&session, "CREATE TABLE t AS SELECT concat(id, repeat('x', 30000)) AS text FROM range(1000, 4000)")?;
    run(&session, "SET sinter.threads = 1; SET sinter.memory.limit = 32m")?;
    assert_eq!(lines(&session.sql("SELECT sum(octet_length(text)) FROM t")?), ["90012000"]);
    Ok(())
}
