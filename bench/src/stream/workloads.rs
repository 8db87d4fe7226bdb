//! The streaming workloads of the Java program that Spark runs, with the same inputs and checksums.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use sinter::functions::{col, expr};
use sinter::streaming::{OutputMode, StreamingQuery, Trigger};
use sinter::{DataFrame, JoinKind, Session};

use crate::rdd::{random, row_digest};
use crate::timing::{Outcome, Timing};
use crate::{Result, programs};

type Time = fn(&Session, usize) -> Result<Outcome>;

pub const ALL: [(&str, Time); 2] =
    [("stream-window-throughput", window_throughput), ("stream-microbatch-latency", micro_batch_latency)];

/// The digest of the newest row for each value of the first column.
#[derive(Clone, Default)]
struct Latest(Arc<Mutex<HashMap<String, i64>>>);

impl Latest {
    fn start(&self, frame: &DataFrame, trigger: Trigger, checkpoint: &Path) -> Result<StreamingQuery> {
        let latest = self.clone();
        let writer = frame.write_stream().output_mode(OutputMode::Update).foreach_batch(move |batch, _| {
            let mut latest = latest.0.lock().unwrap_or_else(PoisonError::into_inner);
            batch.collect()?.iter().try_for_each(|row| row.get(0).map(|key| _ = latest.insert(key, row_digest(row))))
        });
        Ok(writer.option("checkpointLocation", checkpoint.display()).trigger(trigger).start()?)
    }

    fn checksum(&self) -> i64 {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).values().sum()
    }
}

fn window_throughput(session: &Session, runs: usize) -> Result<Outcome> {
    let home = tempfile::tempdir()?;
    let (events, ads) = (home.path().join("events"), home.path().join("ads"));
    let columns = [
        "id * 104729 % 100003 AS user_id",
        "concat('ad-', id * 7919 % 1000) AS ad_id",
        "CASE id * 31 % 97 % 3 WHEN 0 THEN 'view' WHEN 1 THEN 'click' ELSE 'purchase' END AS event_type",
        "timestamp_millis(1700000000000 + id DIV 20) AS event_time",
    ];
    session
        .range(0..8_000_000)?
        .select_expr(columns)
        .write()
        .option("maxRecordsPerFile", 1_000_000)
        .parquet(&events)?;
    let columns = ["concat('ad-', id) AS ad_id", "concat('campaign-', id % 100) AS campaign_id"];
    session.range(0..1000)?.select_expr(columns).write().parquet(&ads)?;
    Ok(programs::time(runs, || {
        let reader =
            session.read_stream().schema("user_id BIGINT, ad_id STRING, event_type STRING, event_time TIMESTAMP");
        let views = reader
            .option("maxFilesPerTrigger", 4)
            .format("parquet")
            .load(events.to_str())?
            .filter("event_type = 'view'");
        let counts = views
            .join_using(&session.read().parquet(&ads)?, ["ad_id"], JoinKind::Inner)
            .with_watermark("event_time", "10 minutes")
            .group_by([expr("window(event_time, '10 seconds')"), col("campaign_id")])
            .count()
            .select_expr(["concat(campaign_id, '@', unix_seconds(window.start))", "count"]);
        let (latest, checkpoint) = (Latest::default(), tempfile::tempdir_in(&home)?.keep());
        latest.start(&counts, Trigger::AvailableNow, &checkpoint)?.await_termination(None)?;
        Ok(latest.checksum())
    }))
}

/// Each run gives the median time from a file's arrival to the commit of the counts that it changes.
fn micro_batch_latency(session: &Session, runs: usize) -> Result<Outcome> {
    let mut timing = Timing { seconds: Vec::new(), rows: Vec::new() };
    for _ in 0..runs {
        let (home, latest, mut seconds) = (tempfile::tempdir()?, Latest::default(), Vec::new());
        let [input, draft, checkpoint] = ["input", "draft", "checkpoint"].map(|name| home.path().join(name));
        fs::create_dir(&input)?;
        let words = session.read_stream().schema("word STRING").format("csv").load(input.to_str())?;
        let query = latest.start(&words.group_by(["word"]).count(), Trigger::default(), &checkpoint)?;
        for file in 0..11 {
            fs::write(
                &draft,
                (10 * file..10 * file + 10).map(|n| format!("w{}\n", random(n) % 20)).collect::<String>(),
            )?;
            let start = Instant::now();
            fs::rename(&draft, input.join(format!("{file}.csv")))?;
            query.process_all_available()?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        query.stop();
        seconds.sort_by(f64::total_cmp);
        timing.seconds.push(seconds[seconds.len() / 2]);
        timing.rows = vec![vec![Some(latest.checksum().to_string())]];
    }
    Ok(Ok(timing))
}
