//! Large statements on a small stack, refusals past the limits, timeouts and progress.

use std::thread;

use crate::{condition, lines, session};

const HOST_STACK: usize = 256 << 10;
const ENDLESS: &str = "SELECT max(xxhash64(id)) FROM range(1000000000000)";

/// The first row, or the error's condition. The plan is made, run and dropped on a small stack.
fn on_small_stack(sql: String) -> Result<String, &'static str> {
    let run = move || Ok(session().0.sql(&sql)?.collect()?[0].texts().join(" "));
    let outcome: sinter::Result<_> = thread::Builder::new().stack_size(HOST_STACK).spawn(run).unwrap().join().unwrap();
    outcome.map_err(|error| error.condition())
}

fn chain(count: usize, separator: &str, term: impl Fn(usize) -> String) -> String {
    (0..count).map(term).collect::<Vec<_>>().join(separator)
}

fn nest(depth: usize, open: &str, core: &str, close: &str) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

#[test]
fn flat_chains_are_within_the_limits() {
    let over_ten = |items: String| on_small_stack(format!("SELECT {items} FROM range(10)")).unwrap();
    assert_eq!(over_ten(format!("sum({})", chain(5000, " + ", |_| "id".into()))), "225000");
    assert_eq!(over_ten(format!("count_if({})", chain(5000, " OR ", |n| format!("id * 2 > {}", 5009 - n)))), "4");
    let arms = chain(1000, " ", |n| format!("WHEN '{}' THEN concat(id, '-', {n})", 999 - n));
    assert_eq!(over_ten(format!("max(CASE string(id) {arms} END)")), "9-990");
    let steps = chain(1000, " ", |n| format!("|> SELECT (id + id) div 2 + 1 AS id |> WHERE id > {n}"));
    assert_eq!(on_small_stack(format!("FROM range(10) {steps} |> AGGREGATE sum(id)")).unwrap(), "10045");
}

#[test]
fn a_kernel_may_need_more_stack_than_the_host_has() {
    let values = chain(5000, ", ", |n| format!("id + {n}"));
    assert_eq!(
        on_small_stack(format!("SELECT max(col0) FROM (SELECT stack(5000, {values}) FROM range(2))")).unwrap(),
        "5000"
    );
}

#[test]
fn nesting_is_safe_up_to_its_limit_and_refused_past_it() {
    let calls = |depth| format!("SELECT sum({}) FROM range(10)", nest(depth, "abs(1 + ", "id", ")"));
    let queries =
        |depth| format!("SELECT sum(id) FROM {}", nest(depth, "(SELECT id + 1 AS id FROM ", "range(10)", ")"));
    let arrays = |depth| format!("SELECT length(string({})) FROM range(1)", nest(depth, "array(", "id", ")"));
    assert_eq!(
        [calls(990), queries(990), arrays(200)].map(|sql| on_small_stack(sql).unwrap()),
        ["9945", "9945", "401"]
    );
    for sql in [calls(1001), queries(1001), format!("SELECT {}", nest(100_000, "NOT ", "true", ""))] {
        assert_eq!(on_small_stack(sql), Err("FAILED_TO_PARSE_TOO_COMPLEX"));
    }
}

#[test]
fn a_type_cannot_outgrow_its_limits_step_by_step() {
    for (steps, value) in [(201, "array(id)"), (60, "struct(id AS a, id AS b)")] {
        let sql = format!("FROM range(1){}", format!(" |> SELECT {value} AS id").repeat(steps));
        assert_eq!(on_small_stack(sql), Err("UNSUPPORTED_FEATURE.TYPE_TOO_LARGE"));
    }
}

#[test]
fn a_plan_that_is_both_deep_and_wide_is_refused() {
    let (columns, filters) = (chain(5000, ", ", |n| format!("id AS c{n}")), nest(700, " |> LIMIT 1", "", ""));
    let sql = format!("SELECT {columns} FROM range(1){filters}");
    assert_eq!(on_small_stack(sql), Err("UNSUPPORTED_FEATURE.PLAN_TOO_LARGE"));
}

#[test]
fn a_timeout_ends_each_query_that_passes_it() {
    let (session, _folder) = session();
    assert_eq!(condition(session.set("sinter.query.timeout", "soon")), "INVALID_CONF_VALUE.TYPE_MISMATCH");
    session.set("sinter.query.timeout", "50ms").unwrap();
    assert_eq!(condition(session.sql(ENDLESS).unwrap().collect()), "QUERY_TIMEOUT");
    assert_eq!(condition(session.sql(&format!("CACHE TABLE t AS {ENDLESS}"))), "QUERY_TIMEOUT");
    session.set("sinter.query.timeout", "1h").unwrap();
    assert_eq!(lines(&session.sql("SELECT count(*) FROM range(10)").unwrap()), ["10"]);
}

#[test]
fn progress_counts_the_tasks_of_running_stages() {
    let (session, _folder) = session();
    let mut rows = session.sql("SELECT id FROM range(100000000)").unwrap().rows().unwrap();
    while session.progress().finished_tasks == 0 {
        assert!(rows.advance().unwrap());
    }
    assert!(session.progress().finished_tasks < session.progress().tasks);
    drop(rows);
    assert_eq!(session.progress(), Default::default());

    let frame = session.sql(ENDLESS).unwrap();
    thread::scope(|scope| {
        let query = scope.spawn(|| frame.collect());
        while session.progress().tasks == 0 {
            thread::yield_now();
        }
        session.interrupt();
        assert_eq!(condition(query.join().unwrap()), "SPARK_JOB_CANCELLED");
    });
    assert_eq!(session.progress(), Default::default());
}
