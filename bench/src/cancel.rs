//! How long a query takes to end once it is interrupted.

use std::thread;
use std::time::{Duration, Instant};

use sinter::Session;

use crate::{Options, Result};

const TABLE: &str = "CACHE TABLE t AS SELECT id, xxhash64(id) AS x, hex(xxhash64(id, 1)) AS s FROM range($ROWS)";
const QUERIES: [(&str, &str); 8] = [
    ("join", "SELECT max(a.id + b.id) FROM t a JOIN t b ON a.s = b.s"),
    ("skewed-join", "SELECT max(a.x ^ b.x) FROM t a JOIN t b ON a.id % 2 = b.id % 2"),
    ("sort", "SELECT * FROM t ORDER BY x"),
    ("string-sort", "SELECT * FROM t ORDER BY 'a common beginning of ' || s"),
    ("group", "SELECT max(n) FROM (SELECT sum(id) AS n FROM t GROUP BY s)"),
    ("window", "SELECT max(r) FROM (SELECT rank() OVER (ORDER BY x) AS r FROM t)"),
    ("median", "SELECT median(x) FROM t"),
    ("compile", "SELECT $TERMS FROM t"),
];
/// The interrupts of a query are spread over as much of this as it runs for.
const LONGEST: Duration = Duration::from_secs(2);
const POINTS: u32 = 8;

pub fn run(options: &Options) -> Result<bool> {
    let (session, chosen) = (Session::new()?, options.choose(QUERIES.map(|(name, _)| name))?);
    drop(session.sql(&TABLE.replace("$ROWS", &format!("{:.0}", 2e7 * options.scale)))?);
    for (name, sql) in QUERIES.iter().filter(|(name, _)| chosen.contains(name)) {
        let (span, mut worst) = (interrupt(&session, sql, 0, LONGEST)?.min(LONGEST), Duration::ZERO);
        for point in 1..=POINTS {
            let after = span * point / (POINTS + 1);
            worst = worst.max(interrupt(&session, sql, point, after)?.saturating_sub(after));
        }
        println!("{name}: at most {worst:.1?}, at {POINTS} points of {span:.1?}");
    }
    Ok(true)
}

/// How long the query ran. Each `variant` of a long expression is compiled anew.
fn interrupt(session: &Session, sql: &str, variant: u32, after: Duration) -> Result<Duration> {
    let terms = (variant..3000).map(|term| format!("max(x % {} + id DIV {})", term + 2, term + 3));
    let frame = session.sql(&sql.replace("$TERMS", &terms.collect::<Vec<_>>().join(", ")))?;
    let (start, (finish, finished)) = (Instant::now(), std::sync::mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || finished.recv_timeout(after).map_err(|_| session.interrupt()));
        let outcome = frame.to_arrow().and_then(|mut batches| batches.try_for_each(|batch| batch.map(drop)));
        let elapsed = start.elapsed();
        finish.send(()).ok();
        match outcome {
            Err(error) if error.condition() != "SPARK_JOB_CANCELLED" => Err(error.into()),
            _ => Ok(elapsed),
        }
    })
}
